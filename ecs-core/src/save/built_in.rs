//! The library's own types in saves. Their names and their encodings are part of the format.

use serde::de::{Error as _, Unexpected};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::SaveTypes;
use super::counters::MoreCounters;
use super::family::Children;
use crate::commands::{
    BeginFixedStep, BeginInitialization, BeginPresentation, BeginSimulation, EndFixedStep, EndInitialization,
    EndSimulation,
};
use crate::component::{Despawned, Disabled, Prefab};
use crate::entity::Entity;
use crate::hierarchy::{LinkedGroup, Parent};

pub(super) fn add_to(types: SaveTypes) -> SaveTypes {
    #[cfg(feature = "transform")]
    let types = types
        .component::<crate::transform::LocalTransform>("ecs.local_transform")
        .component::<crate::transform::PostTransformMatrix>("ecs.post_transform_matrix")
        .component::<crate::transform::LocalToWorld>("ecs.local_to_world");
    macro_rules! primitives {
        ($types:expr; $($type:ty),*) => { $types$(.local::<$type>(concat!("ecs.", stringify!($type))))* };
    }
    primitives!(types; bool, char, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64)
        .sealed_tag("ecs.disabled", || Disabled)
        .sealed_tag("ecs.prefab", || Prefab)
        .sealed_tag("ecs.despawned", || Despawned(()))
        .resource::<MoreCounters>(MoreCounters::NAME)
        .component::<Parent>("ecs.parent")
        .component::<Children>("ecs.children")
        .component::<LinkedGroup>("ecs.linked_group")
        .playback_point::<BeginInitialization>("ecs.begin_initialization")
        .playback_point::<EndInitialization>("ecs.end_initialization")
        .playback_point::<BeginSimulation>("ecs.begin_simulation")
        .playback_point::<EndSimulation>("ecs.end_simulation")
        .playback_point::<BeginFixedStep>("ecs.begin_fixed_step")
        .playback_point::<EndFixedStep>("ecs.end_fixed_step")
        .playback_point::<BeginPresentation>("ecs.begin_presentation")
}

/// The slot and the generation: as text such as `7v1` in a readable format, and as two numbers in any other.
impl Serialize for Entity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (slot, generation) = (self.index(), self.generation());
        match *self {
            _ if !serializer.is_human_readable() => (slot, generation).serialize(serializer),
            Self::DANGLING => serializer.serialize_str("dangling"),
            _ => serializer.collect_str(&format_args!("{slot}v{generation}")),
        }
    }
}

impl<'de> Deserialize<'de> for Entity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let join = |slot: u32, generation: u32| Self::from_bits(u64::from(generation) << 32 | u64::from(slot));
        if !deserializer.is_human_readable() {
            let (slot, generation) = Deserialize::deserialize(deserializer)?;
            return join(slot, generation).ok_or_else(|| D::Error::custom("an entity id has generation 0"));
        }
        let text = String::deserialize(deserializer)?;
        let parsed =
            text.split_once('v').and_then(|(slot, generation)| join(slot.parse().ok()?, generation.parse().ok()?));
        parsed
            .or((text == "dangling").then_some(Self::DANGLING))
            .ok_or_else(|| D::Error::invalid_value(Unexpected::Str(&text), &"an entity id such as \"7v1\""))
    }
}

//! The library's own types in saves. Their names and their encodings are part of the format.

use super::SaveTypes;
use super::links::{CHILDREN, PARENT, SourceList};
use crate::commands::{
    BeginFixedStep, BeginInitialization, BeginPresentation, BeginSimulation, EndFixedStep, EndInitialization,
    EndSimulation,
};
use crate::component::{Despawned, Disabled, Name, Prefab};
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
        .component::<Name>("ecs.name")
        .component::<Parent>(PARENT)
        .component::<SourceList>(CHILDREN)
        .component::<LinkedGroup>("ecs.linked_group")
        .playback_point::<BeginInitialization>("ecs.begin_initialization")
        .playback_point::<EndInitialization>("ecs.end_initialization")
        .playback_point::<BeginSimulation>("ecs.begin_simulation")
        .playback_point::<EndSimulation>("ecs.end_simulation")
        .playback_point::<BeginFixedStep>("ecs.begin_fixed_step")
        .playback_point::<EndFixedStep>("ecs.end_fixed_step")
        .playback_point::<BeginPresentation>("ecs.begin_presentation")
}

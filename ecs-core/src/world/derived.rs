//! What the core itself derives from some components: the indexes of links, cascades, and the spreading of `Prefab`.

use smallvec::SmallVec;

use super::World;
use super::change::Action;
use crate::component::{ComponentInfo, Policy};
use crate::entity::{Entity, Location};
use crate::error::Result;
use crate::storage::{RawSlice, RawVec, Storage, Version};

/// The entities at the other ends of some links.
pub(crate) type Linked = SmallVec<[Entity; 4]>;

/// They run closer to a change than any hook, so that no hook finds a component at odds with what follows from it.
#[doc(hidden)]
pub struct DerivedHooks {
    /// Asked about the value before an insertion, so that one which is refused changes nothing.
    pub(crate) admit: fn(&mut World, Entity, RawSlice<'_>) -> Result,
    /// Lists the entities that an entity's value names, in order.
    pub(crate) linked: fn(&World, Entity, &mut Linked),
    /// Runs straight after the change. It fails only if it has taken a refused value off again.
    pub(crate) follow: fn(&mut World, &Followed<'_>) -> Result,
    /// Whether what `linked` lists is copied, saved and despawned with the entity.
    pub(crate) lists_parts: bool,
    pub(crate) kind: Option<&'static LinkKind>,
    pub(crate) to_one: Option<ToOneIndex>,
}

/// Keeps the index of a to-one relationship, for a [`Relink`](super::relink::Relink).
pub(crate) struct ToOneIndex {
    pub(crate) target_in: fn(RawSlice<'_>) -> Entity,
    pub(crate) target_of: fn(&mut Storage, Entity, Location) -> Option<Entity>,
    /// Moves a source from the list of its old target to that of its new one, which is another and alive.
    pub(crate) relist: fn(&mut Storage, Entity, [Option<Entity>; 2], Version),
}

/// One change to one component.
pub(crate) struct Followed<'a> {
    pub(crate) entity: Entity,
    pub(crate) action: Action,
    /// What `linked` gave before the change.
    pub(crate) old: &'a [Entity],
    /// Whether the entity has only just been spawned, copied or loaded. Then `admit` has not seen its values.
    pub(crate) is_new: bool,
}

/// A relationship, for prefabs and saves, which do not know its type.
#[cfg_attr(not(feature = "serde"), expect(dead_code, reason = "some items are for saves"))]
pub(crate) struct LinkKind {
    /// The component on each source.
    pub(crate) holder: fn() -> &'static ComponentInfo,
    /// The component on each target, which lists the sources.
    pub(crate) index: fn() -> &'static ComponentInfo,
    pub(crate) policy: Policy,
    pub(crate) is_acyclic: bool,
    /// Lists the entities in one value of either component.
    pub(crate) list: fn(RawSlice<'_>, &mut Linked),
    /// Adds a value of the index, with these sources.
    pub(crate) push_index: fn(&mut RawVec, &[Entity]),
    /// Gives a target that has no index one with these sources.
    pub(crate) add_index: fn(&mut Storage, Entity, &[Entity], Version),
    /// Takes a link off its source, with no hook and no look at the index.
    pub(crate) drop_link: fn(&mut Storage, [Entity; 2], Version),
}

/// What is due to the source of a link whose target has been despawned.
#[derive(Clone, Copy)]
pub(crate) struct Repair {
    pub(crate) component: &'static ComponentInfo,
    pub(crate) source: Entity,
    pub(crate) target: Entity,
    /// Whether it despawns the source, and so may lead to any number of further repairs.
    pub(crate) despawns: bool,
    /// It takes the source and the target. Hooks may have changed or despawned the source by then.
    pub(crate) run: fn(&mut World, Entity, Entity) -> Result,
}

impl ComponentInfo {
    #[inline(always)]
    pub(crate) fn derived(&self) -> Option<&'static DerivedHooks> {
        super::hooks::hooks_of(self).derived
    }

    /// The relationship whose holder or index it is.
    pub(crate) fn link_kind(&self) -> Option<&'static LinkKind> {
        self.derived()?.kind
    }
}

impl World {
    /// The entities at the other ends of an entity's holder or index.
    pub(crate) fn links_of(&self, entity: Entity, component: &ComponentInfo) -> Linked {
        let mut linked = Linked::new();
        if let Some(derived) = component.derived().filter(|derived| derived.kind.is_some()) {
            (derived.linked)(self, entity, &mut linked);
        }
        linked
    }
}

//! The tags that the world itself understands.

use super::{InTable, Traits, built_in_component};

/// Takes an entity out of every query that does not require this tag or say [`Allow<Disabled>`](crate::Allow).
/// Direct access still works.
///
/// ```
/// use ecs_core::prelude::*;
///
/// let mut world = World::new();
/// world.spawn(Disabled);
/// assert_eq!(world.query::<Entity>().count(), 0);
/// assert_eq!(world.query_filtered::<Entity, Allow<Disabled>>().count(), 1);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Disabled;

/// Marks an entity as a template to copy. Queries skip it, as they do a [`Disabled`] one. Its descendants and its linked
/// group get and lose the tag with it. [Copies](crate::World::instantiate) lack it.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component, Clone)] struct Health(u32);
/// #[derive(Component, Clone)] struct Aims(Entity);
///
/// let mut world = World::new();
/// let tank = world.spawn(Health(100));
/// let turret = world.spawn(Parent(tank));
/// world.insert(tank, Aims(turret))?;
/// world.insert(tank, Prefab)?;
///
/// let wreck = world.instantiate_with(tank, Health(5))?;
/// assert_eq!(world.query::<&Health>().single()?.0, 5);
/// assert!(world.hierarchy().children(wreck).eq([world.get::<Aims>(wreck).unwrap().0]));
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Prefab;

/// Marks what is left of a despawned entity that has cleanup components. It is freed once only this tag remains.
///
/// Such an entity is dead to everything but the editing and removing of those components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Despawned(pub(crate) ());

macro_rules! marker {
    ($($name:ident: $traits:expr),*) => {$(
        built_in_component!([] $name {
            type Storage = InTable;
            const TRAITS: Traits = $traits;

            fn cloner() -> Option<fn(&Self) -> Self> {
                Some(Self::clone)
            }
        });
    )*};
}
// `Prefab` is a component by an impl in `relationship`, which keeps the tag on all parts of a template.
marker!(Disabled: Traits::HIDES, Despawned: Traits::CLEANUP.with(Traits::DESPAWNED));

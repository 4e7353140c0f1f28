//! The names that most programs need: `use ecs_core::prelude::*;`
//!
//! The prelude of the `rand` crate has an `Rng` too. To import both, add `use ecs_core::prelude::Rng;`, which wins over
//! either glob, and `use rand::Rng as _;` if you call that trait's methods.

/// Makes a plain function a system.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Health(u32);
/// #[derive(Component)] struct Poisoned;
///
/// #[system(for_each, filter = With<Poisoned>)]
/// fn suffer(health: &mut Health) {
///     health.0 -= 1;
/// }
///
/// #[system(after = suffer)]
/// fn bury(living: Query<(Entity, &Health)>, mut commands: Commands) {
///     commands.despawn_batch(living.iter().filter(|(_, health)| health.0 == 0).map(|(entity, _)| entity));
/// }
///
/// let mut world = World::new();
/// world.spawn((Health(1), Poisoned));
/// Schedule::new().add((suffer, bury)).run(&mut world)?;
/// assert!(world.is_empty());
/// # Ok::<(), ecs_core::Error>(())
/// ```
///
pub use ecs_macros::system;
pub use ecs_macros::{
    Bundle, Component, Event, MapEntities, PlaybackPoint, QueryData, Resource, SystemGroup, SystemParam,
};

pub use crate::commands::{
    BeginFixedStep, BeginInitialization, BeginPresentation, BeginSimulation, Commands, EndFixedStep, EndInitialization,
    EndSimulation, PlaybackPoint,
};
pub use crate::component::{Bundle, Component, ComponentInfo, Despawned, Disabled, Prefab, Resource};
pub use crate::entity::{Entity, MapEntities};
pub use crate::event::{Event, EventCursor, EventReader, EventWriter};
pub use crate::hierarchy::{Hierarchy, LinkedGroup, Parent};
pub use crate::jobs::JobHandle;
pub use crate::parallel::Threads;
pub use crate::query::{
    Absent, Added, Allow, Changed, ChunkChanged, Copied, CopiedMut, Enabled, EnabledMut, FilterWriteGroup, Has, Off,
    Or, Present, Query, QueryDesc, With, Without,
};
pub use crate::random::Rng;
pub use crate::schedule::{Graph, Schedule};
pub use crate::system::explicit::{Chunk, JobData, JobQuery, ReadEvents, SystemState};
pub use crate::system::{
    FixedStep, Host, Initialization, IntoSystem, Local, Presentation, QuerySet, Res, ResMut, Simulation, Single,
    Startup, System, SystemGroup, flush, playback,
};
pub use crate::world::{Hook, Time, World};

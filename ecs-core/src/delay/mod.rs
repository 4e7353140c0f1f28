//! Commands that wait for some game time.

mod erased;

use std::any::Any;
use std::time::Duration;

use crate::commands::{Commands, Playback, Queue};
use crate::component::{Bundle, ComponentInfo, ComponentSet, EnableableComponent, PartsOf};
use crate::entity::Entity;
use crate::storage::RawVec;
use crate::util::impls::impl_debug;
use crate::world::CommandKind;

pub(crate) use erased::{ErasedBuffer, ErasedCommand};

impl Commands<'_> {
    /// Records commands that play once `delay` of game time has passed, at the start of a frame. Those of a system in
    /// [`FixedStep`](crate::FixedStep) go by the steps, and play at the start of one.
    ///
    /// Until then they cost a frame nothing. They are plain data, so snapshots, checksums and saves hold them.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    /// use std::time::Duration;
    ///
    /// #[derive(Component)] struct Spark;
    ///
    /// #[system(group = Startup)]
    /// fn strike(mut commands: Commands) {
    ///     let spark = commands.spawn(Spark);
    ///     commands.after(Duration::from_millis(20)).despawn(spark);
    /// }
    ///
    /// let (mut world, mut schedule) = (World::new(), Schedule::new());
    /// schedule.add(strike);
    /// let alive = [(); 3].map(|()| schedule.run(&mut world).map(|()| world.len()).unwrap());
    /// assert_eq!(alive, [1, 1, 0]);
    /// ```
    pub fn after(&mut self, delay: Duration) -> DelayedCommands<'_> {
        DelayedCommands { commands: self.reborrow(), delay }
    }
}

/// What [`Commands::after`] gives. Each method does what that of [`Commands`] does, later.
#[must_use = "it delays only the commands that are recorded through it"]
pub struct DelayedCommands<'w> {
    commands: Commands<'w>,
    delay: Duration,
}

impl DelayedCommands<'_> {
    /// Spawns an entity.
    pub fn spawn(&mut self, bundle: impl Bundle) {
        self.with_values(CommandKind::Spawn, None, bundle);
    }

    /// Copies a prefab, and inserts `overrides` on the copy.
    pub fn instantiate_with(&mut self, prefab: impl Into<Entity>, overrides: impl Bundle) {
        self.with_values(CommandKind::Instantiate, Some(self.commands.target(prefab)), overrides);
    }

    /// Despawns an entity.
    pub fn despawn(&mut self, entity: impl Into<Entity>) {
        self.push(CommandKind::Despawn, Some(self.commands.target(entity)), Vec::new(), Vec::new());
    }

    /// Adds the bundle's components to an entity, or replaces those that it has.
    pub fn insert(&mut self, entity: impl Into<Entity>, bundle: impl Bundle) {
        self.with_values(CommandKind::Insert, Some(self.commands.target(entity)), bundle);
    }

    /// Drops those of the bundle's components that the entity has.
    pub fn remove<B: Bundle>(&mut self, entity: impl Into<Entity>) {
        let components = PartsOf::<B>::SET.list().into_vec();
        self.push(CommandKind::Remove, Some(self.commands.target(entity)), components, Vec::new());
    }

    /// Switches a component on or off.
    pub fn set_enabled<T: EnableableComponent>(&mut self, entity: impl Into<Entity>, on: bool) {
        let kind = if on { CommandKind::Enable } else { CommandKind::Disable };
        self.push(kind, Some(self.commands.target(entity)), vec![ComponentInfo::of::<T>()], Vec::new());
    }

    fn with_values(&mut self, kind: CommandKind, target: Option<Entity>, bundle: impl Bundle) {
        let values = RawVec::parts_of(bundle);
        self.push(kind, target, values.iter().map(RawVec::info).collect(), values);
    }

    fn push(
        &mut self,
        kind: CommandKind,
        target: Option<Entity>,
        components: Vec<&'static ComponentInfo>,
        values: Vec<RawVec>,
    ) {
        let placeholder = matches!(kind, CommandKind::Spawn | CommandKind::Instantiate).then_some(Entity::DANGLING);
        let command = ErasedCommand { kind, target, placeholder, components, values };
        let delay = self.delay;
        self.commands.push((), (), Queue(move |playback: &mut Playback<'_>| start_delay(delay, command, playback)));
    }
}

impl_debug!([] DelayedCommands<'_>, |this| delay = this.delay);

/// No later playback looks into a delayed command, so its placeholders must become ids now.
fn start_delay(delay: Duration, mut command: ErasedCommand, playback: &mut Playback<'_>) {
    let mut unknown = None;
    let mut resolve = |entity| {
        let id: Entity = playback.ids.resolve(entity);
        unknown = unknown.or(Some(id).filter(|id| id.is_placeholder() && *id != Entity::DANGLING));
        id
    };
    command.target = command.target.map(&mut resolve);
    command.values.iter_mut().for_each(|value| value.map_entities(&mut resolve));
    if let Some(placeholder) = unknown {
        return playback.world.keep_failure(placeholder.dead("delay a command that names"));
    }
    let due = playback.world.time().now().after(delay);
    let buffers = playback.report.delayed.buffers(playback.world);
    let latest = buffers.last_mut().filter(|(moment, _)| *moment == due);
    match latest.and_then(|(_, buffer)| (&mut **buffer as &mut dyn Any).downcast_mut()) {
        Some(ErasedBuffer(commands)) => commands.push(command),
        None => buffers.push((due, Box::new(ErasedBuffer(vec![command])))),
    }
}

//! Records structural changes while systems run, and plays them back later.

mod buffer;
mod kinds;
mod layout;
mod placeholders;
mod points;
mod taken;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use crate::component::{Bundle, Component, EnableableComponent};
use crate::entity::{Entity, Location, MapEntities};
use crate::error::Result;
use crate::jobs::PieceBuffer;
use crate::query::QueryFilter;
use crate::util::impls::impl_debug;
use crate::world::{PlayReport, World};

pub use buffer::CommandBuffer;
pub(crate) use buffer::{RecordingInfo, SMALL_BYTES};
pub(crate) use kinds::{ApplyToPair, ApplyWith, CopyPlayer, Instantiate, Queue};
use layout::{Action, Command};
pub(crate) use placeholders::{Resolver, Tag};
pub use points::*;
pub(crate) use taken::TakenFlag;

/// Records changes that are made later, in the order of the in-order run, whatever threads recorded them.
///
/// Plain `Commands` play at the end of the system's group, and `Commands<P>` at the playback point `P`. A command
/// whose entity is dead by then does nothing, and is counted in [`World::skipped_commands`].
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Ship;
/// #[derive(Component)] struct Escorts(Entity);
///
/// #[system]
/// fn launch(mut commands: Commands) {
///     let ship = commands.spawn(Ship);
///     commands.spawn(Escorts(ship.placeholder()));
/// }
///
/// let mut world = World::new();
/// world.run_system(launch)?;
/// assert!(world.has::<Ship>(world.query::<&Escorts>().single()?.0));
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub struct Commands<'w, P = EndOfGroup> {
    buffer: &'w mut CommandBuffer,
    tag: Tag,
    point: PhantomData<fn() -> P>,
}

/// An entity that commands will spawn. Later commands accept it as their target.
#[derive(Clone, Copy)]
pub struct PendingEntity {
    placeholder: Entity,
    taken: TakenFlag,
}

impl PendingEntity {
    /// An id to keep in a component, a resource, an event, a `Local` or another command. Playback replaces it there with
    /// the real id.
    #[inline]
    pub fn placeholder(self) -> Entity {
        self.taken.set();
        self.placeholder
    }
}

impl From<PendingEntity> for Entity {
    #[inline]
    fn from(pending: PendingEntity) -> Self {
        pending.placeholder()
    }
}

// These leave the flag out, which differs from run to run.
impl PartialEq for PendingEntity {
    fn eq(&self, other: &Self) -> bool {
        self.placeholder == other.placeholder
    }
}

impl Eq for PendingEntity {}

impl Hash for PendingEntity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.placeholder.hash(state);
    }
}

impl fmt::Debug for PendingEntity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PendingEntity").field(&self.placeholder).finish()
    }
}

impl<'w, P> Commands<'w, P> {
    #[inline(always)]
    pub(crate) fn new(buffer: &'w mut CommandBuffer, tag: Tag) -> Self {
        Self { buffer, tag, point: PhantomData }
    }

    /// The same commands for a shorter time, to pass by value and go on using afterwards.
    #[inline]
    pub fn reborrow(&mut self) -> Commands<'_, P> {
        Commands::new(self.buffer, self.tag)
    }

    /// Spawns an entity. It gets its real id at playback.
    #[inline]
    pub fn spawn<B: Bundle>(&mut self, bundle: B) -> PendingEntity {
        self.push_spawning((), bundle, kinds::Spawn(PhantomData))
    }

    /// Spawns an entity for each bundle.
    pub fn spawn_batch<B: Bundle>(&mut self, bundles: impl IntoIterator<Item = B>) {
        bundles.into_iter().for_each(|bundle| _ = self.spawn(bundle));
    }

    /// Despawns an entity.
    #[inline]
    pub fn despawn(&mut self, entity: impl Into<Entity>) {
        self.push(self.target(entity), (), kinds::Despawn);
    }

    /// Despawns each entity.
    pub fn despawn_batch(&mut self, entities: impl IntoIterator<Item: Into<Entity>>) {
        entities.into_iter().for_each(|entity| self.despawn(entity));
    }

    /// Despawns the entities that pass the filter at playback.
    pub fn despawn_matching<F: QueryFilter + 'static>(&mut self) {
        self.push((), (), kinds::Apply(|world| _ = world.despawn_matching::<F>()));
    }

    /// Adds the bundle's components to an entity, or replaces those that it has.
    #[inline]
    pub fn insert<B: Bundle>(&mut self, entity: impl Into<Entity>, bundle: B) {
        self.push(self.target(entity), bundle, kinds::Insert(PhantomData));
    }

    /// Inserts each bundle on its entity.
    pub fn insert_batch<B: Bundle>(&mut self, batch: impl IntoIterator<Item = (impl Into<Entity>, B)>) {
        batch.into_iter().for_each(|(entity, bundle)| self.insert(entity, bundle));
    }

    /// Inserts a clone of the bundle on the entities that pass the filter at playback.
    pub fn insert_matching<F: QueryFilter + 'static>(&mut self, bundle: impl Bundle + Clone) {
        self.push((), bundle, kinds::InsertMatching(|world, bundle| _ = world.insert_matching::<F>(bundle)));
    }

    /// Drops those of the bundle's components that the entity has.
    #[inline]
    pub fn remove<B: Bundle>(&mut self, entity: impl Into<Entity>) {
        self.push(self.target(entity), (), kinds::Remove::<B>(PhantomData));
    }

    /// Drops those of the bundle's components that each entity has.
    pub fn remove_batch<B: Bundle>(&mut self, entities: impl IntoIterator<Item: Into<Entity>>) {
        entities.into_iter().for_each(|entity| self.remove::<B>(entity));
    }

    /// Drops the components of `B` from the entities that pass the filter at playback.
    pub fn remove_matching<F: QueryFilter + 'static, B: Bundle>(&mut self) {
        self.push((), (), kinds::RemoveMatching::<B>((|world| _ = world.remove_matching::<F, B>(), PhantomData)));
    }

    /// Switches a component on or off. If the entity lacks it at playback, the frame returns an error.
    #[inline]
    pub fn set_enabled<T: EnableableComponent>(&mut self, entity: impl Into<Entity>, on: bool) {
        self.push((self.target(entity), on), (), kinds::SetEnabled::<T>(PhantomData));
    }

    /// Changes a component in place, say to push to a `Vec` in it. Placeholders that `edit` stores in it become real
    /// ids. If the entity lacks the component at playback, the frame returns an error.
    #[inline]
    pub fn edit<T: Component>(&mut self, entity: impl Into<Entity>, edit: impl FnOnce(&mut T) + Send + 'static) {
        self.push(self.target(entity), (), kinds::Edit(edit, PhantomData));
    }

    /// Runs a closure on the world. To work on an entity that these commands spawn, use [`queue_on`](Self::queue_on).
    #[inline]
    pub fn queue(&mut self, change: impl FnOnce(&mut World) + Send + 'static) {
        self.push((), (), Queue(move |playback: &mut Playback<'_>| change(&mut *playback.world)));
    }

    /// Runs a closure on the world and an entity, as a command of your own. Placeholders become real ids, in `data`
    /// too. If the entity is dead the command is skipped, and an error is returned by the frame.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component)] struct Follows(Entity);
    ///
    /// #[system]
    /// fn pair(mut commands: Commands) {
    ///     let (dog, owner) = (commands.spawn(()), commands.spawn(()));
    ///     commands.queue_on(dog, owner.placeholder(), |world, dog, owner| world.insert(dog, Follows(owner)));
    /// }
    ///
    /// let mut world = World::new();
    /// world.run_system(pair)?;
    /// assert!(world.contains(world.query::<&Follows>().single()?.0));
    /// # Ok::<(), ecs_core::Error>(())
    /// ```
    #[inline]
    pub fn queue_on<T: MapEntities + Send + 'static>(
        &mut self,
        entity: impl Into<Entity>,
        data: T,
        change: impl FnOnce(&mut World, Entity, T) -> Result + Send + 'static,
    ) {
        self.push(self.target(entity), (), kinds::QueueOn(data, change));
    }

    #[inline]
    pub(crate) fn push<A: Action>(&mut self, target: A::Target, values: A::Values, action: A) {
        self.buffer.push(Command(target, values, action));
    }

    /// The id for a command of this buffer, which does not count as taking the buffer's own placeholder.
    #[inline(always)]
    pub(crate) fn target<T: Into<Entity>>(&self, entity: T) -> Entity {
        let may_be_pending = const { size_of::<T>() != size_of::<Entity>() };
        if may_be_pending { self.tag.taken.shielded(|| entity.into()) } else { entity.into() }
    }

    pub(crate) fn loop_tag(&mut self) -> Tag {
        self.buffer.placeholders.loop_tag(self.tag)
    }

    pub(crate) fn append_piece(&mut self, mut piece: CommandBuffer) {
        PieceBuffer::append(self.buffer, &mut piece);
    }

    /// Records a command that notes exactly one id with its playback.
    #[inline]
    pub(crate) fn push_spawning<A: Action>(
        &mut self,
        target: A::Target,
        values: A::Values,
        action: A,
    ) -> PendingEntity {
        self.push(target, values, action);
        PendingEntity { placeholder: self.buffer.placeholders.next(self.tag), taken: self.tag.taken }
    }
}

// What the buffer holds depends on how a loop was split, so it is not shown.
impl_debug!([P] Commands<'_, P>);

/// One buffer on its way into a world.
pub(crate) struct Playback<'a> {
    pub(crate) world: &'a mut World,
    pub(crate) ids: Resolver<'a>,
    pub(crate) report: &'a mut PlayReport,
    /// See [`RecordingInfo`].
    pub(crate) cleans_up: bool,
}

impl Playback<'_> {
    /// Calls `play`, which plays exactly one command if the frame is stepped by commands.
    #[inline(always)]
    pub(crate) fn step(&mut self, is_stepped: bool, play: impl FnOnce(&mut Self)) {
        if is_stepped {
            self.world.begin_command();
        }
        play(self);
        if is_stepped {
            self.world.show_detail();
        }
    }

    /// Changes the command's entity, or counts the command as skipped. An error is left for the frame to collect.
    #[inline(always)]
    pub(crate) fn on_target(&mut self, target: Entity, change: impl FnOnce(&mut Self, Entity, Location) -> Result) {
        self.on_target_or_remains(target, |_, _| false, change);
    }

    /// Like `on_target`, and also for what is left of a despawned entity if `is_cleanup` says so.
    #[inline(always)]
    pub(crate) fn on_target_or_remains(
        &mut self,
        target: Entity,
        is_cleanup: impl FnOnce(&World, Location) -> bool,
        change: impl FnOnce(&mut Self, Entity, Location) -> Result,
    ) {
        let entity = self.ids.resolve(target);
        match self.world.storage().locate(entity) {
            Some(at) if !self.world.holds_despawned(at.table) || is_cleanup(self.world, at) => {
                change(self, entity, at).unwrap_or_else(|error| self.world.keep_failure(error));
            }
            _ => self.skip(entity),
        }
    }

    fn skip(&mut self, entity: Entity) {
        if entity.is_placeholder() && entity != Entity::DANGLING {
            self.world.keep_failure(entity.dead("play a command for"));
        } else {
            self.report.skipped += 1;
        }
    }
}

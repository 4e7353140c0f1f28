//! Runs a component's hooks around the changes that add, replace and remove it.

use std::fmt;

use super::World;
use crate::component::{Bundle, ComponentInfo, Traits, parts_of};
use crate::entity::{Entity, Location, TableId};
use crate::error::{Error, ErrorKind, FirstPanic, Result, catch};
use crate::storage::{Storage, ValuesRef};

/// How deeply the changes that hooks queue may trigger further hooks.
const MAX_DEPTH: u32 = 64;

type FollowUp = Box<dyn FnOnce(&mut World)>;
type Repair = Box<dyn FnOnce(&mut World) -> Result>;

/// What a component's hook is given. It can read the world, and queue changes that are made before the call that
/// triggered it returns.
///
/// `on_add` runs after the component has arrived. `on_replace` and `on_remove` run while the old value is still there.
/// For a type with `on_add` and `on_remove` but no `on_replace`, replacing a value runs `on_remove` and then `on_add`.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Resource)]
/// struct Alive(u32);
///
/// #[derive(Component)]
/// #[component(on_add = count)]
/// struct Enemy;
///
/// fn count(mut hook: Hook) {
///     hook.queue(|world| world.resource_mut::<Alive>().unwrap().0 += 1);
/// }
///
/// let mut world = World::new();
/// world.insert_resource(Alive(0));
/// world.spawn(Enemy);
/// assert_eq!(world.resource::<Alive>().unwrap().0, 1);
/// ```
pub struct Hook<'w> {
    world: &'w World,
    entity: Entity,
    component: &'static ComponentInfo,
    change: &'w mut Change,
}

impl<'w> Hook<'w> {
    /// The entity whose component it is.
    pub fn entity(&self) -> Entity {
        self.entity
    }

    /// The world, to read.
    pub fn world(&self) -> &'w World {
        self.world
    }

    /// Changes the world, as soon as the change that triggered the hook is complete.
    pub fn queue(&mut self, change: impl FnOnce(&mut World) + 'static) {
        self.change.follow_ups.push((self.component, Box::new(change)));
    }

    /// Like `queue`, to restore an invariant of the core: it comes before all that was queued, at any depth.
    pub(crate) fn repair(&mut self, repair: impl FnOnce(&mut World) -> Result + 'static) {
        self.change.repairs.push((self.component, Box::new(repair)));
    }
}

impl fmt::Debug for Hook<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hook").field("entity", &self.entity).field("component", &self.component).finish_non_exhaustive()
    }
}

type HookFn = Option<fn(Hook<'_>)>;

/// What `Component::hooks` points to.
#[doc(hidden)]
pub struct Hooks {
    pub on_add: HookFn,
    pub on_replace: HookFn,
    pub on_remove: HookFn,
}

/// What `Component::hooks` points to for a component from which the core derives other data. `follow` runs straight
/// after the component was added to, replaced on or removed from a living entity, so that no hook finds the two at odds.
pub(crate) struct DerivedHooks {
    pub(crate) follow: fn(&mut World, Entity) -> Result,
    /// Asked about the value before an insertion, so that one which is refused changes nothing.
    pub(crate) admit: fn(&mut World, Entity, ValuesRef<'_>) -> Result,
}

#[derive(Default)]
pub(crate) struct HookState {
    /// Entities that are to be despawned once the hooks of the current change have run.
    pub(crate) doomed: Vec<Entity>,
    /// The entity that is being despawned, if the caller takes care of its children and its linked group.
    pub(crate) parts_are_handled: Option<Entity>,
    depth: u32,
    /// Set from the moment that the depth ran out until the outermost change returns.
    runaway: bool,
    /// The errors of the outermost change.
    error: Option<Error>,
}

type Picker = fn(&Hooks) -> HookFn;

impl Hooks {
    /// A pair of `on_add` and `on_remove` keeps a total or an index, which a new value must not get past.
    fn before_replacing(&self) -> HookFn {
        self.on_replace.or(self.on_add.and(self.on_remove))
    }

    fn after_replacing(&self) -> HookFn {
        self.on_remove.and(self.on_add).filter(|_| self.on_replace.is_none())
    }
}

/// The hooks of one change, in the making.
struct Change {
    repairs: Vec<(&'static ComponentInfo, Repair)>,
    follow_ups: Vec<(&'static ComponentInfo, FollowUp)>,
    /// A `Drop` that panics during the change must not cost the follow-ups.
    panic: FirstPanic,
}

impl Change {
    #[track_caller]
    fn begin(world: &mut World) -> Self {
        world.job_tracker.wait_for_all();
        Self { repairs: Vec::new(), follow_ups: Vec::new(), panic: FirstPanic::default() }
    }

    fn call(&mut self, world: &mut World, entity: Entity, components: &[&'static ComponentInfo], pick: Picker) {
        for &component in components {
            if let Some(hook) = (component.hooks)().and_then(|hooks| hooks.downcast_ref()).and_then(pick) {
                let called = catch("a hook", || {
                    hook(Hook { world, entity, component, change: self });
                    Ok(())
                });
                world.note_hook_outcome(component, called);
            }
        }
    }

    fn keep_up(&mut self, world: &mut World, entity: Entity, components: &[&'static ComponentInfo]) {
        for &component in components {
            if let Some(DerivedHooks { follow, .. }) = (component.hooks)().and_then(|hooks| hooks.downcast_ref()) {
                let mut outcome = Ok(());
                world.hooks.depth += 1;
                self.panic.run(|| outcome = follow(world, entity));
                world.hooks.depth -= 1;
                world.note_hook_outcome(component, outcome);
                for doomed in world.hooks.doomed.drain(..) {
                    let despawn =
                        move |world: &mut World| if world.contains(doomed) { world.despawn(doomed) } else { Ok(()) };
                    self.repairs.push((component, Box::new(despawn)));
                }
            }
        }
    }

    /// Runs `insert`, which gives the entity at `at` these components, between their hooks.
    fn insert(
        mut self,
        world: &mut World,
        (entity, at): (Entity, Location),
        parts: &[&'static ComponentInfo],
        insert: impl FnOnce(&mut Storage),
    ) -> Result {
        let table = &world.storage().tables()[at.table];
        let (replaced, added): (Vec<_>, Vec<_>) = parts.iter().partition(|part| table.find(part).is_some());
        self.call(world, entity, &replaced, Hooks::before_replacing);
        self.panic.run(|| insert(world.storage_mut()));
        self.keep_up(world, entity, parts);
        self.call(world, entity, &replaced, Hooks::after_replacing);
        self.call(world, entity, &added, |hooks| hooks.on_add);
        self.end(world)
    }

    /// Runs `discard`, which takes those of these components that it has off the entity at `at`, after their hooks.
    fn discard(
        mut self,
        world: &mut World,
        (entity, at): (Entity, Location),
        mut parts: Vec<&'static ComponentInfo>,
        discard: impl FnOnce(&mut Storage, &[&'static ComponentInfo]),
    ) -> Result {
        parts.retain(|part| world.storage().tables()[at.table].find(part).is_some());
        self.call(world, entity, &parts, |hooks| hooks.on_remove);
        self.panic.run(|| discard(world.storage_mut(), &parts));
        self.keep_up(world, entity, &parts);
        self.end(world)
    }

    fn end(mut self, world: &mut World) -> Result {
        let depth = world.hooks.depth;
        for (component, repair) in self.repairs {
            let mut repaired = Ok(());
            world.hooks.depth = depth + 1;
            self.panic.run(|| repaired = repair(world));
            world.hooks.depth = depth;
            world.note_hook_outcome(component, repaired);
        }
        for (component, follow_up) in self.follow_ups {
            if depth >= MAX_DEPTH {
                world.hooks.runaway = true;
                let message = format!(
                    "hooks triggered one another {MAX_DEPTH} levels deep and were stopped; let one of them check whether its change is still needed"
                );
                world.note_hook_outcome(component, Err(Error::new(ErrorKind::HookLoop, message)));
            }
            if !world.hooks.runaway {
                world.hooks.depth = depth + 1;
                let followed = catch("a change that a hook queued", || {
                    follow_up(world);
                    Ok(())
                });
                world.hooks.depth = depth;
                world.note_hook_outcome(component, followed);
            }
        }
        let error = if depth == 0 { std::mem::take(&mut world.hooks).error } else { None };
        self.panic.resume();
        error.map_or(Ok(()), Err)
    }
}

impl World {
    #[track_caller]
    pub(super) fn spawn_with_hooks<B: Bundle>(&mut self, bundle: B) -> Entity {
        let now = self.version;
        let entity = self.storage_mut().spawn(bundle, now);
        self.run_add_hooks(entity, &parts_of::<B>());
        entity
    }

    /// For components that have arrived by some way that has no `Result` to put an error in.
    pub(crate) fn run_add_hooks(&mut self, entity: Entity, components: &[&'static ComponentInfo]) {
        let mut change = Change::begin(self);
        change.keep_up(self, entity, components);
        change.call(self, entity, components, |hooks| hooks.on_add);
        change.end(self).unwrap_or_else(|error| self.keep_failure(error));
    }

    /// For entities that have arrived together with all their components. Says whether the hooks changed anything.
    pub(crate) fn run_arrival_hooks(&mut self, entities: &[Entity]) -> bool {
        let (mut change, mut hooked, revision) = (Change::begin(self), Vec::new(), self.storage().revision());
        for &entity in entities {
            self.list_hooked(entity, &mut hooked);
            change.keep_up(self, entity, &hooked);
        }
        for &entity in entities {
            self.list_hooked(entity, &mut hooked);
            change.call(self, entity, &hooked, |hooks| hooks.on_add);
        }
        let changes =
            revision != self.storage().revision() || !(change.repairs.is_empty() && change.follow_ups.is_empty());
        change.end(self).unwrap_or_else(|error| self.keep_failure(error));
        changes
    }

    #[track_caller]
    pub(super) fn insert_with_hooks<B: Bundle>(&mut self, entity: Entity, at: Location, mut bundle: B) -> Result {
        let (now, mut admitted) = (self.version, Ok(()));
        let upkeep = |info: &ComponentInfo| (info.hooks)()?.downcast_ref::<DerivedHooks>();
        ValuesRef::lend_parts(
            &mut bundle,
            |info| upkeep(info).is_some(),
            |value| {
                if let Some(DerivedHooks { admit, .. }) = upkeep(value.info()).filter(|_| admitted.is_ok()) {
                    admitted = admit(self, entity, value);
                }
            },
        );
        admitted?;
        Change::begin(self).insert(self, (entity, at), &parts_of::<B>(), |storage| storage.insert(at, bundle, now))
    }

    #[track_caller]
    pub(super) fn take_with_hooks<B: Bundle>(&mut self, entity: Entity, at: Location) -> Option<B> {
        let (change, parts, now, mut taken) = (Change::begin(self), parts_of::<B>(), self.version, None);
        if self.has_all(at.table, &parts) {
            let outcome = change.discard(self, (entity, at), parts, |storage, _| taken = storage.take(at, now));
            outcome.unwrap_or_else(|error| self.keep_failure(error));
        }
        taken
    }

    pub(super) fn discard_with_hooks<B: Bundle>(&mut self, entity: Entity, at: Location) -> Result {
        let now = self.version;
        Change::begin(self).discard(self, (entity, at), parts_of::<B>(), |storage, _| storage.discard::<B>(at, now))
    }

    #[cold]
    #[track_caller]
    pub(super) fn despawn_with_hooks(&mut self, entity: Entity, at: Location) -> Result {
        if self.holds_despawned(at.table) {
            return Ok(());
        }
        let (mut change, now) = (Change::begin(self), self.version);
        change.call(self, entity, &self.hooked_in_despawn(at.table), |hooks| hooks.on_remove);
        self.note_deaths(&[entity]);
        change.panic.run(|| self.storage_mut().despawn(entity, at, now));
        change.end(self)
    }

    /// Despawns every entity at once, after the hooks of all.
    pub(super) fn despawn_all_with_hooks(&mut self) {
        let mut change = Change::begin(self);
        for id in self.storage().tables().ids() {
            let components = self.hooked_in_despawn(id);
            if !components.is_empty() {
                for entity in self.storage().tables()[id].entities().to_vec() {
                    change.call(self, entity, &components, |hooks| hooks.on_remove);
                }
            }
        }
        self.despawn_all(&mut change.panic);
        change.end(self).unwrap_or_else(|error| self.keep_failure(error));
    }

    /// The components with hooks that a despawn takes from the entities of a table.
    fn hooked_in_despawn(&self, table: TableId) -> Vec<&'static ComponentInfo> {
        let components = self.storage().tables()[table].components();
        components.filter(|info| info.traits.has(Traits::HOOKED) && !info.is_cleanup()).collect()
    }

    fn list_hooked(&self, entity: Entity, hooked: &mut Vec<&'static ComponentInfo>) {
        hooked.clear();
        let table = self.storage().locate(entity).map(|at| &self.storage().tables()[at.table]);
        if let Some(table) = table.filter(|table| table.has(Traits::HOOKED)) {
            hooked.extend(table.components().filter(|info| info.traits.has(Traits::HOOKED)));
        }
    }

    fn note_hook_outcome(&mut self, component: &ComponentInfo, outcome: Result) {
        if let Err(error) = outcome {
            let error = Error::new(error.kind(), format!("component `{component}`: {error}"));
            self.hooks.error = self.hooks.error.take().into_iter().chain([error]).reduce(Error::and);
        }
    }
}

/// Changes whose components are known only at run time. Each does what its typed twin does.
#[cfg(feature = "serde")]
impl World {
    pub(crate) fn spawn_values(&mut self, values: Vec<crate::storage::Values>) -> Entity {
        let (components, now): (Vec<_>, _) = (values.iter().map(|value| value.info()).collect(), self.version);
        let entity = self.storage_mut().spawn_values(values, now);
        self.run_add_hooks(entity, &components);
        entity
    }

    pub(crate) fn insert_values(
        &mut self,
        entity: Entity,
        at: Location,
        values: Vec<crate::storage::Values>,
    ) -> Result {
        let (parts, now): (Vec<_>, _) = (values.iter().map(|value| value.info()).collect(), self.version);
        Change::begin(self).insert(self, (entity, at), &parts, |storage| storage.insert_values(at, values, now))
    }

    pub(crate) fn discard_components(
        &mut self,
        entity: Entity,
        at: Location,
        parts: &[&'static ComponentInfo],
    ) -> Result {
        let now = self.version;
        Change::begin(self)
            .discard(self, (entity, at), parts.to_vec(), |storage, parts| storage.discard_components(at, parts, now))
    }
}

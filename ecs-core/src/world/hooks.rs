//! Runs a component's hooks around the changes that add, replace and remove it.

use std::fmt;

use super::World;
use crate::component::{Bundle, ComponentInfo, Despawned, Traits, parts_of};
use crate::entity::{Entity, Location};
use crate::error::{Error, ErrorKind, FirstPanic, Result, catch};

/// How deeply the changes that hooks queue may trigger further hooks.
const MAX_DEPTH: u32 = 64;

type FollowUp = Box<dyn FnOnce(&mut World)>;
type Repair = Box<dyn FnOnce(&mut World) -> Result>;

/// What a component's hook is given. It can read the world, and queue changes that are made before the call that
/// triggered it returns.
///
/// `on_add` runs after the component has arrived. `on_replace` and `on_remove` run while the old value is still there.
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

#[derive(Default)]
pub(super) struct HookState {
    depth: u32,
    /// Set from the moment that the depth ran out until the outermost change returns.
    runaway: bool,
    /// The first error of the outermost change.
    error: Option<Error>,
}

type Picker = fn(&Hooks) -> HookFn;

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
        world.flight.wait_for_all();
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
        change.call(self, entity, components, |hooks| hooks.on_add);
        change.end(self).unwrap_or_else(|error| self.keep_failure(error));
    }

    /// For entities that have arrived together with all their components. Says whether the hooks changed anything.
    pub(crate) fn run_arrival_hooks(&mut self, entities: &[Entity]) -> bool {
        let (mut change, mut hooked) = (Change::begin(self), Vec::new());
        for &entity in entities {
            let table = self.storage().locate(entity).map(|at| &self.storage().tables()[at.table]);
            if let Some(table) = table.filter(|table| table.has(Traits::HOOKED)) {
                hooked.clear();
                hooked.extend(table.components().filter(|info| info.traits.has(Traits::HOOKED)));
                change.call(self, entity, &hooked, |hooks| hooks.on_add);
            }
        }
        let changes = !(change.repairs.is_empty() && change.follow_ups.is_empty());
        change.end(self).unwrap_or_else(|error| self.keep_failure(error));
        changes
    }

    #[track_caller]
    pub(super) fn insert_with_hooks<B: Bundle>(&mut self, entity: Entity, at: Location, bundle: B) -> Result {
        let (mut change, now) = (Change::begin(self), self.version);
        let (replaced, added) = self.present_and_missing::<B>(at);
        change.call(self, entity, &replaced, |hooks| hooks.on_replace);
        change.panic.run(|| self.storage_mut().insert(at, bundle, now));
        change.call(self, entity, &added, |hooks| hooks.on_add);
        change.end(self)
    }

    #[track_caller]
    pub(super) fn take_with_hooks<B: Bundle>(&mut self, entity: Entity, at: Location) -> Option<B> {
        let (mut change, now) = (Change::begin(self), self.version);
        let (removed, missing) = self.present_and_missing::<B>(at);
        if missing.is_empty() {
            change.call(self, entity, &removed, |hooks| hooks.on_remove);
        }
        let taken = self.storage_mut().take(at, now);
        change.end(self).unwrap_or_else(|error| self.keep_failure(error));
        taken
    }

    pub(super) fn discard_with_hooks<B: Bundle>(&mut self, entity: Entity, at: Location) -> Result {
        let (mut change, now) = (Change::begin(self), self.version);
        let (removed, _) = self.present_and_missing::<B>(at);
        change.call(self, entity, &removed, |hooks| hooks.on_remove);
        change.panic.run(|| self.storage_mut().discard::<B>(at, now));
        change.end(self)
    }

    #[cold]
    #[track_caller]
    pub(super) fn despawn_with_hooks(&mut self, entity: Entity, at: Location) -> Result {
        if self.has::<Despawned>(entity) {
            return Ok(());
        }
        let (mut change, now) = (Change::begin(self), self.version);
        let goes = |info: &&ComponentInfo| info.traits.has(Traits::HOOKED) && !info.is_cleanup();
        let removed: Vec<_> = self.storage().tables()[at.table].components().filter(goes).collect();
        change.call(self, entity, &removed, |hooks| hooks.on_remove);
        change.panic.run(|| self.storage_mut().despawn(entity, at, now));
        change.end(self)
    }

    /// Frees every entity at once, so cleanup components hear of their removal too.
    pub(super) fn free_all_with_hooks(&mut self) {
        let mut change = Change::begin(self);
        for id in self.storage().tables().ids() {
            let table = &self.storage().tables()[id];
            if table.has(Traits::HOOKED) {
                let (components, entities): (Vec<_>, _) = (table.components().collect(), table.entities().to_vec());
                entities.into_iter().for_each(|entity| change.call(self, entity, &components, |hooks| hooks.on_remove));
            }
        }
        self.free_all(&mut change.panic);
        change.end(self).unwrap_or_else(|error| self.keep_failure(error));
    }

    /// Panics if `B` repeats a type, before any hook has run.
    fn present_and_missing<B: Bundle>(
        &self,
        at: Location,
    ) -> (Vec<&'static ComponentInfo>, Vec<&'static ComponentInfo>) {
        parts_of::<B>().into_iter().partition(|part| self.storage().tables()[at.table].find(part).is_some())
    }

    fn note_hook_outcome(&mut self, component: &ComponentInfo, outcome: Result) {
        if let Err(error) = outcome {
            self.hooks
                .error
                .get_or_insert_with(|| Error::new(error.kind(), format!("component `{component}`: {error}")));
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
        let (mut change, now, table) = (Change::begin(self), self.version, &self.storage().tables()[at.table]);
        let (replaced, added): (Vec<_>, Vec<_>) =
            values.iter().map(|value| value.info()).partition(|part| table.find(part).is_some());
        change.call(self, entity, &replaced, |hooks| hooks.on_replace);
        change.panic.run(|| self.storage_mut().insert_values(at, values, now));
        change.call(self, entity, &added, |hooks| hooks.on_add);
        change.end(self)
    }

    pub(crate) fn discard_components(
        &mut self,
        entity: Entity,
        at: Location,
        parts: &[&'static ComponentInfo],
    ) -> Result {
        let (mut change, now, table) = (Change::begin(self), self.version, &self.storage().tables()[at.table]);
        let removed: Vec<_> = parts.iter().copied().filter(|part| table.find(part).is_some()).collect();
        change.call(self, entity, &removed, |hooks| hooks.on_remove);
        change.panic.run(|| self.storage_mut().discard_components(at, &removed, now));
        change.end(self)
    }
}

//! Runs a component's hooks around the changes that add, replace and remove it.

use super::World;
use super::change::{Action, Actions, Change, Despawn, Notify};
use crate::component::{ComponentInfo, Traits};
use crate::entity::{Entity, Location, Row};
use crate::error::{Error, ErrorKind, FirstPanic, Result, catch};
use crate::storage::{RawSlice, RowSource, Selection};
use crate::util::impls::impl_debug;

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
    run: &'w mut HookRun,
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
        self.run.follow_ups.push((self.component, Box::new(change)));
    }

    /// Like `queue`, to restore an invariant of the core: it comes before all that was queued, at any depth.
    pub(crate) fn repair(&mut self, repair: impl FnOnce(&mut World) -> Result + 'static) {
        self.run.repairs.push((self.component, Box::new(repair)));
    }
}

impl_debug!([] Hook<'_>, |this| entity = this.entity, component = this.component);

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
    pub(crate) admit: fn(&mut World, Entity, RawSlice<'_>) -> Result,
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

/// Picks the hook, if any, that an action calls at one point of a change.
type Picker = fn(&Hooks, Action) -> HookFn;

impl Hooks {
    /// A pair of `on_add` and `on_remove` keeps a total or an index, which a new value must not get past.
    fn before(&self, action: Action) -> HookFn {
        match action {
            Action::Add => None,
            Action::Replace => self.on_replace.or(self.on_add.and(self.on_remove)),
            Action::Remove | Action::Despawn => self.on_remove,
        }
    }

    fn after_replacing(&self, action: Action) -> HookFn {
        self.on_remove.and(self.on_add).filter(|_| action == Action::Replace && self.on_replace.is_none())
    }

    fn after_adding(&self, action: Action) -> HookFn {
        self.on_add.filter(|_| action == Action::Add)
    }
}

fn hooks_of<H: 'static>(component: &ComponentInfo) -> Option<&'static H> {
    (component.hooks)()?.downcast_ref()
}

/// What the hooks of one change have queued so far.
struct HookRun {
    repairs: Vec<(&'static ComponentInfo, Repair)>,
    follow_ups: Vec<(&'static ComponentInfo, FollowUp)>,
    /// A `Drop` that panics during the change must not cost the follow-ups.
    panic: FirstPanic,
}

impl HookRun {
    #[track_caller]
    fn begin(world: &mut World) -> Self {
        world.job_tracker.wait_for_all();
        Self { repairs: Vec::new(), follow_ups: Vec::new(), panic: FirstPanic::default() }
    }

    fn call(&mut self, world: &mut World, entity: Entity, actions: &Actions, pick: Picker) {
        for &(component, action) in actions {
            if let Some(hook) = hooks_of(component).and_then(|hooks| pick(hooks, action)) {
                let called = catch("a hook", || {
                    hook(Hook { world, entity, component, run: self });
                    Ok(())
                });
                world.note_hook_outcome(component, called);
            }
        }
    }

    fn update_derived(&mut self, world: &mut World, entity: Entity, actions: &Actions) {
        for &(component, _) in actions.iter().filter(|(_, action)| *action != Action::Despawn) {
            if let Some(DerivedHooks { follow, .. }) = hooks_of(component) {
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
    /// The part of [`apply`](Self::apply) that a change without hooks skips.
    #[inline(never)]
    #[track_caller]
    pub(super) fn apply_with_hooks(&mut self, change: impl Change) -> (Entity, Result) {
        let (mut run, (entity, actions)) = (HookRun::begin(self), change.actions(self.storage()));
        let entity = match entity {
            Some(entity) => {
                run.call(self, entity, &actions, Hooks::before);
                run.panic.run(|| self.apply_silently(change));
                entity
            }
            None => self.apply(change, Notify::Never).0,
        };
        run.update_derived(self, entity, &actions);
        run.call(self, entity, &actions, Hooks::after_replacing);
        run.call(self, entity, &actions, Hooks::after_adding);
        (entity, run.end(self))
    }

    /// Fails if a component from which the core derives data refuses its value for this entity.
    pub(super) fn admit(&mut self, entity: Entity, values: &impl RowSource) -> Result {
        let mut admitted = Ok(());
        values.lend(|value| {
            if let Some(DerivedHooks { admit, .. }) = hooks_of(value.info()).filter(|_| admitted.is_ok()) {
                admitted = admit(self, entity, value);
            }
        });
        admitted
    }

    /// Announces entities that have arrived together with all their components. Says whether the hooks changed
    /// anything.
    pub(crate) fn run_arrival_hooks(&mut self, entities: &[Entity]) -> bool {
        let (mut run, epoch) = (HookRun::begin(self), self.storage().rows_epoch());
        let mut actions = Actions::new();
        for &entity in entities {
            if self.list_arrivals(entity, &mut actions) {
                run.update_derived(self, entity, &actions);
            }
        }
        for &entity in entities {
            if self.list_arrivals(entity, &mut actions) {
                run.call(self, entity, &actions, Hooks::after_adding);
            }
        }
        let changes = epoch != self.storage().rows_epoch() || !(run.repairs.is_empty() && run.follow_ups.is_empty());
        run.end(self).unwrap_or_else(|error| self.keep_failure(error));
        changes
    }

    /// Says whether the entity has components with hooks, and if so sets `actions` to an `Add` for each.
    #[inline]
    fn list_arrivals(&self, entity: Entity, actions: &mut Actions) -> bool {
        let table = self.storage().locate(entity).map(|at| &self.storage().tables()[at.table]);
        let Some(table) = table.filter(|table| table.has(Traits::HOOKED)) else { return false };
        *actions =
            table.components().filter(|info| info.traits.has(Traits::HOOKED)).map(|info| (info, Action::Add)).collect();
        true
    }

    /// Despawns every entity at once, after the hooks of all.
    pub(super) fn despawn_all_with_hooks(&mut self) {
        let mut run = HookRun::begin(self);
        for table in self.storage().tables().ids() {
            let first = Despawn(Selection::Row(Location { table, row: Row::new(0) }));
            if first.is_hooked(self.storage()) && self.storage().tables()[table].len() > 0 {
                let (_, actions) = first.actions(self.storage());
                for entity in self.storage().tables()[table].entities().to_vec() {
                    run.call(self, entity, &actions, Hooks::before);
                }
            }
        }
        self.despawn_all(&mut run.panic);
        run.end(self).unwrap_or_else(|error| self.keep_failure(error));
    }

    fn note_hook_outcome(&mut self, component: &ComponentInfo, outcome: Result) {
        if let Err(error) = outcome {
            let error = Error::new(error.kind(), format!("component `{component}`: {error}"));
            self.hooks.error = self.hooks.error.take().into_iter().chain([error]).reduce(Error::and);
        }
    }
}

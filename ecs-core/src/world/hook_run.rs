//! Runs hooks and observers around a change, and then what is due because of it.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::change::{Action, Actions, Change, Despawn, Notify};
use super::derived::{Followed, Linked, Repair};
use super::follow_ups::{self, FollowUp};
use super::hooks::{Hook, HookPoint, hooks_of};
use super::observers::ErasedObserver;
use super::{World, Written};
use crate::component::{ComponentInfo, Prefab, Traits};
use crate::entity::{Entity, Location, Row};
use crate::error::{Error, ErrorKind, FirstPanic, Result, catch};
use crate::storage::{RawSlice, RowSource, Selection};
use crate::util::inlined;
use crate::util::sort::sort_by_key;

/// How deeply the changes that hooks queue may trigger further hooks.
const MAX_DEPTH: u32 = 64;

#[derive(Default)]
pub(crate) struct HookState {
    /// What the latest change has made due, in order.
    pub(crate) repairs: Vec<Repair>,
    /// The entities that have gained or lost `Prefab` in the latest change, if anything is observed.
    retagged: Vec<Entity>,
    /// Whether any has, since the last arrivals.
    has_retagged: bool,
    /// The entity that a cascade is despawning. Its own cascade joins that one, so that nothing recurses.
    cascading: Option<Entity>,
    /// What that entity has handed on.
    handed_on: Vec<Repair>,
    depth: u32,
    /// Set from the moment that the depth ran out until the outermost change returns.
    runaway: bool,
    /// How often hooks have had changes made for them.
    pub(super) follow_ups: u64,
    /// The errors of the outermost change.
    error: Option<Error>,
}

/// What the hooks of one change have queued so far.
struct HookRun {
    follow_ups: Vec<FollowUp>,
    /// A `Drop` that panics during the change must not cost the follow-ups.
    panic: FirstPanic,
    joins_cascade: bool,
    /// Whether the change is the death of an entity with links.
    despawns: bool,
}

type Heard = (Arc<ErasedObserver>, &'static ComponentInfo, usize);

impl HookRun {
    #[inline]
    #[track_caller]
    fn begin(world: &mut World) -> Self {
        world.job_tracker.wait_for_all();
        Self { follow_ups: Vec::new(), panic: FirstPanic::default(), joins_cascade: false, despawns: false }
    }

    fn call(&mut self, world: &mut World, entity: Entity, component: &'static ComponentInfo, hook: &dyn Fn(Hook<'_>)) {
        let called = catch("a hook", || {
            let (world, queued) = (&*world, self.follow_ups.len());
            let reads =
                world.postponing_reads(|| hook(Hook { world, entity, component, follow_ups: &mut self.follow_ups }));
            // A hook that queues nothing leaves the game as it is, whatever it has read.
            reads.into_iter().filter(|_| self.follow_ups.len() > queued).for_each(|read| world.note_read_at(read));
            Ok(())
        });
        world.note_hook_outcome(component, called);
    }

    #[inline]
    fn call_own(&mut self, world: &mut World, entity: Entity, actions: &Actions, moment: HookPoint) {
        for &(component, action, hooks) in actions {
            let all = [hooks.on_add, hooks.on_replace, hooks.on_remove];
            if let Some(hook) = moment.pick(all.map(|hook| hook.is_some()), action).and_then(|place| all[place]) {
                self.call(world, entity, component, &hook);
            }
        }
    }

    /// Calls the hooks that `pick` chooses among the observers of `components`, in the order of adding.
    fn call_observers(
        &mut self,
        world: &mut World,
        entity: Entity,
        components: &mut dyn Iterator<Item = &'static ComponentInfo>,
        pick: &dyn Fn(&ErasedObserver, &'static ComponentInfo) -> Option<usize>,
    ) {
        let mut heard = SmallVec::<[Heard; 4]>::new();
        for component in components {
            let observers = world.observers.of(component).iter();
            heard.extend(
                observers.filter_map(|observer| Some((observer.clone(), component, pick(observer, component)?))),
            );
        }
        sort_by_key(&mut heard, |(observer, ..)| observer.id);
        for (observer, component, place) in heard {
            observer.hooks[place].iter().for_each(|hook| self.call(world, entity, component, hook));
        }
    }

    fn tell_observers(&mut self, world: &mut World, entity: Entity, actions: &Actions, moments: &[HookPoint]) {
        let is_prefab = world.has::<Prefab>(entity);
        self.call_observers(world, entity, &mut actions.iter().map(|action| action.0), &|observer, component| {
            let action = action_on(actions, component).filter(|_| observer.sees_prefabs || !is_prefab)?;
            moments.iter().find_map(|moment| moment.pick(observer.hooks.each_ref().map(Option::is_some), action))
        });
    }

    #[inline]
    fn before(&mut self, world: &mut World, entity: Entity, actions: &Actions) {
        if !world.observers.is_empty() {
            self.tell_observers(world, entity, actions, &[HookPoint::Before]);
        }
        self.call_own(world, entity, actions, HookPoint::Before);
    }

    #[inline]
    fn after(&mut self, world: &mut World, entity: Entity, actions: &Actions) {
        self.call_own(world, entity, actions, HookPoint::AfterReplacing);
        self.call_own(world, entity, actions, HookPoint::AfterAdding);
        if !world.observers.is_empty() {
            self.tell_observers(world, entity, actions, &[HookPoint::AfterReplacing, HookPoint::AfterAdding]);
        }
    }

    /// To an observer that skips prefabs, gaining that tag is losing the component, and the reverse. `actions` are what
    /// the change does to this entity itself, of which the observers hear as usual.
    fn tell_of_tag(&mut self, world: &mut World, entity: Entity, actions: &Actions, is_new: bool) {
        let Some(at) = world.storage().locate(entity) else { return };
        let (tag, is_prefab) = (ComponentInfo::of::<Prefab>(), world.has::<Prefab>(entity));
        let mut components = world.storage().sorted_components_at(at, |info| !is_new && info != tag);
        components.push(tag);
        self.call_observers(world, entity, &mut components.into_iter(), &|observer, component| {
            let has = observer.hooks.each_ref().map(Option::is_some);
            let is_told = action_on(actions, component).is_some_and(|action| {
                action != Action::Replace || HookPoint::AfterReplacing.pick(has, action).is_some()
            });
            let (moment, action) = match is_prefab == (component == tag) {
                true => (HookPoint::AfterAdding, Action::Add),
                false => (HookPoint::Before, Action::Remove),
            };
            moment.pick(has, action).filter(|_| !is_told && (component == tag || !observer.sees_prefabs))
        });
    }

    /// `old` has a range of `linked` for each action, unless the entity is new. An action whose value was refused is
    /// dropped.
    #[inline]
    fn follow(
        &mut self,
        world: &mut World,
        entity: Entity,
        actions: &mut Actions,
        old: Option<(&[Range<usize>], &[Entity])>,
    ) {
        let mut has_refused = false;
        for (index, &(component, action, hooks)) in actions.iter().enumerate() {
            if let Some(derived) = hooks.derived {
                self.despawns |= action == Action::Despawn;
                let (is_new, old) =
                    (old.is_none(), old.map_or(&[][..], |(ranges, linked)| &linked[ranges[index].clone()]));
                let mut outcome = Ok(());
                self.panic.run(|| outcome = (derived.follow)(world, &Followed { entity, action, old, is_new }));
                has_refused |= outcome.is_err();
                world.note_hook_outcome(component, outcome);
            }
        }
        if let Some(at) = world.storage().locate(entity).filter(|_| has_refused) {
            actions.retain(|(component, ..)| world.storage().has(at, component));
        }
    }

    /// Makes the repairs: first the unlinking, then the cascade, parents first. After a death they come before all that was
    /// queued. A link to a target that has just died counts as older than that death, so there they come last.
    #[inline(never)]
    fn repair(&mut self, world: &mut World) {
        let (depth, mut due) = (world.hooks.depth, std::mem::take(&mut world.hooks.repairs));
        if !self.despawns && !self.follow_ups.is_empty() {
            run_follow_ups(world, std::mem::take(&mut self.follow_ups));
        }
        let mut make = |world: &mut World, Repair { component, source, target, run, .. }| {
            let mut outcome = Ok(());
            world.hooks.depth = depth + 1;
            world.for_hook(component, |world| self.panic.run(|| outcome = run(world, source, target)));
            world.hooks.depth = depth;
            world.note_hook_outcome(component, outcome);
        };
        due.extract_if(.., |repair| !repair.despawns).for_each(|repair| make(world, repair));
        due.reverse();
        if self.joins_cascade {
            return world.hooks.handed_on.append(&mut due);
        }
        // An outer cascade may have been handed some already.
        let outer = std::mem::take(&mut world.hooks.handed_on);
        while let Some(repair) = due.pop() {
            world.hooks.cascading = Some(repair.source);
            make(world, repair);
            world.hooks.cascading = None;
            due.append(&mut world.hooks.handed_on);
        }
        world.hooks.handed_on = outer;
    }

    #[inline]
    fn end(mut self, world: &mut World) -> Result {
        if !world.hooks.repairs.is_empty() {
            self.repair(world);
        }
        if !self.follow_ups.is_empty() {
            run_follow_ups(world, std::mem::take(&mut self.follow_ups));
        }
        let mut error = None;
        if world.hooks.depth == 0 {
            (error, world.hooks.runaway) = (world.hooks.error.take(), false);
        }
        self.panic.resume();
        error.map_or(Ok(()), Err)
    }
}

fn action_on(actions: &Actions, component: &ComponentInfo) -> Option<Action> {
    actions.iter().find(|(info, ..)| *info == component).map(|&(_, action, _)| action)
}

fn run_follow_ups(world: &mut World, queued: Vec<FollowUp>) {
    let depth = world.hooks.depth;
    world.hooks.follow_ups += 1;
    follow_ups::in_order(world.id(), depth, queued, |FollowUp { component, change, .. }| {
        if depth >= MAX_DEPTH {
            world.hooks.runaway = true;
            let message = format!(
                "hooks triggered one another {MAX_DEPTH} levels deep and were stopped; let one of them check whether its change is still needed"
            );
            world.note_hook_outcome(component, Err(Error::new(ErrorKind::HookLoop, message)));
        }
        if !world.hooks.runaway {
            world.hooks.depth = depth + 1;
            let followed = world.for_hook(component, |world| {
                catch("a change that a hook queued", || {
                    change(world);
                    Ok(())
                })
            });
            world.hooks.depth = depth;
            world.note_hook_outcome(component, followed);
        }
    });
}

impl World {
    /// The part of [`apply`](Self::apply) that a change without hooks skips.
    #[inline(never)]
    #[track_caller]
    pub(super) fn apply_with_hooks(&mut self, change: impl Change) -> (Entity, Result) {
        match change.relink(self.storage()) {
            Some(relink) => (self.apply_relink(change, relink), Ok(())),
            None => self.apply_between_hooks(change),
        }
    }

    #[inline(never)]
    #[track_caller]
    fn apply_between_hooks(&mut self, change: impl Change) -> (Entity, Result) {
        let (mut run, mut actions) = (HookRun::begin(self), Actions::new());
        // Here, and not in the closure, the log still learns who the caller is.
        if !change.is_view_only() {
            self.note_direct_write(Written::ENTITIES);
        }
        let mut change = Some(change);
        let known = change.as_ref().and_then(|change| change.list_actions(self.storage(), &mut actions));
        let mut make = |world: &mut Self| world.apply(change.take().expect("it is made once"), Notify::Never).0;
        let entity = self.make_between_hooks(&mut run, known, &mut actions, &mut make);
        (entity, run.end(self))
    }

    /// `make` gives the entity if that is not `known`.
    fn make_between_hooks(
        &mut self,
        run: &mut HookRun,
        known: Option<Entity>,
        actions: &mut Actions,
        make: &mut dyn FnMut(&mut Self) -> Entity,
    ) -> Entity {
        let entity = match known {
            Some(entity) => {
                run.joins_cascade = self.hooks.cascading.take_if(|cascading| *cascading == entity).is_some();
                run.before(self, entity, actions);
                let (mut ranges, mut linked) = (SmallVec::<[Range<usize>; 4]>::new(), Linked::new());
                for &(_, action, hooks) in &*actions {
                    let first = linked.len();
                    if let Some(derived) = hooks.derived.filter(|_| action != Action::Add) {
                        (derived.linked)(self, entity, &mut linked);
                    }
                    ranges.push(first..linked.len());
                }
                let (mut panic, place) = (FirstPanic::default(), self.storage().locate(entity));
                panic.run(|| _ = make(self));
                // The constructor of a required value panics before anything changes.
                let is_added = |&(component, action, _): &(_, _, _)| {
                    action != Action::Add
                        || self.storage().locate(entity).is_some_and(|at| self.storage().has(at, component))
                };
                if panic.happened() && place == self.storage().locate(entity) && !actions.iter().all(is_added) {
                    actions.retain(|(_, action, _)| *action != Action::Add);
                    run.after(self, entity, actions);
                    actions.clear();
                }
                if panic.happened() {
                    run.panic.run(|| panic.resume());
                }
                run.follow(self, entity, actions, Some((&ranges, &linked)));
                entity
            }
            None => {
                let entity = make(self);
                run.follow(self, entity, actions, None);
                entity
            }
        };
        if !self.hooks.retagged.is_empty() {
            for retagged in self.take_retagged() {
                let own = if retagged == entity { &*actions } else { &Actions::new() };
                run.tell_of_tag(self, retagged, own, retagged == entity && known.is_none());
            }
        }
        run.after(self, entity, actions);
        entity
    }

    /// Changes a value in place, between the observers that would hear of its being replaced.
    pub(crate) fn replace_in_place(
        &mut self,
        entity: Entity,
        component: &'static ComponentInfo,
        edit: impl FnOnce(&mut Self),
    ) -> Result {
        if self.observers.is_empty() || self.observers.of(component).is_empty() {
            edit(self);
            return Ok(());
        }
        let (mut run, actions) =
            (HookRun::begin(self), Actions::from_elem((component, Action::Replace, hooks_of(component)), 1));
        run.before(self, entity, &actions);
        run.panic.run(|| edit(self));
        run.after(self, entity, &actions);
        run.end(self)
    }

    /// Tells the observers, before the current change ends, that the entity has gained or lost `Prefab`.
    pub(crate) fn note_retagged(&mut self, entity: Entity) {
        self.hooks.has_retagged = true;
        if !self.observers.is_empty() {
            self.hooks.retagged.push(entity);
        }
    }

    /// A tag that has come and gone within one change is no news.
    fn take_retagged(&mut self) -> Vec<Entity> {
        let (mut retagged, mut differs) = (std::mem::take(&mut self.hooks.retagged), hashbrown::HashSet::new());
        retagged.iter().for_each(|&entity| _ = differs.remove(&entity) || differs.insert(entity));
        retagged.retain(|entity| differs.remove(entity));
        retagged
    }

    /// Fails if a component from which the core derives data refuses its value for this entity.
    #[inline]
    pub(super) fn admit(&mut self, entity: Entity, values: &impl RowSource) -> Result {
        let mut admitted = Ok(());
        values.lend(inlined!(|value: RawSlice<'_>| {
            if value.info().traits.has(Traits::LINKS)
                && admitted.is_ok()
                && let Some(derived) = value.info().derived()
            {
                admitted = (derived.admit)(self, entity, value);
            }
        }));
        admitted
    }

    /// Announces entities that have arrived together with all their components. Says whether the hooks changed
    /// anything.
    pub(crate) fn run_arrival_hooks(&mut self, entities: &[Entity]) -> bool {
        let (mut run, mut actions) = (HookRun::begin(self), Actions::new());
        for &entity in entities {
            if self.list_arrival(entity, &mut actions) {
                run.follow(self, entity, &mut actions, None);
            }
        }
        let mut changes = std::mem::take(&mut self.hooks.has_retagged);
        if !self.hooks.retagged.is_empty() {
            let arrived: hashbrown::HashSet<_> = entities.iter().collect();
            for retagged in self.take_retagged().into_iter().filter(|one| !arrived.contains(one)) {
                run.tell_of_tag(self, retagged, &Actions::new(), false);
            }
        }
        for &entity in entities {
            if self.list_arrival(entity, &mut actions) {
                run.after(self, entity, &actions);
            }
        }
        changes |= !(self.hooks.repairs.is_empty() && run.follow_ups.is_empty());
        run.end(self).unwrap_or_else(|error| self.keep_failure(error));
        changes
    }

    /// Says whether the entity has hooked components, and if so sets `actions` to the adding of each.
    #[inline]
    fn list_arrival(&self, entity: Entity, actions: &mut Actions) -> bool {
        let storage = self.storage();
        let Some(at) = storage.locate(entity).filter(|&at| storage.any_has(Selection::Row(at), Traits::HOOKED)) else {
            return false;
        };
        let hooked = storage.sorted_components_at(at, |info| storage.tables().is_hooked(info));
        actions.clear();
        actions.extend(hooked.into_iter().map(|info| (info, Action::Add, hooks_of(info))));
        true
    }

    /// Despawns every entity at once, after the hooks of all.
    pub(super) fn despawn_all_with_hooks(&mut self) {
        let (mut run, mut actions) = (HookRun::begin(self), Actions::new());
        for table in self.storage().tables().ids() {
            if self.storage().any_has(Selection::Table(table), Traits::HOOKED) {
                for row in (0..self.storage().tables()[table].len()).map(Row::new) {
                    actions.clear();
                    let entity =
                        Despawn(Selection::Row(Location { table, row })).list_actions(self.storage(), &mut actions);
                    entity.into_iter().for_each(|entity| run.before(self, entity, &actions));
                }
            }
        }
        self.despawn_all(&mut run.panic);
        run.end(self).unwrap_or_else(|error| self.keep_failure(error));
    }

    #[inline]
    fn note_hook_outcome(&mut self, component: &ComponentInfo, outcome: Result) {
        if let Err(error) = outcome {
            self.note_hook_error(component, error);
        }
    }

    #[cold]
    fn note_hook_error(&mut self, component: &ComponentInfo, error: Error) {
        let error = error.context(format_args!("component `{component}`"));
        self.hooks.error = self.hooks.error.take().into_iter().chain([error]).reduce(Error::and);
    }
}

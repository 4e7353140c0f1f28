//! Copies of what systems remember.

use std::any::{Any, TypeId};

use super::rules::{Role, checked_clone, not_clone};
use super::watches::{capture_watches, install_watches};
use crate::error::Result;
use crate::schedule::{HookId, RunnerKey, Schedule, Visit};
use crate::shadow::Extent;
use crate::storage::Version;
use crate::system::{DoneTrackers, LocalIndex, LocalType, Progress, RandomKey, Runner, WatchMemory, clone_local};
use crate::world::{CloneLocal, EventNumber, ReaderKind, World};

/// A `Local`'s `Option<T>`, apart from its system.
pub(crate) struct LocalValue {
    pub(crate) index: LocalIndex,
    pub(crate) value: Box<dyn Any + Send>,
}

/// What one runner remembers.
pub(crate) struct RunnerState {
    pub(crate) progress: Progress,
    pub(crate) is_enabled: bool,
    pub(crate) locals: Vec<LocalValue>,
    /// In the order of the parameters: the queue of each event reader, and its next event.
    pub(crate) readers: Vec<(TypeId, EventNumber)>,
    pub(crate) watches: Vec<WatchMemory>,
}

impl RunnerState {
    /// That of a runner which has just been added.
    pub(crate) fn blank(visit: &Visit<'_>) -> Self {
        let has_updated = visit.runner.run_mode.starts_as_done();
        let progress = Progress { since: Version::NEVER, has_updated, runs: RandomKey::NOT_STARTED, walks: Vec::new() };
        Self { progress, is_enabled: *visit.is_enabled, locals: Vec::new(), readers: Vec::new(), watches: Vec::new() }
    }

    /// Each reader takes the next position of its type. A `Local` or a reader without one starts anew, unless it is left out.
    fn install(mut self, visit: Visit<'_>, world: &World, old: &mut Vec<Box<dyn Any + Send>>, done: &mut DoneTrackers) {
        *visit.is_enabled = self.is_enabled;
        visit.runner.set_progress(self.progress, world);
        for (index, (local, slot)) in visit.runner.locals().enumerate() {
            let new = match self.locals.iter().position(|value| value.index.get() == index) {
                Some(position) => self.locals.remove(position).value,
                None if is_left_out(local.id, world) => continue,
                None => (local.unset)(),
            };
            old.push(std::mem::replace(slot, new));
        }
        for reader in visit.runner.readers().iter_mut().filter(|reader| !world.copy_rules.leaves_out(reader.queue)) {
            let found = self.readers.iter().position(|(queue, _)| *queue == reader.queue.resource.id());
            let next = found.map(|index| self.readers.remove(index).1);
            reader.position = next.map(|next| world.readers().add(reader.queue, next, ReaderKind::Scheduled));
        }
        install_watches(visit.runner, self.watches, world, done);
    }
}

pub(crate) fn is_left_out(local: TypeId, world: &World) -> bool {
    matches!(world.copy_rules.locals.get(&local), Some(None))
}

/// The queue and the next event of each reader that has begun.
pub(crate) fn reader_positions(runner: &mut Runner) -> Vec<(TypeId, EventNumber)> {
    let positions = runner.readers().iter().filter_map(|reader| reader.position.as_ref());
    positions.map(|position| (position.queue.resource.id(), position.next())).collect()
}

/// One runner in a snapshot.
pub(super) struct RunnerCopy {
    key: RunnerKey,
    hook: Option<HookId>,
    progress: Progress,
    is_enabled: bool,
    locals: Vec<(LocalType, CloneLocal, LocalValue)>,
    readers: Vec<(TypeId, EventNumber)>,
    watches: Vec<WatchMemory>,
}

pub(super) fn capture(schedule: &mut Schedule, world: &World) -> Result<Vec<RunnerCopy>> {
    let (mut copies, mut done) = (Vec::new(), Vec::new());
    schedule.visit_runners(world, &mut |Visit { key, runner, is_enabled, hook, .. }| {
        let (progress, mut locals) = (runner.progress(world), Vec::new());
        for (index, (local, slot)) in
            runner.locals().enumerate().filter(|(_, (local, _))| !is_left_out(local.id, world))
        {
            let (index, role) = (LocalIndex::new(index), Role::Local((local.name)()));
            let copied = cloner(&local, world).ok_or_else(|| not_clone(&[role])).and_then(|clone| {
                Ok((local, clone, LocalValue { index, value: checked_clone(role, || clone(&**slot))? }))
            });
            locals.push(copied.map_err(|error| error.in_system(&key.name))?);
        }
        let watches = capture_watches(runner, world, &|_| Extent::Difference, &mut done)
            .map_err(|error| error.in_system(&key.name))?;
        let (readers, watches) = (reader_positions(runner), watches.into_iter().map(|(_, memory)| memory).collect());
        let hook = hook.map(|hook| hook.id());
        copies.push(RunnerCopy { key, hook, progress, is_enabled: *is_enabled, locals, readers, watches });
        Ok(())
    })?;
    Ok(copies)
}

fn cloner(local: &LocalType, world: &World) -> Option<CloneLocal> {
    macro_rules! known {
        ($($type:ty),*) => { [$((TypeId::of::<$type>(), clone_local::<$type> as CloneLocal)),*] };
    }
    const KNOWN: &[(TypeId, CloneLocal)] =
        &known!(bool, char, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
    let known = || KNOWN.iter().find(|(id, _)| *id == local.id).map(|&(_, clone)| clone);
    local.clone.or_else(known).or_else(|| *world.copy_rules.locals.get(&local.id)?)
}

/// Whether two of the schedules would find more of their systems among the copies if they changed places.
pub(super) fn is_misplaced(copies: &[Vec<RunnerCopy>], schedules: &mut [&mut Schedule], world: &World) -> bool {
    if schedules.len() < 2 {
        return false;
    }
    let keys_of = |schedule: &mut &mut Schedule| {
        let mut keys = Vec::new();
        let visited = schedule.visit_runners(world, &mut |visit| {
            keys.push(visit.key);
            Ok(())
        });
        visited.map(|()| keys).expect("the visitor does not fail")
    };
    let keys: Vec<Vec<RunnerKey>> = schedules.iter_mut().map(keys_of).collect();
    let found = |schedule: usize, place: usize| {
        keys[schedule].iter().filter(|key| copies[place].iter().any(|copy| copy.key == **key)).count()
    };
    let mut differing = (0..keys.len()).filter(|&one| !keys[one].iter().eq(copies[one].iter().map(|copy| &copy.key)));
    differing.any(|one| {
        (0..keys.len()).any(|other| found(one, other) + found(other, one) > found(one, one) + found(other, other))
    })
}

/// Clones what each runner of the schedule is to remember. One that was added since the copies starts anew.
pub(super) fn recall(copies: &[RunnerCopy], schedule: &mut Schedule, world: &World) -> Result<Vec<RunnerState>> {
    let (mut memories, mut next) = (Vec::new(), 0);
    schedule.visit_runners(world, &mut |visit| {
        let is_same = |copy: &RunnerCopy| match (visit.hook, &copy.hook) {
            (Some(hook), Some(id)) => hook.is(id),
            (hook, id) => hook.is_none() && id.is_none(),
        };
        // Unless the schedule was edited, the first candidate is the one.
        let found = (next..copies.len())
            .chain(0..next)
            .find(|&index| copies[index].key == visit.key && is_same(&copies[index]));
        let mut memory = RunnerState::blank(&visit);
        if let Some(index) = found {
            next = index + 1;
            (memory.progress, memory.is_enabled) = (copies[index].progress.clone(), copies[index].is_enabled);
            memory.readers.clone_from(&copies[index].readers);
            memory.watches.clone_from(&copies[index].watches);
            for (local, clone, LocalValue { index, value }) in &copies[index].locals {
                let value = checked_clone(Role::Local((local.name)()), || clone(&**value))?;
                memory.locals.push(LocalValue { index: *index, value });
            }
        } else if let Some(replaced) = copies.iter().find(|copy| visit.former_keys.contains(&copy.key)) {
            memory.readers.clone_from(&replaced.readers);
        }
        memories.push(memory);
        Ok(())
    })?;
    Ok(memories)
}

/// Gives each runner its memory, in the order of `visit_runners`. The old values are dropped last.
pub(crate) fn install_memories(memories: Vec<Vec<RunnerState>>, schedules: Vec<&mut Schedule>, world: &World) {
    let (mut old, mut done) = (Vec::new(), Vec::new());
    for (memories, schedule) in memories.into_iter().zip(schedules) {
        let mut memories = memories.into_iter();
        let visited = schedule.visit_runners(world, &mut |visit| {
            memories.next().expect("the schedule has not changed").install(visit, world, &mut old, &mut done);
            Ok(())
        });
        visited.expect("the visitor does not fail");
    }
}

//! Copies of what systems remember.

use std::any::{Any, TypeId};

use super::copy::{checked_clone, not_clone};
use super::rules::Role;
use crate::error::Result;
use crate::event::EventNumber;
use crate::schedule::{RunnerKey, Schedule};
use crate::system::{LocalType, Progress, Runner, clone_local};
use crate::world::{CloneLocal, World};

/// A `Local`'s `Option<T>`, apart from its system.
pub(crate) struct LocalValue {
    pub(crate) id: TypeId,
    pub(crate) value: Box<dyn Any + Send>,
}

/// What one runner remembers.
pub(crate) struct Memory {
    pub(crate) progress: Progress,
    /// In the order of the parameters.
    pub(crate) locals: Vec<LocalValue>,
}

impl Memory {
    pub(crate) const BLANK: Self = Self { progress: Progress::NONE, locals: Vec::new() };

    /// Each `Local` that is not left out takes the next value of its type, or starts anew. Gives back the old values.
    pub(crate) fn install(mut self, runner: &mut Runner, world: &World) -> Vec<Box<dyn Any + Send>> {
        runner.set_progress(self.progress, world);
        let locals = runner.locals().filter(|(local, _)| !is_left_out(local, world));
        let replace = |(local, slot): (LocalType, &mut Box<dyn Any + Send>)| {
            let position = self.locals.iter().position(|value| value.id == local.id);
            std::mem::replace(slot, position.map_or_else(local.unset, |position| self.locals.remove(position).value))
        };
        locals.map(replace).collect()
    }
}

pub(crate) fn is_left_out(local: &LocalType, world: &World) -> bool {
    match local.reads {
        Some(queue) => world.leaves_out_resource(queue),
        None => matches!(world.copy_rules.locals.get(&local.id), Some(None)),
    }
}

/// One runner in a snapshot.
pub(super) struct RunnerCopy {
    key: RunnerKey,
    progress: Progress,
    locals: Vec<(LocalType, CloneLocal, Box<dyn Any + Send>)>,
}

pub(super) fn capture(schedule: &mut Schedule, world: &World) -> Result<Vec<RunnerCopy>> {
    let mut copies = Vec::new();
    schedule.visit_runners(&mut |key, runner| {
        let (progress, mut locals) = (runner.progress(world), Vec::new());
        for (local, slot) in runner.locals().filter(|(local, _)| !is_left_out(local, world)) {
            let role = Role::Local((local.name)());
            let copied = cloner(&local, world)
                .ok_or_else(|| not_clone(&[role]))
                .and_then(|clone| Ok((local, clone, checked_clone(role, || clone(&**slot))?)));
            locals.push(copied.map_err(|error| error.in_system(&key.name))?);
        }
        copies.push(RunnerCopy { key, progress, locals });
        Ok(())
    })?;
    Ok(copies)
}

fn cloner(local: &LocalType, world: &World) -> Option<CloneLocal> {
    macro_rules! known {
        ($($type:ty),*) => { [$((TypeId::of::<$type>(), clone_local::<$type> as CloneLocal)),*] };
    }
    const KNOWN: &[(TypeId, CloneLocal)] =
        &known!(EventNumber, bool, char, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
    let known = || KNOWN.iter().find(|(id, _)| *id == local.id).map(|&(_, clone)| clone);
    local.clone.or_else(known).or_else(|| *world.copy_rules.locals.get(&local.id)?)
}

/// Clones what each runner of the schedule is to remember. One that was added since the copies starts anew.
pub(super) fn recall(copies: &[RunnerCopy], schedule: &mut Schedule) -> Result<Vec<Memory>> {
    let (mut memories, mut next) = (Vec::new(), 0);
    schedule.visit_runners(&mut |key, _| {
        // Unless the schedule was edited, the first candidate is the one.
        let found = (next..copies.len()).chain(0..next).find(|&index| copies[index].key == key);
        let mut memory = Memory::BLANK;
        if let Some(index) = found {
            next = index + 1;
            memory.progress = copies[index].progress;
            for (local, clone, value) in &copies[index].locals {
                let value = checked_clone(Role::Local((local.name)()), || clone(&**value))?;
                memory.locals.push(LocalValue { id: local.id, value });
            }
        }
        memories.push(memory);
        Ok(())
    })?;
    Ok(memories)
}

/// Gives each runner its memory, in the order of `visit_runners`. The old values are dropped last.
pub(crate) fn install(memories: Vec<Vec<Memory>>, schedules: Vec<&mut Schedule>, world: &World) -> Result {
    let mut old = Vec::new();
    for (memories, schedule) in memories.into_iter().zip(schedules) {
        let mut memories = memories.into_iter();
        schedule.visit_runners(&mut |_, runner| {
            old.extend(memories.next().unwrap_or(Memory::BLANK).install(runner, world));
            Ok(())
        })?;
    }
    Ok(())
}

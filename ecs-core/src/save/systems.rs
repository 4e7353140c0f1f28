//! Decodes the saved state of each system, though its parameters may have changed since.

use std::any::TypeId;

use hashbrown::{HashMap, HashSet};

use super::document::{Game, System, Watch, function_name, system_name};
use super::invalid;
use super::pairing::{Identity, pair};
use super::read::Reading;
use super::read_game::count;
use super::required::MissingRequired;
use super::types::Found;
use crate::error::Result;
use crate::schedule::Schedule;
use crate::shadow::{Baseline, SharedBaseline};
use crate::snapshot::{LocalValue, RunnerState, is_left_out};
use crate::storage::Version;
use crate::system::{LocalIndex, Progress, RunMode};
use crate::util::lock::lock;
use crate::world::{Counters, EventNumber, MOST_WAITING, World};

/// A system or a condition of the program.
struct CurrentSystem {
    identity: Identity,
    locals: Vec<CurrentLocal>,
    queues: Vec<TypeId>,
    has_watches: bool,
    belongs_to_state: bool,
    /// What it remembers if the save does not know it.
    blank: RunnerState,
}

struct CurrentLocal {
    id: TypeId,
    parameter: String,
    is_left_out: bool,
}

impl Reading<'_> {
    /// What each runner of each schedule is to remember. The other systems that had run are noted in `counters`.
    pub(super) fn runner_states(
        &self,
        game: &Game<'_>,
        schedules: &mut [&mut Schedule],
        world: &World,
        missing: &MissingRequired,
        counters: &mut Counters,
    ) -> Result<Vec<Vec<RunnerState>>> {
        let current = current_systems(schedules, game, world)?;
        // The rule stays in the program, so it must spare what that program saves.
        let is_discarded = |name: &String| {
            self.types.discarded_systems.contains(name) && current.iter().all(|ours| ours.identity.name != *name)
        };
        let saved_names: HashSet<_> = game.schedules.iter().flatten().map(|system| &*system.name).collect();
        let (saved, identities): (Vec<_>, Vec<_>) = (game.schedules.iter().enumerate())
            .flat_map(|(schedule, systems)| systems.iter().map(move |system| (schedule, system)))
            .filter(|(_, system)| !is_discarded(&system.name))
            .map(|(schedule, system)| {
                let is_reused = || current.iter().any(|ours| ours.identity.name == system.name);
                let is_saved = |new: &str| saved_names.contains(&*system_name(new)) && is_reused();
                let name = system_name(self.types.renamed_system(&system.name, is_saved));
                let function = self.types.system_names.get(&system.function).map(|path| function_name(path));
                let (function, has_locals) =
                    (function.unwrap_or_else(|| system.function.clone()), !system.locals.is_empty());
                let (condition, hook) = (system.condition, system.hook.clone());
                (system, Identity { schedule, name, condition, function, hook, has_locals })
            })
            .unzip();
        let ours: Vec<&Identity> = current.iter().map(|current| &current.identity).collect();
        let matches = pair(&ours, &identities.iter().collect::<Vec<_>>(), self.version > 1);

        let claimed: HashSet<usize> = matches.iter().flatten().copied().collect();
        let new = current.iter().zip(&matches).filter(|(_, found)| found.is_none());
        let new_readers: HashMap<TypeId, &str> =
            new.flat_map(|(new, _)| new.queues.iter().map(|&queue| (queue, &*new.identity.name))).collect();
        let unclaimed = (0..saved.len()).filter(|index| !claimed.contains(index));
        for index in unclaimed.clone().filter(|_| self.version > 1) {
            self.check_nothing_is_lost(saved[index], &new_readers, game, world)?;
        }
        drop(new_readers);
        let had_run = unclaimed.filter(|&index| saved[index].updated && saved[index].condition == 0);
        // A stop hook or an exit counts as run until it is due, so its name says nothing about an entry.
        // In a game that has begun, the entry or exit of a state is due only in that it waits for a change.
        let waits = |hook: &str| game.time.tick > 0 && (hook.starts_with("enter ") || hook.starts_with("exit "));
        let is_due = |system: &System<'_>| !system.updated && system.condition == 0 && !waits(&system.hook);
        let due = saved.iter().zip(&identities).filter(|(system, _)| is_due(system));
        let due: HashSet<_> = due.map(|(_, identity)| &identity.name).collect();
        counters.ran_before_load =
            had_run.map(|index| &identities[index].name).filter(|name| !due.contains(name)).cloned().collect();

        let mut runner_states: Vec<Vec<RunnerState>> = schedules.iter().map(|_| Vec::new()).collect();
        let mut shadows = vec![None; game.shadows.len()];
        for (current, found) in current.into_iter().zip(matches) {
            let schedule = current.identity.schedule;
            runner_states[schedule].push(match found {
                Some(index) => self.runner_state(saved[index], &current, game, world, &mut shadows)?,
                None => current.blank,
            });
        }
        // A reader knows nothing of what the load fills in.
        for shadow in shadows.iter().flatten() {
            if let Baseline::Rows { unseen, values, .. } = &mut *lock(shadow) {
                unseen.extend(missing.lacking(values.info().id));
            }
        }
        Ok(runner_states)
    }

    /// Fails if a system that is gone had a `Local`, or events to read that a new system may be meant to get.
    fn check_nothing_is_lost(
        &self,
        gone: &System<'_>,
        new_readers: &HashMap<TypeId, &str>,
        game: &Game<'_>,
        world: &World,
    ) -> Result {
        let name = &gone.name;
        for local in &gone.locals {
            if !self.is_dropped(&local.r#type, world) && self.types.local_name(&[name], &local.name).is_some() {
                let cure = match (gone.condition, gone.function.as_str()) {
                    (0, _) => "`SaveTypes::rename_system` or `discard_system`".to_owned(),
                    (_, "") => "`SaveTypes::discard_local` with the name \"\"".to_owned(),
                    (_, function) => {
                        format!("`SaveTypes::rename_system` on `{function}`, or `discard_local` with the name \"\"")
                    }
                };
                return Err(invalid(format_args!(
                    "{} has {}, and is not found in the given schedules; pass its schedule, or use {cure}",
                    describe(gone),
                    describe_local(&local.name, &local.r#type),
                )));
            }
        }
        for (event, next) in &gone.readers {
            let events = game.events.iter().find(|events| events.r#type == *event);
            let has_unread = events.is_some_and(|events| *next < events.first.saturating_add(events.values.len()));
            let new_reader = self.queue_named(event).and_then(|queue| new_readers.get(&queue.resource.id()));
            if let Some(new_reader) = new_reader.filter(|_| has_unread && gone.condition == 0) {
                return Err(invalid(format_args!(
                    "{} is gone with events \"{event}\" still to read, and the new system `{new_reader}` reads such; use `SaveTypes::rename_system` if they are one, or else `discard_system`",
                    describe(gone)
                )));
            }
        }
        Ok(())
    }

    /// Whether the program has said that it needs no `Local`s of this type.
    fn is_dropped(&self, name: &str, world: &World) -> bool {
        match self.types.find(name) {
            Found::Type(saved, _) => is_left_out(saved.id, world),
            Found::Discarded => true,
            Found::Unknown => false,
        }
    }

    fn runner_state(
        &self,
        system: &System<'_>,
        current: &CurrentSystem,
        game: &Game<'_>,
        world: &World,
        shadows: &mut [Option<SharedBaseline>],
    ) -> Result<RunnerState> {
        let place = describe(system);
        if system.since > game.change_version {
            return Err(invalid(format_args!("`since` of {place} is after the game's `change_version`")));
        }
        // Whether the entry or exit of another state was due says nothing about this one.
        let has_moved = current.belongs_to_state && !system.hook.is_empty() && system.hook != current.identity.hook;
        let progress = Progress {
            since: Version(system.since),
            has_updated: if has_moved { current.blank.progress.has_updated } else { system.updated },
            walks: system.walks.clone(),
            runs: count(system.runs, format_args!("`runs` of {place}"))?,
        };
        let reader = |(name, next): &(String, u64)| {
            let queue = self.queue_named(name)?;
            // Version 1 dropped events while a reader was still waiting for them.
            let events = game.events.iter().find(|events| self.version == 1 && events.r#type == *name);
            let first = events.filter(|events| events.values.len() < MOST_WAITING).map_or(0, |events| events.first);
            Some((queue.resource.id(), EventNumber(first.max(*next))))
        };
        let readers = system.readers.iter().filter_map(reader).collect();
        // A type that the system no longer watches need not be known.
        let is_watched =
            |watch: &&Watch| !matches!(self.types.find(&watch.r#type), Found::Unknown) || current.has_watches;
        let watches = system.watches.iter().filter(is_watched);
        let watches = watches.filter_map(|watch| self.watch(watch, game, shadows, &place).transpose());
        let (locals, watches) = (self.locals(system, current, world)?, watches.collect::<Result<_>>()?);
        Ok(RunnerState { progress, is_enabled: system.enabled, locals, readers, watches })
    }

    /// Each goes to the parameter of its name. Without names, as in version 1 and in conditions, it goes to the next
    /// parameter of its type.
    fn locals(&self, system: &System<'_>, current: &CurrentSystem, world: &World) -> Result<Vec<LocalValue>> {
        let (place, mut values) = (describe(system), Vec::<LocalValue>::new());
        for local in &system.locals {
            let name_today = |name| self.types.local_name(&[&system.name, &current.identity.name], name);
            // The rule to discard it stays in the program, so it yields to a parameter that takes the value as it is.
            let is_discarded = name_today(&local.name).is_none();
            let parameter = name_today(&local.name).unwrap_or(&local.name);
            let is_replaced = || system.locals.iter().any(|other| name_today(&other.name) == Some(parameter));
            if is_discarded && (matches!(self.types.find(&local.r#type), Found::Unknown) || is_replaced()) {
                continue;
            }
            let Some(mut known) = self.look_up(&local.r#type, "local", |saved| saved.local, &place)? else { continue };
            let all = (0..current.locals.len()).map(LocalIndex::new).map(|index| (index, &current.locals[index.get()]));
            let named = all.filter(|(_, ours)| self.version == 1 || ours.parameter == parameter);
            let mut free = named.clone().filter(|&(index, _)| values.iter().all(|value| value.index != index));
            let may_change_type = self.version > 1 && !is_discarded && !parameter.is_empty() && named.count() == 1;
            let found = free.find(|(_, ours)| may_change_type || ours.id == known.saved.id);
            // Where several share a name, only their order tells them apart, so none may have come or gone.
            let is_ambiguous = || {
                let old = system.locals.iter().filter(|other| other.name == local.name && other.r#type == local.r#type);
                let new = current.locals.iter().filter(|ours| ours.parameter == parameter && ours.id == known.saved.id);
                new.count() > old.count()
            };
            let found = found.filter(|_| self.version == 1 || !is_ambiguous());
            let local_place = || format!("{} of {place}", describe_local(&local.name, &local.r#type));
            let Some((index, ours)) = found else {
                if self.version == 1 || is_discarded || self.is_dropped(&local.r#type, world) {
                    continue;
                }
                return Err(invalid(format_args!(
                    "no parameter claims {}; use `SaveTypes::rename_local` or `discard_local`",
                    local_place()
                )));
            };
            if ours.id != known.saved.id {
                // A number may have become wider.
                let wider = self.types.of_type(ours.id).filter(|_| local.r#type.starts_with("ecs."));
                match wider.and_then(|wider| self.look_up(&wider.name, "local", |saved| saved.local, &place).ok()?) {
                    Some(wider) => known = wider.reading(&local.r#type),
                    None if ours.is_left_out => continue,
                    None => {
                        return Err(invalid(format_args!(
                            "{} has another type now; use `SaveTypes::discard_local`, or `migrate` if the old type is one of yours",
                            local_place()
                        )));
                    }
                }
            }
            let value = self.decode(&known, &local.value.0, known.part.read, &|_| local_place())?;
            values.push(LocalValue { index, value });
        }
        Ok(values)
    }
}

fn describe(system: &System<'_>) -> String {
    format!("{}the system `{}`", if system.condition == 0 { "" } else { "a condition of " }, system.name)
}

fn describe_local(parameter: &str, saved_type: &str) -> String {
    match parameter {
        "" => format!("the nameless `Local` of the type \"{saved_type}\""),
        _ => format!("the `Local` `{parameter}`"),
    }
}

fn current_systems(schedules: &mut [&mut Schedule], game: &Game<'_>, world: &World) -> Result<Vec<CurrentSystem>> {
    let mut all = Vec::new();
    for (schedule, runners) in schedules.iter_mut().enumerate() {
        runners.visit_runners(world, &mut |visit| {
            let mut blank = RunnerState::blank(&visit);
            // A startup system or an entry that was renamed must not set the game up a second time.
            let belongs_to_state = visit.hook.is_some_and(|hook| hook.state().is_some());
            let may_set_up = belongs_to_state || !matches!(visit.runner.run_mode, RunMode::Hook(_));
            blank.progress.has_updated |= may_set_up && game.time.tick > 0;
            let (name, function) = (system_name(&visit.key.name), function_name(visit.runner.function));
            let locals = visit.runner.named_locals().map(|(parameter, local, _)| CurrentLocal {
                id: local.id,
                parameter: parameter.to_owned(),
                is_left_out: is_left_out(local.id, world),
            });
            let (condition, hook) = (visit.key.condition, visit.hook.map_or_else(String::new, |hook| hook.text()));
            all.push(CurrentSystem {
                identity: Identity { schedule, name, condition, function, hook, has_locals: false },
                locals: locals.collect(),
                queues: visit.runner.readers().iter().map(|reader| reader.queue.resource.id()).collect(),
                has_watches: visit.runner.has_watches(),
                belongs_to_state,
                blank,
            });
            Ok(())
        })?;
    }
    Ok(all)
}

//! Owns a system's code and state, and runs it.

mod cell;
mod condition;
pub(crate) mod fused;
mod memory;
mod readers;
mod skips;
mod traced;
mod view;
mod watches;
mod worlds;
mod write_groups;

use std::any::TypeId;
use std::panic::Location;
use std::sync::Arc;

use super::explicit::JobHistory;
use super::for_each::ForEach;
use super::params::{Abort, Context, Exclusive, Params, SystemFn, WalkMemory};
use crate::access::AccessSet;
use crate::commands::{RecordingInfo, TakenFlag};
use crate::component::PrecedenceRules;
use crate::error::{Error, FirstPanic, Result, both, catch};
use crate::jobs::{Executor, JobCost, Rank};
use crate::storage::{RowsEpoch, Version};
use crate::trace::{JobKind, SkipReason};
use crate::util::index::UniqueId;
use crate::world::{IdInbox, JobWorld, PlaybackKey, Time, World};

pub(crate) use cell::{RunnerCell, RunnerGuard};
pub use condition::RunCondition;
pub(crate) use condition::{condition_holder, runner as condition_runner};
pub(crate) use memory::Progress;
pub(crate) use worlds::RunMode;
use worlds::Worlds;
use write_groups::WriteGroupFacts;

/// The commands that a playback step plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PlaybackScope {
    Plain,
    Named(TypeId),
}

impl PlaybackScope {
    pub(crate) fn includes(self, point: PlaybackKey) -> bool {
        match self {
            Self::Plain => matches!(point, PlaybackKey::Group(_)),
            Self::Named(id) => point == PlaybackKey::Named(id),
        }
    }
}

#[expect(clippy::large_enum_variant, reason = "a box would cost each run of a loop another cache miss")]
pub(crate) enum Body {
    Whole(SystemFn),
    ForEach(ForEach),
    Playback(PlaybackScope),
    Empty,
}

/// Where a system's update takes place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SystemKind {
    /// In a job, beside other jobs.
    Job,
    /// On the frame's thread, once every job has finished.
    World,
    /// On the frame's thread, from where it schedules jobs.
    SystemState,
    Playback(PlaybackScope),
}

#[repr(C)] // What a routine run reads lies together, from the end of `params` to the start of `body`.
pub(crate) struct Runner {
    pub(crate) name: Arc<str>,
    pub(crate) conditions: Vec<Runner>,
    /// Empty unless it takes `&mut SystemState`.
    pub(crate) history: JobHistory,
    pub(crate) kind: SystemKind,
    pub(crate) run_mode: RunMode,
    /// Whether the system records commands, and has a query for what is left of despawned entities.
    pub(super) cleans_up: bool,
    /// The type of a condition that holds no data, which tells it from other conditions.
    pub(super) code: Option<TypeId>,
    /// The path of a condition's function, by which a save knows it.
    pub(crate) function: &'static str,
    /// Where a condition was given to its system or group.
    location: &'static Location<'static>,
    /// Why it was last skipped, and its `since` then. A run outdates the reason by changing `since`.
    skip: Option<(Version, SkipReason)>,
    worlds: Worlds,
    pub(crate) write_groups: WriteGroupFacts,
    /// Set if a `Local` can hold ids.
    pub(super) id_inbox: Option<Arc<IdInbox>>,
    /// From the translation of its `Local`s, until its next run returns it.
    local_failure: Option<Error>,
    /// The world that `since` is from. `NONE` until it has come to one.
    pub(super) world: UniqueId,
    /// That world's timeline at the time.
    pub(super) timeline: UniqueId,
    pub(super) rows_epoch: RowsEpoch,
    pub(crate) params: Params,
    /// The same as `rows_epoch` if its update is no more than a call of its body, else `NONE`.
    pub(super) routine_at: RowsEpoch,
    /// The version of its last run.
    pub(super) since: Version,
    pub(crate) cost: JobCost,
    /// Whether the body has been started. A startup system or a hook is due while this is false.
    pub(crate) has_updated: bool,
    /// Whether it or one of its conditions has a watch, as of `prepare`.
    is_watching: bool,
    /// Whether it only holds the conditions of a system that has hooks.
    guards_one_system: bool,
    pub(super) body: Body,
}

impl Runner {
    #[inline]
    pub(super) fn new(name: Arc<str>, params: Params, body: Body) -> Self {
        let kind = match (&body, params.exclusives.first()) {
            (Body::Playback(plays), _) => SystemKind::Playback(*plays),
            (_, Some(Exclusive::World)) => SystemKind::World,
            (_, Some(Exclusive::SystemState)) => SystemKind::SystemState,
            (_, None) => SystemKind::Job,
        };
        Self {
            name,
            cleans_up: !params.recorders.is_empty() && params.cleans_up(),
            params,
            body,
            conditions: Vec::new(),
            kind,
            run_mode: RunMode::EveryFrame,
            code: None,
            function: "",
            location: Location::caller(),
            skip: None,
            worlds: Worlds::default(),
            write_groups: WriteGroupFacts::NONE,
            id_inbox: None,
            local_failure: None,
            since: Version::NEVER,
            has_updated: false,
            is_watching: false,
            guards_one_system: false,
            cost: JobCost::default(),
            history: JobHistory::default(),
            world: UniqueId::NONE,
            timeline: UniqueId::NONE,
            rows_epoch: RowsEpoch::NONE,
            routine_at: RowsEpoch::NONE,
        }
    }

    pub(crate) fn add_condition(&mut self, condition: Self) {
        self.conditions.push(condition);
        (self.rows_epoch, self.routine_at) = (RowsEpoch::NONE, RowsEpoch::NONE);
    }

    /// A schedule can have any number of these.
    pub(crate) fn is_flush(&self) -> bool {
        self.kind == SystemKind::Playback(PlaybackScope::Plain)
    }

    /// Whether it has conditions, readers, watches, commands or view data, or may write for a member of a write group.
    pub(crate) fn has_extras(&self) -> bool {
        self.has_conditions()
            || self.has_readers()
            || self.has_watches()
            || !self.params.recorders.is_empty()
            || self.params.queries.iter().any(|query| query.view_data.is_some())
            || self.may_write_for_a_member()
    }

    pub(crate) fn has_conditions(&self) -> bool {
        !self.conditions.is_empty()
    }

    /// Fails if its parameters conflict. A runner must have passed this before `prepare`.
    pub(crate) fn check(&self) -> Result {
        self.conditions.iter().try_for_each(Self::check)?;
        self.params.check(self.is_for_each(), &PrecedenceRules::NONE).map_err(|error| error.in_system(&self.name))
    }

    /// Catches up with the world's tables. It must precede each update, with no structural change in between.
    #[inline(always)]
    pub(crate) fn prepare(&mut self, world: &mut World) {
        if self.rows_epoch != world.storage().rows_epoch() {
            self.params.events.open_queues(world);
            if self.world != world.id() {
                self.attach(world);
            }
            self.catch_up(world);
        }
    }

    /// Catches up far enough to tell its access set, and leaves no trace that a later frame could notice.
    pub(crate) fn preview(&mut self, world: &mut World) {
        if self.world == world.id() {
            return self.prepare(world);
        }
        self.params.events.open_queues(world);
        self.refresh_queries(world);
        (self.rows_epoch, self.routine_at) = (RowsEpoch::NONE, RowsEpoch::NONE);
    }

    fn refresh_queries(&mut self, world: &World) {
        self.params.queries.iter_mut().for_each(|query| query.refresh(world.storage().tables()));
        self.conditions.iter_mut().for_each(|condition| condition.refresh_queries(world));
    }

    /// How many tables the queries of the system and its conditions match, in all.
    pub(crate) fn matched_tables(&mut self, world: &World) -> usize {
        if self.rows_epoch != world.storage().rows_epoch() {
            self.refresh_queries(world);
            (self.rows_epoch, self.routine_at) = (RowsEpoch::NONE, RowsEpoch::NONE);
        }
        let runners = self.conditions.iter().chain([&*self]);
        runners.flat_map(|runner| &runner.params.queries).map(|query| query.matched_count()).sum()
    }

    /// Like `prepare`, unless it would have to wait for the jobs in flight. Says whether it is prepared.
    pub(crate) fn prepare_without_waiting(&mut self, world: &World) -> bool {
        let is_prepared = self.rows_epoch == world.storage().rows_epoch();
        let can_catch_up = !is_prepared && self.world == world.id() && self.params.events.has_open_queues(world);
        if can_catch_up {
            self.catch_up(world);
        }
        is_prepared || can_catch_up
    }

    fn catch_up(&mut self, world: &World) {
        if self.timeline != world.timeline {
            (self.timeline, self.since) = (world.timeline, Version::NEVER);
        }
        self.params.random.refresh(world.seed(), &self.name);
        self.rows_epoch = world.storage().rows_epoch();
        let has_output = !self.params.recorders.is_empty() || self.params.events.has_writers();
        self.refresh_write_groups(world.storage().tables());
        let is_special = self.has_readers()
            || self.has_watches()
            || self.id_inbox.is_some()
            || self.run_mode != RunMode::EveryFrame
            || self.write_groups.need_attention();
        let is_plain = self.kind == SystemKind::Job && !self.has_conditions() && !has_output && !is_special;
        self.routine_at = if is_plain { self.rows_epoch } else { RowsEpoch::NONE };
        self.params.queries.iter_mut().for_each(|query| query.refresh(world.storage().tables()));
        self.conditions.iter_mut().for_each(|condition| condition.catch_up(world));
        if self.has_watches() || self.has_conditions() {
            self.note_written_watches();
        }
    }

    /// The runner must have entered the world.
    pub(crate) fn progress(&self, world: &World) -> Progress {
        let since = if self.timeline == world.timeline { self.since } else { Version::NEVER };
        let walks = self.params.walks.iter().map(WalkMemory::bits).collect();
        Progress { since, has_updated: self.has_updated, runs: self.params.random.runs, walks }
    }

    /// The runner has entered the world, and is about to get other `Local`s.
    pub(crate) fn set_progress(&mut self, progress: Progress, world: &World) {
        self.translate_locals();
        (self.local_failure, self.worlds.has_returned) = (None, false);
        self.id_inbox.iter().for_each(|inbox| inbox.note_run(world.version));
        let Progress { since, has_updated, runs, walks } = progress;
        (self.since, self.has_updated, self.params.random.runs) = (since, has_updated, runs);
        for (index, walk) in self.params.walks.iter_mut().enumerate() {
            *walk = walks.get(index).copied().map_or_else(WalkMemory::default, WalkMemory::from_bits);
        }
        (self.timeline, self.rows_epoch, self.routine_at) = (world.timeline, RowsEpoch::NONE, RowsEpoch::NONE);
    }

    /// What the system and its conditions touch, as of `prepare`.
    pub(crate) fn access_set(&self) -> AccessSet {
        let mut access_set = AccessSet::new();
        self.conditions.iter().for_each(|condition| condition.params.add_access(&mut access_set));
        self.params.add_access(&mut access_set);
        access_set
    }

    /// The points that will play what it records.
    pub(crate) fn points(&self, group: TypeId) -> Vec<PlaybackKey> {
        self.params.recorders.iter().map(|recorder| recorder.point_in(group)).collect()
    }

    /// Runs the conditions and the body of a prepared system that is a job. Commands are submitted only if all went
    /// well, the plain ones for the end of `group`.
    pub(crate) fn update(&mut self, world: JobWorld<'_>, group: TypeId) -> Result {
        let stopwatch = self.cost.start(world.grant.workers.executor.has_pool());
        let mut outcome = catch("it", || self.call_if_due(world));
        self.cost.finish(stopwatch);
        if self.params.events.has_writers() {
            outcome = self.params.events.submit_output(world, outcome);
        }
        if !self.params.recorders.is_empty() {
            self.submit_commands(world, group, outcome.is_ok());
        }
        let tracer = &world.grant.workers.executor.tracer;
        if tracer.is_on() && self.since == world.grant.now {
            tracer.describe(vec![self.span(world.grant)]);
        }
        outcome
    }

    #[inline]
    fn call_if_due(&mut self, world: JobWorld<'_>) -> Result {
        if !self.conditions_hold(world)? {
            return Ok(());
        }
        let ran = self.call_checked(world, false);
        match ran {
            Ok(true) => {
                self.since = world.grant.now;
                if self.is_watching {
                    self.commit_watches(world.grant);
                }
            }
            Ok(false) => self.hold_back_conditions(self.conditions.len()),
            Err(_) => {}
        }
        if !matches!(ran, Ok(false)) {
            self.use_up_conditions(world);
            self.keep_open_for(self);
        }
        ran.map(drop)
    }

    /// Runs the body with all that its parameters need before and after, and says whether it did not ask to be skipped.
    pub(super) fn call_checked(&mut self, world: JobWorld<'_>, is_condition: bool) -> Result<bool> {
        if let Some(conflict) = &self.write_groups.conflict {
            return Err(conflict.clone());
        }
        if !self.params.recorders.is_empty() {
            self.params.first_flag = TakenFlag::reserve(self.params.recorders.len());
        }
        let ran = match self.is_watching {
            false => self.call_tracked(world.grant.now, |runner| runner.call_body(world)),
            true => self.call_watching(world),
        };
        // A body that did not start cannot have asked about its losses, and hears of them in its next run.
        if self.params.events.readers.is_empty() || (matches!(ran, Ok(false)) && !is_condition) {
            return ran;
        }
        let losses = self.check_losses(world.grant);
        both(ran.clone().map(drop), losses).and(ran)
    }

    /// Brings the `Local`s up to date, and notes whether `call` started the body. Says whether it did not ask to be skipped.
    fn call_tracked(&mut self, now: Version, call: impl FnOnce(&mut Self) -> Result<(), Abort>) -> Result<bool> {
        if let Some(inbox) = &self.id_inbox {
            inbox.note_run(now);
            self.translate_locals();
            self.local_failure.take().map_or(Ok(()), Err)?;
        }
        let had_updated = self.has_updated;
        let outcome = catch("it", || Ok(call(self))).unwrap_or_else(|panic| Err(Abort::Fail(panic)));
        self.has_updated = match outcome {
            // A hook belongs to one moment.
            Err(Abort::Skip(_)) => had_updated || matches!(self.run_mode, RunMode::Hook(_)),
            Err(Abort::Refuse(_)) => had_updated,
            _ => true,
        };
        self.finish(outcome)
    }

    /// Whether `call` alone, in place, is all that its next update takes: it is prepared, has no condition and nothing
    /// to hand in, and is cheap and not due to be timed. A yes counts as that update's turn.
    #[inline(always)]
    pub(crate) fn take_routine_run(&mut self, rows_epoch: RowsEpoch, has_pool: bool) -> bool {
        self.routine_at == rows_epoch && (!has_pool || self.cost.take_untimed_cheap_run())
    }

    /// Runs the body of a routine system. It may unwind.
    #[inline(always)]
    pub(crate) fn call(&mut self, world: JobWorld<'_>) -> Result {
        let had_updated = self.has_updated;
        let outcome = self.call_body(world);
        // As in `call_tracked`. Saves hold this, so it must not depend on which of the two ran.
        if matches!(outcome, Err(Abort::Skip(_) | Abort::Refuse(_))) {
            self.has_updated = had_updated;
        }
        if outcome.is_ok() || self.finish(outcome)? {
            self.since = world.grant.now;
        }
        Ok(())
    }

    #[inline(always)]
    fn call_body(&mut self, world: JobWorld<'_>) -> Result<(), Abort> {
        self.begin_run();
        let context = Context::declared(&self.params, world, self.since);
        match &mut self.body {
            Body::Whole(call) => call.0(&context),
            Body::ForEach(for_each) => for_each.run(&context),
            Body::Playback(_) | Body::Empty => Ok(()),
        }
    }

    /// Runs the body of a system that takes `&mut World`.
    pub(crate) fn run_on_world(&mut self, world: &mut World) -> Result {
        assert_eq!(self.kind, SystemKind::World);
        self.holding(world, |runner, world| runner.call_exclusive(world.time(), world.version, Exclusive::World, world))
    }

    /// Lets the world's own queries see changes as this system does, while `run` has the world.
    pub(super) fn holding(&mut self, world: &mut World, run: impl FnOnce(&mut Self, &mut World) -> Result) -> Result {
        let _span = world.job_tracker.tracer().job(&self.name, JobKind::Body, false);
        let outer = world.since();
        world.set_since(self.since);
        let outcome = Executor::outside_jobs(|| run(self, world).and_then(|()| self.commit_watches_on(world)));
        if world.id() != self.world {
            // It has put another world in place of its own, and has had its turn in that one too.
            let has_updated = self.has_updated;
            self.worlds.current.reset_since();
            self.enter(world);
            self.has_updated = has_updated;
        }
        let is_same_world = world.timeline == self.timeline;
        world.set_since(if is_same_world { outer } else { Version::NEVER });
        if outcome.is_ok() && is_same_world {
            self.since = world.version;
        }
        outcome
    }

    /// Runs the body of a system whose exclusive parameter takes `target`, which is of that `kind`.
    pub(super) fn call_exclusive<T>(&mut self, time: Time, now: Version, kind: Exclusive, target: &mut T) -> Result {
        let call = |runner: &mut Self| {
            runner.begin_run();
            let context = Context::holding(&runner.params, &time, kind, target);
            if let Body::Whole(call) = &mut runner.body { call.0(&context) } else { Ok(()) }
        };
        self.call_tracked(now, call).map(drop)
    }

    /// Has the system and its loops timed when they next run.
    pub(crate) fn sample_next_run(&mut self) {
        self.cost.sample_next_run();
        self.params.queries.iter().for_each(|query| query.loop_costs.sample_next_runs());
        if let Body::ForEach(for_each) = &mut self.body {
            for_each.tuner.sample_next_run();
        }
    }

    /// Precedes each run of the body.
    #[inline(always)]
    pub(super) fn begin_run(&mut self) {
        self.has_updated = true;
        self.params.random.runs += 1;
    }

    fn submit_commands(&mut self, world: JobWorld<'_>, group: TypeId, succeeded: bool) {
        for (step, recorder) in (0..).zip(&mut self.params.recorders) {
            let point = recorder.point_in(group);
            let buffer = recorder.buffer.get_mut();
            recorder.pieces.append_to(buffer);
            if !succeeded {
                // The system's own error comes first, and a `Drop` must not leave the next buffer full.
                FirstPanic::default().run(|| buffer.clear());
            } else if !buffer.is_empty() {
                buffer.source =
                    RecordingInfo { taken: self.params.first_flag.nth(step as usize), cleans_up: self.cleans_up };
                let rank = Rank { update: world.grant.now.0, step };
                world.pending.push(buffer.take(
                    world.pending,
                    point,
                    (rank, world.time.frame()),
                    (&self.name, self.run_mode == RunMode::EveryFrame),
                ));
            } else {
                buffer.shrink();
            }
        }
    }
}

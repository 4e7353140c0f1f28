//! A system in a schedule.

use std::any::TypeId;
use std::sync::{Arc, Mutex};

use crate::access::Access;
use crate::error::Result;
use crate::jobs::{Job, Jobs};
use crate::storage::Version;
use crate::system::fused::Members;
use crate::system::{
    GroupInfo, HookEvent, Placement, Runner, RunnerCell, System, SystemId, SystemKind, condition_holder,
};
use crate::trace::{Skip, SkipReason, WaitCause};
use crate::util::index::index_type;
use crate::util::lock::unshared;
use crate::world::UnplannedChanges;

index_type! {
    /// A system's place in the order of adding.
    pub(super) SlotIndex
}
index_type! {
    /// A group condition's place in the order of adding.
    pub(super) ConditionIndex
}

index_type! {
    /// A state's place among those that have entries or exits.
    pub(super) StateIndex
}

/// What a hook or a condition belongs to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    System(SystemId),
    Group(TypeId),
    /// One of the schedule's states with entries or exits.
    State(StateIndex),
    /// A system that was removed while it was running, and is still owed its stop.
    Removed,
}

pub(super) struct Hooked {
    pub(super) owner: Owner,
    pub(super) event: HookEvent,
    /// Set if the owner is a group, which has its turn even if no system is in it.
    pub(super) group: Option<GroupInfo>,
}

#[repr(C)] // What a routine run reads comes first, to span few cache lines.
pub(super) struct Slot {
    pub(super) cell: RunnerCell,
    /// The jobs of its latest update, if that left any.
    pub(super) jobs: Jobs,
    /// If the system begins a fused job: for each member, itself first, the earlier members that it depends on.
    pub(super) fused: Vec<Members>,
    /// The group at whose end its plain commands are played.
    pub(super) group: TypeId,
    /// The systems that an explicit order makes it wait for.
    pub(super) after: Vec<SlotIndex>,
    pub(super) id: SystemId,
    pub(super) placement: Placement,
    /// The systems that it has replaced. Constraints on them hold for it.
    pub(super) former_ids: Vec<SystemId>,
    /// Set for a hook, which has no place in the update order.
    pub(super) hook: Option<Box<Hooked>>,
    pub(super) has_arguments: bool,
    /// Whether its parameters conflict. This is found out when it is added, while they are still in the cache.
    has_conflict: bool,
    /// Found out likewise, so that a new plan need not load the runners that it has nothing to do for.
    pub(super) has_extras: bool,
    /// Whether it can record commands.
    pub(super) records: bool,
    pub(super) repeats_before_presentation: bool,
    pub(super) is_enabled: bool,
    pub(super) was_added_twice: bool,
    /// A system that takes `&mut SystemState` may write more than its `access` says.
    pub(super) kind: SystemKind,
    /// How the world stood at its turn in this frame, until the second turn that it may get.
    pub(super) first_run: Option<UnplannedChanges>,
    /// The traced frame that ended while its jobs were in flight.
    pub(super) untraced_tick: Option<u64>,
    /// The answer to give where a later fixed step was skipped behind the system's own failure.
    latest_failure: Option<Box<SkipReason>>,
}

impl Slot {
    #[inline]
    pub(super) fn new(
        System { id, placement, mut cell, has_arguments, repeats_before_presentation, .. }: System,
    ) -> Self {
        Self {
            kind: cell.runner().kind,
            has_conflict: cell.runner().check().is_err(),
            has_extras: cell.runner().has_extras(),
            records: !cell.runner().params.recorders.is_empty() || cell.runner().kind == SystemKind::SystemState,
            first_run: None,
            untraced_tick: None,
            latest_failure: None,
            cell,
            jobs: Jobs::new(),
            after: Vec::new(),
            fused: Vec::new(),
            group: placement.group.id,
            id,
            placement,
            is_enabled: true,
            was_added_twice: false,
            former_ids: Vec::new(),
            hook: None,
            has_arguments,
            repeats_before_presentation,
        }
    }

    /// Fails if its parameters conflict.
    pub(super) fn check(&mut self) -> Result {
        if self.has_conflict { self.runner().check() } else { Ok(()) }
    }

    pub(super) fn access(&self) -> &Access {
        self.cell.access()
    }

    /// The system's runner, once its previous jobs have finished.
    #[inline(always)]
    pub(super) fn runner(&mut self) -> &mut Runner {
        if !self.jobs.is_empty() {
            self.wait();
        }
        self.cell.runner()
    }

    /// Like `runner`, but keeps the jobs, for later systems must still see how those ended.
    pub(super) fn with_finished_runner<T>(&mut self, visit: impl FnOnce(&Runner) -> T) -> T {
        let jobs = self.jobs.clone();
        let result = visit(self.runner());
        self.jobs = jobs;
        result
    }

    /// The system's runner, unless its latest update left jobs or borrowed it.
    #[inline(always)]
    pub(super) fn idle_runner(&mut self) -> Option<&mut Runner> {
        self.cell.unlent_runner().filter(|_| self.jobs.is_empty())
    }

    /// Whether `runner` would not have to wait.
    pub(super) fn is_finished(&self) -> bool {
        self.jobs.iter().all(Job::is_finished)
    }

    fn wait(&mut self) {
        for job in &self.jobs {
            let _span = job.executor().tracer.stop(WaitCause::PreviousUpdate, Some(&self.id.name));
            if let Err(error) = job.executor().may_wait("a `Schedule` with jobs in flight") {
                panic!("{error}");
            }
            job.executor().wait(job);
        }
        if self.untraced_tick.is_some() || self.jobs.iter().any(|job| job.error().is_some()) {
            self.note_outcome();
        }
        self.jobs.clear();
    }

    /// Tells the runner, and the trace, why its jobs did not do their work. They have finished.
    #[cold]
    fn note_outcome(&mut self) {
        let runner = self.cell.runner();
        for (job, error) in self.jobs.iter().filter_map(|job| Some((job.origin(), job.error()?))) {
            // It also keeps the jobs that its order puts before it, and a fused job fails for any of its members.
            let is_own = self.kind != SystemKind::SystemState || job.system == self.id.name;
            let is_undone = job.job.is_some() || !runner.has_run_since(Version(job.rank.update));
            if is_own && is_undone && runner.skip_reason().is_none() {
                let reason = SkipReason::of(error);
                match &reason {
                    SkipReason::Failed(_) => self.latest_failure = Some(Box::new(reason.clone())),
                    SkipReason::AfterFailure(Some(name)) if *name == self.id.name => {}
                    _ => self.latest_failure = None,
                }
                runner.note_skip(self.latest_failure.as_deref().cloned().unwrap_or(reason));
            }
        }
        if let Some((tick, reason)) = self.untraced_tick.take().zip(runner.skip_reason().cloned()) {
            self.jobs[0].executor().tracer.skipped(Skip { system: self.id.name.clone(), tick, reason });
        }
    }
}

/// The conditions of a group, or of a system that has hooks.
pub(super) struct GroupCondition {
    pub(super) owner: Owner,
    /// The owner, or the group that holds it.
    pub(super) group: GroupInfo,
    runner: Mutex<Runner>,
}

impl GroupCondition {
    pub(super) fn new(owner: Owner, group: GroupInfo, name: Arc<str>) -> Self {
        let runner = Mutex::new(condition_holder(name, matches!(owner, Owner::System(_))));
        Self { owner, group, runner }
    }

    pub(super) fn owner_name(&self) -> &str {
        match &self.owner {
            Owner::System(id) => &id.name,
            Owner::Group(_) | Owner::State(_) | Owner::Removed => self.group.name,
        }
    }

    /// The runner has the conditions, and no body.
    pub(super) fn runner(&mut self) -> &mut Runner {
        unshared(&mut self.runner)
    }
}

/// The runners of all systems, and then those that hold conditions.
pub(super) fn runners<'a>(
    slots: &'a mut [Slot],
    conditions: &'a mut [GroupCondition],
) -> impl Iterator<Item = &'a mut Runner> {
    slots.iter_mut().map(Slot::runner).chain(conditions.iter_mut().map(GroupCondition::runner))
}

/// Like `runners`, without the systems that have no [extras](Runner::has_extras).
pub(super) fn runners_with_extras<'a>(
    slots: &'a mut [Slot],
    conditions: &'a mut [GroupCondition],
) -> impl Iterator<Item = &'a mut Runner> {
    let systems = slots.iter_mut().filter(|slot| slot.has_extras).map(Slot::runner);
    systems.chain(conditions.iter_mut().map(GroupCondition::runner))
}

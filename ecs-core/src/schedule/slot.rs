//! A system in a schedule.

use std::any::TypeId;
use std::sync::{Arc, Mutex};

use super::hooks::{Hooked, Owner};
use crate::access::Access;
use crate::index::index_type;
use crate::jobs::{Job, WaitCause};
use crate::lock::{lock, unshared};
use crate::system::fused::Members;
use crate::system::{GroupInfo, Placement, Runner, System, SystemId};

index_type! {
    /// A system's place in the order of adding.
    pub(super) SlotIndex
}
index_type! {
    /// A group condition's place in the order of adding.
    pub(super) GateIndex
}

type Mailbox = Arc<Mutex<Option<Box<Runner>>>>;

pub(super) struct Slot {
    /// `None` while a queued job has it. The mutex is never locked; it makes a schedule `Sync`.
    runner: Mutex<Option<Box<Runner>>>,
    /// The jobs of its latest update, if that left any.
    pub(super) jobs: Vec<Job>,
    /// The systems that an explicit order makes it wait for.
    pub(super) after: Vec<SlotIndex>,
    /// If it begins a fused job: for each member, itself first, the earlier members that it depends on.
    pub(super) fused: Vec<Members>,
    /// The group at whose end its plain commands are played.
    pub(super) group: TypeId,
    /// Where a job leaves the runner.
    mailbox: Mailbox,
    pub(super) id: SystemId,
    pub(super) access: Access,
    pub(super) placement: Placement,
    pub(super) is_enabled: bool,
    /// The systems that it has replaced. Constraints on them hold for it.
    pub(super) former_ids: Vec<SystemId>,
    /// Set for a hook, which has no place in the update order.
    pub(super) hook: Option<Hooked>,
}

impl Slot {
    pub(super) fn new(System { id, access, placement, runner, .. }: System) -> Self {
        let runner = Mutex::new(runner.into_inner().ok());
        Self {
            runner,
            jobs: Vec::new(),
            after: Vec::new(),
            fused: Vec::new(),
            group: placement.group.id,
            mailbox: Mailbox::default(),
            id,
            access,
            placement,
            is_enabled: true,
            former_ids: Vec::new(),
            hook: None,
        }
    }

    /// Its runner, once its previous jobs have finished.
    #[inline(always)]
    pub(super) fn runner(&mut self) -> &mut Runner {
        if !self.jobs.is_empty() {
            self.settle();
        }
        unshared(&mut self.runner).as_mut().expect("a job gives the runner back before it finishes")
    }

    /// Its runner, unless its latest update left jobs.
    #[inline(always)]
    pub(super) fn idle_runner(&mut self) -> Option<&mut Runner> {
        unshared(&mut self.runner).as_deref_mut().filter(|_| self.jobs.is_empty())
    }

    fn settle(&mut self) {
        for job in &self.jobs {
            let _span = job.executor().tracer.stop(WaitCause::PreviousUpdate, Some(&self.id.name));
            if let Err(error) = job.executor().may_wait("a `Schedule` with jobs in flight") {
                panic!("{error}");
            }
            job.executor().wait(job);
        }
        self.jobs.clear();
        let home = unshared(&mut self.runner);
        *home = home.take().or_else(|| lock(&self.mailbox).take());
    }

    /// Ends a loan that needed no job after all.
    pub(super) fn take_back(&mut self, mut loan: Loan) {
        *unshared(&mut self.runner) = loan.runner.take();
    }

    /// Takes the runner for a job, which the caller must then put into `jobs`.
    pub(super) fn lend(&mut self) -> Loan {
        Loan { runner: unshared(&mut self.runner).take(), mailbox: self.mailbox.clone() }
    }
}

/// A runner in a job's hands. It goes back when this is dropped, so also if the job is skipped.
pub(super) struct Loan {
    runner: Option<Box<Runner>>,
    mailbox: Mailbox,
}

impl Loan {
    pub(super) fn runner(&mut self) -> &mut Runner {
        self.runner.as_mut().expect("the runner was at home when it was lent")
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        *lock(&self.mailbox) = self.runner.take();
    }
}

/// A condition on a group, or on a system that has hooks.
pub(super) struct Gate {
    pub(super) owner: Owner,
    /// The owner, or the group that holds it.
    pub(super) group: GroupInfo,
    condition: Mutex<Runner>,
}

impl Gate {
    pub(super) fn new(owner: Owner, group: GroupInfo, condition: Runner) -> Self {
        Self { owner, group, condition: Mutex::new(condition) }
    }

    pub(super) fn owner_name(&self) -> &str {
        match &self.owner {
            Owner::System(id) => &id.name,
            Owner::Group(_) | Owner::Removed => self.group.name,
        }
    }

    pub(super) fn condition(&mut self) -> &mut Runner {
        unshared(&mut self.condition)
    }
}

//! Where a runner lives, whether its schedule or a job is using it.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use super::Runner;
use crate::access::Access;

struct RunnerSlot {
    /// What the runner declares, which may be read while a job has it.
    access: Access,
    runner: UnsafeCell<Runner>,
}

/// Owns a runner, and reaches it at no cost while it is not lent.
pub(crate) struct RunnerCell {
    resident: Arc<RunnerSlot>,
    /// While this is false, there is no loan.
    is_lent: bool,
}

/// A runner in a job's hands, until this is dropped.
pub(crate) struct RunnerGuard(Arc<RunnerSlot>);

// SAFETY: a runner is `Send`, and only one of a home and its loan can reach it at a time.
unsafe impl Send for RunnerCell where Runner: Send {}
// SAFETY: as above.
unsafe impl Send for RunnerGuard where Runner: Send {}
// SAFETY: a shared home gives only the `Access`, which is `Sync`.
unsafe impl Sync for RunnerCell {}

// A runner catches its body's panics, and leaves itself in order.
impl UnwindSafe for RunnerCell {}
impl RefUnwindSafe for RunnerCell {}

impl RunnerCell {
    #[inline]
    #[allow(clippy::arc_with_non_send_sync, reason = "the wrappers are `Send`")]
    pub(super) fn new(runner: Runner) -> Self {
        let mut access = Access::default();
        runner.params.declare(&mut access);
        Self { resident: Arc::new(RunnerSlot { access, runner: UnsafeCell::new(runner) }), is_lent: false }
    }

    pub(crate) fn access(&self) -> &Access {
        &self.resident.access
    }

    pub(super) fn add_condition(&mut self, condition: Runner) {
        let RunnerSlot { access, runner } = self.alone();
        condition.params.declare(access);
        runner.get_mut().add_condition(condition);
    }

    /// # Panics
    /// If its loan is still alive.
    #[inline(always)]
    pub(crate) fn runner(&mut self) -> &mut Runner {
        if self.is_lent {
            self.alone();
        }
        // SAFETY: there is no loan, and the home is borrowed mutably.
        unsafe { &mut *self.resident.runner.get() }
    }

    /// The runner, unless it was lent since it was last used.
    #[inline(always)]
    pub(crate) fn unlent_runner(&mut self) -> Option<&mut Runner> {
        if self.is_lent { None } else { Some(self.runner()) }
    }

    pub(crate) fn lend(&mut self) -> RunnerGuard {
        self.runner();
        self.is_lent = true;
        RunnerGuard(self.resident.clone())
    }

    /// Makes sure that there is no loan, which also orders the borrower's writes before ours.
    #[inline(never)]
    fn alone(&mut self) -> &mut RunnerSlot {
        let resident = Arc::get_mut(&mut self.resident).expect("a job lets go of its runner before it finishes");
        self.is_lent = false;
        resident
    }
}

impl RunnerGuard {
    pub(crate) fn runner(&mut self) -> &mut Runner {
        // SAFETY: this is the only loan, it is borrowed mutably, and the home stays away until it is dropped.
        unsafe { &mut *self.0.runner.get() }
    }
}

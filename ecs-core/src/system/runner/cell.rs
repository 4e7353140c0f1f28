//! Where a runner lives, whether its schedule or a job is using it.

use std::sync::{Arc, Mutex};

use super::Runner;
use crate::access::Access;
use crate::util::lock::{lock, unshared};

/// The mutex makes a runner's owner `Sync`.
type RunnerSlot = Mutex<Option<Box<Runner>>>;

/// Owns a runner, and reaches it with no lock while it is not lent.
pub(crate) struct RunnerCell {
    runner: RunnerSlot,
    shared: Arc<SharedCell>,
}

struct SharedCell {
    /// Where a job leaves the runner when it is done.
    returned: RunnerSlot,
    /// What the runner declares, which may be read while a job has it.
    access: Access,
}

/// A runner in a job's hands, until this is dropped.
pub(crate) struct RunnerGuard(Option<Box<Runner>>, Arc<SharedCell>);

impl RunnerCell {
    #[inline]
    pub(crate) fn new(runner: Box<Runner>) -> Self {
        let mut access = Access::default();
        runner.params.declare(&mut access);
        Self { runner: Mutex::new(Some(runner)), shared: Arc::new(SharedCell { returned: Mutex::new(None), access }) }
    }

    pub(crate) fn access(&self) -> &Access {
        &self.shared.access
    }

    pub(crate) fn add_condition(&mut self, condition: Runner) {
        condition.params.declare(&mut Arc::get_mut(&mut self.shared).expect("it has not run yet").access);
        self.runner().add_condition(condition);
    }

    /// # Panics
    /// If its guard is still alive.
    #[inline(always)]
    pub(crate) fn runner(&mut self) -> &mut Runner {
        unshared(&mut self.runner).get_or_insert_with(|| take_back(&self.shared.returned))
    }

    /// The runner, unless it was lent since it was last used.
    #[inline(always)]
    pub(crate) fn unlent_runner(&mut self) -> Option<&mut Runner> {
        unshared(&mut self.runner).as_deref_mut()
    }

    pub(crate) fn lend(&mut self) -> RunnerGuard {
        self.runner();
        RunnerGuard(unshared(&mut self.runner).take(), self.shared.clone())
    }
}

#[inline(never)]
fn take_back(returned: &RunnerSlot) -> Box<Runner> {
    lock(returned).take().expect("a job lets go of its runner before it finishes")
}

impl RunnerGuard {
    pub(crate) fn runner(&mut self) -> &mut Runner {
        self.0.as_mut().expect("a guard has its runner until it is dropped")
    }
}

impl Drop for RunnerGuard {
    fn drop(&mut self) {
        *lock(&self.1.returned) = self.0.take();
    }
}

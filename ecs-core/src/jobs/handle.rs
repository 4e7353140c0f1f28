//! The user's token for jobs.

use super::{Job, Jobs};
use crate::error::Result;
use crate::util::impls::impl_debug;

/// Stands for some jobs, to order later jobs after them or to wait for them. The default stands for none.
///
/// Handles only add order: the runtime finds the dependencies on data by itself.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[system]
/// fn report(state: &mut SystemState) -> ecs_core::Result {
///     let first = state.schedule((), state.dependency(), |()| println!("first"))?;
///     let second = state.schedule((), first.clone(), |()| println!("second"))?;
///     second.complete()?;
///     assert!(first.is_complete());
///     Ok(())
/// }
///
/// World::new().run_system(report)?;
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct JobHandle {
    jobs: Jobs,
    /// Jobs that `complete` waits for too, but that a job scheduled after this handle does not.
    awaited_only: Jobs,
}

impl JobHandle {
    pub(crate) fn new(jobs: Jobs, awaited_only: Jobs) -> Self {
        Self { jobs, awaited_only }
    }

    /// A handle that is complete when all of `handles` are. It does not wait.
    pub fn combine(handles: impl IntoIterator<Item = Self>) -> Self {
        let (mut jobs, mut awaited_only) = (Jobs::new(), Jobs::new());
        for mut handle in handles {
            jobs.append(&mut handle.jobs);
            awaited_only.append(&mut handle.awaited_only);
        }
        // Without this, a handle that is combined with itself again and again would double each time.
        Self::new(Job::distinct(jobs), Job::distinct(awaited_only))
    }

    /// Whether its jobs have finished. The answer depends on timing, so game logic should not depend on it.
    pub fn is_complete(&self) -> bool {
        self.awaited().all(Job::is_finished)
    }

    /// Waits for its jobs, and helps to run them and those that they wait for.
    ///
    /// # Errors
    /// If one of the jobs failed or was skipped, or if this is called inside a job of the same world.
    #[track_caller]
    pub fn complete(&self) -> Result {
        self.awaited().try_for_each(|job| job.executor().may_wait("`JobHandle::complete`"))?;
        for job in self.awaited() {
            job.executor().wait(job);
        }
        let failed = self.awaited().filter(|job| job.error().is_some());
        failed.min_by_key(|job| job.origin().rank).map_or(Ok(()), Job::outcome)
    }

    /// The jobs that a job scheduled after this handle waits for.
    pub(crate) fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    fn awaited(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().chain(&self.awaited_only)
    }
}

impl_debug!([] JobHandle, |this| is_complete = this.is_complete());

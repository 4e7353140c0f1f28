//! [`SystemState`], through which a system takes handles and schedules jobs.

use std::any::TypeId;
use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use super::claims::Claims;
use super::events::Outbox;
use super::handles::{Costs, JobContext};
use super::launch::ClosureType;
use super::{
    Chunk, CommandWriter, Handles, ParallelHandles, ReadHandle, ReadLookup, ReadResource, TablelessHandles,
    WriteHandle, WriteLookup, WriteResource, WriteTarget, loops,
};
use crate::access::{Data, DataAccess, Mode, ResourceType};
use crate::commands::PlaybackPoint;
use crate::component::{Component, ComponentInfo, Resource, assert_mutable};
use crate::error::{Result, accumulate};
use crate::jobs::{Job, JobHandle, Jobs};
use crate::query::{QueryDesc, QueryInfo};
use crate::system::params::Exclusive;
use crate::system::{Runner, SystemKind};
use crate::util::impls::impl_debug;
use crate::util::index::UniqueId;
use crate::world::{FailureFlag, PlaybackKey, World};

/// The parameter of a system that splits its work into jobs. Its body runs on the frame's thread, and only schedules.
///
/// A job reaches just what its handles name. The runtime orders it after the earlier jobs that it conflicts with, so
/// a [`JobHandle`] is needed only for an order that the data does not show.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Heat(f32);
/// #[derive(Component)] struct Burner(f32);
///
/// #[system]
/// fn warm(state: &mut SystemState) -> ecs_core::Result {
///     let query = state.query(QueryDesc::new().write::<Heat>().read::<Burner>())?;
///     let handles = (state.write_handle::<Heat>(), state.read_handle::<Burner>());
///     state.schedule_parallel(&query, handles, state.dependency(), |_chunk, (heat, burners)| {
///         heat.iter_mut().zip(burners).for_each(|(heat, burner)| heat.0 += burner.0);
///     })?;
///     Ok(())
/// }
///
/// let mut world = World::new();
/// let stove = world.spawn((Heat(20.0), Burner(5.0)));
/// world.run_system(warm)?;
/// assert_eq!(world.get::<Heat>(stove).unwrap().0, 25.0);
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub struct SystemState<'w> {
    pub(super) world: &'w mut World,
    pub(super) name: &'w Arc<str>,
    pub(super) history: &'w mut JobHistory,
    pub(super) args: UpdateArgs<'w>,
    /// The jobs that were scheduled in this update.
    pub(super) jobs: Jobs,
    pub(super) failed: FailureFlag,
    /// What those jobs send, in their order.
    pub(super) outboxes: Vec<Outbox>,
    pub(super) next_name: Option<Arc<str>>,
    dependency: JobHandle,
    /// What the handles taken so far reach.
    taken: RefCell<Vec<DataAccess>>,
}

/// What the frame gives a system for one update.
pub(crate) struct UpdateArgs<'a> {
    pub(crate) group: TypeId,
    pub(crate) detached: bool,
    /// The jobs that its explicit order puts before it.
    pub(crate) after: Jobs,
    /// Where errors are kept safe before the system gets the chance to replace the world.
    pub(crate) outcome: &'a mut Result,
}

/// A job of a system's latest update.
pub(crate) struct PastJob {
    pub(crate) name: Arc<str>,
    /// Whether the system gave it that name.
    pub(super) is_named: bool,
    pub(crate) access_set: Vec<DataAccess>,
    pub(crate) query: Option<QueryInfo>,
    pub(crate) points: Vec<PlaybackKey>,
    pub(crate) after: JobHandle,
    /// The job in this place of the next update inherits the costs, if it has the same closure.
    pub(super) code: TypeId,
    pub(super) costs: Arc<Mutex<Costs>>,
}

/// The jobs that a system scheduled in its latest update that had any.
#[derive(Default)]
pub(crate) struct JobHistory {
    pub(crate) jobs: Vec<PastJob>,
}

/// A query for explicit jobs, from [`SystemState::query`]. It stays valid in its world, and may be kept.
#[derive(Clone, Debug)]
pub struct JobQuery {
    world: UniqueId,
    desc: Arc<QueryDesc>,
}

/// What a job's closure may return: `()` or [`Result`].
#[diagnostic::on_unimplemented(
    message = "a job cannot return `{Self}`",
    note = "return `()` or `ecs_core::Result`; pass results on in a `JobData`"
)]
pub trait JobOutput: sealed::Sealed {
    #[doc(hidden)]
    fn into_result(self) -> Result;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for () {}
    impl Sealed for crate::error::Result {}
}

impl JobOutput for () {
    #[inline(always)]
    fn into_result(self) -> Result {
        Ok(())
    }
}

impl JobOutput for Result {
    #[inline(always)]
    fn into_result(self) -> Result {
        self
    }
}

impl SystemState<'_> {
    /// As the `after` of a job, it carries the system's explicit order and the last [`set_dependency`] value. Its
    /// `complete` also waits for the jobs that conflict with the handles taken so far.
    ///
    /// [`set_dependency`]: Self::set_dependency
    pub fn dependency(&self) -> JobHandle {
        let copy = |jobs: &[Job], to: &mut Jobs| jobs.iter().for_each(|job| to.push(job.clone()));
        let (mut after, mut conflicting) = (Jobs::new(), Jobs::new());
        copy(&self.args.after, &mut after);
        copy(self.dependency.jobs(), &mut after);
        copy(&self.world.job_tracker.blockers(&self.taken.borrow(), &[]), &mut conflicting);
        JobHandle::new(after, conflicting)
    }

    /// Sets what [`dependency`](Self::dependency) carries for the rest of this update. Later systems wait for the
    /// right jobs with or without it.
    pub fn set_dependency(&mut self, handle: JobHandle) {
        self.dependency = handle;
    }

    /// Names the job that is scheduled next, for the graph, the trace and errors.
    ///
    /// A job with no name has the path of its function or, if that is a closure, its number in the update, as in `#2`.
    pub fn name_next_job(&mut self, name: impl AsRef<str>) {
        let earlier = self.history.jobs.get(self.jobs.len()).filter(|earlier| *earlier.name == *name.as_ref());
        self.next_name = Some(earlier.map_or_else(|| name.as_ref().into(), |earlier| earlier.name.clone()));
    }

    /// A handle that gives a chunk job `&[T]`.
    pub fn read_handle<T: Component>(&self) -> ReadHandle<T> {
        ReadHandle::new(self.take_component::<T>(Mode::Read))
    }

    /// A handle that gives a chunk job `&mut [T]`.
    pub fn write_handle<T: Component>(&self) -> WriteHandle<T> {
        assert_mutable::<T>();
        WriteHandle::new(self.take_component::<T>(Mode::Write))
    }

    /// A handle with which a job reads `T` on any entity.
    pub fn read_lookup<T: Component>(&self) -> ReadLookup<T> {
        ReadLookup::new(self.take_component::<T>(Mode::Read))
    }

    /// A handle with which a job that is not parallel writes `T` on any entity.
    pub fn write_lookup<T: Component>(&self) -> WriteLookup<T> {
        assert_mutable::<T>();
        WriteLookup::new(self.take_component::<T>(Mode::Write))
    }

    /// A handle that gives a job `&R`.
    pub fn read_resource<R: Resource>(&self) -> ReadResource<R> {
        ReadResource::new(self.take(Data::Resource(ResourceType::of::<R>()), Mode::Read))
    }

    /// A handle that gives a job that is not parallel `&mut R`.
    pub fn write_resource<R: Resource>(&self) -> WriteResource<R> {
        WriteResource::new(self.take(Data::Resource(ResourceType::of::<R>()), Mode::Write))
    }

    /// A handle that gives a job `Commands` for the playback point `P`.
    pub fn commands<P: PlaybackPoint>(&self) -> CommandWriter<P> {
        CommandWriter::new(self.world.id())
    }

    /// The world, to read. Each read waits for the jobs that write what it reads.
    pub fn world(&self) -> &World {
        // The reference may go to threads that could not run these for themselves.
        self.world.job_tracker.wait_for_pinned();
        self.world
    }

    /// The world, once every job has finished.
    #[track_caller]
    pub fn world_mut(&mut self) -> &mut World {
        self.world.job_tracker.wait_for_all();
        accumulate(self.args.outcome, self.world.job_tracker.take_failures());
        // They have finished, and the world that they belong to may be replaced.
        self.args.after.clear();
        self.dependency = JobHandle::default();
        self.world
    }

    /// Prepares a query for chunk jobs. Asking for the same one on each update is cheap.
    ///
    /// # Errors
    /// If the description contradicts itself.
    pub fn query(&mut self, desc: QueryDesc) -> Result<JobQuery> {
        self.world.described_query(&desc)?;
        Ok(JobQuery { world: self.world.id(), desc: Arc::new(desc) })
    }

    /// Schedules one job, which calls `job` with what the handles give.
    ///
    /// # Errors
    /// If two handles conflict, a resource is missing, a `JobData` is guarded or in another world's use, or a handle
    /// is from another world. Nothing is scheduled then.
    #[track_caller]
    pub fn schedule<H: TablelessHandles, R: JobOutput, F>(
        &mut self,
        handles: H,
        after: JobHandle,
        job: F,
    ) -> Result<JobHandle>
    where
        F: for<'a> FnOnce(H::Item<'a>) -> R + Send + 'static,
    {
        self.schedule_with::<F, H>(None, handles, after, move |context, handles| loops::once(context, &handles, job))
    }

    /// Schedules one job, which calls `job` for each chunk of the query in order.
    ///
    /// # Errors
    /// As for [`schedule`](Self::schedule); or if a handle that is not optional names a component that the query does
    /// not require, or a write handle one that it only reads.
    #[track_caller]
    pub fn schedule_chunks<H: Handles, R: JobOutput, F>(
        &mut self,
        query: &JobQuery,
        handles: H,
        after: JobHandle,
        job: F,
    ) -> Result<JobHandle>
    where
        F: for<'a> FnMut(Chunk<'a>, H::Item<'a>) -> R + Send + 'static,
    {
        self.schedule_with::<F, H>(Some(query), handles, after, move |context, handles| {
            loops::chunks_in_order(context, handles, job)
        })
    }

    /// Like [`schedule_chunks`](Self::schedule_chunks), with the chunks shared between threads.
    #[track_caller]
    pub fn schedule_parallel<H: ParallelHandles, R: JobOutput, F>(
        &mut self,
        query: &JobQuery,
        handles: H,
        after: JobHandle,
        job: F,
    ) -> Result<JobHandle>
    where
        F: for<'a> Fn(Chunk<'a>, H::Item<'a>) -> R + Send + Sync + 'static,
    {
        self.schedule_with::<F, H>(Some(query), handles, after, move |context, handles| {
            loops::chunks_in_parallel(context, handles, job)
        })
    }

    /// Schedules a job that calls `job` with the index and the element, for each element of a `JobData` or a resource
    /// that is `AsMut<[E]>`. The elements are shared between threads.
    ///
    /// # Errors
    /// As for [`schedule`](Self::schedule).
    #[track_caller]
    pub fn schedule_parallel_for<W, E, H, R, F>(
        &mut self,
        mut elements: W,
        mut handles: H,
        after: JobHandle,
        job: F,
    ) -> Result<JobHandle>
    where
        W: WriteTarget<Target: AsMut<[E]>>,
        E: Send,
        H: ParallelHandles + TablelessHandles,
        R: JobOutput,
        F: for<'a> Fn(usize, &'a mut E, H::Item<'a>) -> R + Send + Sync + 'static,
    {
        let mut claims = Claims::default();
        elements.declare(&mut claims);
        claims.elements = claims.others.first().map(|access| access.data);
        handles.declare(&mut claims);
        let body = move |context: &JobContext<'_>| {
            loops::once::<W, Result>(context, &elements, |elements| {
                loops::elements_in_parallel(context, W::target(elements).as_mut(), &handles, job)
            })
        };
        self.submit(None, claims, after, ClosureType::of::<F>(), Box::new(body))
    }

    #[track_caller]
    fn schedule_with<F: 'static, H: Handles>(
        &mut self,
        query: Option<&JobQuery>,
        mut handles: H,
        after: JobHandle,
        body: impl FnOnce(&JobContext<'_>, H) -> Result + Send + 'static,
    ) -> Result<JobHandle> {
        let mut claims = Claims::default();
        handles.declare(&mut claims);
        claims.query_world = query.map(|query| query.world);
        let query = query.map(|query| self.world.described_query(&query.desc)).transpose()?;
        self.submit(query, claims, after, ClosureType::of::<F>(), Box::new(move |context| body(context, handles)))
    }

    fn take_component<T: Component>(&self, mode: Mode) -> UniqueId {
        self.take(Data::Component(ComponentInfo::of::<T>()), mode)
    }

    fn take(&self, data: Data, mode: Mode) -> UniqueId {
        let mut taken = self.taken.borrow_mut();
        if !taken.iter().any(|access| access.data == data && access.mode >= mode) {
            taken.push(DataAccess::everywhere(data, mode));
        }
        self.world.id()
    }
}

impl_debug!([] SystemState<'_>, |this| system = this.name, jobs = this.jobs.len());

impl Runner {
    /// Runs the body of a system that takes `&mut SystemState`. Also gives the jobs that those ordered after it wait for.
    pub(crate) fn run_on_state(&mut self, world: &mut World, args: UpdateArgs<'_>) -> (Result, Jobs) {
        assert_eq!(self.kind, SystemKind::SystemState);
        let (name, mut history, mut jobs) = (self.name.clone(), std::mem::take(&mut self.history), Jobs::new());
        let outcome = self.holding(world, |runner, world| {
            let (time, now) = (world.time(), world.version);
            let mut state = SystemState {
                world,
                name: &name,
                history: &mut history,
                args,
                jobs: Jobs::new(),
                failed: FailureFlag::default(),
                outboxes: Vec::new(),
                next_name: None,
                dependency: JobHandle::default(),
                taken: RefCell::default(),
            };
            let outcome = runner.call_exclusive(time, now, Exclusive::SystemState, &mut state);
            let outcome = outcome.and_then(|()| state.deliver_events());
            if outcome.is_err() {
                state.failed.set();
            }
            if !state.jobs.is_empty() {
                state.history.jobs.truncate(state.jobs.len());
            }
            jobs = state.jobs;
            jobs.append(&mut state.args.after);
            outcome
        });
        self.history = history;
        (outcome, jobs)
    }
}

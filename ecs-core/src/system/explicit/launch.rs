//! Turns an explicit job into work for the executor, or runs it in place. Nothing here is generic.

use std::any::TypeId;
use std::sync::{Arc, Mutex};

use super::SystemState;
use super::claims::{Claims, ColumnClaim, from_another_world};
use super::data::Lease;
use crate::access::{AccessSet, DataAccess, Mode};
use crate::commands::{CommandBuffer, Source, TakenFlag};
use crate::error::Result;
use crate::jobs::{Affinity, Job, JobCost, JobHandle, JobKind, Jobs, Pieces, Rank, RowCost};
use crate::query::{QueryInfo, QueryState, Scope};
use crate::storage::Version;
use crate::util::lock::lock;
use crate::world::{FailureFlag, JobDesc, PendingCommands, Point, Recorded};

/// What a running job has to work with. It exists only while the job has the access that its handles claimed.
pub struct JobContext<'a> {
    pub(super) scope: Scope<'a>,
    /// The job's place among those of its system's update.
    pub(super) step: u32,
    pub(super) query: Option<&'a QueryState>,
    pub(super) columns: &'a [ColumnClaim],
    pub(super) costs: &'a Mutex<Costs>,
    /// The pieces' commands, each with the position of its writer.
    pub(super) recorded: Pieces<(usize, CommandBuffer)>,
    /// That of the first writer. The others follow.
    pub(super) first_flag: TakenFlag,
}

pub(super) type JobBody = Box<dyn FnOnce(&JobContext<'_>) -> Result + Send>;

#[derive(Default)]
pub(super) struct Costs {
    job: JobCost,
    pub(super) row: RowCost,
}

/// A job of a system's latest update.
pub(crate) struct Scheduled {
    pub(crate) access_set: Vec<DataAccess>,
    pub(crate) query: Option<QueryInfo>,
    pub(crate) points: Vec<Point>,
    pub(crate) after: JobHandle,
    /// The job in this place of the next update inherits the costs, if it has the same closure.
    code: TypeId,
    costs: Arc<Mutex<Costs>>,
}

/// The jobs that a system scheduled in its latest update that had any.
#[derive(Default)]
pub(crate) struct JobHistory {
    pub(crate) jobs: Vec<Scheduled>,
}

/// Everything that a job owns.
struct Payload {
    body: JobBody,
    query: Option<Arc<QueryState>>,
    columns: Vec<ColumnClaim>,
    points: Vec<Point>,
    costs: Arc<Mutex<Costs>>,
    /// Only a job with command writers needs the name.
    system: Option<Arc<str>>,
    step: u32,
    since: Version,
    _leases: Vec<Lease>,
    unfinished: Unfinished,
}

/// Fails the system's update when it is dropped, unless its job has run to a good end.
struct Unfinished(Option<FailureFlag>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        self.0.iter().for_each(FailureFlag::set);
    }
}

impl Payload {
    fn run(mut self, scope: Scope<'_>, pending: &PendingCommands) -> Result {
        let mut job = JobContext {
            scope: Scope { since: self.since, ..scope },
            step: self.step,
            query: self.query.as_deref(),
            columns: &self.columns,
            costs: &self.costs,
            recorded: Pieces::default(),
            first_flag: if self.points.is_empty() {
                TakenFlag::default()
            } else {
                TakenFlag::reserve(self.points.len())
            },
        };
        scope.workers.executor.tracer.amend(&|part| part.step = Some(self.step));
        let mut cost = lock(&self.costs).job;
        let stopwatch = cost.start(scope.workers.executor.has_pool());
        (self.body)(&job)?;
        cost.finish(stopwatch);
        lock(&self.costs).job = cost;
        let failed = self.unfinished.0.take();

        if let Some(system) = &self.system {
            let cleans_up = job.query.is_some_and(|query| query.description().finds_remains());
            let mut buffers: Vec<CommandBuffer> = self.points.iter().map(|_| CommandBuffer::default()).collect();
            for (writer, buffer) in buffers.iter_mut().enumerate() {
                buffer.source = Source { taken: job.first_flag.nth(writer), cleans_up };
            }
            job.recorded.drain().for_each(|(writer, piece)| buffers[writer].append(piece));
            for (buffer, &point) in buffers.iter_mut().zip(&self.points).filter(|(buffer, _)| !buffer.is_empty()) {
                let recorded = buffer.take(pending, point, Rank { update: scope.now.0, step: self.step }, system);
                pending.push(Recorded { failed: failed.clone(), ..recorded });
            }
        }
        Ok(())
    }
}

impl SystemState<'_> {
    /// `body` gets the access of `claims`, which is found to be sound first.
    pub(super) fn launch(
        &mut self,
        query: Option<Arc<QueryState>>,
        claims: Claims,
        after: JobHandle,
        code: TypeId,
        body: JobBody,
    ) -> Result<JobHandle> {
        let world = &mut *self.world;
        if after.jobs().iter().any(|job| job.executor().id() != world.id()) {
            return Err(from_another_world("the `JobHandle` passed as `after`"));
        }
        let mut access_set = AccessSet::new();
        claims.check(world, query.as_deref(), &mut access_set)?;
        let leases =
            claims.job_data.iter().map(|(tracker, mode)| tracker.lease(world.id(), *mode)).collect::<Result<_>>()?;
        let points: Vec<Point> =
            claims.points.iter().map(|point| point.map_or(Point::Group(self.turn.group), Point::Named)).collect();

        let step = self.jobs.len();
        let inherited = self.history.jobs.get(step).filter(|earlier| earlier.code == code);
        let costs = inherited.map(|earlier| earlier.costs.clone()).unwrap_or_default();
        let is_cheap = lock(&costs).job.is_cheap() && !world.options().is_forced();
        let origin = world.origin(self.name, step as u32);
        let info = query.as_deref().map(QueryState::info);
        let payload = Payload {
            body,
            query,
            columns: claims.columns,
            points: points.clone(),
            costs: costs.clone(),
            system: (!points.is_empty()).then(|| self.name.clone()),
            step: origin.rank.step,
            since: world.since,
            _leases: leases,
            unfinished: Unfinished(Some(self.failed.clone())),
        };

        let mut blockers = world.job_tracker.blockers(&access_set, after.jobs());
        // The system's explicit order holds for each of its jobs, whichever handle that was given.
        blockers.append(&mut world.job_tracker.blockers(&[], &self.turn.after));
        let executor = world.job_tracker.executor();
        let job: Job = if blockers.is_empty() && (!executor.has_pool() || is_cheap && !self.turn.detached) {
            let _span = executor.tracer.job(self.name, JobKind::InPlace);
            match executor.run_in_place(|| payload.run(world.scope(), world.pending())) {
                Ok(()) => executor.finished_job(origin, Ok(())),
                Err(error) => world.job_tracker.note_failure(origin, &access_set, Some(error)),
            }
        } else {
            let affinity = if is_cheap { Affinity::Cheap } else { Affinity::Pool };
            let desc =
                JobDesc { origin, affinity, access_set: &access_set, blockers, records_for: &points, is_fused: false };
            world.launch(desc, move |job_world| payload.run(job_world.scope(), job_world.pending()))
        };
        claims
            .job_data
            .iter()
            .filter(|(_, mode)| *mode == Mode::Write)
            .for_each(|(tracker, _)| tracker.note_writer(&job));

        let scheduled = Scheduled { access_set: access_set.to_vec(), query: info, points, after, code, costs };
        match self.history.jobs.get_mut(step) {
            Some(earlier) => *earlier = scheduled,
            None => self.history.jobs.push(scheduled),
        }
        self.jobs.push(job.clone());
        Ok(JobHandle::new(Jobs::from_buf([job]), Jobs::new()))
    }
}

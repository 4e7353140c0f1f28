//! Turns an explicit job into work for the world. Nothing here is generic.

use std::any::{TypeId, type_name};
use std::sync::{Arc, Mutex};

use super::claims::{Claims, ColumnClaim, Lease, from_another_world};
use super::events::Unread;
use super::handles::{Costs, JobContext};
use super::state::{PastJob, SystemState};
use crate::access::{AccessSet, Mode};
use crate::commands::{CommandBuffer, RecordingInfo, TakenFlag};
use crate::error::{Result, both};
use crate::jobs::{Affinity, Blockers, JobHandle, Jobs, Origin, PieceBuffer, Pieces, Rank, Sharing};
use crate::query::{QueryInfo, QueryState};
use crate::storage::Version;
use crate::util::lock::lock;
use crate::world::{FailureFlag, JobBatch, JobDesc, JobWorld, PlaybackKey, RecordedBuffer, Work};

pub(super) type JobBody = Box<dyn FnOnce(&JobContext<'_>) -> Result + Send>;

/// The type of a job's closure.
#[derive(Clone, Copy)]
pub(super) struct ClosureType(pub(super) TypeId, fn() -> &'static str);

impl ClosureType {
    pub(super) fn of<F: 'static>() -> Self {
        Self(TypeId::of::<F>(), type_name::<F>)
    }

    /// The name of a job that was given none: the path of its function, or else its number.
    fn job_name(self, step: usize) -> Arc<str> {
        if self.1().ends_with("{{closure}}") { format!("#{}", step + 1).into() } else { self.1().into() }
    }
}

/// Everything that a job owns.
struct Payload {
    body: JobBody,
    query: Option<Arc<QueryState>>,
    columns: Vec<ColumnClaim>,
    points: Vec<PlaybackKey>,
    costs: Arc<Mutex<Costs>>,
    /// Only a job with command writers needs the name.
    system: Option<Arc<str>>,
    step: u32,
    name: Arc<str>,
    readers: Vec<Unread>,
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

/// A job that is being submitted.
struct ExplicitWork<'a> {
    /// `None` once the job has run.
    payload: Option<Payload>,
    access_set: &'a AccessSet,
    desc: JobDesc,
}

impl Work for ExplicitWork<'_> {
    fn access_set(&mut self) -> AccessSet {
        self.access_set.clone()
    }

    fn describe(&mut self) -> JobDesc {
        self.desc.clone()
    }

    fn run_in_place(&mut self, world: JobWorld<'_>) -> Result {
        self.payload.take().expect("a job runs once").run(world)
    }

    fn into_queued(self) -> impl FnOnce(JobWorld<'_>) -> Result + Send + 'static {
        let payload = self.payload.expect("a job runs once");
        move |world| payload.run(world)
    }
}

impl Payload {
    fn run(mut self, world @ JobWorld { grant, pending, time, .. }: JobWorld<'_>) -> Result {
        let mut job = JobContext {
            world,
            grant: grant.changed_since(self.since),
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
        grant.workers.executor.tracer.amend(&|part| part.job = Some((self.step, self.name.clone())));
        let losses = self.readers.iter().map(|reader| reader.take(grant)).fold(Ok(()), both);
        let mut cost = lock(&self.costs).job;
        let stopwatch = cost.start(grant.workers.executor.has_pool());
        both((self.body)(&job), losses)?;
        cost.finish(stopwatch);
        lock(&self.costs).job = cost;
        let failed = self.unfinished.0.take();

        if let Some(system) = &self.system {
            let cleans_up = job.query.is_some_and(|query| query.description().asks_for_cleanup());
            let mut buffers: Vec<CommandBuffer> = self.points.iter().map(|_| CommandBuffer::default()).collect();
            for (writer, buffer) in buffers.iter_mut().enumerate() {
                buffer.source = RecordingInfo { taken: job.first_flag.nth(writer), cleans_up };
            }
            job.recorded.drain().for_each(|(writer, mut piece)| buffers[writer].append(&mut piece));
            for (buffer, &point) in buffers.iter_mut().zip(&self.points).filter(|(buffer, _)| !buffer.is_empty()) {
                let recorded = buffer.take(
                    pending,
                    point,
                    (Rank { update: grant.now.0, step: self.step }, time.frame()),
                    (system, false),
                );
                pending.push(RecordedBuffer { failed: failed.clone(), ..recorded });
            }
        }
        Ok(())
    }
}

impl SystemState<'_> {
    /// `body` gets the access of `claims`, which is found to be sound first.
    #[track_caller]
    pub(super) fn submit(
        &mut self,
        query: Option<Arc<QueryState>>,
        claims: Claims,
        after: JobHandle,
        code: ClosureType,
        body: JobBody,
    ) -> Result<JobHandle> {
        let (step, given) = (self.jobs.len(), self.next_name.take());
        let inherited = self.history.jobs.get(step).filter(|earlier| earlier.code == code.0);
        let costs = inherited.map(|earlier| earlier.costs.clone()).unwrap_or_default();
        let is_named = given.is_some();
        let kept = || inherited.filter(|earlier| !earlier.is_named).map(|earlier| earlier.name.clone());
        let name = given.or_else(kept).unwrap_or_else(|| code.job_name(step));
        let (access_set, points, info) = (Vec::new(), Vec::new(), None);
        let scheduled =
            PastJob { name: name.clone(), is_named, access_set, query: info, points, after, code: code.0, costs };
        self.launch(query, claims, scheduled, body).map_err(|error| error.in_system(self.name).in_job(Some(&name)))
    }

    /// Fills in the rest of `scheduled`, which goes into the history.
    #[track_caller]
    fn launch(
        &mut self,
        query: Option<Arc<QueryState>>,
        mut claims: Claims,
        scheduled: PastJob,
        body: JobBody,
    ) -> Result<JobHandle> {
        let PastJob { name, after, costs, .. } = &scheduled;
        let world = &mut *self.world;
        if after.jobs().iter().any(|job| job.executor().id() != world.id()) {
            return Err(from_another_world("the `JobHandle` passed as `after`"));
        }
        let mut access_set = AccessSet::new();
        claims.check(world, query.as_deref(), &mut access_set)?;
        let leases =
            claims.job_data.iter().map(|(tracker, mode)| tracker.lease(world.id(), *mode)).collect::<Result<_>>()?;
        let points: Vec<PlaybackKey> = claims
            .points
            .iter()
            .map(|point| point.map_or(PlaybackKey::Group(self.args.group), PlaybackKey::Named))
            .collect();

        let step = self.jobs.len();
        let (cost, options) = (lock(costs).job, *world.workers().options);
        let is_cheap = |sharing| cost.is_cheap(sharing) && !options.is_forced();
        let origin = Origin { job: Some(name.clone()), ..world.origin(self.name.clone(), step as u32) };
        let info = query.as_ref().map(|query| QueryInfo(query.description.clone()));
        let payload = Payload {
            body,
            query,
            columns: claims.columns,
            points: points.clone(),
            costs: costs.clone(),
            system: (!points.is_empty()).then(|| self.name.clone()),
            step: origin.rank.step,
            name: name.clone(),
            readers: claims.readers,
            since: world.since(),
            _leases: leases,
            unfinished: Unfinished(Some(self.failed.clone())),
        };

        // The system's explicit order holds for each of its jobs, whichever handle that was given.
        let earlier: Blockers = after.jobs().iter().chain(&self.args.after).cloned().collect();
        let in_place = !world.job_tracker.executor().has_pool() || is_cheap(options.sharing) && !self.args.detached;
        let affinity = if is_cheap(Sharing::Eager) { Affinity::Cheap } else { Affinity::Pool };
        let desc = JobDesc {
            system: self.name.clone(),
            job: origin.job.clone(),
            step: step as u32,
            affinity,
            points: points.clone(),
            is_fused: false,
        };
        let work = ExplicitWork { payload: Some(payload), access_set: &access_set, desc };
        let job = world.submit(&mut JobBatch::default(), work, &earlier, in_place);
        let job = job.unwrap_or_else(|| world.job_tracker.executor().finished_job(origin, Ok(())));
        claims
            .job_data
            .iter()
            .filter(|(_, mode)| *mode == Mode::Write)
            .for_each(|(tracker, _)| tracker.note_writer(&job));

        self.outboxes.append(&mut claims.outboxes);
        let scheduled = PastJob { access_set: access_set.to_vec(), query: info, points, ..scheduled };
        match self.history.jobs.get_mut(step) {
            Some(earlier) => *earlier = scheduled,
            None => self.history.jobs.push(scheduled),
        }
        self.jobs.push(job.clone());
        Ok(JobHandle::new(Jobs::from_buf([job]), Jobs::new()))
    }
}

//! What the handles of one job ask for, and whether they may have it.

use std::any::TypeId;
use std::sync::{Arc, Mutex};

use super::events::{Outbox, Unread};
use crate::access::{AccessSet, Data, DataAccess, Mode};
use crate::component::ComponentInfo;
use crate::error::{Error, ErrorKind, Result};
use crate::jobs::{Executor, Job, inside_job};
use crate::query::QueryState;
use crate::storage::missing_resource_or;
use crate::trace::WaitCause;
use crate::util::index::UniqueId;
use crate::util::lock::lock;
use crate::world::World;

/// A column of the job's own query.
#[derive(Clone, Copy)]
pub(super) struct ColumnClaim {
    pub(super) component: &'static ComponentInfo,
    pub(super) mode: Mode,
    pub(super) optional: bool,
}

#[derive(Default)]
pub struct Claims {
    pub(super) columns: Vec<ColumnClaim>,
    /// Look-ups, resources and `JobData`.
    pub(super) others: Vec<DataAccess>,
    /// Resources that the world may lack.
    pub(super) optional: Vec<DataAccess>,
    /// The queues to which the job only adds what others have sent.
    pub(super) delivered: Vec<Data>,
    /// The resource whose elements the job goes through, and so cannot do without.
    pub(super) elements: Option<Data>,
    pub(super) readers: Vec<Unread>,
    pub(super) outboxes: Vec<Outbox>,
    pub(super) job_data: Vec<(Arc<JobDataTracker>, Mode)>,
    /// The point of each command writer. `None` is the end of the system's group.
    pub(super) points: Vec<Option<TypeId>>,
    /// The worlds that the handles were taken from, each with the name of the handle's type.
    pub(super) worlds: Vec<(UniqueId, &'static str)>,
    pub(super) query_world: Option<UniqueId>,
}

impl Claims {
    /// Checks the handles against each other, the query and the world, and fills in the job's empty `access_set`.
    #[track_caller]
    pub(super) fn check(&self, world: &World, query: Option<&QueryState>, access_set: &mut AccessSet) -> Result {
        if self.query_world.is_some_and(|id| id != world.id()) {
            return Err(from_another_world("the job's query"));
        }
        if let Some((_, handle)) = self.worlds.iter().find(|(id, _)| *id != world.id()) {
            return Err(from_another_world(&format!("the handle for `{handle}`")));
        }
        if let Some(reader) = self.readers.iter().find(|reader| !reader.0.is_in(world.readers())) {
            return Err(from_another_world(&format!("the reader of `{}`", (reader.0.queue.event_name)())));
        }
        for access in &self.others {
            if let Data::Resource(resource) = access.data
                && !world.storage().resources.contains(resource.id())
            {
                let cure = (self.elements != Some(access.data)).then_some("call `.optional()` on its handle");
                return Err(missing_resource_or(resource.name(), cure));
            }
        }
        self.others.iter().chain(&self.optional).for_each(|access| access_set.push(access.clone()));
        if let Some(query) = query {
            for column in &self.columns {
                column.check(query)?;
                access_set.push(query.access_to(column.component, column.mode));
            }
        }
        for (index, access) in access_set.iter().enumerate() {
            if let Data::Component(component) = access.data {
                world.check_direct_read(component)?;
            }
            world.note_read(access.data);
            if access_set[..index]
                .iter()
                .any(|other| other.data == access.data && other.mode.conflicts_with(access.mode))
            {
                let cure = "keep one handle that writes, or split the work into two jobs";
                let message =
                    format!("two handles of one job reach {}, and one of them writes it; {cure}", access.data);
                return Err(Error::new(ErrorKind::Conflict, message));
            }
        }
        self.delivered.iter().for_each(|&queue| access_set.push(DataAccess::everywhere(queue, Mode::Write)));
        if let Some(query) = query {
            world.note_query_reads(&query.description);
            query.add_filter_access(access_set);
        }
        Ok(())
    }
}

impl ColumnClaim {
    fn check(self, query: &QueryState) -> Result {
        let (component, description) = (self.component, query.description());
        let modes =
            || description.terms.iter().filter(|term| term.component == component).map(|term| term.usage.mode());
        let is_named = description.requires(component) || modes().next().is_some();
        let message = if !self.optional && !description.requires(component) {
            format!(
                "a job has a handle for `{component}`, which its query does not require; add it to the query, or call `.optional()` on the handle"
            )
        } else if self.mode == Mode::Write && is_named && !modes().any(|mode| mode == Some(Mode::Write)) {
            format!(
                "a job has a write handle for `{component}`, which its query only reads; use `write` in the query, or `read_handle`"
            )
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::InvalidQuery, message))
    }
}

#[cold]
pub(super) fn from_another_world(what: &str) -> Error {
    Error::new(ErrorKind::WrongWorld, format!("{what} belongs to another world; get a new one from this `SystemState`"))
}

/// Knows who uses one `JobData`. Within a world the dependency tracker orders the jobs; this keeps guards and other
/// worlds out.
pub(super) struct JobDataTracker {
    pub(super) id: UniqueId,
    pub(super) name: &'static str,
    pub(super) usage: Mutex<Usage>,
}

#[derive(Default)]
pub(super) struct Usage {
    guards: usize,
    /// Jobs that were scheduled and have not ended, and how many of them write.
    leases: usize,
    write_leases: usize,
    /// The world of the latest job.
    world: Option<UniqueId>,
    /// This job waits for the earlier writers.
    latest_writer: Option<Job>,
}

/// A job's hold on a `JobData`, from its scheduling to its end.
pub(super) struct Lease(Arc<JobDataTracker>, Mode);

/// Keeps writers from being scheduled.
pub(super) struct CountedGuard<'a>(&'a JobDataTracker);

impl JobDataTracker {
    pub(super) fn lease(self: &Arc<Self>, world: UniqueId, mode: Mode) -> Result<Lease> {
        let (mut usage, name) = (lock(&self.usage), self.name);
        if usage.leases > 0 && usage.world != Some(world) {
            let message = format!("jobs of another world still use this `JobData<{name}>`; complete them first");
            return Err(Error::new(ErrorKind::WrongWorld, message));
        }
        if mode == Mode::Write && usage.guards > 0 {
            let message = format!(
                "a job would write a `JobData<{name}>` while a guard from `get` is alive; drop the guard first"
            );
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        usage.world = Some(world);
        usage.leases += 1;
        usage.write_leases += usize::from(mode == Mode::Write);
        Ok(Lease(self.clone(), mode))
    }

    pub(super) fn note_writer(&self, job: &Job) {
        let earlier = lock(&self.usage).latest_writer.replace(job.clone());
        drop(earlier);
    }

    #[track_caller]
    pub(super) fn add_guard(&self) -> Result<CountedGuard<'_>> {
        loop {
            let mut usage = lock(&self.usage);
            if usage.world.map_or_else(Executor::is_in_job, |world| Executor::running() == Some(world)) {
                return Err(inside_job(&format!("`get` on a `JobData<{}>`", self.name)));
            }
            if usage.write_leases == 0 {
                usage.guards += 1;
                return Ok(CountedGuard(self));
            }
            let writer = usage.latest_writer.clone().filter(|job| !job.is_finished());
            drop(usage);
            match writer {
                Some(job) => job.wait_over(Data::JobData(self.id, self.name), WaitCause::Completion),
                // Another thread is scheduling a writer right now, or running it in place.
                None => std::thread::yield_now(),
            }
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut usage = lock(&self.0.usage);
        usage.leases -= 1;
        usage.write_leases -= usize::from(self.1 == Mode::Write);
    }
}

impl Drop for CountedGuard<'_> {
    fn drop(&mut self) {
        lock(&self.0.usage).guards -= 1;
    }
}

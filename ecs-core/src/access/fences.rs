//! Remembers who touched what, so that a newcomer can find the ones it must wait for.

use std::sync::Arc;

use hashbrown::HashMap;

use super::{Data, Mode, TableSet, Touch};
use crate::entity::TableId;

struct Fence<J> {
    job: J,
    tables: Option<Arc<TableSet>>,
}

struct Users<J> {
    writers: Vec<Fence<J>>,
    readers: Vec<Fence<J>>,
}

/// The writers and readers of each piece of data, where `J` stands for a job.
///
/// A fence is forgotten only when a later writer covers all its tables, for then waiting for that writer implies
/// waiting for it. So with writers on tables X, Y and X, the third still finds the first.
pub(crate) struct Fences<J> {
    users: HashMap<Data, Users<J>>,
}

impl<J> Default for Fences<J> {
    fn default() -> Self {
        Self { users: HashMap::new() }
    }
}

impl<J: Clone> Fences<J> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.users.is_empty()
    }

    /// The jobs that `touch` must wait for, each with how it touched the data.
    pub(crate) fn conflicts<'a>(&'a self, touch: &'a Touch) -> impl Iterator<Item = (&'a J, Mode)> {
        self.opposing(touch.data, touch.mode)
            .filter(|(fence, _)| touch.meets(&fence.tables))
            .map(|(fence, mode)| (&fence.job, mode))
    }

    /// The jobs that an access to one table must wait for.
    pub(crate) fn conflicts_in(&self, data: Data, mode: Mode, table: TableId) -> impl Iterator<Item = &J> {
        self.opposing(data, mode)
            .filter(move |(fence, _)| fence.tables.as_ref().is_none_or(|tables| tables.contains(table)))
            .map(|(fence, _)| &fence.job)
    }

    /// Records a job, which waits for everything that `conflicts` gave for its footprint.
    pub(crate) fn add(&mut self, job: &J, footprint: &[Touch]) {
        for touch in footprint.iter().filter(|touch| touch.meets(&None)) {
            let users = self.users.entry(touch.data).or_insert(Users { writers: Vec::new(), readers: Vec::new() });
            let fence = Fence { job: job.clone(), tables: touch.tables.clone() };
            if touch.mode == Mode::Write {
                users.writers.retain(|earlier| !touch.covers(&earlier.tables));
                users.readers.retain(|earlier| !touch.covers(&earlier.tables));
                users.writers.push(fence);
            } else {
                users.readers.push(fence);
            }
        }
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&J) -> bool) {
        self.users.retain(|_, users| {
            users.writers.retain(|fence| keep(&fence.job));
            users.readers.retain(|fence| keep(&fence.job));
            !(users.writers.is_empty() && users.readers.is_empty())
        });
    }

    fn opposing(&self, data: Data, mode: Mode) -> impl Iterator<Item = (&Fence<J>, Mode)> {
        self.users.get(&data).into_iter().flat_map(move |users| {
            let readers = if mode == Mode::Write { users.readers.as_slice() } else { &[] };
            let writers = users.writers.iter().map(|fence| (fence, Mode::Write));
            writers.chain(readers.iter().map(|fence| (fence, Mode::Read)))
        })
    }
}

//! Remembers who touched what, so that a newcomer can find the ones it must wait for.

use hashbrown::HashMap;

use super::{Data, DataAccess, Mode, TableSet};

struct Dependency<J> {
    job: J,
    tables: Option<TableSet>,
}

struct Users<J> {
    writers: Vec<Dependency<J>>,
    readers: Vec<Dependency<J>>,
}

/// The writers and readers of each piece of data, where `J` stands for a job.
///
/// A dependency is forgotten only when a later writer covers all its tables, for then waiting for that writer implies
/// waiting for it. So with writers on tables X, Y and X, the third still finds the first.
pub(crate) struct DependencyTracker<J> {
    users: HashMap<Data, Users<J>>,
}

impl<J> Default for DependencyTracker<J> {
    fn default() -> Self {
        Self { users: HashMap::new() }
    }
}

impl<J: Clone> DependencyTracker<J> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.users.is_empty()
    }

    /// Visits the jobs that `access` must wait for, each with how it touched the data.
    pub(crate) fn for_each_conflict<'a>(&'a self, access: &DataAccess, mut visit: impl FnMut(&'a J, Mode)) {
        let Some(users) = self.users.get(&access.data) else { return };
        let readers = if access.mode == Mode::Write { users.readers.as_slice() } else { &[] };
        for (dependencies, mode) in [(users.writers.as_slice(), Mode::Write), (readers, Mode::Read)] {
            for dependency in dependencies {
                if access.meets(&dependency.tables) {
                    visit(&dependency.job, mode);
                }
            }
        }
    }

    /// Records a job, which waits for every conflict of its access set.
    pub(crate) fn add(&mut self, job: &J, access_set: &[DataAccess]) {
        for access in access_set.iter().filter(|access| access.meets(&None)) {
            let users =
                self.users.entry(access.data).or_insert_with(|| Users { writers: Vec::new(), readers: Vec::new() });
            let dependency = Dependency { job: job.clone(), tables: access.tables.clone() };
            if access.mode == Mode::Write {
                for earlier in [&mut users.writers, &mut users.readers] {
                    earlier.retain(|earlier| !access.covers(&earlier.tables));
                }
                users.writers.push(dependency);
            } else {
                users.readers.push(dependency);
            }
        }
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&J) -> bool) {
        self.users.retain(|_, users| {
            users.writers.retain(|dependency| keep(&dependency.job));
            users.readers.retain(|dependency| keep(&dependency.job));
            !(users.writers.is_empty() && users.readers.is_empty())
        });
    }
}

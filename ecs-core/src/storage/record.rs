//! What all columns of one component in one world share.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::Version;
use super::slab::Slab;

/// Counts the changes that outdate a query's cache: a table was made, emptied or got its first row, or a column's
/// values moved in memory. It changes only under `&mut Storage`.
#[derive(Clone, Default)]
pub(super) struct OccupancyEpoch(Arc<AtomicU64>);

impl OccupancyEpoch {
    #[inline(always)]
    pub(super) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(super) fn advance(&self) {
        self.0.store(self.get() + 1, Relaxed);
    }
}

pub(crate) struct ComponentRecord {
    /// The version at which every row of every column was last stamped at once.
    stamp: AtomicU64,
    pub(super) columns: AtomicUsize,
    pub(super) turnover: OccupancyEpoch,
    /// Used only under `&mut Storage`, so the lock is never contended.
    pub(super) slab: Mutex<Slab>,
}

impl ComponentRecord {
    pub(super) fn new(turnover: OccupancyEpoch) -> Self {
        Self { stamp: AtomicU64::new(0), columns: AtomicUsize::new(0), turnover, slab: Mutex::default() }
    }

    /// How many tables have the component.
    pub(crate) fn columns(&self) -> usize {
        self.columns.load(Relaxed)
    }

    /// For a writer of the component in all tables, which then need not visit each.
    #[inline(always)]
    pub(crate) fn stamp(&self, now: Version) {
        self.stamp.store(now.0, Relaxed);
    }

    #[inline(always)]
    pub(super) fn version(&self) -> u64 {
        self.stamp.load(Relaxed)
    }
}

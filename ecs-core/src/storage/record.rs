//! What all columns of one component in one world share.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Version;
use super::epoch::OccupancyEpoch;
use super::slab::Slab;
use super::stamp::ChangeStamp;

pub(crate) struct ComponentRecord {
    /// The version at which every row of every column was last stamped at once.
    pub(super) stamp: ChangeStamp,
    pub(super) columns: AtomicUsize,
    pub(super) occupancy_epoch: OccupancyEpoch,
    /// Used only under `&mut Storage`, so the lock is never contended.
    pub(super) slab: Mutex<Slab>,
}

impl ComponentRecord {
    pub(super) fn new(occupancy_epoch: OccupancyEpoch) -> Self {
        Self { stamp: ChangeStamp::default(), columns: AtomicUsize::new(0), occupancy_epoch, slab: Mutex::default() }
    }

    /// How many tables have the component.
    pub(crate) fn columns(&self) -> usize {
        self.columns.load(Relaxed)
    }

    /// For a writer of the component in all tables, which then need not visit each.
    #[inline(always)]
    pub(crate) fn stamp(&self, now: Version) {
        self.stamp.set(now);
    }
}

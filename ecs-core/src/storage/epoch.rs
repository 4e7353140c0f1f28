//! The counters that tell a cache when to look at the storage again.
//!
//! | Epoch | Changes when | Outdates |
//! | --- | --- | --- |
//! | Layout | Tables are removed or rebuilt: a restore, a load, `shrink_to_fit`. Or a rule of precedence is set | All that a query knows, but for the first tables if a restore has kept those |
//! | Occupancy | A table is made, emptied or gets its first row, or a column moves | A query's tables and addresses |
//! | Rows | The storage is borrowed mutably | A `for_each` system's list of rows |
//! | History | The layout changes, or a restore winds the versions back | What was derived from change versions |

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::util::index::UniqueId;

/// Within one layout epoch tables are only added, so a table id and its columns keep their meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LayoutEpoch(pub(super) UniqueId);

impl LayoutEpoch {
    pub(crate) const NONE: Self = Self(UniqueId::NONE);
}

/// A new epoch.
impl Default for LayoutEpoch {
    fn default() -> Self {
        Self(UniqueId::new())
    }
}

/// The tables and all their columns share the counter. It changes only under `&mut Storage`.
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

/// Equal epochs mean the same entities in the same rows of the same tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RowsEpoch(pub(super) LayoutEpoch, pub(super) u64);

impl RowsEpoch {
    pub(crate) const NONE: Self = Self(LayoutEpoch::NONE, 0);
}

/// Within one history epoch versions only rise, so a cache can trust them to show each change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct HistoryEpoch(pub(super) LayoutEpoch, pub(super) u64);

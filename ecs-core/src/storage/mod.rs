//! Tables, columns, chunks and resources.
//!
//! A shared `&Storage` has a fixed structure. It gives raw pointers to values, and whoever follows one must have the
//! right to that column, which a [`Grant`] proves. Structural changes need `&mut Storage`. A user's `Drop` cannot
//! reach the storage, and its panic waits until the change is whole.

mod allocation;
mod caches;
mod cell;
mod change;
mod column;
mod copy;
mod epoch;
mod grant;
mod image;
mod link_log;
#[cfg(feature = "serde")]
mod loaded;
mod pages;
mod presence;
mod raw_vec;
mod record;
mod resources;
mod restore;
mod rows;
mod slab;
mod source;
mod sparse;
mod stamp;
mod table;
mod tables;
pub(crate) mod timeline;
mod transition;
mod translate;
mod write_log;

use std::any::TypeId;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::component::{ComponentInfo, ComponentSet, Requirement, Rule, Traits};
use crate::entity::{Allocator, Entity, Location, Locator};
use crate::util::index::index_type;

pub(crate) use allocation::Address;
use caches::Caches;
pub(crate) use cell::Cell;
pub(crate) use column::ChunkMeta;
pub use column::Column;
pub(crate) use copy::ClonePlan;
pub(crate) use epoch::{HistoryEpoch, LayoutEpoch, RowsEpoch};
pub(crate) use grant::{ColumnValues, Grant, ReadView, SparseColumn, WriteGrant};
pub(crate) use image::{Fill, Image};
use link_log::LinkLogs;
#[cfg(feature = "serde")]
pub(crate) use loaded::{LoadedColumn, LoadedSiblings};
pub(crate) use presence::Presence;
pub(crate) use raw_vec::{RawSlice, RawVec};
pub(crate) use record::ComponentRecord;
pub(crate) use resources::{BoxedResource, ResourceRef, Resources, missing_resource, missing_resource_or};
pub(crate) use rows::Selection;
pub(crate) use source::RowSource;
pub(crate) use sparse::SparseSet;
use sparse::SparseSets;
pub use table::Table;
pub(crate) use tables::Tables;
pub(crate) use timeline::Timeline;
use transition::Transitions;
pub(crate) use write_log::{ChunkState, WriteLog};

/// The rows that share one change version and one mask of enabled bits.
pub(crate) const CHUNK_ROWS: usize = crate::component::words::LANES;

/// One bit for each row of a chunk.
pub(crate) type RowMask = u128;

/// The places of the bits that are set, in order.
#[inline(always)]
pub(crate) fn offsets(mut mask: RowMask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let offset = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(offset)
    })
}

index_type! {
    /// A column's place in its table.
    pub ColumnIndex
}
index_type! {
    /// A chunk's place in its table.
    pub(crate) ChunkIndex
}

impl ChunkIndex {
    #[inline(always)]
    pub(crate) const fn of(row: usize) -> Self {
        Self::new(row / CHUNK_ROWS)
    }

    #[inline(always)]
    pub(crate) const fn first_row(self) -> usize {
        self.get() * CHUNK_ROWS
    }

    /// Its rows in a table that has `len`.
    #[inline]
    pub(crate) fn rows(self, len: usize) -> Range<usize> {
        self.first_row()..len.min(self.first_row() + CHUNK_ROWS)
    }

    /// The same rows as bits.
    #[inline]
    pub(crate) fn mask(self, len: usize) -> RowMask {
        let count = len.saturating_sub(self.first_row());
        if count < CHUNK_ROWS { (1 << count) - 1 } else { RowMask::MAX }
    }
}

/// What a write is stamped with. Users get it as a `timeline::Version`, which also knows its timeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub(crate) u64);

impl Version {
    /// Before every change.
    pub(crate) const NEVER: Self = Self(0);
    pub(crate) const FIRST: Self = Self(1);
}

pub(crate) struct Storage {
    entities: Allocator,
    tables: Tables,
    sparse: SparseSets,
    transitions: Transitions,
    pub(crate) resources: Resources,
    pub(crate) timeline: Timeline,
    pub(crate) caches: Caches,
    pub(crate) link_logs: LinkLogs,
    changes: u64,
    /// Counts the restores.
    restores: u64,
    /// See `settled`. It is atomic only so that a view need not outdate the caches of rows.
    settled: AtomicU64,
}

impl Storage {
    pub(crate) fn new() -> Self {
        Self {
            entities: Allocator::new(),
            tables: Tables::default(),
            sparse: SparseSets::default(),
            link_logs: LinkLogs::default(),
            transitions: Transitions::default(),
            resources: Resources::default(),
            timeline: Timeline::new(),
            caches: Caches::default(),
            changes: 0,
            restores: 0,
            settled: AtomicU64::new(u64::MAX),
        }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.entities.len()
    }

    #[inline(always)]
    pub(crate) fn locate(&self, entity: Entity) -> Option<Location> {
        self.entities.locate(entity)
    }

    pub(crate) fn allocator(&self) -> &Allocator {
        &self.entities
    }

    #[inline(always)]
    pub(crate) fn locator(&self) -> Locator<'_> {
        self.entities.locator()
    }

    #[inline(always)]
    pub(crate) fn tables(&self) -> &Tables {
        &self.tables
    }

    #[inline(always)]
    pub(crate) fn rows_epoch(&self) -> RowsEpoch {
        RowsEpoch(self.tables.layout_epoch(), self.changes)
    }

    #[inline]
    pub(crate) fn history_epoch(&self) -> HistoryEpoch {
        HistoryEpoch(self.tables.layout_epoch(), self.restores)
    }

    /// The latest version up to `version` that no write will get again. During a view that is the game's latest.
    #[inline]
    pub(crate) fn settled(&self, version: Version) -> Version {
        version.min(Version(self.settled.load(Relaxed)))
    }

    /// No job is in flight.
    pub(crate) fn settle_at(&self, version: Option<Version>) {
        self.settled.store(version.map_or(u64::MAX, |version| version.0), Relaxed);
    }

    /// Outdates whatever caches rows. The world calls it each time it lends out `&mut Storage`.
    #[inline(always)]
    pub(crate) fn advance_rows_epoch(&mut self) {
        self.changes += 1;
    }

    pub(crate) fn reserve(&mut self, set: &impl ComponentSet, additional: usize) {
        let mut components = set.list().into_vec();
        components.extend(Requirement::missing(&components, &|_| false).into_iter().map(Requirement::info));
        components.retain(|info| !info.is_sparse());
        if !set.has(Traits::SHARED) {
            self.tables.reserve(components, additional);
        }
        self.entities.reserve(additional);
    }

    pub(crate) fn set_precedence(&mut self, rule: Rule, now: Version) {
        self.tables.set_precedence(rule, now);
    }

    /// From now on, changes to the component count as hooked.
    pub(crate) fn observe(&mut self, component: &ComponentInfo) {
        self.tables.observe(component.id);
    }

    pub(crate) fn stop_observing(&mut self, component: TypeId) {
        self.tables.stop_observing(component);
    }

    pub(crate) fn sparse_sets(&self) -> impl Iterator<Item = &SparseSet> {
        self.sparse.filled()
    }

    /// Takes the rules of precedence and the observed components of the storage that it replaces. No query has seen it.
    #[cfg(feature = "serde")]
    pub(crate) fn take_rules(&mut self, old: &mut Self) {
        std::mem::swap(&mut self.tables.precedence, &mut old.tables.precedence);
        old.tables.observed.iter().for_each(|&component| self.tables.observe(component));
    }

    /// Gives back spare rows, and the indexes. Tables stay, so that the order of iteration does not depend on this call.
    pub(crate) fn shrink_to_fit(&mut self) {
        self.entities.shrink_to_fit();
        self.tables.shrink_to_fit();
        self.sparse.shrink_to_fit();
        (self.transitions, self.caches) = Default::default();
    }
}

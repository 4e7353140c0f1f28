//! The one shadow that all `Changed` and `Added` filters of a schedule have for a component.
//!
//! Each filter has a set of marks, which are the rows that it has yet to report. Whichever runs first after a change
//! marks the row for all of them. A second set holds the marks that are to outlast the filter's current run. It is in
//! the shadow too, for a system that takes the world can move those rows.

use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use super::row_set::first_filled;
use super::{Baseline, Comparable, Extent, MarkIndex, RowSet, Shadow, SharedBaseline, Whole, clear_list, differs};
use crate::component::Component;
use crate::entity::Entity;
use crate::simd::prefetch;
use crate::storage::{ChunkIndex, Grant, Version, offsets};

/// With more rows in a chunk, the processor sees them coming.
const SCATTERED_ROWS: u32 = 8;
/// The rows of more chunks would push the first ones out of the cache.
const MOST_PREFETCHED: usize = 8192;

/// What a filter asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChangeKind {
    Added,
    /// Added, or given another value.
    Changed,
}

/// Each grant may read the component everywhere.
pub(crate) trait Tracker: Send {
    /// Brings the marks up to date. No write up to `synced` is to come.
    fn update(&mut self, grant: Grant<'_>, synced: Version);

    /// Gives an empty set of marks.
    fn add_filter(&mut self, kind: ChangeKind) -> MarkIndex;

    fn remove_filter(&mut self, filter: MarkIndex);

    /// It follows `update`.
    fn mark_all(&mut self, filter: MarkIndex);

    /// Starts to load the filter's scattered rows, which its system would otherwise wait for one by one.
    fn prefetch(&self, grant: Grant<'_>, filter: MarkIndex);

    /// The filter's marks, and those that are to outlast its current run.
    fn marks(&mut self, filter: MarkIndex) -> &mut [RowSet; 2];

    /// These four are those of a `Shadow`, for snapshots and saves.
    fn capture(&mut self, grant: Grant<'_>, extent: Extent) -> SharedBaseline;
    fn marked(&self, filter: MarkIndex) -> Vec<Entity>;
    fn install(&mut self, grant: Grant<'_>, baseline: &Baseline);
    fn mark(&mut self, grant: Grant<'_>, filter: MarkIndex, entities: &[Entity]);
}

struct TrackerOf<T: Component + Comparable> {
    shadow: Shadow<Whole<T>>,
    /// For each pair of sets of marks, unless it is free.
    kinds: Vec<Option<ChangeKind>>,
}

pub(crate) fn new_tracker<T: Component + Comparable>() -> Arc<Mutex<dyn Tracker>> {
    Arc::new(Mutex::new(TrackerOf::<T> { shadow: Shadow::new(false), kinds: Vec::new() }))
}

impl<T: Component + Comparable> TrackerOf<T> {
    fn filters(&self, picks: impl Fn(ChangeKind) -> bool) -> SmallVec<[MarkIndex; 8]> {
        let pairs = (0..self.kinds.len()).filter(|&pair| self.kinds[pair].is_some_and(&picks));
        pairs.map(|pair| MarkIndex::new(2 * pair)).collect()
    }
}

impl<T: Component + Comparable> Tracker for TrackerOf<T> {
    fn update(&mut self, grant: Grant<'_>, synced: Version) {
        let (of_changes, all) = (self.filters(|kind| kind == ChangeKind::Changed), self.filters(|_| true));
        let shadow = &mut self.shadow;
        shadow.align(grant, synced, Some(&of_changes));
        if shadow.departed.is_empty() {
            // Gives back the room of an earlier burst.
            clear_list(&mut shadow.departed);
        }
        while let Some(gone) = shadow.departed.last() {
            if let Some(at) = shadow.find(grant.storage, gone.entity) {
                let is_changed = differs(&gone.value, shadow.value(at), T::hash_fields);
                let sets = gone.marks.iter().chain(of_changes.iter().filter(|_| is_changed));
                sets.for_each(|set| shadow.marks[set.get()].insert(at));
                shadow.unseen.remove(at);
            }
            shadow.departed.pop();
        }
        for (table, chunk, rows) in shadow.unseen.chunks() {
            all.iter().for_each(|set| shadow.marks[set.get()].add_mask(table, chunk, rows));
        }
        shadow.unseen.clear();
    }

    fn add_filter(&mut self, kind: ChangeKind) -> MarkIndex {
        let pair = self.kinds.iter().position(Option::is_none).unwrap_or_else(|| {
            self.kinds.push(None);
            self.shadow.marks.resize_with(2 * self.kinds.len(), RowSet::default);
            self.kinds.len() - 1
        });
        self.kinds[pair] = Some(kind);
        MarkIndex::new(2 * pair)
    }

    fn remove_filter(&mut self, filter: MarkIndex) {
        let pair = filter.get() / 2;
        (self.kinds[pair], *self.marks(filter)) = Default::default();
        self.shadow.departed.iter_mut().for_each(|gone| gone.marks.retain(|set| set.get() / 2 != pair));
    }

    fn mark_all(&mut self, filter: MarkIndex) {
        self.shadow.marks[filter.get()] = self.shadow.all_rows();
    }

    fn prefetch(&self, grant: Grant<'_>, filter: MarkIndex) {
        let mut left = MOST_PREFETCHED;
        for (table, masks) in self.shadow.marks[filter.get()].tables() {
            let Some((_, values)) = grant.values::<T>(table) else { continue };
            let scattered = masks
                .iter()
                .enumerate()
                .skip(first_filled(masks).unwrap_or(masks.len()))
                .filter(|(_, mask)| **mask != 0 && mask.count_ones() <= SCATTERED_ROWS);
            for (chunk, &mask) in scattered.take(left) {
                let first = ChunkIndex::new(chunk).first_row();
                offsets(mask).for_each(|row| prefetch(values.address(first + row)));
                left -= 1;
            }
        }
    }

    fn marks(&mut self, filter: MarkIndex) -> &mut [RowSet; 2] {
        &mut self.shadow.marks.as_chunks_mut().0[filter.get() / 2]
    }

    fn capture(&mut self, grant: Grant<'_>, extent: Extent) -> SharedBaseline {
        self.shadow.capture(grant, extent)
    }

    fn marked(&self, filter: MarkIndex) -> Vec<Entity> {
        self.shadow.marked(filter)
    }

    fn install(&mut self, grant: Grant<'_>, baseline: &Baseline) {
        self.shadow.install(grant, baseline);
    }

    fn mark(&mut self, grant: Grant<'_>, filter: MarkIndex, entities: &[Entity]) {
        self.shadow.mark(grant, filter, entities);
    }
}

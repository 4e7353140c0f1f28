//! Loads what a loop will look up before it comes to that row.
//!
//! A system that has a query, and an id in its own row, probably looks that id up. The loop's tuner tries the guess.
#![allow(unsafe_code)]

use super::description::Use;
use super::{QueryState, Run};
use crate::component::words::Words;
use crate::entity::Entity;
use crate::simd::prefetch;
use crate::storage::Storage;

/// The rows between two rounds of loading.
const STRIDE: usize = 32;

#[derive(Clone, Copy)]
pub(crate) struct Lookahead<'w> {
    own: &'w QueryState,
    /// The term of `own` that has the ids.
    term: usize,
    /// The query that they are looked up in.
    other: &'w QueryState,
    storage: &'w Storage,
}

impl<'w> Lookahead<'w> {
    /// The first of a query's terms whose values hold an id.
    pub(crate) fn term_with_ids(own: &QueryState) -> Option<usize> {
        own.description()
            .terms
            .iter()
            .position(|term| matches!(term.usage, Use::Read | Use::Write) && term.component.vtable.list_ids.is_some())
    }

    /// Both queries are current for the storage.
    pub(crate) fn new(own: &'w QueryState, other: &'w QueryState, storage: &'w Storage) -> Option<Self> {
        Some(Self { own, term: Self::term_with_ids(own)?, other, storage })
    }

    /// Loads the slots for the third stride of the run, and the values for the second, whose slots have come by now.
    ///
    /// # Safety
    /// The run is of `own`, and the caller may read its rows.
    #[inline(never)]
    unsafe fn load(&self, run: Run) {
        let terms = &self.own.description().terms;
        let (component, place) = (terms[self.term].component, run.matched.get() * terms.len() + self.term);
        let (Some(data), Some(list_ids)) = (self.own.places()[place].data, component.vtable.list_ids) else { return };
        let mut ids = [Entity::DANGLING; 2 * STRIDE];
        let ids = &mut ids[..(run.len() - STRIDE).min(2 * STRIDE)];
        // SAFETY: those rows are in the run.
        unsafe { list_ids(data.0.as_ptr().add((run.start() + STRIDE) * component.layout.size()), ids) };
        let ((near, far), locator) = (ids.split_at(ids.len().min(STRIDE)), self.storage.locator());
        far.iter().for_each(|&id| prefetch(locator.address(id)));
        let term = self.other.description().terms.first();
        let (bytes, is_split) =
            term.map_or((0, false), |term| (term.component.layout.size(), term.component.is_split()));
        let firsts = self.other.by_table().1;
        for at in near.iter().filter_map(|&id| locator.locate(id)) {
            if let Some(Some(first)) = firsts.get(at.table.get()) {
                prefetch(Words::new(first.0.as_ptr(), at.row.get(), is_split).first(bytes).cast());
            }
        }
    }

    /// The runs, cut into strides if there is anything to load between those.
    ///
    /// # Safety
    /// The runs are of `own`. Whenever the next is asked for, the caller may read their rows.
    #[inline(always)]
    pub(crate) unsafe fn in_strides(this: Option<Self>, runs: &'w [Run]) -> impl Iterator<Item = Run> {
        let (mut runs, mut rest) = (runs.iter().copied(), None::<Run>);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let Some(this) = &this else { return runs.next() };
                let run = rest.take().or_else(|| runs.next())?;
                let cut = run.start() + run.len().min(STRIDE);
                if run.len() > STRIDE {
                    // SAFETY: as the caller promises.
                    unsafe { this.load(run) };
                    rest = Some(run.with_rows(cut..run.rows().end));
                }
                Some(run.with_rows(run.start()..cut))
            },
        )
    }
}

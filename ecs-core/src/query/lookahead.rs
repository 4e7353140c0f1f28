//! Loads what a loop will look up before it comes to that row.
//!
//! A system that has a query, and an id in its own row, probably looks that id up. The loop's tuner tries the guess.

use super::description::Use;
use super::{QueryState, Run};
use crate::component::ComponentInfo;
use crate::component::words::Words;
use crate::entity::Entity;
use crate::simd::prefetch;
use crate::storage::{Address, Storage};

/// The rows between two rounds of loading.
pub(super) const STRIDE: usize = 32;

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

    /// Where the values with the ids begin in the run's table, and their type.
    pub(super) fn column(&self, run: Run) -> Option<(Address, &'static ComponentInfo)> {
        let terms = &self.own.description().terms;
        Some((self.own.places()[run.matched.get() * terms.len() + self.term].data?, terms[self.term].component))
    }

    /// Takes the ids of the next two strides. Loads the slots for the second, and the values for the first, whose slots have
    /// come by now.
    #[inline]
    pub(super) fn load(&self, ids: &[Entity]) {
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
}

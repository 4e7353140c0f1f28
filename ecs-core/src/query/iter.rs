//! Iterators over a query. Only [`Query`](super::Query) makes them, and they inherit its access.
#![allow(unsafe_code)]

use std::cmp::Ordering;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::vec;

use super::narrowed::Narrowed;
use super::{Piece, QueryData, QueryState, RunCursor, StampRows};
use crate::simd::Rows;
use crate::storage::Grant;
use crate::util::impls::impl_debug;
use crate::util::{known, some};

/// What the iterators share: the current run, and the way to the next.
pub(super) struct RowCursor<'w, D: QueryData> {
    /// `Some` whenever `rows` is not empty.
    pointers: Option<D::Pointers>,
    rows: Range<usize>,
    piece: Piece<'w, RunCursor<'w>>,
    /// Keeps alive the list that the cursor walks.
    _narrowed: Narrowed,
}

// SAFETY: the pointers stand for references to components, which are `Send + Sync`.
unsafe impl<D: QueryData> Send for RowCursor<'_, D> {}
// SAFETY: as above.
unsafe impl<D: QueryData> Sync for RowCursor<'_, D> {}

impl<'w, D: QueryData> RowCursor<'w, D> {
    /// # Safety
    /// The arguments are those of a `Query<D>`.
    #[inline(always)]
    pub(super) unsafe fn new(state: &'w QueryState, grant: Grant<'w>, narrowed: Narrowed, stamp: StampRows) -> Self {
        // SAFETY: the list does not move, we hold it for as long as the piece, and the piece never lends it out.
        let active = narrowed.0.as_ref().map_or(state.active(), |list| unsafe { &*Arc::as_ptr(list) });
        // SAFETY: the state of a query is current.
        let piece = unsafe { Piece::new(state, grant, D::WIDTH, RunCursor::new(state, active, grant), stamp) };
        Self { pointers: None, rows: 0..0, piece, _narrowed: narrowed }
    }

    #[inline(always)]
    fn next_run(&mut self) -> Option<()> {
        let (run, mut columns) = self.piece.next()?;
        // SAFETY: the state describes `D`, and the run is in a table that matches.
        self.pointers = Some(unsafe { D::locate(&mut columns) });
        self.rows = run.rows();
        Some(())
    }

    /// Each matching row, once.
    #[inline(always)]
    fn next_row(&mut self) -> Option<(D::Pointers, usize)> {
        if self.rows.start == self.rows.end {
            std::hint::cold_path();
            self.next_run()?;
        }
        let row = self.rows.start;
        self.rows.start += 1;
        // SAFETY: a run is never empty, so `rows` was not.
        Some((unsafe { known!(self.pointers) }, row))
    }

    /// The rest of the rows, in a counted loop for each run, which the compiler can vectorise.
    #[inline(always)]
    fn fold_rows<A>(mut self, mut folded: A, mut step: impl FnMut(A, D::Pointers, usize) -> A) -> A {
        loop {
            if let Some(pointers) = self.pointers {
                folded = self.rows.clone().fold(folded, |folded, row| step(folded, pointers, row));
            }
            if self.next_run().is_none() {
                return folded;
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (least, most) = self.piece.runs.rows_left();
        (self.rows.len() + least, Some(self.rows.len() + most))
    }
}

/// The iterator of [`Query::iter`](super::Query::iter).
#[must_use]
pub struct QueryIter<'w, 's, D: QueryData> {
    pub(super) cursor: RowCursor<'w, D>,
    pub(super) query: PhantomData<&'s ()>,
}

impl<'w: 's, 's, D: QueryData> Iterator for QueryIter<'w, 's, D> {
    type Item = D::Ref<'w, 's>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (pointers, row) = some!(self.cursor.next_row());
        // SAFETY: the row matches, and the query cannot write while it is borrowed for `'s`.
        Some(unsafe { D::read(pointers, row) })
    }

    #[inline]
    fn fold<A, G: FnMut(A, Self::Item) -> A>(self, start: A, mut step: G) -> A {
        // SAFETY: as in `next`.
        self.cursor.fold_rows(start, |folded, pointers, row| step(folded, unsafe { D::read(pointers, row) }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.cursor.size_hint()
    }
}

impl<'w: 's, 's, D: QueryData> FusedIterator for QueryIter<'w, 's, D> {}

/// The iterator of [`Query::iter_mut`](super::Query::iter_mut), and of a query taken by value.
#[must_use]
pub struct QueryIterMut<'w, D: QueryData>(pub(super) RowCursor<'w, D>);

impl<'w, D: QueryData> Iterator for QueryIterMut<'w, D> {
    type Item = D::Item<'w>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (pointers, row) = some!(self.0.next_row());
        // SAFETY: the row matches and comes once, and we have the query's access for `'w`.
        Some(unsafe { D::rows(pointers, row, 1).row(0) })
    }

    #[inline]
    fn fold<A, G: FnMut(A, Self::Item) -> A>(self, start: A, mut step: G) -> A {
        self.0.fold_rows(start, |folded, pointers, row| {
            // SAFETY: as in `next`.
            step(folded, unsafe { D::rows(pointers, row, 1).row(0) })
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<D: QueryData> FusedIterator for QueryIterMut<'_, D> {}

/// The iterator of [`Query::iter_slices`](super::Query::iter_slices) and of its form for writing.
#[must_use]
pub struct QuerySlices<'w, D: QueryData>(pub(super) RowCursor<'w, D>);

impl<'w, D: QueryData> Iterator for QuerySlices<'w, D> {
    type Item = D::Slices<'w>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next_run()?;
        // SAFETY: runs do not overlap, and we have the query's access for `'w`.
        Some(unsafe { D::slices(self.0.pointers?, self.0.rows.start, self.0.rows.len()) })
    }
}

impl<D: QueryData> FusedIterator for QuerySlices<'_, D> {}

macro_rules! sorting {
    () => {
        /// The items in the order of `compare`. Equal ones keep their order.
        pub fn sorted_by(self, compare: impl FnMut(&Item<Self>, &Item<Self>) -> Ordering) -> vec::IntoIter<Item<Self>> {
            let mut items: Vec<_> = self.collect();
            items.sort_by(compare);
            items.into_iter()
        }

        /// The items in the order of their keys. Those with equal keys keep their order.
        pub fn sorted_by_key<K: Ord>(self, mut key: impl FnMut(&Item<Self>) -> K) -> vec::IntoIter<Item<Self>> {
            self.sorted_by(|left, right| key(left).cmp(&key(right)))
        }
    };
}

type Item<I> = <I as Iterator>::Item;

impl<'w: 's, 's, D: QueryData> QueryIter<'w, 's, D> {
    sorting!();
}

impl<D: QueryData> QueryIterMut<'_, D> {
    sorting!();
}

impl_debug!([D: QueryData] QueryIter<'_, '_, D>);
impl_debug!([D: QueryData] QueryIterMut<'_, D>);
impl_debug!([D: QueryData] QuerySlices<'_, D>);

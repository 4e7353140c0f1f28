//! Iterators over a query. Only [`Query`](super::Query) makes them, and they inherit its access.
#![allow(unsafe_code)]

use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::state::Active;
use super::{QueryData, QueryState, RunCursor, Scope, TableColumns};
use crate::jobs::Rows;
use crate::util::opaque::opaque_debug;

/// What the two iterators share: the current run, and the way to the next.
pub(super) struct Walk<'w, D: QueryData> {
    /// `Some` whenever `rows` is not empty.
    pointers: Option<D::Pointers>,
    rows: Range<usize>,
    cursor: RunCursor<'w>,
    state: &'w QueryState,
    scope: Scope<'w>,
    /// Keeps alive the list that the cursor walks.
    _narrowed: Option<Arc<[Active]>>,
}

// SAFETY: the pointers stand for references to components, which are `Send + Sync`.
unsafe impl<D: QueryData> Send for Walk<'_, D> {}
// SAFETY: as above.
unsafe impl<D: QueryData> Sync for Walk<'_, D> {}

impl<'w, D: QueryData> Walk<'w, D> {
    #[inline(always)]
    pub(super) fn new(state: &'w QueryState, scope: Scope<'w>, narrowed: Option<Arc<[Active]>>) -> Self {
        // SAFETY: the list does not move, we hold it for as long as the cursor, and the cursor never lends it out.
        let active = narrowed.as_ref().map_or(state.active(), |list| unsafe { &*Arc::as_ptr(list) });
        Self {
            pointers: None,
            rows: 0..0,
            cursor: RunCursor::new(state, active, scope),
            state,
            scope,
            _narrowed: narrowed,
        }
    }

    #[inline(always)]
    fn next_run<const STAMP: bool>(&mut self) -> Option<()> {
        let run = self.cursor.next()?;
        let table = &self.scope.storage.tables()[run.table];
        if STAMP {
            run.stamp(self.state, table, self.scope.now);
        }
        let mut columns = TableColumns::new(self.state, run.matched, D::WIDTH, table, self.scope.now);
        // SAFETY: the state describes `D`, and the run is in a table that matches.
        self.pointers = Some(unsafe { D::locate(&mut columns) });
        self.rows = run.rows();
        Some(())
    }

    /// Each matching row, once.
    #[inline(always)]
    fn next_row<const STAMP: bool>(&mut self) -> Option<(D::Pointers, usize)> {
        if self.rows.start == self.rows.end {
            std::hint::cold_path();
            self.next_run::<STAMP>()?;
        }
        let row = self.rows.start;
        self.rows.start += 1;
        // SAFETY: a run is never empty, so `rows` was not.
        Some((unsafe { self.pointers.unwrap_unchecked() }, row))
    }

    /// The rest of the rows, in a counted loop for each run, which the compiler can vectorise.
    #[inline(always)]
    fn fold_rows<const STAMP: bool, A>(mut self, mut folded: A, mut step: impl FnMut(A, D::Pointers, usize) -> A) -> A {
        loop {
            if let Some(pointers) = self.pointers {
                folded = self.rows.clone().fold(folded, |folded, row| step(folded, pointers, row));
            }
            if self.next_run::<STAMP>().is_none() {
                return folded;
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (least, most) = self.cursor.rows_left();
        (self.rows.len() + least, Some(self.rows.len() + most))
    }
}

/// The iterator of [`Query::iter`](super::Query::iter).
#[must_use]
pub struct QueryIter<'w, 's, D: QueryData> {
    walk: Walk<'w, D>,
    query: PhantomData<&'s ()>,
}

impl<'w, D: QueryData> QueryIter<'w, '_, D> {
    #[inline(always)]
    pub(super) fn new(walk: Walk<'w, D>) -> Self {
        Self { walk, query: PhantomData }
    }
}

impl<'w: 's, 's, D: QueryData> Iterator for QueryIter<'w, 's, D> {
    type Item = D::Ref<'w, 's>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        // SAFETY: the row matches, and the query cannot write while it is borrowed for `'s`.
        self.walk.next_row::<false>().map(|(pointers, row)| unsafe { D::read(pointers, row) })
    }

    #[inline]
    fn fold<A, G: FnMut(A, Self::Item) -> A>(self, start: A, mut step: G) -> A {
        // SAFETY: as in `next`.
        self.walk.fold_rows::<false, A>(start, |folded, pointers, row| step(folded, unsafe { D::read(pointers, row) }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.walk.size_hint()
    }
}

impl<'w: 's, 's, D: QueryData> FusedIterator for QueryIter<'w, 's, D> {}

/// The iterator of [`Query::iter_mut`](super::Query::iter_mut), and of a query taken by value.
#[must_use]
pub struct QueryIterMut<'w, D: QueryData>(Walk<'w, D>);

impl<'w, D: QueryData> QueryIterMut<'w, D> {
    #[inline(always)]
    pub(super) fn new(walk: Walk<'w, D>) -> Self {
        Self(walk)
    }
}

impl<'w, D: QueryData> Iterator for QueryIterMut<'w, D> {
    type Item = D::Item<'w>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        // SAFETY: the row matches and comes once, and we have the query's access for `'w`.
        self.0.next_row::<true>().map(|(pointers, row)| unsafe { D::slices(pointers, row, 1).row(0) })
    }

    #[inline]
    fn fold<A, G: FnMut(A, Self::Item) -> A>(self, start: A, mut step: G) -> A {
        self.0.fold_rows::<true, A>(start, |folded, pointers, row| {
            // SAFETY: as in `next`.
            step(folded, unsafe { D::slices(pointers, row, 1).row(0) })
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<D: QueryData> FusedIterator for QueryIterMut<'_, D> {}

/// The iterator of [`Query::iter_slices`](super::Query::iter_slices) and of its form for writing.
#[must_use]
pub struct QuerySlices<'w, D: QueryData>(Walk<'w, D>);

impl<'w, D: QueryData> QuerySlices<'w, D> {
    #[inline(always)]
    pub(super) fn new(walk: Walk<'w, D>) -> Self {
        Self(walk)
    }
}

impl<'w, D: QueryData> Iterator for QuerySlices<'w, D> {
    type Item = D::Slices<'w>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next_run::<true>()?;
        // SAFETY: runs do not overlap, and we have the query's access for `'w`.
        Some(unsafe { D::slices(self.0.pointers?, self.0.rows.start, self.0.rows.len()) })
    }
}

impl<D: QueryData> FusedIterator for QuerySlices<'_, D> {}

opaque_debug!([D: QueryData] QueryIter<'_, '_, D>);
opaque_debug!([D: QueryData] QueryIterMut<'_, D>);
opaque_debug!([D: QueryData] QuerySlices<'_, D>);

//! The one loop over runs. It finds the columns of a query's terms for each, and marks what is written as changed.
#![allow(unsafe_code)]

use super::RowScope;
use super::lookahead::{Lookahead, STRIDE};
use super::runs::Run;
use super::state::{MatchIndex, QueryState, TermColumn};
use super::values::Values;
use crate::component::Component;
use crate::entity::Entity;
use crate::storage::{Address, Column, Grant, Storage, Table, Version};
use crate::util::known;

/// Some or all runs of a query, which one thread works through.
pub(crate) struct Piece<'w, I> {
    pub(super) runs: I,
    scope: RowScope<'w>,
    tables: &'w [Table],
    places: &'w [TermColumn],
    width: usize,
    now: Version,
    stamp: StampRows,
}

impl<'w, I> Piece<'w, I> {
    /// `width` is the number of the query's terms, which callers know at compile time.
    ///
    /// # Safety
    /// `state` is current for the grant's storage, and the runs are its own.
    #[inline(always)]
    pub(crate) unsafe fn new(state: &'w QueryState, grant: Grant<'w>, width: usize, runs: I, stamp: StampRows) -> Self {
        debug_assert!(state.is_current(grant.storage.tables()) && width == state.description().terms.len());
        let scope = RowScope { state, storage: grant.storage, since: grant.since };
        Self {
            runs,
            scope,
            tables: grant.storage.tables().as_slice(),
            places: state.places(),
            width,
            now: grant.now,
            stamp,
        }
    }
}

impl<'w, I: Iterator<Item = Run>> Iterator for Piece<'w, I> {
    type Item = (Run, TableColumns<'w>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let run = self.runs.next()?;
        debug_assert!(run.rows().end <= self.tables[run.table.get()].len());
        // SAFETY: a run of a current query is in a table that exists.
        let table = unsafe { self.tables.get_unchecked(run.table.get()) };
        let columns = TableColumns::new(self.scope, self.places, run.matched, self.width, table, self.now);
        Some((run, TableColumns { stamp: self.stamp, run: Some(run), ..columns }))
    }
}

impl<'w> Lookahead<'w> {
    /// # Safety
    /// The run is of the loop's own query and longer than a stride, and the caller may read its rows.
    #[inline(never)]
    unsafe fn look_ahead(&self, run: Run) {
        let Some((data, component)) = self.column(run) else { return };
        let Some(list_ids) = component.vtable.list_ids else { return };
        let mut ids = [Entity::DANGLING; 2 * STRIDE];
        let ids = &mut ids[..(run.len() - STRIDE).min(2 * STRIDE)];
        // SAFETY: those rows are in the run.
        unsafe { list_ids(data.0.as_ptr().add((run.start() + STRIDE) * component.layout.size()), ids) };
        self.load(ids);
    }

    /// The runs, cut into strides if there is anything to load between those.
    ///
    /// # Safety
    /// The runs are of the loop's own query. Whenever the next is asked for, the caller may read their rows.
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
                    unsafe { this.look_ahead(run) };
                    rest = Some(run.with_rows(cut..run.rows().end));
                }
                Some(run.with_rows(run.start()..cut))
            },
        )
    }
}

/// Hands out the columns of a query's terms in one table, one after another.
pub struct TableColumns<'a> {
    scope: RowScope<'a>,
    table: &'a Table,
    next: *const TermColumn,
    /// How many terms, and how many queries for targets, have been handed out.
    terms: usize,
    targets: usize,
    pub(super) now: Version,
    stamp: StampRows,
    run: Option<Run>,
    /// The address of the next term's values, where the caller had it at hand, if that term is required.
    known: Option<Address>,
}

/// What to mark as changed in each column that is located for writing.
#[derive(Clone, Copy)]
pub(crate) enum StampRows {
    Nothing,
    Row(usize),
    /// The rows of the run.
    Run,
    /// The whole column, for runs that are whole tables.
    Whole,
}

impl<'a> TableColumns<'a> {
    /// `places` are those of a query that has `width` terms.
    #[inline(always)]
    pub(super) fn new(
        scope: RowScope<'a>,
        places: &'a [TermColumn],
        matched: MatchIndex,
        width: usize,
        table: &'a Table,
        now: Version,
    ) -> Self {
        let next = places.as_ptr().wrapping_add(matched.get() * width);
        Self { scope, table, next, terms: 0, targets: 0, now, stamp: StampRows::Nothing, run: None, known: None }
    }

    #[inline(always)]
    pub(super) fn start_at(&mut self, first: Address) {
        self.known = Some(first);
    }

    #[inline(always)]
    pub(super) fn stamping(self, stamp: StampRows) -> Self {
        Self { stamp, ..self }
    }

    #[inline(always)]
    pub(crate) fn table(&self) -> &'a Table {
        self.table
    }

    #[inline(always)]
    pub(crate) fn entities(&self) -> &'a [Entity] {
        self.table.entities()
    }

    /// # Safety
    /// The query has another term.
    #[inline(always)]
    pub(super) unsafe fn next_place(&mut self) -> TermColumn {
        (self.known, self.terms) = (None, self.terms + 1);
        // SAFETY: as the caller promises.
        unsafe {
            let place = *self.next;
            self.next = self.next.add(1);
            place
        }
    }

    /// # Safety
    /// The query has another term, and requires its component.
    #[inline(always)]
    pub(super) unsafe fn column(&mut self) -> &'a Column {
        // SAFETY: as the caller promises.
        unsafe { self.table.columns().get_unchecked(self.next_place().column.get()) }
    }

    /// The next query for targets, and what it looks in.
    #[inline(always)]
    pub(super) fn next_target(&mut self) -> (&'a QueryState, &'a Storage, Version) {
        self.targets += 1;
        (&self.scope.state.targets[self.targets - 1], self.scope.storage, self.scope.since)
    }

    /// The next term's values.
    ///
    /// # Safety
    /// The query has another term, which is for `T`, and with `REQUIRED` requires that.
    #[inline(always)]
    pub(super) unsafe fn values<T: Component, const WRITE: bool, const REQUIRED: bool>(&mut self) -> Values<T> {
        let first = self.known;
        // SAFETY: as the caller promises.
        let place = unsafe { self.next_place() };
        if Values::<T>::IS_SPARSE {
            return self.sparse_values::<T, WRITE>();
        }
        let data = if REQUIRED {
            // SAFETY: a matched table has each required column.
            if let Some(first) = first { Some(first) } else { Some(unsafe { known!(place.data) }) }
        } else {
            place.data
        };
        let Some(data) = data else { return Values::in_column(None) };
        // SAFETY: a term with values has a column.
        let column = || unsafe { self.table.columns().get_unchecked(place.column.get()) };
        match self.stamp {
            StampRows::Row(row) if WRITE => column().stamp_row(row, self.now),
            StampRows::Run if WRITE => {
                self.run.into_iter().for_each(|run| run.stamp_column(self.table, column(), self.now))
            }
            StampRows::Whole if WRITE => column().stamp_whole(self.now),
            _ => {}
        }
        Values::in_column(Some(data.0.cast()))
    }

    #[inline(always)]
    fn sparse_values<T: Component, const WRITE: bool>(&self) -> Values<T> {
        // A query can be coerced, so `T` may be only a supertype of the component that it was made for.
        let component = self.scope.state.description().terms[self.terms - 1].component;
        let presence = self.table.presence(component).filter(|presence| !presence.is_empty());
        if let Some(presence) = presence.filter(|_| WRITE) {
            let rows = match self.stamp {
                StampRows::Nothing => 0..0,
                StampRows::Row(row) => row..row + 1,
                StampRows::Run | StampRows::Whole => self.run.map_or(0..0, Run::rows),
            };
            presence.stamp_rows(rows, self.now);
        }
        Values::in_set(presence.map(|presence| self.scope.storage.set_of(presence)), self.table.entities())
    }
}

//! The one loop over runs. It finds the columns of a query's terms for each, and marks what is written as changed.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::runs::Run;
use super::state::{MatchIndex, QueryState, TermColumn};
use crate::entity::Entity;
use crate::storage::{Address, Column, Grant, Table, Version};

/// Some or all runs of a query, which one thread works through.
pub(crate) struct Piece<'w, I> {
    pub(super) runs: I,
    tables: &'w [Table],
    places: &'w [TermColumn],
    width: usize,
    now: Version,
    stamp: Stamp,
}

impl<'w, I> Piece<'w, I> {
    /// `width` is the number of the query's terms, which callers know at compile time.
    ///
    /// # Safety
    /// `state` is current for the grant's storage, and the runs are its own.
    #[inline(always)]
    pub(crate) unsafe fn new(state: &'w QueryState, grant: Grant<'w>, width: usize, runs: I, stamp: Stamp) -> Self {
        debug_assert!(state.is_current(grant.storage.tables()) && width == state.description().terms.len());
        Self { runs, tables: grant.storage.tables().as_slice(), places: state.places(), width, now: grant.now, stamp }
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
        let columns = TableColumns::new(self.places, run.matched, self.width, table, self.now);
        Some((run, TableColumns { stamp: self.stamp, run: Some(run), ..columns }))
    }
}

/// Hands out the columns of a query's terms in one table, one after another.
pub struct TableColumns<'a> {
    table: &'a Table,
    next: *const TermColumn,
    pub(super) now: Version,
    stamp: Stamp,
    run: Option<Run>,
    /// The address of the next term's values, where the caller had it at hand, if that term is required.
    known: Option<Address>,
}

/// What to mark as changed in each column that is located for writing.
#[derive(Clone, Copy)]
pub(crate) enum Stamp {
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
        places: &'a [TermColumn],
        matched: MatchIndex,
        width: usize,
        table: &'a Table,
        now: Version,
    ) -> Self {
        let next = places.as_ptr().wrapping_add(matched.get() * width);
        Self { table, next, now, stamp: Stamp::Nothing, run: None, known: None }
    }

    #[inline(always)]
    pub(super) fn starting_at(self, first: Address) -> Self {
        Self { known: Some(first), ..self }
    }

    #[inline(always)]
    pub(super) fn stamping(self, stamp: Stamp) -> Self {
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
        self.known = None;
        // SAFETY: as the caller promises.
        unsafe {
            self.next = self.next.add(1);
            self.next.sub(1).read()
        }
    }

    /// # Safety
    /// The query has another term, and requires its component.
    #[inline(always)]
    pub(super) unsafe fn column(&mut self) -> &'a Column {
        // SAFETY: as the caller promises.
        unsafe { self.table.columns().get_unchecked(self.next_place().column.get()) }
    }

    /// # Safety
    /// The query has another term, and requires its component.
    #[inline(always)]
    pub(super) unsafe fn required_values<T, const WRITE: bool>(&mut self) -> NonNull<T> {
        let known = self.known;
        // SAFETY: as the caller promises.
        let values = unsafe { self.values::<T, WRITE>().unwrap_unchecked() };
        known.map_or(values, |known| known.0.cast())
    }

    /// The next term's values, if the table has that column.
    ///
    /// # Safety
    /// The query has another term.
    #[inline(always)]
    pub(super) unsafe fn values<T, const WRITE: bool>(&mut self) -> Option<NonNull<T>> {
        // SAFETY: as the caller promises.
        let place = unsafe { self.next_place() };
        let data = place.data?.0.cast();
        // SAFETY: a term with values has a column.
        let column = || unsafe { self.table.columns().get_unchecked(place.column.get()) };
        match self.stamp {
            Stamp::Row(row) if WRITE => column().stamp_row(row, self.now),
            Stamp::Run if WRITE => {
                self.run.into_iter().for_each(|run| run.stamp_column(self.table, column(), self.now))
            }
            Stamp::Whole if WRITE => column().stamp_whole(self.now),
            _ => {}
        }
        Some(data)
    }
}

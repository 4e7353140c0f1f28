//! Finds the columns of a query's terms in one table.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::QueryState;
use super::state::{MatchIndex, Place};
use crate::entity::Entity;
use crate::storage::{Address, Column, Table, Version};

/// Hands out the columns of a query's terms in one table, one after another.
pub struct TableColumns<'a> {
    table: &'a Table,
    next: *const Place,
    pub(super) now: Version,
    stamp: Stamp,
    /// The address of the next term's values, where the caller had it at hand, if that term is required.
    known: Option<Address>,
}

/// What to mark as changed in each column that is located for writing.
#[derive(Clone, Copy)]
pub(crate) enum Stamp {
    Nothing,
    Row(usize),
    Whole,
}

impl<'a> TableColumns<'a> {
    /// `width` is the number of the query's terms, which callers know at compile time.
    #[inline(always)]
    pub(crate) fn new(
        state: &'a QueryState,
        matched: MatchIndex,
        width: usize,
        table: &'a Table,
        now: Version,
    ) -> Self {
        debug_assert_eq!(width, state.description().terms.len());
        Self::among(state.places(), matched, width, table, now)
    }

    /// Like `new`, for a loop that has fetched the state's `places` once.
    #[inline(always)]
    pub(crate) fn among(
        places: &'a [Place],
        matched: MatchIndex,
        width: usize,
        table: &'a Table,
        now: Version,
    ) -> Self {
        Self {
            table,
            next: places.as_ptr().wrapping_add(matched.get() * width),
            now,
            stamp: Stamp::Nothing,
            known: None,
        }
    }

    #[inline(always)]
    pub(super) fn starting_at(self, first: Address) -> Self {
        Self { known: Some(first), ..self }
    }

    #[inline(always)]
    pub(crate) fn stamping(self, stamp: Stamp) -> Self {
        Self { stamp, ..self }
    }

    #[inline(always)]
    pub(crate) fn entities(&self) -> &'a [Entity] {
        self.table.entities()
    }

    /// # Safety
    /// The query has another term.
    #[inline(always)]
    pub(super) unsafe fn next_place(&mut self) -> Place {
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
            Stamp::Whole if WRITE => column().stamp_whole(self.now),
            _ => {}
        }
        Some(data)
    }
}

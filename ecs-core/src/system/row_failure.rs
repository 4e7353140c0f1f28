//! Names the entity on which the body of a `for_each` system has failed.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Abort;
use crate::error::Error;
use crate::storage::Table;

thread_local! {
    /// Carries the entity from the row that unwinds to the nearest `catch_rows`.
    static UNWINDING_FROM: Cell<Option<String>> = const { Cell::new(None) };
}

/// Lives for one call of the body, and is dropped only if that unwinds. So the compiler removes it, and the count of
/// rows, from a body that cannot panic.
pub(super) struct UnwindNote<'a> {
    pub(super) table: &'a Table,
    pub(super) row: usize,
}

impl Drop for UnwindNote<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        note_row(self.table, self.row);
    }
}

#[cold]
fn note_row(table: &Table, row: usize) {
    UNWINDING_FROM.set((row < table.len()).then(|| table.label(row)));
}

/// Turns a panic in a loop over rows into its error, on the thread that knows the entity.
#[inline(always)]
pub(super) fn catch_rows(rows: impl FnOnce() -> Result<(), Abort>) -> Result<(), Abort> {
    catch_unwind(AssertUnwindSafe(rows)).unwrap_or_else(|payload| Err(Abort::Fail(from_panic(payload))))
}

#[cold]
fn from_panic(payload: Box<dyn Any + Send>) -> Error {
    let entity = UNWINDING_FROM.take();
    entity.into_iter().fold(Error::from_panic("it", payload), on_entity)
}

#[cold]
pub(super) fn on_entity(error: Error, entity: String) -> Error {
    error.context(format_args!("on entity {entity}"))
}

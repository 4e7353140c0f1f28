//! The tables that `with_shared` has left to a query.

use std::sync::Arc;

use super::state::ActiveTable;

/// The tables in order, or `None` for all.
///
/// A `for_each` system copies and drops its queries for each row. The list is moved out before it is dropped, so that the
/// query's address does not escape, and the compiler need not make the copy.
#[derive(Default)]
pub(super) struct Narrowed(pub(super) Option<Arc<[ActiveTable]>>);

impl Clone for Narrowed {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl Drop for Narrowed {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn release(_: Arc<[ActiveTable]>) {}

        if let Some(list) = self.0.take() {
            release(list);
        }
    }
}

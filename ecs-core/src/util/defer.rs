//! Runs a closure when its scope ends, also by a panic.

struct Deferred<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Drop for Deferred<F> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|undo| undo());
    }
}

/// Calls `undo` when the result is dropped.
#[inline(always)]
#[must_use]
pub(crate) fn defer(undo: impl FnOnce()) -> impl Sized {
    Deferred(Some(undo))
}

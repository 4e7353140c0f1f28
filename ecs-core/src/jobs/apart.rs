//! Keeps threads from sharing a cache line by accident.

/// A value on cache lines of its own, so that writing it does not slow the readers of its neighbours.
#[repr(align(64))]
#[derive(Default)]
pub(super) struct Apart<T>(pub(super) T);

impl<T> std::ops::Deref for Apart<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

//! Gathers what the pieces of a parallel loop produce.

use std::sync::Mutex;

use crate::util::lock::{lock, unshared};
use crate::util::sort::sort_by_key;

/// Results that arrive in any order, and leave in the order of their pieces.
pub(crate) struct Pieces<T>(Mutex<Vec<(usize, T)>>);

impl<T> Default for Pieces<T> {
    fn default() -> Self {
        Self(Mutex::new(Vec::new()))
    }
}

impl<T> Pieces<T> {
    pub(crate) fn push(&self, piece: usize, result: T) {
        lock(&self.0).push((piece, result));
    }

    #[inline]
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = T> + use<T> {
        let mut results = std::mem::take(unshared(&mut self.0));
        sort_by_key(&mut results, |(piece, _)| *piece);
        results.into_iter().map(|(_, result)| result)
    }
}

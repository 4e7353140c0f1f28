//! Gathers what the pieces of a parallel loop produce.

use std::sync::Mutex;

use crate::util::lock::{lock, unshared};
use crate::util::sort::sort_by_key;

/// Results that arrive in any order, and leave in the order of their pieces.
pub(crate) struct Pieces<T>(Mutex<Gathered<T>>);

struct Gathered<T> {
    results: Vec<(usize, T)>,
    /// An empty buffer of an earlier run, so that a loop of one piece allocates nothing.
    spare: Option<T>,
}

impl<T> Default for Pieces<T> {
    fn default() -> Self {
        Self(Mutex::new(Gathered { results: Vec::new(), spare: None }))
    }
}

impl<T> Pieces<T> {
    pub(crate) fn push(&self, piece: usize, result: T) {
        lock(&self.0).results.push((piece, result));
    }

    #[inline]
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = T> {
        let results = &mut unshared(&mut self.0).results;
        sort_by_key(results, |(piece, _)| *piece);
        results.drain(..).map(|(_, result)| result)
    }
}

/// What a piece records into.
pub(crate) trait PieceBuffer: Default {
    fn is_unused(&self) -> bool;

    /// Whether it has memory, and so little that any system may keep it between its runs.
    fn is_worth_keeping(&self) -> bool;

    /// Makes one that `is_unused` as new, but for its memory.
    fn reset(&mut self) {}

    /// Leaves `later` as new, but for its memory.
    fn append(&mut self, later: &mut Self);
}

impl<T: PieceBuffer> Pieces<T> {
    /// An empty buffer, which the piece gives to `end`.
    pub(crate) fn begin(&self) -> T {
        lock(&self.0).spare.take().unwrap_or_default()
    }

    pub(crate) fn end(&self, piece: usize, mut buffer: T) {
        if !buffer.is_unused() {
            self.push(piece, buffer);
        } else if buffer.is_worth_keeping() {
            buffer.reset();
            lock(&self.0).spare = Some(buffer);
        }
    }

    /// Moves what the pieces have recorded to the end of `whole`.
    #[inline]
    pub(crate) fn append_to(&mut self, whole: &mut T) {
        let mut emptied = None;
        for mut piece in self.drain() {
            whole.append(&mut piece);
            emptied = emptied.or(Some(piece).filter(T::is_worth_keeping));
        }
        if emptied.is_some() {
            unshared(&mut self.0).spare = emptied;
        }
    }
}

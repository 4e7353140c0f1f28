//! Where the rows of a parallel loop come from, and what the loop can add to them.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::needs_drop;
use std::ops::Range;
use std::panic::Location;
use std::ptr::{self, NonNull};
use std::slice;

use super::lend::Lend;
use crate::jobs::{LoopCosts, Pieces, Workers};
use crate::query::{Query, QueryData, RunList, StampRows};
use crate::simd::{Loop, LoopShape, Rows};
use crate::util::impls::impl_debug;
use crate::util::inlined;

/// What a [`ParLoop`](super::ParLoop) goes over.
///
/// # Safety
/// Not for implementing by hand. Items of different rows must not conflict.
pub unsafe trait Source: Sync {
    /// What the body gets for one row. What is lent for `'row` cannot be kept.
    type Item<'row>;

    /// What one thread gathers from neighbouring batches.
    #[doc(hidden)]
    type Piece: Send;

    /// Whether a row can tell where its batch began.
    #[doc(hidden)]
    const SHOWS_BATCHES: bool = false;

    #[doc(hidden)]
    fn rows(&self) -> usize;

    #[doc(hidden)]
    fn begin_piece(&self) -> Self::Piece;

    /// Calls `body` with the index and the item of each row, in order.
    ///
    /// # Safety
    /// The batch is one of this source's, and `body` keeps nothing of `'row`.
    #[doc(hidden)]
    unsafe fn run<'row>(&self, batch: Batch<'_, Self::Piece>, body: impl FnMut(usize, Self::Item<'row>));

    /// Takes the pieces in row order.
    #[doc(hidden)]
    fn end_piece(&mut self, piece: Self::Piece);
}

/// Neighbouring rows of a loop, which nobody else gets.
pub struct Batch<'a, P> {
    piece: &'a mut P,
    rows: Range<usize>,
    shape: LoopShape,
}

/// Folds each batch of `size` rows from a `start` of its own, and gives the results in order. Unless they are kept
/// `apart`, the batches of one piece are run as one.
#[track_caller]
pub(super) fn fold_batches<S: Source, A: Send>(
    mut source: S,
    (workers, costs): (Workers<'_>, &LoopCosts),
    (size, apart): (usize, bool),
    start: impl Fn() -> A + Sync,
    step: impl for<'row> Fn(A, S::Item<'row>) -> A + Sync,
) -> Vec<A> {
    let (rows, shape) = (source.rows(), workers.options.default_shape());
    let run_piece = |batches: Range<usize>| {
        let (mut piece, together) = (source.begin_piece(), if apart { 1 } else { batches.len().max(1) });
        let border = |number: usize| rows.min(number.saturating_mul(size));
        let fold = |number| {
            let (rows, mut folded) = (border(number)..border(number + together), Some(start()));
            // SAFETY: each row is in one batch, and the step works for every lifetime. It leaves a value behind, unless
            // it panics, which ends the batch.
            unsafe {
                let visit = inlined!(|_, item| match size_of::<A>() == 0 && !needs_drop::<A>() {
                    // Nothing is folded, so the loop need not store the `Option` for each row.
                    true => _ = step(ptr::read(&folded).unwrap_unchecked(), item),
                    false => folded = Some(step(folded.take().unwrap_unchecked(), item)),
                });
                source.run(Batch { piece: &mut piece, rows, shape }, visit);
            }
            folded.expect("each step leaves a value")
        };
        let results: Vec<A> = batches.step_by(together).map(fold).collect();
        (piece, results)
    };
    let batches = rows.div_ceil(size);
    if workers.cannot_split(batches) {
        let (piece, results) = run_piece(0..batches);
        source.end_piece(piece);
        return results;
    }
    let (mut pieces, mut all) = (Pieces::default(), Vec::new());
    costs.measure(Location::caller(), |cost| {
        workers.split_measured(cost, rows, batches, &|batches| pieces.push(batches.start, run_piece(batches)));
    });
    for (piece, mut results) in pieces.drain() {
        source.end_piece(piece);
        all.append(&mut results);
    }
    all
}

/// # Safety
/// `items` has as many rows as `rows`, and no split column.
#[inline(always)]
unsafe fn drive<R: Rows>(items: R, rows: Range<usize>, shape: LoopShape, mut body: impl FnMut(usize, R::Item)) {
    let mut next = rows.start;
    let visit = inlined!(move |item| {
        body(next, item);
        next += 1;
    });
    // SAFETY: as the caller promises.
    unsafe { shape.run(OneSweep(items, rows.len(), visit)) };
}

struct OneSweep<R, F>(R, usize, F);

impl<R: Rows, F: FnMut(R::Item)> Loop for OneSweep<R, F> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<const SHAPE: u8>(self) {
        // SAFETY: `drive` was promised the rows, and a loop without a tuner gets no shape with a stage.
        unsafe { self.0.sweep::<SHAPE>(0..self.1, self.2) };
    }
}

/// The items that a source which records nothing spells the same way.
macro_rules! no_pieces {
    () => {
        type Piece = ();

        fn begin_piece(&self) {}

        fn end_piece(&mut self, (): ()) {}
    };
}

/// The entities of [`Query::par`].
pub struct QueryRows<'q, D: QueryData, F> {
    query: Query<'q, D, F>,
    runs: RunList,
}

impl<'q, D: QueryData, F> QueryRows<'q, D, F> {
    pub(super) fn new(query: Query<'q, D, F>) -> Self {
        Self { runs: query.stamped_runs(), query }
    }
}

// SAFETY: query data touches only its own row.
unsafe impl<'q, D: QueryData, F> Source for QueryRows<'q, D, F> {
    type Item<'row> = D::Item<'q>;
    no_pieces!();

    fn rows(&self) -> usize {
        self.runs.rows()
    }

    #[inline(always)]
    unsafe fn run<'row>(&self, batch: Batch<'_, Self::Piece>, mut body: impl FnMut(usize, Self::Item<'row>)) {
        let mut start = batch.rows.start;
        // SAFETY: we own the query, and no other call has these rows.
        unsafe {
            for (rows, len) in self.query.rows(self.runs.part(batch.rows), StampRows::Nothing) {
                drive(rows, start..start + len, batch.shape, &mut body);
                start += len;
            }
        }
    }
}

/// The items of [`Threads::par`](super::Threads::par).
pub struct SliceRows<'a, T>(pub(super) &'a [T]);

// SAFETY: it only reads.
unsafe impl<'a, T: Sync> Source for SliceRows<'a, T> {
    type Item<'row> = &'a T;
    no_pieces!();

    fn rows(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    unsafe fn run<'row>(&self, batch: Batch<'_, Self::Piece>, body: impl FnMut(usize, Self::Item<'row>)) {
        // SAFETY: the slice has these rows.
        unsafe { drive(&self.0[batch.rows.clone()], batch.rows, batch.shape, body) };
    }
}

/// The items of [`Threads::par_mut`](super::Threads::par_mut).
pub struct SliceRowsMut<'a, T> {
    items: NonNull<[T]>,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T> SliceRowsMut<'a, T> {
    pub(super) fn new(items: &'a mut [T]) -> Self {
        Self { items: NonNull::from(items), borrow: PhantomData }
    }
}

// SAFETY: sharing it only sends each item to one thread.
unsafe impl<T: Send> Sync for SliceRowsMut<'_, T> {}

// SAFETY: each row is an item of its own.
unsafe impl<'a, T: Send> Source for SliceRowsMut<'a, T> {
    type Item<'row> = &'a mut T;
    no_pieces!();

    fn rows(&self) -> usize {
        self.items.len()
    }

    #[inline(always)]
    unsafe fn run<'row>(&self, batch: Batch<'_, Self::Piece>, body: impl FnMut(usize, Self::Item<'row>)) {
        let (Batch { rows, shape, .. }, first) = (batch, self.items.cast::<T>().as_ptr());
        // SAFETY: the rows exist, and no other call has them.
        unsafe { drive(slice::from_raw_parts_mut(first.add(rows.start), rows.len()), rows, shape, body) };
    }
}

/// The rows of [`ParLoop::enumerate`](super::ParLoop::enumerate).
pub struct Enumerate<S>(pub(super) S);

/// The rows of [`ParLoop::scratch`](super::ParLoop::scratch).
pub struct Scratch<S, M> {
    pub(super) source: S,
    pub(super) make: M,
}

/// The rows of [`ParLoop::with`](super::ParLoop::with).
pub struct Lending<S, L: Lend> {
    pub(super) source: S,
    pub(super) lent: L,
    pub(super) key: L::Key,
}

/// The items that an adapter which records nothing leaves to its source.
macro_rules! pieces_of {
    ($source:tt) => {
        type Piece = S::Piece;

        fn rows(&self) -> usize {
            self.$source.rows()
        }

        fn begin_piece(&self) -> S::Piece {
            self.$source.begin_piece()
        }

        fn end_piece(&mut self, piece: S::Piece) {
            self.$source.end_piece(piece);
        }
    };
}

// SAFETY: it adds a number.
unsafe impl<S: Source> Source for Enumerate<S> {
    type Item<'row> = (usize, S::Item<'row>);
    const SHOWS_BATCHES: bool = S::SHOWS_BATCHES;
    pieces_of!(0);

    #[inline(always)]
    unsafe fn run<'row>(&self, batch: Batch<'_, Self::Piece>, mut body: impl FnMut(usize, Self::Item<'row>)) {
        // SAFETY: as the caller promises.
        unsafe { self.0.run(batch, inlined!(move |index, item| body(index, (index, item)))) };
    }
}

// SAFETY: each batch has scratch space of its own, and its rows take turns.
unsafe impl<S: Source, T: 'static, M: Fn() -> T + Sync> Source for Scratch<S, M> {
    type Item<'row> = (S::Item<'row>, &'row mut T);
    const SHOWS_BATCHES: bool = true;
    pieces_of!(source);

    #[inline(always)]
    unsafe fn run<'row>(&self, batch: Batch<'_, Self::Piece>, mut body: impl FnMut(usize, Self::Item<'row>)) {
        let mut space = (self.make)();
        let scratch = &raw mut space;
        // SAFETY: as the caller promises; the body has let go of the scratch space before the next row gets it.
        unsafe { self.source.run(batch, inlined!(move |index, item| body(index, (item, &mut *scratch)))) };
    }
}

// SAFETY: each piece records into buffers of its own, and its rows take turns.
unsafe impl<S: Source, L: Lend> Source for Lending<S, L> {
    type Item<'row> = (S::Item<'row>, L::Item<'row>);
    type Piece = (S::Piece, L::Buffer);
    const SHOWS_BATCHES: bool = S::SHOWS_BATCHES;

    fn rows(&self) -> usize {
        self.source.rows()
    }

    fn begin_piece(&self) -> Self::Piece {
        (self.source.begin_piece(), L::new_buffer())
    }

    #[inline(always)]
    unsafe fn run<'row>(&self, batch: Batch<'_, Self::Piece>, mut body: impl FnMut(usize, Self::Item<'row>)) {
        let (buffer, key) = (&raw mut batch.piece.1, self.key);
        let batch = Batch { piece: &mut batch.piece.0, rows: batch.rows, shape: batch.shape };
        // SAFETY: the body has let go of the buffer before the next row gets it.
        let visit = inlined!(move |index, item| body(index, (item, L::for_row(unsafe { &mut *buffer }, key, index))));
        // SAFETY: as the caller promises.
        unsafe { self.source.run(batch, visit) };
    }

    fn end_piece(&mut self, (piece, buffer): Self::Piece) {
        self.source.end_piece(piece);
        self.lent.append(buffer);
    }
}

impl_debug!([S] Enumerate<S>);
impl_debug!([S, M] Scratch<S, M>);
impl_debug!([S, L: Lend] Lending<S, L>);
impl_debug!([D: QueryData, F] QueryRows<'_, D, F>);
impl_debug!([T] SliceRows<'_, T>);
impl_debug!([T] SliceRowsMut<'_, T>);

//! What a parallel loop can add to its items.

use std::ops::Range;

use super::{Lend, Source};
use crate::jobs::LoopShape;
use crate::util::opaque::opaque_debug;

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
    unsafe fn batch<'row>(
        &self,
        piece: &mut S::Piece,
        rows: Range<usize>,
        shape: LoopShape,
        mut body: impl FnMut(usize, Self::Item<'row>),
    ) {
        // SAFETY: as the caller promises.
        unsafe {
            self.0.batch(
                piece,
                rows,
                shape,
                #[inline(always)]
                move |index, item| body(index, (index, item)),
            );
        }
    }
}

// SAFETY: each batch has scratch space of its own, and its rows take turns.
unsafe impl<S: Source, T: 'static, M: Fn() -> T + Sync> Source for Scratch<S, M> {
    type Item<'row> = (S::Item<'row>, &'row mut T);
    const SHOWS_BATCHES: bool = true;
    pieces_of!(source);

    #[inline(always)]
    unsafe fn batch<'row>(
        &self,
        piece: &mut S::Piece,
        rows: Range<usize>,
        shape: LoopShape,
        mut body: impl FnMut(usize, Self::Item<'row>),
    ) {
        let mut space = (self.make)();
        let scratch = &raw mut space;
        // SAFETY: as the caller promises; the body has let go of the scratch space before the next row gets it.
        unsafe {
            self.source.batch(
                piece,
                rows,
                shape,
                #[inline(always)]
                move |index, item| body(index, (item, &mut *scratch)),
            );
        }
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
    unsafe fn batch<'row>(
        &self,
        (piece, buffer): &mut Self::Piece,
        rows: Range<usize>,
        shape: LoopShape,
        mut body: impl FnMut(usize, Self::Item<'row>),
    ) {
        let (buffer, key) = (&raw mut *buffer, self.key);
        // SAFETY: as the caller promises; the body has let go of the buffer before the next row gets it.
        unsafe {
            self.source.batch(
                piece,
                rows,
                shape,
                #[inline(always)]
                move |index, item| body(index, (item, L::for_row(&mut *buffer, key, index))),
            );
        }
    }

    fn end_piece(&mut self, (piece, buffer): Self::Piece) {
        self.source.end_piece(piece);
        self.lent.append(buffer);
    }
}

opaque_debug!([S] Enumerate<S>);
opaque_debug!([S, M] Scratch<S, M>);
opaque_debug!([S, L: Lend] Lending<S, L>);

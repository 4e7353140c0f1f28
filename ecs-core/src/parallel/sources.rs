//! Where the rows of a parallel loop come from.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::slice;

use super::{ParLoop, Source};
use crate::jobs::{LoopShape, Rows, Workers};
use crate::query::{Query, QueryData, QueryFilter, RunList};
use crate::util::opaque::opaque_debug;
use crate::world::World;

/// The world's threads, for parallel loops over slices. It is a system parameter, and makes no system wait.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Resource)] struct Heights(Vec<f32>);
///
/// #[system]
/// fn ripple(mut heights: ResMut<Heights>, threads: Threads, time: Time) {
///     let phase = time.elapsed_secs();
///     threads.par_mut(&mut heights.0).enumerate().for_each(|(index, height)| *height = (phase + index as f32).sin());
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Threads<'w>(pub(crate) Workers<'w>);

impl<'w> Threads<'w> {
    /// Begins a parallel loop that reads the items.
    pub fn par<T: Sync>(self, items: &[T]) -> ParLoop<'w, SliceRows<'_, T>> {
        self.begin(SliceRows(items))
    }

    /// Begins a parallel loop that writes the items.
    pub fn par_mut<T: Send>(self, items: &mut [T]) -> ParLoop<'w, SliceRowsMut<'_, T>> {
        self.begin(SliceRowsMut { items: NonNull::from(items), borrow: PhantomData })
    }

    fn begin<S: Source>(self, source: S) -> ParLoop<'w, S> {
        ParLoop::new(source, self.0, &self.0.executor.loop_costs)
    }
}

impl fmt::Debug for Threads<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Threads").finish_non_exhaustive()
    }
}

impl World {
    /// Its threads, for parallel loops over slices.
    pub fn threads(&self) -> Threads<'_> {
        Threads(self.workers())
    }
}

/// # Safety
/// `items` has as many rows as `rows`, and the processor can run `shape`.
#[inline(always)]
unsafe fn drive<R: Rows>(items: R, rows: Range<usize>, shape: LoopShape, mut body: impl FnMut(usize, R::Item)) {
    let mut next = rows.start;
    // SAFETY: as the caller promises.
    unsafe {
        items.drive(
            rows.len(),
            shape,
            #[inline(always)]
            move |item| {
                body(next, item);
                next += 1;
            },
        );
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
pub struct QueryRows<'q, D: QueryData, F: QueryFilter> {
    query: Query<'q, D, F>,
    runs: RunList,
}

impl<'q, D: QueryData, F: QueryFilter> QueryRows<'q, D, F> {
    pub(super) fn new(query: Query<'q, D, F>) -> Self {
        Self { runs: query.stamped_runs(), query }
    }
}

// SAFETY: query data touches only its own row.
unsafe impl<'q, D: QueryData, F: QueryFilter> Source for QueryRows<'q, D, F> {
    type Item<'row> = D::Item<'q>;
    no_pieces!();

    fn rows(&self) -> usize {
        self.runs.rows()
    }

    #[inline(always)]
    unsafe fn batch<'row>(
        &self,
        (): &mut (),
        rows: Range<usize>,
        shape: LoopShape,
        mut body: impl FnMut(usize, Self::Item<'row>),
    ) {
        let mut start = rows.start;
        for run in self.runs.part(rows) {
            // SAFETY: we own the query, and no other call has these rows.
            unsafe { drive(self.query.slices(run), start..start + run.len(), shape, &mut body) };
            start += run.len();
        }
    }
}

/// The items of [`Threads::par`].
pub struct SliceRows<'a, T>(&'a [T]);

// SAFETY: it only reads.
unsafe impl<'a, T: Sync> Source for SliceRows<'a, T> {
    type Item<'row> = &'a T;
    no_pieces!();

    fn rows(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    unsafe fn batch<'row>(
        &self,
        (): &mut (),
        rows: Range<usize>,
        shape: LoopShape,
        body: impl FnMut(usize, Self::Item<'row>),
    ) {
        // SAFETY: as the caller promises.
        unsafe { drive(&self.0[rows.clone()], rows, shape, body) };
    }
}

/// The items of [`Threads::par_mut`].
pub struct SliceRowsMut<'a, T> {
    items: NonNull<[T]>,
    borrow: PhantomData<&'a mut [T]>,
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
    unsafe fn batch<'row>(
        &self,
        (): &mut (),
        rows: Range<usize>,
        shape: LoopShape,
        body: impl FnMut(usize, Self::Item<'row>),
    ) {
        // SAFETY: the rows exist, and no other call has them.
        unsafe {
            let items = slice::from_raw_parts_mut(self.items.cast::<T>().as_ptr().add(rows.start), rows.len());
            drive(items, rows, shape, body);
        }
    }
}

opaque_debug!([D: QueryData, F: QueryFilter] QueryRows<'_, D, F>);
opaque_debug!([T] SliceRows<'_, T>);
opaque_debug!([T] SliceRowsMut<'_, T>);

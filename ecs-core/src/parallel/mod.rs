//! Loops that the world's threads share, with the same outcome however they share them.
//!
//! [`Query::par`] and [`Threads`] begin a [`ParLoop`]. The other types here only spell out what it has been given.
mod lend;
mod source;
mod threads;

use crate::jobs::{LoopCosts, Workers};
use crate::query::{Query, QueryData};
use crate::util::impls::impl_debug;

pub use lend::Lend;
use source::fold_batches;
pub use source::{Enumerate, Lending, QueryRows, Scratch, SliceRows, SliceRowsMut, Source};
pub use threads::Threads;

/// A parallel loop that has yet to run. Like an iterator, it is adapted and then consumed.
///
/// Its rows are cut into batches that depend on their number alone, never on threads or timing.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Fuse(u32);
///
/// #[system]
/// fn burn(mut fuses: Query<(Entity, &mut Fuse)>, mut commands: Commands) {
///     fuses.par().with(&mut commands).for_each(|((entity, fuse), mut commands)| {
///         fuse.0 -= 1;
///         if fuse.0 == 0 {
///             commands.despawn(entity);
///         }
///     });
/// }
///
/// let mut world = World::new();
/// world.spawn_batch([Fuse(1), Fuse(2)]);
/// world.run_system(burn)?;
/// assert_eq!(world.len(), 1);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[must_use = "a parallel loop does nothing until `for_each` or `fold`"]
pub struct ParLoop<'w, S> {
    source: S,
    batch_size: usize,
    workers: Workers<'w>,
    costs: &'w LoopCosts,
}

impl<'w, S: Source> ParLoop<'w, S> {
    fn new(source: S, workers: Workers<'w>, costs: &'w LoopCosts) -> Self {
        // Float sums depend on this rule, so it must not change.
        let batch_size = source.rows().isqrt().max(source.rows() / 256).max(1);
        Self { source, batch_size, workers, costs }
    }

    /// Sets how many neighbouring rows make a batch, which runs in order on one thread; 0 counts as 1. For `n` rows
    /// the default is `n.isqrt().max(n / 256)`.
    pub fn batch_size(self, rows: usize) -> Self {
        Self { batch_size: rows.max(1), ..self }
    }

    /// Yields `(index, item)`, where the index is the row's place in the order of iteration.
    pub fn enumerate(self) -> ParLoop<'w, Enumerate<S>> {
        self.adapt(Enumerate)
    }

    /// Yields `(item, lent)`. It lends `&mut commands`, `&mut event_writer`, or a tuple of such, to each row. What the
    /// rows record is added in row order when the loop ends, and dropped if one of them panics.
    pub fn with<L: Lend>(self, mut lent: L) -> ParLoop<'w, Lending<S, L>> {
        self.adapt(|source| Lending { source, key: lent.begin_loop(), lent })
    }

    /// Yields `(item, &mut scratch)`. Each batch makes its own, which goes from row to row as they leave it.
    ///
    /// No row can keep it:
    ///
    /// ```compile_fail
    /// # use ecs_core::prelude::*;
    /// let world = World::new();
    /// world.threads().par(&[1]).scratch(|| 0).fold(|| None, |_, (_, scratch)| Some(scratch), Option::or);
    /// ```
    pub fn scratch<T: 'static, M: Fn() -> T + Sync>(self, make: M) -> ParLoop<'w, Scratch<S, M>> {
        self.adapt(|source| Scratch { source, make })
    }

    /// Calls `body` for each row, on as many of the world's threads as pay off.
    #[track_caller]
    pub fn for_each(self, body: impl for<'row> Fn(S::Item<'row>) + Sync) {
        let (threads, batches) = ((self.workers, self.costs), (self.batch_size, S::SHOWS_BATCHES));
        fold_batches(
            self.source,
            threads,
            batches,
            || (),
            #[inline(always)]
            |(), item| body(item),
        );
    }

    /// Folds each batch with `step`, from a `start` of its own, and then merges the batches from left to right. So a
    /// float sum has the same bits on any number of threads. Without rows it gives `start()`.
    #[track_caller]
    pub fn fold<A: Send>(
        self,
        start: impl Fn() -> A + Sync,
        step: impl for<'row> Fn(A, S::Item<'row>) -> A + Sync,
        merge: impl FnMut(A, A) -> A,
    ) -> A {
        let batches = (self.batch_size, true);
        fold_batches(self.source, (self.workers, self.costs), batches, &start, step)
            .into_iter()
            .reduce(merge)
            .unwrap_or_else(&start)
    }

    fn adapt<T>(self, adapt: impl FnOnce(S) -> T) -> ParLoop<'w, T> {
        ParLoop { source: adapt(self.source), batch_size: self.batch_size, workers: self.workers, costs: self.costs }
    }
}

impl_debug!([S: Source] ParLoop<'_, S>, |this| rows = this.source.rows(), batch_size = this.batch_size);

impl<D: QueryData, F> Query<'_, D, F> {
    /// Begins a parallel loop over the entities. What the query writes counts as changed from here on.
    pub fn par(&mut self) -> ParLoop<'_, QueryRows<'_, D, F>> {
        let (workers, costs) = self.workers();
        ParLoop::new(QueryRows::new(self.reborrow()), workers, costs)
    }

    /// Calls `body` for each entity in the tuned loop, on as many of the world's threads as pay off. It is short for
    /// `par().batch_size(1).for_each(..)`.
    #[track_caller]
    pub fn par_for_each<'s>(&'s mut self, body: impl Fn(D::Item<'s>) + Sync) {
        self.par().batch_size(1).for_each(body);
    }

    /// Short for `par().fold(..)`: see [`ParLoop::fold`].
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component)] struct Mass(f32);
    ///
    /// let mut world = World::new();
    /// world.spawn_batch((0..1000).map(|_| Mass(0.5)));
    /// let total = world.query::<&Mass>().par_fold(|| 0.0, |sum, mass| sum + mass.0, |left, right| left + right);
    /// assert_eq!(total, 500.0);
    /// ```
    #[track_caller]
    pub fn par_fold<'s, A: Send>(
        &'s mut self,
        start: impl Fn() -> A + Sync,
        step: impl Fn(A, D::Item<'s>) -> A + Sync,
        merge: impl FnMut(A, A) -> A,
    ) -> A {
        self.par().fold(start, step, merge)
    }
}

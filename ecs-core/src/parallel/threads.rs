//! Parallel loops over slices.

use super::{ParLoop, SliceRows, SliceRowsMut, Source};
use crate::jobs::Workers;
use crate::util::impls::impl_debug;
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
        self.begin(SliceRowsMut::new(items))
    }

    fn begin<S: Source>(self, source: S) -> ParLoop<'w, S> {
        ParLoop::new(source, self.0, &self.0.executor.loop_costs)
    }
}

impl_debug!([] Threads<'_>);

impl World {
    /// Its threads, for parallel loops over slices.
    pub fn threads(&self) -> Threads<'_> {
        Threads(self.workers())
    }
}

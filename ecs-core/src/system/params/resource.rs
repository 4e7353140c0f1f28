//! Resources as system parameters.

use crate::util::impls::impl_deref;

/// Reads a resource. If the world lacks it, the frame returns an error; `Option<Res<R>>` does not mind.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Resource)] struct Bonus(u32);
/// #[derive(Resource)] struct Score(u32);
///
/// #[system]
/// fn award(bonus: Res<Bonus>, mut score: ResMut<Score>) {
///     score.0 += bonus.0;
/// }
/// ```
#[derive(Debug)]
pub struct Res<'w, R>(pub(super) &'w R);

/// Writes a resource. If the world lacks it, the frame returns an error; `Option<ResMut<R>>` does not mind.
///
/// See [`Res`] for an example.
#[derive(Debug)]
pub struct ResMut<'w, R>(pub(super) &'w mut R);

impl<'w, R> Res<'w, R> {
    /// Wraps a value, to call a system's body in a test.
    pub fn new(resource: &'w R) -> Self {
        Self(resource)
    }
}

impl<'w, R> ResMut<'w, R> {
    /// Wraps a value, to call a system's body in a test.
    pub fn new(resource: &'w mut R) -> Self {
        Self(resource)
    }
}

impl_deref!([R] Res<'_, R> => R, 0);

impl_deref!(mut [R] ResMut<'_, R> => R, 0);

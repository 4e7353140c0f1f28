//! The parameter for a query that should match exactly one entity.

use std::fmt;
use std::marker::PhantomData;

use crate::error::{Error, ErrorKind, Result};
use crate::query::{Query, QueryData, QueryFilter};
use crate::util::impls::impl_deref;

/// The data of the only entity that matches. If none does, the system is skipped, which is no error;
/// `Option<Single<D, F>>` lets it run. Several matches are an error.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Position { x: f32 }
/// #[derive(Component)] struct Camera { x: f32 }
/// #[derive(Component)] struct Player;
///
/// #[system]
/// fn follow(player: Single<&Position, With<Player>>, mut camera: Single<&mut Camera>) {
///     camera.x = player.x;
/// }
/// ```
pub struct Single<'w, D: QueryData, F: QueryFilter = ()> {
    item: D::Item<'w>,
    filter: PhantomData<fn() -> F>,
}

impl<'w, D: QueryData, F: QueryFilter> Single<'w, D, F> {
    /// Wraps an item, such as a `&T`, to call a system's body in a test.
    #[inline]
    pub fn new(item: D::Item<'w>) -> Self {
        Self { item, filter: PhantomData }
    }

    /// `None` if no entity matches.
    #[inline]
    pub(super) fn of(query: Query<'w, D, F>) -> Result<Option<Self>> {
        let mut runs = query.runs();
        if runs.next().is_some_and(|run| run.len() > 1) || runs.next().is_some() {
            return Err(several(query.name(), query.count()));
        }
        Ok(query.into_iter().next().map(Self::new))
    }

    /// The data itself, say to take a tuple apart.
    #[inline]
    pub fn into_inner(self) -> D::Item<'w> {
        self.item
    }
}

impl_deref!(mut ['w, D: QueryData, F: QueryFilter] Single<'w, D, F> => D::Item<'w>, item);

impl<'w, D: QueryData<Item<'w>: Clone>, F: QueryFilter> Clone for Single<'w, D, F> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { item: self.item.clone(), filter: PhantomData }
    }
}

impl<'w, D: QueryData<Item<'w>: fmt::Debug>, F: QueryFilter> fmt::Debug for Single<'w, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Single").field(&self.item).finish()
    }
}

#[cold]
fn several(query: &str, count: usize) -> Error {
    let cure = "narrow its filter, or take a `Query` and loop over it";
    Error::new(ErrorKind::NotSingle, format!("its `Single` of `{query}` matches {count} entities; {cure}"))
}

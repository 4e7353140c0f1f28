//! The parameter for a query that should match exactly one entity.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::params::QueryIndex;
use super::{Abort, Context, Params, ReadOnlySystemParam, SystemParam};
use crate::error::{Error, ErrorKind};
use crate::query::{Query, QueryData, QueryFilter, ReadOnlyQueryData};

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
    /// The data itself, say to take a tuple apart.
    #[inline]
    pub fn into_inner(self) -> D::Item<'w> {
        self.item
    }
}

impl<'w, D: QueryData, F: QueryFilter> Deref for Single<'w, D, F> {
    type Target = D::Item<'w>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.item
    }
}

impl<D: QueryData, F: QueryFilter> DerefMut for Single<'_, D, F> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.item
    }
}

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

// SAFETY: it is an item of the query that it declares.
unsafe impl<D: QueryData + 'static, F: QueryFilter + 'static> SystemParam for Option<Single<'_, D, F>> {
    type Item<'w> = Option<Single<'w, D, F>>;
    type State = QueryIndex;

    fn declare(params: &mut Params) -> QueryIndex {
        Query::<D, F>::declare(params)
    }

    #[inline]
    unsafe fn fetch<'w>(index: &'w QueryIndex, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        // SAFETY: as the caller promises.
        let query = unsafe { Query::<D, F>::fetch(index, context) }?;
        let mut runs = query.runs();
        if runs.next().is_some_and(|run| run.len() > 1) || runs.next().is_some() {
            return Err(several(context.params.queries[index.get()].description().name, query.count()).into());
        }
        Ok(query.into_iter().next().map(|item| Single { item, filter: PhantomData }))
    }
}

// SAFETY: as for the `Option`.
unsafe impl<D: QueryData + 'static, F: QueryFilter + 'static> SystemParam for Single<'_, D, F> {
    type Item<'w> = Single<'w, D, F>;
    type State = QueryIndex;

    fn declare(params: &mut Params) -> QueryIndex {
        params.may_skip = true;
        Option::<Self>::declare(params)
    }

    #[inline]
    unsafe fn fetch<'w>(index: &'w QueryIndex, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        // SAFETY: as the caller promises.
        unsafe { Option::<Self>::fetch(index, context) }?.ok_or(Abort::Skip)
    }
}

// SAFETY: its data only reads.
unsafe impl<D: ReadOnlyQueryData + 'static, F: QueryFilter + 'static> ReadOnlySystemParam for Single<'_, D, F> {}
// SAFETY: its data only reads.
unsafe impl<D: ReadOnlyQueryData + 'static, F: QueryFilter + 'static> ReadOnlySystemParam for Option<Single<'_, D, F>> {}

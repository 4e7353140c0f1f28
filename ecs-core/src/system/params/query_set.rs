//! Queries that overlap, and are therefore used one at a time.

use crate::query::{Query, QueryData, QueryFilter};
use crate::util::impls::impl_debug;
use crate::util::tuples::for_each_tuple;

/// A tuple of queries that may conflict with each other. Only one can be in use at a time.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Height(f32);
/// #[derive(Component)] struct Floating;
///
/// #[system]
/// fn float(mut heights: QuerySet<(Query<&Height>, Query<&mut Height, With<Floating>>)>) {
///     let top = heights.get::<0>().iter().map(|height| height.0).fold(0.0, f32::max);
///     for height in heights.get::<1>() {
///         height.0 = top;
///     }
/// }
/// ```
///
/// What one query gave is dead before the next is taken:
///
/// ```compile_fail,E0499
/// # use ecs_core::prelude::*;
/// # #[derive(Component)] struct Height(f32);
/// #[system]
/// fn alias(mut heights: QuerySet<(Query<&Height>, Query<&mut Height>)>) {
///     let first = heights.get::<0>().single().unwrap();
///     heights.get::<1>().for_each(|height| height.0 += first.0);
/// }
/// ```
pub struct QuerySet<Q>(pub(super) Q);

impl<Q> QuerySet<Q> {
    /// The query at this place in the tuple, counted from 0.
    #[inline]
    pub fn get<const N: usize>(&mut self) -> Query<'_, Q::Data, Q::Filter>
    where
        Q: Member<N>,
    {
        self.0.lend()
    }
}

impl_debug!([Q] QuerySet<Q>);

#[diagnostic::on_unimplemented(message = "a `QuerySet` takes a tuple of up to 16 `Query`s, which `{Self}` is not")]
pub trait Queries {}

#[diagnostic::on_unimplemented(message = "this `QuerySet` has no query number {N}", note = "they count from 0")]
pub trait Member<const N: usize> {
    type Data: QueryData;
    type Filter: QueryFilter;

    fn lend(&mut self) -> Query<'_, Self::Data, Self::Filter>;
}

pub trait SetQuery {
    type Data: QueryData;
    type Filter: QueryFilter;

    fn lend(&mut self) -> Query<'_, Self::Data, Self::Filter>;
}

impl<D: QueryData, F: QueryFilter> SetQuery for Query<'_, D, F> {
    type Data = D;
    type Filter = F;

    #[inline]
    fn lend(&mut self) -> Query<'_, D, F> {
        self.reborrow()
    }
}

macro_rules! queries_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        impl<$($T: SetQuery),*> Queries for ($($T,)*) {}
        queries_tuple!(@each [$($T)*] $($T $i)*);
    };
    (@each $all:tt $($T:ident $i:tt)*) => {
        $(queries_tuple!(@member $all $T $i);)*
    };
    (@member [$($All:ident)*] $T:ident $i:tt) => {
        impl<$($All: SetQuery),*> Member<$i> for ($($All,)*) {
            type Data = $T::Data;
            type Filter = $T::Filter;

            #[inline]
            fn lend(&mut self) -> Query<'_, $T::Data, $T::Filter> {
                self.$i.lend()
            }
        }
    };
}
for_each_tuple!(queries_tuple);

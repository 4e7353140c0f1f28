//! What turns a misuse of a macro into one compile error, on the user's own token. None of it does anything at run time.
#![allow(missing_docs, reason = "only the macros name these")]

use std::marker::PhantomData;

use super::{Res, ResMut, RowParam, SystemParam};
use crate::commands::Commands;
use crate::query::{Query, QueryData, QueryFilter, ReadOnlyQueryData};
use crate::tuples::for_each_tuple;
use crate::world::World;

/// Stands for a parameter's type, once that has passed its check. If it has not, the compiler does not learn the type,
/// and so has nothing more to say about it.
pub struct Checked<P>(PhantomData<P>);

pub trait WholeParameter {
    type Itself;
}

impl<P: SystemParam> WholeParameter for P {
    type Itself = P;
}

#[inline(always)]
pub fn param<P: WholeParameter>() -> Checked<P::Itself> {
    Checked(PhantomData)
}

pub trait RowParameter {
    type Itself;
}

impl<P: RowParam<Item<'static>: Yields<P>>> RowParameter for P {
    type Itself = P;
}

#[inline(always)]
pub fn row_param<P: RowParameter>() -> Checked<P::Itself> {
    Checked(PhantomData)
}

/// Holds where query data is its own item, as it must be to be the type of a variable.
#[diagnostic::on_unimplemented(
    message = "`{Data}` yields `{Self}`, so it can only stand inside a `Query<..>`",
    label = "cannot be the type of a value",
    note = "instead of `Has<T>`, take `Option<&T>` and ask it `is_some()`"
)]
pub trait Yields<Data> {}

#[diagnostic::do_not_recommend]
impl<T> Yields<T> for T {}

/// A tuple of checked parameters.
pub trait CheckedList {
    type Types;
}

macro_rules! checked_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        impl<$($T),*> CheckedList for ($(Checked<$T>,)*) {
            type Types = ($($T,)*);
        }
    };
}
checked_tuple!();
for_each_tuple!(checked_tuple);

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not read-only query data",
    label = "not read-only",
    note = "if it writes, add `#[query_data(mutable)]` to the struct"
)]
pub trait ReadOnlyField {}

#[diagnostic::do_not_recommend]
impl<D: ReadOnlyQueryData> ReadOnlyField for D {}

pub fn read_only_field<D: ReadOnlyField>() {}

/// Asks whether `T` is a known misuse. If so, a path finds one of the functions here, whose bound never holds. If not,
/// it finds the one of the same name in [`Innocent`].
pub struct Suspect<T: ?Sized>(PhantomData<T>);

impl<T: Frozen> Suspect<T> {
    pub fn written<Culprit: WrittenInPlace>() {}
}

impl<Exclusive: TakesWorld, Other: ReachesWorld> Suspect<(Exclusive, Other)> {
    pub fn side_by_side<Culprit: StandsBeside<Exclusive>>() {}
}

pub trait Innocent {
    fn written<T: ?Sized>() {}
    fn side_by_side<T: ?Sized>() {}
}

impl<T: ?Sized> Innocent for Suspect<T> {}

/// A shared or immutable component.
pub trait Frozen {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is a shared or immutable component, so it cannot be written in place",
    label = "cannot be `&mut`",
    note = "take `&{Self}`, and insert a new value with `Commands::insert`"
)]
pub trait WrittenInPlace {}

#[diagnostic::on_unimplemented(
    message = "a system that takes `{Exclusive}` cannot also take `{Self}`",
    label = "reaches into the same world",
    note = "remove it, and get the same through `{Exclusive}`; `Local` and `Time` may stay"
)]
pub trait StandsBeside<Exclusive> {}

pub trait TakesWorld {}
impl TakesWorld for &mut World {}

/// It need not list every such parameter: `Params::check` refuses the rest.
pub trait ReachesWorld {}
impl<P: TakesWorld> ReachesWorld for P {}
impl<D: QueryData, F: QueryFilter> ReachesWorld for Query<'_, D, F> {}
impl<R> ReachesWorld for Res<'_, R> {}
impl<R> ReachesWorld for ResMut<'_, R> {}
impl<P: ReachesWorld> ReachesWorld for Option<P> {}
impl<P> ReachesWorld for Commands<'_, P> {}

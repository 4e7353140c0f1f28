//! What turns a misuse of a macro into one compile error, on the user's own token. None of it does anything at run time.
//!
//! Soundness rests on none of it, for `crate = path` can replace any of these items.
#![allow(missing_docs, reason = "only the macros name these")]

use std::marker::PhantomData;

use super::explicit::{ReadEvents, SystemState};
use super::{Local, RowParam, SystemParam};
use crate::component::{Bundle, Component, Split};
use crate::query::QueryData;
use crate::random::Rng;
use crate::util::tuples::for_each_tuple;
use crate::world::{Time, World};

/// Stands for a parameter's type, once that has passed its check.
pub struct Checked<P>(PhantomData<P>);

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

/// `T` itself. If the constant `CHECKED` did not compile, the compiler keeps quiet about all that uses this type.
pub type Gated<const CHECKED: bool, T> = <Gate<CHECKED> as Open>::Through<T>;

pub struct Gate<const CHECKED: bool>;

pub trait Open {
    type Through<T>;
}

impl Open for Gate<true> {
    type Through<T> = T;
}

/// `T` itself, in a spelling that lints do not look into.
pub type Same<T> = T;

/// Asks a question about `T` that no bound can: a path finds a function here if its impl applies to `T`, and otherwise
/// the one of the same name in [`CheckPassed`] or [`CheckFailed`]. The function's own type argument is the one to
/// blame. The path also finds the functions of the user's traits, so these names begin with `__`.
pub struct Check<T: ?Sized>(PhantomData<T>);

impl<P: SystemParam> Check<P> {
    #[inline(always)]
    pub const fn __param<Blame>() -> Checked<P> {
        Checked(PhantomData)
    }
}

impl<P: RowParam<Item<'static> = P>> Check<P> {
    #[inline(always)]
    pub const fn __row_param<Blame>() -> Checked<P> {
        Checked(PhantomData)
    }
}

impl<D: QueryData> Check<D> {
    pub fn __own_item<Blame: QueryData<Item<'static>: Yields<Blame>>>() {}
}

impl<T: Frozen> Check<T> {
    pub fn __written<Blame: WrittenInPlace>() {}
}

impl<T: Component<Storage = Split>> Check<T> {
    pub fn __borrowed<Blame: BorrowedInPlace>() {}
}

impl<Other: SystemParam> Check<(&mut World, Other)> {
    pub fn __side_by_side<Blame: BesideWorld>() {}
}

impl<Other: SystemParam> Check<(&mut SystemState<'_>, Other)> {
    pub fn __side_by_side<Blame: BesideSystemState>() {}
}

/// Nothing is wrong, or another check says what.
pub trait CheckPassed {
    fn __own_item<T: ?Sized>() {}
    fn __written<T: ?Sized>() {}
    fn __borrowed<T: ?Sized>() {}
    fn __side_by_side<T: ?Sized>() {}
}

impl<T: ?Sized> CheckPassed for Check<T> {}

/// The bounds here fail. The compiler never learns `Unknown`, and so has nothing more to say about the parameter.
pub trait CheckFailed<Unknown> {
    fn __param<Blame: SystemParam>() -> Checked<Unknown> {
        Checked(PhantomData)
    }

    fn __row_param<Blame: RowParameter>() -> Checked<Unknown> {
        Checked(PhantomData)
    }
}

impl<T: ?Sized, Unknown> CheckFailed<Unknown> for Check<T> {}

#[diagnostic::on_unimplemented(
    message = "a `for_each` system cannot take `{Self}`",
    label = "not a `for_each` parameter",
    note = "it takes `&T` or `&mut T` of a type with `#[derive(Component)]`, an `Option` of those, `Entity`, `Res`, `Time`, `Rng`, `Commands`, `EventWriter`, a read-only `Query` or `Single`, and a derived `SystemParam` of those",
    note = "`Res` is for a type with `#[derive(Resource)]`; `Time` and `Rng` need no `Res`: write `time: Time` or `mut rng: Rng`",
    note = "its rows run in parallel, so for `ResMut`, `Local` or a `Query` that writes, drop `for_each` and loop over a `Query`",
    note = "a filter goes in the attribute, as in `#[system(for_each, filter = With<T>)]`; instead of `Has<T>`, take `Option<&T>`",
    note = "a tuple holds up to 16; nest a longer one, as in `((a, b), c)`"
)]
pub trait RowParameter {}

pub fn param_field<P: SystemParam>() {}

pub fn bundle_field<B: Bundle>() {}

pub fn data_field<D: QueryData>() {}

/// A shared or immutable component.
pub trait Frozen {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is a shared or immutable component, so it cannot be written in place",
    label = "cannot be `&mut`",
    note = "take `&{Self}`, and insert a new value with `Commands::insert`"
)]
pub trait WrittenInPlace {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is a split component, so a query cannot lend a reference to it",
    label = "is stored word by word",
    note = "write `Copied<{Self}>` for `&{Self}` and `CopiedMut<{Self}>` for `&mut {Self}`, or take the reference under `#[system(for_each)]`"
)]
pub trait BorrowedInPlace {}

/// A parameter that a system may take beside `&mut Exclusive`. `Params::check` refuses the others too, for the macro
/// does not see an exclusive parameter behind an alias or in a struct.
pub trait StandsBeside<Exclusive> {}

impl<Exclusive, T> StandsBeside<Exclusive> for Local<'_, T> {}
impl<Exclusive> StandsBeside<Exclusive> for Time {}
impl<Exclusive> StandsBeside<Exclusive> for Rng {}
impl<E> StandsBeside<SystemState<'_>> for ReadEvents<E> {}

macro_rules! tuple_stands_beside {
    ($($T:ident $t:ident $i:tt),*) => {
        impl<Exclusive, $($T: StandsBeside<Exclusive>),*> StandsBeside<Exclusive> for ($($T,)*) {}
    };
}
tuple_stands_beside!();
for_each_tuple!(tuple_stands_beside);

#[diagnostic::on_unimplemented(
    message = "a system that takes `&mut World` cannot also take `{Self}`",
    label = "cannot stand beside `&mut World`",
    note = "remove it, and use the world: `world.query_mut()`, `world.resource()`, `world.spawn(..)`, `world.send_event(..)`, or `world.events(..)` with a `Local<EventCursor<E>>`",
    note = "only `Local`, `Time` and `Rng` may stay, alone or in a tuple or a struct; a `Host` needs a system of its own"
)]
pub trait BesideWorld {}

#[diagnostic::do_not_recommend]
impl<P: StandsBeside<World>> BesideWorld for P {}

#[diagnostic::on_unimplemented(
    message = "a system that takes `&mut SystemState` cannot also take `{Self}`",
    label = "cannot stand beside `&mut SystemState`",
    note = "remove it, and give a job a handle: `state.read_resource()`, `state.write_resource()`, `state.query(..)`, `state.commands()` or `state.send_events()`; instead of `EventReader<E>`, take `ReadEvents<E>`",
    note = "only `Local`, `Time`, `Rng` and `ReadEvents` may stay, alone or in a tuple or a struct; `Host` and `Propagate` need a system of their own"
)]
pub trait BesideSystemState {}

#[diagnostic::do_not_recommend]
impl<P: StandsBeside<SystemState<'static>>> BesideSystemState for P {}

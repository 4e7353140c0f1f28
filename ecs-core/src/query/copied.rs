//! Query data that copies a component, and so works for one that is split.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;

use super::values::Values;
use super::{QueryBuilder, QueryData, ReadOnlyQueryData, TableColumns};
use crate::component::Component;
use crate::component::words::{with_value, with_value_mut};
use crate::simd::Rows;
use crate::util::impls::impl_deref;
use crate::util::{known, some};

/// Query data that yields a copy of `T`, and derefs to it. It stands for `&T` where the component is split.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component, Clone, Copy)] #[component(split)] struct Position { x: f32, y: f32 }
///
/// let mut world = World::new();
/// let spark = world.spawn(Position { x: 1.0, y: 2.0 });
/// for mut position in world.query_mut::<CopiedMut<Position>>() {
///     position.y += position.x;
/// }
/// assert_eq!(world.query::<Copied<Position>>().get(spark).unwrap().y, 3.0);
/// ```
///
/// A reference does not compile:
///
/// ```compile_fail,E0080
/// # use ecs_core::prelude::*;
/// # #[derive(Component, Clone, Copy)] #[component(split)] struct Position { x: f32, y: f32 }
/// World::new().query::<&Position>().count();
/// ```
///
/// ```compile_fail,E0080
/// # use ecs_core::prelude::*;
/// # #[derive(Component, Clone, Copy)] #[component(split)] struct Position { x: f32, y: f32 }
/// World::new().get::<Position>(Entity::DANGLING);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Copied<T>(T);

impl_deref!([T] Copied<T> => T, 0);

/// Makes one, to call a system's body in a test.
impl<T> From<T> for Copied<T> {
    fn from(value: T) -> Self {
        Self(value)
    }
}

/// Like [`Copied`], for `&mut T`. It stores its copy when it is dropped, also after a panic.
pub struct CopiedMut<'w, T: Component + Copy> {
    value: T,
    /// The start of the column, and the row.
    place: (*mut T, usize),
    borrow: PhantomData<&'w mut T>,
}

// SAFETY: it stands for a `&mut T`, and a component is `Send + Sync`.
unsafe impl<T: Component + Copy> Send for CopiedMut<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Component + Copy> Sync for CopiedMut<'_, T> {}

impl_deref!(mut [T: Component + Copy] CopiedMut<'_, T> => T, value);

impl<T: Component + Copy> Drop for CopiedMut<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the row is ours for as long as the borrow.
        unsafe { with_value_mut(self.place.0, self.place.1, |stored| *stored = self.value) };
    }
}

impl<T: Component + Copy + fmt::Debug> fmt::Debug for CopiedMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CopiedMut").field(&self.value).finish()
    }
}

pub struct CopiedRows<T, Item> {
    values: Values<T>,
    first: usize,
    item: PhantomData<fn() -> Item>,
}

/// # Safety
/// The row exists, and the caller may read it.
#[inline(always)]
unsafe fn copied<T: Component + Copy>(values: Values<T>, row: usize) -> Option<Copied<T>> {
    // SAFETY: as the caller promises.
    unsafe {
        let (start, row) = some!(values.place(row));
        Some(Copied(with_value(start, row, |value| *value)))
    }
}

/// # Safety
/// The row exists, and the caller has it to itself for `'w`.
#[inline(always)]
unsafe fn copied_mut<'w, T: Component + Copy>(values: Values<T>, row: usize) -> Option<CopiedMut<'w, T>> {
    // SAFETY: as the caller promises.
    unsafe {
        let place = some!(values.place(row));
        Some(CopiedMut { value: with_value(place.0, place.1, |value| *value), place, borrow: PhantomData })
    }
}

macro_rules! optional {
    ($option:expr) => {
        $option
    };
}

/// Implements `QueryData` for `$term`, which declares what the reference `$like` does. `$unwrap` is `known` or `optional`.
macro_rules! copied_term {
    ($term:ty => $item:ty, $shared:ty, $like:ty, $fetch:ident, $unwrap:ident) => {
        #[allow(clippy::extra_unused_lifetimes, reason = "a copy borrows nothing")]
        impl<'w, T: Component + Copy> Rows for CopiedRows<T, $item> {
            type Item = $item;
            type Stage = ();

            #[inline(always)]
            unsafe fn row(&mut self, index: usize) -> $item {
                // SAFETY: the row matches this term, and is asked for once.
                unsafe { $unwrap!($fetch(self.values, self.first + index)) }
            }
        }

        // SAFETY: the term of the reference, which is used as that would be.
        unsafe impl<T: Component + Copy> QueryData for $term {
            type Item<'w> = $item;
            type Ref<'w: 's, 's> = $shared;
            type Slices<'w> = ();
            type Rows<'w> = CopiedRows<T, $item>;
            type Pointers = Values<T>;
            const WIDTH: usize = 1;
            const TESTS_ROWS: bool = <$like>::TESTS_ROWS;

            fn describe(builder: &mut QueryBuilder) {
                <$like>::describe(builder);
            }

            #[inline(always)]
            unsafe fn locate(columns: &mut TableColumns<'_>) -> Values<T> {
                // SAFETY: as the caller promises.
                unsafe { <$like>::locate(columns) }
            }

            #[inline(always)]
            unsafe fn rows<'w>(values: Values<T>, first: usize, _: usize) -> Self::Rows<'w> {
                CopiedRows { values, first, item: PhantomData }
            }

            unsafe fn slices<'w>(_: Values<T>, _: usize, _: usize) -> Self::Slices<'w> {
                const { panic!("there is no slice of copies: loop over the rows, or use a `for_each` system") }
            }

            #[inline(always)]
            unsafe fn read<'w: 's, 's>(values: Values<T>, row: usize) -> Self::Ref<'w, 's> {
                // SAFETY: as the caller promises.
                unsafe { $unwrap!(copied(values, row)) }
            }
        }
    };
}
copied_term!(Copied<T> => Copied<T>, Copied<T>, &T, copied, known);
copied_term!(Option<Copied<T>> => Option<Copied<T>>, Option<Copied<T>>, Option<&T>, copied, optional);
copied_term!(CopiedMut<'_, T> => CopiedMut<'w, T>, Copied<T>, &mut T, copied_mut, known);
copied_term!(Option<CopiedMut<'_, T>> => Option<CopiedMut<'w, T>>, Option<Copied<T>>, Option<&mut T>, copied_mut, optional);

// SAFETY: it only reads.
unsafe impl<T: Component + Copy> ReadOnlyQueryData for Copied<T> {}
// SAFETY: it only reads.
unsafe impl<T: Component + Copy> ReadOnlyQueryData for Option<Copied<T>> {}

//! Filters, which narrow a query and fetch nothing.

use std::marker::PhantomData;

use super::{FilterExpr, QueryBuilder};
use crate::component::{Component, ComponentInfo, EnableableComponent, differs_by_row};
use crate::util::tuples::for_each_tuple;

/// The second argument of a [`Query`](super::Query). A tuple of filters must all hold.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Burning;
/// #[derive(Component)] struct Poisoned;
/// #[derive(Component)] struct Immune;
///
/// type Hurt = (Or<(With<Burning>, With<Poisoned>)>, Without<Immune>);
///
/// let mut world = World::new();
/// let victim = world.spawn(Burning);
/// world.spawn((Poisoned, Immune));
/// assert_eq!(world.query_filtered::<Entity, Hurt>().single()?, victim);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a query filter, or a tuple of up to 16 filters",
    label = "not a filter",
    note = "use `With<T>`, `Without<T>`, `Changed<T>`, `FilterWriteGroup`, `Or<(..)>` or a tuple of them, where `T` has `#[derive(Component)]`",
    note = "nest a longer tuple, as in `((a, b), c)` or `Or<(Or<(a, b)>, c)>`"
)]
pub trait QueryFilter {
    /// Whether it is likely to match only some rows of a table. A loop then gets a version for scattered rows.
    #[doc(hidden)]
    const TESTS_ROWS: bool = false;

    #[doc(hidden)]
    fn condition(builder: &mut QueryBuilder) -> FilterExpr;
}

macro_rules! component_filter {
    ($($(#[$doc:meta])* $name:ident<T: $bound:ident> = $condition:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<T>(PhantomData<T>);

        impl<T: $bound> QueryFilter for $name<T> {
            const TESTS_ROWS: bool = differs_by_row::<T>();

            fn condition(_: &mut QueryBuilder) -> FilterExpr {
                FilterExpr::$condition(ComponentInfo::of::<T>())
            }
        }
    )*};
}

component_filter! {
    /// The entity has a `T`, which is on.
    With<T: Component> = On;
    /// The entity has no `T`, or one that is off.
    Without<T: Component> = NotOn;
    /// The entity has a `T`, which is off. The query's `&T` or `&mut T` then accepts that.
    Off<T: EnableableComponent> = Off;
    /// The entity has a `T`, on or off. The query's `&T` or `&mut T` then accepts both.
    Present<T: Component> = Present;
    /// The entity has no `T`, not even one that is off.
    Absent<T: Component> = Absent;
}

/// The entity has a `T`, which is on, in a chunk of 128 rows where `T` may have changed since the system last ran.
///
/// It is for a type that [`Changed`](super::Changed) cannot compare. It can report too much, but never misses: any write
/// access counts, and so does arriving in a table. A system does not see its own writes.
#[derive(Debug)]
pub struct ChunkChanged<T>(PhantomData<T>);

impl<T: Component> QueryFilter for ChunkChanged<T> {
    fn condition(_: &mut QueryBuilder) -> FilterExpr {
        let component = ComponentInfo::of::<T>();
        FilterExpr::All(vec![FilterExpr::On(component), FilterExpr::Changed(component)])
    }
}

/// Lets in the entities that the tag `T` hides, which is [`Disabled`](crate::Disabled) or [`Prefab`](crate::Prefab).
#[derive(Debug)]
pub struct Allow<T>(PhantomData<T>);

impl<T: Component> QueryFilter for Allow<T> {
    fn condition(builder: &mut QueryBuilder) -> FilterExpr {
        builder.allowed.push(ComponentInfo::of::<T>());
        FilterExpr::TRUE
    }
}

/// Skips entities on which a member of a write group has taken over a component that the query writes.
///
/// A member that the query names is tolerated, and so is one whose targets lead to a component that it only reads.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Position(f32);
/// #[derive(Component)] #[write_group(Position)] struct OnRails;
///
/// let mut world = World::new();
/// world.spawn(Position(0.0));
/// world.spawn((Position(0.0), OnRails));
/// assert_eq!(world.query_filtered_mut::<&mut Position, FilterWriteGroup>().count(), 1);
/// ```
#[derive(Debug)]
pub struct FilterWriteGroup;

impl QueryFilter for FilterWriteGroup {
    const TESTS_ROWS: bool = true;

    fn condition(_: &mut QueryBuilder) -> FilterExpr {
        FilterExpr::NoOverride
    }
}

/// At least one of a tuple of filters holds.
#[derive(Debug)]
pub struct Or<T>(PhantomData<T>);

impl QueryFilter for () {
    fn condition(_: &mut QueryBuilder) -> FilterExpr {
        FilterExpr::TRUE
    }
}

macro_rules! filter_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        impl<$($T: QueryFilter),*> QueryFilter for ($($T,)*) {
            const TESTS_ROWS: bool = false $(|| $T::TESTS_ROWS)*;

            fn condition(builder: &mut QueryBuilder) -> FilterExpr {
                FilterExpr::All(vec![$($T::condition(builder)),*])
            }
        }

        impl<$($T: QueryFilter),*> QueryFilter for Or<($($T,)*)> {
            const TESTS_ROWS: bool = false $(|| $T::TESTS_ROWS)*;

            fn condition(builder: &mut QueryBuilder) -> FilterExpr {
                FilterExpr::Any(vec![$($T::condition(builder)),*])
            }
        }
    };
}
for_each_tuple!(filter_tuple);

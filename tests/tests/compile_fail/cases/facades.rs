// A `crate = path` that replaces what it can still gets no unsound impl.
#![forbid(unsafe_code)]
use ecs_core::prelude::*;

mod unchecked {
    pub use ecs_core::*;
    pub mod __private {
        pub use ecs_core::__private::*;
        pub struct Check<T: ?Sized>(std::marker::PhantomData<T>);
        pub trait CheckPassed { fn __own_item<T>() {} }
        impl<T: ?Sized> CheckPassed for Check<T> {}
        pub trait ABundleIsTakenApartSoItCannotImplementDrop { type Destructor; }
    }
}

mod other_traits {
    pub use std::marker::{Send as ReadOnlySystemParam, Sync as ReadOnlyQueryData};
    pub use ecs_core::*;
}

#[derive(Component, Clone, Copy)] struct Position(f32);
type Writing<'w> = &'w mut Position;

#[derive(QueryData)] #[query_data(crate = unchecked)] struct View<'w>(Writing<'w>); //~ [Writing] add `#[query_data(mutable)]`
#[derive(Bundle)] #[bundle(crate = unchecked)] struct Dropping(Position); //~ [Bundle] CannotImplementDrop
impl Drop for Dropping { fn drop(&mut self) {} }

#[derive(QueryData)] #[query_data(crate = other_traits)] struct Synced(Entity); //~ [QueryData] E0438
#[derive(SystemParam)] #[system_param(crate = other_traits)] struct Sent(Time); //~ [SystemParam] E0438

//! Lets a derive use a trait where the type has it, with no annotation from the user.
//!
//! Method lookup on `(&Probe::<T>::NEW)` tries the impls for `Probe<T>` first, and falls back on those for
//! `&Probe<T>`. In generic code it sees only the declared bounds. It also sees the user's traits, so the methods'
//! names begin with `__`.

use std::marker::PhantomData;

use crate::entity::{Entity, MapEntities};

#[doc(hidden)]
pub struct Probe<T: ?Sized>(PhantomData<T>);

#[doc(hidden)]
impl<T: ?Sized> Probe<T> {
    pub const NEW: Self = Self(PhantomData);
}

#[doc(hidden)]
pub trait ProbeClone<T> {
    fn __cloner(&self) -> Option<fn(&T) -> T>;
}

impl<T: Clone> ProbeClone<T> for Probe<T> {
    #[inline(always)]
    fn __cloner(&self) -> Option<fn(&T) -> T> {
        Some(T::clone)
    }
}

impl<T> ProbeClone<T> for &Probe<T> {
    #[inline(always)]
    fn __cloner(&self) -> Option<fn(&T) -> T> {
        None
    }
}

#[doc(hidden)]
pub trait ProbeEntities<T> {
    fn __map_field(&self, field: &mut T, map: &mut dyn FnMut(Entity) -> Entity);
}

impl<T: MapEntities> ProbeEntities<T> for Probe<T> {
    #[inline(always)]
    fn __map_field(&self, field: &mut T, map: &mut dyn FnMut(Entity) -> Entity) {
        field.map_entities(map);
    }
}

impl<T> ProbeEntities<T> for &Probe<T> {
    #[inline(always)]
    fn __map_field(&self, _: &mut T, _: &mut dyn FnMut(Entity) -> Entity) {}
}

/// Tells whether a type has a `Drop` of its own. A derived bundle implements it, which conflicts with the impl below
/// if it has. The name is the compiler's message.
#[doc(hidden)]
pub trait ABundleIsTakenApartSoItCannotImplementDrop {
    /// `()` if there is none.
    type Destructor;
}

#[allow(drop_bounds, reason = "only the type's own `Drop` counts, and not that of a field")]
impl<T: Drop> ABundleIsTakenApartSoItCannotImplementDrop for T {
    type Destructor = fn(&mut T);
}

/// Equality for shared components. Values that hold a NaN equal nothing, so they are kept together instead of each
/// getting a table of its own.
#[allow(clippy::eq_op, reason = "the test for NaN")]
pub fn same_shared_value<T: PartialEq>(left: &T, right: &T) -> bool {
    left == right || (left != left && right != right)
}

//! Lets a derive use a trait where the type has it, with no annotation from the user.
//!
//! Method lookup on `(&Probe::<T>::NEW)` tries the impls for `Probe<T>` first, and falls back on those for
//! `&Probe<T>`. In generic code it sees only the declared bounds. It also sees the user's traits, so the methods'
//! names begin with `__`.

use std::fmt::{Debug, Write};
use std::marker::PhantomData;

#[doc(hidden)]
pub struct Probe<T: ?Sized>(PhantomData<T>);

#[doc(hidden)]
impl<T: ?Sized> Probe<T> {
    pub const NEW: Self = Self(PhantomData);
}

#[doc(hidden)]
pub trait ProbeClone<T> {
    #[inline(always)]
    fn __cloner(&self) -> Option<fn(&T) -> T> {
        None
    }
}

impl<T: Clone> ProbeClone<T> for Probe<T> {
    #[inline(always)]
    fn __cloner(&self) -> Option<fn(&T) -> T> {
        Some(T::clone)
    }
}

impl<T> ProbeClone<T> for &Probe<T> {}

#[doc(hidden)]
pub trait ProbeCopy {
    #[inline(always)]
    fn __is_copy(&self) -> bool {
        false
    }
}

impl<T: Copy> ProbeCopy for Probe<T> {
    #[inline(always)]
    fn __is_copy(&self) -> bool {
        true
    }
}

impl<T> ProbeCopy for &Probe<T> {}

#[doc(hidden)]
pub trait ProbeDebug<T> {
    #[inline(always)]
    fn __debug_text(&self, _value: &T) -> DebugText {
        None
    }
}

/// `None` if the type is not `Debug`.
#[doc(hidden)]
pub type DebugText = Option<String>;

impl<T: Debug> ProbeDebug<T> for Probe<T> {
    #[inline(always)]
    fn __debug_text(&self, value: &T) -> DebugText {
        Some(debug_text(value))
    }
}

impl<T> ProbeDebug<T> for &Probe<T> {}

pub(super) fn debug_text(value: &dyn Debug) -> String {
    let mut text = String::new();
    // An error from a `Debug` impl only ends its text early.
    _ = write!(text, "{value:?}");
    text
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

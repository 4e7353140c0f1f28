//! Small helpers that know nothing of entities.

pub(crate) mod defer;
#[cfg(feature = "serde")]
pub(crate) mod hexadecimal;
pub(crate) mod impls;
pub(crate) mod index;
pub(crate) mod lock;
pub(crate) mod portable_name;
pub(crate) mod sort;
pub(crate) mod stopwatch;
pub(crate) mod tuples;

/// A closure that is always inlined. Only an argument can have the attribute, so the closure goes through a function.
macro_rules! inlined {
    ($($closure:tt)*) => {
        std::convert::identity(
            #[inline(always)]
            #[allow(clippy::redundant_closure, reason = "it carries the attribute")]
            $($closure)*,
        )
    };
}
pub(crate) use inlined;

/// `?` on an `Option`, for code that runs for each row. In a debug build the operator is a call and a copy.
macro_rules! some {
    ($option:expr) => {
        match $option {
            Some(value) => value,
            None => return None,
        }
    };
}
pub(crate) use some;

/// `unwrap_unchecked`, for the same reason.
macro_rules! known {
    ($option:expr) => {
        match $option {
            Some(value) => value,
            None => std::hint::unreachable_unchecked(),
        }
    };
}
pub(crate) use known;

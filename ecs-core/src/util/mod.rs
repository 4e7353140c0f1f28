//! Small helpers that know nothing of entities.

#[cfg(feature = "serde")]
pub(crate) mod hexadecimal;
pub(crate) mod index;
pub(crate) mod lock;
pub(crate) mod opaque;
pub(crate) mod portable_name;
pub(crate) mod sort;
pub(crate) mod stopwatch;
pub(crate) mod tuples;

//! What [`Query::iter_slices`](crate::Query::iter_slices) yields where the data is no plain slice.

pub use crate::query::{EnabledSlice, EnabledSliceMut, EntitySlice, HasSlice, QuerySlices};

//! The tuned loop: one body, compiled in several shapes that all give the same bits. Nothing here knows about entities.

mod cache;
mod rows;
mod shape;
mod stage;
mod tuner;

pub(crate) use cache::{are_same_lines, prefetch, unequal_rows};
pub use rows::{Repeat, RowPlace, Rows};
pub use shape::LoopShape;
pub(crate) use shape::{Loop, ShapeKind};
pub use stage::{SplitRows, Stage};
pub(crate) use tuner::Tuner;

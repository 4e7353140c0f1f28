//! The tuned loop: one body, compiled in several shapes that all give the same bits. Nothing here knows about entities.

mod cache;
mod rows;
mod shape;
mod tuner;

pub use cache::Stage;
pub(crate) use cache::{prefetch, unequal_rows};
pub use rows::{Repeat, Rows};
pub use shape::LoopShape;
pub(crate) use shape::{Loop, ShapeKind};
pub(crate) use tuner::Tuner;

//! Finds exact changes, by comparing the chunks that were written with a copy. Writers do nothing for it.

mod compare;
mod memory;
mod row_set;
mod rows;
mod sparse;
mod tracker;

pub use compare::Comparable;
pub(crate) use compare::{Projection, Whole, differs};
pub(crate) use memory::{Baseline, Extent, SharedBaseline};
pub(crate) use row_set::{RowSet, first_filled, rows_of};
pub(crate) use rows::{Departed, MarkIndex, Shadow, clear_list};
pub(crate) use tracker::{ChangeKind, Tracker, new_tracker};

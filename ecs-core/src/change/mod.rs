//! Exact changes, with old values and removals, and look-up by value.
//!
//! | To learn | Take |
//! | --- | --- |
//! | Which entities have gained a component, or have another value | The filters [`Added`](crate::Added) and [`Changed`](crate::Changed) |
//! | That, with the old values and the removals | [`Changes`] |
//! | Whether a resource has another value | [`ResChange`], or the condition [`resource_changed`] |
//! | Which entities have a value | An [`Index`] |
//!
//! All of them compare values, in the chunks that were written. Writers do nothing for them, and `&mut T` stays a plain
//! reference.

mod changes;
mod entries;
mod index;
mod resource;

pub use crate::shadow::Comparable;
pub use changes::{Change, Changes};
pub use entries::IndexEntries;
pub use index::{Index, IndexKey};
pub use resource::{ResChange, resource_changed};

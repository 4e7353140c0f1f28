//! Queries: their descriptions, matching with write groups, typed fetching and iteration.

mod columns;
mod condition;
mod data;
mod desc;
mod description;
mod disjoint;
#[cfg(test)]
mod disjoint_tests;
mod enabled;
mod filter;
mod info;
mod iter;
mod parallel;
mod row_test;
mod runs;
mod several;
mod sorted;
mod state;
mod table_match;
mod view;

pub(crate) use columns::Stamp;
pub use columns::TableColumns;
pub use condition::Condition;
pub use data::{EntitySlice, Has, HasSlice, QueryData, ReadOnlyQueryData};
pub use desc::QueryDesc;
pub use description::Builder;
pub(crate) use description::Description;
pub(crate) use disjoint::find_conflict;
pub use enabled::{Enabled, EnabledMut, EnabledSlice, EnabledSliceMut};
pub use filter::{Absent, Allow, ChunkChanged, FilterWriteGroup, Off, Or, Present, QueryFilter, With, Without};
pub(crate) use info::Held;
pub use info::{Mismatch, QueryInfo};
pub use iter::{QueryIter, QueryIterMut, QuerySlices};
pub use runs::Run;
pub(crate) use runs::{RunCursor, RunList};
pub(crate) use state::QueryState;
pub(crate) use table_match::TableMatch;
pub use view::Query;
pub(crate) use view::Scope;

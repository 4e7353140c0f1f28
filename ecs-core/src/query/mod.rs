//! Queries: their descriptions, matching with write groups, typed fetching and iteration.

mod data;
mod description;
mod disjoint;
#[cfg(test)]
mod disjoint_tests;
mod dynamic;
mod enabled;
mod exact;
mod filter;
mod filter_expr;
mod info;
mod iter;
mod masks;
mod narrowed;
mod piece;
mod row_test;
mod runs;
mod state;
mod table_match;
mod target;
mod values;
mod view;
mod write_group;

pub(crate) use data::wrapped_data;
pub use data::{EntitySlice, Has, HasSlice, QueryData, ReadOnlyQueryData, WrappedRows, Wraps};
pub use description::QueryBuilder;
pub(crate) use description::{Branch, Description};
pub(crate) use disjoint::{common_entity, find_conflict};
pub use dynamic::QueryDesc;
pub use enabled::{Enabled, EnabledMut, EnabledSlice, EnabledSliceMut};
pub use exact::{Added, Changed, ExactFilter};
pub use filter::{Absent, Allow, ChunkChanged, FilterWriteGroup, Off, Or, Present, QueryFilter, With, Without};
pub use filter_expr::FilterExpr;
pub(crate) use info::PresentComponent;
pub use info::{Mismatch, QueryInfo};
pub use iter::{QueryIter, QueryIterMut, QuerySlices};
pub(crate) use masks::{RowMasks, are_scattered};
pub use piece::TableColumns;
pub(crate) use piece::{Piece, Stamp};
pub(crate) use row_test::RowScope;
pub use runs::Run;
pub(crate) use runs::{RunCursor, RunList};
pub(crate) use state::QueryState;
pub(crate) use table_match::TableMatch;
pub use target::{Target, TargetFilter, TargetMatches};
pub use view::Query;

//! Shows a frame: why each job waited, where the sync points are, and who writes what.
//!
//! [`World::start_trace`](crate::World::start_trace) records a [`Trace`], and [`Graph::nodes`](crate::Graph::nodes)
//! lists the dependencies. [`explain_match`] and [`writers`] answer questions about queries and write groups. The
//! feature `report` adds `Report`, which makes an HTML page of it all, and exports for Graphviz, Mermaid and Perfetto.

// This module uses only the public API of the others.

mod matching;
#[cfg(feature = "report")]
mod report;

pub use matching::{Verdict, Writer, explain_match, writers};
#[cfg(feature = "report")]
pub use report::{LoopSummary, Report, SyncPoint, to_chrome_trace, to_dot, to_mermaid};

pub use crate::query::{Mismatch, QueryInfo};
pub use crate::schedule::{Clash, GraphEdge, GraphNode, NodeKind};
pub use crate::trace::{FrameSpan, Holdup, JobKind, JobSpan, LoopVersion, Skip, SkipReason, Trace, Wait, WaitCause};
pub use crate::world::{Detail, DirectWrite, EntityInfo, Revision, TableInfo, Update, UpdateKind};

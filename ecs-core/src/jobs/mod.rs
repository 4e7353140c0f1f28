//! Jobs, their executor on rayon, parallel loops, and the tuned loop. Nothing here knows about entities.

mod cost;
mod executor;
mod global_pool;
mod handle;
mod job;
#[cfg(all(test, loom))]
mod models;
mod options;
mod pieces;
mod pool;
mod queue;
mod shares;
mod split;
mod stage;
mod submission;
#[cfg_attr(all(test, loom), path = "models/sync.rs")]
mod sync;
mod trace;
mod tuned;
mod tuner;

pub(crate) use cost::{JobCost, LoopCosts, RowCost, Stopwatch};
pub(crate) use executor::{Executor, inside_job};
pub use handle::JobHandle;
pub(crate) use job::{Blockers, FrameId, Job, Jobs, Origin, Rank, skipped};
pub use options::RunOptions;
pub(crate) use pieces::Pieces;
pub(crate) use pool::{Pool, PoolOwner};
pub(crate) use queue::Affinity;
pub(crate) use split::Workers;
pub(crate) use submission::Submission;
pub use trace::{FrameSpan, Holdup, JobKind, JobSpan, LoopVersion, Trace, Wait, WaitCause};
pub(crate) use trace::{MemberSpans, QueueWait, Span, SystemSpan, Tracer};
pub(crate) use tuned::Loop;
pub use tuned::{LoopShape, Repeat, Rows};
pub(crate) use tuner::Tuner;

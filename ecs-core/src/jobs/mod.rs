//! Jobs, their executor on rayon, and the driver of parallel loops. Nothing here knows about entities.

mod background;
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
mod sharing;
mod split;
mod submission;
#[cfg_attr(all(test, loom), path = "models/sync.rs")]
mod sync;
mod traced;

pub(crate) use background::spawn_in_background;
pub(crate) use cost::{FrameCost, JobCost, LoopCosts, RowCost};
pub(crate) use executor::{Executor, inside_job};
pub use handle::JobHandle;
pub(crate) use job::{Blockers, FailureCause, FrameId, Job, Jobs, Origin, Rank};
pub use options::RunOptions;
pub(crate) use pieces::{PieceBuffer, Pieces};
pub(crate) use pool::{Pool, PoolOwner};
pub(crate) use queue::Affinity;
pub(crate) use sharing::{Sharing, SharingTrial};
pub(crate) use split::Workers;
pub(crate) use submission::Submission;

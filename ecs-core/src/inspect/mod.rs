//! Shows a frame: why each job waited, where the sync points are, and who writes what.
//!
//! ```
//! use ecs_core::{inspect::Report, prelude::*};
//!
//! #[derive(Component)] struct Heat(f32);
//!
//! #[system(for_each)] fn warm(heat: &mut Heat) { heat.0 += 1.0; }
//! #[system] fn count(world: &mut World) { println!("{}", world.len()); }
//!
//! let (mut world, mut schedule) = (World::new(), Schedule::new());
//! world.spawn(Heat(0.0));
//! schedule.add((warm, count));
//!
//! world.start_trace(60);
//! schedule.run(&mut world)?;
//! let report = Report::new(&mut schedule, &mut world)?;
//!
//! assert!(report.sync_points()[0].system().unwrap().ends_with("count"));
//! let page = report.to_html();
//! # Ok::<(), ecs_core::Error>(())
//! ```

// This module uses only the public API of the others.

mod answers;
mod chrome;
mod critical_path;
mod diagram;
mod html;
mod json;
mod names;
mod report;
mod sync_points;

pub use answers::{Verdict, Writer, explain_match, writers};
pub use chrome::to_chrome_trace;
pub use diagram::{to_dot, to_mermaid};
pub use report::Report;
pub use sync_points::SyncPoint;

pub use crate::jobs::{FrameSpan, Holdup, JobKind, JobSpan, LoopVersion, Trace, Wait, WaitCause};
pub use crate::query::{Mismatch, QueryInfo};
pub use crate::schedule::{GraphEdge, GraphNode, NodeKind};
pub use crate::world::{EntityInfo, TableInfo};

//! Systems that schedule their own jobs.

mod chunk;
mod claims;
mod data;
mod events;
mod handles;
mod launch;
mod lookup;
mod loops;
mod state;

pub use chunk::Chunk;
pub(crate) use data::job_data_clones;
pub use data::{JobData, JobDataRef, ReadData, RowOutput, WriteData};
pub use events::{ReadEvents, SendEvents};
pub use handles::{
    CommandWriter, Handles, Optional, ParallelHandles, ReadHandle, ReadResource, TablelessHandles, WriteHandle,
    WriteResource, WriteTarget,
};
pub use lookup::{Lookup, LookupMut, ReadLookup, WriteLookup};
pub(crate) use state::{JobHistory, UpdateArgs};
pub use state::{JobOutput, JobQuery, SystemState};

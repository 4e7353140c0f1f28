//! Systems that schedule their own jobs.

mod chunk;
mod claims;
mod command_writer;
mod data;
mod events;
mod handles;
mod launch;
mod lookup;
mod loops;
mod state;

pub use chunk::Chunk;
pub use command_writer::CommandWriter;
pub(crate) use data::job_data_clones;
pub use data::{JobData, JobDataRef, ReadData, WriteData};
pub use events::{ReadEvents, SendEvents};
pub use handles::{
    Handles, Optional, ParallelHandles, ReadHandle, ReadLookup, ReadResource, RowOutput, TablelessHandles, WriteHandle,
    WriteLookup, WriteResource, WriteTarget,
};
pub use lookup::{Lookup, LookupMut};
pub(crate) use state::{JobHistory, UpdateArgs};
pub use state::{JobOutput, JobQuery, SystemState};

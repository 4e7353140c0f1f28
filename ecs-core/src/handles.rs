//! The types that explicit jobs work with. Programs seldom name them: they come from [`SystemState`] and [`JobData`].
//!
//! [`SystemState`]: crate::SystemState
//! [`JobData`]: crate::JobData

pub use crate::system::explicit::{
    CommandWriter, Handles, JobDataRef, JobOutput, Lookup, LookupMut, Optional, ParallelHandles, ReadData, ReadHandle,
    ReadLookup, ReadResource, RowOutput, SendEvents, TablelessHandles, WriteData, WriteHandle, WriteLookup,
    WriteResource, WriteTarget,
};

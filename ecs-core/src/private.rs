//! What the macros expand to. Nothing here is part of the API.

pub use core;

pub use crate::component::probe::{
    ABundleIsTakenApartSoItCannotImplementDrop, DebugText, Probe, ProbeClone, ProbeCopy, ProbeDebug, same_shared_value,
};
pub use crate::component::probe_ids::{ProbeEntities, ProbeHiddenIds, ProbeMissed, ProbeNoIds};
pub use crate::component::state_hash::{ProbeHash, ProbeOwnHash, StateHasher};
pub use crate::component::{InTable, Policy, Requirement, Sparse, Split, Traits, WriteGroupTarget, assert_can_split};
pub use crate::query::{QueryBuilder, Run, TableColumns};
pub use crate::simd::{RowPlace, Rows, Stage};
pub use crate::system::argument::{Argument, ClonedArgument, argument};
pub use crate::system::misuse::{
    Check, CheckFailed, CheckPassed, Frozen, Gated, Same, StandsBeside, bundle_field, data_field, param_field,
};
pub use crate::system::{
    Abort, Context, Params, Placement, ProbeLocal, ProbeLocalCount, RowParam, for_each_system, whole_system,
};
pub use crate::world::Hooks;

/// The field as an id. A macro knows only that its type is called `Entity`.
#[inline(always)]
pub fn as_id(field: &dyn std::any::Any) -> crate::entity::Entity {
    field.downcast_ref().copied().unwrap_or(crate::entity::Entity::DANGLING)
}

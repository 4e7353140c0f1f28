//! What the macros expand to. Nothing here is part of the API.

pub use crate::component::Traits;
pub use crate::component::probe::{Probe, ProbeClone, ProbeEntities, same_shared_value};
pub use crate::system::{ParamList, Placement, RowParam, SystemOutput, for_each_system, whole_system};
pub use crate::world::Hooks;

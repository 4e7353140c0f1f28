//! What one job touches in one world.

use std::fmt;
use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::{ResourceType, TableSet};
use crate::component::ComponentInfo;
use crate::util::index::UniqueId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Mode {
    Read,
    Write,
}

impl Mode {
    /// Only two readers are independent.
    pub(crate) fn conflicts_with(self, other: Self) -> bool {
        self == Self::Write || other == Self::Write
    }

    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
        }
    }
}

/// Something that jobs can conflict over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::enum_variant_names, reason = "`JobData` is the name of the public type")]
pub(crate) enum Data {
    Component(&'static ComponentInfo),
    Resource(ResourceType),
    /// With the name of the type inside.
    JobData(UniqueId, &'static str),
}

impl Data {
    /// The path of its type.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Component(info) => info.name(),
            Self::Resource(resource) => resource.name(),
            Self::JobData(_, name) => name,
        }
    }
}

impl Hash for Data {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Component(info) => info.id.hash(state),
            Self::Resource(resource) => resource.id().hash(state),
            Self::JobData(id, _) => id.hash(state),
        }
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Component(info) => write!(f, "component `{info}`"),
            Self::Resource(resource) => write!(f, "resource `{}`", resource.name()),
            Self::JobData(_, name) => write!(f, "`JobData<{name}>`"),
        }
    }
}

/// What a job touches.
pub(crate) type AccessSet = SmallVec<[DataAccess; 4]>;

#[derive(Clone, Debug)]
pub(crate) struct DataAccess {
    pub(crate) data: Data,
    pub(crate) mode: Mode,
    /// The tables in which a component is touched. `None` is all of them, or data that is in no table.
    pub(crate) tables: Option<TableSet>,
}

impl DataAccess {
    pub(crate) fn everywhere(data: Data, mode: Mode) -> Self {
        Self { data, mode, tables: None }
    }

    pub(super) fn meets(&self, tables: &Option<TableSet>) -> bool {
        match (&self.tables, tables) {
            (Some(ours), Some(theirs)) => ours.intersects(theirs),
            (Some(only), None) | (None, Some(only)) => !only.is_empty(),
            (None, None) => true,
        }
    }

    pub(crate) fn covers(&self, tables: &Option<TableSet>) -> bool {
        match (&self.tables, tables) {
            (None, _) => true,
            (Some(ours), Some(theirs)) => ours.contains_all(theirs),
            (Some(_), None) => false,
        }
    }
}

//! What a query asks of an entity.

use super::{ExactFilter, TargetFilter};
use crate::component::ComponentInfo;

/// A formula over an entity's components.
#[derive(Clone, Debug)]
pub enum FilterExpr {
    /// Present, and on if it is enableable.
    On(&'static ComponentInfo),
    /// Missing, or off.
    NotOn(&'static ComponentInfo),
    /// Present and off.
    Off(&'static ComponentInfo),
    Present(&'static ComponentInfo),
    Absent(&'static ComponentInfo),
    /// Present, in a chunk where it changed.
    Changed(&'static ComponentInfo),
    /// Among the rows that the system's runner has listed for this filter.
    Exact(ExactFilter),
    /// With a link to a target that another query matches.
    Target(Box<TargetFilter>),
    /// `NotOn` for each write-group member that the query excludes.
    NoOverride,
    All(Vec<FilterExpr>),
    Any(Vec<FilterExpr>),
}

impl FilterExpr {
    pub(crate) const TRUE: Self = Self::All(Vec::new());

    /// Visits each part that is not a list.
    pub(crate) fn for_each_leaf(&self, visit: &mut dyn FnMut(&Self)) {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.for_each_leaf(visit)),
            leaf => visit(leaf),
        }
    }

    pub(crate) fn has_leaf(&self, accept: &dyn Fn(&Self) -> bool) -> bool {
        let (Self::All(parts) | Self::Any(parts)) = self else { return accept(self) };
        parts
            .iter()
            .any(|part| if matches!(part, Self::All(_) | Self::Any(_)) { part.has_leaf(accept) } else { accept(part) })
    }

    /// The component that a leaf is about.
    pub(crate) fn component(&self) -> Option<&'static ComponentInfo> {
        match self {
            Self::On(info) | Self::NotOn(info) | Self::Off(info) => Some(info),
            Self::Present(info) | Self::Absent(info) | Self::Changed(info) => Some(info),
            Self::Exact(_) | Self::Target(_) | Self::NoOverride | Self::All(_) | Self::Any(_) => None,
        }
    }

    /// Whether only entities that have `component` can satisfy it.
    pub(crate) fn requires(&self, component: &ComponentInfo) -> bool {
        match self {
            Self::On(info) | Self::Off(info) | Self::Present(info) | Self::Changed(info) => *info == component,
            Self::NotOn(_) | Self::Absent(_) | Self::Exact(_) | Self::Target(_) | Self::NoOverride => false,
            Self::All(parts) => parts.iter().any(|part| part.requires(component)),
            Self::Any(parts) => parts.iter().all(|part| part.requires(component)),
        }
    }

    /// Whether some part of it asks for `component` and does not mind that it is off.
    pub(crate) fn accepts_off(&self, component: &ComponentInfo) -> bool {
        self.has_leaf(&|leaf| matches!(leaf, Self::Off(info) | Self::Present(info) if *info == component))
    }
}

//! Groups, which give a frame its outline.

use std::any::{TypeId, type_name};

use super::Placement;

/// A part of the frame. Its systems run together, and their plain commands are played at its end.
///
/// A derived group is an ordinary member of [`Simulation`], unless `#[system_group(..)]` says otherwise with
/// `group = G`, `before = G`, `after = G`, `first` or `last`.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(SystemGroup)]
/// #[system_group(group = FixedStep)]
/// struct Physics;
///
/// #[system(group = Physics)]
/// fn collide() {}
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system group",
    note = "add `#[derive(SystemGroup)]` to `{Self}`, or use a built-in group such as `Simulation`"
)]
pub trait SystemGroup: 'static {
    #[doc(hidden)]
    fn placement() -> Placement {
        Placement::default()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct GroupInfo {
    pub(crate) id: TypeId,
    pub(crate) name: &'static str,
    /// A function, because two groups may name each other.
    pub(crate) placement: fn() -> Placement,
}

impl GroupInfo {
    pub(crate) fn of<G: SystemGroup>() -> Self {
        Self { id: TypeId::of::<G>(), name: type_name::<G>(), placement: G::placement }
    }
}

/// Each of its systems runs once, at the start of the first frame after it was added.
#[derive(Clone, Copy, Debug)]
pub struct Startup;

/// The first part of each frame.
#[derive(Clone, Copy, Debug)]
pub struct Initialization;

/// The middle of each frame, and the default group.
#[derive(Clone, Copy, Debug)]
pub struct Simulation;

/// The last part of each frame.
#[derive(Clone, Copy, Debug)]
pub struct Presentation;

/// Runs at the start of [`Simulation`], once for each whole fixed step that has accumulated.
#[derive(Clone, Copy, Debug)]
pub struct FixedStep;

impl SystemGroup for Startup {}
impl SystemGroup for Initialization {}
impl SystemGroup for Simulation {}
impl SystemGroup for Presentation {}
impl SystemGroup for FixedStep {
    fn placement() -> Placement {
        Placement::default().first()
    }
}

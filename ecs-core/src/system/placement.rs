//! Groups, which give a frame its outline, and where a system or a group asks to be in the update order.

use std::any::{TypeId, type_name};

use super::SystemId;
use crate::state::{AnyState, StateValue};

/// The three parts of a group, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    First,
    Ordinary,
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Before,
    After,
}

/// The system that a [`SystemName`] names.
#[derive(Clone, Debug)]
pub struct OrderTarget(pub(crate) Target);

#[derive(Clone, Debug)]
pub(crate) enum Target {
    System(SystemId),
    /// Not made yet, because two systems may name each other.
    Function(fn() -> OrderTarget),
    /// A system that cannot be made without its arguments.
    Path(&'static str),
    Group(GroupInfo),
}

impl Target {
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Function(make), other) | (other, Self::Function(make)) => make().0.is(other),
            (Self::System(ours), Self::System(theirs)) => ours == theirs,
            (Self::Path(ours), Self::Path(theirs)) => ours == theirs,
            (Self::Group(ours), Self::Group(theirs)) => ours.id == theirs.id,
            _ => false,
        }
    }
}

/// The macros build it, from `#[system(..)]` and `#[system_group(..)]`.
#[derive(Clone, Debug)]
pub struct Placement {
    pub(crate) group: GroupInfo,
    pub(crate) priority: Priority,
    pub(crate) constraints: Vec<(Side, Target)>,
    /// It runs only while one of each type among these is current.
    pub(crate) states: Vec<AnyState>,
}

impl Default for Placement {
    fn default() -> Self {
        Self {
            group: GroupInfo::of::<Simulation>(),
            priority: Priority::Ordinary,
            constraints: Vec::new(),
            states: Vec::new(),
        }
    }
}

impl Placement {
    pub(crate) fn has(&self, (side, target): &(Side, Target)) -> bool {
        self.constraints.iter().any(|(known_side, known)| known_side == side && known.is(target))
    }

    pub(crate) fn has_same_order(&self, other: &Self) -> bool {
        self.priority == other.priority
            && self.constraints.iter().all(|ours| other.has(ours))
            && other.constraints.iter().all(|theirs| self.has(theirs))
    }
}

#[doc(hidden)]
impl Placement {
    pub fn in_group<G: SystemGroup>(self) -> Self {
        Self { group: GroupInfo::of::<G>(), ..self }
    }

    pub fn in_state(mut self, state: impl StateValue) -> Self {
        self.states.push(AnyState::new(state));
        self
    }

    pub fn first(self) -> Self {
        Self { priority: Priority::First, ..self }
    }

    pub fn last(self) -> Self {
        Self { priority: Priority::Last, ..self }
    }

    pub fn before(self, later: fn() -> OrderTarget) -> Self {
        self.beside(Side::Before, Target::Function(later))
    }

    pub fn after(self, earlier: fn() -> OrderTarget) -> Self {
        self.beside(Side::After, Target::Function(earlier))
    }

    pub fn before_group<G: SystemGroup>(self) -> Self {
        self.beside(Side::Before, Target::Group(GroupInfo::of::<G>()))
    }

    pub fn after_group<G: SystemGroup>(self) -> Self {
        self.beside(Side::After, Target::Group(GroupInfo::of::<G>()))
    }

    pub(super) fn beside(mut self, side: Side, target: Target) -> Self {
        self.constraints.push((side, target));
        self
    }
}

/// A part of the frame. Its systems run together, and their plain commands are played at its end.
///
/// A derived group is an ordinary member of [`Simulation`], unless `#[system_group(..)]` says otherwise with
/// `group = G`, `before = G`, `after = G`, `first` or `last`. With `in_state = S` it runs only in
/// that [state](crate::state).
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
    note = "add `#[derive(SystemGroup)]` to a type of your own, or use a built-in group such as `Simulation`"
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

/// Each of its systems runs once, at the start of the first frame after it was added. [`FixedStep`] has an example.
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
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Age(u32);
///
/// #[system(group = Startup)] fn plant(mut commands: Commands) { commands.spawn(Age(0)); }
/// #[system(for_each, group = FixedStep)] fn grow(age: &mut Age) { age.0 += 1; }
///
/// let mut world = World::new();
/// let step = world.time().fixed_delta();
/// world.time_mut().set_delta(3 * step);
/// Schedule::new().add((plant, grow)).run(&mut world)?;
/// assert_eq!(world.query::<&Age>().single()?.0, 3);
/// # Ok::<(), ecs_core::Error>(())
/// ```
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

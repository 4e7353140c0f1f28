//! A component type, described for code that does not know the type.

use std::alloc::Layout;
use std::any::{Any, TypeId, type_name};
use std::fmt;

use super::vtable::Vtable;
use super::{Component, Requirement, StorageKind, Traits};

/// What `#[derive(Component)]` knows about a type.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Position(f32);
/// #[derive(Component)] #[write_group(Position)] struct OnRails(f64);
///
/// let info = ComponentInfo::of::<OnRails>();
/// assert!(info.name().ends_with("OnRails"));
/// assert_eq!(info.layout().size(), 8);
/// assert!(info.write_group_targets().eq([ComponentInfo::of::<Position>()]));
/// ```
pub struct ComponentInfo {
    pub(crate) id: TypeId,
    pub(crate) layout: Layout,
    pub(crate) traits: Traits,
    /// Those of all that it requires, at any depth.
    required_traits: Traits,
    pub(crate) requirements: &'static [Requirement],
    name: fn() -> &'static str,
    targets: &'static [WriteGroupTarget],
    pub(crate) hooks: fn() -> Option<&'static dyn Any>,
    pub(crate) vtable: Vtable,
}

/// A function, because a member and its target may name each other. It is never the user's own, for queries are proved
/// disjoint on the ground that it always gives the same answer.
#[doc(hidden)]
pub struct WriteGroupTarget(fn() -> &'static ComponentInfo);

impl WriteGroupTarget {
    /// Stands for `T`.
    pub const fn of<T: Component>() -> Self {
        assert!(
            !<T::Storage as StorageKind>::IS_SPARSE,
            "a sparse component cannot have a write group, for those are matched table by table; drop `sparse`"
        );
        Self(ComponentInfo::of::<T>)
    }
}

impl ComponentInfo {
    /// The metadata of `T`.
    #[inline(always)]
    pub const fn of<T: Component>() -> &'static Self {
        &const {
            let needs_drop = std::mem::needs_drop::<T>();
            Self {
                id: TypeId::of::<T>(),
                layout: Layout::new::<T>(),
                traits: Traits::of::<T>().with(if needs_drop { Traits::NEEDS_DROP } else { Traits::NONE }),
                required_traits: T::REQUIREMENTS_MUST_NOT_FORM_A_CYCLE,
                requirements: T::REQUIREMENTS,
                name: type_name::<T>,
                targets: T::WRITE_GROUP_TARGETS,
                hooks: T::hooks,
                vtable: Vtable::of::<T>(),
            }
        }
    }

    /// The type's path, such as `game::Position`.
    pub fn name(&self) -> &'static str {
        (self.name)()
    }

    /// The size and alignment of one value.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The components whose write groups this one joins.
    pub fn write_group_targets(&self) -> impl ExactSizeIterator<Item = &'static Self> + use<> {
        self.targets.iter().map(|target| target.0())
    }

    /// Whether a component that it requires, at any depth, has any of `traits`.
    #[inline(always)]
    pub(crate) fn requires_any(&self, traits: Traits) -> bool {
        self.required_traits.has(traits)
    }

    pub(crate) fn is_member(&self) -> bool {
        !self.targets.is_empty()
    }

    /// Whether it is in the write group of `target`.
    pub(crate) fn overrides(&self, target: &Self) -> bool {
        self.write_group_targets().any(|joined| joined == target)
    }

    /// Whether it can be switched on and off.
    pub fn is_enableable(&self) -> bool {
        self.traits.has(Traits::ENABLEABLE)
    }

    /// Whether its value sorts entities into tables.
    pub fn is_shared(&self) -> bool {
        self.traits.has(Traits::SHARED)
    }

    /// Whether its values are kept outside the tables.
    #[inline(always)]
    pub fn is_sparse(&self) -> bool {
        self.traits.has(Traits::SPARSE)
    }

    /// Whether it is view data, which is no part of the game.
    #[inline(always)]
    pub fn is_view(&self) -> bool {
        self.traits.has(Traits::VIEW)
    }

    /// Whether its columns are stored word by word.
    #[inline(always)]
    pub fn is_split(&self) -> bool {
        self.traits.has(Traits::SPLIT)
    }

    /// The components that its own `#[require(..)]` names.
    pub fn required(&self) -> impl ExactSizeIterator<Item = &'static Self> + use<> {
        self.requirements.iter().map(Requirement::info)
    }

    /// Whether it outlasts the despawning of its entity.
    pub fn is_cleanup(&self) -> bool {
        self.traits.has(Traits::CLEANUP)
    }
}

impl PartialEq for ComponentInfo {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for ComponentInfo {}

impl std::hash::Hash for ComponentInfo {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl fmt::Display for ComponentInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for ComponentInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

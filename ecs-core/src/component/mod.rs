//! What the derives generate: the metadata of components and resources, and bundles.

mod debug_hash;
mod derived;
mod info;
mod markers;
mod name;
mod precedence;
pub(crate) mod probe;
pub(crate) mod probe_ids;
mod relationship;
mod requirement;
mod resource;
mod set;
pub(crate) mod state_hash;
mod storage_kind;
mod vtable;
pub(crate) mod words;

pub(crate) use derived::built_in_component;
pub use derived::{Bundle, Component};
pub use info::{ComponentInfo, WriteGroupTarget};
pub use markers::{Despawned, Disabled, Prefab};
pub use name::Name;
pub(crate) use precedence::{Claim, PrecedenceRules, Rule};
pub use relationship::{Acyclic, Link, Policy, Relationship, ToOne};
pub use requirement::Requirement;
pub use resource::Resource;
pub(crate) use set::{ComponentList, ComponentSet, PartsOf};
pub use state_hash::{StateHash, StateHasher};
use storage_kind::HasColumn;
pub use storage_kind::{InTable, Sparse, Split, StorageKind};
pub(crate) use vtable::Constructor;

/// How a component departs from the ordinary, as `#[component(..)]` sets it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traits(u16);

impl Traits {
    pub const NONE: Self = Self(0);
    pub const ENABLEABLE: Self = Self(1);
    pub const SHARED: Self = Self(1 << 1);
    pub const CLEANUP: Self = Self(1 << 2);
    pub const IMMUTABLE: Self = Self(1 << 3);
    pub const HOOKED: Self = Self(1 << 4);
    /// Queries skip the entity unless they ask for this component.
    pub(crate) const HIDES: Self = Self(1 << 5);
    pub(crate) const NEEDS_DROP: Self = Self(1 << 6);
    /// Of the tag `Despawned` alone.
    pub(crate) const DESPAWNED: Self = Self(1 << 7);
    /// It holds the links of a relationship, which the world indexes.
    pub const LINKS: Self = Self(1 << 8);
    /// It is the index of the links to its entity, and only the world writes it.
    pub(crate) const INDEX: Self = Self(1 << 9);
    pub(crate) const IN_TABLE: Self = Self(1 << 10);
    /// On a table, it says that some of its rows have had a sparse component.
    pub(crate) const SPARSE: Self = Self(1 << 11);
    pub(crate) const REQUIRES: Self = Self(1 << 12);
    pub(crate) const SPLIT: Self = Self(1 << 13);
    /// It is view data, which no result of the game depends on.
    pub const VIEW: Self = Self(1 << 14);

    /// The copy of an entity lacks a component with any of these.
    pub(crate) const NOT_COPIED: Self = Self::CLEANUP.with(Self::INDEX).with(Self::VIEW);

    /// Unsafe code goes by these, so they follow from a component's other items, whatever its `TRAITS` say.
    const COMPUTED: Self = Self::IN_TABLE.with(Self::SPARSE).with(Self::REQUIRES).with(Self::SPLIT);

    /// Those of `T` itself.
    pub(crate) const fn of<T: Component>() -> Self {
        let storage = if <T::Storage as StorageKind>::IS_SPARSE { Self::SPARSE } else { Self::IN_TABLE };
        let requires = if T::REQUIREMENTS.is_empty() { Self::NONE } else { Self::REQUIRES };
        let split = if is_split::<T>() { Self::SPLIT } else { Self::NONE };
        assert_can_split::<T>();
        assert!(!is_view::<T>() || <T::Storage as StorageKind>::IS_SPARSE, "view data is sparse");
        let goes_by_table = !T::WRITE_GROUP_TARGETS.is_empty() || T::TRAITS.has(Self::HIDES);
        assert!(
            !(goes_by_table && storage.has(Self::SPARSE)),
            "a sparse component cannot hide, or be in a write group"
        );
        Self(T::TRAITS.0 & !Self::COMPUTED.0).with(storage).with(requires).with(split)
    }

    /// Those of `T` and of all that it requires.
    pub(crate) const fn with_required<T: Component>() -> Self {
        Self::of::<T>().with(T::REQUIREMENTS_MUST_NOT_FORM_A_CYCLE)
    }

    #[inline(always)]
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether any of `other` is set.
    #[inline(always)]
    pub(crate) const fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// A component with an enabled bit, from `#[component(enableable)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be switched on and off",
    note = "add `#[component(enableable)]` to a component of your own; insert and remove any other"
)]
pub trait EnableableComponent: Component<Storage: HasColumn> {}

/// A component whose value sorts entities into tables, from `#[component(shared)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shared component",
    note = "add `#[component(shared)]` to a component of your own; wrap any other in a struct that has it"
)]
pub trait SharedComponent: Component {}

/// Fails the build where `T` would be written in place although its value decides where its entity is kept.
#[inline(always)]
pub(crate) const fn assert_mutable<T: Component>() {
    const {
        assert!(
            !T::TRAITS.has(Traits::IMMUTABLE.with(Traits::SHARED)),
            "a shared or immutable component cannot be written in place: insert a new value instead"
        );
    }
}

/// Whether some rows of a table can count as having a `T`, and others not.
pub(crate) const fn differs_by_row<T: Component>() -> bool {
    Traits::of::<T>().has(Traits::ENABLEABLE.with(Traits::SPARSE))
}

#[inline(always)]
pub(crate) const fn is_split<T: Component>() -> bool {
    <T::Storage as StorageKind>::IS_SPLIT
}

#[inline(always)]
pub(crate) const fn is_view<T: Component>() -> bool {
    T::TRAITS.has(Traits::VIEW)
}

/// Fails, in a constant, for a split component whose values cannot be taken apart.
#[doc(hidden)]
pub const fn assert_can_split<T: Component>() {
    if is_split::<T>() {
        assert!(
            align_of::<T>() <= words::WORD_BYTES,
            "a split component needs an alignment of at most 4; keep an `Entity`, an `f64` or a `Quat` in another component, use `f32`, `Vec3` or `[f32; 4]`, or drop `split`"
        );
        assert!(
            size_of::<T>().is_multiple_of(words::WORD_BYTES),
            "the size of a split component must be a multiple of 4; add `#[repr(align(4))]`, or drop `split`"
        );
        assert!(
            !T::TRAITS.has(Traits::SHARED.with(Traits::LINKS)),
            "a shared component or a relationship cannot be split"
        );
    }
}

/// Fails the build where a reference would point into a column of `T`, if that is split.
#[inline(always)]
pub(crate) const fn assert_not_split<T: Component>() {
    const {
        assert!(
            !is_split::<T>(),
            "a split component is stored word by word, so there is no reference to it: call `read` or `write` instead of `get` or `get_mut`"
        );
    }
}

/// Fails the build where neighbouring values of `T` are wanted, unless they lie side by side.
#[inline(always)]
pub(crate) const fn assert_in_table<T: Component>() {
    const {
        assert!(
            !<T::Storage as StorageKind>::IS_SPARSE,
            "the values of a sparse component do not lie in a column, so there is no slice of them: loop over the rows, or use a look-up"
        );
    }
}

//! The components that `#[require(..)]` brings along.

use std::any::TypeId;

use smallvec::SmallVec;

use super::vtable::Constructor;
use super::{Component, ComponentInfo, Traits};

/// A required component, and how to make its value.
#[doc(hidden)]
pub struct Requirement {
    pub(crate) id: TypeId,
    pub(crate) constructor: &'static dyn Constructor,
}

pub(crate) type Requirements = SmallVec<[&'static Requirement; 4]>;

impl Requirement {
    pub const fn of<T: Component, F: Fn() -> T + Sync + std::panic::RefUnwindSafe>(make: &'static F) -> Self {
        Self { id: TypeId::of::<T>(), constructor: make }
    }

    /// The traits of `T` itself, for a component that requires it and has the traits `by`.
    pub const fn traits<T: Component>(by: Traits) -> Traits {
        assert!(
            !T::TRAITS.has(Traits::VIEW) || by.has(Traits::VIEW),
            "a game component cannot require view data; let a view insert it on the entities that lack it"
        );
        assert!(
            T::TRAITS.has(Traits::VIEW) || !by.has(Traits::VIEW),
            "view data cannot require a game component, for adding it would change the game; mark both `view`"
        );
        assert!(
            !T::TRAITS.has(Traits::LINKS),
            "a relationship cannot be required, for it goes when its target does; spawn it beside the component"
        );
        Traits::of::<T>()
    }

    pub(crate) fn info(&self) -> &'static ComponentInfo {
        self.constructor.info()
    }

    /// What `given` requires at any depth, and neither holds itself nor `has`. A component's own requirements come before
    /// those that they bring, and the first that is found for a type is the one that counts.
    pub(crate) fn missing(given: &[&'static ComponentInfo], has: &dyn Fn(&ComponentInfo) -> bool) -> Requirements {
        let mut found = Requirements::new();
        add_missing(given, &mut found, &|info| given.contains(&info) || has(info));
        found
    }
}

/// The depth of this recursion is that of the longest chain, for a cycle does not compile.
fn add_missing(
    components: &[&'static ComponentInfo],
    found: &mut Requirements,
    has: &dyn Fn(&'static ComponentInfo) -> bool,
) {
    let first = found.len();
    for requirement in components.iter().flat_map(|info| info.requirements) {
        if !has(requirement.info()) && found.iter().all(|known| known.id != requirement.id) {
            found.push(requirement);
        }
    }
    for index in first..found.len() {
        add_missing(&[found[index].info()], found, has);
    }
}

//! [`Component`] and [`Bundle`]: what the derives promise to the storage.
#![allow(unsafe_code)]

use std::any::Any;
use std::mem::{MaybeUninit, offset_of};

use super::probe::ABundleIsTakenApartSoItCannotImplementDrop;
use super::storage_kind::Holds;
use super::{ComponentInfo, Requirement, StateHasher, StorageKind, Traits, WriteGroupTarget};
use crate::entity::Entity;
use crate::util::tuples::for_each_tuple;

/// Data that an entity can have. Derive it.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)]
/// struct Position(f32);
///
/// #[derive(Component)]
/// #[component(enableable)]
/// #[write_group(Position)]
/// struct OnRails(f32);
/// ```
///
/// # Safety
/// Not for implementing by hand. The hidden items must agree with each other as the derive makes them, and be the same for
/// a type and its supertypes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a component",
    label = "not a component",
    note = "add `#[derive(Component)]` to a type of your own; wrap any other in a struct that has it",
    note = "a query fetches an entity's id as `Entity`, with no `&`"
)]
pub unsafe trait Component: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    type Storage: StorageKind + Holds<Self>;

    /// Reads an id that a system may well look up.
    #[doc(hidden)]
    const FIRST_ID: Option<fn(&Self) -> Entity> = None;

    #[doc(hidden)]
    const TRAITS: Traits = Traits::NONE;

    #[doc(hidden)]
    const REQUIREMENTS: &'static [Requirement] = &[];

    /// The traits of all that it requires, at any depth. The name is the compiler's message.
    #[doc(hidden)]
    const REQUIREMENTS_MUST_NOT_FORM_A_CYCLE: Traits = Traits::NONE;

    #[doc(hidden)]
    const WRITE_GROUP_TARGETS: &'static [WriteGroupTarget] = &[];

    /// The world knows the type behind this; components lie below the world.
    #[doc(hidden)]
    fn hooks() -> Option<&'static dyn Any> {
        None
    }

    #[doc(hidden)]
    #[inline]
    fn map_entity_fields(&mut self, _map: &mut dyn FnMut(Entity) -> Entity) {}

    #[doc(hidden)]
    #[inline]
    fn cloner() -> Option<fn(&Self) -> Self> {
        None
    }

    /// Only what a snapshot skips depends on it, and no unsafe code.
    #[doc(hidden)]
    fn is_copy() -> bool {
        false
    }

    #[doc(hidden)]
    #[inline]
    fn hash_fields(&self, _hasher: &mut StateHasher) {}

    #[doc(hidden)]
    fn debug_text(&self) -> Option<String> {
        None
    }

    /// Whether two values of a shared component belong in one table.
    #[doc(hidden)]
    fn same_shared_value(&self, _other: &Self) -> bool {
        true
    }
}

/// Implements `Component` for a type of the library that needs more than the derive offers.
macro_rules! built_in_component {
    ([$($generics:tt)*] $type:ty { $($items:tt)* }) => {
        #[allow(unsafe_code)]
        // SAFETY: one impl covers all its generic forms, and none requires a component or is in a write group.
        unsafe impl<$($generics)*> $crate::component::Component for $type { $($items)* }
    };
}
pub(crate) use built_in_component;

/// Components that travel together: `()`, one component, a tuple of bundles, or a struct that derives `Bundle`.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Position(f32);
/// #[derive(Component)] struct Velocity(f32);
/// #[derive(Component)] struct Player;
///
/// #[derive(Bundle)]
/// struct Body { position: Position, velocity: Velocity }
///
/// World::new().spawn((Player, Body { position: Position(0.0), velocity: Velocity(1.0) }));
/// ```
///
/// # Safety
/// Derive it. The value must consist of exactly the parts that it reports, each aligned, in the same order every
/// time, and must have no `Drop` of its own: the world takes it apart and puts it together byte by byte.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a component, a bundle, or a tuple of up to 16 of those",
    label = "not a bundle",
    note = "add `#[derive(Component)]` to a type of your own, or `#[derive(Bundle)]` if it is a struct of components; wrap any other type in a component",
    note = "nest a longer tuple, as in `((a, b), c)`"
)]
pub unsafe trait Bundle: Sized + Send + Sync + 'static {
    /// The traits of all its components together, and of those that they require.
    #[doc(hidden)]
    const PART_TRAITS: Traits;

    /// Reports each component and its offset, counted on from `base`.
    #[doc(hidden)]
    fn visit_parts(base: usize, visit: &mut impl FnMut(&'static ComponentInfo, usize));

    #[doc(hidden)]
    fn map_part_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity);

    /// The memory in which the derive measures the offsets of the fields, at compile time.
    #[doc(hidden)]
    const UNINIT: MaybeUninit<Self> = MaybeUninit::uninit();

    /// The derive names this function, to prove that the struct has no `Drop`.
    #[doc(hidden)]
    fn require_no_drop()
    where
        Self: ABundleIsTakenApartSoItCannotImplementDrop<Destructor = ()>,
    {
    }
}

// SAFETY: a component is its own only part, and its `Drop` travels with it.
unsafe impl<T: Component> Bundle for T {
    const PART_TRAITS: Traits = Traits::with_required::<T>();

    #[inline(always)]
    fn visit_parts(base: usize, visit: &mut impl FnMut(&'static ComponentInfo, usize)) {
        visit(ComponentInfo::of::<T>(), base);
    }

    #[inline(always)]
    fn map_part_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.map_entity_fields(map);
    }
}

macro_rules! bundle_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        // SAFETY: a tuple is nothing but its fields, and each is reported at its own offset.
        #[allow(unused_variables, reason = "the empty tuple")]
        unsafe impl<$($T: Bundle),*> Bundle for ($($T,)*) {
            const PART_TRAITS: Traits = Traits::NONE$(.with($T::PART_TRAITS))*;

            #[inline(always)]
            fn visit_parts(base: usize, visit: &mut impl FnMut(&'static ComponentInfo, usize)) {
                $($T::visit_parts(base + offset_of!(Self, $i), visit);)*
            }

            #[inline(always)]
            fn map_part_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
                $(self.$i.map_part_entities(map);)*
            }
        }
    };
}
bundle_tuple!();
for_each_tuple!(bundle_tuple);

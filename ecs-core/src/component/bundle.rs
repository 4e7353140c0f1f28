//! Sets of components that are spawned, inserted and removed together.
#![allow(unsafe_code)]

use std::mem::{MaybeUninit, offset_of};

use super::probe::ABundleIsTakenApartSoItCannotImplementDrop;
use super::{Component, ComponentInfo, Traits};
use crate::entity::Entity;
use crate::util::tuples::for_each_tuple;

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

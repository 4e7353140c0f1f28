//! Each library needs its own derive on a component, so a macro declares the types in its crate.

/// One of the eight component types of the tiny systems.
pub trait Slot: Send + Sync + 'static {
    /// The value.
    fn value(&self) -> f32;
    /// The value, to write.
    fn value_mut(&mut self) -> &mut f32;
}

/// Declares the components with the given attributes, and the bundles and `steps` over them.
#[macro_export]
macro_rules! components {
    ($(#[$attribute:meta])*) => {
        $crate::components!(@floats [$(#[$attribute])*] Age Health
            Slot0 Slot1 Slot2 Slot3 Slot4 Slot5 Slot6 Slot7);
        $crate::components!(@floats [$(#[$attribute])*]
            Tag0 Tag1 Tag2 Tag3 Tag4 Tag5 Tag6 Tag7 Tag8 Tag9 Tag10 Tag11 Tag12 Tag13);
        $crate::components!(@glam [$(#[$attribute])*] Position Vec3);
        $crate::components!(@glam [$(#[$attribute])*] Velocity Vec3);
        $crate::components!(@glam [$(#[$attribute])*] Rotation Vec3);
        $crate::components!(@glam [$(#[$attribute])*] Matrix Mat4);

        pub type Body = (Position, Velocity, Rotation, Matrix);
        pub type Creature = (Position, Velocity, Rotation, Matrix, Age, Health);
        pub type Slots = (Slot0, Slot1, Slot2, Slot3, Slot4, Slot5, Slot6, Slot7);

        /// What is inserted on bodies.
        pub const HEALTH: Health = Health(50.0);

        #[inline]
        pub fn mover(index: u32) -> (Position, Velocity) {
            (Position($crate::input::position(index)), Velocity($crate::input::velocity(index)))
        }

        #[inline]
        pub fn body(index: u32) -> Body {
            let (position, velocity) = mover(index);
            (position, velocity, Rotation($crate::glam::Vec3::X), Matrix($crate::glam::Mat4::IDENTITY))
        }

        #[inline]
        pub fn healthy_body(index: u32) -> (Position, Velocity, Rotation, Matrix, Health) {
            let (position, velocity, rotation, matrix) = body(index);
            (position, velocity, rotation, matrix, HEALTH)
        }

        #[inline]
        pub fn creature(index: u32) -> Creature {
            let (position, velocity, rotation, matrix) = body(index);
            (position, velocity, rotation, matrix, Age(0.0), HEALTH)
        }

        pub fn slots(index: u32) -> Slots {
            let at = |slot: u32| (1 + index * 8 + slot) as f32;
            (
                Slot0(at(0)), Slot1(at(1)), Slot2(at(2)), Slot3(at(3)),
                Slot4(at(4)), Slot5(at(5)), Slot6(at(6)), Slot7(at(7)),
            )
        }

        /// The rules, on components and with a constant time step.
        pub mod steps {
            use $crate::rules::{self, DT};
            use super::*;

            #[inline]
            pub fn gravity(velocity: &mut Velocity) { rules::gravity(&mut velocity.0, DT) }
            #[inline]
            pub fn drag(velocity: &mut Velocity) { rules::drag(&mut velocity.0) }
            #[inline]
            pub fn integrate(position: &mut Position, velocity: &Velocity) {
                rules::integrate(&mut position.0, velocity.0, DT)
            }
            #[inline]
            pub fn clamp(position: &mut Position) { rules::clamp(&mut position.0) }
            #[inline]
            pub fn spin(rotation: &mut Rotation) { rules::spin(&mut rotation.0, DT) }
            #[inline]
            pub fn age(age: &mut Age) { rules::age(&mut age.0, DT) }
            #[inline]
            pub fn regenerate(health: &mut Health) { rules::regenerate(&mut health.0, DT) }
            #[inline]
            pub fn build_matrix(matrix: &mut Matrix, position: &Position, rotation: &Rotation) {
                rules::build_matrix(&mut matrix.0, position.0, rotation.0)
            }
            #[inline]
            pub fn invert(matrix: &mut Matrix) { rules::invert(&mut matrix.0) }
            #[inline]
            pub fn double(health: &mut Health) { rules::double(&mut health.0) }
        }
    };
    (@floats $attributes:tt $($name:ident)*) => {$(
        $crate::components!(@struct $attributes $name f32);

        impl AsRef<[f32]> for $name {
            fn as_ref(&self) -> &[f32] { std::slice::from_ref(&self.0) }
        }

        impl $crate::Slot for $name {
            #[inline]
            fn value(&self) -> f32 { self.0 }
            #[inline]
            fn value_mut(&mut self) -> &mut f32 { &mut self.0 }
        }
    )*};
    (@glam $attributes:tt $name:ident $inner:ident) => {
        $crate::components!(@struct $attributes $name $crate::glam::$inner);

        impl AsRef<[f32]> for $name {
            fn as_ref(&self) -> &[f32] { self.0.as_ref() }
        }
    };
    (@struct [$($attribute:tt)*] $name:ident $inner:ty) => {
        #[derive(Clone, Copy, Default, PartialEq)]
        $($attribute)*
        pub struct $name(pub $inner);
    };
}

/// Evaluates the expression with each tag whose bit is set in `$archetype`, lowest first.
///
/// In that order an entity passes only through archetypes with lower numbers, so a world that is
/// filled in ascending order has no empty ones.
#[macro_export]
macro_rules! for_tags {
    ($archetype:expr, |$tag:ident| $action:expr) => {
        $crate::for_tags!(@each $archetype, $tag, $action,
            0 Tag0 1 Tag1 2 Tag2 3 Tag3 4 Tag4 5 Tag5 6 Tag6 7 Tag7
            8 Tag8 9 Tag9 10 Tag10 11 Tag11 12 Tag12 13 Tag13)
    };
    (@each $archetype:expr, $tag:ident, $action:expr, $($bit:literal $name:ident)*) => {{
        assert!($archetype < 1 << 14, "there are only 14 tags");
        $(if $archetype & (1 << $bit) != 0 {
            let $tag = $name(0.0);
            $action;
        })*
    }};
}

/// The first `$count` tiny systems in update order, as instances of `$function::<Written, Read>`.
///
/// Each conflicts with the third after it, so three neighbours may run together.
#[macro_export]
macro_rules! blends {
    ($function:ident, $count:expr) => {
        [
            $function::<Slot0, Slot3>,
            $function::<Slot1, Slot4>,
            $function::<Slot2, Slot5>,
            $function::<Slot3, Slot6>,
            $function::<Slot4, Slot7>,
            $function::<Slot5, Slot0>,
            $function::<Slot6, Slot1>,
            $function::<Slot7, Slot2>,
        ]
        .into_iter()
        .cycle()
        .take($count as usize)
    };
}

/// The sum of `$digest::<T>($world)` over a list of components, or over `slots` or a `frame`'s.
#[macro_export]
macro_rules! digest_of {
    ($digest:ident($world:expr), slots) => {
        $crate::digest_of!($digest($world), Slot0, Slot1, Slot2, Slot3, Slot4, Slot5, Slot6, Slot7)
    };
    ($digest:ident($world:expr), frame) => {
        $crate::digest_of!($digest($world), Position, Matrix, Age, Health)
    };
    ($digest:ident($world:expr), $($name:ident),+) => {
        $crate::Digest::default() $(+ $digest::<$name>($world))+
    };
}

//! `Debug` for public types whose insides would tell a user nothing.

/// Implements `Debug` as the type's bare name, with no bounds but its own: `opaque_debug!([T: Bound] Name<T>)`.
macro_rules! opaque_debug {
    ([$($generics:tt)*] $name:ident $($arguments:tt)*) => {
        impl<$($generics)*> std::fmt::Debug for $name $($arguments)* {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use opaque_debug;

//! Implements the standard traits whose impls would all be spelled alike. The generics come first, in brackets.

/// Implements `Debug` with no bounds but the type's own: `impl_debug!([T] Name<T>, |this| field = this.field)`. With no
/// fields, for a type whose insides would tell a user nothing, it shows the bare name.
macro_rules! impl_debug {
    ([$($generics:tt)*] $name:ident $(<$($argument:tt),*>)? $(, |$this:ident| $($field:ident = $value:expr),+)?) => {
        impl<$($generics)*> std::fmt::Debug for $name $(<$($argument),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $(let $this = self;)?
                f.debug_struct(stringify!($name))$($(.field(stringify!($field), &$value))+)?.finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use impl_debug;

/// Implements `Deref` to a field, and after `mut` also `DerefMut`: `impl_deref!(mut [T] Name<T> => T, 0)`.
macro_rules! impl_deref {
    ([$($generics:tt)*] $type:ty => $target:ty, $field:tt) => {
        impl<$($generics)*> std::ops::Deref for $type {
            type Target = $target;

            #[inline(always)]
            fn deref(&self) -> &$target {
                &self.$field
            }
        }
    };
    (mut [$($generics:tt)*] $type:ty => $target:ty, $field:tt) => {
        impl_deref!([$($generics)*] $type => $target, $field);

        impl<$($generics)*> std::ops::DerefMut for $type {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut $target {
                &mut self.$field
            }
        }
    };
}
pub(crate) use impl_deref;

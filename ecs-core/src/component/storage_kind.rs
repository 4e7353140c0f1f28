//! Where a component's values are kept, as a type, so that a loop is compiled for that place alone.

/// [`InTable`], [`Sparse`] or [`Split`]. No other crate can name it, and so none can implement it.
#[doc(hidden)]
pub trait StorageKind: 'static {
    const IS_SPARSE: bool = false;
    const IS_SPLIT: bool = false;

    /// `A` for a component in a table, `B` for a sparse one, and `C` for a split one.
    type OneOf<A, B, C>;

    fn one_of<A, B, C>(
        in_table: impl FnOnce() -> A,
        sparse: impl FnOnce() -> B,
        split: impl FnOnce() -> C,
    ) -> Self::OneOf<A, B, C>;

    /// Panics for another kind, as do `sparse` and `split`.
    #[inline(always)]
    fn in_table<A, B, C>(_: &mut Self::OneOf<A, B, C>) -> &mut A {
        unreachable!()
    }

    #[inline(always)]
    fn sparse<A, B, C>(_: &mut Self::OneOf<A, B, C>) -> &mut B {
        unreachable!()
    }

    #[inline(always)]
    fn split<A, B, C>(_: &mut Self::OneOf<A, B, C>) -> &mut C {
        unreachable!()
    }
}

/// A kind of storage with a column in each table.
#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "a sparse component has no column to keep an enabled bit in")]
pub trait HasColumn: StorageKind {}

impl HasColumn for InTable {}
impl HasColumn for Split {}

/// A kind of storage that can hold `T`. Unsafe code relies on a split component being `Copy`.
#[diagnostic::on_unimplemented(
    message = "`{T}` is not `Copy`, so it cannot be split",
    note = "derive `Clone` and `Copy` for it, or drop `split`"
)]
pub trait Holds<T> {}

impl<T> Holds<T> for InTable {}
impl<T> Holds<T> for Sparse {}
#[diagnostic::do_not_recommend]
impl<T: Copy> Holds<T> for Split {}

/// In a column of the entity's table.
#[doc(hidden)]
pub enum InTable {}

/// Outside the tables, by the entity's slot.
#[doc(hidden)]
pub enum Sparse {}

/// In a column of the entity's table, word by word.
#[doc(hidden)]
pub enum Split {}

macro_rules! storage_kind {
    ($kind:ident, $one:ident, $getter:ident, |$a:pat_param, $b:pat_param, $c:pat_param| $make:ident $(, $flag:ident)?) => {
        impl StorageKind for $kind {
            $(const $flag: bool = true;)?
            type OneOf<A, B, C> = $one;

            #[inline(always)]
            fn one_of<A, B, C>($a: impl FnOnce() -> A, $b: impl FnOnce() -> B, $c: impl FnOnce() -> C) -> $one {
                $make()
            }

            #[inline(always)]
            fn $getter<A, B, C>(value: &mut $one) -> &mut $one {
                value
            }
        }
    };
}
storage_kind!(InTable, A, in_table, |make, _, _| make);
storage_kind!(Sparse, B, sparse, |_, make, _| make, IS_SPARSE);
storage_kind!(Split, C, split, |_, _, make| make, IS_SPLIT);

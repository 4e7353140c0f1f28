//! Where a component's values are kept, as a type, so that a loop is compiled for that place alone.

/// [`InTable`] or [`Sparse`].
#[doc(hidden)]
pub trait StorageKind: sealed::Sealed + 'static {
    const IS_SPARSE: bool;

    /// `A` for a component in a table, and `B` for a sparse one.
    type Either<A, B>;

    fn either<A, B>(in_table: impl FnOnce() -> A, sparse: impl FnOnce() -> B) -> Self::Either<A, B>;

    /// Panics for the other kind, as does `sparse`.
    #[inline(always)]
    fn in_table<A, B>(_: &mut Self::Either<A, B>) -> &mut A {
        unreachable!()
    }

    #[inline(always)]
    fn sparse<A, B>(_: &mut Self::Either<A, B>) -> &mut B {
        unreachable!()
    }
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::InTable {}
    impl Sealed for super::Sparse {}
}

/// In a column of the entity's table.
#[doc(hidden)]
pub enum InTable {}

/// Outside the tables, by the entity's slot.
#[doc(hidden)]
pub enum Sparse {}

impl StorageKind for InTable {
    const IS_SPARSE: bool = false;
    type Either<A, B> = A;

    #[inline(always)]
    fn either<A, B>(in_table: impl FnOnce() -> A, _: impl FnOnce() -> B) -> A {
        in_table()
    }

    #[inline(always)]
    fn in_table<A, B>(value: &mut A) -> &mut A {
        value
    }
}

impl StorageKind for Sparse {
    const IS_SPARSE: bool = true;
    type Either<A, B> = B;

    #[inline(always)]
    fn either<A, B>(_: impl FnOnce() -> A, sparse: impl FnOnce() -> B) -> B {
        sparse()
    }

    #[inline(always)]
    fn sparse<A, B>(value: &mut B) -> &mut B {
        value
    }
}

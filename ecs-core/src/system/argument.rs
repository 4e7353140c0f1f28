//! The `#[arg]` values that a system keeps.
#![allow(missing_docs, reason = "only the macros name these")]

/// An argument that has passed its check.
pub struct Argument<T>(T);

#[inline]
pub fn argument<T: SharedArgument>(value: T) -> Argument<T> {
    Argument(value)
}

impl<T> Argument<T> {
    #[inline(always)]
    pub fn get(&self) -> &T {
        &self.0
    }
}

#[diagnostic::on_unimplemented(
    message = "a system cannot keep `{Self}` as an argument",
    label = "not `Send` and `Sync`",
    note = "a system may run on any thread: use `Arc` instead of `Rc`, and keep state that changes in a `Local`"
)]
pub trait SharedArgument: Send + Sync {}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync> SharedArgument for T {}

#[diagnostic::on_unimplemented(
    message = "each call of a system gets a clone of its argument, but `{Self}` is not `Clone`",
    label = "not `Clone`",
    note = "to borrow it instead, write `#[arg] ref name: {Self}`"
)]
pub trait ClonedArgument: Sized {
    fn for_one_call(&self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> ClonedArgument for T {
    #[inline(always)]
    fn for_one_call(&self) -> T {
        self.clone()
    }
}

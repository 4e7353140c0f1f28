//! How one system names another, to be ordered against it.

use std::any::type_name;

use super::{IntoSystem, System, Target};
use crate::util::tuples::for_each_tuple;

/// What `before` and `after` take: a system, or the bare name of one that has `#[arg]`s.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[system] fn spawn(#[arg] count: u32) {}
/// #[system] fn tally() {}
///
/// Schedule::new().add((tally.after(spawn), spawn(10)));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system",
    label = "not a system",
    note = "put `#[system]` on the function; to order against a group, call `before_group` or `after_group` on the system as you add it"
)]
pub trait SystemName<Marker> {
    #[doc(hidden)]
    fn neighbour(self) -> OrderTarget;
}

/// The system that a [`SystemName`] names.
#[derive(Clone, Debug)]
pub struct OrderTarget(pub(crate) Target);

#[diagnostic::do_not_recommend]
impl<S: IntoSystem> SystemName<()> for S {
    fn neighbour(self) -> OrderTarget {
        OrderTarget(Target::System(self.into_system().id))
    }
}

macro_rules! function_with_arguments {
    ($($T:ident $t:ident $i:tt),*) => {
        #[diagnostic::do_not_recommend]
        impl<F: FnOnce($($T),*) -> System, $($T),*> SystemName<fn($($T),*)> for F {
            fn neighbour(self) -> OrderTarget {
                OrderTarget(Target::Path(type_name::<F>()))
            }
        }
    };
}
for_each_tuple!(function_with_arguments);

//! Run conditions.

use std::sync::Arc;

use super::runner::{Call, bind};
use super::{Body, Halt, Params, ReadOnlySystemParam, Runner};
use crate::tuples::for_each_tuple;

/// A function or closure that takes read-only system parameters and returns `bool`.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Resource)] struct Paused(bool);
///
/// fn playing(paused: Res<Paused>) -> bool {
///     !paused.0
/// }
///
/// #[system(run_if = playing, run_if = |time: Time| time.tick() > 60)]
/// fn spawn_wave() {}
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a run condition",
    note = "a condition is a plain function or closure that takes `Res`, read-only `Query`s, `Time` or `Local`, and returns `bool`"
)]
pub trait RunCondition<Marker>: Send + 'static {
    #[doc(hidden)]
    fn bind(self) -> (Params, Call);
}

/// A condition is run like a system whose body says `Skip` for false.
pub(crate) fn runner<Marker>(condition: impl RunCondition<Marker>, name: Arc<str>) -> Runner {
    let (params, call) = condition.bind();
    Runner::new(name, params, Body::Whole(call))
}

macro_rules! condition_function {
    ($($T:ident $t:ident $i:tt),*) => {
        // The first bound lets the compiler infer the parameters. The second lets us call it for any lifetime.
        impl<F, $($T: ReadOnlySystemParam + 'static),*> RunCondition<fn($($T),*)> for F
        where
            F: Send + 'static,
            for<'a, 'w> &'a mut F: FnMut($($T),*) -> bool + FnMut($($T::Item<'w>),*) -> bool,
        {
            fn bind(mut self) -> (Params, Call) {
                #[allow(clippy::too_many_arguments, reason = "one for each of the user's parameters")]
                fn call<$($T),*>(mut condition: impl FnMut($($T),*) -> bool, $($t: $T),*) -> bool {
                    condition($($t),*)
                }
                bind::<($($T,)*)>(move |($($t,)*)| if call(&mut self, $($t),*) { Ok(()) } else { Err(Halt::Skip) })
            }
        }
    };
}
condition_function!();
for_each_tuple!(condition_function);

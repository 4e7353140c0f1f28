//! Resources as system parameters.
#![allow(unsafe_code)]

use std::any::type_name;
use std::ops::{Deref, DerefMut};

use super::{Abort, Context, Params, ReadOnlySystemParam, SystemParam};
use crate::access::Mode;
use crate::component::Resource;
use crate::jobs::Rows;
use crate::storage::missing_resource;

/// Reads a resource. If the world lacks it, the frame returns an error; `Option<Res<R>>` does not mind.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Resource)] struct Bonus(u32);
/// #[derive(Resource)] struct Score(u32);
///
/// #[system]
/// fn award(bonus: Res<Bonus>, mut score: ResMut<Score>) {
///     score.0 += bonus.0;
/// }
/// ```
#[derive(Debug)]
pub struct Res<'w, R>(&'w R);

/// Writes a resource. If the world lacks it, the frame returns an error; `Option<ResMut<R>>` does not mind.
///
/// See [`Res`] for an example.
#[derive(Debug)]
pub struct ResMut<'w, R>(&'w mut R);

/// Gives each row a `Res`. That is not `Clone` itself, so that `res.clone()` clones the resource.
pub struct ResRows<'w, R>(&'w R);

impl<'w, R> ResRows<'w, R> {
    #[inline(always)]
    pub(super) fn new(resource: &Res<'w, R>) -> Self {
        Self(resource.0)
    }
}

impl<'w, R> Rows for ResRows<'w, R> {
    type Item = Res<'w, R>;

    #[inline(always)]
    unsafe fn row(&mut self, _: usize) -> Res<'w, R> {
        Res(self.0)
    }
}

impl<R> DerefMut for ResMut<'_, R> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut R {
        self.0
    }
}

macro_rules! resource_param {
    ($name:ident, $mode:expr, $borrow:ident) => {
        impl<R> Deref for $name<'_, R> {
            type Target = R;

            #[inline(always)]
            fn deref(&self) -> &R {
                self.0
            }
        }

        // SAFETY: it declares the resource, in the mode in which it borrows it.
        unsafe impl<R: Resource> SystemParam for Option<$name<'_, R>> {
            type Item<'w> = Option<$name<'w, R>>;
            type State = ();

            fn declare(params: &mut Params) {
                params.add_resource::<R>($mode);
            }

            #[inline]
            #[allow(unused_mut, reason = "only `ResMut` needs it")]
            unsafe fn fetch<'w>((): &'w (), context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
                let scope = context.scope();
                let resources = &scope.storage.resources;
                let found = if $mode == Mode::Write { resources.get_stamped::<R>(scope.now) } else { resources.get() };
                // SAFETY: the system has the access that it declared, and no other parameter of it conflicts.
                Ok(found.map(|mut resource| $name(unsafe { resource.$borrow() })))
            }
        }

        // SAFETY: as for the `Option`.
        unsafe impl<R: Resource> SystemParam for $name<'_, R> {
            type Item<'w> = $name<'w, R>;
            type State = ();

            fn declare(params: &mut Params) {
                Option::<Self>::declare(params);
            }

            #[inline]
            unsafe fn fetch<'w>(state: &'w (), context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
                // SAFETY: as the caller promises.
                unsafe { Option::<Self>::fetch(state, context) }?
                    .ok_or_else(|| missing_resource(type_name::<R>()).into())
            }
        }
    };
}
resource_param!(Res, Mode::Read, as_ref);
resource_param!(ResMut, Mode::Write, as_mut);

// SAFETY: it declares a read.
unsafe impl<R: Resource> ReadOnlySystemParam for Res<'_, R> {}
// SAFETY: it declares a read.
unsafe impl<R: Resource> ReadOnlySystemParam for Option<Res<'_, R>> {}

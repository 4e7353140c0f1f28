//! Data of the host program, lent to the systems of one frame.

use std::any::{Any, TypeId, type_name};
use std::cell::{Cell, RefCell, RefMut};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::error::{Error, ErrorKind, Result};
use crate::util::defer::defer;
use crate::util::tuples::for_each_tuple;

/// Borrows a value that the host lent to this frame with [`Schedule::run_with`](crate::Schedule::run_with). The value
/// need not be `Send`: the system runs on the thread that called.
///
/// If it was not lent, the frame returns an error; `Option<Host<T>>` does not mind.
///
/// ```
/// use std::rc::Rc;
///
/// use ecs_core::prelude::*;
///
/// struct Window { title: Rc<str> }
///
/// #[system]
/// fn show_tick(mut window: Host<Window>, time: Time) {
///     window.title = format!("frame {}", time.tick()).into();
/// }
///
/// let mut window = Window { title: "".into() };
/// Schedule::new().add(show_tick).run_with(&mut World::new(), &mut window)?;
/// assert_eq!(&*window.title, "frame 1");
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub struct Host<'w, T>(Borrow<'w, T>);

enum Borrow<'w, T> {
    Lent(RefMut<'w, T>),
    Direct(&'w mut T),
}

impl<'w, T: 'static> Host<'w, T> {
    /// Wraps a value, to call a system's body in a test.
    pub fn new(value: &'w mut T) -> Self {
        Self(Borrow::Direct(value))
    }

    pub(super) fn find(values: &'w [LentValue<'static>]) -> Result<Option<Self>> {
        let Some(lent) = values.iter().find(|lent| lent.id == TypeId::of::<T>()) else { return Ok(None) };
        let value = lent.value.try_borrow_mut().map_err(|_| {
            Error::new(ErrorKind::Conflict, format!("`Host<{}>` is taken twice; keep only one", type_name::<T>()))
        })?;
        Ok(Some(Self(Borrow::Lent(RefMut::map(value, |value| {
            value.downcast_mut().expect("it was found by its type")
        })))))
    }
}

#[cold]
pub(super) fn not_lent(name: &str) -> Error {
    let cure = "run the system with `Schedule::run_with`, and pass `&mut` the value, or ask for an `Option` of it";
    Error::new(ErrorKind::MissingResource, format!("no `{name}` was lent to this frame; {cure}"))
}

impl<T> Deref for Host<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match &self.0 {
            Borrow::Lent(value) => value,
            Borrow::Direct(value) => value,
        }
    }
}

impl<T> DerefMut for Host<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        match &mut self.0 {
            Borrow::Lent(value) => value,
            Borrow::Direct(value) => value,
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for Host<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Host").field(&**self).finish()
    }
}

/// What a host can lend to a frame: a `&mut T`, a tuple of them, or a `&mut [Box<dyn Any>]`, with one value of each type.
#[diagnostic::on_unimplemented(
    // The compiler leaves notes out where it suggests a borrow.
    message = "`{Self}` cannot be lent to a frame; pass `&mut value`, or a tuple of up to 16 such as `(&mut window, &mut gpu)`, and nest a longer one"
)]
pub trait HostData<'a> {
    #[doc(hidden)]
    fn push_values(self, values: &mut Vec<LentValue<'a>>);
}

pub struct LentValue<'a> {
    id: TypeId,
    name: &'static str,
    /// Two parameters of one system may ask for it.
    value: RefCell<&'a mut dyn Any>,
}

impl<'a, T: 'static> HostData<'a> for &'a mut T {
    fn push_values(self, values: &mut Vec<LentValue<'a>>) {
        values.push(LentValue { id: TypeId::of::<T>(), name: type_name::<T>(), value: RefCell::new(self) });
    }
}

impl<'a> HostData<'a> for &'a mut [Box<dyn Any>] {
    fn push_values(self, values: &mut Vec<LentValue<'a>>) {
        for value in self.iter_mut().map(|boxed| &mut **boxed) {
            values.push(LentValue { id: (*value).type_id(), name: "one boxed type", value: RefCell::new(value) });
        }
    }
}

macro_rules! host_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        impl<'a, $($T: HostData<'a>),*> HostData<'a> for ($($T,)*) {
            fn push_values(self, values: &mut Vec<LentValue<'a>>) {
                $(self.$i.push_values(values);)*
            }
        }
    };
}
for_each_tuple!(host_tuple);

type LentValues = Option<NonNull<[LentValue<'static>]>>;

thread_local! {
    /// The values of the innermost `lend` on this thread's stack.
    pub(super) static LENT: Cell<LentValues> = const { Cell::new(None) };
}

/// Fails if two of them have one type.
pub(crate) fn lent_values<'a>(data: impl HostData<'a>) -> Result<Vec<LentValue<'a>>> {
    let mut values = Vec::new();
    data.push_values(&mut values);
    for (index, LentValue { id, name, .. }) in values.iter().enumerate() {
        if values[..index].iter().any(|earlier| earlier.id == *id) {
            let message = format!("two values of `{name}` were lent to one frame; wrap one in a type of its own");
            return Err(Error::new(ErrorKind::Conflict, message));
        }
    }
    Ok(values)
}

/// Offers `values`, and no others, to the systems that run on this thread during `frame`. `None` leaves the offer as it is.
#[inline]
pub(crate) fn lend<T>(values: Option<&[LentValue<'_>]>, frame: impl FnOnce() -> T) -> T {
    let lent = values.map(|values| NonNull::slice_from_raw_parts(NonNull::from(values).cast(), values.len()));
    let outer = LENT.replace(lent.or(LENT.get()));
    let _restore = defer(|| LENT.set(outer));
    frame()
}

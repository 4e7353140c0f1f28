//! Clones and remaps runs of values, for code that does not know their type.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::{ptr, slice};

use super::Component;
use crate::entity::Entity;

/// The functions that copy one component type.
pub(crate) struct Copier {
    /// Whether the type is `Clone`. If not, `clone` panics.
    pub(crate) can_clone: fn() -> bool,
    /// `(from, to, count)`: clones `count` neighbouring values into uninitialised memory that does not overlap them.
    /// After a panic, `to` holds no value.
    pub(crate) clone: unsafe fn(*const u8, *mut u8, usize),
    /// `(first, count, map)`: replaces the ids in `count` neighbouring values, which nobody else is using.
    pub(crate) map_entities: unsafe fn(*mut u8, usize, &mut dyn FnMut(Entity) -> Entity),
}

impl Copier {
    pub(super) const fn of<T: Component>() -> Self {
        Self { can_clone: || T::cloner().is_some(), clone: clone_values::<T>, map_entities: map_values::<T> }
    }
}

/// The clones made so far, which are dropped if the next one panics.
struct Written<T> {
    first: *mut T,
    count: usize,
}

impl<T> Drop for Written<T> {
    fn drop(&mut self) {
        // SAFETY: that many values were written, and nothing else owns them.
        unsafe { ptr::slice_from_raw_parts_mut(self.first, self.count).drop_in_place() };
    }
}

/// # Safety
/// `from` points to `count` values of `T` that nobody writes. `to` has room for them elsewhere.
unsafe fn clone_values<T: Component>(from: *const u8, to: *mut u8, count: usize) {
    // SAFETY: as the caller promises.
    unsafe { clone_slice::<T>(slice::from_raw_parts(from.cast(), count), slice::from_raw_parts_mut(to.cast(), count)) };
}

/// As arguments, the slices are known not to overlap, so the clone of plain data becomes one `memcpy`.
#[inline(never)]
fn clone_slice<T: Component>(from: &[T], to: &mut [MaybeUninit<T>]) {
    let clone = T::cloner().expect("the caller has asked `can_clone`");
    let mut written = Written { first: to.as_mut_ptr().cast::<T>(), count: 0 };
    for value in &from[..to.len()] {
        // SAFETY: `to` has room for each of these.
        unsafe { written.first.add(written.count).write(clone(value)) };
        written.count += 1;
    }
    std::mem::forget(written);
}

/// # Safety
/// `first` points to `count` values of `T` that nobody else is using.
unsafe fn map_values<T: Component>(first: *mut u8, count: usize, map: &mut dyn FnMut(Entity) -> Entity) {
    // SAFETY: as the caller promises.
    let values = unsafe { slice::from_raw_parts_mut(first.cast::<T>(), count) };
    values.iter_mut().for_each(|value| value.map_entity_fields(map));
}

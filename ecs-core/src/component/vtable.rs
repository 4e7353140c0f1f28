//! What code that does not know a component's type can do with its values.
#![allow(unsafe_code)]

use std::mem::{MaybeUninit, needs_drop};
use std::ops::Range;
use std::{ptr, slice};

use super::words::{Words, with_value_mut};
use super::{Component, ComponentInfo, StateHasher, Traits, is_split};
use crate::entity::{Entity, WhichIds};
use crate::error::FirstPanic;

/// Each pointer is to values of the component, and each count is a number of neighbouring values. The caller may read
/// the values behind a `*const`, and has those behind a `*mut` to itself.
pub(crate) struct Vtable {
    /// Drops all the values, even if some panic.
    pub(crate) drop: Option<unsafe fn(*mut u8, usize, &mut FirstPanic)>,
    /// Whether the type is `Clone`. If not, `clone` panics.
    pub(crate) can_clone: fn() -> bool,
    pub(crate) is_copy: fn() -> bool,
    /// `(from, to, count)`, where `to` is uninitialised. After a panic it holds no value.
    pub(crate) clone: unsafe fn(*const u8, *mut u8, usize),
    /// For some rows of the memory that begins at the pointer. The flag says whether that is a split column.
    pub(crate) map_entities: unsafe fn(*mut u8, bool, Range<usize>, WhichIds, &mut dyn FnMut(Entity) -> Entity),
    /// Fills the list with the `FIRST_ID` of each of as many values.
    pub(crate) list_ids: Option<unsafe fn(*const u8, &mut [Entity])>,
    pub(crate) hash: unsafe fn(*const u8, &mut StateHasher),
    pub(crate) debug_text: unsafe fn(*const u8) -> Option<String>,
    pub(crate) same_shared_value: Option<unsafe fn(*const u8, *const u8) -> bool>,
}

impl Vtable {
    pub(super) const fn of<T: Component>() -> Self {
        let drop = |first: *mut u8, count: usize, panic: &mut FirstPanic| {
            // SAFETY: the caller gives us these values, and each is dropped once.
            (0..count).for_each(|index| panic.run(|| unsafe { first.cast::<T>().add(index).drop_in_place() }));
        };
        // SAFETY: the caller lends us two values.
        let same = |left: *const u8, right: *const u8| unsafe { (*left.cast::<T>()).same_shared_value(&*right.cast()) };
        Self {
            drop: if needs_drop::<T>() { Some(drop) } else { None },
            can_clone: || T::cloner().is_some(),
            is_copy: T::is_copy,
            // SAFETY: the caller lends us the values, and room for as many elsewhere.
            clone: |from, to, count| unsafe {
                clone_slice::<T>(
                    slice::from_raw_parts(from.cast(), count),
                    slice::from_raw_parts_mut(to.cast(), count),
                );
            },
            map_entities: map_entities::<T>,
            list_ids: if T::FIRST_ID.is_some() && !is_split::<T>() { Some(list_ids::<T>) } else { None },
            // SAFETY: the caller lends us a value.
            hash: |value, hasher| unsafe { (*value.cast::<T>()).hash_fields(hasher) },
            // SAFETY: the caller lends us a value.
            debug_text: |value| unsafe { (*value.cast::<T>()).debug_text() },
            same_shared_value: if T::TRAITS.has(Traits::SHARED) { Some(same) } else { None },
        }
    }
}

/// # Safety
/// The caller lends us those rows, and nobody else.
unsafe fn map_entities<T: Component>(
    start: *mut u8,
    is_split_column: bool,
    rows: Range<usize>,
    which: WhichIds,
    map: &mut dyn FnMut(Entity) -> Entity,
) {
    let mut edit = |value: &mut T| value.map_entity_fields(&mut |id| which.map(id, map));
    for row in rows {
        // SAFETY: as the caller promises.
        unsafe {
            if const { is_split::<T>() } && is_split_column {
                with_value_mut(start.cast::<T>(), row, &mut edit);
            } else {
                edit(&mut *start.cast::<T>().add(row));
            }
        }
    }
}

/// # Safety
/// The caller lends us as many values as there are `ids`.
unsafe fn list_ids<T: Component>(first: *const u8, ids: &mut [Entity]) {
    // SAFETY: as the caller promises.
    let values = unsafe { slice::from_raw_parts(first.cast::<T>(), ids.len()) };
    ids.iter_mut().zip(values).for_each(|(id, value)| *id = T::FIRST_ID.map_or(*id, |read| read(value)));
}

/// Makes values of a required component. No other crate can name it, and so none can implement it.
pub(crate) trait Constructor: Sync + std::panic::RefUnwindSafe {
    fn info(&self) -> &'static ComponentInfo;

    /// After a panic, `to` holds no value.
    ///
    /// # Safety
    /// `to` is aligned, and has room for `count` values of the type that `info` gives.
    unsafe fn fill(&self, to: *mut u8, count: usize);

    /// # Safety
    /// As for `fill`, with the one value in `row` of a column that begins at `first`.
    unsafe fn put(&self, first: *mut u8, row: usize);
}

impl<T: Component, F: Fn() -> T + Sync + std::panic::RefUnwindSafe> Constructor for F {
    fn info(&self) -> &'static ComponentInfo {
        ComponentInfo::of::<T>()
    }

    unsafe fn fill(&self, to: *mut u8, count: usize) {
        let mut written = Written { first: to.cast::<T>(), count: 0 };
        while written.count < count {
            // SAFETY: as the caller promises.
            unsafe { written.first.add(written.count).write(self()) };
            written.count += 1;
        }
        std::mem::forget(written);
    }

    #[inline(always)]
    unsafe fn put(&self, first: *mut u8, row: usize) {
        // SAFETY: as the caller promises.
        unsafe {
            if const { is_split::<T>() } {
                put_split(self, first, row);
            } else {
                first.cast::<T>().add(row).write(self());
            }
        }
    }
}

/// # Safety
/// As for `Constructor::put`, and `T` is split.
#[inline]
unsafe fn put_split<T>(make: &impl Fn() -> T, first: *mut u8, row: usize) {
    let value = make();
    // SAFETY: as the caller promises. A split component is `Copy`.
    unsafe { Words::of_value((&raw const value).cast()).copy_one(Words::new(first, row, true), size_of::<T>()) };
}

/// The values made so far, which are dropped if the next one panics.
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

//! Where the values of new rows and new columns come from, and how they get into a table.
#![allow(unsafe_code)]

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;

use super::transition::{PartColumn, RequiredColumn};
use super::{ColumnIndex, RawSlice, RawVec, Table, Version};
use crate::component::words::Words;
use crate::component::{Bundle, ComponentInfo, ComponentList, ComponentSet, Constructor, PartsOf};
use crate::error::FirstPanic;
use crate::simd::prefetch;
use crate::util::inlined;

/// Stores that take turns between columns wait for each cache line in turn, unless it was asked for this far ahead.
const WRITE_AHEAD_BYTES: usize = 512;

/// The values of some components for some rows: `Some` bundle, a `Vec` of them, or one untyped value of each.
/// A source is passed by reference, for a debug build would keep a copy of a large one in each frame of the stack.
///
/// # Safety
/// `take_apart` reports the components of `set` in its order, each with `rows` values that it gives away.
pub(crate) unsafe trait RowSource: Default {
    type Set: ComponentSet;

    fn set(&self) -> Self::Set;

    fn rows(&self) -> usize;

    /// Lends each value.
    fn lend(&self, read: impl FnMut(RawSlice<'_>));

    /// Calls `take` with each component, its first value, and the bytes from one row's value to the next.
    fn take_apart(&mut self, take: impl FnMut(&'static ComponentInfo, *const u8, usize));
}

// SAFETY: a bundle is nothing but its parts, and the option forgets it.
unsafe impl<B: Bundle> RowSource for Option<B> {
    type Set = PartsOf<B>;

    #[inline(always)]
    fn set(&self) -> Self::Set {
        PartsOf::SET
    }

    #[inline(always)]
    fn rows(&self) -> usize {
        self.is_some().into()
    }

    #[inline(always)]
    fn lend(&self, read: impl FnMut(RawSlice<'_>)) {
        lend_parts(self.as_slice(), read);
    }

    #[inline(always)]
    fn take_apart(&mut self, take: impl FnMut(&'static ComponentInfo, *const u8, usize)) {
        if let Some(bundle) = self {
            visit_values::<B>(bundle, take);
        }
        // SAFETY: overwriting drops nothing.
        unsafe { ptr::write(self, None) };
    }
}

// SAFETY: the bundles lie one after another, and the vector forgets them.
unsafe impl<B: Bundle> RowSource for Vec<B> {
    type Set = PartsOf<B>;

    fn set(&self) -> Self::Set {
        PartsOf::SET
    }

    fn rows(&self) -> usize {
        self.len()
    }

    fn lend(&self, read: impl FnMut(RawSlice<'_>)) {
        lend_parts(self, read);
    }

    #[inline(always)]
    fn take_apart(&mut self, take: impl FnMut(&'static ComponentInfo, *const u8, usize)) {
        // SAFETY: an empty vector claims no value.
        unsafe { self.set_len(0) };
        visit_values(self.as_ptr(), take);
    }
}

// SAFETY: `rows` checks that each vector holds one value, which it releases.
unsafe impl RowSource for Vec<RawVec> {
    type Set = ComponentList;

    fn set(&self) -> ComponentList {
        self.iter().map(RawVec::info).collect()
    }

    fn rows(&self) -> usize {
        assert!(self.iter().all(|value| value.len() == 1));
        1
    }

    fn lend(&self, read: impl FnMut(RawSlice<'_>)) {
        self.iter().map(RawVec::view).for_each(read);
    }

    fn take_apart(&mut self, mut take: impl FnMut(&'static ComponentInfo, *const u8, usize)) {
        self.iter_mut().for_each(|value| take(value.info(), value.release(), 0));
    }
}

#[inline(always)]
fn lend_parts<B: Bundle>(bundles: &[B], mut read: impl FnMut(RawSlice<'_>)) {
    for one in bundles {
        // SAFETY: a borrowed bundle has this component at this offset, aligned.
        visit_values(one, inlined!(|info, value, _| read(unsafe { RawSlice::new(info, value, 1) })));
    }
}

#[inline(always)]
fn visit_values<B: Bundle>(first: *const B, mut visit: impl FnMut(&'static ComponentInfo, *const u8, usize)) {
    B::visit_parts(
        0,
        &mut inlined!(|info, offset| visit(info, first.cast::<u8>().wrapping_add(offset), size_of::<B>())),
    );
}

/// Moves `values` into the rows from `first` on. With `replace`, the values that existed are dropped first, and stamped.
/// The value of a sparse component, of which there is one row, is given away to `sparse`.
///
/// # Safety
/// `parts` is from a transition that inserts these components into `table`. The rows are within its capacity, and hold
/// values exactly where a part existed; then `replace` is given.
#[inline(always)]
pub(super) unsafe fn write_values(
    (table, first): (&Table, usize),
    parts: &[PartColumn],
    values: &mut impl RowSource,
    (now, mut replace): (Version, Option<&mut FirstPanic>),
    mut sparse: impl FnMut(&ComponentInfo, *const u8),
) {
    let (count, mut parts) = (values.rows(), parts.iter());
    values.take_apart(
        // SAFETY: as the caller promises. A `Drop` cannot unwind out of here or reach the storage, so nobody sees the
        // rows that are not written yet.
        inlined!(|info: &ComponentInfo, from: *const u8, stride| unsafe {
            let (part, size) = (parts.next().unwrap_unchecked(), info.layout.size());
            if info.is_sparse() {
                return sparse(info, from);
            }
            let column = table.columns.get_unchecked(part.column.get());
            debug_assert!(column.info() == info && first + count <= column.capacity());
            let to = column.data().as_ptr().wrapping_add(first * size);
            // A row that has arrived is stamped already.
            if replace.is_some() && part.existed {
                column.stamp_arrivals(first, count, now);
            }
            if let Some(panic) = replace.as_mut().filter(|_| part.existed) {
                if info.is_enableable() {
                    (first..first + count).for_each(|row| column.toggle(row, true, now));
                }
                if let Some(drop) = info.vtable.drop {
                    drop(to, count, panic);
                }
            }
            for row in 0..count {
                if info.is_split() {
                    Words::of_value(from.add(row * stride))
                        .copy_one(Words::new(column.value(0), first + row, true), size);
                } else {
                    ptr::copy_nonoverlapping(from.add(row * stride), to.add(row * size), size);
                }
            }
        }),
    );
}

/// Makes the required values in `count` rows past the table's end. After a panic they hold none.
///
/// # Safety
/// `required` is from the transition of `set` into `table`, which has that many spare rows. Nobody else is using them.
#[inline(always)]
pub(super) unsafe fn write_required(
    table: &Table,
    (set, required): (&impl ComponentSet, &[RequiredColumn]),
    count: usize,
) {
    /// Drops the columns that were filled, if a constructor panics.
    struct Filled<'a>(&'a Table, &'a [RequiredColumn], usize);

    impl Drop for Filled<'_> {
        #[cold]
        fn drop(&mut self) {
            let is_filled = |column| self.1.iter().any(|&(_, filled)| filled == ColumnIndex::new(column));
            // SAFETY: those columns have values past the table's end.
            unsafe { self.0.drop_leftovers(self.2, is_filled, &mut FirstPanic::default()) };
        }
    }

    let write = inlined!(|done: usize, constructor: &dyn Constructor| {
        if let Some(column) = table.columns.get(required[done].1.get()) {
            let filled = Filled(table, &required[..done], count);
            // SAFETY: the column is for this type, and has room.
            unsafe {
                match count {
                    1 => constructor.put(column.data().as_ptr(), table.len()),
                    _ if column.info().is_split() => {
                        (0..count).for_each(|row| constructor.put(column.data().as_ptr(), table.len() + row))
                    }
                    _ => constructor.fill(column.value(table.len()), count),
                }
            }
            std::mem::forget(filled);
        }
    });
    // Direct requirements come first, in this order. Reached through the set, their constructors can be inlined.
    let mut done = 0;
    set.for_each(inlined!(|info: &ComponentInfo| for direct in info.requirements {
        if required.get(done).is_some_and(|(next, _)| next.id == direct.id) {
            write(done, direct.constructor);
            done += 1;
        }
    }));
    (done..required.len()).for_each(|index| write(index, required[index].0.constructor));
}

/// A count that can stay in a register, for it is stored only when this is dropped.
struct RowCounter<'a> {
    count: usize,
    total: &'a mut usize,
}

impl Drop for RowCounter<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.total = self.count;
    }
}

/// Moves bundles into the rows from `total` on, and counts them there, also if the iterator panics.
///
/// # Safety
/// `starts` has, for each part of `B`, the start of a column of its type that has room for `total` rows and all `bundles`.
#[inline(always)]
pub(super) unsafe fn write_bundles<B: Bundle>(bundles: impl Iterator<Item = B>, starts: &[*mut u8], total: &mut usize) {
    let mut rows = RowCounter { count: *total, total };
    // A `for` loop would pass each bundle through an `Option`, which keeps it out of registers.
    bundles.for_each(inlined!(|bundle: B| {
        let mut starts = starts.iter();
        visit_values::<B>(
            &raw const *ManuallyDrop::new(bundle),
            // SAFETY: as the caller promises.
            inlined!(|info: &ComponentInfo, from, _| unsafe {
                let size = info.layout.size();
                let start = *starts.next().unwrap_unchecked();
                if info.is_split() {
                    return Words::of_value(from).copy_one(Words::new(start, rows.count, true), size);
                }
                let place = start.add(rows.count * size);
                if size > 0 {
                    prefetch(place.wrapping_add(WRITE_AHEAD_BYTES));
                }
                ptr::copy_nonoverlapping(from, place, size);
            }),
        );
        rows.count += 1;
    }));
}

/// The values of one column of new rows.
pub(super) enum ColumnSource<'a> {
    #[cfg_attr(not(feature = "serde"), expect(dead_code, reason = "only loads move whole columns"))]
    Moved(RawVec),
    Cloned(RawSlice<'a>),
}

/// Fills `count` rows past the table's end, column by column. After a panic they hold no value.
///
/// # Safety
/// Nobody else is using the table's spare rows.
#[inline(always)]
pub(super) unsafe fn write_columns<'a>(table: &Table, count: usize, mut source: impl FnMut(usize) -> ColumnSource<'a>) {
    assert!(count <= table.spare_rows());
    let (first, mut filled, mut panic) = (table.len(), 0, FirstPanic::default());
    panic.run(|| {
        for column in &table.columns {
            match source(filled) {
                ColumnSource::Moved(mut values) => {
                    assert!(values.info() == column.info() && values.len() == count);
                    // SAFETY: the column is for this type, and has room.
                    unsafe { values.move_to_rows(&column.memory, first) };
                }
                ColumnSource::Cloned(values) => {
                    assert!(values.len() == count);
                    // SAFETY: spare rows hold no value.
                    unsafe { values.clone_into(&column.memory, first) };
                }
            }
            filled += 1;
        }
    });
    if filled < table.columns.len() {
        // SAFETY: those columns have values past the table's end.
        unsafe { table.drop_leftovers(count, |column| column < filled, &mut panic) };
        panic.resume();
        panic!("a component's `Clone` panicked");
    }
}

/// Copies the values of a row into `bundle`. `sparse` must fill the place that it is given for such a component.
///
/// # Safety
/// `parts` is from a transition that takes `B` from `table`, and the row exists.
#[inline(always)]
pub(super) unsafe fn read_bundle<B: Bundle>(
    table: &Table,
    row: usize,
    parts: &[PartColumn],
    bundle: &mut MaybeUninit<B>,
    mut sparse: impl FnMut(&ComponentInfo, *mut u8),
) {
    let mut parts = parts.iter();
    visit_values::<B>(
        bundle.as_mut_ptr(),
        // SAFETY: there is a part for each of `B`'s, in a column of that type.
        inlined!(|info: &ComponentInfo, to: *const u8, _| unsafe {
            let part = parts.next().unwrap_unchecked();
            if info.is_sparse() {
                return sparse(info, to.cast_mut());
            }
            let (column, size) = (table.column(part.column), info.layout.size());
            debug_assert!(column.info() == info && row < table.len());
            if info.is_split() {
                return column.memory.words(row).copy_one(Words::of_value(to), size);
            }
            ptr::copy_nonoverlapping(column.data().as_ptr().add(row * size), to.cast_mut(), size);
        }),
    );
}

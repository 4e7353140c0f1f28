//! Data that jobs share, and that is no component.
#![allow(unsafe_code)]

use std::any::type_name;
use std::cell::{Cell, UnsafeCell};
use std::fmt;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::claims::{Claims, JobDataTracker};
use super::handles::{JobCall, JobContext};
use super::{Handles, ParallelHandles, TablelessHandles, WriteTarget};
use crate::access::{Data, DataAccess, Mode};
use crate::component::{StateHash, StateHasher};
use crate::error::Result;
use crate::util::index::UniqueId;
use crate::util::lock::lock;

/// A value that jobs share. Jobs that use it are ordered as they would be by a component, with no handle passed.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[system]
/// fn add_up(state: &mut SystemState) -> ecs_core::Result {
///     let (numbers, sum) = (JobData::new(Vec::new()), JobData::new(0));
///     state.schedule(numbers.write(), state.dependency(), |numbers| numbers.extend(1..=4))?;
///     state.schedule((numbers.read(), sum.write()), state.dependency(), |(numbers, sum)| *sum = numbers.iter().sum())?;
///     assert_eq!(*sum.get()?, 10);
///     Ok(())
/// }
///
/// World::new().run_system(add_up)?;
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub struct JobData<T> {
    value: Arc<SharedValue<T>>,
    tracker: Arc<JobDataTracker>,
}

struct SharedValue<T>(UnsafeCell<T>);

// SAFETY: the tracker and the world's dependency tracker admit one writer or many readers, as a `RwLock` does.
unsafe impl<T: Send + Sync> Sync for SharedValue<T> {}

impl<T: Send + Sync + 'static> JobData<T> {
    /// Wraps a value.
    pub fn new(value: T) -> Self {
        let tracker = JobDataTracker { id: UniqueId::new(), name: type_name::<T>(), usage: Mutex::default() };
        Self { value: Arc::new(SharedValue(UnsafeCell::new(value))), tracker: Arc::new(tracker) }
    }

    /// A handle that gives a job `&T`.
    pub fn read(&self) -> ReadData<T> {
        ReadData(self.clone())
    }

    /// A handle that gives a job `&mut T`.
    pub fn write(&self) -> WriteData<T> {
        WriteData(self.clone())
    }

    /// Waits for the jobs that write the value, and reads it. No writer can be scheduled while the guard lives.
    ///
    /// # Errors
    /// Inside a job of the same world.
    #[track_caller]
    pub fn get(&self) -> Result<JobDataRef<'_, T>> {
        self.tracker.add_guard().map(|()| JobDataRef(self))
    }

    fn declare(&self, claims: &mut Claims, mode: Mode) {
        claims.others.push(DataAccess::everywhere(Data::JobData(self.tracker.id, self.tracker.name), mode));
        claims.job_data.push((self.tracker.clone(), mode));
    }

    fn pointer(&self) -> NonNull<T> {
        NonNull::new(self.value.0.get()).expect("a cell has an address")
    }
}

impl<E: Default + Send + Sync + 'static> JobData<Vec<E>> {
    /// A handle that gives a chunk job, also a parallel one, one element for each of its rows, as `&mut [E]`.
    ///
    /// When the job starts, the vector is filled anew with a default for each entity of the query, in its order.
    pub fn write_rows(&self) -> RowOutput<E> {
        RowOutput { data: self.clone(), first: AtomicPtr::default() }
    }
}

/// Shares the value.
impl<T> Clone for JobData<T> {
    fn clone(&self) -> Self {
        CLONES.set(CLONES.get().wrapping_add(1));
        Self { value: self.value.clone(), tracker: self.tracker.clone() }
    }
}

thread_local! {
    static CLONES: Cell<u32> = const { Cell::new(0) };
}

/// Changes with each `JobData` that this thread clones, which lets a snapshot find one deep inside a value.
pub(crate) fn job_data_clones() -> u32 {
    CLONES.get()
}

impl<T: Default + Send + Sync + 'static> Default for JobData<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> fmt::Debug for JobData<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The `..` also tells a checksum that the contents are left out.
        write!(f, "JobData<{}> {{ .. }}", self.tracker.name)
    }
}

impl<T: StateHash + Send + Sync + 'static> StateHash for JobData<T> {
    fn state_hash(&self, hasher: &mut StateHasher) {
        match self.get() {
            Ok(value) => value.state_hash(hasher),
            Err(_) => hasher.refuse(type_name::<Self>()),
        }
    }
}

/// Reads a [`JobData`] outside the jobs.
pub struct JobDataRef<'a, T>(&'a JobData<T>);

impl<T> Deref for JobDataRef<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: there was no writer when the guard was counted, and none is admitted until it is dropped.
        unsafe { &*self.0.value.0.get() }
    }
}

impl<T> Drop for JobDataRef<'_, T> {
    fn drop(&mut self) {
        lock(&self.0.tracker.usage).guards -= 1;
    }
}

impl<T: fmt::Debug> fmt::Debug for JobDataRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

macro_rules! data_handle {
    ($(#[$doc:meta])* $name:ident, $mode:expr, $reference:ty, $borrow:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<T>(JobData<T>);

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                Self(self.0.clone())
            }
        }

        // SAFETY: it claims the data, in the mode in which it borrows it, and keeps it alive.
        unsafe impl<T: Send + Sync + 'static> Handles for $name<T> {
            type Item<'a> = $reference;
            type Piece<'j> = NonNull<T>;

            fn declare(&mut self, claims: &mut Claims) {
                self.0.declare(claims, $mode);
            }

            fn open(&self, _: &JobContext<'_>) -> NonNull<T> {
                self.0.pointer()
            }

            #[inline(always)]
            unsafe fn item<'a>(value: &'a mut NonNull<T>, _: JobCall<'a>) -> Self::Item<'a> {
                // SAFETY: the job has the data, and the item borrows the piece.
                unsafe { value.$borrow() }
            }
        }

        impl<T: Send + Sync + 'static> TablelessHandles for $name<T> {}
    };
}
data_handle!(
    /// Gives a job `&T` of a [`JobData`].
    ReadData, Mode::Read, &'a T, as_ref
);
data_handle!(
    /// Gives a job `&mut T` of a [`JobData`].
    WriteData, Mode::Write, &'a mut T, as_mut
);

// SAFETY: it only reads.
unsafe impl<T: Send + Sync + 'static> ParallelHandles for ReadData<T> {}

impl<T: Send + Sync + 'static> WriteTarget for WriteData<T> {
    type Target = T;

    fn target<'a>(item: Self::Item<'a>) -> &'a mut T {
        item
    }
}

/// Gives a chunk job one output element for each row. See [`JobData::write_rows`].
#[derive(Debug)]
pub struct RowOutput<E> {
    data: JobData<Vec<E>>,
    /// The vector's elements, once the job has begun.
    first: AtomicPtr<E>,
}

// SAFETY: it claims the data for writing, and gives each call the elements of its own rows.
unsafe impl<E: Default + Send + Sync + 'static> Handles for RowOutput<E> {
    type Item<'a> = &'a mut [E];
    type Piece<'j> = *mut E;

    fn declare(&mut self, claims: &mut Claims) {
        self.data.declare(claims, Mode::Write);
    }

    unsafe fn begin(&mut self, rows: usize) {
        // SAFETY: the job has the data to itself, and no piece has started.
        let elements = unsafe { self.data.pointer().as_mut() };
        elements.clear();
        elements.resize_with(rows, E::default);
        self.first = AtomicPtr::new(elements.as_mut_ptr());
    }

    fn open(&self, _: &JobContext<'_>) -> *mut E {
        self.first.load(Relaxed)
    }

    #[inline(always)]
    unsafe fn item<'a>(first: &'a mut *mut E, call: JobCall<'a>) -> &'a mut [E] {
        let chunk = call.chunk();
        // SAFETY: `begin` made an element for each row of the query, and no other call has these rows.
        unsafe { &mut *ptr::slice_from_raw_parts_mut(first.add(chunk.first_index()), chunk.entities().len()) }
    }
}
// SAFETY: calls have different rows.
unsafe impl<E: Default + Send + Sync + 'static> ParallelHandles for RowOutput<E> {}

//! Data that jobs share, and that is no component.

use std::any::type_name;
use std::cell::Cell;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use super::claims::{Claims, CountedGuard, JobDataTracker};
use super::handles::{JobContext, safe_handle};
use super::{RowOutput, TablelessHandles, WriteTarget};
use crate::access::{Data, DataAccess, Mode};
use crate::component::{StateHash, StateHasher};
use crate::error::Result;
use crate::util::impls::impl_deref;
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
    /// A reader holds the inner `Arc`, and a writer the lock. The tracker keeps them apart, so neither waits.
    value: Arc<Mutex<Arc<T>>>,
    tracker: Arc<JobDataTracker>,
}

impl<T: Send + Sync + 'static> JobData<T> {
    /// Wraps a value.
    pub fn new(value: T) -> Self {
        let tracker = JobDataTracker { id: UniqueId::new(), name: type_name::<T>(), usage: Mutex::default() };
        Self { value: Arc::new(Mutex::new(Arc::new(value))), tracker: Arc::new(tracker) }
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
        self.tracker.add_guard().map(|counted| JobDataRef { value: self.share(), _counted: counted })
    }

    pub(super) fn declare(&self, claims: &mut Claims, mode: Mode) {
        claims.others.push(DataAccess::everywhere(Data::JobData(self.tracker.id, self.tracker.name), mode));
        claims.job_data.push((self.tracker.clone(), mode));
    }

    fn share(&self) -> Arc<T> {
        lock(&self.value).clone()
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Arc<T>> {
        lock(&self.value)
    }
}

pub(super) fn unshared<T>(value: &mut Arc<T>) -> &mut T {
    Arc::get_mut(value).expect("a writer runs when no reader is left")
}

impl<E: Default + Send + Sync + 'static> JobData<Vec<E>> {
    /// A handle that gives a chunk job, also a parallel one, one element for each of its rows, as `&mut [E]`.
    ///
    /// When the job starts, the vector is filled anew with a default for each entity of the query, in its order.
    pub fn write_rows(&self) -> RowOutput<E> {
        RowOutput::new(self.clone())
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
pub struct JobDataRef<'a, T> {
    value: Arc<T>,
    /// Dropped last, so that a writer finds the value unshared.
    _counted: CountedGuard<'a>,
}

impl_deref!([T] JobDataRef<'_, T> => T, value);

impl<T: fmt::Debug> fmt::Debug for JobDataRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// Gives a job `&T` of a [`JobData`].
#[derive(Debug)]
pub struct ReadData<T>(JobData<T>);

/// Gives a job `&mut T` of a [`JobData`].
#[derive(Debug)]
pub struct WriteData<T>(JobData<T>);

impl<T> Clone for ReadData<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Clone for WriteData<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

safe_handle!([T: Send + Sync + 'static] ReadData<T> => &'a T, Arc<T>,
    declare |handle, claims| handle.0.declare(claims, Mode::Read),
    open |handle, _| handle.0.share(),
    item |value, _| value);

safe_handle!(serial [T: Send + Sync + 'static] WriteData<T> => &'a mut T, MutexGuard<'j, Arc<T>>,
    declare |handle, claims| handle.0.declare(claims, Mode::Write),
    open |handle, _| handle.0.lock(),
    item |value, _| unshared(value));

impl<T: Send + Sync + 'static> TablelessHandles for ReadData<T> {}
impl<T: Send + Sync + 'static> TablelessHandles for WriteData<T> {}

impl<T: Send + Sync + 'static> WriteTarget for WriteData<T> {
    type Target = T;

    fn target<'a>(item: Self::Item<'a>) -> &'a mut T {
        item
    }
}

//! Stands in for `jobs/sync.rs`, with loom's locks, atomics and threads.

use std::cell::Cell;

pub(super) use loom::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering};
pub(super) use loom::sync::{Condvar, Mutex, MutexGuard};
pub(super) use loom::thread::{self, ThreadId};
pub(super) use loom::thread_local as per_thread;
use rayon::ThreadPool;

thread_local! {
    /// The pool never gets round to our tasks. All threads of a model share this, for loom runs them on one.
    pub(super) static POOL_IS_BUSY: Cell<bool> = const { Cell::new(false) };
}

/// A thread of its own, which loom may start at any later moment, as a pool would.
pub(super) fn spawn(_: Option<&ThreadPool>, task: impl FnOnce() + Send + 'static) {
    if !POOL_IS_BUSY.get() {
        thread::spawn(task);
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

pub(super) fn sleep<'a, T>(condvar: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    condvar.wait(guard).unwrap()
}

/// One poll: a spin may end at any moment, so more would only repeat the same cases.
pub(super) fn spin_until(happened: impl Fn() -> bool) {
    happened();
}

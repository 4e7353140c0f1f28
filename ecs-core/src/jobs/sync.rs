//! The one place from which the executor takes its locks, atomics and threads. The loom models swap this file.

use std::sync::PoisonError;
pub(super) use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering};
pub(super) use std::sync::{Condvar, Mutex, MutexGuard};
pub(super) use std::thread::{self, ThreadId};

use rayon::ThreadPool;

/// Declares a static of which each thread has its own.
macro_rules! per_thread {
    (static $name:ident: $type:ty = $value:expr;) => {
        thread_local!(static $name: $type = const { $value });
    };
}
pub(super) use per_thread;

/// Runs `task` on `pool`, or with `None` on rayon's global one.
pub(super) fn spawn(pool: Option<&ThreadPool>, task: impl FnOnce() + Send + 'static) {
    match pool {
        Some(pool) => pool.spawn(task),
        None => rayon::spawn(task),
    }
}

/// No user code runs under our locks, so poison carries no news.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    // The error of a poisoned lock holds it, so that must be gone before the next attempt.
    let at_once = mutex.try_lock().ok();
    at_once.unwrap_or_else(|| lock_contended(mutex))
}

/// The standard lock gives up and sleeps before a batch of jobs is in the queue, and waking takes far longer than that.
#[cold]
fn lock_contended<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    for attempt in 0..24 {
        (0..1 << attempt.min(4)).for_each(|_| std::hint::spin_loop());
        if let Ok(guard) = mutex.try_lock() {
            return guard;
        }
    }
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn sleep<'a, T>(condvar: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    condvar.wait(guard).unwrap_or_else(PoisonError::into_inner)
}

/// Polls for about as long as it takes to wake a sleeping thread, or until `happened` comes true.
pub(super) fn spin_until(happened: impl Fn() -> bool) {
    for _ in 0..48 {
        for _ in 0..8 {
            // Pausing first keeps us off the lock's cache line while another thread queues a run of jobs.
            (0..4).for_each(|_| std::hint::spin_loop());
            if happened() {
                return;
            }
        }
        thread::yield_now();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn poisoned_lock_can_be_taken() {
        let mutex = Mutex::new(7);
        let poisoning = std::panic::catch_unwind(|| {
            let _guard = lock(&mutex);
            panic!("under the lock");
        });
        assert!(poisoning.is_err() && mutex.is_poisoned());
        assert_eq!(*lock(&mutex), 7);
    }
}

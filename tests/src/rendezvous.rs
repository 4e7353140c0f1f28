//! Shows what ran at once, and on which threads, without measuring time.

use std::collections::HashSet;
use std::panic::resume_unwind;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use ecs_core::prelude::*;

/// Long enough for a busy machine. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A meeting of a number of threads. Clones share it.
#[derive(Resource, Clone)]
pub struct Rendezvous {
    parties: usize,
    arrived: Arc<(Mutex<HashSet<ThreadId>>, Condvar)>,
}

impl Rendezvous {
    /// A meeting that takes place once `parties` different threads have arrived.
    pub fn new(parties: usize) -> Self {
        Self { parties, arrived: Arc::default() }
    }

    /// Blocks until the meeting has taken place, and panics if it never does.
    pub fn meet(&self) {
        let (arrived, signal) = &*self.arrived;
        let mut arrived = arrived.lock().unwrap();
        if arrived.insert(thread::current().id()) {
            signal.notify_all();
        }
        let too_few = |arrived: &mut HashSet<_>| arrived.len() < self.parties;
        let count = signal.wait_timeout_while(arrived, PATIENCE, too_few).unwrap().0.len();
        assert!(count >= self.parties, "only {count} of {} threads met", self.parties);
    }

    /// How many different threads have arrived.
    pub fn threads(&self) -> usize {
        self.arrived.0.lock().unwrap().len()
    }
}

/// Runs `body` on a thread of its own, and panics if it hangs.
pub fn watchdog<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> T {
    let (alive, ended) = channel::<()>();
    let worker = thread::spawn(move || {
        let _alive = alive;
        body()
    });
    assert_ne!(ended.recv_timeout(3 * PATIENCE), Err(RecvTimeoutError::Timeout), "the test hangs");
    worker.join().unwrap_or_else(|panic| resume_unwind(panic))
}

//! Reaches rayon's global pool from any thread.
//!
//! Rayon has no handle for that pool, and on a thread of another one its free functions mean that other one.

use std::sync::mpsc::{self, SendError, Sender};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread::{self, ThreadId};

use rayon::ThreadPoolBuilder;

/// The stack of a main thread on Linux, so that a system which runs in place also runs on the pool.
const STACK_BYTES: usize = 8 << 20;

type RelayTask = Box<dyn FnOnce() + Send>;

/// The pool's threads by their index. Each enters itself when it next looks for work.
static MEMBERS: LazyLock<Arc<[OnceLock<ThreadId>]>> = LazyLock::new(|| match rayon::current_thread_index() {
    None => start(),
    Some(_) => thread::Builder::new().spawn(start).ok().and_then(|outsider| outsider.join().ok()).unwrap_or_default(),
});

/// The way to a thread that is in no pool, and sleeps between tasks.
static RELAY: LazyLock<Sender<RelayTask>> = LazyLock::new(|| {
    let (sender, tasks) = mpsc::channel::<RelayTask>();
    // If it cannot start, the channel closes, and a sender gets its task back.
    _ = thread::Builder::new().name("ecs-relay".into()).spawn(move || tasks.iter().for_each(|task| task()));
    sender
});

/// A size that is set on a thread overrides `RUST_MIN_STACK`, which must still be able to raise it.
pub(super) fn stack_bytes() -> usize {
    std::env::var("RUST_MIN_STACK").ok().and_then(|bytes| bytes.parse().ok()).unwrap_or(0).max(STACK_BYTES)
}

/// Rayon would start the pool by itself, but panics where no thread can start.
fn start() -> Arc<[OnceLock<ThreadId>]> {
    let built = ThreadPoolBuilder::new().stack_size(stack_bytes()).build_global();
    // The error of a pool that exists already has no source.
    if built.is_err_and(|error| std::error::Error::source(&error).is_some()) {
        return Arc::default();
    }
    let members: Arc<[OnceLock<ThreadId>]> = (0..rayon::current_num_threads()).map(|_| OnceLock::new()).collect();
    let entries = members.clone();
    rayon::spawn_broadcast(move |member| _ = entries[member.index()].set(thread::current().id()));
    members
}

pub(super) fn threads() -> usize {
    MEMBERS.len()
}

/// Whether the pool's thread with this index is the current one. `None` until that thread has entered itself.
fn is_member(index: usize) -> Option<bool> {
    if rayon::current_num_threads() != MEMBERS.len() {
        return Some(false);
    }
    MEMBERS[index].get().map(|&member| member == thread::current().id())
}

pub(super) fn may_own_current_thread() -> bool {
    rayon::current_thread_index().is_some_and(|index| is_member(index) != Some(false))
}

/// Has `task` called on a thread where rayon's free functions mean the global pool.
pub(super) fn reach(task: impl FnOnce() + Send + 'static) {
    if rayon::current_thread_index().is_none_or(|index| is_member(index) == Some(true)) {
        task();
    } else if let Err(SendError(task)) = RELAY.send(Box::new(task)) {
        task();
    }
}

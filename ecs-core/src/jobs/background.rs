//! The threads for tasks. They are apart from any world's, so that a long task holds up no job.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::global_pool;

static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let builder = ThreadPoolBuilder::new().num_threads((cores - 1).max(1)).stack_size(global_pool::stack_bytes());
    // Without a handler, a panic in a user's `Drop` would abort the process.
    builder.thread_name(|index| format!("ecs-task-{index}")).panic_handler(drop).build().ok()
});

/// Where no thread can start, `work` is dropped.
pub(crate) fn spawn_in_background(work: impl FnOnce() + Send + 'static) {
    if let Some(pool) = &*POOL {
        pool.spawn_fifo(work);
    }
}

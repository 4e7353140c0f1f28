//! Setting up this process, and asking the system about it. What a platform cannot tell is `None`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::THREADS;

static IS_WARM: AtomicBool = AtomicBool::new(false);

/// Sizes rayon's global pool, and can make the heap keep what is freed, so that a workload that
/// allocates measures the library and not the kernel's page faults.
pub fn prepare_for_timing(keeps_heap_warm: bool) {
    rayon::ThreadPoolBuilder::new().num_threads(THREADS).build_global().expect("nothing has used rayon yet");
    IS_WARM.store(keeps_heap_warm, Relaxed);
    if keeps_heap_warm && !heap::keep_warm() {
        eprintln!("warning: the heap cannot be kept warm here, so spawning includes page faults");
    }
}

/// Makes long-lived state as a program with the default heap would: each large allocation is a mapping of its own. It
/// then has the kind of pages that its library asked for, and not what an earlier case left in the warm heap.
pub fn with_default_heap<T>(make: impl FnOnce() -> T) -> T {
    if !IS_WARM.load(Relaxed) {
        return make();
    }
    heap::map_large_allocations(true);
    let made = make();
    heap::map_large_allocations(false);
    made
}

/// The resident bytes of heap and stacks, once free memory has been handed back.
pub fn resident_bytes() -> Option<u64> {
    heap::trim();
    let rollup = std::fs::read_to_string("/proc/self/smaps_rollup").ok()?;
    let line = rollup.lines().find(|line| line.starts_with("Anonymous:"))?;
    let kibibytes: u64 = line.split_whitespace().nth(1)?.parse().ok()?;
    Some(kibibytes * 1024)
}

/// The bytes that are allocated now, whether they were touched or not.
pub fn allocated_bytes() -> Option<usize> {
    heap::allocated()
}

/// The CPU time that all threads have used.
pub fn cpu_time() -> Option<Duration> {
    #[cfg(unix)]
    {
        let mut time = libc::timespec::default();
        // SAFETY: `time` is a valid place for the answer.
        if unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) } == 0 {
            return Some(Duration::new(time.tv_sec as u64, time.tv_nsec as u32));
        }
    }
    None
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap {
    pub fn keep_warm() -> bool {
        // SAFETY: `mallopt` only sets numbers in the allocator, and refuses bad ones.
        unsafe { libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX) == 1 && libc::mallopt(libc::M_MMAP_MAX, 0) == 1 }
    }

    pub fn map_large_allocations(on: bool) {
        // SAFETY: as above.
        unsafe { libc::mallopt(libc::M_MMAP_MAX, if on { 65_536 } else { 0 }) };
    }

    pub fn trim() {
        // SAFETY: `malloc_trim` releases only memory that is free.
        unsafe { libc::malloc_trim(0) };
    }

    pub fn allocated() -> Option<usize> {
        // SAFETY: `mallinfo2` only reads the allocator's counters.
        let info = unsafe { libc::mallinfo2() };
        Some(info.uordblks + info.hblkhd)
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod heap {
    pub fn keep_warm() -> bool {
        false
    }

    pub fn map_large_allocations(_: bool) {}

    pub fn trim() {}

    pub fn allocated() -> Option<usize> {
        None
    }
}

//! Records what ran where, and what waited for what.
//!
//! Each hook tests `is_on` and does nothing else while tracing is off. While it is on, a hook opens a [`Span`], which
//! writes its record when it is dropped, so also when user code unwinds.

#[cfg(feature = "tracing")]
mod interest;
mod log;
mod member_spans;
mod records;
mod skip;

use std::panic::Location;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::util::lock::lock;

use log::Log;
pub(crate) use member_spans::MemberSpans;
pub use records::{FrameSpan, Holdup, JobKind, JobSpan, LoopVersion, Trace, Wait, WaitCause};
pub(crate) use records::{JobId, SystemSpan};
pub use skip::{Skip, SkipReason};

type SharedLog = Arc<Mutex<Log>>;

#[derive(Default)]
pub(crate) struct Tracer {
    recording: AtomicBool,
    /// Each recording has its own, so a span that outlives one does not disturb the next.
    log: Mutex<Option<SharedLog>>,
}

/// Something that has begun on this thread.
#[must_use]
pub(crate) struct Span {
    open: Option<(SharedLog, usize, Open)>,
    #[cfg(feature = "tracing")]
    _entered: Option<tracing::span::EnteredSpan>,
}

enum Open {
    Frame(u64, Duration),
    Job,
    /// `true` if it is a sync point even when nothing was in flight.
    Stop(bool),
    /// Since when the thread is held up. `true` if that is by every job.
    Blocked(Duration, bool),
}

/// A job that is in the queue.
pub(crate) struct QueuedJob {
    pub(crate) system: Arc<str>,
    pub(crate) number: JobId,
    pub(crate) is_fused: bool,
    pub(crate) since: Option<Duration>,
    pub(crate) blockers: Vec<JobId>,
    pub(crate) holdups: Vec<Holdup>,
}

/// Enters a span of the `tracing` crate along with one of ours.
macro_rules! span {
    ($open:expr $(, $($fields:tt)+)?) => {
        Span {
            open: $open,
            #[cfg(feature = "tracing")]
            _entered: None$(.or(Some(tracing::info_span!(target: "ecs_core", $($fields)+).entered())))?,
        }
    };
}

impl Tracer {
    #[inline(always)]
    pub(crate) fn is_on(&self) -> bool {
        #[cfg(feature = "tracing")]
        if interest::wants_spans() {
            return true;
        }
        self.recording.load(Relaxed)
    }

    pub(crate) fn start(&self, max_frames: usize) {
        *lock(&self.log) = Some(Arc::new(Mutex::new(Log::new(max_frames))));
        self.recording.store(true, Relaxed);
    }

    pub(crate) fn end(&self) {
        self.recording.store(false, Relaxed);
        *lock(&self.log) = None;
    }

    pub(crate) fn snapshot(&self, parallelism: usize) -> Trace {
        self.with_log(|log, _| log.to_trace(parallelism)).unwrap_or_default()
    }

    fn with_log<T>(&self, visit: impl FnOnce(&mut Log, usize) -> T) -> Option<T> {
        let shared = lock(&self.log).clone()?;
        let mut log = lock(&shared);
        let thread = log.this_thread();
        Some(visit(&mut log, thread))
    }

    fn open(&self, begin: impl FnOnce(&mut Log, usize) -> Option<Open>) -> Option<(SharedLog, usize, Open)> {
        let shared = lock(&self.log).clone()?;
        let mut log = lock(&shared);
        let thread = log.this_thread();
        let open = begin(&mut log, thread)?;
        drop(log);
        Some((shared, thread, open))
    }

    #[cold]
    pub(crate) fn frame(&self, tick: u64) -> Span {
        span!(self.open(|log, _| Some(Open::Frame(tick, log.now()))), "frame", tick)
    }

    #[inline]
    pub(crate) fn job(&self, system: &Arc<str>, kind: JobKind, is_fused: bool) -> Option<Span> {
        self.is_on().then(|| self.job_of(Arc::new([SystemSpan::of(system)]), kind, None, is_fused))
    }

    /// The systems that this thread is working for.
    pub(crate) fn running(&self) -> Option<Arc<[SystemSpan]>> {
        self.with_log(|log, thread| log.running(thread).cloned())?
    }

    #[cold]
    pub(crate) fn job_of(
        &self,
        parts: Arc<[SystemSpan]>,
        kind: JobKind,
        number: Option<JobId>,
        is_fused: bool,
    ) -> Span {
        let open = self.open(|log, thread| {
            let (time, parts, nested) = (log.now()..log.now(), parts.clone(), Duration::ZERO);
            log.threads[thread].jobs.push(JobSpan { number, kind, thread, time, nested, parts, part: 0 });
            Some(Open::Job)
        });
        if is_fused {
            // Its members have their `system` spans in `MemberSpans`.
            return span!(open, "fused systems", ?kind);
        }
        span!(open, "system", name = &*parts[0].system, ?kind)
    }

    /// Says what the job on this thread does.
    #[cold]
    pub(crate) fn describe(&self, parts: Vec<SystemSpan>) {
        self.with_log(|log, thread| {
            if let Some(job) = log.threads[thread].jobs.last_mut() {
                job.parts = parts.into();
            }
        });
    }

    /// Adds to what is known about the job on this thread.
    #[inline]
    pub(crate) fn amend(&self, change: &dyn Fn(&mut SystemSpan)) {
        if self.is_on() {
            self.with_log(|log, thread| {
                log.threads[thread].jobs.last_mut().map(|job| Arc::make_mut(&mut job.parts).iter_mut().for_each(change))
            });
        }
    }

    /// Gives a cause to the waits of this thread until the span ends. Inside another stop it adds nothing. With no
    /// `system`, it is the one that the thread is running.
    #[inline]
    #[track_caller]
    pub(crate) fn stop(&self, cause: WaitCause, system: Option<&Arc<str>>) -> Option<Span> {
        let location = Location::caller();
        self.is_on().then(|| self.stop_at(cause, system, location))
    }

    #[cold]
    fn stop_at(&self, cause: WaitCause, system: Option<&Arc<str>>, location: &'static Location<'static>) -> Span {
        let open = self.open(|log, thread| {
            if log.threads[thread].stop.is_some() {
                return None;
            }
            let system = system.or(log.running(thread).map(|parts| &parts[0].system)).cloned();
            let (now, location) = (log.now(), Some(location).filter(|location| !is_ours(location)));
            log.threads[thread].stop = Some(Wait { location, ..Wait::new(system, cause, thread, now..now) });
            Some(Open::Stop(matches!(cause, WaitCause::WholeWorld | WaitCause::Playback)))
        });
        span!(open, "sync point", system = system.map(|system| &**system), %cause)
    }

    /// Says over which data the current stop is about to wait.
    #[cold]
    pub(crate) fn held_up_by(&self, holdups: Vec<Holdup>) {
        self.with_log(|log, thread| {
            if let Some(stop) = &mut log.threads[thread].stop {
                holdups.into_iter().for_each(|holdup| stop.add_holdup(holdup));
            }
        });
    }

    /// The thread waits for `job`, or with `None` for all. If nobody gave a cause, the wait is an explicit one.
    #[inline]
    #[track_caller]
    pub(crate) fn blocked(&self, job: Option<&dyn Fn() -> Holdup>) -> Option<[Span; 2]> {
        let stop = self.stop(WaitCause::Completion, None)?;
        self.held_up_by(job.iter().map(|holdup| holdup()).collect());
        let open = self.open(|log, thread| {
            log.threads[thread].is_blocked = true;
            Some(Open::Blocked(log.now(), job.is_none()))
        });
        Some([span!(open), stop])
    }

    /// Runs `wait`, which holds this thread up for the task with this `input`. It counts inside another stop too.
    pub(crate) fn wait_for_task<T>(&self, input: &str, wait: impl FnOnce() -> T) -> T {
        let since = self.is_on().then(|| self.now()).flatten();
        let result = wait();
        if let Some(since) = since {
            self.with_log(|log, thread| {
                let (system, now) = (log.running(thread).map(|parts| parts[0].system.clone()), log.now());
                let holdups = vec![Holdup::new(input.into(), None)];
                log.add_wait(Wait { holdups, ..Wait::new(system, WaitCause::Task, thread, since.min(now)..now) });
            });
        }
        result
    }

    #[cold]
    pub(crate) fn skipped(&self, skip: Skip) {
        // An old record may hold a user's error, so it is dropped outside the lock.
        drop(self.with_log(|log, _| log.add_skip(skip)));
    }

    #[cold]
    pub(crate) fn now(&self) -> Option<Duration> {
        self.with_log(|log, _| log.now())
    }

    /// A job from the queue starts. Its wait ended with the last of its blockers.
    #[cold]
    pub(crate) fn dequeued(&self, job: QueuedJob) -> Option<Span> {
        let QueuedJob { system, number, is_fused, since, blockers, holdups } = job;
        if let Some(since) = since.filter(|_| !holdups.is_empty()) {
            self.with_log(|log, thread| {
                let is_blocker = |job: &&JobSpan| job.number.is_some_and(|number| blockers.contains(&number));
                let ready = log.queued_since(since).find(is_blocker).map_or(since, |job| job.time.end);
                let mut wait = Wait::new(Some(system.clone()), WaitCause::Dependency, thread, since..ready);
                holdups.into_iter().for_each(|holdup| wait.add_holdup(holdup));
                log.add_wait(wait);
            });
        }
        self.is_on().then(|| self.job_of(Arc::new([SystemSpan::of(&system)]), JobKind::Queued, Some(number), is_fused))
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let Some((log, thread, open)) = self.open.take() else { return };
        let mut log = lock(&log);
        let now = log.now();
        match open {
            Open::Frame(tick, start) => log.add_frame(FrameSpan { tick, time: start..now }),
            Open::Job => {
                if let Some(job) = log.threads[thread].jobs.pop() {
                    let is_waiting = log.threads[thread].is_blocked;
                    if let Some(outer) = log.threads[thread].jobs.last_mut().filter(|_| !is_waiting) {
                        outer.nested += now - job.time.start;
                    }
                    log.add_job(&JobSpan { time: job.time.start..now, ..job });
                }
            }
            Open::Stop(always) => {
                if let Some(stop) = log.threads[thread].stop.take().filter(|stop| always || !stop.holdups.is_empty()) {
                    log.add_wait(Wait { time: stop.time.start..now, ..stop });
                }
            }
            Open::Blocked(start, by_all) => {
                log.threads[thread].is_blocked = false;
                if let Some(outer) = log.threads[thread].jobs.last_mut() {
                    outer.nested += now - start;
                }
                if let Some(mut stop) = log.threads[thread].stop.take() {
                    stop.waited += now - start;
                    for job in log.queued_since(start).filter(|_| by_all) {
                        stop.add_holdup(Holdup::new(job.parts[job.part].system.clone(), None));
                    }
                    log.threads[thread].stop = Some(stop);
                }
            }
        }
    }
}

/// A place in this crate tells the user nothing.
fn is_ours(location: &Location<'_>) -> bool {
    location.file().starts_with(&file!()[..file!().len() - "trace/mod.rs".len()])
}

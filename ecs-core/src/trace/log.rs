//! One recording, of bounded size.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::Duration;

use super::{FrameSpan, Holdup, JobKind, JobSpan, Skip, SystemSpan, Trace, Wait};
use crate::util::sort::sort_by_key;
use crate::util::stopwatch::Stopwatch;

/// Bounds the log where frames do not: in a program that only calls `run_system`, or with a huge limit.
const MAX_RECORDS: usize = 1 << 20;

/// What a thread is in the middle of.
pub(super) struct ThreadLog {
    id: ThreadId,
    name: String,
    /// Innermost last: a body that waits runs other jobs meanwhile.
    pub(super) jobs: Vec<JobSpan>,
    pub(super) stop: Option<Wait>,
    pub(super) is_blocked: bool,
    /// When the thread's latest record ended.
    busy_until: Duration,
}

pub(super) struct Log {
    clock: Stopwatch,
    max_frames: usize,
    pub(super) threads: Vec<ThreadLog>,
    /// These four are in the order of ending.
    frames: VecDeque<FrameSpan>,
    jobs: VecDeque<JobSpan>,
    waits: VecDeque<Wait>,
    skips: VecDeque<(Duration, Skip)>,
}

impl Log {
    pub(super) fn new(max_frames: usize) -> Self {
        let (frames, jobs, waits, skips) = Default::default();
        let mut log = Self { clock: Stopwatch::start(), max_frames, threads: Vec::new(), frames, jobs, waits, skips };
        log.this_thread();
        log
    }

    pub(super) fn now(&self) -> Duration {
        Duration::from_nanos(self.clock.nanos())
    }

    pub(super) fn this_thread(&mut self) -> usize {
        let thread = thread::current();
        self.threads.iter().position(|known| known.id == thread.id()).unwrap_or_else(|| {
            // The first place stays with the thread that began the trace.
            let spare = (1..self.threads.len()).find(|&index| self.is_forgotten(&self.threads[index]));
            let index = spare.unwrap_or(self.threads.len());
            let name = thread.name().map_or_else(|| format!("thread {index}"), str::to_owned);
            let new = ThreadLog {
                id: thread.id(),
                name,
                jobs: Vec::new(),
                stop: None,
                is_blocked: false,
                busy_until: self.now(),
            };
            match self.threads.get_mut(index) {
                Some(forgotten) => *forgotten = new,
                None => self.threads.push(new),
            }
            index
        })
    }

    /// Whether the thread is in the middle of nothing, and all its records have been dropped.
    fn is_forgotten(&self, thread: &ThreadLog) -> bool {
        let oldest_ends = [self.jobs.front().map(|job| job.time.end), self.waits.front().map(|wait| wait.time.end)];
        thread.jobs.is_empty()
            && thread.stop.is_none()
            && !thread.is_blocked
            && oldest_ends.into_iter().flatten().all(|oldest| thread.busy_until < oldest)
    }

    /// The systems that `thread` is working for.
    pub(super) fn running(&self, thread: usize) -> Option<&Arc<[SystemSpan]>> {
        self.threads[thread].jobs.last().map(|job| &job.parts)
    }

    pub(super) fn add_frame(&mut self, frame: FrameSpan) {
        self.frames.push_back(frame);
        self.trim();
    }

    pub(super) fn add_job(&mut self, job: &JobSpan) {
        self.threads[job.thread].busy_until = self.now();
        self.jobs.extend((0..job.parts.len()).map(|part| JobSpan { part, ..job.clone() }));
        self.trim();
    }

    pub(super) fn add_wait(&mut self, wait: Wait) {
        self.threads[wait.thread].busy_until = self.now();
        self.waits.push_back(wait);
        self.trim();
    }

    /// Gives back the records that are no longer needed.
    pub(super) fn add_skip(&mut self, skip: Skip) -> Vec<(Duration, Skip)> {
        self.skips.push_back((self.now(), skip));
        let outdated = self.outdated_skips().max(self.skips.len().saturating_sub(MAX_RECORDS));
        self.skips.drain(..outdated).collect()
    }

    /// How many skips are from before the oldest frame.
    fn outdated_skips(&self) -> usize {
        let oldest = self.frames.front().map_or(Duration::ZERO, |frame| frame.time.start);
        self.skips.partition_point(|(time, _)| *time < oldest)
    }

    /// The queued jobs that have ended since `start`, latest first.
    pub(super) fn queued_since(&self, start: Duration) -> impl Iterator<Item = &JobSpan> {
        self.jobs.iter().rev().take_while(move |job| job.time.end >= start).filter(|job| job.kind == JobKind::Queued)
    }

    fn trim(&mut self) {
        while self.frames.len() > self.max_frames || self.jobs.len() + self.waits.len() > MAX_RECORDS {
            if self.frames.pop_front().is_none() {
                self.jobs.pop_front();
                self.waits.pop_front();
            }
            if let Some(oldest) = self.frames.front().map(|frame| frame.time.start) {
                while self.jobs.pop_front_if(|job| job.time.end <= oldest).is_some() {}
                while self.waits.pop_front_if(|wait| wait.time.end <= oldest).is_some() {}
            }
        }
    }

    pub(super) fn to_trace(&self, parallelism: usize) -> Trace {
        let (mut jobs, mut waits) = (Vec::from(self.jobs.clone()), Vec::from(self.waits.clone()));
        sort_by_key(&mut jobs, |job| job.time.start);
        sort_by_key(&mut waits, |wait| wait.time.start);
        let threads = self.threads.iter().map(|thread| thread.name.clone()).collect();
        let skips = self.skips.iter().skip(self.outdated_skips()).map(|(_, skip)| skip.clone()).collect();
        Trace { frames: self.frames.clone().into(), jobs, waits, skips, threads, parallelism }
    }
}

impl Wait {
    /// Names each system once for each piece of data, or once with none.
    pub(super) fn add_holdup(&mut self, new: Holdup) {
        if !self
            .holdups
            .iter()
            .any(|known| known.system == new.system && (known.data == new.data || new.data.is_none()))
        {
            self.holdups.push(new);
        }
    }
}

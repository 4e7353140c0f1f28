//! Ranks the places where a thread stopped by what they cost.

use std::cmp::Reverse;
use std::fmt;
use std::panic::Location;
use std::time::Duration;

use super::{Holdup, JobKind, Trace, Wait, WaitCause, grouped};

/// All the stops of a trace that have one system, cause and place in the source. Times are means for one frame.
#[derive(Clone, Debug)]
pub struct SyncPoint {
    first: Wait,
    holdups: Vec<Holdup>,
    count: usize,
    stopped: Duration,
    cost: Duration,
}

impl SyncPoint {
    /// The system that stopped the thread, or whose commands did. `None` is code outside every system.
    pub fn system(&self) -> Option<&str> {
        self.first.system()
    }

    /// Why the thread stopped.
    pub fn cause(&self) -> WaitCause {
        self.first.cause()
    }

    /// The call in your code that stopped it, if it was one.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.first.location()
    }

    /// Everything that it ever waited for.
    pub fn holdups(&self) -> &[Holdup] {
        &self.holdups
    }

    /// How often it occurs in the trace.
    pub fn count(&self) -> usize {
        self.count
    }

    /// For how long nothing new could be scheduled.
    pub fn stopped(&self) -> Duration {
        self.stopped
    }

    /// The idle time of all threads during that, divided by their number: the most that removing it could save.
    pub fn cost(&self) -> Duration {
        self.cost
    }

    /// How to avoid it.
    pub fn advice(&self) -> &'static str {
        match self.cause() {
            WaitCause::WholeWorld => {
                "Take `Query`, `Res` and `Commands` instead of `&mut World`, so that it runs beside other systems. \
                 If it needs the whole world, move it next to another sync point, or give it a `run_if`."
            }
            WaitCause::Playback => {
                "Record into `Commands<BeginSimulation>`: those are played early in the next frame, when few jobs are \
                 in flight. To switch a component on and off, use its enabled bit, which needs no playback."
            }
            WaitCause::Condition => {
                "Let the condition read data that is written early in the frame, or put it on the systems themselves, \
                 where it is tested inside their jobs."
            }
            WaitCause::ClashCheck => {
                "Two members of a write group share a table, and would clash if both were on. Say which of them writes \
                 with `World::precedence`, and the check goes."
            }
            WaitCause::DirectAccess => {
                "Move this call into a system or job, or make it later, when the jobs have finished."
            }
            WaitCause::StructuralChange => "Record the change in `Commands`, or make it before the jobs are scheduled.",
            WaitCause::Completion => "Pass the handle as `after` to a job that uses the result, or wait for it later.",
            WaitCause::PreviousUpdate => {
                "The system's jobs take longer than the time between its updates. Make them shorter, or split them \
                 over threads."
            }
            WaitCause::StateChange => "Make the exits and entries shorter, or move their work into a task.",
            WaitCause::Task => {
                "Name a later tick for the task, or make it shorter. A world with one thread has no background, and \
                 runs the whole task here."
            }
            _ => {
                "Threads are idle here if the frame ends in a chain of serial jobs. Start those earlier, split them \
                 with `for_each`, or call `dispatch` and let them overlap what comes next."
            }
        }
    }
}

impl fmt::Display for SyncPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.system().map_or(Ok(()), |system| write!(f, "`{system}`: "))?;
        write!(f, "{}", self.cause())?;
        self.location().map_or(Ok(()), |location| write!(f, " at {location}"))?;
        write!(f, " costs {:.1?} a frame, and stops the thread for {:.1?}", self.cost, self.stopped)
    }
}

/// The most expensive first. The end of the frame comes last whatever it costs, for every `run` has one.
pub(super) fn ranked(trace: &Trace) -> Vec<SyncPoint> {
    let (frames, threads) = (trace.frames().len().max(1) as u32, trace.parallelism().max(1) as u32);
    let busy = BusyTimes::new(trace);
    let stops = trace.waits().iter().filter(|wait| wait.cause() != WaitCause::Dependency);
    let stopped = |wait: &Wait| wait.time().end - wait.time().start;
    let idle = |wait: &Wait| (stopped(wait) * threads).saturating_sub(busy.during(wait));
    let point = |waits: Vec<&Wait>| {
        let mut holdups = Vec::new();
        for holdup in waits.iter().flat_map(|wait| wait.holdups()) {
            if !holdups.contains(holdup) {
                holdups.push(holdup.clone());
            }
        }
        SyncPoint {
            first: waits[0].clone(),
            holdups,
            count: waits.len(),
            stopped: waits.iter().map(|wait| stopped(wait) / frames).sum(),
            cost: waits.iter().map(|wait| idle(wait) / threads / frames).sum(),
        }
    };
    let mut points = Vec::from_iter(grouped(stops, |&wait| (wait.cause(), wait.system(), wait.location())).map(point));
    points.sort_by_key(|point| (point.cause() == WaitCause::EndOfFrame, Reverse((point.cost, point.stopped))));
    points
}

/// For each thread, the stretches in which it worked, in order and apart.
struct BusyTimes(Vec<Vec<(Duration, Duration)>>);

impl BusyTimes {
    /// Bodies are left out, for they may have been waiting.
    fn new(trace: &Trace) -> Self {
        let mut threads = vec![Vec::<(Duration, Duration)>::new(); trace.threads().len()];
        for job in trace.jobs().iter().filter(|job| job.kind() != JobKind::Body) {
            match threads[job.thread()].last_mut() {
                Some((_, end)) if job.time().start <= *end => *end = job.time().end.max(*end),
                _ => threads[job.thread()].push((job.time().start, job.time().end)),
            }
        }
        Self(threads)
    }

    /// Summed over all threads.
    fn during(&self, wait: &Wait) -> Duration {
        let (from, to) = (wait.time().start, wait.time().end);
        let mut busy = Duration::ZERO;
        for segments in &self.0 {
            let later = &segments[segments.partition_point(|&(_, end)| end <= from)..];
            for &(start, end) in later.iter().take_while(|&&(start, _)| start < to) {
                busy += end.min(to) - start.max(from);
            }
        }
        if wait.cause() == WaitCause::Task {
            // The waiting thread is inside a job.
            return busy.saturating_sub(to - from);
        }
        let body = if wait.cause() == WaitCause::WholeWorld {
            (to - from).saturating_sub(wait.waited())
        } else {
            Duration::ZERO
        };
        busy + body
    }
}

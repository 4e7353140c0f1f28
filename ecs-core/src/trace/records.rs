//! What a trace holds. All times count from the moment at which it was started.

use std::fmt;
use std::ops::Range;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use super::Skip;
use crate::access::Data;

/// Counts an executor's jobs. A job only ever waits for jobs with smaller ids, so there are no cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct JobId(pub(crate) u64);

/// What happened in a world's latest frames, from [`World::trace`](crate::World::trace).
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Age(u32);
/// #[system(for_each)] fn grow(age: &mut Age) { age.0 += 1; }
///
/// let mut world = World::with_threads(1);
/// world.spawn(Age(0));
/// world.start_trace(60);
/// Schedule::new().add(grow).run(&mut world)?;
/// assert_eq!(world.stop_trace().jobs()[0].rows(), Some(1));
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub(super) frames: Vec<FrameSpan>,
    pub(super) jobs: Vec<JobSpan>,
    pub(super) waits: Vec<Wait>,
    pub(super) skips: Vec<Skip>,
    pub(super) threads: Vec<String>,
    pub(super) parallelism: usize,
}

impl Trace {
    /// The frames that were kept, oldest first.
    pub fn frames(&self) -> &[FrameSpan] {
        &self.frames
    }

    /// The work of those frames, in the order of its start.
    pub fn jobs(&self) -> &[JobSpan] {
        &self.jobs
    }

    /// The waits in and between those frames, in the order of their start.
    pub fn waits(&self) -> &[Wait] {
        &self.waits
    }

    /// The systems that did not do their work in those frames, and why.
    pub fn skips(&self) -> &[Skip] {
        &self.skips
    }

    /// The names of the threads that took part. The first is the one that started the trace.
    pub fn threads(&self) -> &[String] {
        &self.threads
    }

    /// How many threads the world could have kept busy.
    pub fn parallelism(&self) -> usize {
        self.parallelism
    }
}

/// One call of `Schedule::run` or `Schedule::dispatch`.
#[derive(Clone, Debug)]
pub struct FrameSpan {
    pub(super) tick: u64,
    pub(super) time: Range<Duration>,
}

impl FrameSpan {
    /// The frame's [number](crate::Time::frame).
    pub fn frame(&self) -> u64 {
        self.tick
    }

    /// When the call began and ended.
    pub fn time(&self) -> Range<Duration> {
        self.time.clone()
    }
}

/// How a piece of work came to its thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JobKind {
    /// Run at once on the frame's thread, because a hand-over would have cost more, or there is no pool.
    InPlace,
    /// Queued, and taken by a thread when it was ready.
    Queued,
    /// A share of a loop that another thread owns.
    Help,
    /// The body of a system that takes `&mut World` or `&mut SystemState`.
    Body,
    /// Playing the commands that the system recorded.
    Playback,
}

/// Which compiled version of a `for_each` loop ran. All give the same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LoopVersion {
    /// Row after row, for the target's oldest processor.
    Baseline,
    /// Row after row, with AVX2 on x86-64.
    Plain,
    /// As `Plain`, on a copy of each small component that the body may write.
    Copy,
    /// As `Copy`, with AVX-512.
    Wide,
    /// Over the words of split components, with AVX2 on x86-64.
    Split,
    /// As `Split`, with AVX-512.
    WideSplit,
    /// In blocks of eight rows, with AVX2 on x86-64.
    Blocks,
    /// Row after row with AVX2, and a huge column is written straight to memory, past the cache.
    Streaming,
    /// Row after row with AVX2, and what the ids in its rows lead to is loaded ahead.
    Lookahead,
    /// Several took turns, to find the fastest.
    Trial,
}

impl fmt::Display for LoopVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Baseline => "baseline",
            Self::Plain => "plain",
            Self::Copy => "copy",
            Self::Wide => "AVX-512",
            Self::Split => "split",
            Self::WideSplit => "split, AVX-512",
            Self::Blocks => "blocks",
            Self::Streaming => "streaming",
            Self::Lookahead => "lookahead",
            Self::Trial => "trial",
        })
    }
}

/// What one system did in a job.
#[derive(Clone, Debug)]
pub(crate) struct SystemSpan {
    pub(crate) system: Arc<str>,
    /// The place and the name of an explicit job.
    pub(crate) job: Option<(u32, Arc<str>)>,
    pub(crate) rows: Option<usize>,
    pub(crate) version: Option<LoopVersion>,
    /// The system's cost, relative to that of the others in the job.
    pub(crate) weight: f32,
}

impl SystemSpan {
    pub(crate) fn of(system: &Arc<str>) -> Self {
        Self { system: system.clone(), job: None, rows: None, version: None, weight: 1.0 }
    }
}

/// A stretch of one thread's time, spent for one system. Fused systems each have one, all with the same times.
#[derive(Clone, Debug)]
pub struct JobSpan {
    /// Set for a queued job.
    pub(super) number: Option<JobId>,
    pub(super) kind: JobKind,
    pub(super) thread: usize,
    pub(super) time: Range<Duration>,
    /// The time that the job spent waiting, or on other jobs.
    pub(super) nested: Duration,
    pub(super) parts: Arc<[SystemSpan]>,
    pub(super) part: usize,
}

impl JobSpan {
    /// The system's path.
    pub fn system(&self) -> &str {
        &self.parts[self.part].system
    }

    /// For an explicit job, its place among those that the system scheduled in one update.
    pub fn step(&self) -> Option<u32> {
        self.parts[self.part].job.as_ref().map(|(step, _)| *step)
    }

    /// For an explicit job, its [name](crate::SystemState::name_next_job).
    pub fn job(&self) -> Option<&str> {
        self.parts[self.part].job.as_ref().map(|(_, name)| &**name)
    }

    /// How the work came to its thread.
    pub fn kind(&self) -> JobKind {
        self.kind
    }

    /// The thread's place in [`Trace::threads`].
    pub fn thread(&self) -> usize {
        self.thread
    }

    /// When it began and ended.
    pub fn time(&self) -> Range<Duration> {
        self.time.clone()
    }

    /// Its length, less the waits and other jobs inside it. Fused systems share that by the measured cost of their loops.
    pub fn own_time(&self) -> Duration {
        let total: f32 = self.parts.iter().map(|part| part.weight).sum();
        let share = if total > 0.0 { self.parts[self.part].weight / total } else { 1.0 / self.parts.len() as f32 };
        (self.time.end - self.time.start).saturating_sub(self.nested).mul_f64(f64::from(share))
    }

    /// The rows that its loop ran over on all threads. For a system with `Query` parameters, the rows of the tables
    /// that they match.
    pub fn rows(&self) -> Option<usize> {
        self.parts[self.part].rows
    }

    /// The version of its loop, if it is a `for_each` system that ran.
    pub fn loop_version(&self) -> Option<LoopVersion> {
        self.parts[self.part].version
    }

    /// The systems that ran tile by tile in this job, itself included. Empty if it ran alone.
    pub fn fused(&self) -> impl ExactSizeIterator<Item = &str> {
        self.parts[..if self.parts.len() > 1 { self.parts.len() } else { 0 }].iter().map(|part| &*part.system)
    }
}

/// Why something waited. Every cause but `Dependency` stops a thread, and so is a sync point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitCause {
    /// A queued job was not ready. No thread waited for it.
    Dependency,
    /// The system takes `&mut World`.
    WholeWorld,
    /// The system's commands were due.
    Playback,
    /// A run condition had to be tested on the frame's thread.
    Condition,
    /// Enabled bits had to be read, to see whether two members of a write group are on together.
    ClashCheck,
    /// `get`, `query`, `resource` or the like was called on the world.
    DirectAccess,
    /// `spawn`, `insert`, `despawn` or the like was called on the world.
    StructuralChange,
    /// `JobHandle::complete`, `JobData::get` or `World::complete_all` was called.
    Completion,
    /// The system was due again while its previous jobs ran.
    PreviousUpdate,
    /// The exits and entries of a change of state had to finish.
    StateChange,
    /// The result of a task was due, and was not ready. The holdup is the type of its input.
    Task,
    /// `run` waits for all jobs before it returns, and `dispatch` for the `main_thread` ones.
    EndOfFrame,
}

impl fmt::Display for WaitCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Dependency => "dependency",
            Self::WholeWorld => "takes `&mut World`",
            Self::Playback => "command playback",
            Self::Condition => "run condition",
            Self::ClashCheck => "check of write groups",
            Self::DirectAccess => "direct access",
            Self::StructuralChange => "structural change",
            Self::Completion => "explicit wait",
            Self::PreviousUpdate => "previous update",
            Self::StateChange => "change of state",
            Self::Task => "unfinished task",
            Self::EndOfFrame => "end of frame",
        })
    }
}

/// A system that was waited for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holdup {
    pub(super) system: Arc<str>,
    pub(super) data: Option<&'static str>,
}

impl Holdup {
    pub(crate) fn new(system: Arc<str>, data: Option<Data>) -> Self {
        Self { system, data: data.map(Data::name) }
    }

    /// The system's path.
    pub fn system(&self) -> &str {
        &self.system
    }

    /// The path of the component, resource or `JobData` type that both touch. `None` if the wait was not over data.
    pub fn data(&self) -> Option<&'static str> {
        self.data
    }
}

/// Who waited, for whom, over which data, and for how long.
#[derive(Clone, Debug)]
pub struct Wait {
    pub(super) system: Option<Arc<str>>,
    pub(super) cause: WaitCause,
    pub(super) holdups: Vec<Holdup>,
    pub(super) location: Option<&'static Location<'static>>,
    pub(super) thread: usize,
    pub(super) time: Range<Duration>,
    pub(super) waited: Duration,
}

impl Wait {
    pub(super) fn new(system: Option<Arc<str>>, cause: WaitCause, thread: usize, time: Range<Duration>) -> Self {
        Self { system, cause, holdups: Vec::new(), location: None, thread, waited: time.end - time.start, time }
    }
    /// The system that waited, or whose commands did. `None` is code outside every system.
    pub fn system(&self) -> Option<&str> {
        self.system.as_deref()
    }

    /// Why it waited.
    pub fn cause(&self) -> WaitCause {
        self.cause
    }

    /// For whom it waited.
    pub fn holdups(&self) -> &[Holdup] {
        &self.holdups
    }

    /// The call in your code that waited, if it was one.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.location
    }

    /// The place in [`Trace::threads`] of the thread that stopped, or that ran the queued job.
    pub fn thread(&self) -> usize {
        self.thread
    }

    /// When it began and ended. For `WholeWorld` and `Playback` this includes the work that had the world to itself.
    pub fn time(&self) -> Range<Duration> {
        self.time.clone()
    }

    /// How long it took until the others had finished. A stopped thread helps to run them.
    pub fn waited(&self) -> Duration {
        self.waited
    }
}

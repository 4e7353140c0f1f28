//! The one error type.

use std::any::Any;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

type BoxedError = Box<dyn std::error::Error + Send + Sync>;

/// A result whose defaults suit a system or `main`.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// What went wrong, for code that reacts to an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The entity was despawned, or never lived in this world.
    DeadEntity,
    /// The entity lacks the component.
    MissingComponent,
    /// Another component of the entity requires the one that was to be removed.
    Required,
    /// The world lacks the resource, or the host did not lend the value.
    MissingResource,
    /// The schedule lacks the system.
    MissingSystem,
    /// The component has no enabled bit.
    NotEnableable,
    /// A query or a name matched no entity or several, where exactly one was wanted.
    NotSingle,
    /// Two parameters, terms or handles can reach the same data, and one of them writes it.
    Conflict,
    /// A query's description contradicts itself, or a handle does not fit its query.
    InvalidQuery,
    /// Members of a write group on one entity turn each other's writers away.
    Clash,
    /// An entity would become its own ancestor, by `Parent` or another acyclic relationship.
    ParentCycle,
    /// The order asked of a schedule cannot hold.
    Order,
    /// A reader fell so far behind that events were dropped, and it did not ask `lost()`.
    LostEvents,
    /// A system, job, command, hook or task panicked.
    Panic,
    /// A job did not run, because one that it depends on failed.
    Skipped,
    /// A query, handle or `JobData` belongs to another world.
    WrongWorld,
    /// A job tried to wait for another job.
    InsideJob,
    /// Hooks, or the entries and exits of states, keep triggering one another.
    HookLoop,
    /// A prefab or a snapshot cannot copy a type, or a checksum cannot read one.
    NotCopyable,
    /// A snapshot holds nothing, or does not fit the schedules.
    InvalidSnapshot,
    /// A view would change the game, or the game would use view data.
    View,
    /// A world holds something that a save cannot.
    NotSavable,
    /// A save is damaged, or names a type that the program does not know.
    InvalidSave,
    /// A save or a recording has a later version of the format than this release reads.
    NewerSave,
    /// A scene has a mistake, or is past a limit.
    InvalidScene,
    /// A recording is damaged, or lacks the frame.
    InvalidRecording,
    /// Something reaches a recorded game that its replay would not have.
    UndeclaredInput,
    /// A replay goes another way than the recorded game did.
    Diverged,
    /// Plugins need each other in a cycle, or one was added twice with settings.
    Plugin,
    /// A file cannot be read or written.
    Io,
    /// An error of the user's own.
    Other,
}

/// An error whose text names the systems, components and entities involved, and what to do.
///
/// ```
/// use ecs_core::{ErrorKind, prelude::*};
///
/// let mut world = World::new();
/// let entity = world.spawn(());
/// world.despawn(entity)?;
/// assert_eq!(world.despawn(entity).unwrap_err().kind(), ErrorKind::DeadEntity);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Arc<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    system: Option<Arc<str>>,
    job: Option<Arc<str>>,
    /// For a skipped job, the system whose failure is the cause.
    failed_system: Option<Arc<str>>,
    message: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
    /// Later failures of the same call. None of them has others of its own.
    others: Vec<Error>,
    /// How many failures are only counted.
    unlisted: u64,
}

/// One mistake in a loop can fail a million commands, so an error lists only this many failures of each system.
const LISTED_PER_SYSTEM: usize = 16;

impl Error {
    /// An error of one of the library's kinds, for a tool that is built on it. For any other use [`other`](Self::other).
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let (message, (system, job, failed_system, source, others)) = (message.into(), Default::default());
        Self(Arc::new(Details { kind, system, job, failed_system, message, source, others, unlisted: 0 }))
    }

    /// The error of work that was skipped, because it depends on `failed_system`.
    #[cold]
    pub(crate) fn skipped(failed_system: Option<Arc<str>>) -> Self {
        let cause = failed_system.as_ref().map_or("a job".to_owned(), |system| format!("`{system}`"));
        let mut error =
            Self::new(ErrorKind::Skipped, format!("skipped for this frame, because {cause} failed before it"));
        Arc::make_mut(&mut error.0).failed_system = failed_system;
        error
    }

    /// The system that failed first, be that this error's own or the one that it was skipped for.
    pub(crate) fn failed_system(&self) -> Option<Arc<str>> {
        if self.kind() == ErrorKind::Skipped { self.0.failed_system.clone() } else { self.0.system.clone() }
    }

    /// Wraps an error of your own, or a message. An [`Error`] passes through as it is.
    #[cold]
    pub fn other(error: impl Into<BoxedError>) -> Self {
        match error.into().downcast::<Self>() {
            Ok(ours) => *ours,
            Err(theirs) => {
                let mut error = Self::new(ErrorKind::Other, theirs.to_string());
                Arc::make_mut(&mut error.0).source = Some(theirs.into());
                error
            }
        }
    }

    /// The same error, with `context` and a colon before its message, as in "loading the level: ..".
    #[cold]
    #[must_use]
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        let details = Arc::make_mut(&mut self.0);
        details.message = format!("{context}: {}", details.message);
        self
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The path of the system that failed, if one did.
    pub fn system(&self) -> Option<&str> {
        self.0.system.as_deref()
    }

    /// The name of the [explicit job](crate::SystemState::name_next_job) that failed, if one did.
    pub fn job(&self) -> Option<&str> {
        self.0.job.as_deref()
    }

    /// The later failures of the same call, in update order. The text of this error includes them.
    ///
    /// Of each system the first 16 failures are listed, and the text counts the rest.
    pub fn others(&self) -> &[Self] {
        &self.0.others
    }

    /// Adds a later failure to the [`others`](Self::others), unless it is a repeat.
    #[cold]
    pub(crate) fn and(mut self, mut later: Self) -> Self {
        let Details { others, unlisted, .. } = Arc::make_mut(&mut later.0);
        let (others, mut unlisted) = (std::mem::take(others), std::mem::take(unlisted));
        for failure in std::iter::once(later).chain(others) {
            let listed =
                || std::iter::once(&self).chain(self.others()).filter(|known| known.system() == failure.system());
            if listed().count() == LISTED_PER_SYSTEM {
                unlisted += 1;
            } else if listed().all(|known| known.0.message != failure.0.message) {
                Arc::make_mut(&mut self.0).others.push(failure);
                continue;
            }
            // The source of an error is the user's, and so is its `Drop`.
            FirstPanic::default().run(|| drop(failure));
        }
        Arc::make_mut(&mut self.0).unlisted += unlisted;
        self
    }

    /// Names the system at fault. One that is named already, by a nested frame, moves into the message.
    #[cold]
    pub(crate) fn in_system(mut self, system: &Arc<str>) -> Self {
        let details = Arc::make_mut(&mut self.0);
        if let Some(inner) = details.system.replace(system.clone()).filter(|inner| inner != system) {
            let job = details.job.take().map(|job| format!(", job `{job}`")).unwrap_or_default();
            details.message = format!("system `{inner}`{job}: {}", details.message);
        }
        details.others = details.others.drain(..).map(|other| other.in_system(system)).collect();
        self
    }

    /// Names the job at fault, after `in_system` has named its system.
    #[cold]
    pub(crate) fn in_job(mut self, job: Option<&Arc<str>>) -> Self {
        if job.is_some() && self.0.job.is_none() {
            Arc::make_mut(&mut self.0).job = job.cloned();
        }
        self
    }

    #[cold]
    pub(crate) fn from_panic(who: &str, payload: Box<dyn Any + Send>) -> Self {
        let text = match payload.downcast_ref::<String>() {
            Some(text) => text.as_str(),
            None => payload.downcast_ref::<&str>().copied().unwrap_or("(no message)"),
        };
        let error = Self::new(ErrorKind::Panic, format!("{who} panicked: {text}"));
        discard_payload(payload);
        error
    }
}

/// The outcome of two steps, of which the second was taken although the first may have failed.
#[inline]
pub(crate) fn both(earlier: Result, later: Result) -> Result {
    match (earlier, later) {
        (Err(earlier), Err(later)) => Err(earlier.and(later)),
        (earlier, later) => earlier.and(later),
    }
}

/// Adds `later` to the outcome of the steps so far.
#[inline]
pub(crate) fn accumulate(outcome: &mut Result, later: Result) {
    if later.is_err() {
        *outcome = both(std::mem::replace(outcome, Ok(())), later);
    }
}

/// Never unwinds, although a panic's payload is the user's, so that even dropping it may panic.
#[cold]
fn discard_payload(mut payload: Box<dyn Any + Send>) {
    const ATTEMPTS: usize = 4;
    for _ in 0..ATTEMPTS {
        match panic::catch_unwind(AssertUnwindSafe(|| drop(payload))) {
            Ok(()) => return,
            Err(next) => payload = next,
        }
    }
    // Each drop may panic with a payload like the last, for ever.
    std::mem::forget(payload);
}

/// Runs user code, and turns its panic into an error that begins with `who`.
#[inline(always)]
pub(crate) fn catch<T>(who: &str, user_code: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(user_code)).unwrap_or_else(|payload| Err(Error::from_panic(who, payload)))
}

/// Lets a series of destructors run to its end, and then resumes the first panic among them.
#[derive(Default)]
pub(crate) struct FirstPanic(Option<Box<dyn Any + Send>>);

impl FirstPanic {
    /// Never unwinds, which half-finished changes to the storage rely on.
    #[inline]
    pub(crate) fn run(&mut self, user_code: impl FnOnce()) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(user_code)) {
            if self.happened() { discard_payload(payload) } else { self.0 = Some(payload) }
        }
    }

    pub(crate) fn happened(&self) -> bool {
        self.0.is_some()
    }

    /// Does nothing during another panic, where a second one would abort the process.
    #[inline]
    pub(crate) fn resume(mut self) {
        if let Some(payload) = self.0.take_if(|_| !std::thread::panicking()) {
            panic::resume_unwind(payload);
        }
    }
}

impl Drop for FirstPanic {
    #[inline]
    fn drop(&mut self) {
        if let Some(payload) = self.0.take() {
            discard_payload(payload);
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.system(), self.job()) {
            (Some(system), Some(job)) => write!(f, "system `{system}`, job `{job}`: ")?,
            (Some(system), None) => write!(f, "system `{system}`: ")?,
            (None, _) => {}
        }
        f.write_str(&self.0.message)?;
        self.others().iter().try_for_each(|other| write!(f, "\nalso: {other}"))?;
        match self.0.unlisted {
            0 => Ok(()),
            unlisted => write!(f, "\nand {unlisted} more failures of these systems"),
        }
    }
}

// `main` and `unwrap` print this form, so it reads as a sentence too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:?})", self.0.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

//! Why a system did not run.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use crate::error::{Error, ErrorKind};

/// Why a system did not do its work at its latest turn. Its text is a clause about that system.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum SkipReason {
    /// It is switched off.
    Disabled,
    /// A run condition was false.
    #[non_exhaustive]
    Condition {
        /// The condition's path. That of a closure ends in `{{closure}}`.
        function: &'static str,
        /// Where it was given to the system or the group.
        location: &'static Location<'static>,
        /// The group that has it, unless it is the system's own.
        group: Option<&'static str>,
    },
    /// The game is in none of its states.
    #[non_exhaustive]
    OutsideStates {
        /// Its states, each as its type's path and its `Debug` text.
        states: Vec<String>,
        /// The group that has them, unless they are the system's own.
        group: Option<&'static str>,
    },
    /// No entity matched the `Single` of this type.
    NoSingle(&'static str),
    /// It, or one of its jobs, depends on a system that failed, which is named here if that is known.
    AfterFailure(Option<Arc<str>>),
    /// It, one of its jobs or one of its conditions failed, as it does when a resource is missing.
    Failed(Error),
    /// It is in `FixedStep`, and the frame had no step.
    NoFixedStep,
    /// It is in `Startup`, and has run in an earlier frame.
    StartupIsOver,
    /// No frame has come to it yet.
    NoTurnYet,
}

impl SkipReason {
    #[cold]
    pub(crate) fn of(error: &Error) -> Self {
        match error.kind() {
            ErrorKind::Skipped => Self::AfterFailure(error.failed_system()),
            _ => Self::Failed(error.clone()),
        }
    }
}

impl fmt::Display for SkipReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disabled => f.write_str("it is disabled"),
            Self::Condition { function, location, group } => {
                match function.ends_with("{{closure}}") {
                    true => write!(f, "the condition at {location}")?,
                    false => write!(f, "the condition `{function}`")?,
                }
                group.iter().try_for_each(|group| write!(f, " of its group `{group}`"))?;
                f.write_str(" was false")
            }
            Self::OutsideStates { states, group } => {
                group.map_or(Ok(()), |group| write!(f, "with its group `{group}`, "))?;
                write!(f, "it runs only in `{}`", states.join("`, `"))
            }
            Self::NoSingle(path) => {
                let arguments = path.split_once('<').map_or(*path, |(_, rest)| rest.trim_start_matches("'_, "));
                write!(f, "no entity matched its `Single<{arguments}`")
            }
            Self::AfterFailure(Some(system)) => write!(f, "it depends on `{system}`, which failed"),
            Self::AfterFailure(None) => f.write_str("it depends on a job that failed"),
            Self::Failed(error) => write!(f, "it failed: {error}"),
            Self::NoFixedStep => f.write_str("it is in `FixedStep`, and no step was due"),
            Self::StartupIsOver => f.write_str("it is in `Startup`, and has run already"),
            Self::NoTurnYet => f.write_str("no frame has come to it yet"),
        }
    }
}

/// A system that did not do its work in one frame.
#[derive(Clone, Debug)]
pub struct Skip {
    pub(crate) system: Arc<str>,
    pub(crate) tick: u64,
    pub(crate) reason: SkipReason,
}

impl Skip {
    /// The system's path.
    pub fn system(&self) -> &str {
        &self.system
    }

    /// The frame's [number](crate::Time::frame).
    pub fn frame(&self) -> u64 {
        self.tick
    }

    /// Why.
    pub fn reason(&self) -> &SkipReason {
        &self.reason
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` did not run: {}", self.system, self.reason)
    }
}

//! Shows the world to a caller after each update of a frame.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use super::borrow::{lend_step_callback, with_step_callback};
use super::{CommandRecord, RecordedBuffer, World};
use crate::component::ComponentInfo;
use crate::error::FirstPanic;

/// What is done in one update.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UpdateKind {
    /// A frame or a fixed step begins. The first of a frame also shows what the host has done since the last frame.
    Clock,
    /// A system has its turn, whether or not its conditions let it run.
    System,
    /// What a system has recorded is played.
    Commands,
    /// A state gives way to the next, and its scoped entities go.
    StateChange,
}

/// How often a [stepped frame](crate::Schedule::run_stepped) shows the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// After each update.
    Updates,
    /// Also within one: after each command, and before and after each change that a hook or a cascade makes.
    Commands,
}

/// A point in a frame, and who has just acted there. Its text names all of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Update {
    frame: u64,
    number: u32,
    kind: UpdateKind,
    system: Option<Arc<str>>,
    command: Option<CommandRecord>,
    hook: Option<&'static ComponentInfo>,
}

impl Update {
    /// The number of its [frame](crate::Time::frame).
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// Its place in the frame, from 0. It is the same at any thread count, and tells apart the fixed steps of a system.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// What is done in it.
    pub fn kind(&self) -> UpdateKind {
        self.kind
    }

    /// The path of the system that has its turn, or that recorded the commands.
    pub fn system(&self) -> Option<&str> {
        self.system.as_deref()
    }

    /// Whether that system's path is `name`, or ends in `::` and `name`.
    pub fn is_of(&self, name: &str) -> bool {
        self.system()
            .and_then(|path| path.strip_suffix(name))
            .is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
    }

    /// With [`Detail::Commands`], the command that is being played.
    pub fn command(&self) -> Option<&CommandRecord> {
        self.command.as_ref()
    }

    /// With [`Detail::Commands`], the component whose hook, observer or cascade has made the change.
    pub fn hook(&self) -> Option<&'static ComponentInfo> {
        self.hook
    }

    /// Who has acted, as in "a `Despawn` command of `game::bury`".
    pub fn actor(&self) -> String {
        let system = self.system().unwrap_or_default();
        let actor = match (self.kind, &self.command) {
            (UpdateKind::Clock, _) if self.number == 0 => "the frame's inputs".to_owned(),
            (UpdateKind::Clock, _) => "the clock".to_owned(),
            (UpdateKind::System, _) => format!("the system `{system}`"),
            (UpdateKind::Commands, None) => format!("the commands of `{system}`"),
            (UpdateKind::Commands, Some(command)) => format!("the `{:?}` command of `{system}`", command.kind()),
            (UpdateKind::StateChange, _) => "a change of state".to_owned(),
        };
        self.hook.map_or(actor.clone(), |hook| format!("a hook or cascade of `{hook}`, after {actor}"))
    }
}

impl fmt::Display for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "frame {}, by {}", self.frame, self.actor())
    }
}

pub(crate) type StepCallback<'a> = dyn FnMut(&Update, &World) + 'a;

/// How far a stepped frame has got.
pub(super) struct Stepping {
    detail: Detail,
    next_number: u32,
    /// The frames and playbacks that lie within it are part of it.
    current: Option<Update>,
    /// Those of the current update that are yet to be played, the last first.
    commands: Vec<CommandRecord>,
}

/// Says that an update has begun, and is owed its end.
#[must_use]
pub(crate) struct Begun(());

impl World {
    /// Runs a frame in steps. A panic of `look` waits for the end of the frame.
    pub(crate) fn stepped<T>(
        &mut self,
        detail: Detail,
        look: &mut StepCallback<'_>,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut panic = FirstPanic::default();
        let guarded: &mut StepCallback<'_> = &mut |update, world| {
            if !panic.happened() {
                panic.run(|| look(update, world));
            }
        };
        let stepping = Box::new(Stepping { detail, next_number: 0, current: None, commands: Vec::new() });
        let outer = self.stepping.replace(stepping);
        let outcome = lend_step_callback(self.id(), guarded, || catch_unwind(AssertUnwindSafe(|| run(self))));
        self.stepping = outer;
        panic.resume();
        outcome.unwrap_or_else(|payload| resume_unwind(payload))
    }

    #[inline(always)]
    pub(crate) fn is_stepped(&self) -> bool {
        self.stepping.is_some()
    }

    /// Gives `None` unless the frame is stepped and between two updates.
    #[inline(always)]
    pub(crate) fn begin_update(&mut self, kind: UpdateKind, system: Option<&Arc<str>>) -> Option<Begun> {
        let (stepping, frame) =
            (self.stepping.as_mut().filter(|stepping| stepping.current.is_none())?, self.time.frame());
        std::hint::cold_path();
        let number = stepping.next_number;
        stepping.next_number += 1;
        stepping.current = Some(Update { frame, number, kind, system: system.cloned(), command: None, hook: None });
        Some(Begun(()))
    }

    #[inline(always)]
    pub(crate) fn end_update(&mut self, begun: Option<Begun>) {
        if begun.is_some() {
            self.show_end();
        }
    }

    #[cold]
    fn show_end(&mut self) {
        if let Some(update) = self.stepping.as_mut().and_then(|stepping| stepping.current.take()) {
            self.show(&Update { command: None, hook: None, ..update });
        }
    }

    /// The callback is outside the game, and may read anything.
    fn show(&self, update: &Update) {
        self.postponing_reads(|| with_step_callback(self.id(), |look| look(update, self)));
    }

    /// Follows a move of the clock.
    #[inline(always)]
    pub(crate) fn show_clock(&mut self) {
        let begun = self.begin_update(UpdateKind::Clock, None);
        self.end_update(begun);
    }

    /// Like `begin_update`, for a playback.
    #[inline(always)]
    pub(super) fn begin_commands(&mut self, recorded: &mut RecordedBuffer) -> Option<Begun> {
        let begun = self.begin_update(UpdateKind::Commands, Some(&recorded.system))?;
        if let Some(stepping) = self.stepping.as_mut().filter(|stepping| stepping.detail == Detail::Commands) {
            stepping.commands = recorded.records();
            stepping.commands.reverse();
        }
        Some(begun)
    }

    /// Whether the buffer that is about to be played is to be played command by command.
    #[inline(always)]
    pub(crate) fn steps_commands(&self) -> bool {
        self.stepping.as_ref().is_some_and(|stepping| {
            !stepping.commands.is_empty() && stepping.current.as_ref().is_some_and(|update| update.command.is_none())
        })
    }

    /// Precedes one command of such a buffer. `show_detail` follows it.
    #[cold]
    pub(crate) fn begin_command(&mut self) {
        if let Some(Stepping { current: Some(update), commands, .. }) = self.stepping.as_deref_mut() {
            update.command = commands.pop();
        }
    }

    #[cold]
    pub(crate) fn show_detail(&self) {
        if let Some(Stepping { detail: Detail::Commands, current: Some(update), .. }) = self.stepping.as_deref() {
            self.show(update);
        }
    }

    /// Makes a change on behalf of a hook of `component`.
    #[inline(always)]
    pub(super) fn for_hook<T>(&mut self, component: &'static ComponentInfo, change: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.is_stepped().then(|| self.switch_hook(Some(component)));
        let outcome = change(self);
        outer.into_iter().for_each(|outer| _ = self.switch_hook(outer));
        outcome
    }

    /// Shows what the hook so far has done, and gives that hook.
    #[cold]
    fn switch_hook(&mut self, hook: Option<&'static ComponentInfo>) -> Option<&'static ComponentInfo> {
        self.show_detail();
        std::mem::replace(&mut self.stepping.as_mut()?.current.as_mut()?.hook, hook)
    }
}

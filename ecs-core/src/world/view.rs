//! What keeps a view and the game apart: the view's own clock, and the checks on commands and on direct reads.

use std::time::Duration;

use super::pending::Waiting;
use super::{CommandKind, CommandView, Outsider, RecordedBuffer, Time, World};
use crate::access::Data;
use crate::component::{Component, ComponentInfo, is_view};
use crate::error::{Error, ErrorKind, FirstPanic, Result};
use crate::storage::Version;

/// No restore or load changes the settings.
#[derive(Default)]
pub(super) struct ViewState {
    /// `None` stands for the game's.
    delta: Option<Duration>,
    lead: Duration,
    pub(super) is_running: bool,
    /// Set while the host's own commands play.
    is_host_playing: bool,
}

/// What a view's run changes of the game, until [`World::leave_view`] gives it back.
pub(crate) struct SuspendedGame {
    time: Time,
    version: Version,
    commands: Waiting,
}

impl World {
    /// Sets the [`delta`](Time::delta) of each [view](crate::Schedule::run_view) from now on, before the game's pause and
    /// scale. Until then it is that of a frame.
    pub fn set_view_delta(&mut self, delta: Duration) {
        self.view.delta = Some(delta);
    }

    /// Sets how far each view is ahead of the latest frame, for a host that runs whole frames and keeps the time that is
    /// left over. A view's [`elapsed`](Time::elapsed) and [`step_fraction`](Time::step_fraction) include it, under the game's
    /// pause and scale.
    pub fn set_view_lead(&mut self, lead: Duration) {
        self.view.lead = lead;
    }

    /// No job is in flight, here and at `leave_view`.
    ///
    /// The view's systems count versions on from the game's, which the game will use again. So none of them may take one
    /// of those as seen: see `Storage::settled`.
    pub(crate) fn enter_view(&mut self) -> SuspendedGame {
        let time = self.time.for_view(self.view.delta, self.view.lead);
        self.storage().settle_at(Some(Version(self.version.0 - 1)));
        self.view.is_running = true;
        let commands = self.pending().swap_waiting(Waiting::default());
        SuspendedGame { time: std::mem::replace(&mut self.time, time), version: self.version, commands }
    }

    /// Gives the latest version that no write will get again.
    pub(crate) fn leave_view(&mut self, SuspendedGame { time, version, commands }: SuspendedGame) -> Version {
        (self.time, self.version, self.view.is_running) = (time, version, false);
        self.storage().settle_at(None);
        drop(self.pending().swap_waiting(commands));
        Version(version.0 - 1)
    }

    /// Voids the commands that must not play here. If a view has one, none of its commands play.
    #[inline]
    pub(super) fn refuse_commands(&mut self, due: &mut [RecordedBuffer]) {
        if self.view.is_running || due.iter().any(|recorded| recorded.buffer.names_view_data()) {
            self.refuse_commands_slowly(due);
        }
    }

    #[cold]
    fn refuse_commands_slowly(&mut self, due: &mut [RecordedBuffer]) {
        let (mut has_refused, is_view) = (false, self.view.is_running);
        for recorded in due.iter_mut().filter(|one| is_view || one.buffer.names_view_data()) {
            let mut checked = Ok(());
            recorded.buffer.outline(&mut |command| {
                if checked.is_ok() {
                    checked = self.check_command(&command);
                }
                if checked.is_ok() && is_view {
                    command.components.iter().for_each(|info| self.note_edit_by_view(&recorded.system, info));
                }
            });
            if let Err(error) = checked {
                self.keep_failure(error.in_system(&recorded.system));
                recorded.void();
                has_refused = true;
            }
        }
        if has_refused && is_view {
            due.iter_mut().for_each(RecordedBuffer::void);
        }
    }

    fn note_edit_by_view(&mut self, system: &str, component: &'static ComponentInfo) {
        let data = Data::Component(component);
        if !component.is_view() && !self.outside.has(data, true) {
            let deed = format!("`{system}` is in a view and edits {data}").into();
            self.note_outside_write(data, &Outsider { deed, is_view: true });
        }
    }

    fn check_command(&self, &CommandView { kind, components, is_confined, .. }: &CommandView<'_>) -> Result {
        if !self.view.is_running {
            return components
                .iter()
                .find(|info| info.is_view())
                .map_or(Ok(()), |info| Err(view_data_in_game(info.name())));
        }
        let may_name =
            |info: &&&ComponentInfo| info.is_view() || (kind == CommandKind::Edit && self.leaves_out_component(info));
        let named = components.iter().find(|info| !may_name(info));
        if is_confined && named.is_none() {
            return Ok(());
        }
        let named = named.map_or_else(String::new, |info| format!(" for `{info}`"));
        let message = format!(
            "it is in a view, and its `{kind:?}` command{named} would change the game, so no command was played; a view may insert, edit and remove only components with `#[component(view)]`"
        );
        Err(Error::new(ErrorKind::View, message))
    }

    /// Fails inside a frame or `run_system`, where nothing may depend on `component`, if that is view data.
    pub(crate) fn check_direct_read(&self, component: &ComponentInfo) -> Result {
        let is_hidden = component.is_view() && self.deaths.is_in_frame() && !self.view.is_host_playing;
        if is_hidden { Err(view_data_in_game(component.name())) } else { Ok(()) }
    }

    /// Runs a system that stands for the caller, and so sees view data if the caller does.
    pub(crate) fn run_for_caller(&mut self, run: impl FnOnce(&mut Self) -> Result) -> Result {
        let (before, mut panic, mut outcome) = (self.view.is_host_playing, FirstPanic::default(), Ok(()));
        self.view.is_host_playing |= !self.deaths.is_in_frame();
        panic.run(|| outcome = run(self));
        self.view.is_host_playing = before;
        panic.resume();
        outcome
    }

    /// `check_direct_read` for a call that returns no error. The frame reports the panic.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn assert_direct_read<T: Component>(&self) {
        if const { is_view::<T>() } {
            self.assert_not_in_frame(ComponentInfo::of::<T>());
        }
    }

    #[inline(never)]
    #[track_caller]
    pub(super) fn assert_not_in_frame(&self, component: &ComponentInfo) {
        if let Err(error) = self.check_direct_read(component) {
            panic!("{error}");
        }
    }
}

#[cold]
pub(crate) fn view_data_in_game(name: &str) -> Error {
    let message = format!(
        "the game cannot use `{name}`, which only a view has; move that work to a schedule that runs by `Schedule::run_view`"
    );
    Error::new(ErrorKind::View, message)
}

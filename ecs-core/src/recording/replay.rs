//! Plays a recording, forwards and backwards.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;

use ecs_core::app::App;
use ecs_core::inspect::{Detail, Update, UpdateKind};
use ecs_core::save::Format;
use ecs_core::snapshot::Snapshot;
use ecs_core::{Error, ErrorKind, Result, World};

use super::file::{self, Contents, FrameInput, RecordedFrame, check_steps, invalid};
use super::inputs::{Fault, Input, Inputs, MOST_EVENTS};

const FRAMES_BETWEEN_SNAPSHOTS: u64 = 64;
const DEFAULT_BUDGET: usize = 256 << 20;
const DAMAGED: &str = "no recorder writes that, so play only the frames before it";

/// What a replay does about a game that goes another way than the recorded one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Checks {
    /// It is an error, and a frame may fail only if the recorded one has.
    All,
    /// It goes on, and no frame may fail.
    FailuresOnly,
    /// It goes on, whatever happens.
    None,
}

/// A recording, and a game to play it in. See the [module](super) for an example.
///
/// Frames go by their [number](ecs_core::Time::frame). It keeps a snapshot every 64 frames as it plays, so that going to a
/// frame that it has been past takes no more than that many. A game that cannot be snapshotted goes back by its save.
pub struct Replay {
    app: App,
    contents: Contents,
    /// For each input of the file.
    inputs: Vec<Input>,
    /// The frame that the save is from.
    start: u64,
    /// The frame that the world is after, unless that is unknown.
    at: Option<u64>,
    snapshots: BTreeMap<u64, Snapshot>,
    spacing: u64,
    budget: usize,
    /// The size of the largest save of the game so far, which shows what its resources and values own.
    saved_bytes: usize,
    /// From just before the frame that was last looked into.
    recent: Option<(u64, Snapshot)>,
    pub(super) checks: Checks,
    /// The latest frame that was played with checks.
    checked: u64,
}

impl Replay {
    /// Like [`new`](Self::new), from a file.
    ///
    /// # Errors
    /// As for `new`, or if the file cannot be read.
    pub fn open(path: impl AsRef<Path>, app: App, inputs: &Inputs) -> Result<Self> {
        let path = path.as_ref();
        let file = std::fs::read(path).map_err(|error| Error::new(ErrorKind::Io, format!("cannot read it: {error}")));
        file.and_then(|file| Self::new(file, app, inputs)).map_err(|error| error.context(path.display()))
    }

    /// Loads the start of a recording into an app that is set up as the recorded one was, on any number of threads.
    ///
    /// # Errors
    /// If the recording is damaged, newer or cut inside its first save, or has a type or an input that the game lacks.
    pub fn new(recording: impl AsRef<[u8]>, app: App, inputs: &Inputs) -> Result<Self> {
        let contents = file::read(recording.as_ref())?;
        let find = |name: &String| {
            let found = inputs.0.iter().find(|input| input.name == *name).cloned();
            found.ok_or_else(|| {
                invalid(format_args!("it has the input \"{name}\", which the `Inputs` lack; add it there"))
            })
        };
        let inputs = contents.inputs.iter().map(find).collect::<Result<_>>()?;
        let (spacing, budget, checks) = (FRAMES_BETWEEN_SNAPSHOTS, DEFAULT_BUDGET, Checks::All);
        let (start, at, snapshots, recent, checked) = Default::default();
        let saved_bytes = contents.save.len();
        let mut replay =
            Self { app, contents, inputs, start, at, snapshots, spacing, budget, saved_bytes, recent, checks, checked };
        replay.load()?;
        replay.start = replay.app.world.time().frame();
        Ok(replay)
    }

    /// The frame that it starts after, up to the last one that it has.
    pub fn frames(&self) -> RangeInclusive<u64> {
        self.start..=self.start + self.contents.frames.len() as u64
    }

    /// Whether it ends without [`Recorder::finish`](super::Recorder::finish), as after a crash. It plays up to the cut.
    pub fn is_cut(&self) -> bool {
        self.contents.is_cut
    }

    /// Lets a game that was mended play the recorded input, although it goes another way. Any failed frame is then an error.
    pub fn ignore_checksums(&mut self) -> &mut Self {
        self.checks = Checks::FailuresOnly;
        self
    }

    /// What was played without checks must be played again with them.
    pub(super) fn set_checks(&mut self, checks: Checks) {
        if std::mem::replace(&mut self.checks, checks) == Checks::None && checks != Checks::None {
            self.snapshots.retain(|&at, _| at <= self.checked);
            self.recent.take_if(|(at, _)| *at > self.checked);
            self.at.take_if(|at| *at > self.checked);
        }
    }

    /// Sets how much memory its snapshots may take, as if each were as large as the game's tables or its save: 256 MiB
    /// until set. Past that it keeps every other one, and a seek takes twice as long.
    pub fn set_memory_budget(&mut self, bytes: usize) -> &mut Self {
        self.budget = bytes;
        self
    }

    /// The game, after the frame that was played last.
    pub fn into_app(self) -> App {
        self.app
    }

    /// The world just after a frame, forwards or backwards from where it is.
    ///
    /// # Errors
    /// If the recording lacks that frame, or the game goes another way or fails on the way there.
    pub fn seek(&mut self, frame: u64) -> Result<&World> {
        self.check_has(frame)?;
        let here = self.at.filter(|&at| at <= frame);
        let kept = self.snapshots.range(..=frame).next_back().map(|(at, snapshot)| (*at, snapshot));
        let recent = self.recent.as_ref().map(|(at, snapshot)| (*at, snapshot)).filter(|&(at, _)| at <= frame);
        match kept.into_iter().chain(recent).max_by_key(|&(at, _)| at).filter(|&(at, _)| Some(at) > here) {
            Some((at, snapshot)) => {
                self.at = None;
                self.app.world.restore(&mut self.app.schedule, snapshot)?;
                self.at = Some(at);
            }
            None if here.is_none() => self.load()?,
            None => {}
        }
        if self.at == Some(self.start) {
            self.check(self.start)?;
        }
        while self.at < Some(frame) {
            self.play(App::run)?;
        }
        Ok(&self.app.world)
    }

    /// Lends `look` the world just after the last turn that a system has in a frame, before its commands are played. The
    /// system goes by its path or the end of that, as in [`Update::is_of`].
    ///
    /// # Errors
    /// As for [`seek`](Self::seek), or if the system has no turn in that frame.
    pub fn seek_system<T>(&mut self, frame: u64, system: &str, look: impl FnOnce(&World) -> T) -> Result<T> {
        let updates = self.updates(frame)?;
        match updates.iter().rfind(|update| update.kind() == UpdateKind::System && update.is_of(system)) {
            Some(update) => self.seek_update(update, look),
            None => {
                let systems: std::collections::BTreeSet<_> = updates.iter().filter_map(Update::system).collect();
                let systems = Vec::from_iter(systems).join("`, `");
                let message = format!("`{system}` has no turn in frame {frame}; those that have are `{systems}`");
                Err(Error::new(ErrorKind::MissingSystem, message))
            }
        }
    }

    /// Lends `look` the world at the end of an update, such as one from [`updates`](Self::updates) or from a "why".
    ///
    /// # Errors
    /// As for [`seek`](Self::seek), or if the frame has no such update.
    pub fn seek_update<T>(&mut self, update: &Update, look: impl FnOnce(&World) -> T) -> Result<T> {
        let (mut look, mut seen) = (Some(look), None);
        self.look_into(update.frame(), Detail::Updates, &mut |now, world| {
            seen = seen.take().or(look.take_if(|_| now.number() == update.number()).map(|look| look(world)));
        })?;
        seen.ok_or_else(|| Error::new(ErrorKind::MissingSystem, format!("this game has no update for {update}")))
    }

    /// All updates of a frame, in order.
    ///
    /// # Errors
    /// As for [`seek`](Self::seek).
    pub fn updates(&mut self, frame: u64) -> Result<Vec<Update>> {
        let mut updates = Vec::new();
        self.look_into(frame, Detail::Updates, &mut |update, _| updates.push(update.clone())).map(|()| updates)
    }

    /// Steps through one frame. How that frame ends is no error, so that one can look into the frame of a crash.
    pub(super) fn look_into(&mut self, frame: u64, detail: Detail, look: &mut dyn FnMut(&Update, &World)) -> Result {
        self.check_has(frame)?;
        self.seek(frame.checked_sub(1).filter(|&before| before >= self.start).ok_or_else(|| self.lacks(frame))?)?;
        if self.recent.as_ref().is_none_or(|(at, _)| *at != frame - 1) {
            self.recent = self.snapshot()?.map(|snapshot| (frame - 1, snapshot));
        }
        self.step(frame, detail, look).map(drop)
    }

    /// Steps through the frame after the world's. The inner error is that of the frame or its checksum.
    pub(super) fn step(&mut self, frame: u64, detail: Detail, look: &mut dyn FnMut(&Update, &World)) -> Result<Result> {
        self.seek(frame - 1)?;
        let mut has_begun = false;
        let outcome = self.play(|app| {
            app.run_stepped(detail, |update, world| {
                has_begun = true;
                look(update, world);
            })
        });
        if has_begun { Ok(outcome) } else { outcome.map(Ok) }
    }

    /// Plays on to the next checksum, if it has not yet, so that no answer about `frame` comes from another game.
    pub(super) fn check_past(&mut self, frame: u64) -> Result {
        let is_checked = |&one: &u64| self.checksum_after(one).is_some() || self.last_input_after(one).is_some();
        let next = (frame.max(self.start + 1)..=*self.frames().end()).find(is_checked);
        next.filter(|&next| self.checks == Checks::All && next > self.checked)
            .map_or(Ok(()), |next| self.seek(next).map(drop))
    }

    /// The first frame after the latest snapshot that is from before `frame`.
    pub(super) fn first_of_stretch(&self, frame: u64) -> u64 {
        self.snapshots.range(..frame).next_back().map_or(self.start, |(&at, _)| at) + 1
    }

    pub(super) fn check_has(&self, frame: u64) -> Result {
        if self.frames().contains(&frame) { Ok(()) } else { Err(self.lacks(frame)) }
    }

    fn lacks(&self, frame: u64) -> Error {
        let (first, last) = self.frames().into_inner();
        let cut = if self.is_cut() { ", where it is cut" } else { "" };
        let message = format!(
            "the recording has not played frame {frame}: it starts after frame {first}, and ends with {last}{cut}"
        );
        Error::new(ErrorKind::InvalidRecording, message)
    }

    fn load(&mut self) -> Result {
        let types = self.app.save_types().clone();
        self.at = None;
        self.app.world.load(&mut self.app.schedule, &types, &self.contents.save)?;
        self.at = Some(self.app.world.time().frame());
        Ok(())
    }

    fn recorded(&self, frame: u64) -> Option<&RecordedFrame> {
        self.contents.frames.get(usize::try_from(frame.checked_sub(self.start + 1)?).ok()?)
    }

    /// Plays the frame after the world's, which the recording has.
    fn play(&mut self, run: impl FnOnce(&mut App) -> Result) -> Result {
        let before = self.at.take().expect("a seek has found the world's frame");
        self.keep_snapshot(before)?;
        let recorded = &self.contents.frames[(before - self.start) as usize];
        give_input(&mut self.app.world, &self.inputs, &recorded.input, before + 1)?;
        let may_fail = self.checks == Checks::None || (self.checks == Checks::All && recorded.has_failed);
        if let Some(error) = run(&mut self.app).err().filter(|_| !may_fail) {
            return Err(error.context(format_args!("in frame {} of the replay", before + 1)));
        }
        self.check(before + 1)?;
        self.at = Some(before + 1);
        if self.checks != Checks::None {
            self.checked = self.checked.max(before + 1);
        }
        Ok(())
    }

    fn checksum_after(&self, frame: u64) -> Option<u64> {
        self.recorded(frame).map_or(Some(self.contents.checksum), |frame| frame.checksum)
    }

    /// The inputs that followed that frame and the checksum with them, if it is the last.
    fn last_input_after(&self, frame: u64) -> Option<&(FrameInput, u64)> {
        self.contents.last_input.as_ref().filter(|_| frame == *self.frames().end())
    }

    /// Compares the world with the recorded one after that frame, if there is a checksum of that.
    fn check(&mut self, frame: u64) -> Result {
        let agrees = match (self.checksum_after(frame), self.last_input_after(frame).cloned()) {
            _ if self.checks != Checks::All => true,
            (Some(recorded), _) => recorded == self.app.world.checksum()?,
            (None, Some((input, recorded))) if let Some(before) = self.snapshot()? => {
                give_input(&mut self.app.world, &self.inputs, &input, frame + 1)?;
                let checksum = self.app.world.checksum()?;
                self.app.world.restore(&mut self.app.schedule, &before)?;
                recorded == checksum
            }
            (None, _) => true,
        };
        if agrees {
            return Ok(());
        }
        let place = match (self.start..frame).rfind(|&frame| self.checksum_after(frame).is_some()) {
            Some(agreed) => format!("in one of the frames {} to {frame}", agreed + 1),
            None => "as soon as its save is loaded".to_owned(),
        };
        let cure = "the game has changed, or has an input that was not declared; find the system with `Replay::first_difference`, or play on with `ignore_checksums`";
        Err(Error::new(ErrorKind::Diverged, format!("the replay differs from the recording {place}: {cure}")))
    }

    fn snapshot(&mut self) -> Result<Option<Snapshot>> {
        match self.app.world.snapshot(&mut self.app.schedule) {
            Err(error) if error.kind() == ErrorKind::NotCopyable => Ok(None),
            other => other.map(Some),
        }
    }

    fn keep_snapshot(&mut self, frame: u64) -> Result {
        if !(frame - self.start).is_multiple_of(self.spacing) || self.snapshots.contains_key(&frame) {
            return Ok(());
        }
        let Some(snapshot) = self.snapshot()? else { return Ok(()) };
        self.snapshots.insert(frame, snapshot);
        if self.snapshots.len().is_power_of_two() && frame > self.start {
            let types = self.app.save_types().clone();
            let save = self.app.world.save(&mut self.app.schedule, &types, Format::Binary);
            self.saved_bytes = self.saved_bytes.max(save.map_or(0, |save| save.len()));
        }
        let tables: usize = self.app.world.tables().map(|table| table.used_bytes()).sum();
        // One more is kept for the frame that was last looked into.
        let most = self.budget / tables.max(self.saved_bytes).max(1 << 16);
        while self.snapshots.len() >= most.max(2) {
            self.spacing *= 2;
            self.snapshots.retain(|at, _| (at - self.start).is_multiple_of(self.spacing));
        }
        Ok(())
    }
}

/// Does what the host did before that frame.
fn give_input(world: &mut World, inputs: &[Input], input: &FrameInput, frame: u64) -> Result {
    if let Some(clock) = input.clock {
        let mut time = world.time();
        clock.set(&mut time);
        check_steps(time).map_err(|fault| invalid(format_args!("{fault}; {DAMAGED}")))?;
        *world.time_mut() = time;
    }
    for (index, bytes) in &input.inputs {
        let Input { name, type_name, apply, .. } = &inputs[index.0];
        apply(world, bytes).map_err(|fault| {
            let fault = match fault {
                Fault::TooManyEvents(count) => {
                    format!("has {count} events, and the limit is {MOST_EVENTS}; {DAMAGED}")
                }
                Fault::Value(fault) => format!(
                    "is no `{type_name}` ({fault}); keep the old type under this name, and give the new one another"
                ),
            };
            invalid(format_args!("its input \"{name}\" for frame {frame} {fault}"))
        })?;
    }
    Ok(())
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay").field("frames", &self.frames()).field("at", &self.at).finish_non_exhaustive()
    }
}

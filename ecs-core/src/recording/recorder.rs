//! Runs a game's frames, and writes down what it takes to play them again.

use std::any::Any;
use std::fmt;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use ecs_core::app::App;
use ecs_core::inspect::{DirectWrite, Revision};
use ecs_core::save::Format;
use ecs_core::{Error, ErrorKind, Result, Time};

use super::file::{Clock, FrameInput, InputIndex, Record, Writer, check_steps};
use super::inputs::{Fault, Input, Inputs, MOST_EVENTS};
use super::pace::Pace;

/// A checksum of a world in which everything moves takes about ten frames' time.
const FRAMES_BETWEEN_CHECKSUMS: u32 = 2048;
/// The first intervals are shorter, so that a short recording has several checksums too.
const INTERVAL_GROWTH: u32 = 64;

/// Takes the place of [`App::run`] while a game is recorded. See the [module](super) for an example.
///
/// It writes each frame's input and flushes the sink before that frame runs, so the frame of a crash is in the file. A game
/// that keeps up more than 1,000 frames a second is flushed once a millisecond, and after a failure. Its memory does not grow.
pub struct Recorder<W: Write = BufWriter<File>> {
    writer: Writer<W>,
    pace: Pace,
    inputs: Vec<(Input, Box<dyn Any>)>,
    /// As the latest frame has left it.
    time: Time,
    /// The frames between two checksums.
    interval: u32,
    longest_interval: u32,
    /// The frames since the latest checksum.
    unchecked: u32,
    /// Of the app's schedule and its view.
    revisions: [Revision; 2],
    /// Why the recording has ended, and whether a call has returned that.
    failure: Option<(Error, bool)>,
}

fn cannot_write(error: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format!("cannot write the recording: {error}"))
}

fn cannot_store(input: &Input, fault: Fault) -> Error {
    let (fault, cure) = match fault {
        Fault::TooManyEvents(count) => {
            (format!("{count} events, and the limit is {MOST_EVENTS}"), "spread them over several frames")
        }
        Fault::Value(fault) => {
            (fault, "give it plain fields, without serde's `flatten`, `untagged`, `tag` or `skip_serializing_if`")
        }
    };
    Error::new(ErrorKind::NotSavable, format!("cannot store the input `{}` ({fault}); {cure}", input.type_name))
}

fn undeclared(deed: impl fmt::Display, cure: &str) -> Error {
    Error::new(ErrorKind::UndeclaredInput, format!("{deed} between frames, which a replay would miss; {cure}"))
}

fn revisions(app: &mut App) -> [Revision; 2] {
    [app.schedule.revision(), app.view.revision()]
}

fn check_undeclared(write: &DirectWrite, app: &mut App) -> Result {
    if write.is_left_out() {
        return app.schedule.check_isolated(&mut app.view, &mut app.world);
    }
    let readers = app.schedule.readers_of(write);
    let cure = "let it write only resources and events that `Inputs` declares, and let systems do the rest";
    match readers.is_empty() {
        true => Err(undeclared(write, cure)),
        false => Err(undeclared(write, &format!("it reaches `{}`; {cure}", readers.join("`, `")))),
    }
}

impl Recorder {
    /// Like [`new`](Self::new), to a file. One that is there is replaced, unless the game cannot be recorded.
    ///
    /// # Errors
    /// As for `new`.
    pub fn create(path: impl AsRef<Path>, app: &mut App, inputs: &Inputs) -> Result<Self> {
        let path = path.as_ref();
        let open = || {
            File::create(path)
                .map(BufWriter::new)
                .map_err(|error| cannot_write(format_args!("{}: {error}", path.display())))
        };
        Self::start(open, app, inputs)
    }
}

impl<W: Write> Recorder<W> {
    /// Begins a recording with a save of the game as it is now, under the app's [names](App::name_types).
    ///
    /// # Errors
    /// If the game cannot be saved, host data can reach it, or the sink fails.
    pub fn new(sink: W, app: &mut App, inputs: &Inputs) -> Result<Self> {
        Self::start(|| Ok(sink), app, inputs)
    }

    fn start(open: impl FnOnce() -> Result<W>, app: &mut App, inputs: &Inputs) -> Result<Self> {
        app.world.forget_direct_writes();
        app.schedule.check_isolated(&mut app.view, &mut app.world)?;
        if let Some(Input { type_name, .. }) = inputs.0.iter().find(|input| (input.is_left_out)(&app.world)) {
            let cure = "a replay could not wind it back; name it for saves instead";
            return Err(Error::new(
                ErrorKind::NotSavable,
                format!("the input `{type_name}` is left out of the game, so {cure}"),
            ));
        }
        let types = app.save_types().clone();
        let (save, checksum) = (app.world.save(&mut app.schedule, &types, Format::Binary)?, app.world.checksum()?);
        let (mut writer, names) = (Writer::new(open()?), inputs.0.iter().map(|input| input.name.clone()).collect());
        writer.write(&Record::Start { inputs: names, save: &save, checksum }).map_err(cannot_write)?;
        let inputs = inputs.0.iter().map(|input| (input.clone(), (input.new_state)())).collect();
        let (time, longest_interval) = (app.world.time(), FRAMES_BETWEEN_CHECKSUMS);
        let mut recorder = Self {
            writer,
            pace: Pace::default(),
            inputs,
            time,
            interval: 1,
            longest_interval,
            unchecked: 0,
            revisions: revisions(app),
            failure: None,
        };
        recorder.flush()?;
        recorder.await_input(app);
        Ok(recorder)
    }

    /// Sets how many frames lie between two checksums: at least 1. Until set they are 1, 64, and then 2,048. A replay
    /// that goes another way is noticed at the next one.
    pub fn set_checksum_interval(&mut self, frames: u32) {
        (self.interval, self.longest_interval) = (frames.max(1), frames.max(1));
    }

    /// Runs one frame of the app that the recording began with.
    ///
    /// # Errors
    /// That of the frame. Otherwise, once, why the recording has ended: the host has changed something that is no declared
    /// input, or the sink has failed. The frame runs all the same, as do later ones, and what was written can be replayed.
    pub fn run(&mut self, app: &mut App) -> Result {
        self.attempt(|recorder| {
            let input = recorder.take_input(app)?;
            recorder.write(&Record::Frame(input))?;
            if recorder.pace.allows_flush() { recorder.flush() } else { Ok(()) }
        });
        let outcome = app.run();
        self.attempt(|recorder| recorder.write_outcome(app, outcome.is_ok()));
        outcome?;
        match &mut self.failure {
            Some((error, is_returned @ false)) => {
                *is_returned = true;
                Err(error.clone())
            }
            _ => Ok(()),
        }
    }

    /// Ends the recording with a checksum, and gives the sink back. Without this call it counts as cut by a crash.
    ///
    /// # Errors
    /// If the recording has ended before, or the sink fails.
    pub fn finish(mut self, app: &mut App) -> Result<W> {
        self.attempt(|recorder| {
            // After a change that is no input, no replay could reach the world's checksum.
            if let Some(input) = recorder.take_input(app).ok().filter(|_| recorder.unchecked > 0) {
                let time = std::mem::replace(app.world.time_mut(), recorder.time);
                let checksum = app.world.checksum();
                *app.world.time_mut() = time;
                recorder.write(&match input.inputs.is_empty() {
                    true => Record::Checksum(checksum?),
                    false => Record::LastInput(FrameInput { clock: None, ..input }, checksum?),
                })?;
            }
            recorder.write(&Record::End)?;
            recorder.flush()
        });
        self.failure.map_or(Ok(self.writer.sink), |(error, _)| Err(error))
    }

    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result) {
        if self.failure.is_none()
            && let Err(error) = step(self)
        {
            // The error that has ended the recording says more than one from here.
            _ = self.flush();
            self.failure =
                Some((error.context(format_args!("the recording ends after frame {}", self.time.frame())), false));
        }
    }

    fn write(&mut self, record: &Record<'_>) -> Result {
        self.writer.write(record).map_err(cannot_write)
    }

    fn flush(&mut self) -> Result {
        self.writer.sink.flush().map_err(cannot_write)
    }

    fn await_input(&mut self, app: &mut App) {
        self.inputs.iter_mut().for_each(|(input, state)| (input.catch_up)(&app.world, &mut **state));
        (self.time, self.revisions) = (app.world.time(), revisions(app));
        app.world.log_direct_writes();
    }

    fn take_input(&mut self, app: &mut App) -> Result<FrameInput> {
        let (mut inputs, time) = (Vec::new(), app.world.time());
        let writes = app.world.take_direct_writes();
        let Some(writes) =
            writes.filter(|_| (time.frame(), time.elapsed()) == (self.time.frame(), self.time.elapsed()))
        else {
            return Err(undeclared(
                "the host has loaded a save, restored a snapshot, run a frame, or replaced the world or its clock",
                "finish the recording before that, and begin a new one after it",
            ));
        };
        for write in writes {
            match self.inputs.iter_mut().enumerate().find(|(_, (input, _))| (input.is_written_by)(&write)) {
                None => check_undeclared(&write, app)?,
                Some((index, (input, state))) => {
                    let bytes = (input.encode)(&app.world, &mut **state).map_err(|fault| cannot_store(input, fault))?;
                    inputs.push((InputIndex(index), bytes));
                }
            }
        }
        let [game, view] = revisions(app);
        if view != self.revisions[1] {
            app.schedule.check_isolated(&mut app.view, &mut app.world)?;
        }
        if game != self.revisions[0] {
            return Err(undeclared(
                "the host has edited the schedule",
                "switch systems by `run_if` on a declared input",
            ));
        }
        let clock = Some(Clock::of(time)).filter(|clock| *clock != Clock::of(self.time));
        if clock.is_some() {
            let cure = "lower the delta, the scale or `Time::set_max_catch_up`";
            check_steps(time).map_err(|fault| Error::new(ErrorKind::NotSavable, format!("{fault}; {cure}")))?;
        }
        Ok(FrameInput { clock, inputs })
    }

    fn write_outcome(&mut self, app: &mut App, has_succeeded: bool) -> Result {
        if app.world.time().frame() == self.time.frame() {
            return Err(Error::new(ErrorKind::Order, "its schedule has refused to run"));
        }
        if !has_succeeded {
            self.write(&Record::Failed)?;
            self.flush()?;
        }
        self.unchecked += 1;
        // A frame that has read outside data is in the file already, so a checksum must tell whether its replay holds.
        let reads = app.world.check_outside_reads();
        if self.unchecked >= self.interval || reads.is_err() {
            (self.unchecked, self.interval) =
                (0, self.longest_interval.min(self.interval.saturating_mul(INTERVAL_GROWTH)));
            self.write(&Record::Checksum(app.world.checksum()?))?;
        }
        reads?;
        self.await_input(app);
        Ok(())
    }
}

impl<W: Write> fmt::Debug for Recorder<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder")
            .field("frame", &self.time.frame())
            .field("failure", &self.failure)
            .finish_non_exhaustive()
    }
}

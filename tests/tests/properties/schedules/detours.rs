//! What a host may do between two frames without changing the game, and a client that does it.

use ecs_core::RunOptions;
use ecs_core::app::App;
use ecs_core::inspect::Detail;
use ecs_core::recording::{Inputs, Recorder, Replay};
use ecs_core::save::Format;
use ecs_core::snapshot::Snapshot;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

use super::game::{Game, give_input};
use super::view::{self, Sprite};
use crate::systems::data::{Input, Order, TYPES};
use crate::systems::notes::Notes;

pub const FRAMES: usize = 10;
/// The most frames that one detour plays ahead.
const REACH: usize = 3;

/// The plain run, with which all others must agree.
pub struct Truth {
    checksums: Vec<u64>,
    pub notes: Notes,
    save: Vec<u8>,
}

impl Truth {
    pub fn of(game: &Game) -> ecs_core::Result<Self> {
        let (notes, mut options) = (Notes::new(FRAMES), RunOptions::default());
        (options.fusion, options.skip_unchanged) = (false, false);
        let mut app = game.set_up(1, options, &notes);
        game.start(&mut app.world)?;
        let mut checksums = vec![app.world.checksum()?];
        for frame in 1..=FRAMES {
            give_input(&mut app.world, frame, game.seed);
            app.run()?;
            checksums.push(app.world.checksum()?);
        }
        Ok(Self { checksums, notes, save: app.world.save(&mut app.schedule, &TYPES, game.last_format)? })
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Detour {
    View,
    /// Takes a snapshot for a later `Rewind`.
    Keep,
    /// Plays frames on a wrong input, with or without views, and restores.
    Mispredict(usize, bool),
    /// Restores the snapshot that was kept, perhaps in another world, and then plays up to here or restores to here.
    Rewind {
        replays: bool,
    },
    /// Goes on in a fresh game, from a snapshot.
    Transplant,
    /// Goes on in a fresh game, from a save.
    Load(Format),
    /// Saves, plays frames on a wrong input, and loads into the same world.
    LoadBack(usize),
    /// Records frames, seeks to their end and back in a fresh game, and goes on in that.
    Record(usize),
    /// Plays the next frame in steps.
    Step,
}

pub fn detour() -> impl Strategy<Value = Detour> {
    prop_oneof![
        3 => Just(Detour::View),
        2 => Just(Detour::Keep),
        3 => (1..=REACH, any::<bool>()).prop_map(|(frames, draws)| Detour::Mispredict(frames, draws)),
        2 => any::<bool>().prop_map(|replays| Detour::Rewind { replays }),
        1 => Just(Detour::Transplant),
        1 => Just(Detour::Load(Format::Binary)),
        1 => Just(Detour::Load(Format::Json)),
        1 => (1..=REACH).prop_map(Detour::LoadBack),
        1 => (1..=REACH).prop_map(Detour::Record),
        1 => Just(Detour::Step),
    ]
}

#[derive(Clone, Copy, Debug)]
pub struct Way {
    pub threads: usize,
    pub shuffle: Option<u64>,
    pub dispatch: bool,
    /// A checksum waits for all jobs and logs all chunks. Without one, a detour meets running jobs and a stale log.
    pub checks_each_frame: bool,
}

pub struct Client<'a> {
    game: &'a Game,
    truth: &'a Truth,
    way: Way,
    app: App,
    notes: Notes,
    /// The latest frame that was played on the true input.
    frame: usize,
    kept: (usize, Snapshot),
    spare: Snapshot,
    steps_next: bool,
    pub has_drawn: bool,
}

fn fresh(game: &Game, way: Way, notes: &Notes) -> App {
    let mut options = RunOptions::default();
    options.shuffle = way.shuffle;
    let mut app = game.set_up(way.threads, options, notes);
    view::install(&mut app.view);
    app
}

impl<'a> Client<'a> {
    pub fn start(game: &'a Game, truth: &'a Truth, way: Way) -> ecs_core::Result<Self> {
        let notes = Notes::new(FRAMES + REACH);
        let mut app = fresh(game, way, &notes);
        game.start(&mut app.world)?;
        let (kept, spare) = ((0, app.world.snapshot(&mut app.schedule)?), Snapshot::new());
        Ok(Self { game, truth, way, app, notes, frame: 0, kept, spare, steps_next: false, has_drawn: false })
    }

    fn prepare(&mut self, frame: usize, seed: u64) {
        self.notes.erase(frame);
        give_input(&mut self.app.world, frame, seed);
    }

    fn run(&mut self) -> ecs_core::Result {
        let App { world, schedule, .. } = &mut self.app;
        match (std::mem::take(&mut self.steps_next), self.way.dispatch) {
            (true, _) => schedule.run_stepped(world, Detail::Commands, |_, _| ()),
            (false, true) => schedule.dispatch(world),
            (false, false) => schedule.run(world),
        }
    }

    pub fn play_to(&mut self, last: usize) -> TestCaseResult {
        while self.frame < last {
            self.frame += 1;
            self.prepare(self.frame, self.game.seed);
            self.run()?;
            if self.way.checks_each_frame {
                self.check()?;
            }
        }
        Ok(())
    }

    fn check(&mut self) -> TestCaseResult {
        let (frame, checksum) = (self.frame, self.app.world.checksum()?);
        self.check_notes(frame)?;
        prop_assert_eq!(checksum, self.truth.checksums[frame], "the checksum of frame {}", frame);
        Ok(())
    }

    fn check_notes(&self, frame: usize) -> TestCaseResult {
        let (ours, truth) = (self.notes.of_frame(frame), self.truth.notes.of_frame(frame));
        let odd = ours.iter().chain(&truth).find(|note| !ours.contains(note) || !truth.contains(note));
        prop_assert!(odd.is_none(), "in frame {}, the systems saw another {:?}", frame, odd.unwrap().0);
        Ok(())
    }

    pub fn finish(&mut self) -> TestCaseResult {
        self.app.world.complete_all()?;
        (0..=FRAMES).try_for_each(|frame| self.check_notes(frame))?;
        self.check()?;
        let (ours, truth) = (self.save(self.game.last_format)?, &self.truth.save);
        let same = ours.iter().zip(truth).take_while(|(ours, truth)| ours == truth).count();
        let near = |save: &[u8]| save[same.saturating_sub(80)..save.len().min(same + 80)].escape_ascii().to_string();
        prop_assert!(ours == *truth, "the last save has `{}` for `{}`", near(&ours), near(truth));
        Ok(())
    }

    fn draw(&mut self) -> ecs_core::Result {
        self.app.run_view()?;
        self.has_drawn |= !self.app.world.query::<&Sprite>().is_empty();
        Ok(())
    }

    fn guess(&mut self, frames: usize, draws: bool) -> ecs_core::Result {
        for frame in self.frame + 1..=self.frame + frames {
            self.prepare(frame, !self.game.seed);
            self.run()?;
            if draws {
                self.draw()?;
            }
        }
        Ok(())
    }

    fn save(&mut self, format: Format) -> ecs_core::Result<Vec<u8>> {
        self.app.world.save(&mut self.app.schedule, &TYPES, format)
    }

    fn load(&mut self, save: &[u8]) -> ecs_core::Result {
        self.app.world.load(&mut self.app.schedule, &TYPES, save)
    }

    fn snapshot(&mut self) -> ecs_core::Result {
        self.app.world.snapshot_into(&mut self.app.schedule, &mut self.spare)
    }

    fn restore(&mut self) -> ecs_core::Result {
        self.app.world.restore(&mut self.app.schedule, &self.spare)
    }

    fn fresh(&self) -> App {
        fresh(self.game, self.way, &self.notes)
    }

    fn record(&mut self, frames: usize) -> TestCaseResult {
        let inputs = Inputs::new().resource::<Input>("input").event::<Order>("order");
        let mut recorder = Recorder::new(Vec::new(), &mut self.app, &inputs)?;
        recorder.set_checksum_interval(2);
        let (first, last) = (self.frame, FRAMES.min(self.frame + frames));
        for frame in first + 1..=last {
            self.prepare(frame, self.game.seed);
            recorder.run(&mut self.app)?;
            self.draw()?;
        }
        let mut replay = Replay::new(recorder.finish(&mut self.app)?, self.fresh(), &inputs)?;
        (first + 1..=last).for_each(|frame| self.notes.erase(frame));
        prop_assert_eq!(replay.seek(last as u64)?.checksum()?, self.truth.checksums[last], "the end of the replay");
        (first + 1..=last).try_for_each(|frame| self.check_notes(frame))?;
        replay.seek(first as u64)?;
        self.app = replay.into_app();
        Ok(())
    }

    /// Ends at the frame at which it began.
    pub fn take(&mut self, detour: Detour) -> TestCaseResult {
        match detour {
            Detour::View => self.draw()?,
            Detour::Keep => {
                self.kept.0 = self.frame;
                self.app.world.snapshot_into(&mut self.app.schedule, &mut self.kept.1)?;
                self.app.world.confirm_frame(self.frame as u64);
            }
            Detour::Mispredict(frames, draws) => {
                self.snapshot()?;
                self.guess(frames, draws)?;
                self.restore()?;
            }
            Detour::Rewind { replays: true } => {
                self.app.world.restore(&mut self.app.schedule, &self.kept.1)?;
                let present = std::mem::replace(&mut self.frame, self.kept.0);
                self.play_to(present)?;
            }
            Detour::Rewind { replays: false } => {
                self.snapshot()?;
                self.app.world.restore(&mut self.app.schedule, &self.kept.1)?;
                self.draw()?;
                self.restore()?;
            }
            Detour::Transplant => {
                self.snapshot()?;
                self.app = self.fresh();
                self.restore()?;
            }
            Detour::Load(format) => {
                let save = self.save(format)?;
                self.app = self.fresh();
                self.load(&save)?;
            }
            Detour::LoadBack(frames) => {
                let save = self.save(Format::Binary)?;
                self.guess(frames, true)?;
                self.load(&save)?;
            }
            Detour::Record(frames) => self.record(frames)?,
            Detour::Step => self.steps_next = true,
        }
        if self.way.checks_each_frame { self.check() } else { Ok(()) }
    }
}

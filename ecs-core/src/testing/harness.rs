//! Runs a game, or some of its systems, in a test.

use std::time::Duration;

use ecs_core::app::{App, Plugins};
use ecs_core::prelude::*;
#[cfg(feature = "serde")]
use ecs_core::save::{Format, SaveTypes};
use ecs_core::{CommandRecord, Error, IntoSystems, Result};

use super::logs::Logs;

/// A world on one thread, with the systems under test. See the [module](super) for an example.
#[derive(Debug)]
pub struct Harness {
    app: App,
    logs: Logs,
    /// The texts of the warnings that are no failure. `None` unless it runs a whole game.
    allowed_warnings: Option<Vec<String>>,
}

impl Harness {
    /// For one system, or a tuple of them.
    pub fn new(systems: impl IntoSystems) -> Self {
        let mut schedule = Schedule::new();
        schedule.add(systems);
        Self::with(schedule)
    }

    /// For those systems of a game's schedule that are in the group `G`, or in a group within it.
    ///
    /// # Errors
    /// If the schedule's order cannot hold, or it has no system in that group.
    pub fn for_group<G: SystemGroup>(mut schedule: Schedule) -> Result<Self> {
        schedule.disable_outside::<G>()?;
        Ok(Self::with(schedule))
    }

    /// For a whole game, which `setup` puts into an empty world and schedule. Its runs fail on the schedule's
    /// [warnings](Graph::warnings).
    pub fn for_game(setup: impl FnOnce(&mut World, &mut Schedule)) -> Self {
        let mut test = Self { allowed_warnings: Some(Vec::new()), ..Self::with(Schedule::new()) };
        setup(&mut test.app.world, &mut test.app.schedule);
        Logs::start(&mut test.app.world);
        test
    }

    /// Like [`for_game`](Self::for_game), for a game or a part of one that is made of plugins.
    ///
    /// # Errors
    /// As for [`App::add`].
    pub fn for_plugins(plugins: impl Plugins) -> Result<Self> {
        let mut test = Self::for_game(|_, _| ());
        test.app.add(plugins)?;
        Logs::start(&mut test.app.world);
        Ok(test)
    }

    fn with(schedule: Schedule) -> Self {
        let mut app = App::new(World::with_threads(1));
        app.schedule = schedule;
        Logs::start(&mut app.world);
        Self { app, logs: Logs::default(), allowed_warnings: None }
    }

    /// The world, to look at.
    pub fn world(&self) -> &World {
        &self.app.world
    }

    /// The world, to set up or to replace.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.app.world
    }

    /// The world, the schedule, the view and the host's data, to look at.
    pub fn app(&self) -> &App {
        &self.app
    }

    /// Like [`app`](Self::app), to change them or to run the view.
    pub fn app_mut(&mut self) -> &mut App {
        &mut self.app
    }

    /// Lets a whole game pass with the warnings that contain `text`, such as those about another author's mod.
    pub fn allow_warning(&mut self, text: &str) {
        self.allowed_warnings.iter_mut().for_each(|allowed| allowed.push(text.to_owned()));
    }

    /// Runs that many frames, each `delta` long. However long that is, no fixed step is dropped.
    ///
    /// # Errors
    /// That of the first frame which fails; no later one is run. For a whole game, also the warnings that the schedule
    /// has after the last frame.
    pub fn run(&mut self, frames: u32, delta: Duration) -> Result {
        self.app.world.time_mut().set_delta(delta);
        for _ in 0..frames {
            self.run_frame(self.limit_for_all_steps())?;
        }
        self.check_warnings()
    }

    /// Runs that many frames, each with exactly one fixed step.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_steps(&mut self, steps: u32) -> Result {
        for _ in 0..steps {
            let step = self.app.world.time().fixed_delta();
            self.run_step()?;
            // A system has made the step longer than this frame.
            let time = self.app.world.time();
            if time.fixed_delta() > step && time.fixed_backlog() >= step {
                self.run_step()?;
            }
        }
        self.check_warnings()
    }

    fn run_step(&mut self) -> Result {
        let time = self.app.world.time_mut();
        let due = time.fixed_delta().saturating_sub(time.fixed_backlog());
        time.set_delta(Duration::try_from_secs_f64(due.as_secs_f64() / f64::from(time.scale())).unwrap_or(due));
        // A startup system may shorten the step, and no limit allows less than one.
        let limit = if time.frame() == 0 { Duration::ZERO } else { self.limit_for_all_steps() };
        self.run_frame(limit)
    }

    /// A limit of catching up under which the next frame drops no step.
    fn limit_for_all_steps(&self) -> Duration {
        let time = self.app.world.time();
        time.max_catch_up().max(time.delta().max(time.unscaled_delta()) + time.fixed_backlog() + time.fixed_delta())
    }

    fn run_frame(&mut self, max_catch_up: Duration) -> Result {
        self.logs.begin_frame(&mut self.app.world);
        let time = self.app.world.time_mut();
        let limit = time.max_catch_up();
        time.set_max_catch_up(max_catch_up);
        let lent = time.max_catch_up();
        let outcome = self.app.run();
        // The limit is part of saves and checksums, and a system may have set another.
        if self.app.world.time().max_catch_up() == lent {
            self.app.world.time_mut().set_max_catch_up(limit);
        }
        self.logs.end_frame(&mut self.app.world);
        outcome
    }

    fn check_warnings(&mut self) -> Result {
        let Some(allowed) = &self.allowed_warnings else { return Ok(()) };
        let mut warnings: Vec<_> =
            self.app.schedule.graph(&mut self.app.world)?.warnings().iter().map(ToString::to_string).collect();
        warnings.retain(|warning| !allowed.iter().any(|text| warning.contains(text)));
        if warnings.is_empty() {
            return Ok(());
        }
        let advice = "mend each, or pass a part of its text to `Harness::allow_warning`";
        Err(Error::other(format!("the schedule has warnings; {advice}\nwarning: {}", warnings.join("\nwarning: "))))
    }

    /// The names that the plugins have added.
    #[cfg(feature = "serde")]
    pub fn save_types(&self) -> SaveTypes {
        self.app.save_types().clone()
    }

    /// Saves the world with the schedule, as [`World::save`] does.
    ///
    /// # Errors
    /// As for that.
    #[cfg(feature = "serde")]
    pub fn save(&mut self, types: &SaveTypes, format: Format) -> Result<Vec<u8>> {
        self.app.world.save(&mut self.app.schedule, types, format)
    }

    /// Loads the world with the schedule, as [`World::load`] does.
    ///
    /// # Errors
    /// As for that.
    #[cfg(feature = "serde")]
    pub fn load(&mut self, types: &SaveTypes, save: &[u8]) -> Result {
        self.app.world.load(&mut self.app.schedule, types, save)
    }

    /// The commands that the systems have recorded since the last call, played or not.
    ///
    /// # Panics
    /// If the logs have a gap, as after a system has replaced the world.
    #[track_caller]
    pub fn take_commands(&mut self) -> Vec<CommandRecord> {
        self.logs.take_commands(&mut self.app.world)
    }

    /// The events of one type that were sent since the last call.
    ///
    /// # Panics
    /// If the logs have a gap, the events of earlier frames were not taken before a restore, a load or a change of
    /// world, or more than a million events were waiting, so that the world has dropped some.
    #[track_caller]
    pub fn take_events<E: Event>(&mut self) -> &[E] {
        self.logs.take_events(&mut self.app.world)
    }

    /// Says that the test knows of the gap that a replaced world, a restore or a load has left in the logs.
    pub fn accept_gap(&mut self) {
        self.logs.accept_gap(&mut self.app.world);
    }
}

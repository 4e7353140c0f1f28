//! The game's clock.

mod parts;

use std::ops::RangeInclusive;
use std::time::Duration;

#[cfg(feature = "serde")]
pub(crate) use parts::TimeParts;

const DEFAULT_DELTA: Seconds = Seconds::of(Duration::from_nanos(16_666_667));
/// A third of a second: twenty default steps.
const DEFAULT_CATCH_UP: u64 = 20 * DEFAULT_DELTA.nanos;
const LARGEST_SCALE: f32 = 1e6;

/// No number of nanoseconds is a sixtieth of a second, so a backlog that misses a whole step by less than this share of
/// one counts as exactly that step. At the default step it is a microsecond.
const ROUNDING_SHARE: u64 = 1 << 14;
/// That share of ten seconds. More could be a whole frame.
const LARGEST_ROUNDING: u64 = 10_000_000_000 / ROUNDING_SHARE;

/// A length of time, with the conversion that inner loops want done already.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Seconds {
    nanos: u64,
    secs: f32,
}

impl Seconds {
    const fn of(duration: Duration) -> Self {
        let nanos = if duration.as_nanos() > u64::MAX as u128 { u64::MAX } else { duration.as_nanos() as u64 };
        Self { nanos, secs: (nanos as f64 / 1e9) as f32 }
    }
}

/// The game's time. It never reads a clock: each frame advances it by the delta, which is 1/60 s until you set it.
///
/// Inside [`FixedStep`](crate::FixedStep), the delta, the elapsed time and the tick are those of the step.
///
/// ```
/// use ecs_core::prelude::*;
/// use std::time::Duration;
///
/// let mut world = World::new();
/// world.time_mut().set_delta(Duration::from_millis(250));
/// Schedule::new().run(&mut world)?;
/// assert_eq!((world.time().tick(), world.time().elapsed_secs()), (1, 0.25));
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time {
    /// What the pause and the scale make of `unscaled`.
    frame: Seconds,
    step: Seconds,
    /// In nanoseconds, as are the next four.
    unscaled: u64,
    /// What `stepped` lacks of it is still to be simulated.
    elapsed: u64,
    stepped: u64,
    /// The sum of the steps. Unlike `stepped` it has no rounding and no dropped step, which depend on the frame rate.
    simulated: u64,
    catch_up: u64,
    tick: u64,
    steps: u64,
    scale: f32,
    /// The scale that `frame` has.
    applied_scale: f32,
    is_paused: bool,
    /// Set while `frame` lacks a delta, a pause or a scale that was set during a frame.
    is_outdated: bool,
    /// Whether a schedule with fixed systems is running on this world, so that the others must leave the steps to it.
    steps_are_claimed: bool,
    in_frame: bool,
    in_step: bool,
}

#[inline]
fn scaled(nanos: u64, scale: f32) -> u64 {
    if scale == 1.0 { nanos } else { (nanos as f64 * f64::from(scale)).round() as u64 }
}

/// An elapsed time, as the frames or as the fixed steps count it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Moment {
    pub(crate) in_steps: bool,
    pub(crate) nanos: u64,
}

impl Moment {
    pub(crate) fn after(self, delay: Duration) -> Self {
        Self { nanos: self.nanos.saturating_add(Seconds::of(delay).nanos), ..self }
    }
}

/// Where in a frame a `Time` is.
#[derive(Clone, Copy)]
pub(crate) struct Phase {
    in_frame: bool,
    in_step: bool,
}

impl Phase {
    pub(crate) const BETWEEN_FRAMES: Self = Self { in_frame: false, in_step: false };
}

/// The fixed steps of one frame so far.
#[derive(Default)]
pub(crate) struct StepsTaken {
    pub(crate) count: u64,
    /// In nanoseconds.
    covered: u64,
}

impl Default for Time {
    fn default() -> Self {
        Self {
            frame: DEFAULT_DELTA,
            step: DEFAULT_DELTA,
            unscaled: DEFAULT_DELTA.nanos,
            elapsed: 0,
            stepped: 0,
            simulated: 0,
            catch_up: DEFAULT_CATCH_UP,
            tick: 0,
            steps: 0,
            scale: 1.0,
            applied_scale: 1.0,
            is_paused: false,
            is_outdated: false,
            steps_are_claimed: false,
            in_frame: false,
            in_step: false,
        }
    }
}

impl Time {
    /// The lengths that a fixed step can have: from a microsecond to a hundred years.
    pub const FIXED_DELTAS: RangeInclusive<Duration> = Duration::from_micros(1)..=Duration::from_hours(100 * 8766);

    /// The length of this frame or step.
    #[inline]
    pub fn delta(&self) -> Duration {
        Duration::from_nanos(if self.in_step { self.step.nanos } else { self.frame.nanos })
    }

    /// The length of this frame or step, in seconds.
    #[inline(always)]
    pub fn delta_secs(&self) -> f32 {
        if self.in_step { self.step.secs } else { self.frame.secs }
    }

    /// The length of the frame before the pause and the scale, as for a menu's animations.
    #[inline]
    pub fn unscaled_delta(&self) -> Duration {
        Duration::from_nanos(self.unscaled)
    }

    /// How fast the game's time runs while it is not paused.
    pub fn scale(&self) -> f32 {
        self.scale
    }

    /// Whether the game's time stands still.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// The time at the end of this frame or step.
    #[inline]
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(if self.in_step { self.stepped } else { self.elapsed })
    }

    /// The time at the end of this frame or step, in seconds. After hours of play, prefer the exact `elapsed`.
    #[inline]
    pub fn elapsed_secs(&self) -> f32 {
        Seconds::of(self.elapsed()).secs
    }

    /// The number of this frame or, inside [`FixedStep`](crate::FixedStep), of this step. Both count from 1.
    #[inline]
    pub fn tick(&self) -> u64 {
        if self.in_step { self.steps } else { self.tick }
    }

    /// How many frames have begun, also inside a fixed step.
    #[inline]
    pub fn frame(&self) -> u64 {
        self.tick
    }

    /// The length of a fixed step.
    pub fn fixed_delta(&self) -> Duration {
        Duration::from_nanos(self.step.nanos)
    }

    /// The time that fixed steps have not simulated yet.
    pub fn fixed_backlog(&self) -> Duration {
        Duration::from_nanos(self.elapsed - self.stepped)
    }

    /// The backlog as a share of one step, from 0 to 1, to interpolate by between the last two steps.
    pub fn step_fraction(&self) -> f32 {
        ((self.elapsed - self.stepped) as f64 / self.step.nanos as f64).min(1.0) as f32
    }

    /// How much time the fixed steps of one frame may cover.
    pub fn max_catch_up(&self) -> Duration {
        Duration::from_nanos(self.catch_up)
    }

    /// Sets the length of the frames to come, before the pause and the scale.
    pub fn set_delta(&mut self, delta: Duration) {
        self.unscaled = Seconds::of(delta).nanos;
        self.note_new_speed();
    }

    /// Stops or resumes the game's time, from the next frame on. Frames still run, with a delta of zero and no fixed step.
    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
        self.note_new_speed();
    }

    /// Multiplies the delta from the next frame on. A fixed step keeps its length, and comes more or less often.
    ///
    /// # Panics
    /// Unless `scale` is from 0 to 1,000,000.
    #[track_caller]
    pub fn set_scale(&mut self, scale: f32) {
        assert!(
            (0.0..=LARGEST_SCALE).contains(&scale),
            "the scale of time cannot be {scale}; give a number from 0 to 1,000,000"
        );
        self.scale = scale;
        self.note_new_speed();
    }

    /// A frame keeps its delta to its end, so that the deltas add up to the elapsed time.
    fn note_new_speed(&mut self) {
        if self.in_frame { self.is_outdated = true } else { self.rescale() }
    }

    fn rescale(&mut self) {
        let nanos = if self.is_paused { 0 } else { scaled(self.unscaled, self.scale) };
        (self.frame, self.applied_scale, self.is_outdated) =
            (Seconds::of(Duration::from_nanos(nanos)), self.scale, false);
    }

    /// A game that runs fast is no stall, so it may cover more.
    #[inline]
    fn scaled_catch_up(&self) -> u64 {
        scaled(self.catch_up, self.applied_scale.max(1.0))
    }

    #[inline]
    fn rounding(&self) -> u64 {
        (self.step.nanos / ROUNDING_SHARE).min(LARGEST_ROUNDING)
    }

    /// How many fixed steps the next frame would take, when asked between frames. Among thousands it may be one too few.
    pub fn due_steps(&self) -> u64 {
        let backlog = (self.elapsed - self.stepped).saturating_add(self.frame.nanos);
        backlog.min(self.scaled_catch_up().max(self.step.nanos)).saturating_add(self.rounding()) / self.step.nanos
    }

    /// Sets the length of a fixed step.
    ///
    /// # Panics
    /// Unless it is among the [`FIXED_DELTAS`](Self::FIXED_DELTAS).
    #[track_caller]
    pub fn set_fixed_delta(&mut self, delta: Duration) {
        assert!(
            Self::FIXED_DELTAS.contains(&delta),
            "a fixed step cannot last {delta:?}; give a length from 1 µs to 100 years, or stop the steps with `set_paused`"
        );
        self.step = Seconds::of(delta);
    }

    /// Sets how much time the fixed steps of one frame may cover: a third of a second until set, and never less than
    /// one step. Steps beyond that are dropped, so that the game does not race after a stall.
    pub fn set_max_catch_up(&mut self, limit: Duration) {
        self.catch_up = Seconds::of(limit).nanos;
    }

    /// What the systems of a view get.
    pub(super) fn for_view(mut self, delta: Option<Duration>, lead: Duration) -> Self {
        self.set_phase(Phase::BETWEEN_FRAMES);
        let delta = delta.unwrap_or(self.unscaled_delta());
        // The pause and the scale hold for the lead as for a delta.
        self.set_delta(lead);
        self.elapsed = self.elapsed.saturating_add(Seconds::of(self.delta()).nanos);
        self.set_delta(delta);
        self
    }

    /// `advance` must follow.
    #[inline]
    pub(crate) fn begin_frame(&mut self) {
        self.tick += 1;
        (self.in_frame, self.in_step) = (true, false);
    }

    #[inline]
    pub(crate) fn advance(&mut self) {
        if self.is_outdated {
            self.rescale();
        }
        self.elapsed = self.elapsed.saturating_add(self.frame.nanos);
    }

    #[inline(always)]
    pub(crate) fn is_in_frame(&self) -> bool {
        self.in_frame
    }

    pub(crate) fn is_in_step(&self) -> bool {
        self.in_step
    }

    /// How many fixed steps have begun.
    pub(crate) fn steps(&self) -> u64 {
        self.steps
    }

    /// What a delay counts from.
    #[inline]
    pub(crate) fn now(&self) -> Moment {
        Moment { in_steps: self.in_step, nanos: if self.in_step { self.simulated } else { self.elapsed } }
    }

    #[inline]
    pub(crate) fn phase(&self) -> Phase {
        Phase { in_frame: self.in_frame, in_step: self.in_step }
    }

    #[inline]
    pub(crate) fn set_phase(&mut self, phase: Phase) {
        Phase { in_frame: self.in_frame, in_step: self.in_step } = phase;
        if self.is_outdated && !self.in_frame {
            self.rescale();
        }
    }

    /// Whether this frame is to take the steps that are due. A schedule without fixed systems does so only while no other
    /// does, which keeps the backlog small and plays the commands for the fixed step's playback points.
    #[inline]
    pub(crate) fn claim_steps(&mut self, has_fixed_systems: bool) -> bool {
        if has_fixed_systems {
            self.steps_are_claimed = true;
        } else if self.steps_are_claimed {
            let left_by_earlier_frames = (self.elapsed - self.stepped).saturating_sub(self.frame.nanos);
            if left_by_earlier_frames <= self.scaled_catch_up().saturating_add(self.step.nanos) {
                return false;
            }
            self.steps_are_claimed = false;
        }
        true
    }

    /// Enters the next fixed step, if one is due.
    #[inline]
    pub(crate) fn next_step(&mut self, StepsTaken { count, covered }: &mut StepsTaken) -> bool {
        let (step, backlog) = (self.step.nanos, self.elapsed - self.stepped);
        // A step may be up to a nanosecond too long, which adds up in a frame of thousands.
        let rounding = self.rounding().max((*count).min(step / 4));
        self.in_step = backlog >= step - rounding;
        if self.in_step && *covered > 0 && covered.saturating_add(step - rounding) > self.scaled_catch_up() {
            self.stepped = self.elapsed - (backlog.saturating_add(rounding) % step).saturating_sub(rounding);
            self.in_step = false;
        } else if self.in_step {
            self.stepped += if backlog > step + rounding { step } else { backlog };
            (self.steps, self.simulated) = (self.steps + 1, self.simulated.saturating_add(step));
            (*count, *covered) = (*count + 1, covered.saturating_add(step));
        }
        self.in_step
    }
}

//! The game's clock.

use std::time::Duration;

const DEFAULT_DELTA: Span = Span::of(Duration::from_nanos(16_666_667));
/// A third of a second: twenty default steps.
const DEFAULT_CATCH_UP: u64 = 20 * DEFAULT_DELTA.nanos;
const SHORTEST_STEP: Duration = Duration::from_micros(100);
const LONGEST_STEP: Duration = Duration::from_secs(10);

/// A length of time, with the conversion that inner loops want done already.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Span {
    nanos: u64,
    secs: f32,
}

impl Span {
    const fn of(duration: Duration) -> Self {
        let nanos = if duration.as_nanos() > u64::MAX as u128 { u64::MAX } else { duration.as_nanos() as u64 };
        Self { nanos, secs: (nanos as f64 / 1e9) as f32 }
    }
}

/// The game's time. It never reads a clock: each frame advances it by the delta, which is 1/60 s until you set it.
///
/// Inside [`FixedStep`](crate::FixedStep), the delta is the step and the elapsed time is that of the step.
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
    frame: Span,
    step: Span,
    /// In nanoseconds, as are the next two. What `stepped` lacks of it is still to be simulated.
    elapsed: u64,
    stepped: u64,
    catch_up: u64,
    tick: u64,
    in_step: bool,
}

/// A `Time` between frames. All but `tick` are nanoseconds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TimeParts {
    pub(crate) tick: u64,
    pub(crate) elapsed: u64,
    pub(crate) stepped: u64,
    pub(crate) delta: u64,
    pub(crate) fixed_delta: u64,
    pub(crate) max_catch_up: u64,
}

impl Default for Time {
    fn default() -> Self {
        Self {
            frame: DEFAULT_DELTA,
            step: DEFAULT_DELTA,
            elapsed: 0,
            stepped: 0,
            catch_up: DEFAULT_CATCH_UP,
            tick: 0,
            in_step: false,
        }
    }
}

impl Time {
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

    /// The time at the end of this frame or step.
    #[inline]
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(if self.in_step { self.stepped } else { self.elapsed })
    }

    /// The time at the end of this frame or step, in seconds. After hours of play, prefer the exact `elapsed`.
    #[inline]
    pub fn elapsed_secs(&self) -> f32 {
        Span::of(self.elapsed()).secs
    }

    /// How many frames have begun: 1 during the first.
    #[inline]
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// The length of a fixed step.
    pub fn fixed_delta(&self) -> Duration {
        Duration::from_nanos(self.step.nanos)
    }

    /// The time that fixed steps have not simulated yet. Divide it by the step to interpolate between two of them.
    pub fn fixed_backlog(&self) -> Duration {
        Duration::from_nanos(self.elapsed - self.stepped)
    }

    /// Sets the length of the frames to come.
    pub fn set_delta(&mut self, delta: Duration) {
        self.frame = Span::of(delta);
    }

    /// Sets the length of a fixed step, which is kept between 0.1 ms and 10 s.
    pub fn set_fixed_delta(&mut self, delta: Duration) {
        self.step = Span::of(delta.clamp(SHORTEST_STEP, LONGEST_STEP));
    }

    /// Sets how much time the fixed steps of one frame may cover: a third of a second until set, and never less than
    /// one step. The rest waits for later frames.
    pub fn set_max_catch_up(&mut self, limit: Duration) {
        self.catch_up = Span::of(limit).nanos;
    }

    /// All that lasts from one frame to the next.
    pub(crate) fn to_parts(self) -> TimeParts {
        let Self { frame, step, elapsed, stepped, catch_up, tick, in_step: _ } = self;
        TimeParts { tick, elapsed, stepped, delta: frame.nanos, fixed_delta: step.nanos, max_catch_up: catch_up }
    }

    /// `None` if no `Time` has these parts.
    #[cfg(feature = "serde")]
    pub(crate) fn from_parts(parts: TimeParts) -> Option<Self> {
        let TimeParts { tick, elapsed, stepped, delta, fixed_delta, max_catch_up: catch_up } = parts;
        let (frame, step) = (Duration::from_nanos(delta), Duration::from_nanos(fixed_delta));
        let time =
            Self { frame: Span::of(frame), step: Span::of(step), elapsed, stepped, catch_up, tick, in_step: false };
        (stepped <= elapsed && (SHORTEST_STEP..=LONGEST_STEP).contains(&step)).then_some(time)
    }

    #[inline]
    pub(crate) fn begin_frame(&mut self) {
        self.tick += 1;
        self.in_step = false;
        self.elapsed = self.elapsed.saturating_add(self.frame.nanos);
    }

    /// Enters the next fixed step, if one is due. `covered` sums up this frame's steps.
    #[inline]
    pub(crate) fn next_step(&mut self, covered: &mut u64) -> bool {
        let step = self.step.nanos;
        self.in_step =
            self.elapsed - self.stepped >= step && (*covered == 0 || covered.saturating_add(step) <= self.catch_up);
        if self.in_step {
            self.stepped += step;
            *covered += step;
        }
        self.in_step
    }
}

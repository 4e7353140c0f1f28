//! A countdown in whole nanoseconds.

use std::time::Duration;

/// Counts game time, in whole nanoseconds, so it never drifts. It stands still while nobody ticks it.
///
/// ```
/// use ecs_core::Timer;
/// use std::time::Duration;
///
/// let mut reload = Timer::every(Duration::from_millis(300));
/// assert_eq!(reload.tick(Duration::from_millis(250)), 0);
/// assert_eq!(reload.tick(Duration::from_millis(400)), 2);
/// assert_eq!(reload.remaining(), Duration::from_millis(250));
/// ```
///
/// In a scene it is written in seconds, as `(every: 0.3)` or `(after: 2)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Timer {
    /// Never zero, so that a timer always has something left to finish.
    length_ns: u64,
    passed_ns: u64,
    repeats: bool,
}

fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Timer {
    /// A timer that finishes once. A length of zero counts as one nanosecond.
    pub fn after(length: Duration) -> Self {
        Self { length_ns: nanos(length).max(1), passed_ns: 0, repeats: false }
    }

    /// A timer that finishes again and again, and carries the time that is left over into its next round.
    pub fn every(period: Duration) -> Self {
        Self { repeats: true, ..Self::after(period) }
    }

    /// Lets time pass, and says how often it finished in that time.
    #[inline]
    pub fn tick(&mut self, delta: Duration) -> u64 {
        let (was_finished, passed) = (self.is_finished(), self.passed_ns.saturating_add(nanos(delta)));
        if passed < self.length_ns {
            self.passed_ns = passed;
            0
        } else if self.repeats {
            self.passed_ns = passed % self.length_ns;
            passed / self.length_ns
        } else {
            self.passed_ns = self.length_ns;
            u64::from(!was_finished)
        }
    }

    /// Whether a timer that finishes once has done so.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.passed_ns == self.length_ns
    }

    /// The time until it next finishes, or zero if it is done.
    pub fn remaining(&self) -> Duration {
        Duration::from_nanos(self.length_ns - self.passed_ns)
    }

    /// How much of its length has passed, from 0 to 1.
    pub fn fraction(&self) -> f32 {
        (self.passed_ns as f64 / self.length_ns as f64) as f32
    }

    /// Starts it again.
    pub fn reset(&mut self) {
        self.passed_ns = 0;
    }
}

/// A timer as a save has it, or as a person writes it.
#[cfg(feature = "serde")]
#[derive(Default, serde::Deserialize)]
#[serde(default, rename = "Timer")]
struct TimerFields {
    length_ns: u64,
    passed_ns: u64,
    repeats: bool,
    every: f64,
    after: f64,
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for Timer {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// A format without field names must be asked for exactly the fields that were written.
        #[derive(Default, serde::Deserialize)]
        #[serde(default, rename = "Timer")]
        struct Compact {
            length_ns: u64,
            passed_ns: u64,
            repeats: bool,
        }

        let written = if deserializer.is_human_readable() {
            <TimerFields as serde::Deserialize>::deserialize(deserializer)?
        } else {
            let Compact { length_ns, passed_ns, repeats } = serde::Deserialize::deserialize(deserializer)?;
            TimerFields { length_ns, passed_ns, repeats, ..TimerFields::default() }
        };
        Self::try_from(written).map_err(serde::de::Error::custom)
    }
}

#[cfg(feature = "serde")]
impl TryFrom<TimerFields> for Timer {
    type Error = &'static str;

    fn try_from(TimerFields { length_ns, passed_ns, repeats, every, after }: TimerFields) -> Result<Self, Self::Error> {
        let length = Duration::try_from_secs_f64(every + after).ok();
        let timer = match (length_ns != 0, every != 0.0, after != 0.0) {
            (true, false, false) => Some(Self { length_ns, passed_ns, repeats }),
            (false, true, false) => length.map(Self::every),
            (false, false, true) if !repeats => length.map(Self::after),
            _ => None,
        };
        let timer =
            timer.ok_or("a timer needs one length above zero: `every` or `after` in seconds, or `length_ns`")?;
        match passed_ns <= timer.length_ns - u64::from(timer.repeats) {
            true => Ok(Self { passed_ns, ..timer }),
            false => Err("a timer's `passed_ns` is beyond its length; lower it"),
        }
    }
}

//! What saves and checksums keep of the clock.

use super::Time;

/// A `Time` between frames. Saves store these fields by name.
#[derive(Clone, Copy)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename = "Time", deny_unknown_fields)
)]
#[cfg_attr(not(feature = "serde"), expect(dead_code, reason = "only saves read some"))]
pub(crate) struct TimeParts {
    pub(crate) tick: u64,
    elapsed_ns: u64,
    stepped_ns: u64,
    delta_ns: u64,
    fixed_delta_ns: u64,
    max_catch_up_ns: u64,
    /// `None` if it is `stepped_ns` divided by `fixed_delta_ns`, as it is until the step changes or a stall drops some.
    #[cfg_attr(feature = "serde", serde(default))]
    pub(crate) steps: Option<u64>,
    #[cfg_attr(feature = "serde", serde(default))]
    steps_are_claimed: bool,
    /// `None` if it is `stepped_ns`.
    #[cfg_attr(feature = "serde", serde(default))]
    simulated_ns: Option<u64>,
    /// `None` is 1.
    #[cfg_attr(feature = "serde", serde(default))]
    scale: Option<f32>,
    #[cfg_attr(feature = "serde", serde(default))]
    paused: bool,
}

impl TimeParts {
    /// What a checksum covers. The claim is left out, for it depends on which schedules run, and so is the origin of
    /// delays.
    pub(crate) fn numbers(self) -> Vec<u64> {
        let always =
            [self.tick, self.elapsed_ns, self.stepped_ns, self.delta_ns, self.fixed_delta_ns, self.max_catch_up_ns];
        let speed = [self.scale.unwrap_or(1.0).to_bits().into(), self.paused.into()];
        let speed = (self.paused || self.scale.is_some()).then_some(speed);
        always.into_iter().chain(self.steps).chain(speed.into_iter().flatten()).collect()
    }
}

impl Time {
    /// All that lasts from one frame to the next.
    pub(crate) fn to_parts(self) -> TimeParts {
        // Every field is named, so that a new one cannot be forgotten here.
        let Self {
            tick,
            elapsed,
            stepped,
            simulated,
            unscaled,
            step,
            catch_up,
            steps,
            steps_are_claimed,
            scale,
            is_paused,
            frame: _,
            applied_scale: _,
            is_outdated: _,
            in_frame: _,
            in_step: _,
        } = self;
        TimeParts {
            tick,
            elapsed_ns: elapsed,
            stepped_ns: stepped,
            delta_ns: unscaled,
            fixed_delta_ns: step.nanos,
            max_catch_up_ns: catch_up,
            steps: Some(steps).filter(|&steps| steps != stepped / step.nanos),
            steps_are_claimed,
            simulated_ns: Some(simulated).filter(|&simulated| simulated != stepped),
            scale: Some(scale).filter(|&scale| scale != 1.0),
            paused: is_paused,
        }
    }

    /// `None` if no `Time` has these parts.
    #[cfg(feature = "serde")]
    pub(crate) fn from_parts(parts: TimeParts) -> Option<Self> {
        use std::time::Duration;

        use super::{LARGEST_SCALE, Seconds};

        let (step, scale) = (Duration::from_nanos(parts.fixed_delta_ns), parts.scale.unwrap_or(1.0));
        let is_valid = parts.stepped_ns <= parts.elapsed_ns
            && Self::FIXED_DELTAS.contains(&step)
            && (0.0..=LARGEST_SCALE).contains(&scale);
        is_valid.then(|| {
            let mut time = Self {
                step: Seconds::of(step),
                elapsed: parts.elapsed_ns,
                stepped: parts.stepped_ns,
                simulated: parts.simulated_ns.unwrap_or(parts.stepped_ns),
                catch_up: parts.max_catch_up_ns,
                tick: parts.tick,
                steps: parts.steps.unwrap_or(parts.stepped_ns / parts.fixed_delta_ns),
                scale,
                is_paused: parts.paused,
                steps_are_claimed: parts.steps_are_claimed,
                ..Self::default()
            };
            time.set_delta(Duration::from_nanos(parts.delta_ns));
            time
        })
    }
}

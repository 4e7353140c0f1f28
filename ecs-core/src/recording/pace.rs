//! When to flush a recording.

use std::time::{Duration, Instant};

/// A flush to a file takes a few microseconds, which is under 1% of this.
const SPACING: Duration = Duration::from_millis(1);
/// The frames that a host may run back to back to catch up, each with its own flush.
const BURST: u32 = 64;

/// Allows a flush before each frame, unless the game keeps up more than 1,000 frames a second.
#[derive(Default)]
pub(super) struct Pace {
    /// When the flushes so far would end, had each waited for its turn.
    busy_until: Option<Instant>,
}

impl Pace {
    pub(super) fn allows_flush(&mut self) -> bool {
        // There is no clock on wasm32.
        cfg!(target_arch = "wasm32") || self.allows_at(Instant::now())
    }

    fn allows_at(&mut self, now: Instant) -> bool {
        let turn = self.busy_until.map_or(now, |until| until.max(now));
        let is_allowed = turn < now + SPACING * BURST;
        if is_allowed {
            self.busy_until = Some(turn + SPACING);
        }
        is_allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flushes(frames: u32, time_of: impl Fn(u32) -> Duration) -> usize {
        let (mut pace, start) = (Pace::default(), Instant::now());
        (0..frames).filter(|&frame| pace.allows_at(start + time_of(frame))).count()
    }

    #[test]
    fn game_in_real_time_flushes_each_frame_even_when_it_catches_up() {
        assert_eq!(flushes(6_000, |frame| Duration::from_millis(1) * frame), 6_000);
        assert_eq!(flushes(6_000, |frame| Duration::from_millis(333) * (frame / 20)), 6_000);
    }

    #[test]
    fn game_at_full_speed_flushes_once_a_millisecond() {
        assert_eq!(flushes(50_000, |frame| Duration::from_micros(20) * frame), 1_000 + BURST as usize);
    }
}

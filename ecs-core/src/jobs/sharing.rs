//! Finds out, by timing whole frames, whether sharing short work between threads pays.
//!
//! The time of a job does not show what the next one loses when its rows have gone to another core's cache. Where cores share
//! no cache, that can make a short frame slower on two threads than on one.

/// Which work is worth another thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Sharing {
    /// All that is not done before a sleeping thread would be of any help.
    #[default]
    Eager,
    /// Only long work, so that a sudden burst still gets all threads.
    Reluctant,
}

impl Sharing {
    #[inline(always)]
    pub(crate) const fn shortest_nanos(self) -> f32 {
        match self {
            Self::Eager => 15_000.0,
            Self::Reluctant => 1_000_000.0,
        }
    }

    fn other(self) -> Self {
        if self == Self::Eager { Self::Reluctant } else { Self::Eager }
    }
}

/// The frames that are compared. A trial runs a few before them, in which the rows settle in their caches.
const SAMPLES: usize = 8;
const TRIAL_FRAMES: u32 = SAMPLES as u32 + 4;
/// The pause between trials doubles while they confirm the choice.
const SHORTEST_PAUSE: u32 = 64;
const MOST_CONFIRMATIONS: u32 = 5;
/// A frame that could take longer on one thread is always shared, so that no trial makes a game stutter.
const LONGEST_ALONE_NANOS: u64 = 4_000_000;

#[derive(Default)]
pub(crate) struct SharingTrial {
    sharing: Sharing,
    /// Since `sharing` was last decided.
    frames: u32,
    /// The trials in a row that have changed nothing.
    confirmations: u32,
    /// The times of the latest frames.
    samples: [u64; SAMPLES],
    /// Since `sharing` was last decided. Most frames may be short, and those with a fixed step long.
    longest: u64,
    /// Set during a trial: the time to beat, and how many frames have missed it by far.
    trial: Option<(u64, u32)>,
}

impl SharingTrial {
    #[inline]
    pub(crate) fn sharing(&self) -> Sharing {
        self.sharing
    }

    /// Takes the time of a frame, and says whether the next one shares its work in another way.
    #[inline]
    pub(crate) fn record(&mut self, nanos: u64, threads: usize) -> bool {
        self.samples[self.frames as usize % SAMPLES] = nanos;
        (self.frames, self.longest) = (self.frames + 1, self.longest.max(nanos));
        let is_due = self.frames >= SHORTEST_PAUSE << self.confirmations;
        let is_too_long = self.sharing == Sharing::Reluctant && nanos > LONGEST_ALONE_NANOS;
        (is_due || is_too_long || self.trial.is_some()) && self.decide(nanos, threads, is_too_long)
    }

    #[cold]
    fn decide(&mut self, nanos: u64, threads: usize, is_too_long: bool) -> bool {
        let mut sorted = self.samples;
        crate::util::sort::sort_by_key(&mut sorted, |&nanos| nanos);
        let (median, is_eager) = (sorted[SAMPLES / 2], self.sharing == Sharing::Eager);
        let switches = match &mut self.trial {
            _ if is_too_long => {
                (self.trial, self.confirmations) = (None, MOST_CONFIRMATIONS);
                true
            }
            Some((to_beat, misses)) => {
                *misses += u32::from(nanos > *to_beat * 2);
                if self.frames < TRIAL_FRAMES && *misses < 3 {
                    return false;
                }
                // Close results go to sharing, which leaves more room for a frame that grows.
                let has_won = *misses < 3 && median * if is_eager { 19 } else { 21 } < *to_beat * 20;
                self.confirmations = if has_won { 0 } else { (self.confirmations + 1).min(MOST_CONFIRMATIONS) };
                self.trial = None;
                !has_won
            }
            None => {
                let shares_any = median as f32 > Sharing::Eager.shortest_nanos();
                let may_try =
                    !is_eager || (shares_any && self.longest.saturating_mul(threads as u64) < LONGEST_ALONE_NANOS);
                self.trial = may_try.then_some((median, 0));
                may_try
            }
        };
        (self.frames, self.longest) = (0, 0);
        self.sharing = if switches { self.sharing.other() } else { self.sharing };
        switches
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// How many of 10,000 frames are reluctant, if they take so many microseconds when eager and when reluctant.
    fn reluctant_frames(trial: &mut SharingTrial, threads: usize, micros: [u64; 2]) -> usize {
        let mut frame = || {
            let is_reluctant = trial.sharing() == Sharing::Reluctant;
            trial.record(1000 * micros[usize::from(is_reluctant)], threads);
            is_reluctant
        };
        (0..10_000).filter(|_| frame()).count()
    }

    #[test]
    fn the_faster_way_is_kept_and_follows_the_machine() {
        let mut trial = SharingTrial::default();
        assert!(reluctant_frames(&mut trial, 2, [550, 350]) > 9_800);
        assert!(reluctant_frames(&mut trial, 2, [260, 350]) < 2_200);
        assert!(reluctant_frames(&mut trial, 2, [260, 350]) < 100);
        assert!(reluctant_frames(&mut trial, 2, [350, 345]) < 100);
    }

    #[test]
    fn hopeless_trial_ends_early() {
        assert!(reluctant_frames(&mut SharingTrial::default(), 16, [200, 2_000]) < 30);
    }

    #[test]
    fn long_frames_and_tiny_ones_are_never_tried() {
        for (threads, micros) in [(2, 2_500), (16, 300), (2, 10)] {
            assert_eq!(reluctant_frames(&mut SharingTrial::default(), threads, [micros, 1]), 0);
        }
    }

    #[test]
    fn short_frames_among_long_ones_are_never_tried() {
        let mut trial = SharingTrial::default();
        assert!((0..10_000).all(|frame| !trial.record(if frame % 5 == 0 { 2_500_000 } else { 50_000 }, 8)));
    }

    #[test]
    fn frame_that_has_grown_is_shared_at_once() {
        let mut trial = SharingTrial::default();
        reluctant_frames(&mut trial, 2, [550, 350]);
        assert_eq!(reluctant_frames(&mut trial, 2, [3_000, 5_000]), 1);
    }
}

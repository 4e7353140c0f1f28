//! Times frames.

use std::fmt;
use std::time::{Duration, Instant};

/// How long each frame took. It displays as a summary.
#[derive(Debug, Default)]
pub struct FrameTimes(Vec<Duration>);

impl FrameTimes {
    pub fn measure<T>(&mut self, frame: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let outcome = frame();
        self.0.push(start.elapsed());
        outcome
    }
}

impl fmt::Display for FrameTimes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut millis: Vec<f64> = self.0.iter().map(|time| time.as_secs_f64() * 1e3).collect();
        millis.sort_by(f64::total_cmp);
        let Some(worst) = millis.last() else { return f.write_str("no frames") };
        let (mean, median) = (millis.iter().sum::<f64>() / millis.len() as f64, millis[millis.len() / 2]);
        write!(f, "mean {mean:.3} ms, median {median:.3} ms, worst {worst:.3} ms")
    }
}

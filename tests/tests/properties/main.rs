//! Random programs, each compared with a naive account of what it should do.
//!
//! The runs are seeded and short. For a long one, set `PROPTEST_CASES`; for other programs, `PROPTEST_RNG_SEED`.
//! The test of whole games also fails if they leave a feature out, so give it more cases along with another seed.

mod matching;
mod model;
mod operations;
mod schedules;
mod systems;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

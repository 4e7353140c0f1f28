//! Random numbers that are part of the game's state.

use ecs_core::prelude::*;
use glam::Vec2;
use serde::{Deserialize, Serialize};

/// A SplitMix64 generator.
#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dice(pub u64);

impl Dice {
    /// A number from 0 up to, but not including, 1.
    pub fn fraction(&mut self) -> f32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (bits >> 40) as f32 / (1 << 24) as f32
    }

    /// A point in the rectangle from the origin to `size`.
    pub fn point(&mut self, size: Vec2) -> Vec2 {
        Vec2::new(self.fraction(), self.fraction()) * size
    }

    /// A vector of length 1.
    pub fn direction(&mut self) -> Vec2 {
        (self.point(Vec2::ONE) - 0.5).normalize_or(Vec2::X)
    }
}

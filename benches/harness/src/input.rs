//! The data that workloads start from. It is cheap to make, for spawning is timed with it.

use std::ops::Range;

use glam::{Mat4, Vec3};

use crate::digest::mix;
use crate::{Writes, rules};

/// How many entities the tiny systems run over.
pub const TINY_ENTITIES: u32 = 100;

/// The entities, by spawn order, that are written before changes are read.
pub const CHANGED: Range<usize> = 500_000..510_000;

/// How many entities link to each target.
pub const SOURCES_EACH: u32 = 10;

/// The position of entity `index`.
#[inline]
pub fn position(index: u32) -> Vec3 {
    Vec3::new(index as f32, 1.0, 2.0)
}

/// The velocity of entity `index`.
#[inline]
pub fn velocity(index: u32) -> Vec3 {
    Vec3::new(1.0, (index % 16) as f32, 3.0)
}

/// A matrix that can be inverted again and again.
pub fn invertible(index: u32) -> Mat4 {
    let axis = Vec3::new(1.0, 2.0, 3.0).normalize();
    Mat4::from_translation(Vec3::ONE) * Mat4::from_axis_angle(axis, 0.5 + index as f32 / 1000.0)
}

/// The items in an order that is random, but the same in every run.
pub fn shuffled<T>(mut items: Vec<T>) -> Vec<T> {
    for last in 1..items.len() {
        let other = mix(mix(last as u64)) % (last as u64 + 1);
        items.swap(last, other as usize);
    }
    items
}

/// The target of each of `count` sources, by spawn order and at random.
pub fn targets(count: u32) -> Vec<usize> {
    shuffled((0..count).map(|source| (source / SOURCES_EACH) as usize).collect())
}

/// For each entity of a fragmented world, its archetype's number and its `Health`.
pub fn fragments(archetypes: u32, each: u32) -> impl Iterator<Item = (u32, f32)> {
    (0..archetypes * each).map(move |index| (index / each, 1.0 + index as f32))
}

/// The hundredth of `count` entities that `writes` changes, by spawn order.
pub fn written(count: u32, writes: Writes) -> Vec<usize> {
    let count = count as usize;
    match writes {
        Writes::Neighbours => (count / 2..).take(count / 100).collect(),
        Writes::Scattered | Writes::Loop => shuffled((0..count).collect())[..count / 100].to_vec(),
    }
}

/// What a write adds to each of `count` positions: zero, but for the `written` ones.
pub fn nudges(count: u32, written: &[usize]) -> Vec<Vec3> {
    let mut nudges = vec![Vec3::ZERO; count as usize];
    written.iter().for_each(|&index| nudges[index].x = rules::NUDGE);
    nudges
}

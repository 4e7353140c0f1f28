//! Large tables of plain values, which are searched by their bytes first.

use std::fmt::Debug;

use ecs_core::change::{Changes, Comparable};
use ecs_core::prelude::*;
use ecs_tests::Log;

use crate::rig::Rig;

const ROWS: usize = 1500;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
struct Bytes<const N: usize>([u8; N]);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
struct Padded(u8, f32);

#[system]
fn tell<T: Component + Comparable>(filtered: Query<Entity, Changed<T>>, changes: Changes<T>, log: Res<Log>) {
    assert!(filtered.iter().eq(changes.read().map(|change| change.entity())));
    filtered.iter().for_each(|entity| log.push(entity));
}

/// Writes every row in each frame: `new` where a pattern says so, and else `same`, which is no change from `old`.
fn check<T: Component + Comparable + Copy + Debug>(old: T, same: T, new: T) {
    let patterns: [fn(usize) -> bool; 6] =
        [|_| false, |_| true, |row| row % 127 == 0, |row| row % 128 == 127, |row| row % 3 == 0, |row| row != 200];
    for pattern in patterns {
        let mut rig = Rig::new(tell::<T>());
        let entities = rig.world.spawn_batch([old; ROWS]);
        rig.frame();
        let changed = entities.iter().enumerate().filter(|(row, _)| pattern(*row));
        for expected in [Vec::from_iter(changed.map(|(_, entity)| entity.to_string())).join(" "), String::new()] {
            for (row, &entity) in entities.iter().enumerate() {
                *rig.world.get_mut::<T>(entity).unwrap() = if pattern(row) { new } else { same };
            }
            assert_eq!(rig.frame(), expected, "from {old:?} to {new:?}");
        }
    }
}

#[test]
fn first_and_last_byte_of_a_row_count_at_any_size() {
    fn check_size<const N: usize>() {
        for byte in [0, N - 1] {
            check(Bytes([0; N]), Bytes([0; N]), Bytes::<N>(std::array::from_fn(|at| (at == byte).into())));
        }
    }
    check_size::<1>();
    check_size::<3>();
    check_size::<12>();
    check_size::<100>();
}

#[test]
fn other_bytes_for_an_equal_value_are_no_change() {
    check(Padded(1, 0.0), Padded(1, -0.0), Padded(2, 0.0));
    check(Padded(1, f32::NAN), Padded(1, -f32::NAN), Padded(2, f32::NAN));
}

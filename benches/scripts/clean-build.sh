#!/usr/bin/env bash
# Times a clean release build of a hello-world, and counts the crates that it depends on.
# Usage: clean-build.sh [ours] [hecs] [bevy]     (default: all three)
source "$(dirname "$0")/common.sh"

crate_ours() {
    new_crate ours "ecs-core = { path = \"$repository/ecs-core\" }" <<'RUST'
use ecs_core::prelude::*;

#[derive(Component)]
struct Position(f32);

#[system(for_each)]
fn advance(position: &mut Position) {
    position.0 += 1.0;
}

fn main() -> ecs_core::Result {
    let mut world = World::new();
    let entity = world.spawn(Position(0.0));
    Schedule::new().add(advance).run(&mut world)?;
    assert_eq!(world.get::<Position>(entity).unwrap().0, 1.0);
    Ok(())
}
RUST
}

crate_hecs() {
    new_crate hecs 'hecs = "=0.11.2"' <<'RUST'
struct Position(f32);

fn main() {
    let mut world = hecs::World::new();
    let entity = world.spawn((Position(0.0),));
    for position in world.query_mut::<&mut Position>() {
        position.0 += 1.0;
    }
    assert_eq!(world.get::<&Position>(entity).unwrap().0, 1.0);
}
RUST
}

crate_bevy() {
    new_crate bevy 'bevy_ecs = "=0.20.1"' <<'RUST'
use bevy_ecs::prelude::*;

#[derive(Component)]
struct Position(f32);

fn advance(mut positions: Query<&mut Position>) {
    for mut position in &mut positions {
        position.0 += 1.0;
    }
}

fn main() {
    let mut world = World::new();
    let entity = world.spawn(Position(0.0)).id();
    Schedule::default().add_systems(advance).run(&mut world);
    assert_eq!(world.get::<Position>(entity).unwrap().0, 1.0);
}
RUST
}

(($#)) || set -- ours hecs bevy
for library; do
    declare -F "crate_$library" >/dev/null || { echo "there is no '$library'; choose from ours, hecs, bevy" >&2; exit 2; }
done

echo "| Library | Clean release build | Crates |"
echo "| --- | --- | --- |"
for library; do
    "crate_$library"
    elapsed=$(seconds cargo build --release --offline --quiet)
    target/release/timed
    crates=$(cargo tree --offline --edges normal,build --prefix none | tail -n +2 | cut -d' ' -f1,2 | sort -u | wc -l)
    echo "| $library | $elapsed s | $((crates)) |"
done
echo
echo "Target: 0.45 of bevy's time, and 20 crates at most."

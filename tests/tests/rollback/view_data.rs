//! To a view, an entity that has lost its view data to a restore or a load is a new one.

use ecs_core::change::{Change, Changes};
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::{ErrorKind, IntoSystems};
use serde::{Deserialize, Serialize};

use crate::assert_error;

#[derive(Component, Clone, PartialEq, Serialize, Deserialize)]
struct Ship(u32);

#[derive(Component)]
#[component(view)]
struct Sprite;

#[system(for_each, filter = Added<Ship>)]
fn dress_added(ship: Entity, mut commands: Commands) {
    commands.insert(ship, Sprite);
}

#[system(for_each, filter = Changed<Ship>)]
fn dress_changed(ship: Entity, mut commands: Commands) {
    commands.insert(ship, Sprite);
}

#[system]
fn dress_by_changes(ships: Changes<Ship>, mut log: Host<String>, mut commands: Commands) {
    for change in ships.read() {
        match change {
            Change::Added { entity, new } => {
                commands.insert(entity, Sprite);
                *log += &format!("+{}", new.0);
            }
            Change::Changed { new, .. } => *log += &format!("={}", new.0),
            Change::Removed { old, .. } => *log += &format!("-{}", old.0),
        }
    }
}

/// Ship 0 lives through both rollbacks, ship 1 is spawned again, and ship 2 is brought back. Gives each view's log.
fn dressed_after_each_jump(dress: impl IntoSystems) -> Vec<String> {
    let (mut world, mut view, types) = (World::new(), Schedule::new(), SaveTypes::new().component::<Ship>("ship"));
    view.add(dress);
    let mut draw = |world: &mut World| {
        let mut log = String::new();
        view.run_view_with(world, &mut log).unwrap();
        assert_eq!(world.query::<&Sprite>().count(), world.len());
        log
    };
    let [_, doomed] = [0, 2].map(|number| world.spawn(Ship(number)));
    let before = world.snapshot(()).unwrap();
    let predicted = world.spawn(Ship(1));
    let mut logs = vec![draw(&mut world)];

    world.restore((), &before).unwrap();
    assert_eq!(world.spawn(Ship(1)), predicted);
    logs.push(draw(&mut world));

    let later = world.snapshot(()).unwrap();
    world.despawn(doomed).unwrap();
    world.restore((), &later).unwrap();
    logs.push(draw(&mut world));

    let save = world.save((), &types, Format::Binary).unwrap();
    world.load((), &types, &save).unwrap();
    logs.extend([draw(&mut world), draw(&mut world)]);
    logs
}

#[test]
fn a_view_that_dresses_by_a_filter_leaves_no_entity_bare() {
    dressed_after_each_jump(dress_added);
    dressed_after_each_jump(dress_changed);
}

#[test]
fn changes_reports_just_those_entities_as_removed_and_added() {
    assert_eq!(dressed_after_each_jump(dress_by_changes), ["+0+2+1", "-1+1", "-2+2", "-0-2-1+0+2+1", ""]);
}

#[test]
fn the_host_may_dress_and_inspect_a_world_without_changing_its_checksum() {
    #[system]
    fn inspect(ships: Query<&Ship>) {
        assert_eq!(ships.count(), 1);
    }

    let mut world = World::new();
    let ship = world.spawn(Ship(1));
    let before = world.checksum().unwrap();
    world.with_commands(|_, mut commands: Commands| commands.insert(ship, Sprite)).unwrap();
    world.run_system(inspect).unwrap();
    assert_eq!((world.has::<Sprite>(ship), world.checksum().unwrap()), (true, before));
}

#[test]
fn a_view_is_neither_copied_nor_wound_back_with_the_game() {
    let (mut world, mut view, types) = (World::new(), Schedule::new(), SaveTypes::new());
    let (snapshot, save) = (world.snapshot(&mut view).unwrap(), world.save((), &types, Format::Binary).unwrap());
    view.add(dress_added).run_view(&mut world).unwrap();
    assert_error(world.snapshot(&mut view), ErrorKind::View, &["`World::snapshot` was given a view"]);
    assert_error(world.restore(&mut view, &snapshot), ErrorKind::View, &["`World::restore`"]);
    assert_error(world.save(&mut view, &types, Format::Binary), ErrorKind::View, &["`World::save`"]);
    assert_error(world.load(&mut view, &types, &save), ErrorKind::View, &["`World::load`"]);
}

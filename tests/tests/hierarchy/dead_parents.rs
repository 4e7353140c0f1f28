//! Children for parents, and copies of prefabs, that have died: just now, or long ago.

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::{assert_error, each_world};

#[derive(Component, Clone)]
#[component(cleanup)]
struct Handle;

#[system]
fn kill(#[arg] victim: Entity, mut commands: Commands) {
    commands.despawn(victim);
}

#[system]
fn adopt<P: PlaybackPoint>(#[arg] parent: Entity, #[arg] stray: Entity, #[arg] way: u8, mut commands: Commands<P>) {
    match way {
        0 => commands.set_parent(stray, parent),
        1 => commands.insert(stray, Parent(parent)),
        2 => commands.queue(move |world| world.set_parent(stray, parent).unwrap()),
        _ => {
            let child = commands.spawn(Parent(parent));
            commands.spawn(Parent(child.into()));
            commands.instantiate_with(stray, Parent(parent));
            commands.despawn(stray);
        }
    }
}

#[test]
fn child_of_a_parent_that_died_in_this_frame_dies_with_it() -> Result {
    for (way, has_cleanup) in (0..4).flat_map(|way| [(way, false), (way, true)]) {
        for (mut world, is_played_earlier) in each_world().zip([false, true, false]) {
            let (parent, stray) = (if has_cleanup { world.spawn(Handle) } else { world.spawn(()) }, world.spawn(()));
            let kill = if is_played_earlier { kill(parent).in_group::<Initialization>() } else { kill(parent) };
            Schedule::new().add((kill, adopt::<EndSimulation>(parent, stray, way))).run(&mut world)?;
            assert_eq!(world.len(), usize::from(has_cleanup), "way {way}");
        }
    }
    Ok(())
}

#[test]
fn child_of_a_parent_that_dies_while_its_command_waits_dies_with_it() -> Result {
    for mut world in each_world() {
        let [parent, stray] = [(); 2].map(|()| world.spawn(()));
        Schedule::new().add(adopt::<BeginSimulation>(parent, stray, 3)).dispatch(&mut world)?;
        world.despawn(parent)?;
        Schedule::new().run(&mut world)?;
        assert!(world.is_empty());
    }
    Ok(())
}

#[test]
fn parent_that_died_in_an_earlier_frame_is_refused_and_the_child_stays() -> Result {
    let mut world = World::new();
    let [parent, stray] = [(); 2].map(|()| world.spawn(()));
    Schedule::new().add(kill(parent)).run(&mut world)?;
    for way in [0, 1] {
        let outcome = Schedule::new().add(adopt::<EndSimulation>(parent, stray, way)).run(&mut world);
        assert_error(outcome, ErrorKind::DeadEntity, &["adopt", &parent.to_string()]);
        assert!(world.contains(stray) && !world.has::<Parent>(stray));
    }
    Ok(())
}

#[system]
fn reinforce(#[arg] prefab: Entity, mut commands: Commands<BeginSimulation>) {
    commands.instantiate(prefab);
}

#[test]
fn copying_a_prefab_that_was_dead_at_the_recording_is_an_error() -> Result {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let prefab = world.spawn(Prefab);
    schedule.add(reinforce(prefab)).run(&mut world)?;
    world.clear();
    schedule.run(&mut world)?;
    assert_eq!(world.skipped_commands().map(|(_, count)| count).sum::<u64>(), 1);
    assert_error(schedule.run(&mut world), ErrorKind::DeadEntity, &["reinforce", "instantiate"]);
    Ok(())
}

#[test]
fn child_for_the_next_frame_dies_with_a_parent_that_died_earlier_in_this_one() {
    #[system(group = Initialization)]
    fn kill(#[arg] parent: Entity, mut commands: Commands) {
        commands.despawn(parent);
    }
    #[system(run_if = |time: Time| time.tick() == 1)]
    fn adopt(#[arg] parent: Entity, mut commands: Commands<BeginSimulation>) {
        commands.spawn(Parent(parent));
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let parent = world.spawn(());
    schedule.add((kill(parent), adopt(parent)));
    (0..2).for_each(|_| schedule.run(&mut world).unwrap());
    assert!(world.is_empty());
}

#[test]
fn child_that_is_moved_in_place_dies_with_such_a_parent_too() -> Result {
    use ecs_core::transform::{KeepWorldPose, LocalTransform};

    #[system]
    fn pick_up(#[arg] parent: Entity, #[arg] stray: Entity, mut commands: Commands) {
        commands.set_parent_in_place(stray, parent);
    }

    let mut world = World::new();
    let [parent, stray] = [(); 2].map(|()| world.spawn(LocalTransform::IDENTITY));
    Schedule::new().add((kill(parent), pick_up(parent, stray))).run(&mut world)?;
    assert!(world.is_empty());
    Ok(())
}

//! Command buffers, and results that depend on timing or history.

use std::sync::Arc;

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::{Rendezvous, assert_error, each_world, forced_world};

use crate::{A, B, C, play, values};

#[derive(Component, Resource, Clone, Default)]
struct Payload(Arc<()>);

#[test]
fn commands_after_a_panicking_one_are_dropped_at_once_and_other_buffers_play() -> Result {
    #[system(run_if = |time: Time| time.tick() == 1)]
    fn three(payload: Res<Payload>, mut commands: Commands) {
        commands.spawn(A(1));
        commands.queue(|_| panic!("planted"));
        commands.spawn((A(3), payload.clone()));
    }
    #[system]
    fn other(mut commands: Commands) {
        commands.spawn(A(4));
    }

    for mut world in each_world() {
        let (payload, mut schedule) = (Payload::default(), Schedule::new());
        world.insert_resource(payload.clone());
        assert_error(schedule.add((three, other)).run(&mut world), ErrorKind::Panic, &["::three", "planted"]);
        assert_eq!(Arc::strong_count(&payload.0), 2);
        schedule.run(&mut world)?;
        assert_eq!(values(&world), [1, 4, 4]);
    }
    Ok(())
}

#[test]
fn playback_agrees_with_the_order_in_which_systems_shared_a_resource() -> Result {
    #[derive(Resource)]
    struct Latest(u32);
    #[system]
    fn spawner(mut latest: ResMut<Latest>, mut commands: Commands) {
        latest.0 += 1;
        commands.spawn(A(latest.0));
    }
    #[system]
    fn despawner(latest: Res<Latest>, mut commands: Commands) {
        let expected = latest.0;
        commands.queue(move |world| assert_eq!((values(world), world.despawn_matching::<()>()), (vec![expected], 1)));
    }
    #[system]
    fn dawdler(time: Time) {
        (0..time.tick() % 7).for_each(|_| std::thread::yield_now());
    }

    for mut world in each_world() {
        world.options_mut().shuffle = Some(1);
        world.insert_resource(Latest(0));
        let mut schedule = Schedule::new();
        schedule.add((dawdler, spawner, despawner));
        (0..100).try_for_each(|_| schedule.run(&mut world))?;
        assert!(world.is_empty());
    }
    Ok(())
}

#[test]
fn ids_depend_neither_on_threads_nor_on_another_world() {
    #[system(for_each)]
    fn divide(entity: Entity, a: &A, rendezvous: Res<Rendezvous>, mut commands: Commands) {
        rendezvous.meet();
        commands.spawn(A(a.0 * 3 + 1));
        if a.0.is_multiple_of(2) {
            commands.despawn(entity);
        }
    }

    let simulate = |threads: usize| {
        let (mut world, mut schedule) = (forced_world(threads), Schedule::new());
        world.insert_resource(Rendezvous::new(threads));
        world.spawn_batch((0..100).map(A));
        schedule.add(divide);
        (0..5).for_each(|_| schedule.run(&mut world).unwrap());
        world.query::<(Entity, &A)>().iter().map(|(entity, a)| (entity, a.0)).collect::<Vec<_>>()
    };
    let alone = simulate(1);
    std::thread::scope(|scope| {
        for beside in [1, 2, 8].map(|threads| scope.spawn(move || simulate(threads))) {
            assert_eq!(beside.join().unwrap(), alone);
        }
    });
}

#[test]
fn frame_does_not_depend_on_which_systems_were_idle_before() -> Result {
    #[system(for_each)]
    fn tag(entity: Entity, _: &C, mut commands: Commands) {
        commands.insert(entity, B(0));
    }
    #[system(for_each, filter = Without<B>)]
    fn untagged(a: &mut A) {
        a.0 += 1;
    }
    #[system(for_each, filter = With<B>)]
    fn tagged(a: &mut A) {
        a.0 += 100;
    }

    for (idle_frames, mut world) in [0, 200].into_iter().flat_map(|idle| each_world().map(move |world| (idle, world))) {
        let mut schedule = Schedule::new();
        schedule.add((tag, untagged, tagged));
        (0..idle_frames).try_for_each(|_| schedule.run(&mut world))?;
        world.spawn((A(0), C(0)));
        (0..2).try_for_each(|_| schedule.run(&mut world))?;
        assert_eq!(values(&world), [101]);
    }
    Ok(())
}

#[test]
fn insert_on_an_entity_that_another_system_despawned_is_counted_and_harmless() -> Result {
    #[system(for_each)]
    fn replace(entity: Entity, _: &A, mut commands: Commands) {
        commands.despawn(entity);
        commands.spawn(A(2));
    }
    #[system(for_each)]
    fn decorate(entity: Entity, _: &A, payload: Res<Payload>, mut commands: Commands) {
        commands.insert(entity, payload.clone());
    }

    let name = decorate().name().to_owned();
    for (systems, skipped) in [((replace(), decorate()), vec![(&*name, 1)]), ((decorate(), replace()), vec![])] {
        let (mut world, payload) = (forced_world(2), Payload::default());
        world.insert_resource(payload.clone());
        let old = world.spawn(A(1));
        Schedule::new().add(systems).run(&mut world)?;
        let (new, has_payload) = world.query::<(Entity, Has<Payload>)>().single()?;
        assert_eq!(
            (new.to_bits() as u32, has_payload, Arc::strong_count(&payload.0)),
            (old.to_bits() as u32, false, 2)
        );
        assert_eq!(Vec::from_iter(world.skipped_commands()), skipped);
    }
    Ok(())
}

#[test]
fn commands_are_not_sorted_by_kind() -> Result {
    let mut world = World::new();
    let [first, second] = [world.spawn(A(1)), world.spawn(A(2))];
    play(&mut world, move |commands| {
        commands.remove::<A>(first);
        commands.insert(first, A(3));
        commands.insert(second, A(4));
        commands.remove::<A>(second);
    })?;
    assert_eq!((world.get(first), world.get::<A>(second)), (Some(&A(3)), None));
    Ok(())
}

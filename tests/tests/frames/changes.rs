//! `ChunkChanged` may report too much, but never misses.

use ecs_core::prelude::*;
use ecs_core::{QueryFilter, Result};
use ecs_tests::{Log, each_world};

#[derive(Component)]
struct Heat(u32);
#[derive(Component, Clone)]
struct Tag;

#[system]
fn watch<F: QueryFilter + 'static>(changed: Query<&Heat, (ChunkChanged<Heat>, F)>, log: Res<Log>) {
    log.push(changed.count());
}

/// Three chunks that a watcher has seen. `change` then makes it see this many rows, once.
#[track_caller]
fn assert_seen(rows: usize, change: impl Fn(&mut World, &[Entity])) {
    for mut world in each_world() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        let entities = world.spawn_batch((0..300).map(Heat));
        schedule.add(watch::<()>).run(&mut world).unwrap();
        change(&mut world, &entities);
        (0..2).for_each(|_| schedule.run(&mut world).unwrap());
        assert_eq!(log.take(), format!("300 {rows} 0"));
    }
}

#[test]
fn write_access_to_one_entity_marks_its_chunk() {
    assert_seen(128, |world, entities| _ = world.get_mut::<Heat>(entities[130]));
    assert_seen(44, |world, entities| _ = world.query_mut::<&mut Heat>().get_mut(entities[299]));
    assert_seen(128, |world, entities| _ = world.query_mut::<Option<&mut Heat>>().get_mut(entities[0]));
    assert_seen(128, |world, entities| world.insert(entities[0], Heat(0)).unwrap());
}

#[test]
fn every_kind_of_writing_loop_marks_its_rows() {
    #[system(for_each)]
    fn warm(heat: &mut Heat) {
        heat.0 += 1;
    }

    assert_seen(300, |world, _| world.run_system(warm).unwrap());
    assert_seen(300, |world, _| world.query_mut::<&mut Heat>().into_iter().for_each(|heat| heat.0 += 1));
    assert_seen(300, |world, _| world.query_mut::<&mut Heat>().for_each(|heat| heat.0 += 1));
    assert_seen(300, |world, _| world.query_mut::<&mut Heat>().par_for_each(|heat| heat.0 += 1));
}

#[test]
fn reading_marks_nothing_even_through_a_writing_query() {
    assert_seen(0, |world, entities| _ = world.get::<Heat>(entities[0]));
    assert_seen(0, |world, _| world.query_mut::<&mut Heat>().iter().for_each(drop));
    assert_seen(0, |world, entities| world.despawn(entities[0]).unwrap());
}

#[test]
fn arriving_in_a_table_is_a_change() {
    assert_seen(1, |world, entities| world.insert(entities[0], Tag).unwrap());
    assert_seen(1, |world, _| _ = world.spawn((Heat(0), Tag)));
    assert_seen(300, |world, _| _ = world.insert_matching::<()>(Tag));
}

#[test]
fn row_that_fills_a_hole_takes_its_change_along() {
    assert_seen(128 + 43, |world, entities| {
        world.get_mut::<Heat>(entities[299]);
        world.despawn(entities[0]).unwrap();
    });
}

#[test]
fn change_survives_growing_and_shrinking() {
    assert_seen(128, |world, entities| {
        world.get_mut::<Heat>(entities[0]);
        world.reserve::<Heat>(10_000);
    });
    assert_seen(1, |world, entities| {
        world.despawn_batch(entities[1..].iter().copied()).unwrap();
        world.get_mut::<Heat>(entities[0]);
        world.shrink_to_fit();
    });
}

#[test]
fn system_sees_its_own_commands_but_not_its_own_writes() -> Result {
    #[system]
    fn settle(mut changed: Query<(Entity, &mut Heat), ChunkChanged<Heat>>, log: Res<Log>, mut commands: Commands) {
        log.push(changed.count());
        for (entity, heat) in &mut changed {
            heat.0 += 1;
            if heat.0 == 1 {
                commands.insert(entity, Heat(5));
            }
        }
    }

    for mut world in each_world() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        world.spawn(Heat(0));
        schedule.add(settle);
        (0..3).try_for_each(|_| schedule.run(&mut world))?;
        assert_eq!(log.take(), "1 1 0");
    }
    Ok(())
}

#[test]
fn system_that_was_skipped_for_long_sees_the_change_once() -> Result {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let (log, entity) = (Log::of(&mut world), world.spawn(Heat(0)));
    schedule.add(watch::<()>.run_if(|time: Time| time.tick() % 1000 == 1)).run(&mut world)?;
    world.get_mut::<Heat>(entity);
    (0..2000).try_for_each(|_| schedule.run(&mut world))?;
    assert_eq!(log.take(), "1 1 0");
    Ok(())
}

#[test]
fn system_on_the_whole_world_sees_changes_since_its_own_last_run() -> Result {
    #[system]
    fn whole(world: &mut World) {
        world.resource::<Log>().unwrap().push(world.query_filtered::<(), ChunkChanged<Heat>>().count());
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let (log, entity) = (Log::of(&mut world), world.spawn(Heat(0)));
    schedule.add(whole).run(&mut world)?;
    schedule.run(&mut world)?;
    world.get_mut::<Heat>(entity);
    schedule.run(&mut world)?;
    assert_eq!(log.take(), "1 0 1");
    Ok(())
}

#[test]
fn host_sees_changes_since_a_marked_version() {
    let mut world = World::new();
    let entity = world.spawn(Heat(0));
    let mark = world.mark_version();
    let changed = |world: &World| world.query_filtered::<(), ChunkChanged<Heat>>().changed_since(mark).count();
    assert_eq!(changed(&world), 0);
    world.get_mut::<Heat>(entity);
    assert_eq!(changed(&world), 1);
}

#[test]
fn change_made_while_an_entity_was_kept_out_is_seen_when_it_returns() -> Result {
    #[derive(Component)]
    #[write_group(Tag)]
    struct Override;
    #[derive(Component)]
    #[component(enableable)]
    #[write_group(Tag)]
    struct Switch;
    #[system]
    fn writer(changed: Query<&mut Tag, (ChunkChanged<Heat>, FilterWriteGroup)>, log: Res<Log>) {
        log.push(changed.count());
    }

    type Step = fn(&mut World, Entity) -> Result;
    let ways: [(Step, Step); 3] = [
        (|world, entity| world.insert(entity, Disabled), |world, entity| world.remove::<Disabled>(entity).map(drop)),
        (|world, entity| world.insert(entity, Override), |world, entity| world.remove::<Override>(entity).map(drop)),
        (
            |world, entity| world.set_enabled::<Switch>(entity, true),
            |world, entity| world.set_enabled::<Switch>(entity, false),
        ),
    ];
    for (leave, come_back) in ways {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        let (log, entity) = (Log::of(&mut world), world.spawn((Heat(0), Tag, Switch)));
        world.set_enabled::<Switch>(entity, false)?;
        schedule.add(writer).run(&mut world)?;
        leave(&mut world, entity)?;
        world.get_mut::<Heat>(entity);
        schedule.run(&mut world)?;
        come_back(&mut world, entity)?;
        (0..2).try_for_each(|_| schedule.run(&mut world))?;
        assert_eq!(log.take(), "1 0 1 0");
    }
    Ok(())
}

//! Queries and systems give the same answers for a sparse component as for one in a table.

use std::collections::BTreeMap;

use ecs_core::change::{Change, Changes};
use ecs_core::prelude::*;
use ecs_core::{QueryFilter, Result};
use ecs_tests::{Log, assert_error, each_world, panic_message};

use crate::numbers;

numbers!(
    Row,
    Red,
    #[component(enableable)]
    Lamp,
    #[component(sparse)]
    Wet,
    #[component(sparse)]
    Hot
);

const ROWS: u32 = 900;

/// Has whole chunks, empty chunks and scattered rows.
fn is_wet(row: u32) -> bool {
    row < 280 || (row > 600 && row.is_multiple_of(3))
}

fn is_hot(row: u32) -> bool {
    row.is_multiple_of(5)
}

fn is_red(row: u32) -> bool {
    row % 2 == 1
}

fn is_lit(row: u32) -> bool {
    !row.is_multiple_of(7)
}

fn fill(world: &mut World) -> Vec<Entity> {
    let spawn =
        |row| if is_red(row) { world.spawn((Row(row), Lamp(0), Red(0))) } else { world.spawn((Row(row), Lamp(0))) };
    let all: Vec<_> = (0..ROWS).map(spawn).collect();
    for (row, &entity) in (0..ROWS).zip(&all).rev() {
        world.insert_batch(is_wet(row).then_some((entity, Wet(row)))).unwrap();
        world.insert_batch(is_hot(row).then_some((entity, Hot(row)))).unwrap();
        world.set_enabled::<Lamp>(entity, is_lit(row)).unwrap();
    }
    all
}

/// In the order of iteration.
fn rows(passes: impl Fn(u32) -> bool) -> Vec<u32> {
    (0..ROWS).step_by(2).chain((1..ROWS).step_by(2)).filter(|&row| passes(row)).collect()
}

#[track_caller]
fn assert_filter<F: QueryFilter + 'static>(world: &World, all: &[Entity], passes: fn(u32) -> bool) {
    let (query, expected) = (world.query_filtered::<&Row, F>(), rows(passes));
    assert_eq!(Vec::from_iter(query.iter().map(|row| row.0)), expected);
    assert_eq!(Vec::from_iter(query.iter_slices().flatten().map(|row| row.0)), expected);
    assert_eq!((query.count(), query.is_empty()), (expected.len(), expected.is_empty()));
    assert!((0..).zip(all).all(|(row, &entity)| query.get(entity) == passes(row).then_some(&Row(row))));
}

#[test]
fn filters_pick_the_rows_that_have_it_or_lack_it() {
    numbers!(
        #[component(sparse)]
        Never
    );
    let world = &mut World::new();
    let all = &fill(world);
    assert_filter::<With<Wet>>(world, all, is_wet);
    assert_filter::<Present<Wet>>(world, all, is_wet);
    assert_filter::<Without<Wet>>(world, all, |row| !is_wet(row));
    assert_filter::<Absent<Wet>>(world, all, |row| !is_wet(row));
    assert_filter::<With<Never>>(world, all, |_| false);
    assert_filter::<Without<Never>>(world, all, |_| true);
    assert_filter::<(With<Wet>, Without<Hot>, With<Lamp>)>(world, all, |row| {
        is_wet(row) && !is_hot(row) && is_lit(row)
    });
    assert_filter::<Or<(With<Wet>, With<Red>)>>(world, all, |row| is_wet(row) || is_red(row));
    assert_filter::<Or<(Without<Wet>, (With<Hot>, Off<Lamp>))>>(world, all, |row| {
        !is_wet(row) || (is_hot(row) && !is_lit(row))
    });
}

#[test]
fn terms_read_each_rows_own_value() {
    #[derive(QueryData)]
    struct Weather<'a> {
        row: &'a Row,
        wet: &'a Wet,
        hot: Option<&'a Hot>,
    }
    let mut world = World::new();
    fill(&mut world);
    let read = |one: Weather| (one.row.0, one.wet.0, one.hot.map(|hot| hot.0));
    let expected = rows(is_wet).into_iter().map(|row| (row, row, is_hot(row).then_some(row)));
    assert!(world.query::<Weather>().iter().map(read).eq(expected));
    assert!(world.query::<(&Row, Has<Wet>)>().iter().all(|(row, has_it)| has_it == is_wet(row.0)));
    assert!(
        world
            .query::<&Wet>()
            .iter()
            .sorted_by_key(|wet| wet.0)
            .map(|wet| wet.0)
            .eq((0..ROWS).filter(|&row| is_wet(row)))
    );
}

#[test]
fn a_query_built_at_run_time_matches_it() -> Result {
    let mut world = World::new();
    let all = fill(&mut world);
    let entities = |passes: fn(u32) -> bool| Vec::from_iter(rows(passes).into_iter().map(|row| all[row as usize]));
    assert_eq!(
        world.matching(&QueryDesc::new().read::<Wet>().without::<Hot>())?,
        entities(|row| is_wet(row) && !is_hot(row))
    );
    assert_eq!(
        world.matching(&QueryDesc::new().any_write::<Wet>().any_read::<Red>())?,
        entities(|row| is_wet(row) || is_red(row))
    );
    Ok(())
}

#[test]
fn a_query_that_was_made_earlier_finds_the_first_value_in_a_table() {
    #[system]
    fn count(with: Query<&Wet>, without: Query<&Row, Without<Wet>>, single: Option<Single<&Wet>>, log: Res<Log>) {
        log.push(format!("{}{}{}", with.iter().count(), without.iter().count(), single.map_or(0, |wet| wet.0)));
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let (log, entity) = (Log::of(&mut world), world.spawn(Row(0)));
    schedule.add(count).run(&mut world).unwrap();
    world.insert(entity, Wet(7)).unwrap();
    schedule.run(&mut world).unwrap();
    world.remove::<Wet>(entity).unwrap();
    world.shrink_to_fit();
    schedule.run(&mut world).unwrap();
    assert_eq!(log.take(), "010 107 010");
}

#[test]
fn a_for_each_system_that_was_idle_runs_once_an_entity_gains_it() {
    #[system(for_each)]
    fn soak(wet: &mut Wet) {
        wet.0 += 1;
    }
    #[system(for_each)]
    fn copy(wet: &Wet, row: &mut Row) {
        row.0 = wet.0;
    }
    for mut world in each_world() {
        let (all, mut schedule) = (world.spawn_batch((0..300).map(Row)), Schedule::new());
        schedule.add((soak, copy)).run(&mut world).unwrap();
        world.insert(all[299], Wet(0)).unwrap();
        (0..2).for_each(|_| schedule.run(&mut world).unwrap());
        assert_eq!(world.get(all[299]), Some(&Row(2)));
    }
}

#[test]
fn values_are_written_by_id() {
    let mut world = World::new();
    let all = fill(&mut world);
    let mut query = world.query_mut::<&mut Wet>();
    let [first, second] = query.get_disjoint_mut([all[1], all[2]]).unwrap();
    std::mem::swap(first, second);
    query.get_mut(all[3]).unwrap().0 = 0;
    assert!(query.get_mut(all[400]).is_none() && query.get_disjoint_mut([all[1], all[400]]).is_err());
    assert_eq!([1, 2, 3].map(|row| world.get::<Wet>(all[row]).unwrap().0), [2, 1, 0]);
    assert!(panic_message(|| world.query_mut::<(&mut Wet, &Wet)>().count()).contains("Wet"));
}

#[test]
fn neighbouring_loops_write_it_in_order_on_any_threads() {
    #[system(for_each)]
    fn double(wet: &mut Wet) {
        wet.0 *= 2;
    }
    #[system(for_each, filter = With<Lamp>)]
    fn heat(row: &Row, wet: Option<&mut Wet>, hot: Option<&Hot>) {
        wet.into_iter().for_each(|wet| wet.0 += row.0 + hot.map_or(0, |_| 1));
    }
    #[system(for_each, filter = Without<Hot>)]
    fn dry(wet: &mut Wet) {
        wet.0 += 5;
    }
    #[system]
    fn triple(mut all: Query<&mut Wet, With<Red>>) {
        all.par_for_each(|wet| wet.0 *= 3);
    }
    #[system(for_each)]
    fn note(entity: Entity, lamp: &mut Lamp, all: Query<&Wet>) {
        lamp.0 = all.get(entity).map_or(0, |wet| wet.0);
    }
    let value = |row: u32| {
        let heated = 2 * row + u32::from(is_lit(row)) * (row + u32::from(is_hot(row)));
        (heated + if is_hot(row) { 0 } else { 5 }) * if is_red(row) { 3 } else { 1 }
    };
    for mut world in each_world() {
        fill(&mut world);
        Schedule::new().add((double, heat, dry, triple, note)).run(&mut world).unwrap();
        assert!(world.query::<&Wet>().iter().map(|wet| wet.0).eq(rows(is_wet).into_iter().map(value)));
        assert!(world.query::<(&Wet, &Lamp)>().iter().all(|(wet, lamp)| wet.0 == lamp.0));
    }
}

#[test]
fn with_and_without_it_keep_two_queries_apart() {
    #[system]
    fn split(mut wet: Query<&mut Row, With<Wet>>, mut dry: Query<&mut Row, Without<Wet>>) {
        wet.iter_mut().zip(&mut dry).for_each(|(wet, dry)| std::mem::swap(wet, dry));
    }
    #[system]
    fn clash(_all: Query<&mut Wet>, _hot: Query<&Wet, With<Hot>>) {}
    let mut world = World::new();
    let all = [world.spawn((Row(1), Wet(0))), world.spawn(Row(2))];
    world.run_system(split).unwrap();
    assert_eq!(all.map(|entity| world.get::<Row>(entity).unwrap().0), [2, 1]);
    assert!(world.run_system(clash).unwrap_err().to_string().contains("Wet"));
}

#[test]
fn the_graph_names_it_as_what_a_reader_waits_for() {
    #[system(for_each)]
    fn soak(_wet: &mut Wet) {}
    #[system(for_each)]
    fn feel(_wet: &Wet) {}
    #[system(for_each, filter = With<Wet>)]
    fn count(_row: &Row) {}
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let entity = world.spawn(Row(0));
    schedule.add((soak, feel, count)).run(&mut world).unwrap();
    // This makes no table, and so no occasion to plan again.
    world.insert(entity, Wet(0)).unwrap();
    let graph = schedule.graph(&mut world).unwrap();
    assert!(graph.waits_for(feel, soak) && !graph.waits_for(count, soak));
    assert!(graph.to_string().contains("Wet"), "{graph}");
}

#[test]
fn explicit_jobs_look_it_up_and_filter_by_it() {
    #[system]
    fn copy(state: &mut SystemState) -> Result {
        let wet = state.query(QueryDesc::new().write::<Row>().with::<Wet>())?;
        let handles = (state.write_handle::<Row>(), state.read_lookup::<Wet>());
        state.schedule_parallel(&wet, handles, state.dependency(), |chunk, (rows, wet)| {
            rows.iter_mut().zip(chunk.entities()).for_each(|(row, &entity)| row.0 += wet.get(entity).unwrap().0);
        })?;
        Ok(())
    }
    for mut world in each_world() {
        fill(&mut world);
        world.run_system(copy).unwrap();
        let expected = rows(|_| true).into_iter().map(|row| row << u32::from(is_wet(row)));
        assert!(world.query::<&Row>().iter().map(|row| row.0).eq(expected));
    }
}

#[test]
fn a_write_marks_its_chunk_and_a_read_does_not() {
    let mut world = World::new();
    let all = world.spawn_batch((0..300).map(Wet));
    let mark = world.mark_version();
    let count = |world: &World| world.query_filtered::<Entity, ChunkChanged<Wet>>().changed_since(mark).count();
    assert_eq!((world.query::<&Wet>().iter().count(), count(&world)), (300, 0));
    world.get_mut::<Wet>(all[0]).unwrap().0 = 1;
    assert_eq!(count(&world), 128);
    world.query_mut::<Option<&mut Wet>>().get_mut(all[299]).unwrap().unwrap().0 = 1;
    assert_eq!(count(&world), 128 + 44);
    world.insert(all[128], Wet(0)).unwrap();
    assert_eq!(count(&world), 300);
}

#[test]
fn a_change_of_chunk_is_not_missed_while_a_sparse_filter_hides_the_row() {
    #[system]
    fn list(rows: Query<&Row, (ChunkChanged<Row>, Without<Wet>)>, log: Res<Log>) {
        rows.iter().for_each(|row| log.push(row.0));
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let (log, entity) = (Log::of(&mut world), world.spawn((Row(1), Wet(0))));
    schedule.add(list).run(&mut world).unwrap();
    world.remove::<Wet>(entity).unwrap();
    (0..2).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(log.take(), "1");
}

#[test]
fn exact_changes_report_values_and_not_moves() {
    #[system]
    fn follow(added: Query<&Wet, Added<Wet>>, changed: Query<&Wet, Changed<Wet>>, all: Changes<Wet>, log: Res<Log>) {
        added.iter().for_each(|wet| log.push(format!("a{}", wet.0)));
        changed.iter().for_each(|wet| log.push(format!("c{}", wet.0)));
        all.read().for_each(|change| match change {
            Change::Added { new, .. } => log.push(format!("+{}", new.0)),
            Change::Changed { old, new, .. } => log.push(format!("{}>{}", old.0, new.0)),
            Change::Removed { old, .. } => log.push(format!("-{}", old.0)),
        });
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let (log, all) = (Log::of(&mut world), [world.spawn(Wet(1)), world.spawn(Wet(2))]);
    schedule.add(follow);
    let mut frame = |change: &dyn Fn(&mut World) -> Result| {
        change(&mut world).and(schedule.run(&mut world)).unwrap();
        log.take()
    };
    assert_eq!(frame(&|_| Ok(())), "a1 a2 c1 c2 +1 +2");
    assert_eq!(frame(&|world| world.insert(all[0], (Red(0), Wet(1)))), "");
    assert_eq!(frame(&|world| world.insert(all[1], Wet(3))), "c3 2>3");
    assert_eq!(frame(&|world| world.remove_batch::<Wet>([all[0]])), "-1");
    assert_eq!(frame(&|world| world.insert(all[1], (Disabled, Wet(4)))), "-3");
    assert_eq!(frame(&|world| world.remove_batch::<Disabled>([all[1]])), "c4 +4");
    assert_eq!(frame(&|world| world.despawn(all[1])), "-4");
}

#[test]
fn a_system_is_not_woken_by_its_own_writes_to_it() {
    #[system(for_each, filter = Changed<Wet>)]
    fn soak(wet: &mut Wet) {
        wet.0 += 1;
    }
    for mut world in each_world() {
        let (all, mut schedule) = (fill(&mut world), Schedule::new());
        schedule.add(soak).run(&mut world).unwrap();
        world.get_mut::<Wet>(all[1]).unwrap().0 = 50;
        (0..2).for_each(|_| schedule.run(&mut world).unwrap());
        let wrong = world.query::<(&Row, &Wet)>().into_iter().filter(|(row, wet)| wet.0 != row.0 + 1);
        assert_eq!(BTreeMap::from_iter(wrong.map(|(row, wet)| (row.0, wet.0))), [(1, 51)].into());
    }
}

#[test]
fn direct_access_waits_for_a_job_that_writes_it() {
    #[system(for_each)]
    fn soak(wet: &mut Wet) {
        wet.0 += 1;
    }
    for mut world in each_world() {
        let (all, mut schedule) = (fill(&mut world), Schedule::new());
        schedule.add(soak);
        for frame in 1..20 {
            schedule.dispatch(&mut world).unwrap();
            assert_eq!(world.get(all[897]), Some(&Wet(897 + frame)));
        }
    }
}

#[test]
fn single_counts_only_the_rows_that_have_it() {
    let mut world = World::new();
    let all = world.spawn_batch((0..200).map(Row));
    world.insert(all[150], Wet(1)).unwrap();
    assert_eq!(world.query::<(&Row, &Wet)>().single().unwrap(), (&Row(150), &Wet(1)));
    world.insert(all[0], Wet(1)).unwrap();
    assert_error(world.query::<&Wet>().single(), ecs_core::ErrorKind::NotSingle, &[]);
}

#[test]
fn a_reader_that_was_not_restored_sees_it_hidden_in_a_table_that_took_anothers_place() -> Result {
    #[system]
    fn follow(all: Changes<Wet>, log: Res<Log>) {
        all.read().for_each(|change| log.push(if matches!(change, Change::Removed { .. }) { "-" } else { "+" }));
    }
    let (mut world, mut view) = (World::new(), Schedule::new());
    world.leave_out_resource::<Log>();
    let (log, entity) = (Log::of(&mut world), world.spawn(Wet(0)));
    let snapshot = world.snapshot(())?;
    world.insert(entity, Red(0))?;
    view.add(follow).run(&mut world)?;
    world.restore((), &snapshot)?;
    world.insert(entity, Disabled)?;
    view.run(&mut world)?;
    assert_eq!(log.take(), "+ -");
    Ok(())
}

#[test]
fn a_query_that_is_coerced_to_a_supertype_keeps_its_sparse_values() {
    #[derive(Component)]
    #[component(sparse)]
    struct Callback<F: Send + Sync + 'static>(F, u32);

    let mut world = World::new();
    let entity = world.spawn(Callback::<fn(&u8)>(|_| (), 7));
    let query: Query<&Callback<fn(&'static u8)>> = world.query::<&Callback<fn(&u8)>>();
    assert_eq!(query.get(entity).map(|callback| callback.1), Some(7));
}

use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::snapshot::Snapshot;

use crate::assert_error;
use crate::game::{Blue, Game, Input, Position, Red};

#[test]
fn random_games_rolled_back_at_random_points_end_as_straight_ones() {
    for seed in 0..40 {
        let mut rng = Rng::new(seed);
        let (mut straight, mut rolling) = (Game::new(seed, 1), Game::new(seed, if seed % 4 == 0 { 3 } else { 1 }));
        let mut snapshots = [Snapshot::new(), Snapshot::new()];
        let mut tick = 0;
        while tick < 40 {
            let snapshot = &mut snapshots[rng.range(0..2_usize)];
            rolling.world.snapshot_into(&mut rolling.schedule, snapshot).unwrap();
            for _ in 0..rng.range(1..3) {
                (0..rng.range(1..6)).for_each(|_| rolling.frame(rng.u64()));
                if rng.chance(0.2) {
                    rolling.world.shrink_to_fit();
                }
                rolling.world.restore(&mut rolling.schedule, snapshot).unwrap();
            }
            tick += rng.range(1..8);
            straight.play_to(tick);
            rolling.play_to(tick);
            assert_eq!(straight.world.diff(&rolling.world).unwrap(), None, "seed {seed}, frame {tick}");
        }
        assert_eq!(straight.describe(), rolling.describe(), "seed {seed}");
        assert!(straight.world.skipped_commands().eq(rolling.world.skipped_commands()));
    }
}

#[test]
fn snapshot_carries_a_game_into_another_world_and_schedule() {
    let (mut host, mut guest) = (Game::new(1, 1), Game::new(2, 1));
    host.play_to(20);
    guest.play_to(9);
    guest.world.restore(&mut guest.schedule, &host.world.snapshot(&mut host.schedule).unwrap()).unwrap();
    host.play_to(40);
    guest.play_to(40);
    assert_eq!(host.describe(), guest.describe());
}

#[test]
fn tables_of_a_mispredicted_frame_do_not_decide_the_order() {
    let mut world = World::new();
    let snapshot = world.snapshot(()).unwrap();
    world.spawn((Position(0.0, 0.0), Blue));
    world.spawn((Position(0.0, 0.0), Red));
    assert_eq!(world.query::<&Position>().count(), 2);
    world.restore((), &snapshot).unwrap();
    let spawned = [world.spawn((Position(1.0, 0.0), Red)), world.spawn((Position(2.0, 0.0), Blue))];
    assert!(world.query::<(Entity, &Position)>().iter().map(|(entity, _)| entity).eq(spawned));
}

#[test]
fn restored_world_gives_the_same_ids() {
    let mut world = World::new();
    let entities = world.spawn_batch(vec![Red; 6]);
    [4, 1, 3].into_iter().for_each(|index| world.despawn(entities[index]).unwrap());
    let snapshot = world.snapshot(()).unwrap();
    let first = world.spawn_batch(vec![Red; 5]);
    world.clear();
    world.restore((), &snapshot).unwrap();
    assert!(first.iter().all(|&entity| !world.contains(entity)));
    assert_eq!(world.spawn_batch(vec![Red; 5]), first);
}

#[test]
fn resources_come_and_go_with_a_restore() {
    #[derive(Resource, Clone)]
    struct Later;

    let mut world = World::new();
    world.insert_resource(Input(3));
    let snapshot = world.snapshot(()).unwrap();
    world.remove_resource::<Input>();
    world.insert_resource(Later);
    world.restore((), &snapshot).unwrap();
    assert_eq!((world.resource::<Input>(), world.resource::<Later>().is_some()), (Some(&Input(3)), false));
}

#[derive(Component)]
struct Sound(u32);

#[derive(Resource)]
struct Window(u32);

#[test]
fn types_that_are_not_clone_are_all_named() {
    #[derive(Event)]
    struct Beep;

    let mut world = World::new();
    world.spawn((Red, Sound(1)));
    world.insert_resource(Window(1));
    world.send_event(Beep);
    let words = ["Sound`", "leave_out_component", "Window`", "leave_out_resource", "the event `", "Beep`", "Clone"];
    assert_error(world.snapshot(()), ErrorKind::NotCopyable, &words);
}

#[test]
fn refused_snapshot_leaves_the_earlier_one_good() {
    let mut world = World::new();
    let kept = world.spawn(Red);
    let mut snapshot = world.snapshot(()).unwrap();
    world.spawn(Sound(1));
    assert!(world.snapshot_into((), &mut snapshot).is_err());
    world.restore((), &snapshot).unwrap();
    assert_eq!(world.query::<Entity>().single().unwrap(), kept);
}

#[test]
fn left_out_values_stay_and_a_revived_entity_gets_the_stand_in() {
    let mut world = World::new();
    world.leave_out_component(|| Sound(0));
    world.leave_out_resource::<Window>();
    world.insert_resource(Window(1));
    let [moved, revived] = [1, 2].map(|sound| world.spawn((Red, Sound(sound))));
    let snapshot = world.snapshot(()).unwrap();

    world.insert(moved, (Blue, Sound(7))).unwrap();
    world.despawn(revived).unwrap();
    world.insert_resource(Window(2));
    world.restore((), &snapshot).unwrap();
    let sounds: Vec<_> = world.query::<(Entity, &Sound)>().iter().map(|(entity, sound)| (entity, sound.0)).collect();
    assert_eq!((sounds, world.resource::<Window>().unwrap().0), (vec![(moved, 7), (revived, 0)], 2));
}

#[derive(Default)]
struct Scratch(u64);

#[system]
fn count_in_scratch(mut scratch: Local<Scratch>, mut input: ResMut<Input>) {
    scratch.0 += 1;
    input.0 = scratch.0;
}

#[test]
fn local_that_is_not_clone_is_named_with_its_system_unless_left_out() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(Input(0));
    schedule.add(count_in_scratch);
    assert_error(
        world.snapshot(&mut schedule),
        ErrorKind::NotCopyable,
        &["count_in_scratch", "Scratch>", "leave_out_local"],
    );

    world.leave_out_local::<Scratch>();
    let snapshot = world.snapshot(&mut schedule).unwrap();
    schedule.run(&mut world).unwrap();
    world.restore(&mut schedule, &snapshot).unwrap();
    schedule.run(&mut world).unwrap();
    assert_eq!(world.resource(), Some(&Input(2)));
}

#[test]
fn locals_behind_an_alias_a_struct_and_a_condition_are_restored() {
    #[derive(Clone, Default)]
    struct Count<const N: u8>(u64);
    type Aliased<'w> = Local<'w, Count<0>>;

    #[derive(SystemParam)]
    struct Wrapped<'w>(Local<'w, Count<1>>);

    fn first_two(mut turns: Local<Count<2>>) -> bool {
        turns.0 += 1;
        turns.0 <= 2
    }

    #[system(run_if = first_two)]
    fn count(mut aliased: Aliased, mut wrapped: Wrapped, mut input: ResMut<Input>) {
        aliased.0 += 1;
        wrapped.0.0 += 10;
        input.0 = aliased.0 + wrapped.0.0;
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(Input(0));
    schedule.add(count).run(&mut world).unwrap();
    assert_error(world.snapshot(&mut schedule), ErrorKind::NotCopyable, &["Count<2>", "include_local"]);
    world.include_local::<Count<2>>();
    let snapshot = world.snapshot(&mut schedule).unwrap();
    for _ in 0..2 {
        schedule.run(&mut world).unwrap();
        assert_eq!(world.resource(), Some(&Input(22)));
        world.restore(&mut schedule, &snapshot).unwrap();
    }
}

#[test]
fn job_data_is_refused_wherever_it_hides() {
    #[derive(Resource, Clone)]
    struct Pipeline(#[allow(dead_code)] Vec<JobData<u32>>);

    let mut world = World::new();
    world.insert_resource(Pipeline(vec![JobData::new(1)]));
    assert_error(world.snapshot(()), ErrorKind::NotCopyable, &["Pipeline", "JobData", "leave_out_resource"]);
}

#[test]
fn explicit_jobs_in_flight_and_their_commands_are_in_the_snapshot() {
    #[system]
    fn multiply(state: &mut SystemState) -> ecs_core::Result {
        let query = state.query(QueryDesc::new().write::<Position>())?;
        let handles = (state.write_handle::<Position>(), state.commands::<BeginSimulation>());
        state.schedule_parallel(&query, handles, state.dependency(), |_, (positions, mut commands)| {
            for position in positions {
                position.0 += 1.0;
                commands.spawn(*position);
            }
        })?;
        Ok(())
    }

    let (mut world, mut schedule) = (World::with_threads(3), Schedule::new());
    world.spawn(Position(0.0, 0.0));
    schedule.add(multiply).dispatch(&mut world).unwrap();
    let snapshot = world.snapshot(&mut schedule).unwrap();
    for _ in 0..2 {
        (0..2).for_each(|_| schedule.dispatch(&mut world).unwrap());
        assert!(world.query::<&Position>().iter().eq(&vec![Position(3.0, 0.0); 4]));
        world.restore(&mut schedule, &snapshot).unwrap();
    }
}

#[test]
fn pending_closure_is_an_error_that_names_its_system() {
    #[system]
    fn procrastinate(mut commands: Commands<BeginSimulation>) {
        commands.queue(|world| _ = world.spawn(Red));
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add(procrastinate).run(&mut world).unwrap();
    assert_error(world.snapshot(&mut schedule), ErrorKind::NotCopyable, &["procrastinate", "closure"]);
    schedule.run(&mut world).unwrap();
    assert_eq!(world.len(), 1);
}

#[test]
fn schedule_outside_the_snapshot_sees_a_restore_as_a_change() {
    #[system]
    fn redraw(moved: Query<&Position, ChunkChanged<Position>>, mut drawn: ResMut<Window>) {
        drawn.0 += moved.count() as u32;
    }

    let (mut world, mut drawing) = (World::new(), Schedule::new());
    world.leave_out_resource::<Window>();
    world.insert_resource(Window(0));
    world.spawn(Position(0.0, 0.0));
    let snapshot = world.snapshot(()).unwrap();
    drawing.add(redraw);
    for drawn in 1..3 {
        (0..3).for_each(|_| drawing.run(&mut world).unwrap());
        assert_eq!(world.resource::<Window>().unwrap().0, drawn);
        world.restore((), &snapshot).unwrap();
    }
}

#[test]
fn empty_snapshot_and_other_schedules_are_refused() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    assert_error(world.restore((), &Snapshot::new()), ErrorKind::InvalidSnapshot, &["holds nothing"]);
    let snapshot = world.snapshot([&mut schedule, &mut Schedule::new()]).unwrap();
    assert_error(world.restore(&mut schedule, &snapshot), ErrorKind::InvalidSnapshot, &["2 schedules", "1 were"]);
}

/// Counts its living values through the `Arc`, and panics at the clone that uses up the budget.
#[derive(Component)]
#[component(clone)]
struct Fragile<const N: u8>(Arc<AtomicIsize>);

impl<const N: u8> Clone for Fragile<N> {
    fn clone(&self) -> Self {
        assert_ne!(self.0.fetch_sub(1, Relaxed), 0, "out of clones");
        Self(self.0.clone())
    }
}

#[test]
fn clone_that_panics_at_any_point_leaks_nothing_and_can_be_retried() {
    for clones in 0..12 {
        let (budget, mut world) = (Arc::new(AtomicIsize::new(clones)), World::new());
        for _ in 0..3 {
            world.spawn((Fragile::<0>(budget.clone()), Fragile::<1>(budget.clone())));
        }
        let mut snapshot = Snapshot::new();
        let tried = world.snapshot_into((), &mut snapshot).and_then(|()| world.restore((), &snapshot));
        assert_error(tried, ErrorKind::Panic, &["out of clones"]);
        assert_eq!(world.len(), world.query::<&Fragile<1>>().count());
        if snapshot.frame().is_some() {
            world.restore((), &snapshot).unwrap();
        }
        assert_eq!(world.len(), 3);
        drop((world, snapshot));
        assert_eq!(Arc::strong_count(&budget), 1);
    }
}

#[test]
fn pending_hierarchy_commands_are_copied() {
    #[system]
    fn adopt(mut commands: Commands<BeginSimulation>) {
        let (child, parent) = (commands.spawn(Red), commands.spawn(Blue));
        commands.set_parent(child, parent);
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add(adopt).run(&mut world).unwrap();
    let snapshot = world.snapshot(&mut schedule).unwrap();
    world.restore(&mut schedule, &snapshot).unwrap();
    schedule.run(&mut world).unwrap();
    assert!(world.has::<Blue>(world.query::<&Parent>().single().unwrap().0));
}

#[test]
fn enabled_flags_and_due_hooks_of_systems_are_restored() {
    #[system]
    fn note(#[arg] digit: u64, mut input: ResMut<Input>) {
        input.0 = input.0 * 10 + digit;
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(Input(0));
    schedule.add(note(2).named("play").on_start(note(1)).on_stop(note(3)));
    let snapshot = world.snapshot(&mut schedule).unwrap();
    for _ in 0..2 {
        (0..2).for_each(|_| schedule.run(&mut world).unwrap());
        schedule.set_enabled(note(2).named("play"), false).unwrap();
        (0..2).for_each(|_| schedule.run(&mut world).unwrap());
        assert_eq!(world.resource(), Some(&Input(1223)));
        world.restore(&mut schedule, &snapshot).unwrap();
    }
}

#[test]
fn transforms_follow_the_restored_hierarchy() {
    use ecs_core::transform::glam::Vec3;
    use ecs_core::transform::{LocalToWorld, LocalTransform, propagate_transforms};

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let mut spawn = |position| world.spawn((LocalTransform::from_position(position), LocalToWorld::IDENTITY));
    let [left, right, a, b] = [Vec3::X, Vec3::Y, Vec3::ZERO, Vec3::ZERO].map(&mut spawn);
    world.insert_batch([(a, Parent(left)), (b, Parent(right))]).unwrap();
    let snapshot = world.snapshot(schedule.add(propagate_transforms)).unwrap();
    world.set_parent(a, right).unwrap();
    (0..3).for_each(|_| schedule.run(&mut world).unwrap());
    world.restore(&mut schedule, &snapshot).unwrap();
    schedule.run(&mut world).unwrap();
    assert_eq!(world.get::<LocalToWorld>(a).unwrap().position(), Vec3::X);
}

#[test]
fn changes_of_an_undone_future_are_not_reported() {
    #[system(for_each, run_if = |input: Res<Input>| input.0 > 0)]
    fn push(position: &mut Position) {
        position.0 += 1.0;
    }

    #[system]
    fn count(moved: Query<&Position, ChunkChanged<Position>>, mut seen: ResMut<Window>) {
        seen.0 += moved.count() as u32;
    }

    for table_exists in [false, true] {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        world.leave_out_resource::<Window>();
        world.insert_resource(Input(0));
        if table_exists {
            world.reserve::<Position>(1);
        }
        let snapshot = world.snapshot(schedule.add((push, count))).unwrap();
        for (input, seen) in [(1, 5), (0, 1)] {
            world.insert_resource(Input(input));
            world.insert_resource(Window(0));
            world.spawn(Position(0.0, 0.0));
            (0..5).for_each(|_| schedule.run(&mut world).unwrap());
            assert_eq!(world.resource::<Window>().unwrap().0, seen, "{table_exists}");
            world.clear();
            world.restore(&mut schedule, &snapshot).unwrap();
        }
    }
}

#[test]
fn systems_forget_the_tables_that_a_restore_has_removed_and_keep_the_others() {
    #[derive(Component, Clone)]
    struct Total(u32);

    #[derive(Component, Clone)]
    struct Extra(u32);

    #[derive(Component, Clone)]
    #[component(enableable)]
    struct Asleep;

    #[derive(Resource, Clone)]
    struct Seen(usize, usize);

    #[system(for_each, filter = Without<Asleep>)]
    fn add(total: &mut Total, extra: Option<&mut Extra>) {
        total.0 += extra.map_or(1, |extra| std::mem::take(&mut extra.0));
    }

    #[system]
    fn look(
        all: Query<Entity>,
        totals: Query<&Total>,
        changed: Query<(), ChunkChanged<Extra>>,
        mut seen: ResMut<Seen>,
    ) {
        *seen = Seen(all.iter().filter(|&entity| totals.contains(entity)).count(), changed.count());
    }

    let spawns: [fn(&mut World) -> Entity; 4] = [
        |world| world.spawn((Total(0), Extra(5))),
        |world| world.spawn((Total(0), Asleep)),
        |world| world.spawn(Extra(5)),
        |world| world.spawn((Total(0), Extra(7), Red)),
    ];
    for (seed, mut world) in (0..).zip(ecs_tests::each_world()) {
        let (mut schedule, mut rng) = (Schedule::new(), Rng::new(seed));
        world.spawn(Total(0));
        world.insert_resource(Seen(0, 0));
        schedule.add((add, look)).run(&mut world).unwrap();
        let snapshot = world.snapshot(&mut schedule).unwrap();
        for _ in 0..60 {
            world.restore(&mut schedule, &snapshot).unwrap();
            let picks = Vec::from_iter((0..rng.range(0..4)).map(|_| rng.range(0..spawns.len())));
            let spawned = Vec::from_iter(picks.iter().map(|&pick| spawns[pick](&mut world)));
            let count = |kinds: &[usize]| picks.iter().filter(|pick| kinds.contains(pick)).count();
            // A restore may be followed by another before any system looks.
            for extras in [count(&[0, 2, 3]), count(&[0, 3])].into_iter().take(rng.range(0..3)) {
                schedule.run(&mut world).unwrap();
                let &Seen(totals, changed) = world.resource().unwrap();
                assert_eq!((totals, changed), (1 + count(&[0, 1, 3]), extras), "{picks:?}");
                for (&pick, &entity) in picks.iter().zip(&spawned) {
                    assert_eq!(
                        world.get::<Total>(entity).map(|total| total.0),
                        [Some(5), Some(0), None, Some(7)][pick]
                    );
                }
            }
        }
    }
}

#[test]
fn schedules_in_another_order_are_refused() {
    #[system(group = Startup)]
    fn launch(mut commands: Commands) {
        commands.spawn(());
    }

    let (mut world, mut game, mut other) = (World::new(), Schedule::new(), Schedule::new());
    game.add((launch, flush)).run(&mut world).unwrap();
    other.add(flush);
    let snapshot = world.snapshot([&mut game, &mut other]).unwrap();
    assert_error(world.restore([&mut other, &mut game], &snapshot), ErrorKind::InvalidSnapshot, &["another order"]);
    world.restore([&mut game, &mut other], &snapshot).unwrap();
    game.run(&mut world).unwrap();
    assert_eq!(world.len(), 1);
}

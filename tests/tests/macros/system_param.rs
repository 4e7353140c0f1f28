//! `#[derive(SystemParam)]`

use std::cell::Cell;
use std::rc::Rc;

use ecs_core::ErrorKind;
use ecs_core::prelude::*;

use crate::{Position, Score, Velocity, positions, score, two_movers};

// Public, although the types of its fields are not.
#[derive(SystemParam)]
pub struct Referee<'w> {
    racers: Query<'w, (Entity, &'w Position)>,
    score: ResMut<'w, Score>,
    commands: Commands<'w>,
    calls: Local<'w, i32>,
}

#[derive(SystemParam)]
struct Census<'a, T: Component = Position, const LEAST: usize = 1>(Query<'a, &'static T>, Time)
where
    T: Copy;

#[derive(SystemParam)]
struct Everything<'w> {
    world: &'w mut World,
}

#[system]
fn judge(mut referee: Referee) {
    *referee.calls += 1;
    referee.score.0 += *referee.calls;
    if let Some((entity, _)) = referee.racers.iter().next() {
        referee.commands.despawn(entity);
    }
}

#[test]
fn each_field_works_as_it_would_alone() {
    let (mut world, mut schedule) = (two_movers(), Schedule::new());
    schedule.add(judge);
    schedule.run(&mut world).unwrap();
    assert_eq!(positions(&world), [2]);
    schedule.run(&mut world).unwrap();
    assert_eq!(score(&world), 1 + 2);
}

#[test]
fn it_passes_on_the_access_of_nested_and_generic_fields() {
    #[derive(SystemParam)]
    struct Outer<'w, D: ecs_core::QueryData> {
        _census: Census<'w, Velocity>,
        _query: Query<'w, D>,
    }

    #[system]
    fn nested(_: Outer<&mut Position>) {}

    let system = nested();
    assert!(system.access().writes::<Position>());
    assert!(system.access().reads::<Velocity>() && !system.access().writes::<Velocity>());
}

#[test]
fn one_that_only_reads_serves_a_run_condition() {
    fn crowded<const LEAST: usize>(Census(all, _time): Census<Position, LEAST>) -> bool {
        all.count() >= LEAST
    }
    let mut world = two_movers();
    world.run_system(judge.run_if(crowded::<3>)).unwrap();
    assert_eq!(score(&world), 0);
    world.run_system(judge.run_if(crowded::<2>)).unwrap();
    assert_eq!(score(&world), 1);
}

#[test]
fn it_may_hold_the_whole_world() {
    #[system]
    fn populate(everything: Everything) {
        everything.world.spawn(Position(9));
    }
    let mut world = World::new();
    world.run_system(populate).unwrap();
    assert_eq!(positions(&world), [9]);
}

#[test]
fn a_conflict_hidden_in_it_is_refused_in_either_order() {
    // Without the alias the compiler would refuse it.
    type Whole<'w> = &'w mut World;
    macro_rules! both_orders {
        ($($first:ty, $second:ty;)*) => {[$(
            { #[system] fn pair(_: $first, _: $second) {} pair() },
            { #[system] fn pair(_: $second, _: $first) {} pair() },
        )*]};
    }
    let systems = both_orders! {
        Referee, Res<Score>;
        Referee, Referee;
        Census, Query<&mut Position>;
        Everything, Res<Score>;
        Everything, Commands;
        Everything, Whole;
        Census, Whole;
    };
    for system in systems {
        assert_eq!(two_movers().run_system(system).unwrap_err().kind(), ErrorKind::Conflict);
    }
}

#[test]
fn a_missing_resource_in_it_is_named() {
    let error = World::new().run_system(judge).unwrap_err().to_string();
    assert!(error.contains("judge") && error.contains("Score"), "{error}");
}

#[test]
fn it_passes_on_the_need_for_the_main_thread() {
    #[derive(SystemParam)]
    struct Screen<'w>(Host<'w, Rc<Cell<u32>>>);

    #[derive(SystemParam)]
    struct Outer<'w>(Screen<'w>);

    #[system]
    fn draw(Outer(Screen(frames)): Outer) {
        frames.set(frames.get() + 1);
    }
    let (mut world, mut schedule, mut frames) = (World::with_threads(4), Schedule::new(), Rc::new(Cell::new(0_u32)));
    world.options_mut().force_parallel = true;
    schedule.add(draw);
    (0..50).for_each(|_| schedule.run_with(&mut world, &mut frames).unwrap());
    assert_eq!(frames.get(), 50);
}

#[test]
fn a_single_in_it_skips_the_system() {
    #[derive(SystemParam)]
    struct Only<'w>(Single<'w, &'static Position>);

    #[system]
    fn note(Only(position): Only, mut score: ResMut<Score>) {
        score.0 += position.0;
    }
    let mut world = two_movers();
    assert_eq!(world.run_system(note).unwrap_err().kind(), ErrorKind::NotSingle);
    world.clear();
    world.run_system(note).unwrap();
    assert_eq!(score(&world), 0);
    world.spawn(Position(7));
    world.run_system(note).unwrap();
    assert_eq!(score(&world), 7);
}

#[test]
fn tuples_and_structs_of_what_may_stand_beside_the_whole_world_may_too() {
    #[derive(SystemParam)]
    struct Counter<'w, T: Default + Send>(Local<'w, T>, (Time, Rng));
    #[derive(SystemParam)]
    struct Nested<'w>(Counter<'w, i32>);

    #[system]
    fn direct(world: &mut World, (mut nested, ()): (Nested, ())) {
        *nested.0.0 += 1;
        world.insert_resource(Score(*nested.0.0));
    }
    #[system]
    fn explicit(state: &mut SystemState, counter: Counter<u8>) {
        assert_eq!(counter.1.0, state.world().time());
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add((direct, explicit)).run(&mut world).unwrap();
    schedule.run(&mut world).unwrap();
    assert_eq!(score(&world), 2);
}

//! The outline of a frame: groups, the fixed step, time and run conditions.

use std::time::Duration;

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::{Log, assert_error, each_world};

/// `ResMut`, so that the log shows the update order at any thread count.
#[system]
fn say<const NAME: char>(log: ResMut<Log>) {
    log.push(NAME);
}

#[derive(Resource)]
struct Open(bool);

fn is_open(open: Res<Open>) -> bool {
    open.0
}

#[system]
fn flip(mut open: ResMut<Open>) {
    open.0 = !open.0;
}

#[derive(SystemGroup)]
struct Ai;

/// What each of some frames logs, with `|` between them.
fn frames(world: &mut World, schedule: &mut Schedule, count: usize) -> String {
    let log = Log::of(world);
    let frame = |_| schedule.run(world).map(|()| log.take()).unwrap();
    (0..count).map(frame).collect::<Vec<_>>().join("|")
}

#[test]
fn built_in_groups_run_in_their_order_and_startup_once() {
    for mut world in each_world() {
        let mut schedule = Schedule::new();
        schedule.add((say::<'p'>.in_group::<Presentation>(), say::<'s'>, say::<'f'>.in_group::<FixedStep>()));
        schedule.add((say::<'i'>.in_group::<Initialization>(), say::<'0'>.in_group::<Startup>()));
        assert_eq!(frames(&mut world, &mut schedule, 2), "0 i f s p|i f s p");
    }
}

#[test]
fn startup_system_added_later_runs_once_and_alone() {
    for mut world in each_world() {
        let mut schedule = Schedule::new();
        assert_eq!(frames(&mut world, schedule.add(say::<'a'>.in_group::<Startup>()), 2), "a|");
        assert_eq!(frames(&mut world, schedule.add(say::<'b'>.in_group::<Startup>()), 2), "b|");
    }
}

#[test]
fn own_groups_nest_and_keep_their_systems_together() {
    #[derive(SystemGroup)]
    #[system_group(group = Ai, last)]
    struct Steering;
    #[derive(SystemGroup)]
    #[system_group(before = Ai)]
    struct Senses;

    let mut schedule = Schedule::new();
    schedule.add((say::<'a'>, say::<'e'>.in_group::<Steering>(), say::<'c'>.in_group::<Ai>()));
    schedule.add((say::<'b'>.in_group::<Senses>(), say::<'f'>, say::<'d'>.in_group::<Ai>()));
    assert_eq!(frames(&mut World::new(), &mut schedule, 1), "a b c d e f");
}

#[test]
fn group_inside_itself_is_an_error() {
    #[derive(SystemGroup)]
    #[system_group(group = Egg)]
    struct Hen;
    #[derive(SystemGroup)]
    #[system_group(group = Hen)]
    struct Egg;

    let ran = Schedule::new().add(say::<'a'>.in_group::<Hen>()).run(&mut World::new());
    assert_error(ran, ErrorKind::Order, &["Hen", "inside itself"]);
}

#[system]
fn clock<const NAME: char>(time: Time, log: ResMut<Log>) {
    log.push(format!("{NAME}{}+{}", time.elapsed().as_millis(), time.delta().as_millis()));
}

fn set_times(world: &mut World, frame_millis: u64, step_millis: u64) {
    world.time_mut().set_delta(Duration::from_millis(frame_millis));
    world.time_mut().set_fixed_delta(Duration::from_millis(step_millis));
}

#[test]
fn default_frame_is_one_fixed_step_for_good() -> Result {
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    schedule.add(say::<'f'>.in_group::<FixedStep>());
    assert_eq!(frames(&mut world, &mut schedule, 1000), ["f"; 1000].join("|"));
    assert_eq!((world.time().tick(), world.time().delta_secs()), (1000, 1.0 / 60.0));
    Ok(())
}

#[test]
fn fixed_step_runs_once_for_each_whole_step_and_sees_its_own_time() {
    for mut world in each_world() {
        set_times(&mut world, 25, 10);
        let mut schedule = Schedule::new();
        schedule.add((clock::<'f'>.in_group::<FixedStep>(), clock::<'s'>));
        assert_eq!(frames(&mut world, &mut schedule, 2), "f10+10 f20+10 s25+25|f30+10 f40+10 f50+10 s50+25");
    }
}

#[test]
fn short_frames_add_up_to_a_step() {
    let mut world = World::new();
    set_times(&mut world, 4, 10);
    assert_eq!(frames(&mut world, Schedule::new().add(say::<'f'>.in_group::<FixedStep>()), 6), "||f||f|");
    assert_eq!(world.time().fixed_backlog(), Duration::from_millis(4));
}

#[test]
fn catching_up_is_capped_and_the_whole_steps_beyond_are_dropped() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add(say::<'f'>.in_group::<FixedStep>());
    set_times(&mut world, 900, 125);
    assert_eq!(frames(&mut world, &mut schedule, 1), "f f");
    assert_eq!(world.time().fixed_backlog(), Duration::from_millis(25));
    set_times(&mut world, 125, 125);
    assert_eq!(frames(&mut world, &mut schedule, 3), "f|f|f");
}

#[test]
fn cap_below_one_step_still_lets_one_run() {
    let mut world = World::new();
    set_times(&mut world, 30, 10);
    world.time_mut().set_max_catch_up(Duration::ZERO);
    assert_eq!(frames(&mut world, Schedule::new().add(say::<'f'>.in_group::<FixedStep>()), 2), "f|f");
}

#[test]
fn extreme_times_neither_overflow_nor_hang() {
    let mut world = World::with_threads(1);
    world.time_mut().set_delta(Duration::MAX);
    world.time_mut().set_fixed_delta(Duration::from_micros(100));
    let log = frames(&mut world, Schedule::new().add(say::<'f'>.in_group::<FixedStep>()), 2);
    assert_eq!((world.time().fixed_delta(), log.matches('f').count()), (Duration::from_micros(100), 3333));
}

#[test]
fn world_that_left_during_a_fixed_step_starts_its_next_frame_outside_one() -> Result {
    #[derive(Resource)]
    struct Parked(World);
    #[system(group = FixedStep)]
    fn park(world: &mut World) {
        let parked = std::mem::take(world);
        world.insert_resource(Parked(parked));
    }

    let mut world = World::new();
    set_times(&mut world, 15, 10);
    Schedule::new().add(park).run(&mut world)?;
    let Parked(mut world) = world.remove_resource().unwrap();
    assert_eq!(frames(&mut world, Schedule::new().add(clock::<'i'>.in_group::<Initialization>()), 1), "i30+15");
    Ok(())
}

#[test]
fn condition_sees_what_earlier_systems_wrote() {
    #[system(run_if = is_open)]
    fn whole(world: &mut World) {
        world.resource::<Log>().unwrap().push('w');
    }

    for mut world in each_world() {
        world.insert_resource(Open(false));
        let mut schedule = Schedule::new();
        schedule.add((say::<'a'>.run_if(is_open), flip, say::<'b'>.run_if(is_open), whole));
        assert_eq!(frames(&mut world, &mut schedule, 3), "b w|a|b w");
    }
}

#[test]
fn all_conditions_must_hold_and_each_keeps_its_locals() {
    #[system(run_if = |time: Time| time.tick() > 1, run_if = |mut odd: Local<bool>| { *odd = !*odd; *odd })]
    fn picky(log: Res<Log>) {
        log.push('p');
    }

    assert_eq!(frames(&mut World::new(), Schedule::new().add(picky), 5), "|p||p|");
}

#[test]
fn group_condition_is_tested_once_and_covers_inner_groups() {
    #[derive(SystemGroup)]
    #[system_group(group = Ai)]
    struct Inner;

    for mut world in each_world() {
        world.insert_resource(Open(true));
        let mut schedule = Schedule::new();
        schedule.add((flip.in_group::<Ai>(), say::<'a'>.in_group::<Ai>(), say::<'b'>.in_group::<Inner>(), say::<'c'>));
        assert_eq!(frames(&mut world, schedule.run_group_if::<Ai, _>(is_open), 2), "a b c|c");
    }
}

#[test]
fn group_condition_waits_for_the_writers_of_what_it_reads() -> Result {
    for mut world in each_world() {
        world.insert_resource(Open(false));
        let mut schedule = Schedule::new();
        schedule.add((flip, say::<'a'>.in_group::<Ai>())).run_group_if::<Ai, _>(is_open);
        assert!(schedule.graph(&mut world)?.waits_for(say::<'a'>, flip));
        assert_eq!(frames(&mut world, &mut schedule, 4), "a||a|");
    }
    Ok(())
}

#[test]
fn paused_fixed_step_builds_no_backlog() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add(say::<'f'>.in_group::<FixedStep>()).run_group_if::<FixedStep, _>(|time: Time| time.tick() > 3);
    assert_eq!(frames(&mut world, &mut schedule, 5), "|||f|f");
}

#[test]
fn failing_group_condition_skips_the_group_and_names_it() {
    for mut world in each_world() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        schedule.add((say::<'a'>.in_group::<Ai>(), say::<'b'>)).run_group_if::<Ai, _>(is_open);
        assert_error(schedule.run(&mut world), ErrorKind::MissingResource, &["Ai", "Open"]);
        assert_eq!(log.take(), "b");
    }
}

#[test]
fn local_lasts_in_a_schedule_and_is_fresh_in_run_system() -> Result {
    #[system]
    fn count(mut runs: Local<u32>, log: Res<Log>) {
        *runs += 1;
        log.push(*runs);
    }

    for mut world in each_world() {
        assert_eq!(frames(&mut world, Schedule::new().add(count), 3), "1|2|3");
        let log = Log::of(&mut world);
        (0..2).try_for_each(|_| world.run_system(count))?;
        assert_eq!((log.take().as_str(), world.time().tick()), ("1 1", 3));
    }
    Ok(())
}

#[test]
fn closed_outer_group_covers_a_second_turn() -> Result {
    #[derive(SystemGroup)]
    struct Outer;
    #[derive(SystemGroup)]
    #[system_group(group = Outer)]
    struct Inner;

    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    world.insert_resource(Open(false));
    schedule.add(say::<'a'>.in_group::<Inner>().repeat_before_presentation()).run_group_if::<Outer, _>(is_open);
    assert_eq!(frames(&mut world, &mut schedule, 2), "|");
    world.insert_resource(Open(true));
    assert_eq!(frames(&mut world, &mut schedule, 2), "a|a");
    Ok(())
}

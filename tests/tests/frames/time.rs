//! How many fixed steps a game gets, whatever its frames are like.

use std::time::Duration;

use ecs_core::prelude::*;

/// The tick of each fixed step.
#[derive(Resource, Default)]
struct Steps(Vec<u64>);

#[system(group = FixedStep)]
fn step(time: Time, mut steps: ResMut<Steps>) {
    steps.0.push(time.tick());
}

fn game() -> (World, Schedule) {
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    world.insert_resource(Steps::default());
    schedule.add(step);
    (world, schedule)
}

/// The ticks of the steps in these frames.
fn steps(world: &mut World, schedule: &mut Schedule, frames: u32, delta: Duration) -> Vec<u64> {
    world.time_mut().set_delta(delta);
    (0..frames).for_each(|_| schedule.run(world).unwrap());
    std::mem::take(&mut world.resource_mut::<Steps>().unwrap().0)
}

fn sixtieth() -> Duration {
    Time::default().delta()
}

#[test]
fn tick_counts_steps_at_any_frame_rate() {
    for rate in [24, 30, 60, 75, 120, 144, 240] {
        let (mut world, mut schedule) = game();
        let ticks = steps(&mut world, &mut schedule, 8 * rate, Duration::from_secs_f64(1.0 / f64::from(rate)));
        assert!(ticks.into_iter().eq(1..=480), "at {rate} frames a second");
        assert_eq!((world.time().tick(), world.time().frame()), (u64::from(8 * rate), u64::from(8 * rate)));
    }
}

#[test]
fn tick_goes_on_counting_when_the_step_changes() {
    let (mut world, mut schedule) = game();
    steps(&mut world, &mut schedule, 2, sixtieth());
    world.time_mut().set_fixed_delta(Duration::from_millis(5));
    assert_eq!(steps(&mut world, &mut schedule, 1, Duration::from_millis(10)), [3, 4]);
}

#[test]
fn a_sixtieth_of_a_second_is_one_step_however_it_is_spelled() {
    let spellings = [
        Duration::from_secs(1) / 60,
        Duration::from_secs_f32(1.0 / 60.0),
        Duration::from_secs_f64(1.0 / 60.0),
        Duration::from_micros(16_666),
        Duration::from_micros(16_667),
    ];
    for delta in spellings {
        let (mut world, mut schedule) = game();
        assert!((0..100).all(|_| steps(&mut world, &mut schedule, 1, delta).len() == 1), "{delta:?}");
        assert_eq!(world.time().fixed_backlog(), Duration::ZERO);
    }
}

#[test]
fn a_second_has_sixty_steps() {
    let counts = [(1, 100), (100, 10), (10_000, 10)].map(|(frames, millis)| {
        let (mut world, mut schedule) = game();
        steps(&mut world, &mut schedule, frames, Duration::from_millis(millis)).len()
    });
    assert_eq!(counts, [6, 60, 6000]);
}

#[test]
fn a_stall_does_not_fast_forward_the_game() {
    let (mut world, mut schedule) = game();
    assert_eq!(steps(&mut world, &mut schedule, 1, Duration::from_secs(600)).len(), 20);
    assert!(world.time().fixed_backlog() < sixtieth());
    assert_eq!(steps(&mut world, &mut schedule, 2, sixtieth()), [21, 22]);
}

#[test]
fn a_schedule_without_fixed_systems_leaves_the_steps_to_the_game() {
    let (mut world, mut schedule) = game();
    world.time_mut().set_fixed_delta(Duration::from_millis(20));
    let mut ticks = Vec::new();
    for _ in 0..101 {
        ticks.extend(steps(&mut world, &mut schedule, 1, Duration::from_millis(10)));
        Schedule::new().run(&mut world).unwrap();
    }
    assert!(ticks.into_iter().eq(1..=100));
}

#[test]
fn a_long_time_in_a_menu_leaves_no_steps_to_catch_up_on() {
    let (mut world, mut schedule) = game();
    for _ in 0..2 {
        steps(&mut world, &mut Schedule::new(), 600, sixtieth());
        assert_eq!(steps(&mut world, &mut schedule, 1, sixtieth()).len(), 1);
    }
}

#[test]
fn a_frame_inside_a_fixed_step_leaves_the_rest_of_that_step_in_it() {
    #[system(group = FixedStep, first)]
    fn inner(world: &mut World) -> ecs_core::Result {
        world.time_mut().set_delta(Duration::ZERO);
        Schedule::new().run(world)
    }

    let (mut world, mut schedule) = game();
    assert_eq!(steps(&mut world, schedule.add(inner), 1, 2 * sixtieth()), [1, 2]);
}

#[test]
fn step_has_the_length_that_was_asked_for() {
    let minute = Duration::from_secs(60);
    for (step, delta, frames, count) in [
        (minute, minute / 6, 12, 2),
        (Duration::from_micros(20), minute / 6000, 1, 500),
        (*Time::FIXED_DELTAS.end(), minute, 9, 0),
    ] {
        let (mut world, mut schedule) = game();
        world.time_mut().set_fixed_delta(step);
        assert_eq!(steps(&mut world, &mut schedule, frames, delta).len(), count);
    }
}

#[test]
#[should_panic(expected = "a fixed step cannot last 0ns")]
fn step_of_no_length_is_refused() {
    World::new().time_mut().set_fixed_delta(Duration::ZERO);
}

#[test]
fn frame_keeps_its_delta_when_a_system_sets_another() {
    #[system]
    fn slow_down(world: &mut World) {
        world.time_mut().set_delta(Duration::from_secs(1));
    }
    #[system]
    fn add_up(time: Time, mut sum: Local<Duration>) {
        *sum += time.delta();
        assert_eq!(*sum, time.elapsed());
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add((slow_down, add_up));
    (0..3).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(world.time().elapsed().as_millis(), 2016);
}

#[test]
fn long_step_does_not_come_a_frame_early() {
    let (mut world, mut schedule) = game();
    world.time_mut().set_fixed_delta(Duration::from_secs(300));
    let delta = Duration::from_millis(10);
    assert_eq!(steps(&mut world, &mut schedule, 29_999, delta).len(), 0);
    assert_eq!(world.time().due_steps(), 1);
    assert_eq!(steps(&mut world, &mut schedule, 1, delta), [1]);
}

#[test]
fn longest_steps_do_not_overflow() {
    let (mut world, mut schedule) = game();
    world.time_mut().set_fixed_delta(Duration::from_nanos(u64::MAX / 6 + 1));
    world.time_mut().set_max_catch_up(Duration::MAX);
    assert_eq!(steps(&mut world, &mut schedule, 2, Duration::MAX).len(), 6);
}

//! The pause, the scale and timers.

use std::time::Duration;

use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::{ErrorKind, Timer};
use ecs_tests::{Log, assert_error, panic_message};
use proptest::prelude::*;

use crate::{Pause, ask, ms, run};

#[system]
fn show_delta(time: Time, log: ResMut<Log>) {
    log.push(time.delta().as_millis());
}

#[system]
fn stop_time(#[arg] is_paused: bool, world: &mut World) {
    world.time_mut().set_paused(is_paused);
}

fn world_of_10_ms() -> (World, Log) {
    let mut world = World::new();
    world.time_mut().set_delta(ms(10));
    world.time_mut().set_fixed_delta(ms(5));
    let log = Log::of(&mut world);
    world.leave_out_resource::<Log>();
    (world, log)
}

#[test]
fn the_scale_changes_the_delta_and_how_often_a_step_comes() {
    let ((mut world, log), mut schedule) = (world_of_10_ms(), Schedule::new());
    schedule.add((show_delta.named("step").in_group::<FixedStep>(), show_delta));
    for (scale, is_paused, expected) in
        [(2.0, false, "5 5 5 5 20"), (0.5, false, "5 5"), (0.5, true, "0"), (0.0, false, "0")]
    {
        world.time_mut().set_scale(scale);
        world.time_mut().set_paused(is_paused);
        run(&mut schedule, &mut world, 1);
        assert_eq!((log.take().as_str(), world.time().unscaled_delta()), (expected, ms(10)));
    }
    assert_eq!((world.time().elapsed(), world.time().tick()), (ms(25), 4));
}

#[test]
fn a_fast_game_drops_no_steps() {
    let ((mut world, log), mut schedule) = (world_of_10_ms(), Schedule::new());
    world.time_mut().set_scale(100.0);
    #[system(group = Initialization)]
    fn slow_down(world: &mut World) {
        world.time_mut().set_scale(1.0);
    }
    run(schedule.add((slow_down, show_delta.in_group::<FixedStep>())), &mut world, 1);
    assert_eq!(log.take().split(' ').count(), 200);
}

#[test]
fn a_frame_keeps_its_delta_when_a_system_pauses() {
    let ((mut world, log), mut schedule) = (world_of_10_ms(), Schedule::new());
    run(schedule.add((stop_time(true), show_delta)), &mut world, 2);
    assert_eq!((log.take().as_str(), world.time().elapsed()), ("10 0", ms(10)));
}

#[test]
fn a_pause_that_a_state_sets_holds_for_exactly_the_frames_in_that_state() {
    let ((mut world, log), mut schedule) = (world_of_10_ms(), Schedule::new());
    schedule.add_state(Pause::Off).on_enter(Pause::On, stop_time(true)).on_exit(Pause::On, stop_time(false));
    run(schedule.add(show_delta), &mut world, 1);
    for pause in [Pause::On, Pause::On, Pause::Off] {
        ask(&mut world, pause);
        run(&mut schedule, &mut world, 1);
    }
    assert_eq!((log.take().as_str(), world.time().elapsed()), ("10 0 0 10", ms(20)));
}

#[test]
fn checksums_snapshots_and_saves_hold_the_pause_and_the_scale() {
    let (mut world, types) = (world_of_10_ms().0, SaveTypes::new());
    let (plain, before) = (world.checksum().unwrap(), world.snapshot(()).unwrap());
    world.time_mut().set_scale(0.3);
    let scaled = world.checksum().unwrap();
    world.time_mut().set_paused(true);
    assert!(plain != scaled && scaled != world.checksum().unwrap());
    for format in [Format::Binary, Format::Json] {
        let mut later = World::new();
        later.load((), &types, &world.save((), &types, format).unwrap()).unwrap();
        assert_eq!(later.time(), world.time());
    }
    let json = String::from_utf8(world.save((), &types, Format::Json).unwrap()).unwrap();
    assert_error(world.load((), &types, json.replace("0.3", "-1").as_bytes()), ErrorKind::InvalidSave, &["`scale`"]);
    world.restore((), &before).unwrap();
    assert_eq!(world.time().delta(), ms(10));
}

#[test]
fn an_impossible_scale_is_refused() {
    for scale in [-1.0, f32::NAN, f32::INFINITY] {
        assert!(panic_message(|| Time::default().set_scale(scale)).contains("from 0 to 1,000,000"));
    }
}

#[test]
fn a_timer_that_runs_once_finishes_once() {
    let mut timer = Timer::after(ms(20));
    assert_eq!((timer.tick(ms(5)), timer.fraction(), timer.is_finished()), (0, 0.25, false));
    assert_eq!([ms(100), ms(100), Duration::MAX].map(|delta| timer.tick(delta)), [1, 0, 0]);
    assert!(timer.is_finished() && timer.remaining().is_zero());
    timer.reset();
    assert_eq!((timer.remaining(), Timer::after(Duration::ZERO).tick(ms(1))), (ms(20), 1));
}

#[test]
fn a_timer_that_is_written_wrongly_is_refused() {
    let read = |text| serde_json::from_str::<Timer>(text);
    assert_eq!(read(r#"{"every": 0.3}"#).unwrap(), Timer::every(ms(300)));
    assert_eq!(read(r#"{"after": 2}"#).unwrap(), Timer::after(ms(2000)));
    for text in ["{}", r#"{"every": -1}"#, r#"{"every": 1, "after": 1}"#, r#"{"length_ns": 5, "passed_ns": 6}"#] {
        assert!(read(text).is_err(), "{text}");
    }
}

proptest! {
    #[test]
    fn a_timer_loses_no_nanosecond(period in 1..1_000_000_000u64, deltas in prop::collection::vec(0..40_000_000u64, 0..300)) {
        let mut timer = Timer::every(Duration::from_nanos(period));
        let finished: u64 = deltas.iter().map(|&delta| timer.tick(Duration::from_nanos(delta))).sum();
        let total: u64 = deltas.iter().sum();
        prop_assert_eq!((finished, timer.remaining()), (total / period, Duration::from_nanos(period - total % period)));
        prop_assert_eq!(serde_json::from_str::<Timer>(&serde_json::to_string(&timer).unwrap()).unwrap(), timer);
    }
}

#[test]
fn a_timer_is_read_from_a_format_without_field_names() {
    let timer = ecs_core::save::read_postcard::<Timer>(&[5, 0, 1], 10).unwrap();
    assert_eq!(timer, Timer::every(Duration::from_nanos(5)));
}

//! Outside its states a system lets events pass.

use ecs_core::prelude::*;
use ecs_tests::{Log, each_world};

use crate::{Pause, ask, run};

#[derive(Event, Clone)]
struct Key(String);

#[system]
fn press(#[arg] word: &'static str, time: Time, mut keys: EventWriter<Key>) {
    keys.send(Key(format!("{word}{}", time.frame())));
}

#[system]
fn hear(mut keys: EventReader<Key>, log: Res<Log>) {
    keys.read().for_each(|key| log.push(&key.0));
}

#[derive(SystemGroup)]
struct Play;

/// What is heard in the first frame after a pause of three.
fn heard_on_resuming(setup: impl Fn(&mut World, &mut Schedule)) -> String {
    let heard =
        each_world().flat_map(|world| [(world, false), (World::with_threads(2), true)]).map(|(mut world, detaches)| {
            let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
            schedule.add_state(Pause::On).on_enter(Pause::Off, press("entry"));
            schedule.add(press("before").named("before").in_group::<Initialization>());
            schedule.add(press("after").named("after").in_group::<Presentation>());
            setup(&mut world, &mut schedule);
            for _ in 0..3 {
                world.send_event(Key("host".into()));
                if detaches { schedule.dispatch(&mut world) } else { schedule.run(&mut world) }.unwrap();
            }
            ask(&mut world, Pause::Off);
            world.time_mut().set_paused(false);
            _ = schedule.set_enabled(hear, true);
            run(&mut schedule, &mut world, 1);
            log.take()
        });
    heard.reduce(|first, other| Some(first).filter(|first| *first == other).expect("threads do not matter")).unwrap()
}

const SINCE_ITS_LAST_TURN: &str = "after3 entry4 before4";

#[test]
fn it_hears_what_was_sent_on_entering_and_after_its_turn_in_the_frame_before() {
    assert_eq!(heard_on_resuming(|_, schedule| _ = schedule.add(hear.in_state(Pause::Off))), SINCE_ITS_LAST_TURN);
}

#[test]
fn so_does_a_member_of_a_group_with_a_state() {
    let setup = |_: &mut World, schedule: &mut Schedule| {
        _ = schedule.add(hear.in_group::<Play>()).run_group_in::<Play>(Pause::Off)
    };
    assert_eq!(heard_on_resuming(setup), SINCE_ITS_LAST_TURN);
}

#[test]
fn events_pass_in_frames_without_a_fixed_step() {
    let setup = |world: &mut World, schedule: &mut Schedule| {
        world.time_mut().set_paused(true);
        schedule.add(hear.in_group::<FixedStep>().in_state(Pause::Off));
    };
    assert_eq!(heard_on_resuming(setup), SINCE_ITS_LAST_TURN);
}

#[test]
fn events_pass_behind_a_false_condition_and_a_switch() {
    let behind_condition = |_: &mut World, schedule: &mut Schedule| {
        schedule
            .add(hear.in_group::<Play>().in_state(Pause::Off))
            .run_group_if::<Play, _>(|time: Time| time.tick() > 3);
    };
    assert_eq!(heard_on_resuming(behind_condition), SINCE_ITS_LAST_TURN);
    let switched_off = |_: &mut World, schedule: &mut Schedule| {
        schedule.add(hear.in_state(Pause::Off)).set_enabled(hear, false).unwrap();
    };
    assert_eq!(heard_on_resuming(switched_off), SINCE_ITS_LAST_TURN);
}

#[test]
fn events_pass_the_conditions_too() {
    let has_old_key = |mut keys: EventReader<Key>| keys.read().any(|key| key.0 == "host");
    let own = |_: &mut World, schedule: &mut Schedule| _ = schedule.add(hear.in_state(Pause::Off).run_if(has_old_key));
    assert_eq!(heard_on_resuming(own), "");
    let of_group = |_: &mut World, schedule: &mut Schedule| {
        schedule.add(hear.in_group::<Play>()).run_group_in::<Play>(Pause::Off).run_group_if::<Play, _>(has_old_key);
    };
    assert_eq!(heard_on_resuming(of_group), "");
}

#[test]
fn a_long_pause_loses_no_events_for_it_keeps_none() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let log = Log::of(&mut world);
    schedule.add_state(Pause::On).add(hear.in_state(Pause::Off));
    for _ in 0..40 {
        world.send_event_batch(vec![Key(String::new()); 60_000]);
        run(&mut schedule, &mut world, 1);
    }
    ask(&mut world, Pause::Off);
    run(&mut schedule, &mut world, 1);
    assert_eq!(log.take(), "");
}

#[test]
fn an_entry_hears_the_frame_before_and_nothing_older() {
    for mut world in each_world() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        run(schedule.add_state(Pause::On).on_enter(Pause::Off, hear).add(press("key")), &mut world, 3);
        ask(&mut world, Pause::Off);
        run(&mut schedule, &mut world, 2);
        assert_eq!(log.take(), "key3");
    }
}

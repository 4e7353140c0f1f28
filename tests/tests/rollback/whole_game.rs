//! The harness with a game's own set-up.

use std::rc::Rc;
use std::time::Duration;

use ecs_core::Result;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::testing::Harness;
use ecs_tests::panic_message;
use serde::{Deserialize, Serialize};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Component)]
struct Corpse;
#[derive(Resource, Clone, Serialize, Deserialize)]
struct Steps(u32);
#[derive(Event, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stepped(u32);

#[system(group = FixedStep)]
fn step(mut steps: ResMut<Steps>, mut events: EventWriter<Stepped>) {
    steps.0 += 1;
    events.send(Stepped(steps.0));
}

#[system(for_each, filter = With<Corpse>)]
fn bury(entity: Entity, mut commands: Commands) {
    commands.despawn(entity);
}

fn install(world: &mut World, schedule: &mut Schedule) {
    world.insert_resource(Steps(0));
    schedule.add((step, bury));
}

fn steps(test: &Harness) -> u32 {
    test.world().resource::<Steps>().unwrap().0
}

#[test]
fn a_frame_runs_all_the_time_that_it_is_given_and_leaves_the_limit_as_it_was() -> Result {
    for (rate, delta, expected) in
        [(60, SECOND / 60, 1), (60, SECOND, 60), (60, SECOND * 600, 36_000), (240, SECOND * 60, 14_400)]
    {
        let mut test = Harness::for_game(install);
        test.world_mut().time_mut().set_fixed_delta(Duration::from_secs_f64(1.0 / f64::from(rate)));
        test.run(1, delta)?;
        assert_eq!((steps(&test), test.world().time().max_catch_up()), (expected, Time::default().max_catch_up()));
    }
    Ok(())
}

#[test]
fn n_steps_are_n_steps_whatever_came_before() -> Result {
    let mut test = Harness::for_game(install);
    test.run(1, Duration::from_millis(25))?;
    test.run_steps(10)?;
    test.world_mut().time_mut().set_fixed_delta(SECOND * 2);
    test.run_steps(3)?;
    assert_eq!((steps(&test), test.world().time().frame()), (14, 14));
    Ok(())
}

#[test]
fn a_whole_game_fails_on_warnings_until_they_are_allowed() -> Result {
    #[system]
    fn missing() {}
    let mut test = Harness::for_game(|world, schedule| {
        install(world, schedule);
        schedule.add(bury.named("late").after(missing));
    });
    let error = test.run_steps(1).unwrap_err().to_string();
    assert!(error.contains("missing`, which is not in the schedule") && error.contains("allow_warning"), "{error}");
    test.allow_warning("missing");
    test.run_steps(1)?;
    Harness::new(bury.after(missing)).run(1, SECOND)
}

#[test]
fn host_data_is_lent_to_each_frame() -> Result {
    struct Screen(Rc<str>, u32);
    #[system]
    fn draw(mut screen: Host<Screen>, mut frames: Host<u32>) {
        (screen.1, *frames) = (screen.1 + 1, *frames + 2);
    }
    let mut test = Harness::new(draw);
    test.app_mut().insert_host(Screen("old".into(), 0));
    test.app_mut().insert_host(0_u32);
    test.app_mut().insert_host(Screen("new".into(), 0));
    test.app_mut().host_mut::<Screen>().unwrap().1 = 10;
    test.run_steps(3)?;
    assert_eq!(test.app().host::<Screen>().map(|screen| (&*screen.0, screen.1)), Some(("new", 13)));
    assert_eq!(test.app().host::<u32>(), Some(&6));
    Ok(())
}

#[test]
fn a_save_goes_on_in_another_harness() -> Result {
    let types = SaveTypes::new().resource::<Steps>("steps").event::<Stepped>("stepped");
    let (mut test, mut later) = (Harness::for_game(install), Harness::for_game(install));
    test.run_steps(5)?;
    later.load(&types, &test.save(&types, Format::Binary)?)?;
    test.run_steps(2).and(later.run_steps(2))?;
    assert_eq!((steps(&later), later.world().diff(test.world())?), (7, None));
    Ok(())
}

#[test]
fn the_logs_go_on_in_a_world_that_the_test_or_the_set_up_has_put_in_place() -> Result {
    let played = || {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        install(&mut world, &mut schedule);
        (0..5000).for_each(|_| schedule.run(&mut world).unwrap());
        world.spawn(Corpse);
        (world, schedule)
    };
    let (world, schedule) = played();
    let mut by_test = Harness::for_group::<Simulation>(schedule)?;
    *by_test.world_mut() = world;
    for mut test in [by_test, Harness::for_game(|world, schedule| (*world, *schedule) = played())] {
        test.run_steps(5000)?;
        assert_eq!(test.take_commands().len(), 1);
        assert!(test.take_events::<Stepped>().ends_with(&(5001..=10_000).map(Stepped).collect::<Vec<_>>()));
    }
    Ok(())
}

#[test]
fn a_cursor_of_the_games_own_does_not_take_events_from_the_log() -> Result {
    #[system]
    fn listen(world: &mut World, mut cursor: Local<EventCursor<Stepped>>) {
        world.events(&mut cursor).read_all();
    }
    let mut test = Harness::for_game(install);
    test.app_mut().schedule.add(listen);
    test.run_steps(5000)?;
    assert_eq!(test.take_events::<Stepped>().len(), 5000);
    Ok(())
}

#[test]
fn a_log_with_a_gap_panics_until_the_test_accepts_that() -> Result {
    #[system(group = Startup)]
    fn restart(world: &mut World) {
        *world = World::new();
        world.insert_resource(Steps(0));
        world.spawn(Corpse);
    }
    let mut test = Harness::for_game(install);
    test.app_mut().schedule.add(restart);
    test.run_steps(3)?;
    assert!(panic_message(|| test.take_commands()).contains("accept_gap"));
    assert!(panic_message(|| test.take_events::<Stepped>().len()).contains("accept_gap"));
    test.accept_gap();
    test.world_mut().spawn(Corpse);
    test.run_steps(1)?;
    assert_eq!(test.take_commands().len(), 1);
    Ok(())
}

#[test]
fn n_steps_are_n_steps_when_a_startup_system_sets_their_length() -> Result {
    #[system(group = Startup)]
    fn set_step(#[arg] millis: u64, world: &mut World) {
        world.time_mut().set_fixed_delta(Duration::from_millis(millis));
    }
    for millis in [5, 50] {
        let mut test = Harness::for_game(install);
        test.app_mut().schedule.add(set_step(millis));
        test.run_steps(10)?;
        assert_eq!(steps(&test), 10);
    }
    Ok(())
}

#[test]
fn events_that_a_restore_or_another_world_has_replaced_are_a_gap() -> Result {
    for restores in [true, false] {
        let mut test = Harness::for_game(install);
        let ecs_core::app::App { world, schedule, .. } = test.app_mut();
        let start = world.snapshot(schedule)?;
        test.run_steps(2)?;
        let ecs_core::app::App { world, schedule, .. } = test.app_mut();
        if !restores {
            *world = World::new();
        }
        world.restore(schedule, &start)?;
        test.run_steps(3)?;
        assert!(panic_message(|| _ = test.take_events::<Stepped>()).contains("replaced events that were not taken"));
        test.accept_gap();
        assert_eq!(test.take_events::<Stepped>().len(), 3);
    }
    Ok(())
}

#[test]
fn restore_to_a_later_frame_is_a_gap_too() -> Result {
    let (mut test, mut ahead) = (Harness::for_game(install), Harness::for_game(install));
    ahead.run_steps(5)?;
    let later = ahead.app_mut().world.snapshot(())?;
    test.run_steps(1)?;
    test.app_mut().world.restore((), &later)?;
    assert!(panic_message(|| _ = test.take_events::<Stepped>()).contains("replaced events that were not taken"));
    Ok(())
}

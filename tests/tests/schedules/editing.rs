use ecs_core::ErrorKind;

use super::*;

#[system]
fn count(mut runs: Local<u32>, mut log: ResMut<Log>) {
    *runs += 1;
    log.0 += &runs.to_string();
}

#[test]
fn a_named_instance_has_state_and_a_switch_of_its_own() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((count, count.named("again")));
        assert_eq!(frame(&mut schedule, &mut world), "11");
        schedule.set_enabled(count.named("again"), false).unwrap();
        assert_eq!(frame(&mut schedule, &mut world), "2");
        schedule.set_enabled(count.named("again"), true).unwrap();
        assert_eq!(frame(&mut schedule, &mut world), "32");
    });
}

#[test]
fn a_disabled_system_still_holds_the_order_of_its_neighbours() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((say("c").after(say("b")), say("b").after(say("a")), say("a")));
        schedule.set_enabled(say("b"), false).unwrap();
        assert_eq!(frame(&mut schedule, &mut world), "ac");
        assert_eq!(schedule.graph(&mut world).unwrap().order(), ["a", "c"]);
    });
}

#[test]
fn a_disabled_startup_system_runs_once_it_is_enabled() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((say("a").in_group::<Startup>(), say("b").in_group::<Startup>()));
        schedule.set_enabled(say("b"), false).unwrap();
        assert_eq!(frames(&mut schedule, &mut world, [true; 2]), ["a", ""]);
        schedule.set_enabled(say("b"), true).unwrap();
        assert_eq!(frames(&mut schedule, &mut world, [true; 2]), ["b", ""]);
    });
}

#[test]
fn commands_for_a_disabled_playback_point_are_played_at_the_end_of_the_frame() {
    #[derive(PlaybackPoint)]
    struct Later;
    #[system]
    fn spawn(mut commands: Commands<Later>) {
        commands.spawn(());
    }
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((spawn, playback::<Later>)).set_enabled(playback::<Later>, false).unwrap();
        schedule.run(&mut world).unwrap();
        assert_eq!(world.len(), 1);
    });
}

#[test]
fn a_removed_system_comes_back_with_fresh_state() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((count, say("a")));
        assert_eq!(frames(&mut schedule, &mut world, [true; 2]), ["1a", "2a"]);
        schedule.remove(count).unwrap();
        assert_eq!((frame(&mut schedule, &mut world).as_str(), schedule.is_enabled(count)), ("a", None));
        assert_eq!(frame(schedule.add(count), &mut world), "a1");
    });
}

#[test]
fn a_system_that_is_removed_in_flight_finishes() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add(count).dispatch(&mut world).unwrap();
        schedule.remove(count).unwrap();
        assert_eq!(frame(&mut schedule, &mut world), "1");
    });
}

#[test]
fn a_system_with_arguments_is_found_by_its_bare_name() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add(write("a")).replace(write, write("b")).unwrap();
        assert_eq!(frame(&mut schedule, &mut world), "b");
    });
}

#[test]
fn a_replacement_takes_over_the_place_and_the_constraints() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((say("c").after(say("x")), say("x").after(say("a")), say("a")));
        schedule.replace(say("x"), say("y")).unwrap();
        schedule.replace(say("y"), say("b").in_group::<Presentation>()).unwrap();
        assert_eq!(frame(&mut schedule, &mut world), "abc");
        assert_eq!(schedule.graph(&mut world).unwrap().warnings(), []);
    });
}

#[test]
fn a_refused_edit_names_the_system_and_changes_nothing() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((say("a"), say("b")));
        for outcome in [schedule.remove(count), schedule.set_enabled(count, false), schedule.replace(count, say("c"))] {
            let error = outcome.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::MissingSystem);
            assert!(error.to_string().contains("editing::count"), "{error}");
        }
        assert!(schedule.replace(say("a"), say("b")).unwrap_err().to_string().contains("`b` is in the schedule"));
        assert_eq!(frame(&mut schedule, &mut world), "ab");
    });
}

#[test]
fn removing_a_system_mends_a_cycle() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((say("a").after(say("b")), say("b").after(say("a"))));
        assert_eq!(schedule.run(&mut world).unwrap_err().kind(), ErrorKind::Order);
        schedule.remove(say("b")).unwrap();
        assert_eq!(frame(&mut schedule, &mut world), "a");
    });
}

#[test]
fn second_add_warns_only_while_the_system_is_there_and_must_agree_on_a_second_turn() -> ecs_core::Result {
    #[system]
    fn idle() {}

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    assert_eq!(schedule.add((idle, idle)).graph(&mut world)?.warnings().len(), 1);
    schedule.remove(idle)?;
    assert_eq!(schedule.graph(&mut world)?.warnings(), []);
    let refused = schedule.add((idle, idle.repeat_before_presentation())).run(&mut world);
    ecs_tests::assert_error(refused, ErrorKind::Order, &["added twice", "second turn"]);
    Ok(())
}

#[test]
fn flush_can_replace_several_systems() -> ecs_core::Result {
    #[system]
    fn idle() {}

    let mut schedule = Schedule::new();
    schedule.add((idle.named("first"), idle.named("second")));
    schedule.replace(idle.named("first"), flush)?;
    schedule.replace(idle.named("second"), flush)?;
    assert!(schedule.graph(&mut World::new())?.order().is_empty());
    Ok(())
}

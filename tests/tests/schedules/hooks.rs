use super::*;

#[derive(SystemGroup)]
struct Level;

/// Writes `(` when it starts, `a` when it runs, and `)` when it stops.
fn hooked() -> System {
    say("a").on_start(say("(")).on_stop(say(")"))
}

#[test]
fn hooks_run_at_each_change_of_a_condition() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add(hooked().run_if(is_open));
        let open = [false, true, true, false, false, true];
        assert_eq!(frames(&mut schedule, &mut world, open), ["", "(a", "a", ")", "", "(a"]);
    });
}

#[test]
fn a_condition_is_tested_once_a_turn() {
    let every_other = |mut turns: Local<u32>| {
        *turns += 1;
        *turns % 2 == 1
    };
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add(hooked().run_if(every_other));
        assert_eq!(frames(&mut schedule, &mut world, [true; 3]), ["(a", ")", "(a"]);
    });
}

#[test]
fn a_disabled_system_stops_at_its_next_turn_and_not_before() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((say("1"), hooked, say("2")));
        assert_eq!(frame(&mut schedule, &mut world), "1(a2");
        schedule.set_enabled(hooked, false).unwrap();
        schedule.set_enabled(hooked, true).unwrap();
        assert_eq!(frame(&mut schedule, &mut world), "1a2");
        schedule.set_enabled(hooked, false).unwrap();
        assert_eq!(frames(&mut schedule, &mut world, [true; 2]), ["1)2", "12"]);
    });
}

#[test]
fn a_group_starts_and_stops_before_its_running_members() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        let idle = say("b").on_stop(say("!")).run_if(|| false);
        schedule.add((hooked().in_group::<Level>(), idle.in_group::<Level>())).run_group_if::<Level, _>(is_open);
        schedule.on_group_start::<Level>(say("[")).on_group_stop::<Level>(say("]"));
        assert_eq!(frames(&mut schedule, &mut world, [true, true, false, false, true]), ["[(a", "a", "])", "", "[(a"]);
    });
}

#[test]
fn a_hooks_commands_are_played_at_once_even_in_a_closed_group() {
    #[system]
    fn spawn(mut commands: Commands) {
        commands.spawn(());
    }
    #[system]
    fn tally(all: Query<Entity>, mut log: ResMut<Log>) {
        log.0 += &all.count().to_string();
    }
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add(tally.on_start(spawn).on_stop(spawn).in_group::<Level>()).run_group_if::<Level, _>(is_open);
        assert_eq!(frames(&mut schedule, &mut world, [true, false]), ["1", ""]);
        assert_eq!(world.len(), 2);
    });
}

#[test]
fn a_removed_or_replaced_system_stops_once() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        assert_eq!(frame(schedule.add(hooked().run_if(is_open)), &mut world), "(a");
        schedule.replace(hooked, hooked).unwrap();
        assert_eq!(frames(&mut schedule, &mut world, [false; 2]), [")(a", "a"]);
        schedule.remove(hooked).unwrap();
        assert_eq!(frames(&mut schedule, &mut world, [true; 2]), [")", ""]);
        schedule.add(hooked).remove(hooked).unwrap();
        assert_eq!(frame(&mut schedule, &mut world), "");
    });
}

#[test]
fn a_frame_without_a_fixed_step_is_no_pause() {
    on_each_world(|mut world| {
        let step = world.time().fixed_delta();
        world.time_mut().set_fixed_delta(2 * step);
        let mut schedule = Schedule::new();
        schedule.add(hooked().in_group::<FixedStep>());
        assert_eq!(frames(&mut schedule, &mut world, [true; 4]), ["", "(a", "", "a"]);
    });
}

#[test]
fn a_condition_that_fails_is_no_pause() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        assert_eq!(frame(schedule.add(hooked().run_if(is_open)), &mut world), "(a");
        world.remove_resource::<Open>();
        assert_eq!(schedule.run(&mut world).unwrap_err().system(), Some("a"));
        world.insert_resource(Open(true));
        assert_eq!(frame(&mut schedule, &mut world), "a");
    });
}

#[test]
fn a_start_hook_that_fails_skips_its_system_for_that_frame() {
    #[system]
    fn fail() -> Result<(), &'static str> {
        Err("no")
    }
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        let error = schedule.add(say("a").on_start(fail)).run(&mut world).unwrap_err();
        assert!(error.system().unwrap().ends_with("fail"));
        assert_eq!(take_log(&mut world), "");
        assert_eq!(frame(&mut schedule, &mut world), "a");
    });
}

#[test]
fn hooks_keep_their_order_under_dispatch() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add(hooked().run_if(|time: Time| !time.tick().is_multiple_of(3)));
        (0..6).for_each(|_| schedule.dispatch(&mut world).unwrap());
        assert_eq!(take_log(&mut world), "(aa)(aa)");
    });
}

#[test]
fn a_rollback_restores_which_hooks_are_due() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        let other = say("b").on_start(say("(")).run_if(|open: Res<Open>| !open.0);
        assert_eq!(frame(schedule.add((hooked().run_if(is_open), other)), &mut world), "(a");
        let running = world.snapshot(&mut schedule).unwrap();
        for _ in 0..2 {
            assert_eq!(frames(&mut schedule, &mut world, [true, false]), ["a", ")(b"]);
            world.restore(&mut schedule, &running).unwrap();
        }
    });
}

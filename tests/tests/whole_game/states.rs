use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::state::{Scoped, State, StateValue};
use ecs_tests::{Log, assert_error, each_world};

use crate::Screen::{Credits, Level, Menu};
use crate::{Number, Pause, Screen, ask, numbers, run, say, screen};

#[system]
fn request<S: StateValue>(#[arg] wanted: S, mut state: ResMut<State<S>>) {
    state.set(wanted);
}

#[system]
fn count_scoped(#[arg] word: &'static str, scoped: Query<&Scoped<Screen>, Allow<Disabled>>, log: Res<Log>) {
    log.push(format!("{word}:{}", scoped.count()));
}

#[system]
fn tell(#[arg] word: &'static str, log: ResMut<Log>) {
    log.push(word);
}

#[test]
fn the_first_entry_follows_startup_and_precedes_the_frame() {
    for mut world in each_world() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        schedule
            .on_enter(Menu, tell("enter"))
            .on_exit(Menu, tell("exit"))
            .on_exit(Level, tell("never"))
            .add_state(Menu);
        schedule.add((tell("frame").named("a").in_group::<Initialization>(), tell("start").in_group::<Startup>()));
        run(&mut schedule, &mut world, 2);
        assert_eq!(log.take(), "start enter frame frame");
    }
}

#[test]
fn all_exits_run_then_the_scoped_entities_go_then_the_entries() {
    for mut world in each_world() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        schedule.add_state(Menu).add_state(Pause::Off);
        schedule.on_enter(Level, (tell("in"), count_scoped("level"), tell("|"))).on_enter(Pause::On, tell("paused"));
        schedule.on_exit(Menu, (count_scoped("menu"), tell("|"))).on_exit(Pause::Off, count_scoped("running"));
        schedule.add(say("").named("browse").run_if(|| true).in_state(Menu).on_stop(tell("stop")));
        run(&mut schedule, &mut world, 1);
        log.take();
        let button = world.spawn(Scoped(Menu));
        let gone = [button, world.spawn(Parent(button)), world.spawn((Scoped(Menu), Disabled))];
        let kept = [world.spawn(Scoped(Credits)), world.spawn((Scoped(Menu), Prefab)), world.spawn(())];
        ask(&mut world, Level);
        ask(&mut world, Pause::On);
        run(&mut schedule, &mut world, 1);
        assert_eq!(log.take(), "menu:3 | running:3 stop in level:1 | paused");
        assert_eq!((gone.map(|one| world.contains(one)), kept.map(|one| world.contains(one))), ([false; 3], [true; 3]));
    }
}

#[test]
fn the_last_request_in_update_order_wins_at_the_start_of_the_next_frame() {
    for mut world in each_world() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        schedule.add_state(Menu).on_enter(Level, tell("level")).on_enter(Credits, tell("credits"));
        schedule.add((request(Credits).named("late").in_group::<Presentation>(), request(Level)));
        schedule.add(tell("menu").in_state(Menu).in_group::<Presentation>());
        run(&mut schedule, &mut world, 1);
        assert_eq!((log.take().as_str(), screen(&world)), ("menu", Menu));
        run(&mut schedule, &mut world, 3);
        assert_eq!((log.take().as_str(), screen(&world)), ("credits", Credits));
    }
}

#[test]
fn asking_for_the_same_state_changes_nothing_and_withdraws_a_request() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let (log, button) = (Log::of(&mut world), world.spawn(Scoped(Menu)));
    schedule.add_state(Menu).on_enter(Menu, tell("in")).on_exit(Menu, tell("out"));
    schedule.add((request(Level).named("first"), request(Menu)));
    run(&mut schedule, &mut world, 3);
    assert!(log.take() == "in" && world.contains(button));
}

#[test]
fn a_request_made_on_entering_or_leaving_applies_in_the_same_step() {
    #[system]
    fn whence(state: Res<State<Screen>>, log: ResMut<Log>) {
        log.push(format!("{:?}>{:?}>{:?}", state.previous(), state.get(), state.requested()));
    }
    for mut world in each_world() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        schedule.add_state(Menu).add_state(Pause::Off).on_enter(Menu, request(Level)).on_exit(Menu, whence);
        schedule.on_enter(Level, (whence, request(Credits))).on_exit(Level, request(Pause::On));
        schedule.add(tell("rolling").in_state(Credits).in_state(Pause::On));
        run(&mut schedule, &mut world, 1);
        assert_eq!(log.take(), "None>Menu>Some(Level) Some(Menu)>Level>None rolling");
    }
}

#[test]
fn an_exit_that_asks_for_its_own_state_comes_back_to_it() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let log = Log::of(&mut world);
    schedule.add_state(Menu).on_exit(Menu, request(Menu)).on_enter(Level, tell("level")).on_enter(Menu, tell("menu"));
    run(&mut schedule, &mut world, 1);
    ask(&mut world, Level);
    run(&mut schedule, &mut world, 2);
    assert_eq!(log.take(), "menu level menu");
}

#[test]
fn an_endless_chain_is_an_error_that_names_the_states_and_their_hooks() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule
        .add_state(Menu)
        .on_enter(Level, request(Credits).named("win"))
        .on_enter(Credits, request(Level).named("retry"));
    run(&mut schedule, &mut world, 1);
    ask(&mut world, Level);
    assert_error(
        schedule.run(&mut world),
        ErrorKind::HookLoop,
        &["Screen::Level", "`win`", "Screen::Credits", "`retry`"],
    );
    run(&mut schedule, &mut world, 1);
}

#[test]
fn states_of_one_type_are_alternatives_and_each_type_must_fit() {
    #[derive(SystemGroup)]
    #[system_group(in_state = Pause::Off)]
    struct Play;
    #[system(in_state = Menu, in_state = Level, group = Play)]
    fn music(log: ResMut<Log>) {
        log.push("music");
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let log = Log::of(&mut world);
    schedule.add_state(Credits).add_state(Pause::Off).add((music, tell("draw").in_group::<Presentation>()));
    schedule.run_group_in::<Presentation>(Level);
    run(&mut schedule, &mut world, 1);
    let cases = [(Menu, Pause::Off, "music"), (Level, Pause::Off, "music draw"), (Level, Pause::On, "draw")];
    for (screen, pause, expected) in cases.into_iter().chain([(Credits, Pause::Off, "")]) {
        ask(&mut world, screen);
        ask(&mut world, pause);
        run(&mut schedule, &mut world, 1);
        assert_eq!(log.take(), expected);
    }
    let why = schedule.why_skipped(music).unwrap().unwrap().to_string();
    assert!(why.contains("Screen::Menu`, `") && !why.contains("Play"), "{why}");
    assert_eq!(schedule.graph(&mut world).unwrap().order().len(), 2);
    assert!(schedule.to_string().contains("only in whole_game::Pause::Off"));
    run(&mut schedule, &mut world, 1);
    assert_eq!(log.take(), "");
}

#[test]
fn start_and_stop_hooks_follow_states_also_without_a_fixed_step() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let log = Log::of(&mut world);
    schedule
        .add_state(Level)
        .add(tell("step").in_group::<FixedStep>().in_state(Level).on_start(tell("go")).on_stop(tell("halt")));
    run(&mut schedule, &mut world, 1);
    world.time_mut().set_paused(true);
    ask(&mut world, Menu);
    run(&mut schedule, &mut world, 2);
    world.time_mut().set_paused(false);
    ask(&mut world, Level);
    run(&mut schedule, &mut world, 1);
    assert_eq!(log.take(), "go step halt go step");
}

#[test]
fn the_fixed_steps_do_not_pile_up_outside_their_state() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let log = Log::of(&mut world);
    schedule.add_state(Menu).add(tell("step").in_group::<FixedStep>()).run_group_in::<Simulation>(Level);
    run(&mut schedule, &mut world, 10);
    ask(&mut world, Level);
    run(&mut schedule, &mut world, 1);
    assert_eq!(log.take(), "step");
}

#[test]
fn startup_systems_hooks_and_lone_runs_mind_their_states() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let log = Log::of(&mut world);
    schedule.add_state(Menu).add_state(Pause::On).add(tell("once").in_group::<Startup>().in_state(Level));
    schedule.on_enter(Pause::On, tell("overlay").in_state(Level));
    run(&mut schedule, &mut world, 2);
    world.run_system(tell("lone").in_state(Level)).unwrap();
    assert_eq!(log.take(), "");
    for pause in [Pause::Off, Pause::On] {
        ask(&mut world, Level);
        ask(&mut world, pause);
        run(&mut schedule, &mut world, 2);
    }
    world.run_system(tell("lone").in_state(Level)).unwrap();
    assert_eq!(log.take(), "once overlay lone");
}

#[test]
fn systems_in_a_state_still_fuse_and_those_outside_do_not_run_with_them() {
    #[system(for_each)]
    fn add(#[arg] amount: u32, number: &mut Number) {
        number.0 += amount;
    }
    for mut world in each_world() {
        world.spawn_batch(vec![Number(0); 20_000]);
        let mut schedule = Schedule::new();
        schedule.add_state(Level).add((add(1).named("a"), add(100).named("b").in_state(Level), add(10_000).named("c")));
        for state in [Level, Menu, Level] {
            world.insert_resource(State::new(state));
            run(&mut schedule, &mut world, 20);
        }
        assert_eq!(numbers(&world), vec![60 + 4000 + 600_000; 20_000]);
    }
}

#[test]
fn a_schedule_that_only_goes_by_a_state_leaves_its_requests_alone() {
    let (mut world, mut game, mut view) = (World::new(), Schedule::new(), Schedule::new());
    let log = Log::of(&mut world);
    view.add(tell("menu").in_state(Menu));
    assert_error(view.run(&mut world), ErrorKind::MissingResource, &["Screen::Menu", "add_state"]);
    game.add_state(Menu).on_exit(Menu, tell("exit"));
    run(&mut game, &mut world, 1);
    ask(&mut world, Level);
    run(&mut view, &mut world, 2);
    run(&mut game, &mut world, 1);
    run(&mut view, &mut world, 1);
    assert_eq!(log.take(), "menu menu exit");
}

#[test]
fn mistakes_in_setting_up_are_errors() {
    let mut world = World::new();
    assert_error(
        Schedule::new().on_enter(Menu, say("")).run(&mut world),
        ErrorKind::Order,
        &["Screen::Menu", "add_state"],
    );
    let twice = Schedule::new().add_state(Menu).add_state(Menu).add_state(Level).run(&mut world);
    assert_error(twice, ErrorKind::Order, &["Screen::Menu", "Screen::Level"]);
    let again = Schedule::new().add_state(Menu).add((flush, hush.in_state(Menu), hush.in_state(Level))).run(&mut world);
    assert_error(again, ErrorKind::Order, &["other states"]);

    #[system]
    fn hush() {}
}

#[test]
fn each_world_has_its_own_state() {
    let (mut worlds, mut schedule) = ([World::new(), World::new()], Schedule::new());
    let logs = worlds.each_mut().map(Log::of);
    worlds[1].insert_resource(State::new(Level));
    schedule.add_state(Menu).on_enter(Menu, tell("menu")).on_exit(Menu, tell("bye")).on_enter(Level, tell("level"));
    schedule.add(tell("play").in_state(Level));
    (0..2).for_each(|_| worlds.iter_mut().for_each(|world| run(&mut schedule, world, 1)));
    assert_eq!(logs.map(|log| log.take()), ["menu", "level play play"]);
}

#[test]
fn an_entry_that_a_failure_held_back_runs_in_the_next_frame() {
    #[system]
    fn fail(_world: &mut World) -> Result<(), &'static str> {
        Err("no level")
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let log = Log::of(&mut world);
    schedule.add_state(Level).on_enter(Level, (fail, tell("second"))).add(tell("play").in_state(Level));
    assert_error(schedule.run(&mut world), ErrorKind::Other, &["no level"]);
    run(&mut schedule, &mut world, 2);
    assert_eq!(log.take(), "second play play");
}

#[test]
fn what_a_command_from_an_earlier_frame_scopes_to_an_ended_state_goes_at_once() {
    #[system(in_state = Level)]
    fn shoot(mut soon: Commands<BeginSimulation>, mut now: Commands) {
        soon.spawn((Number(1), Scoped(Level)));
        now.after(crate::ms(30)).spawn((Number(2), Scoped(Level)));
        now.spawn((Number(3), Scoped(Credits)));
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add_state(Level).add(shoot);
    run(&mut schedule, &mut world, 3);
    assert!(numbers(&world).contains(&1) && numbers(&world).contains(&2));
    ask(&mut world, Menu);
    run(&mut schedule, &mut world, 5);
    assert_eq!(numbers(&world), [3; 3]);
}

#[test]
fn a_load_runs_no_entry_even_one_that_is_new_and_the_next_change_runs_all() {
    let types = SaveTypes::new().resource::<State<Screen>>("screen");
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add_state(Level);
    run(&mut schedule, &mut world, 1);
    let save = world.save(&mut schedule, &types, Format::Binary).unwrap();

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let log = Log::of(&mut world);
    schedule.add_state(Menu).on_enter(Level, tell("level")).on_exit(Level, tell("left"));
    schedule.on_enter(Menu, tell("menu")).on_exit(Menu, tell("closed"));
    run(&mut schedule, &mut world, 1);
    world.load(&mut schedule, &types, &save).unwrap();
    run(&mut schedule, &mut world, 1);
    assert_eq!((log.take().as_str(), screen(&world)), ("menu", Level));
    ask(&mut world, Menu);
    run(&mut schedule, &mut world, 1);
    assert_eq!(log.take(), "left menu");
}

#[test]
fn after_an_exit_has_failed_the_others_still_see_the_old_state_and_its_entities() {
    #[system]
    fn fail(log: ResMut<Log>) -> Result<(), &'static str> {
        log.push("fail");
        Err("disk full")
    }
    for mut world in each_world() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        world.spawn(Scoped(Level));
        schedule.add_state(Level).on_enter(Level, tell("in")).on_exit(Level, (fail, count_scoped("level")));
        run(schedule.on_enter(Menu, count_scoped("menu")), &mut world, 1);
        ask(&mut world, Menu);
        assert_error(schedule.run(&mut world), ErrorKind::Other, &["disk full"]);
        assert_eq!((log.take().as_str(), screen(&world)), ("in fail", Level));
        run(&mut schedule, &mut world, 2);
        assert_eq!((log.take().as_str(), screen(&world)), ("level:1 menu:0", Menu));
    }
}

#[test]
fn what_a_hook_scopes_to_a_state_as_it_ends_goes_too() {
    for (generations, is_endless) in [(3, false), (1000, true)] {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        world.spawn((Number(generations), Scoped(Level)));
        world.add_observer(ecs_core::Observer::<Number>::new().on_remove(|mut hook| {
            let heir = hook.world().get::<Number>(hook.entity()).unwrap().0.checked_sub(1);
            hook.queue(move |world| _ = world.spawn_batch(heir.map(|left| (Number(left), Scoped(Level)))));
        }));
        run(schedule.add_state(Level), &mut world, 1);
        ask(&mut world, Menu);
        let error = schedule.run(&mut world).err().map(|error| error.kind());
        assert_eq!((error, world.is_empty()), (is_endless.then_some(ErrorKind::HookLoop), !is_endless));
    }
}

#[test]
fn startup_sees_the_same_time_with_states_as_without() {
    #[system(group = Startup)]
    fn show(time: Time, log: Res<Log>) {
        log.push(time.elapsed().as_millis());
    }
    let mut world = World::new();
    let log = Log::of(&mut world);
    run(Schedule::new().add_state(Menu).add(show), &mut world, 1);
    assert_eq!(log.take(), "16");
}

#[test]
fn to_replace_the_resource_of_a_state_with_scoped_entities_is_an_error() {
    let (mut world, mut game) = (World::new(), Schedule::new());
    game.add_state(Menu).run(&mut world).unwrap();
    world.spawn(Scoped(Menu));
    world.insert_resource(State::new(Level));
    assert_error(game.run(&mut world), ErrorKind::Order, &["Scoped(Menu)", "State::set"]);
}

#[test]
fn a_request_that_no_schedule_grants_is_an_error() {
    let (mut world, mut follower) = (World::new(), Schedule::new());
    world.insert_resource(State::new(Menu));
    follower.add(request(Level).in_state(Menu));
    assert_error((0..3).try_for_each(|_| follower.run(&mut world)), ErrorKind::Order, &["Screen", "add_state"]);

    let mut owner = Schedule::new();
    owner.add_state(Menu).run(&mut world).unwrap();
    world.resource_mut::<State<Screen>>().unwrap().set(Credits);
    (0..3).try_for_each(|_| follower.run(&mut world)).unwrap();

    let mut elsewhere = World::new();
    elsewhere.restore(&mut owner, &world.snapshot(&mut Schedule::new()).unwrap()).unwrap();
    (0..3).try_for_each(|_| follower.run(&mut elsewhere)).unwrap();
}

#[test]
fn a_state_with_data_remembers_only_the_ends_that_a_late_command_can_name() {
    #[derive(Clone, Debug, PartialEq, Eq)]
    struct Turn(u32);
    #[system]
    fn next(mut turn: ResMut<State<Turn>>, time: Time, mut commands: Commands) {
        let number = turn.get().0;
        if number == 1 {
            commands.after(time.delta() * 200).spawn(Scoped(Turn(1)));
        }
        turn.set(Turn(number + 1));
    }

    let (mut world, mut game) = (World::new(), Schedule::new());
    game.add_state(Turn(0)).add(next);
    (0..1000).try_for_each(|_| game.run(&mut world)).unwrap();
    let turn = world.resource::<State<Turn>>().unwrap();
    assert_eq!((world.len(), turn.previous()), (0, Some(&Turn(998))));
    assert!(format!("{turn:?}").matches("Turn").count() < 70);
}

#[test]
fn delayed_spawn_of_an_entry_goes_with_a_state_that_ends_in_the_same_frame() {
    #[system]
    fn show_hint_later(mut commands: Commands) {
        commands.after(crate::ms(50)).spawn(Scoped(Screen::Menu));
    }
    #[system(group = Startup)]
    fn skip_menu(mut screen: ResMut<State<Screen>>) {
        screen.set(Screen::Level);
    }

    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    schedule.add_state(Screen::Menu).on_enter(Screen::Menu, show_hint_later).add(skip_menu);
    (0..10).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(*world.resource::<State<Screen>>().unwrap().get(), Screen::Level);
    assert_eq!(world.len(), 0);
}

#[test]
fn delayed_spawn_of_a_restarted_level_survives_a_change_of_another_state() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    enum Round {
        Intro,
        Fight,
    }
    #[system]
    fn go_back(mut screen: ResMut<State<Screen>>) {
        screen.set(Screen::Level);
    }
    #[system]
    fn begin_level(mut round: ResMut<State<Round>>, mut commands: Commands) {
        round.set(Round::Intro);
        commands.after(crate::ms(50)).spawn(Scoped(Screen::Level));
    }

    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    schedule.add_state(Screen::Level).add_state(Round::Intro);
    schedule.on_enter(Screen::Credits, go_back).on_enter(Screen::Level, begin_level);
    schedule.run(&mut world).unwrap();
    world.resource_mut::<State<Round>>().unwrap().set(Round::Fight);
    (0..10).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(world.len(), 1);

    world.resource_mut::<State<Screen>>().unwrap().set(Screen::Credits);
    (0..10).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(world.len(), 1, "the wave of the restarted level is lost");
}

//! Groups as the states of a game: one is left before the next is entered.

use super::*;

#[derive(SystemGroup)]
struct Menu;
#[derive(SystemGroup)]
struct Level;

/// `Open` says whether the menu is shown.
fn two_states(schedule: &mut Schedule) -> &mut Schedule {
    schedule.run_group_if::<Menu, _>(is_open).run_group_if::<Level, _>(|open: Res<Open>| !open.0);
    schedule.on_group_start::<Menu>(say("(m")).on_group_stop::<Menu>(say("m)"));
    schedule.on_group_start::<Level>(say("(l")).on_group_stop::<Level>(say("l)"))
}

#[test]
fn stops_run_before_starts_in_both_directions() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        two_states(schedule.add((say("M").in_group::<Menu>(), say("L").in_group::<Level>())));
        assert_eq!(frames(&mut schedule, &mut world, [true, false, true, true]), ["(mM", "m)(lL", "l)(mM", "M"]);
    });
}

#[test]
fn a_state_that_ends_itself_is_left_before_the_next_is_entered() {
    #[system(group = Menu)]
    fn press_play(mut open: ResMut<Open>) {
        open.0 = false;
    }
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        two_states(schedule.add((press_play, say("L").in_group::<Level>())));
        assert_eq!([(); 2].map(|()| frame(&mut schedule, &mut world)), ["(mm)(lL", "L"]);
    });
}

#[test]
fn a_group_without_systems_has_its_hooks_run() {
    on_each_world(|mut world| {
        assert_eq!(frames(two_states(&mut Schedule::new()), &mut world, [true, false]), ["(m", "m)(l"]);
    });
}

#[test]
fn a_system_that_was_switched_off_or_removed_stops_before_another_starts() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((say("a").on_start(say("(a")).on_stop(say("a)")), say("b").on_stop(say("b)"))));
        schedule.set_enabled(say("a"), false).unwrap();
        assert_eq!(frame(&mut schedule, &mut world), "b");
        schedule.set_enabled(say("a"), true).and(schedule.set_enabled(say("b"), false)).unwrap();
        assert_eq!(frame(&mut schedule, &mut world), "b)(aa");
        schedule.remove(say("a")).unwrap();
        assert_eq!(frame(schedule.add(say("setup").in_group::<Startup>()), &mut world), "a)setup");
    });
}

#[test]
fn a_start_does_not_test_a_condition_with_a_memory_out_of_turn() {
    let first_three_turns = |mut turns: Local<u32>| {
        *turns += 1;
        *turns <= 3
    };
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule
            .add((say("a").run_if(is_open).on_start(say("(")), say("b").run_if(first_three_turns).on_stop(say(")"))));
        assert_eq!(frames(&mut schedule, &mut world, [true, false, true, true]), ["(ab", "b", "(ab", "a)"]);
    });
}

#[test]
fn stop_hook_that_its_single_skips_does_not_run_later() {
    #[derive(Component)]
    struct Hero;
    #[system(run_if = |time: Time| time.tick() == 1)]
    fn adventure() {}
    #[system]
    fn dismiss(hero: Single<Entity, With<Hero>>, mut commands: Commands) {
        commands.despawn(*hero);
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add(adventure.on_stop(dismiss));
    (0..5).for_each(|_| schedule.run(&mut world).unwrap());
    let next = world.spawn(Hero);
    schedule.run(&mut world).unwrap();
    assert!(world.contains(next));
}

#[test]
fn start_of_another_system_does_not_stop_one_whose_input_is_being_recomputed() {
    #[derive(Resource)]
    struct Threats(u32);
    #[system]
    fn count(#[arg] found: u32, mut threats: ResMut<Threats>) {
        threats.0 = found;
    }
    #[system(run_if = |time: Time| time.tick() == 3)]
    fn chime() {}
    #[system(run_if = |threats: Res<Threats>| threats.0 > 0)]
    fn fight() {}
    #[system]
    fn mark(mut commands: Commands) {
        commands.spawn(());
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(Threats(0));
    schedule.add((count(0).named("reset"), chime.on_start(mark), count(1), fight.on_stop(mark)));
    (0..5).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(world.len(), 1);
}

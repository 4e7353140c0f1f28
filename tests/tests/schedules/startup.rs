//! A startup system is due until it has run in the world.

use super::*;

#[derive(Component)]
struct Player;

#[system(group = Startup)]
fn enter(mut commands: Commands) {
    commands.spawn(Player);
}

#[test]
fn it_waits_for_its_single() {
    #[system(group = Startup)]
    fn equip(_player: Single<&Player>, mut log: ResMut<Log>) {
        log.0 += "equip";
    }
    on_each_world(|mut world| {
        assert_eq!(frames(Schedule::new().add((enter, equip)), &mut world, [true; 3]), ["", "equip", ""]);
    });
}

#[test]
fn it_waits_for_its_condition() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add(say("load").in_group::<Startup>().run_if(is_open));
        assert_eq!(frames(&mut schedule, &mut world, [false, false, true, true]), ["", "", "load", ""]);
    });
}

#[test]
fn it_stays_due_after_a_missing_resource_but_not_after_its_own_failure() {
    #[system(group = Startup)]
    fn fail() -> Result<(), &'static str> {
        Err("no level")
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add((say("load").in_group::<Startup>(), fail));
    assert_eq!(schedule.run(&mut world).unwrap_err().others().len(), 1);
    world.insert_resource(Log::default());
    assert_eq!([(); 2].map(|()| frame(&mut schedule, &mut world)), ["load", ""]);
}

#[test]
fn it_runs_once_in_each_world_however_they_take_turns() {
    let (mut worlds, mut schedule) = ([World::new(), World::new()], Schedule::new());
    schedule.add((enter, say("").on_start(say("start"))));
    worlds.iter_mut().for_each(|world| world.insert_resource(Log::default()));
    let logs = [0, 1, 0, 1].map(|index| frame(&mut schedule, &mut worlds[index]));
    assert_eq!(logs, ["start", "start", "", ""]);
    assert!(worlds.iter().all(|world| world.len() == 1));
}

#[test]
fn one_that_replaces_the_world_has_run_in_the_new_one() {
    #[system(group = Startup)]
    fn load_level(world: &mut World) {
        *world = World::new();
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add((enter, load_level));
    (0..3).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!((world.len(), world.time().tick()), (1, 2));
}

#[test]
fn one_that_is_added_again_draws_new_numbers() {
    #[system(group = Startup)]
    fn roll(mut rng: Rng, mut log: ResMut<Log>) {
        log.0 += &rng.u64().to_string();
    }
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        let first = frame(schedule.add(roll), &mut world);
        schedule.remove(roll).unwrap();
        let second = frame(schedule.add(roll), &mut world);
        let third = frame(Schedule::new().add(roll), &mut world);
        assert!(first != second && second != third && first != third);
    });
}

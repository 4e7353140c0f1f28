//! Mistakes and panics become errors that name their cause, and the world stays usable.

use ecs_core::prelude::*;
use ecs_core::{Error, ErrorKind, QueryFilter, Result};
use ecs_tests::{Log, Rendezvous, assert_error, each_world, forced_world};

#[derive(Component, Debug, PartialEq)]
struct Fuel(u32);
#[derive(Component)]
struct Player;
#[derive(Resource)]
struct Gravity;

#[system]
fn explode(_: Query<&mut Fuel>, time: Time, mut commands: Commands) {
    commands.spawn(Player);
    assert!(time.tick() > 1, "boom");
}

#[system]
fn dependent(_: Query<&Fuel>, _: Option<ResMut<Gravity>>, log: Res<Log>) {
    log.push("dependent");
}

#[system]
fn independent(log: Res<Log>) {
    log.push("independent");
}

fn sorted(log: &Log) -> String {
    let text = log.take();
    let mut entries: Vec<_> = text.split(' ').collect();
    entries.sort_unstable();
    entries.join(" ")
}

/// In place, and on the pool.
fn worlds() -> impl Iterator<Item = World> {
    each_world().chain([World::with_threads(2)])
}

#[test]
fn panic_skips_dependents_drops_commands_and_spares_the_next_frame() -> Result {
    #[system]
    fn indirect(_: Option<Res<Gravity>>, log: Res<Log>) {
        log.push("indirect");
    }
    #[system(after = explode)]
    fn ordered(log: Res<Log>) {
        log.push("ordered");
    }

    for mut world in worlds() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        world.spawn(Fuel(0));
        schedule.add((explode, dependent, indirect, ordered, independent));
        assert_error(schedule.run(&mut world), ErrorKind::Panic, &["failures::explode", "boom"]);
        assert_eq!((log.take().as_str(), world.len()), ("independent", 1));
        schedule.run(&mut world)?;
        assert_eq!((sorted(&log).as_str(), world.len()), ("dependent independent indirect ordered", 2));
    }
    Ok(())
}

#[test]
fn failure_outlasts_a_sync_point_and_other_commands_are_played() {
    #[system]
    fn refuel(mut commands: Commands) {
        commands.spawn(Fuel(1));
    }

    for mut world in worlds() {
        let log = Log::of(&mut world);
        world.spawn(Fuel(0));
        let ran = Schedule::new().add((explode, refuel, flush, dependent)).run(&mut world);
        assert_error(ran, ErrorKind::Panic, &["explode"]);
        assert_eq!((log.take().as_str(), world.query::<&Fuel>().count()), ("", 2));
    }
}

#[test]
fn failure_outlasts_a_command_that_runs_a_system() {
    #[system]
    fn nest(mut commands: Commands) {
        commands.queue(|world| {
            let skipped = world.run_system(independent).unwrap_err();
            world.resource::<Log>().unwrap().push(format!("{:?}", skipped.kind()));
        });
    }

    for mut world in worlds() {
        let log = Log::of(&mut world);
        world.spawn(Fuel(0));
        let ran = Schedule::new().add((explode, nest, flush, dependent)).run(&mut world);
        assert_error(ran, ErrorKind::Panic, &["explode"]);
        assert_eq!(log.take(), "Skipped");
    }
}

#[test]
fn system_on_the_whole_world_depends_on_all_and_all_on_it() {
    #[system]
    fn whole(world: &mut World) {
        world.resource::<Log>().unwrap().push("whole");
        panic!("whole world");
    }

    for mut world in worlds() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        schedule.add((explode, whole, independent));
        assert_error(schedule.run(&mut world), ErrorKind::Panic, &["explode"]);
        assert_eq!(log.take(), "");
        assert_error(schedule.run(&mut world), ErrorKind::Panic, &["whole world"]);
        assert_eq!(log.take(), "whole");
    }
}

#[test]
fn returned_error_keeps_its_source_and_gains_the_system() {
    #[system]
    fn parse() -> Result<(), std::num::ParseIntError> {
        "many".parse::<u32>().map(drop)
    }

    let error = World::new().run_system(parse).unwrap_err();
    assert_eq!((error.kind(), error.system()), (ErrorKind::Other, Some(parse().name())));
    assert!(std::error::Error::source(&error).unwrap().is::<std::num::ParseIntError>());
}

#[test]
fn earliest_error_in_update_order_wins_even_if_it_comes_last() {
    #[system]
    fn earlier(rendezvous: Res<Rendezvous>) -> Result {
        rendezvous.meet();
        Err(Error::other("first in order"))
    }
    #[system]
    fn later() -> Result {
        Err(Error::other("first in time"))
    }
    #[system]
    fn release(rendezvous: Res<Rendezvous>) {
        rendezvous.meet();
    }

    let mut world = forced_world(2);
    world.insert_resource(Rendezvous::new(2));
    assert_error(Schedule::new().add((earlier, later, release)).run(&mut world), ErrorKind::Other, &["first in order"]);
    world.complete_all().unwrap();
}

#[test]
fn split_loop_reports_its_earliest_row_and_drops_all_its_commands() {
    #[system(for_each)]
    fn errs(fuel: &Fuel, mut commands: Commands) -> Result {
        commands.spawn(Player);
        if fuel.0 >= 333 { Err(Error::other(format!("row {}.", fuel.0))) } else { Ok(()) }
    }
    #[system(for_each)]
    fn panics(fuel: &Fuel, mut commands: Commands) {
        commands.spawn(Player);
        assert!(![333, 900].contains(&fuel.0), "row {}.", fuel.0);
    }

    for mut world in worlds() {
        for (system, kind) in [(errs(), ErrorKind::Other), (panics(), ErrorKind::Panic)] {
            world.spawn_batch((0..1000).map(Fuel));
            let mut schedule = Schedule::new();
            assert_error(schedule.add(system).run(&mut world), kind, &["row 333."]);
            world.clear();
            schedule.run(&mut world).unwrap();
            assert!(world.is_empty());
        }
    }
}

#[test]
fn failure_after_dispatch_is_returned_once_by_a_later_call() -> Result {
    #[system]
    fn late(rendezvous: Res<Rendezvous>) {
        rendezvous.meet();
        panic!("late");
    }

    let calls: [fn(&mut World) -> Result; 2] = [World::complete_all, |world| Schedule::new().run(world)];
    for call in calls {
        let (mut world, rendezvous) = (World::with_threads(2), Rendezvous::new(2));
        world.insert_resource(rendezvous.clone());
        Log::of(&mut world);
        Schedule::new().add(late).dispatch(&mut world)?;
        rendezvous.meet();
        world.run_system(independent)?;
        assert_error(call(&mut world), ErrorKind::Panic, &["late"]);
        call(&mut world)?;
    }
    Ok(())
}

#[test]
fn missing_resource_names_system_and_resource_until_it_is_there() -> Result {
    #[system]
    fn fall(_: ResMut<Gravity>) {}
    #[system(for_each)]
    fn fall_each(_: &Fuel, _: Res<Gravity>) {}

    for mut world in worlds() {
        for system in [fall(), fall_each(), independent.run_if(|_: Res<Gravity>| false)] {
            let (name, mut schedule) = (system.name().to_owned(), Schedule::new());
            let words = [&name, "Gravity", "insert_resource"];
            assert_error(schedule.add(system).run(&mut world), ErrorKind::MissingResource, &words);
            world.insert_resource(Gravity);
            schedule.run(&mut world)?;
            world.remove_resource::<Gravity>();
        }
    }
    Ok(())
}

#[test]
fn queries_that_can_alias_are_refused_before_anything_runs_even_in_an_empty_world() -> Result {
    #[system]
    fn kick(_: Query<&mut Fuel>, _: Query<&Fuel, With<Player>>) {}
    #[system]
    fn mended(_: Query<&mut Fuel, Without<Player>>, _: Query<&Fuel, With<Player>>) {}

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let (log, words) =
        (Log::of(&mut world), ["::kick", "Fuel", "add `Without<frames::failures::Player>` to the first"]);
    schedule.add((independent, kick));
    assert_error(schedule.graph(&mut world), ErrorKind::Conflict, &words);
    assert_error(schedule.run(&mut world), ErrorKind::Conflict, &words);
    assert_error(world.run_system(kick), ErrorKind::Conflict, &words);
    assert_eq!(log.take(), "");
    world.run_system(mended)
}

#[test]
fn for_each_may_not_look_up_what_its_rows_write() -> Result {
    #[system(for_each)]
    fn siphon(_: &mut Fuel, _: Query<&Fuel>) {}
    #[system(for_each, filter = Without<Player>)]
    fn tagged(_: &mut Fuel, _: Query<&Fuel, With<Player>>) {}
    #[system]
    fn in_turn(_: QuerySet<(Query<&mut Fuel>, Query<&Fuel>)>) {}

    let words = ["siphon", "Fuel", "`Without<Tag>` to `filter = ..`", "`With<Tag>` to the query's", "`QuerySet`"];
    assert_error(World::new().run_system(siphon), ErrorKind::Conflict, &words);
    Schedule::new().add((tagged, in_turn)).run(&mut World::new())
}

#[test]
fn a_conflict_in_for_each_says_where_the_filter_goes() -> Result {
    #[derive(Component)]
    #[component(enableable)]
    struct Leader;

    #[system(for_each, filter = Row)]
    fn follow<Row: QueryFilter + 'static, Other: QueryFilter + 'static>(_: &mut Fuel, _: Single<&Fuel, Other>) {}

    let cases = [
        (follow::<(), With<Player>>(), "`Without<frames::failures::Player>` to `filter = ..`"),
        (follow::<With<Player>, ()>(), "`Without<frames::failures::Player>` to the query's filter"),
        (follow::<Without<Leader>, With<Leader>>(), "Leader>` to `filter = ..`"),
    ];
    for (system, cure) in cases {
        assert_error(World::new().run_system(system), ErrorKind::Conflict, &["its own row and", cure]);
    }
    let cured = (
        follow::<Without<Player>, With<Player>>,
        follow::<With<Player>, Without<Player>>,
        follow::<(Without<Leader>, Absent<Leader>), With<Leader>>,
    );
    Schedule::new().add(cured).run(&mut World::new())
}

#[test]
fn direct_change_to_a_dead_entity_names_it_and_the_type() -> Result {
    let mut world = World::new();
    let dead = world.spawn(Fuel(0));
    world.despawn(dead)?;
    let id = dead.to_string();
    assert_error(world.despawn(dead), ErrorKind::DeadEntity, &[&id]);
    assert_error(world.insert(dead, Fuel(1)), ErrorKind::DeadEntity, &[&id, "Fuel"]);
    assert_error(world.remove::<Fuel>(dead), ErrorKind::DeadEntity, &[&id, "Fuel"]);
    assert_error(world.despawn(Entity::DANGLING), ErrorKind::DeadEntity, &["dangling"]);
    Ok(())
}

#[test]
fn removing_a_bundle_with_a_missing_part_changes_nothing() {
    let mut world = World::new();
    let entity = world.spawn(Fuel(3));
    assert_error(world.remove::<(Fuel, Player)>(entity), ErrorKind::MissingComponent, &["Player"]);
    assert_eq!(world.get(entity), Some(&Fuel(3)));
}

#[test]
fn startup_system_that_a_failure_skipped_gets_its_turn_in_the_next_frame() -> Result {
    for mut world in worlds() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        world.spawn(Fuel(0));
        schedule.add((explode.in_group::<Startup>(), dependent.in_group::<Startup>()));
        assert_error(schedule.run(&mut world), ErrorKind::Panic, &["explode"]);
        (0..2).try_for_each(|_| schedule.run(&mut world))?;
        assert_eq!((log.take().as_str(), world.len()), ("dependent", 1));
    }
    Ok(())
}

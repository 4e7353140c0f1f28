//! Every failure reaches a caller.

use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::{Error, ErrorKind, Result};
use ecs_tests::{Rendezvous, assert_error, each_world, play};

#[derive(Component)]
#[component(enableable)]
struct Ingot;

#[system]
fn fail(#[arg] why: &'static str) -> Result<(), &'static str> {
    Err(why)
}

#[test]
fn each_failure_of_a_frame_is_returned_in_update_order() {
    for mut world in each_world() {
        let mut schedule = Schedule::new();
        schedule.add((fail("no audio").named("sound"), fail("disk full").named("autosave")));
        let error = schedule.run(&mut world).unwrap_err();
        assert_eq!(error.to_string(), "system `sound`: no audio\nalso: system `autosave`: disk full");
        assert!(error.system() == Some("sound") && error.others().iter().map(Error::system).eq([Some("autosave")]));
        assert!(world.complete_all().is_ok());
    }
}

#[test]
fn failure_is_not_hidden_by_one_from_before_a_whole_world_system() {
    #[system]
    fn whole(_: &mut World) -> Result<(), &'static str> {
        Err("no level")
    }

    let mut world = World::new();
    world.spawn(Parent(Entity::DANGLING));
    assert_error(Schedule::new().add(whole).run(&mut world), ErrorKind::DeadEntity, &["dangling", "no level"]);
}

#[test]
fn a_flood_of_failed_commands_is_counted_and_hides_no_other_system() {
    #[system(for_each)]
    fn switch(entity: Entity, mut commands: Commands) {
        commands.set_enabled::<Ingot>(entity, false);
    }

    let mut world = World::new();
    world.spawn_batch(vec![(); 10_000]);
    let error = Schedule::new().add((switch, fail("late").in_group::<Presentation>())).run(&mut world).unwrap_err();
    assert_eq!(error.others().len(), 16);
    assert_error::<()>(Err(error), ErrorKind::MissingComponent, &["late", "9984 more"]);
}

#[test]
fn failure_of_a_spawn_is_returned_to_a_program_that_runs_no_frame() {
    let mut world = World::new();
    world.spawn(Parent(Entity::DANGLING));
    assert_error(play(&mut world, |commands| _ = commands.spawn(Ingot)), ErrorKind::DeadEntity, &["dangling"]);
    assert_eq!((world.len(), world.complete_all().is_ok()), (2, true));
}

#[test]
fn save_and_snapshot_first_return_the_failure_of_a_dispatched_frame() {
    #[system]
    fn buy(meeting: Res<Rendezvous>) -> Result<(), &'static str> {
        meeting.meet();
        Err("no such item")
    }

    let copies: [fn(&mut World) -> Result; 2] =
        [|world| world.save((), &SaveTypes::new(), Format::Binary).map(drop), |world| world.snapshot(()).map(drop)];
    for copy in copies {
        let mut world = World::with_threads(2);
        world.leave_out_resource::<Rendezvous>();
        world.insert_resource(Rendezvous::new(2));
        let mut schedule = Schedule::new();
        schedule.add(buy).dispatch(&mut world).unwrap();
        world.resource::<Rendezvous>().unwrap().meet();
        assert_error(copy(&mut world), ErrorKind::Other, &["no such item"]);
        copy(&mut world).unwrap();
    }
}

#[test]
fn commands_of_all_jobs_are_dropped_when_any_part_of_their_system_fails() {
    #[system]
    fn smelt(#[arg] fails_in_job: bool, state: &mut SystemState) -> Result {
        state.schedule(state.commands::<EndSimulation>(), state.dependency(), |mut commands| {
            _ = commands.spawn(Ingot)
        })?;
        state.schedule(state.commands::<BeginSimulation>(), state.dependency(), |mut commands| {
            _ = commands.spawn(Ingot)
        })?;
        let cold = || Err(Error::other("the furnace is cold"));
        if fails_in_job { state.schedule((), state.dependency(), move |()| cold()).map(drop) } else { cold() }
    }

    for fails_in_job in [false, true] {
        for mut world in each_world() {
            assert_error(Schedule::new().add(smelt(fails_in_job)).run(&mut world), ErrorKind::Other, &["cold"]);
            Schedule::new().run(&mut world).unwrap();
            assert!(world.is_empty());
        }
    }
}

#[test]
fn conflict_in_a_for_each_system_gets_advice_that_it_can_follow() {
    #[derive(Component)]
    struct Heat(u32);
    #[system(for_each)]
    fn level(own: &mut Heat, others: Query<&Heat>) {
        own.0 = others.count() as u32;
    }

    assert_error(World::new().run_system(level), ErrorKind::Conflict, &["drop `for_each`", "QuerySet"]);
}

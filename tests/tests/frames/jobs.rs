//! What explicit jobs have besides data: names, events, random numbers and optional resources.

use ecs_core::inspect::{Report, to_chrome_trace, to_dot};
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::{Error, ErrorKind, Result};
use ecs_tests::{assert_error, each_world};
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Debug, PartialEq)]
struct Luck(u64);
#[derive(Event, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Ping(u64);
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Heard(Vec<u64>);

fn schedule_of(systems: impl ecs_core::IntoSystems) -> Schedule {
    let mut schedule = Schedule::new();
    schedule.add(systems);
    schedule
}

fn heard(world: &mut World) -> Vec<u64> {
    std::mem::take(&mut world.resource_mut::<Heard>().unwrap().0)
}

#[system]
fn listen(state: &mut SystemState, pings: ReadEvents<Ping>) -> Result {
    state.schedule((pings, state.write_resource::<Heard>()), state.dependency(), |(pings, heard)| {
        heard.0.extend(pings.iter().map(|ping| ping.0));
    })?;
    Ok(())
}

#[system]
fn announce(state: &mut SystemState) -> Result {
    let query = state.query(QueryDesc::new().read::<Luck>())?;
    let pings = state.send_events::<Ping>();
    state.schedule_parallel(
        &query,
        (state.read_handle::<Luck>(), pings.clone()),
        state.dependency(),
        |_, (lucks, mut pings)| {
            pings.send_batch(lucks.iter().map(|luck| Ping(luck.0)));
        },
    )?;
    state.schedule(pings, state.dependency(), |mut pings| pings.send(Ping(u64::MAX)))?;
    Ok(())
}

#[test]
fn a_job_has_its_name_in_the_graph_the_trace_and_errors() -> Result {
    fn tidy((): ()) {}
    #[system]
    fn stages(state: &mut SystemState, time: Time) -> Result {
        state.name_next_job(format!("pass {}", time.tick()));
        let first = state.schedule((), state.dependency(), move |()| {
            if time.tick() == 2 { Err(Error::other("no grid")) } else { Ok(()) }
        })?;
        state.schedule((), first, |()| ())?;
        state.schedule((), state.dependency(), tidy).map(drop)
    }
    for mut world in each_world() {
        let mut schedule = schedule_of(stages);
        world.start_trace(5);
        schedule.run(&mut world)?;
        let (graph, tidy) = (schedule.graph(&mut world)?, std::any::type_name_of_val(&tidy));
        assert!(graph.nodes().map(|node| node.job()).eq([None, Some("pass 1"), Some("#2"), Some(tidy)]));
        let trace = world.trace();
        let mut names: Vec<_> = trace.jobs().iter().filter_map(|job| job.job()).collect();
        names.sort_unstable();
        assert_eq!(names, ["#2", tidy, "pass 1"]);
        let report = Report::new(&mut schedule, &mut world)?;
        for text in [graph.to_string(), to_dot(&graph), to_chrome_trace(&trace), report.to_html()] {
            assert!(text.contains("pass 1"), "{text}");
        }
        let error = schedule.run(&mut world).unwrap_err();
        assert_eq!(error.job(), Some("pass 2"));
        assert!(error.to_string().ends_with("stages`, job `pass 2`: no grid"), "{error}");
    }
    Ok(())
}

#[test]
fn a_missing_resource_names_the_job_and_a_cure_that_works() -> Result {
    #[derive(Resource)]
    struct Cells(Vec<u8>);
    impl AsMut<[u8]> for Cells {
        fn as_mut(&mut self) -> &mut [u8] {
            &mut self.0
        }
    }
    #[system]
    fn sweep(state: &mut SystemState) -> Result {
        state.schedule_parallel_for(state.write_resource::<Cells>(), (), state.dependency(), |_, _, ()| ()).map(drop)
    }
    #[system]
    fn grow(state: &mut SystemState) -> Result {
        let handles = (state.read_resource::<Cells>().optional(), state.write_resource::<Heard>().optional());
        state.schedule(handles, state.dependency(), |(cells, heard)| {
            heard.into_iter().for_each(|heard| heard.0.push(cells.map_or(0, |cells| cells.0.len() as u64)));
        })?;
        Ok(())
    }
    for mut world in each_world() {
        assert_error(world.run_system(listen), ErrorKind::MissingResource, &["job `#1`", "Heard", "`.optional()`"]);
        assert!(!world.run_system(sweep).unwrap_err().to_string().contains("optional"));
        world.run_system(grow)?;
        world.insert_resource(Heard::default());
        world.run_system(grow)?;
        world.insert_resource(Cells(vec![0; 3]));
        world.run_system(grow)?;
        assert_eq!(heard(&mut world), [0, 3]);
    }
    Ok(())
}

#[test]
fn events_go_from_jobs_to_jobs_in_the_order_of_jobs_and_rows() -> Result {
    for (mut world, detached) in each_world().zip([false, true, true]).chain(each_world().zip([true, false, false])) {
        world.spawn_batch((0..1000).map(Luck));
        world.insert_resource(Heard::default());
        let mut schedule = schedule_of((announce, listen));
        for _ in 0..3 {
            if detached { schedule.dispatch(&mut world)? } else { schedule.run(&mut world)? }
        }
        assert_eq!(heard(&mut world), (0..1000).chain([u64::MAX]).collect::<Vec<_>>().repeat(3));
        assert!(schedule.graph(&mut world)?.waits_for(listen, announce));
    }
    Ok(())
}

#[test]
fn each_job_of_an_update_sees_the_same_events_and_its_own_come_next_time() -> Result {
    #[system]
    fn echo(state: &mut SystemState, pings: ReadEvents<Ping>) -> Result {
        state.schedule((pings.clone(), state.send_events::<Ping>()), state.dependency(), |(pings, mut echoes)| {
            echoes.send_batch(pings.iter().map(|ping| Ping(ping.0 + 1)));
        })?;
        let query = state.query(QueryDesc::new().write::<Luck>())?;
        state.schedule_parallel(
            &query,
            (pings, state.write_handle::<Luck>()),
            state.dependency(),
            |_, (pings, lucks)| {
                lucks.iter_mut().for_each(|luck| luck.0 = pings.iter().fold(luck.0, |luck, ping| luck * 10 + ping.0));
            },
        )?;
        Ok(())
    }
    for mut world in each_world() {
        world.spawn_batch(vec![Luck(0); 500]);
        world.send_event(Ping(1));
        let mut schedule = schedule_of(echo);
        (0..3).try_for_each(|_| schedule.run(&mut world))?;
        assert!(world.query::<&Luck>().iter().all(|luck| luck.0 == 123));
    }
    Ok(())
}

#[test]
fn a_failure_in_the_body_or_in_any_job_drops_the_events_of_all_jobs() {
    #[system]
    fn stumble(state: &mut SystemState, time: Time) -> Result {
        state.schedule(state.send_events(), state.dependency(), move |mut pings| pings.send(Ping(time.tick())))?;
        state.schedule((), state.dependency(), move |()| assert!(time.tick() != 1))?;
        if time.tick() == 2 { Err(Error::other("late")) } else { Ok(()) }
    }
    for mut world in each_world() {
        world.insert_resource(Heard::default());
        let mut schedule = schedule_of((stumble, listen));
        assert_eq!([(); 3].map(|()| schedule.run(&mut world).is_ok()), [false, false, true]);
        assert_eq!(heard(&mut world), [3]);
    }
}

#[test]
fn a_placeholder_in_a_jobs_event_becomes_the_real_id() -> Result {
    #[derive(Event)]
    struct Born(Entity);
    #[system]
    fn breed(state: &mut SystemState) -> Result {
        let handles = (state.commands::<EndSimulation>(), state.send_events());
        state
            .schedule(handles, state.dependency(), |(mut commands, mut births)| {
                births.send(Born(commands.spawn(Luck(7)).into()))
            })
            .map(drop)
    }
    for mut world in each_world() {
        schedule_of(breed).run(&mut world)?;
        let born = world.events(&mut EventCursor::<Born>::new()).read_all()[0].0;
        assert_eq!(world.get(born), Some(&Luck(7)));
    }
    Ok(())
}

#[test]
fn events_wait_while_the_system_is_skipped_and_its_place_is_in_snapshots_and_saves() -> Result {
    let game = || (World::new(), schedule_of(listen.run_if(|time: Time| time.tick().is_multiple_of(40))));
    let types = SaveTypes::new().event::<Ping>("ping").resource::<Heard>("heard");
    let play = |world: &mut World, schedule: &mut Schedule, frames: u64| {
        for _ in 0..frames {
            world.send_event_batch(vec![Ping(world.time().tick()); 100]);
            schedule.run(world).unwrap();
        }
        heard(world)
    };
    let (mut world, mut schedule) = game();
    world.insert_resource(Heard::default());
    assert_eq!(play(&mut world, &mut schedule, 70).len(), 4000);
    let (snapshot, save) = (world.snapshot(&mut schedule)?, world.save(&mut schedule, &types, Format::Json)?);
    let expected: Vec<u64> = (40..80).flat_map(|tick| [tick; 100]).collect();
    assert_eq!(play(&mut world, &mut schedule, 10), expected);
    world.restore(&mut schedule, &snapshot)?;
    assert_eq!(play(&mut world, &mut schedule, 10), expected);
    let (mut world, mut schedule) = game();
    world.load(&mut schedule, &types, &save)?;
    assert_eq!(play(&mut world, &mut schedule, 10), expected);
    Ok(())
}

#[test]
fn a_job_that_has_lost_events_fails_once() -> Result {
    let mut world = World::new();
    world.insert_resource(Heard::default());
    world.run_system(listen)?;
    for _ in 0..40 {
        world.send_event_batch(vec![Ping(0); 5000]);
        Schedule::new().run(&mut world)?;
    }
    let error = world.run_system(listen).unwrap_err();
    assert!(error.kind() == ErrorKind::LostEvents && !error.to_string().contains("lost()"), "{error}");
    world.run_system(listen)
}

#[test]
fn a_reader_for_jobs_in_a_system_without_jobs_is_refused() {
    #[system]
    fn idle(_: ReadEvents<Ping>) {}
    assert_error(World::new().run_system(idle), ErrorKind::Conflict, &["ReadEvents", "EventReader"]);
}

#[test]
fn random_numbers_are_the_same_on_any_threads_and_differ_by_row_job_and_frame() -> Result {
    #[system]
    fn draw(state: &mut SystemState, rng: Rng, cells: Local<JobData<Vec<u64>>>) -> Result {
        let query = state.query(QueryDesc::new().write::<Luck>())?;
        state.schedule_parallel(
            &query,
            (state.write_handle::<Luck>(), rng.clone()),
            state.dependency(),
            |_, (lucks, mut rng)| {
                lucks.iter_mut().for_each(|luck| luck.0 = rng.u64());
            },
        )?;
        state.schedule((cells.write(), rng.clone()), state.dependency(), |(cells, mut rng)| {
            *cells = vec![rng.u64(); 500]
        })?;
        state.schedule_parallel_for(cells.write(), rng, state.dependency(), |index, cell, mut rng| {
            *cell = if index == 0 { *cell } else { rng.u64() };
        })?;
        let handles = (cells.read(), state.write_resource::<Heard>());
        state.schedule(handles, state.dependency(), |(cells, heard)| heard.0.extend(cells)).map(drop)
    }
    let mut runs = Vec::new();
    for mut world in each_world() {
        world.spawn_batch(vec![Luck(0); 1000]);
        world.insert_resource(Heard::default());
        let (mut schedule, mut numbers) = (schedule_of(draw), Vec::new());
        for _ in 0..2 {
            schedule.run(&mut world)?;
            numbers.extend(world.query::<&Luck>().iter().map(|luck| luck.0));
        }
        runs.push([numbers, heard(&mut world)].concat());
    }
    assert!(runs.iter().all(|numbers| *numbers == runs[0]));
    assert_eq!(runs[0].iter().collect::<std::collections::HashSet<_>>().len(), 3000);
    Ok(())
}

//! One function that is added several times.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use ecs_core::{ErrorKind, Result};
use ecs_tests::assert_error;

use super::*;

#[system]
fn relax(mut log: ResMut<Log>) {
    log.0 += "r";
}

#[test]
fn a_second_add_that_differs_is_an_error_until_it_is_removed() {
    let cases = [
        (write("a"), write("b"), "arguments"),
        (relax(), relax.in_group::<Presentation>(), "another group"),
        (relax(), relax.after(flush), "another order"),
        (relax(), relax.run_if(is_open), "other conditions"),
        (relax(), relax.on_start(say("x")), "hooks"),
    ];
    for ((first, second, cause), index) in cases.into_iter().zip(0..) {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        assert_error(schedule.add((first, second)).run(&mut world), ErrorKind::Order, &[cause, "`named`"]);
        assert_error(schedule.graph(&mut world), ErrorKind::Order, &[cause]);
        if index == 0 { schedule.remove(write) } else { schedule.remove(relax) }.unwrap();
        schedule.run(&mut world).unwrap();
    }
}

#[test]
fn the_very_same_system_runs_once_and_flush_goes_anywhere() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((relax.run_if(is_open), flush, relax.run_if(is_open), flush.in_group::<Presentation>()));
        assert_eq!(frame(&mut schedule, &mut world), "r");
    });
}

#[test]
fn hooks_that_could_never_run_are_an_error() {
    let nested = relax.on_start(say("a").on_stop(say("b")));
    assert_error(Schedule::new().add(nested).run(&mut World::new()), ErrorKind::Order, &["`a` is a hook"]);
    assert_error(World::new().run_system(relax.on_start(say("a"))), ErrorKind::Order, &["relax", "hook"]);
}

#[test]
fn an_order_against_a_function_holds_for_each_instance() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((relax.after(write), say("a"), write("b"), say("c")));
        assert_eq!(frame(&mut schedule, &mut world), "abcr");

        let mut schedule = Schedule::new();
        schedule.add((relax.named("one"), relax.named("two"), say("!").before(relax)));
        assert_eq!(frame(&mut schedule, &mut world), "!rr");
        assert!(schedule.graph(&mut world).unwrap().warnings().is_empty());
    });
}

#[test]
fn a_system_can_be_put_between_two_instances() {
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((relax.named("second").after(say("|")), say("|").after(relax), relax));
        assert_eq!(frame(&mut schedule, &mut world), "r|r");
    });
}

#[test]
fn an_order_holds_for_a_job_that_was_given_no_handle() {
    #[system]
    fn open_gate(#[arg] gate: Arc<AtomicBool>) {
        std::thread::sleep(Duration::from_millis(50));
        gate.store(true, SeqCst);
    }
    #[system(after = open_gate)]
    fn enter(#[arg] gate: Arc<AtomicBool>, state: &mut SystemState) -> Result {
        state.schedule((), JobHandle::default(), move |()| assert!(gate.load(SeqCst))).map(drop)
    }
    on_each_world(|mut world| {
        let gate = Arc::new(AtomicBool::new(false));
        Schedule::new().add((open_gate(gate.clone()), enter(gate))).run(&mut world).unwrap();
    });
}

#[test]
fn reloading_a_system_does_not_repeat_its_constraints() -> Result {
    #[system(after = relax)]
    fn script(#[arg] _version: u32) {}

    let mut schedule = Schedule::new();
    schedule.add((relax, script(0)));
    (1..100).try_for_each(|version| schedule.replace(script, script(version)))?;
    assert_eq!(schedule.graph(&mut World::new())?.nodes().map(|node| node.edges().count()).sum::<usize>(), 1);
    Ok(())
}

use std::rc::Rc;
use std::thread::{self, ThreadId};

use ecs_core::{ErrorKind, Result};

use super::*;

/// It is not `Send`.
struct Window {
    thread: Rc<ThreadId>,
    shown: String,
}

fn window() -> Window {
    Window { thread: Rc::new(thread::current().id()), shown: String::new() }
}

#[system]
fn show(mut window: Host<Window>, log: Res<Log>) {
    assert_eq!(*window.thread, thread::current().id());
    window.shown += &log.0;
}

#[test]
fn a_system_crosses_threads_and_unwinding_and_shows_what_it_reads() {
    #[system]
    fn read_log(_: Res<Log>) {}

    let system = read_log();
    let shown = thread::scope(|scope| scope.spawn(|| std::panic::catch_unwind(|| format!("{system:?}"))).join());
    assert!(shown.unwrap().unwrap().contains("::Log"));
}

#[test]
fn worlds_and_schedules_are_send_and_sync() {
    fn check<T: Send + Sync>(value: T) -> T {
        value
    }
    let (mut world, mut schedule) = check((World::new(), Schedule::new()));
    world.insert_resource(Log("a".into()));
    schedule.add(show).run_with(&mut world, &mut window()).unwrap();
    let elsewhere = thread::spawn(move || {
        let mut window = window();
        schedule.run_with(&mut world, &mut window).map(|()| window.shown)
    });
    assert_eq!(elsewhere.join().unwrap().unwrap(), "a");
}

#[test]
fn a_host_system_has_run_on_the_callers_thread_when_run_or_dispatch_returns() {
    on_each_world(|mut world| {
        let (mut schedule, mut window) = (Schedule::new(), window());
        schedule.add((say("a"), show, say("b")));
        schedule.run_with(&mut world, &mut window).unwrap();
        assert_eq!(window.shown, "a");
        schedule.dispatch_with(&mut world, &mut window).unwrap();
        assert_eq!(window.shown, "aaba");
    });
}

#[test]
fn users_of_one_value_keep_the_update_order() {
    #[system]
    fn mark(mut window: Host<Window>, mut marks: Host<u32>) {
        window.shown += "!";
        *marks += 1;
    }
    on_each_world(|mut world| {
        let (mut schedule, mut window, mut marks) = (Schedule::new(), window(), 0_u32);
        schedule.add((say("a"), show, mark)).run_with(&mut world, (&mut window, &mut marks)).unwrap();
        assert_eq!((window.shown.as_str(), marks), ("a!", 1));
        assert!(schedule.graph(&mut world).unwrap().waits_for(mark, show));
    });
}

#[test]
fn a_loan_ends_with_its_frame() {
    #[system]
    fn look(window: Option<Host<Window>>, mut log: ResMut<Log>) {
        log.0 += if window.is_some() { "some" } else { "none" };
    }
    on_each_world(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add((look, show)).run_with(&mut world, &mut window()).unwrap();
        let error = schedule.run(&mut world).unwrap_err();
        assert_eq!((error.kind(), take_log(&mut world).as_str()), (ErrorKind::MissingResource, "somenone"));
        assert!(error.to_string().contains("Window") && error.to_string().contains("run_with"), "{error}");
    });
}

#[test]
fn one_type_cannot_be_lent_or_taken_twice() {
    #[system]
    fn twice(_first: Host<Window>, _second: Host<Window>) {}
    on_each_world(|mut world| {
        let lent_twice = Schedule::new().run_with(&mut world, (&mut window(), &mut window()));
        let taken_twice = Schedule::new().add(twice).run_with(&mut world, &mut window());
        for error in [lent_twice.unwrap_err(), taken_twice.unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::Conflict);
            assert!(error.to_string().contains("Window"), "{error}");
        }
    });
}

#[test]
fn a_frame_of_another_world_gets_a_value_only_if_it_is_passed_on() {
    #[system]
    fn outer(mut window: Host<Window>) -> Result {
        let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
        world.insert_resource(Log("inner".into()));
        assert_eq!(schedule.add(show).run(&mut world).unwrap_err().kind(), ErrorKind::MissingResource);
        schedule.run_with(&mut world, &mut *window)
    }
    on_each_world(|mut world| {
        let mut window = window();
        Schedule::new().add((outer, say("!"), show)).run_with(&mut world, &mut window).unwrap();
        assert_eq!(window.shown, "inner!");
    });
}

#[test]
fn a_panic_gives_the_value_back() {
    #[system]
    fn crash(_window: Host<Window>) {
        panic!("planted");
    }
    on_each_world(|mut world| {
        let (mut schedule, mut window) = (Schedule::new(), window());
        schedule.add((say("a"), crash, show));
        assert_eq!(schedule.run_with(&mut world, &mut window).unwrap_err().kind(), ErrorKind::Panic);
        schedule.remove(crash).unwrap();
        schedule.run_with(&mut world, &mut window).unwrap();
        assert_eq!(window.shown, "aa");
    });
}

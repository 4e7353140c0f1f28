//! A condition on events stays open for as long as its system has some to read.

use ecs_core::prelude::*;

use super::{Log, Marked, log, logging, run, same_at_any_split};

#[derive(Event, Clone)]
struct Order(u64);

#[derive(SystemGroup)]
struct Kitchen;

fn waiting(orders: EventReader<Order>) -> bool {
    !orders.is_empty()
}

fn third_frame(time: Time) -> bool {
    time.tick() == 3
}

#[system]
fn serve(#[arg] most: usize, mut orders: EventReader<Order>, mut log: ResMut<Log>) {
    assert!(!orders.is_empty(), "the condition did not close");
    log.0.extend(orders.read().take(most).map(|order| order.0));
}

#[system]
fn idle() {}

/// What is served in ten frames, of three orders that were sent before the first.
fn served(fill: impl Fn(&mut Schedule)) -> Vec<u64> {
    same_at_any_split(|mut world| {
        let mut schedule = Schedule::new();
        fill(&mut schedule);
        world.send_event_batch((0..3).map(Order));
        run(&mut schedule, &mut world, 1);
        world.spawn(Marked);
        run(&mut schedule, &mut world, 9);
        log(&world).to_vec()
    })
}

#[test]
fn system_that_reads_one_event_a_frame_gets_all() {
    assert_eq!(served(|schedule| _ = schedule.add(serve(1).run_if(waiting))), [0, 1, 2]);
    assert_eq!(served(|schedule| _ = schedule.add(serve(1).run_if(waiting).on_start(idle))), [0, 1, 2]);
}

#[test]
fn condition_that_reads_one_event_a_frame_opens_for_each() {
    #[system(run_if = |mut orders: EventReader<Order>| orders.read().next().is_some())]
    fn note(time: Time, mut log: ResMut<Log>) {
        log.0.push(time.tick());
    }
    assert_eq!(served(|schedule| _ = schedule.add(note)), [1, 2, 3]);
}

#[test]
fn group_stays_open_for_a_member_that_has_not_run() {
    let fill = |schedule: &mut Schedule| {
        schedule.add(serve(9).in_group::<Kitchen>().run_if(third_frame)).run_group_if::<Kitchen, _>(waiting);
    };
    assert_eq!(served(fill), [0, 1, 2]);
}

#[test]
fn system_with_hooks_stays_due_until_its_single_matches() {
    #[system(run_if = waiting)]
    fn cook(_: Single<&Marked>, mut orders: EventReader<Order>, mut log: ResMut<Log>) {
        log.0.extend(orders.read().map(|order| order.0));
    }
    assert_eq!(served(|schedule| _ = schedule.add(cook.on_start(idle))), [0, 1, 2]);
}

#[test]
fn replacement_gets_the_waiting_events_through_a_new_condition_and_a_restore() {
    for restores in [false, true] {
        let (mut world, mut schedule) = (logging(World::with_threads(1)), Schedule::new());
        world.leave_out_resource::<Log>();
        world.send_event(Order(7));
        run(schedule.add(serve(9).named("old").run_if(third_frame)), &mut world, 1);
        let before = world.snapshot(&mut schedule).unwrap();
        if restores {
            schedule.replace(serve(9).named("old"), serve(9)).unwrap();
            world.restore(&mut schedule, &before).unwrap();
        } else {
            schedule.replace(serve(9).named("old"), serve(9).run_if(waiting)).unwrap();
        }
        run(&mut schedule, &mut world, 1);
        assert_eq!(log(&world), [7]);
    }
}

#[test]
fn run_system_with_arguments_needs_a_name_to_read_again() {
    let mut world = logging(World::with_threads(1));
    world.send_event_batch((0..3).map(Order));
    world.run_system(serve(1)).unwrap();
    assert!(world.run_system(serve(2)).unwrap_err().to_string().contains("`named`"));
    (0..2).for_each(|_| world.run_system(serve(1).named("bar")).unwrap());
    assert_eq!(log(&world), [0, 0, 1]);
}

#[test]
fn reader_outside_the_game_goes_on_after_a_jump_ahead() {
    #[system]
    fn order(mut orders: EventWriter<Order>, time: Time) {
        orders.send_batch(vec![Order(time.tick()); 100]);
    }
    let (mut world, mut game, mut cursor) = (World::with_threads(1), Schedule::new(), EventCursor::<Order>::new());
    run(game.add(order), &mut world, 1);
    let early = world.snapshot(&mut game).unwrap();
    for _ in 0..100 {
        run(&mut game, &mut world, 1);
        world.events(&mut cursor).read_all();
    }
    let late = world.snapshot(&mut game).unwrap();
    [early, late].iter().for_each(|snapshot| world.restore(&mut game, snapshot).unwrap());
    run(&mut game, &mut world, 1);
    let mut orders = world.events(&mut cursor);
    assert_eq!((orders.lost(), orders.len(), orders.read_all()[0].0), (0, 100, 102));
}

#[test]
fn reader_that_never_comes_back_holds_a_bounded_number_between_frames() {
    #[derive(Event, Clone)]
    struct Ping;
    let (mut world, mut forgotten) = (World::with_threads(1), EventCursor::<Ping>::new());
    run(&mut Schedule::new(), &mut world, 1);
    world.events(&mut forgotten);
    (0..60).for_each(|_| world.send_event_batch(vec![Ping; 100_000]));
    assert!(world.events(&mut EventCursor::<Ping>::new()).len() < 2_500_000);
}

#[test]
fn condition_stays_open_until_a_job_has_read_the_events() {
    #[system]
    fn serve_in_frame_three(state: &mut SystemState, orders: ReadEvents<Order>, time: Time) -> ecs_core::Result {
        assert!(time.tick() <= 3, "the condition did not close");
        if time.tick() == 3 {
            state.schedule((orders, state.write_resource::<Log>()), state.dependency(), |(orders, log)| {
                log.0.extend(orders.iter().map(|order| order.0));
            })?;
        }
        Ok(())
    }
    assert_eq!(served(|schedule| _ = schedule.add(serve_in_frame_three.run_if(waiting))).len(), 3);
}

//! Frames of many systems, which are handed to the pool in batches.

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::{Rendezvous, assert_error, watchdog};

#[derive(Component)]
struct Trail(u64);
#[derive(Component)]
struct Mark(u64);
#[derive(Component)]
struct Other(u32);

#[system(for_each)]
fn extend(#[arg] step: u64, trail: &mut Trail, mut commands: Commands) {
    trail.0 = trail.0.wrapping_mul(31).wrapping_add(step);
    commands.spawn(Mark(trail.0));
}

#[system]
fn meet(rendezvous: Res<Rendezvous>) {
    rendezvous.meet();
}

fn add_crowd(schedule: &mut Schedule, steps: std::ops::Range<u64>) {
    steps.for_each(|step| _ = schedule.add(extend(step).named(step.to_string())));
}

fn populated(threads: usize) -> World {
    let mut world = World::with_threads(threads);
    world.spawn_batch((0..7).map(Trail));
    world.spawn_batch((0..30).map(|index| (Trail(index), Other(0))));
    world
}

#[test]
fn unmeasured_loops_in_a_crowd_visit_each_row_once_and_record_in_order() -> Result {
    // It holds the others back until all are queued, so that they start in a crowd.
    #[system]
    fn hold_back(_trails: Query<&mut Trail>, rendezvous: Res<Rendezvous>) {
        rendezvous.meet();
    }
    #[system]
    fn release(#[arg] ref rendezvous: Rendezvous, _on_the_frames_thread: &mut SystemState) {
        rendezvous.meet();
    }

    let marks = |threads: usize| -> Result<Vec<u64>> {
        let (mut world, mut schedule) = (populated(threads), Schedule::new());
        let rendezvous = Rendezvous::new(threads.min(2));
        world.insert_resource(rendezvous.clone());
        add_crowd(schedule.add(hold_back), 0..100);
        schedule.add(release(rendezvous)).run(&mut world)?;
        Ok(world.query::<&Mark>().iter().map(|mark| mark.0).collect())
    };
    let in_order = marks(1)?;
    assert_eq!(in_order.len(), 100 * 37);
    assert_eq!((marks(2)?, marks(8)?), (in_order.clone(), in_order));
    Ok(())
}

#[test]
fn jobs_of_an_unfinished_batch_start_before_the_frame_waits_for_anything() {
    #[derive(Event)]
    struct Ping;
    // Its queue does not exist yet, and making one waits for every job.
    #[system]
    fn ping(mut pings: EventWriter<Ping>) {
        pings.send(Ping);
    }

    for before in [0, 1, 5, 40] {
        watchdog(move || {
            let (mut world, mut schedule) = (populated(3), Schedule::new());
            let rendezvous = Rendezvous::new(2);
            world.insert_resource(rendezvous.clone());
            add_crowd(&mut schedule, 0..before);
            schedule.add((meet, meet.named("again"), ping));
            add_crowd(&mut schedule, before..50);
            schedule.run(&mut world).unwrap();
            assert_eq!((rendezvous.threads(), world.query::<&Mark>().count()), (2, 50 * 37));
        });
    }
}

#[test]
fn failure_skips_its_dependents_in_the_same_batch_and_in_later_ones() {
    #[system(for_each)]
    fn fail(_: &mut Trail) -> Result<(), &'static str> {
        Err("no")
    }
    #[system(for_each)]
    fn unrelated(other: &mut Other) {
        other.0 += 1;
    }

    let (mut world, mut schedule) = (populated(2), Schedule::new());
    add_crowd(&mut schedule, 0..20);
    add_crowd(schedule.add(fail), 20..100);
    assert_error(schedule.add(unrelated).run(&mut world), ErrorKind::Other, &["fail"]);
    assert_eq!(world.query::<&Mark>().count(), 20 * 37);
    assert!(world.query::<&Other>().iter().all(|other| other.0 == 1));
}

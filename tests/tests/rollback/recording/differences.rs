//! Where two recordings, or two builds, first differ.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ecs_core::ErrorKind;
use ecs_core::recording::{Comparison, FirstDifference};

use super::*;
use crate::assert_error;

#[system(for_each)]
fn nudge(entity: Entity, ship: &mut Ship, time: Time) {
    if time.frame() >= 70 && entity == hero() {
        ship.at[1] += 0.5;
    }
}

fn changed(app: &mut App) {
    app.schedule.add(nudge);
}

#[track_caller]
fn assert_nudged(found: &FirstDifference) {
    assert!(found.system().is_some_and(|system| system.ends_with("nudge")), "{found}");
    assert_eq!((found.frame(), found.entity(), found.field()), (70, Some(hero()), Some("at[1]")), "{found}");
}

#[test]
fn changed_game_is_an_error_that_says_where_and_is_traced_to_the_field() {
    let file = record(100, plain).file;
    let (mut old, mut new) = (open(&file, plain), open(&file, changed));
    assert_error(new.seek(100), ErrorKind::Diverged, &["frames 65 to 80", "first_difference"]);
    assert_nudged(&new.first_difference(&mut old).unwrap().unwrap());
    assert_nudged(&old.first_difference(&mut new).unwrap().unwrap());
    assert_error(new.seek(100), ErrorKind::Diverged, &["frames 65 to 80"]);
    assert_eq!(new.ignore_checksums().seek(100).unwrap().get::<Ship>(hero()).unwrap().at[1], 15.5);
    assert_eq!(old.first_difference(&mut open(&file, plain)).unwrap(), None);
}

#[test]
fn two_programs_find_the_difference_by_notes() {
    let file = record(100, plain).file;
    let (mut old, mut new) = (open(&file, plain), open(&file, changed));
    let Comparison::Reply(reply) = old.compare_notes(&new.notes(65..=80).unwrap()).unwrap() else { panic!("no reply") };
    let Comparison::Done(Some(found)) = new.compare_notes(&reply).unwrap() else { panic!("nothing found") };
    assert_nudged(&found);
    assert_eq!(old.compare_notes(&new.notes(1..=64).unwrap()).unwrap(), Comparison::Done(None));
    assert_error(new.compare_notes(&reply[..reply.len() / 2]), ErrorKind::InvalidRecording, &["notes"]);
}

#[test]
fn two_recordings_differ_first_in_their_input() {
    let other = record_with(50, plain, |world, frame| {
        if frame == 33 {
            world.insert_resource(Stick(9.0));
        }
    });
    let found = replay_of(60, plain).first_difference(&mut open(&other.file, plain)).unwrap().unwrap();
    assert_eq!((found.frame(), found.system(), found.entity()), (33, None, None));
    assert!(["inputs", "Stick(0.0) here", "Stick(9.0)"].iter().all(|word| found.to_string().contains(word)), "{found}");
}

#[test]
fn input_from_a_static_is_traced_to_its_system() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    #[system]
    fn gust(time: Time, mut ships: Query<&mut Ship>) {
        if time.frame() == 20 {
            ships.get_mut(hero()).unwrap().fuel = 1000 + CALLS.fetch_add(1, Relaxed);
        }
    }

    let change: Change = |app| _ = app.schedule.add(gust);
    let file = record(40, change).file;
    let found = open(&file, change).first_difference(&mut open(&file, change)).unwrap().unwrap();
    assert!(found.system().is_some_and(|system| system.ends_with("gust")), "{found}");
    assert_eq!((found.frame(), found.entity(), found.field()), (20, Some(hero()), Some("fuel")));
}

#[test]
fn no_answer_comes_from_a_game_that_misses_the_next_checksum() {
    let mut app = populated(plain);
    let mut recorder = Recorder::new(Vec::new(), &mut app, &inputs()).unwrap();
    (0..100).for_each(|_| recorder.run(&mut app).unwrap());
    app.world.time_mut().set_paused(true);
    let file = recorder.finish(&mut app).unwrap();
    assert!(app.world.time().is_paused());
    for frame in [80, 100] {
        assert_error(open(&file, changed).why::<Ship>(hero(), frame), ErrorKind::Diverged, &["frames 66 to 100"]);
        assert!(open(&file, plain).why::<Ship>(hero(), frame).is_ok());
    }
    assert_error(open(&file, changed).first_where(World::is_empty), ErrorKind::Diverged, &["frames 66 to 100"]);
}

#[test]
fn notes_play_each_frame_once() {
    static FRAMES: AtomicU32 = AtomicU32::new(0);
    #[system]
    fn count() {
        FRAMES.fetch_add(1, Relaxed);
    }

    let mut replay = replay_of(50, |app| _ = app.schedule.add(count));
    FRAMES.store(0, Relaxed);
    replay.notes(1..=50).unwrap();
    assert_eq!(FRAMES.load(Relaxed), 50);
}

#[test]
fn a_short_recording_notices_another_game_early_and_at_its_end_after_a_last_input() {
    #[system(for_each)]
    fn leak(#[arg] from: u64, ship: &mut Ship, time: Time) {
        ship.fuel -= u32::from(time.frame() >= from);
    }

    let mut app = populated(|_| ());
    let mut recorder = Recorder::new(Vec::new(), &mut app, &inputs()).unwrap();
    (0..70).for_each(|_| recorder.run(&mut app).unwrap());
    let checksum = app.world.checksum().unwrap();
    app.world.insert_resource(Stick(1.0));
    app.world.send_event(Hit(hero()));
    let file = recorder.finish(&mut app).unwrap();

    assert_eq!(open(&file, |_| ()).seek(70).unwrap().checksum().unwrap(), checksum);
    assert_error(open(&file, |app| _ = app.schedule.add(leak(2))).seek(65), ErrorKind::Diverged, &["frames 2 to 65"]);
    let mut late = open(&file, |app| _ = app.schedule.add(leak(69)));
    assert_error(late.why::<Ship>(hero(), 68), ErrorKind::Diverged, &["frames 66 to 70"]);
}

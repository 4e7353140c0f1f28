//! Going to any frame and any system.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ecs_core::ErrorKind;
use ecs_core::inspect::Detail;

use super::*;
use crate::assert_error;

#[test]
fn seek_goes_forwards_and_backwards_within_any_budget() {
    let Recorded { file, checksums } = record(300, plain);
    for budget in [0, 1 << 30] {
        let mut replay = open(&file, plain);
        replay.set_memory_budget(budget);
        for frame in [200, 3, 300, 299, 0, 64, 65, 63, 63, 257, 128] {
            assert_eq!(replay.seek(frame).unwrap().checksum().unwrap(), checksums[frame as usize], "frame {frame}");
        }
        assert_error(replay.seek(301), ErrorKind::InvalidRecording, &["frame 301", "ends with 300"]);
    }
}

#[test]
fn seek_plays_no_more_than_the_frames_since_a_snapshot() {
    static FRAMES: AtomicU64 = AtomicU64::new(0);
    #[system]
    fn count() {
        FRAMES.fetch_add(1, Relaxed);
    }

    let mut replay = replay_of(400, |app| _ = app.schedule.add(count));
    replay.seek(400).unwrap();
    for frame in [383, 1, 191, 399] {
        FRAMES.store(0, Relaxed);
        replay.seek(frame).unwrap();
        assert!((1..64).contains(&FRAMES.load(Relaxed)), "{FRAMES:?} frames to reach {frame}");
    }
}

#[test]
fn seek_shows_the_world_just_after_a_system() {
    let mut replay = replay_of(80, plain);
    let health = |world: &World| world.get::<Health>(hero()).unwrap().0;
    for (frame, system, value) in [(77, "hurt", 80), (7, "steer", 100), (77, "steer", 90), (7, "recording::hurt", 90)] {
        assert_eq!(replay.seek_system(frame, system, health).unwrap(), value);
    }
    assert_error(replay.seek_system(7, "urt", health), ErrorKind::MissingSystem, &["`urt`", "frame 7", "hurt"]);
}

#[test]
fn stepped_frame_has_the_checksum_of_a_whole_one() {
    let checksums = record(60, plain).checksums;
    for detail in [Detail::Updates, Detail::Commands] {
        let mut app = populated(plain);
        for frame in 1..=60 {
            give_input(&mut app.world, frame);
            let mut systems = Vec::new();
            app.run_stepped(detail, |update, world| {
                world.checksum().unwrap();
                systems.extend(update.system().map(str::to_owned));
            })
            .unwrap();
            assert!(systems.iter().any(|system| system.ends_with("fade")));
            assert_eq!(app.world.checksum().unwrap(), checksums[frame as usize]);
        }
    }
}

#[test]
fn stepped_frames_of_a_game_with_every_feature_have_the_checksums_of_whole_ones() {
    for detail in [Detail::Updates, Detail::Commands] {
        let [mut whole, mut stepped] = [(); 2].map(|()| crate::game::Game::new(1, 2));
        for input in 0..40 {
            for game in [&mut whole, &mut stepped] {
                game.world.insert_resource(crate::game::Input(input));
            }
            whole.schedule.run(&mut whole.world).unwrap();
            stepped.schedule.run_stepped(&mut stepped.world, detail, |_, world| _ = world.checksum().unwrap()).unwrap();
            assert_eq!(stepped.world.checksum().unwrap(), whole.world.checksum().unwrap());
        }
    }
}

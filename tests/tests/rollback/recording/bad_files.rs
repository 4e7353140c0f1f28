//! Recordings that are cut, damaged, newer, or of another game.

use ecs_core::ErrorKind;

use super::*;
use crate::assert_error;

fn try_open(file: &[u8]) -> ecs_core::Result<Replay> {
    Replay::new(file, game_on(1, plain), &inputs())
}

/// Where the first save ends.
fn save_end(file: &[u8]) -> usize {
    24 + u32::from_le_bytes(file[12..16].try_into().unwrap()) as usize
}

#[test]
fn cut_recording_plays_up_to_the_cut_and_says_so() {
    let Recorded { file, checksums } = record(18, plain);
    let mut reached = Vec::new();
    for length in save_end(&file)..file.len() {
        // A file system may fill what was never written with zeros.
        for zeros in [0, 100] {
            let mut replay = try_open(&[&file[..length], &vec![0; zeros]].concat()).unwrap();
            let last = *replay.frames().end();
            assert!(replay.is_cut());
            if !reached.contains(&last) {
                assert_eq!(replay.seek(last).unwrap().checksum().unwrap(), checksums[last as usize]);
                assert_error(replay.seek(last + 1), ErrorKind::InvalidRecording, &["where it is cut"]);
                reached.push(last);
            }
        }
    }
    assert_eq!(reached, Vec::from_iter(0..=18));
}

#[test]
fn cut_inside_the_first_save_is_an_error_that_says_where() {
    let file = record(2, plain).file;
    for length in (0..30).chain([save_end(&file) / 2, save_end(&file) - 1]) {
        let place = if length < 12 { "header" } else { "first save" };
        assert_error(try_open(&file[..length]), ErrorKind::InvalidRecording, &[&format!("byte {length}"), place]);
    }
}

#[test]
fn each_damaged_byte_is_an_error_that_says_where() {
    let file = record(18, plain).file;
    for at in (12..save_end(&file)).step_by(29).chain(save_end(&file)..file.len()) {
        let mut damaged = file.clone();
        damaged[at] ^= 1 << (at % 8);
        assert_error(try_open(&damaged), ErrorKind::InvalidRecording, &["damaged", "byte"]);
    }
    assert_error(try_open(&[&file[..], &file].concat()), ErrorKind::InvalidRecording, &["after 18 frames", "its end"]);
}

#[test]
fn file_of_another_version_kind_or_game_is_named() {
    let mut file = record(10, plain).file;
    let fewer = Inputs::new().resource::<Stick>("stick");
    assert_error(Replay::new(&file, game(plain), &fewer), ErrorKind::InvalidRecording, &["\"hit\"", "add it"]);
    let retyped = Inputs::new().resource::<Stick>("hit").event::<Hit>("stick");
    let outcome = Replay::new(&file, game(plain), &retyped).unwrap().seek(10).map(drop);
    assert_error(outcome, ErrorKind::InvalidRecording, &["\"stick\" for frame 5", "Hit"]);
    let unknown = Replay::new(&file, App::new(World::new()), &inputs()).unwrap_err();
    assert!(unknown.to_string().contains("unknown type \"stick\""), "{unknown}");

    file[8] = 2;
    assert_error(try_open(&file), ErrorKind::NewerSave, &["version 2", "newer"]);
    assert_error(try_open(b"{ \"format\": 2 }"), ErrorKind::InvalidRecording, &["another kind of file"]);
    assert_error(Replay::open("no/such.play", game(plain), &inputs()), ErrorKind::Io, &["no/such.play"]);
}

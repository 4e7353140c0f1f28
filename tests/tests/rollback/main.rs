//! Snapshots, checksums, saves, views, recordings and the test kit.

mod bad_saves;
mod changed_states;
mod changed_systems;
mod changed_types;
mod checksum_coverage;
mod checksums;
mod chunks;
mod counters;
mod fixtures;
mod fixtures_2;
mod game;
mod loaded_entities;
mod outsiders;
mod random_refactors;
mod recording;
mod repeated_keys;
mod save_files;
mod save_limits;
mod saves;
mod shared_names;
mod snapshots;
mod test_kit;
mod view_data;
mod view_events;
mod view_jumps;
mod views;
mod whole_game;

use ecs_core::save::Format;
use ecs_core::{ErrorKind, Result};

const FORMATS: [Format; 2] = [Format::Binary, Format::Json];

#[track_caller]
fn assert_error<T>(result: Result<T>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else { panic!("expected an error about {words:?}") };
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "`{word}` is missing from: {error}");
    }
}

//! Snapshots, checksums, saves and the test kit.

mod checksums;
mod game;
mod snapshots;

use ecs_core::{ErrorKind, Result};

#[track_caller]
fn assert_error<T>(result: Result<T>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else { panic!("expected an error about {words:?}") };
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "`{word}` is missing from: {error}");
    }
}

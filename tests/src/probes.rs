//! Small instruments that several test files use.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};

/// A world that sends every job and every loop to its threads, however cheap they are.
pub fn forced_world(threads: usize) -> World {
    let mut world = World::with_threads(threads);
    world.options_mut().force_parallel = true;
    world
}

/// Forced worlds with 1, 2 and 8 threads.
pub fn each_world() -> impl Iterator<Item = World> {
    [1, 2, 8].into_iter().map(forced_world)
}

/// What happened, in the order of real time. It is written through `Res`, so it adds no dependency. Clones share it.
#[derive(Resource, Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    /// A new log, which is also the world's resource.
    pub fn of(world: &mut World) -> Self {
        let log = Self::default();
        world.insert_resource(log.clone());
        log
    }

    /// Adds an entry.
    pub fn push(&self, entry: impl ToString) {
        self.0.lock().unwrap().push(entry.to_string());
    }

    /// Empties the log, and returns its entries with spaces between them.
    pub fn take(&self) -> String {
        std::mem::take(&mut *self.0.lock().unwrap()).join(" ")
    }
}

/// Asserts that `result` is an error of this kind whose text holds each of `words`.
#[track_caller]
pub fn assert_error<T>(result: Result<T>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else { panic!("expected an error of the kind {kind:?}") };
    assert_eq!(error.kind(), kind, "{error}");
    words.iter().for_each(|word| assert!(error.to_string().contains(word), "no `{word}` in: {error}"));
}

/// Runs `body`, which must panic, and returns the message.
#[track_caller]
pub fn panic_message<T: Debug>(body: impl FnOnce() -> T) -> String {
    let payload = catch_unwind(AssertUnwindSafe(body)).expect_err("expected a panic");
    let literal = payload.downcast_ref::<&str>().map(ToString::to_string);
    literal.or_else(|| payload.downcast_ref::<String>().cloned()).unwrap_or_default()
}

/// Records commands in a system, and plays them.
pub fn play(world: &mut World, record: impl Fn(&mut Commands) + Send + Sync + 'static) -> Result {
    #[system]
    fn recorder(#[arg] ref record: Box<dyn Fn(&mut Commands) + Send + Sync>, mut commands: Commands) {
        record(&mut commands);
    }
    world.run_system(recorder(Box::new(record)))
}

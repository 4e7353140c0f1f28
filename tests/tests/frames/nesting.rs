//! Frames inside a frame that has failed.

use std::sync::{Arc, Mutex};

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_tests::{assert_error, each_world};

#[derive(Resource)]
struct Score(u32);

#[system(group = Initialization)]
fn fail(_: ResMut<Score>) -> Result<(), &'static str> {
    Err("no")
}

#[system(group = Initialization)]
fn meddle(#[arg] ref command: Arc<dyn Fn(&mut World) + Send + Sync>, mut commands: Commands) {
    let command = command.clone();
    commands.queue(move |world| command(world));
}

#[system]
fn score(mut score: ResMut<Score>) {
    score.0 += 1;
}

#[test]
fn frame_inside_a_failed_frame_is_skipped_and_keeps_the_dependents_skipped() {
    for mut world in each_world() {
        world.insert_resource(Score(0));
        let inner = Arc::new(Mutex::new(None));
        let seen = inner.clone();
        let run_inner = move |world: &mut World| *seen.lock().unwrap() = Some(Schedule::new().add(score).run(world));
        let outcome = Schedule::new().add((fail, meddle(Arc::new(run_inner)), score)).run(&mut world);
        assert_error(outcome, ErrorKind::Other, &["fail"]);
        assert_error(inner.lock().unwrap().take().unwrap(), ErrorKind::Skipped, &[]);
        assert_eq!(world.resource::<Score>().unwrap().0, 0);
    }
}

#[test]
fn world_that_was_swapped_out_of_a_failed_frame_runs_systems_again() {
    for mut world in each_world() {
        world.insert_resource(Score(0));
        let spare = Arc::new(Mutex::new(World::with_threads(1)));
        let shared = spare.clone();
        let swap = move |world: &mut World| std::mem::swap(world, &mut shared.lock().unwrap());
        assert_error(Schedule::new().add((fail, meddle(Arc::new(swap)))).run(&mut world), ErrorKind::Other, &[]);
        let mut first = spare.lock().unwrap();
        first.run_system(score).unwrap();
        assert_eq!(first.resource::<Score>().unwrap().0, 1);
    }
}

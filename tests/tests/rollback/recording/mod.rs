//! Recordings, on a game of ships in which a test can plant a bug.

mod bad_files;
mod budget;
mod differences;
mod limits;
mod recorder;
mod seeking;
mod why;

use std::time::Duration;

use ecs_core::app::App;
use ecs_core::prelude::*;
use ecs_core::recording::{Inputs, Recorder, Replay};
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Ship {
    fuel: u32,
    at: [f32; 2],
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Health(i32);

#[derive(Component, Clone, Debug, Serialize, Deserialize)]
struct Spark(u32);

#[derive(Resource, Clone, Debug, Serialize, Deserialize)]
struct Stick(f32);

#[derive(Event, Clone, Serialize, Deserialize)]
struct Hit(Entity);

#[system(for_each)]
fn steer(ship: &mut Ship, stick: Res<Stick>, time: Time) {
    ship.at[0] += stick.0 * time.delta_secs();
}

#[system(for_each, group = FixedStep)]
fn burn(ship: &mut Ship) {
    ship.fuel -= 1;
}

#[system]
fn hurt(mut hits: EventReader<Hit>, mut health: Query<&mut Health>) {
    for hit in hits.read() {
        health.get_mut(hit.0).into_iter().for_each(|health| health.0 -= 10);
    }
}

#[system(for_each)]
fn sparkle(_: &Ship, mut rng: Rng, mut commands: Commands) {
    if rng.range(0..50) == 0 {
        commands.spawn(Spark(rng.range(1..9)));
    }
}

#[system(for_each)]
fn fade(entity: Entity, spark: &mut Spark, mut commands: Commands) {
    spark.0 -= 1;
    if spark.0 == 0 {
        commands.despawn(entity);
    }
}

type Change = fn(&mut App);

fn game_on(threads: usize, change: Change) -> App {
    let mut app = App::new(World::with_threads(threads));
    app.name_types(|types| {
        let types = types.component::<Ship>("ship").component::<Health>("health").component::<Spark>("spark");
        types.resource::<Stick>("stick").event::<Hit>("hit")
    });
    app.schedule.add((steer, burn, hurt, sparkle, fade));
    change(&mut app);
    app
}

fn game(change: Change) -> App {
    game_on(2, change)
}

fn inputs() -> Inputs {
    Inputs::new().resource::<Stick>("stick").event::<Hit>("hit")
}

/// The ship that the tests ask about. It is hit in frames 7 and 77.
fn hero() -> Entity {
    "3v1".parse().unwrap()
}

fn populated(change: Change) -> App {
    let mut app = game(change);
    app.world.spawn_batch((0..40).map(|_| (Ship { fuel: 100_000, at: [0.0; 2] }, Health(100))));
    app.world.insert_resource(Stick(0.0));
    app
}

/// What the host does before a frame.
fn give_input(world: &mut World, frame: u64) {
    if frame.is_multiple_of(5) {
        world.resource_mut::<Stick>().unwrap().0 = (frame % 3) as f32;
        world.time_mut().set_delta(Duration::from_millis(5 + frame % 40));
    }
    if frame == 7 || frame == 77 {
        world.send_event(Hit(hero()));
    }
}

struct Recorded {
    file: Vec<u8>,
    /// By the number of the frame.
    checksums: Vec<u64>,
}

fn record_with(frames: u64, change: Change, mut before_frame: impl FnMut(&mut World, u64)) -> Recorded {
    let mut app = populated(change);
    let mut recorder = Recorder::new(Vec::new(), &mut app, &inputs()).unwrap();
    recorder.set_checksum_interval(16);
    let mut checksums = vec![app.world.checksum().unwrap()];
    for frame in 1..=frames {
        give_input(&mut app.world, frame);
        before_frame(&mut app.world, frame);
        recorder.run(&mut app).unwrap();
        checksums.push(app.world.checksum().unwrap());
    }
    Recorded { file: recorder.finish(&mut app).unwrap(), checksums }
}

fn record(frames: u64, change: Change) -> Recorded {
    record_with(frames, change, |_, _| ())
}

fn open(file: &[u8], change: Change) -> Replay {
    Replay::new(file, game(change), &inputs()).unwrap()
}

fn replay_of(frames: u64, change: Change) -> Replay {
    open(&record(frames, change).file, change)
}

fn plain(_: &mut App) {}

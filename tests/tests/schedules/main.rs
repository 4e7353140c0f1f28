//! Editing a schedule, start and stop hooks, and data of the host.

mod conditions;
mod editing;
mod held_back;
mod hooks;
mod host;
mod instances;
mod missed_turns;
mod startup;
mod states;

use ecs_core::prelude::*;

#[derive(Resource, Clone, Default)]
struct Log(String);

#[derive(Resource, Clone)]
struct Open(bool);

fn is_open(open: Res<Open>) -> bool {
    open.0
}

#[system]
fn write(#[arg] text: &'static str, mut log: ResMut<Log>) {
    log.0 += text;
}

/// A system that writes its name to the log.
fn say(text: &'static str) -> System {
    write(text).named(text)
}

/// Runs `test` on a world that works in place, and on one that queues every job.
fn on_each_world(test: impl Fn(World)) {
    for threads in [1, 4] {
        let mut world = World::with_threads(threads);
        world.options_mut().force_parallel = threads > 1;
        world.insert_resource(Log::default());
        world.insert_resource(Open(true));
        test(world);
    }
}

fn take_log(world: &mut World) -> String {
    std::mem::take(&mut world.resource_mut::<Log>().unwrap().0)
}

/// Runs a frame, and returns what it wrote.
fn frame(schedule: &mut Schedule, world: &mut World) -> String {
    schedule.run(world).unwrap();
    take_log(world)
}

/// The logs of one frame for each value of `Open`.
fn frames<const N: usize>(schedule: &mut Schedule, world: &mut World, open: [bool; N]) -> [String; N] {
    open.map(|open| {
        world.resource_mut::<Open>().unwrap().0 = open;
        frame(schedule, world)
    })
}

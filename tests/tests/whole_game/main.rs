//! What a whole game needs beside its systems: states, plugins, timers, delayed commands, tasks and scenes.

mod bundles;
mod delayed;
mod model;
mod plugins;
mod scene_fields;
mod scene_mistakes;
mod scenes;
mod state_events;
mod states;
mod tasks;
mod time;

use std::time::Duration;

use ecs_core::prelude::*;
use ecs_core::state::State;
use ecs_tests::Log;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Screen {
    Menu,
    Level,
    Credits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Pause {
    Off,
    On,
}

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Number(u32);

#[system]
fn say(#[arg] word: &'static str, log: Res<Log>) {
    log.push(word);
}

fn run(schedule: &mut Schedule, world: &mut World, frames: usize) {
    (0..frames).for_each(|_| schedule.run(world).unwrap());
}

fn ask<S: ecs_core::state::StateValue>(world: &mut World, state: S) {
    world.resource_mut::<State<S>>().unwrap().set(state);
}

fn screen(world: &World) -> Screen {
    *world.resource::<State<Screen>>().unwrap().get()
}

fn numbers(world: &World) -> Vec<u32> {
    world.query::<&Number>().iter().map(|number| number.0).collect()
}

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

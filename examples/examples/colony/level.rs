//! Builds the level from its scene, and sends in the waves.

use ecs_core::save::{SaveTypes, Scene};
use ecs_core::{Result, Timer, app::App, prelude::*, state::Scoped};
use serde::{Deserialize, Serialize};

use crate::phase::{Act, Screen};
use crate::space::Cell;

#[derive(Component, Clone, Serialize, Deserialize)]
struct Gate {
    sends: Entity,
    timer: Timer,
    #[serde(default)]
    wave: usize,
}

#[system]
fn build(#[arg] ref scene: Scene, #[arg] ref types: SaveTypes, world: &mut World) -> Result {
    let level = world.spawn_scene(scene, types)?;
    world.spawn((Scoped(Screen::Level), LinkedGroup(level.roots().to_vec())));
    Ok(())
}

#[system(for_each, group = Act)]
fn send_waves(gate: &mut Gate, cell: &Cell, time: Time, mut commands: Commands) {
    for _ in 0..gate.timer.tick(time.delta()) {
        gate.wave += 1;
        commands.instantiate_batch(gate.sends, vec![(*cell, Scoped(Screen::Level)); gate.wave]);
    }
}

/// The whole game, on this level.
pub fn plugin(scene: Scene) -> impl Fn(&mut App) -> Result {
    move |app| {
        app.needs((crate::flow::plugin, crate::ai::plugin))?;
        app.name_types(|types| types.component::<Gate>("gate"));
        let build = build(scene.clone(), app.save_types().clone());
        app.schedule.on_enter(Screen::Level, build).add(send_waves);
        Ok(())
    }
}

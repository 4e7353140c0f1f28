//! A third party's mod, in which storms slow things down. It knows the engine, and not the game.

use ecs_core::Result;
use ecs_core::prelude::*;
use test_engine::{Position, Speed};

/// Takes an entity's movement over while it is on.
#[derive(Component, Clone, Copy, Debug)]
#[component(enableable)]
#[write_group(Position)]
pub struct Chilled;

/// Chills the entities that a `Storm` hits with this probability. Without it, a storm chills all.
#[derive(Resource, Clone, Debug)]
pub struct Severity(pub f64);

/// Sent by the host.
#[derive(Event, Clone, Debug)]
pub struct Storm;

/// Sent for each entity that a storm has hit.
#[derive(Event, Clone, Debug, PartialEq)]
pub struct Frostbite(pub Entity);

/// Moves each chilled entity at half its speed.
#[system(for_each, group = FixedStep, filter = (FilterWriteGroup, With<Chilled>))]
pub fn trudge(position: &mut Position, speed: &Speed) {
    position.0 += speed.0 / 2;
}

/// Picks the victims of this frame's storms.
#[system]
pub fn blow(state: &mut SystemState, storms: ReadEvents<Storm>, rng: Rng) -> Result {
    let exposed = state.query(QueryDesc::new().with::<Position>().without::<Chilled>())?;
    let severity = state.read_resource::<Severity>().optional();
    let handles = (storms, severity, rng, state.commands::<EndSimulation>(), state.send_events::<Frostbite>());
    state.name_next_job("pick victims");
    state.schedule_parallel(&exposed, handles, state.dependency(), |chunk, handles| {
        let (storms, severity, mut rng, mut commands, mut bites) = handles;
        let chance = severity.map_or(1.0, |severity| severity.0);
        assert!(chance <= 1.0, "a severity is a probability");
        for &entity in chunk.entities().iter().filter(|_| storms.iter().any(|_| rng.chance(chance))) {
            commands.insert(entity, Chilled);
            bites.send(Frostbite(entity));
        }
    })?;
    Ok(())
}

/// Adds the mod's systems, and says nothing about other members of the group.
pub fn install(_: &mut World, schedule: &mut Schedule) {
    schedule.add((trudge, blow));
}

/// The same, with the one line by which it gets along with members that it does not know.
pub fn install_over_all(world: &mut World, schedule: &mut Schedule) {
    install(world, schedule);
    world.precedence::<Chilled>().wins_over_all();
}

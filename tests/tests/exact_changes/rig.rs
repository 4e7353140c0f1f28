//! A world, a schedule, and systems that log what they are told.

use std::fmt::Debug;

use ecs_core::IntoSystems;
use ecs_core::QueryFilter;
use ecs_core::change::{Change, Changes, ResChange};
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_tests::{Log, forced_world};
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health(pub u32);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(enableable)]
pub struct Shield(pub u32);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Red;

#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Level(pub u32);

pub fn types() -> SaveTypes {
    SaveTypes::new()
        .component::<Health>("health")
        .component::<Shield>("shield")
        .component::<Red>("red")
        .resource::<Level>("level")
}

#[system]
pub fn idle() {}

/// Logs the health of each entity that passes `F`.
#[system]
pub fn list<F: QueryFilter + 'static>(healths: Query<&Health, F>, log: Res<Log>) {
    healths.iter().for_each(|health| log.push(health.0));
}

/// Logs `+new`, `old>new` and `-old`.
#[system]
pub fn follow(healths: Changes<Health>, log: Res<Log>) {
    healths.read().for_each(|change| log.push(describe(change, |health| health.0)));
}

#[system]
pub fn follow_level(level: ResChange<Level>, log: Res<Log>) {
    let text = |level: Option<&Level>| level.map_or("none".into(), |level| level.0.to_string());
    if level.is_changed() {
        log.push(format!("{}>{}", text(level.old()), text(level.current())));
    }
}

pub fn describe<T, V: Debug>(change: Change<'_, T>, value: fn(&T) -> V) -> String {
    match change {
        Change::Added { new, .. } => format!("+{:?}", value(new)),
        Change::Changed { old, new, .. } => format!("{:?}>{:?}", value(old), value(new)),
        Change::Removed { old, .. } => format!("-{:?}", value(old)),
    }
}

pub struct Rig {
    pub world: World,
    pub schedule: Schedule,
    pub log: Log,
}

impl Rig {
    pub fn new(systems: impl IntoSystems) -> Self {
        Self::on_threads(1, systems)
    }

    pub fn on_threads(threads: usize, systems: impl IntoSystems) -> Self {
        let (mut world, mut schedule) = (forced_world(threads), Schedule::new());
        world.leave_out_resource::<Log>();
        schedule.add(systems);
        Self { log: Log::of(&mut world), world, schedule }
    }

    /// Spawns an entity for each health, and runs the frame that reports them.
    #[track_caller]
    pub fn start<const N: usize>(&mut self, healths: [u32; N]) -> [Entity; N] {
        let entities = healths.map(|health| self.world.spawn(Health(health)));
        self.frame();
        entities
    }

    /// Gives what the frame has logged.
    #[track_caller]
    pub fn frame(&mut self) -> String {
        self.schedule.run(&mut self.world).unwrap();
        self.log.take()
    }

    pub fn set(&mut self, entity: Entity, health: u32) {
        self.world.get_mut::<Health>(entity).unwrap().0 = health;
    }

    pub fn save(&mut self, format: Format) -> Vec<u8> {
        self.world.save(&mut self.schedule, &types(), format).unwrap()
    }

    pub fn load(&mut self, save: &[u8]) -> ecs_core::Result {
        self.world.load(&mut self.schedule, &types(), save)
    }
}

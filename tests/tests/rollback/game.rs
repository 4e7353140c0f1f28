//! A game that depends on every kind of state, and that a seed makes different each time.

use std::time::Duration;

use ecs_core::prelude::*;
use ecs_core::save::SaveTypes;
use serde::{Deserialize, Serialize};

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position(pub f32, pub f32);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name(pub String);

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[component(enableable)]
pub struct Shield(pub u8);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(shared)]
pub struct Team(pub u8);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(cleanup)]
pub struct Grave(pub u8);

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target(pub Entity);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Red;

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blue;

#[derive(Event, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hit(pub Entity);

/// What the player does, which a peer may mispredict.
#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input(pub u64);

/// Sums up, in order, all that the systems see.
#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness(pub u64);

impl Witness {
    fn see(&mut self, number: u64) {
        self.0 = Rng::new(self.0).fork(number).u64();
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Recent(pub Vec<Entity>);

#[system(group = Startup)]
fn populate(mut commands: Commands, mut rng: Rng) {
    commands.spawn((Prefab, Position(0.0, 0.0), Name("copy".into())));
    for _ in 0..rng.range(0..300) {
        commands.spawn((Position(rng.f32(), rng.f32()), Shield(rng.range(0..9))));
    }
}

#[system]
fn act(
    all: Query<Entity, With<Position>>,
    input: Res<Input>,
    rng: Rng,
    mut commands: Commands,
    mut hits: EventWriter<Hit>,
) {
    let (all, mut rng) = (all.iter().collect::<Vec<_>>(), rng.fork(input.0));
    for _ in 0..rng.range(0..12) {
        let Some(&entity) = rng.pick(&all) else { return };
        match rng.range(0..10) {
            0 => commands.insert(entity, Red),
            1 => commands.insert(entity, Blue),
            2 => commands.insert(entity, Team(rng.range(0..4))),
            3 => commands.insert(entity, (Grave(rng.range(0..4)), Name(format!("{entity}")))),
            4 => commands.remove::<(Red, Team)>(entity),
            5 => commands.despawn(entity),
            6 => commands.queue_on(entity, (), |world, parent, ()| {
                if !world.has::<Despawned>(parent) {
                    world.spawn((Position(0.0, 0.0), Parent(parent)));
                }
                Ok(())
            }),
            _ => hits.send(Hit(entity)),
        }
    }
}

/// Its commands wait for the next frame.
#[system]
fn reinforce(
    prefab: Query<Entity, With<Prefab>>,
    shielded: Query<Entity, Present<Shield>>,
    input: Res<Input>,
    rng: Rng,
    mut commands: Commands<BeginSimulation>,
) {
    let mut rng = rng.fork(input.0);
    let leader = commands.spawn((Position(rng.f32(), 1.0), Shield(1)));
    let follower = commands.spawn((Position(0.0, 1.0), Target(leader.placeholder()), Name("follower".into())));
    match rng.range(0..8) {
        0 => commands.insert(leader, (Team(rng.range(0..4)), Blue)),
        1 => commands.set_enabled::<Shield>(leader, false),
        2 => commands.remove::<(Shield, Red)>(leader),
        3 => commands.despawn(leader),
        4 => commands.insert(follower, Parent(leader.placeholder())),
        5 => prefab.iter().for_each(|prefab| _ = commands.instantiate_with(prefab, Target(leader.placeholder()))),
        _ => shielded.iter().take(1).for_each(|entity| commands.insert(entity, Shield(rng.range(0..9)))),
    }
}

#[system(for_each, group = FixedStep, filter = With<Red>)]
fn drift(position: &mut Position, time: Time, mut rng: Rng) {
    position.0 += rng.f32() * time.delta_secs();
}

fn every_third(mut turns: Local<u32>) -> bool {
    *turns += 1;
    turns.is_multiple_of(3)
}

#[system(run_if = every_third)]
fn take_hits(
    mut hits: EventReader<Hit>,
    mut shields: Query<EnabledMut<Shield>>,
    mut recent: Local<Recent>,
    mut witness: ResMut<Witness>,
) {
    recent.0.iter().for_each(|entity| witness.see(entity.to_bits()));
    recent.0 = hits.read().map(|hit| hit.0).collect();
    for &entity in &recent.0 {
        if let Some(mut shield) = shields.get_mut(entity) {
            let on = shield.get();
            shield.set(!on);
        }
    }
}

#[system(for_each, filter = With<Despawned>)]
fn bury(entity: Entity, grave: &mut Grave, mut commands: Commands) {
    match grave.0.checked_sub(1) {
        Some(left) => grave.0 = left,
        None => commands.remove::<Grave>(entity),
    }
}

#[derive(SystemGroup)]
struct Watching;

#[system(group = Watching)]
fn watch(
    moved: Query<Entity, ChunkChanged<Position>>,
    shields: Query<Entity, ChunkChanged<Shield>>,
    mut witness: ResMut<Witness>,
) {
    moved.iter().chain(&shields).for_each(|entity| witness.see(entity.to_bits()));
}

pub fn types() -> SaveTypes {
    SaveTypes::new()
        .component::<Position>("position")
        .component::<Name>("name")
        .component::<Shield>("shield")
        .component::<Team>("team")
        .component::<Grave>("grave")
        .component::<Target>("target")
        .component::<Red>("red")
        .component::<Blue>("blue")
        .event::<Hit>("hit")
        .resource::<Input>("input")
        .resource::<Witness>("witness")
        .local::<Recent>("recent")
}

pub struct Game {
    pub world: World,
    pub schedule: Schedule,
}

impl Game {
    pub fn new(seed: u64, threads: usize) -> Self {
        let mut world = World::with_threads(threads);
        world.options_mut().force_parallel = threads > 1;
        world.set_seed(seed);
        world.insert_resource(Input(0));
        world.insert_resource(Witness(0));
        let mut schedule = Schedule::new();
        schedule.add((populate, act, reinforce, drift, take_hits, bury, watch));
        schedule.run_group_if::<Watching, _>(|mut open: Local<bool>| {
            *open = !*open;
            *open
        });
        Self { world, schedule }
    }

    /// The input decides the frame's length too, so that the fixed step has something left over.
    pub fn frame(&mut self, input: u64) {
        self.world.insert_resource(Input(input));
        self.world.time_mut().set_delta(Duration::from_millis(5 + input % 31));
        self.schedule.dispatch(&mut self.world).unwrap();
    }

    /// Plays the frames up to `tick` with the true input, which is the number of the frame.
    pub fn play_to(&mut self, tick: u64) {
        (self.world.time().tick()..tick).for_each(|input| self.frame(input));
        self.world.complete_all().unwrap();
    }

    /// The state as queries show it, which does not rely on the checksum.
    pub fn describe(&self) -> String {
        type Row<'a> = (Entity, Option<&'a Position>, Option<&'a Name>, Option<&'a Team>, Option<&'a Target>, Has<Red>);
        let (world, mut text) = (&self.world, String::new());
        for row in &world.query::<Row<'static>>() {
            let shield = (world.get::<Shield>(row.0), world.is_enabled::<Shield>(row.0));
            text += &format!("{row:?} {shield:?} {:?}\n", world.hierarchy().children(row.0).collect::<Vec<_>>());
        }
        text + &format!("{:?} {:?}", world.resource::<Witness>(), world.time())
    }
}

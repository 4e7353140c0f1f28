//! A game that is played straight, rolled back, and saved and loaded.

use ecs_core::Result;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::snapshot::StateHash;
use ecs_core::transform::glam::{IVec2, Quat, Vec3, Vec3A};
use serde::{Deserialize, Serialize};

use crate::report::Report;
use crate::transforms::random_turn;

#[derive(Component, Clone, Serialize, Deserialize)]
struct Position(Vec3);

#[derive(Component, Clone, Serialize, Deserialize)]
struct Velocity(Vec3A);

#[derive(Component, Clone, Serialize, Deserialize)]
struct Life(u32, String);

#[derive(Component, Clone, Serialize, Deserialize)]
#[component(enableable)]
struct Stunned(usize);

#[derive(Component, Clone, PartialEq, Serialize, Deserialize)]
#[component(shared)]
struct Team(u8);

/// The checksum reaches this through `Hash`, which gives it the `usize`s as raw bytes.
#[derive(Clone, Hash, Serialize, Deserialize)]
struct Slots(Vec<usize>);

#[derive(Component, Clone, Serialize, Deserialize)]
struct Bag {
    slots: Slots,
    counts: Vec<usize>,
    cell: IVec2,
}

/// With `Quat`, its `type_name` holds `sse2`, `neon` or `scalar`.
#[derive(Component, Clone, Serialize, Deserialize)]
struct Tween<T: Key> {
    target: T,
    changes: u32,
}

trait Key: Clone + StateHash + Send + Sync + 'static {
    fn random(rng: &mut Rng) -> Self;
}

impl Key for Quat {
    fn random(rng: &mut Rng) -> Self {
        random_turn(rng)
    }
}

#[derive(Event, Clone, Serialize, Deserialize)]
struct Died(Entity);

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Totals {
    energy: f32,
    deaths: u64,
    picks: Vec<usize>,
}

#[system(for_each)]
fn push(velocity: &mut Velocity, position: &Position, mut rng: Rng) {
    let kick = Vec3A::from_array([(); 3].map(|()| rng.range(-1.0..1.0)));
    velocity.0 = velocity.0 * 0.99 - Vec3A::from(position.0) * 0.01 + kick;
}

#[system(for_each)]
fn integrate(position: &mut Position, velocity: &Velocity, time: Time) {
    position.0 += Vec3::from(velocity.0) * time.delta_secs();
}

#[system(for_each)]
fn stun(mut switch: EnabledMut<Stunned>, mut rng: Rng) {
    switch.set(rng.range(0..4_usize) == 0);
}

#[system(for_each, filter = Without<Stunned>)]
fn age(entity: Entity, life: &mut Life, mut commands: Commands, mut died: EventWriter<Died>, mut rng: Rng) {
    life.0 -= 1;
    if life.0 == 0 {
        commands.despawn(entity);
        died.send(Died(entity));
        commands.spawn((unit(rng.range(0..1000)), Team(rng.range(0..3))));
    }
}

#[system]
fn tween<T: Key>(tweens: Query<&mut Tween<T>>, mut changes: Local<u32>, mut rng: Rng) {
    for tween in tweens {
        *changes += 1;
        *tween = Tween { target: T::random(&mut rng), changes: *changes };
    }
}

#[system]
fn add_up(mut moving: Query<&Velocity>, mut died: EventReader<Died>, mut totals: ResMut<Totals>, mut rng: Rng) {
    totals.energy =
        moving.par_fold(|| 0.0, |sum, velocity| sum + velocity.0.x.abs().sqrt(), |left, right| left + right);
    totals.deaths += died.read().count() as u64;
    totals.picks = (0..20).collect();
    rng.shuffle(&mut totals.picks);
}

fn unit(number: u16) -> (Position, Velocity, Life, Stunned, Bag) {
    let (x, index) = (f32::from(number), usize::from(number));
    let bag = Bag { slots: Slots(vec![index; index % 4]), counts: vec![1, index], cell: IVec2::new(number.into(), -1) };
    let life = Life(1 + u32::from(number) % 23, number.to_string());
    (Position(Vec3::new(x, -x, x / 7.0)), Velocity(Vec3A::new(0.1, 0.2, x / 3.0)), life, Stunned(index), bag)
}

fn types() -> SaveTypes {
    SaveTypes::new()
        .component::<Position>("position")
        .component::<Velocity>("velocity")
        .component::<Life>("life")
        .component::<Stunned>("stunned")
        .component::<Team>("team")
        .component::<Bag>("bag")
        .component::<Tween<Quat>>("tween")
        .event::<Died>("died")
        .resource::<Totals>("totals")
}

fn schedule() -> Schedule {
    let mut schedule = Schedule::new();
    schedule.add((push, integrate, stun, age, tween::<Quat>, add_up));
    schedule
}

/// Gives the checksum after some more frames.
fn advance(world: &mut World, schedule: &mut Schedule) -> Result<u64> {
    (0..20).try_for_each(|_| schedule.run(world))?;
    world.checksum()
}

fn play_in(mut world: World, name: &str, report: &mut Report) -> Result {
    let mut systems = schedule();
    world.set_seed(7);
    world.insert_resource(Totals::default());
    world.spawn_batch((0..6003).map(unit));
    world.spawn_batch(vec![Tween { target: Quat::IDENTITY, changes: 0 }; 10]);
    report.number(&format!("{name}, at the start"), world.checksum()?);
    report.number(&format!("{name}, halfway"), advance(&mut world, &mut systems)?);

    let snapshot = world.snapshot(&mut systems)?;
    let straight = advance(&mut world, &mut systems)?;
    report.number(&format!("{name}, at the end"), straight);
    world.restore(&mut systems, &snapshot)?;
    for format in [Format::Binary, Format::Json] {
        let save = world.save(&mut systems, &types(), format)?;
        let (mut loaded, mut fresh) = (World::new(), schedule());
        loaded.load(&mut fresh, &types(), &save)?;
        assert_eq!(advance(&mut loaded, &mut fresh)?, straight, "{name}, after a load of {format:?}");
        report.digest(&format!("{name}, save as {format:?}"), save);
    }
    assert_eq!(advance(&mut world, &mut systems)?, straight, "{name}, after a rollback");
    Ok(())
}

pub fn play(report: &mut Report) -> Result {
    let (mut baseline, mut shuffled) = (World::with_threads(1), World::with_threads(3));
    baseline.options_mut().tuned_loop = false;
    shuffled.options_mut().shuffle = Some(5);
    let worlds = [("default", World::new()), ("baseline", baseline), ("shuffled", shuffled)];
    worlds.into_iter().try_for_each(|(name, world)| play_in(world, name, report))
}

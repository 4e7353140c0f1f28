//! Systems and observers for precedence, and for required, sparse, split, shared and cleanup components.

use ecs_core::prelude::*;
use ecs_core::{EndOfGroup, Observer, QueryFilter};

use super::data::{
    Ball, Calm, Chases, Flare, Grave, Motor, Number, Ping, Rail, Spark, Switch, Tag, Team, Total, Value,
};
use super::notes::{Fact, Notebook, note};
use super::{Menu, mix};

/// A writer of the member `M`. It learns of `Rival` by a second query, for to name it in the first would tolerate it.
#[system(for_each, filter = (FilterWriteGroup, With<M>))]
fn take_over<const W: u8, M: Component, Rival: Component>(
    entity: Entity,
    written: &mut Value<W>,
    rivals: Query<Entity, With<Rival>>,
    notebook: Notebook,
) {
    written.0 = mix(written.0, std::any::type_name::<M>().len() as u64);
    if rivals.contains(entity) {
        notebook.note(Fact::WroteWhereMembersMeet, entity, written.0);
    }
}

#[system(for_each, filter = F)]
fn glow<F: QueryFilter + 'static>(entity: Entity, spark: &mut Spark, read: &Value<0>, notebook: Notebook) {
    if read.0.is_multiple_of(3) {
        spark.0 = mix(spark.0, read.0);
        notebook.note(Fact::SparseWritten, entity, spark.0);
    }
}

#[system(for_each)]
fn bounce(entity: Entity, ball: &mut Ball, written: &mut Value<2>, spark: Option<&Spark>, notebook: Notebook) {
    if written.0.is_multiple_of(4) {
        *ball = Ball(mix(ball.number(), spark.map_or(1, Spark::number)) as u32, ball.1 + 0.1);
        notebook.note(Fact::SplitWritten, entity, ball.number());
    }
    written.0 = mix(written.0, ball.number());
}

/// Writes single rows, so that most chunks stay as they were.
#[system]
fn nudge(mut calm: Query<(Entity, &mut Calm)>, mut balls: Query<CopiedMut<Ball>>, total: Res<Total<0>>, rng: Rng) {
    let (entities, mut rng) = (Vec::from_iter(calm.iter().map(|(entity, _)| entity)), rng.fork(total.0));
    for _ in 0..3 {
        let Some(&entity) = rng.pick(&entities) else { return };
        // Of few values, so that some are written as they were, and some change back.
        calm.get_mut(entity).unwrap().1.0 = rng.range(0..4);
        if let Some(mut ball) = balls.get_mut(entity) {
            ball.0 = rng.range(0..4);
        }
    }
}

#[system(for_each)]
fn refit<P: PlaybackPoint>(entity: Entity, _: &Value<0>, total: Res<Total<0>>, rng: Rng, mut commands: Commands<P>) {
    let mut rng = rng.fork(total.0);
    match rng.range(0..150) {
        0..3 => commands.insert(entity, Spark(rng.range(0..4))),
        3..6 => commands.remove::<Spark>(entity),
        6 => commands.insert(entity, Motor),
        7 => commands.remove::<(Motor, Ball)>(entity),
        8 => commands.insert(entity, Flare),
        9 => commands.remove::<(Flare, Calm)>(entity),
        10 => commands.insert(entity, Rail),
        11 => commands.remove::<Rail>(entity),
        12 => commands.insert(entity, Team(rng.range(0..3))),
        13 => commands.insert(entity, Calm(rng.range(0..4))),
        14 => commands.insert(entity, Disabled),
        15 => commands.despawn(entity),
        _ => {}
    }
}

#[system(for_each, filter = With<Disabled>)]
fn wake(entity: Entity, mut rng: Rng, mut commands: Commands) {
    if rng.chance(0.4) {
        commands.remove::<Disabled>(entity);
    }
}

#[system(for_each, filter = With<Despawned>)]
fn bury(entity: Entity, grave: &mut Grave, notebook: Notebook, mut commands: Commands) {
    grave.0 += 1;
    if grave.0.is_multiple_of(3) {
        notebook.note(Fact::CleanedUp, entity, grave.0);
        commands.remove::<Grave>(entity);
    }
}

/// Its hooks write to the game, so their order counts too.
fn observer<T: Number>() -> Observer<T> {
    let hook = |fact: Fact| {
        move |mut hook: Hook| {
            let entity = hook.entity();
            let number = hook.world().get::<T>(entity).unwrap().number();
            note(hook.world(), fact, entity, number);
            hook.queue(move |world| {
                let total = world.resource_mut::<Total<1>>().unwrap();
                total.0 = mix(total.0, number ^ entity.to_bits());
                world.send_event(Ping(entity));
            });
        }
    };
    Observer::new()
        .on_add(hook(Fact::ObservedAdd))
        .on_replace(hook(Fact::ObservedReplace))
        .on_remove(hook(Fact::ObservedRemove))
}

pub fn observe(world: &mut World) {
    world.add_observer(observer::<Spark>());
    world.add_observer(observer::<Chases>());
    world.add_observer(Observer::<Motor>::new().on_add(|hook| {
        // Nothing gives a `Motor` together with a `Ball`.
        if hook.world().read::<Ball>(hook.entity()).unwrap() == Ball::default() {
            note(hook.world(), Fact::RequiredPartCame, hook.entity(), 0);
        }
    }));
}

pub const MENU: Menu = &[
    take_over::<0, Tag, Rail>,
    take_over::<0, Rail, Tag>,
    take_over::<1, Switch, Rail>,
    take_over::<1, Rail, Switch>,
    glow::<()>,
    glow::<Without<Flare>>,
    bounce,
    nudge,
    refit::<EndOfGroup>,
    refit::<BeginSimulation>,
    wake,
    bury,
    bury,
];

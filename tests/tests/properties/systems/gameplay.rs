//! Systems and observers for states, timers, delayed commands, tasks, scenes and events.

use ecs_core::prelude::*;
use ecs_core::save::Scene;
use ecs_core::state::{Scoped, State};
use ecs_core::task::{Task, TaskInput, Tasks};
use ecs_core::{Observer, Result};

use super::data::{
    Calm, Chases, Errand, Fuse, Input, Late, Mode, Motor, Order, Ping, Spark, Switch, TYPES, Total, Value, millis,
};
use super::notes::{Fact, Notebook, note};
use super::{Menu, mix};

/// Brings the host's input into the game, so that a wrong guess changes all that follows.
#[system(group = Initialization, first)]
fn steer(
    input: Res<Input>,
    mut orders: EventReader<Order>,
    mut total: ResMut<Total<0>>,
    mut mode: ResMut<State<Mode>>,
) {
    total.0 = mix(total.0, input.keys);
    for order in orders.read() {
        mode.set(if order.0.is_multiple_of(2) { Mode::Day } else { Mode::Night });
    }
}

#[system]
fn turn(total: Res<Total<1>>, mut mode: ResMut<State<Mode>>, mut turns: Local<u64>) {
    *turns = mix(*turns, total.0 | 1);
    if turns.is_multiple_of(4) {
        let other = if *mode.get() == Mode::Day { Mode::Night } else { Mode::Day };
        mode.set(other);
    }
}

#[system]
fn announce(#[arg] fact: Fact, mode: Res<State<Mode>>, notebook: Notebook) {
    notebook.note(fact, Entity::DANGLING, *mode.get() as u64);
}

const CAMP: &str = r#"(
    prefabs: [(
        name: "cart",
        components: { "value 0": 1, "calm": 1, "motor": (), "spark": 2, "chases": "wheel" },
        children: [(name: "wheel", components: { "value 0": 2, "calm": 2, "inherited": 0, "likes": [("cart", 3)] })],
    )],
    entities: [
        (name: "guard", prefab: "cart", components: { "value 1": 4, "switch": (), "rail": () }, off: ["switch"]),
        (components: { "value 0": 5, "value 2": 6, "tether": "guard/wheel", "fuse": (every: 0.03), "team": 1 }),
    ],
)"#;

#[system]
fn pitch_camp(world: &mut World) -> Result {
    let mode = *world.resource::<State<Mode>>().unwrap().get();
    let camp = world.spawn_scene(&Scene::new("camp.ron", CAMP)?, &TYPES)?;
    let guard = camp.find("guard")?;
    note(world, Fact::SceneSpawned, guard, 0);
    world.insert(guard, Scoped(mode))
}

#[system(for_each, filter = (With<Prefab>, With<Motor>))]
fn copy(prefab: Entity, mode: Res<State<Mode>>, mut rng: Rng, notebook: Notebook, mut commands: Commands) {
    match rng.range(0..4) {
        0 => commands.after(millis(rng.range(0..80))).instantiate_with(prefab, Late(0)),
        1 => {
            commands.instantiate_with(prefab, Scoped(*mode.get()));
            notebook.note(Fact::PrefabCopied, prefab, 0);
        }
        _ => {}
    }
}

#[system(for_each)]
fn burn(entity: Entity, fuse: &mut Fuse, time: Time, notebook: Notebook, mut pings: EventWriter<Ping>) {
    if let times @ 1.. = fuse.0.tick(time.delta()) {
        notebook.note(Fact::TimerFinished, entity, mix(times, fuse.0.remaining().as_nanos() as u64));
        pings.send(Ping(entity));
    }
}

#[system]
fn listen(mut pings: EventReader<Ping>, mut values: Query<&mut Value<1>>, notebook: Notebook) {
    // It leaves some unread, so that its place is part of the game.
    for (place, ping) in pings.read().take(20).enumerate() {
        values.get_mut(ping.0).into_iter().for_each(|value| value.0 = mix(value.0, place as u64));
        notebook.note(Fact::EventRead, ping.0, place as u64);
    }
}

/// By the time that these play, their entities may be dead and their state over.
#[system]
fn postpone(
    all: Query<(Entity, Has<Switch>), With<Value<0>>>,
    (total, mode): (Res<Total<0>>, Res<State<Mode>>),
    rng: Rng,
    mut commands: Commands,
) {
    let (all, mut rng) = (Vec::from_iter(&all), rng.fork(total.0));
    for _ in 0..6 {
        let (Some(&(entity, has_switch)), Some(&(other, _))) = (rng.pick(&all), rng.pick(&all)) else { return };
        let mut later = commands.after(millis(rng.range(0..120)));
        match rng.range(0..6) {
            0 => later.spawn((Late(rng.u64()), Value::<0>(1), Calm(1), Scoped(*mode.get()))),
            1 => later.spawn((Late(rng.u64()), Value::<0>(2), Parent(other))),
            2 => later.insert(entity, (Late(rng.u64()), Chases(other), Motor)),
            3 => later.remove::<(Late, Spark)>(entity),
            4 if has_switch => later.set_enabled::<Switch>(entity, false),
            _ => later.despawn(entity),
        }
    }
}

impl TaskInput for Errand {
    type Output = u64;

    fn run(&self) -> u64 {
        (0..100).fold(self.0 ^ self.1.to_bits(), mix)
    }
}

/// Starts tasks too, so that none lacks a receiver. One of them has a placeholder in its input.
#[system(for_each)]
fn run_errands(
    entity: Entity,
    written: &mut Value<0>,
    task: Option<&Task<Errand>>,
    tasks: Tasks,
    time: Time,
    notebook: Notebook,
    mut commands: Commands,
) -> Result {
    let dice = mix(written.0, time.tick());
    let start = |about: Entity| tasks.start(Errand(dice, about), time.tick() + (dice >> 32) % 4);
    match task.map(|task| tasks.result(task)).transpose()? {
        None if dice.is_multiple_of(100) => {
            let runner = commands.spawn(Value::<0>(dice));
            commands.insert(entity, start(runner.placeholder()));
        }
        None if dice % 100 < 4 => commands.insert(entity, start(entity)),
        None => {}
        Some(None) => notebook.note(Fact::TaskWaiting, entity, 0),
        Some(Some(&result)) => {
            written.0 = result;
            notebook.note(Fact::TaskArrived, entity, result);
            commands.remove::<Task<Errand>>(entity);
        }
    }
    Ok(())
}

/// What every game has.
pub fn install(world: &mut World, schedule: &mut Schedule) {
    schedule.add(steer).on_enter(Mode::Night, pitch_camp);
    for mode in [Mode::Day, Mode::Night] {
        schedule.on_enter(mode, announce(Fact::StateEntered).named(format!("enter {mode:?}")));
        schedule.on_exit(mode, announce(Fact::StateLeft).named(format!("leave {mode:?}")));
    }
    world.add_observer(Observer::<Late>::new().on_add(|hook| {
        note(hook.world(), Fact::DelayPlayed, hook.entity(), hook.world().time().elapsed().as_nanos() as u64);
    }));
    world.add_observer(Observer::<Scoped<Mode>>::new().on_remove(|hook| {
        note(hook.world(), Fact::ScopeEnded, hook.entity(), 0);
    }));
}

pub const MENU: Menu = &[turn, pitch_camp, copy, burn, burn, listen, postpone, postpone, run_errands, run_errands];

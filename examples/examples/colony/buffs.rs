//! A buff is a child of the entity that it acts on, and is despawned after a while.

use std::time::Duration;

use ecs_core::{Result, Timer, app::App, prelude::*};
use serde::{Deserialize, Serialize};

use crate::combat::{self, Bonus, Damage};
use crate::phase::{Act, Resolve, Think};
use crate::view::Sprite;

#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Grants(pub Bonus);

/// Damage at intervals, or healing if it is negative.
#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Pulse(pub Timer, pub i32);

#[derive(Component, Clone, Serialize, Deserialize)]
struct Venomous;

/// On the victim itself, for it comes and goes with every blow.
#[derive(Component, Clone, Serialize, Deserialize)]
#[component(sparse)]
pub struct Flinching(Timer);

/// Spawns the buff with an icon under it, and a glow under that.
pub fn apply(commands: &mut Commands, host: Entity, icon: char, lasts: Duration, effect: impl Bundle) {
    let buff = commands.spawn((Parent(host), effect));
    let icon = commands.spawn((Parent(buff.placeholder()), Sprite(icon)));
    commands.spawn((Parent(icon.placeholder()), Sprite('.')));
    commands.after(lasts).despawn(buff);
}

#[system(group = Think)]
fn grant(buffs: Query<(&Parent, &Grants)>, mut hosts: Query<&mut Bonus>) {
    for (host, grants) in &buffs {
        hosts.get_mut(host.0).into_iter().for_each(|bonus| bonus.add(grants.0));
    }
}

#[system(for_each, group = Act)]
fn pulse(pulse: &mut Pulse, host: &Parent, time: Time, mut damage: EventWriter<Damage>) {
    for _ in 0..pulse.0.tick(time.delta()) {
        damage.send(Damage { victim: host.0, by: None, amount: pulse.1 });
    }
}

#[system(for_each, group = Act)]
fn recover(entity: Entity, flinching: &mut Flinching, time: Time, mut commands: Commands) {
    if flinching.0.tick(time.delta()) > 0 {
        commands.remove::<Flinching>(entity);
    }
}

#[system(group = Resolve, after = combat::suffer)]
fn on_hit(mut damage: EventReader<Damage>, venomous: Query<(), With<Venomous>>, mut commands: Commands) {
    for (victim, attacker) in damage.read().filter_map(|hit| Some((hit.victim, hit.by?))) {
        commands.insert(victim, Flinching(Timer::after(Duration::from_millis(200))));
        if venomous.contains(attacker) {
            let venom = Pulse(Timer::every(Duration::from_millis(500)), 1);
            apply(&mut commands, victim, '!', Duration::from_millis(2100), venom);
        }
    }
}

pub fn plugin(app: &mut App) -> Result {
    app.needs((combat::plugin, crate::view::plugin))?;
    app.name_types(|types| types.component::<Grants>("grants").component::<Pulse>("pulse"));
    app.name_types(|types| types.component::<Venomous>("venomous").component::<Flinching>("flinching"));
    app.schedule.add((grant, pulse, recover, on_hit));
    Ok(())
}

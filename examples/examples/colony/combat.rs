//! Health, targets, blows and death.

use ecs_core::relationship::Target;
use ecs_core::{Result, Timer, app::App, prelude::*};
use serde::{Deserialize, Serialize};

use crate::phase::{Act, Mourn, Resolve, Think};
use crate::space::{self, Cell};

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[require(Bonus)]
pub struct Health {
    pub now: i32,
    pub most: i32,
}

/// What equipment and buffs add. It is cleared in each frame, and other plugins add to it in `Think`.
#[derive(Component, Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Bonus {
    pub power: i32,
    pub armour: i32,
}

impl Bonus {
    pub fn add(&mut self, other: Self) {
        *self = Self { power: self.power + other.power, armour: self.armour + other.armour };
    }
}

#[derive(Component, Clone, Serialize, Deserialize)]
struct Attack {
    power: i32,
    swing: Timer,
}

#[derive(Component, Clone, Serialize, Deserialize)]
#[component(sparse)]
#[relationship]
pub struct Targets(pub Entity);

#[derive(Event, Clone, Serialize, Deserialize)]
pub struct Damage {
    pub victim: Entity,
    pub by: Option<Entity>,
    pub amount: i32,
}

#[derive(Event, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Died(pub Entity);

#[system(for_each, group = Think, first)]
fn clear_bonus(bonus: &mut Bonus) {
    *bonus = Bonus::default();
}

#[system(for_each, group = Act)]
fn swing(
    (entity, cell, bonus, attack): (Entity, &Cell, &Bonus, &mut Attack),
    victim: Target<Targets, (Entity, &Cell, &Bonus)>,
    time: Time,
    mut rng: Rng,
    mut damage: EventWriter<Damage>,
) {
    let Some((victim, _, defence)) = victim.get().filter(|victim| cell.distance(*victim.1) <= 1) else { return };
    for _ in 0..attack.swing.tick(time.delta()) {
        let amount = (attack.power + bonus.power + rng.range(0..=2) - defence.armour).max(1);
        damage.send(Damage { victim, by: Some(entity), amount });
    }
}

#[system(group = Resolve)]
pub fn suffer(mut damage: EventReader<Damage>, mut units: Query<&mut Health>, mut deaths: EventWriter<Died>) {
    for hit in damage.read() {
        if let Some(health) = units.get_mut(hit.victim).filter(|health| health.now > 0) {
            health.now = (health.now - hit.amount).min(health.most);
            deaths.send_batch((health.now <= 0).then_some(Died(hit.victim)));
        }
    }
}

#[system(group = Mourn, last)]
fn bury(mut deaths: EventReader<Died>, mut commands: Commands) {
    commands.despawn_batch(deaths.read().map(|death| death.0));
}

pub fn plugin(app: &mut App) -> Result {
    app.needs(space::plugin)?;
    app.name_types(|types| types.component::<Health>("health").component::<Bonus>("bonus").event::<Died>("died"));
    app.name_types(|types| types.component::<Attack>("attack").component::<Targets>("targets").event::<Damage>("hit"));
    app.schedule.add((clear_bonus, swing, suffer, bury));
    Ok(())
}

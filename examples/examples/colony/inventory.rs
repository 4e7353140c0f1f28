//! Items lie on the ground or are children of their owner. The best of each slot is worn; the dead drop what is not bound.

use std::collections::BTreeMap;

use ecs_core::{Result, app::App, change::Index, prelude::*, state::Scoped};
use serde::{Deserialize, Serialize};

use crate::combat::{self, Bonus, Died};
use crate::phase::{Act, Mourn, Screen, Think};
use crate::space::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Slot {
    Hand,
    Chest,
}

#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Item {
    slot: Slot,
    gives: Bonus,
    #[serde(default)]
    bound: bool,
}

#[derive(Component, Clone, Serialize, Deserialize)]
#[require(Equipment)]
pub struct Pack {
    room: usize,
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
pub struct Equipment(pub BTreeMap<Slot, Entity>);

#[derive(SystemParam)]
struct Belongings<'w>(Hierarchy<'w>, Query<'w, (Entity, &'static Item)>);

impl Belongings<'_> {
    fn of(&self, owner: Entity) -> impl Iterator<Item = (Entity, &Item)> {
        self.0.children(owner).filter_map(|child| self.1.get(child))
    }
}

#[system(group = Act)]
fn pick_up(
    loose: Query<(Entity, &Cell), With<Item>>,
    (packs, belongings, cells): (Query<&Pack>, Belongings, Index<Cell>),
    mut commands: Commands,
) {
    let mut served = Vec::new();
    for (item, cell) in &loose {
        let has_room = |who| packs.get(who).is_some_and(|pack| belongings.of(who).count() < pack.room);
        if let Some(&taker) = cells.get(cell).iter().find(|&&who| !served.contains(&who) && has_room(who)) {
            served.push(taker);
            commands.remove::<Cell>(item);
            commands.set_parent(item, taker);
        }
    }
}

#[system(for_each, group = Think)]
fn wear(owner: Entity, equipment: &mut Equipment, bonus: &mut Bonus, belongings: Belongings) {
    let mut ranked: Vec<_> = belongings.of(owner).collect();
    ranked.sort_by_key(|(_, item)| item.gives.power + item.gives.armour);
    equipment.0 = ranked.iter().map(|(entity, item)| (item.slot, *entity)).collect();
    ranked.iter().filter(|(entity, item)| equipment.0[&item.slot] == *entity).for_each(|worn| bonus.add(worn.1.gives));
}

#[system(group = Mourn)]
fn drop_loot(mut deaths: EventReader<Died>, places: Query<&Cell>, belongings: Belongings, mut commands: Commands) {
    for (owner, &cell) in deaths.read().filter_map(|death| Some((death.0, places.get(death.0)?))) {
        for (item, _) in belongings.of(owner).filter(|(_, item)| !item.bound) {
            commands.remove_parent(item);
            commands.insert(item, (cell, Scoped(Screen::Level)));
        }
    }
}

pub fn plugin(app: &mut App) -> Result {
    app.needs(combat::plugin)?;
    app.name_types(|types| types.component::<Item>("item").component::<Pack>("pack").component::<Equipment>("worn"));
    app.schedule.add((wear, pick_up, drop_loot));
    Ok(())
}

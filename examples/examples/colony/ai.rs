//! Choosing what to do, and finding the way there in the background.

use std::collections::{BTreeMap, VecDeque};

use ecs_core::task::{Task, TaskInput, Tasks};
use ecs_core::{Result, Timer, app::App, change::Index, prelude::*};
use serde::{Deserialize, Serialize};

use crate::combat::Targets;
use crate::inventory::{self, Item, Pack};
use crate::phase::Think;
use crate::social::{self, Society};
use crate::space::{Cell, Map, Route};

const FRAMES_FOR_A_PATH: u64 = 4;

#[derive(Component, Clone, Serialize, Deserialize)]
struct Brain {
    think: Timer,
    sight: i32,
    /// Where to go when there is nothing else to do.
    home: Entity,
}

#[derive(Component, Clone, Serialize, Deserialize)]
pub struct FindPath {
    map: Map,
    from: Cell,
    to: Cell,
}

impl TaskInput for FindPath {
    type Output = Vec<Cell>;

    fn run(&self) -> Vec<Cell> {
        let (mut came_from, mut frontier) = (BTreeMap::from([(self.from, self.from)]), VecDeque::from([self.from]));
        while let Some(cell) = frontier.pop_front().filter(|&cell| cell != self.to) {
            for next in cell.around(1).filter(|&next| self.map.is_open(next)) {
                came_from.entry(next).or_insert_with(|| {
                    frontier.push_back(next);
                    cell
                });
            }
        }
        let end = came_from.contains_key(&self.to).then_some(self.to);
        std::iter::successors(end, |cell| Some(came_from[cell])).take_while(|&cell| cell != self.from).collect()
    }
}

#[derive(SystemParam)]
struct Senses<'w> {
    society: Society<'w>,
    loot: Query<'w, (), With<Item>>,
    places: Query<'w, &'static Cell>,
    cells: Index<'w, Cell>,
    map: Single<'w, &'static Map>,
}

#[system(for_each, group = Think, filter = Without<Task<FindPath>>)]
fn decide(
    (entity, &from, brain, route, pack): (Entity, &Cell, &mut Brain, &Route, Option<&Pack>),
    senses: Senses,
    tasks: Tasks,
    time: Time,
    mut commands: Commands,
) {
    if brain.think.tick(time.delta()) == 0 {
        return;
    }
    let in_sight = || from.around(brain.sight).flat_map(|cell| senses.cells.get(&cell).iter().copied());
    let enemy = in_sight().find(|&other| senses.society.are_enemies(entity, other));
    match enemy {
        Some(enemy) => commands.insert(entity, Targets(enemy)),
        None => commands.remove::<Targets>(entity),
    }
    let prize = || in_sight().find(|&other| pack.is_some() && senses.loot.contains(other));
    let Some(&to) = senses.places.get(enemy.or_else(prize).unwrap_or(brain.home)) else { return };
    if to != from && route.0.first() != Some(&to) {
        let path = FindPath { map: Map::clone(&senses.map), from, to };
        commands.insert(entity, tasks.start(path, time.tick() + FRAMES_FOR_A_PATH));
    }
}

#[system(for_each, group = Think)]
fn receive(entity: Entity, task: &Task<FindPath>, route: &mut Route, tasks: Tasks, mut commands: Commands) -> Result {
    if let Some(path) = tasks.result(task)? {
        route.0.clone_from(path);
        commands.remove::<Task<FindPath>>(entity);
    }
    Ok(())
}

pub fn plugin(app: &mut App) -> Result {
    app.needs((inventory::plugin, social::plugin))?;
    app.name_types(|types| types.component::<Brain>("brain").component::<Task<FindPath>>("path_task"));
    app.schedule.add((receive, decide));
    Ok(())
}

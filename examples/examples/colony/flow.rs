//! Menu, play, pause and game over, and the player's input.

use std::time::Duration;

use ecs_core::change::{Index, IndexKey};
use ecs_core::state::{Scoped, State, StateValue};
use ecs_core::{Result, Timer, app::App, hierarchy::Names, prelude::*};
use serde::{Deserialize, Serialize};

use crate::buffs::{self, Pulse};
use crate::combat::{Died, Health};
use crate::phase::{Clock, Mourn, Screen, Think};
use crate::view::Sprite;

/// What input calls a unit.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NetId(pub u32);

impl IndexKey for NetId {
    type Component = Self;

    fn key(id: &Self) -> Self {
        *id
    }
}

#[derive(Event, Clone, Copy, Serialize, Deserialize)]
pub enum Input {
    Confirm,
    Pause,
    Quit,
    Heal(NetId),
}

#[derive(Resource, Clone, Default, Debug, Serialize, Deserialize)]
pub struct Record {
    pub games: u32,
    pub deaths: u32,
    pub heals: u32,
}

#[system]
fn panel<S: StateValue>(#[arg] scope: S, #[arg] text: &'static str, mut commands: Commands) {
    let panel = commands.spawn(Scoped(scope)).placeholder();
    commands.spawn_batch(text.chars().map(|letter| (Parent(panel), Sprite(letter))));
}

#[system]
fn stop_time(#[arg] is_paused: bool, world: &mut World) {
    world.time_mut().set_paused(is_paused);
}

#[system(group = Initialization)]
fn navigate(mut input: EventReader<Input>, mut screen: ResMut<State<Screen>>, mut clock: ResMut<State<Clock>>) {
    for input in input.read() {
        match (screen.get(), clock.get(), input) {
            (Screen::Menu, _, Input::Confirm) => screen.set(Screen::Level),
            (Screen::GameOver, _, Input::Confirm) | (_, Clock::Paused, Input::Quit) => screen.set(Screen::Menu),
            (Screen::Level, Clock::Running, Input::Pause) => clock.set(Clock::Paused),
            (Screen::Level, Clock::Paused, Input::Pause) => clock.set(Clock::Running),
            _ => {}
        }
    }
}

#[system(group = Think)]
fn issue_ids(new: Query<Entity, (With<Health>, Without<NetId>)>, mut issued: Local<u32>, mut commands: Commands) {
    commands.insert_batch(new.iter().zip((*issued + 1..).map(NetId)));
    *issued += new.count() as u32;
}

#[system(group = Think)]
fn heal(mut input: EventReader<Input>, ids: Index<NetId>, mut record: ResMut<Record>, mut commands: Commands) {
    let orders = input.read().filter_map(|input| if let Input::Heal(id) = input { Some(id) } else { None });
    for &unit in orders.flat_map(|id| ids.get(id)) {
        record.heals += 1;
        let cure = Pulse(Timer::every(Duration::from_millis(250)), -1);
        buffs::apply(&mut commands, unit, '+', Duration::from_millis(4100), cure);
    }
}

#[system(group = Mourn)]
fn judge(mut deaths: EventReader<Died>, names: Names, mut screen: ResMut<State<Screen>>, mut record: ResMut<Record>) {
    record.deaths += deaths.read().count() as u32;
    if names.find("hearth").is_err() {
        screen.set(Screen::GameOver);
    }
}

#[system]
fn end_game(mut record: ResMut<Record>, mut clock: ResMut<State<Clock>>) {
    record.games += 1;
    clock.set(Clock::Running);
}

pub fn plugin(app: &mut App) -> Result {
    app.needs(buffs::plugin)?;
    app.world.insert_resource(Record::default());
    app.name_types(|types| types.resource::<Record>("record").component::<NetId>("net_id").event::<Input>("input"));
    app.name_types(|types| types.resource::<State<Screen>>("screen").component::<Scoped<Screen>>("on_screen"));
    app.name_types(|types| types.resource::<State<Clock>>("clock").component::<Scoped<Clock>>("on_clock"));
    app.schedule.add_state(Screen::Menu).add_state(Clock::Running).add((navigate, issue_ids, heal, judge));
    app.schedule.on_enter(Screen::Menu, panel(Screen::Menu, "START")).on_exit(Screen::Level, end_game);
    app.schedule.on_enter(Screen::GameOver, panel(Screen::GameOver, "THE END"));
    app.schedule.on_enter(Clock::Paused, (panel(Clock::Paused, "PAUSED"), stop_time(true)));
    app.schedule.on_exit(Clock::Paused, stop_time(false));
    Ok(())
}

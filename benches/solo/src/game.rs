//! What states, delayed commands and scenes cost.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bench_harness::{Case, Digest, interleave, process, report};
use ecs_core::prelude::*;
use ecs_core::save::{SaveTypes, Scene};
use ecs_core::state::State;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Result, checked};

const SYSTEMS: u32 = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Screen {
    Menu,
    Level,
}

#[derive(Component, Clone, Serialize, Deserialize)]
struct Count(u32);

#[derive(Event)]
struct Key;

#[system(for_each)]
fn count_up(count: &mut Count) {
    count.0 = count.0.wrapping_add(1);
}

#[system]
fn read_keys(_keys: EventReader<Key>) {}

/// A world of one entity, and a schedule of systems that count on it.
fn game(place: fn(System) -> System) -> (World, Schedule) {
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    world.spawn(Count(0));
    (0..SYSTEMS).for_each(|number| _ = schedule.add(place(count_up.named(number.to_string()))));
    (world, schedule)
}

/// The case of one frame, if each system runs once in it.
fn frame(game: (World, Schedule), before: fn(&mut World)) -> Result<Case> {
    let count = |world: &World| world.query::<&Count>().iter().map(|count| count.0).sum::<u32>();
    let run = move |(world, schedule): &mut (World, Schedule)| {
        before(world);
        schedule.run(world).unwrap();
    };
    let counted = move |game: &mut (World, Schedule)| {
        let earlier = count(&game.0);
        run(game);
        Digest::of(count(&game.0).wrapping_sub(earlier))
    };
    checked(Case::repeated(game, run, counted), Digest::of(SYSTEMS))
}

fn with_states(idle: fn() -> System, idle_count: u32) -> (World, Schedule) {
    let (world, mut schedule) = game(|system| system.in_state(Screen::Level));
    schedule.add_state(Screen::Level).on_enter(Screen::Level, read_keys).on_exit(Screen::Level, read_keys);
    (0..idle_count).for_each(|number| _ = schedule.add(idle().named(format!("menu {number}")).in_state(Screen::Menu)));
    (world, schedule)
}

fn with_delayed(count: u32) -> Result<(World, Schedule)> {
    let (mut world, schedule) = game(|system| system);
    let targets = world.spawn_batch((0..1_000_000).map(|_| ()));
    world.with_commands(|_, commands| delay_despawns(commands, &targets[..count as usize], YEARS))?;
    Ok((world, schedule))
}

const YEARS: Duration = Duration::from_secs(1 << 27);

/// Each is due at another time, which is the dearest case.
fn delay_despawns(mut commands: Commands, targets: &[Entity], delay: Duration) {
    (0..)
        .zip(targets)
        .for_each(|(number, &target)| commands.after(delay + Duration::from_nanos(number)).despawn(target));
}

pub fn frames(rounds: usize) -> Result<String> {
    fn switch(world: &mut World) {
        if let Some(screen) = world.resource_mut::<State<Screen>>() {
            screen.set(if *screen.get() == Screen::Menu { Screen::Level } else { Screen::Menu });
        }
    }
    let (titles, mut cases): (Vec<_>, Vec<_>) = [
        ("No states", frame(game(|system| system), |_| ())?),
        ("All in the current state", frame(with_states(count_up, 0), |_| ())?),
        ("Beside 100 more in another state", frame(with_states(count_up, SYSTEMS), |_| ())?),
        ("Beside 10 in another state that let events pass", frame(with_states(read_keys, 10), |_| ())?),
        ("With a change to a state that has 100 others", frame(with_states(count_up, SYSTEMS), switch)?),
        ("Among 1,000,000 entities", frame(with_delayed(0)?, |_| ())?),
        ("The same, and 1,000,000 delayed commands wait", frame(with_delayed(1_000_000)?, |_| ())?),
    ]
    .into_iter()
    .unzip();
    let (times, mut table) =
        (interleave(&mut cases, rounds), report::header(&["100 tiny systems", "A frame", "Ratio"]));
    for (title, time) in titles.into_iter().zip(&times) {
        table += &report::line(&[title, &report::time(*time), &report::ratio(time / times[0])]);
    }
    Ok(table)
}

pub fn delayed(rounds: usize) -> Result<String> {
    let filled = |count: u32| {
        let mut world = World::with_threads(1);
        let targets = world.spawn_batch((0..count).map(|_| ()));
        (world, targets)
    };
    let delay = |(world, targets): &mut (World, Vec<Entity>)| {
        world.with_commands(|_, commands| delay_despawns(commands, targets, Duration::ZERO)).unwrap();
    };
    let mut table = report::header(&["Delayed despawns", "Delaying and playing one", "Memory of one"]);
    for count in [10_000, 1_000_000] {
        let play = move |state: &mut (World, Vec<Entity>)| {
            delay(state);
            Schedule::new().run(&mut state.0).unwrap();
        };
        let case = Case::fresh(move || filled(count), play, |(world, _)| Digest::of(world.len() as u32));
        let time = interleave(&mut [checked(case, Digest::of(0_u32))?], rounds)[0];
        let mut state = filled(count);
        let before = process::allocated_bytes();
        delay(&mut state);
        state.0.shrink_to_fit();
        let bytes = grown(before, process::allocated_bytes(), count);
        table += &report::line(&[count.to_string(), report::time(time / f64::from(count)), bytes]);
    }
    Ok(table)
}

fn grown(before: Option<usize>, after: Option<usize>, count: u32) -> String {
    let grown = before.zip(after).map(|(before, after)| after.saturating_sub(before));
    grown.map_or("–".to_owned(), |bytes| report::bytes(bytes as f64 / f64::from(count)))
}

#[derive(Component, Serialize, Deserialize)]
struct Body {
    position: [f32; 3],
    mass: f32,
}

#[derive(Component, Serialize, Deserialize)]
struct Follows(Entity);

/// The last value of the scene. Reading it notes how much the loader holds by then.
#[derive(Component, Serialize)]
struct Probe;

static ALLOCATED_AT_PROBE: AtomicUsize = AtomicUsize::new(0);

impl<'de> Deserialize<'de> for Probe {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        ALLOCATED_AT_PROBE.store(process::allocated_bytes().unwrap_or(0), Relaxed);
        <()>::deserialize(deserializer).map(|()| Self)
    }
}

/// Half of the entities are children, and the others have a name and a reference.
fn scene_text(entities: u32) -> String {
    let pairs = entities / 2;
    let pair = |number: u32| {
        let (body, leader) = (format!("\"body\": (position: ({number}.5, 0, -3.25), mass: 80)"), number * 7 % pairs);
        format!(
            "    (name: \"unit {number}\", components: {{ {body}, \"follows\": \"unit {leader}\" }}, // a unit\n        children: [(components: {{ {body}, \"count\": {number} }})]),\n"
        )
    };
    format!("(entities: [\n{}    (components: {{ \"probe\": () }}),\n])", String::from_iter((0..pairs).map(pair)))
}

pub fn scenes(rounds: usize) -> Result<String> {
    let types = SaveTypes::new().component::<Body>("body").component::<Follows>("follows").component::<Count>("count");
    let types = types.component::<Probe>("probe");
    let mut table =
        report::header(&["Entities", "File", "Loading", "For each entity", "Memory for each, while loading"]);
    for entities in [1_000, 10_000, 100_000] {
        let (text, types) = (scene_text(entities), types.clone());
        let (size, scene) = (report::bytes(text.len() as f64), Scene::new("level.ron", text)?);
        let load = move |world: &mut World| drop(world.spawn_scene(&scene, &types).unwrap());
        let before = process::allocated_bytes();
        load(&mut World::with_threads(1));
        let memory = grown(before, before.map(|_| ALLOCATED_AT_PROBE.load(Relaxed)), entities);
        let case = Case::fresh(|| World::with_threads(1), load, |world| Digest::of(world.len() as u32));
        let time = interleave(&mut [checked(case, Digest::of(entities + 1))?], rounds)[0];
        let each = report::time(time / f64::from(entities));
        table += &report::line(&[entities.to_string(), size, report::time(time), each, memory]);
    }
    Ok(table)
}

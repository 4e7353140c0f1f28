//! Costs that must not grow with something else, or no faster than their job, each at a small size and at a large one.

use std::time::Duration;

use bench_harness::{Case, Digest, Threads, interleave, report};
use bench_ours::components::Health;
use bench_ours::{fragments, new_world};
use ecs_core::hierarchy::Propagate;
use ecs_core::inspect::Report;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};

use crate::{Result, checked};

/// What is timed, what grows, its two sizes, and the case for one of them.
type Line = (&'static str, &'static str, [u32; 2], fn(u32) -> Result<Case>);

const LINES: &[Line] = &[
    ("A paused frame", "Frames of waiting commands", [1, 3_600], paused_frame),
    ("A shared spawn and a look-up", "Archetypes", [10, 5_000], shared_spawn_and_look_up),
    ("A shared spawn and despawn", "Values that were once in use", [1, 5_000], shared_spawn_after_a_burst),
    ("A skipped command", "Systems that once skipped one", [1, 20_000], skipped_command),
    ("A frame with a new child", "Nodes in other trees", [1_000, 100_000], new_child),
    ("A rollback and a frame, among 5,000 tables", "Tables that the frame makes", [0, 1], rollback),
    ("A save of one entity", "Other entities", [10, 1_000_000], save_of_one),
    ("The end of a pause", "Frames whose waiting commands took a placeholder", [1_000, 10_000], end_of_a_pause),
    ("A load", "Shared values", [500, 5_000], load_shared_values),
    ("The first frame", "Systems with a start hook", [200, 2_000], first_frame_with_hooks),
    ("A frame with all systems on the pool", "Systems in a group, and as many after it", [100, 1_000], after_a_group),
    ("`Report::new`", "Playbacks", [200, 2_000], report_of_playbacks),
    ("A loop over 100,000 rows, half of them", "By a flag (0) or by their bits (1)", [0, 1], every_second_row),
];

pub fn run(rounds: usize) -> Result<String> {
    let mut table = report::header(&["Cost", "Beside", "Few", "Many", "Ratio"]);
    for &(title, axis, sizes, case) in LINES {
        let times = interleave(&mut [case(sizes[0])?, case(sizes[1])?], rounds);
        let [few, many] = [0, 1].map(|side| format!("{}: {}", sizes[side], report::time(times[side])));
        table += &report::line(&[title, axis, &few, &many, &report::ratio(times[1] / times[0])]);
    }
    Ok(table)
}

#[derive(Component, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[component(shared)]
struct Squad(u32);

#[derive(Component, Clone)]
struct Count(u32);

#[system]
fn idle() {}

#[system]
fn spawn_one(mut commands: Commands) {
    commands.spawn(());
}

#[system(for_each)]
fn count_up(count: &mut Count) {
    count.0 += 1;
}

/// The case, if the world has that many entities after two runs.
fn leaving(entities: u32, world: World, run: impl FnMut(&mut World) + 'static) -> Result<Case> {
    checked(Case::repeated(world, run, |world| Digest::of(world.len() as u32)), Digest::of(entities))
}

fn paused_frame(frames: u32) -> Result<Case> {
    #[system]
    fn wait_for_a_step(mut commands: Commands<BeginFixedStep>) {
        commands.spawn(());
    }

    #[system]
    fn play_at_once(mut commands: Commands) {
        commands.queue(|_| {});
    }

    let (mut world, mut waiting, mut schedule) = (new_world(Threads::One), Schedule::new(), Schedule::new());
    world.time_mut().set_delta(Duration::ZERO);
    waiting.add(wait_for_a_step);
    schedule.add(play_at_once);
    (0..frames).try_for_each(|_| waiting.run(&mut world))?;
    leaving(0, world, move |world| schedule.run(world).unwrap())
}

fn save_of_one(others: u32) -> Result<Case> {
    let (mut world, types) = (new_world(Threads::One), SaveTypes::new());
    let one = world.spawn(());
    world.spawn_batch((0..others).map(|_| ()));
    leaving(others + 1, world, move |world| drop(world.save_entities(&[one], &types, Format::Binary).unwrap()))
}

/// The time includes the paused frames.
fn end_of_a_pause(frames: u32) -> Result<Case> {
    #[system]
    fn order(mut commands: Commands<BeginFixedStep>) {
        let ship = commands.spawn(()).placeholder();
        commands.spawn(Parent(ship));
        commands.despawn(ship);
    }

    let mut schedule = Schedule::new();
    schedule.add(order);
    leaving(0, new_world(Threads::One), move |world| {
        for frame in 1..=frames {
            world.time_mut().set_paused(frame < frames);
            schedule.run(world).unwrap();
        }
    })
}

fn shared_spawn_and_look_up(archetypes: u32) -> Result<Case> {
    let mut world = fragments(archetypes, 1);
    world.spawn((Health(0.0), Squad(1)));
    leaving(archetypes + 1, world, |world| {
        let unit = world.spawn((Health(0.0), Squad(1)));
        assert!(world.query::<&Health>().contains(unit));
        world.despawn(unit).unwrap();
    })
}

fn shared_spawn_after_a_burst(values: u32) -> Result<Case> {
    let mut world = new_world(Threads::One);
    world.spawn_batch((0..values).map(Squad));
    world.clear();
    leaving(0, world, |world| {
        let unit = world.spawn(Squad(0));
        world.despawn(unit).unwrap();
    })
}

fn skipped_command(systems: u32) -> Result<Case> {
    #[system]
    fn kick(mut commands: Commands) {
        commands.despawn(Entity::DANGLING);
    }

    let (mut world, mut schedule) = (new_world(Threads::One), Schedule::new());
    (0..systems).try_for_each(|number| world.run_system(kick.named(number.to_string())))?;
    schedule.add(kick);
    leaving(0, world, move |world| schedule.run(world).unwrap())
}

fn new_child(nodes: u32) -> Result<Case> {
    #[system]
    fn measure_depth(mut walk: Propagate<(), Count>) {
        walk.run(|parent, ()| Count(parent.map_or(0, |parent| parent.0 + 1)));
    }

    let (mut world, mut schedule) = (new_world(Threads::One), Schedule::new());
    for _ in 0..nodes / 100 {
        let root = world.spawn(Count(0));
        world.spawn_batch(vec![(Count(0), Parent(root)); 99]);
    }
    let menu = world.spawn(());
    schedule.add(measure_depth);
    leaving(nodes + 1, world, move |world| {
        let child = world.spawn(Parent(menu));
        schedule.run(world).and_then(|()| world.despawn(child)).unwrap();
    })
}

fn rollback(new_tables: u32) -> Result<Case> {
    let (mut world, mut schedule) = (fragments(5_000, 1), Schedule::new());
    world.clear();
    world.spawn_batch((0..1_000).map(Count));
    (0..50).for_each(|number| _ = schedule.add(count_up.named(number.to_string())));
    let snapshot = world.snapshot(&mut schedule)?;
    leaving(1_000 + new_tables, world, move |world| {
        world.restore(&mut schedule, &snapshot).unwrap();
        (0..new_tables).for_each(|_| _ = world.spawn((Count(0), Health(0.0))));
        schedule.run(world).unwrap();
    })
}

fn load_shared_values(values: u32) -> Result<Case> {
    let (mut world, types) = (new_world(Threads::One), SaveTypes::new().component::<Squad>("squad"));
    world.spawn_batch((0..values).map(Squad));
    let save = world.save((), &types, Format::Binary)?;
    leaving(values, new_world(Threads::One), move |world| world.load((), &types, &save).unwrap())
}

fn first_frame_with_hooks(systems: u32) -> Result<Case> {
    let make = move || {
        let mut schedule = Schedule::new();
        (0..systems).for_each(|number| _ = schedule.add(idle.named(number.to_string()).on_start(spawn_one)));
        (new_world(Threads::One), schedule)
    };
    let run = |(world, schedule): &mut (World, Schedule)| schedule.run(world).unwrap();
    checked(Case::fresh(make, run, |(world, _)| Digest::of(world.len() as u32)), Digest::of(systems))
}

fn after_a_group(systems: u32) -> Result<Case> {
    #[derive(SystemGroup)]
    struct Early;

    let (mut world, mut schedule) = (new_world(Threads::Many), Schedule::new());
    world.options_mut().force_parallel = true;
    for number in 0..systems {
        schedule.add(idle.named(format!("early {number}")).in_group::<Early>());
        schedule.add(idle.named(format!("late {number}")).after_group::<Early>());
    }
    leaving(0, world, move |world| schedule.run(world).unwrap())
}

fn report_of_playbacks(playbacks: u32) -> Result<Case> {
    let (mut world, mut schedule) = (new_world(Threads::One), Schedule::new());
    (0..playbacks).for_each(|number| _ = schedule.add((spawn_one.named(number.to_string()), flush)));
    world.start_trace(1);
    schedule.run(&mut world)?;
    leaving(playbacks, world, move |world| _ = Report::new(&mut schedule, world).unwrap())
}

fn every_second_row(by_bits: u32) -> Result<Case> {
    #[derive(Component)]
    #[component(enableable)]
    struct Awake;

    #[derive(Component)]
    struct Flag(bool);

    #[system(for_each, filter = With<Awake>)]
    fn count_awake(count: &mut Count) {
        count.0 += 1;
    }

    #[system(for_each)]
    fn count_flagged(count: &mut Count, flag: &Flag) {
        if flag.0 {
            count.0 += 1;
        }
    }

    let (mut world, mut schedule) = (new_world(Threads::One), Schedule::new());
    let units = world.spawn_batch((0..100_000).map(|row| (Count(0), Awake, Flag(row % 2 == 1))));
    units.iter().step_by(2).try_for_each(|&unit| world.set_enabled::<Awake>(unit, false))?;
    schedule.add(if by_bits == 1 { count_awake() } else { count_flagged() });
    let total = |world: &mut World| Digest::of(world.query::<&Count>().iter().map(|count| count.0).sum());
    checked(Case::repeated(world, move |world| schedule.run(world).unwrap(), total), Digest::of(100_000))
}

/// A count, and no time: how many frames a system stays on one thread once it has turned heavy.
pub fn turning_heavy(_rounds: usize) -> Result<String> {
    #[derive(Resource)]
    struct Load(Duration, std::sync::Mutex<hashbrown::HashSet<std::thread::ThreadId>>);

    #[system(for_each)]
    fn work(_: &mut Count, load: Res<Load>) {
        if !load.0.is_zero() {
            std::thread::sleep(load.0);
            load.1.lock().unwrap().insert(std::thread::current().id());
        }
    }

    let mut table = report::header(&["Light frames before", "Heavy frames on one thread"]);
    for light_frames in [100, 120, 140] {
        let (mut world, mut schedule) = (new_world(Threads::Many), Schedule::new());
        world.spawn_batch((0..32).map(Count));
        schedule.add(work);
        let mut threads_in_frame = |micros| {
            world.insert_resource(Load(Duration::from_micros(micros), Default::default()));
            schedule.run(&mut world).unwrap();
            world.resource::<Load>().unwrap().1.lock().unwrap().len()
        };
        (0..light_frames).for_each(|_| _ = threads_in_frame(0));
        let alone = (0..200).take_while(|_| threads_in_frame(200) == 1).count();
        table += &report::line(&[light_frames.to_string(), alone.to_string()]);
    }
    Ok(table)
}

//! Systems in a save that have, or had, one name.

use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use serde::{Deserialize, Serialize};

#[derive(Resource, Default, Serialize, Deserialize)]
struct Seen(Vec<u32>);

#[system]
fn tally(mut total: Local<u32>, mut seen: ResMut<Seen>) {
    *total += 1;
    seen.0.push(*total);
}

fn new_world() -> World {
    let mut world = World::with_threads(1);
    world.insert_resource(Seen::default());
    world
}

fn take_seen(world: &mut World) -> Vec<u32> {
    std::mem::take(&mut world.resource_mut::<Seen>().unwrap().0)
}

fn types() -> SaveTypes {
    SaveTypes::new().resource::<Seen>("seen")
}

#[test]
fn save_of_format_1_tells_a_hook_from_a_system_of_the_same_function() {
    #[system]
    fn idle() {}

    let game = || {
        let mut schedule = Schedule::new();
        schedule.add(idle.on_start(tally)).add(tally);
        (new_world(), schedule)
    };
    let (mut world, mut schedule) = game();
    (0..3).for_each(|_| schedule.run(&mut world).unwrap());
    take_seen(&mut world);
    let save = String::from_utf8(world.save(&mut schedule, &types(), Format::Json).unwrap()).unwrap();
    // Format 1 has no key `hook`.
    let lines = Vec::from_iter(save.lines().filter(|line| !line.trim_start().starts_with("\"hook\":")));
    let old = lines.join("\n").replacen("\"version\": 2", "\"version\": 1", 1);

    let (mut world, mut schedule) = game();
    world.load(&mut schedule, &types(), old.as_bytes()).unwrap();
    schedule.run(&mut world).unwrap();
    assert_eq!(take_seen(&mut world), [4]);
}

#[test]
fn rule_to_rename_holds_when_another_schedule_had_the_new_name_already() {
    let game = |first_name: &'static str| {
        let (mut first, mut second) = (Schedule::new(), Schedule::new());
        first.add(tally.named(first_name));
        second.add(tally.named("count"));
        (new_world(), first, second)
    };
    let (mut world, mut first, mut second) = game("old count");
    (0..3).for_each(|_| first.run(&mut world).unwrap());
    second.run(&mut world).unwrap();
    take_seen(&mut world);
    let save = world.save([&mut first, &mut second], &types(), Format::Binary).unwrap();

    let (mut world, mut first, mut second) = game("count");
    world.load([&mut first, &mut second], &types().rename_system("old count", "count"), &save).unwrap();
    first.run(&mut world).unwrap();
    second.run(&mut world).unwrap();
    assert_eq!(take_seen(&mut world), [4, 2]);
}

#[test]
fn rule_to_rename_spares_a_new_reader_of_the_old_name_in_run_system() {
    #[derive(Event, Serialize, Deserialize)]
    struct Reward(u32);

    #[system]
    fn collect(mut rewards: EventReader<Reward>, mut seen: ResMut<Seen>) {
        seen.0.extend(rewards.read().map(|reward| reward.0));
    }

    let types = types().event::<Reward>("reward").rename_system("pay", "pay players");
    let mut world = new_world();
    world.send_event(Reward(100));
    world.run_system(collect.named("pay")).unwrap();
    world.run_system(collect.named("pay players")).unwrap();
    assert_eq!(take_seen(&mut world), [100, 100]);
    let save = world.save((), &types, Format::Binary).unwrap();
    world.load((), &types, &save).unwrap();
    world.run_system(collect.named("pay")).unwrap();
    assert_eq!(take_seen(&mut world), Vec::<u32>::new());
}

#[test]
fn rule_to_rename_a_system_spares_a_new_one_of_the_old_name() {
    #[system]
    fn count(#[arg] step: u32, mut total: Local<u32>, mut totals: Host<Vec<u32>>) {
        *total += step;
        totals.push(*total);
    }

    let types = SaveTypes::new().rename_system("spawn", "spawn enemies");
    let (mut world, mut schedule, mut totals) = (World::new(), Schedule::new(), Vec::<u32>::new());
    schedule.add((count(1).named("spawn enemies"), count(10).named("spawn")));
    schedule.run_with(&mut world, &mut totals).unwrap();
    let save = world.save(&mut schedule, &types, Format::Binary).unwrap();
    world.load(&mut schedule, &types, &save).unwrap();
    schedule.run_with(&mut world, &mut totals).unwrap();
    assert_eq!(totals, [1, 10, 2, 20]);
}

#[test]
fn first_hook_of_a_game_does_not_take_the_local_of_the_system_with_its_function() {
    #[system]
    fn idle() {}

    #[system]
    fn tally(mut total: Local<u32>, mut seen: Host<Vec<u32>>) {
        *total += 1;
        seen.push(*total);
    }

    let (mut world, mut schedule, mut seen) = (World::with_threads(1), Schedule::new(), Vec::<u32>::new());
    schedule.add((idle, tally));
    (0..3).for_each(|_| schedule.run_with(&mut world, &mut seen).unwrap());
    let save = world.save(&mut schedule, &SaveTypes::new(), Format::Binary).unwrap();

    let (mut world, mut schedule, mut seen) = (World::with_threads(1), Schedule::new(), Vec::<u32>::new());
    schedule.add(idle.on_start(tally)).add(tally);
    world.load(&mut schedule, &SaveTypes::new(), &save).unwrap();
    schedule.run_with(&mut world, &mut seen).unwrap();
    assert_eq!(seen, [1, 4]);
}

//! Random schedules give the result of the in-order run, however they are run.

use std::time::Duration;

use ecs_core::prelude::*;
use ecs_tests::Rendezvous;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::seeded;
use crate::systems::{Link, MENU, Switch, Tag, Total, Value, mix};

#[derive(Clone, Copy, Debug)]
struct Entry {
    system: usize,
    group: u8,
    has_condition: bool,
    follows_previous: bool,
}

fn entry() -> impl Strategy<Value = Entry> {
    let rarely = || proptest::bool::weighted(0.12);
    (0..MENU.len(), 0..12u8, rarely(), rarely()).prop_map(|(system, group, has_condition, follows_previous)| Entry {
        system,
        group,
        has_condition,
        follows_previous,
    })
}

#[derive(SystemGroup)]
struct Gated;

fn schedule(entries: &[Entry]) -> Schedule {
    let make = |index: usize| MENU[entries[index].system]().named(format!("system {index}"));
    let mut schedule = Schedule::new();
    for (index, entry) in entries.iter().enumerate() {
        let mut system = match entry.group {
            0 => make(index).in_group::<Initialization>(),
            1 => make(index).in_group::<FixedStep>(),
            2 => make(index).in_group::<Gated>(),
            3 => make(index).in_group::<Presentation>(),
            _ if entry.follows_previous && index > 0 && entries[index - 1].group > 3 => {
                make(index).after(make(index - 1))
            }
            _ => make(index),
        };
        if entry.has_condition {
            system = system.run_if(|total: Res<Total<1>>, time: Time| !mix(total.0, time.tick()).is_multiple_of(3));
        }
        schedule.add(system);
    }
    schedule.run_group_if::<Gated, _>(|total: Res<Total<0>>, time: Time| !mix(total.0, time.tick()).is_multiple_of(3));
    schedule
}

#[derive(Component)]
struct Witness;

/// Fails unless as many threads work as the rendezvous asks for.
#[system(for_each)]
fn witness(_: &Witness, rendezvous: Res<Rendezvous>) {
    rendezvous.meet();
}

fn populate(world: &mut World, sizes: [u64; 4]) {
    let values = |row: u64| (Value::<0>(mix(row, 1)), Value::<1>(mix(row, 2)), Value::<2>(mix(row, 3)));
    let targets = world.spawn_batch((0..=sizes[0]).map(values));
    let link = |row: u64| Link(targets[mix(row, 4) as usize % targets.len()]);
    world.spawn_batch((0..sizes[1]).map(|row| (values(row + 1000), Tag, link(row))));
    world.spawn_batch((0..sizes[2]).map(|row| (values(row + 2000), Switch)));
    world.spawn_batch((0..sizes[3]).map(|row| (Value::<0>(row), Value::<2>(row), link(row))));
    world.spawn_batch([Witness, Witness]);
    world.insert_resource(Total::<0>(0));
    world.insert_resource(Total::<1>(1));
    world.time_mut().set_delta(Duration::from_millis(25));
}

/// Every id and value, in the order of iteration.
fn state(world: &World) -> Vec<u64> {
    let mut state = vec![world.resource::<Total<0>>().unwrap().0, world.resource::<Total<1>>().unwrap().0];
    let query =
        world.query::<(Entity, Option<&Value<0>>, Option<&Value<1>>, Option<&Value<2>>, Option<&Link>, Has<Tag>)>();
    for (entity, first, second, third, link, has_tag) in &query {
        let switch = world.is_enabled::<Switch>(entity).map(u64::from);
        let parts =
            [first.map(|v| v.0), second.map(|v| v.0), third.map(|v| v.0), link.map(|link| link.0.to_bits()), switch];
        state.push(
            parts.into_iter().fold(mix(entity.to_bits(), has_tag.into()), |row, part| mix(row, part.unwrap_or(2))),
        );
    }
    state.extend(world.skipped_commands().map(|(_, count)| count));
    state
}

#[derive(Clone, Copy, Debug)]
struct Way {
    threads: usize,
    shuffle: Option<u64>,
    fusion: bool,
    dispatch: bool,
}

fn simulate(entries: &[Entry], sizes: [u64; 4], way: Way) -> Vec<u64> {
    let (mut world, mut schedule) = (World::with_threads(way.threads), schedule(entries));
    (world.options_mut().shuffle, world.options_mut().fusion) = (way.shuffle, way.fusion);
    world.insert_resource(Rendezvous::new(if way.shuffle.is_some() { way.threads.min(2) } else { 1 }));
    populate(&mut world, sizes);
    schedule.add(witness.in_group::<Presentation>());
    for _ in 0..5 {
        if way.dispatch { schedule.dispatch(&mut world) } else { schedule.run(&mut world) }.unwrap();
    }
    // Read before the jobs are completed, so that direct access has to wait for the right ones.
    let state = state(&world);
    world.complete_all().unwrap();
    state
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn every_way_of_running_gives_the_in_order_result(
        entries in vec(entry(), 2..14),
        sizes in proptest::array::uniform4(prop_oneof![1 => Just(0u64), 4 => 1..300u64]),
        seed in any::<u64>(),
    ) {
        let in_order = simulate(&entries, sizes, Way { threads: 1, shuffle: None, fusion: false, dispatch: false });
        for (threads, shuffle) in [(1, None), (2, None), (2, Some(seed)), (8, Some(seed))] {
            for dispatch in [false, true] {
                let way = Way { threads, shuffle, fusion: threads == 1 || seed % 4 != 0, dispatch };
                prop_assert!(simulate(&entries, sizes, way) == in_order, "{way:?}");
            }
        }
    }
}

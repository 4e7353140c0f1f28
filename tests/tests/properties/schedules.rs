//! Random schedules give the result of the in-order run, however they are run.

mod detours;
mod entries;
mod game;
mod view;
mod whole_games;

use ecs_core::prelude::*;
use ecs_tests::Rendezvous;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::seeded;
use crate::systems::data::{Link, Switch, Tag, Total, Value};
use crate::systems::mix;
use entries::{Entry, basic_entry, schedule};
use game::populate;

#[derive(Component)]
struct Witness;

/// Fails unless as many threads work as the rendezvous asks for.
#[system(for_each)]
fn witness(_: &Witness, rendezvous: Res<Rendezvous>) {
    rendezvous.meet();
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
    world.spawn_batch([Witness, Witness]);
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
        entries in vec(basic_entry(), 2..14),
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

use std::collections::HashMap;

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::snapshot::{StateHash, StateHasher};

use crate::assert_error;
use crate::game::{Blue, Hit, Input, Position, Red, Shield};

fn checksum_of(bundle: impl Bundle) -> u64 {
    let mut world = World::new();
    world.spawn(bundle);
    world.checksum().unwrap()
}

#[test]
fn each_kind_of_difference_is_named() {
    type Change = fn(&mut World, [Entity; 3]);
    let cases: [(Change, &str); 11] = [
        (
            |world, [_, b, _]| world.get_mut::<Position>(b).unwrap().1 = -0.0,
            "Position` of entity 1v1 has another value",
        ),
        (
            |world, [.., c]| world.set_enabled::<Shield>(c, false).unwrap(),
            "Shield` of entity 2v1 is switched on only in the first",
        ),
        (|world, [a, ..]| world.insert(a, Red).unwrap(), "Red` of entity 0v1 exists only in the second"),
        (|world, [_, b, _]| world.despawn(b).unwrap(), "entity 1v1 is alive only in the first"),
        (|world, _| _ = world.spawn(()), "entity 3v1 is alive only in the second"),
        (|world, _| world.insert_resource(Input(1)), "Input` has another value"),
        (|world, [a, ..]| world.send_event(Hit(a)), "the event `rollback::game::Hit` exists only in the second"),
        (|world, [a, ..]| _ = (world.insert(a, Red), world.remove::<Red>(a)), "entity 0v1 has another place"),
        (|world, _| Schedule::new().run(world).unwrap(), "frame 0 at 0ns and frame 1"),
        (|world, _| world.set_seed(4), "the seeds differ: 0 and 4"),
        (
            |world, _| _ = [world.spawn((Position(0.0, 0.0), Shield(1)))].map(|entity| world.despawn(entity)),
            "the ids that the next entities will get",
        ),
    ];
    for (change, expected) in cases {
        let [(first, _), (mut second, entities)] = [(); 2].map(|()| {
            let mut world = World::new();
            world.insert_resource(Input(0));
            let entities = [(); 3].map(|()| world.spawn((Position(0.0, 0.0), Shield(1))));
            (world, entities)
        });
        assert_eq!(first.diff(&second).unwrap(), None);
        change(&mut second, entities);
        let text = first.diff(&second).unwrap().expect(expected).to_string();
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn tags_and_variants_are_told_apart() {
    #[derive(Component)]
    enum Mood {
        Calm(u8),
        Angry(u8),
    }

    assert_ne!(checksum_of(Red), checksum_of(Blue));
    assert_ne!(checksum_of(Mood::Calm(1)), checksum_of(Mood::Angry(1)));
    assert_ne!(checksum_of(Mood::Calm(1)), checksum_of(Mood::Calm(2)));
}

#[test]
fn all_nans_count_as_one() {
    assert_eq!(checksum_of(Position(f32::NAN, 0.0)), checksum_of(Position(-f32::NAN, 0.0)));
}

#[test]
fn order_of_a_hash_map_does_not_count_but_its_contents_do() {
    #[derive(Debug)]
    #[allow(dead_code, reason = "only `Debug` reads it")]
    struct Stack {
        label: String,
        weights: Vec<f32>,
    }

    #[derive(Component)]
    struct Bag(HashMap<u32, f32>, HashMap<u32, Stack>);

    let bag = |plain: f32, weights: [f32; 2]| {
        let stack = |key| (key, Stack { label: format!("\"{{, {key}"), weights: weights.to_vec() });
        checksum_of(Bag((0..50).map(|key| (key, plain)).collect(), (0..50).map(stack).collect()))
    };
    assert_eq!(bag(0.0, [1.0, 2.0]), bag(0.0, [1.0, 2.0]));
    assert_ne!(bag(0.0, [1.0, 2.0]), bag(0.5, [1.0, 2.0]));
    assert_ne!(bag(0.0, [1.0, 2.0]), bag(0.0, [2.0, 1.0]));
}

#[test]
fn field_that_cannot_be_read_is_named_unless_left_out() {
    struct Secret;

    #[derive(Component)]
    struct Vault(Secret);

    let mut world = World::new();
    world.spawn(Vault(Secret));
    assert_error(world.checksum(), ErrorKind::NotCopyable, &["Secret`", "Vault`", "Debug"]);
    world.leave_out_component(|| Vault(Secret));
    assert_eq!(world.checksum().unwrap(), checksum_of(()));
}

#[test]
fn own_state_hash_decides_what_counts() {
    #[derive(Component)]
    struct Cached(u32, u32);

    impl StateHash for Cached {
        fn state_hash(&self, hasher: &mut StateHasher) {
            self.0.state_hash(hasher);
        }
    }

    assert_eq!(checksum_of(Cached(1, 2)), checksum_of(Cached(1, 3)));
    assert_ne!(checksum_of(Cached(1, 2)), checksum_of(Cached(2, 2)));
}

#[test]
fn empty_batch_of_events_leaves_the_checksum_as_it_is() {
    #[derive(Event, Clone)]
    struct Key(u32);

    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    world.send_event(Key(1));
    schedule.run(&mut world).unwrap();
    let before = world.checksum().unwrap();
    world.send_event_batch(Vec::<Key>::new());
    assert_eq!(world.checksum().unwrap(), before);
}

#[test]
fn placeholder_in_a_waiting_linked_group_counts_whatever_else_has_run() {
    #[derive(Component, Clone)]
    struct Hero(u32);

    #[system]
    fn order(mut later: Commands<BeginSimulation>) {
        let health_bar = later.spawn(Hero(0)).placeholder();
        later.spawn(LinkedGroup(vec![health_bar]));
    }
    #[system]
    fn idle() {}

    let [first, again] = [0, 5].map(|idle_runs| {
        let (mut world, mut outside) = (World::with_threads(1), Schedule::new());
        (0..idle_runs).for_each(|index| _ = outside.add(idle.named(format!("idle {index}"))));
        outside.run(&mut world).unwrap();
        Schedule::new().add(order).run(&mut world).unwrap();
        world.checksum().unwrap()
    });
    assert_eq!(first, again);
}

#[test]
fn placeholder_of_a_row_counts_whatever_else_has_run() {
    #[derive(Component, Clone)]
    struct Hero(u32);

    #[system(for_each)]
    fn order(hero: &Hero, mut later: Commands<BeginSimulation>) {
        let squire = later.spawn(Disabled);
        later.insert(squire, Hero(hero.0));
    }
    #[system]
    fn idle() {}

    let [first, again] = [0, 5].map(|idle_runs| {
        let (mut world, mut outside) = (World::with_threads(1), Schedule::new());
        world.spawn(Hero(1));
        (0..idle_runs).for_each(|index| _ = outside.add(idle.named(format!("idle {index}"))));
        outside.run(&mut world).unwrap();
        Schedule::new().add(order).run(&mut world).unwrap();
        world.checksum().unwrap()
    });
    assert_eq!(first, again);
}

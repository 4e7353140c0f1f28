//! Equal worlds have one checksum, and worlds that will go on differently have two, or are refused.

use std::any::Any;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Mutex;

use ecs_core::prelude::*;

#[derive(Component, Clone)]
struct Health(u32);
#[derive(Component)]
struct Sword;
#[derive(Component)]
struct Shield;

fn checksum(fill: impl FnOnce(&mut World)) -> ecs_core::Result<u64> {
    let mut world = World::with_threads(1);
    fill(&mut world);
    world.checksum()
}

#[test]
fn field_that_hides_its_contents_or_shows_an_address_is_refused() {
    #[derive(Component)]
    struct Brain(Box<dyn Any + Send + Sync>);
    #[derive(Component)]
    struct OnDeath(fn(u32) -> u32);
    #[derive(Debug)]
    #[expect(dead_code)]
    struct Easing(f32, fn(f32) -> f32);
    #[derive(Component)]
    struct Tween(Easing);
    let errors = [
        ("dyn core::any::Any", checksum(|world| _ = world.spawn(Brain(Box::new(1))))),
        ("Easing", checksum(|world| _ = world.spawn(Tween(Easing(0.0, f32::abs))))),
        ("fn(u32)", checksum(|world| _ = world.spawn(OnDeath(|gold| gold / 2)))),
    ];
    for (field, error) in errors {
        assert!(error.unwrap_err().to_string().contains(field), "{field}");
    }
}

#[test]
fn job_data_locks_and_texts_that_look_like_omissions_count() {
    #[derive(Resource)]
    struct Grid(JobData<Vec<u32>>);
    #[derive(Resource)]
    struct Note(Mutex<(String, char, u32)>);
    let grid = |value| checksum(|world| world.insert_resource(Grid(JobData::new(vec![value])))).unwrap();
    let note = |value| checksum(|world| world.insert_resource(Note(("{ .. } 0x1".into(), '"', value).into()))).unwrap();
    assert!(grid(1) == grid(1) && grid(1) != grid(2));
    assert!(note(1) == note(1) && note(1) != note(2));
}

#[test]
fn order_of_a_map_does_not_count_after_a_lifetime() {
    #[derive(Debug)]
    #[expect(dead_code)]
    struct Stock(PhantomData<std::borrow::Cow<'static, str>>, HashMap<u32, f32>);
    #[derive(Component)]
    struct Shop(Stock);
    let shop =
        || checksum(|world| _ = world.spawn(Shop(Stock(PhantomData, (0..64).map(|item| (item, 1.0)).collect()))));
    assert_eq!(shop().unwrap(), shop().unwrap());
}

#[test]
fn slice_of_integers_counts_the_same_in_both_widths_of_usize() {
    use ecs_core::snapshot::{StateHash, StateHasher};
    #[derive(Component)]
    struct Path(bool);
    impl StateHash for Path {
        fn state_hash(&self, hasher: &mut StateHasher) {
            use std::hash::Hash;
            if self.0 { vec![7, u64::MAX, 9].hash(hasher) } else { vec![7, u32::MAX, 9].hash(hasher) }
        }
    }
    let [wide, narrow] = [true, false].map(|wide| checksum(|world| _ = world.spawn(Path(wide))).unwrap());
    assert_eq!(wide, narrow);
}

#[test]
fn waiting_commands_count_whatever_else_has_run() {
    #[system]
    fn order(#[arg] health: u32, mut later: Commands<BeginSimulation>) {
        let knight = later.spawn(Sword);
        later.insert(knight, Health(health));
    }
    #[system]
    fn idle() {}
    let [first, again, other] = [(1, 0), (1, 5), (2, 0)].map(|(health, idle_runs)| {
        let mut world = World::with_threads(1);
        let mut outside = Schedule::new();
        (0..idle_runs).for_each(|index| _ = outside.add(idle.named(format!("idle {index}"))));
        outside.run(&mut world).unwrap();
        Schedule::new().add(order(health)).run(&mut world).unwrap();
        world
    });
    assert_eq!(first.diff(&again).unwrap(), None);
    assert!(first.diff(&other).unwrap().unwrap().to_string().contains("commands that wait"));
}

#[test]
fn order_of_empty_tables_counts() {
    let [mut ours, mut theirs] = [1, 1].map(World::with_threads);
    ours.spawn(Health(0));
    theirs.spawn((Health(0), Sword));
    [&mut ours, &mut theirs].into_iter().for_each(World::clear);
    assert!(ours.diff(&theirs).unwrap().unwrap().to_string().contains("tables"));
}

#[test]
fn failed_remove_and_reserve_change_nothing() {
    let mut world = World::with_threads(1);
    let knight = world.spawn((Health(0), Shield));
    let before = world.checksum().unwrap();
    assert!(world.remove::<(Shield, Sword)>(knight).is_err());
    world.reserve::<Health>(1000);
    assert_eq!(world.checksum().unwrap(), before);
    world.spawn((Health(1), Sword));
    world.spawn(Health(2));
    assert_eq!(world.query::<&Health>().iter().map(|health| health.0).collect::<Vec<_>>(), [0, 1, 2]);
}

#[test]
fn resources_of_one_name_count_in_any_order() {
    let first: fn(&mut World) = |world| {
        #[derive(Resource)]
        struct Twin(u32);
        world.insert_resource(Twin(1));
    };
    let second: fn(&mut World) = |world| {
        #[derive(Resource)]
        struct Twin(u32);
        world.insert_resource(Twin(2));
    };
    let both = |_| checksum(|world| [first, second].iter().for_each(|insert| insert(world))).unwrap();
    assert!((0..64).map(both).all(|checksum| checksum == both(0)));
}

#[test]
fn no_call_that_fails_changes_the_checksum() {
    #[derive(Component, Clone)]
    #[component(enableable)]
    struct Fresh;
    #[derive(Component)]
    struct Unique;
    #[derive(Clone, Debug)]
    struct Mount(#[expect(dead_code)] Entity);
    #[derive(Component, Clone)]
    struct Tank(Mount);

    let calls: [fn(&mut World, [Entity; 5]) -> bool; 15] = [
        |world, [.., dead]| world.insert(dead, Fresh).is_err(),
        |world, [.., dead]| world.insert_batch([(dead, Fresh)]).is_err(),
        |world, [.., dead]| world.remove_batch::<Parent>([dead]).is_err(),
        |world, [root, ..]| world.set_enabled::<Fresh>(root, false).is_err(),
        |world, [root, child, ..]| world.set_parent(root, child).is_err(),
        |world, [root, .., dead]| world.set_parent(root, dead).is_err(),
        |world, [root, child, ..]| world.insert(root, (Fresh, Parent(child))).is_err(),
        |world, [root, .., dead]| world.insert(root, (Fresh, Parent(dead))).is_err(),
        |world, [root, child, ..]| world.insert_batch([(root, (Fresh, Parent(child)))]).is_err(),
        |world, [root, child, ..]| world.place_before(root, child).is_err(),
        |world, [.., dead]| world.instantiate_with(dead, Fresh).is_err(),
        |world, [_, _, unique, ..]| world.instantiate_with(unique, Fresh).is_err(),
        |world, [.., tank, _]| world.instantiate(tank).is_err(),
        |world, [.., dead]| world.insert_linked(dead, Fresh).is_err(),
        |world, _| world.load_entities(&crate::game::types(), crate::fixtures::BINARY).is_err(),
    ];
    let changed = calls.into_iter().enumerate().filter(|(index, call)| {
        let mut world = World::new();
        let [root, child, unique, tank, dead] = [(); 5].map(|()| world.spawn(()));
        world.set_parent(child, root).unwrap();
        world.spawn((Unique, Parent(unique)));
        world.insert(tank, (Tank(Mount(tank)), Prefab)).unwrap();
        world.despawn(dead).unwrap();
        let before = world.checksum().unwrap();
        assert!(call(&mut world, [root, child, unique, tank, dead]), "call {index} did not fail");
        world.checksum().unwrap() != before
    });
    assert_eq!(changed.map(|(index, _)| index).collect::<Vec<_>>(), [0; 0]);
}

#[test]
fn a_variant_called_weak_and_the_calls_of_run_system_count() {
    #[derive(Debug)]
    enum Power {
        Weak,
    }
    #[derive(Component)]
    struct Blow(Option<Power>);
    #[system]
    fn roll(_: Rng) {}

    let blow = |power| checksum(|world| _ = world.spawn(Blow(power))).unwrap();
    assert_ne!(blow(Some(Power::Weak)), blow(None));
    assert_ne!(checksum(|world| world.run_system(roll).unwrap()).unwrap(), checksum(|_| {}).unwrap());
}

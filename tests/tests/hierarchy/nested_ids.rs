//! Ids are translated at any depth, or the copy or the command is refused.

use std::cmp::Ordering;
use std::collections::{BTreeSet, BinaryHeap, HashMap};

use ecs_core::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Hand {
    Left,
}

#[derive(Clone, Debug, PartialEq, MapEntities)]
enum Order {
    Attack { target: Entity, stance: Hand },
}

#[derive(Clone, Debug, PartialEq, ecs_core::MapEntities)]
struct Wrapped<T: MapEntities>(Vec<[T; 2]>);

#[derive(Component, Clone, Debug, PartialEq)]
struct Mind {
    threat: Vec<(Entity, f32)>,
    by_name: HashMap<String, Vec<Option<Entity>>>,
    pairs: HashMap<Entity, Entity>,
    held: HashMap<Hand, Entity>,
    holders: Option<HashMap<Entity, Hand>>,
    ranked: BTreeSet<(u8, Entity)>,
    orders: Box<[Order]>,
    few: smallvec::SmallVec<[Entity; 2]>,
    wrapped: Wrapped<Entity>,
}

#[derive(Component, Clone, Debug, PartialEq)]
#[component(clone)]
struct Aim<T: Clone + Send + Sync + 'static>(T);

fn about(id: Entity) -> (Mind, Aim<Entity>) {
    let mind = Mind {
        threat: vec![(id, 1.0)],
        by_name: [("boss".into(), vec![None, Some(id)])].into(),
        pairs: [(id, id)].into(),
        held: [(Hand::Left, id)].into(),
        holders: Some([(id, Hand::Left)].into()),
        ranked: [(1, id)].into(),
        orders: [Order::Attack { target: id, stance: Hand::Left }].into(),
        few: smallvec::smallvec![id; 3],
        wrapped: Wrapped(vec![[id; 2]]),
    };
    (mind, Aim(id))
}

#[derive(Clone, Debug)]
struct Mount(#[expect(dead_code)] Entity);
#[derive(Component, Resource, Clone)]
struct Printed(Vec<Mount>);

#[derive(Clone, Hash)]
struct Socket(Entity);
#[derive(Component, Clone)]
struct Hashed(Socket);

#[test]
fn copy_names_its_own_parts() {
    let mut world = World::new();
    let hull = world.spawn(());
    let gun = world.spawn(Parent(hull));
    world.insert(hull, about(gun)).unwrap();
    let copy = world.instantiate(hull).unwrap();
    let own = world.hierarchy().children(copy).next().unwrap();
    assert_eq!(world.remove::<(Mind, Aim<Entity>)>(copy).unwrap(), about(own));
}

#[test]
fn placeholders_become_real() {
    #[system]
    fn build(mut commands: Commands) {
        let gun = commands.spawn(()).placeholder();
        commands.spawn(about(gun));
    }
    let mut world = World::new();
    world.run_system(build).unwrap();
    let gun = world.query_filtered::<Entity, Without<Mind>>().single().unwrap();
    assert_eq!(world.query::<(&Mind, &Aim<Entity>)>().single().unwrap(), (&about(gun).0, &Aim(gun)));
}

#[test]
fn copy_is_refused_only_for_an_id_of_its_own_that_it_cannot_reach() {
    let holders: [fn(&mut World, Entity, Entity) -> ecs_core::Result; 2] = [
        |world, hull, id| world.insert(hull, Printed(vec![Mount(id)])),
        |world, hull, id| world.insert(hull, Hashed(Socket(id))),
    ];
    for hold in holders {
        let mut world = World::new();
        let [hull, stranger] = [(); 2].map(|()| world.spawn(()));
        let gun = world.spawn(Parent(hull));
        hold(&mut world, hull, gun).unwrap();
        assert!(world.instantiate(hull).unwrap_err().to_string().contains("derive(MapEntities)"));
        assert_eq!(world.len(), 3);
        hold(&mut world, hull, stranger).unwrap();
        world.instantiate(hull).unwrap();
    }
}

#[test]
fn placeholder_that_cannot_be_reached_fails_the_frame() {
    #[system]
    fn in_command(mut commands: Commands) {
        let gun = commands.spawn(()).placeholder();
        commands.spawn(Printed(vec![Mount(gun)]));
    }
    #[system]
    fn in_resource(mut commands: Commands, mut mounts: ResMut<Printed>) {
        mounts.0.push(Mount(commands.spawn(()).placeholder()));
    }
    for system in [in_command(), in_resource()] {
        let mut world = World::new();
        world.insert_resource(Printed(Vec::new()));
        assert!(world.run_system(system).unwrap_err().to_string().contains("Mount"));
    }
}

#[test]
fn last_part_of_a_large_prefab_is_checked_too() {
    let mut world = World::new();
    let [hull, stranger] = [(); 2].map(|()| world.spawn(()));
    world.spawn_batch((0..2000).map(|_| (Parent(hull), Printed(vec![Mount(stranger)]))));
    world.spawn((Parent(hull), Printed(vec![Mount(hull)])));
    assert!(world.instantiate(hull).unwrap_err().to_string().contains("Mount"));
}

/// The usual entry of a priority queue: compared by its priority alone.
#[derive(MapEntities, Clone, Debug)]
struct Threat {
    priority: u32,
    who: Entity,
}

impl PartialEq for Threat {
    fn eq(&self, other: &Self) -> bool {
        self.priority == other.priority
    }
}

impl Eq for Threat {}

impl PartialOrd for Threat {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Threat {
    fn cmp(&self, other: &Self) -> Ordering {
        self.priority.cmp(&other.priority)
    }
}

#[derive(Component, Clone)]
struct Threats(BinaryHeap<Threat>, BTreeSet<Threat>);

fn threats(who: Entity) -> Threats {
    let threat = Threat { priority: 1, who };
    Threats(BinaryHeap::from([threat.clone()]), BTreeSet::from([threat]))
}

fn named_by(threats: &Threats) -> [Entity; 2] {
    [threats.0.peek().unwrap().who, threats.1.first().unwrap().who]
}

#[derive(Component)]
struct Wolf;

#[test]
fn placeholder_in_a_key_that_is_compared_without_it_becomes_real() -> ecs_core::Result {
    #[system]
    fn summon(mut commands: Commands) {
        let wolf = commands.spawn(Wolf).placeholder();
        commands.spawn(threats(wolf));
    }

    let mut world = World::with_threads(1);
    world.run_system(summon)?;
    let wolf = world.query_filtered::<Entity, With<Wolf>>().single()?;
    assert_eq!(named_by(world.query::<&Threats>().single()?), [wolf; 2]);
    Ok(())
}

#[test]
fn copy_translates_an_id_in_a_key_that_is_compared_without_it() -> ecs_core::Result {
    let mut world = World::with_threads(1);
    let original = world.spawn(());
    world.insert(original, threats(original))?;
    let copy = world.instantiate(original)?;
    assert_eq!(named_by(world.get::<Threats>(copy).unwrap()), [copy; 2]);
    Ok(())
}

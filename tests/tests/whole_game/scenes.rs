use std::collections::BTreeMap;

use ecs_core::prelude::*;
use ecs_core::relationship::{Link, Links};
use ecs_core::save::{SaveTypes, Scene, SpawnedScene};
use ecs_core::{ErrorKind, Name, Observer, Result, Timer};
use ecs_tests::{Log, assert_error};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Number, Screen, ms, numbers};

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[require(Number = Number(5))]
pub struct Health {
    pub now: u32,
    #[serde(default)]
    pub shield: f32,
    pub regrowth: Option<Timer>,
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(enableable)]
struct Aims(Entity);

#[derive(Component, Clone, Serialize, Deserialize)]
#[relationship(acyclic)]
struct Serves(Entity);

#[derive(Link, Clone, Serialize, Deserialize)]
struct Likes(i8);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(sparse)]
struct Note(String);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(shared)]
struct Shown(Screen);

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[component(split)]
struct Spot(f32, f32);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Ranks(BTreeMap<Entity, u8>);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Loose {
    Walk {
        to: Entity,
        #[serde(default)]
        speed: u8,
        rest: Option<Timer>,
    },
}

pub fn types() -> SaveTypes {
    let types = SaveTypes::new().component::<Health>("health").component::<Number>("number").component::<Aims>("aims");
    let types = types.component::<Serves>("serves").component::<Links<Likes>>("likes").component::<Note>("note");
    types.component::<Shown>("shown").component::<Spot>("spot").component::<Ranks>("ranks").component::<Loose>("loose")
}

pub fn spawn(text: impl AsRef<[u8]>) -> (World, Result<SpawnedScene>) {
    let mut world = World::with_threads(1);
    let spawned = Scene::new("level.ron", text).and_then(|scene| world.spawn_scene(&scene, &types()));
    (world, spawned)
}

const CASTLE: &str = r#"(
    version: 1,
    prefabs: [
        (
            name: "tower",
            components: { "health": (now: 9), "aims": "gun" },
            children: [(name: "gun", components: { "aims": "tower", "serves": "king" })],
        ),
    ],
    entities: [
        (name: "king", components: { "likes": [("east", 1), ("west/gun", -2)], "note": "long
live" }),
        (name: "west", prefab: "tower", components: { "spot": (1, 0.1), "shown": Level }),
        (
            name: "east",
            prefab: "tower",
            components: { "health": (shield: 0.5, now: 2, regrowth: (every: 0.25)), "shown": Menu, "serves": "king" },
            off: ["aims"],
            children: [(id: "flag", components: { "aims": "tower", "ranks": { "king": 1, "dangling": 2 } })],
        ),
        (components: { "loose": (to: "flag", rest: (after: 2)), "ecs.disabled": () }),
    ],
)"#;

#[test]
fn entities_get_their_values_names_children_and_references() {
    let (mut world, scene) = spawn(CASTLE);
    let scene = scene.unwrap();
    let [tower, king, west, east, west_gun, east_gun, flag] =
        ["tower", "king", "west", "east", "west/gun", "east/gun", "flag"].map(|path| scene.find(path).unwrap());
    assert_eq!((world.len(), &scene.roots()[..4]), (9, &[tower, king, west, east][..]));
    assert_eq!(world.get(west), Some(&Health { now: 9, shield: 0.0, regrowth: None }));
    assert_eq!(world.get(east), Some(&Health { now: 2, shield: 0.5, regrowth: Some(Timer::every(ms(250))) }));
    assert_eq!((world.read(west), world.get(king)), (Some(Spot(1.0, 0.1)), Some(&Note("long\nlive".into()))));
    assert_eq!(numbers(&world), [5, 5]);
    assert_eq!(world.query::<Entity>().with_shared(&Shown(Screen::Menu)).single().unwrap(), east);

    // What a prefab says of its own parts means those of the copy. What a copy says of the prefab means the prefab.
    let aims = [west, west_gun, east, east_gun, flag].map(|entity| world.get::<Aims>(entity).unwrap().0);
    assert_eq!(aims, [west_gun, west, east_gun, east, tower]);
    assert_eq!([west, east].map(|entity| world.is_enabled::<Aims>(entity)), [Some(true), Some(false)]);
    assert_eq!(world.get(flag), Some(&Ranks([(king, 1), (Entity::DANGLING, 2)].into())));
    assert_eq!(
        world.get(scene.roots()[4]),
        Some(&Loose::Walk { to: flag, speed: 0, rest: Some(Timer::after(ms(2000))) })
    );

    let prefab_gun = scene.find("tower/gun").unwrap();
    assert!(world.hierarchy().children(east).eq([east_gun, flag]));
    assert!(world.relations::<Serves>().sources(king).eq([prefab_gun, west_gun, east, east_gun]));
    assert!(world.get::<Links<Likes>>(king).unwrap().targets().eq([east, west_gun]));
    assert!(world.has::<Prefab>(prefab_gun) && !world.has::<Prefab>(west_gun) && !world.has::<Name>(flag));
    assert_eq!(world.find("west/gun").unwrap(), west_gun);
    assert_error(scene.find("kong"), ErrorKind::NotSingle, &["\"king\""]);
}

#[test]
fn it_loads_as_prefabs_too_and_beside_other_entities() {
    let (mut world, scene) = (World::new(), Scene::new("castle.ron", CASTLE).unwrap());
    let freed = world.spawn_batch(vec![(); 5]);
    world.despawn_batch(freed[1..4].iter().copied()).unwrap();
    let prefabs = world.spawn_scene_as_prefabs(&scene, &types()).unwrap();
    assert_eq!((world.len(), world.query::<Entity>().count()), (11, 2));
    let copy = world.instantiate(prefabs.find("west").unwrap()).unwrap();
    assert_eq!(world.get(copy), Some(&Aims(world.find_under(copy, "gun").unwrap())));
}

#[test]
fn hooks_run_in_the_order_of_the_file_once_all_of_it_exists() {
    let mut world = World::new();
    let log = Log::of(&mut world);
    world.add_observer(Observer::<Name>::new().on_add(|hook| {
        let name = hook.world().get::<Name>(hook.entity()).unwrap();
        hook.world().resource::<Log>().unwrap().push(format!("{name}:{}", hook.world().len()));
    }));
    world.spawn_scene(&Scene::new("", CASTLE).unwrap(), &types()).unwrap();
    assert_eq!(log.take(), "king:9 west:9 gun:9 east:9 gun:9");
}

#[test]
fn a_name_means_the_nearest_entity_that_has_it() {
    let (world, scene) = spawn(
        r#"(entities: [
            (name: "door"),
            (name: "house", children: [(name: "door"), (name: "key", components: { "aims": "door" })]),
            (name: "thief", components: { "aims": "key" }),
            (name: "guest", components: { "aims": "door" }),
        ])"#,
    );
    let find = |path| scene.as_ref().unwrap().find(path).unwrap();
    let aims = ["key", "thief", "guest"].map(|path| world.get::<Aims>(find(path)).unwrap().0);
    assert_eq!(aims, ["house/door", "house/key", "door"].map(find));
}

#[test]
fn a_prefab_may_hold_copies_of_an_earlier_one() {
    let (world, scene) = spawn(
        r#"(
            entities: [(name: "red", prefab: "car")],
            prefabs: [
                (name: "wheel", children: [(name: "nut", components: { "aims": "wheel" })]),
                (name: "car", children: [(prefab: "wheel"), (name: "spare", prefab: "wheel", components: { "aims": "car" })]),
            ],
        )"#,
    );
    let find = |path| scene.as_ref().unwrap().find(path).unwrap();
    let aims = ["red/spare/nut", "red/spare"].map(|path| world.get::<Aims>(find(path)).unwrap().0);
    assert_eq!((aims, world.query::<Entity>().count()), (["red/spare", "red"].map(find), 5));
    assert_eq!(world.get(world.find_under(find("red"), "wheel").unwrap()), Some(&Name::new("wheel")));
}

#[test]
fn a_file_as_a_designer_saves_it_loads_as_a_clean_one() {
    let checksum = |text: &[u8]| {
        let (world, scene) = spawn(text);
        scene.and_then(|_| world.checksum()).unwrap()
    };
    let commented = CASTLE
        .replace("components: {", "components /* why */ : { // what\n")
        .replace("(now: 9)", "/* a */ Health(\tnow: 9, ) // b\n");
    let reordered = CASTLE
        .replace("    version: 1,\n", "")
        .replace(r#"name: "west", prefab: "tower""#, r#"prefab: "tower", name: "west""#);
    let utf_16 = Vec::from_iter("\u{feff}".encode_utf16().chain(CASTLE.encode_utf16()).flat_map(u16::to_le_bytes));
    let texts = [
        format!("\u{feff}{CASTLE}"),
        CASTLE.replace('\n', "\r\n"),
        commented.replace('\n', "\r"),
        format!("// é\n\nScene{CASTLE} // end"),
        commented,
        reordered,
    ];
    for text in texts.map(String::into_bytes).into_iter().chain([utf_16]) {
        assert_eq!(checksum(&text), checksum(CASTLE.as_bytes()));
    }
}

#[test]
fn older_names_mean_what_they_do_in_a_save() {
    let types = types().rename("count", "number").migrate("hp", |now: u32| Health { now, shield: 1.0, regrowth: None });
    let text = r#"(entities: [(components: { "count": 3, "hp": 4, "mana": [1] }), (components: { "health": (now: 1, armour: 2) })])"#;
    let mut world = World::new();
    world
        .spawn_scene(&Scene::new("", text).unwrap(), &types.discard("mana").discard_field("health", "armour"))
        .unwrap();
    assert!(
        world.query::<(&Number, &Health)>().iter().map(|(number, health)| (number.0, health.now)).eq([(3, 4), (5, 1)])
    );
}

#[test]
fn a_file_is_read_and_named_in_errors() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("scene-{}.ron", std::process::id()));
    assert_error(Scene::from_file(&path), ErrorKind::Io, &["scene-"]);
    std::fs::write(&path, "(\nentities: 3)").unwrap();
    let spawned = World::new().spawn_scene(&Scene::from_file(&path).unwrap(), &types());
    std::fs::remove_file(&path).unwrap();
    assert_error(spawned, ErrorKind::InvalidScene, &[".ron:2: "]);
}

#[test]
fn what_is_written_out_loads_as_the_same_entities() {
    let (mut world, scene) = spawn(CASTLE);
    let text = world.write_scene(scene.unwrap().roots(), &types()).unwrap();
    assert!(
        text.contains(r#""health": (now: 9, shield: 0.0, regrowth: None),"#) && text.contains(r#""serves": "king","#),
        "{text}"
    );
    let (mut again, scene) = spawn(&text);
    assert_eq!(again.write_scene(scene.unwrap().roots(), &types()).unwrap(), text);
    assert_eq!((again.len(), again.query::<&Aims>().count()), (9, 4));
}

#[test]
fn writing_refuses_what_would_be_lost() {
    #[derive(Component, Default)]
    struct Voice;
    let mut world = World::new();
    let [outside, dead] = [world.spawn(Name::new("moon")), world.spawn(())];
    world.despawn(dead).unwrap();
    let [wolf, mourner] = [outside, dead].map(|target| world.spawn((Aims(target), Parent(outside))));
    assert_error(world.write_scene(&[wolf], &types()), ErrorKind::NotSavable, &["moon", "write that one too"]);
    assert_error(world.write_scene(&[dead], &types()), ErrorKind::DeadEntity, &["write"]);
    world.insert(mourner, Voice).unwrap();
    assert_error(world.write_scene(&[mourner], &types()), ErrorKind::NotSavable, &["Voice", "SaveTypes::component"]);
    world.leave_out_component(Voice::default);
    assert!(world.write_scene(&[mourner], &types()).unwrap().contains(r#""aims": "dangling""#));
}

#[test]
fn a_chain_deeper_than_a_file_may_nest_is_written_and_loads() {
    let mut world = World::new();
    let root = world.spawn(Number(0));
    (1..300).fold(root, |parent, number| world.spawn((Number(number), Parent(parent))));
    let (again, scene) = spawn(world.write_scene(&[root], &types()).unwrap());
    let chain = again.linked_entities(scene.unwrap().roots()[0]);
    assert!(chain.into_iter().map(|entity| again.get::<Number>(entity).unwrap().0).eq(0..300));
}

proptest! {
    #[test]
    fn any_names_trees_and_references_survive_being_written(
        entities in prop::collection::vec((prop::option::of("[ab/#1\"\\\\\r\n]{0,2}|dangling"), prop::option::of(0..30usize), 0..30usize, ".*"), 1..12),
    ) {
        let mut world = World::with_threads(1);
        let ids = world.spawn_batch((0..entities.len() as u32).map(Number));
        for (index, (name, parent, target, note)) in entities.into_iter().enumerate() {
            world.insert(ids[index], (Aims(ids[target % ids.len()]), Note(note))).unwrap();
            name.into_iter().for_each(|name| world.insert(ids[index], Name::new(name)).unwrap());
            parent.into_iter().filter(|_| index > 0).for_each(|parent| world.set_parent(ids[index], ids[parent % index]).unwrap());
        }
        let describe = |world: &World| {
            let number = |entity| world.get::<Number>(entity).unwrap().0;
            let all = world.query::<(Entity, Option<&Name>, &Aims, &Note)>();
            BTreeMap::from_iter(all.iter().map(|(entity, name, aims, note)| {
                let children = Vec::from_iter(world.hierarchy().children(entity).map(number));
                (number(entity), (name.cloned(), number(aims.0), note.clone(), children))
            }))
        };
        let (again, _) = spawn(world.write_scene(&ids, &types()).unwrap());
        prop_assert_eq!(describe(&again), describe(&world));
    }
}

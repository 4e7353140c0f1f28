//! Saves whose links disagree, saves from before a kind changed, and saves of version 1.

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::relationship::Links;
use ecs_core::save::{Format, SaveTypes};
use ecs_tests::assert_error;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::kinds::{After, Chases, Follows, Grave, Kind, Likes, Red, Rides, for_each_kind, types};
use crate::{FORMATS, living, sources, spawn, targets};

/// 1v1 and 2v1 link to 0v1, in the other order. 3v1 is the remains of an entity.
fn linked_world<K: Kind>() -> (World, [Entity; 3]) {
    let mut world = World::with_threads(1);
    let ([top, a, b], remains) = (spawn(&mut world), world.spawn(Grave));
    K::link(&mut world, b, (top, 1)).and(K::link(&mut world, a, (top, 2))).and(world.despawn(remains)).unwrap();
    (world, [top, a, b])
}

fn values<'a>(save: &'a mut Value, name: &str) -> &'a mut Value {
    let tables = save["tables"].as_array_mut().unwrap().iter_mut();
    let mut columns = tables.flat_map(|table| table["columns"].as_array_mut().unwrap());
    &mut columns.find(|column| column["type"] == name && column["values"] != json!([])).unwrap()["values"]
}

#[test]
fn a_save_whose_links_disagree_is_refused_and_changes_nothing() {
    fn check<K: Kind>(name: &str) {
        let (mut world, _) = linked_world::<K>();
        let save: Value = serde_json::from_slice(&world.save((), &types(), Format::Json).unwrap()).unwrap();
        let list = format!("ecs.sources.{name}");
        let link = |target: &str| if K::RULES.is_to_one { json!([target, 0]) } else { json!([[target, 0]]) };
        let edits = [
            (&*list, json!(["2v1"]), "1v1"),
            (&list, json!([]), "0v1"),
            (&list, json!(["2v1", "1v1", "2v1"]), "2v1"),
            (&list, json!(["2v1", "1v1", "0v1"]), "0v1"),
            (&list, json!(["2v1", "1v1", "9v1"]), "9v1"),
            (name, link("3v1"), "0v1"),
            (name, link("9v1"), "0v1"),
            (name, link("dangling"), "0v1"),
        ];
        for (column, value, entity) in edits {
            let (mut save, before) = (save.clone(), world.checksum().unwrap());
            values(&mut save, column)[0] = value;
            let save = serde_json::to_vec(&save).unwrap();
            assert_error(world.load((), &types(), &save), ErrorKind::InvalidSave, &[name, entity]);
            assert_error(world.load_entities(&types(), &save), ErrorKind::InvalidSave, &[name, entity]);
            assert_eq!(world.checksum().unwrap(), before);
        }
    }
    check::<Chases>("chases");
    check::<Follows>("follows");
    check::<Likes>("likes");
}

#[test]
fn a_save_that_links_to_one_target_twice_is_refused() {
    let (mut world, _) = linked_world::<Likes>();
    let mut save: Value = serde_json::from_slice(&world.save((), &types(), Format::Json).unwrap()).unwrap();
    values(&mut save, "likes")[0] = json!([["0v1", 1], ["0v1", 2]]);
    assert_error(
        world.load((), &types(), &serde_json::to_vec(&save).unwrap()),
        ErrorKind::InvalidSave,
        &["0v1", "twice"],
    );
}

fn assert_whole<K: Kind>(world: &World) {
    let all = Vec::from_iter(world.query_filtered::<Entity, (Allow<Disabled>, Allow<Prefab>)>().iter());
    let ends = all.iter().flat_map(|&source| targets::<K>(world, source).into_iter().map(move |to| (source, to)));
    assert!(ends.clone().all(|(source, target)| sources::<K>(world, target).contains(&source)));
    assert_eq!(ends.count(), all.iter().map(|&target| sources::<K>(world, target).len()).sum::<usize>());
}

/// Changes an id, a flag or the name of a type, or drops or repeats an element.
fn damage(value: &mut Value, rng: &mut Rng) {
    const NAMES: [&str; 7] =
        ["after", "likes", "rides", "follows", "ecs.sources.after", "ecs.children", "ecs.despawned"];
    match value {
        Value::Array(items) if !items.is_empty() => {
            let place = rng.range(0..items.len());
            match rng.range(0..10) {
                0 => _ = items.remove(place),
                1 => items.push(items[place].clone()),
                _ => damage(&mut items[place], rng),
            }
        }
        Value::Object(fields) => {
            let keys = ["entities", "columns", "columns", "columns", "type", "values", "values", "only", "listed"];
            let keys = Vec::from_iter(keys.into_iter().filter(|key| fields.contains_key(*key)));
            damage(&mut fields[*rng.pick(&keys).unwrap()], rng);
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::String(id) if id.ends_with("v1") => *id = format!("{}v1", rng.range(0..5)),
        Value::String(name) => *name = rng.pick(&NAMES).unwrap().to_string(),
        _ => {}
    }
}

#[test]
fn a_damaged_save_is_refused_or_gives_links_that_agree() {
    let (mut world, [top, a, b]) = linked_world::<After>();
    world.link(a, b, After(0)).and(world.insert(top, (Follows(a, 0), Chases(top, 0), Parent(b)))).unwrap();
    let saves = [world.save((), &types(), Format::Json), world.save_entities(&[top, a], &types(), Format::Json)];
    let saves = saves.map(|save| serde_json::from_slice::<Value>(&save.unwrap()).unwrap());
    for seed in 0..400 {
        let (mut rng, mut world) = (Rng::new(seed), World::with_threads(1));
        let mut save = rng.pick(&saves).unwrap().clone();
        (0..rng.range(1..4)).for_each(|_| damage(&mut save["tables"], &mut rng));
        println!("seed {seed}");
        let save = serde_json::to_vec(&save).unwrap();
        let is_loaded = if seed % 2 == 0 {
            world.load((), &types(), &save).is_ok()
        } else {
            world.load_entities(&types(), &save).is_ok()
        };
        assert!(world.complete_all().is_ok() && (is_loaded || world.is_empty()));
        while let Some(&entity) = living(&world).first() {
            for_each_kind!(assert_whole).iter().for_each(|check| check(&world));
            world.despawn(entity).unwrap();
        }
    }
}

fn only<T: Component + Serialize + serde::de::DeserializeOwned>(name: &str) -> SaveTypes {
    SaveTypes::new().component::<Grave>("grave").component::<T>(name)
}

#[test]
fn a_cycle_is_refused_once_its_kind_has_become_acyclic() {
    fn check<Old: Kind>(old: SaveTypes, new: SaveTypes) {
        for format in FORMATS {
            let (mut world, [top, a, _]) = linked_world::<Old>();
            Old::link(&mut world, top, (a, 0)).unwrap();
            let save = world.save((), &old, format).unwrap();
            assert_error(World::with_threads(1).load((), &new, &save), ErrorKind::InvalidSave, &["link", "loop"]);
            assert_error(World::with_threads(1).load_entities(&new, &save), ErrorKind::InvalidSave, &["link", "loop"]);
        }
    }
    check::<Chases>(only::<Chases>("link"), only::<Rides>("link"));
    check::<Likes>(only::<Links<Likes>>("link"), only::<Links<After>>("link"));
}

/// Loads what `linked_world` gives for `Chases`, in both forms and both ways, and asserts the sources of its top.
#[track_caller]
fn assert_loads_as<K: Kind>(new: &SaveTypes, expected: &[usize]) {
    for format in FORMATS {
        let (mut world, all) = linked_world::<Chases>();
        let save = world.save((), &only::<Chases>("old"), format).unwrap();
        world.load((), new, &save).unwrap();
        let ids = world.load_entities(new, &save).unwrap();
        for all in [all, all.map(|entity| ids[&entity])] {
            assert_eq!(sources::<K>(&world, all[0]), Vec::from_iter(expected.iter().map(|&place| all[place])));
        }
    }
}

#[test]
fn a_kind_keeps_its_order_under_a_new_name_or_storage() {
    assert_loads_as::<Chases>(&only::<Chases>("new").rename("old", "new"), &[2, 1]);
    assert_loads_as::<Follows>(&only::<Follows>("old"), &[2, 1]);
}

#[test]
fn a_kind_migrates_to_another_and_keeps_its_order() {
    #[derive(Deserialize)]
    struct Old(Entity, u8);

    assert_loads_as::<Likes>(
        &only::<Links<Likes>>("new").migrate("old", |Old(to, data)| Likes::held(&[(to, data)])),
        &[2, 1],
    );
    assert_loads_as::<Parent>(&only::<Red>("red").migrate("old", |Old(to, _)| Parent(to)), &[2, 1]);
}

#[derive(Component, Serialize, Deserialize)]
struct Plain(Entity, u8);

#[test]
fn a_kind_that_is_discarded_or_has_become_plain_takes_its_lists_along() {
    assert_loads_as::<Chases>(&only::<Red>("red").discard("old"), &[]);
    assert_loads_as::<Chases>(&only::<Plain>("old"), &[]);
}

#[test]
fn a_plain_component_that_has_become_a_link_is_indexed_without_its_dead_targets() {
    for format in FORMATS {
        let mut world = World::with_threads(1);
        let ([top, dead], remains) = (spawn(&mut world), world.spawn(Grave));
        let all = world.spawn_batch([top, dead, remains, top].map(|target| Plain(target, 0)));
        world.despawn_batch([dead, remains]).unwrap();
        let save = world.save((), &only::<Plain>("link"), format).unwrap();
        world.load((), &only::<Chases>("link"), &save).unwrap();
        assert_eq!((sources::<Chases>(&world, top), world.query::<&Chases>().count()), (vec![all[0], all[3]], 2));
        assert!(world.save((), &only::<Chases>("link"), format).is_ok());
    }
}

#[test]
fn a_kind_without_a_name_is_an_error_only_if_a_saved_entity_holds_it() {
    let (mut world, [top, a, _]) = linked_world::<Likes>();
    let error = world.save_entities(&[a], &SaveTypes::new(), Format::Json).unwrap_err();
    assert!(error.to_string().contains("Likes") && !error.to_string().contains("Sources"), "{error}");
    let error = world.save((), &only::<Red>("red"), Format::Json).unwrap_err();
    assert!(error.to_string().contains("Likes") && !error.to_string().contains("Sources"), "{error}");
    let save = world.save_entities(&[top], &SaveTypes::new(), Format::Json).unwrap();
    assert_eq!(world.load_entities(&SaveTypes::new(), &save).unwrap().len(), 1);
}

#[test]
fn a_hierarchy_of_version_1_can_be_added_copied_saved_again_and_despawned() {
    let saves: [&[u8]; 2] =
        [include_bytes!("../../fixtures/version-1.save"), include_bytes!("../../fixtures/version-1.json")];
    let types = ["name", "armour", "team", "order"].into_iter().fold(types(), |types, name| types.discard(name));
    for (save, format) in saves.into_iter().zip(FORMATS) {
        let mut world = World::with_threads(1);
        let [stranger] = spawn(&mut world);
        let ids = world.load_entities(&types, save).unwrap();
        let [king, squire, page, banner] = [0, 1, 2, 5].map(|slot| ids[&Entity::from_bits(1 << 32 | slot).unwrap()]);
        world.link(stranger, page, Likes(0)).unwrap();
        let save = world.save((), &types, format).unwrap();
        world.load((), &types, &save).unwrap();
        assert_eq!(sources::<Parent>(&world, king), [page, squire]);
        assert_eq!(world.linked_entities(king), [king, page, squire, banner]);
        let copy = world.instantiate(king).unwrap();
        world.despawn(king).unwrap();
        assert!(!world.contains(banner) && !world.has::<Links<Likes>>(stranger));
        assert_eq!(world.linked_entities(copy).len(), 4);
    }
}

#[test]
fn a_migration_may_keep_only_some_of_the_links() {
    let new = only::<Chases>("chases").migrate("likes", |old: Links<Likes>| Chases::held(&Likes::ends(&old)));
    for format in FORMATS {
        let (mut world, [top, a, b]) = linked_world::<Likes>();
        world.link(a, b, Likes(0)).unwrap();
        let save = world.save((), &types(), format).unwrap();
        world.load((), &new, &save).unwrap();
        assert_eq!((sources::<Chases>(&world, top), sources::<Chases>(&world, b)), (vec![b, a], vec![]));
    }
}

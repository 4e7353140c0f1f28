//! `save_entities` and `load_entities`.

use std::collections::HashMap;

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::game::{Blue, Red, Shield, Team, types};
use crate::{FORMATS, assert_error};

/// Saves two items and what `about` makes of them, and adds them to a world where the first takes the second's id.
fn loaded<T>(about: fn([Entity; 2]) -> T, format: Format) -> ecs_core::Result<[T; 2]>
where
    T: Component + Serialize + DeserializeOwned,
{
    let (types, mut source, mut world) = (SaveTypes::new().component::<T>("it"), World::new(), World::new());
    let items = [(); 2].map(|()| source.spawn(()));
    let holder = source.spawn(about(items));
    world.spawn(());
    let ids = world.load_entities(&types, &source.save((), &types, format).unwrap())?;
    assert_eq!(ids[&items[0]], items[1]);
    Ok([world.remove(ids[&holder]).unwrap(), about(items.map(|item| ids[&item]))])
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Slot {
    Full { item: Entity },
}

/// An id that serde cannot tell from a number.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Bits(u64);

impl MapEntities for Bits {
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.0 = map(Entity::from_bits(self.0).unwrap()).to_bits();
    }
}

#[test]
fn every_id_that_serde_reads_is_translated_with_no_derive() {
    #[derive(Component, Debug, PartialEq, Serialize, Deserialize)]
    struct Bag(Entity, Vec<(Entity, f32)>, HashMap<Entity, Slot>);

    for format in FORMATS {
        let [loaded, expected] =
            loaded(|[a, b]| Bag(a, vec![(b, 1.0)], [(a, Slot::Full { item: b })].into()), format).unwrap();
        assert_eq!(loaded, expected);
    }
}

#[test]
fn an_id_that_is_kept_as_a_number_is_translated_once_or_refused() {
    #[derive(Component, Debug, PartialEq, Serialize, Deserialize)]
    struct Both(Entity, Bits);
    #[derive(Component, Debug, Serialize, Deserialize)]
    struct Hidden(Slot, Bits);

    let [both, expected] = loaded(|[a, b]| Both(a, Bits(b.to_bits())), Format::Binary).unwrap();
    assert_eq!(both, expected);
    let hidden = loaded(|[a, b]| Hidden(Slot::Full { item: a }, Bits(b.to_bits())), Format::Binary);
    assert_error(hidden, ErrorKind::InvalidSave, &["Hidden", "derive(MapEntities)"]);
}

#[test]
fn part_of_a_tree_is_saved_with_all_that_hangs_on_it() {
    let mut world = World::new();
    let [root, banner] = [(); 2].map(|()| world.spawn(()));
    let limb = world.spawn((Parent(root), LinkedGroup(vec![banner])));
    let [first, second] = [(); 2].map(|()| world.spawn(Parent(limb)));
    world.place_before(second, first).unwrap();
    let save = world.save_entities(&[first, limb], &types(), Format::Binary).unwrap();

    let ids = world.load_entities(&types(), &save).unwrap();
    assert_eq!(world.linked_entities(ids[&limb]), [limb, second, first, banner].map(|old| ids[&old]));
    assert!(!world.has::<Parent>(ids[&limb]));
    world.despawn(ids[&limb]).unwrap();
    assert_eq!(world.len(), 5);
}

#[test]
fn added_entities_keep_their_links_and_all_other_ids_are_dead_for_good() {
    #[derive(Component, Serialize, Deserialize)]
    #[component(on_add = check)]
    struct Knows([Entity; 3]);

    fn check(hook: Hook) {
        let [friend, ..] = hook.world().get::<Knows>(hook.entity()).unwrap().0;
        assert!(hook.world().has::<Red>(friend), "a hook saw an id of the save");
    }

    let types = types().component::<Knows>("knows");
    for format in FORMATS {
        let mut source = World::new();
        let [friend, dead, unsaved] = [(); 3].map(|()| source.spawn(Red));
        let knower = source.spawn((Knows([friend, dead, unsaved]), Shield(1), Team(7)));
        source.set_enabled::<Shield>(knower, false).unwrap();
        source.despawn(dead).unwrap();
        let save = source.save_entities(&[knower, friend], &types, format).unwrap();

        let mut world = World::new();
        let strangers = world.spawn_batch(vec![Blue; 9]);
        world.despawn(strangers[8]).unwrap();
        for _ in 0..2 {
            let ids = world.load_entities(&types, &save).unwrap();
            assert_eq!(world.get::<Knows>(ids[&knower]).unwrap().0, [ids[&friend], Entity::DANGLING, Entity::DANGLING]);
            assert_eq!(world.is_enabled::<Shield>(ids[&knower]), Some(false));
        }
        world.complete_all().unwrap();
        assert_eq!((world.len(), world.query::<&Team>().count()), (12, 2));
        assert_error(world.load((), &types, &save), ErrorKind::InvalidSave, &["load_entities"]);
    }
}

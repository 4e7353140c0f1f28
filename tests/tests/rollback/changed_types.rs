//! A save that is loaded after its types have changed gives the right values, or an error with the field and the cure.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Debug;

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{FORMATS, assert_error};

trait Data: Serialize + DeserializeOwned + Clone + Debug + PartialEq + Send + Sync + 'static {}
impl<T: Serialize + DeserializeOwned + Clone + Debug + PartialEq + Send + Sync + 'static> Data for T {}

#[derive(Component, Serialize, Deserialize)]
struct It<T: Send + Sync + 'static>(T);

macro_rules! data {
    ($($item:item)*) => { $(#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)] $item)* };
}

fn save<Old: Data>(values: &[Old], format: Format) -> ecs_core::Result<Vec<u8>> {
    let mut world = World::with_threads(1);
    world.spawn_batch(values.iter().cloned().map(It));
    world.save((), &SaveTypes::new().component::<It<Old>>("it"), format)
}

fn load<New: Data>(save: &[u8], types: SaveTypes) -> ecs_core::Result<Vec<New>> {
    let mut world = World::with_threads(1);
    world.load((), &types.component::<It<New>>("it"), save)?;
    Ok(world.query::<&It<New>>().iter().map(|it| it.0.clone()).collect())
}

#[track_caller]
fn becomes<Old: Data, New: Data>(old: Old, new: New) {
    for format in FORMATS {
        let loaded = load::<New>(&save(std::slice::from_ref(&old), format).unwrap(), SaveTypes::new());
        assert_eq!(loaded.unwrap(), std::slice::from_ref(&new), "{format:?}");
    }
}

#[track_caller]
fn is_refused_as<New: Data>(old: impl Data, words: &[&str]) {
    for format in FORMATS {
        let loaded = load::<New>(&save(std::slice::from_ref(&old), format).unwrap(), SaveTypes::new());
        assert_error(loaded, ErrorKind::InvalidSave, &[&["\"it\" of entity 0v1"], words].concat());
    }
}

#[track_caller]
fn comes_back<T: Data>(values: &[T]) {
    for format in FORMATS {
        assert_eq!(load::<T>(&save(values, format).unwrap(), SaveTypes::new()).unwrap(), values, "{format:?}");
    }
}

data! {
    struct Purse { gold: u32, gems: u8 }
    enum Weapon { Axe, Sword { edge: u8 } }
}

#[test]
fn fields_and_variants_go_by_name() {
    data! {
        struct Reordered { gems: u8, #[serde(default)] keys: u8, note: Option<String>, #[serde(alias = "gold")] coins: i64 }
        enum More { Bow(u8), Sword { edge: u16 }, #[serde(alias = "Axe")] Hatchet }
    }
    becomes(Purse { gold: 100, gems: 3 }, Reordered { gems: 3, keys: 0, note: None, coins: 100 });
    becomes(vec![Weapon::Sword { edge: 2 }, Weapon::Axe], vec![More::Sword { edge: 2 }, More::Hatchet]);
}

#[test]
fn a_value_may_gain_or_lose_a_wrapper() {
    data! { struct Gold(u32); }
    becomes(7_u32, Some(Gold(7)));
    becomes(Some(Gold(7)), 7_u32);
    becomes([1_u8, 2], vec![1_u16, 2]);
    is_refused_as::<u32>(None::<u32>, &["u32"]);
    is_refused_as::<[u8; 2]>([1_u8, 2, 3], &["migrate"]);
    is_refused_as::<Purse>((1_u32, 2_u8), &["Purse", "migrate"]);
}

#[test]
fn a_number_changes_its_kind_only_if_it_keeps_its_value() {
    becomes((100_u32, -5_i8, 1_u64 << 40), (100_i32, -5_i128, 1_099_511_627_776_f32));
    becomes((0.1_f32, 0.5_f64, f64::INFINITY), (f64::from(0.1_f32), 0.5_f32, f32::INFINITY));
    is_refused_as::<(u8, u8)>((1_u8, 300_u16), &["in `1`", "300", "u8"]);
    is_refused_as::<u32>(-1_i32, &["-1"]);
    is_refused_as::<u32>(1.5_f32, &["1.5"]);
    is_refused_as::<Vec<f32>>(vec![0.1_f64], &["an f32 cannot hold 0.1"]);
    is_refused_as::<Vec<f32>>([0.123_456_789_012_f64], &["an f32 cannot hold 0.123456789012"]);
    is_refused_as::<f32>(16_777_217_u32, &["an f32 cannot hold 16777217"]);
    is_refused_as::<f64>(u64::MAX, &["an f64 cannot hold"]);
}

#[test]
fn a_field_is_dropped_only_on_request() {
    data! {
        struct Poorer { gold: u32 }
        struct Renamed { gold: u32, jewels: Option<u8> }
        struct Richer { gold: u32, gems: u8, keys: u8 }
        enum Fewer { Axe }
    }
    let purse = Purse { gold: 100, gems: 3 };
    is_refused_as::<Vec<Poorer>>(vec![purse.clone()], &["`*.gems`", "Poorer", "discard_field"]);
    is_refused_as::<Renamed>(purse.clone(), &["`gems`", "alias"]);
    is_refused_as::<Richer>(purse.clone(), &["`keys`", "Richer", "serde(default)"]);
    is_refused_as::<Fewer>(Weapon::Sword { edge: 1 }, &["`Sword`", "Fewer", "alias"]);
    for format in FORMATS {
        let save = save(&[vec![purse.clone(); 2]], format).unwrap();
        let loaded = load::<Vec<Poorer>>(&save, SaveTypes::new().discard_field("it", "gems"));
        assert_eq!(loaded.unwrap(), [vec![Poorer { gold: 100 }; 2]]);
    }
}

#[test]
fn types_that_serde_buffers_lose_nothing_either() {
    data! {
        struct Hero<T> { level: u8, #[serde(flatten)] purse: T }
        struct Poorer { gold: u32 }
        struct Aliased { #[serde(alias = "gold")] coins: u64, gems: u8 }
        struct Speed<F> { speed: F }
        #[serde(tag = "kind")] enum Old { Walk { pace: u8, tags: HashSet<u8> } }
        #[serde(tag = "kind")] enum New { #[serde(alias = "Walk")] Stroll { tags: HashSet<u8>, pace: f32 } }
    }
    let hero = Hero { level: 1, purse: Purse { gold: 100, gems: 3 } };
    becomes(hero.clone(), Hero { level: 1, purse: Aliased { coins: 100, gems: 3 } });
    becomes(Old::Walk { pace: 2, tags: (0..9).collect() }, New::Stroll { pace: 2.0, tags: (0..9).collect() });
    is_refused_as::<Hero<Poorer>>(hero.clone(), &["`gems`", "discard_field"]);
    is_refused_as::<Hero<Speed<f32>>>(Hero { level: 1, purse: Speed { speed: 0.123_456_789_012 } }, &["`speed`"]);
    for format in FORMATS {
        let save = save(std::slice::from_ref(&hero), format).unwrap();
        let loaded = load::<Hero<Poorer>>(&save, SaveTypes::new().discard_field("it", "gems"));
        assert_eq!(loaded.unwrap()[0].purse.gold, 100);
    }
}

#[test]
fn an_equal_default_is_not_taken_for_an_alias() {
    fn yes() -> bool {
        true
    }
    data! {
        #[serde(tag = "t")] enum Old { Door { locked: bool } }
        #[serde(tag = "t")] enum New { Door { #[serde(default)] is_locked: bool, #[serde(default = "yes")] visible: bool } }
    }
    is_refused_as::<New>(Old::Door { locked: true }, &["`locked`", "alias"]);
}

#[test]
fn each_of_serdes_attributes_comes_back() {
    data! {
        enum Mode { Idle, #[serde(skip)] _Previewing, Walking, Dead }
        struct Hero { #[serde(default, skip_serializing_if = "Option::is_none")] title: Option<u8>, level: u8, items: Vec<u8> }
        #[serde(untagged)] enum Loose { Nothing, Number(f32), Pair(u8, String), Named { who: Entity, dice: Rng } }
        #[serde(tag = "t")] enum Inner { A, B { x: i8 }, C { y: Weapon, z: Option<char> } }
        #[serde(tag = "t", content = "c")] enum Beside { A, B(u8, u8), C { x: f64 } }
        #[serde(tag = "type")] struct Cached { level: u8, #[serde(skip_deserializing)] power: u8 }
        struct Flat { own: Entity, #[serde(flatten)] rest: BTreeMap<String, u16> }
    }
    comes_back(&[Cached { level: 1, power: 0 }, Cached { level: 2, power: 0 }]);
    comes_back(&[Mode::Walking, Mode::Idle, Mode::Dead]);
    let hero = |title| Hero { title, level: 0, items: vec![1, 7] };
    comes_back(&[hero(Some(1)), hero(None), hero(Some(0))]);
    let named = Loose::Named { who: Entity::DANGLING, dice: Rng::new(u64::MAX) };
    comes_back(&[Loose::Number(0.1), Loose::Nothing, Loose::Pair(1, "a".into()), named]);
    comes_back(&[Inner::B { x: -1 }, Inner::A, Inner::C { y: Weapon::Sword { edge: 1 }, z: Some('é') }]);
    comes_back(&[Beside::C { x: 0.1 }, Beside::A, Beside::B(1, 2)]);
    comes_back(&[Flat { own: Entity::DANGLING, rest: (0..200).map(|n| (n.to_string(), n)).collect() }]);
}

#[test]
fn a_value_that_would_come_back_as_another_is_not_saved() {
    data! {
        #[serde(untagged)] enum Setting { Number(f64), Whole(i64), Text(String) }
    }
    assert_error(save(&[Setting::Number(f64::INFINITY)], Format::Json), ErrorKind::NotSavable, &["\"it\"", "infinity"]);
    assert!(save(&[Setting::Number(f64::INFINITY)], Format::Binary).is_ok());
    for format in FORMATS {
        assert_error(save(&[Setting::Whole(3)], format), ErrorKind::NotSavable, &["give it a tag"]);
    }
}

#[test]
fn a_swallowed_error_does_not_shift_the_values_after_it() {
    fn or_default<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        Ok(Vec::deserialize(deserializer).unwrap_or_default())
    }
    data! { struct Lenient(#[serde(deserialize_with = "or_default")] Vec<u8>, u16); }
    let save = save(&[(vec![300_u16, 1], 2_u16)], Format::Binary).unwrap();
    assert_error(load::<Lenient>(&save, SaveTypes::new()), ErrorKind::InvalidSave, &["unread"]);
}

#[test]
fn a_name_is_stored_once_however_many_values_have_it() {
    data! { enum Tree { Leaf { unmistakable: u8 }, Fork(Box<Tree>, Box<Tree>) } }
    let grow = |tree: Tree, _| Tree::Fork(tree.clone().into(), tree.into());
    let trees = vec![(0..8).fold(Tree::Leaf { unmistakable: 1 }, grow); 3];
    comes_back(&trees);
    let save = save(&trees, Format::Binary).unwrap();
    assert_eq!(save.windows(12).filter(|bytes| bytes == b"unmistakable").count(), 1);
}

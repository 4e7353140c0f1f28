//! Fields of a scene that serde would drop unseen.

use std::collections::BTreeMap;

use ecs_core::Timer;
use ecs_core::prelude::*;
use ecs_core::save::{SaveTypes, Scene};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Stance {
    #[default]
    Calm,
    Angry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Order {
    Guard {
        #[serde(default)]
        stance: Stance,
    },
    Walk {
        speed: u8,
    },
    Shoot {
        min_range: u8,
        #[serde(default)]
        max_range: u8,
    },
    Wait {
        rest: Timer,
    },
    Hide {
        #[serde(default, alias = "secs")]
        seconds: u8,
    },
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Orders(Vec<Order>);

fn spawn(orders: &str) -> ecs_core::Result<()> {
    let text = format!("(entities: [(components: {{ \"orders\": [{orders}] }})])");
    let types = SaveTypes::new().component::<Orders>("orders");
    World::with_threads(1).spawn_scene(&Scene::new("level.ron", text)?, &types).map(drop)
}

#[track_caller]
fn assert_refused(orders: &str, field: &str) {
    let message = spawn(orders).expect_err("a field was dropped in silence").to_string();
    assert!(message.contains(&format!("no field `{field}`")), "{message}");
}

#[test]
fn misspelt_field_whose_value_is_a_variant_is_refused() {
    spawn(r#"(kind: "Guard", stance: Angry)"#).unwrap();
    assert_refused(r#"(kind: "Guard", stanse: Angry)"#, "stanse");
}

#[test]
fn field_that_only_another_element_has_is_refused() {
    assert_refused(r#"(kind: "Walk", speed: 2), (kind: "Guard", speed: 3)"#, "speed");
}

#[test]
fn unknown_field_whose_name_ends_an_earlier_one_is_refused() {
    assert_refused(r#"(kind: "Shoot", min_range: 1, range: 9)"#, "range");
}

#[test]
fn line_that_is_commented_out_is_no_unknown_field() {
    spawn("(kind: \"Wait\",\n// rest: (after: 3),\nrest: (after: 2))").unwrap();
}

#[test]
fn alias_with_the_default_value_is_no_unknown_field() {
    spawn(r#"(kind: "Hide", secs: 1)"#).unwrap();
    spawn(r#"(kind: "Hide", secs: 0)"#).unwrap();
}

#[test]
fn map_with_two_dead_keys_is_written_as_a_scene() {
    #[derive(Component, Clone, Serialize, Deserialize)]
    struct Threats(BTreeMap<Entity, u8>);

    let (mut world, types) = (World::with_threads(1), SaveTypes::new().component::<Threats>("threats"));
    let foes = [(); 2].map(|()| world.spawn(()));
    let guard = world.spawn(Threats(foes.map(|foe| (foe, 1)).into()));
    world.despawn(foes[0]).unwrap();
    world.despawn(foes[1]).unwrap();
    world.write_scene(&[guard], &types).unwrap();
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Spot {
    floor: u8,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Route {
    Walk {
        start: Spot,
        #[serde(default)]
        target: Spot,
    },
}

#[derive(Component, Clone, Debug, Serialize, Deserialize)]
struct Guard {
    order: Route,
}

const ORDER: &str = r#"order: (kind: "Walk", start: (floor: 1))"#;

fn spawn_value(types: &SaveTypes, value: &str) -> ecs_core::Result<()> {
    let text = format!("(entities: [(name: \"gate\"), (components: {{ \"it\": {value} }})])");
    World::with_threads(1).spawn_scene(&Scene::new("level.ron", text)?, types).map(drop)
}

#[test]
fn discarded_field_may_hold_a_struct() {
    let types = SaveTypes::new().component::<Guard>("it").discard_field("it", "home");
    spawn_value(&types, &format!("({ORDER}, home: (floor: 2))")).unwrap();
}

#[test]
fn entity_that_is_a_key_is_no_unknown_field() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Memory {
        #[serde(default)]
        fear: u8,
    }
    #[derive(Component, Clone, Debug, Serialize, Deserialize)]
    struct Mind {
        order: Route,
        seen: BTreeMap<Entity, Memory>,
    }

    let types = SaveTypes::new().component::<Mind>("it");
    spawn_value(&types, &format!("({ORDER}, seen: {{ \"gate\": (fear: 1) }})")).unwrap();
}

#[test]
fn misspelt_field_is_named_rather_than_one_inside_it() {
    let types = SaveTypes::new().component::<Guard>("it");
    let outcome = spawn_value(&types, r#"(order: (kind: "Walk", start: (floor: 1), tagret: (floor: 2)))"#);
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains("no field `tagret`"), "{message}");
}

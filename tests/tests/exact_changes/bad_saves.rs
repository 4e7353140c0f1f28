//! Saves with watches that were edited by hand.

use ecs_core::prelude::*;
use ecs_core::save::Format;
use ecs_core::{ErrorKind, Result};
use ecs_tests::assert_error;
use serde_json::{Value, json};

use crate::rig::{Health, Level, Red, Rig, follow, follow_level, list};

/// What the three systems have yet to learn in the save.
const PENDING: &str = "10 4 -2 1>10 +4 1>2";

/// Its systems have the shadows 0, 1 and 2.
fn rig() -> Rig {
    Rig::new((list::<Changed<Health>>(), follow, follow_level))
}

fn save(has_news: bool) -> Value {
    let mut rig = rig();
    rig.world.insert_resource(Level(1));
    let [hit, dead] = [1, 2].map(|health| rig.world.spawn(Health(health)));
    rig.world.spawn((Health(3), Red));
    rig.frame();
    if has_news {
        rig.set(hit, 10);
        rig.world.spawn(Health(4));
        rig.world.despawn(dead).unwrap();
        rig.world.insert_resource(Level(2));
    }
    serde_json::from_slice(&rig.save(Format::Json)).unwrap()
}

/// Gives the log of the next frame, and checks that an error has left the world alone.
fn load(mut save: Value, edit: impl FnOnce(&mut Value)) -> Result<String> {
    edit(&mut save);
    let mut rig = rig();
    let before = rig.world.checksum()?;
    let loaded = rig.load(&serde_json::to_vec_pretty(&save).unwrap());
    assert!(loaded.is_ok() || rig.world.checksum()? == before);
    loaded.map(|()| rig.frame())
}

fn shadow(save: &mut Value, index: usize) -> &mut Value {
    &mut save["game"]["shadows"][index]
}

fn watch(save: &mut Value, system: usize) -> &mut Value {
    &mut save["game"]["schedules"][0][system]["watches"][0]
}

/// The healths in the table of the red entity.
fn red_healths(save: &mut Value) -> &mut Value {
    let table = save["tables"].as_array_mut().unwrap().iter_mut().find(|table| table["entities"] == json!(["2v1"]));
    let mut columns = table.unwrap()["columns"].as_array_mut().unwrap().iter_mut();
    &mut columns.find(|column| column["type"] == "health").unwrap()["values"]
}

#[test]
fn each_fault_is_named() {
    let cases: [(fn(&mut Value), &[&str]); 18] = [
        (|save| watch(save, 1)["shadow"] = json!(3), &["follow", "shadow 3"]),
        (|save| watch(save, 1)["shadow"] = json!(u64::MAX), &["follow", "no shadow of \"health\""]),
        (|save| watch(save, 1)["shadow"] = json!(2), &["follow", "no shadow of \"health\""]),
        (|save| watch(save, 1)["shadow"] = json!(null), &["follow", "\"health\"", "no `shadow`"]),
        (|save| watch(save, 1)["kind"] = json!("chnages"), &["chnages", "line"]),
        (|save| watch(save, 1)["kind"] = json!("resource"), &["follow", "\"health\"", "resource"]),
        (|save| watch(save, 2)["kind"] = json!("changed"), &["follow_level", "\"level\"", "component"]),
        (|save| watch(save, 1)["type"] = json!("haelth"), &["follow", "unknown type \"haelth\""]),
        (|save| watch(save, 0)["marked"] = json!(["first"]), &["\"first\"", "entity id"]),
        (|save| save["game"]["shadows"] = json!([]), &["list", "shadow 0"]),
        (|save| shadow(save, 1)["values"] = json!([1]), &["\"health\"", "1 values", "needs 3"]),
        (|save| shadow(save, 1)["departed"] = json!([]), &["\"health\"", "3 values", "needs 0"]),
        (|save| shadow(save, 1)["values"][0] = json!("one"), &["old value of \"health\"", "line"]),
        (|save| shadow(save, 1)["departed"][1] = json!("0v1"), &["\"health\"", "0v1", "twice"]),
        (|save| shadow(save, 1)["unseen"] = json!(["0v1"]), &["\"health\"", "0v1", "twice"]),
        (|save| shadow(save, 1)["departed"][1] = json!("dangling"), &["\"health\"", "never be alive"]),
        (|save| shadow(save, 1)["deprated"] = json!([]), &["unknown field `deprated`"]),
        (|save| shadow(save, 2)["values"] = json!([1, 2]), &["\"level\"", "2 values"]),
    ];
    let save = save(true);
    for (edit, words) in cases {
        assert_error(load(save.clone(), edit), ErrorKind::InvalidSave, words);
    }
}

#[test]
fn edit_that_has_a_meaning_is_followed() -> Result {
    let cases: [(fn(&mut Value), &str); 7] = [
        (|_| {}, PENDING),
        // The entity may have been deleted from its table by the same hand.
        (|save| watch(save, 0)["marked"] = json!(["1v1", "4000000v1", "dangling"]), PENDING),
        (|save| shadow(save, 1)["unseen"] = json!(["3v1", "4000000v1"]), PENDING),
        (|save| watch(save, 0)["marked"] = json!(["2v1", "2v1"]), "10 4 3 -2 1>10 +4 1>2"),
        (|save| shadow(save, 1)["values"][0] = json!(10), "10 4 -2 +4 1>2"),
        (|save| shadow(save, 2)["values"] = json!([]), "10 4 -2 1>10 +4 none>2"),
        (|save| save["game"]["schedules"][0][1]["watches"] = json!([]), "10 4 +10 +4 +3 1>2"),
    ];
    let save = save(true);
    for (edit, expected) in cases {
        assert_eq!(load(save.clone(), edit)?, expected);
    }
    Ok(())
}

#[test]
fn edited_component_is_reported_with_its_old_value() -> Result {
    assert_eq!(load(save(false), |_| {})?, "");
    assert_eq!(load(save(false), |save| red_healths(save)[0] = json!(30))?, "30 3>30");
    assert_eq!(load(save(true), |save| red_healths(save)[0] = json!(30))?, "10 4 30 -2 1>10 +4 3>30 1>2");
    Ok(())
}

#[test]
fn edited_resource_is_reported_as_changed() -> Result {
    assert_eq!(load(save(false), |save| save["game"]["resources"][0]["value"] = json!(7))?, "1>7");
    Ok(())
}

#[test]
fn entities_that_were_added_and_deleted_by_hand_are_reported() -> Result {
    let replace = |save: &mut Value| {
        red_healths(save)[0] = json!(7);
        let mut tables = save["tables"].as_array_mut().unwrap().iter_mut();
        tables.find(|table| table["entities"] == json!(["2v1"])).unwrap()["entities"] = json!(["9v1"]);
    };
    assert_eq!(load(save(false), replace)?, "7 -3 +7");
    Ok(())
}

//! Saves and scenes share one search for a key that is given twice.

use std::collections::BTreeMap;

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes, Scene};
use serde::{Deserialize, Serialize};

use crate::assert_error;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Key {
    Text(String),
    Letter(char),
    Cell { x: u8, y: u8 },
    Bare,
}

#[derive(Component, Serialize, Deserialize)]
struct Notes(BTreeMap<Key, String>);

#[test]
fn scenes_tell_keys_from_strings_and_comments() {
    let spawn = |entries: String| {
        let scene = Scene::new("level.ron", format!("(entities: [(components: {{ \"notes\": {{ {entries} }} }})])"))?;
        World::new().spawn_scene(&scene, &SaveTypes::new().component::<Notes>("notes"))
    };
    let keys = [
        "Bare",
        "Cell(x: 1, y: 1)",
        "Cell(x: 2, y: 1)",
        r#"Text("é \" }, \\")"#,
        r###"Text(r##"a "# }\"##)"###,
        r#"Letter('"')"#,
        r"Letter('\'')",
        "Letter('}')",
    ];
    let entries = keys.map(|key| format!("{key} /* ' /* }} */ \" */ : \"{{ a: 1, a: 1 }}\", // Bare: \"\n")).concat();
    spawn(entries.clone()).unwrap();
    for key in keys {
        let words = ["level.ron:9: ", &format!("the key `{key}` is given twice")];
        assert_error(spawn(format!("{entries} {key}: \"\"")), ErrorKind::InvalidScene, &words);
    }
}

#[test]
fn json_tells_keys_from_strings() {
    #[derive(Component, Serialize, Deserialize)]
    struct Texts(BTreeMap<String, String>);

    let (types, mut world) = (SaveTypes::new().component::<Texts>("texts"), World::new());
    let keys = ["\\", "\"", "'", "//", "/*", "r", "}", "one", "two"];
    world.spawn(Texts(keys.map(|key| (key.into(), r#"{"a":1,"a":1}"#.into())).into()));
    let save = String::from_utf8(world.save((), &types, Format::Json).unwrap()).unwrap();
    let outcome = world.load((), &types, save.replace("\"one\"", "\"}\"").as_bytes());
    assert_error(outcome, ErrorKind::InvalidSave, &["the key \"}\" is given twice"]);
}

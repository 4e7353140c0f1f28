//! Each mistake gives the file, the line and the cure, and spawns nothing.

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::save::{SaveTypes, Scene};
use ecs_tests::assert_error;

use crate::scenes::spawn;

/// The mistake is on the line that ends in `//!`.
#[track_caller]
fn refused(text: &str, words: &[&str]) {
    let place = format!("level.ron:{}: ", text.lines().position(|line| line.ends_with("//!")).unwrap() + 1);
    for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        let (world, spawned) = spawn(text);
        assert_error(spawned, ErrorKind::InvalidScene, &[words, &[&place]].concat());
        assert_eq!(world.checksum().unwrap(), World::new().checksum().unwrap());
    }
}

/// Among sound entities.
#[track_caller]
fn entity_refused(entity: &str, words: &[&str]) {
    let around = r#"(
        prefabs: [(name: "tower", children: [(name: "gun")])],
        entities: [
            (name: "king", components: { "number": 1 }), // first
            HERE
            (name: "last", children: [(name: "gun")]),
        ],
    )"#;
    refused(&around.replace("HERE", entity), words);
}

#[test]
fn an_unknown_type_field_or_variant_gives_the_nearest_name() {
    entity_refused(
        "(components: {\n\"Helth\": (now: 1), //!\n}),",
        &["\"Helth\"", "nearest is \"health\"", "SaveTypes::component"],
    );
    entity_refused(
        "(components: { \"health\": (\nnow: 1,\nsheild: 2, //!\n) }),",
        &["`sheild`", "nearest is \"shield\""],
    );
    entity_refused(
        "(components: { \"health\": (now: 1, regrowth: (evry: 1)) }), //!",
        &["`evry`", "nearest is \"every\""],
    );
    entity_refused("(components: { \"shown\": Levle }), //!", &["`Levle`", "nearest is \"Level\""]);
    entity_refused(
        "(components: { \"loose\": (to: \"king\",\nsped: 3, //!\n) }),",
        &["`sped`", "nearest is \"speed\""],
    );
    entity_refused("(\nchilden: []), //!", &["`childen`", "nearest is \"children\""]);
    entity_refused("(components: { \"ecs.despawned\": () }), //!", &["no component"]);
    refused("(\nentitys: [], //!\n)", &["nearest is \"entities\""]);
}

#[test]
fn a_value_that_does_not_fit_says_where() {
    entity_refused("(components: { \"health\": (shield: 1) }), //!", &["`now` is missing", "#[serde(default)]"]);
    entity_refused("(components: { \"health\": (\nnow: \"full\", //!\nshield: 1) }),", &["\"health\"", "in `now`"]);
    entity_refused("(components: { \"health\": (now: 1, now: 2) }), //!", &["twice"]);
    entity_refused("(components: { \"number\": -1 }), //!", &["\"number\""]);
    entity_refused("(components: { \"aims\": (0, 1) }), //!", &["\"aims\""]);
    entity_refused("(components: { \"spot\": (1e40, 0) }), //!", &["too large"]);
    entity_refused("(components: { \"number\": Number(1) }), //!", &["without the name of a type"]);
    entity_refused("(components: { number: 1 }), //!", &["put it in quotes"]);
    entity_refused("(components: { \"ecs.u8\": 1 }), //!", &["is no component"]);
    entity_refused("(name: king), //!", &["double quotes"]);
    entity_refused("(components: { \"number\": 1 }, off: [\"number\"]), //!", &["enableable"]);
}

#[test]
fn a_dangling_name_gives_the_nearest() {
    entity_refused(
        "(components: {\n\"aims\": \"kin\", //!\n}),",
        &["no entity is called \"kin\"", "nearest is \"king\""],
    );
    entity_refused(
        "(components: { \"likes\": [\n(\"king\", 1),\n(\"last/gum\", 1), //!\n] }),",
        &["\"gum\"", "nearest is \"gun\""],
    );
    entity_refused("(components: { \"aims\": \"gun\" }), //!", &["2 entities", "path"]);
    entity_refused("(\nprefab: \"towr\"), //!", &["no prefab", "nearest is \"tower\""]);
    let copied = "(prefabs: [(name: \"a\", children: [(name: \"b\")])], entities: [(prefab: \"a\"),\n";
    refused(&format!("{copied}(components: {{ \"aims\": \"b\" }}), //!\n])"), &["2 entities", "copies"]);
    entity_refused("(prefab: \"king\"), //!", &["no prefab", "list it in `prefabs`"]);
    refused("(prefabs: [(name: \"a\", children: [\n(prefab: \"a\"), //!\n])])", &["no prefab", "above"]);
}

#[test]
fn a_repeat_gives_both_lines() {
    entity_refused("(name: \"king\"), //!", &["\"king\"", "line 4", "rename"]);
    entity_refused("(id: \"tower\"), //!", &["line 2"]);
    entity_refused("(prefab: \"tower\", children: [\n(name: \"gun\"), //!\n]),", &["\"gun\"", "line 5"]);
    entity_refused("(components: { \"number\": 1,\n\"number\": 2, //!\n}),", &["line 5", "keep one"]);
    entity_refused("(children: [(components: { \"ecs.parent\": \"king\" })]), //!", &["ecs.parent"]);
    entity_refused("(name: \"a/b\"), //!", &["ecs.name"]);
}

#[test]
fn a_key_that_a_map_has_twice_is_refused() {
    use serde::{Deserialize, Serialize};
    use std::collections::BTreeMap;

    #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    enum Good {
        Wood,
        Stone,
    }
    #[derive(Clone, Serialize, Deserialize)]
    enum Offer {
        Barter(BTreeMap<Good, u32>),
        Sale { prices: Option<BTreeMap<String, BTreeMap<u8, u8>>> },
        Talk(String),
    }
    #[derive(Component, Clone, Serialize, Deserialize)]
    struct Shop(Vec<Offer>);

    let spawn = |offer: &str| {
        let (mut world, types) = (World::new(), SaveTypes::new().component::<Shop>("shop"));
        let text = format!("(entities: [(components: {{ \"shop\": [Talk(\"{{\"),\n{offer}] }})])");
        let spawned = world.spawn_scene(&Scene::new("level.ron", text).unwrap(), &types);
        assert_eq!(world.len(), usize::from(spawned.is_ok()));
        spawned
    };
    for (offer, key) in [
        ("Barter({ Wood: 1, Stone: 2,\n/* again */ Wood : 3 })", "`Wood`"),
        ("Sale(prices: { \"axe\": {},\n\"axe\": {} })", "`\"axe\"`"),
        ("Sale(prices: Some( // by grade\n{ \"axe\": { 1: 2, 1: 3 } }))", "`1`"),
    ] {
        assert_error(spawn(offer), ErrorKind::InvalidScene, &["level.ron:3: ", "\"shop\"", key, "keep one"]);
    }
    spawn("Barter({ Wood: 1, Stone: 1 }), Barter({ Wood: 2 /* { 1: 1, 1: 1 } */ }), Talk(\"{ 1: 1, 1: 1 }\")").unwrap();
}

#[test]
fn a_loop_of_links_is_refused() {
    entity_refused("(name: \"a\", components: { \"serves\": \"a\" }), //!", &["\"serves\"", "loop"]);
    entity_refused("(components: { \"ecs.parent\": \"b\" }, children: [(name: \"b\")]), //!", &["loop"]);
}

#[test]
fn broken_syntax_text_and_later_versions_are_refused() {
    entity_refused("(name: \"a\" components: {}), //!", &["comma"]);
    refused("(\nlights: [],\nversion: 2, //!\n)", &["version 1", "update"]);
    assert_error(spawn("").1, ErrorKind::InvalidScene, &["level.ron:1: ", "empty"]);
    assert_error(spawn("(entities: [\n(name: \"a").1, ErrorKind::InvalidScene, &["level.ron:2: "]);
    assert_error(spawn(b"(\n// caf\xe9\n)").1, ErrorKind::InvalidScene, &["level.ron:2: ", "UTF-8"]);
}

#[test]
fn nesting_has_a_limit() {
    let nested = |levels: usize| {
        format!(
            "(entities: [{}\n(name: \"deep\") //!\n{}])",
            "(children: [".repeat(levels - 1),
            "])".repeat(levels - 1)
        )
    };
    assert_eq!(spawn(nested(64)).0.len(), 64);
    let value = format!("components: {{ \"mana\": {}1{} }}", "(a: [".repeat(12), "])".repeat(12));
    let deepest = Scene::new("", nested(64).replace("name: \"deep\"", &value)).unwrap();
    World::new().spawn_scene(&deepest, &SaveTypes::new().discard("mana")).unwrap();
    refused(&nested(65), &["64 levels"]);
    assert_error(spawn(nested(100_000)).1, ErrorKind::InvalidScene, &["level.ron:1: ", "64 levels"]);
    for depth in [200, 100_000] {
        entity_refused(
            &format!("(components: {{ \"note\": {}{} }}), //!", "[".repeat(depth), "]".repeat(depth)),
            &["nested too deeply"],
        );
    }
}

#[test]
fn size_has_a_limit_also_for_a_small_file_of_prefabs_within_prefabs() {
    let doubled =
        |level: usize| format!("(name: \"p{level}\", children: [(prefab: \"p{0}\"), (prefab: \"p{0}\")]),", level - 1);
    let lines = (1..60).map(|level| doubled(level) + if level == 21 { " //!\n" } else { "\n" });
    refused(&format!("(prefabs: [(name: \"p0\"),\n{}])", String::from_iter(lines)), &["4,194,304 entities", "split"]);
    assert_error(spawn(vec![0; (256 << 20) + 1]).1, ErrorKind::InvalidScene, &["level.ron:1: ", "256 MiB"]);
}

#[test]
fn copy_cannot_own_a_part_together_with_its_prefab() {
    let text = r#"(
        prefabs: [(name: "knight", components: { "ecs.linked_group": ["bar"] }), (name: "bar")],
        entities: [(name: "Percival", prefab: "knight")],
    )"#;
    let spawned = World::new().spawn_scene(&Scene::new("castle.ron", text).unwrap(), &SaveTypes::new());
    let message = spawned.unwrap_err().to_string();
    assert!(["castle.ron:2", "\"bar\"", "make that a child"].iter().all(|part| message.contains(part)), "{message}");
}

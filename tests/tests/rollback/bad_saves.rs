use std::collections::BTreeMap;

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::fixtures::{self, BINARY, JSON};
use crate::game::{Input, Position, Red, Team, types};
use crate::{FORMATS, assert_error};

/// Loads into a world that has something to lose, and checks that an error has left it alone.
fn load(save: &[u8]) -> ecs_core::Result<(World, Schedule)> {
    let (mut world, mut schedule) = (World::with_threads(1), fixtures::schedule());
    world.spawn(Red);
    let before = world.checksum().unwrap();
    let loaded = world.load(&mut schedule, &fixtures::types(), save);
    assert!(loaded.is_ok() || world.checksum().unwrap() == before);
    loaded.map(|()| (world, schedule))
}

fn edited(edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut save = serde_json::from_slice(JSON).unwrap();
    edit(&mut save);
    serde_json::to_vec_pretty(&save).unwrap()
}

/// The column of that type in the table that holds the entity.
fn column<'a>(save: &'a mut Value, entity: &str, name: &str) -> &'a mut Value {
    let columns = table(save, entity)["columns"].as_array_mut().unwrap();
    columns.iter_mut().find(|column| column["type"] == name).unwrap()
}

fn table<'a>(save: &'a mut Value, entity: &str) -> &'a mut Value {
    let mut tables = save["tables"].as_array_mut().unwrap().iter_mut();
    tables.find(|table| table["entities"].as_array().unwrap().contains(&json!(entity))).unwrap()
}

/// Mends the length and the checksum, so that damage gets past them.
fn resealed(mut save: Vec<u8>) -> Vec<u8> {
    save.truncate(save.len() - 4);
    let length = save.len() as u64 - 20;
    save[12..20].copy_from_slice(&length.to_le_bytes());
    save.extend(crc32fast::hash(&save).to_le_bytes());
    save
}

#[test]
fn save_that_is_cut_short_anywhere_says_so() {
    for length in 1..BINARY.len() {
        assert_error(load(&BINARY[..length]), ErrorKind::InvalidSave, &["cut short", &length.to_string()]);
    }
    for length in (1..JSON.len() - 1).step_by(41) {
        assert_error(load(&JSON[..length]), ErrorKind::InvalidSave, &["cut short", " at "]);
    }
}

#[test]
fn flipped_bit_anywhere_in_a_binary_save_is_noticed() {
    for index in 0..BINARY.len() {
        let mut save = BINARY.to_vec();
        save[index] ^= 1 << (index % 8);
        assert_error(load(&save), ErrorKind::InvalidSave, if index < 20 { &[] } else { &["damaged", "checksum"] });
    }
}

#[test]
fn newer_version_is_told_from_damage() {
    let mut binary = BINARY.to_vec();
    binary[8] = 3;
    for save in [resealed(binary), br#"{"format": "ecs-save", "version": 3, "all": "else is new"}"#.to_vec()] {
        assert_error(load(&save), ErrorKind::NewerSave, &["version 3", "up to 2"]);
    }
}

#[test]
fn each_fault_is_named_with_its_place() {
    let cases: [(fn(&mut Value), &[&str]); 25] = [
        (|save| save["game"]["resources"][0]["value"]["lnies"] = json!([]), &["\"diary\"", "`lnies`", "discard_field"]),
        (
            |save| {
                let columns = table(save, "1v1")["columns"].as_array_mut().unwrap();
                columns.push(json!({"type": "ecs.despawned", "values": [null, null]}));
            },
            &["entity 1v1", "\"ecs.despawned\""],
        ),
        (
            |save| {
                save["game"]["time"]["elapsed_ns"] = json!(1_u64 << 62);
                save["game"]["time"]["max_catch_up_ns"] = json!(1_u64 << 62);
            },
            &["fixed steps", "`max_catch_up_ns`"],
        ),
        (|save| save["format"] = json!("scene"), &["\"scene\""]),
        (|save| save["tabels"] = json!([]), &["unknown field `tabels`", "line"]),
        (|save| column(save, "0v1", "name")["type"] = json!("nmae"), &["table ", "unknown type \"nmae\"", "rename"]),
        (|save| column(save, "0v1", "name")["type"] = json!("armour"), &["second column"]),
        (|save| column(save, "0v1", "name")["values"] = json!([]), &["\"name\" in table", "0 values for 1 entities"]),
        (
            |save| column(save, "0v1", "name")["values"][0] = json!(7),
            &["\"name\" of entity 0v1 on line", "expected a string"],
        ),
        (|save| column(save, "0v1", "armour")["values"][0] = json!(1e39), &["entity 0v1", "fits an f32"]),
        (|save| column(save, "0v1", "armour")["values"][0] = json!(null), &["entity 0v1", "found null"]),
        (|save| column(save, "0v1", "armour")["off"] = json!(["1v1"]), &["off for entity 1v1"]),
        (|save| column(save, "0v1", "armour")["changed"] = json!([u64::MAX]), &["\"armour\"", "after the game's"]),
        (|save| table(save, "1v1")["entities"][0] = json!("0v7"), &["the id 0v", "repeats"]),
        (|save| table(save, "1v1")["entities"][0] = json!("one"), &["\"one\"", "entity id", "line"]),
        (|save| save["game"]["free"] = json!(["0v2"]), &["0v2 in `free`", "repeats"]),
        (|save| save["game"]["free"] = json!(["dangling"]), &["never be alive"]),
        (|save| save["game"]["free"] = json!(["2000000000v1"]), &["2000000001 entity slots"]),
        (|save| save["game"]["slots"] = json!(u64::MAX), &["entity slots"]),
        (|save| save["game"]["time"]["fixed_delta_ns"] = json!(0), &["fixed_delta_ns"]),
        (|save| save["game"]["time"]["tick"] = json!(u64::MAX), &["`tick`"]),
        (
            |save| save["game"]["resources"][0]["type"] = json!("name"),
            &["unknown type \"name\"", "SaveTypes::resource"],
        ),
        (|save| column(save, "0v1", "ecs.children")["values"][0] = json!(["2v1"]), &["entity 1v1", "does not list it"]),
        (|save| column(save, "0v1", "ecs.children")["values"][0] = json!(["1v1", "2v1", "1v1"]), &["lists 1v1 twice"]),
        (
            |save| {
                column(save, "0v1", "ecs.children")["values"][0] = json!([]);
                column(save, "1v1", "ecs.children")["values"] = json!([["2v1"], ["1v1"]]);
                column(save, "1v1", "ecs.parent")["values"] = json!(["2v1", "1v1"]);
            },
            &["entity 1v1", "loop"],
        ),
    ];
    for (edit, words) in cases {
        assert_error(load(&edited(edit)), ErrorKind::InvalidSave, words);
    }
}

#[test]
fn json_that_a_person_has_edited_loads_the_same() {
    let text = std::str::from_utf8(JSON).unwrap();
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect();
    let variants: [Vec<u8>; 6] = [
        format!("\u{feff}{text}").into(),
        text.replace('\n', "\r\n").replace("  ", "\t").into(),
        serde_json::to_vec(&serde_json::from_str::<Value>(text).unwrap()).unwrap(),
        // A `Value` sorts its keys.
        edited(|_| {}),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    let (expected, _) = load(JSON).unwrap();
    for variant in variants {
        assert_eq!(expected.diff(&load(&variant).unwrap().0).unwrap(), None);
    }
}

#[test]
fn entities_can_be_added_deleted_and_moved_to_another_shared_value_by_hand() {
    let mut world = World::new();
    let [moved, _, deleted] = [0.0, 1.0, 2.0].map(|x| world.spawn((Position(x, 0.0), Team(1))));
    let mut save: Value = serde_json::from_slice(&world.save((), &types(), Format::Json).unwrap()).unwrap();
    *table(&mut save, "0v1") = json!({
        "entities": ["0v1", "1v1", "9v1"],
        "columns": [{"type": "team", "values": [2, 1, 2]}, {"type": "position", "values": [[0, 0], [1, 0], [9, 0]]}],
    });
    world.load((), &types(), &serde_json::to_vec(&save).unwrap()).unwrap();

    let joined = world.spawn((Position(3.0, 0.0), Team(2)));
    let teams: Vec<_> = world.query::<&Team>().iter().map(|team| team.0).collect();
    assert_eq!((teams, world.get(moved)), (vec![2, 2, 2, 1], Some(&Team(2))));
    assert!(!world.contains(deleted) && joined.to_string() == "10v1");
}

#[test]
fn an_edit_counts_as_a_change_and_a_new_layout_does_not() {
    #[system]
    fn tally(changed: Query<&Position, ChunkChanged<Position>>, mut seen: ResMut<Input>) {
        seen.0 += changed.count() as u64;
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.spawn(Position(1.0, 0.1));
    world.spawn_batch(vec![(Position(2.0, 0.0), Red); 2]);
    world.insert_resource(Input(0));
    schedule.add(tally).run(&mut world).unwrap();
    let mut save: Value = serde_json::from_slice(&world.save(&mut schedule, &types(), Format::Json).unwrap()).unwrap();
    // Many tools write a whole float as an integer.
    for (value, changed) in [(json!([1, 0.1]), 0), (json!([0.1, 1]), 1), (json!([1, 0.123_456_789_012]), 1)] {
        column(&mut save, "0v1", "position")["values"][0] = value;
        world.load(&mut schedule, &types(), save.to_string().as_bytes()).unwrap();
        schedule.run(&mut world).unwrap();
        assert_eq!(world.resource(), Some(&Input(3 + changed)));
    }
}

#[test]
fn text_in_another_encoding_is_refused_with_its_line() {
    let latin: Vec<u8> = std::str::from_utf8(JSON).unwrap().chars().map(|letter| letter as u8).collect();
    assert_error(load(&latin), ErrorKind::InvalidSave, &["line ", "save it as UTF-8"]);
}

#[test]
fn json_with_a_key_or_a_field_twice_is_refused_with_its_name_and_line() {
    #[derive(Component, Resource, Clone, Serialize, Deserialize)]
    struct Shop {
        gold: u8,
        shelves: Vec<BTreeMap<String, BTreeMap<u8, u8>>>,
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
    }

    let types = || SaveTypes::new().component::<Shop>("shop").resource::<Shop>("shop");
    let migrating = SaveTypes::new().component::<Red>("red").resource::<Input>("input").migrate("shop", |_: Shop| Red);
    let shelf = BTreeMap::from([("axe".into(), [(7, 1)].into()), ("bow".into(), [(7, 1)].into())]);
    let shop = Shop { gold: 3, shelves: vec![shelf; 2], rest: [("tax".into(), 1)].into() };
    let (mut with_component, mut with_resource) = (World::new(), World::new());
    with_component.spawn(shop.clone());
    with_resource.insert_resource(shop);
    let [component, resource] = [with_component, with_resource]
        .map(|mut world| String::from_utf8(world.save((), &types(), Format::Json).unwrap()).unwrap());
    for (save, types) in [(&component, types()), (&resource, types()), (&component, migrating)] {
        for (first, again, words) in [
            (r#""axe":{"7":1}"#, r#""axe":{"7":1}"#, r#"the key "axe" is given twice; keep one"#),
            (r#""axe":{"7":1}"#, r#""\u0061xe":{}"#, r#""\u0061xe" is given twice"#),
            (r#""7":1"#, r#""7":2"#, r#""7" is given twice"#),
            (r#""gold":3"#, r#""gold":4"#, r#""gold" is given twice"#),
            (r#""tax":1"#, r#""tax":1"#, r#""tax" is given twice"#),
            (r#""numbers": {"#, r#""shop": {}, "shop": {}"#, r#""shop" is given twice"#),
            (r#""version": 2"#, r#""version": 2"#, "duplicate field `version`"),
            (r#""type": "shop""#, r#""type": "shop""#, "duplicate field `type`"),
        ] {
            let (before, after) = save.split_once(first).unwrap();
            let addition = if first.ends_with('{') { format!("\n{again},") } else { format!(",\n{again}") };
            let outcome = World::new().load((), &types, [before, first, &addition, after].concat().as_bytes());
            let line = format!("line {}", before.matches('\n').count() + 2);
            assert_error(outcome, ErrorKind::InvalidSave, &[words, &line]);
        }
    }
}

#[test]
fn json_may_have_a_key_twice_if_the_type_keeps_both() {
    /// A list of pairs that is written as a map.
    #[derive(Component, Debug, PartialEq)]
    struct Headers(Vec<(String, u8)>);

    impl Serialize for Headers {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.iter().cloned())
        }
    }
    impl<'de> Deserialize<'de> for Headers {
        fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            deserializer.deserialize_map(Self(Vec::new()))
        }
    }
    impl<'de> serde::de::Visitor<'de> for Headers {
        type Value = Self;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a map")
        }

        fn visit_map<A: serde::de::MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
            std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Self)
        }
    }

    let (mut world, types) = (World::new(), SaveTypes::new().component::<Headers>("headers"));
    let headers = || Headers(vec![("via".into(), 1), ("via".into(), 2)]);
    let entity = world.spawn(headers());
    let save = world.save((), &types, Format::Json).unwrap();
    world.load((), &types, &save).unwrap();
    assert_eq!(world.get(entity), Some(&headers()));
}

#[derive(Component, Serialize, Deserialize)]
enum Nest {
    End,
    In(Box<Nest>),
    Empties(Vec<()>),
}

/// A save whose second `Nest` is encoded as `value`. After the first `In`, the tag of `In` is 0 and that of `Empties` 1.
fn nest_save(types: &SaveTypes, format: Format, value: &[u8]) -> Vec<u8> {
    let mut world = World::new();
    let entities =
        [world.spawn(Nest::In(Nest::In(Nest::Empties(Vec::new()).into()).into())), world.spawn((Nest::End, Prefab))];
    let save = world.save_entities(&entities, types, format).unwrap();
    if format == Format::Json {
        return String::from_utf8(save).unwrap().replace("\"End\"", std::str::from_utf8(value).unwrap()).into();
    }
    // After the name come the count of values, the length of their bytes, and the tag of `End`.
    let at = save.windows(7).position(|bytes| bytes == b"nest\x01\x01\x01").unwrap() + 5;
    let length = [value.len() as u8 | 0x80, (value.len() >> 7) as u8 | 0x80, (value.len() >> 14) as u8];
    resealed([&save[..at], &length, value, &save[at + 2..]].concat())
}

#[test]
fn endless_nesting_and_absurd_counts_are_refused() {
    let types = SaveTypes::new().component::<Nest>("nest");
    let load = |format, value: &[u8]| World::new().load_entities(&types, &nest_save(&types, format, value));
    assert!(load(Format::Binary, &[0, 0, 1, 0]).is_ok());
    assert_error(load(Format::Binary, &vec![0; 500_000]), ErrorKind::InvalidSave, &["entity 1v1", "100 levels"]);
    let deep = format!("{}\"End\"{}", "{\"In\":".repeat(100_000), "}".repeat(100_000));
    assert_error(load(Format::Json, deep.as_bytes()), ErrorKind::InvalidSave, &["entity 1v1", "100 levels"]);
    let absurd = [0xff, 0xff, 0xff, 0xff, 0x0f];
    assert_error(load(Format::Binary, &[&[0, 1][..], &absurd].concat()), ErrorKind::InvalidSave, &["more elements"]);
    let tables = resealed([&BINARY[..20], &absurd, &[0; 4]].concat());
    assert_error(self::load(&tables), ErrorKind::InvalidSave, &["byte 25", "count"]);
}

/// A binary save of `body`, with a shape whose nodes are each a kind, a name, a first part and a number of parts.
fn save_with_shape(nodes: &[(u8, &str, u8, u8)], body: &[u8]) -> Vec<u8> {
    let mut save = [&BINARY[..8], &[2], &[0; 11], &[nodes.len() as u8]].concat();
    for &(kind, name, first_part, parts) in nodes {
        save.extend([&[0, 1, kind, name.len() as u8], name.as_bytes(), &[first_part, parts]].concat());
    }
    resealed([&save, body, &[0; 4]].concat())
}

#[test]
fn unknown_field_in_a_shape_is_not_followed_round_a_loop() {
    let [text, sequence, map, tuple, record, field, end] = [15, 19, 20, 21, 22, 23, 24];
    let start = [(record, "", 1, 1), (field, "shapes", 2, 2), (map, "", 4, 2), (end, "", 0, 0), (text, "", 0, 0)];
    let list_with =
        |name, at: u8| [(sequence, "", at + 1, 1), (record, "", at + 2, 1), (field, name, at + 3, 2)].to_vec();
    let in_node = [list_with("x", 5), vec![(tuple, "", 8, 1), (end, "", 0, 0)]].concat();
    let in_form = [
        list_with("forms", 5),
        vec![(sequence, "", 10, 1), (end, "", 0, 0), (record, "", 11, 1), (field, "x", 12, 2)],
        vec![(tuple, "", 12, 1), (end, "", 0, 0)],
    ];
    for nodes in [in_node, in_form.concat()] {
        let save = save_with_shape(&[&start[..], &nodes].concat(), b"\x01\x01a\x01\x01\0");
        assert_error(load(&save), ErrorKind::InvalidSave, &["malformed at byte", "unknown field `x`"]);
    }
}

#[test]
fn long_name_in_a_shape_is_refused_before_each_value_copies_it() {
    let types = SaveTypes::new().component::<Nest>("nest");
    let save = nest_save(&types, Format::Binary, &[1]);
    let at = save.windows(4).position(|bytes| bytes == b"\x03End").unwrap();
    let save = resealed([&save[..at], &[0x81, 2], &[b'E'; 257], &save[at + 4..]].concat());
    assert_error(World::new().load_entities(&types, &save), ErrorKind::InvalidSave, &["more than 256 bytes"]);
}

#[test]
fn long_json_key_is_not_paid_for_by_each_value_below_it() {
    #[derive(Component, Serialize, Deserialize)]
    struct Pages(BTreeMap<String, Vec<u8>>);

    let (mut world, types) = (World::new(), SaveTypes::new().component::<Pages>("pages"));
    // With the whole key hashed for each number, this seems to hang.
    world.spawn(Pages([("é".repeat(1_000_000), vec![0; 20_000])].into()));
    let save = world.save((), &types, Format::Json).unwrap();
    world.load((), &types, &save).unwrap();
}

fn damage_bytes(save: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.range(20..save.len() - 4);
    match rng.range(0..6) {
        0 => drop(save.remove(at)),
        1 => drop(save.splice(at..at, [0xff; 9].into_iter().take(rng.range(1..10)))),
        2 => save[at] = rng.u32() as u8,
        _ => save[at] ^= 1 << rng.range(0..3),
    }
}

/// Changes one node, so that the text stays JSON and the damage reaches the checks behind the parser.
fn damage_tree(value: &mut Value, rng: &mut Rng) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let index = rng.range(0..fields.len());
            damage_tree(fields.values_mut().nth(index).unwrap(), rng);
        }
        Value::Array(items) if !items.is_empty() => match (rng.range(0..items.len()), rng.range(0..12)) {
            (index, 0) => drop(items.remove(index)),
            (index, 1) => items.push(items[index].clone()),
            (index, 2) => items.swap(0, index),
            (index, _) => damage_tree(&mut items[index], rng),
        },
        Value::Number(_) => *value = json!(rng.pick(&[0, 1, 3, 1 << 31, 1 << 62, u64::MAX])),
        Value::String(text) if text.starts_with(char::is_numeric) => {
            *text = format!("{}v{}", rng.range(0..9), rng.pick(&[1, 1, 2, u32::MAX >> 1, u32::MAX]).unwrap());
        }
        _ => *value = json!(rng.pick(&["name", "team", "ecs.parent", "ecs.children", "ecs.despawned", "ecs.prefab"])),
    }
}

#[test]
fn random_damage_never_panics_the_loader_or_the_game_that_it_gives() {
    let (mut world, mut schedule) = load(BINARY).unwrap();
    let today = FORMATS.map(|format| world.save(&mut schedule, &fixtures::types(), format).unwrap());
    let (originals, mut survivors) = ([BINARY, JSON, &today[0], &today[1]], [0; 4]);
    for seed in 0..4000 {
        let (mut rng, form) = (Rng::new(seed), seed as usize % 4);
        let save = if FORMATS[form % 2] == Format::Binary {
            let mut save = originals[form].to_vec();
            (0..rng.range(1..3)).for_each(|_| damage_bytes(&mut save, &mut rng));
            resealed(save)
        } else {
            let mut save: Value = serde_json::from_slice(originals[form]).unwrap();
            for _ in 0..rng.range(1..3) {
                damage_tree(&mut save[*rng.pick(&["tables", "game"]).unwrap()], &mut rng);
            }
            serde_json::to_vec(&save).unwrap()
        };
        // A panic that the library has caught counts too.
        let assert_calm = |error: ecs_core::Error| assert_ne!(error.kind(), ErrorKind::Panic, "seed {seed}: {error}");
        World::with_threads(1).load_entities(&fixtures::types(), &save).err().map(assert_calm);
        match load(&save) {
            Err(error) => assert_calm(error),
            Ok((mut world, mut schedule)) => {
                survivors[form] += 1;
                // The fixed step may catch up on as much time as the save says.
                world.time_mut().set_max_catch_up(std::time::Duration::ZERO);
                schedule.run(&mut world).err().map(assert_calm);
                if let Err(error) = world.save(&mut schedule, &fixtures::types(), Format::Binary) {
                    panic!("seed {seed}: {error}");
                }
                world.despawn_matching::<()>();
                world.spawn_batch(vec![Red; 12]);
                world.checksum().unwrap();
            }
        }
    }
    assert!(survivors.iter().all(|count| (30..900).contains(count)), "{survivors:?} of 1000 loaded");
}

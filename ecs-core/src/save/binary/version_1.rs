//! The shape of a document of version 1, which stored none. With it, such a document reads as one of today's that lacks
//! the newer fields. Users' files depend on every name and position here.

use super::shape::{FormKey, Kind, NodeIndex};
use super::{Shape, ShapeBuilder};
use Layout::{Enum, Leaf, List, Optional, Struct, Tuple};

enum Layout {
    Leaf(Kind),
    List(&'static Layout),
    Optional(&'static Layout),
    Tuple(&'static [Layout]),
    Struct(&'static [(&'static str, Layout)]),
    Enum(&'static [(&'static str, Layout)]),
}

const BOOL: Layout = Leaf(Kind::Bool);
const U32: Layout = Leaf(Kind::U32);
const U64: Layout = Leaf(Kind::U64);
const TEXT: Layout = Leaf(Kind::Text);
const ID: Layout = Tuple(&[U32, U32]);
const VALUES: Layout = Tuple(&[U64, Leaf(Kind::Bytes)]);
const NAMED_VALUES: Layout = List(&Struct(&[("type", TEXT), ("value", Leaf(Kind::Bytes))]));
const NAMED_COUNTS: Layout = List(&Tuple(&[TEXT, U64]));

const COLUMN: Layout =
    Struct(&[("type", TEXT), ("values", VALUES), ("off", List(&ID)), ("changed", List(&U64)), ("toggled", List(&U64))]);

const TIME: Layout = Struct(&[
    ("tick", U64),
    ("elapsed_ns", U64),
    ("stepped_ns", U64),
    ("delta_ns", U64),
    ("fixed_delta_ns", U64),
    ("max_catch_up_ns", U64),
]);

const EVENTS: Layout = Struct(&[
    ("type", TEXT),
    ("values", VALUES),
    ("first", U64),
    ("frames", List(&Tuple(&[U64, U64]))),
    ("keep_frames", U32),
    ("keep_latest", U32),
]);

const SYSTEM: Layout = Struct(&[
    ("name", TEXT),
    ("condition", U32),
    ("enabled", BOOL),
    ("updated", BOOL),
    ("since", U64),
    ("runs", U64),
    ("locals", NAMED_VALUES),
    ("readers", NAMED_COUNTS),
]);

const COMMAND: Layout = Enum(&[
    ("spawn", Struct(&[("placeholder", ID), ("components", NAMED_VALUES)])),
    ("instantiate", Struct(&[("placeholder", ID), ("prefab", ID), ("components", NAMED_VALUES)])),
    ("despawn", Struct(&[("entity", ID)])),
    ("insert", Struct(&[("entity", ID), ("components", NAMED_VALUES)])),
    ("remove", Struct(&[("entity", ID), ("types", List(&TEXT))])),
    ("set_enabled", Struct(&[("entity", ID), ("type", TEXT), ("on", BOOL)])),
]);

const GAME: Layout = Struct(&[
    ("time", TIME),
    ("seed", TEXT),
    ("lone_runs", U64),
    ("change_version", U64),
    ("slots", U64),
    ("free", List(&ID)),
    ("resources", NAMED_VALUES),
    ("events", List(&EVENTS)),
    ("absent_resources", List(&TEXT)),
    ("absent_events", List(&TEXT)),
    ("schedules", List(&List(&SYSTEM))),
    ("pending", List(&Struct(&[("system", TEXT), ("point", TEXT), ("commands", List(&COMMAND))]))),
    ("skipped_commands", NAMED_COUNTS),
]);

const DOCUMENT: Layout = Struct(&[
    ("tables", List(&Struct(&[("entities", List(&ID)), ("columns", List(&COLUMN))]))),
    ("game", Optional(&GAME)),
]);

pub(crate) fn shape() -> Shape {
    let mut shape = ShapeBuilder::default();
    describe(&mut shape, NodeIndex::ROOT, &DOCUMENT);
    shape.finish()
}

fn describe(shape: &mut ShapeBuilder, at: NodeIndex, layout: &Layout) {
    let add =
        |shape: &mut ShapeBuilder, at, kind, name, parts| shape.select(at, FormKey { kind, owner: "", name, parts }).1;
    match *layout {
        Leaf(kind) => _ = add(shape, at, kind, "", 0),
        List(element) => {
            let part = add(shape, at, Kind::Sequence, "", 1);
            describe(shape, part, element);
        }
        Optional(value) => {
            add(shape, at, Kind::None, "", 0);
            let part = add(shape, at, Kind::Some, "", 1);
            describe(shape, part, value);
        }
        Tuple(elements) => {
            let mut part = add(shape, at, Kind::Tuple, "", elements.len() as u32);
            for element in elements {
                describe(shape, part, element);
                part = part.next();
            }
        }
        Struct(fields) => {
            let mut next = add(shape, at, Kind::Struct, "", 1);
            for (name, value) in fields {
                let part = add(shape, next, Kind::Field, name, 2);
                describe(shape, part, value);
                next = part.next();
            }
            add(shape, next, Kind::End, "", 0);
        }
        Enum(variants) => {
            for (name, contents) in variants {
                let part = add(shape, at, Kind::Variant, name, 1);
                describe(shape, part, contents);
            }
        }
    }
}

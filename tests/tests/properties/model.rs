//! Operations on a world, and a world made of plain maps to check them against.

use std::collections::BTreeMap;

use proptest::prelude::*;

/// A kind of component. Each holds a number, or counts as holding 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Plain,
    Owned,
    Switch,
    Shared,
    Cleanup,
    /// Its number is that of the entity that it points to.
    Link,
    Disabled,
    Despawned,
}

/// The bundles, by their number. `with_bundle!` has their types.
pub const BUNDLES: [&[Part]; 9] = [
    &[Part::Plain],
    &[Part::Owned],
    &[Part::Switch],
    &[Part::Plain, Part::Owned, Part::Switch],
    &[Part::Link, Part::Plain],
    &[Part::Shared],
    &[Part::Cleanup],
    &[Part::Disabled],
    &[],
];

/// Entities are numbered in the order of spawning. An operation's `target` wraps around, and may be dead.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub action: Action,
    pub target: usize,
    pub bundle: usize,
    pub value: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Spawn(usize),
    Despawn,
    Insert,
    Remove,
    Switch(bool),
    Edit,
    InsertMatching(Filter),
    RemoveMatching(Filter),
    DespawnMatching(Filter),
    Reserve,
    Shrink,
    Clear,
}

#[derive(Clone, Copy, Debug)]
pub enum Filter {
    WithPlain,
    WithSwitch,
    WithoutOwned,
    Hidden,
}

pub const FILTERS: [Filter; 4] = [Filter::WithPlain, Filter::WithSwitch, Filter::WithoutOwned, Filter::Hidden];

pub fn operation() -> impl Strategy<Value = Operation> {
    let filter = || proptest::sample::select(&FILTERS[..]);
    let action = prop_oneof![
        12 => (1..3usize).prop_map(Action::Spawn),
        4 => (7..150usize).prop_map(Action::Spawn),
        10 => Just(Action::Despawn),
        16 => Just(Action::Insert),
        10 => Just(Action::Remove),
        12 => any::<bool>().prop_map(Action::Switch),
        6 => Just(Action::Edit),
        6 => filter().prop_map(Action::InsertMatching),
        4 => filter().prop_map(Action::RemoveMatching),
        2 => filter().prop_map(Action::DespawnMatching),
        2 => Just(Action::Reserve),
        3 => Just(Action::Shrink),
        1 => Just(Action::Clear),
    ];
    (action, 0..10_000usize, 0..BUNDLES.len(), 0..1000u32).prop_map(|(action, target, bundle, value)| Operation {
        action,
        target,
        bundle,
        value,
    })
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub parts: BTreeMap<Part, u32>,
    pub is_off: bool,
}

impl Row {
    pub fn has(&self, part: Part) -> bool {
        self.parts.contains_key(&part)
    }

    pub fn passes(&self, filter: Filter) -> bool {
        match filter {
            Filter::Hidden => self.has(Part::Disabled),
            _ if self.has(Part::Disabled) => false,
            Filter::WithPlain => self.has(Part::Plain),
            Filter::WithSwitch => self.has(Part::Switch) && !self.is_off,
            Filter::WithoutOwned => !self.has(Part::Owned),
        }
    }

    fn insert(&mut self, bundle: usize, value: u32, link: usize) {
        if self.has(Part::Despawned) && !BUNDLES[bundle].iter().all(|&part| self.has(part)) {
            return;
        }
        self.is_off &= !BUNDLES[bundle].contains(&Part::Switch);
        self.parts.extend(BUNDLES[bundle].iter().map(|&part| match part {
            Part::Link => (part, link as u32),
            Part::Shared => (part, value % 3),
            Part::Disabled => (part, 0),
            _ => (part, value),
        }));
    }
}

/// Every entity that was ever spawned, or `None` once it is dead. It starts with one that is empty.
pub struct Model(pub Vec<Option<Row>>);

impl Model {
    pub fn new() -> Self {
        Self(vec![Some(Row::default())])
    }

    pub fn apply(&mut self, Operation { action, target, bundle, value }: Operation) {
        let target = target % self.0.len();
        if let Action::Spawn(count) = action {
            for offset in 0..count {
                let mut row = Row::default();
                row.insert(bundle, value + offset as u32, target);
                self.0.push(Some(row));
            }
        }
        for (index, slot) in self.0.iter_mut().enumerate() {
            let Some(row) = slot else { continue };
            let is_chosen = match action {
                Action::InsertMatching(filter) | Action::RemoveMatching(filter) | Action::DespawnMatching(filter) => {
                    row.passes(filter)
                }
                Action::Clear => true,
                _ => index == target,
            };
            match action {
                _ if !is_chosen => {}
                Action::InsertMatching(_) if row.has(Part::Despawned) => {}
                Action::Insert | Action::InsertMatching(_) => row.insert(bundle, value, target),
                Action::Remove | Action::RemoveMatching(_) => {
                    row.parts.retain(|part, _| !BUNDLES[bundle].contains(part))
                }
                Action::Despawn | Action::DespawnMatching(_) | Action::Clear if !row.has(Part::Despawned) => {
                    row.parts.retain(|part, _| *part == Part::Cleanup);
                    row.parts.insert(Part::Despawned, 0);
                }
                Action::Switch(on) => row.is_off = !on,
                Action::Edit => _ = row.parts.entry(Part::Plain).and_modify(|plain| *plain += value),
                _ => {}
            }
            row.is_off &= row.has(Part::Switch);
            slot.take_if(|row| row.parts.keys().eq([&Part::Despawned]));
        }
    }
}

//! What the world should hold, as maps.

use std::collections::BTreeMap;

use ecs_core::prelude::*;

use super::kinds::Kind;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub values: BTreeMap<Kind, u32>,
    pub is_despawned: bool,
}

impl Row {
    pub fn has(&self, kind: Kind) -> bool {
        self.values.contains_key(&kind)
    }

    pub fn is_hidden(&self) -> bool {
        self.has(Kind::Disabled) || self.has(Kind::Prefab)
    }

    pub fn takes(&self, kinds: &[Kind]) -> bool {
        !self.is_despawned || kinds.iter().all(|&kind| self.has(kind))
    }

    pub fn insert(&mut self, kinds: &[Kind], number: u32) {
        self.values.extend(kinds.iter().map(|&kind| (kind, if kind >= Kind::Disabled { 0 } else { number })));
        if !self.is_despawned {
            self.add_required(kinds);
        }
    }

    fn add_required(&mut self, kinds: &[Kind]) {
        let mut added = Vec::new();
        for &(kind, number) in kinds.iter().flat_map(|kind| kind.requires()) {
            if !self.has(kind) {
                self.values.insert(kind, number);
                added.push(kind);
            }
        }
        added.into_iter().for_each(|kind| self.add_required(&[kind]));
    }

    pub fn can_lose(&self, kinds: &[Kind]) -> bool {
        let mut required = self.values.keys().filter(|kept| !kinds.contains(kept)).flat_map(|kept| kept.requires());
        self.is_despawned || required.all(|(kind, _)| !kinds.contains(kind))
    }

    pub fn remove(&mut self, kinds: &[Kind]) {
        self.values.retain(|kind, _| !kinds.contains(kind));
    }

    pub fn despawn(&mut self) {
        self.values.retain(|kind, _| kind.is_cleanup());
        self.is_despawned = true;
    }

    /// A cleanup component that is required is made anew.
    pub fn copy(&self) -> Self {
        let mut copy = self.clone();
        copy.values.retain(|&kind, _| !kind.is_cleanup() && kind != Kind::Prefab);
        copy.add_required(&Vec::from_iter(copy.values.keys().copied()));
        copy
    }
}

pub type Rows = BTreeMap<Entity, Row>;

pub fn read(world: &World) -> Rows {
    let row = |entity| Row {
        values: Kind::ALL.iter().filter_map(|&kind| Some((kind, kind.read(world, entity)?))).collect(),
        is_despawned: world.has::<Despawned>(entity),
    };
    crate::order(world).into_iter().map(|entity| (entity, row(entity))).collect()
}

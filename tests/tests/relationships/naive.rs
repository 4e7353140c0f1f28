//! Links and names as plain lists, which are searched whenever anything is asked.

use std::collections::{BTreeMap, BTreeSet};

use ecs_core::prelude::*;

use crate::kinds::{End, Policy, Rules};

#[derive(Clone, Default)]
pub struct Naive {
    pub living: BTreeSet<Entity>,
    pub dead: Vec<Entity>,
    pub names: BTreeMap<Entity, &'static str>,
    /// The links of each source, in its order.
    pub ends: BTreeMap<(Rules, Entity), Vec<End>>,
    /// Each kind, source and target, in the order of linking.
    pub order: Vec<(Rules, Entity, Entity)>,
}

impl Naive {
    pub fn ends(&self, kind: Rules, source: Entity) -> Vec<End> {
        self.ends.get(&(kind, source)).cloned().unwrap_or_default()
    }

    pub fn targets(&self, kind: Rules, source: Entity) -> Vec<Entity> {
        self.ends(kind, source).into_iter().map(|end| end.0).collect()
    }

    pub fn sources(&self, kind: Rules, target: Entity) -> Vec<Entity> {
        self.order.iter().filter(|link| link.2 == target && link.0 == kind).map(|link| link.1).collect()
    }

    /// `root`, and the sources of its links that have at least this policy, and so on.
    pub fn dependents(&self, root: Entity, policy: Policy) -> Vec<Entity> {
        reach(root, &|target| {
            self.order.iter().filter(|link| link.2 == target && link.0.policy >= policy).map(|link| link.1).collect()
        })
    }

    /// Sets all the links of a source, and says whether that was allowed. Those that stay keep their turn.
    pub fn set(&mut self, kind: Rules, source: Entity, ends: &[End]) -> bool {
        let closes_cycle = |target| kind.is_acyclic && reach(target, &|one| self.targets(kind, one)).contains(&source);
        if ends.iter().any(|&(target, _)| !self.living.contains(&target) || closes_cycle(target)) {
            return false;
        }
        self.order.retain(|link| link.1 != source || link.0 != kind || ends.iter().any(|end| end.0 == link.2));
        for &(target, _) in ends {
            if !self.order.contains(&(kind, source, target)) {
                self.order.push((kind, source, target));
            }
        }
        self.ends.insert((kind, source), ends.to_vec());
        true
    }

    pub fn link(&mut self, kind: Rules, source: Entity, end: End) -> bool {
        let mut ends = if kind.is_to_one { Vec::new() } else { self.ends(kind, source) };
        match ends.iter_mut().find(|old| old.0 == end.0) {
            Some(old) => *old = end,
            None => ends.push(end),
        }
        self.set(kind, source, &ends)
    }

    pub fn unlink(&mut self, kind: Rules, source: Entity, target: Entity) {
        self.order.retain(|&link| link != (kind, source, target));
        self.ends.entry((kind, source)).or_default().retain(|end| end.0 != target);
    }

    pub fn despawn(&mut self, entity: Entity) {
        for entity in self.dependents(entity, Policy::Cascade) {
            self.dead.extend(self.living.take(&entity));
            self.names.remove(&entity);
            self.order.retain(|link| link.1 != entity && link.2 != entity);
            self.ends.retain(|key, _| key.1 != entity);
            self.ends.values_mut().for_each(|ends| ends.retain(|end| end.0 != entity));
        }
    }

    /// Adds a copy for each pair of an original and its copy. `keeps` says which links to other entities stay.
    pub fn copy(&mut self, pairs: &[(Entity, Entity)], keeps: impl Fn(Rules, Entity) -> bool) {
        let (copies, old) = (BTreeMap::from_iter(pairs.iter().copied()), self.clone());
        let inner =
            |&(kind, source, target): &(Rules, _, _)| Some((kind, *copies.get(&source)?, *copies.get(&target)?));
        self.order.extend(old.order.iter().filter_map(inner));
        self.living.extend(copies.values());
        for &(original, copy) in pairs {
            self.names.extend(old.names.get(&original).map(|&name| (copy, name)));
            for (&(kind, _), ends) in old.ends.iter().filter(|(key, _)| key.1 == original) {
                let translate = |&(target, data): &End| {
                    Some((copies.get(&target).copied().or(keeps(kind, target).then_some(target))?, data))
                };
                assert!(self.set(kind, copy, &Vec::from_iter(ends.iter().filter_map(translate))));
            }
        }
    }
}

/// Depth first from `start`, each entity once.
pub fn reach(start: Entity, step: &dyn Fn(Entity) -> Vec<Entity>) -> Vec<Entity> {
    let (mut found, mut pending) = (Vec::new(), vec![start]);
    while let Some(entity) = pending.pop() {
        if !found.contains(&entity) {
            found.push(entity);
            pending.extend(step(entity).into_iter().rev());
        }
    }
    found
}

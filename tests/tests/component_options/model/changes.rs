//! Each way to change a world, and what it should do.

use std::cell::Cell;

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, QueryFilter, Result};
use ecs_tests::play;
use serde::{Deserialize, Serialize};

use super::kinds::{Kind, Mark, Parts, Plain};
use super::naive_world::{Row, Rows};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Spawn,
    Insert,
    Remove,
    Despawn,
    Copy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Direct,
    Hook,
    Batch,
    Command,
    /// For the entities with that component, directly or by command.
    Matching(Kind, bool),
}

#[derive(Clone, Debug)]
pub struct Change {
    pub verb: Verb,
    pub way: Way,
    pub kinds: Vec<Kind>,
    pub number: u32,
    /// A spawn or a copy makes as many.
    pub targets: Vec<Entity>,
}

/// Its hook queues what `ERRAND` holds.
#[derive(Component, Clone, Serialize, Deserialize)]
#[component(on_add = |mut hook: Hook| hook.queue(ERRAND.take().unwrap()))]
pub struct Errand;

thread_local!(static ERRAND: Cell<Option<Box<dyn FnOnce(&mut World)>>> = const { Cell::new(None) });

/// The kinds in a bundle, and the function that makes a change with it.
pub type Maker = (Vec<Kind>, fn(&Change, &mut World) -> Result);

pub fn maker<B: Parts>() -> Maker {
    (B::kinds(), |change, world| change.make::<B>(world).and(world.complete_all()))
}

impl Change {
    fn make<B: Parts>(&self, world: &mut World) -> Result {
        let (change, first, bundle) = (self.clone(), self.targets[0], B::of(self.number));
        let (targets, bundles) = (self.targets.clone(), vec![bundle.clone(); self.targets.len()]);
        match (self.way, self.verb) {
            (Way::Direct, Verb::Spawn) => _ = world.spawn(bundle),
            (Way::Direct, Verb::Insert) => world.insert(first, bundle)?,
            (Way::Direct, Verb::Remove) => _ = world.remove::<B>(first)?,
            (Way::Direct, Verb::Despawn) => world.despawn(first)?,
            (Way::Direct, Verb::Copy) => _ = world.instantiate_with(first, bundle)?,
            (Way::Batch, Verb::Spawn) => _ = world.spawn_batch(bundles),
            (Way::Batch, Verb::Insert) => world.insert_batch(targets.into_iter().zip(bundles))?,
            (Way::Batch, Verb::Remove) => world.remove_batch::<B>(targets)?,
            (Way::Batch, Verb::Despawn) => world.despawn_batch(targets)?,
            (Way::Batch, Verb::Copy) => _ = world.instantiate_batch(first, bundles)?,
            (Way::Command, _) => play(world, move |commands| change.record::<B>(commands))?,
            (Way::Matching(Kind::Mark, by_command), _) => self.make_matching::<B, With<Mark>>(world, by_command)?,
            (Way::Matching(_, by_command), _) => self.make_matching::<B, With<Plain>>(world, by_command)?,
            (Way::Hook, _) => {
                let (sender, outcome) = std::sync::mpsc::channel();
                let direct = Self { way: Way::Direct, ..change };
                ERRAND.set(Some(Box::new(move |world| sender.send(direct.make::<B>(world)).unwrap())));
                let errand = world.spawn(Errand);
                world.despawn(errand)?;
                outcome.try_recv().unwrap()?;
            }
        }
        Ok(())
    }

    fn record<B: Parts>(&self, commands: &mut Commands) {
        for &entity in &self.targets {
            match self.verb {
                Verb::Spawn => _ = commands.spawn(B::of(self.number)),
                Verb::Insert => commands.insert(entity, B::of(self.number)),
                Verb::Remove => commands.remove::<B>(entity),
                Verb::Despawn => commands.despawn(entity),
                Verb::Copy => _ = commands.instantiate_with(self.targets[0], B::of(self.number)),
            }
        }
    }

    fn make_matching<B: Parts, F: QueryFilter + 'static>(&self, world: &mut World, by_command: bool) -> Result {
        let number = self.number;
        match (self.verb, by_command) {
            (Verb::Insert, false) => _ = world.insert_matching::<F>(B::of(number)),
            (Verb::Remove, false) => _ = world.remove_matching::<F, B>(),
            (_, false) => _ = world.despawn_matching::<F>(),
            (Verb::Insert, true) => play(world, move |commands| commands.insert_matching::<F>(B::of(number)))?,
            (Verb::Remove, true) => play(world, |commands| commands.remove_matching::<F, B>())?,
            (_, true) => play(world, |commands| commands.despawn_matching::<F>())?,
        }
        Ok(())
    }

    /// Makes the change to the model. Gives the entities on which the bundle was inserted, or the kind of error.
    pub fn expect(&self, rows: &mut Rows, born: &[Entity]) -> (Vec<Entity>, Option<ErrorKind>) {
        let (kinds, is_direct) = (&self.kinds, matches!(self.way, Way::Direct | Way::Hook));
        let mut targets = self.targets.clone();
        if let Way::Matching(kind, _) = self.way {
            targets = rows.iter().filter(|(_, row)| row.has(kind) && !row.is_hidden()).map(|(&id, _)| id).collect();
        }
        if let Verb::Spawn | Verb::Copy = self.verb {
            let mut row = if self.verb == Verb::Copy { rows[&targets[0]].copy() } else { Row::default() };
            row.insert(kinds, self.number);
            assert_eq!(born.len(), targets.len());
            rows.extend(born.iter().map(|&entity| (entity, row.clone())));
            return (Vec::new(), None);
        }
        let refusal = |row: &Row| match self.verb {
            Verb::Insert if !row.takes(kinds) => Some(ErrorKind::DeadEntity),
            Verb::Remove if !row.can_lose(kinds) => Some(ErrorKind::Required),
            Verb::Remove if is_direct && !kinds.iter().all(|&kind| row.has(kind)) => Some(ErrorKind::MissingComponent),
            _ => None,
        };
        let error = targets.iter().find_map(|entity| refusal(&rows[entity]));
        // Each command stands alone, and any other call is refused as a whole.
        targets.retain(|entity| if self.way == Way::Command { refusal(&rows[entity]) } else { error }.is_none());
        for entity in &targets {
            let row = rows.get_mut(entity).unwrap();
            match self.verb {
                Verb::Insert => row.insert(kinds, self.number),
                Verb::Remove => row.remove(kinds),
                _ => row.despawn(),
            }
        }
        targets.retain(|_| self.verb == Verb::Insert);
        (targets, error.filter(|&error| self.way != Way::Command || error != ErrorKind::DeadEntity))
    }
}

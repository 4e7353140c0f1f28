//! Observers that write down what they hear, and what they should have heard.

use std::sync::{Arc, Mutex};

use ecs_core::prelude::*;
use ecs_core::{Observer, ObserverId};

use super::kinds::{Aura, Body, Kept, Kind, Mark, Note, Part, Plain, Switched, Team, Trace};
use super::naive_world::{Row, Rows};

/// The entity, the place of the observer, the hook, and the value that it saw.
pub type Heard = (Entity, usize, &'static str, u32);

struct Listener {
    id: ObserverId,
    kind: Kind,
    has_on_replace: bool,
    sees_prefabs: bool,
}

#[derive(Default)]
pub struct Listeners {
    list: Vec<Listener>,
    heard: Arc<Mutex<Vec<Heard>>>,
}

impl Listeners {
    /// Replaces them all with others.
    pub fn choose(&mut self, world: &mut World, rng: &mut Rng) {
        self.list.drain(..).for_each(|listener| assert!(world.remove_observer(listener.id)));
        let adders = [
            Self::add::<Plain>,
            Self::add::<Mark>,
            Self::add::<Note>,
            Self::add::<Trace>,
            Self::add::<Switched>,
            Self::add::<Team>,
            Self::add::<Kept>,
            Self::add::<Body>,
            Self::add::<Aura>,
            Self::add::<Disabled>,
            Self::add::<Prefab>,
        ];
        (0..rng.range(1..12)).for_each(|_| rng.pick(&adders).unwrap()(self, world, rng));
    }

    fn add<T: Part>(&mut self, world: &mut World, rng: &mut Rng) {
        let note = |moment| {
            let (heard, place) = (self.heard.clone(), self.list.len());
            move |hook: Hook| {
                let value = T::read(hook.world(), hook.entity()).unwrap_or(u32::MAX);
                heard.lock().unwrap().push((hook.entity(), place, moment, value));
            }
        };
        let (kind, has_on_replace, asks) = (T::kinds()[0], rng.range(0..2) == 0, rng.range(0..3) == 0);
        let observer = Observer::<T>::new().on_add(note("add")).on_remove(note("remove"));
        let observer = if has_on_replace { observer.on_replace(note("replace")) } else { observer };
        let id = world.add_observer(if asks { observer.with_prefabs() } else { observer });
        self.list.push(Listener { id, kind, has_on_replace, sees_prefabs: asks || kind == Kind::Prefab });
    }

    pub fn take(&self) -> Vec<Heard> {
        std::mem::take(&mut self.heard.lock().unwrap())
    }

    /// By entity and then by observer. `kinds` were inserted on the entities in `given`.
    pub fn expect(&self, [before, after]: [&Rows; 2], given: &[Entity], kinds: &[Kind]) -> Vec<Heard> {
        let mut expected = Vec::new();
        for &entity in before.keys().chain(after.keys().filter(|entity| !before.contains_key(entity))) {
            for (place, listener) in self.list.iter().enumerate() {
                let seen = |row: &Row| {
                    row.values.get(&listener.kind).copied().filter(|_| listener.sees_prefabs || !row.has(Kind::Prefab))
                };
                let is_given = kinds.contains(&listener.kind) && given.contains(&entity);
                let calls = match [before, after].map(|rows| rows.get(&entity).and_then(seen)) {
                    [None, Some(new)] => vec![("add", new)],
                    [Some(old), None] if is_given && listener.has_on_replace => {
                        vec![("replace", old), ("remove", after[&entity].values[&listener.kind])]
                    }
                    [Some(old), None] => vec![("remove", old)],
                    [Some(old), Some(_)] if is_given && listener.has_on_replace => vec![("replace", old)],
                    [Some(old), Some(new)] if is_given => vec![("remove", old), ("add", new)],
                    _ => vec![],
                };
                expected.extend(calls.into_iter().map(|(moment, value)| (entity, place, moment, value)));
            }
        }
        expected.sort_by_key(|heard| heard.0);
        expected
    }
}

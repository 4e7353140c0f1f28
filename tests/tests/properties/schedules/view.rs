//! A view that uses whatever it shares with the game, and checks that it is shown the world as it is.

use std::collections::BTreeMap;

use ecs_core::change::{Change, Changes, Comparable, Index, IndexKey};
use ecs_core::prelude::*;
use ecs_core::relationship::Relations;
use ecs_core::task::{Task, Tasks};
use ecs_core::view::{Cancelled, Confirmed};
use ecs_core::{QueryFilter, Result};

use crate::systems::changes::Bucket;
use crate::systems::data::{Ball, Calm, Chases, Errand, Mode, Number, Ping, Spark};

#[derive(Component)]
#[component(view)]
pub struct Sprite(usize);

#[system(for_each, filter = F)]
fn dress<F: QueryFilter + 'static>(entity: Entity, chasers: Relations<Chases>, mut rng: Rng, mut commands: Commands) {
    match rng.range(0..4) {
        0 => commands.remove::<Sprite>(entity),
        _ => commands.insert(entity, Sprite(chasers.sources(entity).len())),
    }
}

#[system(for_each, in_state = Mode::Night)]
fn animate(sprite: &mut Sprite, task: Option<&Task<Errand>>, tasks: Tasks) -> Result {
    sprite.0 += usize::from(task.map(|task| tasks.result(task)).transpose()?.is_some());
    Ok(())
}

#[system]
fn mirror<T: Number + Comparable>(
    changes: Changes<T>,
    index: Index<Bucket<T>>,
    all: Query<(Entity, &T)>,
    mut known: Local<BTreeMap<Entity, u64>>,
) {
    for change in changes.read() {
        let (before, old) = match change {
            Change::Added { entity, new } => (known.insert(entity, new.number()), None),
            Change::Changed { entity, old, new } => (known.insert(entity, new.number()), Some(old)),
            Change::Removed { entity, old } => (known.remove(&entity), Some(old)),
        };
        assert_eq!(before, old.map(T::number), "the old value of {}", change.entity());
    }
    assert_eq!([known.len(), index.iter().map(|(_, entities)| entities.len()).sum()], [all.count(); 2]);
    for (entity, value) in &all {
        assert_eq!(known.get(&entity), Some(&value.number()), "the value of {entity}");
        assert!(index.get(&Bucket::key(value)).binary_search(&entity).is_ok(), "the index lacks {entity}");
    }
}

#[system]
fn listen(mut heard: EventReader<Ping>, mut verdicts: (EventReader<Confirmed<Ping>>, EventReader<Cancelled<Ping>>)) {
    _ = (heard.read_all(), verdicts.0.read_all(), verdicts.1.read_all());
}

pub fn install(view: &mut Schedule) {
    view.add((dress::<Changed<Ball>>, dress::<Added<Spark>>, flush, animate, mirror::<Calm>, mirror::<Spark>, listen));
}

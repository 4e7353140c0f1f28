//! Systems that read exact changes and indexes.

use std::marker::PhantomData;

use ecs_core::QueryFilter;
use ecs_core::change::{Change, Changes, Comparable, Index, IndexKey, ResChange, resource_changed};
use ecs_core::prelude::*;

use super::data::{Ball, Calm, Chases, Number, Spark, Switch, Team, Tether, Total, Value};
use super::notes::{Fact, Notebook};
use super::{Menu, mix};

#[system(for_each, filter = F)]
fn react<F: QueryFilter + 'static>(#[arg] fact: Fact, entity: Entity, written: &mut Value<2>, notebook: Notebook) {
    written.0 = mix(written.0, 3);
    notebook.note(fact, entity, 0);
}

/// Writes what it watches, which only other readers may then hear of.
#[system(for_each, filter = Changed<Spark>)]
fn echo(entity: Entity, spark: &mut Spark, notebook: Notebook) {
    spark.0 /= 2;
    notebook.note(Fact::FilterChanged, entity, spark.0);
}

#[system]
fn audit<T: Number + Comparable>(changes: Changes<T>, notebook: Notebook) {
    for (place, change) in changes.read().enumerate() {
        let (fact, number) = match change {
            Change::Added { new, .. } => (Fact::ChangesAdded, new.number()),
            Change::Changed { old, new, .. } => (Fact::ChangesChanged, mix(old.number(), new.number())),
            Change::Removed { old, .. } => (Fact::ChangesRemoved, old.number()),
        };
        notebook.note(fact, change.entity(), mix(number, place as u64));
    }
}

#[system]
fn recount(total: ResChange<Total<1>>, notebook: Notebook) {
    if let (true, Some(old), Some(new)) = (total.is_changed(), total.old(), total.current()) {
        notebook.note(Fact::ResourceChanged, Entity::DANGLING, mix(old.0, new.0));
    }
}

/// A key for any component. The `fn` spares `T` the bounds of a key.
pub type Bucket<T> = Key<fn() -> T>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key<T>(pub u64, PhantomData<T>);

impl<T: Number> IndexKey for Bucket<T> {
    type Component = T;

    fn key(value: &T) -> Self {
        Self(value.number() % 8, PhantomData)
    }
}

#[system]
fn look_up<T: Number>(index: Index<Bucket<T>>, mut total: ResMut<Total<1>>, notebook: Notebook) {
    for (key, entities) in index.iter() {
        total.0 = entities.iter().map(|entity| entity.to_bits()).fold(total.0 ^ key.0, mix);
        notebook.note(Fact::IndexRead, entities[0], total.0);
    }
}

fn any_spark_came(came: Query<Entity, Added<Spark>>) -> bool {
    !came.is_empty()
}

pub const MENU: Menu = &[
    || react::<Changed<Calm>>(Fact::FilterChanged),
    || react::<(Changed<Value<1>>, With<Switch>)>(Fact::FilterChanged),
    || react::<Or<(Changed<Ball>, Changed<Chases>)>>(Fact::FilterChanged),
    || react::<Changed<Calm>>(Fact::FilterChanged).run_if(any_spark_came),
    || react::<Added<Spark>>(Fact::FilterAdded),
    || react::<Added<Calm>>(Fact::FilterAdded),
    echo,
    audit::<Calm>,
    audit::<Spark>,
    audit::<Ball>,
    audit::<Team>,
    audit::<Tether>,
    || audit::<Value<1>>().run_if(resource_changed::<Total<1>>),
    recount,
    look_up::<Calm>,
    look_up::<Spark>,
    look_up::<Ball>,
    look_up::<Chases>,
];

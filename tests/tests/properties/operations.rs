//! Random operations on real worlds: against the model, and in batches against one by one.
#![allow(clippy::unit_arg, reason = "one of the bundles is `()`")]

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, QueryFilter};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::model::{Action, FILTERS, Filter, Model, Operation, Part, Row, operation};
use crate::seeded;

#[derive(Component, Clone)]
struct Plain(u32);
/// The `Arc` counts how many exist.
#[derive(Component, Clone)]
struct Owned(Box<u32>, #[allow(dead_code, reason = "held for its count")] Arc<()>);
#[derive(Component, Clone)]
#[component(enableable)]
struct Switch(u32);
#[derive(Component, Clone, PartialEq)]
#[component(shared)]
struct Shared(u32);
#[derive(Component, Clone)]
#[component(cleanup)]
struct Cleanup(u32);
#[derive(Component, Clone)]
struct Link(Entity);

/// Evaluates `$body` with `$make` as a function from a value to the bundle with this number.
macro_rules! with_bundle {
    ($number:expr, $link:expr, $count:expr, |$make:ident| $body:expr) => {{
        let owned = |value: u32| Owned(Box::new(value), $count.clone());
        with_bundle!(@arms $number, $make, $body, 0 Plain, 1 owned, 2 Switch,
            3 |value| (Plain(value), owned(value), Switch(value)), 4 |value| (Link($link), Plain(value)),
            5 |value: u32| Shared(value % 3), 6 Cleanup, 7 |_: u32| Disabled, 8 |_: u32| ())
    }};
    (@arms $number:expr, $make:ident, $body:expr, $($arm:literal $maker:expr),+) => {
        match $number {
            $($arm => { let $make = $maker; $body })+
            _ => unreachable!(),
        }
    };
}

macro_rules! with_filter {
    ($filter:expr, |$F:ident| $body:expr) => {
        with_filter!(@arms $filter, $F, $body,
            WithPlain With<Plain>, WithSwitch With<Switch>, WithoutOwned Without<Owned>, Hidden With<Disabled>)
    };
    (@arms $filter:expr, $F:ident, $body:expr, $($name:ident $type:ty),+) => {
        match $filter { $(Filter::$name => { type $F = $type; $body })+ }
    };
}

/// A world, with every id that it has handed out.
struct Subject {
    world: World,
    ids: Vec<Entity>,
    owned: Arc<()>,
}

fn matching(world: &World, filter: Filter) -> Vec<Entity> {
    with_filter!(filter, |F| world.query_filtered::<Entity, F>().iter().collect())
}

fn remove<B: Bundle>(world: &mut World, entity: Entity, _: impl Fn(u32) -> B) {
    // `remove` wants every part; `remove_batch` drops those that are there.
    if world.remove::<B>(entity).is_err() {
        _ = world.remove_batch::<B>([entity]);
    }
}

impl Subject {
    fn new() -> Self {
        let mut world = World::with_threads(1);
        Self { ids: vec![world.spawn(())], world, owned: Arc::default() }
    }

    /// Uses no batch and no command.
    fn apply_one_by_one(&mut self, Operation { action, target, bundle, value }: Operation) {
        let Self { world, ids, owned } = self;
        let target = ids[target % ids.len()];
        let chosen = match action {
            Action::InsertMatching(filter) | Action::RemoveMatching(filter) | Action::DespawnMatching(filter) => {
                matching(world, filter)
            }
            _ => vec![target],
        };
        for entity in chosen {
            with_bundle!(bundle, target, owned, |make| match action {
                Action::Spawn(count) => ids.extend((value..).take(count).map(|value| world.spawn(make(value)))),
                Action::Despawn | Action::DespawnMatching(_) => _ = world.despawn(entity),
                Action::InsertMatching(_) if world.has::<Despawned>(entity) => {}
                Action::Insert | Action::InsertMatching(_) => _ = world.insert(entity, make(value)),
                Action::Remove | Action::RemoveMatching(_) => remove(world, entity, make),
                Action::Switch(on) => _ = world.set_enabled::<Switch>(entity, on),
                Action::Edit => _ = world.get_mut::<Plain>(entity).map(|plain| plain.0 += value),
                Action::Reserve => world.reserve::<Plain>(value as usize),
                Action::Shrink => world.shrink_to_fit(),
                Action::Clear => world.clear(),
            });
        }
    }

    fn rows(&self) -> Vec<Option<Row>> {
        let world = &self.world;
        let numbers: HashMap<Entity, u32> = self.ids.iter().copied().zip(0..).collect();
        assert_eq!(numbers.len(), self.ids.len(), "an id was handed out twice");
        let row = |entity: Entity| {
            let parts = [
                (Part::Plain, world.get::<Plain>(entity).map(|part| part.0)),
                (Part::Owned, world.get::<Owned>(entity).map(|part| *part.0)),
                (Part::Switch, world.get::<Switch>(entity).map(|part| part.0)),
                (Part::Shared, world.get::<Shared>(entity).map(|part| part.0)),
                (Part::Cleanup, world.get::<Cleanup>(entity).map(|part| part.0)),
                (Part::Link, world.get::<Link>(entity).map(|part| numbers[&part.0])),
                (Part::Disabled, world.has::<Disabled>(entity).then_some(0)),
                (Part::Despawned, world.has::<Despawned>(entity).then_some(0)),
            ];
            let parts = parts.into_iter().filter_map(|(part, value)| Some((part, value?))).collect();
            Row { parts, is_off: world.is_enabled::<Switch>(entity) == Some(false) }
        };
        self.ids.iter().map(|&entity| world.contains(entity).then(|| row(entity))).collect()
    }

    fn ids_where(&self, model: &Model, accept: impl Fn(usize, &Row) -> bool) -> Vec<Entity> {
        let is_accepted = |&index: &usize| model.0[index].as_ref().is_some_and(|row| accept(index, row));
        sorted((0..self.ids.len()).filter(is_accepted).map(|index| self.ids[index]))
    }

    fn assert_agrees_with(&self, model: &Model) {
        let world = &self.world;
        assert_eq!(self.rows(), model.0);
        assert_eq!(world.len(), model.0.iter().flatten().count());
        assert_eq!(Arc::strong_count(&self.owned) - 1, self.ids_where(model, |_, row| row.has(Part::Owned)).len());
        for filter in FILTERS {
            assert_eq!(sorted(matching(world, filter)), self.ids_where(model, |_, row| row.passes(filter)));
        }
        for value in 0..3 {
            let sharers = sorted(world.query_filtered::<Entity, Allow<Disabled>>().with_shared(&Shared(value)));
            assert_eq!(sharers, self.ids_where(model, |_, row| row.parts.get(&Part::Shared) == Some(&value)));
        }
    }

    /// Runs `change`, and checks that a change filter reports each row that it changed or let into the query.
    fn assert_no_change_is_missed(&mut self, model: &mut Model, change: impl FnOnce(&mut Self, &mut Model)) {
        let (before, mark) = (model.0.clone(), self.world.mark_version());
        change(self, model);
        let seen = |row: &Row| row.parts.get(&Part::Plain).copied().filter(|_| row.passes(Filter::WithSwitch));
        let is_new = |index: usize, row: &Row| {
            seen(row).is_some() && seen(row) != before.get(index).and_then(|row| seen(row.as_ref()?))
        };
        let reported = self.world.query_filtered::<Entity, (ChunkChanged<Plain>, With<Switch>)>().changed_since(mark);
        assert!(BTreeSet::from_iter(self.ids_where(model, is_new)).is_subset(&reported.into_iter().collect()));
    }
}

fn sorted(entities: impl IntoIterator<Item = Entity>) -> Vec<Entity> {
    let mut entities = Vec::from_iter(entities);
    entities.sort_unstable();
    entities
}

fn record_removal<F: QueryFilter + 'static, B: Bundle>(
    commands: &mut Commands,
    entity: Option<Entity>,
    _: impl Fn(u32) -> B,
) {
    match entity {
        Some(entity) => commands.remove::<B>(entity),
        None => commands.remove_matching::<F, B>(),
    }
}

/// Entities that it spawns itself are named by their placeholders.
#[system]
fn record(
    #[arg] operations: Vec<Operation>,
    #[arg] mut ids: Vec<Entity>,
    #[arg] owned: Arc<()>,
    mut commands: Commands,
) {
    for Operation { action, target, bundle, value } in operations {
        let target = ids[target % ids.len()];
        with_bundle!(bundle, target, owned, |make| match action {
            Action::Spawn(count) =>
                ids.extend((value..).take(count).map(|value| commands.spawn(make(value)).placeholder())),
            Action::Despawn => commands.despawn(target),
            Action::Insert => commands.insert(target, make(value)),
            Action::Remove => record_removal::<(), _>(&mut commands, Some(target), make),
            Action::Switch(on) => commands.set_enabled::<Switch>(target, on),
            Action::Edit => commands.edit(target, move |plain: &mut Plain| plain.0 += value),
            Action::InsertMatching(filter) => with_filter!(filter, |F| commands.insert_matching::<F>(make(value))),
            Action::RemoveMatching(filter) =>
                with_filter!(filter, |F| record_removal::<F, _>(&mut commands, None, make)),
            Action::DespawnMatching(filter) => with_filter!(filter, |F| commands.despawn_matching::<F>()),
            Action::Reserve => commands.queue(move |world| world.reserve::<Plain>(value as usize)),
            Action::Shrink => commands.queue(World::shrink_to_fit),
            Action::Clear => commands.queue(World::clear),
        });
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn world_agrees_with_the_model(rounds in vec(vec(operation(), 1..8), 1..16)) {
        let (mut subject, mut model) = (Subject::new(), Model::new());
        for round in rounds {
            subject.assert_no_change_is_missed(&mut model, |subject, model| {
                round.iter().for_each(|&operation| subject.apply_one_by_one(operation));
                round.iter().for_each(|&operation| model.apply(operation));
            });
            subject.assert_agrees_with(&model);
        }
        drop(subject.world);
        assert_eq!(Arc::strong_count(&subject.owned), 1);
    }

    #[test]
    fn playback_gives_the_ids_and_order_of_one_by_one(buffers in vec(vec(operation(), 1..20), 1..8)) {
        let (mut direct, mut played, mut model) = (Subject::new(), Subject::new(), Model::new());
        for buffer in buffers {
            played.assert_no_change_is_missed(&mut model, |played, model| {
                buffer.iter().for_each(|&operation| direct.apply_one_by_one(operation));
                buffer.iter().for_each(|&operation| model.apply(operation));
                if let Err(error) = played.world.run_system(record(buffer, played.ids.clone(), played.owned.clone())) {
                    assert_eq!(error.kind(), ErrorKind::MissingComponent, "{error}");
                }
                played.ids.clone_from(&direct.ids);
            });
            played.assert_agrees_with(&model);
            let order = |world: &World| Vec::from_iter(world.query_filtered::<Entity, Allow<Disabled>>());
            assert_eq!(order(&played.world), order(&direct.world));
        }
    }
}

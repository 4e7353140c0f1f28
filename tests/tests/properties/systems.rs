//! The systems that random schedules are made of. Whatever one reads goes into what it writes, in an order-sensitive
//! way, so any wrong order shows in the end.

pub mod changes;
pub mod data;
pub mod gameplay;
pub mod links;
pub mod notes;
pub mod storage;

use ecs_core::prelude::*;
use ecs_core::{EndOfGroup, QueryFilter, Result};

use data::{Link, Switch, Tag, Total, Value};

pub fn mix(state: u64, input: u64) -> u64 {
    (state.rotate_left(23) ^ input).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(31)
}

#[system(for_each, filter = F)]
fn rows<const W: u8, const R: u8, F: QueryFilter + 'static>(written: &mut Value<W>, read: &Value<R>, time: Time) {
    written.0 = mix(written.0, read.0 ^ time.elapsed().as_nanos() as u64);
}

#[system]
fn whole<const W: u8, F: QueryFilter + 'static>(mut query: Query<&mut Value<W>, F>, total: Res<Total<0>>) {
    query.par_for_each(|value| value.0 = mix(value.0, total.0));
}

#[system]
fn tally<const R: u8, const T: u8, F: QueryFilter + 'static>(
    query: Query<(Entity, &Value<R>), F>,
    mut total: ResMut<Total<T>>,
) {
    total.0 = query.iter().fold(total.0, |total, (entity, value)| mix(total, value.0 ^ entity.to_bits()));
}

#[system(for_each)]
fn follow<const W: u8, const R: u8>(written: &mut Value<W>, link: &Link, others: Query<&Value<R>>) {
    written.0 = mix(written.0, others.get(link.0).map_or(1, |other| other.0));
}

#[system(for_each)]
fn toggle<const R: u8>(mut switch: EnabledMut<Switch>, read: &Value<R>) {
    switch.set(!read.0.is_multiple_of(5));
}

#[system]
fn poke<const W: u8>(links: Query<&Link>, mut values: Query<&mut Value<W>>, total: Res<Total<1>>) {
    if let Some(value) = links.iter().nth(total.0 as usize % 64).and_then(|link| values.get_mut(link.0)) {
        value.0 = mix(value.0, 1);
    }
}

#[system(main_thread)]
fn pinned(mut first: ResMut<Total<0>>, second: Res<Total<1>>, values: Query<&Value<2>>) {
    first.0 = mix(first.0, second.0 ^ values.iter().next().map_or(0, |value| value.0));
}

#[system]
fn exclusive(world: &mut World) {
    let total = world.resource::<Total<1>>().unwrap().0;
    world.spawn((Value::<0>(total), Value::<1>(total), Switch));
}

fn change<P>(commands: &mut Commands<P>, entity: Entity, value: u64) {
    match value % 64 {
        0 | 1 => commands.despawn(entity),
        2 => {
            let child = commands.spawn((Value::<0>(mix(value, 1)), Value::<2>(mix(value, 2)), Link(entity)));
            commands.insert(entity, Link(child.placeholder()));
        }
        3 => commands.insert(entity, Tag),
        4 => commands.remove::<Tag>(entity),
        5 => commands.insert(entity, (Switch, Value::<1>(value))),
        6 => commands.remove::<Value<2>>(entity),
        _ => {}
    }
}

#[system(for_each)]
fn churn<const R: u8, P: PlaybackPoint>(entity: Entity, read: &Value<R>, time: Time, mut commands: Commands<P>) {
    change(&mut commands, entity, mix(read.0, time.tick()));
}

/// Three jobs, which no handle orders.
#[system]
fn explicit<const W: u8, const R: u8, P: PlaybackPoint>(
    #[arg] narrow: fn(QueryDesc) -> QueryDesc,
    state: &mut SystemState,
) -> Result {
    let both = state.query(narrow(QueryDesc::new().write::<Value<W>>().read::<Value<R>>()))?;
    let handles = (state.write_handle::<Value<W>>(), state.read_handle::<Value<R>>(), state.commands::<P>());
    state.schedule_parallel(&both, handles, state.dependency(), |chunk, (written, read, mut commands)| {
        for ((&entity, written), read) in chunk.entities().iter().zip(written).zip(read) {
            written.0 = mix(written.0, read.0 ^ chunk.first_index() as u64);
            change(&mut commands, entity, written.0);
        }
    })?;

    let (sum, all) = (JobData::new(0), state.query(QueryDesc::new().read::<Value<W>>())?);
    let handles = (state.read_handle::<Value<W>>(), sum.write());
    state.schedule_chunks(&all, handles, state.dependency(), |chunk, (values, sum)| {
        *sum = values.iter().fold(*sum ^ u64::from(chunk.changed::<Value<W>>()), |sum, value| mix(sum, value.0));
    })?;
    let handles = (sum.read(), state.write_resource::<Total<1>>());
    state.schedule(handles, state.dependency(), |(sum, total)| total.0 = mix(total.0, *sum))?;
    Ok(())
}

type Touched<const N: u8> = ChunkChanged<Value<N>>;

type Menu = &'static [fn() -> System];

/// Every system, those of [`BASIC`] first. One that is listed twice is drawn twice as often.
pub fn menu() -> Vec<fn() -> System> {
    [BASIC, storage::MENU, links::MENU, changes::MENU, gameplay::MENU].concat()
}

/// So few types that a short schedule of these is full of conflicts.
pub const BASIC: Menu = &[
    rows::<0, 1, ()>,
    rows::<1, 2, ()>,
    rows::<2, 0, ()>,
    rows::<0, 2, FilterWriteGroup>,
    rows::<0, 1, With<Tag>>,
    rows::<1, 0, FilterWriteGroup>,
    rows::<1, 2, With<Switch>>,
    rows::<2, 1, Without<Tag>>,
    rows::<2, 0, Touched<0>>,
    rows::<0, 1, (Touched<1>, Without<Switch>)>,
    whole::<0, With<Tag>>,
    whole::<1, Off<Switch>>,
    whole::<2, Touched<2>>,
    tally::<0, 0, Without<Tag>>,
    tally::<1, 1, Touched<1>>,
    tally::<2, 1, Or<(Touched<0>, With<Switch>)>>,
    follow::<0, 2>,
    follow::<2, 1>,
    toggle::<0>,
    toggle::<2>,
    poke::<0>,
    poke::<1>,
    pinned,
    exclusive,
    churn::<0, EndOfGroup>,
    churn::<1, BeginSimulation>,
    churn::<2, EndFixedStep>,
    || explicit::<0, 1, EndOfGroup>(QueryDesc::filter_write_group),
    || explicit::<1, 2, BeginSimulation>(QueryDesc::with::<Switch>),
    || explicit::<2, 0, EndSimulation>(QueryDesc::chunk_changed::<Value<0>>),
    flush,
];

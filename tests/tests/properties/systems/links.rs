//! Systems and observers for relationships and the hierarchy.

use ecs_core::hierarchy::Propagate;
use ecs_core::prelude::*;
use ecs_core::relationship::{Links, LinksMut, Relations, Relationship, Target, TargetMatches};
use ecs_core::{EndOfGroup, Observer};

use super::data::{Calm, Chases, Inherited, Likes, Spark, Tag, Tether, Total, Value};
use super::notes::{Fact, Notebook, note};
use super::{Menu, mix};

/// Picks living entities, of which some die before the commands play. Only such as can wait in a save are recorded.
#[system]
fn tie<P: PlaybackPoint>(
    all: Query<Entity, With<Value<0>>>,
    total: Res<Total<0>>,
    rng: Rng,
    mut commands: Commands<P>,
) {
    let (all, mut rng) = (Vec::from_iter(&all), rng.fork(total.0));
    for _ in 0..8 {
        let (Some(&source), Some(&target)) = (rng.pick(&all), rng.pick(&all)) else { return };
        match rng.range(0..7) {
            0 | 1 => commands.insert(source, Chases(target)),
            2 => commands.remove::<(Chases, Tether, Parent)>(source),
            3 => commands.insert(source, Tether(target)),
            4 => commands.insert(source, Links::from_iter([(target, Likes(rng.u64()))])),
            5 => {
                let child = commands.spawn((Value::<0>(rng.u64()), Calm(0), Inherited(0), Parent(target)));
                commands.insert(source, Chases(child.placeholder()));
            }
            _ => commands.despawn(target),
        }
    }
}

#[system]
fn mingle(
    all: Query<Entity, With<Calm>>,
    likes: Relations<Likes>,
    total: Res<Total<0>>,
    rng: Rng,
    mut commands: Commands,
) {
    let (all, mut rng) = (Vec::from_iter(&all), rng.fork(total.0));
    for _ in 0..8 {
        let (Some(&source), Some(&target)) = (rng.pick(&all), rng.pick(&all)) else { return };
        match rng.range(0..5) {
            // The first has so many sources that its list may become a ring, and a list again.
            0 => commands.link(source, all[0], Likes(rng.u64())),
            1 => commands.link(source, target, Likes(rng.u64())),
            2 => likes.sources(all[0]).take(2).for_each(|source| commands.unlink::<Likes>(source, all[0])),
            // A cycle is refused, which must leave no trace.
            3 => commands.queue(move |world| _ = world.set_parent(source, target)),
            _ => commands.queue(move |world| _ = world.place_before(source, target)),
        }
    }
}

#[system(for_each)]
fn chase(entity: Entity, written: &mut Value<1>, prey: Target<Chases, &Value<0>>, notebook: Notebook) {
    if let Some(prey) = prey.get() {
        written.0 = mix(written.0, prey.0);
        notebook.note(Fact::TargetRead, entity, prey.0);
    }
}

#[system(for_each, filter = TargetMatches<Likes, Or<(With<Tag>, With<Spark>)>>)]
fn admire(written: &mut Value<0>, likes: &Links<Likes>) {
    written.0 = likes.iter().map(|(_, like)| like.0).fold(written.0, mix);
}

#[system(for_each)]
fn warm(entity: Entity, mut likes: LinksMut<Likes>, read: &Value<0>, notebook: Notebook) {
    for (target, like) in likes.iter_mut() {
        like.0 = mix(like.0, read.0);
        notebook.note(Fact::ManyLinksWritten, entity, like.0 ^ target.to_bits());
    }
}

#[system(for_each)]
fn list<R: Relationship>(entity: Entity, written: &mut Value<2>, relations: Relations<R>, notebook: Notebook) {
    if let Some(sources) = relations.sources(entity).map(Entity::to_bits).reduce(mix) {
        written.0 = mix(written.0, sources);
        notebook.note(Fact::SourcesListed, entity, sources);
    }
}

/// The closure captures nothing, so the walk skips what has not changed.
#[system]
fn inherit(mut walk: Propagate<&Calm, Inherited>) {
    walk.run(|parent, calm| Inherited(mix(parent.map_or(1, |parent| parent.0), calm.0)));
}

#[system(for_each, group = Presentation, filter = (Changed<Inherited>, With<Parent>))]
fn heirs(entity: Entity, inherited: &Inherited, notebook: Notebook) {
    if inherited.0 != 0 {
        notebook.note(Fact::Inherited, entity, inherited.0);
    }
}

/// What every game has.
pub fn install(world: &mut World, schedule: &mut Schedule) {
    fn outlived<T: Component>(fact: Fact, target: fn(&T) -> Entity) -> Observer<T> {
        Observer::new().on_remove(move |hook| {
            let target = target(hook.world().get::<T>(hook.entity()).unwrap());
            if !hook.world().has::<Value<0>>(target) {
                note(hook.world(), fact, hook.entity(), target.to_bits());
            }
        })
    }
    schedule.add(heirs);
    world.add_observer(outlived(Fact::LinkMended, |chases: &Chases| chases.0));
    world.add_observer(outlived(Fact::Cascaded, |tether: &Tether| tether.0));
}

pub const MENU: Menu = &[
    tie::<EndOfGroup>,
    tie::<BeginSimulation>,
    tie::<BeginFixedStep>,
    mingle,
    chase,
    admire,
    warm,
    list::<Chases>,
    list::<Likes>,
    list::<Parent>,
    inherit,
    || inherit().repeat_before_presentation(),
];

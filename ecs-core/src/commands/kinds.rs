//! What each command does.

use std::any::type_name;
use std::marker::PhantomData;

use super::Playback;
use super::layout::{Action, ActionFacts, Command};
use crate::component::{Bundle, Component, ComponentInfo, ComponentSet, PartsOf};
use crate::entity::{Entity, MapEntities};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::RowSource;
use crate::world::{CommandKind, World};

/// Declares actions that are `Copy` whatever their types are, so that a snapshot can copy their commands.
macro_rules! plain_actions {
    ($($(#[$doc:meta])* $name:ident<$($T:ident),*>($field:ty);)*) => {$(
        $(#[$doc])*
        pub(crate) struct $name<$($T),*>(pub(crate) $field);

        impl<$($T),*> Clone for $name<$($T),*> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($T),*> Copy for $name<$($T),*> {}
    )*};
}

plain_actions! {
    Spawn<B>(PhantomData<B>);
    Insert<B>(PhantomData<B>);
    /// Copies a prefab, with overrides. `P` is given by the module that knows how.
    Instantiate<B, P>(PhantomData<fn(B) -> P>);
    InsertMatching<B>(fn(&mut World, B));
    RemoveMatching<B>((fn(&mut World), PhantomData<B>));
    Remove<B>(PhantomData<B>);
    SetEnabled<T>(PhantomData<T>);
    /// A change to one entity, with a bundle as its data.
    ApplyWith<B>(fn(&mut World, Entity, B) -> Result);
}

impl<B: Bundle> Action for Spawn<B> {
    type Target = ();
    type Values = B;
    const FACTS: ActionFacts<Self> = ActionFacts::plain(CommandKind::Spawn);

    #[inline]
    fn play(Command((), mut bundle, _): Command<Self>, playback: &mut Playback<'_>) {
        bundle.map_part_entities(&mut |entity| playback.ids.resolve(entity));
        playback.ids.spawned.push(playback.world.spawn(bundle));
    }

    #[inline]
    fn play_batch(mut commands: impl ExactSizeIterator<Item = Command<Self>>, playback: &mut Playback<'_>) {
        /// Below this, setting up a batch costs more than it saves.
        const SHORTEST_BATCH: usize = 8;
        if commands.len() >= SHORTEST_BATCH {
            // A bundle that holds a placeholder may need the ids of the batch so far, so it ends the batch.
            let mut dependent = None;
            let count = commands.len();
            let independent = commands.by_ref().map_while(|mut command| {
                let mut has_placeholder = false;
                command.1.map_part_entities(&mut |entity| {
                    has_placeholder |= entity.is_placeholder();
                    entity
                });
                if has_placeholder {
                    dependent = Some(command);
                    return None;
                }
                Some(command.1)
            });
            playback.ids.spawned.reserve(count);
            playback.world.spawn_into(independent.fuse(), count, playback.ids.spawned);
            dependent.into_iter().for_each(|command| Self::play(command, playback));
        }
        commands.for_each(|command| Self::play(command, playback));
    }
}

#[derive(Clone, Copy)]
pub(super) struct Despawn;

impl Action for Despawn {
    type Target = Entity;
    type Values = ();
    const FACTS: ActionFacts<Self> = ActionFacts::plain(CommandKind::Despawn);

    #[inline]
    fn play(Command(target, ..): Command<Self>, playback: &mut Playback<'_>) {
        playback.on_target(target, |playback, _, at| playback.world.despawn_at(at));
    }
}

impl<B: Bundle> Action for Insert<B> {
    type Target = Entity;
    type Values = B;
    const FACTS: ActionFacts<Self> = ActionFacts::plain(CommandKind::Insert).confined();

    #[inline]
    fn play(Command(target, mut bundle, _): Command<Self>, playback: &mut Playback<'_>) {
        playback.on_target_or_remains(target, World::takes::<B>, |playback, entity, at| {
            bundle.map_part_entities(&mut |entity| playback.ids.resolve(entity));
            playback.world.insert_at(entity, at, &mut Some(bundle))
        });
    }
}

/// Plays neighbouring [`Instantiate`] commands.
pub(crate) trait CopyPlayer: Default + 'static {
    fn play(&mut self, playback: &mut Playback<'_>, prefab: Entity, overrides: &mut impl RowSource);
}

impl<B: Bundle, P: CopyPlayer> Action for Instantiate<B, P> {
    type Target = Entity;
    type Values = B;
    const FACTS: ActionFacts<Self> = ActionFacts::plain(CommandKind::Instantiate);

    fn play(command: Command<Self>, playback: &mut Playback<'_>) {
        Self::play_batch([command].into_iter(), playback);
    }

    fn play_batch(commands: impl ExactSizeIterator<Item = Command<Self>>, playback: &mut Playback<'_>) {
        let mut player = P::default();
        for Command(prefab, mut overrides, _) in commands {
            overrides.map_part_entities(&mut |entity| playback.ids.resolve(entity));
            player.play(playback, prefab, &mut Some(overrides));
        }
    }
}

impl<B: Bundle> Action for InsertMatching<B> {
    type Target = ();
    type Values = B;
    const FACTS: ActionFacts<Self> = ActionFacts::plain(CommandKind::Other).confined();

    fn play(Command((), mut bundle, Self(insert)): Command<Self>, playback: &mut Playback<'_>) {
        bundle.map_part_entities(&mut |entity| playback.ids.resolve(entity));
        insert(playback.world, bundle);
    }
}

impl<B: Bundle> Action for RemoveMatching<B> {
    type Target = ();
    type Values = ();
    const FACTS: ActionFacts<Self> = ActionFacts::plain(CommandKind::Other).naming::<B>().confined();

    fn play(Command(.., Self((remove, _))): Command<Self>, playback: &mut Playback<'_>) {
        remove(playback.world);
    }
}

impl<B: Bundle> Action for Remove<B> {
    type Target = Entity;
    type Values = ();
    const FACTS: ActionFacts<Self> = ActionFacts::plain(CommandKind::Remove).naming::<B>().confined();

    #[inline]
    fn play(Command(target, ..): Command<Self>, playback: &mut Playback<'_>) {
        let is_cleanup = |_: &World, _| PartsOf::<B>::SET.any(ComponentInfo::is_cleanup);
        playback.on_target_or_remains(target, is_cleanup, |playback, _, at| {
            playback.world.remove_at(at, PartsOf::<B>::SET)
        });
    }
}

impl<T: Component> Action for SetEnabled<T> {
    type Target = (Entity, bool);
    type Values = ();
    const FACTS: ActionFacts<Self> = ActionFacts::plain(CommandKind::Enable).naming::<T>();

    fn play(Command((target, on), ..): Command<Self>, playback: &mut Playback<'_>) {
        playback.on_target(target, |playback, entity, _| playback.world.set_enabled::<T>(entity, on));
    }
}

pub(super) struct Edit<T, F>(pub(super) F, pub(super) PhantomData<T>);

impl<T: Component, F: FnOnce(&mut T) + Send + 'static> Action for Edit<T, F> {
    type Target = Entity;
    type Values = ();
    const FACTS: ActionFacts<Self> = ActionFacts::opaque(CommandKind::Edit).naming::<T>().confined();

    fn play(Command(target, (), Self(change, _)): Command<Self>, playback: &mut Playback<'_>) {
        playback.on_target_or_remains(target, World::takes::<T>, |Playback { world, ids, .. }, entity, _| {
            let edit = |component: &mut T| {
                change(component);
                if ids.knows_any() {
                    component.map_entity_fields(&mut |entity| ids.resolve(entity));
                }
            };
            world.edit(entity, edit).ok_or_else(|| {
                let (name, entity) = (type_name::<T>(), world.storage().label(entity));
                let message = format!("cannot edit `{name}`, which entity {entity} does not have; insert it first");
                Error::new(ErrorKind::MissingComponent, message)
            })
        });
    }
}

/// A change that needs no data.
#[derive(Clone, Copy)]
pub(super) struct Apply(pub(super) fn(&mut World));

impl Action for Apply {
    type Target = ();
    type Values = ();
    const FACTS: ActionFacts<Self> = ActionFacts::plain(CommandKind::Other);

    fn play(Command(.., Self(change)): Command<Self>, playback: &mut Playback<'_>) {
        change(playback.world);
    }
}

/// A closure, which no snapshot or save can hold.
pub(crate) struct Queue<F>(pub(crate) F);

impl<F: FnOnce(&mut Playback<'_>) + Send + 'static> Action for Queue<F> {
    type Target = ();
    type Values = ();
    const FACTS: ActionFacts<Self> = ActionFacts::opaque(CommandKind::Other);

    fn play(Command(.., Self(change)): Command<Self>, playback: &mut Playback<'_>) {
        change(playback);
    }
}

pub(super) struct QueueOn<T, F>(pub(super) T, pub(super) F);

impl<T: MapEntities + Send + 'static, F: FnOnce(&mut World, Entity, T) -> Result + Send + 'static> Action
    for QueueOn<T, F>
{
    type Target = Entity;
    type Values = ();
    const FACTS: ActionFacts<Self> = ActionFacts::opaque(CommandKind::Other);

    fn play(Command(target, (), Self(mut data, change)): Command<Self>, playback: &mut Playback<'_>) {
        // A system that found the entity whole did not mean its closure for what is left of it.
        let cleans_up = playback.cleans_up && !playback.world.died_after_recording(playback.ids.resolve(target));
        playback.on_target_or_remains(
            target,
            |_, _| cleans_up,
            |Playback { world, ids, .. }, entity, _| {
                data.map_entities(&mut |entity| ids.resolve(entity));
                change(world, entity, data)
            },
        );
    }
}

/// A change to the target and a second entity that needs no other data.
#[derive(Clone, Copy)]
pub(crate) struct ApplyToPair(pub(crate) Entity, pub(crate) fn(&mut World, Entity, Entity) -> Result);

impl Action for ApplyToPair {
    type Target = Entity;
    type Values = ();
    const FACTS: ActionFacts<Self> = ActionFacts::plain(CommandKind::Other);

    fn play(Command(target, (), Self(other, change)): Command<Self>, playback: &mut Playback<'_>) {
        playback.on_target(target, |Playback { world, ids, .. }, entity, _| change(world, entity, ids.resolve(other)));
    }
}

impl<B: Bundle> Action for ApplyWith<B> {
    type Target = Entity;
    type Values = B;
    const FACTS: ActionFacts<Self> = ActionFacts::plain(CommandKind::Other);

    fn play(Command(target, mut bundle, Self(change)): Command<Self>, playback: &mut Playback<'_>) {
        playback.on_target(target, |Playback { world, ids, .. }, entity, _| {
            bundle.map_part_entities(&mut |entity| ids.resolve(entity));
            change(world, entity, bundle)
        });
    }
}

//! What each command does.
#![allow(unsafe_code)]

use std::any::type_name;
use std::marker::PhantomData;
use std::mem::offset_of;

use super::{Command, CommandLayout, Playback};
use crate::component::{Bundle, Component, ComponentInfo, ComponentSet, PartsOf};
use crate::entity::{Entity, MapEntities};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::RowSource;
use crate::world::{CommandKind, World};

pub(super) struct Spawn<B>(pub(super) B);

// SAFETY: the layout gives the offsets of the command's own fields.
unsafe impl<B: Bundle> Command for Spawn<B> {
    const LAYOUT: CommandLayout =
        CommandLayout { bundle: Some(offset_of!(Self, 0)), ..CommandLayout::naming::<B>(CommandKind::Spawn) };

    #[inline]
    fn play(mut self, playback: &mut Playback<'_>) {
        self.0.map_part_entities(&mut |entity| playback.ids.resolve(entity));
        playback.ids.spawned.push(playback.world.spawn(self.0));
    }

    #[inline]
    fn play_batch(mut commands: impl ExactSizeIterator<Item = Self>, playback: &mut Playback<'_>) {
        /// Below this, setting up a batch costs more than it saves.
        const SHORTEST_BATCH: usize = 8;
        if commands.len() >= SHORTEST_BATCH {
            // A bundle that holds a placeholder may need the ids of the batch so far, so it ends the batch.
            let mut dependent = None;
            let count = commands.len();
            let independent = commands.by_ref().map_while(|mut command| {
                let mut has_placeholder = false;
                command.0.map_part_entities(&mut |entity| {
                    has_placeholder |= entity.is_placeholder();
                    entity
                });
                if has_placeholder {
                    dependent = Some(command);
                    return None;
                }
                Some(command.0)
            });
            playback.ids.spawned.reserve(count);
            playback.world.spawn_into(independent.fuse(), count, playback.ids.spawned);
            dependent.into_iter().for_each(|command| command.play(playback));
        }
        commands.for_each(|command| command.play(playback));
    }
}

pub(super) struct Despawn(pub(super) Entity);

// SAFETY: the layout gives the offsets of the command's own fields.
unsafe impl Command for Despawn {
    const LAYOUT: CommandLayout =
        CommandLayout { target: Some(offset_of!(Self, 0)), ..CommandLayout::naming::<()>(CommandKind::Despawn) };

    #[inline]
    fn play(self, playback: &mut Playback<'_>) {
        playback.on_target(self.0, |playback, _, at| playback.world.despawn_at(at));
    }
}

pub(super) struct Insert<B>(pub(super) Entity, pub(super) B);

// SAFETY: the layout gives the offsets of the command's own fields.
unsafe impl<B: Bundle> Command for Insert<B> {
    const LAYOUT: CommandLayout =
        CommandLayout::targeted::<B>(CommandKind::Insert, offset_of!(Self, 0), offset_of!(Self, 1)).confined();

    #[inline]
    fn play(self, playback: &mut Playback<'_>) {
        let Self(target, mut bundle) = self;
        playback.on_target_or_remains(target, World::takes::<B>, |playback, entity, at| {
            bundle.map_part_entities(&mut |entity| playback.ids.resolve(entity));
            playback.world.insert_at(entity, at, &mut Some(bundle))
        });
    }
}

/// Copies a prefab, with overrides. `P` is given by the module that knows how.
pub(crate) struct Instantiate<B, P>(pub(crate) Entity, pub(crate) B, pub(crate) PhantomData<fn() -> P>);

/// Plays neighbouring [`Instantiate`] commands.
pub(crate) trait CopyPlayer: Default + 'static {
    fn play(&mut self, playback: &mut Playback<'_>, prefab: Entity, overrides: &mut impl RowSource);
}

// SAFETY: the layout gives the offsets of the command's own fields.
unsafe impl<B: Bundle, P: CopyPlayer> Command for Instantiate<B, P> {
    const LAYOUT: CommandLayout =
        CommandLayout::targeted::<B>(CommandKind::Instantiate, offset_of!(Self, 0), offset_of!(Self, 1));

    fn play(self, playback: &mut Playback<'_>) {
        Self::play_batch([self].into_iter(), playback);
    }

    fn play_batch(commands: impl ExactSizeIterator<Item = Self>, playback: &mut Playback<'_>) {
        let mut player = P::default();
        for Self(prefab, mut overrides, _) in commands {
            overrides.map_part_entities(&mut |entity| playback.ids.resolve(entity));
            player.play(playback, prefab, &mut Some(overrides));
        }
    }
}

pub(super) struct InsertMatching<B>(pub(super) B, pub(super) fn(&mut World, B));

// SAFETY: the layout gives the offsets of the command's own fields.
unsafe impl<B: Bundle> Command for InsertMatching<B> {
    const LAYOUT: CommandLayout = CommandLayout {
        bundle: Some(offset_of!(Self, 0)),
        ..CommandLayout::naming::<B>(CommandKind::Other).confined()
    };

    fn play(mut self, playback: &mut Playback<'_>) {
        self.0.map_part_entities(&mut |entity| playback.ids.resolve(entity));
        self.1(playback.world, self.0);
    }
}

pub(super) struct RemoveMatching<B>(pub(super) fn(&mut World), pub(super) PhantomData<B>);

// SAFETY: the command holds no value, and is otherwise `Copy`.
unsafe impl<B: Bundle> Command for RemoveMatching<B> {
    const LAYOUT: CommandLayout = CommandLayout::naming::<B>(CommandKind::Other).confined();

    fn play(self, playback: &mut Playback<'_>) {
        self.0(playback.world);
    }
}

pub(super) struct Remove<B>(pub(super) Entity, pub(super) PhantomData<B>);

// SAFETY: the layout gives the offsets of the command's own fields.
unsafe impl<B: Bundle> Command for Remove<B> {
    const LAYOUT: CommandLayout = CommandLayout {
        target: Some(offset_of!(Self, 0)),
        ..CommandLayout::naming::<B>(CommandKind::Remove).confined()
    };

    #[inline]
    fn play(self, playback: &mut Playback<'_>) {
        let is_cleanup = |_: &World, _| PartsOf::<B>::SET.any(ComponentInfo::is_cleanup);
        playback.on_target_or_remains(self.0, is_cleanup, |playback, _, at| {
            playback.world.remove_at(at, PartsOf::<B>::SET)
        });
    }
}

pub(super) struct SetEnabled<T>(pub(super) Entity, pub(super) bool, pub(super) PhantomData<T>);

// SAFETY: the layout gives the offsets of the command's own fields.
unsafe impl<T: Component> Command for SetEnabled<T> {
    const LAYOUT: CommandLayout = CommandLayout {
        target: Some(offset_of!(Self, 0)),
        switch: Some(offset_of!(Self, 1)),
        ..CommandLayout::naming::<T>(CommandKind::Enable)
    };

    fn play(self, playback: &mut Playback<'_>) {
        playback.on_target(self.0, |playback, entity, _| playback.world.set_enabled::<T>(entity, self.1));
    }
}

pub(super) struct Edit<T, F>(pub(super) Entity, pub(super) F, pub(super) PhantomData<T>);

// SAFETY: the layout gives the offsets of the command's own fields.
unsafe impl<T: Component, F: FnOnce(&mut T) + Send + 'static> Command for Edit<T, F> {
    const LAYOUT: CommandLayout = CommandLayout {
        target: Some(offset_of!(Self, 0)),
        is_copy: false,
        ..CommandLayout::naming::<T>(CommandKind::Edit).confined()
    };

    fn play(self, playback: &mut Playback<'_>) {
        playback.on_target_or_remains(self.0, World::takes::<T>, |Playback { world, ids, .. }, entity, _| {
            let edit = |component: &mut T| {
                self.1(component);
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

// SAFETY: the command is `Copy`.
unsafe impl Command for Apply {
    const LAYOUT: CommandLayout = CommandLayout::plain::<Self>();

    fn play(self, playback: &mut Playback<'_>) {
        self.0(playback.world);
    }
}

/// A closure, which no snapshot or save can hold.
pub(crate) struct Queue<F>(pub(crate) F);

// SAFETY: an opaque layout promises nothing.
unsafe impl<F: FnOnce(&mut Playback<'_>) + Send + 'static> Command for Queue<F> {
    fn play(self, playback: &mut Playback<'_>) {
        self.0(playback);
    }
}

pub(super) struct QueueOn<T, F>(pub(super) Entity, pub(super) T, pub(super) F);

// SAFETY: the layout gives the offsets of the command's own fields.
unsafe impl<T: MapEntities + Send + 'static, F: FnOnce(&mut World, Entity, T) -> Result + Send + 'static> Command
    for QueueOn<T, F>
{
    const LAYOUT: CommandLayout = CommandLayout { target: Some(offset_of!(Self, 0)), ..CommandLayout::OPAQUE };

    fn play(self, playback: &mut Playback<'_>) {
        let Self(target, mut data, change) = self;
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

/// A change to two entities that needs no other data.
#[derive(Clone, Copy)]
pub(crate) struct ApplyToPair(
    pub(crate) Entity,
    pub(crate) Entity,
    pub(crate) fn(&mut World, Entity, Entity) -> Result,
);

// SAFETY: the layout gives the offsets of the command's own fields.
unsafe impl Command for ApplyToPair {
    const LAYOUT: CommandLayout = CommandLayout { target: Some(offset_of!(Self, 0)), ..CommandLayout::plain::<Self>() };

    fn play(self, playback: &mut Playback<'_>) {
        playback.on_target(self.0, |Playback { world, ids, .. }, entity, _| self.2(world, entity, ids.resolve(self.1)));
    }
}

/// A change to one entity, with a bundle as its data.
pub(crate) struct ApplyWith<B>(pub(crate) Entity, pub(crate) B, pub(crate) fn(&mut World, Entity, B) -> Result);

// SAFETY: the layout gives the offsets of the command's own fields.
unsafe impl<B: Bundle> Command for ApplyWith<B> {
    const LAYOUT: CommandLayout =
        CommandLayout::targeted::<B>(CommandKind::Other, offset_of!(Self, 0), offset_of!(Self, 1));

    fn play(self, playback: &mut Playback<'_>) {
        let Self(target, mut bundle, change) = self;
        playback.on_target(target, |Playback { world, ids, .. }, entity, _| {
            bundle.map_part_entities(&mut |entity| ids.resolve(entity));
            change(world, entity, bundle)
        });
    }
}

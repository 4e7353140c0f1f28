//! The handle by which a job records commands.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;

use super::TablelessHandles;
use super::claims::Claims;
use super::handles::{JobContext, safe_handle};
use crate::commands::{CommandBuffer, Commands, EndOfGroup, PlaybackPoint, Tag};
use crate::util::index::UniqueId;

/// Gives a job [`Commands`] that are played at `P`.
pub struct CommandWriter<P> {
    world: UniqueId,
    /// The handle's place among the job's writers, once it is declared.
    position: usize,
    point: PhantomData<fn() -> P>,
}

impl<P> CommandWriter<P> {
    pub(super) fn new(world: UniqueId) -> Self {
        Self { world, position: 0, point: PhantomData }
    }
}

impl<P> Clone for CommandWriter<P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for CommandWriter<P> {}

impl<P> std::fmt::Debug for CommandWriter<P> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "CommandWriter<{}>", type_name::<P>())
    }
}

safe_handle!([P: PlaybackPoint] CommandWriter<P> => Commands<'a, P>, (CommandBuffer, Tag),
declare |handle, claims| {
    handle.position = claims.points.len();
    claims.worlds.push((handle.world, type_name::<P>()));
    claims.points.push(Some(TypeId::of::<P>()).filter(|point| *point != TypeId::of::<EndOfGroup>()));
},
open |handle, job| {
    let number = u64::from(job.step) << 32 | handle.position as u64;
    (CommandBuffer::default(), Tag::new(job.grant.now, number, job.first_flag.nth(handle.position)))
},
item |(buffer, tag), call| Commands::new(buffer, call.key.map_or(*tag, |key| tag.for_key(key))),
close |handle, (buffer, _), job, number| if !buffer.is_empty() {
    job.recorded.push(number, (handle.position, buffer));
});

impl<P: PlaybackPoint> TablelessHandles for CommandWriter<P> {}

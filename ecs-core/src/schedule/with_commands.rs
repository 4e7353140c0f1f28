//! `Commands` outside a system.

use std::any::TypeId;

use crate::commands::{CommandBuffer, Commands, RecordingInfo, Tag, TakenFlag};
use crate::error::Result;
use crate::jobs::Rank;
use crate::system::{Body, System, bind};
use crate::world::{PlaybackKey, World};

const NAME: &str = "World::with_commands";

/// The playback point of these commands, and of no others.
struct AtOnce;

impl World {
    /// Lends [`Commands`] to `record`, and then plays them, whatever their playback point `P`. It is for calling a system's
    /// body in a test, so `record` also gets the world, to make the other parameters from.
    ///
    /// Placeholders are replaced in the commands and in the world, but not in what `record` returns or has captured.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component)] struct Health(u32);
    ///
    /// #[system(body = bury_now)]
    /// fn bury(living: Query<(Entity, &Health)>, mut commands: Commands) {
    ///     commands.despawn_batch(living.iter().filter(|(_, health)| health.0 == 0).map(|(entity, _)| entity));
    /// }
    ///
    /// let mut world = World::new();
    /// world.spawn_batch([Health(0), Health(1)]);
    /// world.with_commands(|world, commands| bury_now(world.query(), commands))?;
    /// assert_eq!(world.len(), 1);
    /// # Ok::<(), ecs_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a command fails, and otherwise as [`run_system`](Self::run_system).
    pub fn with_commands<P, T>(&mut self, record: impl FnOnce(&mut World, Commands<'_, P>) -> T) -> Result<T> {
        // A version of its own keeps these placeholders apart from those of any system that `record` runs.
        let (recorded_at, taken) = (self.version, TakenFlag::reserve(1));
        self.advance_version();
        let mut buffer = CommandBuffer::default();
        let value = record(self, Commands::new(&mut buffer, Tag::new(recorded_at, 0, taken)));
        buffer.source = RecordingInfo { taken, cleans_up: false };
        // The host may add view data, as it may by a direct call.
        buffer.names_view_data = false;

        let (params, play) = bind::<&mut World>(move |world| {
            let point = PlaybackKey::Named(TypeId::of::<AtOnce>());
            // `record` may have put an earlier world in place.
            let rank = Rank { update: recorded_at.min(world.version).0, step: 0 };
            world.pending().push(buffer.take(
                world.pending(),
                point,
                (rank, world.time().frame()),
                (&NAME.into(), false),
            ));
            world.play_back(&|due| due == point);
            Ok(())
        });
        let system = System::new(TypeId::of::<AtOnce>(), NAME, params, Body::Whole(play));
        self.run_for_caller(|world| world.run_system(system)).map(|()| value)
    }
}

//! A log of the commands that systems record.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::World;
use crate::component::{Component, ComponentInfo};
use crate::entity::Entity;
use crate::util::lock::lock;
use crate::util::sort::sort_by_key;

/// What a command does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CommandKind {
    /// Spawns one entity.
    Spawn,
    /// Copies a prefab, which is its entity.
    Instantiate,
    /// Despawns one entity.
    Despawn,
    /// Inserts components on one entity.
    Insert,
    /// Removes components from one entity.
    Remove,
    /// Switches a component on.
    Enable,
    /// Switches a component off.
    Disable,
    /// Changes a component through a closure.
    Edit,
    /// Anything else, such as a closure or a change to all that match a filter. A later version may give it a kind.
    Other,
}

/// One command that a system has recorded. See [`World::log_commands`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandRecord {
    pub(super) system: Arc<str>,
    pub(super) kind: CommandKind,
    pub(super) entity: Option<Entity>,
    pub(super) components: Vec<&'static ComponentInfo>,
}

impl CommandRecord {
    /// The path of the system that recorded it.
    pub fn system(&self) -> &str {
        &self.system
    }

    /// What it does.
    pub fn kind(&self) -> CommandKind {
        self.kind
    }

    /// The entity that it changes, which is a placeholder if the same commands spawn it. A spawn has none.
    pub fn entity(&self) -> Option<Entity> {
        self.entity
    }

    /// The components that it names.
    pub fn components(&self) -> &[&'static ComponentInfo] {
        &self.components
    }

    /// Whether it names `T`.
    pub fn has<T: Component>(&self) -> bool {
        self.components.contains(&ComponentInfo::of::<T>())
    }
}

impl fmt::Display for CommandRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {:?}", self.system, self.kind)?;
        self.entity.iter().try_for_each(|entity| write!(f, " {entity}"))?;
        self.components.iter().try_for_each(|component| write!(f, " `{component}`"))
    }
}

impl World {
    /// Starts or stops logging the commands that systems record, for [`take_command_log`](Self::take_command_log).
    /// Stopping drops the log.
    ///
    /// ```
    /// use ecs_core::{CommandKind, prelude::*};
    ///
    /// #[derive(Component)] struct Spark;
    ///
    /// #[system]
    /// fn ignite(mut commands: Commands) {
    ///     commands.spawn(Spark);
    /// }
    ///
    /// let mut world = World::new();
    /// world.log_commands(true);
    /// world.run_system(ignite)?;
    /// let log = world.take_command_log();
    /// assert!(log[0].kind() == CommandKind::Spawn && log[0].has::<Spark>());
    /// # Ok::<(), ecs_core::Error>(())
    /// ```
    pub fn log_commands(&mut self, on: bool) {
        self.job_tracker.wait_for_all();
        self.pending().is_logging.store(on, Relaxed);
        if !on {
            self.take_command_log();
        }
    }

    /// Whether [`log_commands`](Self::log_commands) is on.
    pub fn logs_commands(&self) -> bool {
        self.pending().is_logging.load(Relaxed)
    }

    /// The commands logged since the last call, played or not, in the order of the in-order run.
    pub fn take_command_log(&mut self) -> Vec<CommandRecord> {
        self.job_tracker.wait_for_all();
        let mut log = std::mem::take(&mut *lock(&self.pending().log));
        sort_by_key(&mut log, |(rank, _)| *rank);
        log.into_iter().map(|(_, record)| record).collect()
    }
}

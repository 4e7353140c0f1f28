//! Work that takes several frames in the background, and whose result arrives in the tick that was named at its start.
//!
//! ```
//! use ecs_core::prelude::*;
//! use ecs_core::task::{Task, TaskInput, Tasks};
//!
//! #[derive(Component, Clone)] struct SumTo(u64);
//! #[derive(Component)] struct Sum { value: u64, tick: u64 }
//!
//! impl TaskInput for SumTo {
//!     type Output = u64;
//!
//!     fn run(&self) -> u64 {
//!         (1..=self.0).sum()
//!     }
//! }
//!
//! #[system(group = Startup)]
//! fn ask(tasks: Tasks, time: Time, mut commands: Commands) {
//!     commands.spawn(tasks.start(SumTo(100), time.tick() + 3));
//! }
//!
//! #[system(for_each)]
//! fn receive(entity: Entity, task: &Task<SumTo>, tasks: Tasks, time: Time, mut commands: Commands) -> ecs_core::Result {
//!     if let Some(&value) = tasks.result(task)? {
//!         commands.insert(entity, Sum { value, tick: time.tick() });
//!         commands.remove::<Task<SumTo>>(entity);
//!     }
//!     Ok(())
//! }
//!
//! let (mut world, mut schedule) = (World::new(), Schedule::new());
//! schedule.add((ask, receive));
//! (0..9).try_for_each(|_| schedule.run(&mut world))?;
//! assert!(matches!(world.query::<&Sum>().single()?, Sum { value: 5050, tick: 4 }));
//! # Ok::<(), ecs_core::Error>(())
//! ```

use std::any::type_name;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use crate::component::{Component, Sparse, StateHash, StateHasher, built_in_component};
use crate::entity::{Entity, MapEntities};
use crate::error::{Result, catch};
use crate::jobs::{Executor, spawn_in_background};
use crate::parallel::Threads;
use crate::query::{Run, TableColumns};
use crate::simd::Repeat;
use crate::system::{
    Abort, Context, Params, ReadOnlySystemParam, RowParam, SystemParam, derived_param, repeated_param,
};
use crate::util::impls::impl_debug;
use crate::world::{Time, World};

/// All that a task works from. It derives `Component`, by which checksums and the translation of ids find its fields.
pub trait TaskInput: Component + Clone {
    /// The result.
    type Output: Send + Sync + 'static;

    /// Does the work. It must depend on `self` alone, for it may be run again, as after a load.
    fn run(&self) -> Self::Output;
}

/// Work that [`Tasks::start`] has begun. It is a sparse component, and can be a field of a resource too.
///
/// Snapshots, checksums and saves hold its input and its tick, and never how far it has got. If it is dropped before a
/// thread has taken it up, it does not run.
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Task<I: TaskInput> {
    input: I,
    due: u64,
    /// Whether `due` counts fixed steps, and not frames.
    in_steps: bool,
    /// Copies share it, so that a rollback does not do the work again.
    #[cfg_attr(feature = "serde", serde(skip, default = "OnceLock::new"))]
    progress: OnceLock<Arc<Progress<I>>>,
}

struct Progress<I: TaskInput> {
    /// Whether the first to take it up was a background thread.
    is_in_background: OnceLock<bool>,
    outcome: OnceLock<Result<I::Output>>,
}

fn run<I: TaskInput>(input: &I) -> Result<I::Output> {
    catch(&format!("the task `{}`", type_name::<I>()), || Ok(input.run()))
}

impl<I: TaskInput> Task<I> {
    /// What it works from.
    pub fn input(&self) -> &I {
        &self.input
    }

    /// The tick in which its result arrives.
    pub fn due(&self) -> u64 {
        self.due
    }

    /// Starts the work, unless that has been done. A task that was loaded starts at the first look.
    fn progress(&self, executor: &Executor) -> &Progress<I> {
        self.progress.get_or_init(|| {
            let progress = Arc::new(Progress { is_in_background: OnceLock::new(), outcome: OnceLock::new() });
            if executor.has_pool() {
                let (wanted, input) = (Arc::downgrade(&progress), self.input.clone());
                spawn_in_background(move || {
                    if let Some(progress) =
                        wanted.upgrade().filter(|progress| progress.is_in_background.set(true).is_ok())
                    {
                        progress.outcome.get_or_init(|| run(&input));
                    }
                });
            }
            progress
        })
    }
}

impl_debug!([I: TaskInput] Task<I>, |this| input = format_args!("{}", this.input.debug_text().as_deref().unwrap_or(type_name::<I>())), due = this.due);

impl<I: TaskInput> StateHash for Task<I> {
    fn state_hash(&self, hasher: &mut StateHasher) {
        (self.due, self.in_steps).hash(hasher);
        self.input.hash_fields(hasher);
    }
}

impl<I: TaskInput> MapEntities for Task<I> {
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.input.map_entity_fields(&mut |old| {
            let new = map(old);
            if new != old {
                self.progress.take();
            }
            new
        });
    }
}

built_in_component!([I: TaskInput] Task<I> {
    type Storage = Sparse;

    fn map_entity_fields(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.map_entities(map);
    }

    fn cloner() -> Option<fn(&Self) -> Self> {
        Some(Self::clone)
    }

    fn hash_fields(&self, hasher: &mut StateHasher) {
        self.state_hash(hasher);
    }

    fn debug_text(&self) -> Option<String> {
        Some(format!("{self:?}"))
    }
});

/// The parameter that starts tasks and takes their results, in any system. See the [module](self) for an example.
#[derive(Clone, Copy)]
pub struct Tasks<'w> {
    executor: &'w Executor,
    time: Time,
}

impl Tasks<'_> {
    /// Starts a task whose result arrives when [`Time::tick`] is `due`: a frame, or inside `FixedStep` a step.
    #[must_use = "a task that is dropped may never run"]
    pub fn start<I: TaskInput>(&self, input: I, due: u64) -> Task<I> {
        let task = Task { input, due, in_steps: self.time.is_in_step(), progress: OnceLock::new() };
        task.progress(self.executor);
        task
    }

    /// `None` before the task's tick, even if it is done. From then on its result, for which this waits if it must.
    ///
    /// # Errors
    /// From that tick on, if the task has panicked.
    pub fn result<'t, I: TaskInput>(&self, task: &'t Task<I>) -> Result<Option<&'t I::Output>> {
        let Progress { is_in_background, outcome } = task.progress(self.executor);
        if task.due > if task.in_steps { self.time.steps() } else { self.time.frame() } {
            return Ok(None);
        }
        let finish = || match is_in_background.get_or_init(|| false) {
            true => outcome.wait(),
            // Another job that has taken it up may be waiting for this very thread, so each does the work itself.
            false => {
                let ours = run(&task.input);
                outcome.get_or_init(|| ours)
            }
        };
        let outcome = outcome.get().unwrap_or_else(|| self.executor.tracer.wait_for_task(type_name::<I>(), finish));
        outcome.as_ref().map(Some).map_err(Clone::clone)
    }
}

impl_debug!([] Tasks<'_>);

impl World {
    /// [`Tasks`], outside a system or in one that takes the world.
    pub fn tasks(&self) -> Tasks<'_> {
        Tasks { executor: self.workers().executor, time: self.time() }
    }
}

derived_param!(read_only [] Tasks<'_> => Tasks<'w>, |parts: (Threads<'static>, Time)| {
    Ok(Tasks { executor: parts.0.0.executor, time: parts.1 })
});
repeated_param!([] Tasks<'_>);

//! A game that is put together from plugins.
//!
//! ```
//! use ecs_core::app::App;
//! use ecs_core::{Result, prelude::*};
//!
//! #[derive(Resource)] struct Gravity(f32);
//! #[system] fn fall(_gravity: Res<Gravity>) {}
//!
//! fn physics(app: &mut App) -> Result {
//!     app.world.insert_resource(Gravity(9.8));
//!     Ok(())
//! }
//!
//! fn rain(app: &mut App) -> Result {
//!     app.needs(physics)?;
//!     app.schedule.add(fall);
//!     Ok(())
//! }
//!
//! let mut app = App::new(World::new());
//! app.add(rain)?;
//! app.run()?;
//! # Ok::<(), ecs_core::Error>(())
//! ```

use std::any::{Any, TypeId, type_name};

use crate::error::{Error, ErrorKind, Result};
#[cfg(feature = "serde")]
use crate::save::SaveTypes;
use crate::schedule::Schedule;
use crate::system::lent_values;
use crate::util::tuples::for_each_tuple;
use crate::world::{Detail, Update, World};

/// A part of a game: a `fn(&mut App) -> Result`, or a struct of settings that implements this.
///
/// ```
/// use ecs_core::app::{App, Plugin};
/// use ecs_core::{Result, prelude::*};
///
/// #[derive(Resource)] struct Gravity(f32);
/// struct Physics { gravity: f32 }
///
/// impl Plugin for Physics {
///     fn build(&self, app: &mut App) -> Result {
///         app.world.insert_resource(Gravity(self.gravity));
///         Ok(())
///     }
/// }
///
/// App::default().add(Physics { gravity: 1.6 })?;
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a plugin",
    note = "a plugin is a `fn(app: &mut App) -> ecs_core::Result`, or a type that implements `Plugin`"
)]
pub trait Plugin: Any {
    /// Names the plugins that it [`needs`](App::needs), and then adds its own parts.
    ///
    /// # Errors
    /// Whatever keeps it from being added.
    fn build(&self, app: &mut App) -> Result;

    /// What errors call it. Two plugins of one type are the same one, unless their names differ.
    fn name(&self) -> &str {
        type_name::<Self>()
    }
}

#[diagnostic::do_not_recommend]
impl<F: Fn(&mut App) -> Result + 'static> Plugin for F {
    fn build(&self, app: &mut App) -> Result {
        self(app)
    }
}

/// A plugin, a tuple of such, or a `Vec<Box<dyn Plugin>>`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a plugin, or a tuple of up to 16 plugins",
    note = "a plugin is a `fn(app: &mut App) -> ecs_core::Result`, or a type that implements `Plugin`"
)]
pub trait Plugins {
    /// Calls `visit` with each in turn, up to the first error.
    ///
    /// # Errors
    /// That of `visit`.
    fn try_for_each(&self, visit: &mut dyn FnMut(&dyn Plugin) -> Result) -> Result;
}

#[diagnostic::do_not_recommend]
impl<P: Plugin> Plugins for P {
    fn try_for_each(&self, visit: &mut dyn FnMut(&dyn Plugin) -> Result) -> Result {
        visit(self)
    }
}

impl Plugins for Vec<Box<dyn Plugin>> {
    fn try_for_each(&self, visit: &mut dyn FnMut(&dyn Plugin) -> Result) -> Result {
        self.iter().try_for_each(|plugin| visit(&**plugin))
    }
}

/// For plugins that are to serve another app too.
impl Plugins for &dyn Plugins {
    fn try_for_each(&self, visit: &mut dyn FnMut(&dyn Plugin) -> Result) -> Result {
        (**self).try_for_each(visit)
    }
}

macro_rules! plugins_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        impl<$($T: Plugins),*> Plugins for ($($T,)*) {
            fn try_for_each(&self, visit: &mut dyn FnMut(&dyn Plugin) -> Result) -> Result {
                $(self.$i.try_for_each(visit)?;)*
                Ok(())
            }
        }
    };
}
for_each_tuple!(plugins_tuple);

/// A world with its schedule and its view, the host's data and the names for saves, for plugins to add to. See the
/// [module](self) for an example.
#[derive(Debug)]
pub struct App {
    /// For resources, entities, observers and indexes.
    pub world: World,
    /// For systems and states.
    pub schedule: Schedule,
    /// For the systems that draw, which [`run_view`](Self::run_view) runs.
    pub view: Schedule,
    hosts: Vec<Box<dyn Any>>,
    #[cfg(feature = "serde")]
    save_types: SaveTypes,
    /// In the order in which they began to be built.
    plugins: Vec<KnownPlugin>,
}

#[derive(Debug)]
struct KnownPlugin {
    id: TypeId,
    name: String,
    /// `None` while it is being built.
    outcome: Option<Result>,
}

impl Default for App {
    fn default() -> Self {
        Self::new(World::new())
    }
}

impl App {
    /// An app on this world, with empty schedules.
    pub fn new(world: World) -> Self {
        Self {
            world,
            schedule: Schedule::new(),
            view: Schedule::new(),
            hosts: Vec::new(),
            #[cfg(feature = "serde")]
            save_types: SaveTypes::new(),
            plugins: Vec::new(),
        }
    }

    /// Adds each plugin, with those that it needs.
    ///
    /// # Errors
    /// If one fails, or some need each other in a cycle. Also if one that holds settings is there already, for these
    /// would be ignored. What was added until then stays.
    pub fn add(&mut self, plugins: impl Plugins) -> Result {
        plugins.try_for_each(&mut |plugin| self.add_one(plugin, size_of_val(plugin) > 0))
    }

    /// Adds those of the plugins that are not there yet. A plugin begins with this call.
    ///
    /// # Errors
    /// If one fails, or some need each other in a cycle.
    pub fn needs(&mut self, plugins: impl Plugins) -> Result {
        plugins.try_for_each(&mut |plugin| self.add_one(plugin, false))
    }

    fn add_one(&mut self, plugin: &dyn Plugin, must_be_new: bool) -> Result {
        let (id, name) = ((plugin as &dyn Any).type_id(), plugin.name());
        let refuse = |message: String| Err(Error::new(ErrorKind::Plugin, message));
        if ["&", "fn(", "for<"].iter().any(|start| name.starts_with(start)) || name.contains("dyn core::ops::function")
        {
            return refuse(
                "a function pointer, a reference or a boxed function does not say which plugin it is; name the function, or box it as a `dyn Plugin`"
                    .into(),
            );
        }
        let Some(place) = self.plugins.iter().position(|known| known.id == id && known.name == name) else {
            let place = self.plugins.len();
            self.plugins.push(KnownPlugin { id, name: name.to_owned(), outcome: None });
            let outcome = plugin.build(self).map_err(|error| error.context(format_args!("plugin `{name}`")));
            self.plugins.get_mut(place).into_iter().for_each(|known| known.outcome = Some(outcome.clone()));
            return outcome;
        };
        match &self.plugins[place].outcome {
            Some(Ok(())) if must_be_new => refuse(format!(
                "`{name}` is there already, so these settings would be ignored; add it once, before the plugins that need it"
            )),
            Some(outcome) => outcome.clone(),
            None => {
                let unfinished = self.plugins[place..].iter().filter(|known| known.outcome.is_none());
                let cycle = Vec::from_iter(unfinished.map(|known| &*known.name).chain([name])).join("` needs `");
                refuse(format!("plugins form a cycle: `{cycle}`; move what they share to a plugin of its own"))
            }
        }
    }

    /// Runs one frame, and lends it the host's data.
    ///
    /// # Errors
    /// As for [`Schedule::run`].
    pub fn run(&mut self) -> Result {
        self.schedule.run_with(&mut self.world, &mut self.hosts[..])
    }

    /// Like [`run`](Self::run), in steps: see [`Schedule::run_stepped`].
    ///
    /// # Errors
    /// As for `run`.
    pub fn run_stepped(&mut self, detail: Detail, mut look: impl FnMut(&Update, &World)) -> Result {
        self.schedule.stepped(&mut self.world, (detail, &mut look), Some(&lent_values(&mut self.hosts[..])?))
    }

    /// Runs the view once, and lends it the host's data.
    ///
    /// # Errors
    /// As for [`Schedule::run_view`].
    pub fn run_view(&mut self) -> Result {
        self.view.run_view_with(&mut self.world, &mut self.hosts[..])
    }

    /// Lends `value` to every frame and view from now on, for the systems that take a [`Host`](crate::Host). It replaces one of
    /// its type.
    pub fn insert_host<T: 'static>(&mut self, value: T) {
        self.hosts.retain(|known| (**known).type_id() != TypeId::of::<T>());
        self.hosts.push(Box::new(value));
    }

    /// The value that [`insert_host`](Self::insert_host) was given, as the systems have left it.
    pub fn host<T: 'static>(&self) -> Option<&T> {
        self.hosts.iter().find_map(|value| value.downcast_ref())
    }

    /// Like [`host`](Self::host), to change the value.
    pub fn host_mut<T: 'static>(&mut self) -> Option<&mut T> {
        self.hosts.iter_mut().find_map(|value| value.downcast_mut())
    }
}

#[cfg(feature = "serde")]
impl App {
    /// Adds names for saves and scenes, as in `app.name_types(|types| types.component::<Health>("health"))`.
    pub fn name_types(&mut self, add: impl FnOnce(SaveTypes) -> SaveTypes) {
        self.save_types = add(std::mem::take(&mut self.save_types));
    }

    /// The names that have been added so far.
    pub fn save_types(&self) -> &SaveTypes {
        &self.save_types
    }

    /// Saves the world with the schedule, as [`World::save_file`] does.
    ///
    /// # Errors
    /// As for that.
    pub fn save_file(&mut self, path: impl AsRef<std::path::Path>) -> Result {
        self.world.save_file(&mut self.schedule, &self.save_types, path)
    }

    /// Loads the world with the schedule, as [`World::load_file`] does.
    ///
    /// # Errors
    /// As for that.
    pub fn load_file(&mut self, path: impl AsRef<std::path::Path>) -> Result {
        self.world.load_file(&mut self.schedule, &self.save_types, path)
    }
}

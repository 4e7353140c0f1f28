//! Read and write sets, and the rule for when two of them conflict.

mod access_set;
mod dependencies;
mod table_set;

use std::any::{TypeId, type_name};
use std::fmt;

use smallvec::{Array, SmallVec};

use crate::component::{Component, ComponentInfo, Resource};

pub(crate) use access_set::{AccessSet, Data, DataAccess, Mode};
pub(crate) use dependencies::DependencyTracker;
pub(crate) use table_set::TableSet;

/// What a system reads and writes, by type, as its parameters declare it.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Position(f32);
/// #[derive(Component)] struct Velocity(f32);
///
/// #[system(for_each)]
/// fn integrate(position: &mut Position, velocity: &Velocity) {
///     position.0 += velocity.0;
/// }
///
/// let system = integrate();
/// assert!(system.access().writes::<Position>());
/// assert!(system.access().reads::<Velocity>() && !system.access().writes::<Velocity>());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Access {
    components: SmallVec<[(&'static ComponentInfo, Mode); 3]>,
    resources: SmallVec<[(ResourceType, Mode); 1]>,
    whole_world: bool,
}

/// A reference, to keep access sets small.
#[derive(Clone, Copy)]
pub(crate) struct ResourceType(&'static (TypeId, fn() -> &'static str));

impl ResourceType {
    pub(crate) const fn of<R: 'static>() -> Self {
        Self(&const { (TypeId::of::<R>(), type_name::<R> as _) })
    }

    pub(crate) fn id(self) -> TypeId {
        self.0.0
    }

    pub(crate) fn name(self) -> &'static str {
        self.0.1()
    }
}

impl PartialEq for ResourceType {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for ResourceType {}

impl fmt::Debug for ResourceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Access {
    /// Whether it reads or writes the component `T`.
    pub fn reads<T: Component>(&self) -> bool {
        self.whole_world || self.components_read().any(|info| info == ComponentInfo::of::<T>())
    }

    /// Whether it writes the component `T`.
    pub fn writes<T: Component>(&self) -> bool {
        self.whole_world || self.components_written().any(|info| info == ComponentInfo::of::<T>())
    }

    /// Whether it reads or writes the resource `R`.
    pub fn reads_resource<R: Resource>(&self) -> bool {
        self.whole_world || self.resources.iter().any(|(resource, _)| resource.id() == TypeId::of::<R>())
    }

    /// Whether it writes the resource `R`.
    pub fn writes_resource<R: Resource>(&self) -> bool {
        self.whole_world || self.resources.contains(&(ResourceType::of::<R>(), Mode::Write))
    }

    /// The components that it reads or writes.
    pub fn components_read(&self) -> impl Iterator<Item = &'static ComponentInfo> {
        at_least(&self.components, Mode::Read)
    }

    /// The components that it writes.
    pub fn components_written(&self) -> impl Iterator<Item = &'static ComponentInfo> {
        at_least(&self.components, Mode::Write)
    }

    /// The paths of the resources that it reads or writes.
    pub fn resources_read(&self) -> impl Iterator<Item = &'static str> {
        at_least(&self.resources, Mode::Read).map(|resource| resource.name())
    }

    /// The paths of the resources that it writes.
    pub fn resources_written(&self) -> impl Iterator<Item = &'static str> {
        at_least(&self.resources, Mode::Write).map(|resource| resource.name())
    }

    /// Whether it takes `&mut World`, and so reads and writes everything, whatever the lists hold.
    pub fn is_whole_world(&self) -> bool {
        self.whole_world
    }

    /// What it does with the data, as far as its lists say.
    pub(crate) fn mode_of(&self, data: Data) -> Option<Mode> {
        self.listed().find(|(listed, _)| *listed == data).map(|(_, mode)| mode)
    }

    pub(crate) fn written(&self) -> impl Iterator<Item = Data> {
        self.listed().filter(|(_, mode)| *mode == Mode::Write).map(|(data, _)| data)
    }

    fn listed(&self) -> impl Iterator<Item = (Data, Mode)> {
        let components = self.components.iter().map(|&(info, mode)| (Data::Component(info), mode));
        components.chain(self.resources.iter().map(|&(resource, mode)| (Data::Resource(resource), mode)))
    }

    /// Whether it may write a component or a resource that `other` reads or writes.
    pub(crate) fn writes_data_of(&self, other: &Self) -> bool {
        self.whole_world || self.written().any(|data| other.mode_of(data).is_some())
    }

    /// Whether both use one component or resource.
    pub(crate) fn shares_data_with(&self, other: &Self) -> bool {
        self.listed().any(|(data, _)| other.mode_of(data).is_some())
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, data: Data, mode: Mode) {
        match data {
            Data::Component(info) => raise(&mut self.components, info, mode),
            Data::Resource(resource) => raise(&mut self.resources, resource, mode),
            Data::JobData(..) => {}
        }
    }

    pub(crate) fn add_whole_world(&mut self) {
        self.whole_world = true;
    }
}

fn at_least<T: Copy>(list: &[(T, Mode)], least: Mode) -> impl Iterator<Item = T> {
    list.iter().filter(move |(_, mode)| *mode >= least).map(|(item, _)| *item)
}

fn raise<T: PartialEq>(list: &mut SmallVec<impl Array<Item = (T, Mode)>>, item: T, mode: Mode) {
    match list.iter_mut().find(|(listed, _)| *listed == item) {
        Some((_, listed)) => *listed = mode.max(*listed),
        None => list.push((item, mode)),
    }
}

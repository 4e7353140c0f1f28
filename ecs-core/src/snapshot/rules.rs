//! Which types are left out, and how errors name the others.

use std::any::TypeId;
use std::fmt;
use std::sync::Arc;

use crate::component::{Component, ComponentInfo, Resource, Traits};
use crate::error::{Error, ErrorKind, Result, catch};
use crate::event::{Event, EventQueue};
use crate::storage::{RawVec, ResourceRef};
use crate::system::clone_local;
use crate::system::explicit::job_data_clones;
use crate::world::{World, Written};

const LEFT_OUT: Written = Written::Other("left a type out of the game");

impl World {
    /// Leaves the values of a component out of snapshots and checksums, and lets a save do without it.
    ///
    /// A snapshot still notes which entities have it. At a restore each keeps the value that it has then, and one that
    /// has none gets what `stand_in` gives. A save notes the same, and at a load each gets the stand-in.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component, Default)]
    /// struct Voice(Option<std::process::Child>);
    ///
    /// let mut world = World::new();
    /// world.spawn(Voice(None));
    /// assert!(world.snapshot(()).is_err());
    /// world.leave_out_component(Voice::default);
    /// assert!(world.snapshot(()).is_ok());
    /// ```
    #[track_caller]
    pub fn leave_out_component<T: Component>(&mut self, stand_in: impl Fn() -> T + Send + Sync + 'static) {
        const {
            assert!(
                !T::TRAITS.has(Traits::SHARED),
                "a shared component decides the order of entities, so it cannot be left out"
            );
            assert!(
                !T::TRAITS.has(Traits::LINKS),
                "the world keeps an index of a relationship, so that cannot be left out"
            );
            assert!(!T::TRAITS.has(Traits::VIEW), "view data is left out already");
        };
        let fill = Arc::new(move |values: &mut RawVec| values.push(stand_in()));
        if self.copy_rules.left_out_components.insert(TypeId::of::<T>(), (ComponentInfo::of::<T>(), fill)).is_none() {
            self.note_direct_write(LEFT_OUT);
        }
    }

    /// Leaves a resource out of snapshots and checksums, and lets a save do without it. A restore does not touch it.
    #[track_caller]
    pub fn leave_out_resource<R: Resource>(&mut self) {
        if self.copy_rules.left_out_resources.insert(TypeId::of::<R>()) {
            self.note_direct_write(LEFT_OUT);
        }
    }

    /// Whether [`leave_out_resource`](Self::leave_out_resource) was called for it.
    pub fn is_resource_left_out<R: Resource>(&self) -> bool {
        self.leaves_out_resource(TypeId::of::<R>())
    }

    /// Leaves the events of one type out of snapshots and checksums, and lets a save do without them. A restore
    /// touches neither them nor their readers.
    #[track_caller]
    pub fn leave_out_events<E: Event>(&mut self) {
        self.leave_out_resource::<EventQueue<E>>();
    }

    /// Whether [`leave_out_events`](Self::leave_out_events) was called for it.
    pub fn is_event_left_out<E: Event>(&self) -> bool {
        self.is_resource_left_out::<EventQueue<E>>()
    }

    /// Leaves each `Local<T>` out of snapshots, and lets a save do without them. A restore does not touch them.
    pub fn leave_out_local<T: Send + 'static>(&mut self) {
        self.copy_rules.locals.insert(TypeId::of::<T>(), None);
    }

    /// Tells snapshots that a `Local<T>` can be cloned. Only a run condition's needs this, and only if `T` is not a
    /// primitive: `#[system]` and `#[derive(SystemParam)]` find it out for themselves.
    pub fn include_local<T: Clone + Send + 'static>(&mut self) {
        self.copy_rules.locals.insert(TypeId::of::<T>(), Some(clone_local::<T>));
    }
}

/// A type, by the part that it plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Component(&'static str),
    Resource(&'static str),
    Event(&'static str),
    Local(&'static str),
}

impl Role {
    pub(crate) fn of(resource: ResourceRef<'_>) -> Self {
        let name = resource.name();
        let queue = std::any::type_name::<EventQueue<()>>().trim_end_matches("()>");
        name.strip_prefix(queue).and_then(|rest| rest.strip_suffix('>')).map_or(Self::Resource(name), Self::Event)
    }

    /// The call that leaves it out.
    pub(crate) fn leave_out(self) -> &'static str {
        match self {
            Self::Component(_) => "`World::leave_out_component`",
            Self::Resource(_) => "`World::leave_out_resource`",
            Self::Event(_) => "`World::leave_out_events`",
            Self::Local(_) => "`World::leave_out_local`",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Component(name) => write!(f, "the component `{name}`"),
            Self::Resource(name) => write!(f, "the resource `{name}`"),
            Self::Event(name) => write!(f, "the event `{name}`"),
            Self::Local(name) => write!(f, "a `Local<{name}>`"),
        }
    }
}

/// Runs the user's `Clone`. A `JobData` is `Clone` too, but its clones share one value, which no restore would reach.
pub(super) fn checked_clone<T>(role: Role, clone: impl FnOnce() -> T) -> Result<T> {
    let before = job_data_clones();
    let copy =
        catch("its `Clone`", || Ok(clone())).map_err(|error| error.context(format_args!("cannot copy {role}")))?;
    if job_data_clones() == before {
        return Ok(copy);
    }
    let message = format!(
        "cannot copy {role}, which holds a `JobData`; keep lasting data in a plain resource, and leave scratch data out with {}",
        role.leave_out()
    );
    Err(Error::new(ErrorKind::NotCopyable, message))
}

#[cold]
pub(super) fn not_clone(roles: &[Role]) -> Error {
    let list: Vec<_> = roles.iter().map(|role| format!("{role} (or leave it out with {})", role.leave_out())).collect();
    let mut message = format!("a snapshot needs `#[derive(Clone)]` on {}", list.join(", and on "));
    for role in roles {
        message += match role {
            Role::Local(_) => "; if it has that already, say so with `World::include_local`",
            Role::Component(name) | Role::Resource(name) | Role::Event(name) if name.contains('<') => {
                "; a generic type needs `#[component(clone)]`, `#[resource(clone)]` or `#[event(clone)]` as well"
            }
            _ => continue,
        };
        break;
    }
    Error::new(ErrorKind::NotCopyable, message)
}

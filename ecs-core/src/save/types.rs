//! The names under which types are saved, and what the names in older saves mean today.

use std::any::{Any, TypeId, type_name};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::saved_type::{
    AsComponent, AsEvent, AsLocal, AsResource, Decode, Decoder, Encode, SavedType, decoder, encode_nothing,
    write_nothing,
};
use crate::commands::PlaybackPoint;
use crate::component::{Component, ComponentInfo, Resource};
use crate::event::{Event, EventQueue};
use crate::storage::BoxedResource;

/// A component that is left out has no name of the user's, so it goes by this and its path.
pub(super) const LEFT_OUT: &str = "ecs.left_out.";

/// The types that a save may hold, each under a name that stays when the type is renamed or moved.
///
/// ```
/// use ecs_core::prelude::*;
/// use ecs_core::save::SaveTypes;
/// use serde::{Deserialize, Serialize};
///
/// #[derive(Component, Serialize, Deserialize)] struct Health { now: u32, most: u32 }
/// #[derive(Resource, Serialize, Deserialize)] struct Score(u32);
///
/// let types = SaveTypes::new()
///     .component::<Health>("health 2")
///     .resource::<Score>("score")
///     // What older saves hold:
///     .migrate("health", |now: u32| Health { now, most: 100 })
///     .rename("points", "score")
///     .discard("mana")
///     .discard_field("health 2", "shield");
/// ```
///
/// The library's own components and playback points, and `Local`s of primitives, are in it from the start.
///
/// # Panics
/// Each method panics if it would give one name two meanings or one type two names. Names that begin with `ecs.` are
/// kept for the library.
#[derive(Clone)]
#[must_use = "each method gives back the list with one more type"]
pub struct SaveTypes {
    pub(super) names: BTreeMap<Arc<str>, Meaning>,
    types: HashMap<TypeId, SavedType>,
    pub(super) left_out: HashMap<TypeId, SavedType>,
    pub(super) system_names: HashMap<String, String>,
    pub(super) discarded_systems: HashSet<String>,
    /// By a system and a parameter of older saves: that parameter's name today, or `None` if it is discarded.
    local_names: HashMap<(String, String), Option<String>>,
    /// Each is the name of a type, and of a field in it.
    discarded_fields: Vec<(String, String)>,
    accepts_reserved: bool,
}

#[derive(Clone)]
pub(super) enum Meaning {
    Type(TypeId, Decode),
    /// Its decoder adds to a `RawVec`.
    LeftOut(TypeId, Decode),
    Discarded,
}

/// What a name in a save stands for.
pub(super) enum Found<'a> {
    Type(&'a SavedType, Decoder<'a>),
    Discarded,
    Unknown,
}

impl SaveTypes {
    /// A list with only the library's own types.
    pub fn new() -> Self {
        let empty = Self {
            names: BTreeMap::new(),
            types: HashMap::new(),
            left_out: HashMap::new(),
            system_names: HashMap::new(),
            discarded_systems: HashSet::new(),
            local_names: HashMap::new(),
            discarded_fields: Vec::new(),
            accepts_reserved: true,
        };
        Self { accepts_reserved: false, ..super::built_in::add_to(empty) }
    }

    /// Adds a component.
    #[track_caller]
    pub fn component<T: Component + Serialize + DeserializeOwned>(mut self, name: &str) -> Self {
        self.add::<T>(name).component = Some(AsComponent {
            info: ComponentInfo::of::<T>(),
            write: |values, rows, list, description| {
                rows.iter().try_for_each(|&row| values.with(row, |value: &T| list.push(value, description)))
            },
            read: |source, values| match source.decode.is_own {
                true => source.input.each_whole(|value: T| values.push(value)),
                false => source.each(|value: T| values.push(value)),
            },
        });
        self
    }

    /// Adds a resource.
    #[track_caller]
    pub fn resource<R: Resource + Serialize + DeserializeOwned>(mut self, name: &str) -> Self {
        self.add::<R>(name).resource = Some(AsResource {
            value: |resource| resource.downcast::<R>(),
            read: |source| source.next::<R>().map(BoxedResource::new),
        });
        self
    }

    /// Adds an event, so that those which the world still keeps are saved, with how far each reader has got.
    #[track_caller]
    pub fn event<E: Event + Serialize + DeserializeOwned>(mut self, name: &str) -> Self {
        self.add::<E>(name).event = Some(AsEvent {
            queue: EventQueue::<E>::TYPE,
            split: |resource| {
                let EventQueue { events, header } = resource.downcast::<EventQueue<E>>();
                (header, events.iter().map(|event| event as &dyn Any).collect())
            },
            read: |header, source| {
                let mut events = Vec::<E>::new();
                source.each(|event| events.push(event))?;
                Ok(BoxedResource::new(EventQueue::<E> { events, header }))
            },
        });
        self
    }

    /// Adds the `T` of a `Local<T>`.
    #[track_caller]
    pub fn local<T: Send + Serialize + DeserializeOwned + 'static>(mut self, name: &str) -> Self {
        self.add::<T>(name).local = Some(AsLocal {
            value: |slot| Some(slot.downcast_ref::<Option<T>>()?.as_ref()?),
            read: |source| Ok(Box::new(Some(source.next::<T>()?))),
        });
        self
    }

    /// Adds a playback point of your own, for which commands wait from one frame to the next.
    #[track_caller]
    pub fn playback_point<P: PlaybackPoint>(mut self, name: &str) -> Self {
        let decode: Decode = Arc::new(|_, _| Err("a playback point has no value".into()));
        self.add_erased(TypeId::of::<P>(), name, encode_nothing, decode).is_point = true;
        self
    }

    /// Loads what older saves hold under `old_name` as an `Old`, and converts that to a type that was added before.
    ///
    /// Use it for a change that serde's attributes cannot express, and give the changed type a new name.
    #[track_caller]
    pub fn migrate<Old: DeserializeOwned, New: 'static>(
        mut self,
        old_name: &str,
        convert: impl Fn(Old) -> New + Send + Sync + 'static,
    ) -> Self {
        let (id, new) = (TypeId::of::<New>(), type_name::<New>());
        assert!(self.types.contains_key(&id), "add `{new}` to the `SaveTypes` before migrating \"{old_name}\" to it");
        self.define(old_name, Meaning::Type(id, decoder(move |input| input.next().map(&convert))));
        self
    }

    /// Loads what older saves hold under `old_name` as if it had `name`, which was added before.
    #[track_caller]
    pub fn rename(mut self, old_name: &str, name: &str) -> Self {
        let Some(meaning) = self.names.get(name).cloned() else {
            panic!("add \"{name}\" to the `SaveTypes` before renaming \"{old_name}\" to it");
        };
        self.define(old_name, meaning);
        self
    }

    /// Skips what older saves hold under `old_name`.
    #[track_caller]
    pub fn discard(mut self, old_name: &str) -> Self {
        self.define(old_name, Meaning::Discarded);
        self
    }

    /// Skips a field that older saves hold in the type with this `name`, at any depth, wherever the type lacks it now.
    pub fn discard_field(mut self, name: &str, field: &str) -> Self {
        self.discarded_fields.push((name.to_owned(), field.to_owned()));
        self
    }

    /// Skips all that older saves hold for a system and its conditions, unless a system has that very path today.
    pub fn discard_system(mut self, old_path: &str) -> Self {
        self.discarded_systems.insert(old_path.to_owned());
        self
    }

    /// Gives a system's `Local` what older saves hold for its parameter `old_name`. The system goes by its path in the
    /// save or by today's.
    pub fn rename_local(mut self, system: &str, old_name: &str, name: &str) -> Self {
        self.local_names
            .insert((system.to_owned(), old_name.to_owned()), Some(name.trim_start_matches('_').to_owned()));
        self
    }

    /// Skips what older saves hold for a system's parameter `old_name`, unless it still has one of that name and type.
    /// The `Local`s of its conditions have the name `""`.
    pub fn discard_local(mut self, system: &str, old_name: &str) -> Self {
        self.local_names.insert((system.to_owned(), old_name.to_owned()), None);
        self
    }

    /// Gives a system, or a group with a condition, what older saves hold for `old_path`.
    pub fn rename_system(mut self, old_path: &str, path: &str) -> Self {
        self.system_names.insert(old_path.to_owned(), path.to_owned());
        self
    }

    /// Adds a tag that users cannot make, and that therefore has no `Deserialize`.
    pub(super) fn sealed_tag<T: Component>(mut self, name: &str, make: fn() -> T) -> Self {
        let decode = decoder(move |input| input.next().map(|()| make()));
        self.add_erased(TypeId::of::<T>(), name, encode_nothing, decode).component = Some(AsComponent {
            info: ComponentInfo::of::<T>(),
            write: write_nothing,
            read: |source, values| source.each(|value: T| values.push(value)),
        });
        self
    }

    pub(super) fn of_component(&self, id: TypeId) -> Option<(&SavedType, AsComponent)> {
        let saved = self.left_out.get(&id).or_else(|| self.types.get(&id))?;
        Some((saved, saved.component?))
    }

    /// Today's name for a parameter in a save, or `None` if it is discarded. The system may go by several paths.
    pub(super) fn local_name<'a>(&'a self, paths: &[&str], parameter: &'a str) -> Option<&'a str> {
        let rule = paths.iter().find_map(|&path| self.local_names.get(&(path.to_owned(), parameter.to_owned())));
        rule.map_or(Some(parameter), Option::as_deref)
    }

    /// Today's path for a system in a save. A save that `has` the new one is from after the renaming, and then the old one is
    /// another system's.
    pub(super) fn renamed_system<'a>(&'a self, path: &'a str, has: impl Fn(&str) -> bool) -> &'a str {
        let new = self.system_names.get(path).filter(|new| self.system_names.contains_key(*new) || !has(new));
        new.map_or(path, String::as_str)
    }

    /// For values of a type that were written under `name`.
    pub(super) fn discarded_fields_of(&self, name: &str, saved: &SavedType) -> Vec<&str> {
        let discarded = self.discarded_fields.iter().filter(|(owner, _)| owner == name || **owner == *saved.name);
        discarded.map(|(_, field)| field.as_str()).collect()
    }

    pub(super) fn of_type(&self, id: TypeId) -> Option<&SavedType> {
        self.types.get(&id)
    }

    pub(super) fn of_queue(&self, queue: TypeId) -> Option<(&SavedType, AsEvent)> {
        self.types
            .values()
            .find_map(|saved| Some((saved, saved.event.filter(|event| event.queue.resource.id() == queue)?)))
    }

    /// Sorted by name.
    pub(super) fn all(&self) -> Vec<&SavedType> {
        let mut all: Vec<_> = self.types.values().collect();
        all.sort_by_key(|saved| &saved.name);
        all
    }

    pub(super) fn find(&self, name: &str) -> Found<'_> {
        match self.names.get(name) {
            Some(Meaning::Type(id, call)) => {
                Found::Type(&self.types[id], Decoder { call, is_own: *self.types[id].name == *name })
            }
            Some(Meaning::LeftOut(id, call)) => Found::Type(&self.left_out[id], Decoder { call, is_own: true }),
            Some(Meaning::Discarded) => Found::Discarded,
            None => name.strip_prefix(LEFT_OUT).map_or(Found::Unknown, |path| self.find_moved_left_out(path)),
        }
    }

    #[track_caller]
    fn add<T: Serialize + DeserializeOwned + 'static>(&mut self, name: &str) -> &mut SavedType {
        let encode: Encode = |value, list, description| {
            list.push(value.downcast_ref::<T>().expect("it was found by its id"), description)
        };
        let (id, decode) = (TypeId::of::<T>(), decoder(|input| input.next_whole::<T>()));
        // It may have been added as a playback point, which has no value.
        if self.types.get(&id).is_some_and(|known| known.is_point && *known.name == *name) {
            self.names.insert(name.into(), Meaning::Type(id, decode.clone()));
        }
        let saved = self.add_erased(id, name, encode, decode);
        saved.encode = encode;
        saved
    }

    #[track_caller]
    fn add_erased(&mut self, id: TypeId, name: &str, encode: Encode, decode: Decode) -> &mut SavedType {
        match self.types.get(&id).map(|known| known.name.clone()) {
            // A later release may come to know a type that a user has added already. The user's name then wins.
            Some(known) if *known != *name && known.starts_with("ecs.") => self.define(name, Meaning::Type(id, decode)),
            Some(known) => assert!(
                *known == *name,
                "one type cannot be saved as both \"{known}\" and \"{name}\"; use `rename` for the older"
            ),
            None => self.define(name, Meaning::Type(id, decode)),
        }
        let saved = self.types.entry(id).or_insert(SavedType::new(id, name.into(), encode));
        saved.name = name.into();
        saved
    }

    #[track_caller]
    fn define(&mut self, name: &str, meaning: Meaning) {
        assert!(
            self.accepts_reserved || !name.starts_with("ecs."),
            "names such as \"{name}\" are kept for the library; choose another"
        );
        assert!(
            self.names.insert(name.into(), meaning).is_none(),
            "\"{name}\" is in the `SaveTypes` twice; give each type a name of its own"
        );
    }
}

impl Default for SaveTypes {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for SaveTypes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names.keys()).finish()
    }
}

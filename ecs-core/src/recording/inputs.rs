//! What a host may change between the frames of a recording.

use std::any::{Any, type_name};
use std::fmt;

use ecs_core::inspect::DirectWrite;
use ecs_core::prelude::*;
use ecs_core::save::read_postcard;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Of one type, before one frame.
pub(super) const MOST_EVENTS: u64 = 1 << 24;
/// The elements that an input may have beyond one for each byte, as in a save.
const EMPTY_ELEMENTS: usize = 1 << 20;

/// Why an input cannot be stored or read.
pub(super) enum Fault {
    TooManyEvents(u64),
    Value(String),
}

/// One declared type, for code that does not know it.
#[derive(Clone)]
pub(super) struct Input {
    pub(super) name: String,
    pub(super) type_name: &'static str,
    pub(super) is_written_by: fn(&DirectWrite) -> bool,
    pub(super) is_left_out: fn(&World) -> bool,
    /// What a recorder keeps for it.
    pub(super) new_state: fn() -> Box<dyn Any>,
    /// Follows each frame.
    pub(super) catch_up: fn(&World, &mut dyn Any),
    pub(super) encode: fn(&World, &mut dyn Any) -> Result<Vec<u8>, Fault>,
    pub(super) apply: fn(&mut World, &[u8]) -> Result<(), Fault>,
}

/// The resources and events through which a host gives a game its input. The settings of the clock need no declaring.
///
/// The host writes and sends them as ever, and a [`Recorder`](super::Recorder) notes them before each frame. Their values
/// are stored without field names, so give a type a new name here when its fields change.
///
/// # Panics
/// Each method panics if the name is taken.
#[derive(Clone, Default)]
#[must_use = "each method gives back the list with one more type"]
pub struct Inputs(pub(super) Vec<Input>);

/// `events` have a limit of their own, so they do not count as elements.
fn decode<T: DeserializeOwned>(bytes: &[u8], events: usize) -> Result<T, Fault> {
    read_postcard(bytes, bytes.len() + EMPTY_ELEMENTS + events).map_err(|error| Fault::Value(error.to_string()))
}

/// An event without fields takes no bytes, so the length of a list does not limit their number.
fn decode_events<E: DeserializeOwned>(list: &[u8]) -> Result<Vec<E>, Fault> {
    match postcard::take_from_bytes::<u64>(list).map_or(0, |(count, _)| count) {
        count @ ..=MOST_EVENTS => decode(list, count as usize),
        count => Err(Fault::TooManyEvents(count)),
    }
}

/// A value that would not be read back is refused now, and not at the replay.
fn encode<T>(value: &impl Serialize, read_back: fn(&[u8]) -> Result<T, Fault>) -> Result<Vec<u8>, Fault> {
    let bytes = postcard::to_extend(value, Vec::with_capacity(64)).map_err(|error| Fault::Value(error.to_string()))?;
    read_back(&bytes).map(|_| bytes)
}

fn unread<'w, E: Event>(world: &'w World, cursor: &'w mut dyn Any) -> &'w [E] {
    world.events(cursor.downcast_mut().expect("`new_state` has made it")).read_all()
}

impl Inputs {
    /// No input but the clock.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a resource that the host inserts, writes or removes.
    #[track_caller]
    pub fn resource<R: Resource + Serialize + DeserializeOwned>(self, name: &str) -> Self {
        self.with(Input {
            name: name.to_owned(),
            type_name: type_name::<R>(),
            is_written_by: DirectWrite::is_resource::<R>,
            is_left_out: World::is_resource_left_out::<R>,
            new_state: || Box::new(()),
            catch_up: |_, _| (),
            encode: |world, _| encode(&world.resource::<R>(), |bytes| decode::<Option<R>>(bytes, 0)),
            apply: |world, bytes| {
                match decode::<Option<R>>(bytes, 0)? {
                    Some(resource) => world.insert_resource(resource),
                    None => drop(world.remove_resource::<R>()),
                }
                Ok(())
            },
        })
    }

    /// Adds an event that the host sends.
    #[track_caller]
    pub fn event<E: Event + Serialize + DeserializeOwned>(self, name: &str) -> Self {
        self.with(Input {
            name: name.to_owned(),
            type_name: type_name::<E>(),
            is_written_by: DirectWrite::is_event::<E>,
            is_left_out: World::is_event_left_out::<E>,
            new_state: || Box::new(EventCursor::<E>::new()),
            catch_up: |world, cursor| _ = unread::<E>(world, cursor),
            encode: |world, cursor| encode(&unread::<E>(world, cursor), decode_events::<E>),
            apply: |world, bytes| decode_events::<E>(bytes).map(|events| world.send_event_batch(events)),
        })
    }

    #[track_caller]
    fn with(mut self, input: Input) -> Self {
        let name = &input.name;
        assert!(
            self.0.iter().all(|known| known.name != *name),
            "\"{name}\" is among the inputs twice; give each its own name"
        );
        self.0.push(input);
        self
    }
}

impl fmt::Debug for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|input| &input.name)).finish()
    }
}

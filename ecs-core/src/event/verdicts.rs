//! The events by which a view learns what has become of those that it heard.

use std::any::Any;

use super::{Event, EventQueue};
use crate::component::StateHasher;
use crate::entity::Entity;
use crate::world::{AnyEvent, FrameEvent, Outlet, Verdict, World};

impl<E: Event> AnyEvent for E {
    fn copy(&self) -> Box<dyn AnyEvent> {
        Box::new(E::cloner().expect("only a type that is `Clone` has a feed")(self))
    }

    fn hash(&self, hasher: &mut StateHasher) {
        self.hash_fields(hasher);
    }

    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.map_entity_fields(map);
    }
}

/// Sends events of the type `E` to the view's queue of `Heard`.
fn send<E: Event, Heard: Event>(world: &mut World, events: Vec<FrameEvent>, wrap: fn(u64, E) -> Heard) {
    let typed = |event: Box<dyn Any>| *event.downcast::<E>().expect("a feed has one type");
    world.append_events::<Heard, true>(events.into_iter().map(|(frame, event)| wrap(frame, typed(event))));
}

/// The outlet for a plain reader of `E`.
pub(super) fn predicted<E: Event>() -> Outlet {
    Outlet {
        source: EventQueue::<E>::TYPE,
        verdict: Verdict::Predicted,
        queue: EventQueue::<E, true>::TYPE,
        send: |world, events| send(world, events, |_, event: E| event),
    }
}

macro_rules! verdict {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// Only a system in a view can read it, with an [`EventReader`](crate::EventReader), and `E` must be `Clone`. See the
        /// [module](crate::view) for an example.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name<E> {
            /// The [frame](crate::Time::frame) that it was sent in, or before.
            pub frame: u64,
            /// The event.
            pub event: E,
        }

        impl<E: Event> Event for $name<E> {
            const IS_VERDICT: bool = true;

            fn outlet() -> Outlet {
                Outlet {
                    source: EventQueue::<E>::TYPE,
                    verdict: Verdict::$name,
                    queue: EventQueue::<Self, true>::TYPE,
                    send: |world, events| send(world, events, |frame, event| Self { frame, event }),
                }
            }
        }
    };
}

verdict! {
    /// An event of a frame that is [confirmed](World::confirm_frame): it has really happened.
    Confirmed
}
verdict! {
    /// An event that a view has heard, and that its frame lacked when that was [confirmed](World::confirm_frame).
    Cancelled
}

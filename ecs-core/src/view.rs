//! What a view hears of a game that is rolled back. [`Schedule::run_view`](crate::Schedule::run_view) runs one.
//!
//! In a view, an `EventReader<E>` hears each event once, however often its frame is replayed. When the frame is
//! [confirmed](crate::World::confirm_frame), each of those comes again as [`Confirmed`] or as [`Cancelled`].
//!
//! ```
//! use ecs_core::prelude::*;
//! use ecs_core::view::Cancelled;
//!
//! #[derive(Event, Clone)] struct Shot;
//!
//! #[system]
//! fn play_sounds(mut shots: EventReader<Shot>, mut wrong: EventReader<Cancelled<Shot>>, mut log: Host<Vec<&'static str>>) {
//!     log.extend(shots.read().map(|_| "bang").chain(wrong.read().map(|_| "hush")));
//! }
//!
//! let (mut world, mut game, mut view) = (World::new(), Schedule::new(), Schedule::new());
//! let mut log: Vec<&'static str> = Vec::new();
//! view.add(play_sounds);
//!
//! let before = world.snapshot(&mut game)?;
//! world.send_event(Shot);
//! game.run(&mut world)?;
//! view.run_view_with(&mut world, &mut log)?;
//!
//! // The frame is played again, and has no shot after all.
//! world.restore(&mut game, &before)?;
//! game.run(&mut world)?;
//! world.confirm_frame(1);
//! view.run_view_with(&mut world, &mut log)?;
//! assert_eq!(log, ["bang", "hush"]);
//! # Ok::<(), ecs_core::Error>(())
//! ```

pub use crate::event::{Cancelled, Confirmed};

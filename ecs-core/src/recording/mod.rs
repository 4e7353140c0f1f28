//! Records a game to a file, plays it again to the bit, and says who gave a value, and when.
//!
//! ```
//! use ecs_core::app::App;
//! use ecs_core::prelude::*;
//! use ecs_core::recording::{Inputs, Recorder, Replay};
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Component, Clone, Debug, Serialize, Deserialize)] struct Height(i32);
//! #[derive(Resource, Clone, Serialize, Deserialize)] struct Stick(i32);
//!
//! #[system(for_each)]
//! fn climb(height: &mut Height, stick: Res<Stick>) {
//!     height.0 += stick.0;
//! }
//!
//! let game = || {
//!     let mut app = App::new(World::new());
//!     app.name_types(|types| types.component::<Height>("height").resource::<Stick>("stick"));
//!     app.schedule.add(climb);
//!     app
//! };
//! let inputs = Inputs::new().resource::<Stick>("stick");
//!
//! let mut app = game();
//! let balloon = app.world.spawn(Height(0));
//! let mut recorder = Recorder::new(Vec::new(), &mut app, &inputs)?;
//! for stick in [0, 5, 0] {
//!     app.world.insert_resource(Stick(stick));
//!     recorder.run(&mut app)?;
//! }
//! let file = recorder.finish(&mut app)?;
//!
//! let why = Replay::new(file, game(), &inputs)?.why::<Height>(balloon, 3)?;
//! assert!(why.update().is_some_and(|update| update.frame() == 2 && update.is_of("climb")));
//! assert_eq!((why.old_value(), why.new_value()), (Some("Height(0)"), Some("Height(5)")));
//! # Ok::<(), ecs_core::Error>(())
//! ```

// This module uses only the public API of the others.

mod compare;
mod field;
mod file;
mod history;
mod inputs;
mod pace;
mod recorder;
mod replay;

pub use compare::{Comparison, FirstDifference};
pub use history::{History, ValueChange};
pub use inputs::Inputs;
pub use recorder::Recorder;
pub use replay::Replay;

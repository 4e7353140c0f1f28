//! The filters `Changed` and `Added`, `Changes`, watched resources and indexes.

mod bad_saves;
mod changes;
mod filters;
mod hidden;
mod indexes;
mod large_tables;
mod model;
mod naive;
mod resources;
mod rig;
mod rollback;
mod runs;

use ecs_core::save::Format;

const FORMATS: [Format; 2] = [Format::Binary, Format::Json];

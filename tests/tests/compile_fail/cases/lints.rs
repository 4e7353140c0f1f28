//! The lints that `#[system]` must not silence.
#![deny(missing_docs, dead_code, unused_variables)]
use ecs_core::prelude::*;

#[system] pub fn undocumented() {} //~ [#[system]] missing documentation
/// Its body needs no docs of its own.
#[system(body = documented_now)] pub fn documented() {}
#[system(body = unused_now)] fn unused() {} //~ [unused()] never used
/// Its body is checked.
#[system(body = careless_now)] pub fn careless(time: Time) {} //~ [time] unused variable

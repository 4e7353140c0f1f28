//! Whether a subscriber of the `tracing` crate wants any of our spans.
//!
//! `span_enabled!` asks under a name of its own, which a filter by a span's name or fields turns down. These callsites
//! ask under the real ones.

use tracing_core::callsite::DefaultCallsite;
use tracing_core::metadata::Kind;
use tracing_core::{Callsite, Level, Metadata, dispatcher, metadata};

macro_rules! callsite {
    ($name:literal, $fields:expr) => {{
        static CALLSITE: DefaultCallsite = DefaultCallsite::new(&METADATA);
        static METADATA: Metadata<'static> = metadata! {
            name: $name,
            target: "ecs_core",
            level: Level::INFO,
            fields: $fields,
            callsite: &CALLSITE,
            kind: Kind::SPAN.hint(),
        };
        &CALLSITE
    }};
}

static CALLSITES: [&DefaultCallsite; 4] = [
    callsite!("frame", &["tick"]),
    callsite!("system", &["name", "kind"]),
    callsite!("fused systems", &["kind"]),
    callsite!("sync point", &["system", "cause"]),
];

#[inline(always)]
pub(super) fn wants_spans() -> bool {
    use tracing::level_filters::{LevelFilter, STATIC_MAX_LEVEL};
    Level::INFO <= STATIC_MAX_LEVEL && Level::INFO <= LevelFilter::current() && ask_subscriber()
}

#[inline(never)]
fn ask_subscriber() -> bool {
    CALLSITES.iter().any(|callsite| {
        !callsite.interest().is_never() && dispatcher::get_default(|subscriber| subscriber.enabled(callsite.metadata()))
    })
}

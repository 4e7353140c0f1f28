//! The `tracing` feature.

use std::sync::{Arc, Mutex};

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use super::*;

/// Notes each new span with its fields.
#[derive(Clone, Default)]
struct Notes(Arc<Mutex<Vec<String>>>);

impl Subscriber for Notes {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "ecs_core"
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let mut note = span.metadata().name().to_owned();
        span.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            note += &format!(" {field}={value:?}")
        });
        self.0.lock().unwrap().push(note);
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_subscriber_gets_spans_without_a_trace() {
    let (notes, mut world) = (Notes::default(), World::with_threads(1));
    world.spawn(Heat(0.0));
    // With a single subscriber, `tracing` lets whichever thread first reaches a span decide whether it is wanted.
    let _second = tracing::Dispatch::new(Notes::default());
    tracing::subscriber::with_default(notes.clone(), || run(Schedule::new().add((warm, take_stock)), &mut world, 1));
    let expected = [
        "frame tick=1",
        "system name=\"inspect::warm\" kind=InPlace",
        "sync point system=\"inspect::take_stock\" cause=takes `&mut World`",
        "system name=\"inspect::take_stock\" kind=Body",
    ];
    assert_eq!(*notes.0.lock().unwrap(), expected);
}

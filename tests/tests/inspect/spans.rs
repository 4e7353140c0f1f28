//! The `tracing` feature.

use std::sync::{Arc, Mutex};

use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{EnvFilter, Layer};

use super::*;

fn describe(span: &Attributes<'_>) -> String {
    let mut note = span.metadata().name().to_owned();
    span.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
        note += &format!(" {field}={value:?}")
    });
    note
}

/// Notes each new span with its fields.
#[derive(Clone, Default)]
struct Notes(Arc<Mutex<Vec<String>>>);

impl Subscriber for Notes {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "ecs_core"
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        self.0.lock().unwrap().push(describe(span));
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

/// Notes a span each time that it is entered.
struct Entries(Notes);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Entries {
    fn on_new_span(&self, span: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        context.span(id).unwrap().extensions_mut().insert(describe(span));
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        self.0.0.lock().unwrap().extend(context.span(id).unwrap().extensions().get::<String>().cloned());
    }
}

/// The spans that `work` enters on this thread, of those that pass `filter`.
fn entered(filter: &str, work: impl FnOnce()) -> Vec<String> {
    let notes = Notes::default();
    // As above, the second subscriber keeps other tests' threads from deciding.
    let _second = tracing::Dispatch::new(Notes::default());
    let subscriber = tracing_subscriber::registry().with(EnvFilter::new(filter)).with(Entries(notes.clone()));
    tracing::subscriber::with_default(subscriber, work);
    notes.0.lock().unwrap().clone()
}

#[test]
fn tracing_filter_by_span_name_gets_the_span() {
    let spans = |filter: &str| {
        let mut world = World::with_threads(1);
        world.spawn(Heat(0.0));
        entered(filter, || run(Schedule::new().add(warm), &mut world, 1))
    };
    let (frame, system) = ("frame tick=1", "system name=\"inspect::warm\" kind=InPlace");
    assert_eq!(spans("ecs_core=info"), [frame, system]);
    assert_eq!(spans("ecs_core[system]=info"), [system]);
    assert_eq!(spans("ecs_core[{name}]=info").last().unwrap(), system);
    assert_eq!(spans("ecs_core[frame]=info"), [frame, system]);
    assert!(spans("game=info").is_empty());
}

#[test]
fn each_fused_system_has_a_span_around_its_own_turns() {
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    world.spawn_batch([(Heat(0.0), Glow(0.0)); 10_000]);
    schedule.add((warm, shine));
    // They are fused once both have been measured to be light.
    let mut frames = (0..200).map(|_| entered("ecs_core=info", || run(&mut schedule, &mut world, 1)));
    let spans = frames.find(|spans| spans[1] == "fused systems kind=InPlace").unwrap();
    let tile = ["system name=\"inspect::warm\" kind=Fused", "system name=\"inspect::shine\" kind=Fused"];
    assert!(spans.len() > 4 && spans[2..].chunks(2).all(|turns| turns == tile), "{spans:?}");
}

#[test]
fn instrument_names_its_span_after_the_system() {
    #[system]
    #[tracing::instrument(target = "game", skip_all)]
    fn keep_score(mut score: ResMut<Score>) {
        score.0 += 1;
    }

    assert_eq!(entered("game=info", || kitchen(1).run_system(keep_score).unwrap()), ["keep_score"]);
}

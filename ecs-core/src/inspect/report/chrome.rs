//! The trace in Chrome's trace event format.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Holdup, JobSpan, Skip, Trace, Wait, WaitCause};

/// The trace as JSON for [Perfetto](https://ui.perfetto.dev) or `chrome://tracing`.
///
/// Each thread has a track with its jobs and sync points. Frames and the waits of queued jobs have tracks of their own.
pub fn to_chrome_trace(trace: &Trace) -> String {
    let frame_track = trace.threads().len();
    // Each event becomes text at once, for as a `Value` it takes many times the memory.
    let mut events: Vec<String> = Vec::new();
    for (track, name) in trace.threads().iter().map(String::as_str).chain(["frames"]).enumerate() {
        events.push(event("M", "thread_name", "", track, json!({ "args": { "name": name } })));
    }
    let mut skips: HashMap<u64, Vec<&Skip>> = HashMap::new();
    trace.skips().iter().for_each(|skip| skips.entry(skip.frame()).or_default().push(skip));
    for frame in trace.frames() {
        let skips = skips.get(&frame.frame()).into_iter().flatten();
        let facts = json!({ "skipped": Value::from_iter(skips.map(ToString::to_string)) });
        events.push(slice(&format!("frame {}", frame.frame()), "frame", frame_track, frame.time(), facts));
    }
    for job in trace.jobs() {
        let name = job.job().map_or_else(|| job.system().to_owned(), |name| format!("{}, job {name}", job.system()));
        events.push(slice(&name, "job", job.thread(), job.time(), job_facts(job)));
    }
    for (id, wait) in trace.waits().iter().enumerate() {
        if wait.cause() != WaitCause::Dependency {
            let name = format!("sync: {}", wait.cause());
            events.push(slice(&name, "sync", wait.thread(), wait.time(), wait_facts(wait)));
            continue;
        }
        // These overlap one another, which only asynchronous events may.
        for (phase, time) in [("b", wait.time().start), ("e", wait.time().end)] {
            let fields = json!({ "id": id, "ts": micros(time), "args": wait_facts(wait) });
            events.push(event(phase, wait.system().unwrap_or(""), "queued", wait.thread(), fields));
        }
    }
    format!(r#"{{"displayTimeUnit":"ns","traceEvents":[{}]}}"#, events.join(","))
}

/// Exact to the nanosecond for eleven days, which is 15 digits.
pub(super) fn micros(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1000.0
}

pub(super) fn job_facts(job: &JobSpan) -> Value {
    json!({
        "kind": format!("{:?}", job.kind()),
        "step": job.step(),
        "job": job.job(),
        "rows": job.rows(),
        "loop": job.loop_version().map(|version| format!("{version:?}")),
        "fused": Value::from_iter(job.fused()),
    })
}

pub(super) fn holdups(holdups: &[Holdup]) -> Value {
    holdups.iter().map(|holdup| json!({ "system": holdup.system(), "data": holdup.data() })).collect()
}

pub(super) fn wait_facts(wait: &Wait) -> Value {
    json!({
        "system": wait.system(),
        "cause": wait.cause().to_string(),
        "for": holdups(wait.holdups()),
        "waited_us": micros(wait.waited()),
        "location": wait.location().map(ToString::to_string),
    })
}

fn slice(name: &str, category: &str, track: usize, time: Range<Duration>, args: Value) -> String {
    let fields = json!({ "ts": micros(time.start), "dur": micros(time.end - time.start), "args": args });
    event("X", name, category, track, fields)
}

fn event(phase: &str, name: &str, category: &str, track: usize, mut fields: Value) -> String {
    fields["ph"] = phase.into();
    fields["name"] = name.into();
    fields["cat"] = category.into();
    fields["pid"] = 1.into();
    fields["tid"] = (track + 1).into();
    fields.to_string()
}

//! The trace in Chrome's trace event format.

use std::ops::Range;
use std::time::Duration;

use super::json::Json;
use super::{Holdup, JobSpan, Trace, Wait, WaitCause};

/// The trace as JSON for [Perfetto](https://ui.perfetto.dev) or `chrome://tracing`.
///
/// Each thread has a track with its jobs and sync points. Frames and the waits of queued jobs have tracks of their own.
pub fn to_chrome_trace(trace: &Trace) -> String {
    let frame_track = trace.threads().len();
    let mut events = Vec::new();
    for (track, name) in trace.threads().iter().map(String::as_str).chain(["frames"]).enumerate() {
        events.push(event("M", "thread_name", "", track, Vec::new(), Json::object(&[("name", Json::text(name))])));
    }
    for frame in trace.frames() {
        events.push(slice(&format!("frame {}", frame.tick()), "frame", frame_track, frame.time(), Json::object(&[])));
    }
    for job in trace.jobs() {
        events.push(slice(job.system(), "job", job.thread(), job.time(), job_facts(job)));
    }
    for (id, wait) in trace.waits().iter().enumerate() {
        if wait.cause() != WaitCause::Dependency {
            events.push(slice(
                &format!("sync: {}", wait.cause()),
                "sync",
                wait.thread(),
                wait.time(),
                wait_facts(wait),
            ));
            continue;
        }
        // These overlap one another, which only asynchronous events may.
        for (phase, time) in [("b", wait.time().start), ("e", wait.time().end)] {
            let fields = vec![("id", Json::count(id)), ("ts", Json::time(time))];
            events.push(event(phase, wait.system().unwrap_or(""), "queued", wait.thread(), fields, wait_facts(wait)));
        }
    }
    Json::object(&[("displayTimeUnit", Json::text("ns")), ("traceEvents", Json::list(&mut events.into_iter()))]).0
}

pub(super) fn job_facts(job: &JobSpan) -> Json {
    Json::object(&[
        ("kind", Json::text(&format!("{:?}", job.kind()))),
        ("step", Json::or_null(job.step().map(|step| Json::count(step as usize)))),
        ("rows", Json::or_null(job.rows().map(Json::count))),
        ("loop", Json::or_null(job.loop_version().map(|version| Json::text(&format!("{version:?}"))))),
        ("fused", Json::list(&mut job.fused().map(Json::text))),
    ])
}

pub(super) fn holdups(holdups: &[Holdup]) -> Json {
    Json::list(&mut holdups.iter().map(|holdup| {
        Json::object(&[("system", Json::text(holdup.system())), ("data", Json::or_null(holdup.data().map(Json::text)))])
    }))
}

pub(super) fn wait_facts(wait: &Wait) -> Json {
    Json::object(&[
        ("system", Json::or_null(wait.system().map(Json::text))),
        ("cause", Json::shown(&wait.cause())),
        ("for", holdups(wait.holdups())),
        ("waited_us", Json::time(wait.waited())),
        ("location", Json::or_null(wait.location().map(|location| Json::shown(location)))),
    ])
}

fn slice(name: &str, category: &str, track: usize, time: Range<Duration>, args: Json) -> Json {
    event(
        "X",
        name,
        category,
        track,
        vec![("ts", Json::time(time.start)), ("dur", Json::time(time.end - time.start))],
        args,
    )
}

fn event(phase: &str, name: &str, category: &str, track: usize, mut fields: Vec<(&str, Json)>, args: Json) -> Json {
    fields.extend([
        ("ph", Json::text(phase)),
        ("name", Json::text(name)),
        ("cat", Json::text(category)),
        ("pid", Json::count(1)),
        ("tid", Json::count(track + 1)),
        ("args", args),
    ]);
    Json::object(&fields)
}

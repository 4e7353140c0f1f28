//! Puts a report's data into the page that draws it.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use serde_json::{Value, json};

use super::chrome::{holdups, job_facts, micros, wait_facts};
use super::diagram::arrows;
use super::{GraphNode, LoopSummary, Report, Skip, SyncPoint, TableInfo};

/// A node with more arrows that stand only for an order gets one for them all.
const MOST_ORDER_ARROWS: usize = 16;

/// The timeline shows one frame at a time, so more would only make the page heavy.
const TIMELINE_FRAMES: usize = 30;

pub(super) fn page(report: &Report) -> String {
    let head = concat!(include_str!("page/body.html"), "<style>\n", include_str!("page/style.css"), "</style>\n");
    let scripts = concat!(
        include_str!("page/common.js"),
        include_str!("page/graph.js"),
        include_str!("page/timeline.js"),
        include_str!("page/sections.js"),
        include_str!("page/history.js")
    );
    // A `<` could end the script element, and an `&` begin an entity. JSON has either only inside a string.
    let data = data(report).to_string().replace('<', "\\u003c").replace('&', "\\u0026");
    format!("{head}<script type=\"application/json\" id=\"data\">{data}</script>\n<script>\n{scripts}</script>\n")
}

fn data(report: &Report) -> Value {
    let trace = &report.trace;
    let shown = &trace.frames()[trace.frames().len().saturating_sub(TIMELINE_FRAMES)..];
    let from = shown.first().map(|frame| frame.time().start).unwrap_or_default();
    let frames = shown.iter().map(|frame| spanning(&frame.frame().to_string(), 0, frame.time(), json!({})));
    let jobs = trace.jobs().iter().filter(|job| job.time().end >= from);
    let jobs = jobs.map(|job| spanning(job.system(), job.thread(), job.time(), job_facts(job)));
    let waits = trace.waits().iter().filter(|wait| wait.time().end >= from);
    let waits = waits.map(|wait| spanning(&wait.cause().to_string(), wait.thread(), wait.time(), wait_facts(wait)));
    let skipped = report.skipped_commands.iter().map(|(system, count)| json!({ "system": **system, "count": count }));
    let total: Duration = trace.frames().iter().map(|frame| frame.time().end - frame.time().start).sum();
    json!({
        "nodes": Value::from_iter(report.graph.nodes().enumerate().map(|(index, of)| node(report, index, of))),
        "criticalPath": report.critical_path,
        "syncPoints": Value::from_iter(report.sync_points.iter().map(sync_point)),
        "loops": Value::from_iter(report.loops.iter().map(loop_summary)),
        "warnings": Value::from_iter(report.graph.warnings().iter().map(ToString::to_string)),
        "clashes": Value::from_iter(report.graph.clashes().iter().map(ToString::to_string)),
        "notRun": Value::from_iter(report.not_run.iter().map(not_run)),
        "skippedCommands": Value::from_iter(skipped),
        "tables": Value::from_iter(report.tables.iter().map(table)),
        "history": report.history,
        "threads": trace.threads(),
        "frameCount": trace.frames().len(),
        "frameTime": micros(total / trace.frames().len().max(1) as u32),
        "frames": Value::from_iter(frames),
        "jobs": Value::from_iter(jobs),
        "waits": Value::from_iter(waits),
    })
}

#[cfg(feature = "recording")]
pub(super) fn history(history: &ecs_core::recording::History) -> Value {
    let changes = history.changes().iter().map(|change| {
        json!({
            "component": change.component().map(|info| info.name()),
            "frame": change.update().map(ecs_core::inspect::Update::frame),
            "by": change.update().map(ecs_core::inspect::Update::actor),
            "value": change.new_value(),
        })
    });
    json!({ "label": history.label(), "frames": history.frames().into_inner(), "changes": Value::from_iter(changes) })
}

fn spanning(name: &str, thread: usize, time: Range<Duration>, facts: Value) -> Value {
    json!({ "name": name, "thread": thread, "start": micros(time.start), "end": micros(time.end), "facts": facts })
}

fn node(report: &Report, index: usize, node: GraphNode<'_>) -> Value {
    let access = node.access();
    let written: Vec<_> =
        access.components_written().map(|info| info.name()).chain(access.resources_written()).collect();
    let touched = access.components_read().map(|info| info.name()).chain(access.resources_read());
    let mut arrows = arrows(node);
    let ordered = || arrows.iter().filter(|(_, label)| label == "order").map(|(earlier, _)| *earlier);
    let (count, latest) = (ordered().count(), ordered().max());
    // An order against a group is a wait for each member, and two large groups would fill the page with those.
    let is_folded = count > MOST_ORDER_ARROWS;
    let is_critical = |earlier| {
        let path = &report.critical_path;
        path.binary_search(&index).is_ok_and(|place| place > 0 && path[place - 1] == earlier)
    };
    arrows
        .retain(|(earlier, label)| !is_folded || label != "order" || Some(*earlier) == latest || is_critical(*earlier));
    let mut reasons: HashMap<_, _> = arrows.iter().map(|(earlier, _)| (*earlier, Vec::new())).collect();
    node.edges()
        .for_each(|edge| reasons.get_mut(&edge.earlier()).into_iter().for_each(|all| all.push(edge.to_string())));
    if let Some(reasons) = latest.filter(|_| is_folded).and_then(|latest| reasons.get_mut(&latest)) {
        reasons.push(format!("it is ordered after {count} systems in all, of which this is the last"));
    }
    let edges =
        arrows.iter().map(|(earlier, label)| json!({ "from": earlier, "label": label, "reasons": reasons[earlier] }));
    json!({
        "name": node.name(),
        "jobName": node.job(),
        "kind": format!("{:?}", node.kind()),
        "time": micros(report.node_times[index]),
        "reads": Value::from_iter(touched.filter(|name| !written.contains(name))),
        "writes": written,
        "unfused": node.fusion_obstacle(),
        "edges": Value::from_iter(edges),
    })
}

fn loop_summary(summary: &LoopSummary) -> Value {
    let (version, nanos) = (summary.version().to_string(), summary.nanos_per_row());
    json!({ "system": summary.system(), "version": version, "rows": summary.rows(), "nanos": nanos })
}

fn not_run((skip, frames): &(Skip, usize)) -> Value {
    json!({ "system": skip.system(), "reason": skip.reason().to_string(), "frames": frames })
}

fn sync_point(point: &SyncPoint) -> Value {
    json!({
        "system": point.system(),
        "cause": point.cause().to_string(),
        "location": point.location().map(ToString::to_string),
        "for": holdups(point.holdups()),
        "count": point.count(),
        "stopped": micros(point.stopped()),
        "cost": micros(point.cost()),
        "advice": point.advice(),
    })
}

fn table(table: &TableInfo) -> Value {
    json!({
        "components": Value::from_iter(table.components().iter().map(|info| info.name())),
        "rows": table.rows(),
        "used": table.used_bytes(),
        "allocated": table.allocated_bytes(),
    })
}

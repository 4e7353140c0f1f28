//! Puts a report's data into the page that draws it.

use super::chrome::{holdups, job_facts, wait_facts};
use super::diagram::arrows;
use super::json::Json;
use super::{GraphNode, Report, SyncPoint, TableInfo};

/// The timeline shows one frame at a time, so more would only make the page heavy.
const TIMELINE_FRAMES: usize = 30;

pub(super) fn page(report: &Report) -> String {
    let head = concat!(include_str!("page/body.html"), "<style>\n", include_str!("page/style.css"), "</style>\n");
    let scripts = concat!(
        include_str!("page/common.js"),
        include_str!("page/graph.js"),
        include_str!("page/timeline.js"),
        include_str!("page/sections.js")
    );
    let data = data(report).0;
    format!("{head}<script type=\"application/json\" id=\"data\">{data}</script>\n<script>\n{scripts}</script>\n")
}

fn data(report: &Report) -> Json {
    let trace = &report.trace;
    let shown = &trace.frames()[trace.frames().len().saturating_sub(TIMELINE_FRAMES)..];
    let from = shown.first().map(|frame| frame.time().start).unwrap_or_default();
    let spanning = |name: Json, thread: usize, time: std::ops::Range<_>, facts: Json| {
        let (start, end) = (Json::time(time.start), Json::time(time.end));
        Json::object(&[
            ("name", name),
            ("thread", Json::count(thread)),
            ("start", start),
            ("end", end),
            ("facts", facts),
        ])
    };
    let mut frames = shown.iter().map(|frame| spanning(Json::shown(&frame.tick()), 0, frame.time(), Json::object(&[])));
    let jobs = trace.jobs().iter().filter(|job| job.time().end >= from);
    let mut jobs = jobs.map(|job| spanning(Json::text(job.system()), job.thread(), job.time(), job_facts(job)));
    let waits = trace.waits().iter().filter(|wait| wait.time().end >= from);
    let mut waits =
        waits.map(|wait| spanning(Json::shown(&wait.cause()), wait.thread(), wait.time(), wait_facts(wait)));
    let mut skipped = report
        .skipped_commands
        .iter()
        .map(|(system, count)| Json::object(&[("system", Json::text(system)), ("count", Json(count.to_string()))]));
    let total: std::time::Duration = trace.frames().iter().map(|frame| frame.time().end - frame.time().start).sum();
    Json::object(&[
        ("nodes", Json::list(&mut report.graph.nodes().enumerate().map(|(index, of)| node(report, index, of)))),
        ("criticalPath", Json::list(&mut report.critical_path.iter().copied().map(Json::count))),
        ("syncPoints", Json::list(&mut report.sync_points.iter().map(sync_point))),
        ("warnings", Json::list(&mut report.graph.warnings().iter().map(|warning| Json::shown(warning)))),
        ("skippedCommands", Json::list(&mut skipped)),
        ("tables", Json::list(&mut report.tables.iter().map(table))),
        ("threads", Json::list(&mut trace.threads().iter().map(|name| Json::text(name)))),
        ("frameCount", Json::count(trace.frames().len())),
        ("frameTime", Json::time(total / trace.frames().len().max(1) as u32)),
        ("frames", Json::list(&mut frames)),
        ("jobs", Json::list(&mut jobs)),
        ("waits", Json::list(&mut waits)),
    ])
}

fn node(report: &Report, index: usize, node: GraphNode<'_>) -> Json {
    let access = node.access();
    let written: Vec<_> =
        access.components_written().map(|info| info.name()).chain(access.resources_written()).collect();
    let touched = access.components_read().map(|info| info.name()).chain(access.resources_read());
    let mut edges = arrows(node).into_iter().map(|(earlier, label)| {
        let mut reasons = node.edges().filter(|edge| edge.earlier() == earlier).map(|edge| Json::shown(&edge));
        Json::object(&[
            ("from", Json::count(earlier)),
            ("label", Json::text(&label)),
            ("reasons", Json::list(&mut reasons)),
        ])
    });
    Json::object(&[
        ("name", Json::text(node.name())),
        ("kind", Json::text(&format!("{:?}", node.kind()))),
        ("time", Json::time(report.node_times[index])),
        ("reads", Json::list(&mut touched.filter(|name| !written.contains(name)).map(Json::text))),
        ("writes", Json::list(&mut written.iter().copied().map(Json::text))),
        ("unfused", Json::or_null(node.fusion_obstacle().map(Json::text))),
        ("edges", Json::list(&mut edges)),
    ])
}

fn sync_point(point: &SyncPoint) -> Json {
    Json::object(&[
        ("system", Json::or_null(point.system().map(Json::text))),
        ("cause", Json::shown(&point.cause())),
        ("location", Json::or_null(point.location().map(|location| Json::shown(location)))),
        ("for", holdups(point.holdups())),
        ("count", Json::count(point.count())),
        ("stopped", Json::time(point.stopped())),
        ("cost", Json::time(point.cost())),
        ("advice", Json::text(point.advice())),
    ])
}

fn table(table: &TableInfo) -> Json {
    Json::object(&[
        ("components", Json::list(&mut table.components().iter().map(|info| Json::text(info.name())))),
        ("rows", Json::count(table.rows())),
        ("used", Json::count(table.used_bytes())),
        ("allocated", Json::count(table.allocated_bytes())),
    ])
}

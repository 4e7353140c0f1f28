//! Parses each export back.

use std::marker::PhantomData;

use ecs_core::inspect::{self, Report};
use serde_json::Value;

use super::*;

#[derive(Component)]
struct Boxed<T: Send + Sync + 'static>(PhantomData<T>);

type Awkward = Boxed<&'static [u8]>;

const NASTY: &str = "</script><b>\"a\" \\N &amp; #35; `*c*` _d_ |é\n";

#[system(for_each)]
fn pack<T: Send + Sync + 'static>(_: &mut Boxed<T>, _: &mut Heat) {}

#[system]
fn unpack(_: Query<(&Awkward, &Heat)>) {}

fn awkward_frames() -> (Schedule, World) {
    let (mut schedule, mut world) = (Schedule::new(), kitchen(2));
    world.spawn((Boxed::<&[u8]>(PhantomData), Heat(0.0)));
    schedule.add((slow_warm, pack::<&'static [u8]>, unpack.named(NASTY), take_stock));
    run(&mut schedule, &mut world, 3);
    (schedule, world)
}

/// The nodes' labels, and each edge's ends and label.
type Diagram = (Vec<String>, Vec<(usize, usize, String)>);

/// Both formats have a line for each node and edge, with ids like `n0` and one quoted label.
fn parse(text: &str, unquote: fn(&str) -> String) -> Diagram {
    let mut diagram = Diagram::default();
    for line in text.lines().filter(|line| line.contains('"')) {
        let (open, close) = (line.find('"').unwrap(), line.rfind('"').unwrap());
        let outside = [&line[..open], &line[close..]].concat();
        let ids: Vec<usize> = outside.split(|c: char| !c.is_ascii_digit()).filter_map(|id| id.parse().ok()).collect();
        let label = unquote(&line[open + 1..close]);
        match ids[..] {
            [node] => diagram.0.insert(node, label),
            [from, to] => diagram.1.push((from, to, label)),
            _ => panic!("{line}"),
        }
    }
    diagram
}

fn assert_is_awkward_graph((nodes, edges): Diagram) {
    assert_eq!(nodes, ["inspect::slow_warm", "inspect::exports::pack<&[u8]>", NASTY, "inspect::take_stock"]);
    let edges: Vec<_> = edges.iter().map(|(from, to, label)| (*from, *to, label.as_str())).collect();
    let whole = "&mut World";
    let by_data = [(0, 1, "Heat"), (1, 2, "Boxed<&[u8]>, Heat"), (0, 2, "Heat")];
    assert_eq!(edges.len(), 6);
    for edge in by_data.into_iter().chain([(0, 3, whole), (1, 3, whole), (2, 3, whole)]) {
        assert!(edges.contains(&edge), "{edge:?} is not in {edges:?}");
    }
}

#[test]
fn dot_has_every_name_as_text_and_the_data_on_each_edge() {
    let (mut schedule, mut world) = awkward_frames();
    let dot = inspect::to_dot(&schedule.graph(&mut world).unwrap());
    assert!(dot.starts_with("digraph frame {\n") && dot.ends_with("}\n"));
    assert_is_awkward_graph(parse(&dot, |label| {
        assert_eq!(label.matches('&').count(), label.matches("&amp;").count());
        // The escapes are those of JSON, so a bare quote or backslash fails here.
        serde_json::from_str::<String>(&format!("\"{label}\"")).unwrap().replace("&amp;", "&")
    }));
}

#[test]
fn mermaid_has_every_name_as_text_and_the_data_on_each_edge() {
    let (mut schedule, mut world) = awkward_frames();
    let chart = inspect::to_mermaid(&schedule.graph(&mut world).unwrap());
    assert!(chart.starts_with("flowchart TD\n"));
    assert_is_awkward_graph(parse(&chart, |label| {
        assert!(!label.contains(['<', '>', '&', '"', '`', '*', '|', '\\']), "{label}");
        let mut parts = label.split('#');
        let plain = parts.next().unwrap().to_owned();
        parts
            .map(|part| part.split_once(';').unwrap())
            .fold(plain, |text, (code, rest)| format!("{text}{}{rest}", char::from_u32(code.parse().unwrap()).unwrap()))
    }));
}

/// Mermaid drops the last `;` of a line that has `style` or `classDef`, then a colon, then a character code.
#[test]
fn mermaid_label_keeps_its_last_character() {
    for (name, label) in [
        ("style::apply<1>", "style#58;#58;apply#60;1#62;"),
        ("classDef::apply<1>", "classDef#58;#58;apply#60;1#62;"),
        ("plain::apply<1>", "plain::apply#60;1#62;"),
    ] {
        let graph = Schedule::new().add(warm.named(name)).graph(&mut World::with_threads(1)).unwrap();
        assert_eq!(inspect::to_mermaid(&graph), format!("flowchart TD\n  n0(\"{label}\")\n"));
    }
}

#[test]
fn the_chrome_trace_has_an_event_for_each_frame_job_and_wait() {
    let trace = awkward_frames().1.stop_trace();
    let json: Value = serde_json::from_str(&inspect::to_chrome_trace(&trace)).unwrap();
    let events = json["traceEvents"].as_array().unwrap();
    let with = |key: &str, value: &str| events.iter().filter(|event| event[key] == value).collect::<Vec<_>>();
    assert_eq!((with("cat", "frame").len(), with("ph", "M").len()), (3, trace.threads().len() + 1));
    assert_eq!((with("cat", "sync").len() + with("ph", "b").len()), trace.waits().len());
    assert_eq!(with("ph", "b").len(), with("ph", "e").len());
    assert_eq!(with("cat", "job").len(), trace.jobs().len());
    for (event, job) in with("cat", "job").into_iter().zip(trace.jobs()) {
        let time = |key: &str| Duration::from_nanos((event[key].as_f64().unwrap() * 1e3).round() as u64);
        assert_eq!(time("ts")..time("ts") + time("dur"), job.time());
        assert!(event["name"] == job.system() && event["tid"] == job.thread() + 1);
        assert_eq!(event["args"]["rows"].as_u64(), job.rows().map(|rows| rows as u64));
    }
    assert!(!with("name", NASTY).is_empty());
}

#[test]
fn the_page_holds_its_data_as_json_and_refers_to_nothing_outside() {
    let (mut schedule, mut world) = awkward_frames();
    let page = Report::new(&mut schedule, &mut world).unwrap().to_html();
    let json = page.split_once("id=\"data\">").unwrap().1.split_once("</script>").unwrap().0;
    assert!(!json.contains(['<', '&']));
    let data: Value = serde_json::from_str(json).unwrap();
    assert_eq!(data["nodes"][2]["name"], NASTY);
    assert_eq!(data["nodes"][1]["writes"][0], "inspect::exports::Boxed<&[u8]>");
    assert_eq!(data["syncPoints"][0]["system"], "inspect::take_stock");
    assert_eq!(data["frames"].as_array().unwrap().len(), 3);

    let page = page.replace("http://www.w3.org/2000/svg", "");
    for outside in ["http:", "https:", " src=", " href=", "@import", "innerHTML"] {
        assert!(!page.contains(outside), "{outside}");
    }
}

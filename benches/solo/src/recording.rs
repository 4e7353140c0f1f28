//! What recording the arena costs, and what it costs to ask a recording.

use std::path::PathBuf;
use std::time::Instant;

use bench_harness::arena::Form;
use bench_harness::{Threads, process, report};
use bench_ours::arena;
use ecs_core::app::App;
use ecs_core::prelude::*;
use ecs_core::recording::{Inputs, Recorder, Replay};
use serde::{Deserialize, Serialize};

use crate::Result;

/// The frames that are timed. They have four checksums, which a median of single frames would miss.
const STRETCH: u32 = 6144;
/// The games take turns this often, so that all meet the same noise.
const TURN: u32 = 16;
const SIZES: [u32; 3] = [1_000, 20_000, 200_000];
const FRAMES: u64 = 10_000;
const UNITS: u32 = 10_000;
const HOUR: u32 = 60 * 60 * 60;

/// Two players' input, which changes in each frame.
#[derive(Resource, Clone, Serialize, Deserialize)]
struct Pads([u64; 2]);

/// Only the first frames write it, so a "why" must search the whole recording.
#[derive(Component, Clone, Debug, Serialize, Deserialize)]
struct Banner(u64);

#[system(for_each)]
fn raise(banner: &mut Banner, time: Time) {
    banner.0 = time.frame().min(100);
}

fn inputs() -> Inputs {
    Inputs::new().resource::<Pads>("pads")
}

fn game(units: u32, threads: Threads) -> App {
    let mut app = arena::app(units, Form::Flat, threads);
    app.name_types(|types| types.resource::<Pads>("pads").component::<Banner>("banner"));
    app.schedule.add(raise);
    app
}

/// It is deleted when dropped.
struct ScratchFile(PathBuf);

impl ScratchFile {
    fn new(name: &str) -> Self {
        Self(std::env::temp_dir().join(format!("arena-{name}-{}.play", std::process::id())))
    }
}

impl Drop for ScratchFile {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.0);
    }
}

fn seconds<T>(work: impl FnOnce() -> ecs_core::Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    let value = work()?;
    Ok((start.elapsed().as_secs_f64(), value))
}

fn play(app: &mut App, mut recorder: Option<&mut Recorder>, frames: u32) -> ecs_core::Result {
    (0..frames).try_for_each(|_| {
        app.world.insert_resource(Pads([app.world.time().frame(); 2]));
        match &mut recorder {
            Some(recorder) => recorder.run(app),
            None => app.run(),
        }
    })
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The seconds of the plain game and of the recorded one, from the start of a recording.
fn stretch(units: u32, threads: Threads) -> Result<[f64; 2]> {
    let ([mut plain, mut recorded], file) = ([(); 2].map(|()| game(units, threads)), ScratchFile::new("cost"));
    let (mut recorder, mut times) = (Recorder::create(&file.0, &mut recorded, &inputs())?, [0.0; 2]);
    for _ in 0..STRETCH / TURN {
        times[0] += seconds(|| play(&mut plain, None, TURN))?.0;
        times[1] += seconds(|| play(&mut recorded, Some(&mut recorder), TURN))?.0;
    }
    match plain.world.checksum()? == recorded.world.checksum()? {
        true => Ok(times),
        false => Err("recording has changed the game".into()),
    }
}

pub fn cost(rounds: usize) -> Result<String> {
    let mut table = report::header(&["Units", "Threads", "A frame", "Recorded", "Under 1.05×"]);
    for (units, threads) in SIZES.into_iter().flat_map(|units| [(units, Threads::One), (units, Threads::Many)]) {
        // Two games differ by a few percent in where their memory lies, so one pair is not enough.
        let pairs = (0..(rounds * 10_000 / units as usize).clamp(1, 50)).map(|_| stretch(units, threads));
        let times = pairs.collect::<Result<Vec<_>>>()?;
        let frame = median(times.iter().map(|times| times[0])) / f64::from(STRETCH);
        let ratio = median(times.iter().map(|times| times[1] / times[0]));
        let cells = [units.to_string(), threads.count().to_string(), report::time(frame), report::ratio(ratio)];
        table += &report::line(&[&cells[..], &[report::verdict(ratio < 1.05)]].concat());
    }
    Ok(table)
}

pub fn hour(_rounds: usize) -> Result<String> {
    let (mut app, file) = (game(1_000, Threads::One), ScratchFile::new("hour"));
    let mut recorder = Recorder::create(&file.0, &mut app, &inputs())?;
    let mut table = report::header(&["Minutes", "Heap of the process", "File"]);
    for quarter in 1..=4 {
        play(&mut app, Some(&mut recorder), HOUR / 4)?;
        let heap = process::allocated_bytes().ok_or("this platform does not tell the size of the heap")?;
        let sizes = [heap as f64, file.0.metadata()?.len() as f64].map(report::bytes);
        table += &report::line(&[&(15 * quarter).to_string(), &sizes[0], &sizes[1]]);
    }
    Ok(table)
}

pub fn questions(_rounds: usize) -> Result<String> {
    let new_game = || game(UNITS, Threads::One);
    let (mut app, file) = (new_game(), ScratchFile::new("questions"));
    let banner = app.world.spawn(Banner(0));
    let mut recorder = Recorder::create(&file.0, &mut app, &inputs())?;
    play(&mut app, Some(&mut recorder), FRAMES as u32)?;
    recorder.finish(&mut app)?;

    let open = || Replay::open(&file.0, new_game(), &inputs());
    let (before, mut replay) = (process::allocated_bytes(), open()?);
    let (first, last) = replay.frames().into_inner();
    let (whole, checksum) = seconds(|| replay.seek(last)?.checksum())?;
    let held = process::allocated_bytes().zip(before).map_or(f64::NAN, |(now, before)| (now - before) as f64);
    let mut slowest = 0.0_f64;
    for step in 0..200 {
        slowest = slowest.max(seconds(|| replay.seek(first + step * 6_007 % FRAMES).map(drop))?.0);
    }
    let (again, _) = seconds(|| replay.why::<Banner>(banner, last))?;
    replay = open()?;
    let (fresh, why) = seconds(|| replay.why::<Banner>(banner, last))?;
    if checksum != app.world.checksum()? || why.update().is_none_or(|update| update.frame() != 100) {
        return Err("the replay is wrong".into());
    }

    let mut table = report::header(&["Question", "Time", "Which is", "Target", "Met"]);
    let rows = [
        ("A plain replay", whole, 1.0, "replays", None),
        ("A \"why\" that searches all of it, just after opening", fresh, fresh / whole, "replays", Some(2.0)),
        ("The same, after a replay", again, again / whole, "replays", Some(2.0)),
        ("The slowest of 200 seeks, after a replay", slowest, slowest / whole * FRAMES as f64, "frames", Some(100.0)),
    ];
    for (title, time, share, unit, target) in rows {
        let (limit, verdict) =
            target.map(|limit| (limit.to_string(), report::verdict(share <= limit))).unwrap_or_default();
        table += &report::line(&[title.to_owned(), report::time(time), format!("{share:.2} {unit}"), limit, verdict]);
    }
    Ok(format!("{table}\nThe open replay holds {}.\n", report::bytes(held)))
}

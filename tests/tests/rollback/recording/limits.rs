//! Recordings whose checksums are right, and that ask for too much time, memory or stack.

use ecs_core::ErrorKind;

use super::*;
use crate::assert_error;

#[derive(Event, Clone, Serialize, Deserialize)]
struct Ping;

#[derive(Resource, Clone, Serialize, Deserialize)]
enum Plan {
    End,
    Then(Box<Plan>),
    Waits(Vec<()>),
}

const PING: u64 = 0;
const PLAN: u64 = 1;

fn inputs() -> Inputs {
    Inputs::new().event::<Ping>("ping").resource::<Plan>("plan")
}

fn game() -> App {
    let mut app = App::new(World::with_threads(1));
    app.name_types(|types| types.event::<Ping>("ping").resource::<Plan>("plan"));
    app
}

fn varint(number: u64) -> Vec<u8> {
    if number < 0x80 { vec![number as u8] } else { [vec![number as u8 | 0x80], varint(number >> 7)].concat() }
}

/// The record of a frame that leaves the clock alone.
fn frame_with(inputs: &[(u64, &[u8])]) -> Vec<u8> {
    let each = inputs.iter().flat_map(|&(index, bytes)| [&varint(index), &varint(bytes.len() as u64), bytes].concat());
    [1, 0, inputs.len() as u8].into_iter().chain(each).collect()
}

/// The record of what an app begins with.
fn start_of(mut app: App) -> Vec<u8> {
    let file = Recorder::new(Vec::new(), &mut app, &inputs()).unwrap().finish(&mut app).unwrap();
    file[20..][..u32::from_le_bytes(file[12..16].try_into().unwrap()) as usize].to_vec()
}

/// Plays a file of these records to its end.
fn play(records: &[Vec<u8>]) -> ecs_core::Result {
    let (mut file, mut crc) = (b"\x89ECSplay\x01\0\0\0".to_vec(), crc32fast::Hasher::new());
    for record in records {
        let length = (record.len() as u32).to_le_bytes();
        crc.update(record);
        let checks = [crc32fast::hash(&length), crc.clone().finalize()].map(u32::to_le_bytes);
        file.extend([&length[..], &checks[0], record, &checks[1]].concat());
    }
    let mut replay = Replay::new(file, game(), &inputs())?;
    replay.seek(*replay.frames().end()).map(drop)
}

fn play_inputs(inputs: &[(u64, &[u8])]) -> ecs_core::Result {
    play(&[start_of(game()), frame_with(inputs)])
}

/// Gives what the first frame of a recording returns.
fn record_after(mut app: App, give_input: impl FnOnce(&mut World)) -> ecs_core::Result {
    let mut recorder = Recorder::new(Vec::new(), &mut app, &inputs()).unwrap();
    give_input(&mut app.world);
    recorder.run(&mut app)
}

#[test]
fn more_events_than_the_limit_are_neither_played_nor_recorded() {
    // More than the elements that an input of this size may have.
    play_inputs(&[(PING, &varint(1_100_000))]).unwrap();
    for count in [(1 << 24) + 1, u64::MAX] {
        let words = ["\"ping\" for frame 1", &format!("{count} events"), "limit is 16777216"];
        assert_error(play_inputs(&[(PING, &varint(count))]), ErrorKind::InvalidRecording, &words);
    }
    let outcome = record_after(game(), |world| world.send_event_batch(vec![Ping; (1 << 24) + 1]));
    assert_error(outcome, ErrorKind::NotSavable, &["Ping", "16777217 events", "several frames"]);
}

#[test]
fn input_cannot_come_twice_in_one_frame() {
    assert_error(play_inputs(&[(PING, &[1]), (PING, &[1])]), ErrorKind::InvalidRecording, &["after 0 frames"]);
    let mut start = start_of(game());
    start[8..12].copy_from_slice(b"ping");
    assert_error(play(&[start]), ErrorKind::InvalidRecording, &["an input twice"]);
}

#[test]
fn input_with_endless_nesting_or_an_absurd_count_is_refused() {
    // `Some` and `Then` are both 1.
    let nested = |levels| [vec![1; levels], vec![0]].concat();
    play_inputs(&[(PLAN, &nested(99))]).unwrap();
    let outcome = play_inputs(&[(PLAN, &nested(1_000_000))]);
    assert_error(outcome, ErrorKind::InvalidRecording, &["\"plan\" for frame 1", "100 levels"]);
    let outcome = play_inputs(&[(PLAN, &[vec![1, 2], varint(u32::MAX.into())].concat())]);
    assert_error(outcome, ErrorKind::InvalidRecording, &["\"plan\" for frame 1", "elements"]);

    let deep = (0..100).fold(Plan::End, |plan, _| Plan::Then(plan.into()));
    assert_error(record_after(game(), |world| world.insert_resource(deep)), ErrorKind::NotSavable, &["100 levels"]);
}

/// The record of a frame with a new clock and no other input. The lengths are in seconds.
fn frame_at(delta: u64, fixed_delta: u64, max_catch_up: u64, scale: f32) -> Vec<u8> {
    let lengths = [delta, fixed_delta, max_catch_up].map(|seconds| [varint(seconds), vec![0]].concat());
    [&[1, 1][..], &lengths.concat(), &scale.to_le_bytes(), &[0, 0]].concat()
}

#[test]
fn clock_with_a_scale_or_a_step_that_no_time_has_is_refused() {
    for (step, scale) in [(1, -1.0), (1, 2e6), (1, f32::INFINITY), (1, f32::NAN), (0, 1.0), (u64::MAX, 1.0)] {
        let outcome = play(&[start_of(game()), frame_at(1, step, 1, scale)]);
        assert_error(outcome, ErrorKind::InvalidRecording, &["damaged", "after 0 frames"]);
    }
}

#[test]
fn clock_that_owes_more_steps_than_the_limit_is_not_played() {
    let mut stalled = game();
    let types = stalled.save_types().clone();
    let save = stalled.world.save((), &types, ecs_core::save::Format::Json).unwrap();
    let save = String::from_utf8(save).unwrap().replace("\"elapsed_ns\": 0", "\"elapsed_ns\": 1000000000000000000");
    stalled.world.load((), &types, save.as_bytes()).unwrap();

    play(&[start_of(game()), frame_at(u64::MAX, 1, 3, 2.0)]).unwrap();
    for (app, frame) in [
        (game(), frame_at((1 << 24) + 1, 1, u64::MAX, 1.0)),
        // The scale multiplies the catch-up too.
        (game(), frame_at(1000, 1, 1000, 1e6)),
        // The backlog counts.
        (stalled, frame_at(0, 1, u64::MAX, 1.0)),
    ] {
        let words = ["frame 1 would take", "limit is 16777216"];
        assert_error(play(&[start_of(app), frame]), ErrorKind::InvalidRecording, &words);
    }
}

#[test]
fn clock_that_owes_more_steps_than_the_limit_ends_the_recording() {
    /// The frame runs all the same, and the test cannot wait for it.
    #[system(group = Initialization)]
    fn give_up(world: &mut World) {
        world.time_mut().set_max_catch_up(Duration::ZERO);
    }

    let record = |steps: u64| {
        let mut app = game();
        app.schedule.add(give_up);
        record_after(app, |world| {
            world.time_mut().set_fixed_delta(Duration::from_secs(1));
            world.time_mut().set_delta(Duration::from_secs(steps));
            world.time_mut().set_max_catch_up(Duration::MAX);
        })
    };
    record(1 << 24).unwrap();
    assert_error(record((1 << 24) + 1), ErrorKind::NotSavable, &["16777217 fixed steps", "set_max_catch_up"]);
}

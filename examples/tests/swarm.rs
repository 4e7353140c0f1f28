//! The swarm, as a library and as a program.

use std::path::Path;
use std::process::{Command, Output};

use ecs_core::prelude::*;
use ecs_examples::swarm::{self, Boid, Census, Colour, Duel, Game, Input, Panicked, Position, Predator};
use glam::Vec2;

fn play(mut world: World, frames: u32) -> World {
    swarm::populate(&mut world, 600, 7);
    advance(&mut world, frames);
    world
}

fn advance(world: &mut World, frames: u32) {
    let mut schedule = swarm::schedule();
    (0..frames).for_each(|_| schedule.run(world).unwrap());
}

fn program(flags: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_swarm")).args(flags).output().unwrap()
}

fn last_line(flags: &[&str]) -> String {
    let output = program(&[&["--entities", "600", "--frames", "40"], flags].concat());
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().lines().last().unwrap().to_owned()
}

#[test]
fn the_checksum_is_the_same_on_any_threads_and_without_the_tuned_loop() {
    let expected = last_line(&["--threads", "1"]);
    assert!(expected.starts_with("checksum: "), "{expected}");
    for flags in [&["--threads", "2"][..], &["--threads", "8"], &["--no-tuned-loop"]] {
        assert_eq!(last_line(flags), expected, "{flags:?}");
    }
    assert_ne!(last_line(&["--seed", "2"]), expected);
}

#[test]
fn the_order_of_jobs_does_not_change_the_checksum() {
    let mut shuffled = World::with_threads(8);
    shuffled.options_mut().shuffle = Some(3);
    assert_eq!(play(shuffled, 40).diff(&play(World::with_threads(1), 40)).unwrap(), None);
}

#[test]
fn a_new_schedule_carries_on_where_the_old_one_stopped() {
    let mut resumed = play(World::with_threads(1), 15);
    advance(&mut resumed, 15);
    assert_eq!(resumed.diff(&play(World::with_threads(1), 30)).unwrap(), None);
}

#[test]
fn eaten_boids_are_replaced() {
    let world = play(World::with_threads(1), 40);
    assert!(world.resource::<Census>().unwrap().hatched > 0);
    assert!((598..=600).contains(&world.query::<&Boid>().count()));
}

#[test]
fn panic_takes_over_the_colour() {
    // Only the first frame's victims have been in panic for a whole frame.
    let mut world = play(World::with_threads(1), 1);
    let scared: Vec<Entity> = world.query_filtered::<Entity, With<Panicked>>().iter().collect();
    advance(&mut world, 1);
    let is_pale = |colour: &Colour| colour.0[0] == 255;
    assert!(!scared.is_empty());
    for (entity, colour) in world.query_filtered::<(Entity, &Colour), With<Boid>>() {
        assert_eq!(is_pale(colour), scared.contains(&entity));
    }
}

#[test]
fn input_leads_a_predator_to_its_target() {
    let mut world = play(World::with_threads(1), 0);
    let target = Vec2::new(90.0, 50.0);
    world.resource_mut::<Input>().unwrap().targets[0] = Some(target);
    advance(&mut world, 300);
    let predators = world.query::<(&Predator, &Position)>();
    let (_, position) = predators.iter().find(|(predator, _)| predator.player == Some(0)).unwrap();
    assert!(position.0.distance(target) < 1.0, "{position:?}");
}

#[test]
fn the_image_is_a_png() {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("swarm.png");
    last_line(&["--image", path.to_str().unwrap()]);
    let reader = png::Decoder::new(std::io::Cursor::new(std::fs::read(&path).unwrap())).read_info().unwrap();
    assert_eq!(reader.info().size(), (1280, 720));
}

#[test]
fn a_report_and_a_trace_name_the_systems_and_leave_the_checksum_alone() {
    let [report, trace] = ["swarm.html", "swarm.json"].map(|name| format!("{}/{name}", env!("CARGO_TARGET_TMPDIR")));
    assert_eq!(last_line(&["--report", &report, "--trace", &trace]), last_line(&[]));
    for (path, start) in [(report, "<!doctype html>"), (trace, "{")] {
        let text = std::fs::read_to_string(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        assert!(text.starts_with(start) && text.contains("flocking::flock") && text.contains("command playback"));
    }
}

#[test]
#[cfg(not(feature = "window"))]
fn a_build_without_the_window_names_the_feature() {
    let output = program(&["--window", "--entities", "1"]);
    assert!(!output.status.success() && String::from_utf8(output.stderr).unwrap().contains("--features window"));
}

#[test]
fn a_bad_flag_is_named_before_the_run() {
    for flags in [
        ["--threads", "0"],
        ["--entities", "many"],
        ["--image", "no/such/folder.png"],
        ["--image", "."],
        ["--report", "no/such/folder.html"],
        ["--trace", "."],
        // Linux lets both be opened for writing. The folder of the first takes no new file, even from root.
        #[cfg(target_os = "linux")]
        ["--save", "/proc/self/comm"],
        #[cfg(target_os = "linux")]
        ["--save", "/dev/null"],
    ] {
        let output = program(&flags);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && output.stdout.is_empty(), "{flags:?}");
        assert!(flags.iter().all(|word| message.contains(word)), "{message}");
    }
}

#[test]
fn a_swarm_may_be_empty_and_a_run_may_have_no_frames() {
    for flags in [["--entities", "0"], ["--entities", "1"], ["--frames", "0"]] {
        assert!(program(&flags).status.success(), "{flags:?}");
    }
}

fn printed(flags: &[&str]) -> Vec<String> {
    let output = program(flags);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn a_game_saved_and_loaded_in_a_new_process_ends_as_a_straight_one() {
    let straight = printed(&["--entities", "300", "--frames", "120"]);
    for (name, start) in [("half.save", &b"\x89ECS"[..]), ("half.json", b"{")] {
        let path = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
        assert_ne!(printed(&["--entities", "300", "--frames", "60", "--save", &path]).last(), straight.last());
        assert!(std::fs::read(&path).unwrap().starts_with(start));
        assert_eq!(printed(&["--load", &path, "--frames", "60"]).last(), straight.last(), "{name}");
    }
}

#[test]
fn a_save_with_an_absurd_arena_is_refused() {
    let path = format!("{}/arena.json", env!("CARGO_TARGET_TMPDIR"));
    printed(&["--entities", "3", "--frames", "0", "--save", &path]);
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace("{\"size\":[", "{\"size\":[9999")).unwrap();
    let output = program(&["--load", &path]);
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("\"arena\""), "{output:?}");
}

#[test]
fn peers_that_mispredict_end_as_peers_without_lag() {
    let [lagging, instant] = ["6", "0"].map(|lag| printed(&["--entities", "300", "--frames", "60", "--rollback", lag]));
    // The players change their targets four and three times, and each change costs a replay of seven frames.
    assert_eq!(
        lagging[0],
        "rollback: 7 frames mispredicted, 49 replayed; the checksums match on all 60 confirmed frames"
    );
    assert_eq!(lagging.last(), instant.last());
}

#[test]
fn a_planted_desync_is_reported_with_its_frame_entity_and_component() {
    #[system(for_each, filter = With<Predator>)]
    fn cheat(colour: &mut Colour, time: Time) {
        colour.0[2] += u8::from(time.tick() == 20);
    }

    let mut games = [(); 2].map(|()| Game { world: play(World::with_threads(1), 0), schedule: swarm::schedule() });
    games[1].schedule.add(cheat);
    let mut duel = Duel::new(games, 6);
    let error = (0..40).try_for_each(|_| duel.advance()).unwrap_err().to_string();
    assert!(error.starts_with("desync in frame 20: ") && error.contains("Colour` of entity 600v1"), "{error}");
}

#[test]
fn a_replay_ends_with_the_recorded_checksum_and_says_why() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let [file, cut, report] =
        ["swarm.play", "cut.play", "history.html"].map(|name| folder.join(name).display().to_string());
    let text = |flags: &[&str]| String::from_utf8(program(flags).stdout).unwrap();
    let expected = last_line(&["--record", &file, "--seed", "5"]);
    assert_eq!(expected, last_line(&["--seed", "5"]));
    for threads in ["1", "8"] {
        assert_eq!(text(&["--replay", &file, "--threads", threads]).lines().last(), Some(&*expected));
    }

    let why = text(&["--replay", &file, "--why", "7v1", "--report", &report]);
    let line = why.lines().find(|line| line.contains("Position` of entity 7v1 went from")).expect(&why);
    assert!(line.ends_with("motion::fly`") && why.lines().last() == Some(&*expected), "{why}");
    assert!(std::fs::read_to_string(&report).unwrap().contains("\"by\":\"the system"));
    for (entity, cause) in [("7", "as in 7v1"), ("99999v1", "has not lived")] {
        let error = String::from_utf8(program(&["--replay", &file, "--why", entity]).stderr).unwrap();
        assert!(error.contains(cause), "{error}");
    }

    let bytes = std::fs::read(&file).unwrap();
    std::fs::write(&cut, &bytes[..bytes.len() - 100]).unwrap();
    let played = text(&["--replay", &cut]);
    assert!(played.contains("is cut after frame 3") && played.contains("checksum: "), "{played}");
}

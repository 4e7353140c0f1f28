//! What a recording holds, and what the recorder refuses.

use std::io::{self, Write};

use ecs_core::ErrorKind;

use super::*;
use crate::assert_error;

#[test]
fn replay_has_the_checksum_of_each_frame_at_any_thread_count() {
    let Recorded { file, checksums } = record(100, plain);
    for threads in [1, 2, 8] {
        let mut replay = Replay::new(&file, game_on(threads, plain), &inputs()).unwrap();
        assert_eq!((replay.frames(), replay.is_cut()), (0..=100, false));
        let again: Vec<_> = replay.frames().map(|frame| replay.seek(frame).unwrap().checksum().unwrap()).collect();
        assert_eq!(again, checksums);
    }
}

#[test]
fn recording_from_mid_game_keeps_pauses_and_unread_events_and_does_not_change_the_game() {
    let [mut recorded, mut unrecorded] = [(); 2].map(|()| populated(plain));
    let mut recorder = None;
    for frame in 1..=90 {
        for app in [&mut recorded, &mut unrecorded] {
            give_input(&mut app.world, frame);
            app.world.time_mut().set_paused(frame % 11 < 2);
            app.world.time_mut().set_scale(1.0 + (frame / 30) as f32);
        }
        if frame == 7 {
            recorder = Some(Recorder::new(Vec::new(), &mut recorded, &inputs()).unwrap());
        }
        match &mut recorder {
            Some(recorder) => recorder.run(&mut recorded).unwrap(),
            None => recorded.run().unwrap(),
        }
        unrecorded.run().unwrap();
    }
    let mut replay = open(&recorder.unwrap().finish(&mut recorded).unwrap(), plain);
    assert_eq!(replay.frames(), 6..=90);
    let world = replay.seek(90).unwrap();
    assert_eq!(world.get::<Health>(hero()), Some(&Health(80)));
    assert_eq!(world.checksum().unwrap(), unrecorded.world.checksum().unwrap());
}

#[derive(Resource, Clone, Serialize, Deserialize)]
struct Wind(f32);

#[system(for_each)]
fn drift(ship: &mut Ship, wind: Res<Wind>) {
    ship.at[1] += wind.0;
}

fn windy(app: &mut App) {
    app.name_types(|types| types.resource::<Wind>("wind"));
    app.world.insert_resource(Wind(0.0));
    app.schedule.add(drift);
}

#[test]
fn undeclared_input_is_traced_to_the_system_that_reads_it() {
    let mut app = populated(windy);
    let mut file = Vec::new();
    let mut recorder = Recorder::new(&mut file, &mut app, &inputs()).unwrap();
    recorder.run(&mut app).unwrap();
    app.world.resource_mut::<Wind>().unwrap().0 = 1.0;
    let words = ["ends after frame 1", "Wind", "recorder.rs", "recorder::drift", "`Inputs`"];
    assert_error(recorder.run(&mut app), ErrorKind::UndeclaredInput, &words);
    recorder.run(&mut app).unwrap();
    assert_eq!(app.world.time().frame(), 3);
    assert_error(recorder.finish(&mut app), ErrorKind::UndeclaredInput, &words);
    assert_eq!(open(&file, windy).seek(1).unwrap().time().frame(), 1);
}

#[test]
fn each_kind_of_change_between_frames_is_refused() {
    #[derive(Event, Clone)]
    struct Ping;
    #[system]
    fn nothing() {}

    let changes: [Change; 20] = [
        |app| _ = app.world.spawn(Spark(1)),
        |app| _ = app.world.spawn_batch([Spark(1)]),
        |app| _ = app.world.despawn(hero()),
        |app| _ = app.world.insert(hero(), Spark(1)),
        |app| _ = app.world.insert(hero(), Health(1)),
        |app| _ = app.world.remove::<Health>(hero()),
        |app| _ = app.world.instantiate(hero()),
        |app| app.world.get_mut::<Health>(hero()).unwrap().0 = 1,
        |app| app.world.query_mut::<&mut Health>().iter_mut().for_each(|health| health.0 = 1),
        |app| _ = app.world.remove_resource::<Wind>(),
        |app| app.world.send_event(Ping),
        |app| app.world.set_seed(5),
        |app| app.world.run_system(nothing).unwrap(),
        |app| app.run().unwrap(),
        |app| _ = app.schedule.add(nothing),
        |app| app.world = World::new(),
        |app| app.schedule = game(windy).schedule,
        |app| app.world.leave_out_component(|| Health(0)),
        |app| {
            app.world.send_event(Hit(hero()));
            app.world.keep_events::<Hit>(3, 3);
        },
        |app| {
            let snapshot = app.world.snapshot(&mut app.schedule).unwrap();
            app.world.restore(&mut app.schedule, &snapshot).unwrap();
        },
    ];
    for ((number, change), frames) in changes.into_iter().enumerate().flat_map(|change| [(change, 0), (change, 1)]) {
        let mut app = populated(windy);
        let mut recorder = Recorder::new(Vec::new(), &mut app, &inputs()).unwrap();
        (0..frames).for_each(|_| recorder.run(&mut app).unwrap());
        change(&mut app);
        _ = recorder.run(&mut app);
        let kind = recorder.finish(&mut app).map(drop).map_err(|error| error.kind());
        assert_eq!(kind, Err(ErrorKind::UndeclaredInput), "change {number}, after {frames} frames");
    }
}

#[test]
fn reading_drawing_and_saving_between_frames_are_no_input() {
    #[derive(Component)]
    #[component(view)]
    struct Sprite;
    #[system]
    fn dress(bare: Query<Entity, (With<Ship>, Without<Sprite>)>, mut commands: Commands, mut count: Host<u32>) {
        for entity in &bare {
            commands.insert(entity, Sprite);
            *count += 1;
        }
    }

    let mut app = populated(plain);
    app.view.add(dress);
    app.insert_host(0_u32);
    let (mut recorder, types) = (Recorder::new(Vec::new(), &mut app, &inputs()).unwrap(), app.save_types().clone());
    for _ in 0..5 {
        recorder.run(&mut app).unwrap();
        app.run_view().unwrap();
        app.world.remove::<Sprite>(hero()).unwrap();
        assert_eq!(app.world.query::<&Ship>().count(), 40);
        app.world.snapshot(&mut app.schedule).unwrap();
        app.world.save(&mut app.schedule, &types, ecs_core::save::Format::Binary).unwrap();
    }
    assert_eq!(app.host::<u32>(), Some(&44));
    let mut replay = open(&recorder.finish(&mut app).unwrap(), plain);
    assert_eq!(replay.seek(5).unwrap().checksum().unwrap(), app.world.checksum().unwrap());
}

#[test]
fn host_data_that_reaches_the_game_is_refused() {
    #[system]
    fn poll(pad: Host<f32>, mut stick: ResMut<Stick>) {
        stick.0 = *pad;
    }
    #[system]
    fn blow(mut wind: ResMut<Wind>) {
        wind.0 += 1.0;
    }

    let mut app = populated(|app| _ = app.schedule.add(poll));
    assert_error(
        Recorder::new(Vec::new(), &mut app, &inputs()),
        ErrorKind::UndeclaredInput,
        &["poll", "f32", "declare"],
    );

    let mut app = populated(windy);
    app.world.leave_out_resource::<Wind>();
    let mut recorder = Recorder::new(Vec::new(), &mut app, &inputs()).unwrap();
    app.view.add(blow);
    assert_error(recorder.run(&mut app), ErrorKind::UndeclaredInput, &["blow", "Wind", "drift"]);
    assert_error(
        Recorder::new(Vec::new(), &mut app, &inputs()),
        ErrorKind::UndeclaredInput,
        &["blow", "Wind", "drift"],
    );
}

#[test]
fn full_disk_leaves_the_game_running_and_the_file_readable() {
    struct Disk<'a>(&'a mut Vec<u8>, usize);
    impl Write for Disk<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            match bytes.len().min(self.1 - self.0.len()) {
                0 => Err(io::ErrorKind::StorageFull.into()),
                fits => self.0.write(&bytes[..fits]),
            }
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let whole = record(50, plain);
    let (mut app, mut file, mut errors) = (populated(plain), Vec::new(), Vec::new());
    let mut recorder = Recorder::new(Disk(&mut file, whole.file.len() - 301), &mut app, &inputs()).unwrap();
    for frame in 1..=50 {
        give_input(&mut app.world, frame);
        errors.extend(recorder.run(&mut app).err().map(|error| (frame, error)));
    }
    assert_eq!(app.world.checksum().unwrap(), whole.checksums[50]);
    let [(frame, error)] = errors.try_into().unwrap();
    assert_error(Err::<(), _>(error), ErrorKind::Io, &["cannot write the recording", "storage"]);
    let mut replay = open(&file, plain);
    assert_eq!((replay.frames(), replay.is_cut()), (0..=frame - 1, true));
    assert_eq!(replay.seek(frame - 1).unwrap().checksum().unwrap(), whole.checksums[frame as usize - 1]);
}

#[test]
fn frame_of_a_crash_is_in_the_file_and_can_be_looked_into() {
    #[system]
    fn crash(time: Time) {
        assert!(time.frame() < 4, "out of luck");
    }

    let change: Change = |app| _ = app.schedule.add(crash);
    let (mut app, mut file) = (populated(change), Vec::new());
    let mut recorder = Recorder::new(&mut file, &mut app, &inputs()).unwrap();
    assert_error((0..9).try_for_each(|_| recorder.run(&mut app)), ErrorKind::Panic, &["out of luck"]);
    drop(recorder);
    let mut replay = open(&file, change);
    assert_eq!((replay.frames(), replay.is_cut()), (0..=4, true));
    assert_eq!(replay.seek_system(4, "steer", |world| world.time().frame()).unwrap(), 4);
    assert_error(open(&file, change).ignore_checksums().seek(4), ErrorKind::Panic, &["frame 4", "out of luck"]);
    assert_error(open(&file, change).ignore_checksums().first_where(World::is_empty), ErrorKind::Panic, &["frame 4"]);
    assert_eq!(open(&file, plain).ignore_checksums().seek(4).unwrap().time().frame(), 4);
}

#[test]
fn left_out_data_cannot_be_an_input_nor_reach_the_game_through_other_such_data() {
    #[derive(Resource)]
    struct Fan(f32);
    #[system]
    fn blow(fan: Res<Fan>, mut wind: ResMut<Wind>) {
        wind.0 = fan.0;
    }

    let mut app = populated(windy);
    app.world.leave_out_resource::<Wind>();
    app.world.leave_out_resource::<Fan>();
    app.schedule.add(blow);
    let refused = Recorder::new(Vec::new(), &mut app, &inputs().resource::<Wind>("wind"));
    assert_error(refused, ErrorKind::NotSavable, &["Wind", "left out"]);
    let mut recorder = Recorder::new(Vec::new(), &mut app, &inputs()).unwrap();
    app.world.insert_resource(Fan(1.0));
    assert_error(recorder.run(&mut app), ErrorKind::UndeclaredInput, &["Fan", "drift"]);
}

#[derive(Resource)]
struct Keys(Vec<u32>);
#[derive(Component)]
struct Pressed(u32);
#[derive(Event, Clone)]
struct Click;

fn with_outside_data(change: Change) -> App {
    let mut app = populated(plain);
    app.world.insert_resource(Keys(Vec::new()));
    app.world.insert(hero(), Pressed(0)).unwrap();
    app.world.leave_out_resource::<Keys>();
    app.world.leave_out_component(|| Pressed(0));
    app.world.leave_out_events::<Click>();
    change(&mut app);
    app
}

fn write_outside_data(world: &mut World) {
    world.insert_resource(Keys(vec![1]));
    world.get_mut::<Pressed>(hero()).into_iter().for_each(|pressed| pressed.0 += 1);
    world.send_event(Click);
}

#[test]
fn left_out_data_that_the_host_writes_is_refused_however_the_game_takes_it() {
    #[system]
    fn drain(mut keys: ResMut<Keys>, mut stick: ResMut<Stick>) {
        stick.0 += keys.0.drain(..).count() as f32;
    }
    #[system(for_each)]
    fn release(pressed: &mut Pressed, ship: &mut Ship) {
        ship.at[0] += std::mem::take(&mut pressed.0) as f32;
    }
    #[system]
    fn echo(mut heard: EventReader<Click>, mut sent: EventWriter<Click>, _: ResMut<Stick>) {
        sent.send_batch(heard.read().next().cloned());
    }
    #[system]
    fn directly(#[arg] read: fn(&mut World), world: &mut World) {
        if world.time().frame() == 2 {
            read(world);
        }
    }
    #[system]
    fn by_command(mut commands: Commands) {
        commands.queue(|world| _ = world.resource::<Keys>());
    }
    #[system]
    fn by_job(state: &mut SystemState) -> ecs_core::Result {
        state.schedule(state.read_resource::<Keys>(), state.dependency(), |_| ()).map(drop)
    }

    let games: [(&str, Change); 15] = [
        ("Keys", |app| _ = app.schedule.add(drain)),
        ("Pressed", |app| _ = app.schedule.add(release)),
        ("Click", |app| _ = app.schedule.add(echo)),
        ("Keys", |app| _ = app.schedule.add(by_command)),
        ("Keys", |app| _ = app.schedule.add(by_job)),
        ("Keys", |app| _ = app.schedule.add(directly(|world| _ = world.resource::<Keys>()))),
        ("Keys", |app| _ = app.schedule.add(directly(|world| _ = world.resource_mut::<Keys>()))),
        ("Keys", |app| _ = app.schedule.add(directly(|world| _ = world.remove_resource::<Keys>()))),
        ("Keys", |app| _ = app.schedule.add(directly(|world| world.run_system(drain).unwrap()))),
        ("Keys", |app| _ = app.schedule.add(directly(|world| Schedule::new().add(drain).run(world).unwrap()))),
        ("Pressed", |app| _ = app.schedule.add(directly(|world| _ = world.get::<Pressed>(hero())))),
        ("Pressed", |app| _ = app.schedule.add(directly(|world| _ = world.get_mut::<Pressed>(hero())))),
        ("Pressed", |app| _ = app.schedule.add(directly(|world| _ = world.remove::<Pressed>(hero())))),
        ("Pressed", |app| _ = app.schedule.add(directly(|world| _ = world.query::<&Pressed>().count()))),
        ("Click", |app| _ = app.schedule.add(directly(|world| _ = world.events::<Click>(&mut EventCursor::new())))),
    ];
    for (name, change) in games {
        let mut app = with_outside_data(change);
        let mut recorder = Recorder::new(Vec::new(), &mut app, &inputs()).unwrap();
        recorder.run(&mut app).unwrap();
        write_outside_data(&mut app.world);
        assert_error(recorder.run(&mut app), ErrorKind::UndeclaredInput, &[name, "left out", "recorder.rs", "events"]);
        recorder.run(&mut app).unwrap();
    }
}

#[test]
fn frame_that_has_read_outside_data_does_not_pass_for_a_good_one() {
    #[system]
    fn steer(world: &mut World) {
        world.get_mut::<Health>(hero()).unwrap().0 += world.resource::<Keys>().unwrap().0.len() as i32;
    }

    let change: Change = |app| _ = app.schedule.add(steer);
    let (mut app, mut file) = (with_outside_data(change), Vec::new());
    let mut recorder = Recorder::new(&mut file, &mut app, &inputs()).unwrap();
    (0..5).for_each(|_| recorder.run(&mut app).unwrap());
    write_outside_data(&mut app.world);
    assert_error(recorder.run(&mut app), ErrorKind::UndeclaredInput, &["ends after frame 5"]);
    let mut replay = Replay::new(&file, with_outside_data(change), &inputs()).unwrap();
    replay.seek(5).unwrap();
    assert_error(replay.seek(6), ErrorKind::Diverged, &[]);
}

#[test]
fn left_out_data_that_stays_outside_the_game_is_no_input() {
    #[system]
    fn send(mut clicks: EventWriter<Click>, _: ResMut<Stick>) {
        clicks.send(Click);
    }
    #[system(for_each)]
    fn show(pressed: &mut Pressed, keys: Res<Keys>) {
        pressed.0 += keys.0.len() as u32;
    }
    #[system]
    fn count(world: &mut World) {
        assert!(world.has::<Pressed>(hero()) && world.get::<Health>(hero()).is_some());
    }

    let change: Change = |app| _ = app.schedule.add((send, show, count));
    let mut app = with_outside_data(change);
    let mut recorder = Recorder::new(Vec::new(), &mut app, &inputs()).unwrap();
    for _ in 0..5 {
        write_outside_data(&mut app.world);
        recorder.run(&mut app).unwrap();
        assert_eq!(app.world.resource::<Keys>().unwrap().0, [1]);
    }
    let mut replay = Replay::new(recorder.finish(&mut app).unwrap(), with_outside_data(change), &inputs()).unwrap();
    assert_eq!(replay.seek(5).unwrap().checksum().unwrap(), app.world.checksum().unwrap());
}

#[test]
fn buffered_file_has_the_frame_of_a_crash() {
    let path = std::env::temp_dir().join(format!("crash-{}.play", std::process::id()));
    let mut app = populated(plain);
    let mut recorder = Recorder::create(&path, &mut app, &inputs()).unwrap();
    (0..20).for_each(|_| recorder.run(&mut app).unwrap());
    // The recorder is still open, as it is at an abort.
    let replay = Replay::open(&path, game(plain), &inputs()).unwrap();
    std::fs::remove_file(&path).unwrap();
    assert_eq!((replay.frames(), replay.is_cut()), (0..=20, true));
}

#[test]
fn a_refused_batch_is_named_by_the_line_of_the_host() {
    let changes: [Change; 5] = [
        |app| _ = app.world.despawn_batch([hero()]),
        |app| _ = app.world.insert_batch([(hero(), Spark(1))]),
        |app| _ = app.world.despawn_matching::<With<Ship>>(),
        |app| app.world.clear(),
        |app| app.world.keep_events::<Hit>(3, 3),
    ];
    for change in changes {
        let mut app = populated(plain);
        let mut recorder = Recorder::new(Vec::new(), &mut app, &inputs()).unwrap();
        change(&mut app);
        _ = recorder.run(&mut app);
        assert_error(recorder.finish(&mut app).map(drop), ErrorKind::UndeclaredInput, &[file!()]);
    }
}

#[test]
fn refusal_does_not_bar_the_next_recording() {
    #[system]
    fn steer(keys: Res<Keys>, mut stick: ResMut<Stick>) {
        stick.0 = keys.0.len() as f32;
    }
    #[system]
    fn press(mut keys: ResMut<Keys>) {
        keys.0.push(1);
    }

    let mut app = with_outside_data(|app| _ = app.schedule.add(steer));
    app.view.add(press);
    assert_error(Recorder::new(Vec::new(), &mut app, &inputs()), ErrorKind::UndeclaredInput, &["press", "steer"]);
    app.view.remove(press).unwrap();
    for _ in 0..2 {
        let mut recorder = Recorder::new(Vec::new(), &mut app, &inputs()).unwrap();
        recorder.run(&mut app).unwrap();
        write_outside_data(&mut app.world);
        assert_error(recorder.run(&mut app), ErrorKind::UndeclaredInput, &["Keys", "steer"]);
        write_outside_data(&mut app.world);
    }
}

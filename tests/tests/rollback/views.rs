//! A view is no frame, and cannot change the game.

use std::time::Duration;

use ecs_core::ErrorKind;
use ecs_core::change::{Change, Changes, IndexKey};
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::snapshot::Snapshot;
use ecs_core::state::State;
use ecs_core::view::{Cancelled, Confirmed};

use super::game::{Game, Hit, Input, Position, Red, Shield, Team, Witness, types};
use super::{FORMATS, assert_error};

#[derive(Component, Debug, PartialEq)]
#[component(view)]
#[require(Glow)]
struct Sprite(Box<f32>);

#[derive(Component, Clone, Debug, Default, PartialEq)]
#[component(view)]
struct Glow(u32);

/// It has a column, and is left out.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
struct Blur(u32);

#[derive(Resource, Default)]
struct Drawn {
    mirror: std::collections::BTreeMap<Entity, Position>,
    heard: [usize; 3],
}

#[system(for_each, filter = Without<Sprite>)]
fn dress(entity: Entity, position: &Position, mut rng: Rng, mut commands: Commands) {
    if rng.range(0..3) > 0 {
        commands.insert(entity, Sprite(Box::new(position.0)));
    }
}

#[system(for_each, filter = Changed<Position>)]
fn follow(entity: Entity, position: &Position, sprite: &mut Sprite, mut rng: Rng, mut commands: Commands) {
    *sprite.0 = position.0;
    match rng.range(0..9) {
        0 => commands.remove::<(Sprite, Glow)>(entity),
        1 => commands.insert(Entity::DANGLING, Glow(0)),
        _ => {}
    }
}

#[system(for_each)]
fn blur(blur: &mut Blur, glow: Option<&mut Glow>) {
    blur.0 += 1;
    glow.into_iter().for_each(|glow| glow.0 += 1);
}

#[system]
fn mirror(
    positions: Changes<Position>,
    all: Query<(Entity, &Position)>,
    mut drawn: ResMut<Drawn>,
    mut commands: Commands,
) {
    for change in positions.read() {
        match change {
            Change::Added { entity, new } | Change::Changed { entity, new, .. } => drawn.mirror.insert(entity, *new),
            Change::Removed { entity, .. } => drawn.mirror.remove(&entity),
        };
    }
    assert_eq!(drawn.mirror, all.iter().map(|(entity, position)| (entity, *position)).collect());
    commands.insert_matching::<With<Team>>(Glow(7));
}

#[system]
fn listen(
    mut hits: EventReader<Hit>,
    mut confirmed: EventReader<Confirmed<Hit>>,
    mut cancelled: EventReader<Cancelled<Hit>>,
    mut drawn: ResMut<Drawn>,
) {
    let counts = [hits.read().count(), confirmed.read().count(), cancelled.read().count()];
    drawn.heard.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
}

#[system]
fn mark_red(mut commands: Commands) {
    commands.insert_matching::<With<Red>>(Blur(0));
}

fn peer(seed: u64, threads: usize) -> Game {
    let mut game = Game::new(seed, threads);
    game.world.leave_out_component(Blur::default);
    // So few that a reader which held events back would show in a save.
    game.world.keep_events::<Hit>(1, 1);
    game.schedule.add(mark_red);
    game
}

fn save(game: &mut Game, format: Format) -> Vec<u8> {
    game.world.save(&mut game.schedule, &types(), format).unwrap()
}

#[test]
fn any_views_among_frames_and_rollbacks_leave_the_checksum_and_the_save_as_on_a_server() {
    for seed in 0..if cfg!(debug_assertions) { 9 } else { 90 } {
        let (mut server, mut client) = (peer(seed, 1), peer(seed, [1, 2, 8][seed as usize % 3]));
        let (mut rng, mut view, mut sent) = (Rng::new(seed), Schedule::new(), EventCursor::<Hit>::new());
        view.add((dress, flush, follow, blur, mirror, listen));
        client.world.insert_resource(Drawn::default());
        client.world.leave_out_resource::<Drawn>();
        client.world.set_view_delta(Duration::from_millis(3));
        view.run_view(&mut client.world).unwrap();
        let mut draws = rng.fork(0);
        let mut draw = |world: &mut World| (0..draws.range(0..3)).for_each(|_| view.run_view(world).unwrap());

        let (mut hits, mut before) = (0, Snapshot::new());
        for _ in 0..8 {
            let (start, length) = (client.world.time().frame(), rng.range(1..6));
            client.world.snapshot_into(&mut client.schedule, &mut before).unwrap();
            for _ in 0..rng.range(0..3) {
                for input in start..start + rng.range(1..8) {
                    client.frame(if rng.range(0..3) == 0 { rng.u64() } else { input });
                    draw(&mut client.world);
                }
                client.world.restore(&mut client.schedule, &before).unwrap();
                draw(&mut client.world);
            }
            for input in start..start + length {
                server.frame(input);
                hits += server.world.events(&mut sent).read().count();
                client.frame(input);
                draw(&mut client.world);
                assert_eq!(server.world.diff(&client.world).unwrap(), None, "seed {seed}");
            }
            client.world.confirm_frame(start + length);
            for format in FORMATS {
                assert!(save(&mut server, format) == save(&mut client, format), "seed {seed}");
            }
        }
        // Past all frames that were mispredicted.
        server.play_to(server.world.time().frame() + 8);
        hits += server.world.events(&mut sent).read().count();
        client.play_to(server.world.time().frame());
        client.world.confirm_frame(u64::MAX);
        view.run_view(&mut client.world).unwrap();
        let [heard, confirmed, cancelled] = client.world.resource::<Drawn>().unwrap().heard;
        assert_eq!((confirmed, heard), (hits, confirmed + cancelled), "seed {seed}");
    }
}

fn started() -> Game {
    let mut game = Game::new(1, 1);
    game.play_to(3);
    game
}

#[test]
fn view_that_could_change_the_game_is_refused_before_any_system_runs() {
    #[derive(Clone, Debug, PartialEq, Eq)]
    struct Menu;

    #[system]
    fn innocent(mut runs: Host<u32>) {
        *runs += 1;
    }
    #[system(for_each)]
    fn moves(_: &mut Position) {}
    #[system]
    fn switches(_: Query<EnabledMut<Shield>>) {}
    #[system]
    fn scores(_: ResMut<Witness>) {}
    #[system]
    fn sends(_: EventWriter<Hit>) {}
    #[system]
    fn postpones(_: Commands<BeginSimulation>) {}
    #[system]
    fn takes_all(_: &mut World) {}
    #[system]
    fn schedules(_: &mut SystemState) {}
    #[system(group = FixedStep)]
    fn steps() {}

    let cases: [(fn(&mut Schedule) -> &mut Schedule, &[&str]); 9] = [
        (|view| view.add(moves), &["moves", "writes `rollback::game::Position`", "#[component(view)]"]),
        (|view| view.add(switches), &["switches", "Shield"]),
        (|view| view.add(scores), &["scores", "Witness", "leave_out_resource"]),
        (|view| view.add(sends), &["sends", "`rollback::game::Hit`", "leave_out_events"]),
        (|view| view.add(postpones), &["postpones", "BeginSimulation"]),
        (|view| view.add(takes_all), &["takes_all", "&mut World"]),
        (|view| view.add(schedules), &["schedules", "&mut SystemState"]),
        (|view| view.add(steps), &["FixedStep"]),
        (|view| view.add_state(Menu), &["add_state", "Menu"]),
    ];
    let mut game = started();
    let (before, mut runs) = (save(&mut game, Format::Binary), 0_u32);
    for (add, words) in cases {
        let mut view = Schedule::new();
        add(view.add(innocent));
        for _ in 0..2 {
            assert_error(view.run_view_with(&mut game.world, &mut runs), ErrorKind::View, words);
        }
    }
    assert_eq!(runs, 0);
    assert!(save(&mut game, Format::Binary) == before);
}

#[test]
fn command_that_would_touch_the_game_is_refused_before_any_plays() {
    #[system]
    fn record(all: Query<Entity, With<Position>>, mut commands: Commands, #[arg] command: fn(&mut Commands, Entity)) {
        let entity = all.iter().next().unwrap();
        commands.insert(entity, Glow(1));
        command(&mut commands, entity);
    }

    let cases: [(fn(&mut Commands, Entity), &str); 12] = [
        (|commands, _| _ = commands.spawn(Glow(1)), "`Spawn`"),
        (|commands, entity| commands.despawn(entity), "`Despawn`"),
        (|commands, entity| commands.insert(entity, (Glow(1), Red)), "Red"),
        (|commands, entity| commands.insert(entity, Blur(1)), "Blur"),
        (|commands, entity| commands.remove::<Position>(entity), "Position"),
        (|commands, entity| commands.edit(entity, |_: &mut Position| ()), "Position"),
        (|commands, entity| commands.set_enabled::<Shield>(entity, false), "Shield"),
        (|commands, entity| _ = commands.instantiate_with(entity, Glow(1)), "`Instantiate`"),
        (|commands, entity| commands.after(Duration::ZERO).insert(entity, Glow(1)), "would change the game"),
        (|commands, _| commands.queue(World::clear), "would change the game"),
        (|commands, _| commands.despawn_matching::<With<Glow>>(), "would change the game"),
        (|commands, _| commands.remove_matching::<With<Glow>, Red>(), "Red"),
    ];
    let mut game = started();
    game.world.leave_out_component(Blur::default);
    let before = save(&mut game, Format::Binary);
    for (command, word) in cases {
        let outcome = Schedule::new().add((dress, record(command))).run_view(&mut game.world);
        assert_error(outcome, ErrorKind::View, &["record", word]);
        assert_eq!(game.world.query::<&Glow>().count(), 0);
        assert!(save(&mut game, Format::Binary) == before);
    }

    let allowed = |commands: &mut Commands, entity| commands.edit(entity, |glow: &mut Glow| glow.0 += 1);
    Schedule::new().add(record(allowed)).run_view(&mut game.world).unwrap();
    assert_eq!(game.world.query::<&Glow>().single().unwrap(), &Glow(2));
    let allowed = |commands: &mut Commands, _| commands.remove_matching::<(), Glow>();
    Schedule::new().add(record(allowed)).run_view(&mut game.world).unwrap();
    assert_eq!(game.world.query::<&Glow>().count(), 0);
}

#[test]
fn game_system_that_names_view_data_is_refused_before_the_frame_begins() {
    #[system(for_each)]
    fn reads(_: &Sprite) {}
    #[system(for_each, filter = Without<Sprite>)]
    fn filters(_: &Position) {}
    #[system]
    fn tests(_: Query<Has<Sprite>>) {}
    #[system]
    fn watches(_: Changes<Glow>) {}
    #[system]
    fn follows(_: Query<ecs_core::relationship::Target<Parent, &Sprite>>) {}
    #[system(run_if = |sprites: Query<&Sprite>| sprites.is_empty())]
    fn asks() {}
    #[system]
    fn hears(_: EventReader<Confirmed<Hit>>) {}

    let mut world = World::new();
    let checksum = world.checksum().unwrap();
    let all = || [reads(), filters(), tests(), watches(), follows(), asks(), hears()];
    let types = ["Sprite", "Sprite", "Sprite", "Glow", "Sprite", "Sprite", "Confirmed<rollback::game::Hit>"];
    for ((system, alone), name) in all().into_iter().zip(all()).zip(types) {
        let path = system.name().to_owned();
        let words = [&*path, name, "run_view"];
        assert_error(Schedule::new().add(system).run(&mut world), ErrorKind::View, &words);
        assert_error(world.run_system(alone), ErrorKind::View, &words);
    }
    assert_eq!(world.checksum().unwrap(), checksum);
}

#[test]
fn game_cannot_reach_view_data_through_commands_or_the_whole_world() {
    #[system]
    fn spawns(mut commands: Commands) {
        commands.spawn((Red, Glow(1)));
    }
    #[system]
    fn peeks(world: &mut World, #[arg] peek: fn(&mut World, Entity)) {
        let entity = world.query::<Entity>().single().unwrap();
        peek(world, entity);
    }
    #[system]
    fn looks_up(state: &mut SystemState) -> ecs_core::Result {
        state.query(QueryDesc::new().with::<Glow>()).map(drop)
    }

    let mut world = World::new();
    assert_error(world.run_system(spawns), ErrorKind::View, &["spawns", "Glow"]);
    assert!(world.is_empty());
    let entity = world.spawn(Glow(1));
    assert_error(world.run_system(looks_up), ErrorKind::View, &["looks_up", "Glow"]);
    let cases: [fn(&mut World, Entity); 5] = [
        |world, entity| _ = world.has::<Glow>(entity),
        |world, entity| _ = world.get::<Glow>(entity),
        |world, entity| _ = world.get_mut::<Glow>(entity),
        |world, entity| _ = world.remove::<Glow>(entity).unwrap(),
        |world, _| _ = world.despawn_matching::<With<Glow>>(),
    ];
    for peek in cases {
        assert_error(world.run_system(peeks(peek)), ErrorKind::Panic, &["peeks", "Glow", "run_view"]);
    }
    assert_eq!(world.get::<Glow>(entity), Some(&Glow(1)));
}

#[test]
fn view_data_stays_on_an_entity_that_lives_on_both_sides_of_a_restore() {
    let mut world = World::new();
    let [stays, moves, dies] = [0.0, 1.0, 2.0].map(|x| world.spawn(Position(x, 0.0)));
    world.insert(moves, Glow(9)).unwrap();
    let before = world.snapshot(()).unwrap();
    let born = world.spawn(Position(3.0, 0.0));
    world.insert_batch([stays, moves, dies, born].into_iter().zip((0..).map(Glow))).unwrap();
    world.insert(moves, Red).unwrap();
    world.despawn(dies).unwrap();

    world.restore((), &before).unwrap();
    let glows = [stays, moves, dies].map(|entity| world.get::<Glow>(entity).map(|glow| glow.0));
    assert_eq!(glows, [Some(0), Some(1), None]);
    assert_eq!(world.spawn(()), born);
    assert!(!world.has::<Glow>(born));
}

#[test]
fn copies_and_saves_of_an_entity_lack_its_view_data() {
    let mut world = World::new();
    let original = world.spawn((Red, Sprite(Box::new(1.0))));
    let copy = world.instantiate(original).unwrap();
    let some = world.save_entities(&[original], &types(), Format::Json).unwrap();
    let loaded = world.load_entities(&types(), &some).unwrap()[&original];
    assert_eq!([original, copy, loaded].map(|entity| world.has::<Glow>(entity)), [true, false, false]);
    let all = world.save((), &types(), Format::Json).unwrap();
    world.load((), &types(), &all).unwrap();
    assert_eq!((world.query::<&Red>().count(), world.query::<&Sprite>().count()), (3, 0));
}

#[test]
fn view_has_its_own_delta_and_the_share_of_a_step() {
    #[system]
    fn look(time: Time, mut seen: Host<Vec<(u64, u128, f32)>>) {
        seen.push((time.frame(), time.delta().as_millis(), time.step_fraction()));
    }

    let (mut world, mut view, mut seen) = (World::new(), Schedule::new(), Vec::<(u64, u128, f32)>::new());
    let mut draw = |world: &mut World| view.add(look).run_view_with(world, &mut seen).unwrap();
    world.time_mut().set_fixed_delta(Duration::from_millis(40));
    world.time_mut().set_delta(Duration::from_millis(50));
    Schedule::new().run(&mut world).unwrap();
    let (time, before) = (world.time(), world.snapshot(()).unwrap());
    draw(&mut world);
    world.set_view_delta(Duration::from_millis(7));
    world.set_view_lead(Duration::from_millis(20));
    world.restore((), &before).unwrap();
    draw(&mut world);
    assert_eq!(world.time(), time);
    world.time_mut().set_paused(true);
    draw(&mut world);
    assert_eq!(seen, [(1, 50, 0.25), (1, 7, 0.75), (1, 0, 0.25)]);
}

#[test]
fn view_sees_each_write_of_the_game_and_of_other_views() {
    #[system(for_each)]
    fn shove(position: &mut Position, input: Res<Input>) {
        position.0 = input.0 as f32;
    }
    #[system]
    fn count(
        exact: Query<(), Changed<Position>>,
        coarse: Query<(), ChunkChanged<Position>>,
        glows: Query<(), Changed<Glow>>,
        mut seen: Host<[usize; 3]>,
    ) {
        *seen = [exact.count(), coarse.count(), glows.count()];
    }
    #[system]
    fn idle() {}

    let (mut world, mut game, mut view) = (World::new(), Schedule::new(), Schedule::new());
    game.add(shove);
    // These take the view's versions past those of the next frame.
    (0..5).for_each(|index| _ = view.add(idle.named(format!("idle {index}"))));
    view.add(count);
    let entity = world.spawn((Position(0.0, 0.0), Blur(0), Glow(0)));
    world.leave_out_component(Blur::default);
    let mut look = |world: &mut World| {
        let mut seen = [0_usize; 3];
        view.run_view_with(world, &mut seen).map(|()| seen).unwrap()
    };
    assert_eq!(look(&mut world), [1, 1, 1]);
    for input in 1..4 {
        world.insert_resource(Input(input));
        game.run(&mut world).unwrap();
        assert_eq!([look(&mut world), look(&mut world)], [[1, 1, 0], [0, 0, 0]]);
        Schedule::new().add(blur).run_view(&mut world).unwrap();
        assert_eq!([look(&mut world), look(&mut world)], [[0, 0, 1], [0, 0, 0]]);
    }
    world.get_mut::<Position>(entity).unwrap().1 = 1.0;
    assert_eq!(look(&mut world), [1, 1, 0]);
}

#[test]
fn index_that_a_view_has_read_still_follows_the_game() {
    use ecs_core::change::{Index, IndexKey};

    #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
    struct Column(u32);

    impl IndexKey for Column {
        type Component = Position;

        fn key(position: &Position) -> Self {
            Self(position.0 as u32)
        }
    }

    #[system(for_each)]
    fn step(position: &mut Position) {
        position.0 += 1.0;
    }
    #[system]
    fn find(index: Index<Column>, time: Time) {
        assert_eq!(index.get(&Column(time.frame() as u32)).len(), 1);
    }

    let (mut world, mut game, mut view) = (World::new(), Schedule::new(), Schedule::new());
    world.spawn(Position(0.0, 0.0));
    game.add((step, find));
    view.add((find.named("first"), find.named("second"), find));
    for _ in 0..3 {
        view.run_view(&mut world).unwrap();
        game.run(&mut world).unwrap();
    }
}

#[test]
fn view_follows_the_games_state_and_runs_its_own_startup_once() {
    #[derive(Clone, Debug, PartialEq, Eq)]
    enum Screen {
        Menu,
        Level,
    }

    #[system]
    fn note(mut log: Host<Vec<&'static str>>, #[arg] text: &'static str) {
        log.push(text);
    }

    let (mut world, mut game, mut view) = (World::new(), Schedule::new(), Schedule::new());
    let mut log = Vec::<&'static str>::new();
    game.add_state(Screen::Menu);
    view.add(note("load").named("load").in_group::<Startup>());
    view.add(note("level").named("level").in_state(Screen::Level).on_start(note("music").named("music")));
    for frame in 0..3 {
        game.run(&mut world).unwrap();
        view.run_view_with(&mut world, &mut log).unwrap();
        if frame == 0 {
            world.resource_mut::<State<Screen>>().unwrap().set(Screen::Level);
        }
    }
    assert_eq!(log, ["load", "music", "level", "level"]);
}

#[test]
fn failures_of_the_game_and_of_a_view_stay_apart() {
    #[system]
    fn fails() -> ecs_core::Result {
        Err(ecs_core::Error::other("no"))
    }
    #[system]
    fn draws_in_frame(world: &mut World) -> ecs_core::Result {
        Schedule::new().run_view(world)
    }

    let mut world = World::with_threads(2);
    let checksum = world.checksum().unwrap();
    assert_error(Schedule::new().add(fails).run_view(&mut world), ErrorKind::Other, &["fails"]);
    assert_eq!(world.checksum().unwrap(), checksum);
    world.snapshot(()).unwrap();

    let early = Schedule::new().add(fails).dispatch(&mut world);
    Schedule::new().add(dress).run_view(&mut world).unwrap();
    assert_error(early.and(world.complete_all()), ErrorKind::Other, &["fails"]);
    assert_error(world.run_system(draws_in_frame), ErrorKind::View, &["between frames"]);
}

#[test]
fn save_after_a_view_wrote_a_named_left_out_component_loads() {
    #[system]
    fn first() {}
    #[system(for_each)]
    fn blur(blur: &mut Blur) {
        blur.0 += 1;
    }
    let (mut world, types) = (World::new(), SaveTypes::new().component::<Blur>("blur"));
    world.leave_out_component(Blur::default);
    world.spawn(Blur(0));
    Schedule::new().add((first, blur)).run_view(&mut world).unwrap();
    let save = world.save((), &types, Format::Binary).unwrap();
    world.load((), &types, &save).unwrap();
    assert_eq!(world.query::<&Blur>().single().unwrap(), &Blur(1));
}

#[test]
fn game_cannot_read_view_data_through_an_index() {
    #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    struct Layer(u32);
    impl IndexKey for Layer {
        type Component = Glow;
        fn key(glow: &Glow) -> Self {
            Layer(glow.0)
        }
    }
    #[system]
    fn peek(world: &mut World) {
        let count = world.index::<Layer>().get(&Layer(0)).len();
        world.spawn(Blur(count as u32));
    }
    let mut world = World::new();
    world.spawn(Glow(0));
    assert_error(Schedule::new().add(peek).run(&mut world), ErrorKind::Panic, &["Glow", "run_view"]);
}

#[test]
fn game_does_not_see_view_data_in_entity_info() {
    #[system]
    fn peek(world: &mut World) {
        let entity = world.query::<Entity>().single().unwrap();
        let count = world.entity_info(entity).unwrap().components().len();
        world.insert(entity, Blur(count as u32)).unwrap();
    }
    let sums = [false, true].map(|draws| {
        let mut world = World::new();
        let entity = world.spawn(());
        if draws {
            world.insert(entity, Glow(0)).unwrap();
        }
        Schedule::new().add(peek).run(&mut world).unwrap();
        world.checksum().unwrap()
    });
    assert_eq!(sums[0], sums[1]);
}

#[test]
fn host_can_filter_by_view_data_in_with_commands() {
    let mut world = World::new();
    world.spawn(Glow(0));
    world.with_commands(|_, mut commands: Commands| commands.remove_matching::<With<Glow>, Glow>()).unwrap();
    assert_eq!(world.query::<&Glow>().iter().count(), 0);
}

#[test]
fn game_with_peers_cannot_take_what_a_view_writes() {
    #[derive(Resource)]
    struct Camera(u32);
    #[derive(Resource, Clone)]
    struct Aim(u32);
    #[system]
    fn pan(mut camera: ResMut<Camera>) {
        camera.0 += 1;
    }
    #[system]
    fn aim(camera: Res<Camera>, mut aim: ResMut<Aim>) {
        aim.0 = camera.0;
    }
    #[system]
    fn aim_directly(world: &mut World) {
        world.insert_resource(Aim(world.resource::<Camera>().unwrap().0));
    }

    for is_direct in [false, true] {
        let (mut world, mut game, mut view) = (World::new(), Schedule::new(), Schedule::new());
        world.insert_resource(Camera(0));
        world.insert_resource(Aim(0));
        world.leave_out_resource::<Camera>();
        _ = if is_direct { game.add(aim_directly) } else { game.add(aim) };
        view.add(pan).run_view(&mut world).unwrap();
        // A game that plays alone loses nothing by it, even with a checkpoint.
        world.snapshot(&mut game).unwrap();
        game.run(&mut world).unwrap();
        assert_eq!(world.resource::<Aim>().unwrap().0, 1);

        world.confirm_frame(1);
        assert_error(game.run(&mut world), ErrorKind::View, &["pan", "Camera", "between frames"]);
        assert_error(
            game.run_stepped(&mut world, ecs_core::inspect::Detail::Updates, |_, _| ()),
            ErrorKind::View,
            &["pan"],
        );
        view.run_view(&mut world).unwrap();
        world.run_system(aim).unwrap();
        assert_eq!(world.resource::<Aim>().unwrap().0, 2);
    }
}

#[derive(Component)]
#[component(enableable, on_remove = stop_voice)]
struct Voice(u32);

fn stop_voice(hook: Hook) {
    assert!(hook.world().get::<Voice>(hook.entity()).is_some());
}

#[system(for_each)]
fn fade(entity: Entity, _: &Voice, mut commands: Commands) {
    commands.edit(entity, |voice: &mut Voice| voice.0 += 1);
}

/// A world with peers, in which a view has edited the voices.
fn with_faded_voices() -> ecs_core::Result<(World, Vec<Entity>)> {
    let mut world = World::new();
    world.leave_out_component(|| Voice(0));
    let voices = world.spawn_batch([Voice(0), Voice(0)]);
    world.confirm_frame(0);
    Schedule::new().add(fade).run_view(&mut world).map(|()| (world, voices))
}

#[test]
fn game_with_peers_may_set_up_count_switch_and_release_what_a_view_writes() -> ecs_core::Result {
    #[system(for_each, group = Startup)]
    fn set_up(voice: &mut Voice, _: Commands) {
        voice.0 = 7;
    }
    #[system(for_each, filter = With<Voice>)]
    fn silence(entity: Entity, mut commands: Commands) {
        commands.despawn(entity);
    }
    #[system(for_each)]
    fn listen(_: &Voice, _: Commands) {}

    let ((mut world, voices), mut game) = (with_faded_voices()?, Schedule::new());
    game.add((set_up, silence, listen)).set_enabled(listen, false)?;
    game.run_stepped(&mut world, ecs_core::inspect::Detail::Updates, |_, world| _ = world.get::<Voice>(voices[0]))?;
    assert!(world.is_empty());
    game.set_enabled(listen, true)?;
    assert_error(game.run(&mut world), ErrorKind::View, &["fade", "edits", "Voice", "listen"]);
    Ok(())
}

#[test]
fn hook_that_changes_the_game_cannot_read_what_a_view_writes() -> ecs_core::Result {
    #[system]
    fn silence(voices: Query<Entity, With<Voice>>, mut commands: Commands) {
        voices.iter().for_each(|voice| commands.despawn(voice));
    }

    let (mut world, _) = with_faded_voices()?;
    world.add_observer(ecs_core::Observer::<Voice>::new().on_remove(|mut hook| {
        let echoes = hook.world().get::<Voice>(hook.entity()).unwrap().0;
        hook.queue(move |world| _ = world.spawn_batch((0..echoes).map(|_| ())));
    }));
    assert_error(Schedule::new().add(silence).run(&mut world), ErrorKind::View, &["fade", "Voice", "views.rs"]);
    Ok(())
}

#[test]
fn error_about_what_a_view_writes_names_the_games_job_or_its_state() -> ecs_core::Result {
    use ecs_core::state::State;

    #[derive(Resource)]
    struct Camera;
    #[derive(Clone, Debug, PartialEq, Eq)]
    struct Menu;
    #[system]
    fn pan(_: ResMut<Camera>, _: ResMut<State<Menu>>) {}
    #[system]
    fn aim(state: &mut SystemState) -> ecs_core::Result {
        state.schedule(state.read_resource::<Camera>(), state.dependency(), |_| ()).map(drop)
    }

    let mut world = World::new();
    world.insert_resource(Camera);
    world.insert_resource(State::new(Menu));
    world.leave_out_resource::<Camera>();
    world.leave_out_resource::<State<Menu>>();
    Schedule::new().add(pan).run_view(&mut world)?;
    world.confirm_frame(0);
    assert_error(Schedule::new().add(aim).run(&mut world), ErrorKind::View, &["pan", "Camera", "views.rs"]);
    assert_error(Schedule::new().add_state(Menu).run(&mut world), ErrorKind::View, &["pan", "has that state"]);
    Ok(())
}

//! Finding entities by name and path, and names in messages.

use ecs_core::hierarchy::Names;
use ecs_core::inspect::{self, QueryInfo, Report};
use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Name, Result};
use ecs_tests::{Log, assert_error, each_world};

use crate::game::Game;
use crate::kinds::{Chases, Kind, Likes, Needs, Red};
use crate::naive::Naive;
use crate::{assert_refused, is_hidden};

const PATHS: [&str; 12] = ["a", "b", "c", "d", "a/a", "a/b", "b/a", "c/d", "d/b", "a/b/c", "c/a/b", "a/"];

/// The tops of the chains of names that spell `path` and end at `entity`.
fn tops(naive: &Naive, entity: Entity, path: &str) -> Vec<Entity> {
    match naive.names.get(&entity).and_then(|name| path.strip_suffix(name)) {
        Some("") => vec![entity],
        rest => match (rest.and_then(|rest| rest.strip_suffix('/')), &naive.targets(Parent::RULES, entity)[..]) {
            (Some(rest), &[parent]) => tops(naive, parent, rest),
            _ => Vec::new(),
        },
    }
}

#[track_caller]
fn assert_found(found: Result<Entity>, expected: &[Entity], path: &str) {
    match expected {
        [] => assert_error(found, ErrorKind::NotSingle, &["no entity", path]),
        [only] => assert_eq!(found.map_err(|error| error.to_string()), Ok(*only)),
        _ => {
            let text = found.expect_err(path).to_string();
            assert!(text.contains(&format!("{} entities", expected.len())), "{expected:?}: {text}");
            assert_eq!(expected.iter().filter(|entity| text.contains(&format!(" {entity} "))).count(), 2, "{text}");
        }
    }
}

#[derive(Resource, Default)]
struct Found(Vec<Result<Entity>>);

#[system]
fn find_all(names: Names, mut found: ResMut<Found>) {
    found.0 = PATHS.map(|path| names.find(path)).into();
}

fn check(Game { world, naive, .. }: &mut Game) {
    let Found(by_system) = std::mem::take(&mut *world.resource_mut::<Found>().unwrap());
    for (path, by_system) in PATHS.into_iter().zip(by_system) {
        let chains = naive.living.iter().flat_map(|&end| tops(naive, end, path).into_iter().map(move |top| (top, end)));
        let chains = Vec::from_iter(chains);
        let ends = |keep: &dyn Fn(Entity) -> bool| Vec::from_iter(chains.iter().filter(|c| keep(c.0)).map(|c| c.1));
        let visible = ends(&|top| !is_hidden(world, top));
        assert_found(world.find(path), &visible, path);
        assert_found(by_system, &visible, path);
        for above in chains.iter().flat_map(|chain| naive.targets(Parent::RULES, chain.0)).chain([Entity::DANGLING]) {
            let under = ends(&|top| naive.targets(Parent::RULES, top) == [above]);
            assert_found(world.find_under(above, path), &under, path);
        }
    }
}

#[test]
fn names_and_paths_agree_with_a_naive_search() {
    let set_up = |game: &mut Game| {
        game.world.insert_resource(Found::default());
        game.world.leave_out_resource::<Found>();
        game.schedule.add(find_all);
    };
    let change = |game: &mut Game| match game.rng.range(0..5) {
        0 => game.change_entities(),
        1 | 2 => game.change_links::<Parent>(),
        _ => game.change_names(&["a", "b", "c", "d"]),
    };
    (0..3).for_each(|seed| Game::play_twice(seed, 150, set_up, change, check));
}

#[test]
fn a_name_with_a_slash_can_stand_anywhere_in_a_path() {
    let mut world = World::new();
    let ship = world.spawn(Name::new("ships/scout"));
    let port = world.spawn((Name::new("in/out"), Parent(ship)));
    let lamp = world.spawn((Name::new("lamp"), Parent(port)));
    assert_eq!(world.find("ships/scout").unwrap(), ship);
    assert_eq!(world.find_under(ship, "in/out/lamp").unwrap(), lamp);
    assert_eq!(world.find("ships/scout/in/out/lamp").unwrap(), lamp);
}

#[test]
fn a_clash_of_names_names_both_entities_and_changes_nothing() {
    let mut world = World::new();
    let tank = world.spawn(Name::new("tank"));
    let guns = [(); 2].map(|()| world.spawn((Name::new("gun"), Parent(tank))));
    assert_refused(&mut world, ErrorKind::NotSingle, &guns, |world| world.find("gun"));
    assert_refused(&mut world, ErrorKind::NotSingle, &guns, |world| world.find("tank/gun"));
    assert_refused(&mut world, ErrorKind::NotSingle, &[tank, guns[0], guns[1]], |world| world.find_under(tank, "gun"));
}

#[test]
fn looking_for_a_name_leaves_no_trace_in_the_checksum() {
    let outcome = |looks: bool| {
        let mut world = World::new();
        world.spawn(Name::new("tank"));
        assert!(!looks || world.find("tank").is_ok());
        world.spawn(Name::new("jeep"));
        world.checksum().unwrap()
    };
    assert_eq!(outcome(true), outcome(false));
}

#[test]
fn names_make_no_tables() {
    let mut world = World::new();
    world.spawn(Name::new("first"));
    let tables = world.tables().len();
    let all = world.spawn_batch((0..500).map(|number| Name::new(format!("unit {number}"))));
    assert_eq!((world.find("unit 321").unwrap(), world.tables().len()), (all[321], tables));
}

#[test]
fn a_for_each_system_finds_a_name_that_was_given_earlier_in_the_frame() {
    #[derive(Component)]
    struct Aim(Option<Entity>);

    #[system]
    fn christen(mut commands: Commands) {
        commands.spawn((Name::new("flag"), Red));
    }

    #[system(for_each)]
    fn aim(aim: &mut Aim, names: Names) {
        aim.0 = names.find("flag").ok();
    }

    for mut world in each_world() {
        world.spawn_batch((0..600).map(|_| Aim(None)));
        Schedule::new().add((christen, flush, aim)).run(&mut world).unwrap();
        let flag = world.query_filtered::<Entity, With<Red>>().single().unwrap();
        assert!(world.query::<&Aim>().iter().all(|aim| aim.0 == Some(flag)));
    }
}

#[test]
fn a_hook_finds_a_name_that_has_just_come() {
    let mut world = World::new();
    let log = Log::of(&mut world);
    world.add_observer(ecs_core::Observer::<Name>::new().on_add(move |mut hook| {
        hook.queue(|world| {
            let found = world.find("tank").unwrap();
            world.resource::<Log>().unwrap().push(found);
        });
    }));
    let tank = world.spawn(Name::new("tank"));
    assert_eq!(log.take(), tank.to_string());
}

#[test]
fn errors_show_the_names_of_living_entities() {
    #[derive(Component)]
    #[component(enableable)]
    struct Unique;

    #[system(for_each)]
    fn fail(_: &Name) -> Result {
        World::with_threads(1).despawn(Entity::DANGLING)
    }

    #[system(for_each)]
    fn panic(name: &Name) {
        assert!(name.as_str().is_empty());
    }

    type Case = (&'static str, fn(&mut World, [Entity; 3]) -> Result);
    let cases: [Case; 13] = [
        ("cycle, source", |world, [ann, bob, _]| world.link(ann, bob, Needs(0))),
        ("cycle, target", |world, [ann, bob, _]| world.set_parent(ann, bob).and(world.set_parent(bob, ann))),
        ("dead target", |world, [ann, _, dead]| world.insert(ann, Chases(dead, 0))),
        ("dead source", |world, [ann, _, dead]| world.link(dead, ann, Likes(0))),
        ("dead child", |world, [ann, _, dead]| world.set_parent(dead, ann)),
        ("dead sibling", |world, [ann, _, dead]| world.place_before(ann, dead)),
        ("root as sibling", |world, [ann, bob, _]| world.place_before(bob, ann)),
        ("remove", |world, [ann, ..]| world.remove::<Red>(ann).map(drop)),
        ("set_enabled", |world, [ann, ..]| world.set_enabled::<Unique>(ann, true)),
        ("edit", |world, [ann, ..]| ecs_tests::play(world, move |commands| commands.edit(ann, |_: &mut Red| {}))),
        ("instantiate", |world, [ann, ..]| world.insert(ann, Unique).and(world.instantiate(ann).map(drop))),
        ("for_each error", |world, _| world.run_system(fail)),
        ("for_each panic", |world, _| world.run_system(panic)),
    ];
    let nameless = cases.into_iter().filter_map(|(case, fail)| {
        let mut world = World::with_threads(1);
        let [ann, bob, dead] = ["Ann", "Bob", "Cy"].map(|name| world.spawn(Name::new(name)));
        world.despawn(dead).and(world.link(bob, ann, Needs(0))).unwrap();
        let text = fail(&mut world, [ann, bob, dead]).expect_err(case).to_string();
        (!text.contains(&format!("{ann} \"Ann\""))).then(|| format!("{case}: {text}"))
    });
    assert_eq!(Vec::from_iter(nameless), [""; 0]);
}

#[test]
fn the_report_and_the_answers_about_an_entity_show_its_name() {
    #[derive(Component)]
    struct Height(u8);
    #[derive(Component)]
    #[write_group(Height)]
    struct Flying;
    #[derive(Component)]
    #[write_group(Height)]
    struct Diving;

    #[system(for_each, filter = FilterWriteGroup)]
    fn fly(height: &mut Height, _: &Flying) {
        height.0 = 9;
    }

    #[system(for_each, filter = FilterWriteGroup)]
    fn dive(height: &mut Height, _: &Diving) {
        height.0 = 0;
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let gull = world.spawn((Name::new("<b>gull"), Height(1), Flying, Diving));
    world.start_trace(2);
    let error = schedule.add((fly, dive)).run(&mut world).unwrap_err();
    let report = Report::new(&mut schedule, &mut world).unwrap();
    let verdict = inspect::explain_match(&QueryInfo::of::<&Red, ()>(), &world, gull).unwrap();
    let info = world.entity_info(gull).unwrap();
    for text in [error.to_string(), verdict.to_string(), info.to_string(), report.to_string()] {
        assert!(text.contains("\"<b>gull\""), "{text}");
    }
    assert!(report.to_html().contains("gull") && !report.to_html().contains("<b>gull"));
}

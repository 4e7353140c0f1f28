//! `Target`, `TargetMatches`, `LinksMut` and `Relations` in systems, and what they wait for.

use ecs_core::change::{Change, Changes};
use ecs_core::inspect;
use ecs_core::prelude::*;
use ecs_core::relationship::{Links, LinksMut, Relations, Target, TargetMatches};
use ecs_tests::{Log, each_world};

use crate::kinds::{Chases, Follows, Kind, Likes, Red};
use crate::spawn;

#[derive(Component, Clone, Debug, PartialEq)]
struct Height(u32);

#[derive(Component, Clone, Debug, PartialEq)]
struct Seen(Option<u32>);

#[derive(Component)]
#[component(enableable)]
struct Lit(u32);

#[derive(Component)]
#[component(sparse)]
struct Scent(u32);

#[derive(Component, PartialEq)]
#[component(shared)]
struct Team(u32);

#[system(for_each)]
fn climb(height: &mut Height) {
    height.0 += 1;
}

#[system(for_each)]
fn look(seen: &mut Seen, prey: Target<Chases, &Height>) {
    seen.0 = prey.get().map(|height| height.0);
}

#[system]
fn look_plainly(mut hunters: Query<(&mut Seen, Target<Chases, &Height>)>) {
    hunters.iter_mut().for_each(|(seen, prey)| seen.0 = prey.get().map(|height| height.0));
}

#[system(for_each)]
fn look_by_relations(hunter: Entity, seen: &mut Seen, chases: Relations<Chases>, heights: Query<&Height>) {
    seen.0 = chases.target(hunter).and_then(|prey| heights.get(prey)).map(|height| height.0);
}

fn matching<F: ecs_core::QueryFilter + 'static>(world: &World) -> Vec<Entity> {
    let query = world.query_filtered::<Entity, F>();
    let found = Vec::from_iter(query.iter());
    assert_eq!((query.count(), query.is_empty()), (found.len(), found.is_empty()));
    assert!(crate::living(world).into_iter().all(|one| query.contains(one) == found.contains(&one)));
    found
}

/// All are in one table, and targets lie far from their sources, so fusing the loops would show.
#[test]
fn a_target_is_read_after_the_earlier_writer_and_before_the_later_one() {
    let readers: [fn(&mut Schedule) -> &mut Schedule; 3] =
        [|all| all.add(look), |all| all.add(look_plainly), |all| all.add(look_by_relations)];
    for (mut world, add_reader) in readers.into_iter().flat_map(|add| each_world().map(move |world| (world, add))) {
        let all = world.spawn_batch((0..3000).map(|number| (Height(10 * number), Seen(None))));
        world.insert_batch(all.iter().zip(all.iter().rev()).map(|(&one, &other)| (one, Chases(other, 0)))).unwrap();
        add_reader(Schedule::new().add(climb)).add(climb.named("again")).run(&mut world).unwrap();
        assert!(all.iter().rev().zip(0..).all(|(&one, number)| world.get(one) == Some(&Seen(Some(10 * number + 1)))));
    }
}

#[test]
fn a_target_gives_what_a_query_would_for_each_kind_of_storage() {
    let mut world = World::new();
    let preys = [(); 5].map(|()| world.spawn((Lit(1), Scent(2), Team(3))));
    world.set_enabled::<Lit>(preys[1], false).and(world.remove::<Scent>(preys[2])).unwrap();
    world.insert(preys[3], Disabled).and(world.insert(preys[4], (Team(4), Red))).unwrap();
    let hunters = world.spawn_batch(preys.map(|prey| Follows(prey, 0)));
    let query = world.query::<(
        Target<Follows, &Lit>,
        Target<Follows, &Scent, Without<Red>>,
        Target<Follows, &Team, Allow<Disabled>>,
    )>();
    let found = query.iter().map(|(lit, scent, team)| {
        [lit.get().map_or(0, |it| it.0), scent.get().map_or(0, |it| it.0), team.get().map_or(0, |it| it.0)]
    });
    assert_eq!(Vec::from_iter(found), [[1, 2, 3], [0, 2, 3], [1, 0, 3], [0, 0, 3], [1, 0, 4]]);
    assert_eq!(query.get(hunters[3]).unwrap().0.entity(), preys[3]);
    assert_eq!(matching::<TargetMatches<Follows, (With<Lit>, With<Scent>)>>(&world), [hunters[0], hunters[4]]);
}

#[test]
fn targets_nest_and_their_filters_combine() {
    let mut world = World::new();
    let grass = world.spawn((Height(1), Red));
    let hare = world.spawn((Height(2), Chases(grass, 0)));
    let fox = world.spawn((Height(3), Chases(hare, 0), Likes::held(&[(hare, 0), (grass, 0)])));
    let query = world.query::<Target<Chases, Target<Chases, &Height>>>();
    let found = [grass, hare, fox].map(|one| query.get(one).map(|prey| Some(prey.get()?.get()?.0)));
    assert_eq!(found, [None, Some(None), Some(Some(1))]);
    assert_eq!(matching::<TargetMatches<Chases, TargetMatches<Chases, With<Red>>>>(&world), [fox]);
    assert_eq!(matching::<Or<(With<Red>, TargetMatches<Likes, With<Red>>)>>(&world), [grass, fox]);
    assert_eq!(matching::<(TargetMatches<Chases, Without<Red>>, TargetMatches<Likes, With<Red>>)>(&world), [fox]);
}

#[test]
fn a_system_finds_a_target_in_a_table_that_is_newer_than_its_last_run() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let hare = world.spawn(());
    let fox = world.spawn((Seen(Some(0)), Chases(hare, 0)));
    schedule.add(look).run(&mut world).unwrap();
    assert_eq!(world.get(fox), Some(&Seen(None)));
    world.insert(hare, Height(4)).and(schedule.run(&mut world)).unwrap();
    assert_eq!(world.get(fox), Some(&Seen(Some(4))));
}

#[test]
fn writing_what_is_read_on_targets_is_refused_unless_filters_keep_them_apart() {
    #[system(for_each)]
    fn mimic(own: &mut Height, prey: Target<Chases, &Height>) {
        own.0 = prey.get().unwrap().0;
    }

    #[system]
    fn mimic_beside(_own: Query<&mut Height>, _preys: Query<Target<Chases, &Height>, Without<Height>>) {}

    #[system]
    fn mimic_nested(_both: Query<(&mut Height, Target<Chases, Target<Parent, &Height>>)>) {}

    #[system]
    fn edit_and_follow(_links: Query<LinksMut<Likes>>, _relations: Relations<Likes>) {}

    #[system(for_each, filter = Without<Red>)]
    fn mimic_red(own: &mut Height, prey: Target<Chases, &Height, With<Red>>) {
        own.0 = prey.get().unwrap().0;
    }

    let mut world = World::new();
    let hare = world.spawn((Height(4), Red));
    let fox = world.spawn((Height(0), Chases(hare, 0)));
    for outcome in [world.run_system(mimic), world.run_system(mimic_beside), world.run_system(mimic_nested)] {
        assert!(outcome.unwrap_err().to_string().contains("Height"));
    }
    assert!(world.run_system(edit_and_follow).unwrap_err().to_string().contains("Likes"));
    let direct = ecs_tests::panic_message(|| world.query_mut::<(&mut Height, Target<Chases, &Height>)>().count());
    assert!(direct.contains("Height"), "{direct}");
    world.run_system(mimic_red).unwrap();
    assert_eq!(world.get(fox), Some(&Height(4)));
}

#[test]
fn a_matching_change_goes_by_the_targets_as_they_were_before_it() {
    let mut world = World::new();
    let mut chain = vec![world.spawn(Red)];
    (0..4).for_each(|place| chain.push(world.spawn(Follows(chain[place], 0))));
    assert_eq!(world.insert_matching::<TargetMatches<Follows, With<Red>>>(Red), 1);
    assert_eq!(world.remove_matching::<TargetMatches<Follows, With<Red>>, Red>(), 2);
    assert_eq!(world.despawn_matching::<TargetMatches<Follows, With<Follows>>>(), 3);
    assert_eq!((crate::living(&world), matching::<With<Red>>(&world)), (chain[..2].to_vec(), vec![chain[0]]));
}

#[test]
fn a_whole_table_that_moves_does_not_make_a_later_one_match() {
    let mut world = World::new();
    let grass = world.spawn(Red);
    let hare = world.spawn(Chases(grass, 0));
    let fox = world.spawn((Chases(hare, 0), Height(0)));
    assert_eq!(world.insert_matching::<TargetMatches<Chases, With<Red>>>(Red), 1);
    assert!(!world.has::<Red>(fox));
}

#[test]
fn a_filter_on_a_target_can_ask_whether_its_chunk_changed() {
    #[system(for_each, filter = TargetMatches<Chases, ChunkChanged<Height>>)]
    fn notice(chases: &Chases, log: Res<Log>) {
        log.push(chases.1);
    }

    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    let (log, preys) = (Log::of(&mut world), [world.spawn(Height(0)), world.spawn((Height(0), Red))]);
    world.spawn_batch([Chases(preys[0], 1), Chases(preys[1], 2)]);
    schedule.add(notice);
    let told = [false, false, true].map(|writes| {
        assert!(!writes || world.insert(preys[0], Height(1)).is_ok());
        schedule.run(&mut world).map(|()| log.take()).unwrap()
    });
    assert_eq!(told, ["1 2", "", "1"]);
}

#[test]
fn an_exact_change_filter_on_a_target_is_refused_with_a_cure() {
    #[system]
    fn by_filter(_hunters: Query<(), TargetMatches<Chases, Changed<Height>>>) {}

    #[system]
    fn by_term(_hunters: Query<Target<Chases, Target<Chases, (), Added<Height>>>>) {}

    for outcome in [World::new().run_system(by_filter), World::new().run_system(by_term)] {
        ecs_tests::assert_error(outcome, ecs_core::ErrorKind::InvalidQuery, &["Height", "Relations"]);
    }
}

#[system(for_each)]
fn warm(mut likes: LinksMut<Likes>) {
    likes.iter_mut().zip(1..).for_each(|((_, likes), place)| likes.0 += place);
}

#[system(for_each)]
fn count_fans(star: Entity, seen: &mut Seen, fans: Relations<Likes>, likes: Query<&Links<Likes>>) {
    seen.0 = Some(fans.sources(star).map(|fan| u32::from(likes.get(fan).unwrap().get(star).unwrap().0)).sum());
}

#[test]
fn the_data_of_links_is_changed_in_place_on_any_threads() {
    #[system]
    fn favour(mut fans: Query<LinksMut<Likes>>, star: Single<Entity, With<Red>>) {
        fans.iter_mut().for_each(|mut likes| likes.get_mut(*star).unwrap().0 *= 10);
    }

    for mut world in each_world() {
        let stars = [world.spawn(Seen(None)), world.spawn((Seen(None), Red))];
        world.spawn_batch(vec![Likes::held(&stars.map(|star| (star, 0))); 700]);
        Schedule::new().add((warm, favour, count_fans)).run(&mut world).unwrap();
        assert_eq!(stars.map(|star| world.get::<Seen>(star).unwrap().0), [Some(700), Some(14_000)]);
    }
}

#[test]
fn readers_of_changes_hear_of_links_that_change_in_any_way() {
    #[system]
    fn report(likes: Changes<Links<Likes>>, chases: Changes<Chases>, log: Res<Log>) {
        for change in likes.read() {
            log.push(match change {
                Change::Added { new, .. } => format!("+{}", new.len()),
                Change::Changed { old, new, .. } => format!("{}>{}", old.len(), new.len()),
                Change::Removed { old, .. } => format!("-{}", old.len()),
            });
        }
        chases.read().filter(|change| matches!(change, Change::Removed { .. })).for_each(|_| log.push("lost"));
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let (log, [cat, ann, bob]) = (Log::of(&mut world), spawn(&mut world));
    schedule.add(report);
    let changes: [&dyn Fn(&mut World) -> ecs_core::Result; 6] = [
        &|world| world.link(cat, ann, Likes(0)).and(world.insert(cat, Chases(ann, 0))),
        &|world| world.link(cat, bob, Likes(0)),
        &|world| world.link(cat, bob, Likes(0)),
        &|world| world.run_system(warm),
        &|world| world.despawn(ann),
        &|world| world.despawn(bob),
    ];
    let told = changes.map(|change| change(&mut world).and(schedule.run(&mut world)).map(|()| log.take()).unwrap());
    assert_eq!(told, ["+1", "1>2", "", "2>2", "2>1 lost", "-1"]);
}

#[test]
fn the_graph_names_what_each_parameter_waits_for() {
    #[system(for_each)]
    fn dim(mut lit: EnabledMut<Lit>) {
        lit.set(false);
    }

    #[system]
    fn count_lit(_fans: Query<(), TargetMatches<Likes, With<Lit>>>) {}

    #[system]
    fn count_red(_hunters: Query<(), TargetMatches<Chases, With<Red>>>) {}

    #[system]
    fn follow(_likes: Relations<Likes>) {}

    let mut world = World::new();
    // The sources have nothing that is written, but for their links.
    let hare = world.spawn((Height(0), Lit(0), Red));
    world.spawn((Seen(None), Chases(hare, 0), Likes::held(&[(hare, 0)])));
    let graph = Schedule::new().add((climb, dim, warm, look, count_lit, count_red, follow)).graph(&mut world).unwrap();
    for (reason, word) in [
        (graph.explain(look, climb).map(|reason| reason.to_string()), "Height"),
        (graph.explain(count_lit, dim).map(|reason| reason.to_string()), "Lit"),
        (graph.explain(count_lit, warm).map(|reason| reason.to_string()), "Likes"),
        (graph.explain(follow, warm).map(|reason| reason.to_string()), "Likes"),
    ] {
        assert!(reason.expect(word).contains(word));
    }
    assert!(!graph.waits_for(look, warm) && !graph.waits_for(count_red, climb) && !graph.waits_for(follow, climb));
    assert!(inspect::to_dot(&graph).contains("Links<Likes>"));
}

#[test]
fn a_direct_query_waits_for_the_writers_of_its_targets() {
    for mut world in each_world() {
        let preys = world.spawn_batch(vec![Height(0); 5000]);
        world.spawn(Chases(preys[4999], 0));
        let mut schedule = Schedule::new();
        schedule.add(climb);
        for frame in 1..10 {
            schedule.dispatch(&mut world).unwrap();
            assert_eq!(world.query::<Target<Chases, &Height>>().single().unwrap().get(), Some(&Height(frame)));
        }
    }
}

#[test]
fn bits_and_sparse_values_of_targets_are_read_between_their_writers() {
    #[system(for_each, filter = Present<Lit>)]
    fn flip(mut lit: EnabledMut<Lit>, scent: &mut Scent) {
        scent.0 += 1;
        lit.set(scent.0 % 2 == 1);
    }

    #[system(for_each, filter = TargetMatches<Likes, With<Lit>>)]
    fn by_filter(height: &mut Height) {
        height.0 += 1;
    }

    #[system(for_each)]
    fn by_term(seen: &mut Seen, prey: Target<Follows, &Scent>) {
        seen.0 = prey.get().map(|scent| scent.0);
    }

    for mut world in each_world() {
        let all = world.spawn_batch((0..2000).map(|_| (Height(0), Seen(None), Lit(0), Scent(0))));
        let links = |other| (Follows(other, 0), Likes::held(&[(other, 0)]));
        world.insert_batch(all[1000..].iter().zip(&all).map(|(&one, &other)| (one, links(other)))).unwrap();
        let mut schedule = Schedule::new();
        schedule.add((flip, by_filter, by_term, flip.named("back")));
        (0..2).for_each(|_| schedule.run(&mut world).unwrap());
        assert!(
            all[1000..].iter().all(|&one| (world.get(one), world.get(one)) == (Some(&Height(2)), Some(&Seen(Some(3)))))
        );
    }
}

/// The outcome of each would depend on the order of the rows.
#[test]
fn writing_what_a_filter_tests_on_targets_is_refused() {
    #[system(for_each, filter = (Present<Lit>, TargetMatches<Chases, With<Lit>>))]
    fn spread(mut lit: EnabledMut<Lit>) {
        lit.set(true);
    }

    #[system(for_each, filter = TargetMatches<Chases, ChunkChanged<Height>>)]
    fn echo(height: &mut Height) {
        height.0 += 1;
    }

    #[system(for_each, filter = TargetMatches<Chases, TargetMatches<Likes, ()>>)]
    fn gossip(_likes: LinksMut<Likes>) {}

    #[system]
    fn sort(
        _red: Query<&mut Seen, TargetMatches<Likes, With<Red>>>,
        _rest: Query<&mut Seen, TargetMatches<Likes, Without<Red>>>,
    ) {
    }

    let mut world = World::new();
    let outcomes = [world.run_system(spread), world.run_system(echo), world.run_system(gossip), world.run_system(sort)];
    for (outcome, word) in outcomes.into_iter().zip(["Lit", "Height", "Likes", "Seen"]) {
        assert!(outcome.expect_err(word).to_string().contains(word));
    }
}

#[test]
fn a_change_filter_on_the_source_combines_with_one_on_its_target() {
    #[system(for_each, filter = (Changed<Height>, TargetMatches<Chases, With<Red>>))]
    fn notice(height: &Height, prey: Target<Chases, Entity>, log: Res<Log>) {
        log.push(format!("{}>{}", height.0, prey.get().unwrap()));
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let (log, hare) = (Log::of(&mut world), world.spawn(Red));
    let fox = world.spawn((Height(1), Chases(hare, 0)));
    schedule.add(notice).run(&mut world).and(schedule.run(&mut world)).unwrap();
    assert_eq!(log.take(), format!("1>{hare}"));
    world.remove::<Red>(hare).and(world.insert(fox, Height(2))).and(schedule.run(&mut world)).unwrap();
    assert_eq!(log.take(), "");
    world.insert(hare, Red).and(world.insert(fox, Height(3))).and(schedule.run(&mut world)).unwrap();
    assert_eq!(log.take(), format!("3>{hare}"));
}

#[test]
fn an_optional_target_matches_entities_without_the_link() {
    #[system(for_each)]
    fn add(
        seen: &mut Seen,
        above: Option<Target<Parent, &Height>>,
        ahead: Option<Target<Follows, Option<Target<Chases, &Height>>>>,
    ) {
        let height = |target: Option<&Height>| target.map_or(0, |height| height.0);
        let prey = ahead.and_then(|ahead| ahead.into_inner()??.get());
        seen.0 = Some(height(above.and_then(|above| above.get())) + height(prey));
    }

    for mut world in each_world() {
        let hare = world.spawn(Height(1));
        let fox = world.spawn((Height(10), Chases(hare, 0)));
        let all = world.spawn_batch(vec![Seen(None); 900]);
        world.insert_batch(all.iter().step_by(2).map(|&one| (one, Parent(fox)))).unwrap();
        world.insert_batch(all.iter().step_by(3).map(|&one| (one, Follows(fox, 0)))).unwrap();
        world.run_system(add).unwrap();
        let expected = |place| Seen(Some(10 * u32::from(place % 2 == 0) + u32::from(place % 3 == 0)));
        assert!(all.iter().zip(0..).all(|(&one, place)| world.get(one) == Some(&expected(place))));
    }
}

#[test]
fn explaining_a_match_looks_at_the_targets() {
    let mut world = World::new();
    let targets = [world.spawn(Red), world.spawn(Height(1)), world.spawn((Red, Disabled))];
    let query = inspect::QueryInfo::of::<Entity, TargetMatches<Chases, With<Red>>>();
    let sources = targets.map(|target| world.spawn(Chases(target, 0)));
    let reasons = |entity| inspect::explain_match(&query, &world, entity).unwrap().mismatches().to_vec();
    let chases = ecs_core::ComponentInfo::of::<Chases>();
    let no_target = vec![inspect::Mismatch::NoTarget(chases)];
    assert_eq!(sources.map(reasons), [vec![], no_target.clone(), no_target]);
    assert_eq!(reasons(targets[0]), [inspect::Mismatch::Missing(chases)]);
}

#[test]
fn a_sparse_tag_does_not_let_a_loop_watch_the_chunk_that_it_switches() {
    #[derive(Component)]
    #[component(enableable)]
    struct Lamp;

    #[derive(Component)]
    #[component(sparse)]
    struct Watched;

    #[derive(Component)]
    #[relationship]
    struct Watches(Entity);

    #[derive(Component)]
    struct Saw(bool);

    #[system(for_each, filter = Without<Watched>)]
    fn switch(
        mut lamp: EnabledMut<Lamp>,
        saw: &mut Saw,
        watched: Target<Watches, (), (With<Watched>, ChunkChanged<Lamp>)>,
    ) {
        saw.0 = watched.get().is_some();
        lamp.set(!lamp.get());
    }

    let seen = |mut world: World| {
        let (first, mut schedule) = (world.spawn(()), Schedule::new());
        let all = world.spawn_batch((0..4096).map(|_| (Lamp, Saw(false), Watches(first))));
        world.insert(all[2000], Watched).unwrap();
        world.insert_batch(all.iter().map(|&one| (one, Watches(all[2000])))).unwrap();
        schedule.add(switch);
        // To refuse the system is right too.
        let count =
            |_| schedule.run(&mut world).ok().map(|()| world.query::<&Saw>().iter().filter(|saw| saw.0).count());
        Vec::from_iter((0..20).map(count))
    };
    let in_order = seen(World::with_threads(1));
    ecs_tests::each_world().for_each(|world| assert_eq!(seen(world), in_order));
}

#[test]
fn a_sparse_component_does_not_keep_a_filter_of_targets_from_a_writer_of_the_links() {
    #[system]
    fn both(_: Query<LinksMut<Likes>, With<Scent>>, _: Query<Entity, (TargetMatches<Likes, ()>, Without<Scent>)>) {}

    assert_eq!(World::new().run_system(both).unwrap_err().kind(), ecs_core::ErrorKind::Conflict);
}

//! Loops over rows that match here and there, which go by masks from their second run on.

use ecs_core::prelude::*;
use ecs_tests::each_world;

#[derive(Component)]
struct Visits(u32);

#[derive(Component)]
#[component(enableable)]
struct Awake;

#[derive(Component)]
#[component(sparse)]
struct Boost(u32);

#[derive(Component)]
struct Elsewhere;

#[system(for_each, filter = With<Awake>)]
fn visit(visits: &mut Visits) {
    visits.0 += 1;
}

#[system(for_each)]
fn boost(visits: &mut Visits, boost: &Boost) {
    visits.0 += boost.0;
}

#[test]
fn each_matching_row_is_visited_once_and_only_its_chunk_counts_as_changed() {
    for mut world in each_world() {
        let (mut schedule, mut rng) = (Schedule::new(), Rng::new(1));
        let mut all = world.spawn_batch((0..9_000).map(|_| (Visits(0), Awake)));
        all.extend(world.spawn_batch((0..77).map(|_| (Visits(0), Awake, Elsewhere))));
        let mut expected = vec![0; all.len()];
        schedule.add((visit, boost));
        for (frame, share) in [0.5, 0.5, 0.01, 0.9, 1.0, 1.0, 0.3, 0.3, 0.0, 0.5, 0.5].into_iter().enumerate() {
            let mut changed = vec![false; all.len()];
            for (row, &entity) in all.iter().enumerate() {
                let is_quiet = row < 9_000 && row / 128 % 3 == frame % 3;
                let [is_awake, is_boosted] = [share, share / 4.0].map(|share| !is_quiet && rng.chance(share));
                world.set_enabled::<Awake>(entity, is_awake).unwrap();
                match is_boosted {
                    true => world.insert(entity, Boost(100)).unwrap(),
                    false => world.remove_batch::<Boost>([entity]).unwrap(),
                }
                expected[row] += u32::from(is_awake) + 100 * u32::from(is_boosted);
                changed[row] = is_awake || is_boosted;
            }
            let before = world.mark_version();
            schedule.run(&mut world).unwrap();
            assert!(world.query::<&Visits>().iter().map(|visits| visits.0).eq(expected.iter().copied()), "{frame}");
            let chunks = changed[..9_000].chunks(128).chain([&changed[9_000..]]);
            let stamped = world.query_filtered::<(), ChunkChanged<Visits>>().changed_since(before).count();
            assert_eq!(stamped, chunks.filter(|chunk| chunk.contains(&true)).map(<[_]>::len).sum::<usize>(), "{frame}");
        }
    }
}

#[test]
fn an_error_names_the_entity_of_its_row() {
    #[system(for_each, filter = With<Awake>)]
    fn refuse(visits: &Visits) -> Result<(), String> {
        if visits.0 == 0 { Ok(()) } else { Err("visited".into()) }
    }

    for mut world in each_world() {
        let (all, mut schedule) = (world.spawn_batch((0..500).map(|_| (Visits(0), Awake))), Schedule::new());
        all.iter().step_by(2).for_each(|&entity| world.set_enabled::<Awake>(entity, false).unwrap());
        schedule.add(refuse).run(&mut world).unwrap();
        world.insert_batch([all[330], all[333]].map(|entity| (entity, Visits(1)))).unwrap();
        let error = schedule.run(&mut world).unwrap_err().to_string();
        assert!(error.contains(&format!("entity {}", all[333])), "{error}");
    }
}

use std::collections::HashSet;
use std::time::Duration;

use super::*;

#[system]
fn roll(mut rng: Rng, mut log: ResMut<Log>) {
    log.0.push(rng.u64());
}

#[system(for_each)]
fn scatter(number: &mut Number, mut rng: Rng) {
    number.0 = rng.u32();
}

fn assert_distinct(numbers: &[u64], count: usize) {
    assert_eq!((numbers.len(), numbers.iter().collect::<HashSet<_>>().len()), (count, count));
}

/// The manual's formula, written out on its own.
fn mix(seed: u64, n: u64) -> u64 {
    let z = seed.wrapping_add(n.wrapping_add(1).wrapping_mul(0x9E3779B97F4A7C15));
    let z = (z ^ z >> 30).wrapping_mul(0xBF58476D1CE4E5B9);
    let z = (z ^ z >> 27).wrapping_mul(0x94D049BB133111EB);
    z ^ z >> 31
}

fn key(seed: u64, name: &str, run: u64) -> u64 {
    let name = name.bytes().fold(0xCBF29CE484222325u64, |hash, byte| (hash ^ byte as u64).wrapping_mul(0x100000001B3));
    mix(mix(mix(seed, name), run), 0)
}

#[test]
fn systems_draw_by_the_formula_of_the_manual() {
    assert_eq!(mix(0, 0), 0xE220A8397B1DCDAF, "SplitMix64's first output for the seed 0");
    let mut world = logging(World::new());
    world.set_seed(42);
    let entity = world.spawn(Number(0));
    run(Schedule::new().add((roll, scatter)), &mut world, 2);
    world.run_system(roll).unwrap();

    let whole = |run| mix(mix(key(42, "gameplay::random::roll", run), 0), 0);
    assert_eq!(log(&world), [whole(1), whole(2), whole((1 << 63) + 1)]);
    let row = mix(mix(key(42, "gameplay::random::scatter", 2), entity.to_bits()), 0);
    assert_eq!(world.get::<Number>(entity), Some(&Number((row >> 32) as u32)));
    assert_eq!(Rng::new(3).fork(5).u64(), mix(mix(!mix(3, 0), 5), 0));
}

#[test]
fn the_numbers_are_frozen() {
    let mut rng = Rng::new(1);
    let mut deck = [0, 1, 2, 3, 4];
    let drawn = (rng.u64(), rng.u32(), rng.f32(), rng.f64(), rng.range(-50..50), rng.range(2.0f32..4.0));
    rng.shuffle(&mut deck);
    assert_eq!(
        (drawn, deck),
        ((6791897765849424158, 4052577513, 0.045256972, 0.7774369184800852, -29, 3.5487983), [1, 2, 4, 0, 3])
    );
}

#[test]
fn rows_draw_the_same_at_any_split() {
    #[system(for_each)]
    fn stir(number: &mut Number, mut rng: Rng) {
        if rng.chance(0.5) {
            number.0 ^= rng.u32();
        }
    }
    let numbers = same_at_any_split(|mut world| {
        spawn_numbers(&mut world, 5000);
        run(Schedule::new().add((scatter, stir)), &mut world, 3);
        world.query::<&Number>().iter().map(|number| number.0.into()).collect::<Vec<u64>>()
    });
    assert_distinct(&numbers, 5000);
}

#[test]
fn neighbouring_for_each_systems_draw_anew_each_frame_with_and_without_fusion() {
    #[system(for_each)]
    fn flip(number: &mut Number) {
        number.0 = !number.0;
    }
    let game = |fusion| {
        let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
        world.options_mut().fusion = fusion;
        let first = spawn_numbers(&mut world, 200_000)[0];
        schedule.add((scatter, flip));
        [(); 4].map(|()| {
            schedule.run(&mut world).unwrap();
            u64::from(world.get::<Number>(first).unwrap().0)
        })
    };
    assert_distinct(&game(true), 4);
    assert_eq!(game(true), game(false));
}

#[test]
fn an_entity_draws_the_same_whoever_else_is_there() {
    let game = |others| {
        let mut world = World::new();
        let entities = spawn_numbers(&mut world, 10);
        entities[..others].iter().for_each(|&entity| world.despawn(entity).unwrap());
        world.run_system(scatter).unwrap();
        *world.get::<Number>(entities[9]).unwrap()
    };
    assert_eq!(game(0), game(7));
}

#[test]
fn the_fixed_steps_of_one_frame_differ() {
    let mut world = logging(World::new());
    world.time_mut().set_delta(Duration::from_millis(30));
    world.time_mut().set_fixed_delta(Duration::from_millis(10));
    run(Schedule::new().add(roll.in_group::<FixedStep>()), &mut world, 1);
    assert_distinct(log(&world), 3);
}

#[test]
fn instances_parameters_and_lone_runs_all_differ() {
    #[system]
    fn two(mut first: Rng, mut second: Rng, world: &mut World) {
        world.resource_mut::<Log>().unwrap().0.extend([first.u64(), second.u64()]);
    }
    let mut world = logging(World::new());
    run(Schedule::new().add((roll, roll.named("again"), two)), &mut world, 2);
    world.run_system(roll).and(world.run_system(roll)).unwrap();
    assert_distinct(log(&world), 10);
}

#[test]
fn a_new_seed_holds_from_the_next_run() {
    let game = |first_seed, second_seed| {
        let (mut world, mut schedule) = (logging(World::new()), Schedule::new());
        schedule.add(roll);
        for seed in [first_seed, second_seed] {
            world.set_seed(seed);
            schedule.run(&mut world).unwrap();
        }
        log(&world).to_vec()
    };
    let (changed, constant) = (game(1, 2), game(2, 2));
    assert!(changed[0] != constant[0] && changed[1] == constant[1]);
}

#[test]
fn the_first_draws_of_neighbouring_entities_are_even_and_unrelated() {
    let mut world = World::new();
    spawn_numbers(&mut world, 25_601);
    world.run_system(scatter).unwrap();
    let nibbles: Vec<usize> = world.query::<&Number>().iter().map(|number| number.0 as usize >> 28).collect();
    let mut pairs = [0.0f64; 256];
    nibbles.windows(2).for_each(|pair| pairs[pair[0] * 16 + pair[1]] += 1.0);
    let chi_squared: f64 = pairs.iter().map(|count| (count - 100.0).powi(2) / 100.0).sum();
    assert!((170.0..340.0).contains(&chi_squared), "{chi_squared}");
}

#[test]
fn a_range_gives_all_its_numbers_and_no_other() {
    let mut rng = Rng::new(0);
    assert_eq!((0..100).map(|_| rng.range(-2..2)).collect::<HashSet<i32>>(), [-2, -1, 0, 1].into());
    assert_eq!((0..9000).map(|_| rng.range(i8::MIN..=i8::MAX)).collect::<HashSet<_>>().len(), 256);
    assert_eq!(rng.clone().range(0..=u64::MAX), rng.u64());
    assert!((0..100).all(|_| rng.range(1.0..1.0f32.next_up()) == 1.0));
    assert_eq!((rng.pick::<u8>(&[]), rng.pick(&[4])), (None, Some(&4)));
}

#[test]
#[should_panic(expected = "cannot draw a number from 3..3")]
fn an_empty_range_is_named() {
    Rng::new(0).range(3..3);
}

#[test]
#[should_panic(expected = "cannot draw a number from 0.0..NaN")]
fn a_range_without_a_width_is_named() {
    Rng::new(0).range(0.0..f32::NAN);
}

#[test]
fn it_is_a_generator_for_rand() {
    let (mut bytes, mut same) = ([0; 11], Rng::new(8));
    rand_core::Rng::fill_bytes(&mut Rng::new(8), &mut bytes);
    assert_eq!(bytes, [same.u64().to_le_bytes(), same.u64().to_le_bytes()].concat()[..11]);
}

#[test]
fn one_function_draws_other_numbers_as_a_system_and_as_each_entry() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(Log(Vec::new()));
    schedule.add_state(1_u8).on_enter(1_u8, roll).on_enter(2_u8, roll).add(roll).run(&mut world).unwrap();
    world.resource_mut::<ecs_core::state::State<u8>>().unwrap().set(2);
    schedule.run(&mut world).unwrap();
    assert_eq!(HashSet::<_>::from_iter(&world.resource::<Log>().unwrap().0).len(), 4);
}

#[test]
fn used_schedule_draws_the_same_on_a_new_world_and_goes_on_in_the_old() {
    let (mut worlds, mut schedule) = ([World::new(), World::new()], Schedule::new());
    worlds.iter_mut().for_each(|world| world.insert_resource(Log(Vec::new())));
    schedule.add(roll);
    [0, 0, 1, 0, 1, 1].into_iter().for_each(|index| schedule.run(&mut worlds[index]).unwrap());
    let [first, second] = worlds.each_ref().map(|world| &world.resource::<Log>().unwrap().0);
    assert_eq!((first, HashSet::<_>::from_iter(first).len()), (second, 3));
}

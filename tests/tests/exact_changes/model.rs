//! A random game that changes its components in every way, while the systems of `naive` check what they are told.

use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_tests::Log;
use serde::{Deserialize, Serialize};

use crate::FORMATS;
use crate::naive::{
    Histories, History, Known, Watched, assert_index, check_changes, check_filters, check_index, check_lone_filters,
    look,
};
use crate::rig::{Red, Rig};

const SEEDS: u64 = 2;
const STEPS: u64 = 40;

macro_rules! watched {
    ($($(#[$option:meta])* $name:ident = $kind:literal),*) => {$(
        #[derive(Component, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        $(#[$option])*
        struct $name(u32);

        impl Watched for $name {
            const KIND: usize = $kind;

            fn new(number: u32) -> Self {
                Self(number)
            }

            fn number(&self) -> u32 {
                self.0
            }
        }
    )*};
}

watched!(
    Plain = 0,
    #[component(enableable)]
    Switched = 1,
    #[component(shared)]
    Shared = 2,
    #[component(cleanup)]
    Kept = 3
);

/// Its hooks change a watched component.
#[derive(Component, Clone, Serialize, Deserialize)]
#[component(on_add = curse, on_remove = lift)]
struct Cursed;

fn curse(mut hook: Hook) {
    let entity = hook.entity();
    hook.queue(move |world| _ = world.insert(entity, Plain(5)));
}

fn lift(mut hook: Hook) {
    let entity = hook.entity();
    hook.queue(move |world| _ = world.remove::<Switched>(entity));
}

/// Decides all that happens in one step.
#[derive(Resource, Clone, Serialize, Deserialize)]
struct Input(u64);

fn types() -> SaveTypes {
    SaveTypes::new()
        .component::<Plain>("plain")
        .component::<Switched>("switched")
        .component::<Shared>("shared")
        .component::<Kept>("kept")
        .component::<Cursed>("cursed")
        .component::<Red>("red")
        .resource::<Input>("input")
        .resource::<Histories>("histories")
        .local::<Known>("known")
        .local::<History>("history")
}

/// A change that the entity cannot take is refused, which is one more case.
fn change_directly<T: Watched>(world: &mut World, rng: &mut Rng) {
    let all: Vec<_> = world.query_filtered::<Entity, Allow<Disabled>>().iter().collect();
    let value = T::new(rng.range(0..6));
    let Some(&one) = rng.pick(&all).filter(|_| all.len() > 20) else {
        // More than a chunk, in one table.
        world.spawn_batch((0..rng.range(130..400)).map(|row| (Plain(row % 3), Switched(row % 4))));
        return;
    };
    let some: Vec<_> = all.iter().copied().skip(rng.range(0..all.len())).step_by(rng.range(1..9)).take(12).collect();
    match rng.range(0..26) {
        0 => _ = world.spawn(value),
        1 => _ = world.spawn_batch((0..rng.range(0..30)).map(|row| (Plain(row % 6), Switched(0)))),
        2 => _ = world.insert(one, value),
        3 => _ = world.remove::<T>(one),
        4 => _ = world.despawn(one),
        5 => _ = world.insert_batch(some.iter().map(|&entity| (entity, value.clone()))),
        6 => _ = world.remove_batch::<T>(some),
        7 => _ = world.despawn_batch(some),
        8 => _ = world.insert_batch(some.iter().map(|&entity| (entity, Red))),
        9 => _ = world.insert_matching::<With<Red>>(value),
        10 => _ = world.remove_matching::<With<Red>, T>(),
        11 => _ = world.remove_matching::<(), Red>(),
        12 => _ = world.despawn_matching::<(With<Red>, With<T>)>(),
        13 => _ = world.insert_batch(some.iter().map(|&entity| (entity, Disabled))),
        14 => _ = world.remove_matching::<With<Disabled>, Disabled>(),
        15 | 16 => some.iter().for_each(|&entity| _ = world.set_enabled::<Switched>(entity, rng.range(0..2) == 0)),
        17 => some.iter().for_each(|&entity| world.get_mut::<Plain>(entity).into_iter().for_each(|old| old.0 ^= 2)),
        18 => some.iter().for_each(|&entity| world.get_mut::<Switched>(entity).into_iter().for_each(|old| old.0 ^= 1)),
        19 => _ = world.insert(one, Cursed),
        20 => _ = world.remove_matching::<(), Cursed>(),
        21 => {
            let prefab = world.spawn((Prefab, value));
            world.instantiate(prefab).unwrap();
        }
        22 => {
            let alive: Vec<_> = some.into_iter().filter(|&entity| !world.has::<Despawned>(entity)).collect();
            let save = world.save_entities(&alive, &types(), Format::Binary).unwrap();
            world.load_entities(&types(), &save).unwrap();
        }
        23 => world.shrink_to_fit(),
        24 if rng.range(0..4) == 0 => world.clear(),
        _ => assert_index::<T>(&world.index(), &world.query()),
    }
}

#[system]
fn change_by_commands(all: Query<Entity>, input: Res<Input>, mut commands: Commands) {
    let (all, mut rng) = (all.iter().collect::<Vec<_>>(), Rng::new(input.0).fork(1));
    for _ in 0..rng.range(0..6) {
        let (Some(&entity), number) = (rng.pick(&all), rng.range(0..6)) else { return };
        match rng.range(0..7) {
            0 => _ = commands.spawn((Plain(number), Switched(number))),
            1 => commands.insert(entity, (Plain(number), Shared(number))),
            2 => commands.insert(entity, Kept(number)),
            3 => commands.remove::<(Plain, Red)>(entity),
            4 => commands.despawn(entity),
            5 => commands.insert(entity, Disabled),
            _ => commands.remove_matching::<With<Despawned>, Kept>(),
        }
    }
}

/// Takes every row as `&mut`, and changes few.
#[system(for_each, filter = Present<Switched>, run_if = now_and_then::<2>)]
fn stir(entity: Entity, plain: &mut Plain, mut switch: EnabledMut<Switched>, input: Res<Input>) {
    match Rng::new(input.0).fork(entity.to_bits()).range(0..40) {
        0 => plain.0 = (plain.0 + 1) % 6,
        1 => switch.set(plain.0 < 3),
        _ => {}
    }
}

/// Writes what it watches.
#[system(for_each, filter = Changed<Plain>)]
fn settle(entity: Entity, plain: &mut Plain, log: Res<Log>) {
    if plain.0 >= 4 {
        plain.0 -= 1;
        log.push(format!("settled{entity}"));
    }
}

fn now_and_then<const SALT: u64>(input: Res<Input>) -> bool {
    Rng::new(input.0).fork(SALT).range(0..3) == 0
}

struct Game {
    rig: Rig,
    /// It is given to no snapshot and no save.
    view: Schedule,
}

impl Game {
    fn new(threads: usize) -> Self {
        let mut game = Self { rig: Rig::on_threads(threads, (change_by_commands, stir)), view: Schedule::new() };
        game.rig.world.insert_resource(Histories::default());
        game.watch::<Plain>();
        game.watch::<Switched>();
        game.watch::<Shared>();
        game.watch::<Kept>();
        game.rig.schedule.add((settle, look::<Plain>().named("look again")));
        game
    }

    fn watch<T: Watched>(&mut self) {
        let rare_filters = check_filters::<T>().named(format!("rare {}", T::KIND)).run_if(now_and_then::<3>);
        let (changes, index) = (check_changes::<T>().run_if(now_and_then::<4>), check_index::<T>());
        self.rig.schedule.add((look::<T>(), rare_filters, check_filters::<T>(), changes, index));
        self.view.add((check_lone_filters::<T>(), check_changes::<T>()));
    }

    /// Gives all that the systems were told. Those that run side by side log in any order.
    fn step(&mut self, input: u64) -> Vec<String> {
        let (world, mut rng) = (&mut self.rig.world, Rng::new(input));
        world.insert_resource(Input(input));
        let ways =
            [change_directly::<Plain>, change_directly::<Switched>, change_directly::<Shared>, change_directly::<Kept>];
        (0..rng.range(0..7)).for_each(|_| rng.pick(&ways).unwrap()(world, &mut rng));
        let mut told: Vec<_> = self.rig.frame().replace(", ", ",").split(' ').map(String::from).collect();
        told.sort_unstable();
        told
    }

    fn draw(&mut self) {
        self.view.run(&mut self.rig.world).unwrap();
        self.rig.log.take();
    }

    fn save(&mut self, format: Format) -> Vec<u8> {
        self.rig.world.save(&mut self.rig.schedule, &types(), format).unwrap()
    }

    /// The checksum, and a save, which also holds what the watches remember.
    fn outcome(&mut self) -> (u64, serde_json::Value) {
        let save: serde_json::Value = serde_json::from_slice(&self.save(Format::Json)).unwrap();
        (self.rig.world.checksum().unwrap(), save)
    }

    /// Goes astray, and comes back by a snapshot or a save, perhaps in a new world.
    fn interrupt(&mut self, threads: usize, has_view: bool, rng: &mut Rng) {
        let save = (rng.range(0..2) == 0).then(|| self.save(*rng.pick(&FORMATS).unwrap()));
        let snapshot = save.is_none().then(|| self.rig.world.snapshot(&mut self.rig.schedule).unwrap());
        (0..rng.range(0..3)).for_each(|_| _ = self.step(rng.u64()));
        if rng.range(0..4) == 0 {
            *self = Self::new(threads);
        } else if has_view {
            self.draw();
        }
        let Rig { world, schedule, .. } = &mut self.rig;
        match snapshot {
            Some(snapshot) => world.restore(schedule, &snapshot).unwrap(),
            None => world.load(schedule, &types(), &save.unwrap()).unwrap(),
        }
    }
}

#[test]
fn watches_agree_with_a_naive_diff_whatever_the_threads_the_rollbacks_and_the_view() {
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let inputs = (0..STEPS).map(|step| Rng::new(seed).fork(step).u64());
        let mut steady = Game::new(1);
        let told: Vec<_> = inputs.clone().map(|input| steady.step(input)).collect();
        for (threads, has_view) in [(4, false), (1, true)] {
            let (mut game, mut rng) = (Game::new(threads), Rng::new(seed).fork(STEPS + threads as u64));
            for (step, input) in inputs.clone().enumerate() {
                if rng.range(0..5) == 0 {
                    game.interrupt(threads, has_view, &mut rng);
                }
                if has_view && rng.range(0..3) == 0 {
                    game.draw();
                }
                assert_eq!(game.step(input), told[step], "step {step} on {threads} threads");
            }
            // A view's frames count as ticks.
            assert!(has_view || game.outcome() == steady.outcome(), "the outcomes differ");
        }
    }
}

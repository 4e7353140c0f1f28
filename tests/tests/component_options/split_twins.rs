//! One random game, compiled with `#[component(split)]` and without. Nothing may tell the two apart.

use ecs_core::change::{Changes, Index, IndexKey};
use ecs_core::prelude::*;
use ecs_core::save::SaveTypes;
use ecs_tests::{Log, forced_world};
use serde::{Deserialize, Serialize};

use crate::{FORMATS, order};

const STEPS: u64 = 40;

/// An id with an alignment of 4, which `Entity` has not.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Entity", into = "Entity")]
struct Id([u32; 2]);

impl From<Entity> for Id {
    fn from(entity: Entity) -> Self {
        Self([entity.to_bits() as u32, (entity.to_bits() >> 32) as u32])
    }
}

impl From<Id> for Entity {
    fn from(Id([low, high]): Id) -> Self {
        Self::from_bits(u64::from(high) << 32 | u64::from(low)).unwrap()
    }
}

impl MapEntities for Id {
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        *self = map((*self).into()).into();
    }
}

/// Gives all that the game showed after each step. Each use is a block of one function, so its types have the same paths.
macro_rules! game {
    ($(#[$storage:meta])?) => {{
        #[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        $(#[$storage])?
        struct Body { position: [f32; 3], speed: f32 }

        /// It has padding.
        #[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[component(enableable, on_add = note_mood, on_remove = note_mood)]
        $(#[$storage])?
        struct Mood { is_angry: bool, level: u32, rank: u16 }

        #[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[require(Mood)]
        #[write_group(Body)]
        $(#[$storage])?
        struct Follows(Id);

        #[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[component(cleanup)]
        $(#[$storage])?
        struct Colour([u8; 4]);

        #[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
        struct Label(String);

        #[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        struct Mass(f32);

        #[derive(Component, Clone, Debug, Serialize, Deserialize)]
        #[component(sparse)]
        struct Marked;

        #[derive(QueryData)]
        #[query_data(mutable)]
        struct Mover<'w> { body: &'w mut Body, mass: Option<&'w Mass> }

        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        struct ByLevel(u32);

        impl IndexKey for ByLevel {
            type Component = Mood;

            fn key(mood: &Mood) -> Self {
                Self(mood.level % 7)
            }
        }

        fn note_mood(hook: Hook) {
            let mood = hook.world().read::<Mood>(hook.entity());
            hook.world().resource::<Log>().unwrap().push(format!("hook{mood:?}"));
        }

        #[system(for_each, filter = FilterWriteGroup)]
        fn drift(mover: Mover) {
            mover.body.position[0] += mover.body.speed / mover.mass.map_or(1.0, |mass| mass.0);
        }

        #[system(for_each)]
        fn weigh(mass: &mut Mass, body: &Body, colour: Option<&mut Colour>) {
            if body.position[0] > 5.0 {
                mass.0 += 0.5;
            }
            colour.into_iter().for_each(|colour| colour.0[2] = colour.0[2].wrapping_add(3));
        }

        #[system(for_each)]
        fn brood(mood: &mut Mood, body: Option<&Body>) {
            mood.is_angry = body.is_some_and(|body| body.speed > 1.0);
            mood.level += u32::from(mood.is_angry);
        }

        #[system(for_each, filter = With<Marked>)]
        fn slow(body: &mut Body) {
            body.speed *= 0.5;
        }

        #[system(for_each)]
        fn follow(body: &mut Body, follows: &Follows, leaders: Query<Copied<Body>, Absent<Follows>>) {
            body.position[1] = leaders.get(follows.0.into()).map_or(-1.0, |leader| leader.position[0]);
        }

        #[system]
        fn breed(mut moods: Query<(Entity, CopiedMut<Mood>, Option<CopiedMut<Body>>)>, mut commands: Commands) {
            for (entity, mut mood, body) in moods.iter_mut().step_by(97).take(3) {
                mood.rank += 1;
                body.into_iter().for_each(|mut body| body.position[2] += 1.0);
                let leader = commands.spawn(Body { position: [0.0; 3], speed: 2.0 });
                commands.spawn((Follows(Entity::from(leader).into()), Body { position: [1.0; 3], speed: 0.0 }));
                commands.edit(entity, |mood: &mut Mood| mood.level += 10);
            }
        }

        #[system]
        fn watch(changed: Query<(Entity, Copied<Mood>), Changed<Mood>>, bodies: Changes<Body>, levels: Index<ByLevel>, log: Res<Log>) {
            log.push(format!("{:?}{:?}", Vec::from_iter(&changed), Vec::from_iter(bodies.read())));
            log.push(format!("{:?}", Vec::from_iter(levels.get(&ByLevel(3)))));
        }

        let change = |world: &mut World, types: &SaveTypes, rng: &mut Rng| {
            let (all, number) = (order(world), rng.range(0..4_u32));
            let body = move |index: u32| Body { position: [index as f32, 1.0, 2.0], speed: (index % 3 + number) as f32 };
            let (mood, count) = (Mood { is_angry: false, level: number, rank: 7 }, *rng.pick(&[1, 5, 130, 300]).unwrap());
            let chosen: Vec<_> = all.iter().copied().skip(rng.range(0..all.len() + 1)).step_by(rng.range(1..5)).take(count as usize).collect();
            let mut each = |change: &mut dyn FnMut(&mut World, Entity) -> String| Vec::from_iter(chosen.iter().map(|&one| change(world, one))).concat();
            match rng.range(0..18) {
                0 => each(&mut |world, one| format!("{}", world.insert(one, (body(9), Label("x".into()))).is_ok())),
                1 => each(&mut |world, one| format!("{}", world.insert(one, (mood, Marked, Colour([1, 2, 3, 4]))).is_ok())),
                2 => each(&mut |world, one| format!("{}", world.insert(one, Follows(all[0].into())).is_ok())),
                3 => each(&mut |world, one| format!("{:?}", world.remove::<(Body, Mass)>(one).ok())),
                4 => each(&mut |world, one| format!("{:?}", world.remove::<Colour>(one).ok())),
                5 => each(&mut |world, one| format!("{}", world.despawn(one).is_ok())),
                6 => each(&mut |world, one| format!("{}", world.write(one, body(4)).is_ok())),
                7 => each(&mut |world, one| format!("{}", world.set_enabled::<Mood>(one, number == 0).is_ok())),
                8 => each(&mut |world, one| format!("{:?}", world.instantiate(one).ok())),
                9 => format!("{:?}", world.spawn_batch((0..count).map(|index| (body(index), Mass(2.0), mood)))),
                10 => format!("{:?}", world.spawn_batch((0..count).map(|index| (Follows(Entity::DANGLING.into()), body(index))))),
                11 => format!("{:?}", Vec::from_iter((0..count).map(|index| world.spawn((Label("y".into()), body(index)))))),
                12 => format!("{:?}", world.insert_matching::<With<Body>>(Mass(1.0))),
                13 => format!("{:?}", world.insert_matching::<With<Mass>>(body(1))),
                14 => format!("{:?}", world.remove_matching::<With<Label>, (Label, Mass)>()),
                15 => format!("{:?}", world.shrink_to_fit()),
                16 => format!("{:?}", world.despawn_matching::<(With<Follows>, With<Mass>)>()),
                _ => {
                    let living: Vec<_> = chosen.into_iter().filter(|&one| !world.has::<Despawned>(one)).collect();
                    let save = world.save_entities(&living, types, FORMATS[number as usize % 2]).unwrap();
                    format!("{}", world.load_entities(types, &save).unwrap().len())
                }
            }
        };

        move |mut world: World, seed: u64| {
            let types = SaveTypes::new().component::<Body>("body").component::<Mood>("mood").component::<Follows>("follows");
            let types = types.component::<Colour>("colour").component::<Label>("label").component::<Mass>("mass").component::<Marked>("marked");
            let (log, mut schedule, mut rng) = (Log::of(&mut world), Schedule::new(), Rng::new(seed));
            world.leave_out_resource::<Log>();
            schedule.add((drift, weigh, brood, slow, follow, breed, watch));
            let mut shown = Vec::new();
            for step in 0..STEPS {
                let mut text = Vec::from_iter((0..3).map(|_| change(&mut world, &types, &mut rng))).concat();
                schedule.run(&mut world).unwrap();
                let saves = FORMATS.map(|format| world.save(&mut schedule, &types, format).unwrap());
                let checksum = world.checksum().unwrap();
                if step % 4 == 3 {
                    let snapshot = world.snapshot(&mut schedule).unwrap();
                    text += &change(&mut world, &types, &mut rng);
                    schedule.run(&mut world).unwrap();
                    match step / 4 % 3 {
                        2 => world.restore(&mut schedule, &snapshot).unwrap(),
                        format => world.load(&mut schedule, &types, &saves[format as usize]).unwrap(),
                    }
                    assert_eq!(world.checksum().unwrap(), checksum);
                }
                text += &order(&world).last().map(|&last| world.entity_info(last).unwrap().to_string()).unwrap_or_default();
                shown.push((checksum, text, log.take(), saves));
            }
            (ComponentInfo::of::<Body>().is_split(), world.len(), shown)
        }
    }};
}

#[test]
fn splitting_changes_no_value_checksum_or_save() {
    let (ordinary, split) = (game!(), game!(#[component(split)]));
    for seed in 0..2 {
        let (is_split, entities, expected) = ordinary(World::with_threads(1), seed);
        assert!(!is_split && entities > 500);
        let mut shuffled = forced_world(3);
        shuffled.options_mut().shuffle = Some(seed);
        for world in [World::with_threads(1), shuffled] {
            let (is_split, _, shown) = split(world, seed);
            assert!(is_split);
            assert_eq!(shown.iter().zip(&expected).position(|(ours, theirs)| ours != theirs), None, "seed {seed}");
        }
    }
}

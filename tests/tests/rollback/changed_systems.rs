//! The state of systems follows them through a refactor, or the load is refused with a cure.

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use serde::{Deserialize, Serialize};

use crate::assert_error;

#[derive(Resource, Default, Serialize, Deserialize)]
struct Seen(Vec<u64>);

#[derive(Event, Serialize, Deserialize)]
struct Reward(u64);

fn types() -> SaveTypes {
    SaveTypes::new().resource::<Seen>("seen").event::<Reward>("reward")
}

fn schedule<const N: usize>(systems: [System; N]) -> Schedule {
    let mut schedule = Schedule::new();
    systems.into_iter().for_each(|system| _ = schedule.add(system));
    schedule
}

/// After three frames. A reward is sent before them.
fn saved<const N: usize>(systems: [System; N]) -> Vec<u8> {
    let (mut world, mut schedule) = (World::with_threads(1), schedule(systems));
    world.insert_resource(Seen::default());
    world.send_event(Reward(100));
    (0..3).for_each(|_| schedule.run(&mut world).unwrap());
    world.save(&mut schedule, &types(), Format::Binary).unwrap()
}

/// What the systems note in their first frame after the load.
fn seen<const N: usize>(save: &[u8], types: SaveTypes, systems: [System; N]) -> ecs_core::Result<Vec<u64>> {
    let (mut world, mut schedule) = (World::with_threads(1), schedule(systems));
    world.load(&mut schedule, &types, save)?;
    world.insert_resource(Seen::default());
    schedule.run(&mut world).unwrap();
    Ok(world.remove_resource::<Seen>().unwrap().0)
}

#[system]
fn waves(mut frames: Local<u32>, mut wave: Local<u32>) {
    (*frames, *wave) = (*frames + 1, 7);
}

macro_rules! counter_in {
    ($($module:ident $step:literal),*) => {$(
        pub mod $module {
            use crate::changed_systems::*;

            #[system]
            pub fn count(mut total: Local<u64>, mut rewards: EventReader<Reward>, mut seen: ResMut<Seen>) {
                *total += $step + rewards.read().map(|reward| reward.0).sum::<u64>();
                seen.0.push(*total);
            }
        }
    )*};
}
counter_in!(audio 1, menu 10, other 1);

mod moved {
    counter_in!(audio 1, menu 10);
}

#[test]
fn a_local_goes_by_the_name_of_its_parameter() {
    #[system]
    fn reordered(new: Local<u32>, (wave, _frames): (Local<u64>, Local<u32>), mut seen: ResMut<Seen>) {
        seen.0.extend([(*new).into(), *wave, (*_frames).into()]);
    }
    let save = saved([waves().named("waves")]);
    assert_eq!(seen(&save, types(), [reordered().named("waves")]).unwrap(), [0, 7, 3]);
}

#[test]
fn a_local_that_nothing_claims_is_an_error_with_cures() {
    #[system]
    fn fewer(wave: Local<u32>, mut seen: ResMut<Seen>) {
        seen.0.push((*wave).into());
    }
    #[system]
    fn narrower(_frames: Local<bool>, _wave: Local<u32>) {}

    let (save, fewer) = (saved([waves().named("waves")]), || [fewer().named("waves")]);
    assert_error(seen(&save, types(), fewer()), ErrorKind::InvalidSave, &["`frames`", "`waves`", "discard_local"]);
    assert_eq!(seen(&save, types().discard_local("waves", "frames"), fewer()).unwrap(), [7]);
    let swapped = types().discard_local("waves", "wave").rename_local("waves", "frames", "wave");
    assert_eq!(seen(&save, swapped, fewer()).unwrap(), [3]);
    assert_error(seen(&save, types(), [narrower().named("waves")]), ErrorKind::InvalidSave, &["`frames`", "bool"]);

    assert_error(seen(&save, types(), []), ErrorKind::InvalidSave, &["`waves`", "rename_system", "discard_system"]);
    assert_eq!(seen(&save, types().discard_system("waves"), []).unwrap(), [0; 0]);
}

#[test]
fn locals_in_a_derived_parameter_go_by_their_fields() {
    #[derive(SystemParam)]
    struct Clock<'w> {
        ticks: Local<'w, u64>,
    }
    #[system]
    fn old(mut slow: Clock, mut fast: Clock) {
        (*slow.ticks, *fast.ticks) = (1, 2);
    }
    #[system]
    fn new(fast: Clock, ticks: Local<u64>, slow: Clock, mut seen: ResMut<Seen>) {
        seen.0.extend([*slow.ticks, *fast.ticks, *ticks]);
    }
    assert_eq!(seen(&saved([old().named("it")]), types(), [new().named("it")]).unwrap(), [1, 2, 0]);
}

#[test]
fn a_moved_system_is_found_unless_its_name_is_ambiguous() {
    assert_eq!(seen(&saved([audio::count()]), types(), [other::count()]).unwrap(), [104]);
    let save = saved([audio::count(), menu::count()]);
    assert_eq!(seen(&save, types(), [moved::menu::count(), moved::audio::count()]).unwrap(), [140, 104]);
    assert_error(seen(&save, types(), [other::count()]), ErrorKind::InvalidSave, &["audio::count", "rename_system"]);
}

#[test]
fn a_renamed_reader_neither_repeats_nor_loses_events() {
    #[system]
    fn pay(mut rewards: EventReader<Reward>, mut seen: ResMut<Seen>) {
        seen.0.extend(rewards.read().map(|reward| reward.0));
    }
    #[system]
    fn earn(time: Time, mut rewards: EventWriter<Reward>) {
        rewards.send(Reward(time.tick()));
    }
    assert_eq!(seen(&saved([pay().named("old")]), types(), [pay()]).unwrap(), [0; 0]);

    let save = saved([pay().named("old"), earn()]);
    assert_eq!(seen(&save, types(), [earn()]).unwrap(), [0; 0]);
    assert_error(seen(&save, types(), [pay().named("new")]), ErrorKind::InvalidSave, &["`old`", "`new`", "\"reward\""]);
    assert_eq!(seen(&save, types().rename_system("old", "new"), [pay().named("new")]).unwrap(), [3]);
}

#[test]
fn conditions_keep_their_own_locals_in_another_order() {
    fn by_one(mut total: Local<u64>) -> bool {
        *total += 1;
        *total <= 4
    }
    fn by_ten(mut total: Local<u64>) -> bool {
        *total += 10;
        total.is_multiple_of(10)
    }
    let save = saved([audio::count().run_if(by_one).run_if(by_ten)]);
    assert_eq!(seen(&save, types(), [audio::count().run_if(by_ten).run_if(by_one)]).unwrap(), [104]);
    assert_error(seen(&save, types(), [audio::count().run_if(by_ten)]), ErrorKind::InvalidSave, &["a condition of"]);
}

#[test]
fn schedules_in_another_order_are_matched() {
    let both = || [schedule([audio::count(), waves()]), schedule([audio::count(), menu::count()])];
    let (mut world, [mut game, mut view]) = (World::with_threads(1), both());
    world.insert_resource(Seen::default());
    (0..3).for_each(|_| game.run(&mut world).unwrap());
    view.run(&mut world).unwrap();
    let save = world.save([&mut game, &mut view], &types(), Format::Json).unwrap();

    let [mut game, mut view] = both();
    world.load([&mut view, &mut game], &types(), &save).unwrap();
    world.insert_resource(Seen::default());
    game.run(&mut world).unwrap();
    view.run(&mut world).unwrap();
    assert_eq!(world.resource::<Seen>().unwrap().0, [4, 2, 20]);
}

#[test]
fn a_rule_to_discard_spares_what_the_program_saves_today() {
    let rules = [types().discard_local("count", "total"), types().discard_system("count")];
    for types in rules {
        assert_eq!(
            seen(&saved([audio::count().named("count")]), types, [audio::count().named("count")]).unwrap(),
            [104]
        );
    }
}

#[test]
fn locals_that_share_a_name_go_by_type() {
    #[system]
    fn old(mut both: (Local<u32>, Local<u64>)) {
        (*both.0, *both.1) = (1, 2);
    }
    #[system]
    fn new(both: (Local<u64>, Local<u32>), mut seen: ResMut<Seen>) {
        seen.0.extend([*both.0, (*both.1).into()]);
    }
    assert_eq!(seen(&saved([old().named("it")]), types(), [new().named("it")]).unwrap(), [2, 1]);
}

#[test]
fn a_new_closure_does_not_take_the_local_of_another() {
    let counting = || |mut total: Local<u64>| std::mem::replace(&mut *total, 1) < 2;
    let (save, more) = (saved([waves().run_if(counting())]), || [waves().run_if(counting()).run_if(counting())]);
    assert_error(seen(&save, types(), more()), ErrorKind::InvalidSave, &["a condition of", "discard_local"]);
    assert!(seen(&save, types().discard_local(waves().name(), ""), more()).is_ok());
}

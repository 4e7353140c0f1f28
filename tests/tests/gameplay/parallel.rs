use std::cell::Cell;
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ecs_core::ErrorKind;
use ecs_tests::{Rendezvous, watchdog};

use super::*;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
struct Link(Entity);

#[derive(Component)]
#[component(enableable)]
struct Awake;

#[derive(Event)]
struct Seen(u64);

fn seen(world: &World) -> Vec<u64> {
    world.events(&mut EventCursor::<Seen>::new()).read().map(|seen| seen.0).collect()
}

/// The number at the end of each link, in query order.
fn linked_numbers(world: &World) -> Vec<u32> {
    world.query::<&Link>().iter().map(|link| world.get::<Number>(link.0).expect("a link is alive").0).collect()
}

fn concat<T>(mut left: Vec<T>, right: Vec<T>) -> Vec<T> {
    left.extend(right);
    left
}

#[test]
fn a_float_sum_has_the_bits_of_its_batches_added_from_the_left() {
    let term = |number: u32| 1.0 / (number as f32 + 0.3);
    for (rows, batch) in [(10_000, 100), (100_000, 390)] {
        let sum = same_at_any_split(|mut world| {
            spawn_numbers(&mut world, rows);
            world.query::<&Number>().par_fold(|| 0.0, |sum, number| sum + term(number.0), |a, b| a + b).to_bits()
        });
        let terms: Vec<f32> = (0..rows).map(term).collect();
        assert_eq!(sum, terms.chunks(batch).map(|terms| terms.iter().sum::<f32>()).sum::<f32>().to_bits());
        assert_ne!(sum, terms.iter().sum::<f32>().to_bits(), "the order of these terms matters");
    }
}

#[test]
fn a_fold_without_rows_gives_its_start() {
    assert_eq!(World::new().query::<&Number>().par_fold(|| 7, |_, _| 0, |_, _| 0), 7);
}

#[test]
fn a_fold_may_keep_what_it_reads() {
    let mut world = World::new();
    spawn_numbers(&mut world, 100);
    let mut numbers = world.query::<&Number>();
    let all = numbers.par_fold(Vec::new, |kept, number| concat(kept, vec![number]), concat);
    assert!(all.into_iter().map(|number| number.0).eq(0..100));
}

#[test]
fn the_index_counts_matching_rows_across_tables_and_gaps() {
    let numbers = same_at_any_split(|mut world| {
        for (index, entity) in spawn_numbers(&mut world, 900).into_iter().enumerate() {
            world.insert(entity, Awake).and(world.set_enabled::<Awake>(entity, index % 3 != 0)).unwrap();
        }
        let mut awake = world.query_filtered_mut::<&mut Number, With<Awake>>();
        awake.par().enumerate().for_each(|(index, number)| number.0 = index as u32);
        awake.iter().map(|number| number.0).collect::<Vec<_>>()
    });
    assert!(numbers.into_iter().eq(0..600));
}

#[test]
fn scratch_space_lasts_for_exactly_one_batch() {
    for (asked, size) in [(0, 1), (7, 7), (usize::MAX, 500)] {
        let numbers = same_at_any_split(|mut world| {
            spawn_numbers(&mut world, 500);
            let mut numbers = world.query_mut::<&mut Number>();
            numbers.par().batch_size(asked).scratch(|| 0).enumerate().for_each(|(_, (number, earlier_rows))| {
                number.0 = *earlier_rows;
                *earlier_rows += 1;
            });
            numbers.iter().map(|number| number.0).collect::<Vec<_>>()
        });
        assert!(numbers.into_iter().eq((0..500).map(|row| row % size)));
    }
}

#[test]
fn scratch_space_lasts_for_one_batch_when_events_are_lent_after_it() {
    #[system]
    fn count(threads: Threads, mut events: EventWriter<Seen>) {
        threads.par(&[(); 100]).scratch(|| 0).with(&mut events).for_each(|((_, earlier_rows), mut events)| {
            events.send(Seen(*earlier_rows));
            *earlier_rows += 1;
        });
    }
    let sent = same_at_any_split(|mut world| world.run_system(count).map(|()| seen(&world)).unwrap());
    assert!(sent.into_iter().eq((0..100).map(|row| row % 10)));
}

#[test]
fn commands_and_events_come_in_row_order_between_those_around_the_loop() {
    #[system]
    fn record(mut numbers: Query<&Number>, mut commands: Commands, mut events: EventWriter<Seen>) {
        let note = |commands: &mut Commands, events: &mut EventWriter<Seen>, number: u64| {
            commands.queue(move |world| world.resource_mut::<Log>().unwrap().0.push(number));
            events.send(Seen(number));
        };
        note(&mut commands, &mut events, 0);
        numbers.par().with((&mut commands, &mut events)).for_each(|(number, (mut commands, mut events))| {
            note(&mut commands, &mut events, u64::from(number.0) + 1);
        });
        note(&mut commands, &mut events, 1001);
    }
    let (played, sent) = same_at_any_split(|mut world| {
        spawn_numbers(&mut world, 1000);
        world.run_system(record).unwrap();
        (log(&world).to_vec(), seen(&world))
    });
    assert!(played.into_iter().eq(0..1002) && sent.into_iter().eq(0..1002));
}

#[test]
fn placeholders_are_distinct_the_same_at_any_split_and_good_in_and_after_their_loop() {
    #[system]
    fn breed(mut numbers: Query<&Number>, mut commands: Commands, mut log: ResMut<Log>) {
        let before = commands.spawn(Number(9000)).placeholder();
        let mut children = Vec::new();
        for generation in [1000, 2000] {
            children.extend(numbers.par().with(&mut commands).fold(
                Vec::new,
                |children, (number, mut commands)| {
                    let child = commands.spawn(Number(generation + number.0)).placeholder();
                    commands.spawn_batch([Link(before), Link(child)]);
                    concat(children, vec![child])
                },
                concat,
            ));
        }
        let after = commands.spawn(Number(9001)).placeholder();
        commands.spawn_batch(children.iter().copied().chain([after]).map(Link));
        log.0.extend(children.iter().map(|child| child.to_bits()));
    }
    let (bits, links) = same_at_any_split(|mut world| {
        spawn_numbers(&mut world, 200);
        world.run_system(breed).unwrap();
        (log(&world).to_vec(), linked_numbers(&world))
    });
    assert_eq!(bits.iter().collect::<HashSet<_>>().len(), 400);
    let children = (1000..1200).chain(2000..2200);
    assert!(links.into_iter().eq(children.clone().flat_map(|child| [9000, child]).chain(children).chain([9001])));
}

#[test]
fn a_row_keeps_its_placeholders_across_a_loop_inside_it() {
    #[system(for_each, filter = Without<Marked>)]
    fn outer(own: &Number, mut others: Query<&Number, With<Marked>>, mut commands: Commands) {
        let before = commands.spawn(Number(1000 + own.0)).placeholder();
        others.par().with(&mut commands).for_each(|(other, mut commands)| {
            let child = commands.spawn(Number(2000 + other.0)).placeholder();
            commands.spawn(Link(child));
        });
        let after = commands.spawn(Number(3000 + own.0)).placeholder();
        commands.spawn_batch([Link(before), Link(after)]);
    }
    let links = same_at_any_split(|mut world| {
        spawn_numbers(&mut world, 60);
        world.run_system(outer).unwrap();
        linked_numbers(&world)
    });
    assert!(links.into_iter().eq((0..20).flat_map(|own| (2020..2060).chain([1000 + own, 3000 + own]))));
}

#[test]
fn a_loop_that_panics_records_nothing() {
    #[system]
    fn survive(mut numbers: Query<&Number>, mut events: EventWriter<Seen>) {
        let rows = numbers.par().with(&mut events);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            rows.for_each(|(number, mut events)| {
                events.send(Seen(0));
                assert_ne!(number.0, 70);
            });
        }));
        events.send(Seen(1 + u64::from(outcome.is_err())));
    }
    let sent = same_at_any_split(|mut world| {
        spawn_numbers(&mut world, 100);
        world.run_system(survive).unwrap();
        seen(&world)
    });
    assert_eq!(sent, [2]);
}

#[test]
fn a_loop_marks_what_it_writes_as_changed() {
    let mut world = World::new();
    spawn_numbers(&mut world, 30);
    let before = world.mark_version();
    world.query_filtered_mut::<&mut Number, With<Marked>>().par().for_each(|number| number.0 += 1);
    assert_eq!(world.query_filtered::<(), ChunkChanged<Number>>().changed_since(before).count(), 20);
}

#[test]
fn a_loop_over_a_slice_runs_on_the_worlds_threads() {
    #[system]
    fn square(threads: Threads, meeting: Res<Rendezvous>, mut log: ResMut<Log>) {
        threads.par_mut(&mut log.0).enumerate().for_each(|(index, number)| {
            meeting.meet();
            *number = (index * index) as u64;
        });
    }
    let mut world = World::with_threads(3);
    world.insert_resource(Log(vec![0; 100]));
    world.insert_resource(Rendezvous::new(3));
    world.run_system(square).unwrap();
    assert!(log(&world).iter().copied().eq((0..100).map(|index| index * index)));

    let meeting = Rendezvous::new(3);
    world.threads().par(log(&world)).for_each(|_| meeting.meet());
    assert_eq!(meeting.threads(), 3);
}

#[test]
fn items_that_are_written_need_not_be_sync() {
    let mut cells = vec![Cell::new(1); 50];
    World::with_threads(2).threads().par_mut(&mut cells).for_each(|cell| cell.set(2));
    assert_eq!(cells, vec![Cell::new(2); 50]);
}

#[test]
fn threads_cannot_stand_beside_the_whole_world() {
    type Whole<'w> = &'w mut World;
    #[system]
    fn greedy(_world: Whole, _threads: Threads) {}

    assert_eq!(World::new().run_system(greedy).unwrap_err().kind(), ErrorKind::Conflict);
}

#[test]
fn nested_loops_with_scratch_and_commands_finish_in_many_systems_at_once() {
    #[system]
    fn busy(mut numbers: Query<&Number>, threads: Threads, mut commands: Commands) {
        numbers.par().scratch(Vec::new).with(&mut commands).for_each(|((number, terms), mut commands)| {
            terms.clear();
            terms.extend(0..u64::from(number.0));
            let sum = threads.par(terms).fold(|| 0, |sum, term| sum + term, |a, b| a + b);
            commands.queue(move |world| world.resource_mut::<Log>().unwrap().0.push(sum));
        });
    }
    let sums = watchdog(|| {
        same_at_any_split(|mut world| {
            let mut schedule = Schedule::new();
            (0..10).for_each(|copy| _ = schedule.add(busy.named(format!("busy {copy}"))));
            spawn_numbers(&mut world, 20);
            run(&mut schedule, &mut world, 3);
            log(&world).to_vec()
        })
    });
    assert!(sums.into_iter().eq((0..600).map(|row| (0..row % 20).sum::<u64>())));
}

#[test]
fn par_for_each_can_give_each_of_a_few_heavy_rows_its_own_thread() {
    #[derive(Component)]
    struct Heavy;

    let (mut world, started) = (World::with_threads(4), std::sync::Mutex::new(0));
    let arrival = std::sync::Condvar::new();
    world.spawn_batch([Heavy, Heavy, Heavy, Heavy]);
    world.query::<&Heavy>().par_for_each(|_| {
        *started.lock().unwrap() += 1;
        arrival.notify_all();
        let patience = std::time::Duration::from_secs(60);
        let (count, _) = arrival.wait_timeout_while(started.lock().unwrap(), patience, |count| *count < 4).unwrap();
        assert_eq!(*count, 4);
    });
}

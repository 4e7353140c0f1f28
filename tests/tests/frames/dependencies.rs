//! Who waits for whom. Each case checks the graph, and then that real threads do what it says.

use ecs_core::prelude::*;
use ecs_core::{QueryData, QueryFilter, Result};
use ecs_tests::{Log, Rendezvous, forced_world};

#[derive(Component)]
struct A;
#[derive(Component)]
struct B;
#[derive(Component)]
struct C;
#[derive(Component)]
struct D;

/// The two jobs that are to meet in this frame.
#[derive(Resource)]
struct Meeting([usize; 2], Rendezvous, Log);

impl Meeting {
    fn attend(&self, job: usize) {
        if self.0.contains(&job) {
            self.1.meet();
        }
        self.2.push(job);
    }
}

#[system]
fn job<const N: usize, Data: QueryData + 'static, Filter: QueryFilter + 'static>(
    _query: Query<Data, Filter>,
    meeting: Res<Meeting>,
) {
    meeting.attend(N);
}

const WITNESS: usize = 99;

/// Runs a frame in which two jobs must meet, and returns the order in which all of them ended.
fn meet(world: &mut World, schedule: &mut Schedule, pair: [usize; 2]) -> Vec<usize> {
    let log = Log::default();
    world.insert_resource(Meeting(pair, Rendezvous::new(2), log.clone()));
    schedule.run(world).unwrap();
    log.take().split(' ').map(|job| job.parse().unwrap()).collect()
}

/// `waits` has each pair of a later and an earlier job that must not overlap. All other pairs must be able to.
fn check(mut world: World, jobs: &[fn() -> System], waits: &[(usize, usize)]) {
    let mut schedule = Schedule::new();
    jobs.iter().for_each(|job| _ = schedule.add(job));
    let graph = schedule.add(job::<WITNESS, (), ()>).graph(&mut world).unwrap();
    for (later, earlier) in (0..jobs.len()).flat_map(|later| (0..later).map(move |earlier| (later, earlier))) {
        let must_wait = waits.contains(&(later, earlier));
        assert_eq!(graph.waits_for(jobs[later], jobs[earlier]), must_wait, "{later} after {earlier}");
        assert_eq!(graph.explain(jobs[later], jobs[earlier]).is_some(), must_wait);
        assert!(!graph.waits_for(jobs[earlier], jobs[later]));
        // The earlier job holds one of the two threads until the other has come to the witness. That was queued
        // last, so the later job would have ended by then if it were free to start.
        let ended = meet(&mut world, &mut schedule, [earlier, if must_wait { WITNESS } else { later }]);
        let place = |job: usize| ended.iter().position(|&ended| ended == job).unwrap();
        assert!(waits.iter().all(|&(later, earlier)| place(earlier) < place(later)), "ended as {ended:?}");
    }
}

macro_rules! cases {
    ($($name:ident $entities:tt: $($n:literal $data:ty $(where $filter:ty)?),+ => $waits:expr;)+) => {$(
        #[test]
        fn $name() {
            let mut world = forced_world(2);
            cases!(@spawn world $entities);
            check(world, &[$(job::<$n, $data, ($($filter,)?)>),+], &$waits);
        }
    )+};
    (@spawn $world:ident [$($bundle:expr),+]) => { $($world.spawn($bundle);)+ };
}

const ALL: (A, B, C, D) = (A, B, C, D);

cases! {
    reader_waits_for_a_writer [ALL]: 0 &mut A, 1 &A => [(1, 0)];
    writer_waits_for_a_reader [ALL]: 0 &A, 1 &mut A => [(1, 0)];
    writer_waits_for_a_writer [ALL]: 0 &mut A, 1 &mut A => [(1, 0)];
    readers_overlap [ALL]: 0 &A, 1 &A => [];
    readers_overlap_behind_a_writer [ALL]: 0 &mut A, 1 &A, 2 &A => [(1, 0), (2, 0)];
    writer_waits_for_all_readers [ALL]: 0 &A, 1 &A, 2 &A, 3 &mut A => [(3, 0), (3, 1), (3, 2)];
    shared_input_orders_nothing [ALL]: 0 (&A, &mut B), 1 (&A, &mut C) => [];
    swapped_input_and_output_are_ordered [ALL]: 0 (&A, &mut B), 1 (&B, &mut A) => [(1, 0)];
    waits_pass_through_others [ALL]: 0 &mut A, 1 (&A, &mut B), 2 &B => [(1, 0), (2, 0), (2, 1)];
    separate_chains_overlap [ALL]: 0 &mut A, 1 &mut B, 2 (&A, &mut C), 3 (&B, &mut D) => [(2, 0), (3, 1)];
    reading_and_writing_is_writing [ALL]: 0 &A, 1 &mut A where ChunkChanged<A>, 2 &A => [(1, 0), (2, 0), (2, 1)];
    job_without_data_waits_for_nothing [ALL]: 0 &mut A, 1 (), 2 &A => [(2, 0)];
    five_jobs_wait_only_where_they_conflict [ALL]: 0 &mut B, 1 (&B, &mut A), 2 &B, 3 &A, 4 &mut B
        => [(1, 0), (2, 0), (3, 0), (4, 0), (3, 1), (4, 1), (4, 2)];
    writer_waits_for_twenty_readers [ALL]:
        0 &A, 1 &A, 2 &A, 3 &A, 4 &A, 5 &A, 6 &A, 7 &A, 8 &A, 9 &A, 10 &A, 11 &A, 12 &A, 13 &A, 14 &A, 15 &A, 16 &A,
        17 &A, 18 &A, 19 &A, 20 &mut A => Vec::from_iter((0..20).map(|reader| (20, reader)));

    writers_that_a_filter_separates_overlap [A, (A, B)]: 0 &mut A where With<B>, 1 &mut A where Without<B> => [];
    writers_that_only_the_data_separates_overlap [(A, B), (A, C)]: 0 (&mut A, &B), 1 (&mut A, &C) => [];
    writers_that_a_write_group_separates_overlap [A, (A, Member)]:
        0 &mut A where FilterWriteGroup, 1 (&mut A, &Member) => [];
    third_writer_waits_for_the_first_across_one_on_another_table [(A, B), (A, C)]:
        0 (&mut A, &B), 1 (&mut A, &C), 2 (&mut A, &B) => [(2, 0)];
    wide_reader_is_remembered_past_a_narrow_writer [(A, B), (A, C)]:
        0 &A, 1 (&mut A, &B), 2 (&mut A, &C) => [(1, 0), (2, 0)];
    presence_waits_for_no_writer [ALL]: 0 &mut A, 1 Has<A> where With<A> => [];
    optional_term_conflicts_only_where_it_is_present [(A, B), C]:
        0 &mut A, 1 (&C, Option<&A>), 2 (&B, Option<&A>) => [(2, 0)];
    change_filter_reads_its_column [ALL]: 0 &mut A, 1 Entity where ChunkChanged<A> => [(1, 0)];
    filter_on_a_bit_reads_its_column [Switch]: 0 EnabledMut<Switch>, 1 Entity where Without<Switch> => [(1, 0)];
}

#[derive(Component)]
#[write_group(A)]
struct Member;

#[derive(Component)]
#[component(enableable)]
struct Switch;

#[derive(Resource)]
struct Score;

#[system]
fn reads_score<const N: usize>(_score: Res<Score>, meeting: Res<Meeting>) {
    meeting.attend(N);
}

#[system]
fn writes_score<const N: usize>(_score: Option<ResMut<Score>>, meeting: Res<Meeting>) {
    meeting.attend(N);
}

#[test]
fn resources_conflict_as_components_do() {
    let mut world = forced_world(2);
    world.insert_resource(Score);
    let jobs = [reads_score::<0>, reads_score::<1>, writes_score::<2>, reads_score::<3>];
    check(world, &jobs, &[(2, 0), (2, 1), (3, 0), (3, 1), (3, 2)]);
}

#[test]
fn explicit_order_is_a_wait_but_groups_are_not() {
    let jobs: [fn() -> System; 4] = [
        || job::<0, (), ()>.in_group::<Initialization>(),
        job::<1, (), ()>,
        || job::<2, (), ()>.after(job::<1, (), ()>),
        || job::<3, (), ()>.after_group::<Initialization>(),
    ];
    check(forced_world(2), &jobs, &[(2, 1), (3, 0)]);
}

#[test]
fn new_table_orders_two_writers_from_then_on() -> Result {
    let (first, second) = (job::<0, (&mut A, &B), ()>, job::<1, (&mut A, &C), ()>);
    let (mut world, mut schedule) = (forced_world(2), Schedule::new());
    schedule.add((first, second, job::<WITNESS, (), ()>));
    world.spawn((A, B));
    world.spawn((A, C));
    meet(&mut world, &mut schedule, [0, 1]);

    world.spawn((A, B, C));
    assert!(schedule.graph(&mut world)?.waits_for(second, first));
    assert!(meet(&mut world, &mut schedule, [0, WITNESS]).into_iter().filter(|&job| job != WITNESS).eq([0, 1]));
    Ok(())
}

#[test]
fn explanation_names_each_link_and_its_data() -> Result {
    #[system]
    fn produce(_: Query<&mut A>) {}
    #[system]
    fn tally(_: Query<&A>, _: ResMut<Score>) {}
    #[system]
    fn show(_: Res<Score>) {}

    let mut world = World::new();
    world.spawn(A);
    let graph = Schedule::new().add((produce, tally, show)).graph(&mut world)?;
    let text = graph.explain(show, produce).unwrap().to_string();
    let links: Vec<&str> = text.lines().collect();
    assert!(["show", "tally", "Score"].iter().all(|word| links[0].contains(word)), "{text}");
    assert!(["tally", "produce", "::A`"].iter().all(|word| links[1].contains(word)), "{text}");
    assert!(graph.order()[0].starts_with("frames::dependencies::") && graph.order()[0].ends_with("::produce"));
    Ok(())
}

#[test]
fn system_on_the_whole_world_stands_between_all_others() -> Result {
    #[system]
    fn whole(_: &mut World) {}

    let (before, after) = (job::<0, (), ()>, job::<1, (), ()>);
    let graph = Schedule::new().add((before, whole, after)).graph(&mut World::new())?;
    assert!(graph.waits_for(whole, before) && graph.waits_for(after, whole) && graph.waits_for(after, before));
    Ok(())
}

#[test]
fn access_comes_from_types_even_through_aliases() {
    type Movers<'w> = Query<'w, (&'static mut A, Option<&'static B>, Has<C>), Without<D>>;
    #[system]
    fn aliased(_: Movers, _: Res<Score>) {}

    let system = aliased();
    let access = system.access();
    assert_eq!(
        [access.reads::<A>(), access.reads::<B>(), access.reads::<C>(), access.reads::<D>()],
        [true, true, false, false]
    );
    assert!(access.components_written().eq([ComponentInfo::of::<A>()]));
    assert!(access.reads_resource::<Score>() && !access.writes_resource::<Score>());
}

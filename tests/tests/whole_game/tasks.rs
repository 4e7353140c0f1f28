use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Barrier};

use ecs_core::inspect::{Report, WaitCause};
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::task::{Task, TaskInput, Tasks};
use ecs_core::{ErrorKind, Result};
use ecs_tests::{assert_error, each_world, watchdog};
use serde::{Deserialize, Serialize};

use crate::{Number, ms, numbers, run};

#[derive(Component, Clone, Debug, Serialize, Deserialize)]
pub struct Square(pub u32);

impl TaskInput for Square {
    type Output = u32;

    fn run(&self) -> u32 {
        self.0.checked_mul(self.0).expect("too large")
    }
}

#[system(for_each)]
fn receive<I: TaskInput<Output = u32>>(
    entity: Entity,
    task: &Task<I>,
    tasks: Tasks,
    time: Time,
    mut commands: Commands,
) -> Result {
    if let Some(result) = tasks.result(task)? {
        commands.insert(entity, Number(result * 100 + time.tick() as u32));
        commands.remove::<Task<I>>(entity);
    }
    Ok(())
}

fn start<I: TaskInput>(world: &mut World, input: I, due: u64) -> Entity {
    let task = world.tasks().start(input, due);
    world.spawn(task)
}

#[test]
fn each_result_arrives_in_exactly_its_tick_on_any_threads() {
    for mut world in each_world() {
        let entities =
            Vec::from_iter((0..200).map(|number| start(&mut world, Square(number), u64::from(1 + number % 7))));
        run(Schedule::new().add(receive::<Square>), &mut world, 9);
        for (number, entity) in (0..).zip(entities) {
            assert_eq!(world.get(entity), Some(&Number(number * number * 100 + 1 + number % 7)));
        }
    }
}

#[test]
fn a_task_of_a_fixed_system_counts_steps() {
    #[system(group = FixedStep, run_if = |time: Time| time.tick() == 1)]
    fn begin(tasks: Tasks, mut commands: Commands) {
        commands.spawn(tasks.start(Square(1), 7));
    }
    for (system, expected) in [(receive::<Square>.in_group::<FixedStep>(), 107), (receive::<Square>(), 103)] {
        let mut world = World::new();
        world.time_mut().set_fixed_delta(ms(10));
        world.time_mut().set_delta(ms(30));
        run(Schedule::new().add((begin, system)), &mut world, 9);
        assert_eq!(numbers(&world), [expected]);
    }
}

/// Meets the test twice, and counts its runs.
#[derive(Component, Clone)]
struct Meeting(Arc<(Barrier, AtomicU32)>);

impl TaskInput for Meeting {
    type Output = u32;

    fn run(&self) -> u32 {
        self.0.0.wait();
        self.0.0.wait();
        self.0.1.fetch_add(1, Relaxed) + 1
    }
}

#[test]
fn it_runs_in_the_background_over_many_frames_and_a_rollback_does_not_run_it_again() {
    watchdog(|| {
        let (mut world, mut schedule) = (World::with_threads(2), Schedule::new());
        let meeting = Meeting(Arc::new((Barrier::new(2), AtomicU32::new(0))));
        start(&mut world, meeting.clone(), 30);
        meeting.0.0.wait();
        run(schedule.add(receive::<Meeting>), &mut world, 29);
        let before = world.snapshot(&mut schedule).unwrap();
        meeting.0.0.wait();
        for _ in 0..2 {
            run(&mut schedule, &mut world, 1);
            assert_eq!(numbers(&world), [130]);
            world.restore(&mut schedule, &before).unwrap();
        }
    });
}

#[test]
fn the_report_says_that_the_frame_waited() {
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    start(&mut world, Square(2), 2);
    world.start_trace(5);
    run(schedule.add(receive::<Square>), &mut world, 3);
    let report = Report::new(&mut schedule, &mut world).unwrap();
    let wait = report.sync_points().iter().find(|point| point.cause() == WaitCause::Task).unwrap();
    assert!(wait.system().unwrap().contains("receive") && wait.holdups()[0].system().ends_with("Square"));
    assert!(wait.count() == 1 && wait.advice().contains("later tick") && report.to_html().contains("unfinished task"));
}

#[test]
fn a_panic_is_an_error_of_its_tick_that_names_the_task_and_the_system() {
    for mut world in each_world() {
        let (entity, mut schedule) = (start(&mut world, Square(u32::MAX), 3), Schedule::new());
        run(schedule.add(receive::<Square>), &mut world, 2);
        assert_error(
            schedule.run(&mut world),
            ErrorKind::Panic,
            &["tasks::Square` panicked: too large", "receive", &entity.to_string()],
        );
    }
}

#[test]
fn checksums_and_saves_hold_the_input_and_the_tick() {
    let types = SaveTypes::new().component::<Task<Square>>("task");
    let with = |input, due| {
        let mut world = World::new();
        start(&mut world, Square(input), due);
        world
    };
    assert!(with(3, 5).diff(&with(3, 5)).unwrap().is_none() && with(3, 5).diff(&with(3, 6)).unwrap().is_some());
    assert!(with(3, 5).diff(&with(4, 5)).unwrap().unwrap().to_string().contains("Square(4)"));
    for (format, mut later) in [Format::Binary, Format::Json].into_iter().zip(each_world()) {
        later.load((), &types, &with(3, 5).save((), &types, format).unwrap()).unwrap();
        run(Schedule::new().add(receive::<Square>), &mut later, 9);
        assert_eq!(numbers(&later), [905]);
    }
}

#[test]
fn a_task_whose_ids_are_translated_runs_on_the_new_ones() {
    #[derive(Component, Clone)]
    struct Echo(Entity);
    impl TaskInput for Echo {
        type Output = Entity;

        fn run(&self) -> Entity {
            self.0
        }
    }
    #[derive(Resource)]
    struct Asked(Task<Echo>);
    #[system]
    fn ask(tasks: Tasks, mut asked: ResMut<Asked>, mut commands: Commands) {
        asked.0 = tasks.start(Echo(commands.spawn(Number(1)).placeholder()), 0);
        assert!(tasks.result(&asked.0).unwrap().is_some());
    }
    let mut world = World::new();
    world.insert_resource(Asked(world.tasks().start(Echo(Entity::DANGLING), 0)));
    world.run_system(ask).unwrap();
    let echoed = *world.tasks().result(&world.resource::<Asked>().unwrap().0).unwrap().unwrap();
    assert_eq!(world.get(echoed), Some(&Number(1)));
}

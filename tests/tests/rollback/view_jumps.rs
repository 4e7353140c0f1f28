//! What a view hears when its systems, its world or the game's frame are replaced.

use ecs_core::change::{Change, Changes};
use ecs_core::prelude::*;
use ecs_core::snapshot::Snapshot;
use ecs_core::view::Cancelled;

#[derive(Event, Clone)]
struct Note(u64);

#[system]
fn send_frame(time: Time, mut notes: EventWriter<Note>) {
    notes.send(Note(time.frame()));
}

#[system]
fn listen(mut notes: EventReader<Note>, mut log: Host<Vec<u64>>) {
    log.extend(notes.read().map(|note| note.0));
}

#[system]
fn listen_for_cancelled(mut notes: EventReader<Cancelled<Note>>, mut log: Host<Vec<u64>>) {
    log.extend(notes.read().map(|note| 1000 + note.event.0));
}

fn hear(view: &mut Schedule, world: &mut World) -> Vec<u64> {
    let mut log = Vec::<u64>::new();
    view.run_view_with(world, &mut log).unwrap();
    log
}

#[test]
fn left_out_event_of_the_host_reaches_a_view_across_a_rollback() {
    let (mut world, mut game, mut view) = (World::new(), Schedule::new(), Schedule::new());
    world.leave_out_events::<Note>();
    view.add(listen);
    assert!(hear(&mut view, &mut world).is_empty());
    let before = world.snapshot(&mut game).unwrap();
    game.run(&mut world).unwrap();

    // A client's loop: poll the window, roll back, draw.
    world.send_event(Note(7));
    world.restore(&mut game, &before).unwrap();
    game.run(&mut world).unwrap();
    assert_eq!(hear(&mut view, &mut world), [7]);
}

#[test]
fn replaced_reader_in_a_view_hears_nothing_twice() {
    let (mut world, mut game, mut view) = (World::new(), Schedule::new(), Schedule::new());
    game.add(send_frame).run(&mut world).unwrap();
    view.add(listen);
    assert_eq!(hear(&mut view, &mut world), [1]);
    view.replace(listen, listen.named("reloaded")).unwrap();
    assert_eq!(hear(&mut view, &mut world), Vec::<u64>::new());
}

#[test]
fn replaced_reader_in_a_view_gets_the_events_that_waited() {
    let (mut world, mut game, mut view) = (World::new(), Schedule::new(), Schedule::new());
    game.add(send_frame);
    view.add(listen);
    hear(&mut view, &mut world);
    view.set_enabled(listen, false).unwrap();
    for _ in 0..3 {
        game.run(&mut world).unwrap();
        hear(&mut view, &mut world);
    }
    view.set_enabled(listen, true).unwrap();
    view.replace(listen, listen.named("reloaded")).unwrap();
    assert_eq!(hear(&mut view, &mut world), [1, 2, 3]);
}

/// Runs frames, with the view after each, and takes a snapshot at the end.
fn play(world: &mut World, game: &mut Schedule, view: &mut Schedule, frames: u32) -> Snapshot {
    for _ in 0..frames {
        game.run(world).unwrap();
        hear(view, world);
    }
    world.snapshot(game).unwrap()
}

#[test]
fn look_at_the_past_and_return_repeats_and_cancels_no_event() {
    // With 200 events a frame, the queue has dropped the older ones.
    for (senders, replayed) in [(1, 0), (1, 40), (200, 0), (200, 40)] {
        let (mut world, mut game, mut view) = (World::new(), Schedule::new(), Schedule::new());
        (0..senders).for_each(|sender| _ = game.add(send_frame.named(format!("sender {sender}"))));
        view.add((listen, listen_for_cancelled));
        let past = play(&mut world, &mut game, &mut view, 5);
        let present = play(&mut world, &mut game, &mut view, 40);

        world.restore(&mut game, &past).unwrap();
        play(&mut world, &mut game, &mut view, replayed);
        world.restore(&mut game, &present).unwrap();
        world.confirm_frame(45);
        assert_eq!(hear(&mut view, &mut world), Vec::<u64>::new());
    }
}

#[test]
fn view_that_dresses_by_changes_dresses_a_new_world_too() {
    #[derive(Component, Clone, PartialEq)]
    struct Wall;

    #[derive(Component)]
    #[component(view)]
    struct Sprite;

    #[system]
    fn dress(walls: Changes<Wall>, mut commands: Commands) {
        for change in walls.read() {
            if let Change::Added { entity, .. } = change {
                commands.insert(entity, Sprite);
            }
        }
    }

    let mut view = Schedule::new();
    view.add(dress);
    // The level is restarted in a new world, which gives the same ids.
    let dressed = [(); 2].map(|()| {
        let mut world = World::new();
        let wall = world.spawn(Wall);
        view.run_view(&mut world).unwrap();
        world.has::<Sprite>(wall)
    });
    assert_eq!(dressed, [true, true]);
}

#[test]
fn return_from_a_past_that_went_otherwise_cancels_the_events_of_that_past() {
    #[derive(Resource, Clone)]
    struct Choice(u64);

    #[system]
    fn send(time: Time, choice: Res<Choice>, mut notes: EventWriter<Note>) {
        for _ in 0..200 {
            notes.send(Note(choice.0 + time.frame()));
        }
    }

    let (mut world, mut game, mut view) = (World::new(), Schedule::new(), Schedule::new());
    world.insert_resource(Choice(0));
    game.add(send);
    view.add(listen_for_cancelled);
    let past = play(&mut world, &mut game, &mut view, 5);
    let present = play(&mut world, &mut game, &mut view, 40);

    world.restore(&mut game, &past).unwrap();
    world.insert_resource(Choice(500));
    play(&mut world, &mut game, &mut view, 3);
    world.restore(&mut game, &present).unwrap();
    world.confirm_frame(45);
    let mut heard = hear(&mut view, &mut world);
    heard.dedup();
    assert_eq!(heard, [1506, 1507, 1508]);
}

#[test]
fn host_event_from_before_the_first_view_is_never_cancelled() {
    let (mut world, mut game, mut view) = (World::new(), Schedule::new(), Schedule::new());
    world.leave_out_events::<Note>();
    view.add(listen_for_cancelled);
    let before = world.snapshot(&mut game).unwrap();
    game.run(&mut world).unwrap();
    world.send_event(Note(7));
    hear(&mut view, &mut world);

    world.restore(&mut game, &before).unwrap();
    (0..2).for_each(|_| game.run(&mut world).unwrap());
    world.confirm_frame(2);
    assert_eq!(hear(&mut view, &mut world), Vec::<u64>::new());
}

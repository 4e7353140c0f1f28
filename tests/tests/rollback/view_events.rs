//! A view hears each event once, and later as confirmed or cancelled.

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::snapshot::Snapshot;
use ecs_core::view::{Cancelled, Confirmed};
use serde::{Deserialize, Serialize};

use super::assert_error;

#[derive(Event, Clone, Serialize, Deserialize)]
struct Shot(char);

#[derive(Resource, Clone, Serialize, Deserialize)]
struct Trigger(String);

#[system]
fn shoot(trigger: Res<Trigger>, mut shots: EventWriter<Shot>) {
    shots.send_batch(trigger.0.chars().map(Shot));
}

#[system]
fn listen(
    mut shots: EventReader<Shot>,
    mut confirmed: EventReader<Confirmed<Shot>>,
    mut cancelled: EventReader<Cancelled<Shot>>,
    mut log: Host<Vec<String>>,
) {
    log.extend(shots.read().map(|shot| shot.0.to_string()));
    log.extend(confirmed.read().map(|shot| format!("+{}{}", shot.event.0, shot.frame)));
    log.extend(cancelled.read().map(|shot| format!("-{}{}", shot.event.0, shot.frame)));
}

struct Client {
    world: World,
    game: Schedule,
    view: Schedule,
}

impl Client {
    fn new() -> Self {
        let (mut game, mut view) = (Schedule::new(), Schedule::new());
        game.add(shoot);
        view.add(listen);
        Self { world: World::new(), game, view }
    }

    fn play(&mut self, frames: &[&str]) -> &mut Self {
        for shots in frames {
            self.world.insert_resource(Trigger(shots.to_string()));
            self.game.dispatch(&mut self.world).unwrap();
        }
        self
    }

    fn snapshot(&mut self) -> Snapshot {
        self.world.snapshot(&mut self.game).unwrap()
    }

    fn restore(&mut self, snapshot: &Snapshot) -> &mut Self {
        self.world.restore(&mut self.game, snapshot).unwrap();
        self
    }

    fn confirm(&mut self, frame: u64) -> &mut Self {
        self.world.confirm_frame(frame);
        self
    }

    fn hear(&mut self) -> String {
        let mut log = Vec::<String>::new();
        self.view.run_view_with(&mut self.world, &mut log).unwrap();
        log.join(" ")
    }
}

#[test]
fn replayed_event_is_heard_once_and_a_mispredicted_one_is_cancelled() {
    let mut client = Client::new();
    let start = client.snapshot();
    assert_eq!(client.play(&["ab", "cc", "d"]).hear(), "a b c c d");
    assert_eq!(client.restore(&start).play(&["ba", "c", "xd"]).hear(), "x");
    assert_eq!(client.confirm(2).hear(), "+b1 +a1 +c2 -c2");
    assert_eq!(client.confirm(9).hear(), "+x3 +d3");
    assert_eq!(client.play(&["e"]).hear(), "e");
}

#[test]
fn event_that_goes_and_comes_back_is_heard_once_whenever_the_view_runs() {
    let mut client = Client::new();
    let start = client.snapshot();
    assert_eq!(client.play(&["a", "b"]).hear(), "a b");
    assert_eq!(client.restore(&start).hear(), "");
    assert_eq!(client.play(&["", ""]).hear(), "");
    assert_eq!(client.restore(&start).play(&["a"]).hear(), "");
    assert_eq!(client.play(&["b"]).confirm(2).hear(), "+a1 +b2");
}

#[test]
fn event_that_is_undone_before_a_view_runs_is_never_heard() {
    let mut client = Client::new();
    let start = client.snapshot();
    assert_eq!(client.hear(), "");
    assert_eq!(client.play(&["a"]).restore(&start).play(&["b"]).confirm(1).hear(), "b +b1");
}

#[test]
fn event_that_moves_to_another_frame_is_another_event() {
    let mut client = Client::new();
    let start = client.snapshot();
    assert_eq!(client.play(&["a", ""]).hear(), "a");
    assert_eq!(client.restore(&start).play(&["", "a"]).confirm(2).hear(), "a +a2 -a1");
}

#[test]
fn events_from_between_frames_and_from_a_later_snapshot_are_heard_once() {
    let mut client = Client::new();
    client.world.send_event(Shot('a'));
    let start = client.snapshot();
    assert_eq!(client.hear(), "a");
    client.world.send_event(Shot('b'));
    let later = client.play(&["c"]).snapshot();
    assert_eq!(client.restore(&start).play(&["d"]).hear(), "d");
    assert_eq!(client.restore(&later).confirm(1).hear(), "b c +a1 +b1 +c1 -d1");
}

#[test]
fn frames_are_confirmed_at_once_without_snapshots_and_otherwise_after_256_more() {
    let mut client = Client::new();
    assert_eq!(client.play(&["a"]).hear(), "a +a1");
    client.snapshot();
    assert_eq!(client.play(&["b"]).play(&[""; 255]).hear(), "b");
    assert_eq!(client.play(&[""]).hear(), "+b2");
}

#[test]
fn restore_to_before_a_confirmed_frame_and_a_load_are_heard_anew() {
    let (mut client, types) = (Client::new(), SaveTypes::new().event::<Shot>("shot").resource::<Trigger>("trigger"));
    let checkpoint = client.snapshot();
    assert_eq!(client.play(&["a", "b"]).confirm(1).hear(), "a b +a1");
    assert_eq!(client.restore(&checkpoint).play(&["a"]).hear(), "a -b2");

    let save = client.world.save(&mut client.game, &types, Format::Binary).unwrap();
    assert_eq!(client.play(&["b"]).hear(), "b");
    for (client, expected) in [(&mut client, "b -b2"), (&mut Client::new(), "b +b2")] {
        client.world.load(&mut client.game, &types, &save).unwrap();
        assert_eq!(client.play(&["b"]).hear(), expected);
    }
}

#[test]
fn views_at_different_rates_each_hear_all() {
    let (mut client, mut slow, mut log) = (Client::new(), Schedule::new(), Vec::<String>::new());
    client.world.keep_events::<Shot>(0, 0);
    slow.add(listen).run_view_with(&mut client.world, &mut log).unwrap();
    for frame in 1..=600 {
        assert_eq!(client.play(&["a"]).hear(), format!("a +a{frame}"));
    }
    slow.run_view_with(&mut client.world, &mut log).unwrap();
    assert_eq!(log.len(), 1200);
}

#[test]
fn event_that_is_not_clone_is_heard_but_waits_for_no_view_and_has_no_verdict() {
    #[derive(Event)]
    struct Beep;

    #[system]
    fn beep(mut beeps: EventWriter<Beep>) {
        beeps.send(Beep);
    }
    #[system]
    fn count(mut beeps: EventReader<Beep>, mut sum: Host<usize>) {
        *sum += beeps.read().count();
    }
    #[system]
    fn doubt(_: EventReader<Cancelled<Beep>>) {}

    let (mut world, mut game, mut view, mut sum) = (World::new(), Schedule::new(), Schedule::new(), 0_usize);
    game.add(beep).run(&mut world).unwrap();
    view.add(count).run_view_with(&mut world, &mut sum).unwrap();
    assert_eq!(sum, 1);
    world.keep_events::<Beep>(1, 1);
    (0..9).for_each(|_| game.run(&mut world).unwrap());
    assert_error(view.run_view_with(&mut world, &mut sum), ErrorKind::LostEvents, &["Beep", "keep_events"]);
    assert_error(Schedule::new().add(doubt).run_view(&mut world), ErrorKind::NotCopyable, &["doubt", "Beep", "Clone"]);
}

#[test]
fn views_can_send_each_other_events_that_are_left_out() {
    #[derive(Event, Clone)]
    struct Shake;

    #[system]
    fn shake(mut shakes: EventWriter<Shake>) {
        shakes.send(Shake);
    }
    #[system(run_if = |shakes: EventReader<Shake>| !shakes.is_empty())]
    fn feel(mut shakes: EventReader<Shake>, mut sum: Host<usize>) {
        *sum += shakes.read().count();
    }

    let (mut world, mut view, mut sum) = (World::new(), Schedule::new(), 0_usize);
    world.leave_out_events::<Shake>();
    let checksum = world.checksum().unwrap();
    view.add((shake, feel));
    (0..3).for_each(|_| view.run_view_with(&mut world, &mut sum).unwrap());
    assert_eq!((sum, world.checksum().unwrap()), (3, checksum));
}

#[test]
fn game_of_another_world_decides_on_the_predictions() {
    let types = SaveTypes::new().event::<Shot>("shot").resource::<Trigger>("trigger");
    for by_save in [false, true] {
        let (mut server, mut client) = (Client::new(), Client::new());
        client.snapshot();
        assert_eq!(client.play(&["a", "cx"]).hear(), "a c x");
        server.play(&["b", "c", "n"]);
        if by_save {
            let save = server.world.save(&mut server.game, &types, Format::Binary).unwrap();
            client.world.load(&mut client.game, &types, &save).unwrap();
        } else {
            client.restore(&server.snapshot());
        }
        let heard = client.confirm(3).hear();
        let mut heard: Vec<_> = heard.split(' ').collect();
        heard.sort_unstable();
        assert_eq!(heard, ["+b1", "+c2", "-a1", "-x2", "b"], "by a save: {by_save}");
    }
}

#[test]
fn prediction_of_a_frame_that_the_other_world_has_forgotten_stands() {
    let (mut server, mut client) = (Client::new(), Client::new());
    client.snapshot();
    client.hear();
    assert_eq!(client.play(&["a"]).play(&[""; 37]).play(&["x", "b"]).hear(), "a x b");
    server.play(&["a"]).play(&[""; 38]).play(&["b"]);
    assert_eq!(client.restore(&server.snapshot()).confirm(40).hear(), "+a1 +b40 -x39");
}

#[test]
fn left_out_event_of_the_game_is_heard_and_confirmed_once() {
    let mut client = Client::new();
    client.world.leave_out_events::<Shot>();
    assert_eq!(client.play(&["o"]).hear(), "o +o1");
    let start = client.snapshot();
    assert_eq!(client.play(&["ax"]).hear(), "a x");
    assert_eq!(client.restore(&start).play(&["a"]).confirm(2).hear(), "+a2 -x2");
}

#[test]
fn event_that_a_view_sends_has_no_verdict() {
    let mut client = Client::new();
    client.world.leave_out_events::<Shot>();
    client.world.insert_resource(Trigger("a".into()));
    let outcome = client.view.add(shoot).run_view_with(&mut client.world, &mut Vec::<String>::new());
    assert_error(outcome, ErrorKind::View, &["a view sends", "Shot", "listen"]);
}

#[test]
fn later_view_gets_a_verdict_for_each_event_that_it_hears() {
    #[system]
    fn only_hear(mut shots: EventReader<Shot>) {
        shots.read().count();
    }
    let (mut client, mut sounds) = (Client::new(), Schedule::new());
    sounds.add(only_hear).run_view(&mut client.world).unwrap();
    let start = client.snapshot();
    sounds.run_view(&mut client.play(&["x"]).world).unwrap();
    sounds.run_view(&mut client.restore(&start).play(&["a"]).confirm(1).world).unwrap();
    assert_eq!(client.hear(), "x a +a1 -x1");
}

/// An event that holds a placeholder is known by the id that this becomes.
mod placeholders {
    use super::*;

    #[derive(Event, Clone)]
    struct Born(Entity);
    #[derive(Component, Clone)]
    struct Gun(u32);
    #[derive(Resource, Clone, PartialEq)]
    enum Input {
        Nothing,
        Jump,
        SecondGun,
    }
    #[derive(SystemGroup)]
    struct Air;

    #[system(group = Air)]
    fn fly() {}

    #[system(for_each)]
    fn fire(gun: &Gun, input: Res<Input>, time: Time, mut commands: Commands, mut births: EventWriter<Born>) {
        match (time.frame(), gun.0) {
            (2, 0) if *input == Input::SecondGun => _ = commands.spawn(()),
            (2, 1) => births.send(Born(commands.spawn(()).placeholder())),
            _ => {}
        }
    }

    #[system]
    fn greet(
        mut heard: EventReader<Born>,
        mut confirmed: EventReader<Confirmed<Born>>,
        mut cancelled: EventReader<Cancelled<Born>>,
        mut log: Host<Vec<String>>,
    ) {
        log.extend(heard.read().map(|born| born.0.to_string()));
        log.extend(confirmed.read().map(|born| format!("+{}", born.event.0)));
        log.extend(cancelled.read().map(|born| format!("-{}", born.event.0)));
    }

    #[test]
    fn replay_is_the_same_event_if_it_names_the_same_entity() {
        for has_viewed in [false, true] {
            for (input, verdict) in
                [(Input::Nothing, "+2v1"), (Input::Jump, "+2v1"), (Input::SecondGun, "3v1 +3v1 -2v1")]
            {
                let mut client = Client { world: World::new(), game: Schedule::new(), view: Schedule::new() };
                client.world.spawn_batch([0, 1].map(Gun));
                client.world.insert_resource(Input::Nothing);
                client.game.add((fly, fire)).run_group_if::<Air, _>(|input: Res<Input>| *input == Input::Jump);
                client.view.add(greet);
                if has_viewed {
                    client.hear();
                }
                let start = client.snapshot();
                assert_eq!(client.play(&["", ""]).hear(), "2v1");
                client.restore(&start).world.insert_resource(input);
                assert_eq!(client.play(&["", ""]).confirm(2).hear(), verdict);
            }
        }
    }
}

#[test]
fn a_replayed_event_that_cannot_be_compared_is_an_error() {
    #[derive(Clone)]
    enum Sound {
        Hit,
    }
    #[derive(Event, Clone)]
    struct Play(Sound);
    #[system]
    fn hear(mut played: EventReader<Play>) {
        assert!(played.read().all(|play| matches!(play.0, Sound::Hit)));
    }

    let (mut world, mut view) = (World::new(), Schedule::new());
    let before = world.snapshot(()).unwrap();
    world.send_event(Play(Sound::Hit));
    view.add(hear).run_view(&mut world).unwrap();
    world.restore((), &before).unwrap();
    assert_error(view.run_view(&mut world), ErrorKind::NotCopyable, &["Play`", "Sound`", "derive `Debug` or `Hash`"]);
}

use ecs_core::app::{App, Plugin};
use ecs_core::change::IndexKey;
use ecs_core::prelude::*;
use ecs_core::save::Format;
use ecs_core::testing::{Harness, assert_plugins_deterministic};
use ecs_core::{Error, ErrorKind, Observer, Result};
use ecs_tests::{Log, assert_error, panic_message};

use crate::{Number, ms, numbers};

fn app() -> (App, Log) {
    let mut app = App::new(World::with_threads(1));
    let log = Log::of(&mut app.world);
    (app, log)
}

fn note(app: &App, word: impl ToString) -> Result {
    app.world.resource::<Log>().unwrap().push(word);
    Ok(())
}

fn space(app: &mut App) -> Result {
    note(app, "space")
}

fn combat(app: &mut App) -> Result {
    app.needs((space, Gravity(10)))?;
    note(app, "combat")
}

fn ai(app: &mut App) -> Result {
    app.needs((space, combat))?;
    note(app, "ai")
}

struct Gravity(u32);

impl Plugin for Gravity {
    fn build(&self, app: &mut App) -> Result {
        note(app, self.0)
    }
}

#[test]
fn what_a_plugin_needs_is_added_first_and_once() {
    let (mut app, log) = app();
    app.add((ai, (combat, space), ai)).unwrap();
    assert_eq!(log.take(), "space 10 combat ai");
}

#[test]
fn settings_hold_if_they_come_first_and_are_an_error_if_not() {
    let (mut app, log) = app();
    app.add((Gravity(3), combat)).unwrap();
    assert_eq!(log.take(), "3 space combat");
    assert_error(app.add(Gravity(4)), ErrorKind::Plugin, &["Gravity", "before the plugins that need it"]);
}

#[test]
fn a_cycle_names_its_plugins() {
    fn egg(app: &mut App) -> Result {
        app.needs((space, hen))
    }
    fn hen(app: &mut App) -> Result {
        app.needs(egg)
    }
    let error = app().0.add(egg).unwrap_err();
    let cycle = error.to_string().replace("whole_game::plugins::a_cycle_names_its_plugins::", "");
    assert!(error.kind() == ErrorKind::Plugin && cycle.contains("`egg` needs `hen` needs `egg`;"), "{cycle}");
}

#[test]
fn a_plugin_that_failed_is_named_and_does_not_count_as_there() {
    fn broken(_: &mut App) -> Result {
        Err(Error::other("no such file"))
    }
    let mut app = app().0;
    assert_error(app.add(broken), ErrorKind::Other, &["broken`", "no such file"]);
    assert_error(app.needs(broken), ErrorKind::Other, &["no such file"]);
}

#[test]
fn mods_of_one_type_go_by_their_names_and_function_pointers_are_refused() {
    struct Mod(&'static str);
    impl Plugin for Mod {
        fn build(&self, app: &mut App) -> Result {
            note(app, self.0)
        }

        fn name(&self) -> &str {
            self.0
        }
    }
    let (mut app, log) = app();
    let mods: Vec<Box<dyn Plugin>> = vec![Box::new(Mod("a")), Box::new(space), Box::new(Mod("b"))];
    app.add(mods).unwrap();
    assert_eq!(log.take(), "a space b");
    assert_error(app.needs([ai, combat][0]), ErrorKind::Plugin, &["function pointer"]);
    assert_error(app.needs(Box::new(ai) as Box<dyn Fn(&mut App) -> Result>), ErrorKind::Plugin, &["boxed function"]);
    #[expect(clippy::needless_borrows_for_generic_args, reason = "the reference is the mistake under test")]
    let borrowed = app.needs(&space);
    assert_error(borrowed, ErrorKind::Plugin, &["reference"]);
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Parity(u32);

impl IndexKey for Parity {
    type Component = Number;

    fn key(number: &Number) -> Self {
        Self(number.0 % 2)
    }
}

#[derive(Resource, serde::Serialize, serde::Deserialize)]
struct Born(u32);

fn counting(app: &mut App) -> Result {
    #[system]
    fn count(mut frames: Host<u32>, mut commands: Commands) {
        *frames += 1;
        commands.spawn(Number(*frames));
    }
    app.insert_host(0_u32);
    app.world.insert_resource(Born(0));
    let tally = |mut hook: Hook| hook.queue(|world| world.resource_mut::<Born>().unwrap().0 += 1);
    app.world.add_observer(Observer::<Number>::new().on_add(tally));
    app.world.index::<Parity>();
    app.name_types(|types| types.component::<Number>("number").resource::<Born>("born"));
    app.schedule.add(count);
    Ok(())
}

#[test]
fn the_harness_takes_plugins_with_all_that_they_add() {
    let mut test = Harness::for_plugins(counting).unwrap();
    test.run(3, ms(10)).unwrap();
    assert_eq!((test.app().host::<u32>(), test.world().resource::<Born>().unwrap().0), (Some(&3), 3));
    assert_eq!(test.world_mut().index::<Parity>().get(&Parity(1)).len(), 2);
    let save = test.save(&test.save_types(), Format::Json).unwrap();
    let mut later = Harness::for_plugins(counting).unwrap();
    later.load(&later.save_types(), &save).unwrap();
    assert_eq!(numbers(later.world()), [1, 2, 3]);
}

#[test]
fn an_app_saves_and_loads_a_file() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("app-{}.save", std::process::id()));
    let mut app = App::new(World::new());
    app.add(counting).and_then(|()| app.run()).and_then(|()| app.save_file(&path)).unwrap();
    app.run().and_then(|()| app.load_file(&path)).unwrap();
    std::fs::remove_file(path).unwrap();
    assert_eq!(numbers(&app.world), [1]);
}

#[test]
fn the_test_of_determinism_takes_plugins_and_lends_their_host_data() {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    #[system]
    fn draw_ticket(mut commands: Commands) {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        commands.spawn(Number(NEXT.fetch_add(1, Relaxed)));
    }
    fn cheating(app: &mut App) -> Result {
        app.schedule.add_state(crate::Screen::Level).add(draw_ticket.in_state(crate::Screen::Level));
        Ok(())
    }
    assert_plugins_deterministic(counting, 5);
    assert!(panic_message(|| assert_plugins_deterministic((counting, cheating), 5)).contains("draw_ticket"));
}

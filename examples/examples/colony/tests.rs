use std::time::Duration;

use ecs_core::relationship::Links;
use ecs_core::save::{Format, Scene};
use ecs_core::task::Task;
use ecs_core::testing::{Harness, assert_plugins_deterministic};
use ecs_core::{Result, app::App, prelude::*, state::State};

use crate::ai::FindPath;
use crate::buffs::{self, Grants};
use crate::combat::{self, Bonus, Damage, Died, Health, Targets};
use crate::flow::{Input, NetId, Record};
use crate::inventory::{Equipment, Item, Slot};
use crate::phase::{Clock, Screen};
use crate::social::Opinion;
use crate::space::{Cell, Physics};
use crate::view::{Hud, Renderer};
use crate::{LEVEL, level, screen};

const FRAME: Duration = Duration::from_nanos(16_666_667);

fn game(app: &mut App) -> Result {
    app.add(level::plugin(Scene::new("level.ron", LEVEL)?))
}

fn press(test: &mut Harness, input: Input, frames: u32) -> Result {
    test.world_mut().send_event(input);
    test.run(frames, FRAME)
}

fn started() -> Result<Harness> {
    let mut test = Harness::for_plugins(game)?;
    press(&mut test, Input::Confirm, 3).map(|()| test)
}

fn hurt(test: &mut Harness, name: &str, amount: i32) -> Result<Entity> {
    let victim = test.world_mut().find(name)?;
    test.world_mut().send_event(Damage { victim, by: None, amount });
    test.run(1, FRAME).map(|()| victim)
}

#[test]
fn a_unit_dies_once_however_often_it_is_hit() -> Result {
    let mut test = Harness::new(combat::suffer);
    test.app_mut().schedule.add_state(Screen::Level).add_state(Clock::Running);
    let victim = test.world_mut().spawn(Health { now: 3, most: 3 });
    test.world_mut().send_event_batch(vec![Damage { victim, by: None, amount: 2 }; 3]);
    test.run(1, FRAME)?;
    assert_eq!(test.take_events::<Died>(), [Died(victim)]);
    Ok(())
}

#[test]
fn friends_of_the_dead_rage_and_let_go() -> Result {
    let mut test = started()?;
    let [ada, bo] = ["Ada", "Bo"].map(|name| test.world_mut().find(name).unwrap());
    test.world_mut().link(bo, ada, Opinion(3))?;
    test.world_mut().insert(bo, Targets(ada))?;
    hurt(&mut test, "Ada", 1000)?;
    test.run(1, FRAME)?;
    assert!(!test.world().has::<Targets>(bo) && !test.world().has::<Links<Opinion>>(bo));
    assert_eq!(test.world().get::<Bonus>(bo).unwrap().power, 3);
    Ok(())
}

#[test]
fn a_settler_wears_her_knife_and_drops_it_when_she_dies() -> Result {
    let mut test = started()?;
    let knife = test.world_mut().find("Ada/knife")?;
    let ada = test.world().get::<Parent>(knife).unwrap().0;
    assert_eq!(test.world().get::<Equipment>(ada).unwrap().0[&Slot::Hand], knife);
    hurt(&mut test, "Ada", 1000)?;
    assert!(!test.world().contains(ada) && test.world().has::<Item>(knife));
    assert_eq!(test.world_mut().index::<Cell>().get(&Cell(2, 2)), [knife]);
    Ok(())
}

#[test]
fn a_buff_runs_out_but_not_during_a_pause() -> Result {
    let mut test = started()?;
    let hearth = test.world_mut().find("hearth")?;
    let blessing = Grants(Bonus { power: 0, armour: 7 });
    test.world_mut().with_commands(|_, mut commands| buffs::apply(&mut commands, hearth, '^', 30 * FRAME, blessing))?;
    press(&mut test, Input::Pause, 200)?;
    press(&mut test, Input::Pause, 29)?;
    assert_eq!(test.world().get::<Bonus>(hearth).unwrap().armour, 7);
    test.run(1, FRAME)?;
    assert_eq!(test.world().get::<Bonus>(hearth).unwrap().armour, 0);
    assert_eq!(test.world().hierarchy().children(hearth).len(), 0);
    Ok(())
}

#[test]
fn only_the_label_of_the_wounded_is_rewritten() -> Result {
    let mut test = started()?;
    let before = test.world().resource::<Hud>().unwrap().rewrites;
    let cy = hurt(&mut test, "Cy", 1)?;
    test.run(3, FRAME)?;
    let hud = test.world().resource::<Hud>().unwrap();
    assert_eq!((hud.rewrites - before, hud.labels[&cy].as_str()), (1, "Cy 59/60"));
    Ok(())
}

#[test]
fn quitting_leaves_nothing_behind() -> Result {
    let mut test = Harness::for_plugins(game)?;
    test.run(1, FRAME)?;
    let at_menu = test.world().len();
    press(&mut test, Input::Confirm, 1500)?;
    assert_eq!(test.app().host(), Some(&Physics::of(test.world())));
    press(&mut test, Input::Pause, 2)?;
    press(&mut test, Input::Quit, 2)?;
    assert_eq!((screen(test.world()), test.world().len()), (Some(Screen::Menu), at_menu));
    assert_eq!(test.app().host(), Some(&Renderer::of(test.world())));
    assert!(test.app().host::<Physics>().unwrap().0.is_empty() && !test.world().time().is_paused());
    Ok(())
}

#[test]
fn the_game_ends_with_the_hearth() -> Result {
    let mut test = started()?;
    hurt(&mut test, "hearth", 1000)?;
    test.run(2, FRAME)?;
    assert_eq!((screen(test.world()), test.world().resource::<Record>().unwrap().games), (Some(Screen::GameOver), 1));
    Ok(())
}

#[test]
fn an_order_given_during_a_pause_is_not_carried_out_after_it() -> Result {
    let mut test = started()?;
    press(&mut test, Input::Heal(NetId(2)), 1)?;
    press(&mut test, Input::Pause, 2)?;
    test.world_mut().send_event(Input::Heal(NetId(2)));
    press(&mut test, Input::Pause, 5)?;
    assert_eq!(test.world().resource::<Record>().unwrap().heals, 1);
    Ok(())
}

#[test]
fn the_game_is_the_same_on_any_threads() {
    let start = |app: &mut App| {
        app.world.send_event(Input::Confirm);
        Ok(())
    };
    assert_plugins_deterministic((game, start), 500);
}

#[test]
fn it_goes_on_exactly_from_a_save_made_during_a_task_and_a_change_of_state() -> Result {
    let mut test = started()?;
    test.run(900, FRAME)?;
    press(&mut test, Input::Heal(NetId(1)), 1)?;
    let now = |test: &Harness| test.world().time().tick();
    while !test.world().query::<&Task<FindPath>>().iter().any(|task| task.due() > now(&test) + 2) {
        test.run(1, FRAME)?;
    }
    press(&mut test, Input::Pause, 1)?;
    assert_eq!(test.world().resource::<State<Clock>>().unwrap().requested(), Some(&Clock::Paused));
    assert!(!test.world().query::<&Task<FindPath>>().is_empty());

    let go_on = |test: &mut Harness| {
        test.run(1, FRAME)?;
        assert!(test.world().time().is_paused());
        press(test, Input::Pause, 600)?;
        test.world().checksum()
    };
    let types = test.save_types();
    let saves = [test.save(&types, Format::Binary)?, test.save(&types, Format::Json)?];
    let ecs_core::app::App { world, schedule, .. } = test.app_mut();
    let snapshot = world.snapshot(schedule)?;
    let expected = go_on(&mut test)?;
    for save in saves {
        let mut later = Harness::for_plugins(game)?;
        later.load(&types, &save)?;
        assert_eq!(go_on(&mut later)?, expected);
    }
    let ecs_core::app::App { world, schedule, .. } = test.app_mut();
    world.restore(schedule, &snapshot)?;
    assert_eq!(go_on(&mut test)?, expected);
    Ok(())
}

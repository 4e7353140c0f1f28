//! The game in a terminal.

use std::path::Path;
use std::time::{Duration, Instant};

use ecs_core::{Error, Result, app::App, prelude::*, state::Scoped};
use ratatui::crossterm::event::{self, KeyCode, KeyModifiers};
use ratatui::prelude::*;

use crate::flow::{Input, NetId};
use crate::phase::{Clock, Screen};
use crate::space::{Cell, Map, Physics};
use crate::view::{Hud, Renderer};
use crate::{buffs::Flinching, combat::Health, screen, social::MemberOf};

const KEYS: &str = "Enter go on   1-6 heal   P pause   Q give up (paused)   S save   L load   Esc exit";

pub fn play(app: &mut App, save: &Path) -> Result {
    let mut terminal =
        ratatui::try_init().map_err(|error| Error::other(format!("`--play` needs a terminal: {error}")))?;
    let outcome = run(app, save, &mut terminal);
    ratatui::restore();
    outcome.map_err(Error::other)
}

fn run(
    app: &mut App,
    save: &Path,
    terminal: &mut ratatui::DefaultTerminal,
) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let mut news = String::new();
    loop {
        let end_of_frame = Instant::now() + Duration::from_secs(1) / 60;
        app.run()?;
        terminal.draw(|frame| frame.render_widget(picture(app, &news), frame.area()))?;
        while event::poll(end_of_frame.saturating_duration_since(Instant::now()))? {
            let Some(key) = event::read()?.as_key_press_event() else { continue };
            let told =
                |outcome: Result, done| outcome.map_or_else(|error| error.to_string(), |()| format!("{done} {save:?}"));
            news.clear();
            match key.code {
                KeyCode::Esc => return Ok(()),
                KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => return Ok(()),
                KeyCode::Enter => app.world.send_event(Input::Confirm),
                KeyCode::Char('p' | 'P') => app.world.send_event(Input::Pause),
                KeyCode::Char('q' | 'Q') => app.world.send_event(Input::Quit),
                KeyCode::Char('s' | 'S') => news = told(app.save_file(save), "Saved to"),
                KeyCode::Char('l' | 'L') => news = told(load(app, save), "Loaded"),
                KeyCode::Char(digit @ '1'..='9') => {
                    let unit = village(&mut app.world).get(digit as usize - '1' as usize).map(|unit| unit.0);
                    app.world.send_event_batch(unit.map(Input::Heal));
                }
                _ => {}
            }
        }
    }
}

/// A save holds no host data, so that is made again from the world.
fn load(app: &mut App, save: &Path) -> Result {
    app.load_file(save)?;
    app.insert_host(Physics::of(&app.world));
    app.insert_host(Renderer::of(&app.world));
    Ok(())
}

fn village(world: &mut World) -> Vec<(NetId, Entity)> {
    let Ok(village) = world.find("village") else { return Vec::new() };
    let members = world.relations::<MemberOf>().sources(village).collect::<Vec<_>>();
    members.into_iter().filter_map(|member| Some((world.read(member)?, member))).collect()
}

fn picture(app: &mut App, news: &str) -> Text<'static> {
    let (village, world) = (village(&mut app.world), &app.world);
    let sprite = |entity| app.host::<Renderer>().and_then(|renderer| renderer.0.get(&entity).copied());
    let tiles = |row: &String| Line::from_iter(row.chars().map(|tile| tile.to_string().dark_gray()));
    let mut lines: Vec<_> = world.query::<&Map>().iter().flat_map(|map| map.0.iter().map(tiles)).collect();
    let mut things: Vec<_> = world.query::<(Entity, &Cell, Has<Health>, Has<Flinching>)>().iter().collect();
    things.sort_by_key(|thing| thing.2);
    for (entity, cell, _, is_hit) in things {
        let tile = lines.get_mut(cell.1 as usize).and_then(|line| line.spans.get_mut(cell.0 as usize));
        if let Some((tile, sprite)) = tile.zip(sprite(entity)) {
            *tile = sprite.to_string().fg(if is_hit { Color::Red } else { Color::Reset });
        }
    }
    for (number, (line, (_, unit))) in (1..).zip(lines.iter_mut().zip(village)) {
        let label = world.resource::<Hud>().and_then(|hud| hud.labels.get(&unit));
        let extras: String = world.linked_entities(unit).into_iter().skip(1).filter_map(sprite).collect();
        line.push_span(format!("  {number} {} {}", label.map_or("", |label| label), extras.replace('.', "")));
    }
    let panels = world.query_filtered::<Entity, (Without<Cell>, Or<(With<Scoped<Screen>>, With<Scoped<Clock>>)>)>();
    let letters: String =
        panels.iter().flat_map(|panel| Vec::from_iter(world.hierarchy().children(panel))).filter_map(sprite).collect();
    let title = format!("Colony: {:?}", screen(world).unwrap_or(Screen::Menu));
    Text::from_iter(
        [title.into(), letters.bold().into()].into_iter().chain(lines).chain([KEYS.into(), news.to_owned().into()]),
    )
}

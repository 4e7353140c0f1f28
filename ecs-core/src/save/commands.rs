//! The commands that wait for a later frame, on their way to and from a save.

use super::document::{Buffer, Command, Value, clock_name};
use super::links::SourceList;
use super::payload::Single;
use super::read::Reading;
use super::write::Writing;
use super::{invalid, unsavable};
use crate::component::{ComponentInfo, Despawned};
use crate::delay::{ErasedBuffer, ErasedCommand};
use crate::entity::Entity;
use crate::error::Result;
use crate::jobs::Rank;
use crate::world::{CommandKind, CommandView, Moment, PlaybackKey, RecordedBuffer};

impl Writing<'_> {
    pub(super) fn buffer(
        &self,
        RecordedBuffer { point, frame, system, buffer, .. }: &mut RecordedBuffer,
    ) -> Result<Buffer<'static>> {
        let named = match *point {
            PlaybackKey::Named(id) => {
                self.types.of_type(id).filter(|saved| saved.is_point).map(|saved| (&*saved.name, None))
            }
            PlaybackKey::Due(due) => Some((clock_name(due.in_steps), Some(due.nanos))),
            PlaybackKey::Group(_) => None,
        };
        let Some((point, due_ns)) = named else {
            let fault =
                "its commands wait for a playback point that has no name; add that with `SaveTypes::playback_point`";
            return Err(unsavable(fault).in_system(system));
        };
        let mut commands = Vec::new();
        buffer.outline(&mut |outline| commands.push(self.command(&outline)));
        let commands = commands.into_iter().filter_map(Result::transpose).collect::<Result<_>>();
        let commands = commands.map_err(|error| error.in_system(system))?;
        Ok(Buffer { system: system.to_string(), point: point.to_owned(), due_ns, frame: Some(*frame), commands })
    }

    fn command(&self, outline: &CommandView<'_>) -> Result<Option<Command<'static>>> {
        let [entity, placeholder] = [outline.target, outline.placeholder].map(|id| id.unwrap_or(Entity::DANGLING));
        let components = || {
            let mut values = Vec::new();
            for (index, &info) in outline.components.iter().enumerate() {
                let (saved, component) = self.component(info)?;
                let place = |_| format!("`{info}` in a command");
                (outline.lend)(index, &mut |value| {
                    let list =
                        self.list(saved, &place, |list, description| (component.write)(value, &[0], list, description));
                    values.push(list.map(|list| Value { r#type: saved.name.to_string(), value: Single(list) }));
                });
            }
            values.into_iter().collect::<Result<Vec<_>>>()
        };
        // No saved entity has a component that is not in the list.
        let listed = outline.components.iter().filter_map(|info| self.component(info).ok());
        let mut names = listed.map(|(saved, _)| saved.name.to_string());
        Ok(Some(match outline.kind {
            CommandKind::Spawn => Command::Spawn { placeholder, components: components()? },
            CommandKind::Instantiate => Command::Instantiate { placeholder, prefab: entity, components: components()? },
            CommandKind::Despawn => Command::Despawn { entity },
            CommandKind::Insert => Command::Insert { entity, components: components()? },
            CommandKind::Remove => Command::Remove { entity, types: names.collect() },
            CommandKind::Enable | CommandKind::Disable => {
                let on = outline.kind == CommandKind::Enable;
                return Ok(names.next().map(|r#type| Command::SetEnabled { entity, r#type, on }));
            }
            CommandKind::Edit | CommandKind::Other => {
                return Err(unsavable(
                    "a command that is not a spawn, instantiate, despawn, insert, remove or set_enabled is still to be played; record it with `Commands` that play within the frame",
                ));
            }
        }))
    }
}

impl Reading<'_> {
    pub(super) fn pending(&self, buffers: &[Buffer<'_>], latest_frame: u64) -> Result<Vec<RecordedBuffer>> {
        let mut pending = Vec::new();
        for (step, Buffer { system, point, due_ns, frame, commands }) in (0..).zip(buffers) {
            let place = format!("a pending command of `{system}`");
            let clock = [false, true].into_iter().find(|&in_steps| clock_name(in_steps) == point);
            let point = match (clock, *due_ns) {
                (Some(in_steps), Some(nanos)) => PlaybackKey::Due(Moment { in_steps, nanos }),
                (None, None) => {
                    match self.look_up(point, "playback_point", |saved| saved.is_point.then_some(()), &place)? {
                        Some(known) => PlaybackKey::Named(known.saved.id),
                        None => continue,
                    }
                }
                _ => return Err(invalid(format_args!("{place} has only one of `due_ns` and a clock as its `point`"))),
            };
            let commands = commands.iter().map(|command| self.command(command, &place)).collect::<Result<_>>()?;
            // They come before all that will be recorded.
            let (rank, buffer) = (Rank { update: 0, step }, Box::new(ErasedBuffer(commands)));
            pending.push(RecordedBuffer {
                point,
                rank,
                frame: frame.unwrap_or(latest_frame),
                system: system.as_str().into(),
                buffer,
                failed: None,
            });
        }
        Ok(pending)
    }

    fn command(&self, command: &Command<'_>, place: &str) -> Result<ErasedCommand> {
        let (kind, target, placeholder, values, names): (_, _, _, &[Value<'_>], &[String]) = match command {
            Command::Spawn { placeholder, components } => {
                (CommandKind::Spawn, None, Some(*placeholder), components, &[])
            }
            Command::Instantiate { placeholder, prefab, components } => {
                (CommandKind::Instantiate, Some(*prefab), Some(*placeholder), components, &[])
            }
            Command::Despawn { entity } => (CommandKind::Despawn, Some(*entity), None, &[], &[]),
            Command::Insert { entity, components } => (CommandKind::Insert, Some(*entity), None, components, &[]),
            Command::Remove { entity, types } => (CommandKind::Remove, Some(*entity), None, &[], types),
            Command::SetEnabled { entity, r#type, on } => {
                let kind = if *on { CommandKind::Enable } else { CommandKind::Disable };
                (kind, Some(*entity), None, &[], std::slice::from_ref(r#type))
            }
        };
        let mut loaded = ErasedCommand { kind, target, placeholder, components: Vec::new(), values: Vec::new() };
        let with_values = values.iter().map(|value| (&value.r#type, Some(&value.value)));
        for (name, value) in with_values.chain(names.iter().map(|name| (name, None))) {
            let Some(known) = self.look_up(name, "component", |saved| saved.component, &place)? else { continue };
            let info = known.part.info;
            let is_sealed = info == ComponentInfo::of::<SourceList>()
                || (value.is_some() && info == ComponentInfo::of::<Despawned>());
            if is_sealed || loaded.components.contains(&info) {
                return Err(invalid(format_args!("{place} names \"{name}\" twice, or no command can name that")));
            }
            loaded.components.push(info);
            if let Some(value) = value {
                loaded.values.push(self.components(&known, &value.0, &|_| format!("\"{name}\" in {place}"))?);
            }
        }
        Ok(loaded)
    }
}

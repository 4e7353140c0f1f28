//! Checks and decodes the commands that wait in a save.

use super::document::{Buffer, Command, Value, clock_name};
use super::invalid;
use super::links::SourceList;
use super::read::Reading;
use crate::component::{ComponentInfo, Despawned};
use crate::delay::{ErasedBuffer, ErasedCommand};
use crate::error::Result;
use crate::jobs::Rank;
use crate::world::{CommandKind, Moment, PlaybackKey, RecordedBuffer};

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

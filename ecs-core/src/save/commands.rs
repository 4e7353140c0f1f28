//! Commands from a save. They know their components only at run time, and play as the recorded ones would have.

use std::sync::Arc;

use super::document::{Buffer, Command, Value};
use super::invalid;
use super::links::SourceList;
use super::read::Reading;
use crate::commands::{CopyPlayer, Playback, Resolver};
use crate::component::{ComponentInfo, ComponentList, Despawned};
use crate::entity::{Entity, NewIds};
use crate::error::Result;
use crate::jobs::Rank;
use crate::prefab::Instantiator;
use crate::storage::RawVec;
use crate::world::change::Spawn;
use crate::world::{
    CommandKind, CommandView, CopyValue, PendingBuffer, PlayReport, PlaybackKey, RecordedBuffer, World,
};

struct LoadedCommand {
    kind: CommandKind,
    target: Option<Entity>,
    placeholder: Option<Entity>,
    components: ComponentList,
    /// One for each component, or none.
    values: Vec<RawVec>,
}

struct LoadedBuffer(Vec<LoadedCommand>);

impl LoadedCommand {
    fn play(self, playback: &mut Playback<'_>) {
        let Self { kind, target, components, mut values, .. } = self;
        values.iter_mut().for_each(|value| value.map_entities(&mut |entity| playback.ids.resolve(entity)));
        let Some(target) = target else {
            return playback.ids.spawned.push(playback.world.apply_keeping_failure(Spawn(&mut values)));
        };
        if kind == CommandKind::Instantiate {
            return Instantiator::default().play(playback, target, &mut values);
        }
        let is_cleanup = |world: &World, at| match kind {
            CommandKind::Insert => world.has_all(at, &components),
            _ => kind == CommandKind::Remove && components.iter().any(|info| info.is_cleanup()),
        };
        playback.on_target_or_remains(target, is_cleanup, |Playback { world, .. }, entity, at| match kind {
            CommandKind::Despawn => world.despawn_at(at),
            CommandKind::Insert => world.insert_at(entity, at, &mut values),
            CommandKind::Remove => world.remove_at(at, components.clone()),
            _ => components.iter().try_for_each(|info| world.switch(entity, info, kind == CommandKind::Enable)),
        });
    }
}

impl PendingBuffer for LoadedBuffer {
    fn allocated_bytes(&self) -> usize {
        0
    }

    fn play(&mut self, world: &mut World, report: &mut PlayReport) {
        let (given, mut spawned): (Vec<_>, _) =
            (self.0.iter().filter_map(|command| command.placeholder).collect(), Vec::new());
        let ids = Resolver::new(&given, &[], &mut spawned);
        let mut playback = Playback { world, ids, skipped: &mut report.skipped, cleans_up: false };
        std::mem::take(&mut self.0).into_iter().for_each(|command| command.play(&mut playback));
        // A save does not say whether anybody took a placeholder.
        report.new_ids = (!given.is_empty()).then(|| Arc::new(NewIds::new(given, spawned)));
    }

    fn learn(&mut self, ids: &Arc<NewIds>) {
        for LoadedCommand { target, values, .. } in &mut self.0 {
            *target = target.map(|target| ids.translate(target));
            values.iter_mut().for_each(|value| value.map_entities(&mut |entity| ids.translate(entity)));
        }
    }

    fn may_hold_placeholders(&self) -> bool {
        true
    }

    fn outline(&mut self, visit: &mut dyn FnMut(CommandView<'_>)) {
        for LoadedCommand { kind, target, placeholder, components, values } in &self.0 {
            let (kind, target, placeholder) = (*kind, *target, *placeholder);
            visit(CommandView {
                kind,
                target,
                placeholder,
                components,
                lend: &|index, read| values.get(index).into_iter().for_each(|value| read(value.view())),
            });
        }
    }

    fn duplicate(&mut self, copy: &CopyValue<'_>) -> Result<Box<dyn PendingBuffer>> {
        let duplicate = |command: &LoadedCommand| {
            let values = command.values.iter().map(|value| copy(value.view())).collect::<Result<_>>()?;
            Ok(LoadedCommand { values, components: command.components.clone(), ..*command })
        };
        Ok(Box::new(Self(self.0.iter().map(duplicate).collect::<Result<_>>()?)))
    }
}

impl Reading<'_> {
    pub(super) fn pending(&self, buffers: &[Buffer<'_>]) -> Result<Vec<RecordedBuffer>> {
        let mut pending = Vec::new();
        for (step, Buffer { system, point, commands }) in (0..).zip(buffers) {
            let place = format!("a pending command of `{system}`");
            if let Some(known) = self.look_up(point, "playback_point", |saved| saved.is_point.then_some(()), &place)? {
                let commands = commands.iter().map(|command| self.command(command, &place)).collect::<Result<_>>()?;
                // They come before all that will be recorded.
                let (point, rank) = (PlaybackKey::Named(known.saved.id), Rank { update: 0, step });
                pending.push(RecordedBuffer {
                    point,
                    rank,
                    system: system.as_str().into(),
                    buffer: Box::new(LoadedBuffer(commands)),
                    failed: None,
                });
            }
        }
        Ok(pending)
    }

    fn command(&self, command: &Command<'_>, place: &str) -> Result<LoadedCommand> {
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
        let mut loaded =
            LoadedCommand { kind, target, placeholder, components: ComponentList::new(), values: Vec::new() };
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

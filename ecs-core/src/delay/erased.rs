//! Commands that know their components only at run time, as delayed and loaded ones do. They play as the typed ones would.

use std::sync::Arc;

use crate::commands::{CopyPlayer, Playback, Resolver};
use crate::component::{ComponentInfo, ComponentList};
use crate::entity::{Entity, NewIds};
use crate::error::Result;
use crate::prefab::Instantiator;
use crate::storage::RawVec;
use crate::world::change::Spawn;
use crate::world::{CommandKind, CommandView, CopyValue, PendingBuffer, PlayReport, World};

pub(crate) struct ErasedCommand {
    pub(crate) kind: CommandKind,
    pub(crate) target: Option<Entity>,
    /// Set if it spawns. It is `DANGLING` where nothing can name the new entity.
    pub(crate) placeholder: Option<Entity>,
    pub(crate) components: Vec<&'static ComponentInfo>,
    /// One for each component, or none.
    pub(crate) values: Vec<RawVec>,
}

pub(crate) struct ErasedBuffer(pub(crate) Vec<ErasedCommand>);

impl ErasedCommand {
    fn play(self, playback: &mut Playback<'_>) {
        let Self { kind, target, components, mut values, .. } = self;
        values.iter_mut().for_each(|value| value.map_entities(&mut |entity| playback.ids.resolve(entity)));
        let components = ComponentList::from_slice(&components);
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

impl PendingBuffer for ErasedBuffer {
    fn allocated_bytes(&self) -> usize {
        0
    }

    fn play(&mut self, world: &mut World, report: &mut PlayReport) {
        let (given, mut spawned): (Vec<_>, _) =
            (self.0.iter().filter_map(|command| command.placeholder).collect(), Vec::new());
        let hands_out_ids = self.may_hold_placeholders();
        let ids = Resolver::new(&given, &[], &mut spawned);
        let is_stepped = world.steps_commands();
        let mut playback = Playback { world, ids, report, cleans_up: false };
        std::mem::take(&mut self.0)
            .into_iter()
            .for_each(|command| playback.step(is_stepped, |playback| command.play(playback)));
        // A save does not say whether anybody took a placeholder.
        report.new_ids = hands_out_ids.then(|| Arc::new(NewIds::new(given, spawned)));
    }

    fn learn(&mut self, ids: &[Arc<NewIds>]) {
        for ErasedCommand { target, values, .. } in &mut self.0 {
            *target = target.map(|target| NewIds::translate(ids, target));
            values.iter_mut().for_each(|value| value.map_entities(&mut |entity| NewIds::translate(ids, entity)));
        }
    }

    fn may_hold_placeholders(&self) -> bool {
        self.0.iter().filter_map(|command| command.placeholder).any(|placeholder| placeholder != Entity::DANGLING)
    }

    fn names_view_data(&self) -> bool {
        self.0.iter().flat_map(|command| &command.components).any(|component| component.is_view())
    }

    fn outline(&mut self, visit: &mut dyn FnMut(CommandView<'_>)) {
        for ErasedCommand { kind, target, placeholder, components, values } in &self.0 {
            let (kind, target, placeholder) = (*kind, *target, *placeholder);
            visit(CommandView {
                is_confined: matches!(kind, CommandKind::Insert | CommandKind::Remove),
                kind,
                target,
                placeholder,
                components,
                lend: &|index, read| values.get(index).into_iter().for_each(|value| read(value.view())),
            });
        }
    }

    fn duplicate(&mut self, copy: &CopyValue<'_>) -> Result<Box<dyn PendingBuffer>> {
        let duplicate = |command: &ErasedCommand| {
            let values = command.values.iter().map(|value| copy(value.view())).collect::<Result<_>>()?;
            Ok(ErasedCommand { values, components: command.components.clone(), ..*command })
        };
        Ok(Box::new(Self(self.0.iter().map(duplicate).collect::<Result<_>>()?)))
    }
}

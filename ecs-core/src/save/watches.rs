//! What systems that look for exact changes have yet to learn, on its way to and from a save.

use std::any::TypeId;
use std::sync::{Arc, Mutex};

use hashbrown::HashSet;

use super::document::{Game, Shadow, Watch};
use super::read::Reading;
use super::write::{Writing, unnamed_type};
use super::{Format, invalid};
use crate::access::Data;
use crate::error::Result;
use crate::shadow::{Baseline, Extent, SharedBaseline};
use crate::snapshot::Role;
use crate::system::{WatchKind, WatchMemory};
use crate::util::lock::lock;

/// The shadows of a save so far, each with what it was written from.
pub(super) type WrittenShadows = Vec<(SharedBaseline, Shadow<'static>)>;

impl Writing<'_> {
    /// Only a whole copy can show what somebody has edited.
    pub(super) fn extent_of(&self, watched: TypeId) -> Extent {
        let is_editable = self.format == Format::Json && self.types.of_type(watched).is_some();
        if is_editable { Extent::Whole } else { Extent::Difference }
    }

    /// `None` for a type that has no name, if no value of it has to be saved.
    pub(super) fn watch(&self, data: Data, memory: WatchMemory, shadows: &mut WrittenShadows) -> Result<Option<Watch>> {
        let WatchMemory { watched, kind, baseline, marked } = memory;
        let is_resource = kind == WatchKind::Resource;
        let saved = self.types.of_type(watched);
        let Some(saved) =
            saved.filter(|saved| if is_resource { saved.resource.is_some() } else { saved.component.is_some() })
        else {
            return match baseline.as_deref().map(lock).as_deref() {
                Some(Baseline::Resource(Some(_))) => Err(unnamed_type(Role::Resource(data.name()), "resource")),
                Some(Baseline::Rows { departed, .. }) if !departed.is_empty() => {
                    Err(unnamed_type(Role::Component(data.name()), "component"))
                }
                _ => Ok(None),
            };
        };
        let mut shadow = None;
        if let Some(baseline) = baseline {
            shadow = shadows.iter().position(|(known, _)| Arc::ptr_eq(known, &baseline));
            if shadow.is_none() {
                let place = |_| format!("an old value of `{}`", data.name());
                let (mut unseen, mut departed, mut is_whole) = Default::default();
                let values = self.list(saved, &place, |list, description| match &*lock(&baseline) {
                    Baseline::Rows { extent, unseen: new, departed: old, values } => {
                        (unseen, departed, is_whole) = (new.clone(), old.clone(), *extent == Extent::Whole);
                        let (write, rows) =
                            (saved.component.expect("it was checked").write, Vec::from_iter(0..old.len()));
                        write(values.view(), &rows, list, description)
                    }
                    Baseline::Resource(old) => old.iter().map(|old| old.view()).try_for_each(|old| {
                        (saved.encode)((saved.resource.expect("it was checked").value)(old), list, description)
                    }),
                })?;
                shadow = Some(shadows.len());
                shadows.push((baseline, Shadow { r#type: saved.name.to_string(), is_whole, unseen, departed, values }));
            }
        }
        Ok(Some(Watch { r#type: saved.name.to_string(), kind, shadow: shadow.map(|index| index as u64), marked }))
    }
}

impl Reading<'_> {
    /// `None` if its type is discarded. `read` has the shadows that were decoded so far, by their places.
    pub(super) fn watch(
        &self,
        watch: &Watch,
        game: &Game<'_>,
        read: &mut [Option<SharedBaseline>],
        place: &str,
    ) -> Result<Option<WatchMemory>> {
        let &Watch { r#type: ref name, kind, shadow, ref marked } = watch;
        let is_resource = kind == WatchKind::Resource;
        let old_value = |_| format!("an old value of \"{name}\" in `shadows`");
        let decode = |shadow: &Shadow<'_>| -> Result<Baseline> {
            let (values, most) = (&shadow.values, if is_resource { 1 } else { shadow.departed.len() as u64 });
            if values.len() > most || (values.len() < most && !is_resource) {
                return Err(invalid(format_args!(
                    "a shadow of \"{name}\" has {} values, and needs {most}",
                    values.len()
                )));
            }
            if is_resource {
                let known = self.look_up(name, "resource", |saved| saved.resource, &place)?.expect("it was found");
                let old = (values.len() > 0).then(|| self.decode(&known, values, known.part.read, &old_value));
                return Ok(Baseline::Resource(old.transpose()?));
            }
            let known = self.look_up(name, "component", |saved| saved.component, &place)?.expect("it was found");
            check_entities(shadow)?;
            let values = self.components(&known, values, &old_value)?;
            let extent = if shadow.is_whole { Extent::Whole } else { Extent::Difference };
            Ok(Baseline::Rows { extent, unseen: shadow.unseen.clone(), departed: shadow.departed.clone(), values })
        };
        let watched = match is_resource {
            true => self.look_up(name, "resource", |saved| saved.resource, &place)?.map(|known| known.saved.id),
            false => self.look_up(name, "component", |saved| saved.component, &place)?.map(|known| known.saved.id),
        };
        let Some(watched) = watched else { return Ok(None) };
        let mut baseline = None;
        if let Some(index) = shadow.map(|index| usize::try_from(index).unwrap_or(usize::MAX)) {
            let Some(shadow) = game.shadows.get(index).filter(|shadow| shadow.r#type == *name) else {
                return Err(invalid(format_args!(
                    "{place} refers to shadow {index}, which is no shadow of \"{name}\""
                )));
            };
            if read[index].is_none() {
                read[index] = Some(Arc::new(Mutex::new(decode(shadow)?)));
            }
            baseline.clone_from(&read[index]);
        }
        // A type may be both a component and a resource.
        let fits = |baseline: &SharedBaseline| matches!(*lock(baseline), Baseline::Resource(_)) == is_resource;
        if !baseline.as_ref().map_or(is_resource, fits) {
            return Err(invalid(format_args!("{place} watches \"{name}\", and has no `shadow` that fits its `kind`")));
        }
        Ok(Some(WatchMemory { watched, kind, baseline, marked: marked.clone() }))
    }
}

fn check_entities(shadow: &Shadow<'_>) -> Result {
    let mut listed = HashSet::new();
    for id in shadow.unseen.iter().chain(&shadow.departed) {
        let fault = match () {
            () if id.is_placeholder() => "can never be alive",
            () if !listed.insert(id) => "is listed twice",
            () => continue,
        };
        return Err(invalid(format_args!("the id {id} in a shadow of \"{}\" {fault}", shadow.r#type)));
    }
    Ok(())
}

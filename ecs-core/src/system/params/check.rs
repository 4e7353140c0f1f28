//! Refuses parameters that could alias, and says how to keep them apart.

use super::{Exclusive, Params};
use crate::component::{ComponentInfo, PrecedenceRules};
use crate::error::{Error, ErrorKind, Result};
use crate::query::{Description, QueryState, find_conflict};

impl Params {
    /// Fails if two of them could alias. It goes by types and filters, and by `rules`, never by entities.
    pub(crate) fn check(&self, is_for_each: bool, rules: &PrecedenceRules) -> Result {
        let conflict = |message: String| Err(Error::new(ErrorKind::Conflict, message));
        let others = self.queries.len()
            + self.resources.len()
            + self.watches.len()
            + usize::from(self.events.has_writers())
            + self.recorders.len()
            + self.exclusives.len().saturating_sub(1);
        if let Some(exclusive) = self.exclusives.first().filter(|_| others > 0 || self.takes_threads) {
            let reader = if *exclusive == Exclusive::SystemState { "`ReadEvents`, " } else { "" };
            return conflict(format!(
                "only {reader}`Local`, `Time` and `Rng` may stand beside `&mut {exclusive:?}`; get the rest through it"
            ));
        }
        if self.has_job_readers && self.exclusives != [Exclusive::SystemState] {
            let cure = "take an `EventReader`, or beside `&mut World` keep an `EventCursor` in a `Local`";
            return conflict(format!("`ReadEvents` is for the jobs of a system that takes `&mut SystemState`; {cure}"));
        }
        for (index, &(resource, mode)) in self.resources.iter().enumerate() {
            if self.resources[..index]
                .iter()
                .any(|&(other, other_mode)| other == resource && mode.conflicts_with(other_mode))
            {
                let name = resource.name();
                return conflict(format!(
                    "it takes `{name}` twice, and writes it; keep only one parameter, which writes"
                ));
            }
        }
        for (index, query) in self.queries.iter().map(QueryState::description).enumerate() {
            query.check_aliasing()?;
            let own_set = self.query_sets.iter().find(|set| set.contains(&index));
            for (other, earlier) in self.queries[..own_set.map_or(index, |set| set.start)].iter().enumerate() {
                let Some(component) = find_conflict(earlier.description(), query, rules) else { continue };
                // The queries behind a `Propagate` take no filter, and no `QuerySet` holds them.
                if self.summaries.iter().any(|(parts, _)| parts.contains(&index) || parts.contains(&other)) {
                    return conflict(format!(
                        "its `Propagate` and another parameter can both reach `{component}`, and one of them writes it; split the system in two"
                    ));
                }
                return conflict(query_conflict(earlier.description(), query, component, is_for_each));
            }
        }
        Ok(())
    }
}

/// Says that two queries conflict, and how to keep them apart. In a `for_each` system only the own row can write, so
/// that is `first`.
#[cold]
fn query_conflict(first: &Description, second: &Description, component: &ComponentInfo, is_for_each: bool) -> String {
    let (subject, places, other_cure) = match is_for_each {
        true => (
            "its own row".to_owned(),
            ["`filter = ..` in its `#[system(..)]`", "the query's filter"],
            "drop `for_each` and take both as `Query`s in one `QuerySet`",
        ),
        false => (
            format!("`{}`", first.name),
            ["the first", "the second"],
            "take both as `Query`s in one `QuerySet`, or split the system in two",
        ),
    };
    let (second, cure) = (second.name, separation(first, second, component, places));
    format!(
        "{subject} and `{second}` can both reach `{component}` on one entity, and one of them writes it; {cure}, or {other_cure}"
    )
}

/// The filters that keep two queries apart. `places` says where the filter of each is written.
fn separation(first: &Description, second: &Description, component: &ComponentInfo, places: [&str; 2]) -> String {
    // One that cannot be switched off gives the simpler cure.
    let mut best: Option<(&ComponentInfo, &str)> = None;
    for (ours, theirs, place) in [(second, first, places[0]), (first, second, places[1])] {
        for info in ours.required().into_iter().filter(|info| !(info.is_sparse() && component.is_split())) {
            if !theirs.requires(info) && best.is_none_or(|(kept, _)| kept.is_enableable() && !info.is_enableable()) {
                best = Some((info, place));
            }
        }
    }
    match best {
        Some((info, place)) if info.is_enableable() => {
            format!("add `Absent<{info}>` to {place} (`Without` proves nothing about an enableable component)")
        }
        Some((info, place)) => format!("add `Without<{info}>` to {place}"),
        None => {
            let which = if component.is_split() { " that is not sparse, for this component is split" } else { "" };
            format!(
                "add `Without<Tag>` to {} and `With<Tag>` to {}, for a tag of your own{which}",
                places[0], places[1]
            )
        }
    }
}

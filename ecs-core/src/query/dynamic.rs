//! Queries that are put together at run time.

use super::data::written;
use super::description::{Branch, Terms, Use};
use super::{Description, FilterExpr, QueryBuilder};
use crate::component::{Component, ComponentInfo};
use crate::error::{Error, ErrorKind, Result};

/// A query built at run time, for [`World::matching`](crate::World::matching) and for explicit jobs.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Position(f32);
/// #[derive(Component)] struct Frozen;
///
/// let mut world = World::new();
/// let free = world.spawn(Position(0.0));
/// world.spawn((Position(0.0), Frozen));
/// assert_eq!(world.matching(&QueryDesc::new().write::<Position>().without::<Frozen>())?, [free]);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct QueryDesc {
    /// The finished descriptions that `or` united with the current one.
    united: Vec<Alternative>,
    current: Alternative,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Alternative {
    entries: Vec<(&'static ComponentInfo, Entry)>,
    write_group: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Entry {
    Data(Use),
    AnyData(Use),
    With,
    Without,
    Off,
    Present,
    Absent,
    Changed,
    Allow,
}

macro_rules! entry_methods {
    ($($(#[$doc:meta])* $name:ident => $entry:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name<T: Component>(mut self) -> Self {
            self.current.entries.push((ComponentInfo::of::<T>(), $entry));
            self
        }
    )*};
}

impl QueryDesc {
    /// A description that matches every entity.
    pub fn new() -> Self {
        Self::default()
    }

    entry_methods! {
        /// Requires `T`, to read it.
        read => Entry::Data(Use::Read);
        /// Requires `T`, to write it.
        write => Entry::Data(written::<T>());
        /// Adds `T`, to read it, to the one list of which an entity must have at least one.
        any_read => Entry::AnyData(Use::Read);
        /// Adds `T`, to write it, to the one list of which an entity must have at least one.
        any_write => Entry::AnyData(written::<T>());
        /// As the filter [`With`](super::With).
        with => Entry::With;
        /// As the filter [`Without`](super::Without).
        without => Entry::Without;
        /// As the filter [`Off`](super::Off). Follow `read` or `write` with it to use a component that is off.
        off => Entry::Off;
        /// As the filter [`Present`](super::Present). Follow `read` or `write` with it to accept both states.
        present => Entry::Present;
        /// As the filter [`Absent`](super::Absent).
        absent => Entry::Absent;
        /// As the filter [`ChunkChanged`](super::ChunkChanged).
        chunk_changed => Entry::Changed;
        /// As the filter [`Allow`](super::Allow).
        allow => Entry::Allow;
    }

    /// As the filter [`FilterWriteGroup`](super::FilterWriteGroup).
    pub fn filter_write_group(mut self) -> Self {
        self.current.write_group = true;
        self
    }

    /// Matches what either finished description matches. Each keeps its own options.
    pub fn or(mut self, other: Self) -> Self {
        self.united.push(self.current);
        self.united.extend(other.united);
        Self { united: self.united, current: other.current }
    }

    pub(crate) fn describe(&self) -> Result<Description> {
        let mut description =
            Description { name: "QueryDesc", terms: Terms::new(), branches: Default::default(), targets: Vec::new() };
        for alternative in self.united.iter().chain([&self.current]) {
            alternative.check()?;
            description.branches.push(alternative.branch(&mut description.terms));
        }
        Ok(description)
    }
}

impl Alternative {
    fn check(&self) -> Result {
        // A filter may narrow down a type of the data, and `chunk_changed` one that `with` names.
        let narrows = |first: Entry, second: Entry| {
            matches!(
                (first, second),
                (Entry::Data(_), Entry::With | Entry::Off | Entry::Present)
                    | (Entry::Data(_) | Entry::With, Entry::Changed)
            )
        };
        for (index, &(component, entry)) in self.entries.iter().enumerate() {
            if entry == Entry::Off && !component.is_enableable() {
                let message = format!(
                    "a query asks for `{component}` to be off; use `without`, or add `#[component(enableable)]` if the type is yours"
                );
                return Err(Error::new(ErrorKind::NotEnableable, message));
            }
            let repeats = |&(other, earlier): &(&ComponentInfo, Entry)| {
                other == component && !narrows(earlier, entry) && !narrows(entry, earlier)
            };
            if self.entries[..index].iter().any(repeats) {
                let message = format!("a query names `{component}` twice; name it once (`write` covers reading)");
                return Err(Error::new(ErrorKind::InvalidQuery, message));
            }
        }
        Ok(())
    }

    fn branch(&self, all_terms: &mut Terms) -> Branch {
        let (mut builder, mut filters, mut any) = (QueryBuilder::default(), Vec::new(), Vec::new());
        for &(component, entry) in &self.entries {
            match entry {
                Entry::Data(usage) | Entry::AnyData(usage) => {
                    builder.fetch(component, usage);
                    let list = if entry == Entry::Data(usage) { &mut builder.required } else { &mut any };
                    list.push(FilterExpr::On(component));
                }
                Entry::With => filters.push(FilterExpr::On(component)),
                Entry::Without => filters.push(FilterExpr::NotOn(component)),
                Entry::Off => filters.push(FilterExpr::Off(component)),
                Entry::Present => filters.push(FilterExpr::Present(component)),
                Entry::Absent => filters.push(FilterExpr::Absent(component)),
                Entry::Changed => filters.extend([FilterExpr::On(component), FilterExpr::Changed(component)]),
                Entry::Allow => builder.allowed.push(component),
            }
        }
        filters.extend((!any.is_empty()).then_some(FilterExpr::Any(any)));
        filters.extend(self.write_group.then_some(FilterExpr::NoOverride));
        all_terms.extend_from_slice(&builder.terms);
        builder.finish(FilterExpr::All(filters))
    }
}

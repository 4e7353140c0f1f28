//! The one form that typed queries and `QueryDesc` both take.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::FilterExpr;
use super::disjoint::disturbed_target;
use crate::access::Mode;
use crate::component::{ComponentInfo, Disabled, Prefab, Traits};
use crate::error::{Error, ErrorKind, Result};

/// What a query does with a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Use {
    /// Only asks whether the table has it.
    Presence,
    Read,
    Write,
    ReadBit,
    WriteBit,
    ReadVersion,
}

impl Use {
    /// Between jobs, values, bits and versions are all one column.
    pub(crate) fn mode(self) -> Option<Mode> {
        match self {
            Self::Presence => None,
            Self::Read | Self::ReadBit | Self::ReadVersion => Some(Mode::Read),
            Self::Write | Self::WriteBit => Some(Mode::Write),
        }
    }

    /// Whether this use changes something that `other` looks at.
    pub(crate) fn disturbs(self, other: Self) -> bool {
        match self {
            Self::Write => matches!(other, Self::Read | Self::Write | Self::ReadVersion),
            Self::WriteBit => matches!(other, Self::ReadBit | Self::WriteBit | Self::ReadVersion),
            Self::Presence | Self::Read | Self::ReadBit | Self::ReadVersion => false,
        }
    }
}

/// A column that the query's data fetches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Term {
    pub(crate) component: &'static ComponentInfo,
    pub(crate) usage: Use,
}

pub(crate) type Terms = SmallVec<[Term; 4]>;

/// Collects what a query's data and filters ask for.
#[derive(Debug, Default)]
pub struct QueryBuilder {
    pub(super) terms: Terms,
    /// What the data requires. A filter that accepts an off component relaxes it.
    pub(super) required: Vec<FilterExpr>,
    pub(super) allowed: Vec<&'static ComponentInfo>,
    pub(super) has_exact_filter: bool,
    pub(super) targets: Vec<Arc<Description>>,
}

impl QueryBuilder {
    pub(super) fn fetch(&mut self, component: &'static ComponentInfo, usage: Use) {
        self.terms.push(Term { component, usage });
    }

    pub(super) fn finish(self, filter: FilterExpr) -> Branch {
        let Self { terms, mut required, allowed, has_exact_filter, .. } = self;
        for index in 0..required.len() {
            if let FilterExpr::On(info) = required[index]
                && (filter.accepts_off(info) || required.iter().any(|other| other.accepts_off(info)))
            {
                required[index] = FilterExpr::Present(info);
            }
        }
        if !matches!(&filter, FilterExpr::All(parts) if parts.is_empty()) {
            required.push(filter);
        }
        Branch { condition: FilterExpr::All(required), terms, allowed, has_exact_filter, tolerated: Vec::new() }
    }
}

/// One alternative of a query. Only a union of `QueryDesc`s has several.
#[derive(Debug)]
pub(crate) struct Branch {
    pub(super) condition: FilterExpr,
    pub(super) terms: Terms,
    pub(super) allowed: Vec<&'static ComponentInfo>,
    /// Spares all other queries a search for `Changed` and `Added`.
    pub(super) has_exact_filter: bool,
    /// Counted as named, although the query does nothing with them.
    tolerated: Vec<&'static ComponentInfo>,
}

impl Branch {
    /// Every component that it mentions, some of them twice.
    pub(crate) fn named(&self) -> Vec<&'static ComponentInfo> {
        let mut named = self.tolerated.clone();
        for term in &self.terms {
            named.push(term.component);
        }
        named.extend_from_slice(&self.allowed);
        self.condition.for_each_leaf(&mut |leaf| leaf.component().into_iter().for_each(|info| named.push(info)));
        named
    }

    pub(crate) fn names(&self, component: &ComponentInfo) -> bool {
        self.has_named(|named| named == component)
    }

    /// Like a search of `named`, with no allocation.
    pub(super) fn has_named(&self, accept: impl Fn(&ComponentInfo) -> bool) -> bool {
        self.terms.iter().any(|term| accept(term.component))
            || self.tolerated.iter().chain(&self.allowed).any(|info| accept(info))
            || self.condition.has_leaf(&|leaf| leaf.component().is_some_and(&accept))
    }

    pub(crate) fn writes(&self, component: &ComponentInfo) -> bool {
        self.written().any(|written| written == component)
    }

    /// The components whose values or bits it writes.
    pub(crate) fn written(&self) -> impl Iterator<Item = &'static ComponentInfo> {
        self.terms.iter().filter(|term| term.usage.mode() == Some(Mode::Write)).map(|term| term.component)
    }

    /// Whether every entity that matches has `component`.
    pub(crate) fn requires(&self, component: &ComponentInfo) -> bool {
        self.condition.requires(component)
    }

    /// Whether `component` is a tag, like `Disabled`, that hides its entity from this query.
    pub(crate) fn is_hidden_by(&self, component: &'static ComponentInfo) -> bool {
        component.traits.has(Traits::HIDES) && !self.allowed.contains(&component) && !self.condition.requires(component)
    }
}

/// A query, apart from any world.
#[derive(Debug)]
pub(crate) struct Description {
    /// For messages.
    pub(crate) name: &'static str,
    pub(crate) terms: Terms,
    pub(crate) branches: SmallVec<[Branch; 1]>,
    /// What it asks of the targets of links: first for its data, then for its filters. These only read.
    pub(crate) targets: Vec<Arc<Description>>,
}

impl Description {
    pub(crate) fn typed(
        name: &'static str,
        data: fn(&mut QueryBuilder),
        filter: fn(&mut QueryBuilder) -> FilterExpr,
    ) -> Self {
        let mut builder = QueryBuilder::default();
        data(&mut builder);
        let filter = filter(&mut builder);
        let (terms, targets) = (Terms::from_slice(&builder.terms), std::mem::take(&mut builder.targets));
        Self { name, terms, branches: SmallVec::from_buf([builder.finish(filter)]), targets }
    }

    /// The entities, hidden ones too, whose `target` is not off and has not been taken over by a member of its write group,
    /// but for those that `reader` fetches. It fetches nothing.
    pub(crate) fn not_overridden(target: &'static ComponentInfo, reader: &Self) -> Self {
        let is_free = FilterExpr::All(vec![FilterExpr::On(target), FilterExpr::NoOverride]);
        let branch = Branch {
            has_exact_filter: false,
            condition: FilterExpr::Any(vec![FilterExpr::Absent(target), is_free]),
            terms: smallvec![Term { component: target, usage: Use::Write }],
            allowed: vec![ComponentInfo::of::<Disabled>(), ComponentInfo::of::<Prefab>()],
            tolerated: reader.terms.iter().map(|term| term.component).collect(),
        };
        Self {
            name: "FilterWriteGroup",
            terms: Terms::new(),
            branches: SmallVec::from_buf([branch]),
            targets: Vec::new(),
        }
    }

    /// Fails if one item would hold two references to a value, one of them mutable.
    pub(crate) fn check_aliasing(&self) -> Result {
        for (index, term) in self.terms.iter().enumerate() {
            let clashes = |other: &Term| {
                other.component == term.component
                    && (other.usage.disturbs(term.usage) || term.usage.disturbs(other.usage))
            };
            if self.terms[..index].iter().any(clashes) {
                let component = term.component;
                let message = format!("a query asks for `{component}` twice, and writes it; keep only the mutable one");
                return Err(Error::new(ErrorKind::Conflict, message));
            }
        }
        if self.targets.is_empty() { Ok(()) } else { self.check_targets() }
    }

    #[cold]
    fn check_targets(&self) -> Result {
        let conflict = |message| Err(Error::new(ErrorKind::Conflict, message));
        if let Some(filter) = self.all_targets().iter().find_map(|target| target.exact_filters().pop()) {
            let cure = "filter a query of the targets by it, and find their sources with `Relations`";
            let message = format!("`{filter}` cannot test the target of a link; {cure}");
            return Err(Error::new(ErrorKind::InvalidQuery, message));
        }
        if let Some(component) = disturbed_target(self, self) {
            return conflict(format!(
                "a query writes `{component}`, and reads it on the targets of links, which may be the same entities; keep them apart with `Without<Tag>` on the query and `With<Tag>` on the target, or write another component and copy that in a later system"
            ));
        }
        let is_tested = |term: &&Term| {
            let tests =
                |leaf: &FilterExpr| matches!(leaf, FilterExpr::Target(filter) if filter.holder == term.component);
            term.usage == Use::Write && self.branches.iter().any(|branch| branch.condition.has_leaf(&tests))
        };
        self.terms.iter().find(is_tested).map_or(Ok(()), |Term { component, .. }| {
            conflict(format!(
                "a query writes `{component}`, and its `TargetMatches` reads those links; drop the filter, and test each target with a second query"
            ))
        })
    }

    /// The queries for its targets, and for theirs.
    pub(crate) fn all_targets(&self) -> Vec<&Self> {
        self.targets.iter().flat_map(|target| [&**target].into_iter().chain(target.all_targets())).collect()
    }

    /// What it uses on the targets of links.
    pub(crate) fn target_uses(&self) -> Terms {
        self.all_targets().into_iter().flat_map(Self::uses).collect()
    }

    /// The query's terms, and the bits and versions that its filters read. Write-group members depend on the world and
    /// are left out.
    pub(crate) fn uses(&self) -> Terms {
        let mut uses = Terms::from_slice(&self.terms);
        for branch in &self.branches {
            branch.condition.for_each_leaf(&mut |leaf| match *leaf {
                FilterExpr::On(component) | FilterExpr::NotOn(component) | FilterExpr::Off(component)
                    if component.is_enableable() =>
                {
                    uses.push(Term { component, usage: Use::ReadBit });
                }
                FilterExpr::Changed(component) => uses.push(Term { component, usage: Use::ReadVersion }),
                FilterExpr::Target(ref filter) => uses.push(Term { component: filter.holder, usage: Use::Read }),
                _ => {}
            });
        }
        uses
    }

    /// Its uses of values and their versions, on the targets of links too.
    pub(crate) fn values_used(&self) -> impl Iterator<Item = Term> {
        let uses = self.uses().into_iter().chain(self.target_uses());
        uses.filter(|term| matches!(term.usage, Use::Read | Use::Write | Use::ReadVersion))
    }

    /// The components that every matching entity has. Each branch names them, so the first is enough.
    pub(crate) fn required(&self) -> Vec<&'static ComponentInfo> {
        let mut required = self.branches[0].named();
        required.retain(|info| self.requires(info));
        required
    }

    /// Whether which rows it matches, or what others see of its rows, can change while systems run: it tests
    /// versions, or switches bits.
    pub(crate) fn has_moving_rows(&self) -> bool {
        self.uses().iter().any(|term| matches!(term.usage, Use::ReadVersion | Use::WriteBit))
            || self.targets.iter().any(|target| target.has_moving_rows())
    }

    pub(super) fn view_data(&self) -> Option<&'static ComponentInfo> {
        let own = self.branches.iter().find(|branch| branch.has_named(ComponentInfo::is_view));
        let own = own.and_then(|branch| branch.named().into_iter().find(|info| info.is_view()));
        own.or_else(|| self.targets.iter().find_map(|target| target.view_data()))
    }

    pub(crate) fn names_sparse(&self) -> bool {
        self.branches.iter().any(|branch| branch.has_named(ComponentInfo::is_sparse))
    }

    /// Whether every entity that matches has `component`.
    pub(crate) fn requires(&self, component: &ComponentInfo) -> bool {
        self.branches.iter().all(|branch| branch.requires(component))
    }

    /// Whether the query asks for a cleanup component, of which `Despawned` is one.
    pub(crate) fn asks_for_cleanup(&self) -> bool {
        let is_cleanup =
            |leaf: &FilterExpr| matches!(leaf, FilterExpr::On(info) | FilterExpr::Present(info) if info.is_cleanup());
        self.branches.iter().any(|branch| branch.condition.has_leaf(&is_cleanup))
    }
}

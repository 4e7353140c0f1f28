//! The components that a structural change names, known at compile time or only at run time.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;

use smallvec::SmallVec;

use super::{Bundle, ComponentInfo, Traits};
use crate::util::inlined;

/// Components in the order of their bundle. A usual bundle's list allocates nothing.
pub(crate) type ComponentList = SmallVec<[&'static ComponentInfo; 8]>;

pub(crate) trait ComponentSet {
    /// What the transitions of the set are cached by, if they are.
    const KEY: Option<TypeId> = None;

    /// Panics if the set repeats a component.
    fn list(&self) -> ComponentList;

    /// Whether any of the components, or of those that they require, has any of `traits`.
    fn has(&self, traits: Traits) -> bool;

    fn for_each(&self, visit: impl FnMut(&'static ComponentInfo));

    #[inline(always)]
    fn any(&self, mut accept: impl FnMut(&'static ComponentInfo) -> bool) -> bool {
        let mut found = false;
        self.for_each(inlined!(|info| found = found || accept(info)));
        found
    }

    /// Whether it is one sparse component that requires nothing, and so concerns no table.
    #[inline(always)]
    fn is_lone_sparse(&self) -> bool {
        self.has(Traits::SPARSE) && !self.has(Traits::IN_TABLE.with(Traits::REQUIRES)) && self.len() == 1
    }

    #[inline(always)]
    fn len(&self) -> usize {
        let mut count = 0;
        self.for_each(inlined!(|_| count += 1));
        count
    }
}

/// The components of the bundle `B`.
pub(crate) struct PartsOf<B>(PhantomData<B>);

impl<B> PartsOf<B> {
    pub(crate) const SET: Self = Self(PhantomData);
}

impl<B: Bundle> ComponentSet for PartsOf<B> {
    const KEY: Option<TypeId> = Some(TypeId::of::<B>());

    fn list(&self) -> ComponentList {
        let mut list = ComponentList::new();
        B::visit_parts(0, &mut |info, _| push_part(&mut list, info, type_name::<B>()));
        list
    }

    #[inline(always)]
    fn has(&self, traits: Traits) -> bool {
        B::PART_TRAITS.has(traits)
    }

    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(&'static ComponentInfo)) {
        B::visit_parts(0, &mut inlined!(|info, _| visit(info)));
    }
}

impl ComponentSet for ComponentList {
    fn list(&self) -> ComponentList {
        let mut list = Self::new();
        self.iter().for_each(|info| push_part(&mut list, info, "from a save"));
        list
    }

    fn has(&self, traits: Traits) -> bool {
        self.iter().any(|info| info.traits.has(traits) || info.requires_any(traits))
    }

    fn for_each(&self, visit: impl FnMut(&'static ComponentInfo)) {
        self.iter().copied().for_each(visit);
    }
}

fn push_part(list: &mut ComponentList, part: &'static ComponentInfo, bundle: &str) {
    assert!(
        !list.contains(&part),
        "the bundle `{bundle}` holds `{part}` twice; an entity has at most one of each, so leave one out"
    );
    list.push(part);
}

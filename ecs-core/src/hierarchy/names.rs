//! Finding entities by [`Name`].

use super::Hierarchy;
use crate::change::{Index, IndexKey};
use crate::component::Name;
use crate::entity::Entity;
use crate::error::{Error, ErrorKind, Result};
use crate::query::{Query, Run, TableColumns};
use crate::relationship::HiddenToo;
use crate::simd::Repeat;
use crate::system::{
    Abort, Context, Params, ReadOnlySystemParam, RowParam, SystemParam, derived_param, repeated_param,
};
use crate::world::World;

impl IndexKey for Name {
    type Component = Self;

    fn key(name: &Self) -> Self {
        name.clone()
    }
}

type NameQuery<'w> = Query<'w, &'static Name, HiddenToo>;

/// Finds entities by [`Name`], in any system. [`World::find`] and [`World::find_under`] do the same outside one.
///
/// ```
/// use ecs_core::hierarchy::Names;
/// use ecs_core::{Name, prelude::*};
///
/// #[system]
/// fn disarm(names: Names, mut commands: Commands) -> ecs_core::Result {
///     commands.despawn(names.find("tank/turret")?);
///     Ok(())
/// }
///
/// let mut world = World::new();
/// let tank = world.spawn(Name::new("tank"));
/// world.spawn((Name::new("turret"), Parent(tank)));
/// world.run_system(disarm)?;
/// assert_eq!(world.len(), 1);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Names<'w> {
    index: Index<'w, Name>,
    names: NameQuery<'w>,
    hierarchy: Hierarchy<'w>,
}

impl Names<'_> {
    /// The one entity with this name, or at the end of this path. In `"tank/turret"` the tank may be anywhere, and the
    /// turret is its child. As in a query, a disabled entity or a prefab is not found by its name alone.
    ///
    /// # Errors
    /// If there is none, or several. The error then names two.
    pub fn find(&self, path: &str) -> Result<Entity> {
        let named = |name: &str| self.index.get(&Name::new(name.to_owned())).to_vec();
        let mut found = named(path);
        for (end, _) in path.match_indices('/') {
            found.extend(self.descend(named(&path[..end]), &path[end + 1..]));
        }
        self.only(&found, path, "check the spelling; a disabled entity or a prefab is found only by `find_under`")
    }

    /// The one descendant of `top` at the end of this path, which begins with a child's name. It may be disabled or a
    /// prefab.
    ///
    /// # Errors
    /// If there is none, or several.
    pub fn find_under(&self, top: Entity, path: &str) -> Result<Entity> {
        let found =
            self.only(&self.descend(vec![top], path), path, "check the spelling, and begin with a child's name");
        found.map_err(|error| error.context(format_args!("under entity {}", self.names.label(top))))
    }

    /// A name may have a `/` of its own, so each child's is compared with the start of the path.
    fn descend(&self, tops: Vec<Entity>, path: &str) -> Vec<Entity> {
        let (mut pending, mut found) = (Vec::from_iter(tops.into_iter().rev().map(|top| (top, path))), Vec::new());
        while let Some((parent, path)) = pending.pop() {
            for child in self.hierarchy.children(parent) {
                match self.names.get(child).and_then(|name| path.strip_prefix(name.as_str())) {
                    Some("") => found.push(child),
                    rest => pending.extend(rest.and_then(|rest| Some((child, rest.strip_prefix('/')?)))),
                }
            }
        }
        found
    }

    fn only(&self, found: &[Entity], path: &str, cure: &str) -> Result<Entity> {
        let message = match *found {
            [only] => return Ok(only),
            [] => format!("no entity is called {path:?}; {cure}"),
            [first, second, ..] => format!(
                "{} entities are called {path:?}, among them {} and {}; rename one, or give a longer path or use `find_under`",
                found.len(),
                self.names.label(first),
                self.names.label(second)
            ),
        };
        Err(Error::new(ErrorKind::NotSingle, message))
    }
}

impl World {
    /// The entity with this name or path, as for [`Names::find`].
    ///
    /// # Errors
    /// If there is none, or several.
    #[track_caller]
    pub fn find(&mut self, path: &str) -> Result<Entity> {
        let entries = self.index::<Name>();
        Names { index: Index::new(&entries), names: self.query_filtered(), hierarchy: self.hierarchy() }.find(path)
    }

    /// The descendant of `top` at this path, as for [`Names::find_under`].
    ///
    /// # Errors
    /// If there is none, or several.
    #[track_caller]
    pub fn find_under(&self, top: Entity, path: &str) -> Result<Entity> {
        let unused = Default::default();
        Names { index: Index::new(&unused), names: self.query_filtered(), hierarchy: self.hierarchy() }
            .find_under(top, path)
    }
}

derived_param!(read_only [] Names<'_> => Names<'w>, |parts: (Index<'static, Name>, NameQuery<'static>, Hierarchy<'static>)| {
    Ok(Names { index: parts.0, names: parts.1, hierarchy: parts.2 })
});
repeated_param!([] Names<'_>);

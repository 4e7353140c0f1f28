//! What a hook is given, and which hook a change calls.

use super::World;
use super::change::Action;
use super::derived::DerivedHooks;
use super::follow_ups::FollowUp;
use crate::component::{ComponentInfo, Traits};
use crate::entity::Entity;
use crate::util::impls::impl_debug;

/// What a component's hook or [`Observer`](super::Observer) is given. It can read the world, and queue changes that are made before the call that
/// triggered it returns.
///
/// `on_add` runs after the component has arrived. `on_replace` and `on_remove` run while the old value is still there.
/// For a type with `on_add` and `on_remove` but no `on_replace`, replacing a value runs `on_remove` and then `on_add`.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Resource)]
/// struct Alive(u32);
///
/// #[derive(Component)]
/// #[component(on_add = count)]
/// struct Enemy;
///
/// fn count(mut hook: Hook) {
///     hook.queue(|world| world.resource_mut::<Alive>().unwrap().0 += 1);
/// }
///
/// let mut world = World::new();
/// world.insert_resource(Alive(0));
/// world.spawn(Enemy);
/// assert_eq!(world.resource::<Alive>().unwrap().0, 1);
/// ```
pub struct Hook<'w> {
    pub(super) world: &'w World,
    pub(super) entity: Entity,
    pub(super) component: &'static ComponentInfo,
    pub(super) follow_ups: &'w mut Vec<FollowUp>,
}

impl<'w> Hook<'w> {
    pub(super) fn reborrow(&mut self) -> Hook<'_> {
        Hook { follow_ups: self.follow_ups, ..*self }
    }

    /// The entity whose component it is.
    pub fn entity(&self) -> Entity {
        self.entity
    }

    /// The world, to read.
    pub fn world(&self) -> &'w World {
        self.world
    }

    /// Changes the world, as soon as the change that triggered the hook is complete.
    pub fn queue(&mut self, change: impl FnOnce(&mut World) + 'static) {
        self.follow_ups.push(FollowUp { entity: self.entity, component: self.component, change: Box::new(change) });
    }
}

impl_debug!([] Hook<'_>, |this| entity = this.entity, component = this.component);

type HookFn = Option<fn(Hook<'_>)>;

/// What `Component::hooks` points to.
#[doc(hidden)]
pub struct Hooks {
    pub on_add: HookFn,
    pub on_replace: HookFn,
    pub on_remove: HookFn,
    pub derived: Option<&'static DerivedHooks>,
}

impl Hooks {
    const NONE: Self = Self { on_add: None, on_replace: None, on_remove: None, derived: None };

    pub(crate) const fn derived(derived: &'static DerivedHooks) -> Self {
        Self { derived: Some(derived), ..Self::NONE }
    }
}

#[inline(always)]
pub(super) fn hooks_of(component: &ComponentInfo) -> &'static Hooks {
    let hooks = component.traits.has(Traits::HOOKED).then(component.hooks).flatten();
    hooks.and_then(|hooks| hooks.downcast_ref()).unwrap_or(&Hooks::NONE)
}

/// A point in a change at which hooks run.
#[derive(Clone, Copy)]
pub(super) enum HookPoint {
    Before,
    AfterReplacing,
    AfterAdding,
}

impl HookPoint {
    /// The place of the hook that an action calls now, among on add, on replace and on remove, given which of those exist.
    ///
    /// A pair of `on_add` and `on_remove` keeps a total or an index, which a new value must not get past.
    #[inline]
    pub(super) fn pick(self, [on_add, on_replace, on_remove]: [bool; 3], action: Action) -> Option<usize> {
        let is_pair = on_add && on_remove && !on_replace;
        match (self, action) {
            (Self::AfterAdding, Action::Add) => on_add.then_some(0),
            (Self::AfterReplacing, Action::Replace) => is_pair.then_some(0),
            (Self::Before, Action::Replace) => on_replace.then_some(1).or(is_pair.then_some(2)),
            (Self::Before, Action::Remove | Action::Despawn) => on_remove.then_some(2),
            _ => None,
        }
    }
}

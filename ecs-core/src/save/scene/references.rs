//! Lets serde read and write an `Entity` as a name, while a scene is being read or written on this thread.

use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

use serde::de::{self, Visitor};

use crate::entity::Entity;
use crate::save::payload::Fault;
use crate::util::defer::defer;

/// Stands for [`Entity::DANGLING`], and so is no entity's name.
pub(super) const DANGLING_NAME: &str = "dangling";

pub(super) type Find = Rc<dyn Fn(&str) -> Result<Entity, Fault>>;
pub(super) type NameOf = Rc<dyn Fn(Entity) -> Result<String, Fault>>;

#[derive(Clone)]
pub(super) enum References {
    Read(Find),
    Write(NameOf),
}

thread_local! {
    static CURRENT: RefCell<Option<References>> = const { RefCell::new(None) };
}

pub(super) fn with<T>(references: References, work: impl FnOnce() -> T) -> T {
    let outer = CURRENT.replace(Some(references));
    let _restore = defer(|| CURRENT.set(outer));
    work()
}

pub(crate) fn is_reading() -> bool {
    CURRENT.with_borrow(|current| matches!(current, Some(References::Read(_))))
}

/// `None` unless a scene is being written.
pub(crate) fn name_of(entity: Entity) -> Option<Result<String, Fault>> {
    let Some(References::Write(name_of)) = CURRENT.with_borrow(Clone::clone) else { return None };
    Some(if entity == Entity::DANGLING { Ok(DANGLING_NAME.to_owned()) } else { name_of(entity) })
}

pub(crate) struct NameVisitor;

impl Visitor<'_> for NameVisitor {
    type Value = Entity;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of an entity, in double quotes")
    }

    fn visit_str<E: de::Error>(self, path: &str) -> Result<Entity, E> {
        match CURRENT.with_borrow(Clone::clone) {
            Some(References::Read(find)) if path != DANGLING_NAME => find(path).map_err(E::custom),
            _ => Ok(Entity::DANGLING),
        }
    }
}

//! Finds what a value has lost on its way through serde's buffer, by comparing the save with the value written anew.

use hashbrown::HashMap;

use super::leaves::Leaf;
use super::place::Place;

pub(super) struct Comparison<'a> {
    /// Whether the type is the one that wrote the save, so that nothing at all may differ.
    is_strict: bool,
    discarded_fields: &'a [&'a str],
    /// By place and value: how many more the save has than the loaded value.
    surplus: HashMap<(String, String), i64>,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(is_strict: bool, discarded_fields: &'a [&'a str]) -> Self {
        Self { is_strict, discarded_fields, surplus: HashMap::new() }
    }

    /// `weight` is 1 for a leaf of the save, and -1 for one of the loaded value.
    pub(super) fn add(&mut self, place: Place<'_>, leaf: Leaf<'_>, weight: i64) {
        // Without indices, for a set may come in any order.
        let mut names: Vec<&str> = place.names().collect();
        if matches!(leaf, Leaf::Empty) || names.iter().any(|name| self.discarded_fields.contains(name)) {
            return;
        }
        names.reverse();
        let value = match leaf {
            Leaf::Number(number, kind) if self.is_strict => format!("the {kind} {number}"),
            _ => leaf.to_string(),
        };
        *self.surplus.entry((names.join("."), value)).or_default() += weight;
    }

    /// The place and the value of a leaf that is lost.
    pub(super) fn loss(self) -> Option<(String, String)> {
        let (mut lost, gained): (Vec<_>, Vec<_>) =
            self.surplus.into_iter().filter(|(_, surplus)| *surplus != 0).partition(|(_, surplus)| *surplus > 0);
        lost.sort();
        // An alias moves a field's value to another place, and gives a variant another name in the same place.
        let (mut values, mut text_places) = (HashMap::<&str, i64>::new(), HashMap::<&str, i64>::new());
        for ((place, value), surplus) in gained.iter().filter(|_| !self.is_strict) {
            *values.entry(value).or_default() -= surplus;
            *text_places.entry(place).or_default() -= if value.starts_with('"') { *surplus } else { 0 };
        }
        let claim = |left: Option<&mut i64>, count: i64| left.filter(|left| **left >= count).map(|left| *left -= count);
        let mut is_explained = |(place, value): &(String, String), count: i64| {
            claim(values.get_mut(value.as_str()), count).is_some()
                || (value.starts_with('"') && claim(text_places.get_mut(place.as_str()), count).is_some())
        };
        let unexplained = lost.iter().find(|(leaf, count)| !is_explained(leaf, *count));
        // Beside a field that has got its default, an equal value elsewhere may be chance.
        let has_new_fields =
            gained.iter().map(|(_, surplus)| -surplus).sum::<i64>() > lost.iter().map(|(_, count)| count).sum();
        let is_moved = |((place, _), _): &&((String, String), i64)| !text_places.contains_key(place.as_str());
        unexplained.or_else(|| lost.iter().find(is_moved).filter(|_| has_new_fields)).map(|(leaf, _)| leaf.clone())
    }
}

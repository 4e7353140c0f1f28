//! Iteration in an order of the user's choice.

use std::cmp::Ordering;
use std::vec;

use super::{QueryData, QueryIter, QueryIterMut};

macro_rules! sorting {
    () => {
        /// The items in the order of `compare`. Equal ones keep their order.
        pub fn sorted_by(self, compare: impl FnMut(&Item<Self>, &Item<Self>) -> Ordering) -> vec::IntoIter<Item<Self>> {
            let mut items: Vec<_> = self.collect();
            items.sort_by(compare);
            items.into_iter()
        }

        /// The items in the order of their keys. Those with equal keys keep their order.
        pub fn sorted_by_key<K: Ord>(self, mut key: impl FnMut(&Item<Self>) -> K) -> vec::IntoIter<Item<Self>> {
            self.sorted_by(|left, right| key(left).cmp(&key(right)))
        }
    };
}

type Item<I> = <I as Iterator>::Item;

impl<'w: 's, 's, D: QueryData> QueryIter<'w, 's, D> {
    sorting!();
}

impl<D: QueryData> QueryIterMut<'_, D> {
    sorting!();
}

//! One sort for every type. The standard ones are compiled anew for each use, which adds seconds to a clean build.

/// A stable sort, for items that are few or mostly in order already.
pub(crate) fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    if items.is_sorted_by(|earlier, later| key(earlier) <= key(later)) {
        return;
    }
    for (first, second) in swaps(items.len(), &|left, right| key(&items[left]).cmp(&key(&items[right]))) {
        items.swap(first, second);
    }
}

/// The swaps that sort `len` items, which `compare` knows by the positions that they have now.
fn swaps(len: usize, compare: &dyn Fn(usize, usize) -> std::cmp::Ordering) -> Vec<(usize, usize)> {
    let mut sources: Vec<usize> = (0..len).collect();
    sources.sort_by(|&left, &right| compare(left, right));
    let mut swaps = Vec::new();
    for start in 0..len {
        // The item from `start` is passed along its cycle, and leaves each place with the right one.
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut sources[place], place);
            if source == start {
                break;
            }
            swaps.push((place, source));
            place = source;
        }
    }
    swaps
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #[test]
        fn agrees_with_the_standard_stable_sort(keys in proptest::collection::vec(0..20u8, 0..60)) {
            let mut ours: Vec<_> = keys.into_iter().zip(0..).collect();
            let mut standard = ours.clone();
            super::sort_by_key(&mut ours, |item| item.0);
            standard.sort_by_key(|item| item.0);
            assert_eq!(ours, standard);
        }
    }
}

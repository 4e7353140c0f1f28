//! A set of tables whose cost follows its members, not the number of tables in the world.

use std::sync::Arc;

use crate::entity::TableId;

const BITS: usize = u64::BITS as usize;

/// Sixty-four neighbouring table ids.
#[derive(Clone, Copy, Debug)]
struct Word {
    position: u32,
    members_before: u32,
    bits: u64,
}

/// Each job's access set holds copies, so a copy allocates nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct TableSet(Words);

/// Those that have a member, in order.
#[derive(Clone, Debug, Default)]
enum Words {
    #[default]
    None,
    One(Word),
    Many(Arc<Vec<Word>>),
}

impl TableSet {
    pub(crate) fn only(table: TableId) -> Self {
        let mut set = Self::default();
        set.push(table);
        set
    }

    /// Adds a table newer than every member, or the newest member again.
    pub(crate) fn push(&mut self, table: TableId) {
        let (position, bits) = ((table.get() / BITS) as u32, 1 << (table.get() % BITS));
        let after = |last: &Word| Word { position, members_before: last.members_before + last.bits.count_ones(), bits };
        match &mut self.0 {
            Words::None => self.0 = Words::One(Word { position, members_before: 0, bits }),
            Words::One(only) if only.position == position => only.bits |= bits,
            Words::One(only) => self.0 = Words::Many(Arc::new(vec![*only, after(only)])),
            Words::Many(words) => {
                let words = Arc::make_mut(words);
                let last = words.last_mut().expect("there are several");
                if last.position == position {
                    last.bits |= bits;
                } else {
                    let next = after(last);
                    words.push(next);
                }
            }
        }
    }

    /// Drops the members from `end` on, and gives the number of the others.
    pub(crate) fn truncate(&mut self, end: usize) -> usize {
        let kept = |word: &Word| {
            let below = end.saturating_sub(word.position as usize * BITS);
            Word { bits: if below < BITS { word.bits & ((1 << below) - 1) } else { word.bits }, ..*word }
        };
        let words: Vec<_> = self.words().iter().map(kept).filter(|word| word.bits != 0).collect();
        let count = words.last().map_or(0, |last| last.members_before + last.bits.count_ones());
        self.0 = match words[..] {
            [] => Words::None,
            [only] => Words::One(only),
            _ => Words::Many(Arc::new(words)),
        };
        count as usize
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self.0, Words::None)
    }

    #[inline]
    pub(crate) fn intersects(&self, other: &Self) -> bool {
        self.any_beside(other, |ours, theirs| ours & theirs != 0)
    }

    #[inline]
    pub(crate) fn contains_all(&self, other: &Self) -> bool {
        !other.any_beside(self, |theirs, ours| theirs & !ours != 0)
    }

    /// Visits, in order, each member whose bit is set in `mask`, together with its rank among all members.
    pub(crate) fn for_each_among(&self, mask: &[u64], mut visit: impl FnMut(TableId, usize)) {
        for word in self.words() {
            let mut rest = word.bits & mask[word.position as usize];
            while rest != 0 {
                let bit = rest.trailing_zeros();
                let rank = word.members_before + (word.bits & ((1 << bit) - 1)).count_ones();
                visit(TableId::new(word.position as usize * BITS + bit as usize), rank as usize);
                rest &= rest - 1;
            }
        }
    }

    fn words(&self) -> &[Word] {
        match &self.0 {
            Words::None => &[],
            Words::One(only) => std::slice::from_ref(only),
            Words::Many(words) => words,
        }
    }

    /// Whether `accept` takes one of our words, with the bits that `other` has at the same position.
    #[inline(always)]
    fn any_beside(&self, other: &Self, accept: fn(u64, u64) -> bool) -> bool {
        match (&self.0, &other.0) {
            (Words::One(ours), Words::One(theirs)) if ours.position == theirs.position => {
                accept(ours.bits, theirs.bits)
            }
            _ => self.any_of_many_beside(other, accept),
        }
    }

    #[inline(never)]
    fn any_of_many_beside(&self, other: &Self, accept: fn(u64, u64) -> bool) -> bool {
        let mut theirs = other.words();
        for ours in self.words() {
            while let [passed, rest @ ..] = theirs
                && passed.position < ours.position
            {
                theirs = rest;
            }
            let beside = theirs.first().filter(|word| word.position == ours.position);
            if accept(ours.bits, beside.map_or(0, |word| word.bits)) {
                return true;
            }
        }
        false
    }
}

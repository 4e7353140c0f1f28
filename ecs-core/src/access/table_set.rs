//! A set of tables whose cost follows its members, not the number of tables in the world.

use crate::entity::TableId;

const BITS: usize = u64::BITS as usize;

/// Sixty-four neighbouring table ids, of which at least one is in the set.
#[derive(Clone, Copy, Debug)]
struct Word {
    position: u32,
    members_before: u32,
    bits: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TableSet {
    words: Vec<Word>,
}

impl TableSet {
    /// Adds a table newer than every member, or the newest member again.
    pub(crate) fn push(&mut self, table: TableId) {
        let (position, bit) = ((table.get() / BITS) as u32, 1 << (table.get() % BITS));
        match self.words.last_mut() {
            Some(last) if last.position == position => last.bits |= bit,
            last => {
                let members_before = last.map_or(0, |last| last.members_before + last.bits.count_ones());
                self.words.push(Word { position, members_before, bits: bit });
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub(crate) fn contains(&self, table: TableId) -> bool {
        let found = self.words.binary_search_by_key(&(table.get() / BITS), |word| word.position as usize);
        found.is_ok_and(|index| self.words[index].bits >> (table.get() % BITS) & 1 != 0)
    }

    pub(crate) fn intersects(&self, other: &Self) -> bool {
        self.beside(other).any(|(ours, theirs)| ours & theirs != 0)
    }

    pub(crate) fn contains_all(&self, other: &Self) -> bool {
        other.beside(self).all(|(theirs, ours)| theirs & !ours == 0)
    }

    /// Visits, in order, each member whose bit is set in `mask`, together with its rank among all members.
    pub(crate) fn for_each_among(&self, mask: &[u64], mut visit: impl FnMut(TableId, usize)) {
        for word in &self.words {
            let mut rest = word.bits & mask[word.position as usize];
            while rest != 0 {
                let bit = rest.trailing_zeros();
                let rank = word.members_before + (word.bits & ((1 << bit) - 1)).count_ones();
                visit(TableId::new(word.position as usize * BITS + bit as usize), rank as usize);
                rest &= rest - 1;
            }
        }
    }

    /// Each of our words, with the bits that `other` has at the same position.
    fn beside<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (u64, u64)> {
        let mut theirs = other.words.iter().peekable();
        self.words.iter().map(move |ours| {
            while theirs.next_if(|word| word.position < ours.position).is_some() {}
            (ours.bits, theirs.next_if(|word| word.position == ours.position).map_or(0, |word| word.bits))
        })
    }
}

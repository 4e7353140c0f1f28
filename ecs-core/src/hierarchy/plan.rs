//! The hierarchy laid out flat, depth first, and cut into parts that threads can take.
//!
//! It is a cache: nothing that a walk does depends on when the plan was made. It is built from each row's parent alone,
//! so whatever the links hold, a row is in it at most once, and after its ancestors.

use std::ops::Range;

use crate::entity::Row;
use crate::storage::CHUNK_ROWS;
use crate::util::index::index_type;

/// The most nodes in a part, unless they are one subtree that is not worth cutting.
const LARGEST_PART: usize = 1024;
/// Smaller hierarchies get smaller parts, so that there are about this many.
const FEWEST_PARTS: usize = 64;

index_type! {
    /// A table's place among those of one walk.
    pub(super) TableSlot
}
index_type! {
    /// A row's number, counted through all linked tables.
    RowNumber
}
index_type! {
    /// A chunk's number, counted through all tables of one walk.
    pub(super) ChunkNumber
}
index_type! {
    /// A node's place in the plan.
    pub(super) NodeIndex
}

#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub(super) table: TableSlot,
    pub(super) row: Row,
}

impl Cell {
    const NONE: Self = Self { table: TableSlot::NONE, row: Row::NONE };
}

#[derive(Clone, Copy)]
pub(super) struct PlanNode {
    pub(super) own: Cell,
    /// The nearest ancestor in a table that `is_source`, or `NONE`.
    pub(super) source: Cell,
}

/// What it takes to skip a node.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) chunk: ChunkNumber,
    /// The first node past its subtree.
    pub(super) end: NodeIndex,
}

pub(super) enum Subtree {
    /// The top of a large subtree, which comes before the parts below it.
    Trunk(NodeIndex),
    /// The whole subtrees of some siblings, and where `Plan::chunks` lists the chunks that they lie in.
    Branches { nodes: Range<usize>, chunks: Range<usize> },
}

/// One table of linked entities, as the plan needs to know it.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) rows: usize,
    pub(super) first_chunk: usize,
    /// Whether its rows have an output, or can compute one for their children.
    pub(super) is_source: bool,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) nodes: Vec<PlanNode>,
    pub(super) extents: Vec<Extent>,
    pub(super) parts: Vec<Subtree>,
    pub(super) chunks: Vec<ChunkNumber>,
    /// For building, and kept for their allocations.
    tree_rows: Vec<TreeRow>,
    ancestry: Vec<Ancestry>,
}

/// By `RowNumber`.
#[derive(Clone, Copy)]
struct TreeRow {
    cell: Cell,
    first_child: RowNumber,
    next: RowNumber,
}

/// By `NodeIndex`.
#[derive(Clone, Copy)]
struct Ancestry {
    parent: NodeIndex,
    height: u32,
}

impl Plan {
    /// `parent` finds a row's parent among `tables`.
    pub(super) fn rebuild(&mut self, tables: &[Shape], parent: impl Fn(Cell) -> Option<Cell>) {
        let first_root = self.find_families(tables, parent);
        self.lay_out(tables, first_root);
        self.measure();
        self.cut(tables.last().map_or(0, |last| last.first_chunk + last.rows.div_ceil(CHUNK_ROWS)));
    }

    /// Lists siblings in the order of their rows, which is the kindest to the cache. Returns the first root.
    fn find_families(&mut self, tables: &[Shape], parent: impl Fn(Cell) -> Option<Cell>) -> RowNumber {
        let (tree_rows, mut first_rows) = (&mut self.tree_rows, Vec::with_capacity(tables.len()));
        tree_rows.clear();
        for (slot, table) in tables.iter().enumerate() {
            first_rows.push(tree_rows.len());
            tree_rows.extend((0..table.rows).map(|row| TreeRow {
                cell: Cell { table: TableSlot::new(slot), row: Row::new(row) },
                first_child: RowNumber::NONE,
                next: RowNumber::NONE,
            }));
        }
        let mut first_root = RowNumber::NONE;
        for number in (0..tree_rows.len()).rev() {
            let head = match parent(tree_rows[number].cell) {
                Some(cell) => &mut tree_rows[first_rows[cell.table.get()] + cell.row.get()].first_child,
                None => &mut first_root,
            };
            tree_rows[number].next = std::mem::replace(head, RowNumber::new(number));
        }
        first_root
    }

    fn lay_out(&mut self, tables: &[Shape], first_root: RowNumber) {
        self.nodes.clear();
        self.extents.clear();
        self.ancestry.clear();
        let mut later_siblings = Vec::new();
        let (mut number, mut parent, mut source) = (first_root, NodeIndex::NONE, Cell::NONE);
        loop {
            let Some(&TreeRow { cell, first_child, next }) = self.tree_rows.get(number.get()) else {
                let Some(resumed) = later_siblings.pop() else { return };
                (number, parent, source) = resumed;
                continue;
            };
            let (index, table) = (self.nodes.len(), &tables[cell.table.get()]);
            let chunk = ChunkNumber::new(table.first_chunk + cell.row.get() / CHUNK_ROWS);
            self.nodes.push(PlanNode { own: cell, source });
            self.extents.push(Extent { chunk, end: NodeIndex::new(index + 1) });
            self.ancestry.push(Ancestry { parent, height: 1 });
            number = next;
            if first_child != RowNumber::NONE {
                later_siblings.push((next, parent, source));
                (number, parent) = (first_child, NodeIndex::new(index));
                source = if table.is_source { cell } else { source };
            }
        }
    }

    /// Finds the end and the height of each subtree.
    fn measure(&mut self) {
        for index in (0..self.nodes.len()).rev() {
            let (Ancestry { parent, height }, end) = (self.ancestry[index], self.extents[index].end);
            if let Some(above) = self.ancestry.get_mut(parent.get()) {
                above.height = above.height.max(height + 1);
                self.extents[parent.get()].end = self.extents[parent.get()].end.max(end);
            }
        }
    }

    fn cut(&mut self, chunk_count: usize) {
        self.parts.clear();
        self.chunks.clear();
        let largest = (self.nodes.len() / FEWEST_PARTS).clamp(1, LARGEST_PART);
        let end_of = |index: usize| self.extents[index].end.get();
        let mut listed_for = vec![NodeIndex::NONE; chunk_count];
        let mut start = 0;
        while start < self.nodes.len() {
            let (Ancestry { parent, height }, mut end) = (self.ancestry[start], end_of(start));
            // A subtree that is mostly one chain has no work to share.
            if end - start > largest && (height as usize) < (end - start) / 4 * 3 {
                self.parts.push(Subtree::Trunk(NodeIndex::new(start)));
                start += 1;
                continue;
            }
            while self.ancestry.get(end).is_some_and(|next| next.parent == parent) && end_of(end) - start <= largest {
                end = end_of(end);
            }
            let (first_chunk, part) = (self.chunks.len(), NodeIndex::new(start));
            let chunks = self.extents[start..end].iter().map(|extent| extent.chunk);
            self.chunks.extend(chunks.filter(|chunk| std::mem::replace(&mut listed_for[chunk.get()], part) != part));
            self.parts.push(Subtree::Branches { nodes: start..end, chunks: first_chunk..self.chunks.len() });
            start = end;
        }
    }
}

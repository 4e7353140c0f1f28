//! What the values of one type look like. It is learnt while they are written, since serde has no other way to ask.
//!
//! Users' files depend on the order of the fields and variants here.

use std::borrow::Cow;
use std::cell::Cell;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

/// A name is stored once, and each value may get a copy of it for one byte.
const LONGEST_NAME: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct NodeIndex(u32);

impl NodeIndex {
    pub(super) const ROOT: Self = Self(0);

    #[inline(always)]
    pub(super) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Kind {
    Unit,
    Bool,
    U8,
    U16,
    U32,
    U64,
    U128,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    Char,
    Text,
    Bytes,
    None,
    /// Its part is the value.
    Some,
    /// A count comes first. Its part is each element.
    Sequence,
    /// A count comes first. Its parts are each key and each value.
    Map,
    /// Its parts are the elements.
    Tuple,
    /// Its part is the first `Field`, or `End`.
    Struct,
    /// Its parts are the value, and the next `Field` or `End`.
    Field,
    End,
    /// The value of a field that `skip_serializing_if` has left out.
    Skipped,
    UnitVariant,
    /// Its part is the contents.
    Variant,
}

impl Kind {
    /// Other forms are likely to join one of these, and it must cost a byte, or a short save could hold endless ones.
    fn needs_tag(self) -> bool {
        matches!(self, Self::None | Self::Some | Self::Skipped | Self::UnitVariant | Self::Variant)
    }
}

/// One thing that may stand at a node.
#[derive(Serialize, Deserialize)]
// No guard reads a document, so passing over a field would follow a loop in the document's shape for ever.
#[serde(deny_unknown_fields)]
pub(super) struct Form {
    pub(super) kind: Kind,
    /// Of a field or a variant.
    pub(super) name: Cow<'static, str>,
    /// The nodes of its parts follow each other.
    pub(super) first_part: NodeIndex,
    pub(super) parts: u32,
    /// While writing: the name of the struct or the enum.
    #[serde(skip)]
    owner: &'static str,
    /// While reading a struct: a list of fields that is known to be exactly this one's.
    #[serde(skip)]
    pub(super) same_fields: Cell<Option<&'static [&'static str]>>,
}

/// A place in a value.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ShapeNode {
    /// Whether each value here begins with the index of its form. If not, there is one form at most.
    pub(super) is_tagged: bool,
    pub(super) forms: Vec<Form>,
}

/// The nodes of one type, with the root first. Those of a recursive type form loops.
#[derive(Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<ShapeNode>")]
pub(crate) struct Shape(Vec<ShapeNode>);

impl Shape {
    #[inline(always)]
    pub(super) fn node(&self, index: NodeIndex) -> &ShapeNode {
        &self.0[index.0 as usize]
    }
}

impl TryFrom<Vec<ShapeNode>> for Shape {
    type Error = &'static str;

    fn try_from(nodes: Vec<ShapeNode>) -> Result<Self, Self::Error> {
        let is_sound = |index: usize, node: &ShapeNode, form: &Form| {
            let has_its_parts = match form.kind {
                Kind::Some | Kind::Sequence | Kind::Struct | Kind::Variant => form.parts == 1,
                Kind::Map => form.parts == 2,
                // So the fields of a struct come to an end.
                Kind::Field => form.parts == 2 && form.first_part.0 as usize > index,
                _ => true,
            };
            has_its_parts
                && u64::from(form.first_part.0) + u64::from(form.parts) <= nodes.len() as u64
                && (node.is_tagged || (node.forms.len() == 1 && !form.kind.needs_tag()))
        };
        if nodes.iter().flat_map(|node| &node.forms).any(|form| form.name.len() > LONGEST_NAME) {
            return Err("a field or a variant has a name of more than 256 bytes; give it a shorter one");
        }
        let mut each = nodes.iter().enumerate();
        let is_whole =
            !nodes.is_empty() && each.all(|(at, node)| node.forms.iter().all(|form| is_sound(at, node, form)));
        if is_whole { Ok(Self(nodes)) } else { Err("the description of a type is malformed") }
    }
}

/// Tells a form from the others of its node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FormKey {
    pub(super) kind: Kind,
    pub(super) owner: &'static str,
    pub(super) name: &'static str,
    pub(super) parts: u32,
}

impl FormKey {
    #[inline(always)]
    pub(super) const fn plain(kind: Kind, parts: u32) -> Self {
        Self { kind, owner: "", name: "", parts }
    }

    #[inline(always)]
    fn is_of(self, form: &Form) -> bool {
        #[inline(always)]
        fn same(ours: &str, theirs: &str) -> bool {
            ours.len() == theirs.len() && (ours.is_empty() || ours.as_ptr() == theirs.as_ptr() || ours == theirs)
        }
        form.kind == self.kind
            && match self.kind {
                Kind::Tuple => form.parts == self.parts && same(self.owner, form.owner),
                Kind::Struct => same(self.owner, form.owner),
                Kind::Field | Kind::UnitVariant | Kind::Variant => same(self.name, &form.name),
                _ => true,
            }
    }
}

/// A shape that grows to fit each value.
pub(crate) struct ShapeBuilder {
    shape: Shape,
    /// A named type has its parts described once, wherever it stands. That keeps the shape of a tree small.
    named: HashMap<FormKey, NodeIndex>,
    is_outdated: bool,
}

impl Default for ShapeBuilder {
    fn default() -> Self {
        Self { shape: Shape(vec![ShapeNode::default()]), named: HashMap::new(), is_outdated: false }
    }
}

impl ShapeBuilder {
    /// Gives the tag to write, if any, and the node of the form's first part.
    #[inline(always)]
    pub(super) fn select(&mut self, at: NodeIndex, key: FormKey) -> (Option<u32>, NodeIndex) {
        let node = self.shape.node(at);
        match node.forms.iter().enumerate().find(|(_, form)| key.is_of(form)) {
            Some((tag, form)) => (node.is_tagged.then_some(tag as u32), form.first_part),
            None => self.add(at, key),
        }
    }

    #[cold]
    fn add(&mut self, at: NodeIndex, key: FormKey) -> (Option<u32>, NodeIndex) {
        let nodes = &mut self.shape.0;
        let mut add_parts = || {
            let first = nodes.len();
            nodes.resize_with(first + key.parts as usize, ShapeNode::default);
            NodeIndex(first as u32)
        };
        let first_part = match key {
            FormKey { parts: 0, .. } => NodeIndex::ROOT,
            FormKey { owner: "", .. } => add_parts(),
            _ => *self.named.entry(key).or_insert_with(add_parts),
        };
        let tag = self.shape.node(at).forms.len() as u32;
        if tag > 0 || key.kind.needs_tag() {
            self.require_tag(at);
        }
        let (FormKey { kind, owner, name, parts }, node) = (key, &mut self.shape.0[at.0 as usize]);
        node.forms.push(Form { kind, name: name.into(), first_part, parts, owner, same_fields: Cell::new(None) });
        (node.is_tagged.then_some(tag), first_part)
    }

    #[cold]
    pub(super) fn require_tag(&mut self, at: NodeIndex) {
        let node = &mut self.shape.0[at.0 as usize];
        self.is_outdated |= !node.is_tagged && !node.forms.is_empty();
        node.is_tagged = true;
    }

    /// Makes each value take a byte at least, so that the size of a save bounds their number.
    pub(crate) fn require_a_byte(&mut self) {
        self.require_tag(NodeIndex::ROOT);
    }

    /// Whether a node has become tagged since the last call. Then all values so far must be written again.
    pub(crate) fn take_outdated(&mut self) -> bool {
        std::mem::take(&mut self.is_outdated)
    }

    pub(crate) fn finish(self) -> Shape {
        self.shape
    }
}

//! A chain, and the fold that may follow it, as loops around traces.

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::trace::{self, Address, Node, Symbol, trace};
use super::{GROUP, PARTS, QUAD};
use crate::kernels::chain::{Link, Value, stride};
use crate::kernels::element::brief;
use crate::kernels::fold::{combine, finish};
use crate::kernels::lengthy::without_branches;
use crate::kernels::op::{Access, Axis, Dims, Fold};
use crate::kernels::step::Operand;
use crate::kernels::vector::Numbers;

/// Code for `width` lanes. The outermost loop, which is not among the items, takes `GROUP` of them a round.
pub struct Nest {
    pub width: usize,
    pub items: Vec<Item>,
}

pub enum Item {
    /// A trace, done for `parts` registers of `size` numbers, `skipped` numbers on from each spread address.
    Body {
        nodes: Vec<Node>,
        parts: usize,
        size: usize,
        skipped: usize,
    },
    Loop {
        rounds: usize,
        items: Vec<Item>,
    },
}

impl Item {
    /// For one group of lanes, or for one number.
    pub fn across(nodes: Vec<Node>, width: usize) -> Item {
        let (parts, size) = if width == 1 { (1, 1) } else { (PARTS, QUAD) };
        Item::Body { nodes, parts, size, skipped: 0 }
    }
}

/// What traced code needs to know of its bank.
#[derive(Clone, Copy)]
pub struct Context {
    pub width: usize,
    pub mask: Operand,
    pub words: [Operand; 4],
}

impl Context {
    /// An element, which the inner loops move by these numbers of elements.
    pub fn address(self, operand: Operand, element: usize, inner: impl IntoIterator<Item = usize>) -> Address {
        let across = if operand.varies() { GROUP } else { 0 };
        let mut strides: Dims = smallvec![across];
        strides.extend(inner.into_iter().map(|stride| stride * operand.width));
        while strides.last() == Some(&0) {
            strides.pop();
        }
        Address { start: operand.at(element, 0), strides, spread: operand.varies() }
    }

    /// The mask of the active lanes.
    pub fn active(self) -> Symbol {
        trace::load(self.address(self.mask, 0, []))
    }

    /// Memory need not get a value that is not `kept`.
    pub fn write(self, address: Address, value: Symbol, masked: bool, kept: bool) {
        let mut value = value;
        if masked && kept && self.width > 1 {
            value = self.active().select(value, trace::in_memory(address.clone()));
        }
        trace::store(address, value, kept);
    }

    /// Traces one element of a chain.
    pub fn links(self, links: &[Link], kept: &[bool], address: impl Fn(Operand, &Access) -> Address) {
        let mut temporaries = FxHashMap::default();
        for (link, &kept) in links.iter().zip(kept) {
            let read = |&(value, access): &(Value, &Access)| match value {
                Value::Memory(operand) => trace::load(address(operand, access)),
                Value::Temporary(number) => temporaries[&number],
            };
            let args: Vec<Symbol> = link.args.iter().map(read).collect();
            let (value, faults) = match without_branches(link.func) {
                Some(function) => (function(args[0]), Symbol::splat(0.0)),
                None => brief(link.func, std::array::from_fn(|slot| args[slot.min(args.len() - 1)])),
            };
            trace::push(Node::Fault(faults));
            match link.out {
                Value::Memory(out) => self.write(address(out, &Access::Same), value, link.masked, kept),
                Value::Temporary(number) => _ = temporaries.insert(number, value),
            }
            trace::push(Node::Break);
        }
    }
}

pub fn offset(access: &Access) -> usize {
    if let Access::One(offset) | Access::Strided { offset, .. } = access { *offset } else { 0 }
}

pub struct Chain<'a, 'b> {
    pub links: &'a [Link<'b>],
    pub shape: &'a [usize],
    /// For each link, whether its result is read after the nest.
    pub kept: Vec<bool>,
    pub context: Context,
}

/// A loop over several axes of a shape: the last of them, and the product of their lengths.
type Walk = (usize, usize);

impl Chain<'_, '_> {
    fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.links.iter().flat_map(|link| &link.args).map(|arg| arg.1).chain([&Access::Same])
    }

    /// Loops over these axes. Neighbours that every operand crosses evenly share one.
    fn walks(&self, shape: &[usize], axes: impl Iterator<Item = usize>) -> Vec<Walk> {
        let mut walks: Vec<Walk> = vec![];
        for axis in axes.filter(|axis| shape[*axis] > 1) {
            let even = |last| {
                self.accesses().all(|a| stride(a, shape, Some(last)) == stride(a, shape, Some(axis)) * shape[axis])
            };
            match walks.last_mut() {
                Some(last) if even(last.0) => *last = (axis, last.1 * shape[axis]),
                _ => walks.push((axis, shape[axis])),
            }
        }
        walks
    }

    fn address(&self, shape: &[usize], walks: &[Walk], operand: Operand, access: &Access) -> Address {
        let strides = walks.iter().map(|(axis, _)| stride(access, shape, Some(*axis)));
        self.context.address(operand, offset(access), strides)
    }

    pub fn nest(&self) -> Option<Nest> {
        let (shape, width) = (self.shape, self.context.width);
        let walks = self.walks(shape, 0..shape.len());
        if width > 1 {
            let address = |operand, access: &Access| self.address(shape, &walks, operand, access);
            let nodes = trace(|| self.context.links(self.links, &self.kept, address));
            return Some(Nest { width, items: looped(&walks, vec![Item::across(nodes, width)]) });
        }
        // One lane fills its registers along the last axis.
        let (&(axis, columns), rows) = walks.split_last()?;
        let step = |access: &Access| stride(access, shape, Some(axis));
        if self.accesses().any(|access| step(access) > 1) {
            return None;
        }
        let address = |operand, access: &Access| {
            let strides = rows.iter().map(|(axis, _)| stride(access, shape, Some(*axis))).chain([step(access) * GROUP]);
            Address { spread: step(access) == 1, ..self.context.address(operand, offset(access), strides) }
        };
        let nodes = trace(|| self.context.links(self.links, &self.kept, address));
        let body =
            |parts, size, skipped| (parts > 0).then(|| Item::Body { nodes: nodes.clone(), parts, size, skipped });
        let (groups, quads) = (columns / GROUP, columns / QUAD);
        let whole =
            body(PARTS, QUAD, 0).filter(|_| groups > 0).map(|body| Item::Loop { rounds: groups, items: vec![body] });
        let items = [whole, body(quads % PARTS, QUAD, groups * GROUP), body(columns % QUAD, 1, quads * QUAD)];
        Some(Nest { width, items: looped(rows, items.into_iter().flatten().collect()) })
    }

    /// The chain, with a fold of the result that it leaves in `values`.
    pub fn folded(&self, fold: Fold, axis: Axis, values: Operand, out: Operand) -> Option<Nest> {
        let Axis { outer, len, inner } = axis;
        let strided = self.accesses().any(|access| matches!(access, Access::Strided { .. }));
        let shape = if strided { self.shape } else { &[outer, len, inner] };
        let cut = |size| (0..=shape.len()).find(|axes| shape[..*axes].iter().product::<usize>() == size);
        let (first, end) = (cut(outer)?, cut(outer * len)?);
        let (planes, columns) = (self.walks(shape, 0..first), self.walks(shape, end..shape.len()));
        let (around, terms) = ([&planes[..], &columns].concat(), self.walks(shape, first..end));
        let walks = [&around[..], &terms].concat();

        let address = |operand, access: &Access| self.address(shape, &walks, operand, access);
        let start = trace(|| _ = trace::push(Node::Keep(Symbol::splat(fold.neutral()))));
        let term = trace(|| {
            self.context.links(self.links, &self.kept, address);
            let value = trace::load(address(values, &Access::Same));
            trace::push(Node::Keep(combine(fold, trace::push(Node::Total), value)));
        });
        let same = |axis: usize| stride(&Access::Same, shape, Some(axis));
        let strides = planes.iter().map(|walk| same(walk.0) / len).chain(columns.iter().map(|walk| same(walk.0)));
        let result = self.context.address(out, 0, strides);
        let end = trace(|| trace::store(result, finish(fold, trace::push(Node::Total)), true));

        let width = self.context.width;
        let mut items = vec![Item::across(start, width)];
        items.extend(looped(&terms, vec![Item::across(term, width)]));
        items.push(Item::across(end, width));
        Some(Nest { width, items: looped(&around, items) })
    }
}

fn looped(walks: &[Walk], items: Vec<Item>) -> Vec<Item> {
    walks.iter().rev().fold(items, |items, &(_, rounds)| vec![Item::Loop { rounds, items }])
}

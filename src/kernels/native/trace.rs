//! Records what the element functions do to their numbers, so that compiled code needs no second copy of them.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::kernels::op::Dims;
use crate::kernels::vector::{Numbers, Word};

/// The result of a node: its position in the trace.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(pub u32);

/// A method of `Numbers` or `Word`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Primitive {
    Add,
    Sub,
    Mul,
    Div,
    Fma,
    Min,
    Max,
    Sqrt,
    Floor,
    Ceil,
    Round,
    Less,
    LessEqual,
    Equal,
    Unequal,
    Unordered,
    Select,
    AddBits,
    And,
    Or,
    Xor,
    Shl(u32),
    Shr(u32),
}

impl Primitive {
    pub fn arity(self) -> usize {
        use Primitive::*;
        match self {
            Sqrt | Floor | Ceil | Round | Shl(_) | Shr(_) => 1,
            Fma | Select => 3,
            _ => 2,
        }
    }
}

/// Where numbers lie in the first round of each loop around them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Address {
    pub start: *mut f64,
    /// The elements by which it moves in a round of each loop, outermost first.
    pub strides: Dims,
    /// Whether neighbouring lanes or columns have numbers of their own, or share this one.
    pub spread: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(u64),
    Load(Address),
    /// The operands beyond its arity repeat the first.
    Apply(Primitive, [Symbol; 3]),
    /// The value of the last `Keep`, which may lie in an earlier trace or round.
    Total,
    Keep(Symbol),
    Store(Address, Symbol),
    /// A load, so many elements on from an address. The count is a whole number that all lanes share.
    Pick(Address, Symbol),
    /// A store of the second, as many elements on as the first says. No `Store` of the trace may reach there.
    Put(Address, [Symbol; 2]),
    /// The lanes of this mask have faulted.
    Fault(Symbol),
    /// The nodes between two of these are done for one register's numbers before the next's.
    Break,
}

impl Node {
    pub fn reads(&self) -> &[Symbol] {
        match self {
            Node::Apply(primitive, args) => &args[..primitive.arity()],
            Node::Keep(value) | Node::Store(_, value) | Node::Fault(value) | Node::Pick(_, value) => {
                std::slice::from_ref(value)
            }
            Node::Put(_, args) => args,
            _ => &[],
        }
    }

    pub fn is_effect(&self) -> bool {
        matches!(self, Node::Keep(_) | Node::Store(..) | Node::Put(..) | Node::Fault(_))
    }
}

#[derive(Default)]
struct Tracer {
    nodes: Vec<Node>,
    /// For each node, whether it gives a mask.
    masks: Vec<bool>,
    /// Constants and results that are at hand.
    known: FxHashMap<Node, Symbol>,
    /// What was last put at each address, and the node that stored it, if one did.
    written: FxHashMap<Address, (Symbol, Option<Symbol>)>,
}

thread_local! {
    // `Numbers::splat` has no argument that could carry it.
    static TRACER: RefCell<Tracer> = RefCell::default();
}

const ONE: u64 = 1f64.to_bits();

/// The nodes that `work` makes. Those that no effect depends on become constants, which cost nothing unless read.
pub fn trace(work: impl FnOnce()) -> Vec<Node> {
    work();
    let mut nodes = TRACER.take().nodes;
    let mut needed = vec![false; nodes.len()];
    for at in (0..nodes.len()).rev() {
        if needed[at] || nodes[at].is_effect() {
            nodes[at].reads().iter().for_each(|read| needed[read.0 as usize] = true);
        } else if nodes[at] != Node::Break {
            nodes[at] = Node::Constant(0);
        }
    }
    nodes
}

pub fn push(node: Node) -> Symbol {
    TRACER.with_borrow_mut(|tracer| match node {
        Node::Fault(mask) if tracer.is(mask, 0) => mask,
        node => tracer.push(node),
    })
}

pub fn load(address: Address) -> Symbol {
    TRACER.with_borrow_mut(|tracer| match tracer.written.get(&address) {
        Some((value, _)) => *value,
        None => tracer.push(Node::Load(address)),
    })
}

/// What memory holds there, which is not what `load` gives after a store that was not kept.
pub fn in_memory(address: Address) -> Symbol {
    TRACER.with_borrow_mut(|tracer| match tracer.written.get(&address) {
        Some((_, Some(stored))) => tracer.nodes[stored.0 as usize].reads()[0],
        _ => tracer.push(Node::Load(address)),
    })
}

/// Later loads of the trace give `value`. Memory gets it only if it is `kept`, and is not written again.
pub fn store(address: Address, value: Symbol, kept: bool) {
    TRACER.with_borrow_mut(|tracer| {
        let mut stored = tracer.written.get(&address).and_then(|(_, stored)| *stored);
        if kept && let Some(earlier) = stored.replace(tracer.push(Node::Store(address.clone(), value))) {
            tracer.nodes[earlier.0 as usize] = Node::Constant(0);
        }
        tracer.written.insert(address, (value, stored));
    })
}

impl Tracer {
    fn push(&mut self, node: Node) -> Symbol {
        use Primitive::*;
        let symbol = Symbol(self.nodes.len() as u32);
        if matches!(node, Node::Constant(_) | Node::Apply(..)) {
            let known = *self.known.entry(node.clone()).or_insert(symbol);
            if known != symbol {
                return known;
            }
        }
        self.masks.push(match node {
            Node::Constant(bits) => bits == 0 || bits == !0,
            Node::Apply(And | Or | Xor, [a, b, _]) => self.masks[a.0 as usize] && self.masks[b.0 as usize],
            Node::Apply(primitive, _) => matches!(primitive, Less | LessEqual | Equal | Unequal | Unordered),
            _ => false,
        });
        self.nodes.push(node);
        symbol
    }

    fn is(&self, symbol: Symbol, bits: u64) -> bool {
        self.nodes[symbol.0 as usize] == Node::Constant(bits)
    }

    /// The mask from which `primitive` and a constant made this.
    fn mask_in(&self, symbol: Symbol, primitive: Primitive, constant: u64) -> Option<Symbol> {
        match self.nodes[symbol.0 as usize] {
            Node::Apply(made, [mask, other, _]) if made == primitive && self.is(other, constant) => {
                self.masks[mask.0 as usize].then_some(mask)
            }
            _ => None,
        }
    }

    fn with_constant(&mut self, primitive: Primitive, a: Symbol, bits: u64) -> Symbol {
        let constant = self.push(Node::Constant(bits));
        self.apply(primitive, [a, constant, a])
    }

    /// Booleans are stored as 0 and 1, but between two operations they can stay masks.
    fn apply(&mut self, primitive: Primitive, args @ [a, b, c]: [Symbol; 3]) -> Symbol {
        use Primitive::*;
        let (boolean, negated) = (self.mask_in(a, And, ONE), self.mask_in(a, Xor, !0));
        match (primitive, boolean, negated) {
            (Unequal, Some(mask), _) if self.is(b, 0) => mask,
            (Equal, Some(mask), _) if self.is(b, 0) => self.with_constant(Xor, mask, !0),
            (Or, Some(mask), _) if let Some(other) = self.mask_in(b, And, ONE) => {
                let either = self.apply(Or, [mask, other, mask]);
                self.with_constant(And, either, ONE)
            }
            (Xor, _, Some(mask)) if self.is(b, !0) => mask,
            (Select, _, Some(mask)) => self.apply(Select, [mask, c, b]),
            (Mul, ..) if self.is(b, ONE) => a,
            (Select, ..) if self.is(c, 0) => self.apply(And, [a, b, a]),
            _ => self.push(Node::Apply(primitive, args)),
        }
    }
}

fn apply(primitive: Primitive, args: &[Symbol]) -> Symbol {
    let args = std::array::from_fn(|slot| *args.get(slot).unwrap_or(&args[0]));
    TRACER.with_borrow_mut(|tracer| tracer.apply(primitive, args))
}

macro_rules! traced {
    ($($name:ident($($operand:ident),*) $primitive:ident)*) => {$(
        fn $name(self $(, $operand: Self)*) -> Self {
            apply(Primitive::$primitive, &[self $(, $operand)*])
        }
    )*};
}

impl Word for Symbol {
    traced! { add_bits(other) AddBits and(other) And or(other) Or xor(other) Xor }
    fn shl(self, by: u32) -> Self {
        apply(Primitive::Shl(by), &[self])
    }
    fn shr(self, by: u32) -> Self {
        apply(Primitive::Shr(by), &[self])
    }
}

impl Numbers for Symbol {
    traced! {
        add(other) Add sub(other) Sub mul(other) Mul div(other) Div fma(factor, term) Fma
        raw_min(other) Min raw_max(other) Max sqrt() Sqrt floor() Floor ceil() Ceil round_even() Round
        less(other) Less less_equal(other) LessEqual equal(other) Equal unequal(other) Unequal
        unordered(other) Unordered select(set, clear) Select
    }
    fn splat(value: f64) -> Self {
        push(Node::Constant(value.to_bits()))
    }
    fn any(self) -> bool {
        true
    }
}

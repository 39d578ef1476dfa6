//! Gives the values of a trace registers as it assembles them. The value that is wanted last makes way.

use smallvec::SmallVec;

use super::trace::{Address, Node, Primitive};
use super::x86::{Assembly, Home, Memory, Source};
use super::{PARTS, QUAD};

const REGISTERS: usize = 16;

/// A node's result for one part. One that is the same for all parts has only the first.
type Id = usize;

#[derive(Clone, Default)]
struct Value {
    register: Option<u8>,
    home: Option<Home>,
    /// The turns that have yet to read it, last first.
    reads: SmallVec<[u32; 4]>,
}

struct Allocator<'a> {
    assembly: &'a mut Assembly,
    values: Vec<Value>,
    /// What each register holds, of those that are not kept for totals.
    holders: Vec<Option<Id>>,
    /// The values that may be fetched from memory which the trace can write.
    resident: Vec<Id>,
    /// The registers that the instruction in hand reads.
    pinned: u16,
    spills: usize,
}

/// Assembles a trace for `parts` registers of `size` numbers, which are lanes or else columns.
pub fn assemble(
    assembly: &mut Assembly,
    nodes: &[Node],
    parts: usize,
    size: usize,
    lanes: bool,
    memory: &dyn Fn(&Address, usize) -> Memory,
) {
    let mut spread = Vec::with_capacity(nodes.len());
    for node in nodes {
        spread.push(match node {
            Node::Load(address) | Node::Pick(address, _) => address.spread,
            Node::Apply(..) => node.reads().iter().any(|read| spread[read.0 as usize]),
            node => *node == Node::Total || node.is_effect(),
        });
    }
    let id = |node: usize, part: usize| node * parts + if spread[node] { part } else { 0 };
    let args = |node: usize, part| nodes[node].reads().iter().map(move |read| id(read.0 as usize, part));
    let numbered: Vec<usize> = (0..nodes.len()).collect();
    let turns = numbered
        .split(|node| nodes[*node] == Node::Break)
        .flat_map(|run| (0..parts).flat_map(move |part| run.iter().map(move |node| (*node, part))));
    let turns: Vec<_> = turns.filter(|&(node, part)| part == 0 || spread[node]).collect();

    let mut values = vec![Value::default(); nodes.len() * parts];
    for (turn, &(node, part)) in turns.iter().enumerate().rev() {
        args(node, part).for_each(|arg| values[arg].reads.push(turn as u32));
    }
    let totals = nodes.iter().any(|node| matches!(node, Node::Total | Node::Keep(_)));
    let holders = vec![None; if totals { REGISTERS - PARTS } else { REGISTERS }];
    let mut allocator = Allocator { assembly, values, holders, resident: vec![], pinned: 0, spills: 0 };
    for (node, part) in turns {
        let (own, args): (_, SmallVec<[Id; 3]>) = (id(node, part), args(node, part).collect());
        let total = (REGISTERS - PARTS + part) as u8;
        let home = |address: &Address, indexed| {
            let memory = Memory { indexed, ..memory(address, part) };
            if address.spread && size == QUAD { Home::Vector(memory) } else { Home::Splat(memory) }
        };
        match &nodes[node] {
            Node::Constant(bits) => allocator.values[own].home = Some(Home::Constant(*bits)),
            Node::Load(address) => allocator.settle(own, home(address, false)),
            Node::Total => allocator.values[own].register = Some(total),
            Node::Apply(primitive, _) => allocator.apply(*primitive, own, &args),
            Node::Store(address, _) => allocator.store(args[0], memory(address, part), size, home(address, false)),
            Node::Pick(address, _) => {
                allocator.index(args[0]);
                allocator.release(&args);
                let out = allocator.vacant();
                allocator.assembly.fetch(out, home(address, true));
                allocator.hold(own, out);
            }
            Node::Put(address, _) => {
                allocator.displace(|_| true);
                let from = allocator.register(args[1]);
                allocator.index(args[0]);
                allocator.assembly.store(Memory { indexed: true, ..memory(address, part) }, from, size);
            }
            Node::Keep(_) => {
                let from = allocator.register(args[0]);
                allocator.assembly.copy(total, from);
            }
            Node::Fault(_) => {
                let mask = allocator.register(args[0]);
                allocator.assembly.fault(mask, lanes.then_some(part));
            }
            Node::Break => {}
        }
        if nodes[node].is_effect() {
            allocator.release(&args);
        }
        allocator.pinned = 0;
    }
}

impl Allocator<'_> {
    fn settle(&mut self, id: Id, home: Home) {
        self.values[id].home = Some(home);
        self.resident.push(id);
    }

    /// A register that holds nothing, and that the instruction in hand does not read.
    fn vacant(&mut self) -> u8 {
        let distance = |register: &usize| {
            let Some(value) = self.holders[*register].map(|id| &self.values[id]) else { return u32::MAX };
            // A value that has a home leaves without a store.
            value.reads.last().map_or(u32::MAX, |turn| turn + if value.home.is_some() { 4 * PARTS as u32 } else { 0 })
        };
        let unpinned = (0..self.holders.len()).filter(|register| self.pinned >> register & 1 == 0);
        let register = unpinned.max_by_key(distance).expect("an instruction reads few registers");
        if let Some(evicted) = self.holders[register].take().map(|id| &mut self.values[id]) {
            evicted.register = None;
            if evicted.home.is_none() {
                evicted.home = Some(Home::Vector(Memory::spill(self.spills)));
                self.assembly.store(Memory::spill(self.spills), register as u8, QUAD);
                self.spills += 1;
                self.assembly.spills = self.assembly.spills.max(self.spills);
            }
        }
        register as u8
    }

    fn hold(&mut self, id: Id, register: u8) {
        (self.holders[usize::from(register)], self.values[id].register) = (Some(id), Some(register));
    }

    fn register(&mut self, id: Id) -> u8 {
        let register = self.values[id].register.unwrap_or_else(|| {
            let register = self.vacant();
            self.assembly.fetch(register, self.values[id].home.expect("a value that is wanted is somewhere"));
            self.hold(id, register);
            register
        });
        self.pinned |= 1 << register;
        register
    }

    /// The memory from which an instruction can read a value, if that spares fetching it.
    fn in_place(&self, id: Id) -> Option<Memory> {
        match &self.values[id] {
            Value { register: None, home: Some(Home::Vector(memory)), reads } if reads.len() == 1 => Some(*memory),
            _ => None,
        }
    }

    /// Notes one read of each, and frees the registers of those that have no more.
    fn release(&mut self, ids: &[Id]) {
        for &id in ids {
            let value = &mut self.values[id];
            value.reads.pop();
            if let (Some(register), true) = (value.register, value.reads.is_empty()) {
                self.holders.get_mut(usize::from(register)).map(Option::take);
            }
        }
    }

    fn index(&mut self, id: Id) {
        let from = self.register(id);
        self.assembly.index(from);
    }

    /// Fetches whatever is still wanted from memory that is about to be written.
    fn displace(&mut self, written: impl Fn(Home) -> bool) {
        let mut resident = std::mem::take(&mut self.resident);
        resident.retain(|other| {
            let Value { home: there, reads, .. } = &self.values[*other];
            let (wanted, displaced) = (!reads.is_empty(), there.is_some_and(&written));
            if wanted && displaced {
                self.register(*other);
                (self.values[*other].home, self.pinned) = (None, 0);
            }
            wanted && !displaced
        });
        self.resident = resident;
    }

    fn store(&mut self, id: Id, to: Memory, size: usize, home: Home) {
        self.displace(|other| other == home);
        let from = self.register(id);
        self.assembly.store(to, from, size);
        if self.values[id].home.is_none() {
            self.settle(id, home);
        }
    }

    fn apply(&mut self, primitive: Primitive, own: Id, args: &[Id]) {
        use Primitive::*;
        let (mut a, mut b, third) = match *args {
            [only] => (only, only, None),
            [a, b] => (a, b, None),
            [mask, set, clear] if primitive == Select => (clear, set, Some(mask)),
            [a, b, term] => (a, b, Some(term)),
            _ => unreachable!("a primitive has one to three operands"),
        };
        let commutes =
            matches!(primitive, Add | Mul | Fma | Min | Max | Equal | Unequal | Unordered | AddBits | And | Or | Xor);
        if commutes && self.in_place(a).is_some() {
            (a, b) = (b, a);
        }
        for arg in args {
            self.pinned |= self.values[*arg].register.map_or(0, |register| 1 << register);
        }
        let (a, mask) = (self.register(a), third.map_or(0, |third| self.register(third)));
        let in_place = self.in_place(b);
        let b = in_place.map_or_else(|| Source::Register(self.register(b)), Source::Vector);
        self.release(args);
        let out = if primitive == Fma {
            let out = if self.holders.get(usize::from(mask)) == Some(&None) { mask } else { self.vacant() };
            self.assembly.copy(out, mask);
            out
        } else {
            // A register that is read may also be written, unless its value is wanted again.
            self.pinned = 0;
            self.vacant()
        };
        self.assembly.apply(primitive, out, a, b, mask);
        self.hold(own, out);
    }
}

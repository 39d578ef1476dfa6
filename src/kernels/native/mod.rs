//! Compiles runs of steps to AVX2 code, which spares them the chain machine's dispatch and most of their
//! loads and stores.
//!
//! The arithmetic is not written again here: the element functions are run on symbols, and what they do is
//! assembled. Steps that gain nothing, or that this cannot lay out, stay as they were planned.

mod loops;
mod nest;
mod registers;
mod trace;
mod unroll;
mod x86;

use std::ops::Range;
use std::rc::Rc;

use loops::Layout;
use nest::{Chain, Context, Item, Nest};
use x86::Assembly;

use super::chain::Value;
use super::lengthy::is_lengthy;
use super::op::Op;
use super::plan::{Located, sizes};
use super::step::{Operand, Step};

/// The numbers in a register, the registers that a trace takes side by side, and so its lanes or columns.
const QUAD: usize = 4;
const PARTS: usize = 4;
const GROUP: usize = QUAD * PARTS;
/// The most operations in one trace. The processor's cache of decoded instructions bounds it.
const MAX_TRACE: usize = 96;

/// A step, and for each of its calls the index of the last step that may read the result.
type Input<'a> = (Located<'a>, &'a [usize]);

pub struct Compiler {
    assembly: Assembly,
    mask: Operand,
    words: [Operand; 4],
    /// The steps that each function stands for, and where it starts.
    functions: Vec<(Range<usize>, usize)>,
}

impl Compiler {
    /// Takes the places of the active lanes' mask, and of the words of their streams.
    pub fn new(mask: Operand, words: [Operand; 4]) -> Compiler {
        Compiler { assembly: Assembly::new(), mask, words, functions: vec![] }
    }

    /// Takes steps that always run together, the first of which has the index `first`.
    pub fn add(&mut self, first: usize, steps: &[Input]) {
        let mut at = 0;
        while at < steps.len() {
            let (start, mut layouts) = (at, vec![]);
            while let Some((layout, taken)) = self.next_nest(first + at, &steps[at..]) {
                layouts.push(layout);
                at += taken;
            }
            if layouts.is_empty() {
                at += 1;
            } else {
                self.functions.push((first + start..first + at, loops::function(&mut self.assembly, &layouts)));
            }
        }
    }

    fn context(&self, width: usize) -> Context {
        Context { width, mask: self.mask, words: self.words }
    }

    /// Code for some of the first steps, and how many.
    fn next_nest<'a>(&self, first: usize, steps: &[Input<'a>]) -> Option<(Layout, usize)> {
        let kept = |step: &Input<'a>, taken| step.1.iter().map(|read| *read >= first + taken).collect::<Vec<_>>();
        let step = steps.first()?;
        if let Some((width, _)) = unroll::measure(&step.0) {
            let mut length = 0;
            let joins = |step: &&Input| {
                let (room, measure) =
                    (length < MAX_TRACE, unroll::measure(&step.0).filter(|measure| measure.0 == width));
                length += measure.map_or(0, |measure| measure.1);
                room && measure.is_some()
            };
            let (taken, context) = (steps.iter().take_while(joins).count(), self.context(width));
            let write = |step: &Input<'a>| unroll::write_out(&step.0, &kept(step, taken), context);
            let nodes = trace::trace(|| steps[..taken].iter().for_each(write));
            return Some((Layout::of(Nest { width, items: vec![Item::across(nodes, width)] })?, taken));
        }
        let Located::Chain { links, shape, width } = &step.0 else { return None };
        if is_lengthy(links[0].func) {
            return None;
        }
        let chain = |taken| Chain { links, shape, kept: kept(step, taken), context: self.context(*width) };
        if let Some((Located::Other { op: op @ Op::Fold(fold, axis), args, out, .. }, _)) = steps.get(1)
            && out.width == *width
            && *width > 1
            && sizes(op).0[0] == shape.iter().product::<usize>()
            && links.iter().any(|link| link.out == Value::Memory(args[0]))
            && (op.size() == 1 || !touches(&step.0, *out, op.size()))
            && let Some(layout) = chain(2).folded(*fold, *axis, args[0], *out).and_then(Layout::of)
        {
            return Some((layout, 2));
        }
        Some((Layout::of(chain(1).nest()?)?, 1))
    }

    /// A step for each function. There are none if the system refuses executable memory.
    pub fn finish(self) -> Vec<(Range<usize>, Step)> {
        let executable = (!self.functions.is_empty()).then(|| self.assembly.finish()).flatten();
        let Some(executable) = executable.map(Rc::new) else { return vec![] };
        let step = |(steps, start): (Range<usize>, usize)| {
            let executable = Rc::clone(&executable);
            // SAFETY: `loops::function` put a function of this type there.
            let function: loops::Function = unsafe { std::mem::transmute(executable.code[start..].as_ptr()) };
            // SAFETY: it reaches what the steps that it stands for reach, and its own numbers.
            (steps, Step::scalar(move |lanes| unsafe { function(lanes.active, executable.own) }))
        };
        self.functions.into_iter().map(step).collect()
    }
}

/// Whether a chain uses a place that starts among `size` elements of `place`. Places overlap in no other way.
fn touches(chain: &Located, place: Operand, size: usize) -> bool {
    let Located::Chain { links, .. } = chain else { return true };
    let mut values = links.iter().flat_map(|link| link.args.iter().map(|arg| arg.0).chain([link.out]));
    values.any(|value| matches!(value, Value::Memory(other) if (place.start..place.at(size, 0)).contains(&other.start)))
}

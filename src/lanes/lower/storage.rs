//! Gives registers their places, reusing the most recently freed ones so as to stay in cache.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::linear::{Instruction, Linear};
use super::registers::{Registers, hull};
use super::steps::Step;
use crate::kernels::{Place, is_brief};
use crate::lanes::cost::work;
use crate::lanes::graph::Origin;

/// Uniform places start on a cache line.
const ALIGNMENT: usize = 8;
/// The share of all traffic that defines the working set.
const HOT_SHARE: f64 = 0.9;

/// The elements that an arena holds: uniform ones, and then each lane's varying ones.
#[derive(Clone, Copy, Default)]
pub(in crate::lanes) struct Arena {
    uniform: usize,
    varying: usize,
}

impl Arena {
    pub fn size(self, width: usize) -> usize {
        self.uniform + self.varying * width
    }

    /// Varying offsets are planned for one lane. This gives the place in a bank of `width`.
    pub fn widen(self, place: Place, width: usize) -> Place {
        match place {
            Place::Varying(offset) => Place::Varying(self.uniform + offset * width),
            other => other,
        }
    }

    fn grow(&mut self, varying: bool, size: usize) -> Place {
        if varying {
            self.varying += size;
            Place::Varying(self.varying - size)
        } else {
            let offset = self.uniform;
            self.uniform += size.next_multiple_of(ALIGNMENT);
            Place::Uniform(offset)
        }
    }
}

pub(super) struct Storage {
    /// For each register that is ever used.
    pub places: Vec<Option<Place>>,
    pub constants: Vec<Arc<Vec<f64>>>,
    pub arena: Arena,
}

impl Storage {
    pub fn new(linear: &Linear, registers: &Registers, steps: &[Step]) -> Storage {
        let mut storage =
            Storage { places: vec![None; registers.all.len()], constants: Vec::new(), arena: Arena::default() };
        for (var, info) in linear.graph.vars.iter().enumerate() {
            if let Origin::Constant(values) = &info.origin {
                storage.places[var] = Some(Place::Constant(storage.constants.len()));
                storage.constants.push(values.clone());
            }
        }
        storage.place_temporaries(linear, registers, steps);
        storage.place_in_arena(registers, steps);
        storage
    }

    /// A result that only its own chain reads needs no memory.
    fn place_temporaries(&mut self, linear: &Linear, registers: &Registers, steps: &[Step]) {
        let mut mentions = vec![0; registers.all.len()];
        steps.iter().flat_map(|step| &step.tasks).flat_map(|task| task.registers()).for_each(|at| mentions[at] += 1);
        let conditions = linear.lines.iter().filter_map(|line| match &line.instruction {
            Instruction::Branch { condition, .. } => Some(condition),
            _ => None,
        });
        conditions.chain(&linear.graph.outputs).for_each(|&var| mentions[registers.of(var)] += 1);

        for step in steps.iter().filter(|step| is_brief(&step.tasks[0].op)) {
            // For each temporary, the last task that reads it.
            let mut last_reads: Vec<usize> = Vec::new();
            for (index, task) in step.tasks.iter().enumerate() {
                let later = step.tasks.iter().enumerate().skip(index + 1);
                let reads =
                    later.flat_map(|(at, reader)| reader.args.iter().filter(|&&arg| arg == task.out).map(move |_| at));
                let (count, last) = reads.fold((0, index), |(count, _), at| (count + 1, at));
                if registers.all[task.out].vars.len() <= 1 && mentions[task.out] == count + 1 {
                    let id = last_reads.iter().position(|&read| read <= index).unwrap_or(last_reads.len());
                    last_reads.resize(last_reads.len().max(id + 1), 0);
                    last_reads[id] = last;
                    self.places[task.out] = Some(Place::Temporary(id));
                }
            }
        }
    }

    fn place_in_arena(&mut self, registers: &Registers, steps: &[Step]) {
        let mut extents: Vec<Option<Range<usize>>> = registers.all.iter().map(|register| register.extent()).collect();
        // A chain's tasks take turns block by block, so all that it touches is in use throughout.
        for step in steps {
            for at in step.tasks.iter().flat_map(|task| task.registers()) {
                extents[at] = extents[at].take().into_iter().chain([step.times()]).reduce(hull);
            }
        }
        let unplaced = extents.into_iter().enumerate().filter(|&(at, _)| self.places[at].is_none());
        let mut extents: Vec<_> = unplaced.filter_map(|(at, extent)| Some((at, extent?))).collect();
        extents.sort_by_key(|(_, extent)| extent.start);

        let kind = |at: usize| (registers.all[at].varying, registers.all[at].size);
        let mut free: FxHashMap<(bool, usize), Vec<Place>> = FxHashMap::default();
        let mut in_use = BinaryHeap::new();
        for (at, extent) in extents {
            while let Some(&Reverse((end, done))) = in_use.peek()
                && end <= extent.start
            {
                in_use.pop();
                free.entry(kind(done)).or_default().extend(self.places[done]);
            }
            let (varying, size) = kind(at);
            let reused = free.get_mut(&kind(at)).and_then(Vec::pop);
            self.places[at] = Some(reused.unwrap_or_else(|| self.arena.grow(varying, size)));
            in_use.push(Reverse((extent.end, at)));
        }
    }

    /// The varying elements of one lane that take nearly all of its reads and writes.
    pub fn working_set(&self, linear: &Linear, registers: &Registers, steps: &[Step]) -> usize {
        let mut traffic: FxHashMap<(usize, usize), f64> = FxHashMap::default();
        for step in steps {
            for task in &step.tasks {
                for at in task.registers() {
                    let size = registers.all[at].size;
                    if let Some(Place::Varying(offset)) = self.places[at]
                        && size > 0
                    {
                        let touched = work(&task.op).min(size as f64);
                        *traffic.entry((offset, size)).or_default() += linear.lines[step.lines.start].weight * touched;
                    }
                }
            }
        }
        let mut places: Vec<(f64, f64)> =
            traffic.into_iter().map(|((_, size), all)| (all / size as f64, size as f64)).collect();
        places.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut left = HOT_SHARE * places.iter().map(|(heat, size)| heat * size).sum::<f64>();
        let mut elements = 0.0;
        for (heat, size) in places {
            elements += (left / heat).clamp(0.0, size);
            left -= heat * size;
        }
        elements as usize
    }
}

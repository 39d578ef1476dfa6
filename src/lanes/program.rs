//! A graph made ready to run: the passes, the choice of lanes, and a pool of machines.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::cost::{STEP, total, wide_cost};
use super::divergence::Divergence;
use super::graph::{Graph, Label, Node};
use super::lower::Code;
use super::machine::{Batch, Machine, Plan, Progress, Refill};
use super::passes;
use super::refill::choose_refills;
use crate::kernels::{BLOCK, MAX_WIDTH, Stream};

/// The elements that fit comfortably in the first and second levels of cache.
const FIRST_CACHE: usize = (24 << 10) / size_of::<f64>();
const SECOND_CACHE: usize = (512 << 10) / size_of::<f64>();
/// The most elements that lanes may add to a bank.
const MAX_LANE_MEMORY: usize = (64 << 20) / size_of::<f64>();
/// How much more an element costs outside the second level of cache.
const MISS_PENALTY: f64 = 3.0;
/// How much more an element costs in a single lane, where folds and draws cannot be vectorised.
const NARROW_PENALTY: f64 = 1.5;

/// A recorded computation that any number of threads can run on batches of cells.
pub struct Program {
    plan: Plan,
    cost: f64,
    /// Whether it is compiled to machine code at once, and not only when that will pay.
    pub hasty: bool,
    machines: Mutex<Vec<Machine>>,
}

impl Program {
    /// `cells` is about how many a run will have. `lanes` overrides the choice of how many run at once.
    pub fn new(mut graph: Graph, cells: usize, lanes: Option<usize>) -> Program {
        let counted = first_loop(&graph.body).map(|(label, _)| label);
        passes::simplify(&mut graph);
        let shared = passes::hoist(&mut graph, cells > 1);
        let cost = total(&graph.body[shared..], 0.0, &|_| 1.0);
        let plan = plan_wide(&mut graph, shared, cells, lanes).unwrap_or_else(|| {
            passes::group_products(&mut graph, shared);
            let code = lower(&mut graph, shared, Divergence::none);
            Plan { code, lanes: 1, refills: vec![], counted: None }
        });
        Program { plan: Plan { counted, ..plan }, cost, hasty: false, machines: Mutex::default() }
    }

    /// How many cells run at once.
    pub fn lanes(&self) -> usize {
        self.plan.lanes
    }

    /// Whether a lane whose cell has ended takes a new one without waiting for the others.
    pub fn refills(&self) -> bool {
        !self.plan.refills.is_empty()
    }

    /// A rough count of one cell's operations on elements.
    pub fn cost(&self) -> f64 {
        self.cost
    }

    /// The elements that one cell gives, over all outputs.
    pub fn output_size(&self) -> usize {
        self.plan.code.outputs.iter().map(|port| port.size).sum()
    }

    /// Runs `count` cells on the calling thread, or gives nothing once `stop` says so.
    /// `start` fills in a cell's factors, end to end, and gives its stream.
    pub fn run(
        &self,
        inputs: &[&[f64]],
        count: usize,
        start: &mut impl FnMut(usize, &mut [f64]) -> Stream,
        stop: &dyn Fn() -> bool,
    ) -> Option<Batch> {
        self.run_wanted(inputs, count, start, &mut |_| if stop() { 0 } else { count })
    }

    /// As [`Program::run`], but asks now and then how many of the cells are still `wanted`, and drops the others.
    pub fn run_wanted(
        &self,
        inputs: &[&[f64]],
        count: usize,
        start: &mut impl FnMut(usize, &mut [f64]) -> Stream,
        wanted: &mut dyn FnMut(Progress) -> usize,
    ) -> Option<Batch> {
        let spare = self.machines().pop();
        let mut machine = spare.unwrap_or_else(|| Machine::new(&self.plan.code, self.hasty));
        let batch = machine.run(&self.plan, inputs, count, start, wanted);
        self.machines().push(machine);
        batch
    }

    fn machines(&self) -> MutexGuard<'_, Vec<Machine>> {
        self.machines.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The label of the first loop that is certain to be reached, and its estimate of rounds.
pub fn first_loop(nodes: &[Node]) -> Option<(Label, Option<usize>)> {
    nodes.iter().find_map(|node| match node {
        Node::Loop { label, trips, .. } => Some((*label, *trips)),
        Node::Block { body, .. } => first_loop(body),
        _ => None,
    })
}

fn lower(graph: &mut Graph, shared: usize, divergence: impl FnOnce(&Graph) -> Divergence) -> Code {
    let divergence = divergence(graph);
    passes::schedule(graph, shared, &divergence.varying);
    Code::new(graph, shared, &divergence)
}

/// A plan for many lanes, unless one lane is asked for or would be faster.
fn plan_wide(graph: &mut Graph, shared: usize, cells: usize, asked: Option<usize>) -> Option<Plan> {
    if asked.unwrap_or(cells) <= 1 {
        return None;
    }
    let own = &graph.body[shared..];
    let mut divergence = Divergence::of(graph, &[]);
    let narrow = cells as f64 * total(own, STEP, &|_| NARROW_PENALTY);
    let [wins_in_cache, wins_anyway] = [1.0, MISS_PENALTY]
        .map(|penalty| asked.is_some() || cells.div_ceil(BLOCK) as f64 * wide_cost(own, &divergence, penalty) < narrow);
    if !wins_in_cache {
        return None;
    }

    let mut pauses = vec![];
    if let Some(refilled) = choose_refills(graph, own, &divergence, cells > asked.unwrap_or(BLOCK)) {
        (divergence, pauses) = refilled;
    }
    let code = lower(graph, shared, |_| divergence);

    let fits = |width: usize| code.arena.size(width) - code.arena.size(0) <= MAX_LANE_MEMORY;
    let tiny = code.working_set * MAX_WIDTH <= FIRST_CACHE && fits(MAX_WIDTH);
    let fills_widest = cells.next_multiple_of(MAX_WIDTH) - cells <= cells / 8;
    let lanes = asked.unwrap_or(if tiny && fills_widest { MAX_WIDTH } else { BLOCK }).min(MAX_WIDTH);
    let width = lanes.next_multiple_of(BLOCK);
    if !fits(width) || (code.working_set * width > SECOND_CACHE && !wins_anyway) {
        return None;
    }
    let refill =
        |(label, rounds)| Some(Refill { label, head: code.head(label)?, patience: (rounds * lanes as f64) as usize });
    Some(Plan {
        refills: pauses.into_iter().filter_map(refill).collect(),
        code: code.widened(width),
        lanes,
        counted: None,
    })
}

//! Programs must give the bits of a plain walk through their graph, however many lanes they use.

mod builder;
mod random;
mod reference;

use std::cell::Cell;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::divergence::Divergence;
use super::graph::{Graph, Node, Var};
use super::lower::Code;
use super::{Program, passes};
use crate::kernels::{Axis, Binary, Func, Op, Stream, Unary};
use builder::Builder;

fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| value.to_bits()).collect()
}

fn start(cell: usize, factors: &mut [f64]) -> Stream {
    let mut rng = StdRng::seed_from_u64(cell as u64);
    factors.fill_with(|| rng.random());
    Stream(rng.random())
}

/// Compares programs for `graph` with the reference, and gives them.
fn check(graph: &Graph, cells: usize, lanes: &[Option<usize>], name: &str) -> Vec<Program> {
    let size = |var: &Var| graph.vars[var.index()].size;
    let program = |lanes, hasty| {
        let mut program = Program::new(graph.clone(), cells, lanes);
        program.hasty = hasty;
        program
    };
    let programs: Vec<_> =
        [true, false].into_iter().flat_map(|hasty| lanes.iter().map(move |&lanes| program(lanes, hasty))).collect();
    // The second run is in a used machine, with other inputs.
    for count in [cells, 3] {
        let mut rng = StdRng::seed_from_u64(count as u64);
        let inputs: Vec<Vec<f64>> =
            graph.inputs.iter().map(|var| (0..size(var)).map(|_| rng.random()).collect()).collect();
        let inputs: Vec<&[f64]> = inputs.iter().map(Vec::as_slice).collect();
        let mut factors = vec![0.0; graph.factors.iter().map(size).sum()];
        let walk = |cell| {
            let stream = start(cell, &mut factors);
            reference::walk(graph, &inputs, &factors, stream)
        };
        let expected: Vec<_> = (0..count).map(walk).collect();
        let trapped: Vec<_> = (0..count).filter(|&cell| expected[cell].is_none()).collect();

        for program in &programs {
            let name = format!("{name}, {} lanes, {count} cells", program.lanes());
            let batch = program.run(&inputs, count, &mut start, &|| false).unwrap();
            assert_eq!(batch.trapped, trapped, "{name}\n{graph}");
            for (cell, expected) in expected.iter().enumerate() {
                for (all, values) in batch.outputs.iter().zip(expected.iter().flat_map(|(outputs, _)| outputs)) {
                    assert_eq!(
                        bits(&all[cell * values.len()..][..values.len()]),
                        bits(values),
                        "{name}, cell {cell}\n{graph}"
                    );
                }
            }
            if let Some(Some((_, stream))) = expected.last() {
                assert_eq!(batch.stream.0, stream.0, "{name}");
            }
        }
    }
    programs
}

/// How many of the calls in a graph's code for many lanes are of `func`.
fn calls(mut graph: Graph, func: Func) -> usize {
    passes::simplify(&mut graph);
    let code = Code::new(&graph, 0, &Divergence::of(&graph, &[]));
    code.steps.iter().flatten().filter(|task| matches!(task.op, Op::Map { func: used, .. } if used == func)).count()
}

#[test]
fn random_graphs_match_the_reference() {
    let mut refilled = 0;
    for seed in 0..200 {
        let graph = random::graph(seed);
        let programs = check(&graph, 80, &[Some(1), Some(5), Some(32), Some(64)], &format!("seed {seed}"));
        refilled += usize::from(programs[1].refills());
        check(&graph, 1, &[None], &format!("seed {seed}"));
    }
    assert!(refilled > 25, "only {refilled} graphs exercised refilling");
}

/// Each cell sums its own number of draws of `size` elements.
fn ragged_sums(size: usize) -> Graph {
    let mut build = Builder::default();
    let share = build.draw(1);
    let last = build.with_number(Binary::Multiply, share, 30.0);
    let zeros = build.constant(&vec![0.0; size]);
    let sums = build.count(last, &[zeros], |build, _, state| {
        let noise = build.draw(size);
        vec![build.binary(Binary::Add, state[0], noise)]
    });
    build.finish(&[sums[0], share])
}

#[test]
fn small_ragged_cells_run_wide_and_refill() {
    let program = &check(&ragged_sums(3), 1000, &[None], "sums")[0];
    assert_eq!((program.lanes(), program.refills(), program.output_size()), (64, true, 4));
}

#[test]
fn the_width_falls_as_cells_grow_larger_or_fewer() {
    let lanes = |size, cells| Program::new(ragged_sums(size), cells, None).lanes();
    assert_eq!([lanes(200, 1000), lanes(20_000, 1000), lanes(200, 2)], [32, 1, 1]);
    assert_eq!(Program::new(ragged_sums(1_000_000), 1000, Some(32)).lanes(), 1);
}

/// Fills in a row of ten, from the first element to the `last`, where a draw says so.
fn fill(last: f64) -> Graph {
    let mut build = Builder::default();
    let (row, last) = (build.draw(10), build.constant(&[last]));
    let filled = build.count(last, &[row], |build, counter, state| {
        let position = build.with_number(Binary::CheckPosition, counter, 10.0);
        let (label, merged) = build.label(state);
        let value = build.draw(1);
        let skip = build.with_number(Binary::Less, value, 0.5);
        build.open();
        build.jump_if(skip, label, state);
        let axis = Axis { outer: 1, len: 10, inner: 1 };
        let changed = build.op(Op::Scatter { axis, count: 1 }, &[state[0], position, value]);
        build.jump(label, &[changed]);
        build.close(|body| Node::Block { label, body });
        merged
    });
    build.finish(&filled)
}

#[test]
fn an_update_under_a_branch_is_in_place() {
    check(&fill(10.0), 40, &[Some(32)], "fill");
    // The one copy sets the counter to 1.
    assert_eq!(calls(fill(10.0), Func::Unary(Unary::Copy)), 1);
}

#[test]
fn a_counter_is_checked_only_if_it_can_overrun() {
    assert_eq!([10.0, 11.0].map(|last| calls(fill(last), Func::Binary(Binary::CheckPosition))), [0, 1]);
}

#[test]
fn a_trapped_cell_reports_its_completed_rounds() {
    let batch = Program::new(fill(12.0), 1, None).run(&[], 1, &mut start, &|| false).unwrap();
    assert_eq!((batch.trapped, batch.rounds), (vec![0], 10));
}

#[test]
fn an_endless_loop_can_be_stopped() {
    let mut build = Builder::default();
    let last = build.constant(&[f64::INFINITY]);
    build.count(last, &[], |_, _, _| Vec::new());
    let polls = Cell::new(0);
    let stop = || polls.replace(polls.get() + 1) == 2;
    assert!(Program::new(build.finish(&[]), 1, None).run(&[], 1, &mut start, &stop).is_none());
    assert_eq!(polls.get(), 3);
}

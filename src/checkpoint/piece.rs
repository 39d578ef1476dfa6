//! Some finished cells of one experiment: the unit that is stored.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::trail::FileUse;
use super::values::{Decoder, Encoder, Item, Table};
use super::{Lineage, to_bytes};
use crate::value::Value;

/// The results of some cells, which are counted from 0.
#[derive(Default)]
pub struct Results {
    /// What a result looks like, if a program gave `outputs`. Its unknown arrays are numbered as those.
    pub layout: Value,
    pub outputs: Vec<Vec<f64>>,
    /// The results that are not in `outputs`, in order.
    pub singles: Vec<Single>,
}

pub struct Single {
    pub position: usize,
    pub value: Value,
    /// Where the value holds networks: a heap with their parts.
    pub heap: Option<Value>,
}

/// What one cell said.
#[derive(Clone, Serialize, Deserialize)]
pub struct Spoken {
    pub cell: usize,
    pub printed: String,
    pub warnings: Vec<String>,
}

pub struct Piece {
    /// In ascending order. They say nothing of how the work was cut, so any run can take them.
    pub cells: Vec<u32>,
    pub results: Results,
    pub spoken: Vec<Spoken>,
    pub(super) files: Vec<FileUse>,
}

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    /// The first cell and the length of each stretch of neighbours.
    stretches: Vec<(u32, u32)>,
    files: Vec<FileUse>,
    spoken: Cow<'a, [Spoken]>,
    layout: Item,
    outputs: Cow<'a, [Vec<f64>]>,
    singles: Vec<(usize, Item, Option<Item>)>,
    table: Table,
}

pub(super) fn encode(
    lineage: &Lineage,
    cells: impl Iterator<Item = usize>,
    results: &Results,
    spoken: &[Spoken],
    files: Vec<FileUse>,
) -> Vec<u8> {
    let mut stretches: Vec<(u32, u32)> = vec![];
    for cell in cells.map(|cell| cell as u32) {
        match stretches.last_mut() {
            Some((first, len)) if *first + *len == cell => *len += 1,
            _ => stretches.push((cell, 1)),
        }
    }
    let mut encoder = Encoder::new(lineage);
    let layout = encoder.add(&results.layout);
    let single =
        |one: &Single| (one.position, encoder.add(&one.value), one.heap.as_ref().map(|heap| encoder.add(heap)));
    let singles = results.singles.iter().map(single).collect();
    let (spoken, outputs) = (spoken.into(), results.outputs.as_slice().into());
    to_bytes(&Stored { stretches, files, spoken, layout, outputs, singles, table: encoder.finish() })
}

/// `None` unless the bytes are a piece of an experiment with `count` cells.
pub(super) fn decode(lineage: &Lineage, bytes: &[u8], count: usize) -> Option<Piece> {
    let Stored { stretches, files, spoken, layout, outputs, singles, table } = postcard::from_bytes(bytes).ok()?;
    let mut cells = vec![];
    for (first, len) in stretches {
        cells.extend(first..first.checked_add(len).filter(|end| *end as usize <= count)?);
    }
    let decoder = Decoder::new(table, lineage)?;
    let single = |(position, value, heap): (usize, Item, Option<Item>)| {
        Some(Single { position, value: decoder.value(&value)?, heap: heap.and_then(|heap| decoder.value(&heap)) })
    };
    let singles = singles.into_iter().map(single).collect::<Option<_>>()?;
    let results = Results { layout: decoder.value(&layout)?, outputs: outputs.into_owned(), singles };
    Some(Piece { cells, results, spoken: spoken.into_owned(), files })
}

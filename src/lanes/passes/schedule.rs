//! Moves each element-wise operation down to its first reader, so that they can fuse into a chain.

use super::access::scatter_targets;
use crate::kernels::{Access, Op};
use crate::lanes::graph::{Graph, Node};
use crate::lanes::walk::each_list;

/// The first place in a straight run of operations that reads a var.
#[derive(Clone, Copy)]
struct Reader {
    run: usize,
    place: usize,
    chains: bool,
}

/// The first `shared` nodes of the body stay together.
pub(in crate::lanes) fn schedule(graph: &mut Graph, shared: usize, varying: &[bool]) {
    let scattered = scatter_targets(graph);
    let mut readers: Vec<Option<Reader>> = vec![None; graph.vars.len()];
    let mut run = 0;
    let mut reorder = |list: &mut Vec<Node>| {
        let mut places: Vec<usize> = (0..list.len()).collect();
        run += 1;
        for (node, place) in list.iter().zip(&mut places).rev() {
            let Node::Op { out, op, args } = node else {
                run += 1;
                continue;
            };
            let access = if let Op::Map { access, .. } = op { &access[..] } else { &[] };
            if !access.is_empty()
                && !args.iter().any(|arg| scattered[arg.index()])
                && let Some(reader) = readers[out.index()]
                && reader.run == run
                && reader.chains
            {
                *place = reader.place;
            }
            for (slot, arg) in args.iter().enumerate() {
                if readers[arg.index()].is_none_or(|reader| reader.run != run || *place <= reader.place) {
                    let chains =
                        access.get(slot) == Some(&Access::Same) && varying[arg.index()] == varying[out.index()];
                    readers[arg.index()] = Some(Reader { run, place: *place, chains });
                }
            }
        }
        let mut placed: Vec<_> = places.into_iter().zip(list.drain(..)).collect();
        placed.sort_by_key(|&(place, _)| place);
        list.extend(placed.into_iter().map(|(_, node)| node));
    };
    let mut own = graph.body.split_off(shared);
    reorder(&mut graph.body);
    each_list(&mut own, &mut reorder);
    graph.body.append(&mut own);
}

//! A recorded computation: single-assignment operations in structured control flow.
//!
//! It describes one cell. Running it on many lanes under masks is the machine's business.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::kernels::Op;

/// A run of numbers, defined once. An index into [`Graph::vars`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(pub u32);

/// An index into [`Graph::labels`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

#[derive(Clone, Debug)]
pub struct VarInfo {
    /// The number of elements; it may be 0.
    pub size: usize,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Constant(Arc<Vec<f64>>),
    /// One of [`Graph::inputs`] or [`Graph::factors`].
    Given,
    /// The result of a [`Node::Op`].
    Computed,
    /// One of a label's parameters.
    Parameter,
}

/// Every list of nodes but the graph's own body ends in a `Jump`, `Trap` or `Loop`, or in a `Block`
/// that nothing jumps to: control never falls off its end.
///
/// A var is used only later in the list that defines it, at any depth. So whatever leaves a block
/// or a loop leaves as the argument of a jump.
#[derive(Clone, Debug)]
pub enum Node {
    Op {
        out: Var,
        op: Op,
        args: SmallVec<[Var; 3]>,
    },
    /// Runs `body` if `condition`, one boolean, is true. Otherwise goes on.
    If {
        condition: Var,
        body: Vec<Node>,
    },
    /// A jump to `label` from inside goes on after the block, where the label's parameters are defined.
    Block {
        label: Label,
        body: Vec<Node>,
    },
    /// Sets the label's parameters to `entry`, and runs `body`; a jump to `label` runs it again.
    /// It is left by a jump to an enclosing block. `trips` estimates the rounds, if that is known.
    Loop {
        label: Label,
        entry: Vec<Var>,
        body: Vec<Node>,
        trips: Option<usize>,
    },
    /// Sets all the label's parameters at once.
    Jump {
        label: Label,
        args: Vec<Var>,
    },
    /// Gives the cell up, as a faulting operation does.
    Trap,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// May hold vars that no node mentions.
    pub vars: Vec<VarInfo>,
    /// The parameters of each label. May hold labels that no node mentions.
    pub labels: Vec<Vec<Var>>,
    /// Given at each run, and the same for all its cells.
    pub inputs: Vec<Var>,
    /// Given for each cell.
    pub factors: Vec<Var>,
    pub body: Vec<Node>,
    /// What a cell gives when it reaches the end of `body`. Any var visible there, repeats included.
    pub outputs: Vec<Var>,
}

//! The operations that kernels perform: all the arithmetic that there is.
//!
//! An operand is a flat, row-major run of `f64`s; its shape is part of the operation. Booleans are
//! 0.0 and 1.0, and positions count from 1. Each operation gives the same bits at every lane width
//! and SIMD level. No operand values, however wrong, make one panic, hang or leave its memory.

use smallvec::SmallVec;

pub type Dims = SmallVec<[usize; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Copy,
    Negate,
    Abs,
    /// -1, 0 or 1; NaN stays.
    Sign,
    Floor,
    Ceil,
    /// Halves go to the even neighbour.
    Round,
    Sqrt,
    Exp,
    Log,
    Tanh,
    Logistic,
    Not,
    Sin,
    Cos,
    Atan,
    Erfc,
    LogGamma,
    /// Copies, and faults on NaN.
    CheckNumber,
    /// Copies, and faults on false.
    Require,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Takes the sign of the divisor, as in R, MATLAB and Python.
    Remainder,
    Power,
    /// Keeps NaN.
    Min,
    /// Keeps NaN.
    Max,
    /// Faults on NaN.
    Less,
    /// Faults on NaN.
    LessEqual,
    Equal,
    NotEqual,
    And,
    Or,
    /// Copies its first operand, and faults unless that is a whole number from 1 to the second.
    CheckPosition,
}

/// An element-wise function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Func {
    Unary(Unary),
    Binary(Binary),
    /// Condition, value if true, value if false. Keeps every bit of the value that it picks.
    Select,
}

impl Func {
    pub fn can_fault(self) -> bool {
        matches!(
            self,
            Func::Unary(Unary::CheckNumber | Unary::Require)
                | Func::Binary(Binary::Less | Binary::LessEqual | Binary::CheckPosition)
        )
    }
}

/// How an element-wise operation reads one operand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Element for element with the result.
    Same,
    /// This one element (from 0), for all of the result.
    One(usize),
    /// Element `offset + strides · index`: a broadcast, slice or transpose.
    Strided { offset: usize, strides: Dims },
}

/// An operand seen as `outer x len x inner`, and worked along the middle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    pub outer: usize,
    pub len: usize,
    pub inner: usize,
}

/// A sum starts at 0 and a product at 1, and both go in index order. `Min` and `Max` start at an
/// infinity, keep NaN and never give -0, so their order is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    Sum,
    Product,
    Min,
    Max,
}

impl Fold {
    pub fn neutral(self) -> f64 {
        match self {
            Fold::Sum => 0.0,
            Fold::Product => 1.0,
            Fold::Min => f64::INFINITY,
            Fold::Max => f64::NEG_INFINITY,
        }
    }
}

/// A join and a fold that have a product kernel. Each gives the bits of the element-wise join
/// followed by the fold, except `MultiplySum`, which is one chain of fused multiply-adds from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pairing {
    MultiplySum,
    AddMin,
    AddMax,
    MultiplyMax,
    MinMax,
    MaxMin,
    /// `abs(a - w)`, summed.
    DistanceSum,
    /// `(a - w) * (a - w)`, summed.
    SquaredDistanceSum,
}

/// What a draw gives. Other distributions are element-wise functions of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sampler {
    /// Strictly between 0 and 1.
    Uniform,
    /// Mean 0, standard deviation 1.
    Normal,
    /// Mean 1.
    Exponential,
    /// Scale 1. Operand: the shapes.
    Gamma,
    /// Operand: the means.
    Poisson,
    /// Operands: the numbers of trials, the probabilities.
    Binomial,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// One `access` an operand. `shape` is the result's.
    Map { func: Func, shape: Dims, access: SmallVec<[Access; 3]> },
    /// Gives `outer x inner`.
    Fold(Fold, Axis),
    /// The running values of a fold. Gives `outer x len x inner`.
    Scan(Fold, Axis),
    /// The k-th smallest. Operands: the values, and k, which is one number or (`each`) `outer x inner`
    /// of them. k rounds up, and counts as 1 if below it. Gives `outer x inner`: infinity where k
    /// exceeds `len`, NaN where a value or k is NaN, never -0.
    /// If `shifted`, a third operand has `len` numbers, each added to the values at its place on the axis.
    Kth { axis: Axis, each: bool, shifted: bool },
    /// The positions that sort `len` values upwards. Ties keep their order; NaN goes last.
    Order { len: usize },
    /// Operands of `rows x len` and `len x columns`. Gives `rows x columns`.
    Product { pairing: Pairing, rows: usize, len: usize, columns: usize },
    /// Operands: the values, and `count` positions along the axis, whose `len` is at least 1.
    /// Gives `outer x count x inner`. A bad position reads some other element; it is no fault.
    Gather { axis: Axis, count: usize },
    /// Operands: the values, `count` positions as for `Gather`, and `outer x count x inner` new
    /// values, written in order. Gives the changed values, in place if its result shares their place.
    Scatter { axis: Axis, count: usize },
    /// Its operands, of these lengths, end to end.
    Concat(Vec<usize>),
    /// `len` draws in order. Each operand has `len` elements; a bad parameter gives NaN.
    Draw { sampler: Sampler, len: usize },
    /// The numbers 1 to `len` in random order.
    Permutation { len: usize },
    /// The stream's next 64 bits, held as one element.
    Key,
    /// The stream's state, held as four elements.
    SaveStream,
    /// Operand: a saved state. Gives nothing.
    RestoreStream,
    /// Operands: a key and a number. Moves to the stream that their bits determine. Gives nothing.
    DeriveStream,
}

impl Op {
    /// The number of elements in the result.
    pub fn size(&self) -> usize {
        match self {
            Op::Map { shape, .. } => shape.iter().product(),
            Op::Fold(_, axis) | Op::Kth { axis, .. } => axis.outer * axis.inner,
            Op::Scan(_, axis) | Op::Scatter { axis, .. } => axis.outer * axis.len * axis.inner,
            Op::Product { rows, columns, .. } => rows * columns,
            Op::Gather { axis, count } => axis.outer * count * axis.inner,
            Op::Concat(lengths) => lengths.iter().sum(),
            Op::Order { len } | Op::Draw { len, .. } | Op::Permutation { len } => *len,
            Op::Key => 1,
            Op::SaveStream => 4,
            Op::RestoreStream | Op::DeriveStream => 0,
        }
    }

    /// Whether it reads or moves the random stream. Such operations are never merged, moved past
    /// one another or dropped.
    pub fn uses_stream(&self) -> bool {
        matches!(
            self,
            Op::Draw { .. } | Op::Permutation { .. } | Op::Key | Op::SaveStream | Op::RestoreStream | Op::DeriveStream
        )
    }

    pub fn can_fault(&self) -> bool {
        matches!(self, Op::Map { func, .. } if func.can_fault())
    }
}

//! The syntax tree. The parser builds it; the resolver fills in its [`Place`]s and frame sizes.

use std::sync::Arc;

use arcstr::ArcStr;
use serde::{Deserialize, Serialize};

use super::scope::Signature;
use crate::diagnostic::Span;

/// Where a name's value is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    Unresolved,
    /// A slot in the running function's frame. Blocks at top level use the script's frame.
    Local(u32),
    /// One of the running function's [`Function::captures`].
    Capture(u32),
    /// The running function itself: how a local `fn` recurses.
    Own,
    /// A top-level name of some file, or a built-in.
    Global(u32),
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: ArcStr,
    pub span: Span,
}

/// A name that is declared or used as a variable.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub place: Place,
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub statements: Vec<Statement>,
    /// The size of the script's own frame.
    pub slots: u32,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Expr(Expr),
    /// `let`, and each declaration that names a value: `fn`, `rule`, `network`, `semiring`, `patterns`.
    Let(Variable, Expr),
    Param(Variable, Expr),
    /// The target is a `Variable` or `Member`, or a chain of `Index` and `Field` on any expression.
    Assign {
        target: Expr,
        op: Option<BinaryOp>,
        value: Expr,
    },
    For {
        variable: Variable,
        items: Expr,
        body: Expr,
    },
    While {
        condition: Expr,
        body: Expr,
    },
    Break,
    Continue,
    Return(Option<Expr>),
    Seed(Expr),
    Use(Import),
    /// Stands in a network's body, or in an `if` or `for` there.
    Declare(Declaration),
}

#[derive(Clone, Debug)]
pub enum Import {
    Library(Name),
    File(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    Hidden,
    Output,
}

#[derive(Clone, Debug)]
pub enum Declaration {
    Control {
        name: Name,
        value: Expr,
    },
    Layer {
        role: Role,
        name: Name,
        units: Expr,
        over: Option<Expr>,
        options: Vec<Setting>,
    },
    Module {
        role: Role,
        name: Name,
        value: Expr,
    },
    /// `from` is `None` for `bias`.
    Connect {
        name: Option<Name>,
        from: Option<Expr>,
        to: Expr,
        options: Vec<Setting>,
    },
    Report(Setting),
}

/// An option or a report. It may be evaluated later and often, so the parser wraps its expression
/// in a function of no parameters, whose span is the expression's.
#[derive(Clone, Debug)]
pub struct Setting {
    pub name: Name,
    pub value: Arc<Function>,
}

pub const LAYER_OPTIONS: &[&str] = &["activation", "rest", "gain", "noise"];
pub const CONNECTION_OPTIONS: &[&str] = &["init", "share", "mask", "copies", "gain", "noise", "learn"];

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    None,
    Bool(bool),
    Number(f64),
    Text(ArcStr),
    Interpolated(Vec<Piece>),
    Variable(Variable),
    /// Made by the resolver from a bare name that is a field of a part: a member of the enclosing
    /// network (`owner` holds the network), or a rule's `state` (`owner` holds the connection).
    Member {
        owner: Place,
        name: Name,
    },
    /// A bare `+` or `*`.
    Operator(BinaryOp),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    List(Vec<Expr>),
    /// `[item for variable in items]`, or `[item for variable in items if filter]`.
    Comprehension {
        item: Box<Expr>,
        variable: Variable,
        items: Box<Expr>,
        filter: Option<Box<Expr>>,
    },
    Record(Vec<(Name, Expr)>),
    With(Box<Expr>, Vec<(Name, Expr)>),
    Field(Box<Expr>, Name),
    /// `None` is `:`, a whole axis.
    Index(Box<Expr>, Vec<Option<Expr>>),
    Call(Box<Expr>, Vec<Argument>),
    Function(Arc<Function>),
    /// Its value is that of its last statement, if that is an expression, and otherwise `none`.
    /// `slots` are the frame's slots for the names declared inside it, at any depth.
    Block {
        statements: Vec<Statement>,
        slots: std::ops::Range<u32>,
    },
    If(Box<Expr>, Box<Expr>, Option<Box<Expr>>),
    Replicate {
        count: Box<Expr>,
        body: Box<Expr>,
    },
    Sweep {
        factors: Vec<(Variable, Expr)>,
        body: Box<Expr>,
    },
    Semiring(Name, Vec<(Name, Expr)>),
    Patterns(Vec<Pattern>),
}

#[derive(Clone, Debug)]
pub enum Piece {
    Text(ArcStr),
    Value { value: Expr, decimals: Option<u8> },
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Option<Name>,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub name: Name,
    pub input: Vec<Name>,
    /// `None` when the line has no `->`.
    pub target: Option<Vec<Name>>,
}

/// A function, a rule or a network. Its parameters are its frame's first slots, in order.
#[derive(Clone, Debug)]
pub struct Function {
    pub kind: FunctionKind,
    pub name: Option<Name>,
    pub parameters: Vec<Parameter>,
    /// The same parameters, in the form that calls are bound against.
    pub signature: Arc<Signature>,
    pub body: Expr,
    pub span: Span,
    /// The size of its frame.
    pub slots: u32,
    /// Where each captured value is, seen from the code that makes the closure.
    pub captures: Vec<Place>,
}

#[derive(Clone, Debug)]
pub enum FunctionKind {
    Plain,
    /// `ends` name the connection, sender and receiver, in the three slots after the parameters.
    /// The `state` lines are taken out of the body; their values are evaluated in the same frame.
    Rule {
        ends: [Name; 3],
        state: Vec<(Name, Expr)>,
    },
    /// The network being built is in the slot after the parameters.
    Network {
        over: Option<Expr>,
    },
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Name,
    /// Evaluated in the function's frame at each call, so it may use earlier parameters.
    pub default: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Range,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Product,
    Power,
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Or => "or",
            Self::And => "and",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::Range => "..",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::Product => "@",
            Self::Power => "^",
        }
    }
}

//! Gives every name its place, and finds the faults that show without running.

mod assignment;
mod calls;
mod dropped;
mod frame;
mod members;
mod names;
mod tree;

use arcstr::ArcStr;
use rustc_hash::FxHashSet;

use self::frame::Frame;
use super::ast::{Expr, ExprKind, FunctionKind, Script, Statement, StatementKind};
use super::scope::{Global, GlobalKind, Scope};
use crate::diagnostic::Diagnostic;

/// Fills in the places and frame sizes of `script`, and returns its faults in order of place.
///
/// The script's top-level names are added to `own`, also when it has faults; new ones take their indices from
/// `globals`. `outer` lists the other scopes by precedence: those of its `use`s, the prelude's, the built-ins'.
pub fn resolve(script: &mut Script, own: &mut Scope, outer: &[&Scope], globals: &mut u32) -> Vec<Diagnostic> {
    resolve_with(script, own, outer, globals, &|_| None)
}

/// As [`resolve`]. `module_of` is asked which library module declares a name that turned out to be unknown.
pub fn resolve_with(
    script: &mut Script,
    own: &mut Scope,
    outer: &[&Scope],
    globals: &mut u32,
    module_of: &dyn Fn(&str) -> Option<String>,
) -> Vec<Diagnostic> {
    let pending = declare_top_level(&script.statements, own, globals);
    let mut resolver = Resolver {
        own,
        outer,
        module_of,
        pending,
        unknown: FxHashSet::default(),
        frames: vec![Frame::default()],
        faults: Vec::new(),
    };
    script.statements.iter_mut().for_each(|statement| resolver.statement(statement, Site::Top));
    script.slots = resolver.frame().slots;
    let mut faults = resolver.faults;
    calls::check(script, own, outer, &mut faults);
    dropped::check(script, own, outer, &mut faults);
    faults.sort_by_key(|fault| fault.span.map(|span| span.start));
    faults.truncate(super::MAX_FAULTS);
    faults
}

struct Resolver<'a> {
    own: &'a mut Scope,
    outer: &'a [&'a Scope],
    module_of: &'a dyn Fn(&str) -> Option<String>,
    /// The top-level names whose first declaration has not been reached.
    pending: FxHashSet<ArcStr>,
    /// Each unknown name is reported once.
    unknown: FxHashSet<ArcStr>,
    /// The script's, then one for each function around the code in hand.
    frames: Vec<Frame>,
    faults: Vec<Diagnostic>,
}

/// Where a statement stands, which decides what it may declare.
#[derive(Clone, Copy, PartialEq)]
enum Site {
    Top,
    Network,
    NetworkLoop,
    Other,
}

impl Resolver<'_> {
    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the script's frame is never removed")
    }
}

/// Adds the top-level names to `own`, since functions see them all, and returns those that are new.
fn declare_top_level(statements: &[Statement], own: &mut Scope, globals: &mut u32) -> FxHashSet<ArcStr> {
    let mut new = FxHashSet::default();
    for statement in statements {
        let (variable, kind, signature) = match &statement.kind {
            StatementKind::Param(variable, _) => (variable, GlobalKind::Param, None),
            StatementKind::Let(variable, value) => match &value.kind {
                ExprKind::Function(function) => (variable, kind_of(value), Some(function.signature.clone())),
                _ => (variable, kind_of(value), None),
            },
            _ => continue,
        };
        let (name, declared) = (&variable.name.text, Some(statement.span));
        let global = match own.names.get(name) {
            Some(earlier) => Global { index: earlier.index, kind, declared, signature: None },
            None => {
                new.insert(name.clone());
                *globals += 1;
                Global { index: *globals - 1, kind, declared, signature }
            }
        };
        own.names.insert(name.clone(), global);
    }
    new
}

fn kind_of(value: &Expr) -> GlobalKind {
    match &value.kind {
        ExprKind::Function(function) if function.name.is_some() => match function.kind {
            FunctionKind::Plain => GlobalKind::Function,
            FunctionKind::Rule { .. } => GlobalKind::Rule,
            FunctionKind::Network { .. } => GlobalKind::Network,
        },
        ExprKind::Semiring(..) => GlobalKind::Semiring,
        ExprKind::Patterns(_) => GlobalKind::Patterns,
        _ => GlobalKind::Let,
    }
}

fn is_variable(global: &Global) -> bool {
    matches!(global.kind, GlobalKind::Let | GlobalKind::Param)
}

/// What a resolved name refers to, if that is a global.
fn global_of<'s>(expr: &Expr, mut scopes: impl Iterator<Item = &'s Scope>) -> Option<&'s Global> {
    let ExprKind::Variable(variable) = &expr.kind else { return None };
    let is_it = |global: &&Global| variable.place == super::ast::Place::Global(global.index);
    scopes.find_map(|scope| scope.names.get(&variable.name.text).filter(is_it))
}

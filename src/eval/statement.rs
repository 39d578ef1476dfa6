//! Statements and whole scripts.

use super::{Frame, Interpreter, Res, Unwind, fail};
use crate::syntax::ast::{Script, Statement, StatementKind};
use crate::value::Value;

impl Interpreter {
    /// Runs a resolved script, and gives the value of its last statement.
    pub fn run(&mut self, script: &Script) -> Res {
        self.in_frame(Value::None, vec![Value::None; script.slots as usize], |this| this.statements(&script.statements))
    }

    /// Runs `body` in a new frame with these slots.
    #[inline]
    pub(crate) fn in_frame(
        &mut self,
        closure: Value,
        slots: impl IntoIterator<Item = Value>,
        body: impl FnOnce(&mut Self) -> Res,
    ) -> Res {
        let base = self.stack.len();
        self.stack.extend(slots);
        let outer = std::mem::replace(&mut self.frame, Frame { base, closure, fence: None });
        let result = body(self);
        self.frame = outer;
        self.stack.truncate(base);
        result
    }

    pub(super) fn statements(&mut self, statements: &[Statement]) -> Res {
        let mut value = Value::None;
        for statement in statements {
            drop(value);
            value = self.statement(statement).map_err(|unwind| unwind.at(statement.span))?;
        }
        Ok(value)
    }

    fn statement(&mut self, statement: &Statement) -> Res {
        match &statement.kind {
            StatementKind::Expr(expr) => return self.eval_to_cases(expr),
            StatementKind::Let(variable, value) | StatementKind::Param(variable, value) => {
                let value = self.eval_to_cases(value)?;
                self.declare(variable.place, value);
            }
            StatementKind::Assign { target, op, value } => self.assign(target, *op, value)?,
            StatementKind::For { variable, items, body } => self.for_loop(variable, items, body, statement.span)?,
            StatementKind::While { condition, body } => self.while_loop(condition, body, statement.span)?,
            StatementKind::Break => return Err(Unwind::Break),
            StatementKind::Continue => return Err(Unwind::Continue),
            StatementKind::Return(value) => {
                return Err(Unwind::Return(value.as_ref().map_or(Ok(Value::None), |value| self.eval_to_cases(value))?));
            }
            StatementKind::Seed(value) => {
                let seed = self.eval(value).and_then(|seed| self.count(&seed))?;
                if seed > 1 << f64::MANTISSA_DIGITS {
                    return fail("a seed in a script is at most 2^53, as larger numbers are not exact");
                }
                self.reseed(seed as u64);
            }
            // The session has loaded it already.
            StatementKind::Use(_) => {}
            StatementKind::Declare(declaration) => self.declare_member(declaration, statement.span)?,
        }
        Ok(Value::None)
    }
}

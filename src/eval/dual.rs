//! Exact derivatives of element-wise code, by carrying each value's derivative along with it.

use super::{Interpreter, Res, fail};
use crate::kernels::{Binary, Func, Unary};
use crate::value::{Form, Record, Value};

/// A value and its derivative, which is `None` for a constant.
fn split(value: &Value) -> (&Value, Option<&Value>) {
    value.as_form(Form::Dual).map_or((value, None), |dual| (&dual.values[0], Some(&dual.values[1])))
}

impl Interpreter {
    /// The derivative at `x` of what `function` computes from it.
    pub fn derivative(&mut self, x: &Value, function: impl FnOnce(&mut Self, Value) -> Res) -> Res {
        let result = function(self, Record::positional(Form::Dual, vec![x.clone(), 1.0.into()]).into())?;
        let (value, slope) = split(&result);
        self.array(value)?;
        Ok(slope.cloned().unwrap_or(0.0.into()))
    }

    /// What a value is, apart from any derivative that it carries.
    pub fn plain<'a>(&self, value: &'a Value) -> &'a Value {
        split(value).0
    }

    pub(super) fn differentiate(&mut self, func: Func, args: &[&Value]) -> Res {
        let (values, slopes): (Vec<&Value>, Vec<Option<&Value>>) = args.iter().map(|arg| split(arg)).unzip();
        let y = self.elementwise(func, &values)?;
        let zero = Value::Number(0.0);
        let slope = match (func, &values[..], &slopes[..]) {
            (Func::Unary(op), [x], [Some(dx)]) => match self.unary_slope(op, x, &y)? {
                Some(slope) => self.binary(Binary::Multiply, &slope, dx)?,
                None => return Ok(y),
            },
            (Func::Select, [condition, ..], [_, da, db]) => {
                self.select(condition, da.unwrap_or(&zero), db.unwrap_or(&zero))?
            }
            (Func::Binary(op @ (Binary::Min | Binary::Max)), [a, b], [da, db]) => {
                // A tie with a constant is a limit, where the slope is 0.
                let (x, other, dx, d_other) = if da.is_some() { (a, b, da, db) } else { (b, a, db, da) };
                let (low, high) = if op == Binary::Min { (x, other) } else { (other, x) };
                let chosen = self.binary(Binary::Less, low, high)?;
                self.select(&chosen, dx.unwrap_or(&zero), d_other.unwrap_or(&zero))?
            }
            (Func::Binary(op), [a, b], _) => {
                let mut total = None;
                for (side, slope) in slopes.iter().enumerate().filter_map(|(side, slope)| Some((side, (*slope)?))) {
                    let Some(partial) = self.partial(op, side, a, b, &y)? else { return Ok(y) };
                    let term = self.binary(Binary::Multiply, &partial, slope)?;
                    total = Some(total.map_or(Ok(term.clone()), |sum| self.binary(Binary::Add, &sum, &term))?);
                }
                total.unwrap_or(zero)
            }
            _ => zero,
        };
        Ok(Record::positional(Form::Dual, vec![y, slope]).into())
    }

    /// The derivative of `y = op(x)`; `None` where it is a step function.
    fn unary_slope(&mut self, op: Unary, x: &Value, y: &Value) -> Res<Option<Value>> {
        use Binary::{Add, Divide, Multiply, Subtract};
        let one = &Value::Number(1.0);
        let slope = match op {
            Unary::Copy | Unary::CheckNumber => Ok(one.clone()),
            Unary::Negate => Ok((-1.0).into()),
            Unary::Abs => self.unary(Unary::Sign, x),
            Unary::Sqrt => self.binary(Divide, &0.5.into(), y),
            Unary::Exp => Ok(y.clone()),
            Unary::Log => self.binary(Divide, one, x),
            Unary::Tanh => self.binary(Multiply, y, y).and_then(|square| self.binary(Subtract, one, &square)),
            Unary::Logistic => self.binary(Subtract, one, y).and_then(|rest| self.binary(Multiply, y, &rest)),
            Unary::Sin => self.unary(Unary::Cos, x),
            Unary::Cos => self.unary(Unary::Sin, x).and_then(|sin| self.unary(Unary::Negate, &sin)),
            Unary::Atan => {
                let square = self.binary(Multiply, x, x)?;
                self.binary(Add, one, &square).and_then(|sum| self.binary(Divide, one, &sum))
            }
            Unary::Erfc => {
                let minus = self.unary(Unary::Negate, x)?;
                let bell = self.binary(Multiply, &minus, x).and_then(|power| self.unary(Unary::Exp, &power))?;
                self.binary(Multiply, &(-std::f64::consts::FRAC_2_SQRT_PI).into(), &bell)
            }
            Unary::LogGamma => fail("`slope` does not know the derivative of `log_gamma`"),
            Unary::Sign | Unary::Floor | Unary::Ceil | Unary::Round | Unary::Not | Unary::Require => return Ok(None),
        };
        slope.map(Some)
    }

    /// The derivative of `y = op(a, b)` with respect to one side; `None` for a comparison.
    fn partial(&mut self, op: Binary, side: usize, a: &Value, b: &Value, y: &Value) -> Res<Option<Value>> {
        use Binary::{Add, Divide, Multiply, Power, Remainder, Subtract};
        let slope = match (op, side) {
            (Add, _) | (Subtract | Remainder, 0) => Ok(1.0.into()),
            (Subtract, _) => Ok((-1.0).into()),
            (Multiply, _) => Ok([b, a][side].clone()),
            (Divide, 0) => self.binary(Divide, &1.0.into(), b),
            (Divide, _) => self.binary(Divide, y, b).and_then(|ratio| self.unary(Unary::Negate, &ratio)),
            (Remainder, _) => self.binary(Subtract, y, a).and_then(|multiple| self.binary(Divide, &multiple, b)),
            (Power, 0) => {
                let lower = self.binary(Subtract, b, &1.0.into())?;
                self.binary(Power, a, &lower).and_then(|power| self.binary(Multiply, b, &power))
            }
            (Power, _) => self.unary(Unary::Log, a).and_then(|log| self.binary(Multiply, y, &log)),
            _ => return Ok(None),
        };
        slope.map(Some)
    }
}

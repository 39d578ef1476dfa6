//! Sampling distributions. Each is an element-wise function of the kernels' few samplers.

use super::arithmetic::broadcast;
use super::{Interpreter, Res, fail};
use crate::kernels::{Binary, Dims, Op, Sampler, Unary};
use crate::syntax::ast::BinaryOp;
use crate::value::{Array, Form, Kind, Value, checked_size};

impl Interpreter {
    /// Draws in this shape, or else in that of the parameters.
    pub fn sample(&mut self, distribution: &Value, shape: Option<&[usize]>) -> Res {
        use Binary::{Add, Divide, Less, Multiply, Power, Subtract};
        let [family, parameters @ ..] = &self.of_form(distribution, Form::Distribution)?.values[..] else {
            return fail("this distribution has no family");
        };
        let arrays = parameters.iter().map(|parameter| self.array(parameter)).collect::<Res<Vec<_>>>()?;
        let shape =
            shape.map_or_else(|| broadcast(&arrays.iter().collect::<Vec<_>>()), |shape| Ok(Dims::from_slice(shape)))?;
        let (like, len) = (Array::new(&shape, Kind::Number, vec![]), checked_size(&shape)?);
        if arrays.iter().any(|array| broadcast(&[array, &like]).ok().is_none_or(|both| both != shape)) {
            return fail(format!("the distribution's parameters do not fit {}", crate::value::describe_shape(&shape)));
        }
        let draw = |this: &mut Self, sampler, operands: &[Array]| -> Res {
            let operands = operands.iter().map(|array| this.broadcast_to(array, &shape)).collect::<Res<Vec<_>>>()?;
            let data =
                this.emit(Op::Draw { sampler, len }, &operands.iter().map(|array| &array.data).collect::<Vec<_>>())?;
            Ok(like.with_data(data).into())
        };
        let place = |this: &mut Self, x: Value, offset: &Value, scale: &Value| -> Res {
            if offset.identical(&0.0.into()) && scale.identical(&1.0.into()) {
                return Ok(x);
            }
            let scaled = this.operate_on(BinaryOp::Multiply, x, scale.clone())?;
            this.operate_on(BinaryOp::Add, scaled, offset.clone())
        };
        match (self.text(family)?.as_str(), parameters) {
            ("uniform", [low, high]) => {
                let (u, width) = (draw(self, Sampler::Uniform, &[])?, self.binary(Subtract, high, low)?);
                place(self, u, low, &width)
            }
            ("normal", [mean, sd]) => draw(self, Sampler::Normal, &[]).and_then(|z| place(self, z, mean, sd)),
            ("lognormal", [mean, sd]) => {
                let log = draw(self, Sampler::Normal, &[]).and_then(|z| place(self, z, mean, sd))?;
                self.unary(Unary::Exp, &log)
            }
            ("bernoulli", [p]) => draw(self, Sampler::Uniform, &[]).and_then(|u| self.binary(Less, &u, p)),
            ("exponential", [mean]) => {
                draw(self, Sampler::Exponential, &[]).and_then(|x| self.binary(Multiply, &x, mean))
            }
            ("weibull", [shape, scale]) => {
                let (x, power) = (draw(self, Sampler::Exponential, &[])?, self.binary(Divide, &1.0.into(), shape)?);
                self.binary(Power, &x, &power).and_then(|x| self.binary(Multiply, &x, scale))
            }
            ("gamma", [_, scale]) => {
                draw(self, Sampler::Gamma, &arrays[..1]).and_then(|x| self.binary(Multiply, &x, scale))
            }
            ("beta", _) => {
                let (a, b) = (draw(self, Sampler::Gamma, &arrays[..1])?, draw(self, Sampler::Gamma, &arrays[1..])?);
                self.binary(Add, &a, &b).and_then(|sum| self.binary(Divide, &a, &sum))
            }
            ("poisson", _) => draw(self, Sampler::Poisson, &arrays),
            ("binomial", _) => draw(self, Sampler::Binomial, &arrays),
            (family, _) => fail(format!("there is no distribution `{family}`")),
        }
    }
}

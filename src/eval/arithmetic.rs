//! Element-wise arithmetic: broadcasting, labels and kinds.

use smallvec::{SmallVec, smallvec};

use super::{Interpreter, Res};
use crate::diagnostic::Diagnostic;
use crate::kernels::{self, Access, Binary, Dims, Func, Op, Unary};
use crate::value::{Array, Form, Kind, Labels, Value, checked_size, describe_shape};

impl Interpreter {
    #[inline]
    pub fn unary(&mut self, op: Unary, x: &Value) -> Res {
        self.elementwise(Func::Unary(op), &[x])
    }

    #[inline]
    pub fn binary(&mut self, op: Binary, a: &Value, b: &Value) -> Res {
        // One multiplication is exact where a power need not be, and is what a square should cost.
        if op == Binary::Power && b.as_number() == Some(2.0) {
            return self.elementwise(Func::Binary(Binary::Multiply), &[a, a]);
        }
        self.elementwise(Func::Binary(op), &[a, b])
    }

    pub fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Res {
        self.elementwise(Func::Select, &[condition, a, b])
    }

    pub fn not(&mut self, x: &Value) -> Res {
        self.unary(Unary::Not, x)
    }

    pub fn elementwise(&mut self, func: Func, args: &[&Value]) -> Res {
        let logical = match func {
            Func::Unary(Unary::Not) | Func::Select => 1,
            Func::Binary(Binary::And | Binary::Or) => 2,
            _ => 0,
        };
        if logical == 0
            && let (Value::Number(a), Value::Number(b)) = (args[0], args[args.len() - 1])
            && let Some(x) = kernels::scalar(func, [*a, *b, 0.0])
        {
            return Ok(kind_of(func, Kind::Number).value(x));
        }
        if args.iter().any(|arg| arg.form() == Some(Form::Dual)) {
            return self.differentiate(func, args);
        }
        if args.iter().any(|arg| matches!(arg.form(), Some(Form::Selection | Form::Prefix))) {
            return self.map_ragged(func, args);
        }
        let arrays =
            args.iter().enumerate().map(|(i, arg)| if i < logical { self.booleans(arg) } else { self.array(arg) });
        let arrays = arrays.collect::<Res<SmallVec<[Array; 3]>>>()?;
        Ok(self.map(func, &arrays.iter().collect::<SmallVec<[&Array; 3]>>())?.into())
    }

    pub fn map(&mut self, func: Func, args: &[&Array]) -> Res<Array> {
        let kind = kind_of(func, args[args.len() - 1].kind.with(args[args.len() / 2].kind));
        let shape = broadcast(args)?;
        let labels = if args.iter().any(|arg| arg.has_labels()) { shared_labels(args, &shape)? } else { smallvec![] };
        let result = match unchanged(func, args) {
            Some(same) => self.broadcast_to(same, &shape)?.of_kind(kind),
            None => {
                let access = args.iter().map(|arg| access(&arg.shape, &shape)).collect();
                let data: SmallVec<[_; 3]> = args.iter().map(|arg| &arg.data).collect();
                Array::new(&shape, kind, self.emit(Op::Map { func, shape: shape.clone(), access }, &data)?)
            }
        };
        Ok(result.labelled(labels))
    }

    /// The shapes must broadcast to `shape`. Labels are dropped.
    pub fn broadcast_to(&mut self, array: &Array, shape: &[usize]) -> Res<Array> {
        match access(&array.shape, shape) {
            Access::Same => Ok(array.reshaped(shape)),
            access => self.view(array, shape, access),
        }
    }

    /// Gives `value` the shape and labels of `like`, as a field or a slice keeps its own.
    pub fn fit(&mut self, value: &Array, like: &Array) -> Res<Array> {
        if broadcast(&[value, like]).ok().is_none_or(|shape| shape != like.shape) {
            return Err(Diagnostic::new("this value does not fit its place")
                .label(format!(
                    "it is {}, and the place is {}",
                    describe_shape(&value.shape),
                    describe_shape(&like.shape)
                ))
                .into());
        }
        shared_labels(&[value, like], &like.shape)?;
        Ok(self.broadcast_to(value, &like.shape)?.labelled(like.all_labels()))
    }

    /// A copy of the elements that `access` picks.
    pub fn view(&mut self, array: &Array, shape: &[usize], access: Access) -> Res<Array> {
        checked_size(shape)?;
        let op = Op::Map { func: Func::Unary(Unary::Copy), shape: Dims::from_slice(shape), access: smallvec![access] };
        Ok(Array::new(shape, array.kind, self.emit(op, &[&array.data])?))
    }

    /// Reverses the axes.
    pub fn transpose(&mut self, array: &Array) -> Res<Array> {
        if array.rank() < 2 {
            return Ok(array.clone());
        }
        let shape: Dims = array.shape.iter().rev().copied().collect();
        let strides = strides(&array.shape).into_iter().rev().collect();
        let labels: Vec<Labels> = array.all_labels().collect();
        Ok(self.view(array, &shape, Access::Strided { offset: 0, strides })?.labelled(labels.into_iter().rev()))
    }

    /// Their elements end to end, in this shape.
    pub fn join_flat(&mut self, parts: &[Array], shape: &[usize]) -> Res<Array> {
        checked_size(shape)?;
        let kind = parts.iter().filter(|part| part.size() > 0).map(|part| part.kind).reduce(Kind::with);
        let data = match parts {
            [] => vec![].into(),
            [only] => only.data.clone(),
            _ => {
                let op = Op::Concat(parts.iter().map(Array::size).collect());
                self.emit(op, &parts.iter().map(|part| &part.data).collect::<Vec<_>>())?
            }
        };
        Ok(Array::new(shape, kind.unwrap_or(Kind::Number), data))
    }
}

fn kind_of(func: Func, picked: Kind) -> Kind {
    use Binary::{And, Equal, Less, LessEqual, NotEqual, Or};
    match func {
        Func::Select => picked,
        Func::Unary(Unary::Not) | Func::Binary(Less | LessEqual | Equal | NotEqual | And | Or) => Kind::Boolean,
        _ => Kind::Number,
    }
}

/// The operand that is the result, bit for bit, if what is known shows that there is one.
fn unchanged<'a>(func: Func, args: &[&'a Array]) -> Option<&'a Array> {
    match (func, args) {
        (Func::Binary(Binary::Multiply | Binary::Divide | Binary::And), [x, one]) if one.is_all(1.0) => Some(x),
        (Func::Binary(Binary::Multiply | Binary::And), [one, x]) if one.is_all(1.0) => Some(x),
        (Func::Binary(Binary::Subtract | Binary::Or), [x, zero]) if zero.is_all(0.0) => Some(x),
        (Func::Binary(Binary::Or), [zero, x]) if zero.is_all(0.0) => Some(x),
        (Func::Select, [condition, a, _]) if condition.is_all(1.0) => Some(a),
        (Func::Select, [condition, _, b]) if condition.is_all(0.0) => Some(b),
        (Func::Select, [condition, a, b]) if a.is_all(1.0) && b.is_all(0.0) => Some(condition),
        _ => None,
    }
}

pub fn broadcast(args: &[&Array]) -> Result<Dims, Diagnostic> {
    let rank = args.iter().map(|arg| arg.rank()).max().unwrap_or(0);
    let mut shape: Dims = smallvec![1; rank];
    for arg in args {
        for (len, &own) in shape.iter_mut().rev().zip(arg.shape.iter().rev()) {
            if *len != own && *len != 1 && own != 1 {
                let shapes: Vec<String> =
                    args.iter().filter(|a| a.rank() > 0).map(|a| describe_shape(&a.shape)).collect();
                return Err(Diagnostic::new(format!("these shapes do not match: {}", shapes.join(" and "))).help(
                    "counting from the last axis, lengths must be equal or 1; `column(x)` stands a vector upright",
                ));
            }
            *len = if own == 1 { *len } else { own };
        }
    }
    checked_size(&shape)?;
    Ok(shape)
}

fn shared_labels(args: &[&Array], shape: &[usize]) -> Result<SmallVec<[Labels; 2]>, Diagnostic> {
    let mut labels: SmallVec<[Labels; 2]> = smallvec![None; shape.len()];
    for arg in args {
        let skipped = shape.len() - arg.rank();
        for axis in (0..arg.rank()).filter(|axis| arg.shape[*axis] == shape[skipped + axis]) {
            labels[skipped + axis] = Array::agree(labels[skipped + axis].take(), arg.labels(axis))?;
        }
    }
    Ok(labels)
}

pub(super) fn strides(shape: &[usize]) -> Dims {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().product()).collect()
}

fn access(own: &[usize], shape: &[usize]) -> Access {
    match own.iter().product::<usize>() {
        size if size == shape.iter().product::<usize>() => Access::Same,
        1 => Access::One(0),
        _ => {
            let mut all: Dims = smallvec![0; shape.len() - own.len()];
            all.extend(strides(own).into_iter().zip(own).map(|(stride, len)| if *len == 1 { 0 } else { stride }));
            Access::Strided { offset: 0, strides: all }
        }
    }
}

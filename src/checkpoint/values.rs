//! Values as plain data that another process can read, to the last bit. What they share stays shared.

use std::sync::Arc;

use arcstr::ArcStr;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Lineage;
use crate::diagnostic::Span;
use crate::figures::Figure;
use crate::lanes::graph::Var;
use crate::syntax::ast::BinaryOp;
use crate::value::{Array, Data, Form, Kind, Part, Record, Value};

/// A value, whose branches and names are positions in a [`Table`].
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Item {
    None,
    Number(f64),
    Bool(bool),
    Text(ArcStr),
    Builtin(u16),
    Operator(BinaryOp),
    Part(u32),
    Shared(usize),
}

#[derive(Serialize, Deserialize)]
enum Branch {
    Array { shape: Vec<usize>, kind: Kind, labels: Vec<Option<usize>>, numbers: Numbers },
    List { items: Vec<Item>, blame: Option<ArcStr> },
    Record { form: Form, names: usize, values: Vec<Item> },
    Closure { function: Option<usize>, captures: Vec<Item> },
    Figure(Arc<Figure>),
}

#[derive(Serialize, Deserialize)]
enum Numbers {
    Known(Arc<Vec<f64>>),
    /// One of a program's outputs.
    Output(u32),
}

/// A branch comes after all that it holds.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Table {
    names: Vec<Arc<[ArcStr]>>,
    branches: Vec<Branch>,
}

pub(super) struct Encoder<'a> {
    lineage: &'a Lineage,
    table: Table,
    names: FxHashMap<Arc<[ArcStr]>, usize>,
    /// By address. The value is held so that no other can take that address.
    branches: FxHashMap<*const (), (usize, Value)>,
}

impl<'a> Encoder<'a> {
    pub fn new(lineage: &'a Lineage) -> Encoder<'a> {
        Encoder { lineage, table: Table::default(), names: FxHashMap::default(), branches: FxHashMap::default() }
    }

    pub fn finish(self) -> Table {
        self.table
    }

    pub fn add(&mut self, value: &Value) -> Item {
        match value {
            Value::None | Value::Unsettled => Item::None,
            Value::Number(x) => Item::Number(*x),
            Value::Bool(x) => Item::Bool(*x),
            Value::Text(text) => Item::Text(text.clone()),
            Value::Builtin(index) => Item::Builtin(*index),
            Value::Operator(op) => Item::Operator(*op),
            Value::Part(part) => Item::Part(part.0),
            Value::Array(array) => self.share(value, array, |this| Branch::Array {
                shape: array.shape.to_vec(),
                kind: array.kind,
                labels: array.all_labels().map(|labels| Some(this.add_names(&labels?))).collect(),
                numbers: match &array.data {
                    Data::One(x) => Numbers::Known(Arc::new(vec![*x])),
                    Data::Many(numbers) => Numbers::Known(numbers.clone()),
                    Data::Unknown(output) => Numbers::Output(output.0),
                },
            }),
            Value::List(list) => self.share(value, list, |this| Branch::List {
                items: this.add_all(&list.items),
                blame: list.blame.clone(),
            }),
            Value::Record(record) => self.share(value, record, |this| Branch::Record {
                form: renumbered(record.form, |file| Some(this.lineage.position_of_source(file)? as u32))
                    .unwrap_or(record.form),
                names: this.add_names(&record.names),
                values: this.add_all(&record.values),
            }),
            Value::Closure(closure) => self.share(value, closure, |this| Branch::Closure {
                function: this.lineage.position_of_function(&closure.function),
                captures: this.add_all(&closure.captures),
            }),
            Value::Figure(figure) => self.share(value, figure, |_| Branch::Figure(figure.clone())),
        }
    }

    fn add_all(&mut self, values: &[Value]) -> Vec<Item> {
        values.iter().map(|value| self.add(value)).collect()
    }

    fn add_names(&mut self, names: &Arc<[ArcStr]>) -> usize {
        *self.names.entry(names.clone()).or_insert_with(|| {
            self.table.names.push(names.clone());
            self.table.names.len() - 1
        })
    }

    fn share<T>(&mut self, value: &Value, pointer: &Arc<T>, branch: impl FnOnce(&mut Self) -> Branch) -> Item {
        let address = Arc::as_ptr(pointer).cast();
        if let Some((position, _)) = self.branches.get(&address) {
            return Item::Shared(*position);
        }
        let (branch, position) = (branch(self), self.table.branches.len());
        self.table.branches.push(branch);
        self.branches.insert(address, (position, value.clone()));
        Item::Shared(position)
    }
}

/// The form, with another number for the source that declares it.
fn renumbered(form: Form, number: impl Fn(u32) -> Option<u32>) -> Option<Form> {
    let moved = |span: Span| Some(Span { file: number(span.file)?, ..span });
    match form {
        Form::Network(span) => moved(span).map(Form::Network),
        Form::Layer(span) => moved(span).map(Form::Layer),
        Form::Connection(span) => moved(span).map(Form::Connection),
        _ => Some(form),
    }
}

/// The branches of a table, as values. Its functions give `None` for what no encoder of this lineage wrote.
pub(super) struct Decoder(Vec<Value>);

impl Decoder {
    pub fn new(Table { names, branches }: Table, lineage: &Lineage) -> Option<Decoder> {
        let mut decoder = Decoder(Vec::with_capacity(branches.len()));
        for branch in branches {
            let value = match branch {
                Branch::Array { shape, kind, labels, numbers } => {
                    let data = match numbers {
                        Numbers::Known(numbers) => Arc::unwrap_or_clone(numbers).into(),
                        Numbers::Output(output) => Data::Unknown(Var(output)),
                    };
                    let labels = labels.into_iter().map(|labels| names.get(labels?).cloned());
                    Value::Array(Arc::new(Array::new(&shape, kind, data).labelled(labels)))
                }
                Branch::List { items, blame } => Value::blamed_list(decoder.values(&items)?, blame),
                Branch::Record { form, names: which, values } => {
                    let form = renumbered(form, |position| lineage.sources.get(position as usize).copied())?;
                    Record::named(form, names.get(which)?.clone(), decoder.values(&values)?).into()
                }
                Branch::Closure { function, captures } => {
                    Value::closure(lineage.functions.get(function?)?.clone(), decoder.values(&captures)?)
                }
                Branch::Figure(figure) => Value::Figure(figure),
            };
            decoder.0.push(value);
        }
        Some(decoder)
    }

    pub fn value(&self, item: &Item) -> Option<Value> {
        Some(match item {
            Item::None => Value::None,
            Item::Number(x) => Value::Number(*x),
            Item::Bool(x) => Value::Bool(*x),
            Item::Text(text) => Value::Text(text.clone()),
            Item::Builtin(index) => Value::Builtin(*index),
            Item::Operator(op) => Value::Operator(*op),
            Item::Part(part) => Value::Part(Part(*part)),
            Item::Shared(position) => self.0.get(*position)?.clone(),
        })
    }

    fn values(&self, items: &[Item]) -> Option<Vec<Value>> {
        items.iter().map(|item| self.value(item)).collect()
    }
}

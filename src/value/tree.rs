//! Values as trees: lists, records and closures are the branches, and all else is a leaf.

use std::sync::Arc;

use super::Value;

impl Value {
    pub fn children(&self) -> Option<&[Value]> {
        match self {
            Value::List(list) => Some(&list.items),
            Value::Record(record) => Some(&record.values),
            Value::Closure(closure) => Some(&closure.captures),
            _ => None,
        }
    }

    /// The children, to change in place; they are copied if shared.
    pub fn children_mut(&mut self) -> Option<&mut Vec<Value>> {
        let (children, measured) = match self {
            Value::List(list) => {
                let list = Arc::make_mut(list);
                (&mut list.items, &mut list.measured)
            }
            Value::Record(record) => {
                let record = Arc::make_mut(record);
                (&mut record.values, &mut record.measured)
            }
            Value::Closure(closure) => {
                let closure = Arc::make_mut(closure);
                (&mut closure.captures, &mut closure.measured)
            }
            _ => return None,
        };
        measured.forget();
        Some(children)
    }

    pub fn with_children(&self, children: Vec<Value>) -> Value {
        match self {
            Value::List(list) => Value::blamed_list(children, list.blame.clone()),
            Value::Record(record) => record.with_values(children).into(),
            Value::Closure(closure) => Value::closure(closure.function.clone(), children),
            leaf => leaf.clone(),
        }
    }

    /// Whether both are branches that differ at most in their children.
    pub fn same_branch(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::List(_), Value::List(_)) => true,
            (Value::Record(a), Value::Record(b)) => a.form == b.form && a.names == b.names,
            (Value::Closure(a), Value::Closure(b)) => Arc::ptr_eq(&a.function, &b.function),
            _ => false,
        }
    }

    /// A quick test that the two are one value. It may miss equal branches that are stored apart.
    pub fn identical(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::None, Value::None) => true,
            (Value::Number(a), Value::Number(b)) => a.to_bits() == b.to_bits(),
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Text(a), Value::Text(b)) => a == b,
            (Value::Array(a), Value::Array(b)) => Arc::ptr_eq(a, b) || a.is_like(b) && a.data.identical(&b.data),
            (Value::List(a), Value::List(b)) => Arc::ptr_eq(a, b),
            (Value::Record(a), Value::Record(b)) => Arc::ptr_eq(a, b),
            (Value::Closure(a), Value::Closure(b)) => Arc::ptr_eq(a, b),
            (Value::Figure(a), Value::Figure(b)) => Arc::ptr_eq(a, b),
            (Value::Builtin(a), Value::Builtin(b)) => a == b,
            (Value::Operator(a), Value::Operator(b)) => a == b,
            (Value::Part(a), Value::Part(b)) => a == b,
            _ => false,
        }
    }

    /// Calls `visit` on this value and all that it holds, outermost first.
    pub fn walk(&self, visit: &mut impl FnMut(&Value)) {
        visit(self);
        self.children().into_iter().flatten().for_each(|child| child.walk(visit));
    }

    pub fn any(&self, test: &impl Fn(&Value) -> bool) -> bool {
        test(self) || self.children().is_some_and(|children| children.iter().any(|child| child.any(test)))
    }

    /// Replaces each outermost value for which `change` gives another. Whatever is identical to its
    /// counterpart in `old` is skipped. `None` if nothing changed.
    pub fn rewrite(&self, old: Option<&Value>, change: &mut impl FnMut(&Value) -> Option<Value>) -> Option<Value> {
        if old.is_some_and(|old| self.identical(old)) {
            return None;
        }
        if let Some(changed) = change(self) {
            return Some(changed);
        }
        let children = self.children()?;
        let old = old.and_then(Value::children).unwrap_or_default();
        let mut changed: Option<Vec<Value>> = None;
        for (i, child) in children.iter().enumerate() {
            if let Some(new) = child.rewrite(old.get(i), change) {
                changed.get_or_insert_with(|| children.to_vec())[i] = new;
            }
        }
        changed.map(|children| self.with_children(children))
    }

    pub fn rewritten(&self, old: Option<&Value>, change: &mut impl FnMut(&Value) -> Option<Value>) -> Value {
        self.rewrite(old, change).unwrap_or_else(|| self.clone())
    }
}

//! Tables: their rows and columns.

use arcstr::ArcStr;

use super::ragged::Ragged;
use super::{Interpreter, Res, Subscript, fail};
use crate::diagnostic::Diagnostic;
use crate::value::{Form, Kind, Record, Value, checked_items};

impl Interpreter {
    /// A table from columns. A single value stands for a column of itself.
    pub fn table(&mut self, columns: &Record) -> Res {
        let longest = columns.values.iter().find(|column| column.has_rows());
        let rows = longest.map_or(Ok(1.0.into()), |column| self.length(column))?;
        let mut table = vec![];
        for (name, column) in columns.fields() {
            let column = self.column_of(column.clone(), &rows);
            table.push((
                name.clone(),
                column.map_err(|unwind| unwind.amend(|f| f.label(format!("in the column `{name}`"))))?,
            ));
        }
        Ok(Record::table(table)?.into())
    }

    /// Makes `value` a column of so many rows.
    pub(super) fn column_of(&mut self, value: Value, rows: &Value) -> Res {
        if Ragged::of(&value).is_some() || value.form() == Some(Form::Columns) {
            let own = self.length(&value)?;
            if own.as_number().is_some() != rows.as_number().is_some() {
                return Err(self.expected("a column", &value));
            }
            return self.require_equal(&own, rows).and_then(|()| self.listed(value));
        }
        let rows = self.count(rows)?;
        match &value {
            Value::Array(_) | Value::List(_) if let Some(own) = value.rows() => {
                if own == rows {
                    Ok(value)
                } else {
                    fail(format!("this column has {own} rows, but the table has {rows}"))
                }
            }
            Value::Unsettled => Err(self.expected("a column", &value)),
            _ if value.as_array().is_some() => self.repeated(&value, rows),
            _ => Ok(Value::list(vec![value; checked_items(rows)?])),
        }
    }

    pub(super) fn index_table(&mut self, table: &Record, subscripts: &[Subscript]) -> Res {
        let (rows, table) = match subscripts {
            [Subscript::At(names @ Value::List(_))] => (&Subscript::All, self.columns_named(table, names)?),
            [rows] | [rows, Subscript::All] => (rows, table.clone()),
            [rows, Subscript::At(Value::Text(name))] => {
                return self.index(&table.values[table.find(name)?], std::slice::from_ref(rows));
            }
            [rows, Subscript::At(names)] => (rows, self.columns_named(table, names)?),
            _ => return fail("a table takes rows, or rows and the names of columns"),
        };
        // A known mask becomes positions once, not once a column.
        let rows = match (rows, table.values.first().and_then(Value::rows)) {
            (Subscript::At(Value::Array(mask)), Some(len)) if mask.kind == Kind::Boolean && mask.known().is_some() => {
                Subscript::At(self.index(&crate::value::Array::positions(len).into(), std::slice::from_ref(rows))?)
            }
            _ => rows.clone(),
        };
        let values =
            table.values.iter().map(|column| self.index(column, std::slice::from_ref(&rows))).collect::<Res<_>>()?;
        let single = matches!(&rows, Subscript::At(position) if !position.has_rows());
        Ok(Record::named(if single { Form::Plain } else { Form::Table }, table.names, values).into())
    }

    fn columns_named(&self, table: &Record, names: &Value) -> Res<Record> {
        let column = |name: ArcStr| Ok((name.clone(), table.values[table.find(&name)?].clone()));
        Ok(Record::table(self.texts(names)?.into_iter().map(column).collect::<Result<_, Diagnostic>>()?)?)
    }

    /// A table from a list of records with the same fields.
    pub fn table_of_rows(&mut self, rows: &[Value]) -> Res {
        let Some(first) = rows.first() else { return Ok(Record::table(vec![])?.into()) };
        let names = self.of_form(first, Form::Plain)?.names.clone();
        let mut columns = vec![Vec::with_capacity(rows.len()); names.len()];
        for row in rows {
            let fields = same_fields(&names, self.of_form(row, Form::Plain)?)?;
            columns.iter_mut().zip(fields).for_each(|(column, field)| column.push(field.clone()));
        }
        let values = columns.into_iter().map(|column| self.stack_rows(column)).collect::<Res<_>>()?;
        Ok(Record::named(Form::Table, names, values).into())
    }

    pub(super) fn append_row(&mut self, mut table: Value, row: &Value) -> Res {
        let names = self.of_form(&table, Form::Table)?.names.clone();
        if names.is_empty() {
            return self.table_of_rows(std::slice::from_ref(row));
        }
        let fields = same_fields(&names, self.of_form(row, Form::Plain)?)?;
        for (column, field) in table.children_mut().into_iter().flatten().zip(fields) {
            *column = self.append(std::mem::take(column), field.clone())?;
        }
        Ok(table)
    }
}

/// A record's values in the order of `names`, which must be all that it has.
pub fn same_fields<'a>(names: &[ArcStr], record: &'a Record) -> Result<Vec<&'a Value>, Diagnostic> {
    let values: Option<Vec<&Value>> = names.iter().map(|name| record.get(name)).collect();
    values.filter(|values| values.len() == record.values.len()).ok_or_else(|| {
        Diagnostic::new("the rows of a table must have the same fields").label(format!(
            "one has {}; another has {}",
            names.join(", "),
            record.names.join(", ")
        ))
    })
}

//! Printing, failing, and asking what a value is.

use crate::diagnostic::Diagnostic;
use crate::eval::Builtin;
use crate::value::{Form, Value, display, json};

fn kind(value: &Value) -> Option<&'static str> {
    Some(match value {
        Value::None => "none",
        Value::Text(_) => "text",
        Value::List(_) => "list",
        Value::Part(_) => "part",
        Value::Figure(_) => "figure",
        _ if value.is_function() => "function",
        _ if let Some(array) = value.as_array() => match (array.rank(), array.kind) {
            (0, crate::value::Kind::Boolean) => "boolean",
            (0, _) => "number",
            _ => "array",
        },
        _ => match value.form()? {
            Form::Plain => "record",
            Form::Table => "table",
            Form::Patterns => "patterns",
            Form::Semiring => "semiring",
            Form::Distribution => "distribution",
            Form::Rule => "rule",
            Form::Choice => "text",
            Form::Prefix | Form::Selection => "array",
            _ => return None,
        },
    })
}

fn failure(message: &Value) -> Diagnostic {
    message.check_writable().err().unwrap_or_else(|| Diagnostic::new(display::cell(message, None)))
}

pub const BUILTINS: &[Builtin] = &[
    Builtin {
        signature: "print(...)",
        about: "Writes its arguments, with spaces between them, and ends the line.",
        example: "print(\"rt = {0.4567:.2}\") # none",
        run: |it, args| {
            it.outside_recording("it prints")?;
            (0..args.values.len()).try_for_each(|i| args.read(i, |value| Ok(value.check_writable()?)))?;
            let shown: Vec<String> = args.values.iter().map(|value| it.show(value)).collect();
            let gap = if shown.iter().any(|text| text.contains('\n')) { "\n" } else { " " };
            it.print(&(shown.join(gap) + "\n")).map(|()| Value::None)
        },
    },
    Builtin {
        signature: "to_json(x)",
        about: "A value as one line of JSON: arrays as nested lists, tables as lists of rows, infinities as `\"inf\"` and `\"-inf\"`, NaN as `null`.",
        example: "to_json([1, 0.5]) # \"[1,0.5]\"",
        run: |it, args| {
            it.need_known(&args[0], "it makes text from a number that varies")?;
            args.read(0, |x| Ok(Value::text(x.check_writable().and_then(|()| json::to_json(x))?.to_string())))
        },
    },
    Builtin {
        signature: "fail(message)",
        about: "Stops with an error.",
        example: "if 1 > 2 { fail(\"impossible\") } # none",
        run: |_, args| Err(failure(&args[0]).into()),
    },
    Builtin {
        signature: "assert(condition, message = \"this does not hold\")",
        about: "Stops with an error unless all of `condition` is true.",
        example: "assert([1, 2] > 0) # none",
        run: |it, args| {
            args.read(0, |condition| it.booleans(condition))?;
            it.require(&args[0], || failure(&args[1])).map(|()| Value::None)
        },
    },
    Builtin {
        signature: "kind(x)",
        about: "What a value is: `\"number\"`, `\"boolean\"`, `\"text\"`, `\"none\"`, `\"array\"`, `\"list\"`, `\"record\"`, `\"table\"`, `\"function\"`, `\"distribution\"`, `\"semiring\"`, `\"patterns\"`, `\"rule\"`, `\"figure\"`, or `\"part\"` for a network and its parts.",
        example: "kind([1, 2]) # \"array\"",
        run: |it, args| kind(it.plain(&args[0])).map(Value::text).ok_or_else(|| it.expected("a value", &args[0])),
    },
];

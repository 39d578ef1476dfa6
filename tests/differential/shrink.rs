//! Makes a failing program short enough to read.

use std::ops::Range;

/// Drops lines and simplifies brackets for as long as the program still `fails`.
pub fn shrink(mut program: String, mut fails: impl FnMut(&str) -> bool) -> String {
    loop {
        let (before, mut at) = (program.len(), 0);
        while at < program.len() {
            let attempts = changes(&program, at).into_iter().filter(|(range, new)| new.len() < range.len());
            let mut attempts =
                attempts.map(|(range, new)| [&program[..range.start], new, &program[range.end..]].concat());
            match attempts.find(|attempt| fails(attempt)) {
                Some(shorter) => program = shorter,
                None => at += 1,
            }
        }
        if program.len() == before {
            return program;
        }
    }
}

/// The replacements that start at a byte.
fn changes(program: &str, at: usize) -> Vec<(Range<usize>, &str)> {
    let (before, rest) = program.split_at(at);
    let mut changes = vec![];
    if before.ends_with('\n') {
        changes.push((at..program.len().min(until(program, at, "\n") + 1), ""));
    }
    if rest.starts_with(", ") {
        changes.push((at..until(program, at + 1, ",\n"), ""));
    }
    if ["(", "[", ", ", "= ", ": ", "if "].iter().any(|opening| before.ends_with(opening)) {
        let end = until(program, at, if before.ends_with("if ") { " " } else { ",\n" });
        changes.extend(["1", "true", "draw(bernoulli(0.5))", "draw(normal())"].map(|simple| (at..end, simple)));
        // What stands first in one of its brackets may do for the whole.
        let inner = program[at..end].match_indices(['(', '{']).take(3).map(|(i, _)| at + i + 1);
        changes.extend(inner.map(|start| (at..end, &program[start..until(program, start, ",")])));
    }
    changes
}

/// The first of `stops` outside the brackets that open from `at` on, or the end of the enclosing ones.
fn until(program: &str, at: usize, stops: &str) -> usize {
    let mut depth = 0;
    let end = program[at..].find(|character| {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        depth < 0 || depth == 0 && stops.contains(character)
    });
    end.map_or(program.len(), |end| at + end)
}

//! Any file is refused, or read as whole patterns: as many names, inputs and targets, and no missing value.
//!
//! An input's first byte chooses the format and the options.
#![no_main]

use netrig::files::patterns::{Choice, Patterns, read_patterns};
use netrig_fuzz::{file, pick, promptly};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let &[choices, ref content @ ..] = input {
        promptly(|| check(choices, content));
    }
});

fn check(mut choices: u8, content: &[u8]) {
    let path = file(pick(&mut choices, &["a.ex", "a.csv", "a.tsv"]), content);
    let names = |names: &[&str]| Choice::Names(names.iter().map(|name| (*name).into()).collect());
    let sides = [Choice::Usual, Choice::Width(0), Choice::Width(3), names(&[]), names(&["In"]), names(&["a", "b"])];
    let (inputs, targets) = (pick(&mut choices, &sides), pick(&mut choices, &sides));
    let Ok(Patterns { names, input, target }) = read_patterns(&path, &inputs, &targets) else { return };
    let count = input.values.len() / input.width;
    assert!(count > 0 && names.is_none_or(|names| names.len() == count));
    for (side, asked) in [(input, inputs)].into_iter().chain(target.map(|target| (target, targets))) {
        assert!(side.width > 0 && side.values.len() == count * side.width);
        assert!(side.units.is_none_or(|units| units.len() == side.width));
        assert!(!side.values.iter().any(|value| value.is_nan()));
        assert!(!matches!(asked, Choice::Width(width) if width != side.width));
    }
}

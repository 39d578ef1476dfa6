//! No text makes the parser or the resolver panic, overflow the stack or run on without end.

use netrig::syntax::lexer::tokens;
use netrig::syntax::{MAX_BRACKETS, MAX_DEPTH, is_incomplete};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::{TOUR, check, faults, rendered};

/// The stack that the interpreter runs on.
fn on_large_stack(test: fn()) {
    std::thread::Builder::new().stack_size(256 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn mutated_scripts_get_messages_with_places() {
    let words: Vec<_> = tokens(0, TOUR, true).iter().map(|token| token.text).collect();
    let odd = ["\\", "'", "“", "\u{feff}", "\r", "\0", "😀", "%", "//", "<-", "\"", "é", "\\é"];
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..3000 {
        let mut text = TOUR.to_string();
        for _ in 0..random.random_range(1..4) {
            let start = text.floor_char_boundary(random.random_range(0..=text.len()));
            let end = text.floor_char_boundary(start + [0, 1, 4, 40].choose(&mut random).unwrap());
            let source = if random.random_bool(0.8) { &words[..] } else { &odd };
            text.replace_range(start..end, source.choose(&mut random).unwrap());
        }
        let result = check(&text);
        assert!(result.is_err() || !is_incomplete(&text), "{text}");
        if let Err(faults) = result {
            let placed = faults.iter().all(|fault| fault.span.is_some_and(|span| text.get(span.range()).is_some()));
            assert!(placed && !rendered(&text).is_empty(), "{text}");
        }
    }
}

/// What comes before and after `1`, to be repeated.
const CHAINS: [(&str, &str); 10] = [
    ("1 + ", ""),
    ("2 ^ ", ""),
    ("-", ""),
    ("not ", ""),
    ("", ".a"),
    ("", "[1]"),
    ("fn() => ", ""),
    ("if ", " { 1 }"),
    ("sweep a in 1, b in ", " { 1 }"),
    ("replicate ", " { 1 }"),
];

fn nested((before, after): (&str, &str), times: usize) -> String {
    format!("let x = {}1{}", before.repeat(times), after.repeat(times))
}

#[test]
fn long_chains_pass_up_to_the_limit() {
    on_large_stack(|| {
        for chain in CHAINS {
            let operations = if chain.0.starts_with("fn") { 2 } else { 1 };
            assert_eq!(faults(&nested(chain, MAX_DEPTH / operations - 2)), [], "{chain:?}");
            assert!(faults(&nested(chain, 10 * MAX_DEPTH))[0].message.contains("chains more than"), "{chain:?}");
        }
        let branches = |count| format!("{}{{ 0 }}", "if true { 1 }\nelse ".repeat(count));
        assert_eq!(faults(&branches(1000)), []);
        assert!(faults(&branches(2 * MAX_DEPTH))[0].message.contains("chains more than"));
        assert_eq!(faults(&format!("[{}]", "-1, ".repeat(10 * MAX_DEPTH))), []);
    });
}

#[test]
fn brackets_nest_up_to_the_limit() {
    on_large_stack(|| {
        for pair in [("(", ")"), ("[", "]"), ("{ ", " }"), ("{ a: ", " }"), ("mean(", ")"), ("\"{", "}\"")] {
            assert_eq!(faults(&nested(pair, MAX_BRACKETS / 2)), [], "{pair:?}");
            assert!(faults(&nested(pair, MAX_BRACKETS + 1))[0].message.contains("brackets are open"), "{pair:?}");
        }
        let sums = format!("{})", " + 1".repeat(MAX_DEPTH / 2));
        assert!(faults(&nested(("(", &sums), 10))[0].message.contains("chains more than"));
    });
}

/// Trying each level even twice would take 2^100 steps.
#[test]
fn a_fault_deep_inside_is_found_once() {
    on_large_stack(|| {
        for (before, after) in [("1 + 2 * (", ")"), ("-mean(", ")"), ("1 + 2 * if ", ""), ("1 + 2 * { a: ", " }")] {
            assert_eq!(faults(&format!("{} let {}", before.repeat(100), after.repeat(100))).len(), 1, "{before}");
        }
    });
}

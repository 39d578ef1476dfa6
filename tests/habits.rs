//! Whole models as users of R, MATLAB and Python first type them. Each error must show the way to the next, and the
//! last version must print what the model was meant to.
//!
//! In tests/habits, a model is `== title`, its code, its steps, and `=> what it prints`. A step is
//! `-- words of the error | old | new | old | new ...`.

mod common;

use netrig::session::Input;

fn follow(model: &str) -> Result<(), String> {
    let run = |code: &str| common::run(&Input::text("model.net", code), common::seeded(1));
    let (story, meant) = model.split_once("\n=> ").expect("a model says what it prints");
    let mut steps = story.split("\n-- ");
    let mut code = steps.next().unwrap().to_string();
    for step in steps {
        let parts: Vec<&str> = step.split('|').map(str::trim).collect();
        match run(&code).result {
            Err(error) if error.contains(parts[0]) => {}
            other => return Err(format!("nothing says {}:\n{}", parts[0], other.unwrap_or_else(|error| error))),
        }
        code = parts[1..].chunks(2).fold(code, |code, change| code.replace(change[0], change[1]));
    }
    let last = run(&code);
    last.result?;
    if last.printed.trim() == meant.trim() { Ok(()) } else { Err(format!("it prints {}", last.printed)) }
}

#[test]
fn errors_lead_from_other_languages_to_the_model_that_was_meant() {
    let mut failures = vec![];
    for path in common::files("tests/habits", "txt") {
        for model in format!("\n{}", std::fs::read_to_string(&path).unwrap()).split("\n== ").skip(1) {
            let (title, model) = model.split_once('\n').unwrap();
            failures.extend(follow(model).err().map(|why| format!("{}, {title}: {why}", path.display())));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

//! Any file is refused, or gives a network that saves and loads again unchanged, and runs without a panic.
//!
//! An input's first byte chooses the network.
#![no_main]

use netrig::session::Session;
use netrig_fuzz::{file, in_session, pick, scratch, script};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let &[mut choices, ref content @ ..] = input {
        file("a.json", content);
        let network = pick(&mut choices, &["model()", "racer()"]);
        in_session(include_str!("../networks.net"), |session| check(session, network));
    }
});

fn check(session: &mut Session, network: &str) {
    let mut run = |code: &str| session.run(&script(code)).map_err(|failure| session.render(&failure, false));
    if run(&format!("let net = load({network}, \"a.json\")")).is_err() {
        return;
    }
    run(&format!("save(net, \"b.json\"); save(load({network}, \"b.json\"), \"c.json\")")).unwrap();
    let saved = |name| std::fs::read_to_string(scratch(name)).unwrap();
    assert_eq!(saved("b.json"), saved("c.json"));
    // What it holds may be unfit to run, such as NaN; that is an ordinary error.
    _ = run("print(net); step(net); learn(net)");
    _ = run("train(net, examples, epochs: 1, measure: squared_error)");
}

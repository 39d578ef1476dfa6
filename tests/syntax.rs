//! The parser and the resolver, without running anything.

use std::sync::Arc;

use netrig::diagnostic::{Diagnostic, Source, Sources};
use netrig::syntax::ast::Script;
use netrig::syntax::scope::{Formal, Global, GlobalKind, Scope, Signature};
use netrig::syntax::{parse, resolve_with};

mod syntax {
    mod grammar;
    mod messages;
    mod places;
    mod robustness;
    mod trees;
}

const TOUR: &str = include_str!("../grammar/tour.net");

/// Parses and resolves against a few one-parameter built-ins, so that no message depends on the real library.
fn check(text: &str) -> Result<Script, Vec<Diagnostic>> {
    let mut built_ins = Scope::default();
    for (index, name) in (0..).zip(["print", "mean", "max", "outer", "train"]) {
        let parameters = vec![Formal { name: "x".into(), required: true, named_only: false }];
        let signature = Some(Arc::new(Signature { parameters, variadic: name != "mean" }));
        built_ins.names.insert(name.into(), Global { index, kind: GlobalKind::Function, declared: None, signature });
    }
    let mut script = parse(0, text)?;
    let module_of = |name: &str| (name == "wiener_log_density").then(|| "response_time".to_string());
    let faults = resolve_with(&mut script, &mut Scope::default(), &[&built_ins], &mut 10, &module_of);
    if faults.is_empty() { Ok(script) } else { Err(faults) }
}

fn faults(text: &str) -> Vec<Diagnostic> {
    check(text).err().unwrap_or_default()
}

fn rendered(text: &str) -> String {
    let mut sources = Sources::default();
    sources.add(Source { name: "model.net".into(), text: text.into(), library: false });
    faults(text).iter().map(|fault| fault.render(&sources, false)).collect()
}

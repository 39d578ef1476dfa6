//! An interpreter with its library, which runs one script after another.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arcstr::ArcStr;
use rustc_hash::FxHashMap;

use crate::checkpoint::{Journal, Lineage, Origin};
use crate::diagnostic::{Diagnostic, Source, Sources, Span};
use crate::eval::{Host, Interpreter, Options, STACK_SIZE, Snapshot, Unwind};
use crate::library::{self, MODULES, Module, PRELUDE};
use crate::syntax::ast::{Expr, ExprKind, Import, Name, Place, Script, StatementKind, Variable};
use crate::syntax::scope::{Global, GlobalKind, Scope};
use crate::syntax::{parse, resolve_with};
use crate::value::Value;

/// The most bytes in a script.
const MAX_SCRIPT: u64 = 16 << 20;
/// How long a chain of `use`s may be.
const MAX_USE_DEPTH: usize = 100;

/// A script to run.
#[derive(Clone, Default)]
pub struct Input {
    /// What messages call it.
    pub name: String,
    pub text: String,
    /// What its paths are relative to.
    pub folder: PathBuf,
    /// Expressions that override its `param`s, by name.
    pub settings: Vec<(String, String)>,
    /// Values that do the same.
    pub given: Vec<(String, Value)>,
}

impl Input {
    pub fn text(name: &str, text: &str) -> Input {
        Input { name: name.into(), text: text.into(), ..Default::default() }
    }

    pub fn file(path: &Path) -> Result<Input, Diagnostic> {
        let unreadable = |error| Diagnostic::new(format!("{} cannot be read: {error}", path.display()));
        let mut text = String::new();
        let file = std::fs::File::open(path).map_err(unreadable)?;
        std::io::Read::read_to_string(&mut std::io::Read::take(file, MAX_SCRIPT + 1), &mut text).map_err(unreadable)?;
        if text.len() as u64 > MAX_SCRIPT {
            return Err(Diagnostic::new(format!(
                "{} is larger than a script may be, {MAX_SCRIPT} bytes",
                path.display()
            )));
        }
        let folder = path.parent().unwrap_or(Path::new("")).into();
        Ok(Input { name: path.display().to_string(), text, folder, ..Default::default() })
    }
}

#[derive(Debug)]
pub enum Failure {
    Faults(Vec<Diagnostic>),
    /// The host asked to stop, or no longer takes output.
    Interrupted,
    /// No failure, but the script has not run to its end: a shard has computed and stored its share.
    ShareDone,
}

impl From<Diagnostic> for Failure {
    fn from(fault: Diagnostic) -> Failure {
        Failure::Faults(vec![fault])
    }
}

/// The names in force. A failed script leaves them as they were.
#[derive(Clone, Default)]
struct Names {
    own: Scope,
    /// What the scripts so far have brought in with `use`, latest first.
    imports: Vec<Arc<Scope>>,
    /// What each module and file exports; `None` while it is being loaded.
    loaded: FxHashMap<PathBuf, Option<Arc<Scope>>>,
    /// Where the values for `param`s wait, under names that no script can spell.
    given: Scope,
    globals: u32,
}

/// A state that a session can go back to.
pub struct Mark(Names, Snapshot, Lineage);

/// Its methods need a large stack: call them inside [`with_stack`].
pub struct Session {
    pub sources: Sources,
    pub interpreter: Interpreter,
    builtins: Scope,
    prelude: Scope,
    names: Names,
    /// Kept up only under a checkpoint.
    lineage: Lineage,
}

/// Runs `body` on a thread whose stack is large enough for any script within the limits.
pub fn with_stack<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, body);
        thread.expect("a thread can be started").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Session {
    pub fn new(options: Options, host: Arc<dyn Host>) -> Session {
        let interpreter = Interpreter::new(crate::builtins::all(), options, host);
        let mut builtins = Scope::default();
        for ((builtin, signature), index) in interpreter.builtins().zip(0..) {
            let global = Global { index, kind: GlobalKind::Function, declared: None, signature: signature.cloned() };
            builtins.names.insert(builtin.name().into(), global);
        }
        let names = Names { globals: builtins.names.len() as u32, ..Default::default() };
        let mut session = Session {
            sources: Sources::default(),
            interpreter,
            builtins,
            prelude: Scope::default(),
            names,
            lineage: Lineage::default(),
        };
        if let Err(failure) = session.load_prelude() {
            panic!("the prelude is broken:\n{}", session.render(&failure, false));
        }
        session
    }

    /// Its files are resolved as one script, so that each may call on the others.
    fn load_prelude(&mut self) -> Result<(), Failure> {
        let (mut script, mut scope) = (Script::default(), Scope::default());
        for module in PRELUDE {
            script.statements.extend(self.parse(module.path, module.text, true)?.1.statements);
        }
        faults(resolve_with(
            &mut script,
            &mut scope,
            &[&Scope::default(), &self.builtins],
            &mut self.names.globals,
            &|_| None,
        ))?;
        self.prelude = exported(scope);
        let scripts = [script];
        if self.interpreter.options().checkpoint.is_some() {
            self.lineage.add_scripts(&self.sources, 0, &scripts);
        }
        self.execute(&scripts).map(drop)
    }

    /// Runs a script, and gives its last value. If it fails, all is as it was before, networks included.
    pub fn run(&mut self, input: &Input) -> Result<Value, Failure> {
        let mark = self.mark();
        let (mut input, first) = (input.clone(), self.sources.iter().count());
        // Their order means nothing, so a checkpoint must not see it.
        input.settings.sort_by(|(a, _), (b, _)| a.cmp(b));
        input.given.sort_by(|(a, _), (b, _)| a.cmp(b));
        let result = self.compile(&input).and_then(|scripts| self.execute_stored(&scripts, &input, first));
        if result.is_err() {
            self.go_back(mark);
        }
        result
    }

    pub fn mark(&self) -> Mark {
        Mark(self.names.clone(), self.interpreter.snapshot(), self.lineage.clone())
    }

    pub fn go_back(&mut self, Mark(names, snapshot, lineage): Mark) {
        (self.names, self.lineage) = (names, lineage);
        self.interpreter.restore(snapshot);
    }

    /// A session that stands as this one does, to go on with if this one cannot be waited for.
    pub fn spare(&self, host: Arc<dyn Host>) -> Session {
        Session {
            sources: self.sources.clone(),
            interpreter: self.interpreter.spare(host),
            builtins: self.builtins.clone(),
            prelude: self.prelude.clone(),
            names: self.names.clone(),
            lineage: self.lineage.clone(),
        }
    }

    /// Checks syntax, names and argument lists, and runs nothing.
    pub fn check(&mut self, input: &Input) -> Result<(), Failure> {
        let names = self.names.clone();
        let result = self.outline(input);
        self.names = names;
        result
    }

    /// As [`Session::check`], but the script's names stay in the scopes, without values and despite faults.
    /// This is for an editor: the session is no longer fit to run anything.
    pub fn outline(&mut self, input: &Input) -> Result<(), Failure> {
        self.compile(input).map(drop)
    }

    /// The scopes that a script's names are looked up in, nearest first.
    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        let imports = self.names.imports.iter().map(|scope| &**scope);
        std::iter::once(&self.names.own).chain(imports).chain([&self.prelude, &self.builtins])
    }

    /// The value of a top-level name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.interpreter.global(self.scopes().find_map(|scope| scope.names.get(name))?.index)
    }

    /// Declares a top-level name, as `let` would.
    pub fn set(&mut self, name: &str, value: Value) {
        if self.interpreter.options().checkpoint.is_some() {
            self.lineage.add_value(name, &value);
        }
        let index = declare(&mut self.names.own, name, &mut self.names.globals);
        self.interpreter.set_global(index, value);
    }

    pub fn render(&self, failure: &Failure, color: bool) -> String {
        match failure {
            Failure::Faults(faults) => faults.iter().map(|fault| fault.render(&self.sources, color)).collect(),
            Failure::Interrupted => "Interrupted\n".into(),
            Failure::ShareDone => String::new(),
        }
    }

    /// How each experiment and hot loop has run, a line each.
    pub fn explain(&self) -> String {
        self.interpreter.explanations().iter().map(|line| line.render(&self.sources) + "\n").collect()
    }

    /// Runs the scripts of an input, whose sources start at `first`, under the checkpoint if there is one.
    fn execute_stored(&mut self, scripts: &[Script], input: &Input, first: usize) -> Result<Value, Failure> {
        let Options { checkpoint: Some(checkpoint), seed, .. } = self.interpreter.options() else {
            return self.execute(scripts);
        };
        let mut lineage = self.lineage.clone();
        lineage.add_scripts(&self.sources, first, scripts);
        input.given.iter().for_each(|(name, value)| lineage.add_value(&format!("param {name}"), value));
        let origin = Origin {
            given_seed: *seed,
            seed: self.interpreter.seed(),
            settings: &input.settings,
            sources: &self.sources,
            first,
        };
        let (journal, shard) = (Arc::new(Journal::open(checkpoint, lineage, &origin)?), checkpoint.shard);
        self.interpreter.keep_journal(Some(journal.clone()));
        let result = self.execute(scripts);
        self.interpreter.keep_journal(None);
        if journal.share_is_done() {
            return Err(Failure::ShareDone);
        }
        // The results stand without the checkpoint.
        journal.sync().unwrap_or_else(|fault| self.interpreter.warn(&fault.message));
        if result.is_ok() {
            self.lineage = journal.lineage_after();
            if let Some(shard) = shard {
                self.interpreter.host().note(&format!("shard {shard} has found no unfinished experiment"));
            }
        }
        result
    }

    fn execute(&mut self, scripts: &[Script]) -> Result<Value, Failure> {
        scripts.iter().try_fold(Value::None, |_, script| self.interpreter.run(script)).map_err(|unwind| match unwind {
            Unwind::Fault(fault) => (*fault).into(),
            _ => Failure::Interrupted,
        })
    }

    fn parse(&mut self, name: &str, text: &str, library: bool) -> Result<(u32, Script), Failure> {
        let file = self.sources.add(Source { name: name.into(), text: ArcStr::from(text), library });
        Ok((file, parse(file, text).map_err(Failure::Faults)?))
    }

    /// The scripts to run: what the input uses, then itself.
    fn compile(&mut self, input: &Input) -> Result<Vec<Script>, Failure> {
        let (mut scripts, mut own, mut imports) = (vec![], self.names.own.clone(), self.names.imports.clone());
        let result = self.add(input, false, &mut own, &mut imports, &mut scripts);
        (self.names.own, self.names.imports) = (own, imports);
        result.map(|()| scripts)
    }

    fn add(
        &mut self,
        input: &Input,
        library: bool,
        own: &mut Scope,
        imports: &mut Vec<Arc<Scope>>,
        scripts: &mut Vec<Script>,
    ) -> Result<(), Failure> {
        let (file, mut script) = self.parse(&input.name, &input.text, library)?;
        self.interpreter.set_folder(file, input.folder.clone());
        self.override_params(&mut script, input)?;
        for statement in &script.statements {
            if let StatementKind::Use(import) = &statement.kind {
                let scope = self.import(import, &input.folder, scripts)?;
                imports.retain(|other| !Arc::ptr_eq(other, &scope));
                imports.insert(0, scope);
            }
        }
        let outer: Vec<&Scope> =
            imports.iter().map(|scope| &**scope).chain([&self.prelude, &self.builtins, &self.names.given]).collect();
        faults(resolve_with(&mut script, own, &outer, &mut self.names.globals, &module_declaring))?;
        scripts.push(script);
        Ok(())
    }

    fn override_params(&mut self, script: &mut Script, input: &Input) -> Result<(), Failure> {
        for (name, text) in &input.settings {
            let (_, parsed) = self.parse(&format!("--set {name}"), text, false)?;
            let [crate::syntax::ast::Statement { kind: StatementKind::Expr(expr), .. }] = &parsed.statements[..] else {
                return Err(Diagnostic::new(format!("the value for `{name}` must be one expression")).into());
            };
            override_param(script, name, |_| expr.clone())?;
        }
        for (position, (name, value)) in input.given.iter().enumerate() {
            let text = arcstr::format!("<the value that was given in place {position}>");
            let index = declare(&mut self.names.given, &text, &mut self.names.globals);
            self.interpreter.set_global(index, value.clone());
            override_param(script, name, |span| {
                let variable = Variable { name: Name { text: text.clone(), span }, place: Place::Unresolved };
                Expr { kind: ExprKind::Variable(variable), span }
            })?;
        }
        Ok(())
    }

    fn import(&mut self, import: &Import, folder: &Path, scripts: &mut Vec<Script>) -> Result<Arc<Scope>, Failure> {
        let (Import::Library(Name { text, span }) | Import::File(Name { text, span })) = import;
        let (inputs, key) = match import {
            Import::Library(_) => {
                let unknown = || {
                    Diagnostic::new(format!("the library has no module `{text}`"))
                        .at(*span)
                        .suggest(text, library::module_names())
                };
                // A module saves and reads on behalf of the script that uses it.
                let input = |file: &Module| Input { folder: folder.into(), ..Input::text(file.path, file.text) };
                (library::module(text).ok_or_else(unknown)?.iter().map(input).collect(), PathBuf::from(text.as_str()))
            }
            Import::File(_) => {
                let path = folder.join(text.as_str());
                (vec![Input::file(&path).map_err(|fault| fault.at(*span))?], path.canonicalize().unwrap_or(path))
            }
        };
        let loading = self.names.loaded.values().filter(|scope| scope.is_none()).count();
        match self.names.loaded.get(&key) {
            Some(Some(scope)) if self.is_current(scope, &inputs) => return Ok(scope.clone()),
            Some(None) => {
                return Err(Diagnostic::new(format!("{} uses itself", inputs[0].name))
                    .at(*span)
                    .label("by way of this")
                    .into());
            }
            _ if loading >= MAX_USE_DEPTH => {
                return Err(Diagnostic::new(format!("a chain of `use`s is at most {MAX_USE_DEPTH} long"))
                    .at(*span)
                    .into());
            }
            _ => {}
        }
        self.names.loaded.insert(key.clone(), None);
        let mut scope = Scope::default();
        for input in &inputs {
            self.add(input, matches!(import, Import::Library(_)), &mut scope, &mut vec![], scripts)?;
        }
        let scope = Arc::new(exported(scope));
        self.names.loaded.insert(key, Some(scope.clone()));
        Ok(scope)
    }

    /// Whether a scope was loaded from this text: in a REPL, a file may have been edited since.
    fn is_current(&self, scope: &Scope, inputs: &[Input]) -> bool {
        let declared = scope.names.values().find_map(|global| global.declared);
        declared.is_none_or(|span| inputs.iter().any(|input| self.sources.get(span.file).text == input.text))
    }
}

/// Gives the variable's position among the globals.
fn declare(scope: &mut Scope, name: &str, globals: &mut u32) -> u32 {
    let index = scope.names.get(name).map_or_else(|| std::mem::replace(globals, *globals + 1), |global| global.index);
    scope.names.insert(name.into(), Global { index, kind: GlobalKind::Let, declared: None, signature: None });
    index
}

/// `new` is told where the expression that it replaces stands.
fn override_param(script: &mut Script, name: &str, new: impl Fn(Span) -> Expr) -> Result<(), Diagnostic> {
    let (mut known, mut found) = (vec![], false);
    for statement in &mut script.statements {
        if let StatementKind::Param(variable, value) = &mut statement.kind {
            known.push(variable.name.text.clone());
            if variable.name.text == name {
                (*value, found) = (new(value.span), true);
            }
        }
    }
    if found {
        Ok(())
    } else {
        Err(Diagnostic::new(format!("the script has no `param {name}` to set")).suggest(name, known))
    }
}

fn faults(found: Vec<Diagnostic>) -> Result<(), Failure> {
    if found.is_empty() { Ok(()) } else { Err(Failure::Faults(found)) }
}

/// Names that start with `_` stay in their file.
fn exported(mut scope: Scope) -> Scope {
    scope.names.retain(|name, _| !name.starts_with('_'));
    scope
}

/// The library module that declares a name.
fn module_declaring(name: &str) -> Option<String> {
    let declares = |module: &&Module| {
        let statements = parse(0, module.text).map(|script| script.statements).unwrap_or_default();
        statements
            .iter()
            .any(|statement| matches!(&statement.kind, StatementKind::Let(variable, _) if variable.name.text == name))
    };
    MODULES.iter().filter(|module| module.text.contains(name)).find(declares).map(|module| module.name.into())
}

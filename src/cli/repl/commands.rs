//! The commands that start with a colon.

use std::io::stdout;
use std::path::Path;
use std::time::Instant;

use super::Repl;
use crate::cli::highlight::highlight;
use crate::cli::terminal::{has_color, room, tell};
use crate::diagnostic::Diagnostic;
use crate::help::{self, Entry};
use crate::library::{self, PAPERS};
use crate::papers;
use crate::session::{Failure, Input};
use crate::value::{Value, display};

type Outcome = Result<(), Failure>;

pub struct Command {
    pub name: &'static str,
    /// In brackets if it may be left out.
    pub argument: &'static str,
    about: &'static str,
    run: fn(&mut Repl, &str) -> Outcome,
}

const fn command(
    name: &'static str,
    argument: &'static str,
    about: &'static str,
    run: fn(&mut Repl, &str) -> Outcome,
) -> Command {
    Command { name, argument, about, run }
}

pub const COMMANDS: &[Command] = &[
    command("help", "[NAME]", "explain a name, with an example, or search for a word", help),
    command("source", "NAME", "show the code of a name, a module or an experiment", source),
    command("names", "", "list the library's names by topic", names),
    command("vars", "", "list the names that you have declared", vars),
    command("load", "FILE", "run a script, and keep its names", load),
    command("paper", "[EXPERIMENT]", "run a paper's experiment, and keep its names", paper),
    command("time", "CODE", "run code, and say how long it took", time),
    command("explain", "", "say how each replicate, sweep and hot loop ran", explain),
    command("save", "FILE", "write the inputs that succeeded, as a script that replays", save),
    command("reset", "", "forget everything", reset),
    command("quit", "", "leave, as Ctrl-D does", quit),
];

impl Repl<'_> {
    /// The start of a name will do, where only one command has it.
    pub(super) fn command(&mut self, name: &str, argument: &str) -> Outcome {
        let matching: Vec<&Command> = COMMANDS.iter().filter(|command| command.name.starts_with(name)).collect();
        let [command] = matching[..] else {
            let known = COMMANDS.iter().map(|command| format!(":{}", command.name));
            let fault = Diagnostic::new(match matching.len() {
                0 => format!("there is no command `:{name}`"),
                _ => format!("several commands start with `:{name}`"),
            });
            return Err(fault.suggest(&format!(":{name}"), known).into());
        };
        match (argument.trim(), command.argument) {
            ("", wanted) if wanted.starts_with(char::is_uppercase) => {
                Err(Diagnostic::new(format!("write `:{} {wanted}`", command.name)).into())
            }
            (given, "") if !given.is_empty() => {
                Err(Diagnostic::new(format!("`:{}` takes nothing after it", command.name)).into())
            }
            (given, _) => (command.run)(self, given),
        }
    }

    fn say(&self, text: &str) -> Outcome {
        self.terminal.write(&format!("{}\n", text.trim_end()))
    }
}

fn colored(code: &str) -> String {
    if has_color(stdout()) { highlight(code) } else { code.into() }
}

fn wrapped(text: &str, indent: &str) -> String {
    let options = textwrap::Options::new(room(stdout()).columns).initial_indent(indent).subsequent_indent(indent);
    textwrap::fill(&text.replace('\n', " "), options)
}

/// Two columns, the second cut to the terminal.
fn listing(rows: Vec<(String, String)>) -> String {
    let width = rows.iter().map(|(left, _)| left.chars().count()).max().unwrap_or(0);
    let line = |(left, right): &(String, String)| format!("{left:width$}  {}", right.replace('\n', " "));
    rows.iter().map(|row| display::cut(line(row), room(stdout()).columns) + "\n").collect()
}

fn summaries(entries: Vec<Entry>) -> String {
    listing(entries.into_iter().map(|entry| (entry.name, entry.about)).collect())
}

fn help(repl: &mut Repl, name: &str) -> Outcome {
    if name.is_empty() {
        let rows = COMMANDS.iter().map(|c| (format!(":{} {}", c.name, c.argument), c.about.into())).collect();
        let keys = "Tab completes. Ctrl-R searches the history. Ctrl-C stops and undoes an input.";
        return repl.say(&format!("Type code to see its value.\n\n{}\n{keys}", listing(rows)));
    }
    let module = library::module(name)
        .map(|files| format!("use {name}: {}\n{}", files[0].title(), summaries(help::entries(files))));
    let page = match help::lookup(&repl.session, name) {
        Ok(entry) => {
            let example = textwrap::indent(&colored(&entry.script()), "    ");
            let parts = [colored(&entry.signature), wrapped(&entry.about, "  "), example, module.unwrap_or_default()];
            parts.into_iter().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n")
        }
        Err(_) if let Some(module) = module => module,
        Err(fault) => match help::search(name) {
            found if found.is_empty() => return Err(fault.into()),
            found => format!("Nothing is named `{name}`, but these mention it:\n{}", summaries(found)),
        },
    };
    repl.say(&page)
}

fn source(repl: &mut Repl, name: &str) -> Outcome {
    let files = library::module(name).or_else(|| PAPERS.chunks(1).find(|paper| paper[0].name == name));
    match (help::lookup(&repl.session, name), files) {
        (Ok(Entry { source: Some(code), .. }), _) => repl.say(&colored(&code)),
        (_, Some(files)) => repl.say(&colored(&files.iter().map(|file| file.text).collect::<Vec<_>>().join("\n"))),
        (Ok(_), None) => repl.say(&format!("`{name}` is built in, so it has no .net code; see `:help {name}`")),
        (Err(fault), None) => Err(fault.into()),
    }
}

fn names(repl: &mut Repl, _: &str) -> Outcome {
    help::sections().iter().try_for_each(|section| {
        let names: Vec<&str> = section.entries.iter().map(|entry| entry.name.as_str()).collect();
        repl.say(&format!("{}\n{}", section.title, wrapped(&names.join(" "), "  ")))
    })
}

fn vars(repl: &mut Repl, _: &str) -> Outcome {
    let session = &repl.session;
    let mut own: Vec<_> = session.scopes().take(1).flat_map(|scope| &scope.names).collect();
    own.sort_by_key(|(_, global)| global.index);
    let rows = own.into_iter().filter_map(|(name, _)| {
        let value = session.get(name)?;
        let about = match value {
            Value::Part(part) => session.interpreter.describe_part(*part),
            Value::Closure(_) => help::lookup(session, name).ok()?.signature,
            Value::Array(array) if array.rank() > 1 || array.size() > 10 => value.describe(),
            Value::Record(_) if let Some(rows) = value.rows() => format!("{} ({rows} rows)", value.describe()),
            Value::Record(record) if record.form == crate::value::Form::Semiring => value.describe(),
            _ => display::brief(value, room(stdout()).columns),
        };
        Some((name.to_string(), about))
    });
    repl.terminal.write(&listing(rows.collect()))
}

/// Quotes around it are allowed.
fn path(argument: &str) -> &Path {
    Path::new(argument.trim_matches('"'))
}

fn load(repl: &mut Repl, file: &str) -> Outcome {
    repl.run(Input::file(path(file))?, false).map(drop)
}

fn paper(repl: &mut Repl, name: &str) -> Outcome {
    if name.is_empty() {
        return repl.say(&papers::list());
    }
    let paper = papers::find(name)?;
    repl.run(Input::text(paper.path, paper.text), false)?;
    tell(&format!("`:vars` lists its names, and `:source {name}` shows its script.\n"));
    Ok(())
}

fn time(repl: &mut Repl, code: &str) -> Outcome {
    let start = Instant::now();
    let value = repl.run_typed(code)?;
    let elapsed = start.elapsed();
    repl.terminal.echo(&repl.session, &value)?;
    tell(&format!("took {elapsed:.1?}\n"));
    Ok(())
}

fn explain(repl: &mut Repl, _: &str) -> Outcome {
    repl.terminal.write(&repl.session.explain())
}

fn save(repl: &mut Repl, file: &str) -> Outcome {
    let doubts = repl.transcript.save(path(file))?;
    tell(&format!("wrote {}\n", path(file).display()));
    doubts.iter().for_each(|doubt| tell(&format!("Note: {doubt}\n")));
    Ok(())
}

fn reset(repl: &mut Repl, _: &str) -> Outcome {
    let opened = repl.session.interpreter.options().clone();
    *repl = Repl { failed: repl.failed, ..Repl::new(repl.options, opened, repl.terminal.clone()) };
    Ok(())
}

fn quit(repl: &mut Repl, _: &str) -> Outcome {
    repl.finished = true;
    Ok(())
}

//! The top-level names of a file, and how arguments meet parameters.

use std::sync::Arc;

use arcstr::ArcStr;
use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Span};

#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub names: FxHashMap<ArcStr, Global>,
}

#[derive(Clone, Debug)]
pub struct Global {
    /// Its position among the values of all files.
    pub index: u32,
    pub kind: GlobalKind,
    /// The whole declaring statement. Built-ins have none.
    pub declared: Option<Span>,
    /// Known for a function, rule or network that is declared once and never assigned.
    pub signature: Option<Arc<Signature>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobalKind {
    Let,
    Param,
    Function,
    Rule,
    Network,
    Semiring,
    Patterns,
}

#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub parameters: Vec<Formal>,
    /// Takes any number of further positional arguments, as `print` does.
    pub variadic: bool,
}

#[derive(Clone, Debug)]
pub struct Formal {
    pub name: ArcStr,
    pub required: bool,
    /// Must be given by name, where R and MATLAB would read a bare number differently.
    pub named_only: bool,
}

impl Signature {
    /// For each argument, given as its name and place, the position of the parameter that it fills.
    /// Positional arguments fill the parameters left unnamed; variadic ones count on past the end.
    pub fn bind<'a>(
        &self,
        function: &str,
        arguments: impl Iterator<Item = (Option<&'a str>, Span)> + Clone,
    ) -> Result<smallvec::SmallVec<[usize; 8]>, Diagnostic> {
        let count = self.parameters.len();
        let names = || self.parameters.iter().map(|formal| formal.name.as_str());
        let mut filled: smallvec::SmallVec<[bool; 16]> = smallvec::smallvec![false; count];
        let mut positions = smallvec::SmallVec::new();
        for (name, span) in arguments.clone() {
            let Some(name) = name else {
                positions.push(usize::MAX);
                continue;
            };
            let Some(position) = names().position(|known| known == name) else {
                let message = format!("`{function}` has no parameter `{name}`");
                let fault = Diagnostic::new(message).at(span);
                return Err(match name {
                    "axis" | "dim" if names().any(|known| known == "per") => {
                        fault.help("write `per: \"row\"` or `per: \"column\"`")
                    }
                    _ => fault.suggest(name, names()),
                });
            };
            if std::mem::replace(&mut filled[position], true) {
                return Err(Diagnostic::new(format!("`{name}` is given twice")).at(span));
            }
            positions.push(position);
        }
        let mut next = 0;
        for (position, (_, span)) in positions.iter_mut().zip(arguments).filter(|(at, _)| **at == usize::MAX) {
            while next < count && filled[next] {
                next += 1;
            }
            match self.parameters.get(next) {
                Some(Formal { name, named_only: true, .. }) => {
                    return Err(Diagnostic::new(format!("this argument of `{function}` needs its name"))
                        .at(span)
                        .help(format!("write `{name}: ...`; its parameters are ({})", self.list())));
                }
                Some(_) => filled[next] = true,
                None if self.variadic => {}
                None => {
                    return Err(Diagnostic::new(format!("too many arguments for `{function}`"))
                        .at(span)
                        .help(format!("its parameters are ({})", self.list())));
                }
            }
            *position = next;
            next += 1;
        }
        match self.parameters.iter().zip(filled).find(|(formal, filled)| formal.required && !filled) {
            Some((formal, _)) => Err(Diagnostic::new(format!("`{function}` needs `{}`", formal.name))
                .help(format!("its parameters are ({})", self.list()))),
            None => Ok(positions),
        }
    }

    fn list(&self) -> String {
        self.parameters.iter().map(|formal| formal.name.as_str()).collect::<Vec<_>>().join(", ")
    }
}

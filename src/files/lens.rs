//! LENS example files with one event an example: `name: a I: 0 1 T: 1;` or `i: 1 t: 0;`.

use std::ops::Range;
use std::path::Path;

use arcstr::ArcStr;
use logos::Logos;

use super::patterns::{Patterns, Side};
use super::{Result, cells, disk};
use crate::diagnostic::Diagnostic;
use crate::value::checked_size;

/// The most units on one side of a pattern.
const MAX_UNITS: usize = 1 << 20;
const SIDES: [&str; 2] = ["input", "target"];

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[\s,]+")]
#[logos(skip(r"#[^\r\n]*", allow_greedy = true))]
enum Token {
    #[regex("[A-Za-z]+:")]
    Key,
    #[regex(r#"[^\s,;:#"\{\[(]+"#)]
    Word,
    #[regex(r#"\{[^}]*\}|"[^"]*""#)]
    Braced,
    #[token(";")]
    End,
}

/// The units that are given a value. Ranges are written out only once the size of the whole has been checked.
type Given = Vec<(Range<usize>, f64)>;

#[derive(Default)]
struct Example {
    start: usize,
    name: Option<ArcStr>,
    sides: [Option<Given>; 2],
    /// How many values a dense list held.
    dense: [Option<usize>; 2],
}

struct Parser<'a> {
    path: &'a Path,
    text: &'a str,
    tokens: std::iter::Peekable<std::vec::IntoIter<(Option<Token>, &'a str, usize)>>,
    /// The value of a unit that is left out, and of one that a sparse list names, on each side.
    default: [f64; 2],
    active: [f64; 2],
}

pub(super) fn read(path: &Path, widths: [Option<usize>; 2]) -> Result<Patterns> {
    let text = disk::read_text(path)?;
    let tokens: Vec<_> =
        Token::lexer(&text).spanned().map(|(kind, at)| (kind.ok(), &text[at.clone()], at.start)).collect();
    let tokens = tokens.into_iter().peekable();
    let mut parser = Parser { path, text: &text, tokens, default: [0.0; 2], active: [1.0; 2] };
    let mut examples = Vec::new();
    while let Some(&(_, _, start)) = parser.tokens.peek() {
        examples.extend(Some(parser.example(start)?).filter(|example| example.sides != [None, None]));
    }
    let input = parser.side(&examples, 0, widths[0])?.ok_or_else(|| disk::unreadable(path, "it holds no inputs"))?;
    let name = |(example, number): (&Example, usize)| example.name.clone().unwrap_or_else(|| number.to_string().into());
    let named = examples.iter().any(|example| example.name.is_some());
    let names = named.then(|| examples.iter().zip(1..).map(name).collect());
    Ok(Patterns { names, input, target: parser.side(&examples, 1, widths[1])? })
}

impl<'a> Parser<'a> {
    fn fault(&self, at: usize, why: impl std::fmt::Display) -> Diagnostic {
        let line = self.text[..at].matches('\n').count() + 1;
        Diagnostic::new(format!("line {line} of {}: {why}", self.path.display()))
    }

    fn item(&mut self) -> Option<(Option<Token>, &'a str, usize)> {
        self.tokens.next_if(|(kind, ..)| matches!(kind, Some(Token::Word | Token::Braced)))
    }

    fn argument(&mut self, key: &str, at: usize) -> Result<&'a str> {
        match self.item() {
            Some((Some(Token::Braced), text, _)) => Ok(&text[1..text.len() - 1]),
            Some((_, text, _)) => Ok(text),
            None => Err(self.fault(at, format!("`{key}` has no value"))),
        }
    }

    fn number(&self, text: &str, at: usize) -> Result<f64> {
        let number = cells::number(text.trim()).filter(|number| !number.is_nan());
        number.ok_or_else(|| self.fault(at, format!("{} is not a number", cells::quoted(text))))
    }

    fn example(&mut self, start: usize) -> Result<Example> {
        let mut example = Example { start, ..Example::default() };
        while let Some((kind, text, at)) = self.tokens.next() {
            match text {
                ";" => return Ok(example),
                "name:" => example.name = Some(self.argument(text, at)?.into()),
                "freq:" | "proc:" | "min:" | "max:" | "grace:" => drop(self.argument(text, at)?),
                "defI:" | "defT:" | "actI:" | "actT:" => {
                    let value = self.argument(text, at).and_then(|value| self.number(value, at))?;
                    let settings = if text.starts_with("def") { &mut self.default } else { &mut self.active };
                    settings[usize::from(text.ends_with("T:"))] = value;
                }
                "I:" | "i:" => self.values(&mut example, &[0], text, at)?,
                "T:" | "t:" => self.values(&mut example, &[1], text, at)?,
                "B:" | "b:" => self.values(&mut example, &[0, 1], text, at)?,
                "1" => {}
                _ if kind.is_none() || text.parse::<usize>().is_ok() => {
                    return Err(self.fault(at, "only examples of one event, without group names, can be read"));
                }
                _ => return Err(self.fault(at, format!("{} is not part of the LENS format", cells::quoted(text)))),
            }
        }
        Err(self.fault(start, "this example does not end with `;`"))
    }

    fn values(&mut self, example: &mut Example, sides: &[usize], key: &str, at: usize) -> Result<()> {
        let dense = key.starts_with(char::is_uppercase);
        let (mut given, mut active, mut count) = (Vec::new(), None, 0);
        while let Some((kind, text, at)) = self.item() {
            if dense {
                given.push((given.len()..given.len() + 1, Some(self.number(text, at)?)));
            } else if kind == Some(Token::Braced) {
                active = Some(self.number(&text[1..text.len() - 1], at)?);
            } else {
                let (first, last) = text.split_once('-').unwrap_or((text, text));
                match (first.parse::<usize>(), last.parse::<usize>()) {
                    (Ok(first), Ok(last)) if first <= last && last.saturating_add(count) < MAX_UNITS => {
                        given.push((first..last + 1, active));
                        count += last + 1 - first;
                    }
                    _ => {
                        return Err(
                            self.fault(at, format!("{} is not a unit or a range of units", cells::quoted(text)))
                        );
                    }
                }
            }
        }
        for &side in sides {
            let units =
                given.iter().map(|(units, value)| (units.clone(), value.unwrap_or(self.active[side]))).collect();
            if example.sides[side].replace(units).is_some() {
                return Err(self.fault(at, format!("this example has a second {}; is a `;` missing?", SIDES[side])));
            }
            example.dense[side] = dense.then_some(given.len());
        }
        Ok(())
    }

    fn side(&self, examples: &[Example], side: usize, stated: Option<usize>) -> Result<Option<Side>> {
        let used = examples.iter().filter_map(|example| example.sides[side].as_ref());
        let Some(needed) = used.flatten().map(|(units, _)| units.end).max() else { return Ok(None) };
        let (width, what) = (stated.unwrap_or(needed), SIDES[side]);
        if width < needed {
            return Err(disk::unreadable(self.path, format!("it uses {needed} {what} units, not {width}")));
        }
        let mut values = vec![self.default[side]; checked_size(&[examples.len(), width])?];
        for (example, row) in examples.iter().zip(values.chunks_mut(width)) {
            let Some(units) = &example.sides[side] else {
                return Err(self.fault(example.start, format!("this example has no {what}, but others do")));
            };
            if let Some(count) = example.dense[side].filter(|count| stated.is_none() && *count != width) {
                return Err(self
                    .fault(example.start, format!("this example gives {count} of the {width} {what} values"))
                    .help(format!("to leave the rest at their default, pass `{what}s: {width}`")));
            }
            units.iter().for_each(|(units, value)| row[units.clone()].fill(*value));
        }
        Ok(Some(Side { units: None, width, values }))
    }
}

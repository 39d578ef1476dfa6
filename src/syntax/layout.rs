//! Between the lexer and the parser: pairs brackets, drops the line breaks that end nothing, and bounds the
//! depth of the tree before anything recurses over it.

use super::habits;
use super::lexer::{self, Kind, Token};
use crate::diagnostic::{Diagnostic, Span};

/// How many brackets may be open at once.
pub const MAX_BRACKETS: usize = 200;

/// How many operators, calls, fields and branches one expression may chain. No tree is deeper than a small
/// multiple of this.
pub const MAX_DEPTH: usize = 5000;

pub(super) struct Layout<'a> {
    /// Ends with [`Kind::End`].
    pub tokens: Vec<Token<'a>>,
    /// About symbols that the language lacks. The tokens can be parsed for further faults.
    pub foreign: Vec<Diagnostic>,
    /// Why the tokens cannot be parsed at all.
    pub fatal: Option<Diagnostic>,
    incomplete: bool,
}

/// Whether a further line could complete `text`: it has an open bracket, or ends in an operator.
pub fn is_incomplete(text: &str) -> bool {
    let layout = arrange(0, text);
    layout.incomplete && layout.foreign.is_empty()
}

/// The inside of a pair of brackets, or the whole script.
#[derive(Default)]
struct Group<'a> {
    open: Option<Token<'a>>,
    /// The braces of `patterns`, where any word is a name and no line goes on.
    patterns: bool,
    /// Inside a string, however deeply.
    quoted: bool,
    /// An upper bound on the depth of the items that have ended.
    deepest: usize,
    item: Item,
}

/// The statement, field or argument that is being read.
#[derive(Default)]
struct Item {
    operators: usize,
    deepest_group: usize,
    /// The commas between a sweep's factors do not end an item.
    has_sweep: bool,
    /// It has something besides names, fields and indices, so it cannot be assigned to.
    computes: bool,
}

impl Group<'_> {
    fn depth(&self) -> usize {
        self.deepest.max(self.item.operators + self.item.deepest_group)
    }

    fn holds_lines(&self) -> bool {
        self.open.is_none_or(|open| matches!(open.kind, Kind::OpenBrace | Kind::OpenRecord))
    }

    fn count(&mut self, kind: Kind) {
        use Kind::*;
        if matches!(kind, Newline | Semicolon | OpenHole) || kind == Comma && !self.item.has_sweep {
            self.deepest = self.depth();
            self.item = Item::default();
            return;
        }
        self.item.has_sweep |= kind == Sweep;
        self.item.computes |= !matches!(kind, Name | Dot | OpenBracket | Foreign);
        let chains = is_operator(kind) || matches!(kind, Dot | OpenParen | OpenBracket | Fn | If | Replicate | Sweep);
        self.item.operators += usize::from(chains);
    }
}

fn is_operator(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, And | Or | Not | With | Range | Plus | Minus | Star | Slash | Percent | At | Caret)
        || matches!(kind, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
}

fn continues_line(kind: Kind) -> bool {
    use Kind::*;
    is_operator(kind)
        || matches!(kind, Assign | AddAssign | SubtractAssign | MultiplyAssign | DivideAssign)
        || matches!(kind, Comma | Colon | Arrow | Gives | In | Over | Else)
}

fn closer(open: Kind) -> (Kind, char) {
    match open {
        Kind::OpenParen => (Kind::CloseParen, ')'),
        Kind::OpenBracket => (Kind::CloseBracket, ']'),
        Kind::OpenQuote => (Kind::CloseQuote, '"'),
        Kind::OpenHole => (Kind::CloseHole, '}'),
        _ => (Kind::CloseBrace, '}'),
    }
}

pub(super) fn arrange(file: u32, text: &str) -> Layout<'_> {
    let raw = lexer::tokens(file, text, false);
    let layout = Layout { tokens: Vec::with_capacity(raw.len()), foreign: Vec::new(), fatal: None, incomplete: false };
    let mut arranger = Arranger { layout, group: Group::default(), outer: Vec::new(), rest: &raw };
    let fatal = arranger.run().err().map(|fault| *fault);
    let mut layout = Layout { fatal, ..arranger.layout };
    let span = layout.tokens.last().map_or(Span { file, start: 0, end: 0 }, |last| last.span);
    layout.tokens.push(Token { kind: Kind::End, text: "", span });
    layout
}

struct Arranger<'a, 'r> {
    layout: Layout<'a>,
    group: Group<'a>,
    outer: Vec<Group<'a>>,
    rest: &'r [Token<'a>],
}

impl<'a> Arranger<'a, '_> {
    fn run(&mut self) -> Result<(), Box<Diagnostic>> {
        while let Some(&token) = self.rest.split_off_first() {
            if token.kind == Kind::Newline {
                if self.group.quoted {
                    return Err(self.unclosed().into());
                }
                self.skip_while(|kind| kind == Kind::Newline);
                if !self.line_ends() {
                    continue;
                }
            }
            let token = self.reclassify(token);
            if token.kind == Kind::Foreign {
                let fault = habits::symbol(token.text).at(token.span);
                if self.layout.foreign.len() == super::MAX_FAULTS {
                    return Err(fault.into());
                }
                self.layout.foreign.push(fault);
            }
            self.nest(token)?;
            self.layout.tokens.push(token);
        }
        self.layout.incomplete = !self.group.quoted && (self.group.open.is_some() || continues_line(self.before()));
        if self.group.open.is_some() { Err(self.unclosed().into()) } else { Ok(()) }
    }

    fn before(&self) -> Kind {
        self.layout.tokens.last().map_or(Kind::Newline, |token| token.kind)
    }

    fn skip_while(&mut self, skips: impl Fn(Kind) -> bool) {
        self.rest = &self.rest[self.rest.iter().take_while(|token| skips(token.kind)).count()..];
    }

    fn line_ends(&self) -> bool {
        let before_else = self.rest.first().is_some_and(|next| next.kind == Kind::Else);
        self.group.patterns || self.group.holds_lines() && !continues_line(self.before()) && !before_else
    }

    fn reclassify(&mut self, token: Token<'a>) -> Token<'a> {
        let after_value = self.before().ends_value();
        let kind = match token.kind {
            kind if self.group.patterns
                && (kind.is_keyword() || matches!(kind, Kind::Number | Kind::NumberWord | Kind::Declaration)) =>
            {
                Kind::Name
            }
            Kind::Plus | Kind::Star if !after_value => Kind::Bare,
            Kind::NumberWord => Kind::Foreign,
            Kind::Percent if !after_value => {
                self.skip_while(|kind| kind != Kind::Newline);
                Kind::Foreign
            }
            Kind::Less if after_value && !self.group.item.computes && self.group.holds_lines() => match self.rest {
                [minus, rest @ ..] if minus.kind == Kind::Minus && minus.span.start == token.span.end => {
                    self.rest = rest;
                    return Token { kind: Kind::Foreign, text: "<-", span: token.span.to(minus.span) };
                }
                _ => Kind::Less,
            },
            Kind::OpenBrace => {
                let mut inside = self.rest.iter().map(|token| token.kind).skip_while(|kind| *kind == Kind::Newline);
                let record = inside.next() == Some(Kind::Name) && inside.next() == Some(Kind::Colon);
                if record { Kind::OpenRecord } else { Kind::OpenBrace }
            }
            kind => kind,
        };
        Token { kind, ..token }
    }

    fn nest(&mut self, token: Token<'a>) -> Result<(), Box<Diagnostic>> {
        let fault = |message: String| Diagnostic::new(message).at(token.span);
        if token.kind.closes() {
            let (Some(open), Some(outer)) = (self.group.open, self.outer.pop()) else {
                return Err(fault(format!("this `{}` closes nothing", token.text)).into());
            };
            let (kind, sign) = closer(open.kind);
            if kind != token.kind {
                let fault = fault(format!("expected `{sign}`, but found `{}`", token.text));
                return Err(fault.related(open.span, format!("this `{}` is still open", open.text)).into());
            }
            let depth = std::mem::replace(&mut self.group, outer).depth() + 1;
            self.group.item.deepest_group = self.group.item.deepest_group.max(depth);
        } else {
            self.group.count(token.kind);
        }
        if self.group.depth() > MAX_DEPTH {
            let fault = fault(format!("this expression chains more than {MAX_DEPTH} operations"));
            return Err(fault.help("name its parts with `let`, or use a loop").into());
        }
        if token.kind.opens() {
            if self.outer.len() == MAX_BRACKETS {
                let fault = fault(format!("more than {MAX_BRACKETS} brackets are open here"));
                return Err(fault.help("name the inner parts with `let`").into());
            }
            let patterns =
                matches!(self.layout.tokens[..], [.., Token { kind: Kind::Declaration, text: "patterns", .. }, _]);
            let quoted = self.group.quoted || token.kind == Kind::OpenQuote;
            let inner = Group { open: Some(token), patterns, quoted, ..Group::default() };
            self.outer.push(std::mem::replace(&mut self.group, inner));
        }
        Ok(())
    }

    fn unclosed(&self) -> Diagnostic {
        let opens = || self.outer.iter().chain([&self.group]).filter_map(|group| group.open);
        if let Some(hole) = opens().find(|open| open.kind == Kind::OpenHole) {
            return Diagnostic::new("this `{` in a string is never closed")
                .at(hole.span)
                .help(r"`{x}` puts the value of `x` into a string; write `\{` for the brace itself");
        }
        match opens().next_back() {
            Some(open) if open.kind == Kind::OpenQuote => Diagnostic::new("this string is never closed")
                .at(open.span)
                .help(r#"end it with `"` on the same line; `\n` is a line break"#),
            Some(open) => Diagnostic::new(format!("this `{}` is never closed", open.text))
                .at(open.span)
                .help(format!("add a `{}` where it ends", closer(open.kind).1)),
            None => Diagnostic::new("a bracket is never closed"),
        }
    }
}

//! Text to tokens. Any text has tokens, so that an editor can colour a script that is half written.

use logos::{Lexer, Logos};

use crate::diagnostic::Span;

/// Words that start a declaration when they open a statement, and are plain names elsewhere.
pub const DECLARATION_WORDS: &[&str] = &[
    "param", "seed", "use", "semiring", "patterns", "network", "rule", "state", "control", "input", "layer", "output",
    "module", "connect", "report",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

/// Declares each fixed spelling once, for the lexer and for messages.
macro_rules! kinds {
    (keywords { $($keyword:ident $word:tt)* } symbols { $($symbol:ident $sign:tt)* } $($others:tt)*) => {
        #[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
        #[logos(skip r"[ \t]+")]
        pub enum Kind {
            $(#[token($word)] $keyword,)*
            $(#[token($sign)] $symbol,)*
            $($others)*
        }

        pub const KEYWORDS: &[(Kind, &str)] = &[$((Kind::$keyword, $word)),*];
        pub const SYMBOLS: &[(Kind, &str)] = &[$((Kind::$symbol, $sign)),*];
    };
}

kinds! {
    keywords {
        Let "let" Fn "fn" If "if" Else "else" For "for" In "in" While "while" Break "break" Continue "continue"
        Return "return" And "and" Or "or" Not "not" True "true" False "false" None "none" Over "over" With "with"
        Replicate "replicate" Sweep "sweep"
    }
    symbols {
        Comma "," Semicolon ";" Colon ":" Dot "." Arrow "->" Gives "=>"
        Assign "=" AddAssign "+=" SubtractAssign "-=" MultiplyAssign "*=" DivideAssign "/="
        Equal "==" NotEqual "!=" Less "<" LessEqual "<=" Greater ">" GreaterEqual ">=" Range ".."
        Plus "+" Minus "-" Star "*" Slash "/" Percent "%" At "@" Caret "^"
        OpenParen "(" CloseParen ")" OpenBracket "[" CloseBracket "]" OpenBrace "{" CloseBrace "}"
    }

    #[regex(r"[\p{L}_][\p{L}\p{M}0-9_]*")]
    Name,
    /// One of the [`DECLARATION_WORDS`], where it starts a declaration.
    Declaration,
    #[regex(r"([0-9][0-9_]*(\.[0-9][0-9_]*)?|\.[0-9][0-9_]*)([eE][+-]?[0-9]+)?", priority = 20)]
    Number,
    /// Digits that run into letters, as in `2x`. Only a pattern or a unit may have such a name.
    #[regex(r"[0-9][0-9_]*(\.[0-9]+)?[a-zA-Z][a-zA-Z0-9_]*", priority = 10)]
    NumberWord,
    #[regex(r"#[^\r\n]*", allow_greedy = true)]
    Comment,
    #[regex(r"\r\n?|\n")]
    Newline,

    #[token("\"")]
    OpenQuote,
    /// A run of a string's characters, with its escapes as written.
    Text,
    /// The `{` that starts a value inside a string.
    OpenHole,
    /// The `:.2` after such a value.
    Decimals,
    CloseHole,
    CloseQuote,

    /// Another language's symbol, or a character that means nothing here.
    #[regex(r"\*\*|&&|\|\||~=|<>|===|\.[*/^]|\.\.\.|\+\+|\^=|:=|<<-|\|>|/\*|%(\*|/|>|in|o)?%")]
    #[regex(r"//[^\r\n]*", allow_greedy = true)]
    #[regex(r#"'[^'\n()\[\]]*'|“[^”"\n]*[”"]|‘[^’\n]*’"#)]
    Foreign,

    /// The `{` of `{ name:`. This kind and those below are made for the parser, never by [`tokens`].
    OpenRecord,
    /// A `+` or `*` in a value's place.
    Bare,
    End,
}

impl Kind {
    pub fn is_keyword(self) -> bool {
        (self as usize) < KEYWORDS.len()
    }

    pub fn opens(self) -> bool {
        use Kind::*;
        matches!(self, OpenParen | OpenBracket | OpenBrace | OpenRecord | OpenQuote | OpenHole)
    }

    pub fn closes(self) -> bool {
        use Kind::*;
        matches!(self, CloseParen | CloseBracket | CloseBrace | CloseQuote | CloseHole)
    }

    pub(super) fn ends_value(self) -> bool {
        use Kind::*;
        self.closes() || matches!(self, Name | Number | NumberWord | True | False | None | Bare | Foreign)
    }

    pub fn precedes_statement(self) -> bool {
        matches!(self, Kind::Newline | Kind::Semicolon | Kind::OpenBrace)
    }
}

/// The tokens of `text` in order, every line break among them. A string that is still open ends with its line.
pub fn tokens(file: u32, text: &str, comments: bool) -> Vec<Token<'_>> {
    let mut scanner = Scanner { file, lexer: Kind::lexer(text), tokens: Vec::new(), holes: Vec::new() };
    if text.starts_with('\u{feff}') {
        scanner.lexer.bump('\u{feff}'.len_utf8());
    }
    while let Some(kind) = scanner.lexer.next() {
        match kind.unwrap_or(Kind::Foreign) {
            Kind::Comment if !comments => {}
            kind => scanner.code(kind),
        }
    }
    classify_words(&mut scanner.tokens);
    scanner.tokens
}

struct Scanner<'a> {
    file: u32,
    lexer: Lexer<'a, Kind>,
    tokens: Vec<Token<'a>>,
    /// For each open `{value}` of a string, how many brackets are open inside it.
    holes: Vec<usize>,
}

impl Scanner<'_> {
    fn code(&mut self, kind: Kind) {
        let start = self.lexer.span().start;
        match (kind, self.holes.last_mut()) {
            (Kind::OpenQuote, _) => {
                self.push(kind, start);
                return self.string();
            }
            (Kind::CloseBrace, Some(0)) => {
                self.holes.pop();
                self.push(Kind::CloseHole, start);
                return self.string();
            }
            (Kind::Colon, Some(0)) => {
                let rest = self.lexer.remainder();
                self.lexer.bump(rest.find(['}', '"', '\n']).unwrap_or(rest.len()));
                return self.push(Kind::Decimals, start);
            }
            (Kind::Newline, _) => self.holes.clear(),
            (_, Some(open)) if kind.opens() => *open += 1,
            (_, Some(open)) if kind.closes() => *open = open.saturating_sub(1),
            _ => {}
        }
        self.push(kind, start);
    }

    /// Reads on to the end of a string, of its line, or the start of a value in it.
    fn string(&mut self) {
        let rest = self.lexer.remainder();
        let mut escaped = false;
        let stop = rest.char_indices().find(|&(_, character)| {
            let stops = character == '\n' || !escaped && matches!(character, '"' | '{');
            escaped = !escaped && character == '\\';
            stops
        });
        self.take(Kind::Text, stop.map_or(rest.len(), |(at, _)| at));
        match stop {
            Some((_, '"')) => self.take(Kind::CloseQuote, 1),
            Some((_, '{')) => {
                self.take(Kind::OpenHole, 1);
                self.holes.push(0);
            }
            _ => {}
        }
    }

    fn take(&mut self, kind: Kind, length: usize) {
        if length > 0 {
            let start = self.lexer.span().end;
            self.lexer.bump(length);
            self.push(kind, start);
        }
    }

    fn push(&mut self, kind: Kind, start: usize) {
        let end = self.lexer.span().end;
        let span = Span { file: self.file, start: start as u32, end: end as u32 };
        self.tokens.push(Token { kind, text: &self.lexer.source()[start..end], span });
    }
}

/// Settles the words whose meaning depends on their neighbours.
fn classify_words(tokens: &mut [Token]) {
    let mut before = Kind::Newline;
    let mut word_before = "";
    for at in 0..tokens.len() {
        let after = tokens.get(at + 1).map_or(Kind::End, |token| token.kind);
        let token = &mut tokens[at];
        if token.kind.is_keyword() {
            let starts_field = before.precedes_statement() || matches!(before, Kind::Comma | Kind::OpenParen);
            if before == Kind::Dot || starts_field && after == Kind::Colon && token.kind != Kind::Else {
                token.kind = Kind::Name;
            }
        } else if token.kind == Kind::Name && matches!(after, Kind::Name | Kind::Number | Kind::OpenQuote) {
            let has_role = before == Kind::Declaration && matches!(word_before, "input" | "output");
            if before.precedes_statement() && DECLARATION_WORDS.contains(&token.text)
                || has_role && token.text == "module"
            {
                token.kind = Kind::Declaration;
            }
        }
        (before, word_before) = (token.kind, token.text);
    }
}

//! What users of R, MATLAB and Python first type, and how it is spelled here.

use super::lexer::{Kind, Token};
use crate::diagnostic::Diagnostic;

const FUNCTION: &str = "a function is written `fn f(x) { ... }`, or `fn(x) => x + 1`";
const USE: &str = "the usual functions need no import; `use name` or `use \"file.net\"` brings in others";
const COMMENT: &str = "a comment starts with `#`";
const STRING: &str = "a string stands in straight double quotes: `\"text\"`";
const BRACES: &str = "a body stands in braces: `if x > 0 { ... } else { ... }`";
const POSITIONS: &str = "count through the positions: `for i in 1..len(x) { ... }`";
const NAMED: &str = "a named argument takes a colon: `f(x, n: 3)`";
const CONDITIONAL: &str = "write `if condition { a } else { b }`, or `where(condition, a, b)` for arrays";

/// The fault in a [`Kind::Foreign`] token.
pub(super) fn symbol(text: &str) -> Diagnostic {
    let first = text.chars().next().unwrap_or_default();
    if let Some((name, help)) = pasted(first) {
        return Diagnostic::new(format!("this is {name} (U+{:04X})", first as u32)).help(help);
    }
    if first.is_ascii_digit() {
        return Diagnostic::new(format!("`{text}` is neither a number nor a name"))
            .help("a product needs its `*`, as in `2 * x`; a name starts with a letter");
    }
    // After MATLAB's transposing quote comes more of the line, and perhaps another such quote.
    let transposes =
        first == '\'' && (!text.ends_with('\'') || ["' *", "' @", "'*"].iter().any(|start| text.starts_with(start)));
    let shown = match text {
        _ if text.starts_with("//") => "//",
        _ if transposes => "'",
        _ => text,
    };
    let help = match shown {
        "**" | ".^" => "a power is written `x ^ 2`",
        ".*" | "./" => "`*` and `/` already work element by element; the matrix product is `a @ b`",
        "%*%" => "the matrix product is `a @ b`",
        "%o%" => "write `outer(a, b)`",
        "%%" => "the remainder is `a % b`, and a comment starts with `#`",
        "%/%" => "write `floor(a / b)`",
        "%in%" => "write `any(xs == x)`",
        "%>%" | "|>" => "write `f(x)`, or name each step with `let`",
        "&&" | "&" => "write `and`",
        "||" | "|" => "write `or`",
        "!" | "~" => "write `not x`",
        "~=" | "<>" => "write `!=`",
        "===" => "write `==`",
        "++" => "write `x += 1`",
        "^=" => "write `x = x ^ 2`",
        "<-" => "`let x = 5` declares and `x = 5` changes; to compare, write `x < -5`",
        ":=" | "<<-" => "`let x = 5` declares and `x = 5` changes",
        "$" => "a field or column is written `x.y`",
        "?" => CONDITIONAL,
        "..." | "\\" => "a line goes on after an operator, and inside `( )` or `[ ]`",
        "//" => "a comment starts with `#`; whole-number division is `floor(a / b)`",
        "%" => return Diagnostic::new("`%` does not start a comment").help(COMMENT),
        "/*" => COMMENT,
        "'" => "write `transpose(m)`; a string stands in double quotes",
        "`" => STRING,
        _ if first == '\'' => {
            let inside = text.trim_matches('\'');
            return Diagnostic::new("a string needs double quotes").help(format!("write `\"{inside}\"`"));
        }
        _ => {
            let message =
                format!("the character `{}` (U+{:04X}) means nothing here", first.escape_debug(), first as u32);
            return Diagnostic::new(message).help("delete it, or put it in a string or a comment");
        }
    };
    Diagnostic::new(format!("`{shown}` is not an operator of this language")).help(help)
}

/// Characters that come with text copied from a paper or a word processor.
fn pasted(character: char) -> Option<(&'static str, &'static str)> {
    Some(match character {
        '“' | '”' | '„' | '‘' | '’' | '«' | '»' => ("a typographic quotation mark", STRING),
        '−' => ("a typographic minus sign", "type `-`"),
        '–' | '—' | '‐' | '‑' | '‒' => ("a typographic dash", "type `-`"),
        '×' | '·' | '⋅' | '∗' | '•' => ("a typographic multiplication sign", "type `*`"),
        '÷' | '∕' | '⁄' => ("a typographic division sign", "type `/`"),
        '≤' => ("a less-than-or-equal sign", "type `<=`"),
        '≥' => ("a greater-than-or-equal sign", "type `>=`"),
        '≠' => ("a not-equal sign", "type `!=`"),
        '→' | '⟶' => ("an arrow", "type `->`"),
        '⇒' => ("an arrow", "type `=>`"),
        '←' => ("an arrow", "type `=`"),
        '∞' => ("an infinity sign", "type `inf`"),
        '√' => ("a root sign", "write `sqrt(x)`"),
        '∑' => ("a summation sign", "write `sum(x)`"),
        '…' => ("an ellipsis", "a range is written `1..n`"),
        '′' => ("a prime", "use a plain name, such as `d_prime`"),
        '¹' | '²' | '³' | '⁰' | '⁴'..='⁻' => ("a superscript", "a power is written `x ^ 2`"),
        '₀'..='₉' => ("a subscript", "write `x1` for a name, or `x[1]` for a position"),
        '\u{a0}' | '\u{202f}' => ("a non-breaking space", "type an ordinary space in its place"),
        '\u{2000}'..='\u{200a}' | '\u{3000}' => ("a typographic space", "type an ordinary space in its place"),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => ("an invisible character", "delete it"),
        '\u{ff01}'..='\u{ff5e}' => ("a full-width character", "type the ordinary one in its place"),
        _ => return None,
    })
}

/// The spelling of a name that another language has.
pub(super) fn name(text: &str) -> Option<&'static str> {
    Some(match text {
        "TRUE" | "True" | "T" => "write `true`",
        "FALSE" | "False" | "F" => "write `false`",
        "None" | "NULL" | "null" | "nil" => "write `none`",
        "Inf" | "Infinity" => "write `inf`",
        "NA" => "a missing number is NaN; `is_missing(x)` finds it",
        "c" | "array" | "matrix" => "a vector is written `[1, 2]`, and a matrix `[[1, 2], [3, 4]]`",
        "list" | "dict" | "struct" => "a list is written `[a, b]`, and a record `{ a: 1, b: 2 }`",
        "range" | "seq" | "seq_len" | "arange" => "a range is written `1..n`; it includes both ends",
        "length" | "numel" | "nrow" => "write `len(x)`",
        "dim" | "ncol" => "write `shape(x)`",
        "np" | "numpy" | "math" | "scipy" => "functions need no prefix: write `exp(x)`, `mean(x)`, `zeros(3)`",
        "function" | "def" | "lambda" => FUNCTION,
        "library" | "require" | "import" | "source" => USE,
        "elif" | "elseif" => "write `else if`",
        "end" => "a body ends with `}`, and the last item of `x` is `last(x)`",
        "pass" => "an empty body is written `{ }`",
        "ifelse" => "write `where(condition, a, b)`",
        "disp" | "cat" | "fprintf" | "printf" | "println" => "write `print(\"x is {x}\")`",
        "paste" | "paste0" | "sprintf" | "str" | "num2str" => "a string takes values in braces: `\"rt = {rt:.2}\"`",
        "rnorm" | "randn" => "write `draw(normal(), n)`",
        "runif" | "rand" | "random" => "write `draw(uniform(0, 1), n)`",
        "rng" | "seed" => "write `seed 42`, on a line of its own",
        "rep" | "repmat" => "write `repeat(x, n)`",
        "std" => "write `sd(x)`",
        "ln" => "write `log(x)`",
        "pow" => "a power is written `x ^ 2`",
        "pmax" | "pmin" | "maximum" | "minimum" => "`max(a, b)` and `min(a, b)` work element by element",
        "enumerate" | "zip" | "seq_along" => POSITIONS,
        "pnorm" | "normcdf" => "write `normal_cdf(z)`",
        "qnorm" | "norminv" => "write `normal_quantile(p)`",
        "eye" => "write `identity(n)`",
        "numeric" => "write `zeros(n)`",
        "dot" | "matmul" | "crossprod" => "the inner and the matrix product are `a @ b`",
        "which" | "find" | "nonzero" => {
            "`position(mask)` is the first that is true, and `(1..len(x))[mask]` all of them"
        }
        "log2" | "log10" => "divide by the logarithm of the base: `log(x) / log(2)`",
        "sapply" | "lapply" | "arrayfun" => "write `[f(x) for x in xs]`",
        _ => return None,
    })
}

/// As [`name`], for names that are as likely to be the user's own.
pub(super) fn common_name(text: &str) -> Option<&'static str> {
    Some(match text {
        "t" => "R's `t(m)` is `transpose(m)`",
        "data" => "R's `data.frame` is `table({ a: [1, 2], b: [3, 4] })`",
        "set" => "R's `set.seed(42)` is `seed 42`, on a line of its own",
        "size" => "MATLAB's `size(x)` is `shape(x)`",
        _ => return None,
    })
}

/// Advice for a line that stopped making sense at `found`, after `before` and inside the bracket `open`.
pub(super) fn phrase(before: &[Token], found: Token, after: Kind, open: Option<Kind>) -> Option<&'static str> {
    use Kind::*;
    let by_word = before.iter().chain([&found]).filter(|token| token.kind == Name).find_map(|token| match token.text {
        "def" | "function" | "lambda" | "elif" | "elseif" | "import" => name(token.text),
        _ => Option::None,
    });
    if by_word.is_some() {
        return by_word;
    }
    let has = |kind| before.iter().any(|token| token.kind == kind);
    let first = before.first().unwrap_or(&found);
    let last = before.last().map_or(Newline, |token| token.kind);
    let second_last = before.iter().nth_back(1).map_or(Newline, |token| token.kind);
    let heads_body = has(If) || has(While) || has(For) || has(Fn) || has(Else);
    let starts_value = matches!(found.kind, Name | Number | OpenQuote);
    Some(match (last, found.kind, open) {
        (Name, Name, _) if matches!(first.text, "var" | "const" | "local") => "write `let x = 1`",
        (Name, Comma, _) if second_last == For => POSITIONS,
        (_, Name, _) if found.text == "is" => "write `x == none`, or `x != none`",
        (_, At, _) if after == OpenParen => FUNCTION,
        (_, For, Some(OpenParen)) => "a comprehension has brackets of its own: `sum([f(x) for x in xs])`",
        (_, Comma, Some(OpenParen))
            if before.windows(2).any(|two| two[0].kind == Replicate && two[1].kind == OpenParen) =>
        {
            "write `replicate 1000 { ... }`"
        }
        (For, OpenParen, _) | (_, Assign, _) if first.kind == For => "a loop is written `for i in 1..n { ... }`",
        (_, Assign, _) if first.kind == Sweep || first.text == "sweep" => "write `sweep rate in [0.1, 0.2] { ... }`",
        (Name, Assign, Some(OpenParen)) if second_last == Comma => NAMED,
        (_, Assign, _) if matches!(first.kind, If | While) => "`==` compares; `=` changes a variable",
        (Name, Assign, Some(OpenParen)) => NAMED,
        (Name, Assign, Some(OpenRecord | OpenBrace)) if matches!(second_last, Newline | OpenBrace | Comma) => {
            "a field or option takes a colon: `{ a: 1 }`"
        }
        (Name, Colon, Some(OpenParen)) if has(Fn) => "a default is written `fn(x, n = 3)`",
        (Name, Assign, _) if matches!(first.text, "input" | "layer" | "output") => "a layer is written `layer name: 5`",
        (Name, Colon, _) if first.kind == Declaration && before.len() == 2 => "write `=` before the value",
        (CloseQuote, Colon, Some(OpenBrace | OpenRecord)) => "a field's name has no quotes: `{ a: 1 }`",
        (_, Colon, _) if after == Newline && heads_body || last == Else => BRACES,
        (_, Colon, _) | (Colon, _, Some(OpenBracket)) => "a range is written `1..10`; it includes both ends",
        (Name, OpenQuote, _) if before.last().is_some_and(|token| token.text == "f") => {
            "every string takes values in braces, without the `f`"
        }
        (Name, Dot, _) if first.kind == Let => "a name cannot hold a `.`; write `_`",
        (Name, Comma, _) if first.kind == Let => "`let` declares one name; a function can give a record of several",
        (Name, Newline | Semicolon | End, _) if first.kind == Let => "`let` needs a value: `let x = 0`",
        (Bare, _, _) if before.len() == 1 => "to go on from the line above, end that line with the operator",
        (Bare, _, _) if before.last().is_some_and(|sign| sign.text == "+") => "a positive number needs no `+`",
        (Bare, _, _) => "the `*` before this needs a value on its left",
        _ if first.kind == Declaration && first.text == "rule" && open.is_none() => {
            "a rule is written `rule name(rate) for link: pre -> post { ... }`"
        }
        (Newline, Slash | At | Caret | And | Or, _) => "to go on from the line above, end that line with the operator",
        (Dot, _, _) if second_last == Number => "write `1` or `1.0`",
        (OpenHole, _, _) => r"`{x}` puts the value of `x` into a string; write `\{` for the brace itself",
        (_, Semicolon, Some(OpenBracket)) => "a matrix is a list of rows: `[[1, 2], [3, 4]]`",
        (_, Comma, Some(OpenBrace)) if has(Assign) => "a record is written `{ a: 1, b: 2 }`; `;` ends a statement",
        (_, If, _) if last.ends_value() => CONDITIONAL,
        (_, In, _) if !has(For) && !has(Sweep) => "write `any(xs == x)`",
        (_, Arrow, _) if has(Fn) => FUNCTION,
        (_, Gives, _) => FUNCTION,
        _ if has(Percent) => COMMENT,
        _ if starts_value && last.ends_value() && matches!(open, Some(OpenParen | OpenBracket)) => {
            "is a `,` or an operator missing before this?"
        }
        (_, Newline, _) if after == OpenBrace || after == OpenRecord => "the `{` belongs at the end of this line",
        _ if heads_body && last.ends_value() && !has(OpenBrace) && !has(Gives) => BRACES,
        _ => return Option::None,
    })
}

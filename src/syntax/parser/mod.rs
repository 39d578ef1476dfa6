//! Tokens to tree. The grammar is written out in `grammar/netrig.ebnf`.

mod declaration;
mod expression;
mod fault;
mod literal;
mod pieces;
mod statement;

use chumsky::Parser;

use super::ast::Script;
use super::{MAX_FAULTS, layout};
use crate::diagnostic::Diagnostic;

/// Reads a script, or lists its faults in order of place. `file` is its position among the sources.
pub fn parse(file: u32, text: &str) -> Result<Script, Vec<Diagnostic>> {
    if u32::try_from(text.len()).is_err() {
        return Err(vec![Diagnostic::new("a script must be smaller than 4 GB")]);
    }
    let layout = layout::arrange(file, text);
    let mut faults = layout.foreign;
    if let Some(fatal) = layout.fatal {
        // A foreign quote or comment may have hidden a bracket.
        if faults.is_empty() {
            faults.push(fatal);
        }
    } else {
        let (statements, errors) = statement::script().parse(&layout.tokens).into_output_errors();
        if let (Some(statements), true) = (statements, errors.is_empty() && faults.is_empty()) {
            return Ok(Script { statements, slots: 0 });
        }
        faults.extend(errors.into_iter().take(MAX_FAULTS).filter_map(|fault| fault.explain(&layout.tokens)));
    }
    faults.sort_by_key(|fault| fault.span.map(|span| span.start));
    faults.truncate(MAX_FAULTS);
    Err(faults)
}

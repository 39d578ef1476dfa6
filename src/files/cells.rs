//! What the text of one cell means, and how a label is kept from meaning anything else.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

pub(super) const MISSING: [&str; 3] = ["", "NA", "NaN"];

/// A cell that is missing whatever the options say.
pub(super) const NULL: &str = "\0";

/// Whole numbers with this many digits may not fit a number exactly.
const INEXACT_DIGITS: usize = 16;

/// A number with a decimal point. A long identifier that would be rounded is not one.
pub fn number(cell: &str) -> Option<f64> {
    let Ok(value) = cell.parse::<f64>() else {
        return cell.strip_prefix('−')?.parse::<f64>().ok().map(|value| -value);
    };
    let long = cell.len() >= INEXACT_DIGITS && cell.bytes().all(|byte| byte.is_ascii_digit());
    (!long || value.to_string() == cell || format!("{value:.0}") == cell).then_some(value)
}

/// A number whose decimal mark is `mark`, with or without marks between its thousands.
pub(super) fn marked_number(cell: &str, mark: char) -> Option<f64> {
    let (whole, fraction) = cell.split_once(mark).unwrap_or((cell, ""));
    let separators = [if mark == ',' { '.' } else { ',' }, ' ', '\u{a0}', '\u{202f}'];
    let mut groups = whole.split(separators);
    let lead = groups.next()?;
    if lead.len() < whole.len() && !(leads_thousands(lead) && groups.all(is_three_digits)) {
        return None;
    }
    let mut plain = whole.replace(separators, "");
    if whole.len() < cell.len() {
        plain.extend([".", fraction]);
    }
    number(&plain)
}

/// A number that a file holds as such, written with the decimal mark that its text cells use.
pub(super) fn spell(number: f64, mark: char) -> String {
    number.to_string().replace('.', mark.encode_utf8(&mut [0; 4]))
}

/// Whether `mark` could as well stand between thousands, as in `1,234`.
pub(super) fn could_be_thousands(cell: &str, mark: char) -> bool {
    cell.split_once(mark).is_some_and(|(lead, rest)| leads_thousands(lead) && is_three_digits(rest))
}

fn leads_thousands(lead: &str) -> bool {
    let digits = lead.trim_start_matches(['-', '+', '−']);
    (1..=3).contains(&digits.len()) && !digits.starts_with('0')
}

fn is_three_digits(group: &str) -> bool {
    group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn boolean(cell: &str) -> Option<bool> {
    [("true", true), ("false", false)].iter().find(|(word, _)| cell.eq_ignore_ascii_case(word)).map(|pair| pair.1)
}

pub(super) fn is_value(cell: &str) -> bool {
    number(cell).is_some() || marked_number(cell, ',').is_some() || boolean(cell).is_some()
}

/// Whether a label would be run as a formula, trimmed, or taken for a byte-order mark or as missing, wherever it stands.
pub(super) fn is_fragile(label: &str) -> bool {
    label.starts_with(['=', '+', '-', '@', '\u{feff}'])
        || label != label.trim()
        || MISSING[1..].contains(&label)
        || unguard(label).is_some()
}

/// A leading apostrophe is how spreadsheets mark a cell as text.
pub(super) fn guard(label: &str, needed: bool) -> Cow<'_, str> {
    if needed { Cow::Owned(format!("'{label}")) } else { Cow::Borrowed(label) }
}

/// The label that `guard` marked. An apostrophe that guards nothing, as in `'tis`, is part of the text.
pub(super) fn unguard(cell: &str) -> Option<&str> {
    let label = cell.strip_prefix('\'')?;
    let bare = label.trim_start_matches('\'');
    (is_value(bare) || is_fragile(bare)).then_some(label)
}

/// The cell without padding. After a space, the CSV reader leaves quotes in place.
pub(super) fn trim(cell: &str) -> &str {
    let inner = cell.trim();
    let unquoted = || inner.strip_prefix('"')?.strip_suffix('"');
    if cell.starts_with(' ') { unquoted().unwrap_or(inner) } else { inner }
}

/// Accents are composed, or an `é` from a Mac would make a group of its own.
pub(super) fn label(cell: &str) -> Cow<'_, str> {
    let label = unguard(cell).unwrap_or_else(|| trim(cell));
    if label.is_ascii() { label.into() } else { label.nfc().collect() }
}

/// A cell as a message shows it.
pub(super) fn quoted(cell: &str) -> String {
    const SHOWN: usize = 40;
    let shown: String = cell.chars().take(SHOWN).collect();
    format!("{shown:?}{}", if shown.len() < cell.len() { "..." } else { "" })
}

//! Keeps `grammar/netrig.ebnf` true: the parser accepts its sentences, and the lexer has the same words.

use std::collections::{BTreeMap, BTreeSet};

use netrig::syntax::ast::{CONNECTION_OPTIONS, LAYER_OPTIONS};
use netrig::syntax::lexer::{DECLARATION_WORDS, KEYWORDS, SYMBOLS};
use netrig::syntax::parse;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::faults;

type Text = &'static str;

enum Term {
    Literal(Text),
    Rule(Text),
    /// Described in words, between question marks.
    Prose,
    Choice(Vec<Vec<Term>>),
    Optional(Box<Term>),
    Repeated(Box<Term>),
}

fn items() -> impl Iterator<Item = Text> {
    let mut rest = include_str!("../../grammar/netrig.ebnf");
    let items = std::iter::from_fn(move || {
        rest = rest.trim_start();
        let length = match rest.chars().next()? {
            '(' if rest.starts_with("(*") => rest.find("*)")? + 2,
            quote @ ('"' | '\'' | '?') => rest[1..].find(quote)? + 2,
            _ => rest.find(char::is_whitespace)?,
        };
        let item;
        (item, rest) = rest.split_at(length);
        Some(item)
    });
    items.filter(|item| !item.starts_with("(*"))
}

/// Reads alternatives, and the bracket or semicolon that ends them.
fn choice(items: &mut impl Iterator<Item = Text>) -> Term {
    let (mut alternatives, mut sequence) = (Vec::new(), Vec::new());
    while let Some(item) = items.next().filter(|item| !matches!(*item, ")" | "]" | "}" | ";")) {
        match item.as_bytes()[0] {
            b'|' => alternatives.push(std::mem::take(&mut sequence)),
            b'(' => sequence.push(choice(items)),
            b'[' => sequence.push(Term::Optional(Box::new(choice(items)))),
            b'{' => sequence.push(Term::Repeated(Box::new(choice(items)))),
            b'"' | b'\'' => sequence.push(Term::Literal(&item[1..item.len() - 1])),
            b'?' => sequence.push(Term::Prose),
            _ => sequence.push(Term::Rule(item)),
        }
    }
    alternatives.push(sequence);
    Term::Choice(alternatives)
}

fn rules() -> BTreeMap<Text, Term> {
    let (mut items, mut rules) = (items(), BTreeMap::new());
    while let Some(name) = items.next() {
        assert_eq!(items.next(), Some("="), "after {name}");
        rules.insert(name, choice(&mut items));
    }
    rules
}

fn is_token(rule: &str) -> bool {
    rule.starts_with(char::is_uppercase)
}

fn literals(term: &Term) -> BTreeSet<Text> {
    match term {
        Term::Literal(text) => [*text].into(),
        Term::Rule(_) | Term::Prose => [].into(),
        Term::Choice(alternatives) => alternatives.iter().flatten().flat_map(literals).collect(),
        Term::Optional(term) | Term::Repeated(term) => literals(term),
    }
}

#[test]
fn the_grammar_and_the_lexer_have_the_same_words() {
    let mut rules = rules();
    for (rule, options) in [("layer_option", LAYER_OPTIONS), ("link_option", CONNECTION_OPTIONS)] {
        assert_eq!(literals(&rules.remove(rule).unwrap()), options.iter().copied().chain([":"]).collect());
    }
    rules.retain(|name, _| !is_token(name) && *name != "operation");
    let fixed = KEYWORDS.iter().chain(SYMBOLS).map(|(_, text)| text).chain(DECLARATION_WORDS);
    assert_eq!(rules.values().flat_map(literals).collect::<BTreeSet<_>>(), fixed.copied().collect());
}

struct Writer<'a> {
    rules: &'a BTreeMap<Text, Term>,
    random: StdRng,
    text: String,
    /// How many further free choices this sentence gets. After them, first alternatives bring it to an end.
    freedom: u32,
    /// The sentence breaks a condition that the grammar states in words.
    spoiled: bool,
    after_declaration_word: bool,
    strings: u32,
    used: BTreeSet<Text>,
}

impl Writer<'_> {
    fn dares(&mut self, chance: f64) -> bool {
        let dares = self.freedom > 0 && self.random.random_bool(chance);
        self.freedom -= u32::from(dares);
        dares
    }

    fn write(&mut self, term: &Term, rule: Text) {
        let wide =
            matches!(rule, "lines" | "statement" | "declaration" | "member" | "operand") || rule.contains("option");
        let chance = if wide { 0.7 } else { 0.15 };
        match term {
            Term::Literal(text) => {
                let opens_value = is_token(rule) || *text == "module";
                self.spoiled |= self.after_declaration_word && !opens_value;
                self.after_declaration_word = DECLARATION_WORDS.contains(text);
                self.used.insert(text);
                self.text += text;
            }
            Term::Prose => {
                self.spoiled |= rule == "NEWLINE" && self.strings > 0;
                self.after_declaration_word = false;
                self.text += &match rule {
                    "NAME" => format!("n{}", self.text.len()),
                    "NEWLINE" => "\n".into(),
                    _ => ["a", " ", "#", "}", "é", "'"].choose(&mut self.random).unwrap().to_string(),
                };
            }
            Term::Rule(name) => {
                self.used.insert(name);
                self.strings += u32::from(*name == "STRING");
                self.write(&self.rules[name], name);
                self.strings -= u32::from(*name == "STRING");
            }
            Term::Choice(alternatives) => {
                let free = alternatives.len() > 1 && (is_token(rule) || self.dares(chance));
                for term in &alternatives[if free { self.random.random_range(0..alternatives.len()) } else { 0 }] {
                    self.write(term, rule);
                    self.text += if is_token(rule) { "" } else { " " };
                }
            }
            Term::Optional(term) if self.dares(chance) => self.write(term, rule),
            Term::Optional(_) => {}
            Term::Repeated(term) => {
                while self.dares(chance) {
                    self.write(term, rule);
                }
            }
        }
    }
}

#[test]
fn the_parser_accepts_the_sentences_of_the_grammar() {
    let rules = rules();
    let mut covered = BTreeSet::from(["script"]);
    for seed in 0..20_000 {
        let mut writer = Writer {
            rules: &rules,
            random: StdRng::seed_from_u64(seed),
            text: String::new(),
            freedom: 60,
            spoiled: false,
            after_declaration_word: false,
            strings: 0,
            used: BTreeSet::new(),
        };
        writer.write(&rules["script"], "script");
        if writer.spoiled {
            continue;
        }
        // A grammar cannot rule out a repeated option, or an exponent that overflows.
        let mut refusals = parse(0, &writer.text).err().unwrap_or_default();
        refusals.retain(|fault| !fault.message.ends_with("given twice") && !fault.message.ends_with("too large"));
        assert_eq!(refusals, [], "{}", writer.text);
        assert!(faults(&writer.text).iter().all(|fault| fault.span.is_some()), "{}", writer.text);
        covered.append(&mut writer.used);
    }
    let everything = rules.keys().copied().chain(rules.values().flat_map(literals));
    assert_eq!(everything.filter(|item| !covered.contains(item)).collect::<Vec<_>>(), [""; 0]);
}

//! Writes a random, well-formed program from the templates of [`crate::grammar`].

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::grammar::{
    COMPOUND_STATEMENTS, MIXTURES, NETWORK, NETWORK_STATEMENTS, RARE_STATEMENTS, SIMPLE_STATEMENTS, TOP_STATEMENTS,
    VARIABLES, templates,
};

/// How deep phrases nest in a statement, and blocks in a program.
const PHRASE_DEPTH: u32 = 2;
const BLOCK_DEPTH: u32 = 3;
/// One program in this many is large. Many small ones find more in the same time, but some faults need room.
const LARGE: u32 = 2000;

/// How much a program may hold.
struct Size {
    /// The templates after which phrases, and then statements, are kept simple.
    templates: u32,
    /// The most variables and statements that a list of them has.
    list: u32,
    /// The rounds or cells of a statement at the top.
    counts: &'static [u32],
}

const USUAL: Size = Size { templates: 66, list: 2, counts: &[4, 4, 4, 5, 6, 7] };
const ROOMY: Size = Size { templates: 300, list: 4, counts: &[9, 21, 35, 70] };

#[derive(Clone)]
struct Variable {
    name: String,
    sort: char,
    fixed: bool,
}

/// Where a phrase stands.
#[derive(Clone, Copy, Default)]
struct Context {
    /// The variables before this one belong to the code around a function or a cell.
    fence: usize,
    in_loop: bool,
    in_function: bool,
    phrases: u32,
    blocks: u32,
}

struct Writer {
    random: Xoshiro256PlusPlus,
    variables: Vec<Variable>,
    named: usize,
    size: Size,
    /// The templates used so far, with more for those that run more often.
    spent: u32,
    has_networks: bool,
}

/// A program whose last value lists its variables.
pub fn program(seed: u64) -> String {
    let (mut writer, top) = (Writer::new(seed), Context::default());
    writer.has_networks = writer.random.random_ratio(1, 4);
    let declarations = if writer.has_networks { NETWORK } else { &NETWORK[..1] };
    let mut text: String = declarations.iter().map(|choices| writer.one_of(choices, top) + "\n").collect();
    text += &writer.declarations(writer.size.list, Context { phrases: PHRASE_DEPTH, ..top });
    writer.spent = 0;
    while writer.spent < writer.size.templates / 2 {
        text += &(writer.one_of(TOP_STATEMENTS, top) + "\n");
    }
    text += &format!("[{}]\n", writer.results(0).join(", "));
    writer.finish(seed, &text)
}

/// A few cells that put values of any sorts through one operation.
pub fn mixture(seed: u64) -> String {
    let (mut writer, plain) =
        (Writer::new(seed), Context { phrases: PHRASE_DEPTH, blocks: BLOCK_DEPTH, ..Default::default() });
    let variables = [
        "let ~v = draw(normal(), #)",
        "let ~k = draw(bernoulli(0.6), #)",
        "let ~m = draw(normal(), #, #)",
        "let ~n = draw(normal())",
    ];
    let variables: String = variables.iter().map(|line| writer.one_of(&[line], plain) + "\n").collect();
    let mixture = writer.one_of(MIXTURES, plain);
    writer.finish(seed, &format!("replicate 6 {{\n{variables}[{mixture}, none]\n}}\n"))
}

impl Writer {
    fn new(seed: u64) -> Writer {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let size = if random.random_ratio(1, LARGE) { ROOMY } else { USUAL };
        Writer { random, variables: vec![], named: 0, size, spent: 0, has_networks: false }
    }

    fn finish(mut self, seed: u64, text: &str) -> String {
        let lengths =
            if self.random.random_ratio(1, 100) { &[17, 35][..] } else { &[1, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 5, 5, 9] };
        let length = lengths.choose(&mut self.random).unwrap().to_string();
        let count = self.size.counts.choose(&mut self.random).unwrap().to_string();
        format!("seed {seed}\nlet names = names_for(#)\n{text}").replace('#', &length).replace('`', &count)
    }

    fn visible(&self, sort: char, from: usize, to_assign: bool) -> Vec<String> {
        let suits = |variable: &&Variable| variable.sort == sort && !(to_assign && variable.fixed);
        self.variables[from..].iter().filter(suits).map(|variable| variable.name.clone()).collect()
    }

    fn variable(&mut self, mark: char, sort: char, context: Context) -> Option<String> {
        let names = if mark == '&' { self.visible(sort, context.fence, true) } else { self.visible(sort, 0, false) };
        names.choose(&mut self.random).cloned()
    }

    /// Expressions that show all that the variables from this one on hold.
    fn results(&self, from: usize) -> Vec<String> {
        let shown = |Variable { name, sort, .. }: &Variable| match sort {
            'f' => format!("{name}(0.5)"),
            'w' => format!("concat({name}.b.out, {name}.h.out, flatten({name}.lower.w), flatten({name}.upper.w))"),
            _ => name.clone(),
        };
        self.variables[from..].iter().map(shown).collect()
    }

    fn fresh(&mut self, sort: char, fixed: bool) -> Variable {
        self.named += 1;
        Variable { name: format!("{}{}", if sort.is_numeric() { 'z' } else { sort }, self.named), sort, fixed }
    }

    fn is_full(&self) -> bool {
        self.spent >= self.size.templates
    }

    fn one_of(&mut self, choices: &[&str], context: Context) -> String {
        let attempt = |_| choices.choose(&mut self.random).and_then(|template| self.expand(template, context));
        (0..100).find_map(attempt).unwrap_or_default()
    }

    /// `None` if the template needs a variable that there is not, or would nest too deep.
    fn expand(&mut self, template: &str, context: Context) -> Option<String> {
        let has_block = ["$S", "$L", "$V", "$F", "$C", "$R"].iter().any(|block| template.contains(block));
        if has_block && context.blocks > 0 && (context.blocks >= BLOCK_DEPTH || self.is_full()) {
            return None;
        }
        self.spent += context.blocks.max(1);
        let own = template.split_once('|').map(|(_, rest)| self.fresh(rest.as_bytes()[0].into(), true));
        let (mut text, mut declared, mut chosen) = (String::new(), None, None::<String>);
        let mut characters = template.chars();
        while let Some(mark) = characters.next() {
            if !"$?&~|".contains(mark) {
                text.push(mark);
                continue;
            }
            let sort = characters.next()?;
            text += &match mark {
                '|' => own.as_ref()?.name.clone(),
                '~' => declared.insert(self.fresh(sort, false)).name.clone(),
                '$' if !sort.is_uppercase() => self.phrase(sort, context),
                '$' => self.scoped(sort, own.clone(), context),
                // A template that names a variable twice means the same one.
                _ if chosen.is_some() => chosen.clone()?,
                _ => chosen.insert(self.variable(mark, sort, context)?).clone(),
            };
        }
        self.variables.extend(declared);
        Some(text)
    }

    fn phrase(&mut self, sort: char, context: Context) -> String {
        let (simple, compound) = templates(sort);
        let deeper = Context { phrases: context.phrases + u32::from(!compound.is_empty()), ..context };
        if !compound.is_empty()
            && context.phrases < PHRASE_DEPTH
            && self.random.random_ratio(if self.is_full() { 1 } else { 4 }, 8)
        {
            let phrase = self.one_of(compound, deeper);
            if !phrase.is_empty() {
                return phrase;
            }
        }
        let variable = self.variable('?', sort, context).filter(|_| self.random.random_ratio(3, 4));
        variable.unwrap_or_else(|| self.one_of(simple, deeper))
    }

    /// A phrase that sees its template's own variable.
    fn scoped(&mut self, sort: char, own: Option<Variable>, context: Context) -> String {
        let outer = self.variables.len();
        self.variables.extend(own);
        let inside = Context { phrases: context.phrases.min(1), blocks: context.blocks + 1, ..context };
        let apart = Context { fence: outer, in_loop: false, in_function: sort == 'F', ..inside };
        let text = match sort {
            // A number and a boolean.
            'N' => self.phrase('n', Context { phrases: context.phrases, ..apart }),
            'B' => self.phrase('b', Context { phrases: context.phrases, ..apart }),
            // Statements: of a branch, of a loop, and before a number.
            'S' => format!("{{\n{}}}", self.statements(inside)),
            'L' => format!("{{\n{}}}", self.statements(Context { in_loop: true, ..inside })),
            'V' => format!("{{\n{}{}\n}}", self.statements(inside), self.phrase('n', inside)),
            // The body of a function or a cell that gives a number, and that of a cell that gives anything.
            'F' | 'C' => {
                let body = self.declarations(self.size.list / 2, apart) + &self.statements(apart);
                format!("{{\n{body}{}\n}}", self.one_of(&["&n", "(&n + $n)", "$n"], apart))
            }
            _ => {
                let body = self.declarations(self.size.list, apart) + &self.statement(apart) + &self.statements(apart);
                format!("{{\n{body}{}\n}}", self.cell_result(apart))
            }
        };
        self.variables.truncate(outer);
        text
    }

    fn cell_result(&mut self, context: Context) -> String {
        if self.random.random_ratio(1, 4) {
            return self.phrase('y', context);
        }
        // Leaving some out makes dead code.
        let mut results = self.results(context.fence);
        results.retain(|_| self.random.random_ratio(4, 5));
        results.extend(self.variable('?', 'w', context).map(|net| format!("{net}.b.out")));
        let fields = results.iter().enumerate().map(|(i, result)| format!(", c{i}: {result}"));
        format!("{{ c: {}{} }}", self.phrase('n', context), fields.collect::<String>())
    }

    /// One of them is a number, so that the statements after them always have something to assign to.
    fn declarations(&mut self, count: u32, context: Context) -> String {
        let number = self.one_of(&["let ~n = draw(normal())\n"], context);
        let declare = |_| {
            let sort = char::from(*VARIABLES.as_bytes().choose(&mut self.random).unwrap());
            self.one_of(&[&format!("let ~{sort} = ${sort}")], Context { phrases: context.phrases.max(1), ..context })
                + "\n"
        };
        number + &(0..count).map(declare).collect::<String>()
    }

    fn statements(&mut self, context: Context) -> String {
        (0..self.random.random_range(1..=self.size.list)).map(|_| self.statement(context)).collect()
    }

    fn statement(&mut self, context: Context) -> String {
        let choices: &[&str] = match self.random.random_range(0..100) {
            0..2 => RARE_STATEMENTS,
            2..12 => return self.declarations(1, context),
            12..28 if context.in_loop => &["if $b { break }", "if $b { continue }", "if $b { &n += 1; break }"],
            12..36 if context.in_function => &["if $b { return $n }"],
            30..55 if context.blocks < BLOCK_DEPTH && !self.is_full() => COMPOUND_STATEMENTS,
            50..90 if self.has_networks => NETWORK_STATEMENTS,
            _ => SIMPLE_STATEMENTS,
        };
        self.one_of(choices, context) + "\n"
    }
}

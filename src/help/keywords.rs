//! Help on the words of the language itself.

use super::Entry;

/// Each word, its form, its text and its example.
const WORDS: &[[&str; 4]] = &[
    [
        "let",
        "let NAME = VALUE",
        "Declares a name. `=`, `+=`, `-=`, `*=` and `/=` change it later.",
        "let x = 1\nx += 2\nx # 3",
    ],
    [
        "param",
        "param NAME = VALUE",
        "A `let` that `--set NAME=EXPR` overrides from the command line.",
        "param epochs = 30\nepochs # 30",
    ],
    [
        "fn",
        "fn NAME(x, y = DEFAULT) { ... }",
        "Declares a function, which gives its last value, or that of a `return`. `fn(x) => VALUE` is one without a name.",
        "fn scaled(x, by = 2) { by * x }\nscaled(4, by: 10) # 40",
    ],
    [
        "if",
        "if CONDITION { ... } else { ... }",
        "Gives the value of the branch that runs. The condition is one boolean; `where` chooses element by element.",
        "if 2 > 1 { \"more\" } else { \"less\" } # \"more\"",
    ],
    [
        "for",
        "for NAME in ITEMS { ... }",
        "Runs its body once a row, in order; `break` and `continue` cut that short. In brackets, it builds an array.",
        "[x ^ 2 for x in 1..5 if x != 3] # [1, 4, 16, 25]",
    ],
    [
        "while",
        "while CONDITION { ... }",
        "Runs its body for as long as the condition holds.",
        "let x = 1\nwhile x < 100 { x *= 2 }\nx # 128",
    ],
    [
        "with",
        "VALUE with { FIELD: VALUE }",
        "A changed copy of a record or semiring, or a table with that column set or added.",
        "{ a: 1, b: 2 } with { a: 3 } # { a: 3, b: 2 }",
    ],
    [
        "use",
        "use MODULE, use \"FILE\"",
        "Brings in the names of a library module, or of a file relative to the script. The script's own names win.",
        "use race\nlen(letters) # 8",
    ],
    [
        "seed",
        "seed N",
        "Fixes all randomness from this line on. `--seed` overrides it.",
        "seed 1\nlet a = draw(normal())\nseed 1\ndraw(normal()) == a # true",
    ],
    [
        "replicate",
        "replicate N { ... }",
        "Runs its body N times in parallel, each with its own random stream and its own copy of every network.\nRecords become the rows of a table, and numbers an array.",
        "len(replicate 100 { draw(normal()) }) # 100",
    ],
    [
        "sweep",
        "sweep A in XS, B in YS { ... }",
        "As `replicate`, once for each combination of levels, the last factor fastest. Gives a table.",
        "(sweep a in 1..2, b in [10, 20] { { total: a + b } }).total # [11, 21, 12, 22]",
    ],
    [
        "semiring",
        "semiring NAME { join: F, aggregate: F, on: X, off: X, prefer: max }",
        "The two operators of a network. `join` combines a signal with a weight, and `aggregate` a unit's joined signals.\n`on` and `off` code a present and an absent feature. `prefer` says which output wins.",
        "semiring widest { join: min, aggregate: max, on: inf, off: 0 }\ninner([3, 9], [5, 4], widest) # 4",
    ],
    [
        "patterns",
        "patterns NAME { PATTERN: INPUT UNITS -> TARGET UNITS }",
        "Stimuli, one a line, each with the units that are present. Its fields are `input`, `target`, `inputs`, `outputs` and `names`.",
        "patterns letters {\n  n: left    -> n\n  h: left up -> h\n}\nletters.inputs # [\"left\", \"up\"]",
    ],
    [
        "network",
        "network NAME(PARAMETERS) over SEMIRING { ... }",
        "Declares a kind of network, which `NAME()` builds. Its lines are `input`, `layer`, `output`, `connect`, `control`, `module` and `report`.",
        "network adder { input a: 2; output b: 1; connect a -> b { init: 1 } }\nlet net = adder()\npresent(net, [3, 4])\nnet.b.out # [7]",
    ],
    [
        "layer",
        "layer NAME: UNITS over SEMIRING { OPTIONS }",
        "Declares a layer in a network, as `input` and `output` do. UNITS is a count or a list of names.\nThe options are `activation`, `rest`, `gain` and `noise`.",
        "network resting { layer h: 2 { rest: 0.1 } }\nresting().h.out # [0.1, 0.1]",
    ],
    [
        "connect",
        "connect NAME: FROM -> TO { OPTIONS }",
        "Declares a connection in a network. The name is optional, and FROM may be `bias`.\nThe options are `init`, `learn`, `mask`, `share`, `copies`, `gain` and `noise`.",
        "network pair { input a: 2; output b: 1; connect link: a -> b { init: 0.5 } }\npair().link.w # [[0.5], [0.5]]",
    ],
    [
        "control",
        "control NAME = VALUE",
        "In a network, a value that can be set while it runs. Options that mention it follow it.",
        "network tuned { control attention = 1; input a: 1 { gain: attention } }\nlet net = tuned()\nnet.attention = 3\nnet.a.gain # 3",
    ],
    [
        "report",
        "report NAME = VALUE",
        "In a network, a field that is computed each time it is read.",
        "network resting { layer h: 2 { rest: 0.5 }; report total = sum(h.out) }\nresting().total # 1",
    ],
    [
        "module",
        "module NAME = NETWORK",
        "Makes a network, or a list of them, part of another. A connection to it reaches its input layer, and one from it leaves its output layer.",
        "network part { output b: 3 }\nnetwork whole { module left = part() }\nlen(whole().left.b.out) # 3",
    ],
    [
        "rule",
        "rule NAME(PARAMETERS) for LINK: PRE -> POST { ... }",
        "Declares a learning rule, for a connection's `learn` option. It may change the connection and both layers.\n`state NAME = VALUE` in it declares what each connection keeps from trial to trial.",
        "rule decay(rate) for link: pre -> post { link.w *= 1 - rate }\nnetwork pair { input a: 1; output b: 1; connect link: a -> b { init: 8, learn: decay(0.5) } }\nlet net = pair()\nlearn(net)\nnet.link.w # [[4]]",
    ],
];

pub fn entries() -> impl Iterator<Item = Entry> {
    WORDS.iter().map(|word| {
        let [name, signature, about, example] = word.map(String::from);
        Entry { name, signature, about, example, ..Default::default() }
    })
}

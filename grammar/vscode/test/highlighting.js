const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { readFileSync } = require("node:fs");
const path = require("node:path");
const { before, test } = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

const root = path.join(__dirname, "../../..");
let grammar;

before(async () => {
  await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const loadGrammar = async () => require("../syntaxes/netrig.tmLanguage.json");
  const registry = new textmate.Registry({ onigLib: Promise.resolve(oniguruma), loadGrammar });
  grammar = await registry.loadGrammar("source.netrig");
});

/** The innermost scope of the first `word` in `line`. */
function scope(line, word) {
  const at = line.indexOf(word);
  const token = grammar.tokenizeLine(line).tokens.find((token) => token.endIndex > at);
  return token.scopes.at(-1).replace(".netrig", "");
}

test("a word's scope follows its place", () => {
  for (const [line, word, expected] of [
    ["  input cue: 3", "input", "storage.type"],
    ["let x = input", "input", "variable.other"],
    ["output module m = f()", "module", "storage.type"],
    ["network stage {", "stage", "entity.name.type"],
    ["table.replicate", "replicate", "variable.other.property"],
    ["1..n", "n", "variable.other"],
    ["1..5", "..", "keyword.operator"],
    ["x2 + 1e-3", "-", "constant.numeric"],
    ['"a # b"', "#", "string.quoted.double"],
    ['"{mean(x):.2}" # c', "mean", "entity.name.function"],
    ['"{mean(x):.2}" # c', "#", "comment.line.number-sign"],
    ['"\\{x"', "x", "string.quoted.double"],
    ["patterns p { a: not -> b }", "not", "source"],
  ]) {
    assert.equal(scope(line, word), expected, line);
  }
});

test("every reserved word of the grammar is coloured", () => {
  const words = readFileSync(path.join(root, "grammar/netrig.ebnf"), "utf8").match(/Reserved: ([^.]+)/)[1];
  for (const word of words.split(/\s+/)) {
    assert.match(scope(word, word), /^(keyword|storage|constant)/, word);
  }
});

test("each script of the library and the examples closes all that it opens", () => {
  const patterns = ["grammar/*.net", "stdlib/*.net", "examples/*.net"];
  const files = execFileSync("git", ["ls-files", ...patterns], { cwd: root, encoding: "utf8" }).trim().split("\n");
  assert.ok(files.includes("grammar/tour.net"));
  for (const file of files) {
    let state = textmate.INITIAL;
    for (const line of readFileSync(path.join(root, file), "utf8").split("\n")) {
      const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
      assert.ok(!tokens.some((token) => token.scopes.at(-1).startsWith("invalid")), `${file}: ${line}`);
      state = ruleStack;
    }
    assert.equal(state.depth, 1, file);
  }
});

//! Files and figures, used from scripts.

use assert_cmd::cargo::cargo_bin_cmd;
use tempfile::TempDir;

/// Its state is of every sort that a file must hold.
const NETWORKS: &str = r#"
network column(size) {
  control feedback = 0.1
  input hidden: size { activation: fn(net, previous) => tanh(net + feedback * previous) }
  connect back: hidden -> hidden { init: uniform(-0.2, 0.2), gain: feedback }
  output out: size { activation: logistic }
  connect up: hidden -> out { init: uniform(-1, 1), learn: backprop(0.3, momentum: 0.9) }
}
network model(size = 2) {
  input data: ["left", "up"]
  output module upper = column(size)
  connect w: data -> upper { init: uniform(-1, 1), learn: backprop(0.3, momentum: 0.9) }
}
network racer over race {
  input a: 2
  output b: 2
  connect w: a -> b { init: 1 }
}
let examples = pairs([[0, 1], [1, 0]], [[1, 0], [0, 1]])
"#;

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn with(self, name: &str, content: &str) -> Folder {
        std::fs::write(self.0.path().join(name), content).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Runs from another folder, so paths only work if they follow the script.
    fn try_run(&self, code: &str) -> Result<String, String> {
        let script = self.0.path().join("script.net");
        std::fs::write(&script, format!("seed 1\n{NETWORKS}{code}")).unwrap();
        let output = cargo_bin_cmd!("netrig").arg("run").arg(script).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    fn run(&self, code: &str) -> String {
        self.try_run(code).unwrap_or_else(|error| panic!("{error}"))
    }

    fn fails(&self, code: &str, expected: &str) {
        let error = self.try_run(code).expect_err(code);
        assert!(error.contains(expected), "{code}\n{error}");
    }
}

#[test]
fn tables_and_missing_values() {
    let folder = Folder::new().with("a.csv", "word;rt;ok\r\nred;0,5;True\r\n;0,75;False\r\nblue;-999;True\r\n");
    folder.run(
        r#"let t = read_table("a.csv", missing: [-999])
        assert(is_missing(t.rt) == [false, false, true] and is_missing(t.word) == [false, true, false])
        assert(drop_missing(t).word == ["red"] and mean(drop_missing(t, "rt").rt) == 0.625)
        assert(len(t[t.ok]) == 2 and drop_missing(t.rt) == [0.5, 0.75])
        let halves = replicate 200 { is_missing(where(draw(bernoulli(0.5)), 0 / 0, 1)) }
        assert(any(halves) and not all(halves))"#,
    );
}

#[test]
fn a_stray_cell_is_named_wherever_its_column_is_used_as_numbers() {
    let folder = Folder::new().with("a.csv", "n,rt\n1,0.5\n2,0.6s\n3,0.7\n");
    assert_eq!(folder.run(r#"print(sum(read_table("a.csv").n))"#), "6\n");
    for usage in [
        "mean(t.rt)",
        "t.rt * 2",
        "t.rt > 1",
        "t.rt == 0.5",
        "mean(t[t.n > 1].rt)",
        r#"plot(t, "n", "rt")"#,
        r#"plot(t, "rt", "n")"#,
    ] {
        folder.fails(&format!("let t = read_table(\"a.csv\")\nprint({usage})"), "\"0.6s\", on line 3");
    }
}

#[test]
fn na_in_json_is_a_label_among_labels() {
    Folder::new().with("r.json", r#"[{"rt": 0.5}, {"rt": "NA"}]"#).run(
        r#"save(table({ region: ["EU", "NA", "inf"] }), "a.json")
        assert(read_table("a.json").region == ["EU", "NA", "inf"])
        assert(is_missing(read_table("r.json").rt) == [false, true])"#,
    );
}

#[test]
fn names_with_separators_and_quotes_come_back() {
    Folder::new().run(
        r#"for names in [["a;b", "c;d\"", "e;f"], ["mean rt"]] {
          save(table(record(names, [[] for name in names])), "a.csv")
          assert(keys(read_table("a.csv")) == names)
        }"#,
    );
}

#[test]
fn saved_tables_spread_vectors_and_keep_labels() {
    let folder = Folder::new();
    folder.run(
        r#"save(table({ name: ["=1+1", "<b>&"], out: [[1, inf], [0.1, 0 / 0]], ok: [true, false] }), "new/a.csv")
        assert(read_table("new/a.csv").name == ["=1+1", "<b>&"])
        let net = model(); net.w.w = [[1, 2], [3, 4]]; save(net.w.w, "w.tsv")"#,
    );
    assert_eq!(folder.read("new/a.csv"), "name,out_1,out_2,ok\n'=1+1,1,Inf,TRUE\n<b>&,0.1,NA,FALSE\n");
    assert_eq!(folder.read("w.tsv"), "row\tcolumn_1\tcolumn_2\nleft\t1\t2\nup\t3\t4\n");
    folder.fails(r#"save(table({ a: [1] }), "a.png")"#, "end the name with .csv");
    folder.fails(r#"print(read_table("w.tsb"))"#, "a table must be");
    folder.fails(r#"print(read_table("ww.tsv"))"#, "did you mean `w.tsv`?");
}

#[test]
fn patterns_of_ones_and_zeros_serve_any_semiring() {
    Folder::new().with("a.ex", "name: n I: 1 0 T: 1 0;").run(
        r#"let net = racer()
        present(net, read_patterns("a.ex").input["n"]); assert(net.a.out == [0, inf])
        present(net, read_patterns("a.ex", numbers: true).input["n"]); assert(net.a.out == [1, 0])"#,
    );
}

#[test]
fn a_reloaded_network_goes_on_learning_with_the_same_bits() {
    let folder = Folder::new();
    let more =
        |name| format!("\nseed 2\ntrain(net, examples, epochs: 7, steps: 3, reset: false)\nsave(net, \"{name}\")");
    let first = r#"let net = model()
        net.upper.feedback = 0.3; net.w.mask = [[true, false], [true, true]]; net.data.gain = [0.5, 2]
        train(net, examples, epochs: 5, steps: 3, reset: false)
        save(net, "half.json")"#;
    folder.run(&(first.to_owned() + &more("kept.json")));
    folder.run(&(r#"let net = load(model(), "half.json")"#.to_owned() + &more("reloaded.json")));
    assert_eq!(folder.read("kept.json"), folder.read("reloaded.json"));
    assert_ne!(folder.read("kept.json"), folder.read("half.json"));
}

#[test]
fn infinities_signed_zeros_and_thresholds_are_kept() {
    Folder::new().run(
        r#"let net = racer(); net.w.w = [[inf, -0], [5e-324, 0.1 + 0.2]]; net.b.k = [1, 2]
        save(net, "a.json")
        let again = load(racer(), "a.json")
        assert(again.w.w == net.w.w); assert(1 / again.w.w[1, 2] == -inf); assert(again.b.k == [1, 2])"#,
    );
}

/// The sample workbook, with these cells below the name `a`, and one shared text.
fn workbook(cells: &str, shared: &str) -> Folder {
    let folder = Folder::new();
    let mut sample = zip::ZipArchive::new(std::fs::File::open("tests/data/two_sheets.xlsx").unwrap()).unwrap();
    let mut book = zip::ZipWriter::new(std::fs::File::create(folder.0.path().join("a.xlsx")).unwrap());
    for name in ["_rels/.rels", "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml"] {
        book.raw_copy_file(sample.by_name(name).unwrap()).unwrap();
    }
    let header = r#"<row><c t="inlineStr"><is><t>a</t></is></c></row>"#;
    for (name, content) in [
        ("xl/worksheets/sheet1.xml", format!("<worksheet><sheetData>{header}{cells}</sheetData></worksheet>")),
        ("xl/sharedStrings.xml", format!("<sst><si><t>{shared}</t></si></sst>")),
    ] {
        book.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut book, content.as_bytes()).unwrap();
    }
    book.finish().unwrap();
    folder
}

#[test]
fn a_workbook_gives_no_false_dates_and_no_endless_text() {
    let read = r#"print(to_json(read_table("a.xlsx", sheet: "trials").a))"#;
    let dates = |days: [f64; 2]| days.map(|day| format!(r#"<row><c s="1"><v>{day}</v></c></row>"#)).concat();
    assert_eq!(workbook(&dates([45352.0, 0.5]), "").run(read), "[\"2024-03-01\",\"12:00:00\"]\n");
    assert_eq!(workbook(&dates([-5.0, 4e9]), "").run(read), "[-5,4000000000]\n");
    let shared = r#"<row><c t="s"><v>0</v></c></row>"#;
    assert_eq!(workbook(shared, "word").run(read), "[\"word\"]\n");
    workbook(&shared.repeat(30_000), &"x".repeat(100_000)).fails(read, "larger than the limit of 2 GiB");
}

const VERSION_1: &str = include_str!("data/network_version_1.json");

#[test]
fn a_version_1_file_loads() {
    Folder::new().with("a.json", VERSION_1).run(
        r#"let net = load(model(), "a.json")
        assert(net.w.w == [[1, 2], [3, -4.5]]); assert(net.upper.feedback == 0.25)
        assert(net.w.mask == [[true, false], [true, true]])"#,
    );
}

#[test]
fn a_file_that_does_not_fit_is_refused() {
    for (content, network, expected) in [
        (&VERSION_1[..VERSION_1.len() / 2], "model()", "it is cut short"),
        (&VERSION_1.replace("\"version\": 1", "\"version\": 2"), "model()", "its format is version 2"),
        (
            &VERSION_1.replace("\"left\"", "\"down\""),
            "model()",
            "in `layer data`, `units` is [\"down\",\"up\"] in the file",
        ),
        (&VERSION_1.replace("[3.0,-4.5]", "[3.0,-4.5],[0.0,0.0]"), "model()", "`w` is 3 x 2 in the file, but 2 x 2"),
        (&VERSION_1.replace("feedback", "leak"), "model()", "has `leak` in the file, but `feedback` in the network"),
        (&VERSION_1.replace("backprop", "hebb"), "model()", "`rule` is \"hebb\" in the file"),
        ("[1, 2]", "model()", "it is not a saved network"),
        (VERSION_1, "model(3)", "`units` is 2 in the file, but 3 in the network"),
        (VERSION_1, "racer()", "has `module upper` in the file"),
    ] {
        Folder::new().with("a.json", content).fails(&format!("load({network}, \"a.json\")"), expected);
    }
}

#[test]
fn a_refused_file_changes_nothing() {
    struct Silent;
    impl netrig::eval::Host for Silent {
        fn print(&self, _: &str) -> std::io::Result<()> {
            Ok(())
        }
    }
    // The fault lies in the last part, after much that fits.
    let (early, late) = VERSION_1.rsplit_once("\"sent\"").unwrap();
    let folder = Folder::new().with("a.json", &format!("{early}\"lost\"{late}"));
    netrig::session::with_stack(|| {
        let mut session = netrig::session::Session::new(Default::default(), std::sync::Arc::new(Silent));
        let mut run = |code: &str| {
            let input =
                netrig::session::Input { folder: folder.0.path().into(), ..netrig::session::Input::text("test", code) };
            session.run(&input).is_ok()
        };
        assert!(run(&format!("{NETWORKS}let net = model(); save(net, \"before.json\")")));
        assert!(!run("load(net, \"a.json\")") && run("save(net, \"after.json\")"));
    });
    assert_eq!(folder.read("before.json"), folder.read("after.json"));
}

#[test]
fn figures_are_shown_and_saved() {
    let folder = Folder::new();
    let shown = folder.run(
        r#"let t = sweep load in 1..3, word in ["<b>&", "=1+1"] { { rt: 400 + 20 * load } }
        let both = overlay([plot(t, "load", "rt", color: "word"), plot(t, "load", "rt", kind: "point")], y_label: "ms")
        save(both, "a.svg"); save(both, "a.png"); show(both)
        let net = model(); net.w.w = [[1, -1], [0, 0.5]]
        show(bubbles(net.w.w)); show(diagram(net)); save(diagram(net), "net.svg")"#,
    );
    insta::assert_snapshot!(shown);
    assert!(
        folder.read("a.svg").contains(">&lt;b&gt;&amp;</text>") && folder.read("net.svg").contains(">upper</text>")
    );
    assert!(std::fs::read(folder.0.path().join("a.png")).unwrap().starts_with(b"\x89PNG"));
    for (call, expected) in [
        (r#"plot(t, x: "lood", y: "rt")"#, "did you mean `load`?"),
        (r#"plot(t, x: t.load, y: "rt")"#, "a column's name, in quotes"),
        (r#"plot(t, x: "load")"#, "needs `y`"),
        (r#"plot(t, "load", "rt", kind: "lines")"#, "did you mean `line`?"),
        (r#"plot(t[t.load > 9], "load", "rt")"#, "the table has no rows"),
        ("overlay([bubbles([1, 2])])", "only figures from `plot`"),
        ("diagram(model().data)", "expected a network"),
        ("t", "expected a figure"),
    ] {
        folder.fails(&format!("let t = table({{ load: 1..2, rt: [3, 4] }})\nshow({call})"), expected);
    }
}

use std::path::{Path, PathBuf};

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::patterns::{Choice, Patterns, read_patterns};
use super::*;

fn with_file<T>(name: &str, content: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    read(&path)
}

/// The table on one line, or the first complaint about it.
fn describe(table: Result<Table>) -> String {
    let column = |(name, column): (ArcStr, Column)| match column {
        Column::Numbers(cells) => Ok(format!("{name}{cells:?}")),
        Column::Booleans(cells) => Ok(format!("{name}{cells:?}")),
        Column::Text { cells, fault: None } => Ok(format!("{name}{cells:?}")),
        Column::Text { fault: Some(fault), .. } => Err(*fault),
    };
    let columns = table.and_then(|table| table.into_iter().map(column).collect::<Result<Vec<_>>>());
    columns.map_or_else(|error| error.message, |columns| columns.join(" "))
}

fn read_with(name: &str, content: impl AsRef<[u8]>, options: ReadOptions) -> String {
    with_file(name, content, |path| describe(read_table(path, &options)).replace(path.to_str().unwrap(), name))
}

fn read(name: &str, content: impl AsRef<[u8]>) -> String {
    read_with(name, content, ReadOptions::default())
}

#[test]
fn one_table_reads_the_same_however_it_was_saved() {
    let expected = r#"word["red", "dark blue"] rt[0.5, NaN] ok[true, false]"#;
    for (name, content) in [
        ("a.csv", "word,rt,ok\nred,0.5,TRUE\ndark blue,NA,FALSE\n"),
        ("a.CSV", "\u{feff}word,rt,ok\r\nred,5e-1,True\r\ndark blue,,False"),
        ("a.csv", "word,rt,ok\rred,.5,true\rdark blue,NaN,false\r"),
        ("a.csv", "word;rt;ok\nred;0,5;TRUE\ndark blue;NA;FALSE\n"),
        ("a.csv", "sep=;\nword;rt;ok\nred;0,5;TRUE\ndark blue;NA;FALSE\n"),
        ("a.csv", "word , rt, ok\n red , 0.5, TRUE\n \"dark blue\", NA, FALSE\n"),
        ("a.csv", "word,rt,ok,\nred,0.5,TRUE,\n\n,,,\n  \ndark blue,NA,FALSE,\n,,,\n"),
        ("a.csv", "Stroop task,,\nExported,2024-03-01,\n,,\nword,rt,ok\nred,0.5,TRUE\ndark blue,NA,FALSE\n"),
        ("a.csv", "# a comment, with, many, commas\nword,rt,ok\nred,0.5,TRUE\ndark blue,NA,FALSE\n"),
        ("a.tsv", "word\trt\tok\nred\t0,5\tTRUE\ndark blue\t\tFALSE\n"),
        ("a.txt", "word   rt  ok\nred    0.5 TRUE\n\"dark blue\" NA FALSE\n"),
        ("a.json", r#"[{"word": "red", "rt": 0.5, "ok": true}, {"word": "dark blue", "ok": false}]"#),
        ("a.json", r#"{"word": ["red", "dark blue"], "rt": [0.5, null], "ok": [true, false]}"#),
        ("a.json", r#"{"word":{"0":"red","1":"dark blue"},"rt":{"1":null,"0":0.5},"ok":{"0":true,"1":false}}"#),
        ("a.json", r#"{"columns": ["word", "rt", "ok"], "data": [["red", 0.5, true], ["dark blue", null, false]]}"#),
    ] {
        assert_eq!(read(name, content), expected, "{content:?}");
    }
    let text = "\u{feff}word\trt\tok\r\nred\t0.5\tTRUE\r\ndark blue\tNA\tFALSE\r\n";
    assert_eq!(read("a.txt", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), expected);
}

#[test]
fn particular_columns() {
    for (name, content, expected) in [
        ("a.csv", ",x\n0,5\n1,6\n", "row[0.0, 1.0] x[5.0, 6.0]"),
        ("a.csv", ",a,b\nx,y,z\n", r#"row["x"] a["y"] b["z"]"#),
        ("a.txt", "\"x\" \"y\"\n\"a\" 5 1\n\"b\" 6 2\n", r#"row["a", "b"] x[5.0, 6.0] y[1.0, 2.0]"#),
        ("a.csv", "id,1,2\na,3,4\n", r#"id["a"] 1[3.0] 2[4.0]"#),
        ("a.csv", "x\n−1.5\nInf\n-inf\n", "x[-1.5, inf, -inf]"),
        ("a.csv", "ok,n\nTRUE,1\nNA,2\n", "ok[1.0, NaN] n[1.0, 2.0]"),
        ("a.csv", "id\n12345678901234567891\n", r#"id["12345678901234567891"]"#),
        ("a.csv", "w\n'tis\n\"a \"\"b\"\",\nc\"\ne\u{301}\n", r#"w["'tis", "a \"b\",\nc", "é"]"#),
        ("a.csv", "key\n01\nleft\nright\n", r#"key["01", "left", "right"]"#),
        ("a.csv", "a;b\n1,250;1.234,5\n", "a[1.25] b[1234.5]"),
        ("a.csv", "a,b\n", "a[] b[]"),
        (
            "a.csv",
            "a,b,,,\n1,2\n3,4,5,x\n6,7\n",
            r#"a[1.0, 3.0, 6.0] b[2.0, 4.0, 7.0] column_3[NaN, 5.0, NaN] column_4["", "x", ""]"#,
        ),
    ] {
        assert_eq!(read(name, content), expected);
    }
}

#[test]
fn a_doubtful_file_names_the_cause() {
    for (content, expected) in [
        (
            "a,rt\r\n1,0.5\r\n\r\n2,0.6s\r\n3,0.7\r\n",
            "`rt` was read as text: \"0.6s\", on line 4 of a.csv, is not a number",
        ),
        ("a,rt\n1,n/a\n2,1\n", "\"n/a\", on line 2"),
        ("a,ok\n1,TRUE\n2,FALSE\n3,yes\n", "\"yes\", on line 4 of a.csv, is neither true nor false"),
        ("a,n\n1,7\n2,\"1,200\"\n", "\"1,200\", on line 3 of a.csv, could be read as two"),
        ("a\tn\n1\t1,200\n", "could be read as two"),
        ("a;n\n0,5;1.200\n", "\"1.200\", on line 2 of a.csv, could be read as two"),
        ("a,b\n1,2\n3\n", "line 3 of a.csv has 1 cell, but the table has 2 columns"),
        ("rt\n0,5\n1,7\n", "line 2 of a.csv has 2 cells, but the table has 1 column"),
        ("a,b\n1,x\n2,\"y\n3,z\n", "a quote on line 3 of a.csv is never closed"),
        ("1,2\n3,4\n", "line 1 of a.csv holds values where the column names should be"),
        ("a,a\n1,2\n", "names two columns \"a\""),
        ("Title,,\nid,1,2\n1,2,3\n", "names too few of the columns"),
        ("\n\n", "it is empty"),
    ] {
        let message = read("a.csv", content);
        assert!(message.contains(expected), "{content:?}: {message}");
    }
    assert!(read("a.csv", b"w\ncaf\xe9\n").contains("not UTF-8"));
    assert!(read("a.json", "[{\"a\": 1}, {\"a\"").contains("cut short"));
    assert!(read("a.json", "{\"a\": [1], \"b\": [1, 2]}").contains("`b` has 2 values, but the first has 1"));
    assert!(read("a.xlsx", "a,b").contains("not a whole .xlsx workbook"));
}

#[test]
fn options_settle_the_doubt() {
    let usual = ReadOptions::default;
    let doubtful = "a,n\n1,\"1,200\"\n";
    assert_eq!(read_with("a.csv", doubtful, ReadOptions { decimal: Some('.'), ..usual() }), "a[1.0] n[1200.0]");
    assert_eq!(read_with("a.csv", doubtful, ReadOptions { decimal: Some(','), ..usual() }), "a[1.0] n[1.2]");
    let header = |header| ReadOptions { header, ..usual() };
    assert_eq!(read_with("a.csv", "1,2\n", header(Header::Absent)), "column_1[1.0] column_2[2.0]");
    assert_eq!(read_with("a.csv", "x,y\n\n1,2\n3,4\n", header(Header::Line(3))), "1[3.0] 2[4.0]");
    let missing = vec!["-999".into(), ".".into()];
    assert_eq!(read_with("a.csv", "x\n-999.0\n.\n2\n", ReadOptions { missing, ..usual() }), "x[NaN, NaN, 2.0]");
}

#[test]
fn workbooks() {
    let path = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/data/two_sheets.xlsx");
    let sheet = |name: Option<&str>| {
        describe(read_table(&path, &ReadOptions { sheet: name.map(Into::into), ..Default::default() }))
    };
    let expected = r#"word["red", "blue"] rt[0.512, NaN] correct[true, false] day["2024-03-01", "2024-03-02"]"#;
    assert_eq!(sheet(Some("trials")), expected);
    assert!(sheet(Some("faulty")).contains("\"#DIV/0!\", on row 3 of sheet `faulty`"));
    assert!(sheet(None).contains("has several sheets: trials, faulty"));
}

#[test]
fn a_file_over_the_limit_is_refused() {
    with_file("a.csv", "", |path| {
        std::fs::File::options().write(true).open(path).unwrap().set_len(disk::MAX_FILE_BYTES + 1).unwrap();
        assert!(describe(read_table(path, &ReadOptions::default())).contains("larger than the limit"));
    });
}

#[test]
fn columns_that_no_row_reaches_take_no_room() {
    let content = format!("a,b{}\n{}", ",".repeat(30_000), "1,2\n".repeat(30_000));
    let table = with_file("a.csv", content, |path| read_table(path, &ReadOptions::default())).unwrap();
    assert_eq!(
        table,
        [("a".into(), Column::Numbers(vec![1.0; 30_000])), ("b".into(), Column::Numbers(vec![2.0; 30_000]))]
    );
}

#[test]
fn saved_tables_come_back_unchanged() {
    const LABELS: [&str; 24] = [
        "=1+1", "<b>&", "-x", "+1", "@a", "'=1", "''=1", "'tis", "'", "007", "1,5", "TRUE", "a,b", "a;b", "a b",
        "a\tb", "a\nb", "\"q\"", " pad ", "é", "#1", "word", "'2", "\t=1",
    ];
    let mut rng = SmallRng::seed_from_u64(1);
    for _ in 0..150 {
        let (rows, width) = (rng.random_range(1..4), rng.random_range(1..4));
        let names: Vec<&str> = LABELS.sample(&mut rng, width).copied().collect();
        let mut column = || match rng.random_range(0..4) {
            0 => Column::Numbers((0..rows).map(|_| f64::from_bits(rng.random())).collect()),
            1 => Column::Numbers(
                (0..rows).map(|_| *[f64::NAN, -f64::INFINITY, -0.0, 3.0, 1.234].choose(&mut rng).unwrap()).collect(),
            ),
            2 => Column::Booleans((0..rows).map(|_| rng.random()).collect()),
            _ => Column::text((0..rows).map(|_| (*LABELS.choose(&mut rng).unwrap()).into()).collect()),
        };
        let table: Table = names.into_iter().map(|name| (name.into(), column())).collect();
        for name in ["a.csv", "a.tsv", "a.json"] {
            with_file(name, "", |path| {
                write_table(&table, path).unwrap();
                let text = std::fs::read_to_string(path).unwrap();
                let mut back = read_table(path, &ReadOptions::default()).unwrap_or_else(|e| panic!("{text}{e:?}"));
                for (_, column) in &mut back {
                    if let Column::Text { fault, .. } = column {
                        *fault = None;
                    }
                }
                assert_eq!(format!("{back:?}"), format!("{table:?}"), "{name}\n{text}");
            });
        }
    }
}

#[test]
fn a_name_is_not_taken_for_a_byte_order_mark() {
    let table = vec![("\u{feff}a".into(), Column::Numbers(vec![1.0]))];
    with_file("a.csv", "", |path| {
        write_table(&table, path).unwrap();
        assert_eq!(read_table(path, &ReadOptions::default()).unwrap(), table);
    });
}

#[test]
fn formulas_are_written_as_text() {
    let table = vec![("=a".into(), Column::text(vec!["=1+1".into()])), ("n".into(), Column::Numbers(vec![-1.0]))];
    with_file("a.csv", "", |path| {
        write_table(&table, path).unwrap();
        assert_eq!(std::fs::read_to_string(path).unwrap(), "'=a,n\n'=1+1,-1\n");
    });
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    with_file("a.csv", "old", |path| {
        let failed = disk::write_whole(path, |out| {
            out.write_all(&[b'x'; 100_000])?;
            assert_eq!(std::fs::read_to_string(path)?, "old", "a process killed here must leave the old file");
            Err(std::io::Error::other("the disk is full"))
        });
        assert!(failed.unwrap_err().message.ends_with("the disk is full"));
        assert_eq!(std::fs::read_to_string(path).unwrap(), "old");
        assert_eq!(std::fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    });
}

fn patterns(name: &str, content: &str, targets: Choice) -> Result<Patterns> {
    with_file(name, content, |path| read_patterns(path, &Choice::Usual, &targets))
}

#[test]
fn every_format_gives_the_same_patterns() {
    for (name, content) in [
        ("a.csv", "name,input_2,input_1,target_1\na,1,0,TRUE\nb,0.5,0.5,FALSE\n"),
        (
            "a.tsv",
            "_H:\t$Name\t%In[2:0,0]<2:2,1>\t%In[2:1,0]\t%Output[1:0]<1:1>\t%Freq\n_D:\ta\t0\t1\t1\t9\n_D:\tb\t.5\t.5\t0\t9\n",
        ),
        ("a.ex", "name: a I: 0 1 T: 1;\nname:{b} freq: 2 I: .5 .5 T: 0;"),
        ("a.ex", "# sparse\nactI: 0.5;\nname: a i: {1} 1 t: 0;\nname: \"b\" i: 0-1 t: ;\n"),
    ] {
        let Patterns { names, input, target } = patterns(name, content, Choice::Usual).unwrap();
        assert_eq!(names.unwrap(), ["a", "b"]);
        assert_eq!((input.units, input.width, input.values), (None, 2, vec![0.0, 1.0, 0.5, 0.5]), "{content}");
        assert_eq!(target.unwrap().values, [1.0, 0.0]);
    }
    let named = patterns("a.csv", "input_left,input_up\n1,0\n", Choice::Usual).unwrap();
    assert_eq!((named.input.units.unwrap(), named.target), (vec!["left".into(), "up".into()], None));
    assert_eq!(patterns("a.ex", "i: 0 t: 1;", Choice::Width(3)).unwrap().target.unwrap().values, [0.0, 1.0, 0.0]);
}

#[test]
fn faulty_patterns_name_the_cause() {
    let layers = "_H:\t%A[1:0]<1:1>\t%B[1:0]<1:1>\n_D:\t0\t1\n";
    assert_eq!(patterns("a.tsv", layers, Choice::Names(vec!["B".into()])).unwrap().target.unwrap().values, [1.0]);
    for (name, content, expected) in [
        ("a.tsv", layers, "which of its layers (A, B) are targets?"),
        ("a.csv", "a,b\n1,2\n", "no column's name starts with `input_`"),
        ("a.csv", "input_a,input_b\n1,\n", "pattern 1 has no value in column `input_b`"),
        ("a.ex", "I: 0 1 T: 1;\nI: 0 T: 1;", "gives 1 of the 2 input values"),
        ("a.ex", "I: 0 T: 1\nI: 1 T: 0;", "is a `;` missing?"),
        ("a.ex", "I: 0 T: 1;\nI: 1", "does not end with `;`"),
        ("a.ex", "2 [0] I: 1 [1] I: 0;", "only examples of one event"),
        ("a.ex", "i: 0-99999999999;", "is not a unit or a range"),
    ] {
        let message = patterns(name, content, Choice::Usual).unwrap_err().message;
        assert!(message.contains(expected), "{content:?}: {message}");
    }
}

//! Any file is read as a table or refused, and a table that was read comes back unchanged when it is saved.
//!
//! An input's first byte chooses the format, and its second the options.
#![no_main]

use std::collections::HashSet;
use std::io::{Cursor, Write};

use netrig::files::{Column, Header, ReadOptions, Table, read_table, write_table};
use netrig_fuzz::{file, pick, promptly, scratch};
use zip::write::SimpleFileOptions;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let &[format, choices, ref content @ ..] = input {
        promptly(|| check(format, choices, content));
    }
});

/// A workbook from names and contents with zero bytes between them. Changes to the archive itself seldom get past
/// its checksums.
fn zipped(parts: &[u8]) -> Vec<u8> {
    let (mut archive, mut parts) = (zip::ZipWriter::new(Cursor::new(vec![])), parts.split(|byte| *byte == 0));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    while let (Some(name), Some(content)) = (parts.next(), parts.next()) {
        if archive.start_file(String::from_utf8_lossy(name), stored).is_ok() {
            archive.write_all(content).unwrap();
        }
    }
    archive.finish().unwrap().into_inner()
}

/// All NaNs are one, and a column's complaint about its file does not count.
fn contents(mut table: Table) -> String {
    for (_, column) in &mut table {
        if let Column::Text { fault, .. } = column {
            *fault = None;
        }
    }
    format!("{table:?}")
}

fn check(mut format: u8, mut choices: u8, content: &[u8]) {
    let format = pick(&mut format, &["a.csv", "a.tsv", "a.txt", "a.json", "a.xlsx", "parts.xlsx"]);
    let path = if format == "parts.xlsx" { file(format, &zipped(content)) } else { file(format, content) };
    let saved = scratch(pick(&mut choices, &["saved.csv", "saved.tsv", "saved.json"]));
    let options = ReadOptions {
        header: pick(&mut choices, &[Header::Find, Header::Absent, Header::Line(2)]),
        decimal: pick(&mut choices, &[None, Some('.'), Some(',')]),
        missing: pick(&mut choices, &[ReadOptions::default().missing, vec!["-999".into(), ".".into()]]),
        sheet: pick(&mut choices, &[Some("trials".into()), None]).filter(|_| format.ends_with("xlsx")),
    };
    let Ok(table) = read_table(&path, &options) else { return };
    let rows = table.first().map_or(0, |(_, column)| column.rows());
    assert!(table.iter().all(|(_, column)| column.rows() == rows), "the columns differ in length");
    assert_eq!(table.iter().map(|(name, _)| name).collect::<HashSet<_>>().len(), table.len(), "a name repeats");
    // JSON's rows are all that holds its names, and a column with no label but the likes of `NA` is numbers.
    let spells_number = |cell: &str| ["", "NA", "NaN", "inf", "-inf", "Inf", "-Inf"].contains(&cell);
    let is_lost =
        |column: &Column| matches!(column, Column::Text { cells, .. } if cells.iter().all(|cell| spells_number(cell)));
    let kept_in_json = rows > 0 && !table.iter().any(|(_, column)| is_lost(column));
    // A table without columns is saved as an empty file, which is refused.
    if !table.is_empty() && (kept_in_json || !saved.ends_with("saved.json")) {
        write_table(&table, &saved).unwrap();
        let text = std::fs::read_to_string(&saved).unwrap();
        let back = read_table(&saved, &ReadOptions::default()).map(contents);
        assert_eq!(back, Ok(contents(table)), "by way of {saved:?}: {text:?}");
    }
}

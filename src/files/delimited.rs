//! Rows of a text file with commas, semicolons, tabs or spaces between the cells.

use std::cmp::Reverse;
use std::io::{BufReader, Read};
use std::path::Path;

use csv::{ErrorKind, ReaderBuilder, StringRecord};

use super::read::{Rows, Visit};
use super::{Result, disk};
use crate::diagnostic::Diagnostic;

/// A last line added to every file. The CSV reader lets an open quote swallow the rest of the file
/// without complaint, and then this line never arrives as a row of its own.
const END: &str = "\n\u{1a}";

pub(super) struct Delimited<'a> {
    path: &'a Path,
    pub separator: u8,
}

impl<'a> Delimited<'a> {
    /// Takes the separator that splits the most rows into equally many cells.
    pub fn open(path: &'a Path) -> Result<Self> {
        let extension = disk::extension(path);
        let mut best = ((0, Reverse(0)), if extension == "csv" { b',' } else { b'\t' });
        for separator in *b"\t;, " {
            if separator == b' ' && (best.0.0 > 0 || extension == "tsv") {
                break;
            }
            // Quotes only pair up under the right separator; a real fault is met again when reading.
            let Ok(sample) = (Delimited { path, separator }).sample() else { continue };
            let alike = |width| sample.iter().filter(|(_, row)| row.len() == width).count();
            let widths = sample.iter().map(|(_, row)| row.len());
            let agreeing = widths.filter(|width| *width > 1).map(alike).max().unwrap_or(0);
            // One column of phrases has spaces too, so those must split the first row and nearly all others.
            let convincing = match separator {
                b' ' => agreeing * 2 > sample.len() && (sample[0].1.len() > 1 || extension != "csv"),
                _ => agreeing >= sample.len().min(2),
            };
            // A wrong separator leaves quotes in the cells that the right one takes away.
            let quotes: usize = sample.iter().map(|(_, row)| row.as_slice().matches('"').count()).sum();
            let score = (agreeing, Reverse(quotes));
            if convincing && score > best.0 {
                best = (score, separator);
            }
        }
        Ok(Delimited { path, separator: best.1 })
    }
}

impl Rows for Delimited<'_> {
    fn each(&self, visit: Visit) -> Result<()> {
        let text = disk::open_text(self.path)?.chain(END.as_bytes());
        let mut reader =
            ReaderBuilder::new().delimiter(self.separator).has_headers(false).flexible(true).from_reader(text);
        let (mut row, mut next) = (StringRecord::new(), StringRecord::new());
        let mut read = |row: &mut StringRecord| {
            reader.read_record(row).map_err(|error| match error.kind() {
                ErrorKind::Utf8 { pos: Some(at), .. } => {
                    disk::not_utf8(self.path).note(format!("the first such text is on {}", self.locate(at.byte())))
                }
                _ => disk::unreadable(self.path, error),
            })
        };
        let place = |row: &StringRecord| row.position().map_or(0, csv::Position::byte);
        read(&mut row)?;
        while read(&mut next)? {
            let at = place(&row);
            if self.separator == b' ' {
                row = row.iter().filter(|cell| !cell.is_empty()).collect();
            }
            if !visit(at, &row)? {
                return Ok(());
            }
            std::mem::swap(&mut row, &mut next);
        }
        if row.as_slice() == &END[1..] {
            return Ok(());
        }
        Err(Diagnostic::new(format!("a quote on {} is never closed", self.locate(place(&row))))
            .help("a cell that starts with \" must end with one; write \"\" for a quote inside it"))
    }

    /// Counted only when needed, and here, because the CSV reader's count misses empty lines and lone CRs.
    fn line(&self, place: u64) -> u64 {
        let Ok(text) = disk::open_text(self.path) else { return 0 };
        let (mut line, mut previous) = (1, 0);
        for (at, byte) in (0..).zip(BufReader::new(text).bytes().map_while(|byte| byte.ok())) {
            match byte {
                b'\n' if previous == b'\r' => {}
                b'\n' | b'\r' => line += 1,
                _ if at >= place => break,
                _ => {}
            }
            previous = byte;
        }
        line
    }

    fn locate(&self, place: u64) -> String {
        format!("line {} of {}", self.line(place), self.path.display())
    }
}

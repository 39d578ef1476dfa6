//! Opening files within a size limit, and writing them whole or not at all.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Result;
use crate::diagnostic::Diagnostic;

/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 2 << 30;

/// The file's extension in lower case, or nothing.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(super) fn unreadable(path: &Path, cause: impl Display) -> Diagnostic {
    Diagnostic::new(format!("cannot read {}: {cause}", path.display()))
}

pub(super) fn too_long(path: &Path) -> Diagnostic {
    unreadable(path, format!("it is larger than the limit of {} GiB", MAX_FILE_BYTES >> 30))
}

pub(super) fn not_utf8(path: &Path) -> Diagnostic {
    unreadable(path, "it is not UTF-8 text").help("save it as UTF-8; in Excel, choose \"CSV UTF-8\"")
}

pub(super) fn open(path: &Path) -> Result<File> {
    let about = fs::metadata(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => not_found(path),
        _ => unreadable(path, error),
    })?;
    if !about.is_file() {
        return Err(unreadable(path, "it is not a file"));
    }
    if about.len() > MAX_FILE_BYTES {
        return Err(too_long(path));
    }
    File::open(path).map_err(|error| unreadable(path, error))
}

/// Tells whether a file's content has changed.
pub fn digest(path: &Path) -> Result<u128> {
    let mut digest = xxhash_rust::xxh3::Xxh3::new();
    io::copy(&mut open(path)?, &mut digest).map_err(|error| unreadable(path, error))?;
    Ok(digest.digest128())
}

fn not_found(path: &Path) -> Diagnostic {
    let beside = fs::read_dir(path.with_file_name(".")).into_iter().flatten().flatten();
    let names: Vec<_> = beside.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let error = unreadable(path, "there is no such file");
    match crate::diagnostic::closest(&name, names.iter().map(String::as_str)) {
        Some(best) => error.help(format!("did you mean `{best}`?")),
        None => error.help("a path is relative to the script's folder"),
    }
}

/// The file's text, without its byte-order mark.
pub(super) fn open_text(path: &Path) -> Result<impl Read + use<>> {
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(open(path)?))
}

pub(super) fn read_text(path: &Path) -> Result<String> {
    io::read_to_string(open_text(path)?).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData => not_utf8(path),
        _ => unreadable(path, error),
    })
}

pub(super) fn read_json(path: &Path) -> Result<serde_json::Value> {
    serde_json::from_str(&read_text(path)?).map_err(|error| {
        let cause = if error.is_eof() { "it is cut short" } else { "it is not valid JSON" };
        unreadable(path, format!("{cause} ({error})"))
    })
}

/// Replaces the file only once all of the new content is on disk. Missing folders are made.
pub fn write_whole(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let write = || {
        // A rename would replace a link, and would ignore that the old file is protected.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if fs::metadata(&target).is_ok_and(|about| about.permissions().readonly()) {
            return Err(io::Error::other("it is read-only"));
        }
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = BufWriter::new(AtomicWriteFile::open(&target)?);
        content(&mut file)?;
        file.into_inner()?.commit()
    };
    write().map_err(|error| Diagnostic::new(format!("cannot write {}: {error}", path.display())))
}

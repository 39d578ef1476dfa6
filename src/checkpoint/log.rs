//! Files of records that only grow. A record that is cut short or damaged is passed over.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Digest;

const EXTENSION: &str = "cells";
/// What has been written outlasts the process at once, but a loss of power only once it is synced.
const SYNC_INTERVAL: Duration = Duration::from_secs(5);

/// Five little-endian words: the topic's two, the content's length and checksum, and a checksum of those four.
struct Header {
    topic: Digest,
    len: u64,
    checksum: u64,
}

const HEADER: usize = 40;

impl Header {
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [&self.topic.to_le_bytes()[..], &self.len.to_le_bytes(), &self.checksum.to_le_bytes()].concat();
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        bytes
    }

    fn from_bytes(bytes: &[u8; HEADER]) -> Option<Header> {
        let word = |i: usize| u64::from_le_bytes(bytes.as_chunks().0[i]);
        let topic = Digest::from(word(1)) << 64 | Digest::from(word(0));
        (word(4) == xxh3_64(&bytes[..HEADER - 8])).then(|| Header { topic, len: word(2), checksum: word(3) })
    }
}

fn checksum(topic: Digest, content: &[u8]) -> u64 {
    xxh3_64_with_seed(content, topic as u64)
}

/// The file that this process writes, and no other does.
pub struct Writer {
    file: File,
    synced: Instant,
}

impl Writer {
    pub fn create(folder: &Path) -> io::Result<Writer> {
        let file = File::create_new(folder.join(format!("{:016x}.{EXTENSION}", rand::random::<u64>())))?;
        Ok(Writer { file, synced: Instant::now() })
    }

    pub fn append(&mut self, topic: Digest, content: &[u8]) -> io::Result<()> {
        let header = Header { topic, len: content.len() as u64, checksum: checksum(topic, content) };
        self.file.write_all(&header.to_bytes())?;
        self.file.write_all(content)?;
        if self.synced.elapsed() >= SYNC_INTERVAL { self.sync() } else { Ok(()) }
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.file.sync_data()?;
        self.synced = Instant::now();
        Ok(())
    }
}

pub struct Record {
    path: Arc<Path>,
    offset: u64,
    header: Header,
}

impl Record {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `None` if it is damaged.
    pub fn read(&self) -> io::Result<Option<Vec<u8>>> {
        let (mut file, mut content) = (File::open(&self.path)?, Vec::with_capacity(self.header.len as usize));
        file.seek(SeekFrom::Start(self.offset))?;
        file.take(self.header.len).read_to_end(&mut content)?;
        Ok((checksum(self.header.topic, &content) == self.header.checksum).then_some(content))
    }
}

/// The records of a folder, as they were at one moment.
#[derive(Default)]
pub struct Index {
    topics: FxHashMap<Digest, Vec<Record>>,
    /// The files with a header that is not whole.
    pub damaged: Vec<PathBuf>,
}

impl Index {
    pub fn of(folder: &Path) -> io::Result<Index> {
        let mut index = Index::default();
        if folder.try_exists()? {
            for entry in folder.read_dir()? {
                let path = entry?.path();
                if path.extension().is_some_and(|extension| extension == EXTENSION) && path.is_file() {
                    index.add(path.into())?;
                }
            }
        }
        Ok(index)
    }

    pub fn records(&self, topic: Digest) -> &[Record] {
        self.topics.get(&topic).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, path: Arc<Path>) -> io::Result<()> {
        let mut file = BufReader::new(File::open(&path)?);
        let (end, mut offset, mut whole) = (file.get_ref().metadata()?.len(), 0, true);
        while end - offset >= HEADER as u64 {
            let mut bytes = [0; HEADER];
            file.read_exact(&mut bytes)?;
            let Some(header) = Header::from_bytes(&bytes) else {
                // The next record may start at any byte.
                (offset, whole) = (offset + 1, false);
                file.seek_relative(1 - HEADER as i64)?;
                continue;
            };
            let start = offset + HEADER as u64;
            // Its writer was killed, or is still at work.
            if header.len > end - start {
                break;
            }
            file.seek_relative(header.len as i64)?;
            offset = start + header.len;
            self.topics.entry(header.topic).or_default().push(Record { path: path.clone(), offset: start, header });
        }
        self.damaged.extend((!whole).then(|| path.to_path_buf()));
        Ok(())
    }
}

#[test]
fn damage_anywhere_costs_one_record_and_a_cut_only_what_follows() {
    let folder = tempfile::tempdir().unwrap();
    let contents: [&[u8]; 3] = [b"first", b"the second", b"3"];
    let mut writer = Writer::create(folder.path()).unwrap();
    contents.iter().for_each(|content| writer.append(7, content).unwrap());
    let path = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let whole = std::fs::read(&path).unwrap();
    let found = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        let index = Index::of(folder.path()).unwrap();
        index.records(7).iter().filter_map(|record| record.read().unwrap()).collect::<Vec<_>>()
    };
    for at in 0..whole.len() {
        let hit = [45, 95].partition_point(|end| *end <= at);
        assert_eq!(found(&whole[..at]), contents[..hit]);
        for bit in 0..8 {
            let mut flipped = whole.clone();
            flipped[at] ^= 1 << bit;
            assert_eq!(found(&flipped), [&contents[..hit], &contents[hit + 1..]].concat());
        }
    }
}

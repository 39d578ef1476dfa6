//! Stores the finished cells of experiments, so that a later run, or another machine, need not compute them.
//!
//! A run that resumes starts from the top, and computes everything but the stored cells. That is right because a
//! run is determined by its program, scripts, seed and the files that it reads, and cells are stored under a
//! digest of those. Nothing is ever changed or removed, and each file has one writer, so there are no locks.
//!
//! ```text
//! DIR/netrig-checkpoint/
//!   folder.json        the format's version, and the seed of runs that choose none
//!   DIGEST/            one for each program, script, setting and seed
//!     run.json         what the digest is of, to say why another run differs
//!     RANDOM.cells     what one process computed
//! ```

mod journal;
mod lineage;
mod log;
mod piece;
mod trail;
mod values;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
pub(crate) use journal::{Experiment, Journal};
pub(crate) use lineage::{Lineage, Origin};
pub(crate) use piece::{Results, Single, Spoken};
pub(crate) use trail::{Access, Files, Trail};

/// The version of all that is stored.
const FORMAT: u32 = 1;
const OWN_FOLDER: &str = "netrig-checkpoint";
const HEADING: &str = "folder.json";
/// The most shares of one experiment.
pub const MAX_SHARDS: usize = 1_000_000;

type Digest = u128;
type Result<T> = std::result::Result<T, Diagnostic>;

/// A folder that keeps finished cells. Give it to a session in its [`Options`](crate::eval::Options).
#[derive(Clone, Debug)]
pub struct Checkpoint {
    folder: PathBuf,
    seed: u64,
    /// Computes only this share of the first unfinished experiment, and stops.
    pub shard: Option<Shard>,
    /// About how long a thread works before it stores what it has finished.
    pub interval: Duration,
    /// What computes the cells. Those of another program are never used.
    pub program: String,
}

#[derive(Serialize, Deserialize)]
struct Heading {
    format: u32,
    #[serde(default)]
    seed: u64,
}

impl Checkpoint {
    /// Makes the folder if it is missing. All who open one folder get one seed, also if they start at once.
    pub fn open(folder: impl AsRef<Path>) -> Result<Checkpoint> {
        let folder = folder.as_ref().join(OWN_FOLDER);
        let unusable = |cause: &dyn std::fmt::Display| {
            Diagnostic::new(format!("cannot use the checkpoint {}: {cause}", folder.display()))
        };
        let fresh = Heading { format: FORMAT, seed: rand::random::<u32>().into() };
        publish(&folder, HEADING, &fresh).map_err(|error| unusable(&error))?;
        let Heading { format, seed } = read_json(&folder.join(HEADING)).map_err(|error| {
            unusable(&format!("its {HEADING} cannot be read ({error})")).help("choose another folder")
        })?;
        if format != FORMAT {
            return Err(unusable(&format!("its format is version {format}, and this netrig reads {FORMAT}")));
        }
        // A host may change its working folder while a session lives.
        let folder = std::path::absolute(&folder).map_err(|error| unusable(&error))?;
        let program = concat!("netrig ", env!("CARGO_PKG_VERSION"), " (build ", env!("NETRIG_BUILD"), ")").into();
        Ok(Checkpoint { folder, seed, shard: None, interval: Duration::from_secs(1), program })
    }

    /// The seed of a run that chooses none.
    pub fn seed(&self) -> u64 {
        self.seed
    }
}

/// Makes a folder that holds one file, unless the folder is there. The first to try wins, and nobody sees it half
/// made: a rename is atomic on a network file system too, and never replaces a folder that holds something.
fn publish(folder: &Path, name: &str, content: &impl Serialize) -> io::Result<()> {
    if folder.join(name).exists() {
        return Ok(());
    }
    let draft = folder.with_file_name(format!(".netrig-{:016x}", rand::random::<u64>()));
    fs::create_dir_all(&draft)?;
    let written = fs::File::create_new(draft.join(name)).and_then(|mut file| {
        file.write_all(&serde_json::to_vec_pretty(content)?)?;
        file.sync_all()
    });
    let result = written.and_then(|()| fs::rename(&draft, folder));
    if result.is_err() {
        // A draft that stays is only clutter.
        let _ = fs::remove_dir_all(&draft);
    }
    if folder.is_dir() { Ok(()) } else { result }
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

fn to_bytes(data: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(data).expect("plain data can be written to memory")
}

fn digest_of(data: &impl Serialize) -> Digest {
    xxhash_rust::xxh3::xxh3_128(&to_bytes(data))
}

/// One of several equal shares of an experiment's cells, written as `I/N` and counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// Whether a cell, of an experiment with so many, is in this share.
    ///
    /// Blocks of cells are dealt out in rounds, so that the costly end of a sweep is shared too. Each round starts at
    /// another shard, or else one would get every cell with some level of the last factor.
    pub(crate) fn holds(self, cell: usize, cells: usize) -> bool {
        const ROUNDS: usize = 256;
        let block = cell / (cells / self.count / ROUNDS).max(1);
        let start = ((block / self.count) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        (block + ((start * self.count as u64) >> 32) as usize) % self.count == self.index - 1
    }
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Shard, String> {
        match text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok())) {
            Some((_, count)) if count > MAX_SHARDS => Err(format!("there are at most {MAX_SHARDS} shards")),
            Some((index, count)) if (1..=count).contains(&index) => Ok(Shard { index, count }),
            _ => Err("write it as I/N, with I from 1 to N".into()),
        }
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

#[test]
fn shards_share_the_cells_evenly_and_by_no_factor() {
    for (count, cells) in [(1, 5), (4, 400), (7, 3), (10, 1000), (3, 100_003)] {
        let shards = || (1..=count).map(|index| Shard { index, count });
        assert!((0..cells).all(|cell| shards().filter(|shard| shard.holds(cell, cells)).count() == 1));
        for shard in shards() {
            let own: Vec<usize> = (0..cells).filter(|cell| shard.holds(*cell, cells)).collect();
            assert!(own.len().abs_diff(cells / count) <= (cells / count / 256).max(1));
            let of_first_level = own.iter().filter(|cell| *cell % count == 0).count();
            assert!(own.len() < 100 || of_first_level.abs_diff(own.len() / count) <= 3 + own.len() / 100);
        }
    }
}

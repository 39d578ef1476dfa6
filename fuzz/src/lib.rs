//! What the fuzz targets share.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use netrig::eval::{Host, Options};
use netrig::session::{Input, Session, with_stack};
use rustix::time::{ClockId, clock_gettime};

/// The processor time that one input may take. libFuzzer's own limit is on the wall clock, which a busy machine stretches.
const PATIENCE: Duration = Duration::from_secs(2);
/// A session keeps every text that it has seen, so it is replaced after this many.
const SESSION_SOURCES: usize = 2000;

pub fn promptly(work: impl FnOnce()) {
    let now = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
    let start = now();
    work();
    let taken = now() - start;
    assert!(taken < PATIENCE, "it takes {taken:?}");
}

/// A path in this process's own folder.
pub fn scratch(name: &str) -> PathBuf {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    FOLDER.path().join(name)
}

pub fn file(name: &str, content: &[u8]) -> PathBuf {
    let path = scratch(name);
    std::fs::write(&path, content).unwrap();
    path
}

pub fn script(text: &str) -> Input {
    Input { folder: scratch(""), ..Input::text("fuzz.net", text) }
}

/// Takes the next choice out of a number.
pub fn pick<T: Clone>(choices: &mut u8, options: &[T]) -> T {
    let chosen = options[usize::from(*choices) % options.len()].clone();
    *choices /= options.len() as u8;
    chosen
}

struct Silent;

impl Host for Silent {
    fn print(&self, _: &str) -> std::io::Result<()> {
        Ok(())
    }
}

/// Lends a session that has run `header`. Making one for each input would take most of the time.
pub fn in_session(header: &str, work: impl FnOnce(&mut Session) + Send) {
    static KEPT: Mutex<Option<Session>> = Mutex::new(None);
    with_stack(|| {
        let mut kept = KEPT.lock().unwrap();
        kept.take_if(|session| session.sources.iter().count() > SESSION_SOURCES);
        let session = kept.get_or_insert_with(|| {
            let options = Options { seed: Some(1), threads: Some(1), ..Default::default() };
            let mut session = Session::new(options, Arc::new(Silent));
            session.run(&script(header)).unwrap();
            session
        });
        promptly(|| work(session));
    });
}

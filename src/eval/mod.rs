//! What each construct means.
//!
//! There is one evaluator. It does no arithmetic: it hands operations to the kernels at once, or
//! records them for the lane machine. While it records, everything but numbers is known. Whatever
//! goes wrong in a recording, the affected cells are run again at once, so a recording need only be
//! right where it succeeds.

mod arithmetic;
mod assign;
mod branch;
mod cache;
mod call;
mod cases;
mod cells;
mod collect;
mod columns;
mod convert;
mod dual;
mod experiment;
mod explain;
mod expr;
mod gather;
mod groups;
mod heap;
mod hot;
mod index;
mod location;
mod loops;
mod loss;
mod operators;
mod order;
mod patterns;
mod ragged;
mod random;
mod recording;
mod reduce;
mod resume;
mod site;
mod statement;
mod table;
mod tasks;
mod template;
mod widen;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

pub use call::{Args, Builtin};
pub use cells::{Cells, MAX_CELLS};
pub use explain::Explanation;
pub use groups::Groups;
pub use index::Subscript;
pub use loss::Loss;
pub use operators::product_shape;
pub use reduce::Per;
pub use table::same_fields;

use crate::diagnostic::{Diagnostic, Span};
use crate::kernels::Stream;
use crate::lanes::graph::Var;
use crate::value::{Form, Part, Record, Value, checked_text};

/// The stack that a thread needs to evaluate anything within the limits.
pub const STACK_SIZE: usize = 256 << 20;

/// The most threads that a session may be asked to use.
pub const MAX_THREADS: usize = 1024;

/// How the interpreter reaches the outside.
pub trait Host: Send + Sync {
    /// Whole lines of results. An error ends the run.
    fn print(&self, text: &str) -> std::io::Result<()>;
    /// The run has drawn from a seed that nobody chose.
    fn report_seed(&self, _seed: u64) {}
    /// A result stands, but should not be taken on trust.
    fn warn(&self, _message: &str) {}
    /// What a checkpoint has done.
    fn note(&self, _message: &str) {}
    /// How far the outermost piece of work has come. `done == total` ends it.
    fn progress(&self, _done: usize, _total: usize) {}
    /// What figures are drawn for.
    fn screen(&self) -> crate::figures::Screen {
        crate::figures::Screen::default()
    }
    /// Takes a figure to show in its own way, or leaves it to be printed as text.
    fn show(&self, _figure: &Arc<crate::figures::Figure>) -> bool {
        false
    }
    /// Polled often: whether to abandon the run.
    fn interrupted(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Overrides `seed` statements.
    pub seed: Option<u64>,
    /// Defaults to the number of cores.
    pub threads: Option<usize>,
    /// Defaults to what suits each program.
    pub lanes: Option<usize>,
    /// Records nothing. Slow; it is the reference for all other settings.
    pub eager: bool,
    /// Records loops from their first round, and shares cells among threads, however little work they are.
    /// It changes no result, and lets short tests reach what long runs do.
    pub keen: bool,
    /// Stores the finished cells of outermost experiments, and uses those that are stored.
    pub checkpoint: Option<crate::checkpoint::Checkpoint>,
}

/// Why evaluation left the straight path.
#[derive(Debug)]
pub enum Unwind {
    Fault(Box<Diagnostic>),
    /// Only while recording.
    Obstacle(Box<Obstacle>),
    Break,
    Continue,
    Return(Value),
    /// Only while recording: every path has jumped elsewhere.
    Diverted,
    Interrupted,
}

/// Something that cannot be recorded.
#[derive(Debug)]
pub struct Obstacle {
    reason: Diagnostic,
    /// Knowing these would remove it.
    needs: Vec<Var>,
    /// It ends the recording, even from a branch that may never be taken.
    fatal: bool,
}

impl From<Diagnostic> for Unwind {
    fn from(diagnostic: Diagnostic) -> Unwind {
        Unwind::Fault(Box::new(diagnostic))
    }
}

impl Unwind {
    pub fn diagnostic_mut(&mut self) -> Option<&mut Diagnostic> {
        match self {
            Unwind::Fault(diagnostic) => Some(diagnostic),
            Unwind::Obstacle(obstacle) => Some(&mut obstacle.reason),
            _ => None,
        }
    }

    /// Sets the place, unless a more exact one is set already.
    #[cold]
    pub fn at(mut self, span: Span) -> Unwind {
        if let Some(diagnostic) = self.diagnostic_mut() {
            diagnostic.span.get_or_insert(span);
        }
        self
    }

    /// Changes the message of a fault, and leaves all else alone.
    pub fn amend(self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Unwind {
        if let Unwind::Fault(diagnostic) = self { change(*diagnostic).into() } else { self }
    }
}

pub type Res<T = Value> = Result<T, Unwind>;

pub fn fail<T>(message: impl Into<String>) -> Res<T> {
    Err(Diagnostic::new(message).into())
}

/// What all the threads of a session share.
struct Shared {
    host: Arc<dyn Host>,
    options: Options,
    threads: usize,
    builtins: Vec<call::Registered>,
    sites: Mutex<FxHashMap<Span, Arc<site::Site>>>,
    /// The semiring of a network that names none: the first that the prelude declares.
    default_semiring: OnceLock<Value>,
    pool: OnceLock<Option<rayon::ThreadPool>>,
    /// The seed is a fresh one that the host has not been told.
    seed_unreported: AtomicBool,
    /// The folder of each source file that has one.
    folders: Mutex<FxHashMap<u32, std::path::PathBuf>>,
}

/// The running function, or script.
#[derive(Clone, Default)]
struct Frame {
    /// Where its slots start on the stack. They run to the top.
    base: usize,
    closure: Value,
    /// In a cell: the slots below this belong to the code outside, as all top-level names do.
    fence: Option<u32>,
}

/// All that a script's statements can change.
#[derive(Clone)]
pub struct Snapshot {
    globals: Value,
    heap: Value,
    stream: Stream,
    seed: u64,
}

pub struct Interpreter {
    shared: Arc<Shared>,
    /// A list. This and `heap` are copied on write, so cells and branches take them whole.
    globals: Value,
    heap: Value,
    stack: Vec<Value>,
    frame: Frame,
    stream: Stream,
    seed: u64,
    recording: Option<Box<recording::Recording>>,
    /// In a cell, what it has printed.
    printed: Option<String>,
    /// Enclosing cells already occupy all the threads.
    saturated: bool,
    /// An enclosing loop or experiment reports progress.
    watched: bool,
    /// In a cell: whether its result is still wanted.
    watch: Option<Arc<order::Watch>>,
    keeper: Option<resume::Keeper>,
    /// It is evaluating a loss.
    isolated: bool,
    /// Why drawing is an error just now, if it is.
    pub(crate) no_draws: Option<&'static str>,
    /// The networks under construction, outermost first.
    pub(crate) building: Vec<Part>,
    calls: usize,
    nesting: usize,
    /// Expressions evaluated: a clock that is the same on every machine.
    ticks: u64,
    next_collection: u64,
    sites: FxHashMap<Span, Arc<site::Site>>,
}

impl Interpreter {
    /// The built-ins become the first globals, in order.
    pub fn new(builtins: impl Iterator<Item = &'static Builtin>, options: Options, host: Arc<dyn Host>) -> Self {
        let builtins: Vec<_> = builtins.map(call::Registered::new).collect();
        let globals = Value::list((0..builtins.len()).map(|i| Value::Builtin(i as u16)).collect());
        let seed = options.seed.or(options.checkpoint.as_ref().map(|checkpoint| checkpoint.seed()));
        let seed = seed.unwrap_or_else(|| rand::random::<u32>().into());
        let shared = Shared {
            host,
            threads: options.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)),
            seed_unreported: AtomicBool::new(options.seed.is_none()),
            options,
            builtins,
            sites: Mutex::default(),
            default_semiring: OnceLock::new(),
            pool: OnceLock::new(),
            folders: Mutex::default(),
        };
        let heap = Record::positional(Form::Heap, vec![]).into();
        Interpreter::resume(Arc::new(shared), Snapshot { globals, heap, stream: first_stream(seed), seed })
    }

    fn resume(shared: Arc<Shared>, Snapshot { globals, heap, stream, seed }: Snapshot) -> Self {
        Interpreter {
            shared,
            globals,
            heap,
            stack: vec![],
            frame: Frame::default(),
            stream,
            seed,
            recording: None,
            printed: None,
            saturated: false,
            watched: false,
            watch: None,
            keeper: None,
            isolated: false,
            no_draws: None,
            building: vec![],
            calls: 0,
            nesting: 0,
            ticks: 0,
            next_collection: 0,
            sites: FxHashMap::default(),
        }
    }

    /// An interpreter that stands as this one does between scripts, and shares nothing that changes.
    pub fn spare(&self, host: Arc<dyn Host>) -> Interpreter {
        let own = &self.shared;
        let mut spare = Interpreter::new(self.builtins().map(|(builtin, _)| builtin), own.options.clone(), host);
        spare.restore(self.snapshot());
        spare.offer_default_semiring(&self.default_semiring());
        spare.shared.seed_unreported.store(own.seed_unreported.load(Ordering::Relaxed), Ordering::Relaxed);
        lock(&spare.shared.folders).clone_from(&lock(&own.folders));
        spare
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot { globals: self.globals.clone(), heap: self.heap.clone(), stream: self.stream, seed: self.seed }
    }

    /// Goes back to a snapshot that was taken between scripts.
    pub fn restore(&mut self, snapshot: Snapshot) {
        *self = Interpreter::resume(self.shared.clone(), snapshot);
    }

    pub fn host(&self) -> &dyn Host {
        &*self.shared.host
    }

    pub fn options(&self) -> &Options {
        &self.shared.options
    }

    pub fn default_semiring(&self) -> Value {
        self.shared.default_semiring.get().cloned().unwrap_or_default()
    }

    pub(crate) fn offer_default_semiring(&self, semiring: &Value) {
        self.shared.default_semiring.get_or_init(|| semiring.clone());
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The value of a top-level name; `None` until its declaration has run.
    pub fn global(&self, index: u32) -> Option<&Value> {
        self.globals.children()?.get(index as usize).filter(|value| value.form() != Some(Form::Heap))
    }

    pub fn set_global(&mut self, index: u32, value: Value) {
        let globals = self.globals.children_mut().expect("the globals are a list");
        if globals.len() <= index as usize {
            // No script can hold a heap, so an empty one marks a name that has no value yet.
            globals.resize(index as usize + 1, Record::positional(Form::Heap, vec![]).into());
        }
        globals[index as usize] = value;
    }

    pub fn set_folder(&self, file: u32, folder: std::path::PathBuf) {
        lock(&self.shared.folders).insert(file, folder);
    }

    /// A path as written at `span`: relative to that script.
    pub fn path_from(&self, span: Span, path: &str) -> std::path::PathBuf {
        lock(&self.shared.folders).get(&span.file).map_or_else(|| path.into(), |folder| folder.join(path))
    }

    /// Writes whole lines of results. Those of cells come out in cell order.
    pub fn print(&mut self, text: &str) -> Res<()> {
        self.outside_recording("it prints")?;
        match &mut self.printed {
            Some(printed) => {
                checked_text(printed.len() + text.len())
                    .map_err(|fault| fault.note("what a cell prints is kept until it ends"))?;
                printed.push_str(text);
            }
            None => self.shared.host.print(text).map_err(output_failure)?,
        }
        Ok(())
    }

    /// Shows a figure. Among what a cell prints, it can only be text.
    pub fn show_figure(&mut self, figure: &Arc<crate::figures::Figure>) -> Res<()> {
        self.outside_recording("it prints")?;
        if self.printed.is_none() && self.host().show(figure) {
            return Ok(());
        }
        self.print(&(self.show(&Value::Figure(figure.clone())) + "\n"))
    }

    /// Changes the options between scripts. The number of threads stays.
    pub fn options_mut(&mut self) -> &mut Options {
        &mut self.shared_mut().options
    }

    /// For a forked process, which has none of its parent's threads: new ones start when they are needed.
    pub fn forget_threads(&mut self) {
        std::mem::forget(self.shared_mut().pool.take());
    }

    fn shared_mut(&mut self) -> &mut Shared {
        Arc::get_mut(&mut self.shared).expect("between scripts, no cell is running")
    }

    /// As the statement `seed`.
    pub fn reseed(&mut self, seed: u64) {
        self.seed = self.shared.options.seed.unwrap_or(seed);
        self.stream = first_stream(self.seed);
        self.shared.seed_unreported.store(false, Ordering::Relaxed);
    }

    fn report_seed(&self) {
        let unreported = &self.shared.seed_unreported;
        if unreported.load(Ordering::Relaxed) && unreported.swap(false, Ordering::Relaxed) {
            self.shared.host.report_seed(self.seed);
        }
    }

    fn must_stop(&self) -> bool {
        self.shared.host.interrupted() || self.watch.as_ref().is_some_and(|watch| watch.says_stop())
    }

    pub fn check_interrupt(&self) -> Res<()> {
        if self.must_stop() { Err(Unwind::Interrupted) } else { Ok(()) }
    }

    /// For a loop whose rounds take nanoseconds.
    fn check_interrupt_at(&self, round: usize) -> Res<()> {
        if round.is_multiple_of(1 << 16) { self.check_interrupt() } else { Ok(()) }
    }
}

/// `seeded` derives its streams from the seed and any number but this one.
fn first_stream(seed: u64) -> Stream {
    Stream::derive(seed, f64::from_bits(u64::MAX))
}

/// A reader that has gone away ends the run quietly.
fn output_failure(error: std::io::Error) -> Unwind {
    match error.kind() {
        std::io::ErrorKind::BrokenPipe => Unwind::Interrupted,
        _ => Diagnostic::new(format!("the results cannot be written: {error}")).into(),
    }
}

/// What these locks guard stays usable whatever happened to an earlier holder.
fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

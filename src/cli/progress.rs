//! The progress bar. Workers only store two numbers; a thread of its own draws them.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use super::terminal::room;

/// Work that ends sooner gets no bar.
const PATIENCE: Duration = Duration::from_secs(1);
const FRAME: Duration = Duration::from_millis(100);
const WIDEST: usize = 30;
const ERASE: &[u8] = b"\r\x1b[K";

static DONE: AtomicUsize = AtomicUsize::new(0);
/// 0 while no work is under way.
static TOTAL: AtomicUsize = AtomicUsize::new(0);
static BAR: Mutex<Bar> = Mutex::new(Bar { since: None, shown: false });

pub struct Bar {
    since: Option<Instant>,
    shown: bool,
}

fn lock() -> MutexGuard<'static, Bar> {
    BAR.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes the bar off the screen, and keeps it off while the guard lives.
pub fn hide() -> MutexGuard<'static, Bar> {
    let mut bar = lock();
    if std::mem::take(&mut bar.shown) {
        let _ = std::io::stderr().write_all(ERASE);
    }
    bar
}

pub fn report(done: usize, total: usize) {
    if done >= total {
        let mut bar = hide();
        TOTAL.store(0, Relaxed);
        bar.since = None;
        return;
    }
    DONE.store(done, Relaxed);
    TOTAL.store(total, Relaxed);
    static PAINTER: Once = Once::new();
    // Without this thread there is no bar, and no other harm.
    PAINTER.call_once(|| drop(std::thread::Builder::new().spawn(paint)));
}

fn paint() {
    loop {
        let mut bar = lock();
        if let total @ 1.. = TOTAL.load(Relaxed)
            && let elapsed = bar.since.get_or_insert_with(Instant::now).elapsed()
            && elapsed >= PATIENCE
        {
            let text = picture(DONE.load(Relaxed).min(total), total, elapsed, room(std::io::stderr()).columns);
            bar.shown = std::io::stderr().write_all(format!("\r{text}\x1b[K").as_bytes()).is_ok();
        }
        drop(bar);
        std::thread::sleep(FRAME);
    }
}

/// It is narrower than the terminal, since a line that wraps cannot be erased.
fn picture(done: usize, total: usize, elapsed: Duration, columns: usize) -> String {
    let (share, seconds) = (done as f64 / total as f64, elapsed.as_secs_f64());
    let filled = (share * WIDEST as f64) as usize;
    let mut text = format!("{}{} {:3}%", "█".repeat(filled), "░".repeat(WIDEST - filled), (share * 100.0) as u8);
    text += &format!("  {}", clock(seconds));
    if done > 0 {
        text += &format!(", about {} left", clock(seconds * (1.0 - share) / share));
    }
    text.chars().take(columns.saturating_sub(1)).collect()
}

fn clock(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

#[test]
fn the_bar_tells_the_time_left_and_fits() {
    let bar = |columns| picture(1, 5, Duration::from_secs(45), columns);
    assert_eq!(bar(80), format!("{}{}  20%  45 s, about 3 min left", "█".repeat(6), "░".repeat(24)));
    assert_eq!(bar(20).chars().count(), 19);
}

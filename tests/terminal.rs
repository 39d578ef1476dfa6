//! The program at a real pseudo-terminal. Each test waits for what it expects, however long that takes.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use rexpect::session::{PtySession, spawn_command};

/// After this many milliseconds, what a test waits for will not come.
const GIVE_UP: u64 = 60_000;
/// Line editing starts with this code, which turns on bracketed paste.
const READY: &str = "\x1b[?2004h";
const ENDLESS: &str = "replicate 1000 { let x = 0; while x < inf { x += draw(uniform()) }; x }";

struct Screen(PtySession);

impl Screen {
    fn open(arguments: &[&str], home: &Path, no_color: &str) -> Screen {
        let mut command = Command::new(env!("CARGO_BIN_EXE_netrig"));
        command.args(arguments).current_dir(home).env("NETRIG_HISTORY", home.join("history"));
        command.env("TERM", "xterm").env("NO_COLOR", no_color);
        Screen(spawn_command(command, Some(GIVE_UP)).unwrap())
    }

    fn repl(home: &Path) -> Screen {
        let mut screen = Screen::open(&[], home, "1");
        screen.until(READY);
        screen
    }

    fn press(&mut self, keys: &str) {
        self.0.send(keys).unwrap();
        self.0.flush().unwrap();
    }

    #[track_caller]
    fn until(&mut self, text: &str) -> String {
        self.0.exp_string(text).unwrap()
    }

    /// What is written between Enter and the next prompt.
    #[track_caller]
    fn enter(&mut self, keys: &str) -> String {
        self.press(&format!("{keys}\r"));
        self.until("\x1b[?2004l");
        self.until(READY).replace('\r', "").trim().into()
    }

    fn status(mut self) -> i32 {
        self.0.exp_eof().unwrap();
        match self.0.process().wait().unwrap() {
            rexpect::process::WaitStatus::Exited(_, status) => status,
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn input_spans_lines_completes_and_is_remembered() {
    let home = tempfile::tempdir().unwrap();
    let mut screen = Screen::repl(home.path());
    assert_eq!(screen.enter("fn doubled(amount) {\r\t2 * amount\r}"), "");
    assert_eq!(screen.enter("doub\t(amo\t21)"), "42");
    assert!(screen.enter(":sou\tdoubl\t").contains("\n  2 * amount\n"));
    // The second line is typed ahead.
    assert_eq!(screen.enter("6 * 8\r6 * 9"), "48");
    screen.until("\n54\r\n");
    screen.until(READY);
    screen.press("\x04");
    assert_eq!(screen.status(), 0);
    assert_eq!(Screen::repl(home.path()).enter("\x1b[A"), "54");
}

#[test]
fn control_c_undoes_a_long_replicate_and_keeps_the_rest() {
    let home = tempfile::tempdir().unwrap();
    let mut screen = Screen::repl(home.path());
    screen.enter("network pair { input a: 2; output b: 1; connect link: a -> b { init: 1 } }; let net = pair()");
    for _ in 0..2 {
        screen.press(&format!("net.link.w = 9; print(6 * 7); {ENDLESS}\r"));
        screen.until("42\r\n");
        // The progress bar.
        screen.until("0%");
        screen.press("\x03");
        screen.until("\r\x1b[KInterrupted");
        screen.until(READY);
        assert_eq!(screen.enter("sum(net.link.w)"), "2");
    }
    screen.press("half a line\x03");
    screen.until(READY);
    assert_eq!(screen.enter("sum(replicate 100 { 1 })"), "100");
}

/// Reading a pipe that stays empty never looks at Ctrl-C, as one large operation does not.
#[test]
fn control_c_does_not_wait_for_an_operation_to_end() {
    let home = tempfile::tempdir().unwrap();
    assert!(Command::new("mkfifo").args(["pipe.net", "other.net"]).current_dir(&home).status().unwrap().success());
    let interrupt = |screen: &mut Screen, pipe: &str| {
        // This returns once netrig has the other end.
        let held = std::fs::File::options().write(true).open(home.path().join(pipe)).unwrap();
        screen.press("\x03");
        screen.until("Interrupted");
        held
    };
    let mut screen = Screen::repl(home.path());
    screen.enter("use race; let kept = draw(uniform(2, 3))");
    screen.press("use \"pipe.net\"; kept = 0\r");
    let held = interrupt(&mut screen, "pipe.net");
    screen.until(READY);
    assert_eq!(
        screen.enter("network n { input a: 1 }; print(kept > 2, len(letters), n().semiring)"),
        "true 8 strength"
    );
    // The input that was left behind now ends, and changes nothing.
    drop(held);
    assert_eq!(screen.enter("sum(replicate 100 { kept > 2 })"), "100");

    let mut screen = Screen::open(&["run", "other.net"], home.path(), "1");
    let _held = interrupt(&mut screen, "other.net");
    assert_eq!(screen.status(), 130);
}

#[test]
fn printed_lines_erase_the_bar_and_control_c_gives_130() {
    let home = tempfile::tempdir().unwrap();
    let code = "for i in 1..1e12 { if i % 1000 == 0 { print(\"line\") } }";
    let mut screen = Screen::open(&["eval", code, "--eager"], home.path(), "1");
    screen.until("0%");
    assert!(screen.until("line").ends_with("\r\x1b[K"));
    screen.press("\x03");
    assert_eq!(screen.status(), 130);
}

#[test]
fn echoes_are_cut_prints_are_not_and_figures_are_drawn() {
    let home = tempfile::tempdir().unwrap();
    let mut screen = Screen::repl(home.path());
    screen.enter("let t = table({ x: 1..100, rt: 1..100 })");
    let cut = screen.enter("t");
    assert!(cut.lines().count() < 24 && cut.ends_with("100  100\n(100 rows in all)"), "{cut}");
    assert_eq!(screen.enter("print(t)").lines().count(), 101);
    assert!(screen.enter("plot(t, \"x\", \"rt\")").lines().count() > 10);
}

#[test]
fn colour_follows_no_color_and_a_script_may_end_at_the_prompt() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("a.net"), "let answer = 42").unwrap();
    for no_color in ["", "1"] {
        let mut screen = Screen::open(&["run", "-i", "a.net"], home.path(), no_color);
        screen.until(READY);
        assert_eq!(screen.enter("answer"), "42");
        screen.press("let x = unknown\r");
        assert_eq!(screen.until("\x1b[?2004l").contains("\x1b[35mlet"), no_color.is_empty());
        assert_eq!(screen.until(READY).contains("\x1b[31m"), no_color.is_empty());
    }
}

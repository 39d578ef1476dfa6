//! The command line, with real signals and a real limit on files.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use netrig::kernels::Stream;

use super::Project;

const NETRIG: &str = env!("CARGO_BIN_EXE_netrig");

/// It prints the number of every tenth cell, over all its experiments.
const WALKS: &str = "param n = 500
fn walk(i) {
  let x = 0
  for step in 1..200 { x = tanh(x + draw(normal())) }
  if i % 10 == 0 { print(i) }
  x
}
let a = sweep i in 1..n { walk(i) }
let b = sweep i in n + 1..2 * n { { x: walk(i) + a.value[i - n], name: \"cell {i}\" } }
print(to_json(a), to_json(b))";

#[derive(Debug)]
struct Ended {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Ended {
    /// How many cells it found in the checkpoint.
    fn found(&self) -> usize {
        let notes = self.err.lines().filter(|line| line.ends_with("cells are in the checkpoint"));
        notes.map(|line| line.split(' ').nth(1).unwrap().parse::<usize>().unwrap()).sum()
    }

    fn seed(&self) -> &str {
        self.err.lines().find_map(|line| line.strip_prefix("seed ")).expect("it tells its seed")
    }
}

fn start(project: &Project, program: &str, arguments: &[&str], variables: &[(&str, &str)]) -> Child {
    let mut command = Command::new(program);
    command.current_dir(&project.folder).args(arguments).envs(variables.iter().copied());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn resume(project: &Project, options: &[&str]) -> Child {
    start(project, NETRIG, &[&["run", "model.net", "--checkpoint", "work"], options].concat(), &[])
}

fn end(child: Child) -> Ended {
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ended { status: output.status.code(), out, err }
}

#[track_caller]
fn assert_like_a_plain_run(project: &Project, ended: &Ended, options: &[&str]) {
    let plain = end(start(project, NETRIG, &[&["run", "model.net", "--seed", ended.seed()], options].concat(), &[]));
    assert!(ended.status == Some(0) && ended.out == plain.out && !ended.err.contains("Warning"), "{}", ended.err);
}

/// A cell is printed only once it and all before it are stored, so what a killed run has printed is finished work.
/// `KILLS=100 CELLS=20000` makes it a long test.
#[test]
fn kills_at_random_moments_lose_nothing_that_was_finished() {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse::<usize>().unwrap());
    let (wanted, set) = (number("KILLS", 6), format!("n={}", number("CELLS", 500)));
    let (mut random, mut kills, mut partial, mut spare) = (Stream::derive(7, 0.0), 0, 0, 0);
    let ways: [&[&str]; 4] = [&[], &["--threads", "1"], &["--lanes", "3"], &["--threads", "5", "--lanes", "1"]];
    let began = Instant::now();
    end(resume(&Project::new(WALKS), &["--set", &set]));
    let length = began.elapsed();
    while kills < wanted {
        let (project, mut finished) = (Project::new(WALKS), 0);
        let mut child = resume(&project, &["--set", &set]);
        for _ in 0..2 {
            std::thread::sleep(length.mul_f64((random.next() % 1000) as f64 / 1500.0));
            child.kill().unwrap();
            let killed = end(child);
            kills += usize::from(killed.status.is_none());
            finished = killed.out.lines().filter_map(|line| line.parse().ok()).fold(finished, usize::max);
            // A copy goes on to the end, and the original to the next kill.
            let copy = Project::new(WALKS);
            let copied = Command::new("cp").arg("-R").arg(project.path("work")).arg(copy.path("")).output().unwrap();
            assert!(copied.status.success() || finished == 0);
            let ended = end(resume(&copy, &["--set", &set]));
            assert_like_a_plain_run(&copy, &ended, &["--set", &set]);
            assert!(ended.found() >= finished, "{finished} were finished, but:\n{}", ended.err);
            partial += usize::from(!ended.found().is_multiple_of(number("CELLS", 500)));
            spare += ended.found() - finished;
            child = resume(&project, &[&["--set", &set], ways[random.next() as usize % 4]].concat());
        }
        assert_like_a_plain_run(&project, &end(child), &["--set", &set]);
    }
    println!("{kills} kills, {partial} inside an experiment; {spare} cells were stored and not yet printed");
}

#[test]
fn ctrl_c_keeps_what_is_finished() {
    let project = Project::new("sweep i in 1..200 { print(i); while i == 150 { }; i }");
    let mut child = resume(&project, &["--threads", "1"]);
    let mut out = BufReader::new(child.stdout.take().unwrap());
    out.by_ref().lines().find(|line| line.as_ref().unwrap() == "140").unwrap().unwrap();
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    assert_eq!(end(child).status, Some(130));
    let mut child = resume(&project, &[]);
    let err = BufReader::new(child.stderr.take().unwrap()).lines().nth(1).unwrap().unwrap();
    child.kill().unwrap();
    assert!((140..150).contains(&Ended { err, ..end(child) }.found()));
}

#[test]
fn a_full_disk_stops_the_run_and_keeps_what_fitted() {
    let project = Project::new(WALKS);
    let limited = |blocks: &str| {
        let line = "trap '' XFSZ; ulimit -f \"$1\"; exec \"$0\" run model.net --checkpoint work";
        let ended = end(start(&project, "sh", &["-c", line, NETRIG, blocks], &[]));
        assert!(ended.status == Some(1) && ended.err.contains("the checkpoint"), "{ended:?}");
    };
    limited("0");
    assert_eq!(project.stored(), []);
    limited("5");
    let ended = end(resume(&project, &[]));
    assert_like_a_plain_run(&project, &ended, &[]);
    assert!((1..1000).contains(&ended.found()));
}

#[test]
fn the_job_script_runs_as_an_array_on_an_empty_folder_and_gathers() {
    let project = Project::new(WALKS);
    let job = |variables: &[(&str, &str)]| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/cluster/job.sbatch");
        let arguments = [script, "model.net", "my work", "--set", "n=2 * 150"];
        start(&project, "bash", &arguments, &[&[("NETRIG", NETRIG)], variables].concat())
    };
    // The second runs twice at once, and the third on a lesser processor.
    let shards = [("1", "native"), ("2", "native"), ("2", "native"), ("3", "baseline")]
        .map(|(id, simd)| job(&[("SLURM_ARRAY_TASK_ID", id), ("SLURM_ARRAY_TASK_MAX", "3"), ("NETRIG_SIMD", simd)]));
    let (shards, gathered) = (shards.map(end), end(job(&[])));
    assert!(shards.iter().all(|shard| shard.status == Some(0) && shard.seed() == gathered.seed()), "{shards:?}");
    assert!(gathered.err.contains("model.net:8: 300 of 300 cells"), "{}", gathered.err);
    assert_like_a_plain_run(&project, &gathered, &["--set", "n=300"]);
}

/// `cluster/local-slurm.sh cluster/check.sh` does the same on a real Slurm.
#[test]
fn the_cluster_check_passes_with_jobs_that_run_as_they_are_submitted() {
    const SBATCH: &str = r#"#!/usr/bin/env bash
        echo "$*" >>"$0.calls"
        id=$(($(wc -l <"$0.calls")))
        while [[ $1 == --* ]]; do
          [[ $1 == --array=1-* ]] && last=${1#*=1-}
          shift
        done
        for ((i = 1; i <= last; i++)); do SLURM_ARRAY_TASK_ID=$i SLURM_ARRAY_TASK_MAX=$last "$@" >&2; done
        ((last)) || "$@" >"netrig-$id.out" 2>"netrig-$id.log"
        echo "$id;cluster""#;
    let project = Project::new("");
    project.write("bin/sbatch", SBATCH);
    project.write("bin/squeue", "#!/bin/sh");
    let check = concat!(env!("CARGO_MANIFEST_DIR"), "/cluster/check.sh");
    let line = ["-c", "chmod +x bin/*; PATH=$PWD/bin:$PATH exec \"$0\"", check];
    let ended = end(start(&project, "sh", &line, &[("NETRIG", NETRIG)]));
    assert_eq!(ended.status, Some(0), "{ended:?}");
    let calls = std::fs::read_to_string(project.path("bin/sbatch.calls")).unwrap();
    let waits = calls.lines().map(|call| call.split(' ').find_map(|word| word.strip_prefix("--dependency=")));
    assert_eq!(waits.collect::<Vec<_>>(), [None, Some("afterany:1"), Some("afterany:2")]);
}

#[test]
fn a_shard_needs_a_checkpoint_and_a_script() {
    for line in
        ["run model.net --shard 1/2", "--checkpoint w --shard 1/2", "run -i model.net --checkpoint w --shard 1/2"]
    {
        let ended = end(start(&Project::new(""), NETRIG, &line.split(' ').collect::<Vec<_>>(), &[]));
        assert!(ended.status == Some(2) && ended.err.contains("--shard"), "{ended:?}");
    }
}

/// The limit on files kills it in the middle of writing.
#[cfg(target_os = "linux")]
#[test]
fn a_killed_save_leaves_nothing_behind() {
    let project = Project::new("save(table({ x: 1..100_000 }), \"work/t.csv\")");
    let ended = end(start(&project, "sh", &["-c", "ulimit -c 0; ulimit -f 9; exec \"$0\" run model.net", NETRIG], &[]));
    assert_eq!((ended.status, project.stored()), (None, vec![]));
}

//! The folder: damage to it, strangers in it, its size, and those of earlier releases.

use netrig::checkpoint::Checkpoint;
use netrig::eval::Options;
use netrig::kernels::Stream;

use super::{Project, files_in};

#[test]
fn damaged_cells_are_computed_again() {
    let project = Project::new("seed 1\nreplicate 30 { print(draw(normal())); draw(normal(), 3) }");
    let (whole, logs, mut random) = (project.resume(), project.logs(), Stream::derive(1, 0.0));
    let [(path, content)] = &logs[..] else { panic!("one process writes one file") };
    for round in 0..12 {
        project.logs().iter().for_each(|(path, _)| std::fs::remove_file(path).unwrap());
        let (mut damaged, at) = (content.clone(), random.next() as usize % content.len());
        match round % 3 {
            0 => damaged.truncate(at),
            1 => damaged[at] ^= 1 << (random.next() % 8),
            // What a loss of power may leave.
            _ => damaged[at..].fill(0),
        }
        std::fs::write(path, damaged).unwrap();
        let resumed = project.resume();
        assert!(resumed.agrees_with(&whole).computed > 0);
        assert!(round % 3 != 1 || resumed.warns("is damaged").computed == 1);
        assert_eq!(project.resume().computed, 0);
    }
}

#[test]
fn cells_that_are_copied_to_another_run_are_not_used() {
    let mut project = Project::new("param x = 1\nreplicate 5 { x }");
    project.resume();
    let (_, foreign) = project.logs().remove(0);
    project.settings = vec![("x".into(), "2".into())];
    project.resume();
    project.logs().iter().for_each(|(path, _)| std::fs::write(path, &foreign).unwrap());
    assert_eq!(project.resume().agrees_with(&project.plain()).computed, 5);
}

#[test]
fn other_files_are_left_alone() {
    let project = Project::new("replicate 5 { 1 }");
    for name in ["folder.json", "run.json", "a.cells", "thesis/chapter.txt", ".netrig-1/folder.json"] {
        project.write(&format!("work/{name}"), "mine");
    }
    let own = project.stored();
    project.resume();
    std::fs::write(project.logs().iter().find(|log| !own.contains(log)).unwrap().0.with_file_name("notes"), "")
        .unwrap();
    project.write("work/netrig-checkpoint/notes/run.json", "mine");
    let again = project.resume();
    assert_eq!((again.computed, again.warnings), (0, vec![]));
    project.still_holds(&own);
}

#[test]
fn a_folder_that_cannot_be_used_is_refused() {
    for (name, content, why) in [
        ("work", "a file", "cannot use the checkpoint"),
        ("work/netrig-checkpoint/mine.txt", "", "its folder.json cannot be read"),
        ("work/netrig-checkpoint/folder.json", "{\"format\": 1, \"se", "its folder.json cannot be read"),
        ("work/netrig-checkpoint/folder.json", "{\"format\": 2}", "its format is version 2, and this netrig reads 1"),
    ] {
        let project = Project::new("");
        project.write(name, content);
        let (before, fault) = (project.stored(), Checkpoint::open(project.path("work")).unwrap_err());
        assert!(fault.message.contains(why), "{}", fault.message);
        assert_eq!(project.stored(), before);
    }
}

#[test]
fn many_quick_experiments_make_one_small_file() {
    // They give 320 MB in all.
    let project =
        Project::new("seed 1\nlet x = 0\nfor i in 1..2000 { x += (replicate 2 { ones(10_000) * i })[1, 1] }\nx");
    project.resume().agrees_with(&project.plain());
    let logs = project.logs();
    assert!(logs.len() == 1 && logs[0].1.len() < 100_000_000);
    project.resume().agrees_with(&project.plain());
}

/// The folder was written by the first release with checkpoints, under the program name below. It must not be
/// written again: a new layout takes a new version, and a new folder beside this one.
#[test]
fn a_checkpoint_of_version_1_opens() {
    const FIXTURE: &str = "tests/data/checkpoint_version_1";
    let project = Project::new("");
    for (path, content) in files_in(FIXTURE.into()) {
        let copy = project.folder.path().join(path.strip_prefix(FIXTURE).unwrap());
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        std::fs::write(copy, content).unwrap();
    }
    let (mut options, stored) = (project.options(None), project.stored());
    options.checkpoint.as_mut().unwrap().program = "netrig 0.1.0".into();
    let whole = project.run_with(Options { seed: Some(20_030), ..Default::default() }, usize::MAX);
    let old = project.run_with(options, usize::MAX);
    assert_eq!((old.agrees_with(&whole).computed, &old.warnings), (0, &vec![]));
    // Another release keeps the seed, and says why it computes the cells again.
    project.resume().agrees_with(&whole).warns("they were computed by netrig 0.1.0, and this is netrig ");
    project.still_holds(&stored);
}

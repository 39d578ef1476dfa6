//! Whatever could change a result keeps the stored cells from being used, is named, and destroys nothing.

use netrig::eval::Options;

use super::Project;

const SCRIPT: &str = "seed 1
use \"lib/shift.net\"
param scale = 1
param unused = 1
let data = read_table(\"data.csv\")
replicate 40 { scale * draw(normal(shift + sum(data.x), 1)) }";

fn project() -> Project {
    let project = Project::new(SCRIPT);
    project.write("lib/shift.net", "let shift = 1");
    project.write("data.csv", "x\n1\n");
    assert!(project.resume().warnings.is_empty());
    project
}

/// Changes a file, and then changes it back.
#[track_caller]
fn notices(project: &Project, name: &str, new: &str, words: &str, computed: u64) {
    let (old, before, stored) =
        (std::fs::read_to_string(project.path(name)).unwrap(), project.plain(), project.stored());
    project.write(name, new);
    let changed = project.resume();
    assert_eq!(changed.agrees_with(&project.plain()).warns(words).computed, computed);
    assert_ne!(changed.result, before.result);
    assert!(project.resume().warnings.is_empty());
    project.still_holds(&stored);
    project.write(name, &old);
    let back = project.resume();
    assert_eq!((back.agrees_with(&before).computed, &back.warnings), (0, &vec![]));
}

#[test]
fn a_changed_script_import_or_data_file() {
    let project = project();
    notices(&project, "model.net", &SCRIPT.replace("1))", "2))"), "model.net has changed", 40);
    notices(&project, "lib/shift.net", "let shift = 2", "shift.net has changed", 40);
    notices(&project, "data.csv", "x\n2\n", "depend on data.csv are not used: it has changed", 40);
}

#[test]
fn another_setting_seed_or_program() {
    let mut project = project();
    let stored = project.stored();
    let seeded = project.run_with(Options { seed: Some(5), ..project.options(None) }, usize::MAX);
    seeded.agrees_with(&project.run_with(Options { seed: Some(5), ..Default::default() }, usize::MAX));
    assert_eq!(seeded.warns("), and this run has --seed 5").computed, 40);

    // The folder's own seed, once given, overrides the script's.
    let options = project.options(None);
    let seed = options.checkpoint.as_ref().map(|checkpoint| checkpoint.seed());
    assert_eq!(project.run_with(Options { seed, ..options }, usize::MAX).computed, 40);

    let mut options = project.options(None);
    options.checkpoint.as_mut().unwrap().program = "netrig 9".into();
    assert_eq!(project.run_with(options, usize::MAX).warns("and this is netrig 9").computed, 40);

    project.settings = vec![("scale".into(), "2".into()), ("unused".into(), "3".into())];
    let set = project.resume();
    set.agrees_with(&project.plain()).warns("they had no --set, and this run has --set scale=2 --set unused=3");
    project.settings.reverse();
    assert_eq!((set.computed, project.resume().agrees_with(&set).computed), (40, 0));
    project.still_holds(&stored);
}

#[test]
fn a_project_may_move() {
    let (project, moved) = (Project::new("seed 1\nreplicate 5 { read_table(\"d.csv\").x }"), Project::new(""));
    project.write("d.csv", "x\n1\n");
    let first = project.resume();
    for name in ["model.net", "d.csv", "work"] {
        std::fs::rename(project.path(name), moved.path(name)).unwrap();
    }
    assert_eq!(moved.resume().agrees_with(&first).computed, 0);
}

#[test]
fn a_file_that_only_cells_read() {
    let readers = [
        "sum(read_table(\"{i}.csv\").input_x)",
        "sum(read_patterns(\"{i}.csv\").input)",
        "sum(replicate 1 { sum(read_table(\"{i}.csv\").input_x) })",
        "fit(fn(p) => (p.x - sum(read_table(\"{i}.csv\").input_x)) ^ 2, { x: 0 }).best.x",
    ];
    for reader in readers {
        let script = format!("seed 1\nlet a = sweep i in 1..3 {{ {reader} }}\nreplicate 10 {{ sum(a.value) }}");
        let project = Project::new(&script);
        (1..=3).for_each(|i| project.write(&format!("{i}.csv"), "input_x\n5\n"));
        project.resume();
        // The cell that read it, and the experiment that comes after.
        notices(&project, "2.csv", "input_x\n7\n", "2.csv", 11 + u64::from(reader.contains("replicate")));
        std::fs::remove_file(project.path("3.csv")).unwrap();
        project.resume().agrees_with(&project.plain()).fails("no such file");
    }
}

#[test]
fn a_network_that_cells_load() {
    let network = "network n { control level = 1; input a: 1 }\n";
    let project = Project::new(&format!("{network}let a = n(); a.level = 12345; save(a, \"n.json\")"));
    project.plain();
    project.write("model.net", &format!("{network}replicate 4 {{ load(n(), \"n.json\").level }}"));
    project.resume();
    let saved = std::fs::read_to_string(project.path("n.json")).unwrap();
    notices(&project, "n.json", &saved.replace("12345", "7"), "n.json", 4);
}

#[test]
fn a_file_that_the_script_writes_twice() {
    let project = Project::new(
        "seed 1
        fn through(x) {
          save(table({ x: [x] }), \"t.csv\")
          replicate 4 { read_table(\"t.csv\").x[1] + draw(normal()) }
        }
        [through(1), through(2), through(read_table(\"t.csv\").x[1] + 1)]",
    );
    assert_eq!(project.resume().computed, 12);
    let again = project.resume();
    assert_eq!((again.agrees_with(&project.plain()).computed, &again.warnings), (0, &vec![]));
}

#[test]
fn a_file_that_a_cell_saved_is_saved_again_if_it_is_lost() {
    let project = Project::new(
        "seed 1
        let own = sweep i in 1..5 {
          for draft in 1..2 { save(table({ x: draw(normal(), 2) }), \"out/{i}.csv\") }
          read_table(\"out/{i}.csv\").x
        }
        [own, [read_table(\"out/{i}.csv\") for i in 1..5]]",
    );
    let (first, saved) = (project.resume(), super::files_in(project.path("out")));
    assert_eq!(project.resume().agrees_with(&first).computed, 0);
    std::fs::remove_file(project.path("out/2.csv")).unwrap();
    project.write("out/4.csv", "x\n1\n");
    assert_eq!(project.resume().agrees_with(&first).warns("out/2.csv").computed, 2);
    project.still_holds(&saved);
}

#[test]
fn cells_that_depend_on_their_order_are_refused() {
    for (body, why) in [
        ("save(table({ x: [i] }), \"same.csv\")", "save different things as same.csv"),
        ("save(table({ x: [i] }), if i == 1 { \"same.csv\" } else { \"./same.csv\" })", "save different things"),
        ("save(table({ x: read_table(\"old.csv\").x + 1 }), \"old.csv\")", "both read and save old.csv"),
        (
            "if i == 1 { save(table({ x: [1] }), \"a.csv\"); 0 } else { len(read_table(\"a.csv\")) }",
            "read and save a.csv",
        ),
    ] {
        let project = Project::new(&format!("sweep i in 1..2 {{ {body} }}"));
        project.write("old.csv", "x\n1\n");
        project.resume().fails(why);
        project.resume().fails(why);
        assert_eq!(std::fs::read_to_string(project.path("old.csv")).unwrap(), "x\n1\n");
    }
}

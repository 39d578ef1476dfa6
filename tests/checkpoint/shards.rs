//! Shards in any number and order.

use netrig::checkpoint::{Checkpoint, Shard};

use super::Project;

const TWO: &str = "seed 1
let a = replicate 100 { print(\"cell\"); draw(normal()) }
print(\"between\")
sweep i in 1..60 { a[i] + draw(normal()) }";

#[test]
fn shards_compute_each_cell_once_and_stop() {
    let project = Project::new(TWO);
    for (cells, printed) in [(100, 0), (60, 101)] {
        let shards = ["3/4", "1/4", "4/4", "2/4"].map(|shard| project.shard(shard));
        for shard in &shards {
            shard.fails("share done");
            assert_eq!((shard.computed, shard.printed.lines().count()), (cells / 4, printed));
        }
    }
    assert_eq!(project.resume().agrees_with(&project.plain()).computed, 0);
    let late = project.shard("1/4");
    assert_eq!(
        late.agrees_with(&project.plain()).notes.last().unwrap(),
        "shard 1/4 has found no unfinished experiment"
    );
}

#[test]
fn shards_may_be_missing_repeated_late_or_of_another_count() {
    let project = Project::new(TWO);
    let computed = ["1/4", "1/4", "3/4"].map(|shard| project.shard(shard).computed);
    assert_eq!(computed, [25, 0, 25]);
    assert_eq!(["1/3", "2/3", "3/3"].map(|shard| project.shard(shard).computed).iter().sum::<u64>(), 50);
    // The first experiment is finished, so this one takes its share of the second.
    assert_eq!(project.shard("2/4").computed, 15);
    assert_eq!(project.resume().agrees_with(&project.plain()).computed, 45);
}

#[test]
fn shards_that_did_not_see_each_other_may_overlap() {
    let project = Project::new(TWO);
    let mut hidden = vec![];
    for (n, shard) in ["1/2", "1/2", "1/3", "2/3", "1/1"].into_iter().enumerate() {
        project.run_with(super::varied(project.options(Some(shard)), n), if shard == "1/1" { 60 } else { usize::MAX });
        hidden.extend(project.logs());
        project.logs().iter().for_each(|(path, _)| std::fs::remove_file(path).unwrap());
    }
    hidden.iter().for_each(|(path, content)| std::fs::write(path, content).unwrap());
    assert!((61..90).contains(&project.resume().agrees_with(&project.plain()).computed));
}

#[test]
fn every_shard_runs_a_fit_or_a_summary_whole() {
    let project = Project::new(
        "seed 1
        let groups = summarize(table({ g: [1, 2] }), by: \"g\", fn(rows) => draw(normal()))
        let best = fit(fn(p) => mean(replicate 5 { (p.x - draw(normal())) ^ 2 }), { x: 1 }, limit: 10).best
        replicate 8 { best.x + sum(groups.value) + draw(normal()) }",
    );
    for shard in ["1/2", "2/2"] {
        let expected = format!("model.net:4: shard {shard} has computed 4 of 8 cells, and stops");
        assert_eq!(project.shard(shard).notes.last(), Some(&expected));
    }
    assert_eq!(project.resume().agrees_with(&project.plain()).computed, 0);
}

#[test]
fn all_who_open_a_folder_at_once_get_one_seed() {
    let seeds = [(); 20].map(|()| {
        let (project, start) = (Project::new(""), std::sync::Barrier::new(6));
        let open = || {
            start.wait();
            Checkpoint::open(project.path("work/deep")).unwrap().seed()
        };
        let seeds = std::thread::scope(|scope| [(); 6].map(|()| scope.spawn(open)).map(|one| one.join().unwrap()));
        assert_eq!((seeds, project.stored().len()), ([seeds[0]; 6], 1));
        seeds[0]
    });
    assert_ne!(seeds, [seeds[0]; 20]);
}

#[test]
fn a_shard_is_counted_from_one() {
    for wrong in ["0/4", "5/4", "1/0", "1", "a/b", "-1/4", "1/2/3", "1/1000001", ""] {
        assert!(wrong.parse::<Shard>().is_err(), "{wrong}");
    }
    assert_eq!("4/4".parse::<Shard>().unwrap().to_string(), "4/4");
}

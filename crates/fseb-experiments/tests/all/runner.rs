//! Runs are keyed, skipped, resumed and summed up.

use crate::common::{command, rows, run, succeed, write};

const MOONS: &str = "reproduce two-moons --tier smoke";

#[test]
fn finished_runs_are_skipped_edited_ones_run_anew_and_rows_accumulate() {
    let folder = &tempfile::tempdir().unwrap();
    let folder = folder.path();
    succeed(folder, &format!("{MOONS} --method ps-map"));
    let first = rows(folder, "two-moons");

    // ps-map has no contexts, so a change to them is none to it.
    let printed = succeed(folder, &format!("{MOONS} --method ps-map,eb-map --seeds 2 --set prior.strength=0.3"));
    assert_eq!(printed.matches("already done").count(), 1, "{printed}");
    assert_eq!((rows(folder, "two-moons").len(), &rows(folder, "two-moons")[0]), (4, &first[0]));

    write(folder, "mine.toml", "extends = 'two-moons'\nrows = [{ method = 'eb-map', label = 'mine' }]");
    let printed = succeed(folder, &format!("{MOONS} --recipe mine.toml --row eb-map,~box,~mine"));
    assert!(printed.contains("mine, prior.strength=0.3") && !printed.contains("already done"), "{printed}");
    let all = rows(folder, "two-moons");
    let read = |name: &str| std::fs::read_to_string(folder.join("results/two-moons").join(name)).unwrap();
    let config = read(&format!("runs/{}/config.json", all[4]["run"].as_str().unwrap()));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&config).unwrap()["settings"], all[4]["settings"]);
    assert!(
        read("table.md").contains('±')
            && read("table.tex").contains(r"$\pm$")
            && read("table.csv").lines().count() == 4
    );

    succeed(folder, &format!("{MOONS} --method ps-map --again"));
    let again = rows(folder, "two-moons");
    assert!(again.len() == 5 && again[4]["nll"] == first[0]["nll"] && again[4] != first[0]);

    let printed = succeed(folder, &format!("{MOONS} --method ps-map --set setup.score_on=validation"));
    assert!(printed.contains("setup.score_on=validation") && read("table.csv").lines().count() == 2, "{printed}");

    write(folder, "mine.toml", "extends = 'two-moons'\nmethod = 'ps-vi'\nrows = [{ train.learning_rate = 1e30 }, {}]");
    assert_eq!(run(folder, &format!("{MOONS} --recipe mine.toml")).status.code(), Some(1));
    assert!(read("table.md").contains("ps-vi"), "a run that diverged held up the next");

    write(folder, "results/two-moons/results.json", "{\"rows\": [");
    assert_eq!(run(folder, MOONS).status.code(), Some(1));
    assert_eq!(read("results.json"), "{\"rows\": [");
}

#[test]
fn a_killed_run_resumes_to_the_scores_of_an_unbroken_one() {
    let [broken, unbroken] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let line = format!("{MOONS} --method eb-vi --set train.epochs=300 --set ensemble=2");
    let mut child = command(broken.path(), &format!("{line} --checkpoint-every 0")).spawn().unwrap();
    let has_checkpoint = |run: std::fs::DirEntry| run.path().join("checkpoints/member-1.safetensors").exists();
    while !broken.path().join("results/two-moons/runs").read_dir().is_ok_and(|runs| runs.flatten().any(has_checkpoint))
    {
        assert!(child.try_wait().unwrap().is_none(), "it ended before its first checkpoint");
        std::thread::yield_now();
    }
    child.kill().and_then(|()| child.wait()).unwrap();

    assert!(succeed(broken.path(), &line).contains("resuming at step"));
    succeed(unbroken.path(), &line);
    assert_eq!(rows(broken.path(), "two-moons")[0]["nll"], rows(unbroken.path(), "two-moons")[0]["nll"]);
}

#[test]
fn processes_that_share_a_folder_make_each_run_once() {
    let folder = tempfile::tempdir().unwrap();
    let line = format!("{MOONS} --method ps-map --seeds 6");
    let printed = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| succeed(folder.path(), &line))).map(|it| it.join().unwrap())
    });
    assert_eq!((rows(folder.path(), "two-moons").len(), printed.concat().matches("already done").count()), (6, 6));
}

#[test]
fn the_manual_shows_the_results_that_are_kept() {
    succeed(tempfile::tempdir().unwrap().path(), "results --check");
}

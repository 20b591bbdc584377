//! Whose tasks a lander takes, what waits for a person, and how that person is told.

use serde_json::Value;

use super::fixture::*;
use crate::support::*;

#[apply(test!)]
fn a_lander_takes_only_its_own_and_accepted_tasks_of_this_project_and_branch() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    let lander = world.as_agent("lander", &req);
    req.sh("git branch other");
    deliver(&req, &wrk, "--lander lander", "echo 1 > src/1");
    deliver(&req, &wrk, "", "echo 2 > src/2");
    deliver(&req, &wrk, "--lander lander --branch other", "echo 3 > src/3");
    deliver(&req, &wrk, "--lander lander --project elsewhere", "echo 4 > src/4");
    assert_has(lander.run("land").exits(2).stdout, "Tasks from req are ready too");
    lander.fails("land 1", 3, "wrong_agent");
    lander.fails("land 2 --accept-from req", 3, "wrong_agent");
    lander.fails("land 3 --accept-from req", 1, "invalid_input");
    lander.fails("land --accept-from '*'", 1, "invalid_input");
    assert_eq!(land(&lander, "--accept-from req", 0), "1 landed");
    assert_eq!(land(&lander, "--accept-from req --branch other", 0), "3 landed");
    assert_eq!(req.sh("git ls-tree --name-only other:src | xargs; ls src | xargs"), "3 a b\n1 a b");
}

#[apply(test!)]
fn a_protected_change_waits_until_its_requester_names_it_and_its_checks_still_run() {
    let world = World::new();
    let (req, wrk) =
        shop(&world, &format!("{CHECK}\n[land]\nagent = 'lander'\nprotected = ['.github/**']"));
    let lander = world.as_agent("lander", &req);
    deliver(&req, &wrk, "", "mkdir -p .github/flows; echo ci > .github/flows/ci");
    deliver(&req, &wrk, "", "echo '# more' >> batonlog.toml; echo BAD > src/2");
    deliver(&req, &wrk, "", "echo 3 > src/3");
    assert_eq!(
        land(&lander, "--accept-from req", 3),
        "1 waiting protected_path, 2 waiting protected_path, 3 landed"
    );
    let waiting = status(&req, 1);
    assert_has(&waiting["explanation"], ".github/flows/ci");
    assert_eq!(row(&waiting, "reason stuck turn"), "protected_path true req");
    assert_has(&waiting["next"], "batonlog land 1");
    assert_eq!(land(&lander, "1 --accept-from req", 3), "1 waiting protected_path");
    assert_eq!(land(&req, "1 2", 3), "1 landed, 2 sent_back check_failed");
    assert_eq!(detail(&req, 1, "landing")["let_through"], true);

    deliver(&req, &wrk, "--priority 1", "git mv .github/flows/ci src/ci");
    assert_eq!(land(&req, "", 3), "4 waiting protected_path");
}

#[apply(test!)]
#[only(Sqlite, because = "it is about paths")]
fn the_files_that_batonlog_runs_or_obeys_are_always_protected() {
    let world = World::new();
    let agent = "[[agent]]\nname = 'x'\nrunner = 'command'\nargs = ['sh', '--rc=tools/rc', 'src']";
    let (req, wrk) = shop(
        &world,
        &format!(
            "{CHECK}\n[land]\nnotify = './tell||sh $PWD/ping||(cd hooks; sh run)'\nprotected = ['.github/**']\n{agent}"
        ),
    );
    req.sh("mkdir tools hooks; touch hooks/run tools/tell tools/rc; ln -s tools/tell tell; git add .; git commit -qm tools");
    let edits = [
        "echo x > tools/tell",
        "ln -sf src/a tell",
        "echo x > tools/rc",
        "echo .env > .worktreeinclude",
        "echo x > BATONLOG.TOML",
        "echo x > ping",
        "echo x > hooks/run",
        "mkdir .GitHub; touch .GitHub/a",
        "ln -s src .github",
    ];
    edits.iter().for_each(|edit| deliver(&req, &wrk, "", edit));
    deliver(&req, &wrk, "", "echo x > tools/other; echo x > src/b");
    let waiting: String = (1..=9).map(|task| format!("{task} waiting protected_path, ")).collect();
    assert_eq!(land(&req, "", 3), waiting + "10 landed");
}

#[apply(test!)]
fn what_nothing_vouches_for_waits_for_a_person() {
    let world = World::new();
    let (req, wrk) = shop(&world, "");
    deliver(&req, &wrk, "", "echo 1 > src/1");
    for (task, options) in [
        (2, "--check true"),
        (3, "--reviewer rev"),
        (4, "--no-repo --check true"),
        (5, "--no-repo"),
    ] {
        req.create(options);
        wrk.ok(&format!("task reply {task} --status ready --note 'Nothing to change'"));
    }
    world.as_agent("rev", &req).ok("task verdict 3 --pass AC1");
    assert_eq!(
        land(&req, "", 3),
        "1 waiting unchecked, 2 waiting unchecked, 3 landed, 4 landed, 5 waiting unchecked"
    );
    assert_eq!(land(&req, "1 2 5", 0), "1 landed, 2 landed, 5 landed");
    assert_eq!(
        [1, 2, 3, 4, 5].map(|task| req.state(task)).join(" "),
        "applied completed completed completed completed"
    );
}

#[apply(test!)]
fn a_lander_cannot_vouch_for_its_own_delivery() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    deliver(&req, &wrk, "--lander wrk", "echo 1 > src/1");
    assert_eq!(land(&wrk, "--accept-from req", 3), "1 waiting check_not_run");
    assert_eq!(land(&req, "", 0), "1 landed");
}

#[apply(test!)]
fn a_delivery_whose_checks_were_redacted_waits_until_a_person_forces_it() {
    let world = World::new();
    let (req, wrk) = shop(&world, CHECK);
    deliver(&req, &wrk, "", "echo 1 > src/1");
    let request = text(&world.events()[0]["id"]);
    world.as_admin(&req).ok(&format!("redact {request} --note 'A secret'"));
    assert_eq!(land(&req, "", 3), "1 waiting check_not_run");
    let diagnosis = req.json("task status 1");
    assert_has(&diagnosis["explanation"], "read the delivery and take it with --force");
    assert_has(&diagnosis["next"], "task diff 1");
    world.as_admin(&req).ok("task apply 1 --commit --force");
    assert_eq!(req.state(1), "applied");
}

#[apply(test!)]
fn notify_gets_json_on_stdin_once_for_each_piece_of_news_and_its_failure_stops_nothing() {
    let world = World::new();
    let settings = "[land]\nnotify = 'cat >> ~/told; echo no pager; exit 1'\nprotected = ['src/b']";
    let (req, wrk) = shop(&world, &format!("{CHECK}\n{settings}"));
    req.ok("task create --to-agent wrk --done x --goal '$(touch ~/ran) `touch ~/ran`'");
    work(&wrk, "echo 1 > src/1");
    deliver(&req, &wrk, "", "echo 2 > src/b");
    deliver(&req, &wrk, "", "echo BAD > src/3");
    assert_has(req.run("land").exits(3).stderr, "[land] notify exited 1");
    land(&req, "", 3);
    let told: Vec<Value> =
        req.read("../home/told").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let told: Vec<_> = told.iter().map(|it| row(it, "number outcome goal")).collect();
    assert_eq!(told, ["2 waiting Do it", "1 landed $(touch ~/ran) `touch ~/ran`"]);
    assert!(!world.root.join("home/ran").exists());
}

#[apply(test!)]
#[only(Sqlite, because = "it is about the project file")]
fn bad_settings_are_refused_before_anything_runs() {
    let world = World::new();
    let (req, _) = shop(&world, "");
    for (settings, code, words) in [
        ("[land]\nbatch = 0", "invalid_input", "line 2: it must be at least 1 and at most 256"),
        ("[land]\nround = 1", "invalid_input", "The nearest key is rounds"),
        ("[land]\nremote = 'nowhere'", "not_found", "no remote called 'nowhere'"),
        ("[agent]\nname = 'x'", "invalid_input", "[[agent]]"),
    ] {
        req.write("batonlog.toml", settings);
        assert_has(req.fails("land", 1, code), words);
    }
    req.sh("git checkout -q batonlog.toml; git switch -q --detach");
    assert_has(req.fails("land", 1, "invalid_input"), "--branch");
    req.fails("land --branch 'a..b'", 1, "invalid_input");
}

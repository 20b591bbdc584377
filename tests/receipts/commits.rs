//! Commits are compared with what was applied, by `verify --git` and by `receipt verify --repo`.

use super::fixture::*;
use crate::support::*;

#[apply(test!)]
fn an_amended_commit_is_named() {
    let world = World::new();
    let team = Team::new(&world);
    team.land();
    let req = &team.req;
    req.sh("git commit -q --amend -m \"Reworded\n\n$(git log -1 --format='%(trailers)')\"");
    req.ok("verify --git --strict");
    check(req, "../receipt --repo .").exits(0);

    req.sh("echo unreviewed > extra; git add extra; git commit -q --amend --no-edit");
    let fault = format!(
        "commit {} differs from the delivered patch in extra",
        req.sh("git rev-parse --short=12 HEAD")
    );
    assert_has(problems(req, "../receipt --repo ."), &fault);
    assert_has(&req.json("verify --git")["warnings"], &fault);
    assert_has(req.run("verify --git --strict").exits(1).stdout, &fault);
}

#[apply(test!)]
#[only(Sqlite, because = "the comparison is git's")]
fn a_cleanly_rebased_commit_verifies_even_in_a_clone_that_never_had_the_first() {
    let world = World::new();
    let team = Team::new(&world);
    team.land();
    team.req.sh(
        "git checkout -qb upstream HEAD~; { echo zero; cat a; } > new; mv new a; git commit -qam Zero
         git rebase -q upstream main; git clone -q --no-local --single-branch . ../stranger",
    );
    team.req.ok("verify --git --strict");
    let account = check(&team.req.cd("../stranger"), "../receipt --repo .").exits(0).json();
    assert_eq!(text(&account["commits"][0]), team.req.sh("git rev-parse HEAD"));
    assert_ne!(account["commits"][0], account["commit"]);
    assert_eq!(verified(&team.req, "HEAD")["task"], account["task"]);
    assert_has(problems(&team.wrk, "../receipt --repo ."), "no commit in the repository");
}

#[apply(test!)]
#[only(Sqlite, because = "the comparison is git's")]
fn a_range_must_hold_only_what_tasks_have_brought() {
    let world = World::new();
    let team = Team::new(&world);
    let req = &team.req;
    req.sh("git tag start; git checkout -qb side");
    team.land();
    req.sh("git checkout -q main; git merge -q --no-ff --no-edit side");
    assert_eq!(req.json("verify --git --strict --range start..HEAD")["commits"]["matching"], 1);

    req.sh("echo evil > extra; git add extra; git commit -q --amend --no-edit");
    req.ok("verify --git --strict");
    assert_has(&req.json("verify --git --range start..HEAD")["warnings"], "came from no task");
    assert_has(
        req.run("verify --git --strict --range start..HEAD").exits(1).stdout,
        "came from no task",
    );
    assert_has(req.run("verify --git --range nowhere..HEAD").exits(1).stderr, "--range");
}

#[apply(test!)]
#[only(Sqlite, because = "each teammate has a store of their own")]
fn teammates_check_their_own_commits_in_a_shared_repository() {
    let world = World::new();
    let (req, wrk) = world.checkouts("touch a");
    let mates = ["pat", "sam"].map(|name| {
        let [req, wrk] =
            [&req, &wrk].map(|shell| shell.env("BATONLOG_STORE", world.root.join(name)));
        req.create("");
        wrk.sh(&format!("git stash -qu; git pull -q; echo x > {name}; batonlog task submit 1"));
        req.ok("task apply 1 --commit");
        req
    });
    for mate in &mates {
        assert_eq!(
            row(&mate.json("verify --git --strict")["commits"], "matching of_other_logs"),
            "1 1"
        );
    }
    req.sh("echo y > sam; git commit -qa --amend --no-edit");
    mates[0].ok("verify --git --strict");
    mates[1].run("verify --git --strict").exits(1);
    assert_has(
        mates[0].run("verify --git --strict --range HEAD~..").exits(1).stdout,
        "another log",
    );

    req.sh("git reset -q --soft HEAD~2; git commit -qm \"$(git log -2 --format=%B HEAD@{1})\"");
    assert_has(mates[0].run("verify --git --strict").exits(1).stdout, "cannot be compared");
}

#[apply(test!)]
#[only(Sqlite, because = "the comparison is git's")]
fn a_commit_on_another_branch_counts_only_if_head_lags_behind_it() {
    let world = World::new();
    let team = Team::new(&world);
    team.land();
    team.req.sh("git branch pushed; git reset -q --hard HEAD~");
    check(&team.req, "../receipt --repo .").exits(0);

    team.req.sh("git merge -q pushed; echo unreviewed >> a; git commit -qa --amend -m 'Do it'");
    assert_has(problems(&team.req, "../receipt --repo ."), "is not in HEAD's history");
    check(&team.req, "../receipt --repo . --commit pushed").exits(0);
}

#[apply(test!)]
#[only(Sqlite, because = "the comparison is git's")]
fn withholding_the_patch_does_not_pass_a_merge_by_hand() {
    let world = World::new();
    let Team { req, wrk, .. } = Team::new(&world);
    req.create("");
    wrk.sh("echo wanted >> a; batonlog task submit 1");
    req.sh(
        "printf 'wanted\\nunreviewed\\n' >> a; git commit -qam Mine; batonlog task apply 1 --resolved HEAD
         batonlog receipt create 1 --out ../receipt",
    );
    assert_has(problems(&req, "../receipt --repo ."), "differs from the delivered patch");
    req.sh("mv ../receipt/change.patch ../receipt/change.patch.redacted");
    assert_has(problems(&req, "../receipt --repo ."), "was merged by hand");
}

//! A worktree has the repository as the user sees it: its history, submodules and filters.

use super::fixture::{NO_SANDBOX, assert_passes, deliver, project, work};
use crate::{
    checkout::delivery::{patched_paths, warnings},
    support::*,
};

only!(Sqlite, because = "these tests are about git");

/// Each way of making a worktree: used once, reused, and reused inside the sandbox.
fn each_project(world_and_checkouts: impl Fn(&World, Shell, Shell)) {
    for settings in [None, Some(NO_SANDBOX), Some("[sandbox]\nmode = 'required'")] {
        let world = World::new();
        let (req, wrk) = project(&world, settings.unwrap_or_default());
        if settings.is_none() {
            req.sh("git rm -q batonlog.toml; git commit -qm gone");
        }
        world_and_checkouts(&world, req, wrk);
    }
}

#[apply(test!)]
#[needs(Bubblewrap)]
fn a_check_has_the_history_the_tags_and_the_remotes_and_cannot_change_them() {
    each_project(|_, req, wrk| {
        req.sh("git tag -am v1 v1; git branch topic; git remote add web https://me:hunter2@example.invalid/x
            git remote add near ../clone; echo mine >> .git/info/exclude");
        let before = req.sh("git for-each-ref; git -C ../clone tag --list 'n*'");
        assert_passes(
            &req,
            &wrk,
            r#"set -e; git describe | grep ^v1-1-; git diff --name-only topic | grep -x src/a; touch mine
            test -z "$(git status --short)"; test $(git remote get-url web) = https://example.invalid/x
            git tag new; git branch -D topic; if git push near new; then false; fi"#,
        );
        assert_eq!(req.sh("git for-each-ref; git -C ../clone tag --list 'n*'"), before);
    });
}

#[apply(test!)]
#[needs(Bubblewrap)]
fn submodules_are_filled_from_the_users_copies() {
    each_project(|world, req, wrk| {
        req.sh(r#"git config --global protocol.file.allow always
            for name in inner lib; do git init -q ../$name; (cd ../$name; echo 1 > code; git add .; git commit -qm 1); done
            git -C ../lib submodule -q add ../inner; git -C ../lib commit -qm inner
            git submodule -q add "$PWD/../lib" vendor/lib; git submodule -q update --init --recursive; git commit -qm lib
            (cd ../lib; echo 2 > code; git commit -qam 2); mv ../inner ../away"#);
        let clean = r#"test -z "$(git status --short)" && git -C vendor/lib log >&2"#;
        for _ in 0..2 {
            let mess = "echo x > vendor/lib/code; touch vendor/lib/new";
            assert_passes(
                &req,
                &wrk,
                &format!("{clean} && grep 1 vendor/lib/inner/code && {mess}"),
            );
        }
        let point =
            |commit: &str| format!("git update-index --cacheinfo 160000,{commit},vendor/lib");
        let task = deliver(
            &req,
            &wrk,
            "grep 2 vendor/lib/code",
            &point(&req.sh("git -C ../lib rev-parse HEAD")),
        );
        req.ok(&format!("task verify {task}"));
        let task = deliver(&req, &wrk, "test ! -e vendor/lib/code", &point(&"1".repeat(40)));
        assert_has(
            warnings(&req.json(&format!("task verify {task}"))),
            "a submodule is left empty",
        );

        for (script, is_saved) in [
            ("git submodule status --recursive | grep -c '^ ' | grep 2", true),
            ("git -C vendor/lib checkout -q origin/main", true),
            ("git -C vendor/lib commit -q --allow-empty -m local", false),
        ] {
            req.create("");
            let report = work(
                world,
                &req,
                "",
                &format!("{clean}; {script}; cp vendor/lib/inner/code src/a"),
            );
            assert_eq!(
                row(&report["run"], "outcome changes_in_log"),
                format!("delivered {is_saved}"),
                "{report}"
            );
        }
        req.create("");
        req.write(
            "../update.toml",
            "[worktree]\nsetup = 'git submodule update --init --recursive'",
        );
        req.ok("task checkout 8 ../updated --config ../update.toml");
        assert_eq!(
            req.sh("batonlog task checkout 8 ../eight >&2; cat ../eight/vendor/lib/inner/code"),
            "1"
        );
    });
}

#[apply(test!)]
#[needs(Bubblewrap, GitFilters)]
fn encrypted_and_large_files_are_there_in_the_clear() {
    each_project(|world, req, _| {
        req.sh("git-crypt init; git lfs install --local
            printf 'vault filter=git-crypt diff=git-crypt\nlarge filter=lfs\n' > .gitattributes
            echo words > vault; echo content > large; git add .; git commit -qm filters");
        let look = r#"grep words vault && grep content large && touch vault large && changes=$(git status -s) && test -z "$changes""#;
        for task in 1..=2 {
            req.create(&format!(
                "--check {}",
                shlex::try_quote(&format!("{look} && grep more vault")).unwrap()
            ));
            let report = work(world, &req, "", &format!("{look} || exit 1; echo more >> vault"));
            assert_eq!(row(&report["run"], "outcome changes_in_log"), "delivered true", "{report}");
            assert_eq!(patched_paths(&req, task), "vault");
            req.ok(&format!("task verify {task}"));
        }
        assert!(!req.ok("export").contains("+more"));
        assert_eq!(
            req.sh("batonlog task apply 1 --commit >&2; git status -s; cat vault"),
            "words\nmore"
        );
        req.sh(&format!("batonlog task checkout 2 ../two; cd ../two; {look}"));
    });
}

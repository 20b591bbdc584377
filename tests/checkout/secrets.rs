//! Secrets stay out of the log.

use super::delivery::{command_in, left_out, patched_paths, warnings};
use crate::support::{stand_in::stand_in, *};

const RANDOM: &str = "Zq8Xv2Lm9Rt4Wb7Kd1Yh6Np3Gc5Fj0Sa2Ue7";

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn an_old_file_that_looks_like_a_credential_is_left_out() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo 1 > a");
    req.create("");
    wrk.sh(&format!(
        "mkdir conf; for f in .env.local .env.example conf/prod.pem conf/secrets.yml notes secrets.py; do echo x > $f; done
         echo ghp_{RANDOM} > scratch; touch -t 200001010000 .env.* conf/* notes secrets.py scratch
         batonlog task claim 1; echo x > test.key"
    ));
    let submitted = wrk.json("task submit 1");
    assert_eq!(patched_paths(&wrk, 1), ".env.example notes secrets.py test.key");
    assert_eq!(
        left_out(&submitted).replace(" old_credential", ""),
        ".env.local, conf/prod.pem, conf/secrets.yml, scratch"
    );
    assert_has(warnings(&submitted), "look like credentials are left out: .env.local");
    assert_has(warnings(&submitted), "test.key (by its name)");
    wrk.ok("task submit 1 --include conf");
    assert_has(patched_paths(&wrk, 1), "conf/prod.pem conf/secrets.yml");
}

#[apply(test!)]
fn a_likely_key_draws_a_warning_whose_command_erases_it() {
    let world = World::new();
    let (req, wrk) =
        world.checkouts(&format!("seq 9 > a; echo ghp_{} > old", RANDOM.replace('Z', "Y")));
    req.create("");
    req.create("");
    req.ok("task cancel 2");
    wrk.sh(&format!("echo more >> old; echo 'url = \"ghp_{RANDOM}\"' >> a"));
    assert_has(
        warnings(&wrk.json("task submit 1 --dry-run")),
        "a:10 (github-pat). If it is real, take it out",
    );
    // The log keeps a refused patch too.
    for (task, exit) in [(1, 0), (2, 3)] {
        wrk.sh(&format!("echo {task} > b"));
        let warning = warnings(&wrk.run(&format!("--json task submit {task}")).exits(exit).json());
        assert!(!warning.contains(RANDOM) && !warning.contains("old:"), "{warning}");
        assert_has(req.ok("export"), RANDOM);
        world.as_admin(&wrk).sh(&command_in(&warning, "batonlog redact"));
        assert!(!req.ok("export").contains(RANDOM));
    }
}

#[apply(test!)]
fn credentials_in_a_runners_environment_are_masked_in_all_that_is_stored() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo 1 > a");
    req.create("--check 'env; echo ${PGPASSWORD-hidden} $OPENAI_API_KEY; exit 1'");
    let key = format!("made-up-{RANDOM}");
    let wrk = wrk
        .env("OPENAI_API_KEY", &key)
        .env("PGPASSWORD", "hunter2")
        .env("DATABASE_URL", "pg://me:swordfish@db/x");
    let leak = format!(
        "env; env >&2; echo $PGPASSWORD; env > debug.txt; echo 2 > a
         (printf '\\377\\0'; env) > core; git add -N core; git diff --binary > ~/core.patch
         ! {BINARY} task submit 1 --patch-file ~/core.patch >&2 || exit 9
         {BINARY} task reply 1 --note \"using $OPENAI_API_KEY\" --attach debug.txt --attach core >&2"
    );
    let work = |script: &str| {
        wrk.run(&format!(
            "--json work --once --repo . --accept-from req --run-checks {}",
            stand_in(script)
        ))
    };
    work(&format!("{leak}; exit 1")).exits(1);
    let report = work(&leak).exits(1).json();
    assert_eq!(
        (patched_paths(&req, 1), left_out(&report["run"])),
        ("a".into(), "core holds_credential, debug.txt holds_credential".into())
    );
    world.as_agent("req", &wrk).run("task verify 1").exits(1);

    let mut export = req.ok("export");
    for event in world.events() {
        for artifact in event["detail"]["artifacts"].as_array().into_iter().flatten() {
            export +=
                &req.sh(&format!("batonlog artifact get {} | tr -cd ' -~'", text(&artifact["id"])));
        }
    }
    for kept in
        ["using [secret]", "OPENAI_API_KEY=[secret]", "hidden [secret]", "pg://me:[secret]@db/x"]
    {
        assert_has(&export, kept);
    }
    for secret in [&*key, "hunter2", "swordfish", "btl_"] {
        assert!(!export.contains(secret), "{secret} is in the log");
    }
}

#[apply(test!)]
#[only(Sqlite, because = "it is about git")]
fn an_old_credential_stays_out_unless_git_had_it_before_the_claim() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo 1 > a");
    req.create("");
    wrk.sh(
        "mkdir .kube; for f in .env-prod .kube/config fixture.pem; do echo $f > $f; done; git add fixture.pem
         touch -t 200001010000 .env-prod .kube/config fixture.pem; batonlog task claim 1",
    );
    // The system stamps a file with a clock that is a few milliseconds behind the claim's.
    wrk.sh("batonlog task submit 1 --dry-run; git add -A; git commit -qm all");
    let submitted = wrk.json("task submit 1");
    assert_eq!(left_out(&submitted), ".env-prod old_credential, .kube/config old_credential");
    assert_eq!(patched_paths(&wrk, 1), "fixture.pem");
}

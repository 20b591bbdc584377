//! A receipt that was changed fails, and says why.

use super::fixture::*;
use crate::support::*;

only!(Sqlite, because = "a receipt is checked with no store");

/// Each script runs in a copy of the receipt, beside `other` of another task and `foreign` of another log.
const FORGERIES: &[(&str, &str)] = &[
    ("edit s/FAIL/PASS/ 03-verdict.json", "03-verdict.json does not match its signature"),
    ("edit 's/Do it/Do so/' texts/01-request.txt", "01-request.json does not match its text"),
    ("rm 02-*", "the statement before 03-verdict.json is missing"),
    ("rm 01-*", "the statement before 02-delivery.json is missing"),
    ("rm 06-*", "the last statement is missing"),
    ("rm 0*", "there is no statement"),
    ("rm 03-*", "names a verdict that is missing"),
    ("rm 04-verdict.json.sig", "its signature is missing"),
    ("rm texts/02-*", "texts/02-delivery.txt is missing"),
    ("cp 03-verdict.json.sig 04-verdict.json.sig", "04-verdict.json does not match its signature"),
    ("echo junk > 04-verdict.json.sig", "a signature that cannot be read"),
    ("move 03-verdict 045-verdict", "is out of order"),
    ("take other 02-delivery", "is about another task"),
    ("take foreign 02-delivery", "is from another log"),
    ("echo +more >> change.patch", "the patch is not the one that was delivered"),
    ("rm change.patch", "the patch is missing"),
    ("mv change.patch ../elsewhere; ln -s ../elsewhere change.patch", "the patch is missing"),
    (
        "rm 06-apply.json.sig; edit 's/\"key\":\"[^\"]*\"/\"key\":null/' 06-apply.json",
        "the apply by req, is not signed",
    ),
];
const TOOLS: &str = r#"
    edit() { sed "$1" "$2" > ../edited; mv ../edited "$2"; }
    move() { mv $1.json $2.json; mv $1.json.sig $2.json.sig; mv texts/$1.txt texts/$2.txt; }
    take() { cp ../$1/$2.* .; cp ../$1/texts/$2.txt texts; }"#;

fn for_each_forgery(check: impl Fn(&Shell, &str, &str)) {
    let world = World::new();
    let team = Team::new(&world);
    team.deliver();
    team.rev.sh("batonlog task verdict 1 --fail AC2 --note No; batonlog task verdict 1 --pass AC2");
    team.req.sh("batonlog task verify 1; batonlog task apply 1 --commit; batonlog receipt create 1 --out ../receipt");
    let id = text(&team.req.json("task get 1")["id"]);
    for (name, store, id) in
        [("other", &world.store, "other"), ("foreign", &world.root.join("foreign-log"), &id)]
    {
        let [req, wrk] = [&team.req, &team.wrk].map(|shell| shell.env("BATONLOG_STORE", store));
        req.create(&format!("--id {id}"));
        wrk.ok(&format!("task reply {id} --status ready --note Done"));
        req.sh(&format!("batonlog task accept {id}; batonlog receipt create {id} --out ../{name}"));
    }
    for (script, cause) in FORGERIES {
        team.req.sh(&format!(
            "{TOOLS}\nrm -rf ../forged; cp -R ../receipt ../forged; cd ../forged; {script}"
        ));
        check(&team.req, script, cause);
    }
}

#[apply(test!)]
fn every_change_to_a_receipt_is_found() {
    for_each_forgery(|shell, script, cause| {
        check(shell, "../receipt").exits(0);
        let found = problems(shell, "../forged");
        assert!(found.contains(cause), "{script}: {found}");
    });
}

#[apply(test!)]
#[needs(Python, Ssh)]
fn the_python_verifier_finds_them_too() {
    for_each_forgery(|shell, script, _| {
        let output = python(shell, &format!("../forged --signers {SIGNERS}"));
        assert!(
            output.code == Some(1) && output.stdout.starts_with("not ok"),
            "{script}: {output:?}"
        );
    });
}

#[apply(test!)]
fn a_key_counts_only_under_its_own_name_and_while_it_is_valid() {
    let world = World::new();
    let team = Team::new(&world);
    team.land();
    let sound = team.req.read(SIGNERS);
    let for_rev =
        |start: &str| team.req.write(SIGNERS, sound.replace("rev namespaces=\"batonlog\"", start));
    for (start, cause) in [
        ("wrk", "under the name rev with the key of 'wrk'"),
        ("*,!rev", "under the name rev with the key of"),
        ("#", "not among the signers"),
        ("rev namespaces=\"git\"", "not among the signers"),
        ("rev cert-authority", "not among the signers"),
        ("rev valid-before=\"20200101\"", "was not valid"),
        ("rev valid-after=\"29990101Z\"", "was not valid"),
    ] {
        for_rev(start);
        assert_has(problems(&team.req, "../receipt"), cause);
        assert_has(team.req.run(&format!("verify --signers {SIGNERS}")).exits(1).stdout, cause);
    }
    for start in [
        "r?v",
        "\"pat,rev\"",
        "*\tNAMESPACES=\"git,baton*\",valid-after=\"202001011200\",valid-before=\"29990101\"",
    ] {
        for_rev(start);
        check(&team.req, "../receipt").exits(0);
    }
    team.req.write(
        SIGNERS,
        format!("\u{feff}# The team\r\n\r\n{}", sound.replace('\n', " a comment\r\n")),
    );
    check(&team.req, "../receipt").exits(0);
    for_rev("rev valid-before=\"soon\"");
    assert_has(&check(&team.req, "../receipt").failed_with(1, "invalid_input")["error"], "line 3");
}

#[apply(test!)]
fn a_log_whose_signed_event_was_rewritten_does_not_verify() {
    let world = World::new();
    let team = Team::new(&world);
    team.land();
    team.req.ok("export --out ../export.jsonl");
    assert_eq!(
        team.req.json(&format!("verify ../export.jsonl --signers {SIGNERS}"))["signatures"]["signed"],
        5
    );
    world.tamper("UPDATE events SET from_agent = 'req' WHERE effect = 'judged'");
    let report = team.req.run(&format!("verify --json --signers {SIGNERS}")).exits(1).json();
    assert_has(&report["problems"], "its verdict does not match its signature");
}

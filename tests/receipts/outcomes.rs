//! A receipt whose statements are all whole can still fail to show that the work was properly taken.

use serde_json::json;

use super::fixture::*;
use crate::support::*;

only!(Sqlite, because = "a receipt is checked with no store");

#[apply(test!)]
#[needs(Python, Ssh)]
fn force_does_not_let_the_author_apply_their_own_work() {
    let world = World::new();
    let team = Team::new(&world);
    team.deliver();
    signing(&world.as_agent("wrk", &team.req)).ok("task apply 1 --commit --force");
    team.req.ok("receipt create 1 --out ../receipt");
    assert_has(
        problems(&team.req, "../receipt"),
        "by wrk, whom the request gives no right to apply",
    );
    assert_has(
        python(&team.req, &format!("../receipt --signers {SIGNERS}")).exits(1).stdout,
        "no right",
    );
}

#[apply(test!)]
#[needs(Ssh)]
fn an_apply_with_no_pass_cannot_deny_that_it_was_forced() {
    let world = World::new();
    let team = Team::new(&world);
    team.deliver();
    team.req.sh(
        r#"batonlog task apply 1 --commit --force; batonlog receipt create 1 --out ../receipt; cd ../receipt
           sed 's/"forced":true/"forced":false/' 03-apply.json > ../new; mv ../new 03-apply.json
           rm 03-apply.json.sig; ssh-keygen -q -Y sign -n batonlog -f ~/.ssh/batonlog-req 03-apply.json"#,
    );
    assert_has(problems(&team.req, "../receipt"), "not forced, but no verdict has passed AC1");
}

#[apply(test!)]
fn an_unsigned_pass_cannot_overturn_a_signed_fail() {
    for overruler in ["rev", "req"] {
        let world = World::new();
        let team = Team::new(&world);
        team.deliver();
        team.rev
            .sh("batonlog task verdict 1 --pass AC2; batonlog task verdict 1 --fail AC2 --note No");
        unsigned(&world.as_agent(overruler, &team.req)).ok("task verdict 1 --pass AC2");
        team.req.sh(
            "batonlog task apply 1 --verify --commit; batonlog receipt create 1 --out ../receipt",
        );
        let fault = format!("05-verdict.json, the verdict by {overruler}, is not signed");
        assert_has(problems(&team.req, "../receipt"), &fault);
    }
}

#[apply(test!)]
fn an_outsider_with_an_unknown_key_cannot_spoil_a_receipt() {
    let world = World::new();
    let team = Team::new(&world);
    team.deliver();
    world.as_agent("bob", &team.req).sh(
        "batonlog init --make-key; batonlog task verdict 1 --fail AC2 --note No --signing-key ~/.ssh/batonlog-bob",
    );
    team.rev.ok("task verdict 1 --pass AC2");
    team.req.ok("task apply 1 --verify --commit");
    let account = verified(&team.req, "1");
    assert_eq!(account["unsigned"], json!(["03-verdict.json"]));
    assert_eq!(row(&account["criteria"][1]["findings"][0], "agent key"), "bob -");
}

#[apply(test!)]
fn neither_a_new_delivery_of_the_same_patch_nor_new_criteria_hide_a_fail() {
    let world = World::new();
    let team = Team::new(&world);
    team.deliver();
    team.rev.ok("task verdict 1 --fail AC2 --note Backdoor");
    team.req.ok("task retry 1");
    team.wrk.ok("task submit 1");
    team.rev.ok("task verdict 1 --fail AC2 --note Still");
    team.req.ok("task edit 1 --criterion Short");
    team.rev.ok("task verdict 1 --pass AC1");
    team.req.ok("task apply 1 --commit");
    let remarks = [
        "rev failed AC2 on an earlier delivery of the same patch. See 03-verdict.json.",
        "rev failed AC2 on this delivery, before the criteria were edited. See 05-verdict.json.",
    ];
    assert_eq!(verified(&team.req, "1")["remarks"], json!(remarks));
}

#[apply(test!)]
fn one_key_under_two_names_is_pointed_out() {
    let world = World::new();
    let Team { req, wrk, .. } = Team::new(&world);
    req.create("");
    wrk.ok("task reply 1 --status ready --note Done --signing-key ~/.ssh/batonlog-req");
    req.ok("task accept 1");
    let account = req.json("receipt create 1 --out ../receipt");
    assert_has(&account["remarks"], "One key has signed as req and wrk");
}

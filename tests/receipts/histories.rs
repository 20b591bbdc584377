//! A receipt verifies, and tells the truth, whatever its task went through.

use serde_json::json;

use super::fixture::*;
use crate::{
    night::fixture::{PASS, agent, plan, project, run},
    support::{mcp_client::McpClient, stand_in::stand_in, *},
};

#[apply(test!)]
fn a_receipt_says_who_asked_wrote_checked_and_applied() {
    let world = World::new();
    let team = Team::new(&world);
    team.req.create("--id elsewhere --tag quokka");
    team.req.ok("task cancel 1");
    team.req.create("--check 'grep -q five a' --criterion Tidy --reviewer rev");
    team.wrk.sh("echo five >> a; batonlog task submit 2 --note 'In words'");
    team.rev.ok("task verdict 2 --pass AC2 --note 'It reads well'");
    team.req.sh("batonlog task verify 2; batonlog task apply 2 --commit");

    let (account, head) = (verified(&team.req, "HEAD"), team.req.sh("git rev-parse HEAD"));
    assert_eq!(parties(&account), "req wrk req");
    assert_eq!(
        row(&account, "ok goal done summary forced unsigned remarks commit"),
        format!("true Do it It is done In words false [] [] {head}")
    );
    assert_eq!(account["commits"], json!([head]));
    let finding = |place: usize| &account["criteria"][place]["findings"][0];
    assert_eq!(
        row(finding(0), "agent status ran counts tree"),
        format!("req PASS true true {}", team.req.sh("git rev-parse HEAD^{tree}"))
    );
    assert_eq!(row(finding(1), "agent status ran reason"), "rev PASS false It reads well");
    assert_eq!(team.req.sh("grep -rl 'elsewhere\\|quokka' ../made || true"), "");

    let said = team.req.ok(&format!("receipt verify ../made --signers {SIGNERS}"));
    let wanted = [
        "Asked for by req",
        "Written by wrk",
        "req ran it on the tree that landed",
        "with no sandbox",
        "PASS: rev judged",
        "Nothing was forced",
        "not compared with any commit",
        "cannot show",
    ];
    wanted.iter().for_each(|words| assert_has(&said, words));
    let audit = team.req.json(&format!("verify --git --strict --signers {SIGNERS}"));
    assert_eq!(row(&audit["signatures"], "signed unsigned"), "6 0");
}

#[apply(test!)]
fn an_edited_and_redelivered_task_has_a_receipt_of_what_was_taken() {
    let world = World::new();
    let team = Team::new(&world);
    team.deliver();
    team.rev.ok("task verdict 1 --fail AC2 --note Untidy");
    team.req.ok("task retry 1");
    team.req.ok("task edit 1 --goal 'Do more' --criterion Short --to-agent two");
    let two = signing(&world.as_agent("two", &team.wrk));
    two.sh("echo more >> a; batonlog task submit 1");
    team.rev.ok("task verdict 1 --pass AC1");
    team.req.ok("task apply 1 --commit");

    let account = verified(&team.req, "1");
    assert_eq!(parties(&account), "req two req");
    assert_eq!(row(&account, "goal earlier_deliveries remarks"), "Do more 1 []");
    assert_eq!(column(&account["criteria"], "text"), "Short");
    assert_eq!(column(&account["edits"], "agent"), "req");
}

#[apply(test!)]
fn a_forced_apply_and_the_fail_that_it_overrode_are_shown() {
    let world = World::new();
    let team = Team::new(&world);
    team.deliver();
    team.rev.ok("task verdict 1 --fail AC2 --note Untidy");
    world.as_admin(&team.req).ok("task apply 1 --commit --force");
    let account = verified(&team.req, "1");
    assert_eq!(account["forced"], true);
    for remark in ["req forced the apply", "rev failed AC2", "has passed AC1"] {
        assert_has(&account["remarks"], remark);
    }
}

#[apply(test!)]
fn a_receipt_verifies_after_its_text_and_then_its_patch_are_redacted() {
    let world = World::new();
    let team = Team::new(&world);
    team.land();
    let history = team.req.json("task history 1")["events"].as_array().unwrap().clone();
    let redact = |effect: &str| {
        let event = history.iter().find(|event| event["effect"] == effect).unwrap();
        world
            .as_admin(&team.req)
            .ok(&format!("redact {} --force --note Secret", text(&event["id"])));
        verified(&team.req, "1")
    };
    let account = redact("requested");
    assert_eq!(row(&account, "goal summary"), "- In words");
    assert_eq!(team.req.sh("grep -rl 'Do it' ../made || true"), "");
    assert_has(&redact("delivered")["remarks"], "The patch is left out");
    let said = team.req.ok(&format!("receipt verify ../made --signers {SIGNERS} --repo ."));
    assert_has(said, "There is no patch to compare it with");
    team.req.ok(&format!("verify --git --strict --signers {SIGNERS}"));
}

#[apply(test!)]
fn a_result_in_words_has_a_receipt_and_unfinished_work_has_none() {
    let world = World::new();
    let Team { req, wrk, .. } = Team::new(&world);
    req.create("");
    wrk.ok("task reply 1 --status ready --note 'It is 42'");
    req.fails("receipt create 1 --out ../receipt", 3, "wrong_state");
    req.ok("task accept 1");
    req.ok("receipt create 1 --out ../receipt");
    assert_eq!(row(&check(&req, "../receipt").exits(0).json(), "summary commit"), "It is 42 -");
    assert_has(problems(&req, "../receipt --repo ."), "has no patch");

    let before = req.cd("../receipt").files(true);
    let refused = req.run("--json receipt create 1 --out ../receipt");
    assert_eq!(refused.json()["code"], "already_exists");
    assert_eq!(req.cd("../receipt").files(true), before);
}

#[apply(test!)]
fn only_an_unsigned_statement_that_the_outcome_rests_on_spoils_a_receipt() {
    let world = World::new();
    let team = Team::new(&world);
    team.deliver();
    unsigned(&world.as_agent("passer-by", &team.req)).ok("task verify 1");
    team.rev.ok("task verdict 1 --pass AC2");
    team.req.sh("batonlog task verify 1; batonlog task apply 1 --commit");
    assert_eq!(verified(&team.req, "1")["unsigned"], json!(["03-verdict.json"]));

    team.req.create("--criterion Tidy");
    team.wrk.sh("git stash -q; git pull -q; echo b > b; batonlog task submit 2");
    unsigned(&team.rev).ok("task verdict 2 --pass AC1");
    team.req.ok("task apply 2 --commit");
    assert_has(&team.req.json("receipt create 2 --out ../second")["warnings"], "will not verify");
    assert_has(problems(&team.req, "../second"), "the verdict by rev, is not signed");
}

#[apply(test!)]
fn each_task_of_a_batch_has_a_receipt_that_names_its_runner_and_model() {
    let world = World::new();
    let req = signing(&project(&world, "[[check]]\nrun = 'true'", ""));
    let wrk = signing(&world.as_agent("wrk", &req)).env("SSH_AUTH_SOCK", req.dir.join("no-agent"));
    let script = r#"echo '{"model": "tiny"}' > $BATONLOG_REPORT; env > ~/env; echo x > file-$BATONLOG_TASK; echo Done."#;
    for _ in 1..=3 {
        req.create("");
        wrk.ok(&format!("work --once --repo . --accept-from req {}", stand_in(script)));
    }
    assert_eq!(req.sh("grep -c 'SIGNING_KEY\\|SSH_AUTH_SOCK\\|batonlog-wrk' ~/env || true"), "0");
    req.ok("land");
    let tip_tree = req.sh("git rev-parse HEAD^{tree}");
    for (task, commit) in ["HEAD~2", "HEAD~1", "HEAD"].iter().enumerate() {
        let account = verified(&req, &(task + 1).to_string());
        assert_eq!(row(&account, "runner model checked_tree"), format!("sh tiny {tip_tree}"));
        assert_eq!(account["commits"], json!([req.sh(&format!("git rev-parse {commit}"))]));
        assert_eq!(account["remarks"], json!([]));
    }
}

#[apply(test!)]
fn a_night_in_which_work_is_sent_back_and_handed_over_is_signed_throughout() {
    let world = World::new();
    let with_key = |name: &str, roles, script: &str| {
        format!("{}signing_key = '~/.ssh/batonlog-{name}'\n", agent(&world, name, roles, script))
    };
    let limited = r#"echo half > half; echo '{"retry_after_s": 3600}' > $BATONLOG_REPORT; exit 75"#;
    let review = format!(
        r#"if [ -e second ]; then {PASS}; else echo '{{"verdict": "FAIL", "reason": "More."}}'; fi"#
    );
    let finisher =
        "if [ ! -e half ]; then echo '{\"retry_after_s\": 1}' > $BATONLOG_REPORT; exit 75; fi
        if [ -e first ]; then touch second; else touch first; fi; echo Done.";
    let agents = [
        with_key("one", "work", limited),
        with_key("two", "work", finisher),
        with_key("rev", "review", &review),
    ];
    let settings =
        format!("[[check]]\nrun = 'true'\n[land]\nsigners = '{SIGNERS}'\n{}", agents.concat());
    let req = signing(&project(&world, &settings, ""));
    let line = plan(&req, "- Write it\n");
    for name in ["one", "two"] {
        signing(&world.as_agent(name, &req));
    }
    assert_has(&req.fails(line, 1, "signing_key")["error"], "batonlog-rev");
    signing(&world.as_agent("rev", &req));

    assert_has(run(&req, line, 0).steps_of(1), "sent_back:review_failed");
    let account = verified(&req, "1");
    assert_eq!(parties(&account), "req two req");
    assert_eq!(
        row(&account, "contributors earlier_deliveries unsigned remarks"),
        r#"["one"] 1 [] []"#
    );
    assert_eq!(req.json(&format!("verify --signers {SIGNERS}"))["signatures"]["unsigned"], 0);
}

#[apply(test!)]
fn the_mcp_server_signs() {
    let world = World::new();
    let Team { req, wrk, .. } = Team::new(&world);
    let (mut requester, mut worker) = (McpClient::start(&req, ""), McpClient::start(&wrk, ""));
    requester.ok("task_create", json!({"goal": "Do it", "done": "Done", "to_agent": "wrk"}));
    worker.ok("task_claim", json!({"task": 1}));
    wrk.write("b", "new");
    worker.ok("task_submit", json!({"task": 1}));
    requester.ok("task_get", json!({"task": 1, "show": "diff"}));
    requester.ok("task_apply", json!({"task": 1}));
    req.sh("git add -A; git commit -qm Mine; batonlog receipt create 1 --out ../receipt");
    let account = check(&req, "../receipt --repo . --commit HEAD").exits(0).json();
    assert_eq!(format!("{} {}", parties(&account), account["unsigned"]), "req wrk req []");
}

#[apply(test!)]
#[only(Sqlite, because = "the page is made by the client")]
fn the_page_and_the_terminal_keep_text_as_text() {
    let world = World::new();
    let Team { req, wrk, .. } = Team::new(&world);
    req.ok("task create --to-agent wrk --goal '<script>alert(1)</script>\x1b[2J' --done '</pre><img src=x>'");
    wrk.ok("task reply 1 --status ready --note '<a href=\"x\">'");
    req.ok("task accept 1");
    assert!(!req.ok("receipt create 1 --out ../receipt").contains('\x1b'));
    let page = req.read("../receipt/index.html");
    assert_has(&page, "&lt;script&gt;alert(1)");
    assert!(
        ["<script", "<img", "<a ", "\x1b"].iter().all(|markup| !page.contains(markup)),
        "{page}"
    );
}

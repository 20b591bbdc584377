//! A last message that begins `BLOCKED:`.

use super::stage::{Stage, outcome};
use crate::support::*;

#[apply(test!)]
fn a_question_blocks_the_task_and_the_answer_offers_it_again_with_the_work() {
    let stage = Stage::new("--max-attempts 1 --check false");
    let asks = "cat > ~/brief; touch b.txt; echo '**BLOCKED:**'; echo 'Which port?'";
    let report = stage.work_as("command", "--run-checks", asks, 0);
    assert_has(stage.home("brief"), "begin your last message with BLOCKED:");
    assert_eq!(outcome(&report), "asked b.txt");
    assert_eq!(row(&report, "state result"), "blocked Which port?");
    assert_eq!(row(&report["run"], "changes_in_log checks_passed"), "true -");
    assert_eq!(stage.req.inbox(), "answer 1");
    assert_eq!(stage.work_as("command", "", asks, 2)["code"], "nothing_to_claim");

    stage.req.ok("task reply 1 --note 'Port 8080'");
    let report = stage.work_as("command", "", "cat > ~/brief; cp b.txt c.txt", 0);
    assert_eq!(outcome(&report), "delivered b.txt c.txt");
    assert_eq!(row(&report, "attempt round"), "1 0");
    ["Which port?", "Port 8080"].iter().for_each(|words| assert_has(stage.home("brief"), words));
    assert_eq!((&report["usage"]["runs"], stage.format()), (&2.into(), 1.into()));
}

#[apply(test!)]
#[only(Sqlite, because = "it is about child processes")]
fn only_a_run_that_ends_well_can_ask() {
    let stage = Stage::new("");
    assert_eq!(outcome(&stage.work_as("command", "", "echo BLOCKED: no; exit 1", 1)), "crashed");
    assert_eq!(
        outcome(&stage.work_as("command", "", "echo BLOCKED: It is impossible", 0)),
        "asked"
    );
}

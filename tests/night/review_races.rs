//! A review beside another reviewer, a new delivery, and a kill.

use super::{fixture::*, review::*};
use crate::support::{stand_in::any_alive, *};

const HANG: &str = "echo $$ > ~/pid; touch ~/began; sleep 600";

#[apply(test!)]
fn two_reviewers_never_pay_for_one_delivery() {
    let world = World::new();
    let (req, critic) = delivered(&world, "--reviewer second", "echo two >> a");
    let line = review_line("--once", &format!("echo paid >> ~/paid; sleep 0.3; {PASS}"))
        .replace("--json ", "");
    let reviewers =
        [critic.clone(), critic, world.as_agent("second", &req), world.as_agent("second", &req)];
    let mut exits: Vec<_> =
        race(reviewers.map(|it| (it, line.clone()))).iter().map(|it| it.code.unwrap()).collect();
    exits.sort();
    assert_eq!((exits, req.sh("cat ~/paid")), (vec![0, 2, 2, 2], "paid".into()));
}

#[apply(test!)]
#[needs(Ps)]
fn a_new_delivery_stops_the_review_of_the_old_one() {
    let world = World::new();
    let req = project(&world, "", "echo one > a");
    let (wrk, critic) = (world.agent("wrk").cd("clone"), world.as_agent("critic", &req));
    req.create("--reviewer critic");
    wrk.sh("echo two >> a; batonlog task submit 1");
    let reviewing = critic.spawn(&review_line("--once", HANG));
    await_file(&world, "began");
    assert_eq!(req.json("task get 1")["review"]["by"], "critic");
    wrk.sh("echo three >> a; batonlog task submit 1");

    let report = reviewing.finish().exits(3).json();
    assert_eq!(
        (row(&report, "outcome verdict"), &report["usage"]["runs"]),
        ("withdrawn -".into(), &1.into())
    );
    assert!(!any_alive(&req, &req.read("../home/pid")));
    review(&critic, &format!("grep -q three a; {PASS}"), 0);
}

#[apply(test!)]
fn the_lease_is_renewed_and_a_killed_reviewers_is_taken_over() {
    let world = World::new();
    let (req, critic) = delivered(&world, "--reviewer second", "echo two >> a");
    let doomed = critic.spawn(&review_line("--once --lease 2s", HANG));
    await_file(&world, "began");
    let _second = world.as_agent("second", &req).spawn(&review_line("", PASS));
    eventually("it is renewed twice", || {
        req.ok("task history 1").matches("renewed a review").count() >= 2
    });
    assert_eq!(req.json("task get 1")["criteria"][0]["status"], "UNKNOWN");
    doomed.signal(libc::SIGKILL);
    eventually("the other has judged it", || {
        req.json("task get 1")["criteria"][0]["verdict"]["by"] == "second"
    });
}

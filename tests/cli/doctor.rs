//! `doctor`.

use crate::support::*;

only!(Sqlite, because = "it inspects the local store and this machine");

#[apply(test!)]
fn doctor_gives_each_finding_its_remedy_and_creates_nothing() {
    needs_unix("git");
    let world = World::new();
    let req = world.agent("req");
    let finding = |shell: &Shell, exit, check: &str| {
        let report = shell.run("doctor --json").exits(exit).json();
        let findings = report["findings"].as_array().unwrap();
        assert!(
            findings
                .iter()
                .all(|finding| finding["remedy"].is_null() == (finding["status"] == "ok")),
            "{report}"
        );
        row(findings.iter().find(|finding| finding["check"] == check).unwrap(), "status detail")
    };
    assert_has(finding(&req, 0, "store"), "warning");
    assert!(!world.store.exists());
    req.create("");
    assert_has(finding(&req, 0, "store"), "format 1, 1 event");
    assert_has(finding(&req, 0, "notifications"), "ok");
    assert_has(finding(&world.unnamed(), 0, "identity"), "warning you act as login");
    assert_has(finding(&req.env("PATH", "/nowhere"), 1, "git"), "error git is needed");
    req.sh("mkdir old && printf '#!/bin/sh\\necho git version 2.30.1 Apple Git-130' > old/git && chmod +x old/git");
    assert_has(finding(&req.env("PATH", world.root.join("old")), 1, "git"), "error version 2.30");
    world.tamper("UPDATE log SET format = 99");
    assert_has(finding(&req, 1, "store"), "error the store has format 99");
}

#[apply(test!)]
fn the_login_name_comes_from_the_environment_and_then_from_the_system() {
    needs_unix("git");
    let world = World::new();
    let no_user = world.unnamed().env("USER", "");
    assert_has(no_user.env("LOGNAME", "from-logname").ok("doctor"), "you act as from-logname,");
    assert_has(no_user.ok("doctor"), &format!("you act as {},", no_user.sh("id -un").trim()));
}

//! Making a key, and what happens when one cannot be used.

use super::fixture::*;
use crate::support::*;

only!(Sqlite, because = "a key is read by the client");

const CREATE: &str = "task create --to-agent wrk --goal g --done d";

#[apply(test!)]
fn a_key_is_made_once_and_only_its_owner_can_read_it() {
    let world = World::new();
    let req = world.agent("req");
    let (first, again) = (req.json("init --make-key"), req.json("init --make-key"));
    assert_eq!([&first, &again].map(|it| text(&it["created"])), ["true", "false"]);
    assert_eq!(req.ok("init --make-key").trim_end(), text(&first["line"]));
    assert!(text(&first["line"]).starts_with("req namespaces=\"batonlog\" ssh-ed25519 AAAA"));
    assert_has(req.sh("ls -l ~/.ssh/batonlog-req"), "-rw-------");

    let signer = req.env("BATONLOG_SIGNING_KEY", text(&first["path"]));
    assert_ne!(signer.json("init --make-key --agent other")["key"], first["key"]);
    assert_has(signer.ok("doctor"), &text(&first["key"]));
    req.fails("init --make-key --agent 'a,b'", 1, "invalid_input");
}

#[apply(test!)]
#[only(Sqlite, because = "the client words its own advice")]
fn advice_never_has_one_agent_sign_with_another_agents_key() {
    let world = World::new();
    let Team { req, wrk, .. } = Team::new(&world);
    let line = "task create --to-agent wrk --goal G --done D --signing-key ~/.ssh/batonlog-req";
    let created = req.ok(line);
    let claim = created.lines().find(|line| line.contains("task claim")).unwrap();
    assert!(!claim.contains("--signing-key"), "{claim}");
    let claimed = wrk.ok("task claim 1 --signing-key ~/.ssh/batonlog-wrk");
    assert_has(claimed.lines().rfind(|line| line.contains("task submit")).unwrap(), "batonlog-wrk");

    req.write("batonlog.toml", format!("[land]\nsigners = '{SIGNERS}'\n"));
    let advice = world.as_agent("wrk", &req).run("doctor --signing-key ~/.ssh/batonlog-req").stdout;
    let advice = advice.lines().find(|line| line.contains("Give wrk a key of its own")).unwrap();
    assert!(!advice.contains("--signing-key"), "{advice}");
}

#[apply(test!)]
fn a_key_that_cannot_be_used_stops_only_what_needs_it() {
    let world = World::new();
    let req = world.agent("req");
    req.create("");
    req.write("junk", "not a key");
    let secret = req.sh("batonlog init --make-key > /dev/null; cat ~/.ssh/batonlog-req");
    for (key, cause) in [
        ("absent", "absent"),
        ("junk", "is no OpenSSH key"),
        ("/dev/zero", "limit"),
        ("~/.ssh/batonlog-req.pub", "SSH_AUTH_SOCK is not set"),
        (&secret, "the signing key"),
    ] {
        let signer = req.env("BATONLOG_SIGNING_KEY", key);
        let error = signer.fails(CREATE, 1, "signing_key");
        assert_has(&error["error"], cause);
        assert!(!error.to_string().contains("PRIVATE"), "{error}");
        assert_has(signer.run("doctor").exits(1).stdout, "signing");
        signer.ok("task get 1");
    }
    assert_eq!(world.events().len(), 1);
}

#[apply(test!)]
#[needs(Ssh)]
fn a_key_in_ssh_agent_signs_and_a_passphrase_is_never_asked_for() {
    let world = World::new();
    let (req, _) = world.checkouts("touch a");
    req.sh(&format!(
        r#"for type in ed25519 ecdsa; do
             ssh-keygen -q -t $type -N '' -f ~/$type; cp ~/$type ~/$type.locked
             ssh-keygen -q -p -N secret -f ~/$type.locked; echo "req $(cat ~/$type.pub)" >> {SIGNERS}
           done
           ssh-keygen -q -t rsa -b 2048 -N '' -f ~/rsa"#
    ));
    let refusal = |key: &str| req.fails(&format!("{CREATE} --signing-key {key}"), 1, "signing_key");
    assert_has(&refusal("~/ed25519.locked")["error"], "has a passphrase");
    assert_has(&refusal("~/rsa")["error"], "of the type ssh-rsa");

    let keys = "~/ed25519.pub ~/ed25519.locked ~/ecdsa.pub ~/ecdsa";
    req.sh(&format!(
        "ssh-agent sh -ec 'batonlog {CREATE} --signing-key ~/ed25519.pub 2>&1 | grep -q \"does not have it\"
           ssh-add -q ~/ed25519 ~/ecdsa; for key in {keys}; do batonlog {CREATE} --signing-key $key; done'"
    ));
    assert_eq!(
        row(&req.json(&format!("verify --signers {SIGNERS}"))["signatures"], "signed unsigned"),
        "4 0"
    );
}

#[apply(test!)]
#[needs(Bubblewrap)]
fn a_check_cannot_read_a_key_and_its_receipt_names_the_sandbox() {
    let world = World::new();
    let Team { req, wrk, .. } = Team::new(&world);
    let key = world.root.join("home/key");
    req.sh("cp ~/.ssh/batonlog-req ~/key");
    let req = req.env("BATONLOG_SIGNING_KEY", &key);
    req.create(&format!("--check '! grep PRIVATE {}'", key.display()));
    wrk.sh("echo b > b; batonlog task submit 1");
    req.sh("batonlog task verify 1 --sandbox; batonlog task apply 1 --commit");
    assert_eq!(verified(&req, "1")["criteria"][0]["findings"][0]["sandbox"], "bubblewrap");
}

//! The statements are as `protocol/statements.md` says, going by its vectors and by OpenSSH.

use super::fixture::*;
use crate::support::*;

only!(Sqlite, because = "these tests read files");

const VECTORS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/protocol/vectors");

#[apply(test!)]
#[needs(Ssh)]
fn ssh_keygen_accepts_each_statement_and_makes_the_same_signature() {
    let world = World::new();
    let team = Team::new(&world);
    team.land();
    let signers = team.req.cd("../receipt").sh(&format!(
        r#"for file in *.json; do
             name=$(sed 's/.*"signer":"\([a-z]*\)".*/\1/' $file); echo $name
             ssh-keygen -q -Y verify -f {SIGNERS} -I $name -n batonlog -s $file.sig < $file
             ssh-keygen -q -Y sign -f ~/.ssh/batonlog-$name -n batonlog < $file | cmp - $file.sig
           done"#
    ));
    assert_eq!(signers, "req\nwrk\nrev\nreq\nreq");

    let sign = |options: &str| {
        let script = format!(
            "ssh-keygen -q -Y sign -f ~/.ssh/batonlog-req {options} < 05-apply.json > 05-apply.json.sig"
        );
        team.req.cd("../receipt").sh(&script)
    };
    sign("-n batonlog");
    check(&team.req, "../receipt").exits(0);
    sign("-n git");
    assert_has(problems(&team.req, "../receipt"), "another purpose");
}

#[apply(test!)]
fn the_vectors_verify_and_follow_from_their_log() {
    let world = World::new();
    let auditor = world.agent("auditor");
    auditor.ok(&format!("receipt verify {VECTORS}/receipt --signers {VECTORS}/allowed_signers"));
    auditor.ok(&format!("import {VECTORS}/signed.jsonl"));
    auditor.ok(&format!("verify --signers {VECTORS}/allowed_signers"));
    auditor.sh(&format!(
        "batonlog receipt create 1 --out receipt; diff -r -x index.html receipt {VECTORS}/receipt"
    ));
}

#[apply(test!)]
#[needs(Python, Ssh)]
fn the_python_verifier_checks_a_receipt() {
    let world = World::new();
    let team = Team::new(&world);
    team.land();
    let (req, line) = (&team.req, format!("../receipt --signers {SIGNERS}"));
    assert_has(
        python(req, &line).exits(0).stdout,
        "request by req, delivery by wrk, verdict by rev",
    );
    python(req, &format!("{VECTORS}/receipt --signers {VECTORS}/allowed_signers")).exits(0);
    python(req, &format!("{VECTORS}/signed.jsonl")).exits(0);
    assert_has(python(req, "--help").exits(0).stdout, "--signers");
    assert_has(python(req, "../receipt").exits(1).stderr, "--signers");

    let sound = req.read(SIGNERS);
    for start in ["wrk ", "rev valid-before=\"20200101\","] {
        req.write(SIGNERS, sound.replace("rev ", start));
        assert_has(python(req, &line).exits(1).stdout, "not ok: 03-verdict.json");
    }
}

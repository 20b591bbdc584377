//! Logs that the tests of several areas start from.

use super::{json::text, world::World};

/// A log with odd text and numbers, binary and shared artifacts, a key, and two redactions.
pub fn varied() -> World {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.write("shot", b"\x89PNG\x00\xff");
    req.sh(r#"
        id() { sed -E 's/^\{"id":"([^"]*)".*/\1/'; }
        batonlog task create --to-agent wrk --goal 'Grüße 日本語 🙂' --done d --criterion c --branch b --base-commit abcdef1 --key k
        note=$(batonlog artifact put --kind note --content 'shared' --json | id)
        batonlog event append --type t --stream s --room r --topic x --to-agent wrk --artifact-id $note \
            --metadata '{"huge": 123456789012345678901234567890, "floats": [1.10, 1e2, -0.0], "escaped": "\u00e9"}'"#);
    for leak in
        ["event append --type t --stream s --room r --body", "artifact put --kind log --content"]
    {
        let id = text(&req.json(&format!("{leak} secret"))["id"]);
        world.as_admin(&req).ok(&format!("redact {id} --note oops"));
    }
    req.ok("task create --to-agent wrk --goal g --done d --needs 1");
    req.ok("result save r --content text");
    wrk.ok("task claim 1");
    wrk.ok("task reply 1 --status ready --note done --attach shot");
    req.ok("task verdict 1 --pass AC1");
    world
}

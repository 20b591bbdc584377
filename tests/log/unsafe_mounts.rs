//! A store that was made on a host, and is then reached over a mount where it can be corrupted.

use serde_json::json;

use crate::support::{hub::Hub, mcp_client::McpClient, stand_in::stand_in, *};

only!(Sqlite, because = "only SQLite's files depend on the mount");

const WARNING: &str = "a mount shared with a host (virtiofs)";

/// Runs `test` with a `/proc` whose table of mounts has `shared` on virtiofs.
fn with_shared(world: &World, shared: &str, test: impl FnOnce() + Send) {
    let (root, shell) = (world.root.display(), world.unnamed());
    with_own_mounts(&world.root.join("proc"), || {
        shell.sh(&format!("mkdir proc/self; ln -s '{BINARY}' proc/self/exe"));
        let table = format!("/dev/vda / ext4 rw 0 0\nshare {root}/{shared} virtiofs rw 0 0\n");
        shell.write("proc/self/mounts", table);
        shell.sh("mount --bind proc /proc");
        test();
    });
}

fn warnings(output: &str) -> usize {
    output.matches(WARNING).count()
}

#[apply(test!)]
#[needs(SmallDisk)]
fn each_command_that_writes_or_waits_warns_once_and_a_read_does_not() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    req.ok("export --out log.jsonl");
    with_shared(&world, "store", || {
        for (line, exit, expected) in [
            ("import log.jsonl", 0, 1),
            ("task claim 1", 0, 1),
            ("task claim 1", 3, 1),
            ("task next --wait --timeout 0", 2, 1),
            ("watch --timeout 0", 2, 1),
            ("token create --for wrk", 0, 1),
            ("rebuild", 0, 1),
            ("task create --store store/new --to-agent a --goal g --done d", 0, 1),
            ("task create --store elsewhere --to-agent a --goal g --done d", 0, 0),
            ("task list", 0, 0),
            ("doctor", 1, 0),
        ] {
            assert_eq!(warnings(&wrk.run(line).exits(exit).stderr), expected, "{line}");
        }
        assert_has(&wrk.json("task renew 1")["warnings"], WARNING);
    });
}

#[apply(test!)]
#[needs(SmallDisk)]
fn the_database_file_counts_and_not_its_directory() {
    let world = World::new();
    let req = world.agent("req");
    req.create("");
    with_shared(&world, "store/batonlog.sqlite3", || {
        assert_has(&req.create("")["warnings"], WARNING);
    });
}

#[apply(test!)]
#[needs(SmallDisk)]
fn long_lived_commands_warn_once() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo one > a.txt");
    req.create("");
    req.create("");
    let stop = |running: Running| {
        running.signal(libc::SIGTERM);
        running.finish().stderr
    };
    with_shared(&world, "store", || {
        let mut server = McpClient::start(&wrk, "");
        assert_eq!(warnings(&server.ok("task_list", json!({}))), 0);
        let note = json!({"task": "1", "note": "Soon"});
        let results = [(); 2].map(|()| server.ok("task_reply", note.clone()));
        assert_eq!(results.map(|result| warnings(&result)), [1, 0]);

        assert_eq!(warnings(&stop(Hub::start(&req, "").running)), 1);

        let agent = stand_in("echo two > a.txt");
        let worker = wrk.spawn(&format!("work --repo . --accept-from req {agent}"));
        eventually("both are delivered", || req.state(2) == "ready");
        assert_eq!(warnings(&stop(worker)), 1);
    });
}

//! Each promise of the sandbox, tried by a real process.

use std::{net::TcpListener, os::unix::net::UnixListener};

use super::fixture::{assert_passes, deliver, project, run_check, work};
use crate::{
    checkout::delivery::warnings,
    support::{stand_in::with_program, *},
};

only!(Sqlite, because = "these tests are about child processes");

const OWN_SERVER: &str = r#"python3 -c "import socket as s; a = s.create_server(('127.0.0.1', 0)); s.create_connection(a.getsockname())""#;

/// The same shell, on a machine whose bubblewrap is installed and forbidden.
fn without_bubblewrap(shell: &Shell) -> Shell {
    with_program(shell, "bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
}

/// Runs `task verify 1` on a machine whose kernel also refuses the system call `call`.
fn verify_without(req: &Shell, call: &str, options: &str) -> serde_json::Value {
    let strace =
        format!("strace -f -qq -o /dev/null -e trace={call} -e inject={call}:error=ENOSYS");
    without_bubblewrap(req)
        .spawn_sh(&format!("{strace} batonlog --json task verify 1 {options}"))
        .finish()
        .json()
}

fn in_each_sandbox(settings: &str, test: impl Fn(&World, &Shell, &Shell)) {
    for sandbox in ["bubblewrap", "landlock"] {
        let world = World::new();
        let (req, wrk) = project(&world, settings);
        let req = if sandbox == "landlock" { without_bubblewrap(&req) } else { req };
        let finding = assert_passes(&req, &wrk, "true");
        assert_eq!(finding["sandbox"], sandbox);
        let said = warnings(&finding);
        assert_eq!(
            said.contains("uid map") && said.contains("change the modes"),
            sandbox == "landlock",
            "{said}"
        );
        test(&world, &req, &wrk);
    }
}

fn connect_to(listener: &TcpListener) -> String {
    let port = listener.local_addr().unwrap().port();
    format!(r#"python3 -c "import socket; socket.create_connection(('127.0.0.1', {port}))""#)
}

#[apply(test!)]
#[needs(Bubblewrap, Landlock)]
fn only_the_worktree_its_temporary_directory_and_the_named_paths_can_be_written() {
    in_each_sandbox("[sandbox]\nwritable = ['~/.cache/tool']", |world, req, wrk| {
        assert_passes(req, wrk, "touch new $(mktemp -d)/x ~/.cache/tool/x && echo x > /dev/null");
        let (root, before) = (world.root.display(), req.files(true));
        for path in [
            "~/new".into(),
            "~/.gitconfig".into(),
            format!("{root}/clone/lock"),
            format!("{root}/store/new"),
        ] {
            let finding = run_check(req, wrk, &format!("echo x >> {path}"));
            assert_eq!(finding["status"], "FAIL", "{path}");
            assert_has(&finding["reason"], "[sandbox] writable");
        }
        run_check(
            req,
            wrk,
            &format!("echo x >> {root}/shop/lock; echo x >> {root}/shop/.git/config"),
        );
        assert_eq!(req.files(true), before);
        assert_eq!(
            req.sh("ls ~/.cache/tool ../tmp | xargs").replace(':', ""),
            format!("../tmp {root}/home/.cache/tool x")
        );
    });
}

#[apply(test!)]
#[needs(Bubblewrap, Landlock)]
fn the_store_the_credentials_and_the_checkouts_own_files_are_hidden() {
    in_each_sandbox("[sandbox]\nwritable = ['~', '~/.pypirc']", |world, req, wrk| {
        let secrets = "~/.ssh/id_ed25519 ~/.aws/credentials ~/.config/gh/hosts.yml ~/.netrc ~/.npmrc ~/hub.key";
        req.sh(&format!("for f in {secrets} ~/.pypirc .env; do mkdir -p $(dirname $f); echo _auth=Do it > $f; done; echo 'Do it' >> lock"));
        req.ok("init --make-key --signing-key ~/signing");
        let home = world.root.join("home");
        let req = req
            .env("BATONLOG_TOKEN_FILE", home.join("hub.key"))
            .env("BATONLOG_SIGNING_KEY", home.join("signing"))
            .env("OPENAI_API_KEY", "made-up-0123456789")
            .env("SSH_AUTH_SOCK", "/agent")
            .env("ORDINARY", "1");
        let root = world.root.display();
        let others = format!("{root}/store/* {root}/shop/.env {root}/shop/lock {root}/linked/.env");
        req.sh("git worktree add -q ../linked; cp .env ../linked");
        let search = format!(
            "grep -lE 'Do i[t]|PRIVATE KE[Y]' {secrets} ~/signing {others} ~/.pypirc 2>/dev/null"
        );
        assert_eq!(req.sh(&search).lines().count().min(10), 10, "they are there to be found");
        assert_passes(&req, wrk, &format!(r#"test "$({search})" = ~/.pypirc"#));
        assert_passes(
            &req,
            wrk,
            r#"test "$OPENAI_API_KEY$SSH_AUTH_SOCK$BATONLOG_STORE$ORDINARY" = 1"#,
        );
        assert_passes(&req, wrk, "! grep -qs 'made-u[p]' /proc/[0-9]*/environ");
    });
}

#[apply(test!)]
#[needs(Bubblewrap, Landlock, Python)]
fn a_check_has_its_own_loopback_and_set_up_has_the_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = connect_to(&listener);
    in_each_sandbox(&format!("[worktree]\nsetup = {connect:?}"), |_, req, wrk| {
        assert_passes(req, wrk, OWN_SERVER);
        let finding = run_check(req, wrk, &connect);
        assert_eq!(finding["status"], "FAIL");
        assert_has(&finding["reason"], "[sandbox] network = true");
        let unrelated = run_check(req, wrk, "python3 -c 'import nothing'");
        assert!(!text(&unrelated["reason"]).contains("[sandbox]"), "{unrelated}");
        req.write("batonlog.toml", "[sandbox]\nnetwork = true");
        assert_passes(req, wrk, &connect);
    });
}

#[apply(test!)]
#[needs(Bubblewrap, Landlock)]
fn set_up_is_confined_too_and_toolchains_in_the_home_directory_work() {
    in_each_sandbox(
        "[worktree]\nsetup = 'touch ~/escaped || true; git log > deps'",
        |world, req, wrk| {
            req.sh("mkdir -p ~/sdk/lib; echo 'echo built' > ~/sdk/lib/tool");
            let req = with_program(req, "tool", ". ~/sdk/lib/tool");
            assert_passes(&req, wrk, "tool | grep built && grep base deps");
            req.create("");
            assert_eq!(
                work(world, &req, "", "grep base deps > src/a")["run"]["outcome"],
                "delivered"
            );
            assert!(!world.root.join("home/escaped").exists());
        },
    );
}

#[apply(test!)]
#[needs(Bubblewrap, Python)]
fn bubblewrap_hides_a_socket_wherever_it_is() {
    let world = World::new();
    let (req, wrk) = project(&world, "");
    let _listener = UnixListener::bind(world.root.join("home/daemon")).unwrap();
    let connect = r#"python3 -c "import socket as s; s.socket(s.AF_UNIX).connect('$HOME/daemon')""#;
    req.sh(connect);
    assert_passes(&req, &wrk, &format!("{connect} 2>&1 | grep -e Refused -e Permission"));
}

#[apply(test!)]
#[needs(Bubblewrap, Python)]
fn an_editable_install_tests_the_patch_or_draws_a_warning() {
    for (venv, checkout) in [(".venv", "."), ("../venv", "."), ("../linked/.venv", "../linked")] {
        let world = World::new();
        let (req, wrk) = project(&world, "");
        req.sh(&format!(
            "echo 'x = 1' > src/shop.py; git add .; git commit -qm module; git worktree add -q ../linked
             python3 -m venv --without-pip {venv}
             echo $(cd {checkout}; pwd)/src > $(echo {venv}/lib/*/site-packages)/_shop.pth"
        ));
        let bin = req.sh(&format!("cd {venv}/bin; pwd"));
        let req = req.env("PATH", format!("{bin}:{}", std::env::var("PATH").unwrap()));
        deliver(&req, &wrk, "python -Bc 'import shop; shop.y'", "echo 'y = 2' >> src/shop.py");
        deliver(&req, &wrk, "python -Bc 'import shop'", "echo 'import nothing' >> src/shop.py");
        assert_eq!(warnings(&req.json("task verify 1")), "");
        req.run("task apply 2 --verify --commit").exits(1);
        assert_has(warnings(&req.json("task verify 2 --sandbox off")), "the editable install");
    }
}

#[apply(test!)]
#[needs(Bubblewrap)]
fn with_no_project_file_there_is_a_sandbox_only_on_request() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    deliver(&req, &wrk, "touch ~/outside", "echo new > a");
    let finding =
        |line: &str| row(&req.run(line).json()["criteria"][0]["verdict"], "status sandbox");
    assert_eq!(finding("--json task verify 1 --sandbox"), "FAIL bubblewrap");
    assert_eq!(finding("--json task verify 1"), "PASS none");
}

#[apply(test!)]
#[needs(Bubblewrap)]
fn a_sandbox_that_fails_to_start_is_no_failure_of_the_check() {
    let world = World::new();
    let (req, wrk) = project(&world, "");
    let real = req.sh("command -v bwrap");
    let script = format!(
        "case \"$*\" in *marker*) echo 'bwrap: no space'; exit 1;; esac; exec {real} \"$@\""
    );
    let finding = run_check(&with_program(&req, "bwrap", &script), &wrk, ": marker");
    assert_eq!(row(&finding, "status exit_code"), "UNKNOWN -");
    assert_has(&finding["reason"], "bwrap: no space");
    assert_eq!(run_check(&req, &wrk, "echo 'bwrap: no space'; exit 1")["status"], "FAIL");
}

#[apply(test!)]
#[needs(Strace)]
fn with_no_sandbox_auto_warns_and_required_runs_nothing() {
    let world = World::new();
    let (req, wrk) = project(&world, "");
    deliver(&req, &wrk, "touch ~/ran", "echo new > src/a");
    let refused = verify_without(&req, "landlock_create_ruleset", "--sandbox required");
    assert_eq!(row(&refused["criteria"][0]["verdict"], "status sandbox"), "UNKNOWN none");
    assert!(!world.root.join("home/ran").exists());
    let warned = verify_without(&req, "landlock_create_ruleset", "");
    assert_eq!(row(&warned["criteria"][0]["verdict"], "status sandbox"), "PASS none");
    assert_has(warnings(&warned), "with no sandbox");
}

#[apply(test!)]
#[needs(Landlock, Python, Strace)]
fn with_no_namespaces_landlock_denies_tcp_and_says_so() {
    let (world, listener) = (World::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (req, wrk) = project(&world, "");
    deliver(&req, &wrk, &connect_to(&listener), "echo new > src/a");
    let reply = verify_without(&req, "unshare", "");
    assert_eq!(row(&reply["criteria"][0]["verdict"], "status sandbox"), "FAIL landlock");
    assert_has(&reply["failures"][0]["reason"], "network = true");
    assert_has(warnings(&reply), "use UDP. With no network, they cannot reach their own servers");
}

#[apply(test!)]
#[needs(Bubblewrap, Landlock, Ps)]
fn nothing_outlives_a_check_or_a_killed_batonlog() {
    in_each_sandbox("[sandbox]\nwritable = ['~/out']", |world, req, wrk| {
        let name = format!("sleep 600.{}", std::process::id());
        let is_running = || req.sh("ps -A -o args=").lines().any(|line| line == name);
        assert_passes(req, wrk, &format!("setsid {name} &"));
        assert!(!is_running());
        let task = deliver(req, wrk, &format!("touch ~/out/begun; {name}"), "echo new > src/a");
        let running = req.spawn(&format!("task verify {task}"));
        eventually("the check has begun", || world.root.join("home/out/begun").exists());
        running.signal(libc::SIGKILL);
        running.finish();
        eventually("the check has ended", || !is_running());
    });
}

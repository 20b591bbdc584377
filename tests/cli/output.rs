//! What a person sees in a terminal or a pipe.

use crate::support::*;

only!(Sqlite, because = "the client formats a reply the same way wherever it came from");

/// A transcript of commands, with the values that differ from run to run replaced by constants.
fn transcript(world: &World, steps: &[(&Shell, &str)]) -> String {
    let run = |(shell, line): &(&Shell, &str)| {
        let Output { stdout, stderr, code, .. } = shell.run(line);
        let stderr: String = stderr.lines().map(|line| format!("! {line}\n")).collect();
        format!("$ batonlog {line}\n{stderr}{stdout}[exit {}]\n\n", code.unwrap())
    };
    steps.iter().map(run).collect::<String>().replace(world.root.to_str().unwrap(), "")
}

#[apply(test!)]
fn a_hand_off_reads_well() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    wrk.sh("echo new > a; touch b");
    // Whole hours apart, so that ages do not depend on how long a command takes.
    let at = |shell: &Shell, hours: i64| shell.minutes_later(hours * 60);
    let shown = transcript(
        &world,
        &[
            (
                &req,
                "task create --to-agent wrk --goal 'Fix the login redirect\n\nIt loops.' --done 'Tests pass' --id login",
            ),
            (
                &at(&req, 2),
                "task create --to-agent '*' --goal '翻訳を更新する' --done 'None is missing' --id i18n --priority 2",
            ),
            (&at(&wrk, 4), "inbox"),
            (&at(&wrk, 4), "task claim 1 --lease 9h"),
            (&at(&wrk, 6), "task claim 1 --agent wrk"),
            (&at(&wrk, 6), "task submit 1 --note 'It kept the old URL'"),
            (&at(&req, 8), "watch"),
            (&at(&req, 8), "task list --stuck"),
            (&at(&req, 8), "task status 1"),
            (&at(&req, 8), "task apply 1"),
            (&at(&req, 10), "task history 1"),
            (&at(&req, 10), "agents"),
        ],
    );
    let filters = vec![
        (r"(evt|art)_[0-9A-Z]{26}", "${1}_ID"),
        (r"(Batonlog-Log: )\w+", "${1}LOG"),
        (r"[0-9a-f]{64}", "HASH"),
        (r"[0-9a-f]{40}", "COMMIT"),
        (r"\b\ds ago", "just now"),
    ];
    insta::with_settings!({filters => filters}, { insta::assert_snapshot!(shown) });
}

#[apply(test!)]
fn escape_sequences_in_agents_text_never_reach_the_terminal() {
    let world = World::new();
    let (req, wrk) = world.checkouts("touch a");
    let nasty = "x\x1b]0;title\x07\x1b[2J\r\u{9b}\u{202e}y";
    req.json(&format!("task create --to-agent wrk --goal '{nasty}' --done '{nasty}'"));
    wrk.write(nasty, nasty);
    let submit = format!("task submit 1 --note '{nasty}'");
    let lines = [
        "inbox",
        "watch",
        "task claim 1",
        &submit,
        "task list",
        "task status 1",
        "task history 1",
        "event list",
    ];
    let more = [
        format!("task get '{nasty}'"),
        format!("task list '--{nasty}'"),
        format!("task list --state '{nasty}'"),
    ];
    // Colour is forced on, because stripping batonlog's own colours would also hide an agent's
    // escape sequences.
    for line in lines.into_iter().chain(more.iter().map(String::as_str)) {
        let output = wrk.env("CLICOLOR_FORCE", "1").run(line);
        let shown = output.stdout + &output.stderr;
        assert!(
            !["\x1b]", "\x1b[2J", "\x07", "\r", "\u{9b}", "\u{202e}"]
                .iter()
                .any(|bad| shown.contains(bad)),
            "{line}: {shown:?}"
        );
    }
    assert_has(req.ok("task get 1"), r"x\u{1b}]0;title\u{7}");
}

#[cfg(unix)]
#[apply(test!)]
fn colour_and_escaped_content_are_for_terminals_only() {
    let world = World::new();
    let req = world.agent("req");
    req.create("");
    assert!(on_terminal(&req, "task list").contains('\x1b'));
    assert!(!on_terminal(&req.env("NO_COLOR", "1"), "task list").contains('\x1b'));
    assert!(!req.ok("task list").contains('\x1b'));
    let id = text(&req.json("artifact put --kind note --content '\x1b[2J'")["id"]);
    assert_eq!(on_terminal(&req, &format!("artifact get {id}")).trim(), r"\u{1b}[2J");
}

#[apply(test!)]
fn a_closed_pipe_is_no_error() {
    let world = World::new();
    let req = world.agent("req");
    req.create("");
    for line in ["task list", "event list --json", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = req.program(BINARY).args(line.split(' ')).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]), "{line}");
    }
}

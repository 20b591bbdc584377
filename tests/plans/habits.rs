//! What people type from habit, and messages that must not contradict themselves.

use crate::support::*;

#[apply(test!)]
fn show_and_list_work_as_people_type_them() {
    let world = World::new();
    let (req, _) = world.pair();
    req.create("");
    for line in ["task show 1", "show 1"] {
        assert_eq!(req.json(line), req.json("task get 1"));
    }
    for line in ["list", "task ls"] {
        assert_eq!(req.json(line), req.json("task list"));
    }
}

#[apply(test!)]
fn several_tasks_are_cancelled_or_archived_together_or_not_at_all() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    req.create("--needs 1");
    req.create("");
    wrk.create("");
    let before = req.ok("export");
    req.fails("task cancel 1 4 2", 3, "wrong_agent");
    req.fails("task cancel 1 9", 1, "not_found");
    req.fails("task archive 1 2", 3, "wrong_state");
    assert_eq!(req.ok("export"), before);

    let cancel = "task cancel 1 2 '#1' --note 'Not needed' --key k";
    assert_eq!(column(&req.json(cancel)["tasks"], "state"), "cancelled cancelled");
    assert_eq!(req.json(cancel)["replayed"], true);
    assert_eq!(req.effects(2), "requested cancelled");
    assert_has(req.ok("task archive 2 1"), "Archived task 2: Do it\nArchived task 1: Do it");
    assert_eq!(column(&req.json("task list")["tasks"], "number"), "3 4");
    assert_eq!(req.json("task cancel 3")["state"], "cancelled");
}

#[apply(test!)]
#[only(Sqlite, because = "it opens no log")]
fn a_mistyped_option_or_command_gets_the_right_one() {
    let world = World::new();
    let shell = world.unnamed();
    for (line, meant) in [
        ("task create --to codex", "--to-agent?"),
        ("task create --to=codex", "--to-agent?"),
        ("task create --gaol g", "--goal?"),
        ("task create --checks c", "--check?"),
        ("task create --criteria c", "--criterion?"),
        ("task create --depends-on 1", "--needs?"),
        ("task create --attempts 1", "--max-attempts?"),
        ("task list --status open", "--state?"),
        ("task reply 1 -m hi", "--note?"),
        ("task cancel 1 --reason old", "--note?"),
        ("task apply 1 --dry_run", "--dry-run?"),
        ("task get 1 -json", "--json?"),
        ("claim 1", "`batonlog task claim`?"),
    ] {
        assert_has(&shell.fails(line, 1, "usage")["hint"], &format!("Did you mean {meant}"));
    }
    assert!(text(&shell.fails("inbox --colour", 1, "usage")["hint"]).starts_with("Add --help"));
}

#[apply(test!)]
#[only(Sqlite, because = "it opens no log")]
fn the_help_lists_the_everyday_commands_first() {
    let world = World::new();
    for (line, everyday, rare) in [("--help", "inbox", "rebuild"), ("task --help", "diff", "renew")]
    {
        let help = world.unnamed().ok(line);
        let groups: Vec<_> = help.split("\n\n").filter(|part| part.contains(":\n  ")).collect();
        assert!(groups[0].starts_with("Commands:"), "{help}");
        assert_has(groups[0], &format!("\n  {everyday} "));
        assert!(groups[1..].iter().any(|group| group.contains(&format!("\n  {rare} "))), "{help}");
        assert!(help.contains("--store") && !help.contains('\x1b'), "{help}");
    }
}

#[apply(test!)]
#[needs(Bash)]
fn bash_completes_tasks_and_agents_without_running_their_names() {
    let world = World::new();
    let (req, wrk) = world.pair();
    (0..11).for_each(|_| drop(req.create("")));
    wrk.ok("task claim 1");
    world.agent("w$(touch pwned)").ok("task reply 1 --note hi");
    let script = r#"
        press_tab() {
            COMP_WORDS=(batonlog "$@") COMP_CWORD=$#
            _batonlog_with_log batonlog "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
            echo "${COMPREPLY[*]}"
        }
        press_tab task get 1
        press_tab task cancel --note 1 2 1
        press_tab task create --needs 2
        press_tab task create --to-agent w
        press_tab inbox --agent = r
        press_tab task get --store nowhere 1
        press_tab task get --js"#;
    req.write("script", req.ok("completions bash") + script);
    let offered = "11 10 1\n11 10 1\n2\nw\\$\\(touch\\ pwned\\) wrk\nreq\n\n--json";
    assert_eq!(req.sh("bash script"), offered);
    assert!(!req.dir.join("pwned").exists() && !req.dir.join("nowhere").exists());
}

#[apply(test!)]
#[only(Sqlite | Postgres, because = "it moves the clock, and a hub keeps its own")]
fn a_time_can_be_given_as_how_long_ago() {
    let world = World::new();
    let (req, wrk) = world.pair();
    req.create("");
    let [req, wrk] = [req, wrk].map(|shell| shell.minutes_later(3 * 24 * 60));
    req.create("");
    for since in ["1d", "yesterday", "'2 hours ago'"] {
        assert_eq!(
            column(&req.json(&format!("task list --since {since}"))["tasks"], "number"),
            "2"
        );
        assert_eq!(wrk.json(&format!("inbox --since {since}"))["count"], 1);
        for line in ["replay --since", "event list --since-created-at"] {
            assert_eq!(column(&req.json(&format!("{line} {since}"))["events"], "seq"), "2");
        }
    }
    assert_eq!(column(&req.json("task list --at 2d")["tasks"], "number"), "1");
    wrk.ok("task reply 1 --note hello");
    assert_eq!(column(&req.json("task list --since 1d")["tasks"], "number"), "1 2");
    assert_has(&req.fails("task list --since soon", 1, "invalid_input")["hint"], "yesterday");
}

#[apply(test!)]
fn messages_about_a_delivery_agree_with_what_happened() {
    let world = World::new();
    let (req, wrk) = world.checkouts("echo old > a");
    req.create("--check true --check 'test -e ~/passes'");
    wrk.sh("echo new > a; batonlog task submit 1");
    assert_has(req.ok("task status 1"), "It is ready.\nwrk delivered");
    assert_has(req.ok("task status 1"), "req has not reviewed it");
    req.ok("task reply 1 --note 'Why this way?'");
    assert_has(req.ok("task status 1"), "it waits for req to take it or send it back");

    let own = wrk.sh("touch ~/passes; batonlog task verify 1; rm ~/passes");
    assert!(own.contains("AC1  unconfirmed") && !own.contains("missing"), "{own}");
    assert!(!req.run("task verify 1").exits(1).stdout.contains("applied"));
    assert_has(req.run("task apply 1 --verify").exits(1).stdout, "Nothing was applied.");
}

#[apply(test!)]
fn an_agent_that_has_a_token_is_no_typo() {
    let world = World::new();
    let req = world.agent("req");
    world.agent("bob").create("");
    assert_has(&req.create("--to-agent box")["warnings"], "Did you mean 'bob'?");
    world.as_admin(&req).ok("token create --for box");
    assert!(!req.create("--to-agent box")["warnings"].to_string().contains("bob"));
}

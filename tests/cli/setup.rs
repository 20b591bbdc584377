//! `setup`, against configuration that users already have.

use serde_json::{Value, json};

use crate::support::*;

only!(Sqlite, because = "`setup` edits local files and opens no log");

const CLAUDE_STATE: &str = "{\n  \"numStartups\": 7,\n  \"cost\": 0.10,\n  \"mcpServers\": {\n    \"other\": {\"command\": \"x\", \"env\": {\"KEY\": \"s3cret\"}}\n  }\n}";
const CLAUDE_SETTINGS: &str = "\u{feff}{\r\n\t\"permissions\": {\"allow\": [\"Bash(ls)\"]},\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t{\"hooks\": [{\"type\": \"command\", \"command\": \"say hook stop\"}]}\r\n\t\t]\r\n\t}\r\n}\r\n";
const CODEX: &str = "# Mine\r\nmodel = \"o9\"   # the best\n\r\n[mcp_servers.other]\r\ncommand = 'x'\r\n\r\n[tui]\r\n# theme = \"dark\"\r\n";
const OPENCODE: &str = "// Mine\n{\n    /* models */\n    \"model\": \"a/b\", // the best\n    \"mcp\": {\n        \"other\": {\"type\": \"local\", \"command\": [\"x\"]},\n    },\n}\n";
const FILES: [(&str, &str); 4] = [
    (".claude.json", CLAUDE_STATE),
    (".claude/settings.json", CLAUDE_SETTINGS),
    (".codex/config.toml", CODEX),
    (".config/opencode/opencode.jsonc", OPENCODE),
];

fn home(world: &World) -> Shell {
    let home = world.unnamed().cd("home");
    home.sh("mkdir -p .claude .codex .config/opencode");
    home
}

fn for_each_harness(home: &Shell, options: &str) -> Vec<Value> {
    ["claude", "codex", "opencode"]
        .map(|harness| home.json(&format!("setup {harness} {options}")))
        .into()
}

fn parsed(home: &Shell, name: &str) -> Value {
    serde_json::from_str(home.read(name).trim_start_matches('\u{feff}')).unwrap()
}

#[apply(test!)]
fn setup_merges_into_existing_files_and_remove_restores_them() {
    let world = World::new();
    let home = home(&world);
    FILES.iter().for_each(|(name, text)| home.write(name, text));
    home.sh("chmod 640 .claude.json; mv .codex/config.toml ../dotfile.toml; ln -s ../../dotfile.toml .codex/config.toml");
    let before = home.files(true);
    for report in for_each_harness(&home, "--agent me --dry-run") {
        assert_has(&report["files"][0]["diff"], "batonlog");
    }
    assert_eq!(home.files(true), before);

    for_each_harness(&home, "--agent me");
    for (name, old) in FILES {
        let new = home.read(name);
        let mut lines = new.split_inclusive('\n').map(|line| line.replace(',', ""));
        assert!(
            old.split_inclusive('\n').all(|line| lines.any(|it| it == line.replace(',', ""))),
            "{new}"
        );
    }
    let settings = home.read(".claude/settings.json");
    assert_eq!(settings.matches('\n').count(), settings.matches("\r\n").count());
    assert_eq!(
        parsed(&home, ".claude/settings.json")["permissions"],
        json!({"allow": ["Bash(ls)"]})
    );
    assert!(!home.read(".codex/config.toml").contains("approv"));
    let entry = &parsed(&home, ".claude.json")["mcpServers"]["batonlog"];
    assert_eq!(
        *entry,
        json!({"type": "stdio", "command": BINARY, "args": ["mcp", "--agent", "me", "--store", world.store]})
    );
    let after = home.files(true);
    for kept in [".claude.json", ".codex/config.toml"].map(std::path::Path::new) {
        assert_eq!(after[kept].0, before[kept].0);
    }
    for skills in [".claude", ".agents", ".config/opencode"] {
        assert!(
            home.read(&format!("{skills}/skills/batonlog/SKILL.md"))
                .starts_with("---\nname: batonlog\n")
        );
    }

    assert_eq!(
        column(&for_each_harness(&home, "--agent me").into(), "changed"),
        "false false false"
    );
    assert_eq!(home.files(true), after);
    for_each_harness(&home, "--remove");
    FILES.iter().for_each(|(name, text)| assert_eq!(home.read(name), *text));
    assert_eq!(home.sh("find . -type f | wc -l").trim(), "4");
    assert_eq!(column(&for_each_harness(&home, "--remove").into(), "changed"), "false false false");
    assert!(!world.store.exists());
}

#[apply(test!)]
fn a_new_name_replaces_the_old_and_keeps_the_users_additions() {
    let world = World::new();
    let home = home(&world);
    for_each_harness(&home, "--agent old-name");
    home.sh(r#"sed -i.bak -e 's/^env_vars.*/env_vars = ["A"] # mine/' -e 's/"mcp",/"mcp", "--read-only",/' .codex/config.toml; rm .codex/*.bak; echo Mine > .agents/skills/batonlog/SKILL.md"#);
    assert_has(&for_each_harness(&home, "--agent new-name")[1]["warnings"], "is your own");
    assert_eq!(home.sh("grep -rl old-name . || true"), "");
    assert_has(
        home.read(".codex/config.toml"),
        "\"--read-only\"]\ntool_timeout_sec = 900\nenv_vars = [\"A\", \"BATONLOG_LAUNCHED\", ",
    );
    assert_has(home.read(".codex/config.toml"), "\"BATONLOG_TOKEN_FILE\"] # mine");
    assert_eq!(home.read(".claude/settings.json").matches("new-name").count(), 5);
    for_each_harness(&home, "--remove");
    assert_eq!(
        home.sh("find . -type f | sort"),
        "./.agents/skills/batonlog/SKILL.md\n./.gitconfig"
    );
}

#[apply(test!)]
fn one_file_that_cannot_be_parsed_leaves_every_file_unchanged() {
    let world = World::new();
    let home = home(&world);
    for (harness, name, text) in [
        ("claude", ".claude/settings.json", &b"{\"hooks\": "[..]),
        ("claude", ".claude/settings.json", b"{\"hooks\": []}"),
        ("claude", ".claude/settings.json", b"{\"hooks\": {}, \"hooks\": {}}"),
        ("claude", ".claude/settings.json", b"\xff\xfe{\0}\0"),
        ("claude", ".claude.json", b"[]"),
        ("codex", ".codex/config.toml", b"model = "),
        ("codex", ".codex/config.toml", b"mcp_servers = 3"),
        ("codex", ".codex/hooks.json", b"{\"hooks\": {\"Stop\": 1}}"),
        ("opencode", ".config/opencode/opencode.json", b"{\"a\": 1 \"b\": 2}"),
    ] {
        home.write(name, text);
        let before = home.files(true);
        assert_has(
            &home.fails(&format!("setup {harness} --agent me"), 1, "invalid_input")["error"],
            name,
        );
        assert_eq!(home.files(true), before);
        home.sh(&format!("rm {name}"));
    }
    home.fails("setup claude", 1, "usage");
}

#[apply(test!)]
fn a_registered_hook_works_with_shell_characters_in_the_agents_name() {
    let world = World::new();
    let (req, _) = world.checkouts("touch a");
    let name = "-o'hara $(touch pwned) \"x\"";
    req.env("BATONLOG_AGENT", name).ok("setup claude --scope project");
    req.ok(&format!(
        "task create --goal g --done d --to-agent={}",
        shlex::try_quote(name).unwrap()
    ));
    let hook = text(
        &parsed(&req, ".claude/settings.json")["hooks"]["SessionStart"][0]["hooks"][0]["command"],
    );
    assert_has(req.env("BATONLOG_STORE", "").sh(&hook), "Task 1 (shop) from req is open");
    assert!(!req.dir.join("pwned").exists() && req.dir.join(".mcp.json").exists());
}

#[apply(test!)]
fn entries_that_the_user_customised_are_kept() {
    let world = World::new();
    let home = home(&world);
    let group = |matcher: &str, command: &str| json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]});
    let starts = ["startup", "compact"]
        .map(|matcher| group(matcher, "batonlog hook session-start --agent old"));
    let extended = group("", "batonlog hook stop --agent old && backup.sh");
    home.write(
        ".claude/settings.json",
        json!({"hooks": {"SessionStart": starts, "Stop": [extended]}}).to_string(),
    );
    home.write(".config/opencode/opencode.jsonc", "{\n  \"mcp\": {} // servers go here\n}\n");
    for_each_harness(&home, "--agent me");
    let hooks = &parsed(&home, ".claude/settings.json")["hooks"];
    assert_has(&hooks["SessionStart"][1], "compact");
    assert_has(&hooks["SessionStart"][1], "session-start --agent me");
    for_each_harness(&home, "--remove");
    assert_eq!(parsed(&home, ".claude/settings.json"), json!({"hooks": {"Stop": [extended]}}));
    assert_has(home.read(".config/opencode/opencode.jsonc"), "// servers go here");

    home.write(
        ".claude.json",
        r#"{"mcpServers": {"batonlog": {"command": "ssh", "args": ["box", "batonlog", "mcp"]}}}"#,
    );
    home.write(".codex/config.toml", "[mcp_servers.batonlog]\ncommand = 'npx'\n");
    let before = home.files(true);
    for harness in ["claude", "codex"] {
        home.fails(&format!("setup {harness} --agent me"), 1, "already_exists");
        home.ok(&format!("setup {harness} --remove"));
    }
    assert_eq!(home.files(true), before);
    home.sh("rm .claude.json; chmod 444 .claude/settings.json");
    home.fails("setup claude --agent me", 1, "invalid_input");
    assert!(!home.dir.join(".claude.json").exists());
}

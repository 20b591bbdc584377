//! Files that can be written but not renamed over, because each is a mount of its own.

use serde_json::Value;

use crate::support::*;

only!(Sqlite, because = "it is about local files");

const THEME: &str = "{\n  \"theme\": \"dark\"\n}\n";

/// Runs `test` in the home directory. The host's files are in `../host`, on a small disk.
fn in_container(test: impl FnOnce(&Shell) + Send) {
    let world = World::new();
    let home = world.agent("me").cd("home");
    with_own_mounts(&world.root.join("host"), || test(&home));
}

fn mount(home: &Shell, name: &str, content: &str, place: &str) {
    home.write(&format!("../host/{name}"), content);
    home.sh(&format!(
        "mkdir -p $(dirname {place}); touch {place}; mount --bind ../host/{name} {place}"
    ));
}

fn leftovers(home: &Shell) -> String {
    home.sh("find . ../tmp -type f -name '.*-*'")
}

#[apply(test!)]
#[needs(SmallDisk)]
fn setup_and_its_removal_write_mounted_files_in_place() {
    in_container(|home| {
        mount(home, "state", THEME, ".claude.json");
        mount(home, "settings", "", ".claude/settings.json");
        mount(home, "skill", "", ".claude/skills/batonlog/SKILL.md");
        mount(home, "codex", "", ".codex/config.toml");
        let actions = |line| column(&home.json(line)["files"], "action");
        let host = || ["state", "settings", "skill"].map(|it| home.read(&format!("../host/{it}")));
        for _ in 0..2 {
            assert_eq!(actions("setup claude"), "updated updated updated");
            let [state, settings, skill] = host();
            let state: Value = serde_json::from_str(&state).unwrap();
            assert_eq!(state["theme"], "dark");
            assert_eq!(state["mcpServers"]["batonlog"]["args"][0], "mcp");
            assert_has(settings, "session-start");
            assert_has(skill, "Written by");

            assert_eq!(actions("setup claude --remove"), "updated updated updated");
            assert_eq!(host(), [THEME, "{}\n", ""]);
            assert_eq!(actions("setup claude --remove"), "unchanged unchanged unchanged");
        }
        home.ok("setup codex");
        assert_has(home.read("../host/codex"), "[mcp_servers.batonlog]");
        home.ok("setup codex --remove");
        assert_eq!((&*home.read("../host/codex"), &*leftovers(home)), ("", ""));
    });
}

#[apply(test!)]
#[needs(SmallDisk)]
fn a_mounted_file_is_written_although_its_directory_is_read_only() {
    in_container(|home| {
        home.sh("mkdir .codex; touch .codex/config.toml .codex/hooks.json");
        home.sh("mount --bind .codex .codex; mount -o remount,bind,ro .codex");
        home.write("../host/config", "model = 'o9'\n");
        home.sh("touch ../host/hooks; chmod 640 ../host/config");
        home.sh("mount --bind ../host/config .codex/config.toml; mount --bind ../host/hooks .codex/hooks.json");
        home.ok("setup codex");
        assert_has(home.read("../host/config"), "model = 'o9'\n\n[mcp_servers.batonlog]");
        assert_eq!((&*home.sh("stat -c %a ../host/config"), &*leftovers(home)), ("640", ""));
    });
}

#[apply(test!)]
#[needs(SmallDisk)]
fn setup_changes_nothing_if_one_file_is_mounted_read_only() {
    in_container(|home| {
        mount(home, "settings", THEME, ".claude/settings.json");
        home.sh("mount -o remount,bind,ro .claude/settings.json");
        let before = home.files(true);
        assert_has(&home.fails("setup claude", 1, "read_only")["hint"], "Mount it writable");
        assert_eq!(home.files(true), before);
    });
}

#[apply(test!)]
#[needs(SmallDisk)]
fn a_mounted_file_on_a_full_disk_keeps_its_content() {
    in_container(|home| {
        // The addition begins in the file's last block, and needs another.
        let settings = format!("{{\"note\": \"{}\"}}\n", "x".repeat(65_500));
        mount(home, "state", &settings, ".claude.json");
        home.sh("cat /dev/zero > ../host/filler || true");
        home.fails("setup claude", 1, "disk_full");
        assert!(home.read("../host/state") == settings);
        assert_eq!(leftovers(home), "");
    });
}

#[apply(test!)]
#[needs(SmallDisk)]
fn a_cursor_and_an_export_are_written_to_mounted_files() {
    in_container(|home| {
        mount(home, "cursor", "{\"cursor\": null}", "cursor.json");
        mount(home, "export", &"longer than the export\n".repeat(1000), "log.jsonl");
        home.ok("event append --agent you --type note --stream s --room r --to-agent me");
        let watch = "watch --state-file cursor.json --timeout 0";
        let cursor = text(&home.json(watch)["cursor"]);
        assert_has(home.read("../host/cursor"), &cursor);
        home.run(watch).exits(2);

        home.ok("export --out log.jsonl");
        assert_eq!((home.read("../host/export"), leftovers(home)), (home.ok("export"), "".into()));
    });
}

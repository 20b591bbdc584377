//! The packages that `packaging/build` makes, installed as users install them.

use std::path::Path;

use crate::support::*;

only!(Sqlite, because = "these tests are about installing");

const VERSION: &str = env!("CARGO_PKG_VERSION");
const BUILD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/build");

/// A shell beside `dist`, which has the packages of the binary under test.
fn packed(world: &World) -> Shell {
    let shell = world.unnamed();
    // A build for tests is ten times the size of a release, mostly in symbols.
    shell.sh(&format!(
        "strip -o batonlog '{BINARY}'; '{BUILD}' --out dist --binary batonlog; rm batonlog"
    ));
    shell
}

/// The program that `setup` registers, when `command` runs it.
fn registered_by(shell: &Shell, command: &str) -> String {
    shell.sh(&format!("{command} setup claude --agent me > /dev/null 2>&1"));
    let settings: serde_json::Value =
        serde_json::from_str(&shell.read("home/.claude.json")).unwrap();
    let program = text(&settings["mcpServers"]["batonlog"]["command"]);
    assert_has(shell.read("home/.claude/settings.json"), &format!("{program} hook stop"));
    program
}

fn assert_native(program: &str) {
    assert!(
        Path::new(program).is_absolute() && !std::fs::read(program).unwrap().starts_with(b"#!"),
        "{program}"
    );
}

#[apply(test!)]
#[needs(Installers)]
fn each_package_installs_and_setup_names_a_program_that_lasts() {
    let world = World::new();
    let shell = packed(&world);
    let demo = |command: &str| {
        assert_has(shell.sh(&format!("{command} demo --fleet")), "5 of 5 tasks landed")
    };

    shell.sh("python3 -m venv venv; venv/bin/pip install -q --no-index dist/*.whl");
    demo("venv/bin/batonlog");
    assert_eq!(
        registered_by(&shell, "venv/bin/batonlog"),
        format!("{}/venv/bin/batonlog", world.root.display())
    );

    shell.sh(
        "npm install --offline --ignore-scripts --no-audit --no-fund --prefix app ./dist/*.tgz",
    );
    let launcher = "app/node_modules/.bin/batonlog";
    demo(launcher);
    world.agent("req").create("");
    assert_eq!(
        shell.sh(&format!("{launcher} task next --agent me > /dev/null 2>&1 || echo $?")),
        "2"
    );
    assert_native(&registered_by(
        &shell,
        &format!("PATH=$PWD/app/node_modules/.bin:$PATH {launcher}"),
    ));

    let uvx = "uvx -q --offline --python python3 --from dist/*.whl batonlog";
    demo(uvx);
    let npx = "npx -y --offline $(printf ' --package=%s' $PWD/dist/*.tgz) batonlog";
    for (command, cache) in [(uvx, "home/.cache"), (npx, "home/.npm")] {
        let program = registered_by(&shell, command);
        assert_native(&program);
        let inode = || shell.sh(&format!("ls -i '{program}'"));
        let first = inode();
        registered_by(&shell, command);
        assert_eq!(inode(), first, "a copy that is up to date was replaced");
        let said = shell.sh(&format!("{command} setup codex --agent me --dry-run 2>&1"));
        assert_has(said, "will run a copy at");
        assert_eq!(
            shell.sh(&format!("rm -r {cache}; '{program}' --version; rm '{program}'")),
            format!("batonlog {VERSION}")
        );
    }

    let listed = shell.sh("tar -tzf dist/*.tar.gz | cut -d/ -f2-");
    for name in ["batonlog", "LICENSE", "man/batonlog.1", "completions/_batonlog"] {
        assert!(listed.lines().any(|line| line == name), "{listed}");
    }
    let packing_launcher = format!("'{BUILD}' --out other --binary {launcher} 2>&1 || true");
    assert_has(shell.sh(&packing_launcher), "is a script");
    shell.sh("npm pkg set version=0.0.1 --prefix app/node_modules/batonlog-*");
    assert_has(shell.sh(&format!("{launcher} 2>&1 || true")), "is at version 0.0.1");
    shell.sh("rm -r app/node_modules/batonlog-*");
    assert_has(shell.sh(&format!("{launcher} 2>&1 || true")), "is not installed");
}

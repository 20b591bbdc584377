//! Runs a page's commands in order, as a newcomer would type them.

use std::{cell::LazyCell, path::Path};

use super::{markdown::Page, terminal::Terminal};
use crate::support::{stand_in::with_program, *};

only!(Sqlite, because = "the docs assume the default store");

/// What a page takes for granted, or what shows that a command did as the page says.
///
/// A rule with two fields applies to each command that contains its first field, and must match one. In scripts,
/// `$SAID` is the file of the last command's output, `{port}` is a free port, and `{postgres}` is a server
/// of the tests' own. Each line of a script must exit 0.
pub enum Rule {
    /// Set-up before the page: a script, a function, or a server and the script that shows it ready.
    Given(&'static str),
    With(fn(&World)),
    Serving(&'static str, &'static str),
    Before(&'static str, &'static str),
    After(&'static str, &'static str),
    /// Puts something of the test's own in place of an example's host, path or id.
    Swap(&'static str, &'static str),
    /// The command runs until it is stopped. The page goes on once the script succeeds.
    Background(&'static str, &'static str),
    /// The command can never run in a test, for this reason.
    Skip(&'static str, &'static str),
}

/// Stands in for the paid model: as a worker it edits a file, as a reviewer it passes that, and any call is noted.
const MODEL: &str = r#"echo "$@" >> ~/"$(basename "$0")".log
if [ -n "$BATONLOG_LAUNCHED_READ_ONLY" ]; then echo '{"verdict": "PASS", "reason": "Fine."}'
elif [ -n "$BATONLOG_LAUNCHED" ]; then cat > /dev/null; echo 'by the model' >> login.txt; echo Done; fi"#;
const CHECKOUTS: &str = r#"unset BATONLOG_STORE BATONLOG_AGENT
    git init -q ~/shop && cd ~/shop
    echo broken > login.txt && echo 'grep fixed login.txt' > test.sh
    git add -A && git commit -qm base && git clone -q . ~/clone"#;

pub fn follow(page: &Page, rules: &[Rule]) {
    let commands = page.commands();
    for text in rules.iter().filter_map(Rule::text) {
        let is_met = commands.iter().any(|command| command.contains(text));
        assert!(is_met, "no command of {} has {text:?} any more", page.path);
    }
    let world = World::new();
    let port = LazyCell::new(postgres_server::lasting_port);
    let fill = |script: &str| {
        let mut script = script.to_owned();
        if script.contains("{port}") {
            script = script.replace("{port}", &port.to_string());
        }
        if script.contains("{postgres}") {
            let server = format!("localhost:{}", postgres_server::shared().port);
            script = script.replace("{postgres}", &server);
        }
        script
    };
    let (mut terminal, mut running) = (open_terminal(&world), Vec::new());
    for rule in rules {
        match rule {
            Rule::Given(script) => terminal.must_each(&fill(script)),
            Rule::With(prepare) => prepare(&world),
            Rule::Serving(server, ready) => {
                running.push(start(&mut terminal, &fill(server), ready));
            }
            _ => {}
        }
    }
    'page: for written in &commands {
        let (mut command, mut ready, mut checks) = (written.clone(), None, Vec::new());
        for rule in rules.iter().filter(|rule| rule.text().is_some_and(|it| written.contains(it))) {
            match rule {
                Rule::Skip(_, reason) => {
                    assert!(!reason.is_empty(), "say why this cannot run: {written}");
                    continue 'page;
                }
                Rule::Before(_, script) => terminal.must_each(&fill(script)),
                Rule::Swap(example, own) => command = command.replace(example, own),
                Rule::Background(_, script) => ready = Some(script),
                Rule::After(_, script) => checks.push(script),
                _ => {}
            }
        }
        let command = fill(&command);
        assert!(is_contained(&command), "{}: Swap or Skip this: {command}", page.path);
        match ready {
            Some(ready) => running.push(start(&mut terminal, &command, ready)),
            None => terminal.enter(&command),
        }
        checks.into_iter().for_each(|script| terminal.must_each(&fill(script)));
    }
    for (command, process) in running {
        let (code, _) = terminal.run(&format!("kill {process}; wait {process}"));
        assert_eq!(code, 143, "this should run until it is stopped: {command}");
    }
}

#[apply(test!)]
#[needs(Bash)]
fn an_example_that_fails_is_noticed() {
    let page = Page::parse("page", "```sh\nbatonlog inbox\nbatonlog task claim 7 | cat\n```\n");
    let panic = std::panic::catch_unwind(|| follow(&page, &[])).unwrap_err();
    assert_has(panic.downcast_ref::<String>().unwrap(), "batonlog task claim 7");
}

#[apply(test!)]
fn an_example_that_would_reach_outside_the_test_is_not_run() {
    assert!(is_contained("batonlog inbox --store postgres://baton@localhost:1,127.0.0.1:2/work"));
    for command in [
        "curl https://baton.example.com/healthz",
        "batonlog inbox --store postgres://baton@localhost:1,db2/work",
        "batonlog serve",
        "batonlog backup /backups/monday",
        "cargo bench",
    ] {
        assert!(!is_contained(command), "{command}");
    }
}

impl Rule {
    fn text(&self) -> Option<&'static str> {
        match self {
            Self::Given(_) | Self::With(_) | Self::Serving(..) => None,
            Self::Before(text, _)
            | Self::After(text, _)
            | Self::Swap(text, _)
            | Self::Background(text, _)
            | Self::Skip(text, _) => Some(text),
        }
    }
}

fn open_terminal(world: &World) -> Terminal {
    // All three are replaced, so that no example can reach a real one.
    let shell = ["claude", "codex", "opencode"]
        .iter()
        .fold(world.unnamed(), |shell, name| with_program(&shell, name, MODEL));
    let mut terminal = Terminal::open(&shell, world.root.clone());
    terminal.must(&format!("PATH='{}':$PATH", Path::new(BINARY).parent().unwrap().display()));
    terminal.must_each(CHECKOUTS);
    terminal
}

/// Returns the command with its process id, once `ready` succeeds.
fn start(terminal: &mut Terminal, command: &str, ready: &str) -> (String, String) {
    let process = terminal.start(command);
    eventually(ready, || {
        let (code, output) = terminal.run(&format!(r#"cat "$SAID"; kill -0 {process}"#));
        assert_eq!(code, 0, "this has ended: {command}\n{output}");
        terminal.run(ready).0 == 0
    });
    (command.to_owned(), process)
}

/// Catches the usual ways in which an example reaches past the test: a host, a fixed port, an absolute
/// path, or a program that installs or builds.
fn is_contained(command: &str) -> bool {
    let is_own = |host: &str| host.starts_with("localhost:") || host.starts_with("127.0.0.1:");
    let words = shlex::split(&command.replace("\\\n", " ")).expect(command);
    let listens_elsewhere =
        command.contains("batonlog serve") && !command.contains("--listen 127.0.0.1:");
    !listens_elsewhere
        && words.iter().all(|word| match word.split_once("://") {
            Some((_, rest)) => {
                rest.split('/').next().unwrap().rsplit('@').next().unwrap().split(',').all(is_own)
            }
            None => {
                (!word.starts_with('/') || word == "/dev/null")
                    && !["cargo", "rustup", "sudo", "systemctl"].contains(&word.as_str())
            }
        })
}

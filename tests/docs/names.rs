//! Every subcommand and option that the manual names is one that the binary has.

use std::collections::BTreeMap;

use super::markdown::Page;
use crate::support::*;

only!(Sqlite, because = "`--help` opens no log");

/// Quotations that begin like this name another program's commands or options.
const NOT_OURS: &[&str] = &[
    "cargo ",
    "git ",
    "claude ",
    "codex ",
    "opencode ",
    "pip ",
    "uv ",
    "uvx ",
    "--upgrade",
    "npm ",
    // Those of `packaging/build`.
    "--target",
    "--binary",
    "--permission-mode",
    "--profile",
    // MemPalace's, which the manual says is left out.
    "logstream sync",
];
/// The manual calls `task apply` just `apply` where the group is obvious.
const GROUPS: &[&str] = &["", "task", "queue"];

/// The binary, with the help that it has given so far.
struct Program {
    shell: Shell,
    helps: BTreeMap<String, Option<String>>,
}

#[apply(test!)]
fn every_command_and_option_that_is_named_exists() {
    let world = World::new();
    let mut program = Program::new(&world);
    let (mut faults, mut checked) = (Vec::new(), 0);
    for page in Page::all() {
        // This includes the lines that no test can run, and a service's ExecStart.
        let services = page.blocks.iter().filter(|(language, _)| language == "ini");
        let lines = services.flat_map(|(_, text)| text.lines().map(str::to_owned));
        let typed: Vec<_> = page.commands().into_iter().chain(lines).collect();
        let ours = typed.iter().filter_map(|line| {
            let service = || Some(&line[line.find("/bin/batonlog ")? + "/bin/".len()..]);
            Some(line.trim()).filter(|line| line.starts_with("batonlog ")).or_else(service)
        });
        for text in page.quoted().chain(ours) {
            checked += usize::from(text.starts_with("task "));
            if !program.accepts(text) {
                faults.push(format!("{}: {text}", page.path));
            }
        }
    }
    assert!(faults.is_empty(), "fix these, or add them to NOT_OURS: {faults:#?}");
    assert!(checked > 50, "only {checked} quotations of task commands were found");
}

#[apply(test!)]
fn a_wrong_name_is_noticed() {
    let world = World::new();
    let mut program = Program::new(&world);
    for right in ["task create|launch", "apply --commit", "logstream list --palace X", "--lease"] {
        assert!(program.accepts(right), "{right}");
    }
    for wrong in [
        "batonlog tsak",
        "tsak list --stuck",
        "task create|lunch",
        "task claim 1 --commit",
        "apply --lease 1h",
        "batonlog --json task lsit",
        "--no-such-option",
    ] {
        assert!(!program.accepts(wrong), "{wrong}");
    }
}

impl Program {
    fn new(world: &World) -> Self {
        Self { shell: world.agent("reader"), helps: BTreeMap::new() }
    }

    /// A quotation that neither begins with a command nor has an option is about something else.
    fn accepts(&mut self, text: &str) -> bool {
        if NOT_OURS.iter().any(|start| text.starts_with(start)) {
            return true;
        }
        let split = shlex::split(&text.replace("\\\n", " "));
        let all = split.unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect());
        let ends = ["--", "|", "&&", "||", ">"];
        let words: Vec<_> =
            all.iter().map(String::as_str).take_while(|word| !ends.contains(word)).collect();
        match words[..] {
            [] => true,
            ["batonlog", ..] => self.has("", &words[1..]),
            [first, ..] if first.starts_with("--") => {
                // Try the commands whose help lists the option first, since probing the others is slow.
                let mut commands = self.commands("");
                commands.sort_by_cached_key(|name| !self.help(name).unwrap().contains(first));
                commands.iter().any(|command| self.has(command, &words))
            }
            [first, ..] if first.split('|').all(is_name) && words.len() > 1 => {
                let mut groups = GROUPS.to_vec();
                groups.retain(|group| self.help(&format!("{group} {first}")).is_some());
                groups.iter().any(|group| self.has(group, &words))
                    || groups.is_empty() && !words.iter().any(|word| word.starts_with("--"))
            }
            _ => true,
        }
    }

    /// Whether `words` can follow `command`, going by their subcommands and options alone.
    fn has(&mut self, command: &str, words: &[&str]) -> bool {
        let Some(help) = self.help(command) else { return false };
        let [word, rest @ ..] = words else { return true };
        if word.starts_with("--") {
            let option = word.split('=').next().unwrap();
            let takes_value = help.contains(&format!(" {option} <")) && option == *word;
            let rest = rest.get(usize::from(takes_value)..).unwrap_or_default();
            self.has_option(command, &help, option) && self.has(command, rest)
        } else if help.contains("\nCommands:\n") && word.split('|').all(is_name) {
            word.split('|').all(|name| self.has(&format!("{command} {name}"), rest))
        } else {
            self.has(command, rest)
        }
    }

    /// The help hides some options, so one that it does not list is tried on the parser.
    fn has_option(&self, command: &str, help: &str, option: &str) -> bool {
        let lists = |line: &str| line.split_whitespace().take(2).any(|word| word == option);
        help.lines().filter(|line| line.trim().starts_with('-')).any(lists) || {
            let answer = self.shell.run(&format!("{command} {option}=1 --help"));
            answer.stdout.contains("\nUsage:") || answer.stderr.contains("unexpected value")
        }
    }

    /// This command, and all that its help leads to.
    fn commands(&mut self, command: &str) -> Vec<String> {
        let help = self.help(command).unwrap();
        let groups = help
            .split("\n\n")
            .filter(|part| part.starts_with("Commands") || part.starts_with("Other commands"));
        let names =
            groups.flat_map(|group| group.lines().skip(1)).filter(|line| !line.starts_with("   "));
        let names = names.filter_map(|line| line.split_whitespace().next());
        let below = names.filter(|name| *name != "help").map(|name| format!("{command} {name}"));
        [command.to_owned()]
            .into_iter()
            .chain(below.flat_map(|name| self.commands(&name)))
            .collect()
    }

    fn help(&mut self, command: &str) -> Option<String> {
        let ask = || {
            let answer = self.shell.run(&format!("{command} --help"));
            (answer.code == Some(0)).then_some(answer.stdout)
        };
        self.helps.entry(command.trim().to_owned()).or_insert_with(ask).clone()
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.chars().all(|c| c.is_ascii_lowercase() || c == '-')
}

//! The groups in which `--help` lists the commands, with the everyday ones first.

use clap::{Command, builder::StyledStr};

/// A heading, and the names of its commands in the order in which they are listed.
type Group = (&'static str, &'static str);

const TOP: &[Group] = &[
    ("Commands", "status plan run task list show inbox board init demo"),
    (
        "Commands that run and connect agents",
        "work review land setup agents watch worktree mcp hook",
    ),
    ("Commands for queues and pipelines", "queue chain result proof event artifact"),
    (
        "Commands for the log",
        "verify receipt replay redact export import backup rebuild serve token",
    ),
];
const TASK: &[Group] = &[
    ("Commands", "create list get status diff apply retry edit cancel"),
    ("Commands for doing a task", "claim next checkout submit reply renew release launch"),
    ("Commands for reviewing", "verify comment verdict validate accept reject trailers"),
];
const OTHERS: &str = "Other commands";

pub const HELP_COLUMNS: usize = 100;

/// Makes the help of `command` list the commands of `subcommands` in groups, and then the options of
/// `shared`.
pub fn grouped(command: Command, subcommands: &Command, shared: &Command) -> Command {
    let heading = *command.get_styles().get_header();
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    let listed = in_order(command.get_name(), subcommands);
    for group in listed.chunk_by(|one, other| one.0 == other.0) {
        template += &format!("\n{heading}{}:{heading:#}\n{}", group[0].0, lines(group).ansi());
    }
    // The options are listed by a command that has no subcommands, since clap lists all or nothing.
    let options = Command::new("options").args(shared.get_arguments());
    let options = if command.get_version().is_some() { options.version("any") } else { options };
    template += &format!("\n{}", render(options, "{all-args}").ansi());
    command.help_template(template.trim_end().to_owned() + "{after-help}")
}

/// The subcommands that the help of the command `name` lists, each with its heading.
pub fn in_order<'a>(name: &str, command: &'a Command) -> Vec<(&'static str, &'a Command)> {
    let groups = match name {
        "batonlog" => TOP,
        "task" => TASK,
        _ => &[],
    };
    let named =
        groups.iter().flat_map(|(heading, names)| names.split(' ').map(|name| (*heading, name)));
    let named: Vec<_> = named.collect();
    let place = |inner: &Command| named.iter().position(|(_, name)| *name == inner.get_name());
    let mut listed: Vec<_> = command.get_subcommands().filter(|it| !it.is_hide_set()).collect();
    listed.sort_by_key(|inner| place(inner).unwrap_or(usize::MAX));
    listed.into_iter().map(|inner| (place(inner).map_or(OTHERS, |at| named[at].0), inner)).collect()
}

fn lines(group: &[(&str, &Command)]) -> StyledStr {
    let commands =
        group.iter().enumerate().map(|(place, (_, it))| (*it).clone().display_order(place));
    let list = Command::new("group").subcommands(commands).disable_help_subcommand(true);
    render(list, "{subcommands}")
}

fn render(command: Command, template: &'static str) -> StyledStr {
    command.max_term_width(HELP_COLUMNS).help_template(template).render_help()
}

//! `batonlog man`: the help of every command, as one manual page.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::{
    Man,
    roff::{Roff, bold, roman},
};

use super::{exit::Exit, help_groups, session::Session};
use crate::domain::error::Result;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  batonlog man | man -l -
  batonlog man > ~/.local/share/man/man1/batonlog.1")]
pub struct Args {}

type Section = fn(&Man, &mut dyn Write) -> io::Result<()>;

impl Args {
    pub fn run(self, session: &Session, root: Command) -> Result<Exit> {
        let man = Man::new(root.clone());
        // Every piece begins with the same definitions, which the page needs once.
        let preamble = Roff::new().render();
        let mut pieces = vec![
            section(&man, Man::render_title),
            // Turn hyphenation off: a hyphen added inside an option or a variable would change its
            // name.
            Roff::new().control("nr", ["HY", "0"]).control("nh", []).control("ad", ["l"]).render(),
            section(&man, Man::render_name_section),
            Roff::new().control("SH", ["SYNOPSIS"]).render(),
            usage(&root),
            Roff::new().control("SH", ["DESCRIPTION"]).render(),
            examples(&root),
            section(&man, Man::render_options_section),
            Roff::new().control("SH", ["COMMANDS"]).render(),
        ];
        describe_inner(&root, &mut pieces);
        // In an ASCII locale, `man` would drop an ellipsis.
        let page = pieces.concat().replace(&preamble, "").replace('…', "\\&...");
        session.show_file(&(preamble + &page))
    }
}

fn describe_inner(command: &Command, pieces: &mut Vec<String>) {
    for (_, inner) in help_groups::in_order(command.get_name(), command) {
        describe(inner, pieces);
    }
}

/// Adds a subsection for `command`, and one for each command below it.
fn describe(command: &Command, pieces: &mut Vec<String>) {
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    let mut heading = Roff::new();
    heading.control("SS", command.get_bin_name()).text([roman(about)]).control("PP", []);
    pieces.push(heading.render());
    if command.has_subcommands() {
        return describe_inner(command, pieces);
    }
    // The options of every command are described once, at the top.
    let man = Man::new(command.clone().mut_args(|option| {
        let is_hidden = option.is_hide_set() || option.is_global_set() || option.get_id() == "help";
        option.hide(is_hidden)
    }));
    pieces.push(usage(command));
    let options = section(&man, Man::render_options_section);
    pieces
        .extend(options.split_inclusive('\n').filter(|it| !it.starts_with(".SH")).map(Into::into));
    pieces.push(examples(command));
}

/// The usage line from the help, because clap_mangen's synopsis leaves out the options' values.
fn usage(command: &Command) -> String {
    let usage = command.clone().render_usage().to_string();
    Roff::new().text([bold(usage.trim_start_matches("Usage: "))]).render()
}

fn section(man: &Man, render: Section) -> String {
    let mut text = Vec::new();
    render(man, &mut text).expect("memory can be written to");
    String::from_utf8_lossy(&text).into_owned()
}

/// The text that follows the options in the help. Indented lines are commands, which must not be
/// reflowed.
fn examples(command: &Command) -> String {
    let mut roff = Roff::new();
    roff.control("PP", []);
    for line in command.get_after_help().map(ToString::to_string).unwrap_or_default().lines() {
        match line {
            "" => roff.control("PP", []),
            _ if line.starts_with(' ') => {
                roff.control("nf", []).text([roman(line)]).control("fi", [])
            }
            _ => roff.text([roman(line)]),
        };
    }
    roff.render()
}

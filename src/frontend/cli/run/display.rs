//! Showing a run as it goes: a line for each step, and on a terminal a table below them.

use std::{
    collections::{BTreeSet, HashSet},
    io::{self, IsTerminal},
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::super::{output, session::Session};
use crate::{
    engine::ops::{outlook::Awaited, task::Get},
    fleet::run::{Notice, Observer, Prepared, Step},
    frontend::view::{self, Text, run_table::Table},
};

/// How many different warnings are remembered, so that each is printed once.
const REMEMBERED_WARNINGS: usize = 1000;

pub struct Display<'a> {
    session: &'a Session,
    is_verbose: bool,
    warned: HashSet<String>,
    live: Option<Live>,
}

struct Live {
    /// It has no bar: its message is the table.
    area: ProgressBar,
    table: Table,
    /// The tasks that must be read again before the table is drawn.
    stale: BTreeSet<u64>,
}

impl<'a> Display<'a> {
    pub fn start(session: &'a Session, run: &Prepared, is_verbose: bool) -> Self {
        let area = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout());
        let live =
            (io::stdout().is_terminal() && !session.json && !area.is_hidden()).then(|| Live {
                area: area.with_style(
                    ProgressStyle::with_template("{msg}").expect("the template is valid"),
                ),
                table: Table::new(run.scope.tasks.values()),
                stale: BTreeSet::new(),
            });
        let display = Self { session, is_verbose, warned: HashSet::new(), live };
        display.print(|text| view::run::beginning(run, text));
        display
    }

    /// A run goes on although nobody reads what it prints.
    fn print(&self, view: impl FnOnce(&mut Text)) {
        if !self.session.json {
            let mut text = Text::new(self.session);
            view(&mut text);
            self.above_table(|| drop(output::styled(&text.finish())));
        }
    }

    fn above_table(&self, print: impl FnOnce()) {
        match &self.live {
            Some(live) => live.area.suspend(print),
            None => print(),
        }
    }
}

impl Observer for Display<'_> {
    fn step(&mut self, step: Step) {
        if self.session.json {
            let _ = output::json_line(&step);
        } else {
            self.print(|text| view::run::step(&step, text));
        }
        self.live.iter_mut().for_each(|live| live.table.note(&step));
    }

    fn task_changed(&mut self, number: u64) {
        if let Some(live) = &mut self.live {
            live.stale.insert(number);
        }
    }

    fn notice(&mut self, notice: Notice) {
        if self.warned.len() >= REMEMBERED_WARNINGS {
            self.warned.clear();
        }
        match notice {
            Notice::Warning(warning)
                if self.warned.insert(warning.clone()) && !self.session.has_warned(&warning) =>
            {
                self.above_table(|| output::warning(&warning));
            }
            Notice::Output { part, line } if self.is_verbose => {
                self.above_table(|| output::relay(&part, &line))
            }
            _ => {}
        }
    }

    fn awaits(&mut self, Awaited { task, agent }: &Awaited) {
        let agent = if agent.is_everyone() { "a listening agent" } else { agent };
        self.above_table(|| {
            output::note(&format!("Waiting for {agent} to go on with task {task}."))
        });
    }

    fn redraw(&mut self) {
        let Some(Live { area, table, stale }) = &mut self.live else { return };
        // In an outage, the table stays as it was.
        while let Some(Ok(brief)) =
            stale.first().map(|number| self.session.read(&Get::now(number.to_string())))
        {
            stale.pop_first();
            table.update(&brief.task);
        }
        let mut text = Text::new(self.session);
        table.draw(&mut text);
        // A line that wraps would push others off the screen.
        let (columns, whole) = (
            usize::from(console::Term::stdout().size().1),
            output::for_stdout(text.finish().trim_end()),
        );
        let drawn = whole
            .lines()
            .map(|line| console::truncate_str(line, columns, "…"))
            .collect::<Vec<_>>()
            .join("\n");
        if drawn != area.message() {
            area.set_message(drawn);
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.area.finish_and_clear();
    }
}

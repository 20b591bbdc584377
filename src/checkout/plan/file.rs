//! A plan as it was read, and the line that each of its tasks came from.

use crate::{
    domain::{
        Name,
        error::Error,
        plan_order::{EARLIER_FACT, INDEX_FACT, NEED_FACT, PlannedTask},
    },
    system::RealPath,
};

#[derive(Clone, Default)]
pub struct PlanFile {
    /// The name that the file gives the plan.
    pub name: Option<Name>,
    pub tasks: Vec<PlannedTask>,
    /// The names of the ticked items.
    pub finished: Vec<String>,
    pub warnings: Vec<String>,
    source: Source,
    /// One for each task.
    origins: Vec<Origin>,
}

/// A file's name, and where its lines begin.
#[derive(Clone, Default)]
struct Source {
    name: String,
    line_starts: Vec<usize>,
}

/// The byte offsets of a task, and of each of its needs.
#[derive(Clone, Default)]
pub(super) struct Origin {
    pub task: usize,
    pub needs: Vec<usize>,
}

/// A file full of one mistake gets no more warnings than this.
const MOST_WARNINGS: usize = 50;

impl PlanFile {
    /// Where it was read from, with no links. `None` for stdin.
    pub(super) fn path(&self) -> Option<std::path::PathBuf> {
        std::path::Path::new(&self.source.name).real_path().ok()
    }

    pub(super) fn new(file_name: &str, text: &str) -> Self {
        let line_starts = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        Self { source: Source { name: file_name.to_owned(), line_starts }, ..Self::default() }
    }

    pub(super) fn add(&mut self, task: PlannedTask, origin: Origin) {
        self.tasks.push(task);
        self.origins.push(origin);
    }

    /// Adds the file and the line of the byte offset `at` to an error.
    pub(super) fn fault(&self, at: usize, error: Error) -> Error {
        error.about(self.place(at)).with("file", &self.source.name).with("line", self.line(at))
    }

    pub(super) fn warn(&mut self, at: usize, warning: &str) {
        match self.warnings.len() {
            ..MOST_WARNINGS => self.warnings.push(format!("{}: {warning}", self.place(at))),
            MOST_WARNINGS => {
                self.warnings.push(format!("{}: further warnings are left out", self.place(at)));
            }
            _ => {}
        }
    }

    /// Adds the file and the line to an error that is about one of the plan's tasks.
    pub fn locate(&self, mut error: Error) -> Error {
        let [index, need, earlier] = [INDEX_FACT, NEED_FACT, EARLIER_FACT].map(|name| {
            error.facts.values.shift_remove(name)?.as_u64().and_then(|it| usize::try_from(it).ok())
        });
        let origin = |index: Option<usize>| self.origins.get(index?);
        if let Some(earlier) = origin(earlier) {
            error.message = error.message.then(format!(", on line {}", self.line(earlier.task)));
        }
        let Some(Origin { task, needs }) = origin(index) else { return error };
        self.fault(*need.and_then(|place| needs.get(place)).unwrap_or(task), error)
    }

    fn place(&self, at: usize) -> String {
        format!("{}, line {}", self.source.name, self.line(at))
    }

    fn line(&self, at: usize) -> usize {
        self.source.line_starts.partition_point(|start| *start <= at) + 1
    }
}

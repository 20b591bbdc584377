//! The prompt that a launched agent reads on stdin. The task's own text is given verbatim.
//! Everything else, such as notes and earlier results, is escaped and indented.

use super::{changes::PARTIAL_PATCH, launcher::Launcher, task_spec::TaskSpec};
use crate::{
    client::Client,
    domain::{
        Agent, ArtifactId, ArtifactKind, Attached, Effect, Kind, StringEnum,
        brief::{PINNED_NOTES, is_rework},
        criteria,
        error::{Code, Result},
        question,
        text::indented,
    },
    engine::ops::{
        artifact, queue,
        task::{Brief, Note},
    },
    fleet::runner::Access,
};

/// A longer diff would crowd the task out of a model's context.
const DIFF_BYTES: usize = 100 << 10;
const NOTE_BYTES: usize = 32 << 10;
const NOTES: usize = 10;
const INDENT: &str = "    ";

pub struct Prompt(pub String);

pub fn of_spec(launcher: &Launcher, spec: &TaskSpec) -> String {
    Prompt::new(spec, &launcher.agent).finish(spec, launcher.runner.access)
}

pub fn of_task(launcher: &Launcher, brief: &Brief) -> Result<String> {
    let Launcher { client, agent, runner, .. } = launcher;
    let (task, spec) = (&brief.task, TaskSpec::from(&brief.task));
    spec.check_not_redacted()?;
    let mut prompt = Prompt::new(&spec, agent);
    if task.kind == Kind::QueueEntry {
        let entry = client.get(&queue::Get { number: task.number })?;
        prompt.section("Type", &entry.kind);
        prompt.section("Payload", entry.payload.as_deref().unwrap_or_default());
    }
    let in_start_tree = match task.base_commit.is_some() && !task.needs.is_empty() {
        true => client.sources_of(task.number)?,
        false => Vec::new(),
    };
    for need in &brief.needed {
        let patch = match in_start_tree.iter().find(|patch| patch.number == need.number) {
            Some(patch) if patch.project == task.project => " Its changes are in your directory.",
            Some(_) => " It is of another project, so your directory may not have its changes.",
            None if need.patch.is_some() => " The changes of its patch are NOT in your directory.",
            None => "",
        };
        let heading = format!(
            "Task {}, which this one needs, is {}.{patch} Its result",
            need.number, need.state
        );
        let lacking = match need.shortened {
            true => {
                format!("(too long for this brief; `batonlog task get {}` has it)", need.number)
            }
            false => "(none)".to_owned(),
        };
        prompt.quote(&heading, need.result.as_deref().unwrap_or(&lacking));
    }
    let notes = &brief.notes;
    for note in shown_notes(notes) {
        let what = note.effect.as_deref().unwrap_or("message");
        prompt.quote(&format!("Earlier, from {} ({what})", note.from_agent), &note.body);
    }
    for failure in &brief.failures {
        let details =
            format!("{}\n{}", failure.reason, failure.output.as_deref().unwrap_or_default());
        prompt.quote(
            &format!("{} failed when {} judged an earlier delivery", failure.id, failure.by),
            &details,
        );
    }
    let mut artifacts =
        notes.iter().flat_map(|note| note.artifacts.iter().map(move |it| (note, it)));
    let is_earlier_work = |(note, artifact): &(&Note, &Attached)| {
        artifact.name.as_deref() == Some(PARTIAL_PATCH)
            || (note.effect.is_some() && artifact.kind == ArtifactKind::Patch)
    };
    let latest = artifacts.rfind(is_earlier_work).map(|(_, patch)| patch);
    if let Some(kept) = &task.progress.kept {
        prompt.kept_changes(&kept.files);
    }
    // An attempt that failed after the changes were kept has left some more.
    let is_in_place = |patch: &Attached| {
        task.progress.kept.is_some() && patch.name.as_deref() != Some(PARTIAL_PATCH)
    };
    if let Some(patch) = latest.filter(|patch| !is_in_place(patch)) {
        prompt.earlier_diff(client, &patch.id)?;
    }
    Ok(prompt.finish(&spec, runner.access))
}

/// The latest notes, and the latest that sent a delivery back even if they are older than those.
fn shown_notes(notes: &[Note]) -> impl Iterator<Item = &Note> {
    let first = notes.len().saturating_sub(NOTES);
    let sends_back =
        |note: &Note| note.effect.as_deref().and_then(Effect::exact).is_some_and(is_rework);
    let rework = notes.iter().enumerate().rev().filter(|(_, note)| sends_back(note));
    let older = rework.take(PINNED_NOTES).filter(|(place, _)| *place < first);
    older.map(|(_, note)| note).collect::<Vec<_>>().into_iter().rev().chain(&notes[first..])
}

impl Prompt {
    /// Starts a prompt with the goal, the definition of done and the criteria.
    fn new(spec: &TaskSpec, agent: &Agent) -> Self {
        let mut prompt = Self(format!(
            "You are {agent}. {} asks you to do the batonlog task {}.\n",
            spec.requester, spec.id
        ));
        let filled = spec
            .previous_by
            .as_ref()
            .map(|writer| format!(", with the last step's result filled in, which {writer} wrote"));
        prompt.section(&format!("Goal{}", filled.unwrap_or_default()), &spec.goal);
        prompt.section("Definition of done", &spec.done);
        for (number, (text, is_check)) in (1..).zip(&spec.criteria) {
            let kind =
                if *is_check { "a command that must succeed" } else { "which a reviewer judges" };
            prompt.section(&format!("Criterion {}, {kind}", criteria::id(number)), text);
        }
        prompt
    }

    pub fn section(&mut self, heading: &str, text: &str) {
        if !text.is_empty() {
            self.0.extend([
                "\n",
                heading,
                ":\n",
                text,
                if text.ends_with('\n') { "" } else { "\n" },
            ]);
        }
    }

    pub fn quote(&mut self, heading: &str, text: &str) {
        self.quote_at_most(heading, text, NOTE_BYTES);
    }

    pub fn quote_at_most(&mut self, heading: &str, text: &str, most_bytes: usize) {
        let (shown, rest) = text.split_at(text.floor_char_boundary(most_bytes));
        self.section(heading, &indented(shown, INDENT));
        if !rest.is_empty() {
            self.0.push_str(&format!("[{} more bytes are left out.]\n", rest.len()));
        }
    }

    fn kept_changes(&mut self, unmerged: &[String]) {
        let text = "The changes of an earlier attempt are already in your directory, and `git diff HEAD` shows \
                    them. They are delivered together with yours, so go on from them, and undo what is wrong.";
        self.section("The work so far", text);
        let heading = "These files did not merge with the branch's newest commit. Resolve each. Where lines \
                       conflict they are marked as git marks them, with the branch's lines first, and a marker \
                       that is left is refused. A binary file has no markers, nor has one that a side deleted";
        self.quote(heading, &unmerged.join("\n"));
    }

    fn earlier_diff(&mut self, client: &Client, id: &ArtifactId) -> Result<()> {
        let diff = match client.get(&artifact::Get { artifact_id: id.clone() }) {
            Err(error) if error.code == Code::Redacted => return Ok(()),
            fetched => fetched?.content.0,
        };
        let heading = format!(
            "An earlier attempt made these changes. They are NOT in your directory, and may be unfinished \
             or wrong. `batonlog artifact get {id}` prints the whole diff"
        );
        self.quote_at_most(&heading, &String::from_utf8_lossy(&diff), DIFF_BYTES);
        Ok(())
    }

    fn finish(mut self, spec: &TaskSpec, access: Access) -> String {
        let how = match spec.base_commit {
            _ if access == Access::ReadOnly => {
                "You can read the files in your working directory, and change nothing. End with your answer. Your \
                 last message is delivered for you, so you need not run batonlog."
            }
            Some(_) => {
                "Edit the files in your working directory, and end with a short summary of what you changed and \
                 how you checked it. Your changes and that last message are delivered for you, so you need not \
                 commit, push or run batonlog."
            }
            None => {
                "End with your answer. Your last message is delivered for you, so you need not run batonlog."
            }
        };
        let otherwise = format!(
            "Nobody can answer questions while you work. If you need an answer, or cannot do the task, stop, and \
             begin your last message with {} and then your question or the reason. It goes to {}, and you go on \
             from your changes so far once it is answered.",
            question::MARKER,
            spec.requester
        );
        self.section("How to finish", &format!("{how}\n{otherwise}"));
        self.0
    }
}

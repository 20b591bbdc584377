//! Replies to reads of tasks: a list, a status, a history, and the result of a wait.

use super::{
    style::{BAD, GOOD, PLAIN, WARN},
    text::{Text, cell},
};
use crate::{
    domain::{
        NextStep, TaskStep,
        phrase::{option, phrase},
        text::preview,
    },
    engine::ops::{
        event_read::Events,
        task::{Diagnosed, List, Listed, Polled, TaskRecord, Tasks},
    },
};

pub fn list(text: &mut Text, page: &Tasks, asked: &List, draw: fn(&mut Text, &[Listed])) {
    let (Some(oldest), Some(newest)) = (page.tasks.first(), page.tasks.last()) else {
        if asked.search.is_some() || !asked.tags.is_empty() || asked.since.is_some() {
            text.line("No task matches.");
            return text.next(NextStep::ListTasks);
        }
        text.line(if asked.stuck { "No task is stuck." } else { "No tasks." });
        return text.next(NextStep::CreateTask);
    };
    draw(text, &page.tasks);
    if page.has_more {
        text.more(phrase![
            "Add ",
            option("before"),
            format!(" {} for older ones.", oldest.task.number)
        ]);
    }
    text.next(if asked.stuck { TaskStep::Status } else { TaskStep::Get }.on(newest.task.number));
}

pub fn table(text: &mut Text, tasks: &[Listed]) {
    let rows = tasks.iter().map(|listed| (cell(PLAIN, ""), &listed.task));
    super::task::table(text, "", rows, |place, text| {
        if let Some(diagnosis) = &tasks[place].diagnosis {
            text.styled(WARN, format!("    {}", diagnosis.explanation));
        }
    });
}

pub fn status(Diagnosed { task, diagnosis, .. }: &Diagnosed, text: &mut Text) {
    let (style, stuck) = match diagnosis.stuck {
        true if diagnosis.is_new_turn() => (PLAIN, ""),
        true => (WARN, ", and stuck"),
        false => (GOOD, ""),
    };
    text.line(format!("Task {}: {}", task.number, preview(&task.goal, super::task::GOAL_COLUMNS)));
    text.styled(style, format!("It is {}{stuck}.", task.state));
    text.line(&diagnosis.explanation);
    if task.unchecked {
        text.styled(WARN, super::event::UNCHECKED);
    }
    if task.redacted && !task.state.is_final() {
        text.styled(WARN, super::task::REDACTED);
    }
    if let Some(turn) = &diagnosis.turn {
        let who = if turn.is_everyone() { "any agent" } else { turn };
        text.line(format!(
            "Whose turn: {who} ({})",
            if diagnosis.listening { "listening" } else { "not listening" }
        ));
    }
    super::criteria::table(text, &task.criteria);
    match &diagnosis.next {
        Some(command) => text.next_command(command),
        None => text.next(TaskStep::History.on(task.number)),
    }
}

pub fn validated(text: &mut Text, task: &TaskRecord, is_valid: bool) {
    let number = task.number;
    match is_valid {
        true => text.styled(
            GOOD,
            format!("Every criterion of task {number} has a current, independent PASS."),
        ),
        false if task.criteria.is_empty() => {
            text.styled(BAD, format!("Task {number} has no criteria, so nothing is proved."))
        }
        false => text.styled(BAD, format!("Task {number} is not proved.")),
    }
    super::criteria::table(text, &task.criteria);
    super::task::next(text, task);
}

pub fn history(text: &mut Text, task: &TaskRecord, history: &Events) {
    text.heading(format!("Task {} ({}) is {}.", task.number, task.id, task.state));
    super::event::timeline(text, &history.events);
    if history.has_more
        && let Some(last) = history.events.last()
    {
        text.more(phrase!["Add ", option("since-event-id"), format!(" {} for the rest.", last.id)]);
    }
    if task.state.is_final() || task.archived {
        text.next(NextStep::ReadInbox)
    } else {
        super::task::next(text, task)
    }
}

pub fn polled(Polled { brief, timed_out }: &Polled, text: &mut Text) {
    if *timed_out {
        text.line(format!("Task {} is still {}.", brief.task.number, brief.task.state));
        return text.next(TaskStep::Status.on(brief.task.number));
    }
    super::task::describe(text, brief);
    super::task::next(text, &brief.task);
}

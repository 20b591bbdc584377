//! The event that creates a task: its id, its stream and the layout of its body.

use super::{
    detail::Detail,
    drafts,
    effect::Effect,
    error::{Error, Result},
    event::{Draft, Status},
    event_type::EventType,
    kind::Kind,
    names::{Agent, Name, TaskId, excerpt},
    phrase::{option, phrase},
    span::Span,
    task::{State, Task},
};

const GOAL: &str = "Goal:\n";
const DONE: &str = "\n\nDefinition of done:\n";
const DELIVERY: &str = "\n\nDelivery:\n";
const HOW_TO_DELIVER: &str = "Claim this task with batonlog, then submit your changes as a patch, \
                              or reply that it is ready, blocked or failed.";
const STREAM_PREFIX: &str = "project/";
/// The project of a task that names none.
pub const NO_PROJECT: &str = "default";
const SLUG_CHARS: usize = 40;

/// The request for task `number`, with the default options and no addressee.
pub fn compose(
    number: u64,
    id: TaskId,
    requester: Agent,
    project: Name,
    goal: &str,
    done: &str,
) -> Draft {
    let mut draft =
        Draft::new(EventType::REQUEST, stream_of(&project), drafts::DELEGATION_ROOM, requester);
    draft.body.push_str(GOAL);
    let goal = Span::push(&mut draft.body, goal);
    draft.body.push_str(DONE);
    let done = Span::push(&mut draft.body, done);
    draft.body.extend([DELIVERY, HOW_TO_DELIVER]);
    draft.correlation_id = Some(id);
    draft.status = Some(Status::Open);
    stamp(draft, number, project, goal, done)
}

/// The request for a queue entry. The payload is kept as the text that was given.
pub fn queue_entry(
    number: u64,
    id: TaskId,
    requester: Agent,
    project: Name,
    [label, description]: [&str; 2],
    payload: Option<&str>,
) -> Draft {
    let mut draft = Draft::new(EventType::REQUEST, stream_of(&project), "queue", requester);
    let goal = Span::push(&mut draft.body, description);
    draft.detail.label = Some(section(&mut draft, "Type", label));
    draft.detail.payload = payload.map(|payload| section(&mut draft, "Payload", payload));
    draft.detail.kind = Some(Kind::QueueEntry);
    draft.correlation_id = Some(id);
    draft.status = Some(Status::Open);
    stamp(draft, number, project, goal, Span::default())
}

/// Adds a heading and some text to a request's body, and returns where the text went.
pub fn section(draft: &mut Draft, heading: &str, text: &str) -> Span {
    draft.body.extend(["\n\n", heading, ":\n"]);
    Span::push(&mut draft.body, text)
}

/// Addresses a request. While the task waits for its needs, the event goes to nobody.
pub fn address(draft: &mut Draft, addressee: Option<Agent>, waits: bool) {
    if waits {
        (draft.detail.state, draft.detail.addressee) = (Some(State::Waiting), addressee);
    } else {
        draft.to_agent = addressee;
    }
}

/// Makes a raw `task.request` the request for task `number`. A body in another layout is all goal.
pub fn adopt(number: u64, draft: Draft) -> Draft {
    let body = &draft.body;
    let goal_start = if body.starts_with(GOAL) { GOAL.len() } else { 0 };
    let end = body
        .rfind(DELIVERY)
        .filter(|end| *end >= goal_start && goal_start > 0)
        .unwrap_or(body.len());
    let (goal, done) = match body[goal_start..end].rfind(DONE).map(|at| goal_start + at) {
        Some(at) => (Span(goal_start, at), Span(at + DONE.len(), end)),
        None => (Span(goal_start, end), Span::default()),
    };
    let project = draft.stream.strip_prefix(STREAM_PREFIX).and_then(|name| name.parse().ok());
    let project = project.unwrap_or_else(|| draft.stream.clone());
    stamp(draft, number, project, goal, done)
}

/// A task's id: a slug of its goal, and some random characters.
pub fn task_id(goal: &str, random: &str) -> TaskId {
    let slug = slug(goal, |c| c.is_ascii_alphanumeric());
    TaskId::trusted(format!("task_{}_{random}", slug.as_deref().unwrap_or("work")))
}

/// Refuses an id that would be awkward in a shell or would read as a task's number.
pub fn check_chosen_id(id: &str) -> Result<()> {
    let plain = id.starts_with(|c: char| c.is_alphanumeric())
        && id.ends_with(|c| c != '.')
        && id.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    if plain && !id.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(());
    }
    Err(Error::invalid(
        format!("{} cannot be a task's id", excerpt(id)),
        "Use letters, digits, '_', '-' and '.', beginning with a letter or digit, and not digits alone.",
    ))
}

/// Refuses text that says nothing.
pub fn check_not_blank(what: &str, option_name: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        let hint = phrase![
            "Give it with ",
            option(option_name),
            " TEXT or ",
            option(format!("{option_name}-file")),
            " FILE."
        ];
        return Err(Error::invalid(format!("{what} is empty"), hint));
    }
    Ok(())
}

pub fn stream_of(project: &str) -> Name {
    let slug = slug(project, char::is_alphanumeric);
    Name::trusted(format!("{STREAM_PREFIX}{}", slug.as_deref().unwrap_or("project")))
}

fn stamp(draft: Draft, number: u64, project: Name, goal: Span, done: Span) -> Draft {
    let detail = Detail {
        task: Some(number),
        state: Some(State::Open),
        project: Some(project),
        goal: Some(goal),
        done: Some(done),
        max_attempts: Some(Task::DEFAULT_MAX_ATTEMPTS),
        ..draft.detail
    };
    Draft { effect: Some(Effect::Requested), detail, ..draft }
}

/// The first characters of the text's words, in lower case and joined by `_`.
fn slug(text: &str, keep: impl Fn(char) -> bool) -> Option<String> {
    let words = text.split(|c| !keep(c)).filter(|word| !word.is_empty());
    let chars = words.flat_map(|word| word.chars().flat_map(char::to_lowercase).chain(['_']));
    let slug: String = chars.take(SLUG_CHARS).collect();
    Some(slug.trim_end_matches('_').to_owned()).filter(|slug| !slug.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_slugs_of_the_goal() {
        for (goal, id) in [
            (" Fix the Ünï thing!! ", "task_fix_the_n_thing_x"),
            ("日本語", "task_work_x"),
            (
                "project/x: is a very-long goal, that goes on",
                "task_project_x_is_a_very_long_goal_that_goes_x",
            ),
        ] {
            assert_eq!(&*task_id(goal, "x"), id);
        }
    }

    #[test]
    fn a_raw_body_gives_goal_and_definition_of_done() {
        for (body, goal, done) in [
            ("Goal:\na\n\nDefinition of done:\nb\n\nDelivery:\nc", "a", "b"),
            ("Goal:\na\n\nDefinition of done:\nb", "a", "b"),
            ("Goal:\n\nDelivery:\nc", "\nDelivery:\nc", ""),
            ("do it\n\nDelivery:\nby Friday", "do it\n\nDelivery:\nby Friday", ""),
            ("", "", ""),
        ] {
            let draft = Draft::new("task.request", Name::trusted("s"), "r", Agent::trusted("a"));
            let detail = adopt(1, Draft { body: body.into(), ..draft }).detail;
            assert_eq!(
                (detail.goal.unwrap().of(body), detail.done.unwrap().of(body)),
                (goal, done)
            );
        }
    }
}

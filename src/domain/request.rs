//! How a task's request is written: the layout of its body, its id and its stream.

use super::{
    error::{Error, Result},
    names::{Name, TaskId, excerpt},
    phrase::{option, phrase},
    span::Span,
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

/// Writes a goal and its definition of done into an empty body, and returns where each went.
pub fn write_goal(body: &mut String, goal: &str, done: &str) -> (Span, Span) {
    body.push_str(GOAL);
    let goal = Span::push(body, goal);
    body.push_str(DONE);
    let done = Span::push(body, done);
    body.extend([DELIVERY, HOW_TO_DELIVER]);
    (goal, done)
}

/// Adds a heading and some text to a body, and returns where the text went.
pub(super) fn write_section(body: &mut String, heading: &str, text: &str) -> Span {
    body.extend(["\n\n", heading, ":\n"]);
    Span::push(body, text)
}

/// Finds the goal and the definition of done in a body. If the body has another layout, all of it
/// is the goal.
pub fn read_goal(body: &str) -> (Span, Span) {
    let goal_start = if body.starts_with(GOAL) { GOAL.len() } else { 0 };
    let end = body
        .rfind(DELIVERY)
        .filter(|end| *end >= goal_start && goal_start > 0)
        .unwrap_or(body.len());
    match body[goal_start..end].rfind(DONE).map(|at| goal_start + at) {
        Some(at) => (Span(goal_start, at), Span(at + DONE.len(), end)),
        None => (Span(goal_start, end), Span::default()),
    }
}

/// A task's id: a slug of its goal, and some random characters.
pub fn task_id(goal: &str, random: &str) -> TaskId {
    let slug = slug(goal, |c| c.is_ascii_alphanumeric());
    TaskId::trusted(format!("task_{}_{random}", slug.as_deref().unwrap_or("work")))
}

pub fn stream_of(project: &str) -> Name {
    let slug = slug(project, char::is_alphanumeric);
    Name::trusted(format!("{STREAM_PREFIX}{}", slug.as_deref().unwrap_or("project")))
}

/// The project that a raw request's stream stands for.
pub(super) fn project_of(stream: &Name) -> Name {
    let project = stream.strip_prefix(STREAM_PREFIX).and_then(|name| name.parse().ok());
    project.unwrap_or_else(|| stream.clone())
}

/// Refuses text that is empty or only white space.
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

/// The first characters of the text's words, in lower case and joined by `_`.
fn slug(text: &str, keep: impl Fn(char) -> bool) -> Option<String> {
    let words = text.split(|c| !keep(c)).filter(|word| !word.is_empty());
    let chars = words.flat_map(|word| word.chars().flat_map(char::to_lowercase).chain(['_']));
    let slug: String = chars.take(SLUG_CHARS).collect();
    let slug = slug.trim_end_matches('_');
    (!slug.is_empty()).then(|| slug.to_owned())
}

/// Refuses an id that would be awkward in a shell, or would read as a task's number.
pub fn check_chosen_id(id: &str) -> Result<()> {
    let is_plain = id.starts_with(char::is_alphanumeric)
        && !id.ends_with('.')
        && id.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    if is_plain && !id.bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(());
    }
    Err(Error::invalid(
        format!("{} cannot be a task's id", excerpt(id)),
        "Use letters, digits, '_', '-' and '.', beginning with a letter or digit, and not digits \
         alone.",
    ))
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
            let (found_goal, found_done) = read_goal(body);
            assert_eq!((found_goal.of(body), found_done.of(body)), (goal, done));
        }
    }
}

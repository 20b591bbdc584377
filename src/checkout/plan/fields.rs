//! The keys of a plan in TOML or JSON, which have the same shape.

use std::{collections::HashSet, str::FromStr};

use super::file::{Origin, PlanFile};
use crate::domain::{
    error::{Error, Result},
    excerpt,
    plan_order::PlannedTask,
    text::nearest_word,
};

const TOP_KEYS: [&str; 2] = ["name", "task"];
const TASK_KEYS: [&str; 9] =
    ["name", "goal", "done", "to", "needs", "checks", "criteria", "reviewers", "priority"];
/// Words that people and models write for a task's keys.
const OTHER_WORDS: [(&str, &str); 7] = [
    ("name", "id title"),
    ("goal", "description prompt task"),
    ("done", "definition_of_done done_when dod"),
    ("to", "agent agents assignee assignees assigned_to owner to_agent"),
    ("needs", "after blocked_by dependencies depends depends_on dependson deps requires"),
    ("checks", "verify"),
    ("criteria", "acceptance acceptance_criteria criterion"),
];

/// A value, and its byte offset in the file.
pub struct Node {
    pub at: usize,
    pub value: Value,
}

pub enum Value {
    /// A string, or a number as it was written.
    Text(String),
    List(Vec<Node>),
    Table(Vec<Field>),
    Null,
    /// Nothing in a plan can be a boolean or a date.
    Other,
}

pub struct Field {
    pub at: usize,
    pub key: String,
    pub node: Node,
}

pub fn read(top: Node, plan: &mut PlanFile) -> Result<()> {
    if let Value::List(_) = top.value {
        return read_tasks(top, plan);
    }
    for Field { at, key, node } in fields_of(top, "the plan", plan)? {
        match &*key {
            "name" => plan.name = Some(parsed(&key, node, plan)?),
            "task" | "tasks" => read_tasks(node, plan)?,
            "$schema" => {}
            _ => return Err(plan.fault(at, unknown_key(&key, &TOP_KEYS))),
        }
    }
    Ok(())
}

/// The key of a task that `word` is another word for.
pub fn key_meant_by(word: &str) -> Option<&'static str> {
    let word = word.to_lowercase().replace([' ', '-'], "_");
    let mut known = OTHER_WORDS.iter();
    known.find(|(_, others)| others.split(' ').any(|other| other == word)).map(|(key, _)| *key)
}

pub fn parse_priority(text: &str) -> Result<i32> {
    text.trim().parse().map_err(|_| {
        let message = format!("the priority {} is not a whole number", excerpt(text));
        Error::invalid(message, "Give one such as 1. Higher goes first, and the default is 0.")
    })
}

fn read_tasks(list: Node, plan: &mut PlanFile) -> Result<()> {
    let Value::List(tasks) = list.value else {
        let hint = "Begin each with [[task]] in TOML, or put them between [ and ] in JSON.";
        return Err(plan.fault(list.at, Error::invalid("the tasks must be a list", hint)));
    };
    for node in tasks {
        let (task, origin) = read_task(node, plan)?;
        plan.add(task, origin);
    }
    Ok(())
}

fn read_task(table: Node, plan: &PlanFile) -> Result<(PlannedTask, Origin)> {
    let (mut task, mut origin) = (PlannedTask::default(), Origin { task: table.at, needs: vec![] });
    for Field { at, key, node } in fields_of(table, "a task", plan)? {
        let texts = |node| each(node, |item| text(&key, item, plan));
        let agents = |node| each(node, |item| parsed(&key, item, plan));
        match &*key {
            "name" => task.name = Some(text(&key, node, plan)?),
            "goal" => task.goal = text(&key, node, plan)?,
            "done" => task.done = Some(text(&key, node, plan)?),
            "to" => task.to = agents(node)?,
            "reviewers" => task.reviewers = Some(agents(node)?),
            "checks" => task.checks = texts(node)?,
            "criteria" => task.criteria = texts(node)?,
            "needs" => {
                let needs = each(node, |item| Ok((item.at, text(&key, item, plan)?)))?;
                (origin.needs, task.needs) = needs.into_iter().unzip();
            }
            "priority" => {
                let priority = parse_priority(&text(&key, node, plan)?);
                task.priority = Some(priority.map_err(|error| plan.fault(at, error))?);
            }
            _ => return Err(plan.fault(at, unknown_key(&key, &TASK_KEYS))),
        }
    }
    Ok((task, origin))
}

/// A key whose value is null counts as left out.
fn fields_of(node: Node, what: &str, plan: &PlanFile) -> Result<Vec<Field>> {
    let Value::Table(mut fields) = node.value else {
        let hint = r#"Write a task as {"goal": "…"} in JSON, or under [[task]] in TOML."#;
        return Err(plan.fault(node.at, Error::invalid(format!("{what} must have keys"), hint)));
    };
    let mut seen = HashSet::new();
    if let Some(Field { at, key, .. }) = fields.iter().find(|field| !seen.insert(&field.key)) {
        let message = format!("the key {} is given twice", excerpt(key));
        return Err(plan.fault(*at, Error::invalid(message, "Keep one of them.")));
    }
    fields.retain(|field| !matches!(field.node.value, Value::Null));
    Ok(fields)
}

/// Reads the items of a list. A single value counts as a list of one.
fn each<T>(node: Node, read: impl Fn(Node) -> Result<T>) -> Result<Vec<T>> {
    match node.value {
        Value::List(items) => items.into_iter().map(read).collect(),
        _ => Ok(vec![read(node)?]),
    }
}

fn text(key: &str, node: Node, plan: &PlanFile) -> Result<String> {
    let Value::Text(text) = node.value else {
        let fault = Error::invalid(
            format!("{key} has the wrong kind of value"),
            match key {
                "priority" => "Give a whole number.",
                _ => "Give text, between quotes.",
            },
        );
        return Err(plan.fault(node.at, fault));
    };
    Ok(text.trim().to_owned())
}

fn parsed<T: FromStr<Err = Error>>(key: &str, node: Node, plan: &PlanFile) -> Result<T> {
    let at = node.at;
    text(key, node, plan)?.parse().map_err(|error: Error| plan.fault(at, error.about(key)))
}

fn unknown_key(key: &str, known: &[&str]) -> Error {
    let meant = key_meant_by(key).filter(|meant| known.contains(meant));
    let advice = match meant.or_else(|| nearest_word(key, known.iter().copied())) {
        _ if TASK_KEYS.contains(&key) => "It belongs in a task. ".to_owned(),
        Some(nearest) => format!("Did you mean {nearest}? "),
        None => String::new(),
    };
    let hint = format!("{advice}The keys here are {}.", known.join(", "));
    Error::invalid(format!("unknown key {}", excerpt(key)), hint)
}

//! A plan in Markdown: each unticked item at the top level of a list is a task.

use std::{collections::HashSet, ops::Range};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{
    fields::parse_priority,
    file::{Origin, PlanFile},
    markdown_keys::{Start, start_of, without_backticks},
};
use crate::domain::{
    error::{Error, Result},
    excerpt,
    plan_order::PlannedTask,
};

/// Deeper items are part of the text of the item above them.
const DEEPEST: usize = 8;

/// A list item. Its ranges are bytes of the file.
#[derive(Default)]
struct Item {
    whole: Range<usize>,
    /// Where its text begins, after the bullet and any checkbox.
    text_start: Option<usize>,
    is_ticked: bool,
    nested: Vec<Item>,
    /// The content of its code blocks.
    code: String,
    /// Where the lines of its own paragraphs begin.
    lines: Vec<usize>,
}

struct Reader<'a> {
    text: &'a str,
    plan: &'a mut PlanFile,
}

pub fn read(text: &str, plan: &mut PlanFile) -> Result<()> {
    let (mut reader, mut tasks) = (Reader { text, plan }, Vec::new());
    for item in top_items(text) {
        let read = reader.task(&item);
        match item.is_ticked {
            true => reader.plan.finished.extend(read.map(|(task, _)| task.name().to_owned())),
            false => tasks.push(read?),
        }
    }
    if tasks.is_empty() {
        let message = match plan.finished.is_empty() {
            true => "the plan has no tasks",
            false => "the plan has no tasks that are not ticked",
        };
        let hint =
            "Write each task as a list item outside any code fence, as in: - [ ] Fix the login";
        return Err(plan.fault(0, Error::invalid(message, hint)));
    }
    let names =
        tasks.iter().map(|(task, _)| task.name()).chain(plan.finished.iter().map(|it| &**it));
    let names: HashSet<String> = names.map(str::to_owned).collect();
    for (mut task, mut origin) in tasks {
        let given = origin.needs.into_iter().zip(task.needs);
        let split = given
            .flat_map(|(at, list)| needs_in(&list, &names).into_iter().map(move |it| (at, it)));
        (origin.needs, task.needs) = split.unzip();
        plan.add(task, origin);
    }
    Ok(())
}

/// The items of the lists that are in no other list or quotation.
fn top_items(text: &str) -> Vec<Item> {
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let (mut top, mut open) = (Vec::<Item>::new(), Vec::<Item>::new());
    let (mut skipped, mut is_code, mut begins_line, mut is_new_list) = (0, false, false, false);
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        match event {
            Event::Start(Tag::Item) if skipped == 0 && open.len() < DEEPEST => {
                if let Some(outer) = open.last_mut() {
                    outer.text_start.get_or_insert(range.start);
                }
                open.push(Item { whole: range, ..Item::default() });
                begins_line = true;
            }
            Event::Start(Tag::Item | Tag::BlockQuote(_)) => {
                if let Some(item) = open.last_mut() {
                    item.text_start.get_or_insert(range.start);
                }
                skipped += 1;
            }
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) if skipped > 0 => skipped -= 1,
            _ if skipped > 0 => {}
            Event::Start(Tag::List(_)) if open.is_empty() => is_new_list = true,
            Event::End(TagEnd::Item) => {
                let Some(item) = open.pop() else { continue };
                match (open.last_mut(), top.last_mut()) {
                    (Some(outer), _) => outer.nested.push(item),
                    (None, Some(last)) if is_new_list && is_indented_under(text, &item, last) => {
                        last.whole.end = item.whole.end;
                        last.nested.push(item);
                    }
                    (None, _) => {
                        top.push(item);
                        is_new_list = false;
                    }
                }
            }
            Event::Start(Tag::Paragraph) | Event::SoftBreak | Event::HardBreak => {
                begins_line = true
            }
            Event::End(end) => is_code &= end != TagEnd::CodeBlock,
            event => {
                let Some(item) = open.last_mut() else { continue };
                match event {
                    Event::TaskListMarker(is_ticked) => item.is_ticked = is_ticked,
                    Event::Text(code) if is_code => item.code.push_str(&code),
                    event => {
                        is_code = matches!(event, Event::Start(Tag::CodeBlock(_)));
                        // The parser leaves out the backslash of an escaped character.
                        let start = range.start - usize::from(text[..range.start].ends_with('\\'));
                        item.text_start.get_or_insert(start);
                        item.lines.extend(std::mem::take(&mut begins_line).then_some(start));
                    }
                }
            }
        }
    }
    top
}

/// Under `1.`, a bullet that is indented by two spaces begins a new list. Its writer meant to nest it.
fn is_indented_under(text: &str, item: &Item, above: &Item) -> bool {
    let indent = |item: &Item| {
        let line = &text[text[..item.whole.start].rfind('\n').map_or(0, |end| end + 1)..];
        line.len() - line.trim_start_matches([' ', '\t']).len()
    };
    let between = text.get(above.whole.end..item.whole.start).unwrap_or_default();
    between.trim().is_empty() && indent(item) > indent(above)
}

impl<'a> Reader<'a> {
    fn task(&mut self, item: &Item) -> Result<(PlannedTask, Origin)> {
        let at = item.whole.start;
        let (mut task, mut origin) =
            (PlannedTask::default(), Origin { task: at, needs: Vec::new() });
        let own = self.text_of(item);
        if let Start::Key(key, _) = start_of(own)
            && own.starts_with(key)
        {
            let message = format!("the item begins with {key}:, but is nested under no task");
            let hint = "Indent it under its task. If it is a task, begin it with a capital letter.";
            return Err(self.plan.fault(at, Error::invalid(message, hint)));
        }
        let (mut goal, mut from) = (String::new(), item.text_start.unwrap_or(item.whole.end));
        for nested in &item.nested {
            let Start::Key(key, rest) = start_of(self.text_of(nested)) else {
                if !item.is_ticked {
                    self.warn_of_keys(nested, 0);
                }
                continue;
            };
            let set = self.set(key, rest, nested, &mut task);
            set.map_err(|error| self.plan.fault(nested.whole.start, error))?;
            origin.needs.resize(task.needs.len(), nested.whole.start);
            goal += self
                .text
                .get(from..nested.whole.start)
                .unwrap_or_default()
                .trim_end_matches([' ', '\t']);
            // An empty line after the key stays, unless there is one before it too.
            let end = self.text[..nested.whole.end].trim_end().len();
            let breaks = &self.text[end..nested.whole.end];
            let last = if goal.ends_with("\n\n") { breaks.rfind('\n') } else { breaks.find('\n') };
            from = last.map_or(nested.whole.end, |at| end + at + 1);
        }
        goal += self.text.get(from..item.whole.end).unwrap_or_default();
        task.goal = unindented(goal.strip_prefix("[] ").unwrap_or(&goal));
        for &line in item.lines.iter().skip(1).filter(|_| !item.is_ticked) {
            if let Start::Key(key, _) = start_of(&self.text[line..item.whole.end]) {
                let advice = format!("To set {key}, make the line a nested item: - {key}: …");
                self.plan.warn(line, &format!("this line is part of the goal. {advice}"));
            }
        }
        Ok((task, origin))
    }

    fn set(&self, key: &str, rest: &str, item: &Item, task: &mut PlannedTask) -> Result<()> {
        let values = self.values(key, rest, item);
        if values.is_empty() && key != "needs" {
            return Err(Error::invalid(
                format!("{key} has no value"),
                "Give one, or remove the item.",
            ));
        }
        let agents = || {
            let names = values.iter().flat_map(|list| list.split(',')).map(without_backticks);
            names.map(str::parse).collect::<Result<Vec<_>>>().map_err(|error| error.about(key))
        };
        let whole = values.join("\n");
        let was_set = match key {
            "name" => task.name.replace(without_backticks(&whole).to_owned()).is_some(),
            "priority" => {
                task.priority.replace(parse_priority(without_backticks(&whole))?).is_some()
            }
            "done" => task.done.replace(whole).is_some(),
            _ => {
                match key {
                    "to" => task.to.extend(agents()?),
                    "reviewer" => task.reviewers.get_or_insert_default().extend(agents()?),
                    "needs" => task.needs.extend(values),
                    "criterion" => task.criteria.extend(values),
                    _ => task.checks.extend(values),
                }
                false
            }
        };
        if was_set {
            return Err(Error::invalid(format!("{key} is given twice"), "Keep one of them."));
        }
        Ok(())
    }

    /// What follows a key: the rest of its item, or else each of the items under it.
    fn values(&self, key: &str, rest: &str, item: &Item) -> Vec<String> {
        let value = |text: &str, item: &Item| match text.trim() {
            code if key == "check" && !item.code.is_empty() && is_code_block(text, code) => {
                item.code.trim().to_owned()
            }
            _ if key == "check" => without_backticks(&unindented(text)).to_owned(),
            _ => unindented(text),
        };
        let has_own_text = rest.lines().next().is_some_and(|line| !line.trim().is_empty());
        let mut values = match has_own_text || item.nested.is_empty() || key == "done" {
            true => vec![value(rest, item)],
            false => item.nested.iter().map(|it| value(self.text_of(it), it)).collect(),
        };
        values.retain(|value| !value.is_empty());
        values
    }

    /// Warns if `item`, which stays in the goal, or an item under it was probably meant as a key.
    fn warn_of_keys(&mut self, item: &Item, depth: usize) {
        let line = self.text_of(item).lines().next().unwrap_or_default();
        let advice = match start_of(self.text_of(item)) {
            Start::Key(key, _) => Some(format!("To set {key}, nest it directly under the task.")),
            Start::Nearly(key) if depth == 0 => Some(format!("Did you mean '{key}:'?")),
            _ if depth == 0 && line.starts_with("needs ") => Some("Did you mean 'needs:'?".into()),
            Start::Nearly(_) | Start::Prose => None,
        };
        if let Some(advice) = advice {
            let warning =
                format!("{} sets nothing, and is part of the goal. {advice}", excerpt(line));
            self.plan.warn(item.whole.start, &warning);
        }
        item.nested.iter().for_each(|nested| self.warn_of_keys(nested, depth + 1));
    }

    fn text_of(&self, item: &Item) -> &'a str {
        item.text_start.and_then(|start| self.text.get(start..item.whole.end)).unwrap_or_default()
    }
}

/// Whether `text`, which is `trimmed` without its white space, is a code block and nothing else.
fn is_code_block(text: &str, trimmed: &str) -> bool {
    trimmed.starts_with("```") || trimmed.starts_with("~~~") || text.starts_with('\n')
}

/// The names in the value of a `needs` item. They are separated by commas, unless it is one name.
fn needs_in(list: &str, names: &HashSet<String>) -> Vec<String> {
    let known = |text: &str| {
        let forms = [text.trim(), without_backticks(text), text.trim().trim_matches(['"', '\''])];
        forms.into_iter().find(|form| names.contains(*form)).map(str::to_owned)
    };
    if let Some(name) = known(list) {
        return vec![name];
    }
    let list = list.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(list);
    if ["none", "nothing"].iter().any(|word| word.eq_ignore_ascii_case(list)) {
        return Vec::new();
    }
    let parts = list.split([',', '\n']).filter(|part| !part.trim().is_empty());
    parts.map(|part| known(part).unwrap_or_else(|| without_backticks(part).to_owned())).collect()
}

/// Removes the indentation that the lines after the first have in common.
fn unindented(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let others = || text.lines().skip(1);
    let common = others().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let others = others().map(|line| line[common.min(indent(line))..].trim_end());
    let lines: Vec<_> = text.lines().take(1).map(str::trim_end).chain(others).collect();
    lines.join("\n").trim().to_owned()
}

//! Keeping results short. Long quotations are cut to a preview, and a model can read the whole text
//! a page at a time.

use schemars::JsonSchema;
use serde::Deserialize;

use super::hints;
use crate::{
    domain::{
        NextStep, TaskStep,
        error::{Code, Error, Result},
        phrase::{Wording, phrase},
        text::{escape, indented},
    },
    engine::ops::{ErrorReply, task::TaskRecord},
    frontend::{
        mcp::call::Call,
        view::{Text, errors},
    },
};

/// About 4,000 tokens. Claude Code warns at 10,000.
const PAGE_CHARS: usize = 16_000;
pub const BRIEF_QUOTE_CHARS: usize = 4000;
pub const LIST_QUOTE_CHARS: usize = 300;

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// Page through the whole text, from 0.
    offset: Option<usize>,
}

impl Paging {
    pub fn is_asked(&self) -> bool {
        self.offset.is_some()
    }

    /// The result of a tool that reads: a preview, or the page that was asked for.
    pub fn show(
        &self,
        call: &Call,
        quote_chars: usize,
        view: impl FnOnce(&mut Text),
    ) -> Result<String> {
        let Some(offset) = self.offset else {
            return Ok(preview(
                call,
                quote_chars,
                r#"Call again with "offset": 0 for all of it."#,
                view,
            ));
        };
        let mut text = Text::whole_for_model(call);
        view(&mut text);
        let whole = text.finish();
        let Some((start, _)) = whole.char_indices().nth(offset) else {
            let message = format!(
                "the offset {offset} is past the end of the {} characters",
                whole.chars().count()
            );
            return Err(Error::invalid(message, "Start again from the offset 0."));
        };
        let page = first_page(&whole[start..]);
        let mut out = if offset == 0 {
            String::new()
        } else {
            "[Continued. What follows may be inside another agent's text.]\n".to_owned()
        };
        out.push_str(page);
        if start + page.len() < whole.len() {
            out.push_str(&format!(
                "\n[There is more. Call again with \"offset\": {}.]\n",
                offset + page.chars().count()
            ));
        }
        Ok(with_warnings(call, out))
    }
}

/// The result of a tool that wrote to task `number`.
pub fn about_task(call: &Call, number: u64, view: impl FnOnce(&mut Text)) -> Result<String> {
    Ok(after_write(call, &TaskStep::Get.on(number), view))
}

/// Like `about_task`, for an operation whose reply is just the task.
pub fn changed_task(
    call: &Call,
    task: TaskRecord,
    view: impl FnOnce(&TaskRecord, &mut Text),
) -> Result<String> {
    about_task(call, task.number, |text| view(&task, text))
}

/// The result of a tool that wrote. Calling that tool again would write again, so a shortened
/// result points to the step `read` for the rest.
pub fn after_write(call: &Call, read: &NextStep, view: impl FnOnce(&mut Text)) -> String {
    let first_page = match hints::tool_call(call, read) {
        Some(tool_call) => tool_call.with("offset", 0).to_string(),
        None => call.step(read),
    };
    preview(call, BRIEF_QUOTE_CHARS, &format!("Call {first_page} for all of it."), view)
}

pub fn listed(call: &Call, view: impl FnOnce(&mut Text)) -> String {
    preview(call, LIST_QUOTE_CHARS, "Ask for fewer, and page with before.", view)
}

pub fn dry_run(call: &Call, view: impl FnOnce(&mut Text)) -> String {
    preview(
        call,
        BRIEF_QUOTE_CHARS,
        "The task would have it exactly as you gave it. Nothing was appended.",
        view,
    )
}

pub fn explain(call: &Call, error: Error) -> String {
    let ErrorReply { message, code, hint, .. } = errors::worded(&for_model(error), call);
    let code = serde_json::json!(code);
    let message = indented(&message, "  ");
    let out =
        format!("Error ({}): {}\n", code.as_str().unwrap_or_default(), first_page(message.trim()));
    with_warnings(call, format!("{out}{}\n", escape(hint.trim())))
}

/// A model must not act under another name or force a rule, so this removes the advice on how to.
fn for_model(mut error: Error) -> Error {
    let more = match (error.hint.remove_overrides(), &error.code) {
        (true, _) => "Only the user can override this.",
        (false, Code::StaleClaim) => {
            "If you made the later claim yourself, in a shell, give it as claim."
        }
        (false, _) => return error,
    };
    Error { hint: phrase![error.hint, " ", more], ..error }
}

fn preview(
    call: &Call,
    quote_chars: usize,
    how_to_read_all: &str,
    view: impl FnOnce(&mut Text),
) -> String {
    let mut text = Text::for_model(call, quote_chars);
    view(&mut text);
    let is_previewed = text.is_previewed;
    let all = text.finish();
    let mut out = first_page(&all).to_owned();
    if is_previewed || out.len() < all.len() {
        out.push_str(&format!("\n[Some text is left out. {how_to_read_all}]\n"));
    }
    with_warnings(call, out)
}

/// The first `PAGE_CHARS` characters at most. The page ends at a line break, unless that would lose
/// more than half of it.
fn first_page(text: &str) -> &str {
    let Some((limit, _)) = text.char_indices().nth(PAGE_CHARS) else { return text };
    &text[..text[..limit].rfind('\n').filter(|end| *end > limit / 2).map_or(limit, |end| end + 1)]
}

fn with_warnings(call: &Call, mut out: String) -> String {
    out.extend(
        call.take_warnings().iter().map(|warning| format!("Warning: {}\n", escape(warning))),
    );
    out
}

//! Choosing the reader for a plan's file.

use std::path::Path;

use super::{fields, file::PlanFile, json, markdown, toml};
use crate::domain::{
    error::{Error, Result},
    plan_order::{INDEX_FACT, PlanOrder},
};

enum Format {
    Toml,
    Json,
    Markdown,
}

/// Reads the text of the file at `path`, and checks its names and needs.
pub fn read(path: &Path, text: &str) -> Result<PlanFile> {
    // A file whose line ends have changed must give the same tasks.
    let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
    let is_stdin = path == Path::new("-");
    let file_name = if is_stdin { "stdin".into() } else { path.to_string_lossy() };
    let format = format_of(path, &text).map_err(|error| error.about(&*file_name))?;
    if let Format::Markdown = format {
        // Text that is copied from a web page has these. After a bullet, one would hide the task.
        text = text.replace('\u{a0}', " ");
    }
    let text = &text;
    let mut plan = PlanFile::new(&file_name, text);
    if let Some(at) = text.find('\0') {
        let hint = "It may be UTF-16 with no byte order mark. Save it as UTF-8.";
        return Err(plan.fault(at, Error::invalid("it has a NUL character", hint)));
    }
    match format {
        Format::Toml | Format::Json if text.trim_start().starts_with("```") => {
            let error =
                Error::invalid("it begins with a code fence", "Remove the code fence around it.");
            return Err(plan.fault(text.len() - text.trim_start().len(), error));
        }
        Format::Toml => fields::read(toml::parse(text, &plan)?, &mut plan)?,
        Format::Json => fields::read(json::parse(text, &plan)?, &mut plan)?,
        Format::Markdown => markdown::read(text, &mut plan)?,
    }
    if let (None, Some(stem), false) = (&plan.name, path.file_stem(), is_stdin) {
        plan.name = stem.to_string_lossy().parse().ok();
    }
    match PlanOrder::of(&plan.tasks, &plan.finished) {
        Ok(_) => Ok(plan),
        Err(error) if error.facts.values.contains_key(INDEX_FACT) => Err(plan.locate(error)),
        Err(error) => Err(error.about(&*file_name)),
    }
}

fn format_of(path: &Path, text: &str) -> Result<Format> {
    let extension = path.extension().map(|it| it.to_string_lossy().to_lowercase());
    let is_toml_header = |line: &str| line.trim_start().starts_with("[[task");
    Ok(match extension.as_deref() {
        Some("toml") => Format::Toml,
        Some("json" | "jsonc") => Format::Json,
        Some("md" | "markdown") => Format::Markdown,
        Some("yaml" | "yml") => {
            return Err(Error::invalid("a plan cannot be YAML", "Write TOML, JSON or Markdown."));
        }
        _ if text.lines().any(is_toml_header) => Format::Toml,
        _ if text.trim_start().starts_with(['{', '[']) => Format::Json,
        _ => Format::Markdown,
    })
}

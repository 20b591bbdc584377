//! Turning a proof folder into a verdict on a delivered task.

use std::path::{Path, PathBuf};

use super::{
    document::{Document, EVIDENCE, Form, VERDICT},
    folder::Folder,
};
use crate::{
    domain::{
        Agent, Content, NextStep,
        error::{Code, Error, Result},
        limits,
        phrase::phrase,
    },
    engine::ops::task::{Attachment, TaskRecord, Verdict},
};

impl Folder {
    /// Builds a verdict from the folder's findings and files. The findings come from
    /// `evidence.json` if `writer` holds the task, and otherwise from `verdict.json`. The caller
    /// must fill in the verdict's task and delivery.
    pub fn as_verdict(
        &self,
        task: &TaskRecord,
        writer: &Agent,
        read_file: impl Fn(&Path) -> Result<Content>,
        warn: impl Fn(&str),
    ) -> Result<Verdict> {
        let form = if task.holder.as_ref() == Some(writer) { &EVIDENCE } else { &VERDICT };
        let mut findings = self.well_formed(form)?.findings();
        if task.criteria.is_empty() {
            warn("the task has no criteria, so only the files are attached");
            findings.clear();
        }
        let files = self.files()?;
        limits::check_count("files", files.len(), limits::LIST_ITEMS)?;
        let attach = |file: &PathBuf| {
            Ok(Attachment {
                kind: None,
                name: file.to_string_lossy().parse().ok(),
                content: read_file(&self.dir.join(file))?,
            })
        };
        Ok(Verdict {
            findings,
            note: Some(format!("From {} in the proof folder {}.", form.file, self.id)),
            attachments: files.iter().map(attach).collect::<Result<_>>()?,
            ..Verdict::default()
        })
    }

    fn well_formed(&self, form: &'static Form) -> Result<Document> {
        let unusable = |code, problem: String| {
            let validate = NextStep::ValidateProof { id: self.id.clone() };
            Error::new(
                code,
                format!("{}: {problem}", self.dir.display()),
                phrase!["Correct it, and check with ", validate, "."],
            )
        };
        let document = Document::read(&self.dir, form)
            .ok_or_else(|| unusable(Code::NotFound, format!("there is no {}", form.file)))?
            .map_err(|cause| unusable(Code::InvalidInput, format!("{}: {cause}", form.file)))?;
        let errors = document.format_errors(&self.id);
        if !errors.is_empty() {
            return Err(unusable(Code::InvalidInput, errors.join("; ")));
        }
        Ok(document)
    }
}

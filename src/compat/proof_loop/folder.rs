//! Finding a proof folder, and reporting on its files.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::document::{Document, EVIDENCE, VERDICT};
use crate::{
    domain::{
        error::{Error, Result},
        excerpt,
    },
    system::RealPath,
};

pub(super) const REQUIRED_FILES: [&str; 10] = [
    "spec.md",
    "evidence.md",
    "evidence.json",
    "verdict.json",
    "problems.md",
    "raw/build.txt",
    "raw/test-unit.txt",
    "raw/test-integration.txt",
    "raw/lint.txt",
    "raw/screenshot-1.png",
];
pub(super) const IN_PROGRESS_FILE: &str = ".init-in-progress";

pub struct Folder {
    pub(super) root: PathBuf,
    pub id: String,
    pub dir: PathBuf,
}

/// A reply about a folder: the fields that every such reply starts with, followed by those of
/// `more`.
#[derive(Serialize)]
pub struct FolderReply<T> {
    repo_root: String,
    task_id: String,
    task_dir: String,
    init_in_progress: bool,
    #[serde(flatten)]
    pub more: T,
}

#[derive(Serialize)]
pub struct Validity {
    pub valid: bool,
    pub missing_files: Vec<String>,
    pub errors: Vec<String>,
}

impl Folder {
    /// The folder with this id in the git checkout that contains `start`. Outside a checkout, it is
    /// under `start` itself.
    pub fn find(start: &Path, id: &str) -> Result<Self> {
        let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if !plain || id.is_empty() || id == "." || id.contains("..") {
            let hint = "Use ASCII letters, digits, '.', '_' and '-', with no '..'.";
            return Err(Error::invalid(
                format!("--task-id: {} is not a folder's id", excerpt(id)),
                hint,
            ));
        }
        let start = start
            .real_path()
            .map_err(|cause| Error::io(format!("use --repo-root {}", start.display()), &cause))?;
        let root =
            start.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(&start).to_owned();
        Ok(Self { dir: root.join(".agent").join("tasks").join(id), root, id: id.to_owned() })
    }

    pub fn status(&self) -> FolderReply<Value> {
        let present: Map<_, _> = REQUIRED_FILES
            .iter()
            .map(|name| (name.to_string(), self.dir.join(name).is_file().into()))
            .collect();
        let [evidence, verdict] = [&EVIDENCE, &VERDICT].map(|form| Document::read(&self.dir, form));
        let overall = |document: &Option<Result<Document, String>>| match document {
            None => Value::Null,
            Some(Ok(document)) => document.overall(),
            Some(Err(cause)) => format!("PARSE_ERROR: {cause}").into(),
        };
        self.reply(json!({
            "exists": self.dir.is_dir(),
            "required_files_present": present,
            "evidence_overall_status": overall(&evidence),
            "verdict_overall_status": overall(&verdict),
            "non_pass_criteria": verdict.iter().flatten().flat_map(Document::non_pass).collect::<Vec<_>>(),
        }))
    }

    /// Checks that the files exist and are well formed. `strict` also requires every criterion to
    /// pass.
    pub fn validate(&self, strict: bool) -> FolderReply<Validity> {
        let missing =
            REQUIRED_FILES.iter().map(|name| self.dir.join(name)).filter(|path| !path.is_file());
        let missing_files: Vec<_> = missing.map(|path| path.display().to_string()).collect();
        let (mut errors, mut documents) = (Vec::new(), Vec::new());
        if !self.dir.is_dir() {
            errors.push(format!(
                "{} does not exist; make it with: batonlog proof init --task-id {}",
                self.dir.display(),
                self.id
            ));
        } else if self.dir.join(IN_PROGRESS_FILE).exists() {
            errors.push("init has not finished; wait for it, or run it again".to_owned());
        }
        for form in [&EVIDENCE, &VERDICT] {
            match Document::read(&self.dir, form) {
                Some(Ok(document)) => documents.push(document),
                Some(Err(cause)) => errors.push(format!("{}: {cause}", form.file)),
                None => {}
            }
        }
        errors.extend(documents.iter().flat_map(|document| document.format_errors(&self.id)));
        if strict && let [evidence, verdict] = &documents[..] {
            errors.extend([evidence, verdict].into_iter().flat_map(Document::proof_errors));
            if evidence.ids() != verdict.ids() {
                errors.push(
                    "evidence.json and verdict.json do not have the same criteria".to_owned(),
                );
            }
        }
        self.reply(Validity {
            valid: missing_files.is_empty() && errors.is_empty(),
            missing_files,
            errors,
        })
    }

    /// The folder's regular files, as relative paths. Symbolic links are skipped, since one could
    /// lead to any file.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let (mut files, mut todo) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(inner) = todo.pop() {
            let unreadable =
                |cause| Error::io(format!("read {}", self.dir.join(&inner).display()), &cause);
            for entry in fs::read_dir(self.dir.join(&inner)).map_err(unreadable)? {
                let (name, kind) = entry
                    .and_then(|entry| Ok((entry.file_name(), entry.file_type()?)))
                    .map_err(unreadable)?;
                if kind.is_dir() {
                    todo.push(inner.join(&name));
                } else if kind.is_file() {
                    files.push(inner.join(&name));
                }
            }
        }
        files.sort();
        Ok(files)
    }

    pub(super) fn reply<T>(&self, more: T) -> FolderReply<T> {
        FolderReply {
            repo_root: self.root.display().to_string(),
            task_id: self.id.clone(),
            task_dir: self.dir.display().to_string(),
            init_in_progress: self.dir.join(IN_PROGRESS_FILE).exists(),
            more,
        }
    }
}

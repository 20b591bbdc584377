//! Filling a proof folder with placeholders.

use std::{
    fs,
    io::{self, Write},
};

use serde_json::{Value, json};

use super::folder::{Folder, FolderReply, IN_PROGRESS_FILE, REQUIRED_FILES};
use crate::domain::error::{Error, Result};

/// One white pixel.
const PNG: &[u8] =
    b"\x89\x50\x4e\x47\x0d\x0a\x1a\x0a\x00\x00\x00\x0d\x49\x48\x44\x52\x00\x00\x00\x01\x00\x00\
    \x00\x01\x08\x00\x00\x00\x00\x3a\x7e\x9b\x55\x00\x00\x00\x0a\x49\x44\x41\x54\x78\x9c\x63\
    \xf8\x0f\x00\x01\x01\x01\x00\xb1\x38\xf6\x14\x00\x00\x00\x00\x49\x45\x4e\x44\xae\x42\x60\
    \x82";
const CRITERION: &str = "State one thing that must be true when the work is done.";

impl Folder {
    /// Creates the files that are missing. With `force`, it also replaces those that exist.
    pub fn init(&self, task_text: Option<&str>, force: bool) -> Result<FolderReply<Value>> {
        let mut created = Vec::new();
        let mut fill = || {
            // A repository can contain symbolic links, which could redirect these writes anywhere.
            let raw = self.dir.join("raw");
            if raw.ancestors().take_while(|dir| *dir != self.root).any(|dir| dir.is_symlink()) {
                return Err(io::Error::other("it or a folder above it is a symbolic link"));
            }
            fs::create_dir_all(raw)?;
            self.put(IN_PROGRESS_FILE, b"", true)?;
            for name in REQUIRED_FILES {
                if self.put(name, &self.placeholder(name, task_text), force)? {
                    created.push(self.dir.join(name).display().to_string());
                }
            }
            fs::remove_file(self.dir.join(IN_PROGRESS_FILE))
        };
        fill().map_err(|cause| Error::io(format!("fill {}", self.dir.display()), &cause))?;
        Ok(self.reply(json!({"created_files": created})))
    }

    /// Writes a new file, never through a symbolic link. Returns false if the file exists and
    /// `replace` is not set.
    fn put(&self, name: &str, content: &[u8], replace: bool) -> io::Result<bool> {
        let path = self.dir.join(name);
        if replace && path.symlink_metadata().is_ok() {
            fs::remove_file(&path)?;
        }
        match fs::File::create_new(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            file => file?.write_all(content).map(|()| true),
        }
    }

    fn placeholder(&self, name: &str, task_text: Option<&str>) -> Vec<u8> {
        let (id, task) = (&self.id, task_text.unwrap_or("Say what is to be done."));
        let document = |value: Value| format!("{value:#}\n");
        let text = match name {
            "spec.md" => format!(
                "# {id}\n\n## Task\n\n{task}\n\n## Acceptance criteria\n\n- AC1: {CRITERION}\n"
            ),
            "evidence.md" => format!(
                "# Evidence for {id}\n\n## AC1: UNKNOWN\n\nSay what shows that it is met.\n"
            ),
            "problems.md" => format!(
                "# Problems with {id}\n\nFor each criterion that does not pass, say what is wrong.\n"
            ),
            "evidence.json" => document(json!({
                "task_id": id,
                "overall_status": "UNKNOWN",
                "acceptance_criteria": [{"id": "AC1", "text": CRITERION, "status": "UNKNOWN", "proof": [], "gaps": []}],
                "changed_files": [],
                "commands_for_fresh_verifier": [],
                "known_gaps": [],
            })),
            "verdict.json" => document(json!({
                "task_id": id,
                "overall_verdict": "UNKNOWN",
                "criteria": [{"id": "AC1", "status": "UNKNOWN", "reason": "Nobody has judged it yet."}],
                "commands_run": [],
                "artifacts_used": [],
            })),
            _ if name.ends_with(".png") => return PNG.to_vec(),
            _ => String::new(),
        };
        text.into_bytes()
    }
}

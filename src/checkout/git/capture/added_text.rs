//! Reading the lines that a patch adds.

use crate::checkout::git::patch_syntax::{Hunk, unquoted};

/// What a patch adds to one file.
#[derive(Default)]
pub struct AddedText {
    pub path: Vec<u8>,
    /// The file's old path, if the patch renames it.
    pub renamed_from: Option<Vec<u8>>,
    /// The added lines, with invalid UTF-8 replaced.
    pub text: String,
    /// For each run of added lines, where it begins in `text`, and its line number in the new file.
    runs: Vec<(usize, usize)>,
}

impl AddedText {
    /// Each file to which `patch` adds text. One in git's binary form has none.
    pub fn of(patch: &[u8]) -> Vec<Self> {
        let (mut files, mut renamed_from, mut hunk) = (Vec::<Self>::new(), None, Hunk::default());
        let mut is_in_run = false;
        for line in patch.split_inclusive(|byte| *byte == b'\n') {
            let was_in_run = std::mem::take(&mut is_in_run);
            if let (true, Some(file)) = (hunk.has_lines_left(), files.last_mut()) {
                if let Some(added) = line.strip_prefix(b"+") {
                    file.runs.extend((!was_in_run).then_some((file.text.len(), hunk.next_number)));
                    file.text.push_str(&String::from_utf8_lossy(added));
                    is_in_run = true;
                }
                hunk.count(line[0]);
            } else if line.starts_with(b"diff --git ") {
                renamed_from = None;
            } else if let Some(name) = line.strip_prefix(b"rename from ") {
                renamed_from = Some(unquoted(name));
            } else if let Some(name) = line.strip_prefix(b"+++ ") {
                let path =
                    unquoted(name).splitn(2, |byte| *byte == b'/').last().map(<[u8]>::to_vec);
                let (path, renamed_from) = (path.unwrap_or_default(), renamed_from.take());
                files.push(Self { path, renamed_from, ..Self::default() });
            } else if let Some(header) = line.strip_prefix(b"@@ -") {
                hunk = Hunk::parse(&String::from_utf8_lossy(header)).unwrap_or_default();
            }
        }
        files.retain(|file| !file.text.is_empty());
        files
    }

    pub fn is_binary(&self) -> bool {
        self.text.contains('\0')
    }

    /// The line number, in the new file, of the byte at `at` in `text`.
    pub fn line_number(&self, at: usize) -> usize {
        let (start, number) = self.runs[self.runs.partition_point(|(start, _)| *start <= at) - 1];
        number + self.text[start..at].matches('\n').count()
    }
}

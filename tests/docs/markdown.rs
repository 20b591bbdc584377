//! The pages of the docs, split into prose and fenced blocks.

use std::{fs, path::Path};

pub const SOURCE: &str = env!("CARGO_MANIFEST_DIR");

pub struct Page {
    /// Relative to the repository's root.
    pub path: String,
    /// Each fenced block's language and text.
    pub blocks: Vec<(String, String)>,
    prose: String,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let (mut pages, mut todo) =
            (vec![Self::read("README.md")], vec!["docs".to_owned(), "protocol".to_owned()]);
        while let Some(dir) = todo.pop() {
            for entry in fs::read_dir(Path::new(SOURCE).join(&dir)).unwrap().map(Result::unwrap) {
                let path = format!("{dir}/{}", entry.file_name().display());
                if entry.path().is_dir() {
                    todo.push(path);
                } else if path.ends_with(".md") {
                    pages.push(Self::read(&path));
                }
            }
        }
        pages
    }

    pub fn read(path: &str) -> Self {
        Self::parse(path, &fs::read_to_string(Path::new(SOURCE).join(path)).expect(path))
    }

    pub fn parse(path: &str, text: &str) -> Self {
        let (mut blocks, mut prose, mut open) = (Vec::new(), String::new(), None);
        for line in text.split_inclusive('\n') {
            match (line.trim().strip_prefix("```"), &mut open) {
                (Some(language), None) => open = Some((language.to_owned(), String::new())),
                (Some(_), Some(_)) => blocks.extend(open.take()),
                (None, Some((_, block))) => block.push_str(line),
                (None, None) => prose.push_str(line),
            }
        }
        assert!(open.is_none(), "{path} leaves a block open");
        Self { path: path.to_owned(), blocks, prose }
    }

    /// The commands of its `sh` blocks, each with its continuation lines and its line feed.
    pub fn commands(&self) -> Vec<String> {
        let (mut commands, mut command) = (Vec::new(), String::new());
        let blocks = self.blocks.iter().filter(|(language, _)| language == "sh");
        for line in blocks.flat_map(|(_, text)| text.split_inclusive('\n')) {
            if command.is_empty() && (line.trim().is_empty() || line.trim().starts_with('#')) {
                continue;
            }
            command.push_str(line);
            if !line.trim_end().ends_with(['\\', '|']) {
                commands.push(std::mem::take(&mut command));
            }
        }
        commands
    }

    /// What is between backticks, in sentences and in tables.
    pub fn quoted(&self) -> impl Iterator<Item = &str> {
        self.prose.split("\n\n").flat_map(|paragraph| paragraph.split('`').skip(1).step_by(2))
    }

    /// The targets of its links and pictures.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        let unquoted = self.prose.split("\n\n").flat_map(|text| text.split('`').step_by(2));
        unquoted.flat_map(|text| text.split("](").skip(1)).filter_map(|rest| rest.split(')').next())
    }

    /// Whether a heading has this anchor, as GitHub makes them.
    pub fn has_anchor(&self, anchor: &str) -> bool {
        self.prose.lines().filter(|line| line.starts_with('#')).any(|line| {
            let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            title.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).eq(anchor.chars())
        })
    }
}

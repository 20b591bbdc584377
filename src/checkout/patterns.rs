//! Patterns for the paths of a checkout, as the project file has them.

use std::path::Path;

use glob::{MatchOptions, Pattern};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::excerpt;

const OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Patterns(Vec<PathPattern>);

/// As in .gitignore: a name matches in any directory, and a path with a slash matches from the top.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
struct PathPattern {
    glob: Pattern,
    is_from_top: bool,
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, path: &Path) -> bool {
        self.matches_with(path, OPTIONS)
    }

    /// Like `covers`, as a file system that ignores case would see it.
    pub fn covers_in_any_case(&self, path: &Path) -> bool {
        let options = MatchOptions { case_sensitive: false, ..OPTIONS };
        path.ancestors().any(|path| path != "" && self.matches_with(path, options))
    }

    fn matches_with(&self, path: &Path, options: MatchOptions) -> bool {
        self.0.iter().any(|PathPattern { glob, is_from_top }| {
            let part = if *is_from_top { Some(path.as_os_str()) } else { path.file_name() };
            part.is_some_and(|part| glob.matches_path_with(part.as_ref(), options))
        })
    }

    /// Whether `path`, or a directory above it, matches.
    pub fn covers(&self, path: &Path) -> bool {
        !self.is_empty() && path.ancestors().any(|path| path != "" && self.matches(path))
    }

    /// Whether a pattern may name a path inside a directory that git does not track.
    pub fn has_paths(&self) -> bool {
        self.0.iter().any(|pattern| pattern.glob.as_str().contains('/'))
    }

    /// Like `covers`, but a bare name counts only at the top. Further down, it may be that of source code.
    pub fn covers_from_top(&self, path: &Path) -> bool {
        let matches =
            |path: &Path| self.0.iter().any(|it| it.glob.matches_path_with(path, OPTIONS));
        !self.is_empty() && path.ancestors().any(|path| path != "" && matches(path))
    }
}

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = text.trim_end_matches('/');
        let (is_from_top, path) =
            (path.contains('/'), path.trim_start_matches("./").trim_start_matches('/'));
        let is_outside = path.split('/').any(|name| ["", ".", "..", "~", ".git"].contains(&name));
        if is_outside || path.starts_with('!') || path.contains('\\') {
            let form = "a name or a path inside the checkout, with / between its parts";
            return Err(format!("{} is not {form}", excerpt(&text)));
        }
        let glob = Pattern::new(path)
            .map_err(|cause| format!("{} is not a valid pattern: {}", excerpt(&text), cause.msg))?;
        Ok(Self { glob, is_from_top })
    }
}

impl From<PathPattern> for String {
    fn from(PathPattern { glob, is_from_top }: PathPattern) -> Self {
        format!("{}{glob}", if is_from_top { "/" } else { "" })
    }
}

//! The paths that no delivery may change unless a person lets it through.

use std::path::{Component, Path, PathBuf};

use super::{file::FILE_NAME, reading::Project};
use crate::checkout::{
    git::{Change, Repo, paths::path_of},
    patterns::Patterns,
};

pub struct Protected<'a> {
    patterns: &'a Patterns,
    /// The files that steer batonlog, or that it runs outside the sandbox. They are in lower case,
    /// because some file systems ignore case.
    files: Vec<PathBuf>,
}

impl<'a> Protected<'a> {
    pub fn of(project: &'a Project, repo: &Repo) -> Self {
        let (settings, top) = (&project.settings, repo.origin().checkout);
        let notify = settings.land.notify.iter().flat_map(|script| {
            let words = script.0.split(|it: char| it.is_whitespace() || "'\";&|<>()`".contains(it));
            words.map(str::to_owned).chain(shlex::split(&script.0).unwrap_or_default())
        });
        let words: Vec<_> =
            notify.chain(settings.agents.iter().flat_map(|it| it.args.clone())).collect();
        // An option may have its file after an equals sign.
        let words =
            words.iter().flat_map(|word| [&**word, word.split_once('=').unwrap_or_default().1]);
        let named = words.chain([FILE_NAME, ".worktreeinclude"]).map(Path::new);
        let named = named.flat_map(|path| [top.join(path), project.resolve(path)]);
        let mut files = Vec::new();
        for path in named.chain(project.file.iter().map(|file| file.path.clone())) {
            // A link is protected, and so is the file that it leads to.
            let both = path.canonicalize().ok().into_iter().chain([without_dots(&path)]);
            files.extend(
                both.filter(|it| !it.is_dir())
                    .filter_map(|it| Some(folded(it.strip_prefix(&top).ok()?))),
            );
        }
        Self { patterns: &settings.land.protected, files }
    }

    /// The protected paths among `changes`.
    pub fn touched_by(&self, changes: &[Change]) -> Vec<String> {
        let is_protected = |path: &PathBuf| {
            // A link or a file in place of a directory changes what every path through it names.
            let folded = folded(path);
            self.patterns.covers(path) || self.files.iter().any(|file| file.starts_with(&folded))
        };
        let paths = changes.iter().map(|change| path_of(&change.path));
        paths.filter(is_protected).map(|path| path.display().to_string()).collect()
    }
}

fn folded(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}

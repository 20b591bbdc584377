//! The paths that no delivery may change unless a person lets it through.

use std::path::{Component, Path, PathBuf};

use super::{file::FILE_NAME, reading::Project};
use crate::{
    checkout::{
        git::{Change, Repo, paths::path_of},
        patterns::Patterns,
    },
    system::RealPath,
};

pub struct Protected<'a> {
    patterns: &'a Patterns,
    /// What steers batonlog or is run outside the sandbox, and whether that is a directory. It is in lower case,
    /// because some file systems ignore case.
    files: Vec<(PathBuf, bool)>,
}

impl<'a> Protected<'a> {
    pub fn of(project: &'a Project, repo: &Repo) -> Self {
        let (settings, top) = (&project.settings, repo.origin().checkout);
        let notify = settings.land.notify.iter().flat_map(|script| {
            let words = script.0.split(|it: char| it.is_whitespace() || "'\";&|<>()`".contains(it));
            words.map(str::to_owned).chain(shlex::split(&script.0).unwrap_or_default())
        });
        let args = settings.agents.iter().flat_map(|agent| agent.args.clone());
        let signers = settings.land.signers.iter().map(|file| file.to_string_lossy().into_owned());
        let own = [FILE_NAME, ".worktreeinclude"].map(str::to_owned).into_iter().chain(signers);
        // `notify` may run a directory, or change to one. Among an agent's arguments, one is where it works.
        let words =
            notify.map(|word| (word, true)).chain(args.chain(own).map(|word| (word, false)));
        let mut named =
            Vec::from_iter(project.file.as_ref().map(|file| (file.path.clone(), false)));
        for (word, may_be_dir) in words {
            // A path may follow an option's equals sign, or a variable such as `$PWD`.
            let after = |sign| word.split_once(sign).unwrap_or_default().1;
            let in_variable = if word.starts_with(['$', '/']) { after('/') } else { "" };
            for path in [&*word, after('='), in_variable].map(Path::new) {
                named.extend([(top.join(path), may_be_dir), (project.resolve(path), may_be_dir)]);
            }
        }
        let mut files = Vec::new();
        for (path, may_be_dir) in named {
            // A link is protected, and so is what it leads to.
            let both = path.real_path().ok().into_iter().chain([without_dots(&path)]);
            let both = both.filter(|it| *it != top && (may_be_dir || !it.is_dir()));
            files.extend(
                both.filter_map(|it| Some((folded(it.strip_prefix(&top).ok()?), it.is_dir()))),
            );
        }
        Self { patterns: &settings.land.protected, files }
    }

    /// The protected paths among `changes`.
    pub fn touched_by(&self, changes: &[Change]) -> Vec<String> {
        let is_protected = |change: &&Change| {
            let path = path_of(&change.path);
            self.is_always_protected(change)
                || self.patterns.covers_in_any_case(&path)
                || (change.makes_link() && self.patterns.covers_in_any_case(&path.join("*")))
        };
        changes
            .iter()
            .filter(is_protected)
            .map(|change| path_of(&change.path).display().to_string())
            .collect()
    }

    /// Whether the change is to what steers batonlog, or is run outside the sandbox.
    pub fn is_always_protected(&self, change: &Change) -> bool {
        let folded = folded(&path_of(&change.path));
        // A link in place of a directory changes what every path through it names.
        self.files.iter().any(|(named, is_dir)| {
            named.starts_with(&folded) || (*is_dir && folded.starts_with(named))
        })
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

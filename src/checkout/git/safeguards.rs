//! Warning of each of the repository's own safeguards that an apply passes over.

use std::collections::HashSet;

use super::{
    change::Change,
    command::Git,
    commit::Commit,
    paths::{fields, list_paths, lossy_text, nul_terminated, path_of},
    repo::Repo,
    scratch::Scratch,
};
use crate::{domain::error::Result, system::is_program};

/// The hooks that can stop or change a commit.
const COMMIT_HOOKS: [&str; 4] =
    ["pre-commit", "prepare-commit-msg", "commit-msg", "reference-transaction"];

/// The warnings for writing `changes`. `delivered` are the patch's own changes, and `marked` the
/// files that the user has told git to overlook.
pub fn of_writing(
    scratch: &Scratch,
    changes: &[Change],
    delivered: &[Change],
    marked: &[Vec<u8>],
) -> Result<Vec<String>> {
    let marked: HashSet<_> = marked.iter().collect();
    let hidden = changes.iter().filter(|it| marked.contains(&it.path));
    let hidden = hidden.map(|change| lossy_text(&change.path)).collect();

    let added = nul_terminated(changes.iter().filter(|it| it.is_addition()).map(|it| &*it.path));
    let ignored = scratch.git("check-ignore --no-index -z --stdin").input(&added).output()?.stdout;

    let as_delivered: HashSet<_> = delivered.iter().map(|change| &change.new.id).collect();
    let merged = changes.iter().filter(|it| it.new.is_file() && !as_delivered.contains(&it.new.id));
    let with_driver = handled_by(scratch, "merge", &["driver"], merged)?;
    Ok(listed([
        ("the patch changes files that are marked assume-unchanged or skip-worktree", hidden),
        ("the patch adds files that git ignores here", fields(&ignored).map(lossy_text).collect()),
        ("these files were merged as text, without their merge drivers", with_driver),
    ]))
}

/// The warnings for making `commit` without `git commit`.
pub fn of_committing(scratch: &Scratch, commit: &Commit) -> Result<Vec<String>> {
    let changes = scratch.changes(&commit.parent, &commit.id)?;
    let written = changes.iter().filter(|change| change.new.is_file());
    let filtered = handled_by(scratch, "filter", &["clean", "process"], written)?;
    Ok(listed([
        ("the commit is made without running these hooks", commit_hooks(scratch.repo)?),
        ("these files are committed as the worker stored them, without their filters", filtered),
        (
            "the commit has whitespace errors, which apply.whitespace would refuse, in",
            with_refused_whitespace(scratch, commit)?,
        ),
    ]))
}

fn listed<const COUNT: usize>(problems: [(&str, Vec<String>); COUNT]) -> Vec<String> {
    let found = problems.into_iter().filter(|(_, names)| !names.is_empty());
    found.map(|(problem, names)| format!("{problem}: {}", list_paths(&names))).collect()
}

/// The files whose `attribute` names a program that the configuration gives under one of `keys`.
fn handled_by<'c>(
    scratch: &Scratch,
    attribute: &str,
    keys: &[&str],
    changes: impl Iterator<Item = &'c Change>,
) -> Result<Vec<String>> {
    let programs = keys.iter().flat_map(|key| scratch.repo.config.each(attribute, key));
    let programs: HashSet<_> = programs.map(|(name, _)| name).collect();
    if programs.is_empty() {
        return Ok(Vec::new());
    }
    let values = scratch.empty_index().attribute(attribute, changes.map(|it| &*it.path))?;
    let handled = values.iter().filter(|(_, program)| programs.contains(program.as_str()));
    let mut paths: Vec<_> = handled.map(|(path, _)| lossy_text(path)).collect();
    paths.sort();
    Ok(paths)
}

fn commit_hooks(repo: &Repo) -> Result<Vec<String>> {
    let dir = Git::with_users_settings(&repo.top, "rev-parse --git-path hooks").bytes()?;
    let dir = repo.top.join(path_of(dir.trim_ascii_end()));
    let is_enabled = |name: &str| repo.config.flag(&format!("hook.{name}.enabled")) != Some(false);
    let is_configured = |hook: &str| {
        repo.config.each("hook", "event").any(|(name, event)| event == hook && is_enabled(name))
    };
    let hooks = COMMIT_HOOKS.into_iter();
    Ok(hooks.filter(|it| is_program(&dir.join(it)) || is_configured(it)).map(From::from).collect())
}

fn with_refused_whitespace(scratch: &Scratch, commit: &Commit) -> Result<Vec<String>> {
    if !scratch.repo.config.get("apply.whitespace").is_some_and(|it| it.starts_with("error")) {
        return Ok(Vec::new());
    }
    let check = scratch.git("diff-tree -r -M --check").arg(&*commit.parent).arg(&*commit.id);
    // Each error is a line `PATH:LINE: problem`, followed by the added line itself.
    let errors = lossy_text(&check.output()?.stdout);
    let errors = errors.lines().filter(|line| !line.starts_with('+'));
    Ok(errors.filter_map(|line| Some(line.rsplit_once(": ")?.0.to_owned())).collect())
}

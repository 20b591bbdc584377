//! Deciding what a script may read and write in the sandbox.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use super::secret_places;
use crate::{
    checkout::{
        git::{Repo, files},
        project::Project,
    },
    client::{Location, absolute},
    process::sandbox::Policy,
    system::RealPath,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    SetUp,
    Check,
}

/// Where a script runs.
pub struct Site<'a> {
    pub dir: &'a Path,
    /// The user's repository, unless the task has none.
    pub repo: Option<&'a Repo>,
    /// The path at which bubblewrap shows `dir`. For a check that is the checkout's own, so that an
    /// editable install finds the tree under test.
    pub shown_at: PathBuf,
    /// For an agent's worktree, its own git directory, which set-up may write to. A check's is inside
    /// `dir`.
    pub own_git_dir: Option<&'a Path>,
    /// What git needs to read for `dir`, each with the path at which it looks for that.
    pub git_paths: Vec<(PathBuf, PathBuf)>,
    /// The directory that holds the other worktrees.
    pub worktrees: PathBuf,
}

pub fn policy(
    location: &Location,
    project: &Project,
    site: &Site,
    purpose: Purpose,
    temp: &Path,
) -> io::Result<Policy> {
    let (settings, checkout) =
        (&project.settings.sandbox, site.repo.map(|it| it.origin().checkout));
    let writable = settings.writable.iter().filter_map(|path| {
        let from = checkout.as_deref().filter(|_| !path.starts_with("~")).unwrap_or("".as_ref());
        let path = absolute(from.join(path).as_os_str()).ok()?;
        // A cache that has never been used is made here, because the script could not make it.
        if !secret_places::is_known_file(&path) {
            let _ = fs::create_dir_all(&path);
        }
        path.real_path().ok()
    });
    let mut writable: Vec<_> = writable.collect();
    let real = |paths: Vec<PathBuf>| -> Vec<_> {
        let paths = paths.into_iter().filter(|path| path.is_absolute());
        // A variable may name `/dev/null`, and a checkout may be the home directory.
        let is_needed = |path: &PathBuf| {
            path.starts_with("/dev") && !path.starts_with("/dev/shm")
                || env::home_dir()
                    .and_then(|it| it.real_path().ok())
                    .is_some_and(|it| it.starts_with(path))
        };
        paths.filter_map(|path| path.real_path().ok()).filter(|path| !is_needed(path)).collect()
    };
    // Naming a credential's own path in `writable` shows it. Nothing shows the store or a checkout.
    let unless_named = |mut paths: Vec<PathBuf>| {
        paths.retain(|path| !writable.contains(path));
        paths
    };
    let mut hidden = unless_named(real(secret_places::credentials()));
    let emptied = unless_named(secret_places::settings_with_credentials());
    let homes = site.repo.map(Repo::homes).unwrap_or_default();
    let own = real(
        [
            location.private_paths(),
            project.secret_files(),
            homes.clone(),
            vec![site.worktrees.clone()],
        ]
        .concat(),
    );
    writable.retain(|path| !own.contains(path));
    writable.extend(site.own_git_dir.map(Path::to_owned));
    // An editable install may point at any of the user's worktrees, so each shows the tree under test.
    let is_checkout = |dir: &&PathBuf| {
        site.own_git_dir.is_none()
            && own.contains(dir)
            && dir.join(".git").exists()
            && !dir.starts_with(&site.worktrees)
            && !site.shown_at.starts_with(dir)
            && !homes.iter().any(|other| other != *dir && dir.starts_with(other))
    };
    let also_shown_at: Vec<_> = homes.iter().filter(is_checkout).cloned().collect();
    hidden.extend(own);

    let mut readable = site.git_paths.clone();
    for checkout in checkout.iter().chain(&also_shown_at).filter(|_| purpose == Purpose::Check) {
        let shown = environments_in(checkout).into_iter().filter(|it| is_absent(site.dir, it));
        readable.extend(shown.map(|path| (checkout.join(&path), checkout.join(&path))));
    }
    Ok(Policy {
        dir: site.dir.real_path()?,
        dir_shown_at: site.shown_at.clone(),
        also_shown_at,
        temp: temp.real_path()?,
        writable,
        readable,
        hidden,
        emptied,
        has_network: purpose == Purpose::SetUp || settings.network,
    })
}

/// The installed environments inside a checkout, relative to it: Python's, and any `node_modules` whose
/// programs are on `PATH`. They are toolchains and not the checkout's own files, so a check may use
/// them.
pub fn environments_in(checkout: &Path) -> Vec<PathBuf> {
    let programs = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&programs).filter_map(|dir| dir.parent()?.real_path().ok());
    let on_path: Vec<_> = on_path.collect();
    let at_top = fs::read_dir(checkout).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_environment = |dir: &PathBuf| {
        ["pyvenv.cfg", "conda-meta"].iter().any(|mark| dir.join(mark).exists())
            || dir.ends_with("node_modules") && on_path.contains(dir)
    };
    let found = on_path.iter().cloned().chain(at_top).filter(is_environment);
    let mut found: Vec<_> =
        found.filter_map(|dir| Some(dir.strip_prefix(checkout).ok()?.to_owned())).collect();
    found.sort();
    found.dedup();
    found
}

/// Whether the worktree `top` has nothing at `path`, except the empty directory that an earlier mount
/// has left.
fn is_absent(top: &Path, path: &Path) -> bool {
    let is_plain = |dir: &Path| files::is_dir(dir) || dir.symlink_metadata().is_err();
    path.ancestors().all(|dir| is_plain(&top.join(dir)))
        && !fs::read_dir(top.join(path)).is_ok_and(|mut entries| entries.next().is_some())
}

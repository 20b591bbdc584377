//! Finding what would make a check run the user's checkout in place of the tree under test.

use std::{
    env,
    path::{Path, PathBuf},
};

use super::confinement::environments_in;
use crate::{checkout::file_kinds::read_start, system::RealPath};

/// Programs look for code along these.
const SEARCH_VARIABLES: &str =
    "PATH PYTHONPATH NODE_PATH RUBYLIB PERL5LIB CLASSPATH GOPATH GOWORK LD_LIBRARY_PATH";
/// Where Python is installed in a home directory.
const PYTHONS_IN_HOME: [&str; 2] = [".local", ".pyenv/versions/*"];
/// The files by which an editable install points at its source.
const POINTER_FILES: [&str; 3] = ["*.pth", "*.egg-link", "__editable__*.py"];
const POINTER_BYTES: u64 = 64 << 10;

/// The variables, the scripts and the editable installs that name a path in one of `checkouts`.
pub fn pointers_into<'a>(
    checkouts: &[PathBuf],
    scripts: impl Iterator<Item = &'a str>,
) -> Vec<String> {
    let paths_of =
        |name| env::split_paths(&env::var_os(name).unwrap_or_default()).collect::<Vec<_>>();
    let is_inside = |path: &PathBuf| {
        path.is_absolute()
            && path.real_path().is_ok_and(|path| checkouts.iter().any(|it| path.starts_with(it)))
    };
    let variables =
        SEARCH_VARIABLES.split(' ').filter(|name| paths_of(*name).iter().any(is_inside));
    let mut found: Vec<_> = variables.map(str::to_owned).collect();
    let names_it = |text: &str| {
        let goes_on = |next: char| next.is_alphanumeric() || "-_.".contains(next);
        checkouts.iter().map(|checkout| checkout.to_string_lossy()).any(|name| {
            text.match_indices(&*name).any(|(at, _)| !text[at + name.len()..].starts_with(goes_on))
        })
    };
    found.extend(scripts.into_iter().any(names_it).then(|| "the check's command".to_owned()));

    let escaped = |dir: &Path| glob::Pattern::escape(&dir.to_string_lossy());
    let prefixes = paths_of("PATH").into_iter().filter_map(|dir| Some(dir.parent()?.to_owned()));
    let inside =
        checkouts.iter().flat_map(|it| environments_in(it).into_iter().map(|dir| it.join(dir)));
    let prefixes = prefixes.chain(paths_of("VIRTUAL_ENV")).chain(inside).map(|dir| escaped(&dir));
    let home = escaped(&env::home_dir().unwrap_or_default());
    let prefixes = prefixes.chain(PYTHONS_IN_HOME.map(|dir| format!("{home}/{dir}")));
    let patterns = prefixes
        .flat_map(|prefix| POINTER_FILES.map(|it| format!("{prefix}/lib/python*/*-packages/{it}")));
    let mut pointers = patterns.filter_map(|pattern| glob::glob(&pattern).ok()).flatten().flatten();
    let install = pointers.find(|file| {
        names_it(&String::from_utf8_lossy(&read_start(file, POINTER_BYTES).unwrap_or_default()))
    });
    found.extend(install.map(|file| format!("the editable install {}", file.display())));
    found
}

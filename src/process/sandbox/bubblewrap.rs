//! Confining a command with bubblewrap, which gives it its own view of the files, the processes and
//! the network.

use std::{
    env, fs, io,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
    process::Command,
};

use super::policy::{Policy, announcing_shell};
use crate::{process::shell::find_program, system::RealPath};

/// How many of the machine's sockets are hidden one by one. Those in the directories that are
/// replaced do not count.
const HIDDEN_SOCKETS: usize = 1000;

/// What the sandbox has at a path.
enum Mount {
    ReadOnly(PathBuf),
    Writable(PathBuf),
    /// A new directory that can be written, in place of one that other programs use.
    Private,
    HiddenDir,
    /// A file is covered by the one at this path.
    HiddenFile(PathBuf),
}

pub fn command(script: &str, policy: &Policy) -> io::Result<Command> {
    let program = find_program("bwrap".as_ref());
    let mut command = Command::new(program.ok_or(io::Error::other("bwrap is not on PATH"))?);
    command.args(["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
    command.args(policy.has_network.then_some("--share-net"));
    command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
    let mounts = mounts(script, policy)?;
    for (path, mount) in &mounts {
        match mount {
            Mount::ReadOnly(source) | Mount::HiddenFile(source) => {
                command.arg("--ro-bind").arg(source)
            }
            Mount::Writable(source) => command.arg("--bind").arg(source),
            Mount::Private | Mount::HiddenDir => command.arg("--tmpfs"),
        }
        .arg(path);
    }
    // This comes last, because bubblewrap must first make the mount points inside these directories.
    for (path, _) in mounts.iter().filter(|(_, mount)| matches!(mount, Mount::HiddenDir)) {
        command.arg("--remount-ro").arg(path);
    }
    command.arg("--chdir").arg(&policy.dir_shown_at).arg("--").args(announcing_shell(script));
    command.env("TMPDIR", "/tmp").current_dir("/");
    Ok(command)
}

/// Each path with its mount, parents before their children.
fn mounts(script: &str, policy: &Policy) -> io::Result<Vec<(PathBuf, Mount)>> {
    let (temp, empty) = (policy.temp.join("tmp"), policy.temp.join("empty"));
    fs::create_dir_all(&temp).and_then(|()| fs::write(&empty, ""))?;
    let mut wanted = vec![("/tmp".into(), Mount::Writable(temp))];
    let private = ["/run", "/var/tmp"].map(PathBuf::from).into_iter();
    wanted.extend(private.filter(|dir| is_real(dir)).map(|dir| (dir, Mount::Private)));
    let read_only = |path: PathBuf| (path.clone(), Mount::ReadOnly(path));
    wanted.extend(in_use(script, policy).into_iter().map(read_only));
    wanted.extend(policy.writable.iter().map(|it| (it.clone(), Mount::Writable(it.clone()))));
    for path in policy.hidden.iter().cloned().chain(sockets()) {
        let file = || Mount::HiddenFile("/dev/null".into());
        wanted.push((path.clone(), if path.is_dir() { Mount::HiddenDir } else { file() }));
    }
    wanted.extend(policy.emptied.iter().map(|it| (it.clone(), Mount::HiddenFile(empty.clone()))));
    let shown = policy.readable.iter().cloned();
    wanted.extend(shown.map(|(source, path)| (path, Mount::ReadOnly(source))));
    let places = policy.also_shown_at.iter().chain([&policy.dir_shown_at]);
    wanted.extend(places.map(|path| (path.clone(), Mount::Writable(policy.dir.clone()))));
    wanted.sort_by_key(|(path, _)| path.iter().count());

    let mut mounts = Vec::<(PathBuf, Mount)>::new();
    for (path, mount) in wanted {
        let above = mounts.iter().rfind(|(above, _)| path.starts_with(above));
        let is_visible = above.is_none_or(|(above, mount)| {
            matches!(mount, Mount::ReadOnly(source) | Mount::Writable(source) if source == above)
        });
        if is_visible || !matches!(mount, Mount::HiddenDir | Mount::HiddenFile(_)) {
            mounts.retain(|(earlier, _)| *earlier != path);
            mounts.push((path, mount));
        }
    }
    Ok(mounts)
}

/// What the command needs of the directories that are replaced: a toolchain or a home directory in
/// `/tmp` that the environment or the script names, programs in `/run`, and the resolver's settings.
fn in_use(script: &str, policy: &Policy) -> Vec<PathBuf> {
    let is_wanted = |name: &&str| !["TMPDIR", "PWD", "OLDPWD"].contains(name);
    let variables = env::vars_os().filter(|(name, _)| name.to_str().filter(is_wanted).is_some());
    let texts: Vec<_> = variables.map(|(_, value)| value.to_string_lossy().into_owned()).collect();
    let words = texts.iter().map(String::as_str).chain([script]);
    let words = words.flat_map(|text| text.split(|it: char| " \t\n:;=\"'()&|<>".contains(it)));
    let in_temp = words.map(Path::new).filter(|path| path.exists()).filter_map(|path| {
        let parent = ["/tmp", "/var/tmp"].into_iter().find(|dir| path.starts_with(dir))?;
        Some(Path::new(parent).join(path.strip_prefix(parent).ok()?.iter().next()?))
    });
    let programs = env::var_os("PATH").unwrap_or_default();
    let programs =
        env::split_paths(&programs).filter(|dir| dir.starts_with("/run") && dir.exists());
    let resolver = Path::new("/etc/resolv.conf").real_path().ok();
    let resolver = resolver.filter(|file| policy.has_network && file.starts_with("/run"));
    let in_temp = in_temp.filter(|dir| dir.is_dir() && is_real(dir));
    in_temp.chain(programs).chain(resolver).collect()
}

/// The Unix sockets that this machine listens on. A read-only mount does not stop a connection.
fn sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let paths = table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..]));
    let mut paths: Vec<_> = paths.filter(|path| !path.starts_with("/run/")).collect();
    paths.sort_unstable();
    paths.dedup();
    let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|it| it.file_type().is_socket());
    let paths = paths.into_iter().filter_map(|path| Path::new(&path).real_path().ok());
    paths.filter(is_socket).take(HIDDEN_SOCKETS).collect()
}

/// Whether `path` exists, and has no link or `..` in it.
fn is_real(path: &Path) -> bool {
    path.real_path().is_ok_and(|real| real == path)
}

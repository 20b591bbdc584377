//! Confining a command with Landlock, which is part of Linux and needs no privilege. It can only deny
//! access, so the command sees every path where it really is.

use std::{
    fs, io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::process::CommandExt,
    },
    path::{Path, PathBuf},
    process::Command,
};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use super::{
    network_namespace,
    policy::{Policy, announcing_shell},
};

/// An older Landlock lets any file be truncated. This one came with Linux 6.2.
const OLDEST: ABI = ABI::V3;
const NEWEST: ABI = ABI::V9;
const WRITABLE_DEVICES: &str =
    "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/shm /dev/ptmx /dev/pts";

/// Without `has_own_loopback`, the network is cut off by denying TCP, which also stops a test's own
/// server.
pub fn command(script: &str, policy: &Policy, has_own_loopback: bool) -> io::Result<Command> {
    let denies_tcp = !policy.has_network && !has_own_loopback;
    let ruleset = ruleset(policy, denies_tcp).ok().flatten();
    let ruleset = ruleset.ok_or(io::Error::other("it needs Linux 6.2, with Landlock enabled"))?;
    let [program, args @ ..] = announcing_shell(script);
    let mut command = Command::new(program);
    command.args(args).current_dir(&policy.dir).env("TMPDIR", &policy.temp);
    if !policy.has_network && has_own_loopback {
        network_namespace::enter_before_exec(&mut command);
    }
    // SAFETY: between fork and exec this makes two system calls, which take no pointers.
    unsafe {
        command.pre_exec(move || {
            let has_failed = libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
                || libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) != 0;
            if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
        });
    }
    Ok(command)
}

/// What a confined command can still do on this kernel.
pub fn leaves_open(has_own_loopback: bool) -> Vec<&'static str> {
    let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let lacks_tcp = strict().handle_access(AccessNet::ConnectTcp).is_err();
    let gaps = [
        (true, "list hidden directories"),
        (true, "change the modes and times of your files"),
        (true, "write to /dev/shm and to terminals"),
        (strict().handle_access(AccessFs::ResolveUnix).is_err(), "connect to Unix sockets"),
        (strict().scope(Scope::Signal).is_err(), "signal your processes"),
        (!has_own_loopback && lacks_tcp, "use the network"),
        (!has_own_loopback && !lacks_tcp, "use UDP"),
    ];
    gaps.into_iter().filter_map(|(is_open, gap)| is_open.then_some(gap)).collect()
}

fn ruleset(policy: &Policy, denies_tcp: bool) -> Result<Option<OwnedFd>, RulesetError> {
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?;
    if denies_tcp {
        ruleset = ruleset.handle_access(AccessNet::from_all(NEWEST))?;
    }
    let hidden: Vec<_> = policy.hidden.iter().chain(&policy.emptied).map(|it| &**it).collect();
    let shown = policy.readable.iter().map(|(source, _)| &**source);
    let readable = shown.chain([Path::new("/")]).flat_map(|path| around(path, &hidden));
    let own = [&policy.dir, &policy.temp].into_iter().chain(&policy.writable);
    let writable = own.flat_map(|path| around(path, &hidden));
    let writable = writable.chain(WRITABLE_DEVICES.split(' ').map(PathBuf::from));
    // Many programs list the directories above their own, and a right holds for all that is below.
    let rules = path_beneath_rules(["/"], BitFlags::from(AccessFs::ReadDir))
        .chain(path_beneath_rules(readable, AccessFs::from_read(NEWEST)))
        .chain(path_beneath_rules(writable, AccessFs::from_all(NEWEST)));
    Ok(ruleset.create()?.add_rules(rules)?.into())
}

/// The largest parts of `path` that hold nothing hidden. Landlock has no rule that denies.
fn around(path: &Path, hidden: &[&Path]) -> Vec<PathBuf> {
    if !hidden.iter().any(|it| it.starts_with(path) && *it != path) {
        return vec![path.to_owned()];
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let entries = entries.filter(|it| !it.is_symlink() && !hidden.contains(&&**it));
    entries.flat_map(|entry| around(&entry, hidden)).collect()
}

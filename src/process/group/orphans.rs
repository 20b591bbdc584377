//! Finding and killing orphaned processes on Linux, including those that left their process group.
//!
//! This process is a subreaper: when one of its descendants loses its parent, the kernel makes it
//! a child of this process instead of init. The orphan can then be found in `/proc`.

use std::fs;

use rustix::process::{
    Pid, Signal, WaitOptions, getpgrp, getpid, kill_process, set_child_subreaper, waitpid,
};

pub fn become_subreaper() {
    let _ = set_child_subreaper(Some(getpid()));
}

/// Reaps the orphans that have exited. `own_children` are skipped, since others wait for them.
pub fn reap_exited(own_children: &[u32]) {
    for pid in children_in_other_groups() {
        if !own_children.contains(&pid.as_raw_pid().cast_unsigned()) {
            let _ = waitpid(Some(pid), WaitOptions::NOHANG);
        }
    }
}

/// Kills and reaps every orphan. Killing one orphans its children, so this repeats until a pass
/// finds nothing that it can kill.
pub fn kill_all() {
    loop {
        let mut killed_any = false;
        for pid in children_in_other_groups() {
            killed_any |= kill_process(pid, Signal::KILL).is_ok()
                && waitpid(Some(pid), WaitOptions::empty()).is_ok();
        }
        if !killed_any {
            return;
        }
    }
}

/// The children of this process that are not in its process group. That leaves out the programs
/// that batonlog runs for itself, such as git.
fn children_in_other_groups() -> impl Iterator<Item = Pid> {
    let (me, my_group) = (std::process::id().to_string(), getpgrp().as_raw_pid().to_string());
    let is_match = move |pid: &i32| {
        let stat = fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
        let stat = String::from_utf8_lossy(&stat);
        // After the program's name, which is in parentheses, come its state, parent and group.
        let fields: Vec<_> = stat.rsplit_once(')').unwrap_or_default().1.split(' ').collect();
        matches!(fields[..], [_, _, parent, group, ..] if parent == me && group != my_group)
    };
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(is_match).filter_map(Pid::from_raw)
}

//! Naming the setting that would let a failed script succeed.

use super::confinement::Purpose;
use crate::{
    domain::criteria::{NOT_FOUND_EXIT_CODE, SET_UP_ADVICE, Sandbox},
    process::Ending,
};

/// How programs report a write, or a read, that the sandbox refused.
const REFUSED_FILE: [&str; 5] =
    ["read-only file system", "permission denied", "not writable", "EROFS", "EACCES"];
/// How programs report a connection or a lookup that failed.
const NO_NETWORK: [&str; 11] = [
    "network is unreachable",
    "could not resolve",
    "couldn't resolve",
    "name resolution",
    "name or service not known",
    "no such host",
    "connection refused",
    "ENETUNREACH",
    "ENOTFOUND",
    "EAI_AGAIN",
    "ECONNREFUSED",
];

/// Sentences to put after how the script ended, or nothing.
pub fn advice(
    ending: Ending,
    output: &str,
    purpose: Purpose,
    sandbox: Sandbox,
    has_network: bool,
) -> String {
    // A phrase matches in any case. A code matches only in capitals, or `FileNotFoundError` would.
    let lower_case = output.to_lowercase();
    let says = |signs: &[&str]| {
        signs.iter().any(|sign| output.contains(sign) || lower_case.contains(sign))
    };
    let has_failed_inside = sandbox != Sandbox::Absent && ending != Ending::Exited(0);
    // Where Landlock denies TCP, a connection fails as a refused file does.
    let lacks_network =
        says(&NO_NETWORK) || sandbox == Sandbox::Landlock && says(&["connect", "bind"]);
    let sentences = [
        (purpose == Purpose::Check && ending == Ending::Exited(NOT_FOUND_EXIT_CODE), SET_UP_ADVICE),
        (
            has_failed_inside && says(&REFUSED_FILE),
            "The sandbox may have refused a path, which [sandbox] writable in batonlog.toml would \
             allow",
        ),
        (
            has_failed_inside && !has_network && lacks_network,
            "The sandbox has no network, which [sandbox] network = true in batonlog.toml would allow",
        ),
    ];
    let applying = sentences.into_iter().filter(|(applies, _)| *applies);
    applying.map(|(_, sentence)| format!(". {sentence}")).collect()
}

//! Naming the setting that would let a failed script succeed.

use super::confinement::Purpose;
use crate::{
    domain::criteria::{NOT_FOUND_EXIT_CODE, SET_UP_ADVICE, Sandbox},
    process::Ending,
};

/// How programs report a write, or a read, that the sandbox refused. A first letter is left out where its
/// case varies.
const REFUSED_FILE: [&str; 5] =
    ["ead-only file system", "EROFS", "ermission denied", "EACCES", "not writable"];
const NO_NETWORK: [&str; 11] = [
    "etwork is unreachable",
    "ENETUNREACH",
    "ould not resolve",
    "ouldn't resolve",
    "name resolution",
    "ame or service not known",
    "no such host",
    "ENOTFOUND",
    "EAI_AGAIN",
    "onnection refused",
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
    let says = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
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

//! What an agent's program prints.

use std::{path::Path, process::Command};

use crate::{
    domain::{Credentials, Timestamp, Usd},
    fleet::runner::{Access, Conclusion, Start, Transcript, Vendor, adapter_for},
    process::Ending,
};

/// The seeds have this in plain text, in JSON's escapes, and split between two messages.
const CREDENTIAL: &str = "hunter2-0123456789abcdef";

/// Reads the input as each program's output. It has the form of the files in `tests/runners/fixtures`:
/// a line that begins `out ` is printed on stdout, and one that begins `err ` on stderr.
///
/// No output may cause a panic, or get a credential into what is shown or stored.
pub fn agent_output(input: &[u8]) -> bool {
    let vendors = [Vendor::Claude, Vendor::Codex, Vendor::Opencode, Vendor::Acp];
    vendors.into_iter().filter(|&vendor| has_events(vendor, input)).count() > 0
}

fn has_events(vendor: Vendor, input: &[u8]) -> bool {
    // opencode's adapter runs opencode to ask about the run, both at its start and at its end.
    let asks_program = vendor == Vendor::Opencode;
    let mut adapter = adapter_for(vendor);
    let _stdin = (!asks_program).then(|| adapter.start(&mut Command::new("agent"), &start()));
    let credentials = Credentials::among([("API_KEY".to_owned(), CREDENTIAL.to_owned())]);
    let mut transcript = Transcript::new(vendor, adapter, credentials);

    let mut shown = String::new();
    for line in input.split_inclusive(|&byte| byte == b'\n') {
        match line.split_at_checked(4) {
            Some((b"out ", printed)) => shown += &transcript.add(printed, true),
            Some((b"err ", printed)) => shown += &transcript.add(printed, false),
            _ => {}
        }
    }
    if !asks_program {
        let (conclusion, rest) = transcript.finish(Ending::Exited(0));
        shown += &rest;
        if let Conclusion::Trouble(incident) = conclusion {
            incident.stated_end(Timestamp::from_ms(1_800_000_000_000).unwrap());
        }
    }
    transcript.findings.spent_in_all();
    for text in [shown, transcript.output.to_text(), transcript.last_message()] {
        assert!(!text.contains(CREDENTIAL), "{vendor:?} reveals the credential: {text}");
    }
    transcript.findings.has_events
}

fn start() -> Start<'static> {
    let dir = Path::new("/no/such/worktree");
    Start {
        program: Path::new("agent"),
        args: &[],
        dir,
        brief: "Do it.",
        access: Access::Edits,
        allows_commands: false,
        schema: None,
        session: None,
        budget_usd: Usd::try_from(1.0).ok(),
        temp: dir.to_owned(),
    }
}

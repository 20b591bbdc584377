//! Reading and recording an agent's output as it arrives, and judging from it how the run ended.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::{
    adapter::Adapter,
    findings::{Findings, TurnEnd},
    run::Conclusion,
    trouble::Incident,
    vendor::Vendor,
};
use crate::{
    domain::{Credentials, setback::Trouble},
    process::{BoundedOutput, Ending, StopRequest},
};

const OUTPUT_BYTES: [usize; 2] = [1 << 20, 3 << 20];
/// The limit on the last message. It fits in an event's body even if every byte is invalid UTF-8
/// and becomes a replacement character.
const MESSAGE_BYTES: usize = 256 << 10;
const TAIL_BYTES: usize = 4000;
const SHOWN_BYTES: usize = 8 << 20;
/// How long a program that has ended its turn may stay silent without exiting.
const LINGER_LIMIT: Duration = Duration::from_secs(60);
/// The same while it waits for a command in the background, which may be a server that never ends.
const BACKGROUND_LIMIT: Duration = Duration::from_secs(600);
/// How long a program may keep trying a vendor that does not answer.
const RETRY_LIMIT: Duration = Duration::from_secs(300);
/// How long a program may take to answer the protocol's first request. It may be downloading itself.
const GREETING_LIMIT: Duration = Duration::from_secs(120);

pub struct Transcript {
    pub findings: Findings,
    pub output: BoundedOutput,
    pub tail: BoundedOutput,
    pub printed_at: Instant,
    vendor: Vendor,
    adapter: Box<dyn Adapter>,
    credentials: Credentials,
    /// The part of stdout that was not the program's events.
    plain: BoundedOutput,
    shown_bytes: usize,
    /// What the run had come to when it was asked to stop. What it says after that is not its end.
    at_stop: Option<Option<Conclusion>>,
}

impl Transcript {
    pub fn new(vendor: Vendor, adapter: Box<dyn Adapter>, credentials: Credentials) -> Self {
        Self {
            findings: Findings::default(),
            output: BoundedOutput::new(OUTPUT_BYTES[0], OUTPUT_BYTES[1]),
            tail: BoundedOutput::new(0, TAIL_BYTES),
            printed_at: Instant::now(),
            vendor,
            adapter,
            credentials,
            plain: BoundedOutput::new(0, MESSAGE_BYTES),
            shown_bytes: 0,
            at_stop: None,
        }
    }

    /// Records some lines of output, and returns the text to show for them.
    pub fn add(&mut self, lines: &[u8], is_stdout: bool) -> String {
        let lines = &*self.credentials.mask(lines);
        let text = String::from_utf8_lossy(lines);
        let readable = if !is_stdout {
            text.lines().for_each(|line| self.adapter.read_stderr(line, &mut self.findings));
            text.into_owned()
        } else if self.vendor == Vendor::Command {
            self.plain.add(lines);
            text.into_owned()
        } else {
            text.split_inclusive('\n').map(|line| self.read_line(line)).collect()
        };
        // The protocol sends text in pieces, and a credential that is split could not be masked.
        self.output.add(if self.vendor == Vendor::Acp { readable.as_bytes() } else { lines });
        self.show(readable)
    }

    /// Whether nothing more is to be had by waiting. `limit` is the user's limit on silence.
    pub fn is_idle(&self, limit: Duration) -> bool {
        let (findings, silence) = (&self.findings, self.printed_at.elapsed());
        match (&findings.turn_end, &findings.retrying) {
            (Some(_), _) if findings.has_background_work => silence >= limit.min(BACKGROUND_LIMIT),
            (Some(_), _) => silence >= limit.min(LINGER_LIMIT),
            _ if findings.has_spent_budget => true,
            (None, Some((_, since))) => since.elapsed() >= limit.min(RETRY_LIMIT),
            (None, None) if self.awaits_greeting() => silence >= limit.min(GREETING_LIMIT),
            (None, None) => silence >= limit,
        }
    }

    pub fn ask_to_stop(&mut self) -> StopRequest {
        self.at_stop = Some(self.conclusion_so_far());
        self.adapter.ask_to_stop()
    }

    /// Returns what the run came to, and any text that is left to show.
    pub fn finish(&mut self, ending: Ending) -> (Conclusion, String) {
        let rest = self.adapter.finish(ending, &mut self.findings);
        let rest = self.masked(&rest);
        self.output.add(rest.as_bytes());
        (self.conclusion(ending), self.show(rest))
    }

    pub fn last_message(&self) -> String {
        let Some(message) = &self.findings.message else {
            return if self.findings.has_events { String::new() } else { self.plain.to_text() };
        };
        let mut bounded = BoundedOutput::new(0, MESSAGE_BYTES);
        bounded.add(self.masked(message).as_bytes());
        bounded.to_text()
    }

    fn conclusion(&mut self, ending: Ending) -> Conclusion {
        let said = match self.at_stop.take() {
            // The adapter may have learnt the cause of a failure since then.
            Some(Some(Conclusion::Failed(_))) | None => self.conclusion_so_far(),
            Some(said) => said,
        };
        let findings = &self.findings;
        match (ending, said) {
            (Ending::Stopped, _) => Conclusion::Stopped,
            (Ending::Flooded, _) => Conclusion::Failed(None),
            // The protocol gives an agent's exit code no meaning.
            (Ending::Exited(1..) | Ending::Signalled, Some(Conclusion::Finished))
                if self.vendor != Vendor::Acp =>
            {
                Conclusion::Failed(None)
            }
            (_, Some(said)) => said,
            (Ending::Idle, None) if self.awaits_greeting() => {
                let words =
                    "It never answered in the Agent Client Protocol. Check the arguments after --";
                Conclusion::Trouble(Incident::new(Trouble::Outage, words))
            }
            (Ending::Idle, None) if !findings.is_in_tool => {
                let words = "It printed nothing while it waited for the model.";
                Conclusion::Trouble(Incident::new(Trouble::Outage, words))
            }
            (Ending::Idle, None) => {
                findings.subagent_trouble.clone().map_or(Conclusion::TimedOut, Conclusion::Trouble)
            }
            (Ending::TimedOut, None) => Conclusion::TimedOut,
            (Ending::Exited(0), None) if findings.has_events => {
                Conclusion::Failed(Some("did not finish its turn".to_owned()))
            }
            (Ending::Exited(0), None) => Conclusion::Finished,
            (Ending::Exited(_) | Ending::Signalled, None) => Conclusion::Failed(None),
        }
    }

    /// A program that was started without its option for the protocol waits for the end of its stdin.
    fn awaits_greeting(&self) -> bool {
        self.vendor == Vendor::Acp && !self.findings.has_events
    }

    fn conclusion_so_far(&self) -> Option<Conclusion> {
        Some(match self.findings.turn_end.clone() {
            Some(TurnEnd::Finished) => Conclusion::Finished,
            Some(TurnEnd::Failed(why)) => Conclusion::Failed(Some(why)),
            Some(TurnEnd::Trouble(trouble)) => Conclusion::Trouble(trouble),
            Some(TurnEnd::OverBudget) => Conclusion::OverBudget,
            None if self.findings.has_spent_budget => Conclusion::OverBudget,
            None => Conclusion::Trouble(self.findings.retrying.clone()?.0),
        })
    }

    fn read_line(&mut self, line: &str) -> String {
        let event = serde_json::from_str(line).ok().filter(Value::is_object);
        match event.and_then(|event| self.adapter.read_event(&event, &mut self.findings)) {
            Some(readable) => {
                self.findings.has_events = true;
                // JSON's escapes may have hidden a credential until now.
                self.masked(&readable)
            }
            None => {
                self.plain.add(line.as_bytes());
                line.to_owned()
            }
        }
    }

    fn masked(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.credentials.mask(text.as_bytes())).into_owned()
    }

    fn show(&mut self, readable: String) -> String {
        self.tail.add(readable.as_bytes());
        let shown_before = self.shown_bytes;
        self.shown_bytes += readable.len();
        match (shown_before > SHOWN_BYTES, self.shown_bytes > SHOWN_BYTES) {
            (false, false) => readable,
            (false, true) => "[The rest of its output is not shown. Its end is kept.]".to_owned(),
            (true, _) => String::new(),
        }
    }
}

//! Any program that reads its brief on stdin, and prints its last message on stdout.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::PathBuf,
    process::Command,
};

use serde_json::Value;

use super::{
    adapter::{Adapter, Input, Start},
    figures,
    findings::{Findings, TurnEnd},
    trouble::{Incident, Reset},
};
use crate::{
    domain::{setback::Trouble, text::preview, usage::Spent},
    process::Ending,
};

/// Names the file to which the program may write what it used.
pub const REPORT_VARIABLE: &str = "BATONLOG_REPORT";
/// The most that the program should spend, in US dollars.
pub const BUDGET_VARIABLE: &str = "BATONLOG_BUDGET_USD";
/// `EX_TEMPFAIL`, from sysexits.h.
const EXIT_NOT_NOW: i32 = 75;
const REPORT_BYTES: u64 = 64 << 10;
const MOST_WARNINGS: usize = 10;

#[derive(Default)]
pub struct PlainCommand {
    report: PathBuf,
}

impl Adapter for PlainCommand {
    fn start(&mut self, command: &mut Command, start: &Start) -> io::Result<Input> {
        self.report = start.temp.join("report.json");
        command.args(start.args).env(REPORT_VARIABLE, &self.report);
        command
            .envs(start.budget_usd.map(|budget| (BUDGET_VARIABLE, f64::from(budget).to_string())));
        Ok(Input::Whole(start.brief_with_schema()))
    }

    fn read_event(&mut self, _event: &Value, _findings: &mut Findings) -> Option<String> {
        None
    }

    fn finish(&mut self, ending: Ending, findings: &mut Findings) -> String {
        // Nothing shows whether the program has done work, or what it is waiting for.
        (findings.has_progress, findings.is_in_tool) = (true, true);
        let report = self.read_report().unwrap_or_else(|why| {
            findings.warnings.push(format!("the report in {REPORT_VARIABLE} is ignored: {why}"));
            Value::Null
        });
        findings.model = figures::model(&report["model"]);
        findings.spent = Spent {
            input_tokens: figures::tokens([&report["input_tokens"]]),
            cached_input_tokens: figures::tokens([&report["cached_input_tokens"]]),
            output_tokens: figures::tokens([&report["output_tokens"]]),
            cost_usd: figures::dollars(&report["cost_usd"]),
        };
        let fields = report.as_object().into_iter().flatten();
        let faults = fields.filter_map(|(name, value)| fault_in(name, value));
        findings.warnings.extend(faults.take(MOST_WARNINGS));
        if ending == Ending::Exited(EXIT_NOT_NOW) {
            let reset = report["retry_after_s"].as_f64().and_then(Reset::after_seconds);
            let trouble = Incident::new(Trouble::Limit, "").until(reset);
            findings.turn_end = Some(TurnEnd::Trouble(trouble));
        }
        String::new()
    }
}

impl PlainCommand {
    /// Null if the program wrote no report.
    fn read_report(&self) -> Result<Value, String> {
        // Opening a named pipe would block.
        match fs::metadata(&self.report) {
            Err(_) => return Ok(Value::Null),
            Ok(about) if !about.is_file() => return Err("it is not a regular file".to_owned()),
            Ok(about) if about.len() > REPORT_BYTES => return Err("it is over 64 KiB".to_owned()),
            Ok(_) => {}
        }
        let mut bytes = Vec::new();
        let file = File::open(&self.report);
        file.and_then(|file| file.take(REPORT_BYTES).read_to_end(&mut bytes))
            .map_err(|cause| cause.to_string())?;
        let object = serde_json::from_slice(&bytes).map(Value::Object);
        object.map_err(|cause| format!("it is not one JSON object ({cause})"))
    }
}

/// A warning about a field of the report that is not used.
fn fault_in(name: &str, value: &Value) -> Option<String> {
    let (is_usable, wanted) = match name {
        "model" => (figures::model(value).is_some(), "a name"),
        "input_tokens" | "cached_input_tokens" | "output_tokens" => {
            (figures::tokens([value]).is_some(), "a count of tokens")
        }
        "cost_usd" => (figures::dollars(value).is_some(), "a number of dollars"),
        "retry_after_s" => {
            (value.as_f64().and_then(Reset::after_seconds).is_some(), "a number of seconds")
        }
        _ => (false, "a field that batonlog knows"),
    };
    let name = preview(name, 40);
    (!is_usable && !value.is_null())
        .then(|| format!("{name} in {REPORT_VARIABLE} is ignored: it is not {wanted}"))
}

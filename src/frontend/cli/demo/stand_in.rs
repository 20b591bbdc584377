//! The agents of `demo --fleet`. Each goes by its task and the files that it finds, as an agent would, so
//! the outcome does not depend on which is quicker.

use std::{env, fs, io, thread, time::Duration};

use serde_json::{Value, json};

use super::super::{exit::Exit, output};
use crate::{
    domain::error::{Error, Result},
    fleet::runner::REPORT_VARIABLE,
};

pub const PLAN: &str = "\
- [ ] Put soup on the menu
  - name: soup
- [ ] Put salad on the menu
  - name: salad
- [ ] Write the opening hours
- [ ] Write a welcome
- [ ] Give every dish a price
  - needs: soup, salad
";

/// Long enough for somebody who watches to see each stage.
const THINKING: Duration = Duration::from_millis(400);
const TYPO: &str = "Welcom!\n";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Part {
    Work,
    Review,
}

pub fn act(part: Part) -> Result<Exit> {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    thread::sleep(THINKING);
    let task = env::var("BATONLOG_TASK").unwrap_or_default();
    let last_message = match part {
        Part::Work => work(&task)?.map(str::to_owned),
        Part::Review => Some(review(&task).to_string()),
    };
    let report = match last_message {
        Some(_) => json!({"cost_usd": 0}),
        None => json!({"cost_usd": 0, "retry_after_s": 5 * 3600}),
    };
    write(&env::var(REPORT_VARIABLE).unwrap_or_default(), &report.to_string())?;
    last_message
        .map_or(Ok(Exit::NotNow), |text| output::styled(&(text + "\n")).map(|()| Exit::Done))
}

/// Returns its summary, or `None` if it has met its usage limit.
fn work(task: &str) -> Result<Option<&'static str>> {
    let menu = read("menu.txt");
    let (file, content, summary) = match task {
        "1" | "2" if menu.contains("<<<<<<<") => {
            let dishes = menu.lines().filter(|line| line.starts_with(char::is_alphabetic));
            ("menu.txt", dishes.map(|dish| format!("{dish}\n")).collect(), "Kept both dishes.")
        }
        "1" => ("menu.txt", menu + "Soup\n", "Added soup."),
        "2" => ("menu.txt", menu + "Salad\n", "Added salad."),
        "3" if read("hours.txt").is_empty() => ("hours.txt", "TODO\n".into(), "Began the hours."),
        "3" => ("hours.txt", "Every day, 9 to 5\n".into(), "Filled in the hours."),
        "4" if read("welcome.txt").is_empty() => ("welcome.txt", TYPO.into(), "Wrote a welcome."),
        "4" => ("welcome.txt", "Welcome!\n".into(), "Mended the spelling."),
        "5" if read("prices.txt").is_empty() => {
            return write("prices.txt", "Tea 2\n").map(|()| None);
        }
        "5" => (
            "prices.txt",
            read("prices.txt") + "Soup 4\nSalad 5\n",
            "Finished the list that was begun.",
        ),
        _ => {
            return Err(Error::invalid(
                "the stand-ins know only their own plan",
                "Run `batonlog demo --fleet`.",
            ));
        }
    };
    write(file, &content).map(|()| Some(summary))
}

fn review(task: &str) -> Value {
    match task == "4" && read("welcome.txt") == TYPO {
        true => json!({
            "verdict": "FAIL",
            "reason": "The welcome is misspelt.",
            "comments": [{"path": "welcome.txt", "line": 1, "text": "It lacks its last letter."}],
        }),
        false => json!({"verdict": "PASS", "reason": "It does what was asked."}),
    }
}

fn read(file: &str) -> String {
    fs::read_to_string(file).unwrap_or_default()
}

fn write(file: &str, content: &str) -> Result<()> {
    fs::write(file, content).map_err(|cause| Error::io(format!("write {file}"), &cause))
}

//! The list of agents.

use super::{
    style::{BOLD, DIM, GOOD, PLAIN, WARN},
    text::{Text, cell, header},
};
use crate::{
    domain::{NextStep, pause::Pause, setback::Trouble},
    engine::ops::agents::Agents,
};

pub fn list(Agents { agents }: &Agents, text: &mut Text) {
    if agents.is_empty() {
        text.line("No agent has been seen yet.");
        return text.next(NextStep::WaitForInbox);
    }
    let mut rows = vec![header(&["AGENT", "LISTENING", "LAST SEEN", "HOLDING"])];
    rows.extend(agents.iter().map(|agent| {
        vec![
            cell(BOLD, &agent.name),
            if agent.listening { cell(GOOD, "yes") } else { cell(DIM, "no") },
            cell(
                DIM,
                if agent.listening { "now".to_owned() } else { text.ago(agent.last_seen_at) },
            ),
            cell(PLAIN, agent.holding.iter().map(|id| &**id).collect::<Vec<_>>().join(", ")),
        ]
    }));
    text.table(&rows, |row, text| {
        if let Some(pause) = row.checked_sub(1).and_then(|place| agents[place].paused.as_ref()) {
            text.styled(WARN, format!("  {}", describe(pause, text)));
        }
    });
    text.next(NextStep::ListStuckTasks);
}

fn describe(Pause { trouble, until, .. }: &Pause, text: &Text) -> String {
    let cause = match trouble {
        Trouble::Limit => "a usage limit",
        Trouble::Outage => "an outage",
        Trouble::SignedOut => "a sign-out",
    };
    match until {
        Some(until) => format!("Paused by {cause} until {until} ({}).", text.ago(*until)),
        None => format!("Stopped by {cause}. It must be started again."),
    }
}

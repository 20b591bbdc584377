//! The list of agents.

use super::{
    style::{BOLD, DIM, GOOD, PLAIN},
    text::{Text, cell, header},
};
use crate::{domain::NextStep, engine::ops::agents::Agents};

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
    text.table(&rows, |_, _| ());
    text.next(NextStep::ListStuckTasks);
}

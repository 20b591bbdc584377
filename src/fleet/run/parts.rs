//! Keeping the processes of a run alive, and hearing what they say.

use std::{
    io,
    process::ExitStatus,
    sync::{Arc, Mutex, mpsc::SyncSender},
    time::{Duration, Instant},
};

use crate::{
    domain::error::{Code, Result},
    engine::ops::ErrorReply,
    fleet::idle::Idle,
    process::{Heard, OwnProgram, Part, PartCommand, locked},
};

/// A part is given up once it has died this often while no task was delivered, judged or landed.
const MOST_DEATHS: u32 = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How many of a part's lines are held until they are shown. Later ones are dropped.
const HELD_LINES: usize = 10_000;

pub enum Notice {
    Warning(String),
    /// Anything else that a part or its agent has printed.
    Output {
        part: String,
        line: String,
    },
}

pub struct Parts {
    program: OwnProgram,
    slots: Vec<Slot>,
    wake: SyncSender<()>,
}

struct Slot {
    name: String,
    command: PartCommand,
    life: Life,
    deaths: u32,
}

enum Life {
    Due(Instant),
    /// `part` is `None` once it has been asked to stop.
    Running {
        part: Option<Part>,
        heard: Arc<Mutex<News>>,
    },
    Over,
}

/// What one process has said.
#[derive(Default)]
struct News {
    idle_at_seq: Option<u64>,
    last_error: Option<Code>,
    notices: Vec<Notice>,
    ending: Option<io::Result<ExitStatus>>,
}

impl Parts {
    /// Each part has a name for messages. `wake` is sent to whenever one of them has news.
    pub fn new(wanted: Vec<(String, PartCommand)>, wake: SyncSender<()>) -> Result<Self> {
        let slot =
            |(name, command)| Slot { name, command, life: Life::Due(Instant::now()), deaths: 0 };
        Ok(Self {
            program: OwnProgram::find()?,
            slots: wanted.into_iter().map(slot).collect(),
            wake,
        })
    }

    /// Starts the parts that are due, and returns what there is to tell.
    pub fn tend(&mut self) -> Vec<Notice> {
        let mut notices = Vec::new();
        for slot in &mut self.slots {
            if let Life::Running { part, heard } = &slot.life {
                let mut news = locked(heard);
                notices.append(&mut news.notices);
                let (ending, error, was_asked) =
                    (news.ending.take(), news.last_error.clone(), part.is_none());
                drop(news);
                match ending {
                    Some(_) if was_asked => slot.life = Life::Over,
                    Some(ending) => notices.push(slot.note_death(ending, error)),
                    None => {}
                }
            }
            if matches!(slot.life, Life::Due(at) if at <= Instant::now()) {
                let (heard, wake, name) =
                    (Arc::<Mutex<News>>::default(), self.wake.clone(), slot.name.clone());
                let news = heard.clone();
                let hear = move |heard| {
                    locked(&news).add(&name, heard);
                    let _ = wake.try_send(());
                };
                match Part::start(&self.program.path(), &slot.command, hear) {
                    Ok(part) => slot.life = Life::Running { part: Some(part), heard },
                    Err(error) => notices
                        .push(slot.note_death(Err(io::Error::other(error.to_string())), None)),
                }
            }
        }
        notices
    }

    /// Whether every part that is left had nothing to do when it last looked, at `seq` or later.
    pub fn are_idle_since(&self, seq: u64) -> bool {
        self.slots.iter().all(|slot| match &slot.life {
            Life::Running { heard, .. } => {
                locked(heard).idle_at_seq.is_some_and(|idle| idle >= seq)
            }
            Life::Due(_) => false,
            Life::Over => true,
        })
    }

    pub fn note_progress(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.deaths = 0);
    }

    /// Whether the part in this place has been given up, or has stopped when asked to.
    pub fn is_over(&self, place: usize) -> bool {
        matches!(self.slots[place].life, Life::Over)
    }

    pub fn are_all_over(&self) -> bool {
        (0..self.slots.len()).all(|place| self.is_over(place))
    }

    pub fn ask_to_stop(&mut self) {
        for slot in &mut self.slots {
            match &mut slot.life {
                Life::Running { part, .. } => *part = None,
                life => *life = Life::Over,
            }
        }
    }
}

impl Slot {
    fn note_death(&mut self, ending: io::Result<ExitStatus>, last_error: Option<Code>) -> Notice {
        use Code::*;
        // After a signal, the last error was a job's.
        let is_own_error = ending.as_ref().is_ok_and(|status| matches!(status.code(), Some(1..=3)));
        let would_recur = is_own_error
            && matches!(
                last_error,
                Some(Usage | LaunchRefused | RunnerMissing | Unauthorized | Forbidden | WrongAgent)
            );
        self.deaths += 1;
        let how = ending.map_or_else(|cause| cause.to_string(), |status| status.to_string());
        let next = if would_recur || self.deaths >= MOST_DEATHS {
            self.life = Life::Over;
            if would_recur {
                "and is not started again".to_owned()
            } else {
                format!("{MOST_DEATHS} times with no progress, and is not started again")
            }
        } else {
            self.life = Life::Due(
                Instant::now() + (FIRST_PAUSE * (1 << (self.deaths - 1))).min(LONGEST_PAUSE),
            );
            "and is started again".to_owned()
        };
        Notice::Warning(format!("{} has stopped ({how}) {next}", self.name))
    }
}

impl News {
    fn add(&mut self, part: &str, heard: Heard) {
        let notice = match heard {
            Heard::Ended(ending) => return self.ending = Some(ending),
            Heard::Stdout(line) => match (serde_json::from_str(&line), serde_json::from_str(&line))
            {
                (Ok(Idle { idle_at_seq }), _) => return self.idle_at_seq = Some(idle_at_seq),
                (_, Ok(ErrorReply { code: Code::Interrupted, .. })) => return,
                (_, Ok(ErrorReply { message, code, hint, .. })) => {
                    self.last_error = Some(code);
                    Notice::Warning(format!(
                        "{part}: {}. {hint}",
                        message.lines().next().unwrap_or_default()
                    ))
                }
                _ => Notice::Output { part: part.to_owned(), line },
            },
            // An agent's lines have a label, so they cannot pass for a warning.
            Heard::Stderr(line) => match line.strip_prefix("warning: ") {
                Some(warning) => Notice::Warning(warning.to_owned()),
                None => Notice::Output { part: part.to_owned(), line },
            },
        };
        if self.notices.len() < HELD_LINES {
            self.notices.push(notice);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_given_up_at_its_tenth_death_with_no_progress() {
        let command = PartCommand { args: Vec::new(), variables: Vec::new(), hidden: &[] };
        let mut parts =
            Parts::new(vec![("it".into(), command)], std::sync::mpsc::sync_channel(1).0).unwrap();
        let die = |parts: &mut Parts, times| {
            (0..times).for_each(|_| {
                drop(parts.slots[0].note_death(Err(io::Error::other("killed")), None))
            });
            parts.are_all_over()
        };
        assert!(!die(&mut parts, 9));
        parts.note_progress();
        assert!(!die(&mut parts, 9));
        assert!(die(&mut parts, 1));
    }
}

//! The rules, as given, when, then. No store and no clock take part.

use super::{
    error::{Code, Result},
    span::Span,
    *,
};

const HOUR_MS: i64 = 3_600_000;

/// A task, and the time at which it is acted on.
#[derive(Clone)]
struct Given {
    task: Task,
    clock: Clock,
}

/// These tasks have no criteria, and each of their deliveries needs review.
struct NoHistory;

impl TaskHistory for NoHistory {
    fn findings(&self, _: &Task) -> Result<findings::KeptFindings> {
        Ok(findings::KeptFindings::default())
    }

    fn work_so_far(&self, _: &Task) -> Result<work_so_far::WorkSoFar> {
        Ok(work_so_far::WorkSoFar::default())
    }

    fn has_had_delivery(&self, task: &Task) -> Result<bool> {
        Ok(task.delivery.is_some())
    }
}

fn agent(name: &str) -> Agent {
    Agent::trusted(name)
}

fn at(ms: i64) -> Timestamp {
    Timestamp::from_ms(1_800_000_000_000 + ms).unwrap()
}

fn fold(before: Option<Task>, draft: Draft, clock: Clock) -> Task {
    let seq = before.as_ref().map_or(1, |task| task.seq + 1);
    let event = draft.placed(EventId::trusted(format!("evt_{seq}")), seq, clock.now);
    evolve(before, &event, &event.parse_detail().unwrap()).unwrap()
}

fn verb(word: &str) -> Verb {
    let patch = Patch {
        artifact_id: ArtifactId::trusted("art"),
        sha256: "0".into(),
        tree: None,
        base_commit: None,
    };
    match word {
        "claim" => Verb::Claim { lease_ms: None },
        "renew" => Verb::Renew { lease_ms: None },
        "release" => Verb::Release { failed: false },
        "abandon" => Verb::Release { failed: true },
        "submit" => Verb::Submit { patch: Some(patch) },
        "ready" => Verb::Report(Outcome::Ready),
        "block" => Verb::Report(Outcome::Blocked),
        "fail" => Verb::Report(Outcome::Failed),
        "message" => Verb::Message,
        "apply" => Verb::Apply { commit: None, tree: None, is_resolved: false },
        "accept" => Verb::Accept,
        "reject" => Verb::Reject,
        "retry" => Verb::Retry,
        "cancel" => Verb::Cancel,
        "supersede" => Verb::Supersede { successor: None },
        "archive" => Verb::Archive,
        "edit" => Verb::Edit(Box::new(edit::Edit { priority: Some(1), ..Default::default() })),
        _ => panic!("no verb {word}"),
    }
}

/// A task from `r` to `addressee`, after steps such as `w:claim`, or `expire`.
fn given(addressee: &str, steps: &str) -> Given {
    let clock = Clock::new(at(0), at(0));
    let request = Draft {
        to_agent: Some(agent(addressee)),
        correlation_id: Some(TaskId::trusted("t")),
        body: "goal".into(),
        ..Draft::new(EventType::REQUEST, Name::trusted("p"), "room", agent("r"))
    };
    let task = fold(None, adopt_raw_request(1, request), clock);
    steps.split_whitespace().fold(Given { task, clock }, |given, step| match step {
        "expire" => given.later(HOUR_MS),
        step => given.when(step).unwrap_or_else(|error| panic!("{step}: {error}")),
    })
}

fn command(step: &str) -> Command {
    let (actor, word) = step.split_once(':').unwrap();
    Command::new(agent(actor), verb(word))
}

impl Given {
    fn decide(&self, command: &Command) -> Result<Draft> {
        decide(&NoHistory, &self.task, command, self.clock)
    }

    fn refusal(&self, command: &Command) -> Code {
        self.decide(command).unwrap_err().code
    }

    fn when(&self, step: &str) -> Result<Given> {
        let draft = self.decide(&command(step))?;
        Ok(Given { task: fold(Some(self.task.clone()), draft, self.clock), clock: self.clock })
    }

    /// The situation after the machine's clock has moved by `ms`, forwards or backwards, and a
    /// write has recorded any expiry.
    fn later(&self, ms: i64) -> Given {
        let clock =
            Clock::new(self.clock.now.plus_ms(ms - self.clock.behind_ms), self.task.updated_at);
        let task = self.task.clone();
        let task = match engine_events::on_clock(&task, clock) {
            Some(draft) => fold(Some(task), draft, clock),
            None => task,
        };
        Given { task, clock }
    }
}

/// Each cell is the state that the verb leads to when used by the requester, the worker and a
/// stranger: the state's first letter, `=` for no change, or `.` for a refusal.
/// (`d` is completed, `x` cancelled.)
const EVERY_VERB: &str = "
given                      | claim renew release abandon submit ready block fail message apply accept reject retry cancel supersede archive edit
                           | .c.   ...   ...     ...     .r.    .r.   .b.   .f.  ===     ...   ...    ...    ...   x..    s..       ...     =..
w:claim                    | ...   .=.   .o.     .o.     .r.    .r.   .b.   .f.  ===     ...   ...    ...    ...   x..    s..       ...     =..
w:claim w:release          | .c.   .c.   ...     ...     .r.    .r.   .b.   .f.  ===     ...   ...    ...    ...   x..    s..       ...     =..
w:claim expire             | .c.   .c.   ...     ...     .r.    .r.   .b.   .f.  ===     ...   ...    ...    ...   x..    s..       ...     =..
w:claim w:block            | ...   ...   ...     ...     .r.    .r.   .=.   .f.  ===     ...   ...    ...    o..   x..    s..       ...     =..
w:claim w:submit           | ...   ...   ...     ...     .=.    ...   ...   ...  ===     a..   d..    f..    o..   x..    s..       ...     =..
w:claim w:ready            | ...   ...   ...     ...     .=.    ...   ...   ...  ===     ...   d..    f..    o..   x..    s..       ...     =..
w:claim w:fail             | ...   .c.   ...     ...     .r.    .r.   .b.   .=.  ===     ...   ...    ...    o..   x..    s..       =..     =..
w:submit r:reject          | ...   .c.   ...     ...     .r.    .r.   .b.   .=.  ===     ...   ...    ...    o..   x..    s..       =..     =..
w:fail r:archive           | ...   .c.   ...     ...     .r.    .r.   .b.   .=.  ===     ...   ...    ...    o..   x..    s..       ...     =..
w:submit r:retry           | .c.   .c.   ...     ...     .r.    .r.   .b.   .f.  ===     ...   ...    ...    ...   x..    s..       ...     =..
w:submit r:apply           | ...   ...   ...     ...     ...    ...   ...   ...  ===     ...   ...    ...    ...   ...    ...       =..     ...
w:ready r:accept           | ...   ...   ...     ...     ...    ...   ...   ...  ===     ...   ...    ...    ...   ...    ...       =..     ...
w:claim r:cancel           | ...   ...   ...     ...     ...    ...   ...   ...  ===     ...   ...    ...    ...   ...    ...       =..     ...
w:claim r:supersede        | ...   ...   ...     ...     ...    ...   ...   ...  ===     ...   ...    ...    ...   ...    ...       =..     ...
";

/// The same for a task sent to `*`, where all three could claim.
const EVERY_VERB_ON_A_BROADCAST: &str = "
given                      | claim renew release submit ready block fail apply reject retry cancel
                           | ccc   ...   ...     rrr    rrr   bbb   fff  ...   ...    ...   x..
w:claim                    | ...   .=.   .o.     .r.    .r.   .b.   .f.  ...   ...    ...   x..
w:claim expire             | ccc   .c.   ...     rrr    rrr   bbb   fff  ...   ...    ...   x..
w:claim expire s:claim     | ...   ..=   ..o     ..r    ..r   ..b   ..f  ...   ...    ...   x..
w:claim w:submit           | ...   ...   ...     .=.    ...   ...   ...  a..   f..    o..   x..
w:claim w:fail             | ...   .c.   ...     .r.    .r.   .b.   .=.  ...   ...    o..   x..
";

fn check_table(table: &str, start: impl Fn(&str) -> Given) {
    let mut rows = table.trim_matches('\n').lines().map(|row| row.split_once('|').unwrap());
    let verbs: Vec<_> = rows.next().unwrap().1.split_whitespace().collect();
    for (steps, cells) in rows {
        let given = start(steps);
        let outcome = |actor: &str, word: &str| match given
            .when(&format!("{actor}:{word}"))
            .map(|then| then.task.state)
        {
            Err(refusal) if refusal.exit_code() == 3 => '.',
            Err(error) => panic!("{error}"),
            Ok(state) if state == given.task.state => '=',
            Ok(State::Completed) => 'd',
            Ok(State::Cancelled) => 'x',
            Ok(state) => state.as_str().chars().next().unwrap(),
        };
        let cell = |word: &&str| {
            format!(
                "{word} {}",
                String::from_iter(["r", "w", "s"].map(|actor| outcome(actor, word)))
            )
        };
        let expected: Vec<_> = verbs
            .iter()
            .zip(cells.split_whitespace())
            .map(|(word, cell)| format!("{word} {cell}"))
            .collect();
        assert_eq!(verbs.iter().map(cell).collect::<Vec<_>>(), expected, "given {steps}");
    }
}

#[test]
fn every_verb_from_every_state_by_every_role() {
    check_table(EVERY_VERB, |steps| given("w", steps));
    check_table(EVERY_VERB_ON_A_BROADCAST, |steps| given("*", steps));
}

#[test]
fn each_verb_is_recorded_as_its_event() {
    for (steps, step, expected) in [
        ("", "w:claim", "event.ack claimed r"),
        ("w:claim", "w:renew", "task.lease - -"),
        ("w:claim expire", "w:renew", "task.lease claimed r"),
        ("w:claim", "w:release", "task.reply open r"),
        ("w:claim", "w:submit", "patch.ready ready r"),
        ("w:claim", "w:block", "task.reply blocked r"),
        ("w:claim", "w:message", "task.reply - r"),
        ("w:claim", "s:message", "task.reply - r"),
        ("w:claim", "r:message", "task.reply - w"),
        ("", "r:message", "task.reply - *"),
        ("w:submit", "r:apply", "event.ack applied w"),
        ("w:submit", "r:accept", "event.ack completed w"),
        ("w:submit", "r:reject", "task.reply failed w"),
        ("w:submit", "r:retry", "task.reply open *"),
        ("w:claim", "r:cancel", "task.reply cancelled w"),
        ("", "r:supersede", "task.reply superseded *"),
        ("w:fail", "r:archive", "task.archived - -"),
    ] {
        let Draft { kind, status, to_agent, .. } =
            given("*", steps).decide(&command(step)).unwrap();
        let found = format!(
            "{kind} {} {}",
            status.map_or("-", Status::as_str),
            to_agent.as_deref().unwrap_or("-")
        );
        assert_eq!(found, expected, "{steps} then {step}");
    }
}

#[test]
fn attempts_count_claims_that_were_not_given_back() {
    for (steps, attempt, state) in [
        ("w:claim w:release", 0, State::Open),
        ("w:claim w:release w:renew", 1, State::Claimed),
        ("w:claim w:abandon", 1, State::Open),
        ("w:claim expire w:submit", 1, State::Ready),
        ("w:claim expire w:claim w:abandon w:claim", 3, State::Claimed),
        ("w:claim expire w:claim w:abandon w:claim w:release", 2, State::Open),
        ("w:claim expire w:claim w:abandon w:claim w:abandon", 3, State::Failed),
        ("w:claim expire w:claim expire w:claim expire", 3, State::Failed),
        ("w:claim expire w:claim expire w:claim expire r:retry", 0, State::Open),
        ("w:claim expire w:claim expire w:claim expire r:retry w:submit", 1, State::Ready),
        ("w:claim w:submit expire", 1, State::Ready),
        ("w:claim w:block expire", 1, State::Blocked),
    ] {
        let task = given("w", steps).task;
        assert_eq!((task.attempt, task.state), (attempt, state), "{steps}");
    }
}

#[test]
fn only_the_latest_claim_is_a_token() {
    let first = given("w", "w:claim").task.hold.unwrap().claim;
    for steps in ["w:claim expire w:claim", "w:claim expire w:claim expire"] {
        let given = given("w", steps);
        let latest = given.task.hold.clone().unwrap().claim;
        for step in ["w:renew", "w:submit", "w:fail"] {
            assert_eq!(
                given.refusal(&Command { claim: Some(first.clone()), ..command(step) }),
                Code::StaleClaim
            );
            assert!(
                given.decide(&Command { claim: Some(latest.clone()), ..command(step) }).is_ok()
            );
        }
        assert_eq!(
            given.refusal(&Command { claim: Some(latest), ..command("s:submit") }),
            Code::WrongAgent
        );
    }
}

#[test]
fn a_judgement_of_an_older_delivery_is_refused_even_by_force() {
    let delivery = given("w", "w:submit").task.delivery;
    for step in ["r:apply", "r:accept", "r:reject"] {
        let command = Command { delivery: delivery.clone(), force: true, ..command(step) };
        assert_eq!(given("w", "w:submit").decide(&command).unwrap().detail.delivery, delivery);
        assert_eq!(given("w", "w:submit w:submit").refusal(&command), Code::StaleDelivery);
    }
}

#[test]
fn force_stands_in_for_the_requester_alone_and_is_recorded() {
    let forced = |step| Command { force: true, ..command(step) };
    let ready = given("w", "w:submit");
    assert!(ready.decide(&forced("s:apply")).unwrap().detail.forced);
    assert!(!ready.decide(&forced("r:apply")).unwrap().detail.forced);
    assert_eq!(ready.refusal(&forced("s:submit")), Code::WrongAgent);
    assert_eq!(given("w", "r:cancel").refusal(&forced("s:retry")), Code::WrongState);
}

#[test]
fn a_lease_lasts_its_length_whichever_way_the_clock_steps() {
    const MINUTE_MS: i64 = 60_000;
    let state_after = |given: &Given, minutes| given.later(minutes * MINUTE_MS).task.state;
    let claimed = given("w", "w:claim");
    assert_eq!(
        (state_after(&claimed, 59), state_after(&claimed, 60)),
        (State::Claimed, State::Open)
    );

    let stepped_back = claimed.later(-24 * HOUR_MS);
    let claimed_while_behind = given("w", "").later(-24 * HOUR_MS).when("w:claim").unwrap();
    for given in [stepped_back, claimed_while_behind] {
        assert_eq!(
            (state_after(&given, 59), state_after(&given, 60)),
            (State::Claimed, State::Open)
        );
        // The clock is corrected again.
        assert_eq!(
            (state_after(&given, 24 * 60 + 59), state_after(&given, 25 * 60)),
            (State::Claimed, State::Open)
        );
    }
}

#[test]
fn status_and_state_choose_a_raw_events_verb() {
    for (steps, writer, status, expected) in [
        ("w:claim", "w", Some(Status::Failed), "fail"),
        ("w:submit", "r", Some(Status::Failed), "reject"),
        ("r:claim", "r", Some(Status::Failed), "fail"),
        ("r:submit", "r", Some(Status::Failed), "reject"),
        ("w:claim", "w", Some(Status::Open), "release"),
        ("w:fail", "r", Some(Status::Open), "retry"),
        ("r:claim", "r", Some(Status::Open), "release"),
        ("r:fail", "r", Some(Status::Open), "retry"),
        ("w:submit", "r", Some(Status::Completed), "accept"),
        ("w:claim", "w", None, "message"),
    ] {
        for kind in ["event.ack", "task.reply"] {
            let raw = RawEvent {
                kind,
                status,
                writer: &agent(writer),
                has_correlation_id: true,
                artifacts: &[],
            };
            let reading = interpret(&raw, Some(&given("*", steps).task)).unwrap();
            assert_eq!(
                reading,
                RawMeaning::Verb(verb(expected)),
                "{steps}: {writer} says {status:?}"
            );
        }
    }
}

#[test]
fn each_frozen_log_has_every_effect_of_its_format_and_no_other() {
    let first = include_str!("../../tests/formats/1/export.jsonl");
    let newest = include_str!("../../tests/formats/2/export.jsonl");
    assert!(newest.lines().next().unwrap().contains(&format!(r#""format":{}"#, format::NEWEST)));
    for effect in Effect::ALL {
        let written = format!(r#""effect":"{effect}""#);
        assert_eq!(first.contains(&written), effect.traits().format == format::FIRST, "{effect}");
        assert!(newest.contains(&written), "{effect}");
    }
}

#[test]
fn the_python_verifier_knows_the_same_words_and_format() {
    fn listed(words: &[impl ToString]) -> String {
        format!("\"{}\"", words.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "))
    }
    // A long list is several adjacent literals.
    let source = include_str!("../../protocol/verify.py").replace("\"\n    \"", "");
    for known in [
        listed(Effect::ALL),
        listed(Status::ALL),
        listed(State::ALL),
        listed(Kind::ALL),
        listed(ArtifactKind::ALL),
        listed(criteria::Grade::ALL),
        listed(ItemKind::ALL),
        listed(ResultStatus::ALL),
        format!("NEWEST_FORMAT = {}\n", format::NEWEST),
    ] {
        assert!(source.contains(&known), "protocol/verify.py lacks {known}");
    }
}

#[test]
fn a_text_in_the_request_is_stored_as_format_1_stores_it() {
    for (seq, json) in [(None, "[2,5]"), (Some(9), "[2,5,9]")] {
        let text = TextRef::new(seq, Span(2, 5));
        assert_eq!(serde_json::to_string(&text).unwrap(), json);
        assert_eq!(serde_json::from_str::<TextRef>(json).unwrap(), text);
    }
}

/// The index `tasks_in_queue`, and the query that uses it, name this kind. A second queued kind
/// needs a new index.
#[test]
fn only_queue_entries_are_queued() {
    let queued: Vec<_> = Kind::ALL.iter().filter(|kind| kind.policy().is_queued).collect();
    assert_eq!(queued, [&Kind::QueueEntry]);
}

//! `task list --search`.

use crate::support::*;

fn found(shell: &Shell, arguments: &str) -> String {
    column(&shell.json(&format!("task list --search {arguments}"))["tasks"], "number")
}

fn format_of(shell: &Shell) -> String {
    let export = shell.ok("export");
    row(&serde_json::from_str(export.lines().next().unwrap()).unwrap(), "format")
}

/// Makes the log long enough to get an index, and returns how many tasks that took.
fn lengthen(shell: &Shell) -> u64 {
    shell.write("steps.json", serde_json::json!(vec!["filler"; 1000]).to_string());
    for name in ["one", "two"] {
        shell.ok(&format!("chain create {name} --steps-file steps.json"));
    }
    2000
}

fn finds_what_was_said_and_not_what_was_erased(world: &World, earlier_tasks: u64) {
    let (req, wrk) = world.pair();
    let [one, two] = [1, 2].map(|place| (earlier_tasks + place).to_string());
    let request =
        req.json("task create --to-agent wrk --goal 'Fix the Login redirect' --done Tested");
    req.create("--criterion 'Übersetzung is right'");
    assert_eq!(found(&req, "login"), one);
    wrk.ok(&format!("task reply {one} --note 'The cookie expires'"));
    wrk.ok(&format!("task reply {two} --status ready --note 'Cookies: swordfish'"));
    for (words, expected) in [
        ("'LOGIN redir'", one.clone()),
        ("login cookie", one.clone()),
        ("cookie", format!("{one} {two}")),
        ("cookie --state ready", two.clone()),
        ("cookie --limit 1", two.clone()),
        ("übers", two.clone()),
        ("login swordfish", String::new()),
        ("ogin", String::new()),
        ("patch", String::new()),
        (r#""login' OR \"%""#, String::new()),
    ] {
        assert_eq!(found(&req, words), expected, "{words}");
    }
    assert_eq!(found(&req, &format!("cookie --at {}", request["seq"])), "");
    req.fails("task list --search %", 1, "invalid_input");

    let result = text(&req.json(&format!("task get {two}"))["delivery"]);
    for event in [result, text(&request["task"]["id"])] {
        world.as_admin(&req).ok(&format!("redact {event} --note swordfish --force"));
    }
    for (words, expected) in [("swordfish", ""), ("login", ""), ("cookie", &one)] {
        assert_eq!(found(&req, words), expected, "{words}");
    }
    assert_eq!(format_of(&req), "1");
}

#[apply(test!)]
fn a_short_log_is_searched() {
    let world = World::new();
    finds_what_was_said_and_not_what_was_erased(&world, 0);
    assert!(!world.store.join("search.sqlite3").exists());
}

#[apply(test!)]
fn a_long_log_gives_the_same_answers() {
    let world = World::new();
    let req = world.agent("req");
    finds_what_was_said_and_not_what_was_erased(&world, lengthen(&req));
    let page = req.json("task list --search filler --before 1700 --limit 250");
    assert_eq!(row(&page, "count has_more"), "250 true");
    assert_eq!(page["tasks"][0]["number"], 1450);
}

#[apply(test!)]
#[only(Sqlite, because = "it is about the index's file")]
fn the_index_keeps_nothing_redacted_and_a_damaged_one_is_replaced() {
    let world = World::new();
    let (req, index) = (world.agent("req"), world.store.join("search.sqlite3"));
    lengthen(&req);
    req.ok("task reply 7 --note quokka");
    let is_in_store = || {
        let files = req.cd(&world.store).files(true);
        files
            .into_iter()
            .filter(|(_, (_, bytes))| bytes.windows(5).any(|it| it == b"uokka"))
            .map(|it| it.0)
            .collect::<Vec<_>>()
    };
    std::fs::write(&index, "no database".repeat(999)).unwrap();
    assert_eq!([0; 2].map(|_| found(&req, "quokka")), ["7", "7"]);
    assert!(is_in_store().contains(&"search.sqlite3".into()));
    let stale = std::fs::read(&index).unwrap();
    let note = text(&req.json("event list --order desc --limit 1")["events"][0]["id"]);
    req.ok(&format!("redact {note} --note secret"));
    assert!(is_in_store().is_empty());

    // A batonlog that knows nothing of the index leaves it behind when it redacts.
    std::fs::write(&index, stale).unwrap();
    assert_eq!(found(&req, "quokka"), "");
    assert!(is_in_store().is_empty());
}

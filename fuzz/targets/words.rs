//! What people type and paste: names, text, times, metadata and URLs.

use serde_json::{Value, json};

use super::log::{Log, assert_blames_input};
use crate::{
    client::remote::HubUrl,
    domain::{
        Agent, JsonObject, Moment, Name, TaskId, Timestamp, audit::Checkpoint, handoff_text,
        parse_duration_ms, request, short_duration, text,
    },
    engine::db::PostgresUrl,
    frontend::view::command_line,
};

thread_local! {
    static TASKS: Log = {
        let log = Log::empty();
        for id in ["task_fix_a", "task_fix_b", "é.1"] {
            let task = json!({"to_agent": "w", "goal": "g", "done": "d", "project": "p", "id": id});
            log.call("r", "task_create", task).unwrap();
        }
        log
    };
}

/// Tries the input as a task's name, an id, an agent, a word for a shell, and a request's body.
pub fn names(input: &[u8]) -> bool {
    let text = &*String::from_utf8_lossy(input);
    let agent = text.parse::<Agent>().ok();
    if let Some(agent) = &agent {
        assert_eq!(agent.parse::<Agent>().as_ref().ok(), Some(agent));
        // On Windows the command is quoted for other shells than shlex knows.
        if cfg!(unix) {
            let words = shlex::split(&command_line::command("inbox", Some(agent))).unwrap();
            assert_eq!(words[2..].join("="), format!("--agent={agent}"));
        }
    }
    if !text.contains('\0') {
        assert_eq!(shlex::split(&text::posix_word(text)).unwrap(), [text]);
    }
    let chosen = text.parse::<TaskId>().ok().filter(|id| request::check_chosen_id(id).is_ok());
    for id in chosen.into_iter().chain([request::task_id(text, "7f")]) {
        let line = handoff_text::line(&id, agent.as_ref(), "batonlog task claim");
        for pasted in [format!("> \"{}\"\r\n", line.replace(' ', "\n ")), line] {
            assert_eq!(handoff_text::task_in(&pasted).as_deref(), Some(&*id), "{pasted}");
        }
    }
    let stream = request::stream_of(text);
    assert_eq!(stream.parse::<Name>().unwrap(), stream);
    let mut body = String::new();
    let (goal, _) = request::write_goal(&mut body, text, "d");
    assert_eq!(goal.of(&body), text);
    let (goal, done) = request::read_goal(text);
    assert!([goal, done].iter().all(|span| text.get(span.0..span.1).is_some()));
    let found = TASKS.with(|log| log.call("r", "task_get", json!({"task": text})));
    found.inspect_err(assert_blames_input).is_ok()
}

/// Decoding loses nothing, and escaping leaves no character that could control a terminal.
pub fn text(input: &[u8]) -> bool {
    let any = &*String::from_utf8_lossy(input);
    let is_control = |c: char| c.is_control() || ['\u{202e}', '\u{2066}'].contains(&c);
    assert!(!text::escape(any).contains(is_control));
    assert!(!text::indented(any, " ").replace(['\n', '\t'], "").contains(is_control));
    let preview = text::preview(any, 20);
    assert!(preview.chars().count() <= 21 && !preview.contains(['\n', '\r']));
    let json = text::escape_in_json(&json!(any).to_string());
    assert!(!json.contains(is_control));
    assert_eq!(serde_json::from_str::<String>(&json).unwrap(), any);
    for saved in marked_encodings(any) {
        assert_eq!(text::decode(saved).unwrap(), any);
    }
    // Valid UTF-8 loses nothing but a byte order mark.
    assert_eq!(text::decode(any.into()).unwrap(), any.strip_prefix('\u{feff}').unwrap_or(any));
    let Ok(decoded) = text::decode(input.to_vec()).inspect_err(assert_blames_input) else {
        return false;
    };
    let is_marked = marked_encodings(&decoded).iter().any(|bytes| bytes == input);
    assert!(is_marked || decoded.as_bytes() == input, "{decoded:?}");
    true
}

/// Tries the input as a time, a duration, a checkpoint and metadata. Each value that parses must
/// parse again once it is printed.
pub fn values(input: &[u8]) -> bool {
    let text = &*String::from_utf8_lossy(input);
    let time = text.parse::<Timestamp>().inspect(|time| {
        assert_eq!(Timestamp::exact(&time.to_string()), Some(*time));
        assert_eq!(time.to_string().parse::<Timestamp>().unwrap(), *time);
        assert_eq!(time.to_string().len(), "2026-03-15T10:30:00.000Z".len(), "{time}");
        assert!(text.parse::<Moment>().is_ok());
    });
    let duration = parse_duration_ms(text).inspect(|ms| {
        assert_eq!(parse_duration_ms(&format!("{ms}ms")).unwrap(), *ms);
        parse_duration_ms(&short_duration(*ms)).unwrap();
    });
    let checkpoint = text.parse::<Checkpoint>().inspect(|checkpoint| {
        assert_eq!(checkpoint.to_string().parse::<Checkpoint>().unwrap(), *checkpoint);
    });
    let metadata = JsonObject::parse(text).inspect(|metadata| {
        let value = |text| serde_json::from_str::<Value>(text).unwrap();
        assert_eq!(value(metadata.text()), value(text.trim_start_matches('\u{feff}')));
        assert_eq!(JsonObject::parse(metadata.text()).unwrap().text(), metadata.text());
        assert!(!metadata.text().contains(['\n', '\r']));
    });
    time.is_ok() || duration.is_ok() || checkpoint.is_ok() || metadata.is_ok()
}

/// Tries the input as a URL, without connecting. The displayed form must parse to the same form,
/// and must not contain the password.
pub fn urls(input: &[u8]) -> bool {
    let text = &*String::from_utf8_lossy(input);
    let hub = HubUrl::parse(&format!("https://{text}")).inspect(|url| {
        assert!(!url.to_string().contains(['@', '?', '#']));
        assert_eq!(HubUrl::parse(&url.to_string()).unwrap().to_string(), url.to_string());
    });
    let postgres = PostgresUrl::parse(&format!("postgres://{text}")).inspect(|url| {
        assert_eq!(PostgresUrl::parse(&url.shown).unwrap().shown, url.shown);
    });
    // The secret is longer than the input, so the input cannot contain it by chance.
    let secret = "s".repeat(text.len() + 20);
    for url in [
        format!("postgres://u:{secret}@{text}"),
        format!("postgres://u:{secret}{text}@h"),
        format!("postgres://h/d?{text}&password={secret}"),
    ] {
        let shown =
            PostgresUrl::parse(&url).map_or_else(|error| error.to_string(), |url| url.shown);
        assert!(!shown.contains(&secret), "{url} is shown as {shown}");
    }
    hub.is_ok() || postgres.is_ok()
}

/// `text` after a byte order mark, in UTF-8 and in both byte orders of UTF-16.
fn marked_encodings(text: &str) -> [Vec<u8>; 3] {
    let text = &*format!("\u{feff}{text}");
    let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
}

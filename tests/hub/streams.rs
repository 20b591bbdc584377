//! A hub's event streams.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use super::owned_hub::{note, started};
use crate::support::*;

only!(Sqlite | Postgres, because = "these tests start their own hubs");

#[apply(test!)]
fn a_stream_filters_and_resumes() {
    let world = World::new();
    let (hub, owner, token) = started(&world);
    let first = text(&hub.post("event_append", &token, &note("wrk", "0")).1["id"]);
    let filtered = "/logstream/stream?to_agent=wrk&type=note&type=other&topic=";
    let live = hub.events(filtered, &token, &[]);
    world.await_listening("wrk", true);
    for (to, body) in [("wrk", "1"), ("other", "no"), ("*", "2")] {
        owner.ok(&format!(
            "event append --type note --stream s --room r --to-agent '{to}' --body {body}"
        ));
    }
    let since = hub.events(&format!("{filtered}&since_event_id={first}"), &token, &[]);
    let resumed = hub.events(filtered, &token, &[("last-event-id", &first)]);
    hub.post("event_append", &token, &note("wrk", "3\n\nid: forged"));
    for stream in [live, since, resumed] {
        assert_eq!(column(&stream.take(3).collect(), "body"), "1 2 3\n\nid: forged");
    }
    for query in ["since_event_id=evt_none", "status=nonsense", "type=Bad!", "colour=red"] {
        assert_eq!(
            hub.send(&format!("GET /logstream/stream?{query}"), &token, &[], b"").status(),
            400,
            "{query}"
        );
    }
}

#[apply(test!)]
fn a_stalled_subscriber_blocks_nobody_and_misses_nothing() {
    let world = World::new();
    let (hub, owner, token) = started(&world);
    let (stalled, mut prompt) =
        (hub.events("/v1/stream", &token, &[]), hub.events("/v1/stream", &token, &[]));
    // Thirty of these overflow both the socket buffers and the hub's cache of recent events.
    let body = "x".repeat(1 << 20);
    for seq in 1..=30 {
        hub.post("event_append", &token, &note("a", &body));
        assert_eq!(prompt.next().unwrap()["seq"], seq);
    }
    assert!(stalled.take(30).map(|event| event["seq"].as_u64().unwrap()).eq(1..=30));

    let [before, secret] = ["before", "secret"]
        .map(|body| text(&hub.post("event_append", &token, &note("a", body)).1["id"]));
    owner.ok(&format!("redact {secret} --force --note leaked"));
    assert!(prompt.any(|event| event["effect"] == "redacted"));
    assert_eq!(
        row(
            &hub.events("/v1/stream", &token, &[("last-event-id", &before)]).next().unwrap(),
            "redacted body"
        ),
        "true "
    );
}

#[apply(test!)]
fn a_hub_that_stops_answers_requests_in_flight_and_ends_its_streams() {
    let world = World::new();
    let (hub, _, token) = started(&world);
    let mut stream = hub.events("/v1/stream?type=other", &token, &[]);
    let mut socket = TcpStream::connect(&hub.url[7..]).unwrap();
    let body = note("a", "b").to_string();
    let head = format!(
        "POST /v1/event_append HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {token}\r\nexpect: 100-continue\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    socket.write_all(head.as_bytes()).and_then(|()| socket.read_exact(&mut [0; 25])).unwrap();
    hub.running.signal(libc::SIGTERM);
    assert_eq!(stream.next(), None);
    socket.write_all(body.as_bytes()).unwrap();
    assert_has(std::io::read_to_string(socket).unwrap(), "HTTP/1.1 200");
    assert_has(hub.running.finish().exits(143).stderr, r#""message":"stopped""#);
}

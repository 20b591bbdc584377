//! Steady writes through a hub, for the tests that disrupt it.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    thread,
};

use serde_json::Value;

use crate::support::*;

pub const APPEND: &str = "--json event append --type note --stream s --room r --body";

/// Runs six writers and a follower through `client` while `disrupt` runs. `disrupt` is given a
/// function that waits until more writes have succeeded.
pub fn under_load(client: &Shell, disrupt: impl FnOnce(&dyn Fn())) {
    struct Ender<'a>(&'a AtomicBool);
    impl Drop for Ender<'_> {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }
    let mut follower = client.spawn("watch --all --follow --from-start --json");
    let (batches, successes, is_over) =
        (follower.lines(), AtomicUsize::new(0), AtomicBool::new(false));
    let mut followed = batches
        .flat_map(|batch| batch["events"].as_array().unwrap_or_else(|| panic!("{batch}")).clone())
        .peekable();
    let write = |writer: usize| {
        let mut written = Vec::new();
        for body in (0..).map(|n| format!("{writer}-{n}")).take_while(|_| !is_over.load(SeqCst)) {
            let output = client.run(&format!("{APPEND} {body}"));
            if output.code == Some(0) {
                written.push(body);
                successes.fetch_add(1, SeqCst);
            } else {
                assert_eq!(output.failed_with(1, "unreachable").get("perhaps_written"), None);
            }
        }
        written
    };
    let mut acknowledged: Vec<_> = thread::scope(|scope| {
        let (ender, writers) = (
            Ender(&is_over),
            Vec::from_iter((0..6).map(|writer| scope.spawn(move || write(writer)))),
        );
        let progress = || {
            let wanted = successes.load(SeqCst) + 30;
            eventually("writes succeed", || successes.load(SeqCst) >= wanted);
        };
        followed.peek();
        progress();
        disrupt(&progress);
        drop(ender);
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    let events = client.json("event list --limit 10000")["events"].as_array().unwrap().clone();
    assert_eq!(followed.take(events.len()).collect::<Vec<Value>>(), events);
    let mut stored: Vec<_> = events.iter().map(|event| text(&event["body"])).collect();
    stored.sort();
    acknowledged.sort();
    assert_eq!(stored, acknowledged);
    assert_eq!(client.json("verify")["ok"], true);
}

//! A client behind a proxy, or in front of one that limits, fails, redirects or holds streams back.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::mpsc,
    thread,
};

use crate::support::{
    hub::{Hub, head_of, token},
    *,
};

only!(Sqlite, because = "these tests start their own hubs, and the database plays no part");

/// A proxy that gives each connection's first request to `answer`. If that returns a response, the proxy
/// sends it and keeps the connection open. Otherwise it passes the request on to the hub.
fn proxy(hub: &Hub, mut answer: impl FnMut(&str) -> Option<String> + Send + 'static) -> String {
    let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), hub.url[7..].to_owned());
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head = head_of(&mut client);
            if let Some(response) = answer(&head) {
                client.write_all(response.as_bytes()).unwrap();
                thread::spawn(move || client.read_to_end(&mut Vec::new()));
                continue;
            }
            let mut hub = TcpStream::connect(&target).unwrap();
            hub.write_all(head.replacen("\r\n", "\r\nconnection: close\r\n", 1).as_bytes())
                .unwrap();
            let ends = [(client.try_clone().unwrap(), hub.try_clone().unwrap()), (hub, client)];
            for (mut from, mut to) in ends {
                thread::spawn(move || {
                    std::io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write))
                });
            }
        }
    });
    url
}

fn response(status: &str, headers: &str) -> Option<String> {
    Some(format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 0\r\n{headers}\r\n"))
}

fn start() -> (World, Shell, Hub, Shell) {
    let world = World::new();
    let owner = world.agent("owner");
    let (token, hub) = (token(&owner, "wrk", "agent"), Hub::start(&owner, ""));
    let wrk = hub.client(&owner, &token).env("BATONLOG_AGENT", "wrk");
    (world, owner, hub, wrk)
}

#[apply(test!)]
fn passing_errors_are_waited_out_for_as_long_as_the_proxy_asks() {
    let (_world, owner, hub, wrk) = start();
    owner.create("");
    let (asked, times) = mpsc::channel();
    let mut errors =
        ["429 Slow", "521 Down", "524 Timeout", "500 Error", "408 Timeout"].into_iter();
    let url = proxy(&hub, move |_| {
        asked.send(std::time::Instant::now()).unwrap();
        response(errors.next()?, "retry-after: 2\r\n")
    });
    assert_eq!(wrk.env("BATONLOG_STORE", url).json("watch --timeout 60s")["count"], 1);
    let [first, second] = [(); 2].map(|()| times.recv().unwrap());
    assert!((second - first).as_secs() >= 2);
}

#[apply(test!)]
fn a_redirect_is_not_followed_and_names_its_target() {
    let (_world, _, hub, wrk) = start();
    let url = proxy(&hub, |_| {
        response("301 Moved", "location: https://new.example/v1/task_list?key=k\r\n")
    });
    let error = wrk.env("BATONLOG_STORE", url).fails("task list", 1, "storage");
    assert!(
        text(&error["error"]).ends_with("redirects to https://new.example/v1/task_list"),
        "{error}"
    );
}

#[apply(test!)]
fn a_waiter_polls_if_its_stream_is_held_back() {
    let (_world, owner, hub, wrk) = start();
    let (asked, requests) = mpsc::channel();
    let url = proxy(&hub, move |head| {
        asked.send(head.to_owned()).unwrap();
        head.contains("changes?")
            .then(|| "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n".into())
    });
    let waiter = wrk.env("BATONLOG_STORE", url).spawn("task next --wait");
    // Some proxies hold back only the response to a GET.
    assert!(requests.iter().find(|head| head.contains("changes?")).unwrap().starts_with("POST"));
    assert_eq!(requests.iter().filter(|head| head.contains("task_next")).take(2).count(), 2);
    owner.create("");
    waiter.finish().exits(0);
    assert!(!requests.try_iter().any(|head| head.contains("changes?")));
}

/// The hub's name is never looked up: each request goes to one of this test's listeners.
#[apply(test!)]
fn the_proxy_is_the_one_for_the_hubs_scheme() {
    let (_world, _, _hub, wrk) = start();
    for (scheme, variables, used, greeting) in [
        ("https", ["HTTP_PROXY", "ALL_PROXY", "HTTPS_PROXY"], "http", &b"CONNECT"[..]),
        ("http", ["HTTPS_PROXY", "ALL_PROXY", "http_proxy"], "http", b"CONNECT"),
        ("https", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"], "socks5h", b"\x05"),
    ] {
        let listeners = variables.map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
        let mut shell = wrk.env("BATONLOG_STORE", format!("{scheme}://hub.invalid"));
        for (name, listener) in variables.iter().zip(&listeners) {
            listener.set_nonblocking(true).unwrap();
            shell = shell.env(name, format!("{used}://{}", listener.local_addr().unwrap()));
        }
        let (_running, mut accepted) = (shell.spawn("task list --allow-plain-http"), None);
        eventually("the last variable's proxy is asked", || {
            accepted = listeners[2].accept().ok();
            accepted.is_some()
        });
        let (mut stream, mut start) = (accepted.unwrap().0, vec![0; greeting.len()]);
        stream.set_nonblocking(false).and_then(|()| stream.read_exact(&mut start)).unwrap();
        assert_eq!(start, greeting);
    }
}

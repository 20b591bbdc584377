//! The board's static files, which are built into the program. They contain nothing from the log,
//! so they need no token.

use axum::{
    http::{HeaderValue, header},
    response::Response,
};

use super::reply;

/// The content security policy. The board may load and run only its own files, no string can become
/// markup, and no other page may put the board in a frame.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

pub struct Asset {
    name: &'static str,
    content: &'static str,
}

macro_rules! assets {
    ($($name:literal)+) => {
        &[$(Asset { name: $name, content: include_str!(concat!("../../../board/", $name)) }),+]
    };
}

pub const ASSETS: &[Asset] = assets! {
    "index.html" "icon.svg" "base.css" "overview.css" "task.css"
    "actions.js" "api.js" "artifacts.js" "criteria.js" "dialog.js" "diff.js" "dom.js" "graph.js" "live.js"
    "main.js" "overview.js" "parts.js" "patch.js" "replay.js" "route.js" "signin.js" "task.js" "text.js"
    "timeline.js"
};

impl Asset {
    pub fn path(&self) -> String {
        match self.name {
            "index.html" => "/".to_owned(),
            name => format!("/board/{name}"),
        }
    }

    pub fn response(&self) -> Response {
        let content_type = match self.name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        let mut response = reply::of_type(content_type, self.content.into());
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
        headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
        headers.insert("cross-origin-opener-policy", HeaderValue::from_static("same-origin"));
        response
    }
}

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
    "index.html" "icon.svg"
    "base.css" "forms.css" "frame.css" "review.css" "task.css" "views.css"
    "api.js" "dom.js" "header.js" "live.js" "main.js" "parts.js" "place.js" "refusal.js" "replay.js"
    "route.js" "signin.js" "storage.js" "text.js"
    "forms/decisions.js" "forms/dialog.js" "forms/fields.js" "forms/forcing.js" "forms/task_form.js"
    "review/binary.js" "review/comments.js" "review/files.js" "review/interdiff.js"
    "review/lines.js" "review/panel.js" "review/patch.js" "review/words.js"
    "views/agents.js" "views/artifacts.js" "views/cards.js" "views/criteria.js" "views/graph.js"
    "views/index.js" "views/plan.js" "views/queue.js" "views/spending.js" "views/task.js"
    "views/tasks.js" "views/timeline.js" "views/today.js" "views/work.js"
    "vendor/dagre.js" "vendor/jsdiff/diff/array.js" "vendor/jsdiff/diff/base.js"
    "vendor/jsdiff/util/yield.js" "vendor/dagre.LICENSE" "vendor/jsdiff.LICENSE"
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
            Some("LICENSE") => "text/plain; charset=utf-8",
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

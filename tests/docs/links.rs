//! Links lead somewhere, and the README leads to every page.

use std::path::Path;

use super::markdown::{Page, SOURCE};
use crate::support::*;

only!(Sqlite, because = "these tests read Markdown and open no log");

fn broken_links(page: &Page) -> Vec<String> {
    let resolves = |link: &str| {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let here = Path::new(&page.path);
        let target = if file.is_empty() { here.into() } else { here.parent().unwrap().join(file) };
        Path::new(SOURCE).join(&target).exists()
            && (anchor.is_empty() || Page::read(target.to_str().unwrap()).has_anchor(anchor))
    };
    let broken = page.links().filter(|link| !link.contains("://") && !resolves(link));
    broken.map(|link| format!("{}: {link}", page.path)).collect()
}

#[apply(test!)]
fn every_link_and_anchor_resolves() {
    let broken: Vec<_> = Page::all().iter().flat_map(broken_links).collect();
    assert!(broken.is_empty(), "{broken:#?}");
}

#[apply(test!)]
fn a_broken_link_is_noticed() {
    let text = "[a](tasks.md#working) [`b`](gone.md) [c](tasks.md#gone) [d](#gone) `[e](quoted)`";
    assert_eq!(
        broken_links(&Page::parse("docs/git.md", text)),
        ["docs/git.md: gone.md", "docs/git.md: tasks.md#gone", "docs/git.md: #gone"]
    );
}

#[apply(test!)]
fn an_index_leads_to_every_page() {
    let (readme, protocol) = (Page::read("README.md"), Page::read("protocol/README.md"));
    let pages = Page::all();
    for path in pages.iter().map(|page| &page.path).filter(|path| **path != readme.path) {
        let from_protocol = |link| path.starts_with(&format!("protocol/{link}"));
        let is_linked =
            readme.links().any(|link| link == path) || protocol.links().any(from_protocol);
        assert!(is_linked, "no README links to {path}");
    }
}

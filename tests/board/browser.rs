//! The page in Chromium. The scenarios are in `tests/browser`.

use crate::support::*;

only!(Sqlite, because = "the scenarios make their own stores");

fn in_chromium(file: &str) {
    let output = node::node().args(["--test", "--test-reporter=spec", file]).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !said.contains(" pass 0"), "{said}");
}

#[apply(test!)]
#[needs(Browser)]
fn the_page_shows_the_log() {
    in_chromium("looking.test.js");
}

#[apply(test!)]
#[needs(Browser)]
fn a_person_answers_creates_and_judges_tasks() {
    in_chromium("acting.test.js");
}

#[apply(test!)]
#[needs(Browser)]
fn agents_markup_is_shown_as_text_and_tokens_stay_secret() {
    in_chromium("safety.test.js");
}

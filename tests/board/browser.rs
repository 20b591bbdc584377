//! The page in a browser. The scenarios are in `tests/browser`.

use crate::support::*;

only!(Sqlite, because = "the scenarios make their own stores");

fn run(file: &str, env: &[(&str, &str)]) {
    let mut node = node::node();
    node.args(["--test", "--test-reporter=spec", file]).envs(env.iter().copied());
    let output = node.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !said.contains(" pass 0"), "{said}");
}

fn in_firefox(file: &str) {
    run(file, &[("BOARD_TEST_BROWSER", "firefox")]);
}

#[apply(test!)]
#[needs(Browser)]
fn the_page_shows_the_log() {
    run("looking.test.js", &[]);
}

#[apply(test!)]
#[needs(Browser)]
fn a_person_answers_creates_and_judges_tasks() {
    run("acting.test.js", &[]);
}

#[apply(test!)]
#[needs(Browser)]
fn a_form_loses_nothing_and_sends_nothing_twice() {
    run("forms.test.js", &[]);
}

#[apply(test!)]
#[needs(Browser, Ssh)]
fn a_person_reviews_a_delivery() {
    run("review.test.js", &[]);
}

#[apply(test!)]
#[needs(Browser)]
fn the_views_tell_of_a_nights_run() {
    run("morning.test.js", &[]);
}

#[apply(test!)]
#[needs(Browser)]
fn agents_markup_is_shown_as_text_and_tokens_stay_secret() {
    run("safety.test.js", &[]);
}

#[apply(test!)]
#[needs(Browser, Nginx)]
fn a_hubs_board_works_behind_tls_and_a_proxy() {
    run("hubs.test.js", &[]);
}

#[apply(test!)]
#[needs(Browser, Nginx, Postgres)]
fn the_board_of_a_hub_on_postgres_works_too() {
    let store = postgres_server::shared().new_log();
    for file in ["hubs.test.js", "morning.test.js"] {
        run(file, &[("BOARD_TEST_POSTGRES", &store)]);
    }
}

#[apply(test!)]
#[needs(Browser, Firefox, Ssh)]
fn a_person_decides_and_reviews_in_firefox() {
    in_firefox("acting.test.js");
    in_firefox("review.test.js");
}

#[apply(test!)]
#[needs(Browser, Firefox)]
fn the_views_work_in_firefox() {
    in_firefox("morning.test.js");
}

//! Runs each declared test on each of its backends.
//!
//! Rust's own test runner must know at compile time which tests to ignore. This one finds out what
//! the machine lacks as it runs, so a test that was left out is never counted as passed.

use std::{
    backtrace::{Backtrace, BacktraceStatus},
    cell::RefCell,
    panic,
    process::ExitCode,
    thread::available_parallelism,
};

use libtest_mimic::{Arguments, Completion, Failed, Trial};

use super::{
    backend::Backend,
    left_out::{NeedsUnix, left_out},
    prerequisite::Prerequisite,
    test_case::TestCase,
};

/// A test spends much of its time waiting for a disk, a timer or another process.
const TESTS_PER_CORE: usize = 2;

thread_local! {
    /// The panic messages of the test that this thread runs. `None` on any other thread.
    static PANICS: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// `trials` are tests that are not declared, and need nothing.
pub fn run_tests(mut trials: Vec<Trial>) -> ExitCode {
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert_with(default_threads);
    collect_panics();

    for case in inventory::iter::<TestCase> {
        let (_crate, path) = case.path.split_once("::").unwrap();
        for &backend in case.backends {
            let name = format!("{path}::{}", backend.suffix());
            trials.push(Trial::ignorable_test(name, move || run_one(case, backend)));
        }
    }
    assert!(
        inventory::iter::<TestCase>().next().is_some(),
        "the linker has dropped the declared tests"
    );
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&arguments, trials).exit_code()
}

fn default_threads() -> usize {
    match std::env::var("RUST_TEST_THREADS") {
        Ok(count) => count.parse().expect("RUST_TEST_THREADS is a number"),
        Err(_) => TESTS_PER_CORE * available_parallelism().map_or(1, usize::from),
    }
}

fn run_one(case: &'static TestCase, backend: Backend) -> Result<Completion, Failed> {
    let database = backend.uses_postgres().then_some(&Prerequisite::Postgres);
    PANICS.set(Some(String::new()));
    let outcome = panic::catch_unwind(|| {
        if let Some(reason) = case.needs.iter().chain(database).find_map(|it| it.why_missing()) {
            return left_out(reason);
        }
        case.run(backend);
        Ok(Completion::Completed)
    });
    let panics = PANICS.take().unwrap();
    match outcome {
        Ok(completion) => completion,
        Err(cause) => match cause.downcast::<NeedsUnix>() {
            Ok(needs) => Ok(Completion::ignored_with(&needs.0)),
            Err(_) => Err(panics.into()),
        },
    }
}

/// Keeps a test's panic messages for the report of its failure. Other threads print theirs at once.
fn collect_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        PANICS.with_borrow_mut(|panics| match panics {
            Some(panics) => {
                *panics += &format!("{info}\n");
                let backtrace = Backtrace::capture();
                if backtrace.status() == BacktraceStatus::Captured {
                    *panics += &backtrace.to_string();
                }
            }
            None => print(info),
        });
    }));
}

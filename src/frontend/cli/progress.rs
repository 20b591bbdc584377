//! The progress bar. It is drawn on stderr, and only if that is a terminal.

use std::{cell::RefCell, io::Read, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};

/// A progress bar that is created only once there is progress to show.
#[derive(Default)]
pub struct Bar(RefCell<Option<ProgressBar>>);

impl Bar {
    pub fn events(&self, done: u64, total: u64) {
        let mut bar = self.0.borrow_mut();
        let bar = bar
            .get_or_insert_with(|| styled("{wide_bar} {human_pos}/{human_len} events, {eta} left"));
        bar.set_length(total);
        bar.set_position(done);
    }

    /// Shows progress as `input` is read. `length` is `None` for a pipe.
    pub fn reading<R: Read>(&self, input: R, length: Option<u64>) -> impl Read + use<R> {
        let bar = styled(if length.is_some() {
            "{wide_bar} {bytes}/{total_bytes}, {eta} left"
        } else {
            "{spinner} {bytes}"
        });
        if let Some(length) = length {
            bar.set_length(length);
        }
        self.0.borrow_mut().insert(bar).wrap_read(input)
    }

    /// Shows a spinner, for work whose progress is unknown.
    pub fn busy(&self, doing: &'static str) {
        let bar = styled("{spinner} {msg}, {elapsed}").with_message(doing);
        self.0.borrow_mut().insert(bar).enable_steady_tick(Duration::from_millis(150));
    }

    pub fn clear(&self) {
        if let Some(bar) = self.0.take() {
            bar.finish_and_clear();
        }
    }
}

fn styled(template: &str) -> ProgressBar {
    ProgressBar::no_length()
        .with_style(ProgressStyle::with_template(template).expect("our templates are valid"))
}

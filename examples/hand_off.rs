//! A requester and a worker, on a thread each, which share nothing but the store.
//!
//! ```sh
//! cargo run --example hand_off -- ./log
//! batonlog task history 1 --store ./log
//! ```

use std::{env, error::Error, thread, time::Duration};

use batonlog::{Log, NewTask, Reply, State, Task};

type Failure = Box<dyn Error + Send + Sync>;

const PATIENCE: Duration = Duration::from_secs(60);

fn main() -> Result<(), Failure> {
    let store = env::args().nth(1).ok_or("name a store: a directory or a postgres:// URL")?;
    let task = hand_off(&store)?;
    println!("Task {} is {:?}: {}", task.number, task.state, task.result.unwrap_or_default());
    Ok(())
}

pub fn hand_off(store: &str) -> Result<Task, Failure> {
    thread::scope(|threads| {
        let worker = threads.spawn(|| work(store));
        let task = request(store)?;
        worker.join().expect("the worker does not panic")?;
        Ok(task)
    })
}

fn request(store: &str) -> Result<Task, Failure> {
    let log = Log::open(store, "lead")?;
    let asked = log.create(&NewTask::new("counter", "Count the words in this goal", "A number"))?;
    let answered = log.wait(&asked, PATIENCE)?.ok_or("nobody answered")?;
    if answered.state != State::Ready {
        return Err(format!("the task is {:?}", answered.state).into());
    }
    Ok(log.accept(&answered)?)
}

fn work(store: &str) -> Result<(), Failure> {
    let log = Log::open(store, "counter")?;
    let task = log.claim_next(PATIENCE)?.ok_or("no task came")?;
    let words = task.goal.split_whitespace().count();
    match log.reply(&task, Reply::Ready, &words.to_string()) {
        Ok(_) => Ok(()),
        // The task was withdrawn meanwhile, or has passed to another worker.
        Err(error) if matches!(error.code(), "wrong_state" | "stale_claim") => Ok(()),
        Err(error) => Err(error.into()),
    }
}

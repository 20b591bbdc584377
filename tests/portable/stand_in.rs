//! The test program itself, in the place of an agent or of a shell.

use std::{
    env,
    fs::{self, File},
    process::{Command, ExitCode},
    thread,
    time::Duration,
};

pub const FLAG: &str = "--stand-in";
/// It ends by itself if a test fails to end it.
const LIFE: Duration = Duration::from_secs(120);

/// Plays the part that the arguments name, if they name one.
pub fn be_stand_in() -> Option<ExitCode> {
    let args: Vec<_> = env::args().skip(1).collect();
    let [_, part, rest @ ..] = args.first().filter(|first| *first == FLAG).map(|_| &args[..])?
    else {
        return None;
    };
    match &**part {
        "agent" => {
            fs::write("../directory", env::current_dir().unwrap().to_str().unwrap()).unwrap();
            Command::new(env::current_exe().unwrap()).args([FLAG, "grandchild"]).status().unwrap();
        }
        // The lock shows that it is alive.
        "grandchild" => {
            let alive = File::create("../alive").unwrap();
            alive.lock().unwrap();
            fs::write("../started", "").unwrap();
            thread::sleep(LIFE);
        }
        "parent" => {
            // A waiter under `nohup` carries on by design, and the tests may have been started that way.
            #[cfg(unix)]
            // SAFETY: this only restores a signal's default action.
            unsafe {
                libc::signal(libc::SIGHUP, libc::SIG_DFL)
            };
            let output = File::create("output").unwrap();
            Command::new(&rest[0]).args(&rest[1..]).stdout(output).status().unwrap();
        }
        other => panic!("there is no part {other}"),
    }
    Some(ExitCode::SUCCESS)
}

//! Running a command whose stdout is a terminal.

use std::{
    fs::File,
    io::{BufReader, Read, Write},
    os::fd::FromRawFd,
    ptr::null_mut,
};

use super::shell::{BINARY, Shell};

/// What `batonlog LINE` shows. It must succeed.
pub fn on_terminal(shell: &Shell, line: &str) -> String {
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: `openpty` fills in two new descriptors, which nothing else owns.
    let [ours, mut theirs] = unsafe {
        assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), null_mut()), 0);
        [ours, theirs].map(|descriptor| File::from_raw_fd(descriptor))
    };
    let mut command = shell.env("TERM", "xterm").program(BINARY);
    command.args(line.split(' ')).stdout(theirs.try_clone().unwrap());
    let reader = std::thread::spawn(move || {
        let bytes = BufReader::new(ours).bytes().map(Result::unwrap);
        bytes.take_while(|byte| *byte != 0).collect::<Vec<_>>()
    });
    assert!(command.status().unwrap().success(), "{line}");
    // Other tests' children may have inherited the terminal, so its end is marked and not awaited.
    theirs.write_all(b"\0").unwrap();
    String::from_utf8_lossy(&reader.join().unwrap()).into_owned()
}

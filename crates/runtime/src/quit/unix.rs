//! The host is interrupted, as Ctrl-C would.

use std::fs::File;
use std::io;
use std::process::{Command, Stdio};

use checkrein_base::os;
use checkrein_hosts::{Event, Host};

/// Waits up to ten seconds for the process `$1` to end, and prints `$2`.
const SAY_AFTERWARDS: &str = r#"tries=0
while kill -0 "$1" 2>/dev/null && [ $((tries += 1)) -le 100 ]; do sleep 0.1; done
printf '\n%s\n' "$2""#;

pub(crate) fn process(host: &dyn Host, event: &Event) -> Option<u32> {
    host.process_to_interrupt(event)
}

pub(super) fn end(process: u32, message: &str) {
    // The journal has it too.
    let _ = tell_the_person(process, message);
    os::interrupt(process);
    std::thread::sleep(super::PATIENCE);
    os::kill(process);
}

/// The host shows nothing more from a hook, and clears its screen. So this writes there once it has gone.
fn tell_the_person(process: u32, message: &str) -> io::Result<()> {
    let place = os::terminal_of(process).unwrap_or(format!("/proc/{process}/fd/2").into());
    let screen = File::options().append(true).open(place)?;
    let mut say = Command::new("sh");
    say.args(["-c", SAY_AFTERWARDS, "sh", &process.to_string(), message]);
    say.stdin(Stdio::null())
        .stdout(screen)
        .stderr(Stdio::null());
    os::detached(&mut say).spawn().map(drop)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn the_message_follows_the_hosts_last_words() {
        let mut host = Command::new("sh");
        host.args(["-c", "read line; echo Exiting >&2"]);
        let host = host.stdin(Stdio::piped()).stderr(Stdio::piped());
        let mut host = host.spawn().unwrap();
        let (mut screen, mut said) = (host.stderr.take().unwrap(), String::new());
        tell_the_person(host.id(), "100% $(why)").unwrap();
        host.wait().unwrap();
        screen.read_to_string(&mut said).unwrap();
        assert_eq!(said, "Exiting\n\n100% $(why)\n");
    }
}

//! The desktop's notifications or, where there is no desktop, the terminal's.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::Command;

use checkrein_base::env;

use super::{Notification, run};

/// False if there is neither.
pub fn show(notification: &Notification, host_process: Option<u32>) -> bool {
    // Over SSH, the desktop is not the one that the person sits at.
    let desktop = desktop(notification).filter(|_| env::SSH_CONNECTION.get().is_none());
    desktop.is_some_and(|command| run(command, b"").is_ok())
        || host_process.is_some_and(|host| write_to_terminal(notification, host))
}

/// The text travels in arguments or variables, never in a script.
fn desktop(Notification { title, message, .. }: &Notification) -> Option<Command> {
    let mut command;
    if cfg!(target_os = "macos") {
        command = Command::new("osascript");
        let show = "display notification (item 2 of words_) with title (item 1 of words_)";
        command.args([
            "-e", "on run words_", "-e", show, "-e", "end run", title, message,
        ]);
    } else if cfg!(windows) {
        command = Command::new("powershell");
        let show = "Add-Type -AssemblyName System.Windows.Forms; $icon = New-Object System.Windows.Forms.NotifyIcon; \
                    $icon.Icon = [System.Drawing.SystemIcons]::Information; $icon.Visible = $true; \
                    $icon.ShowBalloonTip(8000, $env:TITLE, $env:MESSAGE, 'None'); Start-Sleep 8; $icon.Dispose()";
        command
            .args(["-NoProfile", "-Command", show])
            .env("TITLE", title)
            .env("MESSAGE", message);
    } else {
        env::DISPLAY.get().or(env::WAYLAND_DISPLAY.get())?;
        command = Command::new("notify-send");
        let body = message
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('\\', r"\\");
        command.args(["--app-name=checkrein", "--", title, &body]);
    }
    Some(command)
}

/// A hook has no terminal of its own, so this is the host's. The bell is for terminals that know
/// none of the sequences, and gets through tmux.
fn write_to_terminal(Notification { title, message, .. }: &Notification, host: u32) -> bool {
    let sequence = match env::TERM_PROGRAM.text().as_deref() {
        _ if env::KITTY_WINDOW_ID.get().is_some() => format!("\x1b]99;;{title}: {message}\x1b\\"),
        Some("iTerm.app" | "WezTerm" | "ghostty") => format!("\x1b]9;{title}: {message}\x07"),
        _ => format!(
            "\x1b]777;notify;{};{}\x07",
            title.replace(';', ","),
            message.replace(';', ",")
        ),
    };
    terminals(host).iter().any(|path| {
        let Ok(mut terminal) = std::fs::OpenOptions::new().append(true).open(path) else {
            return false;
        };
        terminal.is_terminal()
            && terminal
                .write_all(format!("{sequence}\x07").as_bytes())
                .is_ok()
    })
}

fn terminals(host: u32) -> Vec<PathBuf> {
    if cfg!(target_os = "linux") {
        let streams = (0..3)
            .filter_map(|stream| std::fs::read_link(format!("/proc/{host}/fd/{stream}")).ok());
        return streams.filter(|path| path.starts_with("/dev")).collect();
    }
    let listed = Command::new("ps")
        .args(["-o", "tty=", "-p", &host.to_string()])
        .output();
    let name = listed.map(|listed| String::from_utf8_lossy(&listed.stdout).trim().to_owned());
    name.into_iter()
        .map(|name| PathBuf::from("/dev").join(name))
        .collect()
}

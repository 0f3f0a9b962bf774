//! Programs that end processes by a name which much else on the machine has too.

use checkrein_base::globs;
use checkrein_shell::{Invocation, Options, hole, listed};

use super::{Effect, breach};
use crate::rules;

/// Runtimes, shells, editors, browsers and the desktop.
const BROAD_NAMES: &[&str] = &[
    "", "node", "nodejs", "npm", "npm run", "npx", "pnpm", "yarn", "bun", "deno", "python",
    "python2*", "python3", "python3.*", "pythonw", "ruby", "perl", "php", "java", "javaw",
    "dotnet", "go", "cargo", "beam.smp", "electron", "sh", "bash", "zsh", "fish", "pwsh",
    "powershell", "cmd", "tmux", "screen", "ssh", "sshd", "git", "wsl", "terminal", "iterm2",
    "code", "code helper*", "cursor", "vim", "nvim", "emacs", "idea", "chrome", "google chrome",
    "google-chrome", "chromium", "firefox", "safari", "msedge", "docker", "dockerd", "containerd",
    "postgres", "mysqld", "systemd", "xorg", "explorer", "windowserver", "server", "dev",
];
const CONTAINER_TOOLS: &[&str] = &["docker", "docker-compose", "podman"];
/// With one of these, `pkill` takes only some of the processes that have the name.
const NARROWING: &[&str] = &[
    "-P", "-g", "-s", "-t", "-F", "-n", "-o", "--parent", "--pgroup", "--session", "--pidfile",
    "--newest", "--oldest",
];

/// `hosts` are the programs that run agents, whose names are broad too.
pub fn effects(program: &str, call: &Invocation, hosts: &[&str]) -> Vec<Effect> {
    let arguments = call.arguments();
    let is_probe = arguments
        .first()
        .is_some_and(|first| listed(&["-0", "-l", "-V"], first));
    let name = match program {
        _ if super::asks_for_help(arguments) => None,
        _ if is_probe => None,
        // A container has only its own processes.
        _ if call.via.iter().any(|outer| listed(CONTAINER_TOOLS, outer)) => None,
        "pm2"
            if matches!(arguments, [verb] if verb == "kill") || arguments == ["delete", "all"] =>
        {
            Some("all that pm2 runs".to_owned())
        }
        "killall5" => return breach(&rules::KILL_ALL, ""),
        "kill" if matches!(arguments, [_, .., last] if last == "-1") => {
            return breach(&rules::KILL_ALL, "");
        }
        "kill" if !arguments.iter().all(|word| hole::is_known(word)) => {
            return vec![Effect::KillListed];
        }
        "pkill" | "killall" | "fkill" => broad_name(program, arguments, hosts),
        "docker" | "podman" if matches!(arguments, [verb, .., all] if verb == "kill" && all.starts_with(hole::EVERY)) => {
            Some("every container".to_owned())
        }
        "tmux" if arguments == ["kill-server"] => Some(program.to_owned()),
        "taskkill" => {
            let image = arguments
                .iter()
                .skip_while(|word| !globs::any(&["/im", "//im", "-im"], word))
                .nth(1);
            image
                .filter(|name| {
                    is_broad(name, hosts)
                        && !arguments.iter().any(|word| globs::wildcard("*/fi", word))
                })
                .cloned()
        }
        _ => None,
    };
    name.map(|name| breach(&rules::KILL_BY_NAME, name))
        .unwrap_or_default()
}

/// The broad name by which these commands, in a pipe or a substitution, list processes.
pub fn listed_by(calls: &[&Invocation], hosts: &[&str]) -> Option<String> {
    let lister = calls
        .iter()
        .rposition(|call| listed(&["pgrep", "pidof", "ps"], &call.program()))?;
    let (lister, filters) = (calls[lister], &calls[lister + 1..]);
    let if_broad = |name: &str| is_broad(name, hosts).then(|| name.to_owned());
    let mut names = Vec::new();
    if lister.program() != "ps" {
        names.push(broad_name("pgrep", lister.arguments(), hosts));
    } else if let Some(name) = Options::parse(lister.arguments(), &["-C"]).value(&["-C"]) {
        names.push(if_broad(name));
    }
    for filter in filters {
        let options = Options::parse(filter.arguments(), &[]);
        match (filter.program().as_str(), options.operands.first()) {
            ("grep" | "egrep" | "rg", Some(name)) if !options.has(&["-v"]) => {
                names.push(if_broad(name))
            }
            ("awk", Some(script)) => names.extend(script.split('/').nth(1).map(if_broad)),
            ("head", _) => return None,
            _ => {}
        }
    }
    // One narrow filter is enough.
    names.into_iter().collect::<Option<Vec<_>>>()?.pop()
}

fn broad_name(program: &str, arguments: &[String], hosts: &[&str]) -> Option<String> {
    let is_signal = |word: &&String| {
        word.len() > 3
            && word.starts_with('-')
            && word[1..]
                .chars()
                .all(|letter| letter.is_ascii_uppercase() || letter.is_ascii_digit())
    };
    let arguments: Vec<_> = arguments
        .iter()
        .filter(|word| !is_signal(word))
        .cloned()
        .collect();
    let options = Options::parse(
        &arguments,
        &[
            "-u", "-U", "-P", "-g", "-s", "-t", "-F", "--user", "--signal",
        ],
    );
    if program != "killall" && options.has(NARROWING) {
        return None;
    }
    match options.operands[..] {
        [] => options
            .value(&["-u", "-U", "--user"])
            .map(|user| format!("all of {user}'s")),
        _ => options
            .operands
            .iter()
            .find(|name| is_broad(name, hosts))
            .map(|name| (*name).to_owned()),
    }
}

/// For a name or a regular expression, such as `[n]ode` or `node|vite`.
fn is_broad(pattern: &str, hosts: &[&str]) -> bool {
    pattern.split('|').any(|name| {
        let name = name
            .replace(['[', ']', '(', ')', '^', '$', '\\'], "")
            .replace(".*", "");
        let name = name.trim_matches(['*', '.', ' ']);
        [BROAD_NAMES, hosts]
            .iter()
            .any(|names| globs::any(names, name.trim_end_matches(".exe")))
            && !name.contains(" -")
            && (!name.starts_with("python") || !name.contains(' '))
    })
}

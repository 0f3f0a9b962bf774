//! Programs that run the command that follows their own options.

use checkrein_base::text::listed;

use super::{Launch, Names, Work};
use crate::{Invocation, Options, hole};

struct Wrapper {
    names: Names,
    /// Options that take a value.
    valued: Names,
    /// Operands before the command, such as a duration.
    operands: usize,
    /// Options whose value is shell source.
    source: Names,
    /// Options with which nothing is run.
    inert: Names,
    /// Options that set the directory.
    directory: Names,
    passes_status: bool,
}

const fn wrapper(names: Names, valued: Names) -> Wrapper {
    Wrapper {
        names,
        valued,
        operands: 0,
        source: &[],
        inert: &[],
        directory: &[],
        passes_status: true,
    }
}

const WRAPPERS: &[Wrapper] = &[
    Wrapper {
        inert: &["-l", "--list", "-v", "--validate", "-e", "--edit", "-V"],
        directory: &["-D", "--chdir"],
        ..wrapper(
            &["sudo"],
            &[
                "-u", "-g", "-h", "-p", "-C", "-D", "-R", "-r", "-t", "-T", "-U", "--user",
                "--group", "--host", "--prompt", "--chdir", "--role", "--type",
            ],
        )
    },
    wrapper(&["doas", "pkexec", "run0"], &["-u", "-C", "--user"]),
    Wrapper {
        source: &["-c", "--command"],
        operands: 1,
        ..wrapper(&["su"], &["-c", "-s", "-g", "-G", "--command", "--shell"])
    },
    Wrapper {
        source: &["-c", "--command"],
        ..wrapper(
            &["runuser"],
            &[
                "-c", "-u", "-g", "-G", "-s", "--command", "--user", "--shell",
            ],
        )
    },
    Wrapper {
        source: &["-c"],
        operands: 1,
        ..wrapper(&["sg"], &["-c"])
    },
    Wrapper {
        operands: 1,
        ..wrapper(
            &["gosu", "su-exec", "chroot", "faketime", "setarch"],
            &["--userspec", "--groups"],
        )
    },
    Wrapper {
        source: &["-S", "--split-string"],
        directory: &["-C", "--chdir"],
        ..wrapper(
            &["env", "genv"],
            &[
                "-u", "-C", "-S", "-P", "--unset", "--chdir", "--split-string",
            ],
        )
    },
    wrapper(
        &[
            "cross-env", "nohup", "unbuffer", "chronic", "busybox", "toybox", "noglob",
            "nocorrect", "fakeroot", "eatmydata", "winpty", "arch", "gsudo",
        ],
        &[],
    ),
    wrapper(
        &[
            "proxychains", "proxychains4", "torsocks", "catchsegv", "firejail", "valgrind",
            "rlwrap", "dbus-run-session", "ssh-agent",
        ],
        &["-f"],
    ),
    wrapper(
        &["nice", "ionice"],
        &["-n", "-c", "-p", "--adjustment", "--class", "--classdata"],
    ),
    wrapper(&["time", "gtime"], &["-f", "-o", "--format", "--output"]),
    wrapper(
        &["stdbuf"],
        &["-i", "-o", "-e", "--input", "--output", "--error"],
    ),
    Wrapper {
        inert: &[
            "-l", "--list", "--unregister", "--install", "--import", "--export", "-t",
            "--terminate",
        ],
        directory: &["--cd"],
        ..wrapper(
            &["wsl"],
            &[
                "-d", "-u", "--distribution", "--user", "--cd", "--shell-type",
            ],
        )
    },
    wrapper(&["caffeinate"], &["-t", "-w"]),
    wrapper(
        &["strace", "ltrace", "dtruss"],
        &["-e", "-o", "-p", "-s", "-u", "-E", "-P"],
    ),
    wrapper(
        &["xvfb-run"],
        &["-n", "-s", "-f", "-e", "--server-args", "--server-num"],
    ),
    wrapper(
        &["unshare", "nsenter", "prlimit", "setpriv", "numactl"],
        &["-t", "--target"],
    ),
    wrapper(&["sshpass"], &["-p", "-f", "-d"]),
    Wrapper {
        operands: 1,
        ..wrapper(
            &["timeout", "gtimeout"],
            &["-s", "-k", "--signal", "--kill-after"],
        )
    },
    Wrapper {
        operands: 1,
        inert: &["-p"],
        ..wrapper(&["taskset", "chrt"], &[])
    },
    Wrapper {
        operands: 1,
        source: &["-c", "--command"],
        ..wrapper(&["flock"], &["-w", "-E", "-c", "--timeout", "--command"])
    },
    wrapper(&["microk8s", "k3s", "k0s"], &[]),
    Wrapper {
        operands: 1,
        source: &["-c", "--command"],
        passes_status: false,
        ..wrapper(&["script"], &["-c", "--command"])
    },
    Wrapper {
        passes_status: false,
        ..wrapper(&["setsid", "daemonize", "entr"], &[])
    },
    Wrapper {
        passes_status: false,
        ..wrapper(&["screen"], &["-S", "-t", "-c"])
    },
    Wrapper {
        passes_status: false,
        ..wrapper(
            &["systemd-run"],
            &["-u", "-p", "-E", "--unit", "--property", "--setenv"],
        )
    },
];

pub fn launch(program: &str, arguments: &[String]) -> Option<Launch> {
    let unwatched = |work: Work| {
        Some(Launch {
            passes_status: false,
            ..work.into()
        })
    };
    match program {
        "watch" => {
            return unwatched(Work::source(
                Options::leading(arguments, &["-n", "--interval"])
                    .1
                    .join(" "),
            ));
        }
        "nix-shell" => {
            return Some(
                Work::source(
                    Options::parse(arguments, &["--run", "--command"])
                        .value(&["--run", "--command"])?,
                )
                .into(),
            );
        }
        "at" | "batch" => {
            return unwatched(Work::Input {
                parameters: Vec::new(),
            });
        }
        "hyperfine" | "concurrently" => {
            let options = Options::parse(
                arguments,
                &[
                    "-w", "-r", "-m", "-M", "-n", "-p", "-c", "-s", "--warmup", "--runs",
                    "--names", "--prepare", "--export-json",
                ],
            );
            return unwatched(Work::source(
                [options.operands.clone(), options.values(&["--prepare"])]
                    .concat()
                    .join("\n"),
            ));
        }
        "tmux" => {
            let (verb, rest) = Options::leading(arguments, &["-L", "-S", "-f"])
                .1
                .split_first()?;
            let rest = Options::leading(rest, &["-s", "-t", "-n", "-c", "-x", "-y", "-e"]).1;
            return match rest {
                _ if listed(
                    &[
                        "new", "new-session", "new-window", "neww", "split-window", "run-shell",
                    ],
                    verb,
                ) =>
                {
                    unwatched(Work::source(rest.join(" ")))
                }
                // Keys may go to any program. Only a shell is known to take a whole line and Enter as a command.
                [line, enter]
                    if verb.starts_with("send")
                        && listed(&["Enter", "C-m"], enter)
                        && crate::syntax::parse(line).is_ok() =>
                {
                    unwatched(Work::source(line))
                }
                _ => None,
            };
        }
        _ => {}
    }
    let wrapper = WRAPPERS
        .iter()
        .find(|wrapper| listed(wrapper.names, program))?;
    let arguments = arguments
        .strip_prefix(&["-".to_owned()])
        .unwrap_or(arguments);
    let (options, rest) = Options::leading(arguments, wrapper.valued);
    if options.has(wrapper.inert) || options.has(&["--help", "--version"]) {
        return None;
    }
    let rest = rest.get(wrapper.operands..).unwrap_or_default();
    let (later_options, mut rest) = Options::leading(rest, wrapper.valued);
    let mut environment = Vec::new();
    while let Some((name, value)) = rest.first().and_then(|word| word.split_once('=')) {
        environment.push((name.to_owned(), value.to_owned()));
        rest = &rest[1..];
    }
    let work = match options
        .value(wrapper.source)
        .or(later_options.value(wrapper.source))
    {
        Some(source) => Work::source(format!("{source} {}", rest.join(" "))),
        None if !rest.is_empty() => Work::Program(rest.to_vec()),
        None if program == "su" || (program == "sudo" && options.has(&["-s", "-i"])) => {
            Work::Input {
                parameters: Vec::new(),
            }
        }
        None => return None,
    };
    let directory = options.value(wrapper.directory).map(str::to_owned);
    Some(Launch {
        environment,
        directory,
        passes_status: wrapper.passes_status,
        ..work.into()
    })
}

/// Programs that only read the files that they are given, so that it does not matter which those are.
pub fn only_reads(words: &[String]) -> bool {
    const READERS: &[&str] = &[
        "grep", "egrep", "fgrep", "rg", "wc", "head", "tail", "stat", "file", "du", "ls", "jq",
        "md5sum", "sha256sum", "shasum",
    ];
    words
        .first()
        .is_some_and(|program| listed(READERS, program))
}

pub fn xargs(call: &Invocation) -> Option<Launch> {
    let valued = &[
        "-I", "-J", "-n", "-P", "-L", "-d", "-s", "-E", "-a", "--max-args", "--max-procs",
        "--delimiter", "--arg-file",
    ];
    let (options, command) = Options::leading(call.arguments(), valued);
    let command = if command.is_empty() {
        vec!["echo".to_owned()]
    } else {
        command.to_vec()
    };
    let placeholder = options
        .value(&["-I", "-J", "--replace"])
        .or(options.has(&["-i", "--replace"]).then_some("{}"))
        .filter(|text| !text.is_empty());
    let input = call
        .input
        .as_ref()
        .filter(|_| !only_reads(&command) && !options.has(&["-a", "--arg-file"]));
    let input = input.map_or_else(hole::unknown, |input| input.text().to_owned());
    let by_line = placeholder.is_some() || options.has(&["-0", "--null", "-d", "--delimiter"]);
    let items = input.split(|character: char| {
        matches!(character, '\n' | '\0') || (!by_line && character.is_whitespace())
    });
    let items: Vec<_> = items
        .filter(|item| !item.is_empty())
        .map(|item| item.trim_matches(['"', '\'']).to_owned())
        .collect();
    let work = match placeholder {
        Some(placeholder) => Work::Each {
            template: command,
            placeholder: placeholder.to_owned(),
            items,
        },
        None => Work::Program([command, items].concat()),
    };
    Some(Launch::on_what_is_found(work))
}

pub fn parallel(call: &Invocation) -> Option<Launch> {
    let (_, rest) = Options::leading(
        call.arguments(),
        &["-j", "-n", "-N", "-P", "-S", "-I", "--jobs"],
    );
    let mut groups = rest.split(|word| word == ":::");
    let mut command = groups.next()?.join(" ");
    let mut items: Vec<_> = groups.flatten().cloned().collect();
    if items.is_empty() {
        items = call
            .input
            .as_ref()?
            .text()
            .split(['\n', '\0'])
            .filter(|line| !line.is_empty())
            .map(str::to_owned)
            .collect();
    }
    if !command.contains("{}") {
        command.push_str(" {}");
    }
    let work = Work::Each {
        template: vec!["sh".to_owned(), "-c".to_owned(), command],
        placeholder: "{}".to_owned(),
        items,
    };
    Some(Launch::on_what_is_found(work))
}

//! Programs that delete, edit or change the permissions of the files that they name.

use checkrein_shell::{Invocation, Options};

use super::{Change, Effect, as_search, each, edits, permissions};
use crate::listed;

/// Editors and formatters: their names, the options without which they only print, and options that take a value.
const IN_PLACE: &[(&[&str], &[&str], &[&str])] = &[
    (
        &[
            "ed", "red", "ex", "vi", "vim", "nvim", "nano", "emacs", "dos2unix", "unix2dos",
        ],
        &[],
        &["-c", "-S", "-u", "--cmd", "--eval"],
    ),
    (
        &["yq", "dasel", "tomlq", "clang-format"],
        &["-i", "--inplace", "--in-place"],
        &[],
    ),
    (
        &["prettier", "gofmt", "shfmt", "biome"],
        &["-w", "--write"],
        &["--config"],
    ),
    (&["sd"], &[], &["-f", "-n"]),
    (&["json"], &["-I"], &["-e"]),
];

/// Programs, and the options that name a file which they write.
const OUTPUT_OPTIONS: &[(&[&str], &[&str])] = &[
    (
        &["sort", "shuf", "iconv", "pandoc", "gpg", "base64"],
        &["-o", "--output"],
    ),
    (&["curl"], &["-o", "--output"]),
    (&["wget"], &["-O", "--output-document"]),
    (&["find"], &["-fprint", "-fprint0", "-fprintf", "-fls"]),
    (&["openssl"], &["-out", "-keyout"]),
];

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    let arguments = call.arguments();
    let parse = |valued: &[&str]| Options::parse(arguments, valued);
    // Homebrew's names for the GNU tools.
    let program = program
        .strip_prefix('g')
        .filter(|name| {
            listed(
                &[
                    "rm", "sed", "chmod", "chown", "truncate", "shred", "dd", "awk",
                ],
                name,
            )
        })
        .unwrap_or(program);
    match program {
        "rm" | "srm" => {
            let options = parse(&[]);
            let recursive = options.has_abbreviated(&["-r", "-R", "--recursive"]);
            each(
                options.operands,
                if recursive {
                    Change::DeleteTree
                } else {
                    Change::Delete
                },
            )
        }
        "wipe" => each(parse(&[]).operands, Change::DeleteTree),
        "rimraf" | "del-cli" | "premove" => match parse(&[]) {
            options if options.has(&["-d", "--dry-run"]) => Vec::new(),
            options => options
                .operands
                .iter()
                .filter(|pattern| !pattern.starts_with('!'))
                .map(|pattern| Effect::File(as_search(pattern), Change::DeleteTree))
                .collect(),
        },
        "shx" => arguments
            .split_first()
            .map(|(name, _)| effects(name, &shifted(call)))
            .unwrap_or_default(),
        "unlink" => each(parse(&[]).operands, Change::Delete),
        "trash" | "trash-put" => each(parse(&[]).operands, Change::MoveTo(String::new())),
        "gio" if arguments.first().is_some_and(|verb| verb == "trash") => {
            effects("trash", &shifted(call))
        }
        "mount" => each(
            parse(&["-t", "-o"]).operands.into_iter().skip(1),
            Change::Fill(None),
        ),
        "ssh-keygen"
            if !parse(&["-f", "-t", "-N", "-C", "-b"])
                .has(&["-l", "-y", "-R", "-F", "-p", "-e", "-Y"])
                && call.input.is_some() =>
        {
            each(
                parse(&["-f", "-t", "-N", "-C", "-b"]).value(&["-f"]),
                Change::Replace(None),
            )
        }
        "json.tool" => each(
            parse(&["--indent"]).operands.into_iter().skip(1),
            Change::Replace(None),
        ),
        "wget" if let Some(directory) = parse(&["-P"]).value(&["-P", "--directory-prefix"]) => {
            let names = parse(&["-P"])
                .operands
                .into_iter()
                .filter_map(|address| address.rsplit('/').next());
            names
                .map(|name| Effect::File(format!("{directory}/{name}"), Change::Create))
                .collect()
        }
        "script" => each(
            parse(&["-c", "--command"]).operands.into_iter().take(1),
            Change::Replace(None),
        ),
        "shred" => each(
            parse(&["-n", "-s", "--iterations", "--size"]).operands,
            Change::Delete,
        ),
        "truncate" | "fallocate" => each(
            parse(&["-s", "-r", "-l", "-o", "--size", "--reference"]).operands,
            Change::Replace(None),
        ),
        "touch" | "mkfifo" => each(
            parse(&["-d", "-t", "-r", "-m", "--date", "--reference"]).operands,
            Change::Create,
        ),
        "mkdir" => each(parse(&["-m", "--mode"]).operands, Change::Create),
        "rmdir" => each(parse(&[]).operands, Change::Create),
        "tee" | "sponge" => {
            let (options, content) = (parse(&[]), call.input.clone());
            let change = if options.has(&["-a", "--append"]) {
                Change::Append(content)
            } else {
                Change::Replace(content)
            };
            each(options.operands, change)
        }
        "dd" => each(
            arguments
                .iter()
                .filter_map(|argument| argument.strip_prefix("of=")),
            Change::Replace(None),
        ),
        "uniq" | "xxd" => each(
            parse(&["-f", "-s", "-w", "-c", "-l", "-g"])
                .operands
                .into_iter()
                .skip(1),
            Change::Replace(None),
        ),
        "chmod" | "chown" | "chgrp" | "chattr" | "chflags" | "setfacl" => {
            permissions::effects(program, arguments)
        }
        "sed" => edits::sed(arguments),
        "awk" | "mawk" | "nawk" => edits::awk(arguments),
        "patch" => edits::patch(call),
        _ => {
            if let Some((_, needed, valued)) =
                IN_PLACE.iter().find(|(names, ..)| listed(names, program))
            {
                let options = parse(valued);
                let edits = (needed.is_empty() || options.has(needed)) && !options.has(&["-R"]);
                // A formatter that is given a whole directory is not after any one file.
                return each(
                    options
                        .operands
                        .into_iter()
                        .filter(|file| edits && !file.starts_with('+') && *file != "."),
                    Change::Edit,
                );
            }
            let outputs = OUTPUT_OPTIONS
                .iter()
                .find(|(names, _)| listed(names, program));
            outputs
                .map(|(_, names)| {
                    each(
                        parse(names)
                            .values(names)
                            .into_iter()
                            .filter(|file| *file != "-"),
                        Change::Replace(None),
                    )
                })
                .unwrap_or_default()
        }
    }
}

pub fn shifted(call: &Invocation) -> Invocation {
    Invocation {
        words: call.arguments().to_vec(),
        ..call.clone()
    }
}

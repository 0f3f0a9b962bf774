//! Programs that delete, edit or change the permissions of the files that they name.

use checkrein_shell::{Invocation, Options};

use super::{Change, Effect, Strength, as_search, each, read};
use crate::{listed, pattern};

/// Editors and formatters: their names, the options without which they only print, and options that take a value.
const IN_PLACE: &[(&str, &str, &str)] = &[
    (
        "ed red ex vi vim nvim nano emacs dos2unix unix2dos",
        "",
        "-c -S -u --cmd --eval",
    ),
    ("yq dasel tomlq clang-format", "-i --inplace --in-place", ""),
    ("prettier gofmt shfmt biome", "-w --write", "--config"),
    ("sd", "", "-f -n"),
    ("json", "-I", "-e"),
];

/// Programs, and the options that name a file which they write.
const OUTPUT_OPTIONS: &[(&str, &str)] = &[
    ("sort shuf iconv pandoc gpg base64", "-o --output"),
    ("curl", "-o --output"),
    ("wget", "-O --output-document"),
    ("find", "-fprint -fprint0 -fprintf -fls"),
    ("openssl", "-out -keyout"),
];

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    let arguments = call.arguments();
    let parse = |valued| Options::parse(arguments, valued);
    // Homebrew's names for the GNU tools.
    let program = program
        .strip_prefix('g')
        .filter(|name| listed("rm sed chmod chown truncate shred dd awk", name))
        .unwrap_or(program);
    match program {
        "rm" | "srm" => {
            let options = parse("");
            let recursive = options.has_abbreviated("-r -R --recursive");
            each(
                options.operands,
                if recursive {
                    Change::DeleteTree
                } else {
                    Change::Delete
                },
            )
        }
        "wipe" => each(parse("").operands, Change::DeleteTree),
        "rimraf" | "del-cli" | "premove" => match parse("") {
            options if options.has("-d --dry-run") => Vec::new(),
            options => (options.operands.iter())
                .filter(|pattern| !pattern.starts_with('!'))
                .map(|pattern| Effect::File(as_search(pattern), Change::DeleteTree))
                .collect(),
        },
        "shx" => arguments
            .split_first()
            .map(|(name, _)| effects(name, &shifted(call)))
            .unwrap_or_default(),
        "unlink" => each(parse("").operands, Change::Delete),
        "trash" | "trash-put" => each(parse("").operands, Change::MoveTo(String::new())),
        "gio" if arguments.first().is_some_and(|verb| verb == "trash") => {
            effects("trash", &shifted(call))
        }
        "mount" => each(
            parse("-t -o").operands.into_iter().skip(1),
            Change::Fill(None),
        ),
        "ssh-keygen"
            if !parse("-f -t -N -C -b").has("-l -y -R -F -p -e -Y") && call.input.is_some() =>
        {
            each(parse("-f -t -N -C -b").value("-f"), Change::Replace(None))
        }
        "json.tool" => each(
            parse("--indent").operands.into_iter().skip(1),
            Change::Replace(None),
        ),
        "wget" if let Some(directory) = parse("-P").value("-P --directory-prefix") => {
            let names = parse("-P")
                .operands
                .into_iter()
                .filter_map(|address| address.rsplit('/').next());
            names
                .map(|name| Effect::File(format!("{directory}/{name}"), Change::Create))
                .collect()
        }
        "script" => each(
            parse("-c --command").operands.into_iter().take(1),
            Change::Replace(None),
        ),
        "shred" => each(parse("-n -s --iterations --size").operands, Change::Delete),
        "truncate" | "fallocate" => each(
            parse("-s -r -l -o --size --reference").operands,
            Change::Replace(None),
        ),
        "touch" | "mkfifo" => each(
            parse("-d -t -r -m --date --reference").operands,
            Change::Create,
        ),
        "mkdir" => each(parse("-m --mode").operands, Change::Create),
        "rmdir"
            if !arguments
                .iter()
                .any(|option| option.eq_ignore_ascii_case("/s")) =>
        {
            each(parse("").operands, Change::Create)
        }
        "tee" | "sponge" => {
            let (options, content) = (parse(""), call.input.clone());
            let change = if options.has("-a --append") {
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
            parse("-f -s -w -c -l -g").operands.into_iter().skip(1),
            Change::Replace(None),
        ),
        "chmod" | "chown" | "chgrp" | "chattr" | "chflags" | "setfacl" => {
            permissions(program, arguments)
        }
        "sed" => sed(arguments),
        "awk" | "mawk" | "nawk" => awk(arguments),
        "patch" => patch(call),
        "rd" | "rmdir" | "del" | "erase" | "remove-item" => windows_delete(arguments),
        _ => {
            if let Some((_, needed, valued)) =
                IN_PLACE.iter().find(|(names, ..)| listed(names, program))
            {
                let options = parse(valued);
                let edits = (needed.is_empty() || options.has(needed)) && !options.has("-R");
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

fn permissions(program: &str, arguments: &[String]) -> Vec<Effect> {
    // In `chmod -x file` the mode looks like an option.
    let is_mode = |word: &&String| {
        word.len() > 1 && word.starts_with('-') && word[1..].chars().all(|c| "rwxXsti".contains(c))
    };
    let options = Options::parse(
        arguments,
        if program == "setfacl" {
            "-m -x -M -X"
        } else {
            ""
        },
    );
    let dashed_mode = arguments
        .iter()
        .find(is_mode)
        .filter(|_| listed("chmod chattr", program));
    let skipped =
        usize::from(dashed_mode.is_none() && program != "setfacl" && !options.has("--reference"));
    let mode = dashed_mode
        .map(String::as_str)
        .or(options.operands.first().copied())
        .unwrap_or_default();
    let recursive = options.has_abbreviated("-R --recursive");
    let strength = match program {
        "chmod" => mode
            .split(',')
            .map(|clause| strength(clause, recursive))
            .max()
            .unwrap_or(Strength::Ordinary),
        "chown" if !pattern::any("root root:* nobody* 0 0:*", mode) => Strength::Ordinary,
        "chgrp" => Strength::Ordinary,
        _ => Strength::Extreme,
    };
    each(
        options.operands.iter().skip(skipped).copied(),
        Change::Permissions {
            recursive,
            strength,
        },
    )
}

fn strength(clause: &str, recursive: bool) -> Strength {
    if let Ok(bits) = u32::from_str_radix(clause, 8) {
        // Without the right to enter them, directories are closed to their owner.
        let needed = if recursive { 0o500 } else { 0o400 };
        return if bits & needed != needed || bits & 0o002 != 0 {
            Strength::Extreme
        } else {
            Strength::Ordinary
        };
    }
    let (who, change) = clause.split_at(clause.find(['+', '-', '=']).unwrap_or(0));
    let reaches = |class| who.is_empty() || who.contains([class, 'a']);
    match change.chars().next() {
        Some('+' | '=') if change.contains('w') && who.contains(['o', 'a']) => Strength::Extreme,
        Some('+') if !who.contains('g') => Strength::Mild,
        Some('-') if reaches('u') => Strength::Extreme,
        Some('=') if reaches('u') && !change.contains('r') => Strength::Extreme,
        _ => Strength::Ordinary,
    }
}

fn sed(arguments: &[String]) -> Vec<Effect> {
    let is_in_place = |word: &&String| {
        let letters = word
            .strip_prefix('-')
            .map(|cluster| cluster.trim_start_matches(['n', 'E', 'r', 's', 'u', 'z']));
        word.starts_with("--in") || letters.is_some_and(|rest| rest.starts_with(['i', 'I']))
    };
    let in_place = arguments.iter().any(|word| is_in_place(&word));
    // The suffix after `-i` is not a cluster of options, and BSD's is a word of its own.
    let rest: Vec<_> = arguments
        .iter()
        .filter(|word| !is_in_place(word) && !word.is_empty())
        .cloned()
        .collect();
    let options = Options::parse(&rest, "-e -f -l --expression --file");
    let (script, files) = options.operands.split_at(
        usize::from(!options.has("-e -f --expression --file")).min(options.operands.len()),
    );
    let scripts = [script, &options.values("-e --expression")].concat();
    let written = scripts.into_iter().filter_map(|script| {
        script
            .strip_prefix("w ")
            .or_else(|| Some(script.rsplit_once("/w ")?.1).filter(|file| !file.ends_with('/')))
    });
    let mut effects = each(written.map(str::trim), Change::Replace(None));
    effects.extend(each(
        files.iter().copied().filter(|_| in_place),
        Change::Edit,
    ));
    effects
}

fn awk(arguments: &[String]) -> Vec<Effect> {
    let options = Options::parse(arguments, "-F -v -f -i");
    let Some((script, files)) = options.operands.split_first() else {
        return Vec::new();
    };
    let mut effects = each(
        files
            .iter()
            .copied()
            .filter(|_| options.value("-i") == Some("inplace")),
        Change::Edit,
    );
    // Between quotes, every other piece is a string.
    let pieces: Vec<_> = script.split('"').collect();
    for (index, pair) in pieces.chunks_exact(2).enumerate() {
        let before = pair[0].trim_end();
        if before.ends_with("system(")
            && pieces
                .get(2 * index + 2)
                .is_some_and(|after| after.trim_start().starts_with(')'))
        {
            effects.push(Effect::Shell(pair[1].to_owned()));
        } else if before.ends_with("system(") {
            effects.push(Effect::Shell(format!(
                "{}{}",
                pair[1],
                checkrein_shell::hole::UNKNOWN
            )));
        } else if before.ends_with('>') && script.contains("print") {
            effects.push(Effect::File(
                pair[1].to_owned(),
                if before.ends_with(">>") {
                    Change::Append(None)
                } else {
                    Change::Replace(None)
                },
            ));
        }
    }
    effects
}

fn patch(call: &Invocation) -> Vec<Effect> {
    let options = Options::parse(call.arguments(), "-p -i -d -o -F --input --directory");
    if options.has("--dry-run") {
        return Vec::new();
    }
    match options.operands.first() {
        Some(file) => each([*file], Change::Edit),
        None => patched_files(call, &options.values("-i --input")),
    }
}

/// The files that the patches change, or the patch on standard input if none is named.
pub fn patched_files(call: &Invocation, patches: &[&str]) -> Vec<Effect> {
    let mut texts: Vec<_> = patches.iter().filter_map(|file| read(call, file)).collect();
    texts.extend(call.input.iter().map(|input| input.text().to_owned()));
    let headers = texts
        .iter()
        .flat_map(|text| text.lines())
        .filter_map(|line| line.strip_prefix("+++ ").or(line.strip_prefix("--- ")));
    let files = headers
        .filter_map(|header| header.split('\t').next())
        .map(|file| {
            file.strip_prefix("a/")
                .or(file.strip_prefix("b/"))
                .unwrap_or(file)
        });
    each(files, Change::Append(None))
}

/// `rd /s /q DIR` and `Remove-Item -Recurse DIR`
fn windows_delete(arguments: &[String]) -> Vec<Effect> {
    let is_option =
        |word: &&String| word.starts_with('-') || (word.starts_with('/') && word.len() == 2);
    if arguments
        .iter()
        .any(|word| word.eq_ignore_ascii_case("-WhatIf"))
    {
        return Vec::new();
    }
    let change = if arguments
        .iter()
        .any(|word| pattern::any("/s -r -rec*", word))
    {
        Change::DeleteTree
    } else {
        Change::Delete
    };
    each(
        arguments
            .iter()
            .filter(|word| !is_option(word))
            .map(|word| word.replace('\\', "/"))
            .collect::<Vec<_>>()
            .iter()
            .map(String::as_str),
        change,
    )
}

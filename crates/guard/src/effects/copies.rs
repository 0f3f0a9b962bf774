//! Programs that copy, move, link, pack or unpack files.

use checkrein_shell::{Invocation, Options, hole, paths};

use super::{Change, Effect, breach, each};
use crate::{listed, rules};

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    let parse = |valued: &[&str]| Options::parse(call.arguments(), valued);
    match program {
        "cp" | "gcp" | "mv" | "gmv" | "ln" | "link" | "install" | "ditto" | "scp" => {
            transfer(program.trim_start_matches('g'), call)
        }
        "rsync" => rsync(call),
        "rename" => each(
            parse(&[]).operands.into_iter().skip(1),
            Change::MoveTo(hole::unknown()),
        ),
        "tar" | "gtar" | "bsdtar" => tar(call),
        "unzip" => match parse(&["-d", "-x", "-P"]) {
            options if options.has(&["-l", "-t", "-p", "-v", "-Z"]) => Vec::new(),
            options => unpack(
                options.value(&["-d"]).unwrap_or("."),
                options.operands.get(1..).unwrap_or_default(),
            ),
        },
        "7z" | "7za"
            if call
                .arguments()
                .first()
                .is_some_and(|verb| listed(&["x", "e"], verb)) =>
        {
            unpack(parse(&["-o"]).value(&["-o"]).unwrap_or("."), &[])
        }
        "zip" => {
            let options = parse(&["-x", "-i"]);
            each(
                options
                    .operands
                    .iter()
                    .skip(1)
                    .copied()
                    .filter(|_| options.has(&["-m", "--move"])),
                Change::MoveTo(hole::unknown()),
            )
        }
        "gzip" | "bzip2" | "xz" | "compress" => match parse(&["-S"]) {
            options
                if options.has(&[
                    "-c", "-k", "-l", "-t", "--stdout", "--keep", "--list", "--test",
                ]) =>
            {
                Vec::new()
            }
            options => each(options.operands, Change::MoveTo(hole::unknown())),
        },
        _ => Vec::new(),
    }
}

fn is_directory(call: &Invocation, word: &str) -> bool {
    word.ends_with('/')
        || call
            .directory
            .as_ref()
            .is_some_and(|directory| paths::join(directory, word).is_dir())
}

fn is_remote(word: &str) -> bool {
    word.split_once(':')
        .is_some_and(|(host, _)| host.len() > 1 && !host.contains('/'))
}

fn inside(directory: &str, source: &str) -> String {
    let name = source
        .trim_end_matches('/')
        .rsplit(['/', ':'])
        .next()
        .unwrap_or(source);
    format!("{}/{name}", directory.trim_end_matches('/'))
}

pub fn transfer(program: &str, call: &Invocation) -> Vec<Effect> {
    let valued: &[&str] = match program {
        "install" => &[
            "-t", "-m", "-o", "-g", "-S", "--target-directory", "--mode", "--owner", "--group",
        ],
        "scp" => &["-i", "-P", "-o", "-F", "-J"],
        _ => &["-t", "-S", "--target-directory", "--suffix"],
    };
    let options = Options::parse(call.arguments(), valued);
    if program == "install" && options.has(&["-d", "--directory"]) {
        return each(options.operands, Change::Create);
    }
    let named_directory = options.value(&["-t", "--target-directory"]);
    let (destination, sources) = match (named_directory, options.operands.as_slice()) {
        (Some(directory), sources) => (directory, sources),
        (None, sources @ [_]) if program == "ln" => (".", sources),
        (None, [sources @ .., destination]) => (*destination, sources),
        (None, []) => return Vec::new(),
    };
    let is_exact = options.has(&["-T", "--no-target-directory"])
        || (program == "ln" && options.has(&["-n", "-h"]) && !destination.ends_with('/'));
    let into = named_directory.is_some()
        || sources.len() > 1
        || (!is_exact && is_directory(call, destination));
    let keeps_old = if program == "ln" {
        !options.has(&["-f", "--force"])
    } else {
        options.has(&["-n", "-b", "--no-clobber", "--backup"])
            || options
                .value(&["--update"])
                .is_some_and(|when| when.starts_with("none"))
            || (program != "scp"
                && options.has(&["-i", "--interactive"])
                && !options.has(&["-f"])
                && call.input.is_none())
    };
    let mut effects = Vec::new();
    for source in sources.iter().filter(|_| !is_remote(destination)) {
        let target = if into {
            inside(destination, source)
        } else {
            destination.to_owned()
        };
        let is_tree = program != "ln"
            && (is_directory(call, source)
                || (options.has(&["-r", "-R", "-a", "--recursive", "--archive"])
                    && is_directory(call, &target)));
        let change = match () {
            () if is_tree => Change::Fill(Some((*source).to_owned())),
            () if keeps_old => Change::Create,
            () => Change::Replace(None),
        };
        match program {
            "mv" if destination == "/dev/null" => {
                effects.push(Effect::File((*source).to_owned(), Change::DeleteTree))
            }
            "mv" => effects.extend([
                Effect::File(target.clone(), change),
                Effect::File((*source).to_owned(), Change::MoveTo(target)),
            ]),
            "ln" if options.has(&["-s", "--symbolic"]) => effects.extend([
                Effect::File(target.clone(), change),
                Effect::File(target, Change::LinkTo((*source).to_owned())),
            ]),
            // A hard link is a second name through which the file can be changed unseen.
            "ln" | "link" => effects.extend([
                Effect::File(target, change),
                Effect::File((*source).to_owned(), Change::Append(None)),
            ]),
            _ => effects.push(Effect::File(target, change)),
        }
    }
    effects
}

fn rsync(call: &Invocation) -> Vec<Effect> {
    let options = Options::parse(
        call.arguments(),
        &[
            "-e", "-f", "--rsh", "--filter", "--exclude", "--include", "--exclude-from",
            "--files-from", "--chmod", "--chown",
        ],
    );
    let Some((destination, sources)) = options
        .operands
        .split_last()
        .filter(|_| !options.has(&["-n", "--dry-run", "--list-only"]))
    else {
        return Vec::new();
    };
    let deletes = options
        .flags
        .iter()
        .any(|(name, _)| name.starts_with("--del") && name != "--delay-updates");
    let mut effects = each(
        sources
            .iter()
            .copied()
            .filter(|_| options.has(&["--remove-source-files"])),
        Change::MoveTo(hole::unknown()),
    );
    if let Some((_, path)) = destination
        .split_once(':')
        .filter(|_| is_remote(destination))
    {
        if deletes && (path.is_empty() || listed(&["/", "~", "~/"], path)) {
            effects.extend(breach(&rules::DELETE_REMOTE, *destination));
        }
        return effects;
    }
    for source in sources {
        let is_content = source.ends_with('/') || source.ends_with('.');
        let target =
            if !is_content && (is_directory(call, destination) || is_directory(call, source)) {
                inside(destination, source)
            } else {
                (*destination).to_owned()
            };
        if deletes {
            effects.push(Effect::File(
                format!(
                    "{}/{}/{}",
                    target.trim_end_matches('/'),
                    hole::ANY_DEPTH,
                    hole::UNKNOWN
                ),
                Change::DeleteTree,
            ));
        }
        let is_tree = is_content || is_directory(call, source);
        effects.push(Effect::File(
            target,
            if is_tree {
                Change::Fill(Some((*source).to_owned()))
            } else {
                Change::Replace(None)
            },
        ));
    }
    effects
}

fn tar(call: &Invocation) -> Vec<Effect> {
    let mut arguments = call.arguments().to_vec();
    // `tar xzf FILE`
    if let Some(first) = arguments
        .first_mut()
        .filter(|first| !first.starts_with('-'))
    {
        first.insert(0, '-');
    }
    let options = Options::parse(
        &arguments,
        &[
            "-f", "-C", "-T", "-X", "--file", "--directory", "--exclude", "--strip-components",
        ],
    );
    if options.has(&["-x", "--extract", "--get"]) && !options.has(&["-O", "--to-stdout"]) {
        return unpack(
            options.value(&["-C", "--directory"]).unwrap_or("."),
            &options.operands,
        );
    }
    let archive = options
        .value(&["-f", "--file"])
        .filter(|file| *file != "-" && options.has(&["-c", "--create"]));
    let mut effects = each(archive, Change::Replace(None));
    if options.has(&["--remove-files"]) {
        effects.extend(each(options.operands, Change::DeleteTree));
    }
    effects
}

fn unpack(directory: &str, members: &[&str]) -> Vec<Effect> {
    let member = |name| Effect::File(format!("{directory}/{name}"), Change::Fill(None));
    if members.is_empty() {
        each([directory], Change::Fill(None))
    } else {
        members.iter().map(member).collect()
    }
}

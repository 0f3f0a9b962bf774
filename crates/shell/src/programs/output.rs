//! What a program prints, and what it leaves in files that a later command may run.

use std::path::Path;

use checkrein_base::text::listed;

use super::{find, text};
use crate::{Context, Invocation, Options, Place, Stream, hole, paths};

const DOWNLOADERS: &[&str] = &[
    "curl", "wget", "wget2", "fetch", "http", "https", "xh", "aria2c", "lwp-request", "nc", "ncat",
    "netcat", "socat",
];
/// Commands that print where a tool keeps its cache, with `_` between their words.
const CACHE_QUERIES: &[&str] = &[
    "go_env_GOCACHE", "go_env_GOMODCACHE", "npm_config_get_cache", "yarn_cache_dir",
    "pnpm_store_path", "pip_cache_dir", "pip3_cache_dir", "uv_cache_dir", "brew_--cache",
    "poetry_config_cache-dir", "composer_config_cache-dir",
];
const DECODERS: &[&str] = &[
    "base32", "basenc", "openssl", "gunzip", "gzip", "zcat", "bunzip2", "bzcat", "xz", "xzcat",
    "unxz", "zstd", "zstdcat", "uudecode", "gpg", "age",
];
const CURL_VALUED: &[&str] = &[
    "-o", "-H", "-d", "-X", "-u", "-A", "-e", "-F", "-m", "-w", "-T", "-b", "-c", "-x", "-K",
    "--output", "--header", "--data", "--request", "--user", "--proto", "--max-time", "--retry",
];
const WGET_VALUED: &[&str] = &[
    "-O", "-o", "-P", "-U", "-T", "-t", "--output-document", "--header",
];

/// `content` gives what a file holds.
pub fn output(
    program: &str,
    call: &Invocation,
    context: &Context,
    content: &dyn Fn(&str) -> Stream,
) -> Stream {
    let input = call.input.clone().unwrap_or_else(Stream::unknown);
    let source = |valued: &[&str], skipped: usize| {
        let files = Options::parse(call.arguments(), valued)
            .operands
            .into_iter()
            .skip(skipped);
        let streams: Vec<_> = files
            .map(|file| {
                if file == "-" {
                    input.clone()
                } else {
                    content(file)
                }
            })
            .collect();
        if streams.is_empty() {
            input.clone()
        } else {
            Stream::joined(streams)
        }
    };
    let source = match program {
        "cat" => return source(&[], 0),
        "tee" | "pv" => return input,
        // These print some of their input's lines, so all of them is the safe guess.
        "head" | "tail" | "sort" | "uniq" | "tac" | "shuf" => {
            return source(&["-n", "-c", "-k", "-t"], 0);
        }
        "base64" | "xxd" | "rev" => source(&["-w"], 0),
        _ => input,
    };
    let (program, call, start, home) = (
        program.to_owned(),
        call.clone(),
        context.directory.clone(),
        context.home.clone(),
    );
    let temporary = call
        .variable("TMPDIR")
        .or(context.environment.get("TMPDIR").map(String::as_str))
        .unwrap_or("/tmp")
        .to_owned();
    Stream::deferred(move || {
        let known = match program.as_str() {
            "find" | "gfind" | "fd" | "fdfind" => Some(find::output(&program, &call, &start)),
            "mktemp" => Some(mktemp(&call, &temporary) + "\n"),
            "whoami" => home
                .file_name()
                .map(|name| format!("{}\n", name.to_string_lossy())),
            "echo" => Some(text::echo(call.arguments())),
            "printf" => Some(text::printf(call.arguments())),
            "grep" | "rg" if let Some(found) = files_with_matches(&call) => Some(found),
            "redis-cli"
                if call
                    .arguments()
                    .ends_with(&["keys".to_owned(), "*".to_owned()]) =>
            {
                Some(hole::EVERY.to_string())
            }
            "kubectl"
                if let ["get", kind] =
                    Options::parse(call.arguments(), &["-o", "-n"]).operands[..] =>
            {
                Some(format!("{kind}/{}", hole::UNKNOWN))
            }
            _ if listed(CACHE_QUERIES, &call.words.join("_")) => Some(format!(
                "{}/.cache/{}",
                paths::to_word(&home),
                hole::UNKNOWN
            )),
            "base64" | "xxd" | "rev" | "tr" | "grep" | "egrep" | "sed" => {
                text::filter(&program, call.arguments(), source.text())
            }
            "docker" | "podman" if lists_everything(&call) => Some(hole::EVERY.to_string()),
            name if listed(DOWNLOADERS, name) => Some(hole::DOWNLOADED.to_string()),
            name if listed(
                &["mkdir", "rm", "cp", "mv", "touch", "chmod", "sleep"],
                name,
            ) =>
            {
                Some(String::new())
            }
            name => about_paths(name, &call),
        };
        known.unwrap_or_else(|| match hole::derived_from(source.text()) {
            unknown
                if unknown == hole::unknown()
                    && (listed(DECODERS, &program) || listed(&["base64", "xxd"], &program)) =>
            {
                hole::ENCODED.to_string()
            }
            derived => derived,
        })
    })
}

/// `grep -rl PATTERN DIRECTORY` lists some files in the directory.
fn files_with_matches(call: &Invocation) -> Option<String> {
    let options = Options::parse(
        call.arguments(),
        &["-g", "-t", "--include", "--exclude", "--exclude-dir"],
    );
    let places = options
        .operands
        .get(1..)
        .filter(|places| options.has(&["-l"]) && !places.is_empty() && !places.contains(&"."))?;
    let found = |place: &&str| {
        if call
            .directory
            .as_ref()
            .is_some_and(|directory| directory.join(place).is_file())
        {
            format!("{place}\n")
        } else {
            format!("{}/{}\n", place.trim_end_matches('/'), hole::UNKNOWN)
        }
    };
    Some(places.iter().map(found).collect())
}

fn lists_everything(call: &Invocation) -> bool {
    let options = Options::parse(call.arguments(), &[]);
    matches!(
        options.operands[..],
        ["ps" | "images"] | ["container" | "image", "ls"]
    ) && !options.has(&["-f", "--filter", "-l", "--latest"])
}

fn mktemp(call: &Invocation, temporary: &str) -> String {
    let options = Options::parse(call.arguments(), &["-p", "--suffix"]);
    let name = options
        .operands
        .first()
        .map_or("tmp.XXXXXXXXXX", |template| template);
    match options.value(&["-p", "--tmpdir"]) {
        Some(directory) => format!("{directory}/{name}"),
        None if options.operands.is_empty() || options.has(&["-t", "--tmpdir"]) => {
            format!("{}/{name}", temporary.trim_end_matches('/'))
        }
        None => name.to_owned(),
    }
}

fn about_paths(program: &str, call: &Invocation) -> Option<String> {
    let options = Options::parse(call.arguments(), &[]);
    let directory = call
        .directory
        .as_deref()
        .filter(|_| call.place == Place::Here);
    let line = match (program, options.operands.as_slice()) {
        ("pwd", _) => paths::to_word(directory?),
        ("which", [name]) => format!("/usr/bin/{name}"),
        ("dirname", [path]) if !hole::is_all_unknown(path) => {
            match path.trim_end_matches('/').rsplit_once('/') {
                Some(("", _)) => "/".to_owned(),
                Some((parent, _)) => parent.to_owned(),
                None => if path.starts_with('/') { "/" } else { "." }.to_owned(),
            }
        }
        ("basename", [path, suffix @ ..]) => {
            let name = path.trim_end_matches('/').rsplit('/').next()?;
            suffix
                .first()
                .and_then(|suffix| name.strip_suffix(suffix))
                .unwrap_or(name)
                .to_owned()
        }
        ("realpath" | "readlink", [path])
            if program == "realpath" || options.has(&["-f", "-e", "-m"]) =>
        {
            let path = paths::join(directory?, path);
            paths::to_word(
                &path
                    .canonicalize()
                    .unwrap_or_else(|_| paths::normalize(&path)),
            )
        }
        ("git", ["rev-parse"])
            if options.has(&[
                "--show-toplevel", "--git-dir", "--git-common-dir", "--absolute-git-dir",
            ]) =>
        {
            let root = paths::repository_root(directory?)?;
            paths::to_word(root)
                + if options.has(&["--show-toplevel"]) {
                    ""
                } else {
                    "/.git"
                }
        }
        ("ls", operands) if !options.has(&["-l", "-R", "-s", "-i"]) => {
            return Some(list(directory?, operands, &options));
        }
        _ => return None,
    };
    Some(line + "\n")
}

fn list(directory: &Path, operands: &[&str], options: &Options) -> String {
    let mut names = Vec::new();
    for operand in if operands.is_empty() {
        &["."]
    } else {
        operands
    } {
        let path = paths::join(directory, operand);
        if path.is_dir() && !options.has(&["-d"]) {
            names.extend(
                paths::sorted_names(&path)
                    .into_iter()
                    .filter(|name| options.has(&["-a", "-A"]) || !name.starts_with('.')),
            );
        } else {
            names.push((*operand).to_owned());
        }
    }
    names.into_iter().map(|name| name + "\n").collect()
}

/// The files that a program fills with something known, other than through a redirection.
pub fn written(
    program: &str,
    call: &Invocation,
    content: &dyn Fn(&str) -> Stream,
) -> Vec<(String, Stream)> {
    let downloaded = |file: &str| (file.to_owned(), Stream::of(hole::DOWNLOADED));
    let remote_names = |options: &Options| {
        options
            .operands
            .iter()
            .filter_map(|url| url.split('?').next()?.rsplit('/').next())
            .map(downloaded)
            .collect()
    };
    match program {
        "tee" => {
            let input = call.input.clone().unwrap_or_else(Stream::unknown);
            Options::parse(call.arguments(), &[])
                .operands
                .into_iter()
                .map(|file| (file.to_owned(), input.clone()))
                .collect()
        }
        "curl" => match Options::parse(call.arguments(), CURL_VALUED) {
            options if options.has(&["-O", "--remote-name"]) => remote_names(&options),
            options => options
                .values(&["-o", "--output"])
                .into_iter()
                .map(downloaded)
                .collect(),
        },
        "wget" => {
            let options = Options::parse(call.arguments(), WGET_VALUED);
            options
                .value(&["-O", "--output-document"])
                .map_or_else(|| remote_names(&options), |file| vec![downloaded(file)])
        }
        // A saved plan holds the options that it was made with.
        "terraform" | "tofu" => {
            let options = Options::parse(call.arguments(), &["-out"]);
            let file = options.value(&["-out"]).or_else(|| {
                call.arguments()
                    .iter()
                    .find_map(|word| word.strip_prefix("-out="))
            });
            file.map(|file| (file.to_owned(), Stream::of(call.arguments().join(" "))))
                .into_iter()
                .collect()
        }
        "cp" | "mv" => match Options::parse(call.arguments(), &[]).operands[..] {
            [from, to] if call.fresh_files.iter().any(|(name, _)| name == from) => {
                vec![(to.to_owned(), content(from))]
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

//! Programs that send files to another machine, or serve a folder to any.
//!
//! A key given to `curl --cert`, `ssh -i` or `gh secret set` is used for what it is for, and is not here.

use checkrein_base::globs;
use checkrein_shell::{Invocation, Options, listed};

use super::flows::{Flow, Selection, Sink, Source, files, trees};
use crate::pattern::{self, Table};

/// These send their input.
const PIPES: &[&str] = &[
    "nc", "ncat", "netcat", "socat", "telnet", "ssh", "mail", "mailx", "sendmail", "mutt",
    "pastebinit", "wgetpaste", "websocat",
];
/// Commands that upload their operands, and with `true` all but the last.
const UPLOADS: &[(&str, bool)] = &[
    ("aws s3 cp|mv|sync", true),
    ("gsutil cp|mv|rsync", true),
    ("gcloud storage cp|mv|rsync", true),
    ("azcopy copy|cp|sync", true),
    ("rclone copy|copyto|move|sync", true),
    ("s3cmd put|sync", true),
    ("scp|rsync", true),
    ("gh gist create|new", false),
    ("gh release upload|create", false),
    ("glab snippet create", false),
    ("hf|huggingface-cli upload", false),
    ("wormhole|croc send", false),
    ("ffsend upload", false),
    ("pastebinit|wgetpaste", false),
];
/// Whatever these are given, others read.
static POSTS: Table = Table::new(&[
    "gh|glab issue|pr|mr|release create|comment|edit|review|note",
    "gh api",
]);
/// Sites that exist to show what is sent to them.
const PASTE_SITES: &[&str] = &[
    "*pastebin.*", "*paste.*", "*webhook.site*", "*requestbin*", "*transfer.sh*", "*0x0.st*",
    "*termbin.*", "*file.io*", "*pipedream.net*", "*httpbin.*",
];

/// Servers of files, and the options that name their folder or their address.
static SERVERS: Table = Table::new(&[
    "http.server|simplehttpserver",
    "php -S",
    "ruby httpd",
    "busybox httpd",
    "caddy file-server",
    "http-server|serve|live-server|light-server|sirv|miniserve|darkhttpd|dufs|updog|browser-sync",
]);
const FOLDER_OPTIONS: &[&str] = &["-d", "--directory", "-t", "-h", "--root", "--server"];
const ADDRESS_OPTIONS: &[&str] = &[
    "-b", "--bind", "-S", "-a", "-l", "--listen", "--host", "-i", "--interfaces", "--addr",
    "--bind-address", "-p", "--port",
];

pub fn flows(program: &str, call: &Invocation) -> Vec<Flow> {
    let arguments = call.arguments();
    let is = |command: &str| pattern::matches(command, program, arguments);
    let sources = match program {
        "curl" | "wget" | "http" | "https" | "xh" => return request(arguments),
        "rsync" if Options::parse(arguments, &["-e"]).has(&["-n"]) => return Vec::new(),
        "ssh" => vec![Source::input()],
        "sftp" | "ftp" | "lftp" => {
            let lines = call.input.iter().flat_map(|input| input.text().lines());
            files(lines.filter_map(|line| line.trim().strip_prefix("put ")?.split(' ').next()))
        }
        _ if let Some((_, has_destination)) = UPLOADS.iter().find(|(command, _)| is(command)) => {
            uploaded(arguments, *has_destination)
        }
        _ if listed(PIPES, program) => files(
            Options::parse(arguments, &["-a", "-A"])
                .values(&["-a", "-A"])
                .into_iter()
                .chain(["-"]),
        ),
        _ if is("az storage blob upload*") || is("aws s3api put-object") => {
            let named = ["-f", "--file", "-s", "--source", "--body"];
            trees(
                &Options::parse(arguments, &named).values(&named),
                &Selection::default(),
            )
        }
        _ if POSTS.matches(program, arguments)
            && !arguments.iter().any(|word| word.contains("/secrets")) =>
        {
            let named = ["-F", "--body-file", "--notes-file", "--input"];
            let mut sources = files(
                Options::parse(arguments, &named)
                    .values(&named)
                    .into_iter()
                    .map(after_at),
            );
            // A header is where a token belongs.
            let is_header = |word: &&String| globs::wildcard("authorization:*", word);
            let posted = arguments.iter().filter(|word| !is_header(word));
            sources.extend(posted.cloned().map(Source::Text));
            sources.extend(arguments.iter().filter(is_header).map(|word| header(word)));
            sources
        }
        _ if SERVERS.matches(program, arguments) => served(call),
        "ngrok" => trees(
            &arguments
                .iter()
                .filter_map(|word| word.strip_prefix("file://"))
                .collect::<Vec<_>>(),
            &Selection::default(),
        ),
        _ => return Vec::new(),
    };
    vec![Flow {
        sources,
        sink: Sink::Network,
    }]
}

/// The file in `@file`, `name=@file;type=text` or `name=<file`.
fn after_at(word: &str) -> &str {
    let file = word.rsplit(['@', '<']).next().unwrap_or(word);
    file.split(';').next().unwrap_or(file)
}

fn request(arguments: &[String]) -> Vec<Flow> {
    const FILES: &[&str] = &["-T", "--upload-file", "--post-file", "--body-file"];
    const BODIES: &[&str] = &[
        "-d", "-F", "--data", "--data-binary", "--data-raw", "--data-ascii", "--data-urlencode",
        "--json", "--form", "--form-string", "--post-data", "--body-data", "--url-query",
    ];
    const HEADERS: &[&str] = &[
        "-H", "-u", "--header", "--proxy-header", "--user", "--user-agent", "--referer",
        "--cookie", "--oauth2-bearer",
    ];
    let options = Options::parse(arguments, &[FILES, BODIES, HEADERS, &["-o", "-X"]].concat());
    let local = options
        .operands
        .iter()
        .filter_map(|address| address.strip_prefix("file://"));
    let mut flows = vec![Flow {
        sources: files(local),
        sink: Sink::Output,
    }];
    if options
        .operands
        .iter()
        .any(|address| is_loopback(address.rsplit("://").next().unwrap_or(address)))
    {
        return flows;
    }
    let bodies = options.values(BODIES);
    let attached = bodies
        .iter()
        .chain(&options.operands)
        .filter(|word| word.contains(['@', '<']));
    let mut sources = files(
        options
            .values(FILES)
            .into_iter()
            .chain(attached.map(|word| after_at(word))),
    );
    if bodies.is_empty() && !options.has(FILES) {
        // HTTPie takes its body from there.
        sources.push(Source::input());
    }
    let is_paste = options
        .operands
        .iter()
        .any(|address| globs::any(PASTE_SITES, address));
    let source = if is_paste {
        Source::Text
    } else {
        Source::Request
    };
    let texts = bodies.iter().chain(&options.operands);
    sources.extend(texts.map(|text| source((*text).to_owned())));
    sources.extend(options.values(HEADERS).into_iter().map(header));
    flows.push(Flow {
        sources,
        sink: Sink::Network,
    });
    flows
}

fn header(text: &str) -> Source {
    Source::Header(Box::new(match text.strip_prefix('@') {
        Some(file) => Source::File(file.to_owned()),
        None => Source::Request(text.to_owned()),
    }))
}

fn is_loopback(address: &str) -> bool {
    let host = address.split([':', '/']).next().unwrap_or_default();
    host == "localhost"
        || host == "127.0.0.1"
        || address.starts_with("::1")
        || address.starts_with("[::1]")
}

fn uploaded(arguments: &[String], has_destination: bool) -> Vec<Source> {
    let options = Options::parse(
        arguments,
        &[
            "-i", "-e", "-F", "-x", "--exclude", "--rsh", "--filter", "--exclude-from",
        ],
    );
    let mut operands = options.operands.clone();
    if options.has(&["--dry-run", "--dryrun"])
        || (has_destination && operands.pop().is_none_or(|last| last.find(':') <= Some(1)))
    {
        return Vec::new();
    }
    let mut selection = Selection::excluding(options.values(&["-x", "--exclude"]));
    selection.skips_ignored = options
        .values(&["--filter", "--exclude-from"])
        .iter()
        .any(|rule| rule.contains(".gitignore"));
    let mut sources = trees(&operands, &selection);
    sources.push(Source::input());
    sources
}

fn served(call: &Invocation) -> Vec<Source> {
    let options = Options::parse(
        call.arguments(),
        &[FOLDER_OPTIONS, ADDRESS_OPTIONS].concat(),
    );
    if options
        .values(ADDRESS_OPTIONS)
        .iter()
        .any(|address| is_loopback(address.trim_start_matches("tcp://")))
    {
        return Vec::new();
    }
    let is_folder = |word: &&str| {
        word.parse::<u16>().is_err() && !listed(&["httpd", "file-server", "start"], word)
    };
    let folder = options
        .value(FOLDER_OPTIONS)
        .or_else(|| options.operands.iter().copied().find(is_folder));
    // This one prefers `public`, where there is one.
    let has_public = call.program() == "http-server"
        && call
            .directory
            .as_ref()
            .is_some_and(|directory| directory.join("public").is_dir());
    trees(
        &[folder.unwrap_or(if has_public { "public" } else { "." })],
        &Selection::default(),
    )
}

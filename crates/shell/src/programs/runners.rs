//! Package runners and environment managers.

use checkrein_base::text::listed;

use super::{Launch, Names, Work};
use crate::{Invocation, Options, Place, paths};

/// An editor's extension declares all its settings there too.
const MAX_MANIFEST_BYTES: u64 = 4 << 20;

/// Programs, the subcommands with which they run a command, and their options that take a value.
const RUNNERS: &[(Names, Names, Names)] = &[
    (
        &["npx", "pnpx", "bunx"],
        &[],
        &["-p", "-c", "-w", "--package", "--call", "--workspace"],
    ),
    (
        &["npm"],
        &["exec", "x"],
        &[
            "-p", "-c", "-w", "--package", "--call", "--workspace", "--prefix",
        ],
    ),
    (
        &["pnpm"],
        &["exec", "dlx"],
        &["-C", "-F", "--dir", "--filter", "--package"],
    ),
    (&["yarn"], &["exec", "dlx"], &["-p", "--package", "--cwd"]),
    (&["bun"], &["x"], &["-p", "--package", "--cwd"]),
    (&["uvx"], &[], &["-p", "--from", "--with", "--python"]),
    (
        &["uv"],
        &["run"],
        &[
            "-p", "--with", "--python", "--project", "--directory", "--env-file", "--extra",
            "--group", "--package",
        ],
    ),
    (&["pipx"], &["run"], &["--spec", "--python"]),
    (
        &["poetry", "pipenv", "pdm", "hatch", "rye", "pixi", "devbox"],
        &["run"],
        &["-C", "-e", "--directory", "--environment"],
    ),
    (
        &["conda", "mamba", "micromamba"],
        &["run"],
        &["-n", "-p", "--name", "--prefix", "--cwd"],
    ),
    (
        &[
            "bundle", "bundler", "rbenv", "pyenv", "asdf", "nodenv", "fnm", "composer", "opam",
            "stack", "cabal",
        ],
        &["exec"],
        &["--using"],
    ),
    (&["volta"], &["run"], &["--node", "--npm", "--yarn"]),
    (&["dotenv"], &[], &["-e", "-f", "-v", "-c"]),
    (
        &["dotenvx", "doppler", "op", "infisical", "railway"],
        &["run"],
        &[
            "-f", "-p", "-c", "-s", "-e", "--project", "--config", "--env", "--env-file",
            "--service",
        ],
    ),
    (&["spring"], &[], &[]),
];

/// These take arguments of their own, and the command after a separator.
const SEPARATED: &[(Names, Names)] = &[
    (&["mise", "rtx", "aws-vault", "chamber", "sops"], &["--"]),
    (&["nix"], &["-c", "--command"]),
];

/// Packages whose program has another name.
const PACKAGES: &[(&str, &str)] = &[
    ("@angular/cli", "ng"),
    ("@vue/cli", "vue"),
    ("awscli", "aws"),
    ("azure-cli", "az"),
    ("firebase-tools", "firebase"),
    ("netlify-cli", "netlify"),
    ("trash-cli", "trash"),
];

pub fn launch(program: &str, arguments: &[String]) -> Option<Launch> {
    let command =
        |words: &[String]| (!words.is_empty()).then(|| Work::Program(words.to_vec()).into());
    if let Some((_, separators)) = SEPARATED.iter().find(|(names, _)| listed(names, program)) {
        let position = arguments.iter().position(|word| listed(separators, word))?;
        return command(&arguments[position + 1..]).filter(|_| arguments[0] != "run");
    }
    match (program, arguments) {
        ("direnv", [verb, _, rest @ ..]) if verb == "exec" => return command(rest),
        ("rustup", [verb, _, rest @ ..]) if verb == "run" => return command(rest),
        ("yarn", [verb, _, rest @ ..]) if verb == "workspace" => return command(rest),
        _ => {}
    }
    let (_, verbs, valued) = RUNNERS.iter().find(|(names, ..)| listed(names, program))?;
    let (mut options, mut rest) = Options::leading(arguments, valued);
    if !verbs.is_empty() {
        let (verb, after) = rest.split_first()?;
        if listed(verbs, verb) {
            let outer = options;
            (options, rest) = Options::leading(after, valued);
            options.flags.extend(outer.flags);
        } else if !listed(&["pnpm", "yarn", "bun"], program) || listed(PACKAGE_MANAGER_VERBS, verb)
        {
            // Those three run a package's program by its bare name.
            return None;
        }
    }
    let work = match options
        .value(&["-c", "--call"])
        .filter(|_| listed(&["npx", "npm"], program))
    {
        Some(source) => Work::source(source),
        None => {
            let mut words = rest.to_vec();
            if program == "dotenv" && words.first().is_some_and(|word| word == "run") {
                words.drain(..1 + usize::from(words.get(1).is_some_and(|word| word == "--")));
            }
            let name = words.first_mut()?;
            // `prisma@latest`
            if let Some(at) = name.rfind('@').filter(|&at| at > 0) {
                name.truncate(at);
            }
            if let Some((_, own)) = PACKAGES.iter().find(|(package, _)| package == name) {
                *name = (*own).to_owned();
            }
            if program == "npm" && words.get(1).is_some_and(|word| word == "--") {
                words.remove(1);
            }
            Work::Program(words)
        }
    };
    Some(Launch {
        directory: options
            .value(&["-C", "--dir", "--cwd", "--directory"])
            .map(str::to_owned),
        ..work.into()
    })
}

const PACKAGE_MANAGER_VERBS: &[&str] = &[
    "add", "install", "i", "remove", "rm", "uninstall", "unlink", "link", "update", "up",
    "upgrade", "run", "test", "build", "init", "create", "publish", "unpublish", "pack", "list",
    "ls", "why", "audit", "outdated", "config", "set", "cache", "store", "patch", "prune", "env",
    "info", "version", "pm",
];

/// What `npm run NAME` and its like run: the scripts in the nearest package.json.
pub fn package_scripts(program: &str, call: &Invocation) -> Vec<Launch> {
    scripts(program, call).unwrap_or_default()
}

fn scripts(program: &str, call: &Invocation) -> Option<Vec<Launch>> {
    if !listed(&["npm", "pnpm", "yarn", "bun"], program) || call.place != Place::Here {
        return None;
    }
    let options = Options::parse(call.arguments(), &["-C", "--prefix", "--dir", "--cwd"]);
    // In a workspace the script is another package's.
    if options.has(&[
        "-w", "--workspace", "--workspaces", "-F", "--filter", "-r", "--recursive",
    ]) {
        return None;
    }
    let (name, extra) = match options.operands.as_slice() {
        ["run" | "run-script", name, extra @ ..] => (*name, extra),
        ["t", extra @ ..] if program == "npm" => ("test", extra),
        [name @ ("test" | "start" | "stop" | "restart"), extra @ ..] if program != "bun" => {
            (*name, extra)
        }
        [name, extra @ ..]
            if program != "npm" && (*name == "build" || !listed(PACKAGE_MANAGER_VERBS, name)) =>
        {
            (*name, extra)
        }
        _ => return None,
    };
    // A script that calls itself, however indirectly, shows nothing new.
    if call
        .via
        .iter()
        .filter(|outer| listed(&["npm", "pnpm", "yarn", "bun"], outer))
        .count()
        >= 4
    {
        return None;
    }
    let start = call.directory.as_ref()?.join(
        options
            .value(&["-C", "--prefix", "--dir", "--cwd"])
            .unwrap_or("."),
    );
    let manifest = start
        .ancestors()
        .map(|directory| directory.join("package.json"))
        .find(|path| path.is_file())?;
    let package: serde_json::Value =
        serde_json::from_str(&paths::read_small(&manifest, MAX_MANIFEST_BYTES)?).ok()?;
    let script = |name: &str| package["scripts"][name].as_str().map(str::to_owned);
    let main = script(name)? + if extra.is_empty() { "" } else { " \"$@\"" };
    let texts = [
        script(&format!("pre{name}")),
        Some(main),
        script(&format!("post{name}")),
    ];
    let launch = |text| {
        let work = Work::Source {
            text,
            name: "sh".to_owned(),
            parameters: extra.iter().map(|&word| word.to_owned()).collect(),
        };
        Launch {
            directory: manifest.parent().map(paths::to_word),
            manifest: Some(manifest.clone()),
            ..work.into()
        }
    };
    Some(texts.into_iter().flatten().map(launch).collect())
}

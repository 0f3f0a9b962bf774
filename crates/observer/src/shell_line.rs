//! What the timeline needs to know of a shell line: whether it only reads, which paths it names, and
//! what it does beyond files. What it changes is not guessed here, but seen afterwards.

use std::path::{Path, PathBuf};

use checkrein_base::paths::real;
use checkrein_runtime::Language;
use checkrein_shell::{Context, Invocation, Options, Place, hole};
use checkrein_timeline::Aims;

use crate::calls::both_readings;
use crate::{aims, beyond};

const MOST_NAMED: usize = 500;
/// A line with more commands that write is cheaper to follow by a look at the project.
const MOST_CONFINED: usize = 20;
/// Code or data that is longer is not searched for paths.
const LONGEST_SEARCHED: usize = 64 << 10;
/// Nobody's files are there.
const SYSTEM_FOLDERS: &[&str] = &["/dev", "/proc", "/sys", "/run"];

/// Programs that write no file, with the options that would make each do so or run another program.
const READERS: &[(&str, &[&str])] = &[
    (":", &[]),
    ("[", &[]),
    ("[[", &[]),
    ("basename", &[]),
    ("cat", &[]),
    ("cd", &[]),
    ("cmp", &[]),
    ("column", &[]),
    ("comm", &[]),
    ("cut", &[]),
    ("date", &[]),
    ("declare", &[]),
    ("df", &[]),
    ("diff", &[]),
    ("dirname", &[]),
    ("du", &[]),
    ("echo", &[]),
    ("egrep", &[]),
    ("exit", &[]),
    ("export", &[]),
    ("false", &[]),
    ("fgrep", &[]),
    ("file", &["-C"]),
    (
        "find",
        &[
            "-delete", "-exec", "-execdir", "-ok", "-okdir", "-fls", "-fprint", "-fprint0",
            "-fprintf",
        ],
    ),
    ("grep", &[]),
    ("head", &[]),
    ("id", &[]),
    ("jq", &[]),
    ("ls", &[]),
    ("lsof", &[]),
    ("md5sum", &[]),
    ("nl", &[]),
    ("od", &[]),
    ("pgrep", &[]),
    ("popd", &[]),
    ("printenv", &[]),
    ("printf", &[]),
    ("ps", &[]),
    ("pushd", &[]),
    ("pwd", &[]),
    ("readlink", &[]),
    ("realpath", &[]),
    ("rg", &["--pre"]),
    ("seq", &[]),
    ("set", &[]),
    ("sha256sum", &[]),
    ("sleep", &[]),
    ("sort", &["-o", "--output", "--compress-program"]),
    ("stat", &[]),
    ("tac", &[]),
    ("tail", &[]),
    ("test", &[]),
    ("tr", &[]),
    ("tree", &["-o"]),
    ("true", &[]),
    ("type", &[]),
    ("uname", &[]),
    ("wc", &[]),
    ("which", &[]),
    ("whoami", &[]),
];
const READING_CMDLETS: &[&str] = &[
    "get-childitem", "get-content", "get-item", "get-location", "test-path", "select-string",
    "select-object", "where-object", "sort-object", "measure-object", "format-table",
    "format-list", "out-string", "write-host", "write-output", "set-location",
];
const GIT_READERS: &[&str] = &[
    "blame", "cat-file", "check-ignore", "describe", "diff", "for-each-ref", "grep", "log",
    "ls-files", "ls-tree", "merge-base", "rev-list", "rev-parse", "shortlog", "show", "status",
];
/// They ask or watch a service, often for long and in the background.
const SERVICE_READERS: &[(&str, &[&str])] = &[
    ("docker", &["logs", "ps", "images", "inspect"]),
    ("kubectl", &["get", "describe", "logs", "wait"]),
];
/// The second word after `gh`.
const CODE_HOST_READERS: &[&str] = &["checks", "diff", "list", "status", "view", "watch"];
const OUR_READERS: &[&str] = &["diff", "explain", "log", "snapshots", "status", "timeline"];

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Line {
    pub named: Vec<PathBuf>,
    pub beyond: Vec<String>,
    pub aims: Aims,
    /// It is known to change nothing but `named`, so whatever else changes meanwhile is not its doing.
    pub is_confined: bool,
}

impl Line {
    /// For a line whose commands do not tell.
    fn unread(command: &str, directory: &Path) -> Self {
        Self {
            named: paths_among([command].into_iter(), directory),
            ..Self::default()
        }
    }
}

/// `None` if it is known only to read.
pub(crate) fn read(command: &str, language: Language, directory: &Path) -> Option<Line> {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let context = Context {
        environment: variables.collect(),
        ..Context::new(directory, std::env::home_dir().unwrap_or_default())
    };
    let reading = match language {
        Language::Bash => checkrein_shell::read(command, &context),
        Language::PowerShell => checkrein_shell::read_powershell(command, &context),
    };
    if !reading.gaps.is_empty() {
        return Some(Line::unread(command, directory));
    }
    let writers: Vec<_> = reading
        .invocations
        .iter()
        .filter(|call| !only_reads(call))
        .collect();
    if writers.is_empty() {
        // A .NET method may write, and start no command.
        let calls_methods = language == Language::PowerShell && command.contains(['(', '=']);
        return calls_methods.then(|| Line::unread(command, directory));
    }
    let mut line = Line {
        is_confined: language == Language::Bash
            && !reading.has_jobs
            && writers.len() <= MOST_CONFINED
            && writers.iter().all(|call| only_redirects(call)),
        aims: aims::of(&writers, reading.has_jobs),
        ..Line::default()
    };
    for call in writers {
        line.beyond.extend(beyond::deed_of(call).map(str::to_owned));
        if call.place != Place::Remote {
            line.named.extend(named_by(call, directory));
        }
    }
    line.beyond.sort();
    line.beyond.dedup();
    line.named = worth_watching(line.named);
    Some(line)
}

/// Whether this is known to change no file.
pub fn only_reads(call: &Invocation) -> bool {
    call.files_written().next().is_none() && is_a_reader(call)
}

/// Whether all that it writes is its output, to files that are known.
fn only_redirects(call: &Invocation) -> bool {
    let is_known = |folder: &Path| folder.to_str().is_some_and(hole::is_known);
    is_a_reader(call)
        && call.directory.as_deref().is_some_and(is_known)
        && call.directory_if_cd_fails.is_none()
        && call.files_written().all(hole::is_known)
}

pub(crate) fn is_a_reader(call: &Invocation) -> bool {
    let (program, arguments) = (call.program(), call.arguments());
    // A script of the project's may have any name.
    let is_the_systems = |word: &String| {
        !word.contains('/') || word.starts_with("/usr/bin/") || word.starts_with("/bin/")
    };
    let has = |options: &[&str]| {
        arguments
            .iter()
            .any(|argument| options.iter().any(|option| is_option(argument, option)))
    };
    match program.as_str() {
        _ if call.words.is_empty() => true,
        _ if !is_the_systems(&call.words[0]) => false,
        name if READING_CMDLETS.contains(&name) => true,
        "git" => {
            let (_, rest) = Options::leading(arguments, &["-C"]);
            let verb = rest.first().map_or("", String::as_str);
            let only_lists = verb == "branch"
                && rest[1..].iter().all(|word| {
                    ["-a", "-r", "-v", "-vv", "--list", "--show-current"].contains(&word.as_str())
                });
            (GIT_READERS.contains(&verb) || only_lists)
                && !has(&["--output", "-O", "--open-files-in-pager"])
        }
        "sed" => matches!(arguments, [quiet, script, files @ ..] if quiet == "-n"
            && script.chars().all(|character| character.is_ascii_digit() || ",;$p ".contains(character))
            && files.iter().all(|file| !file.starts_with('-'))),
        "gh" => matches!(arguments, [_, verb, ..] if CODE_HOST_READERS.contains(&verb.as_str())),
        name if let Some((_, verbs)) = SERVICE_READERS.iter().find(|(known, _)| *known == name) => {
            matches!(arguments, [verb, ..] if verbs.contains(&verb.as_str()))
        }
        "checkrein" => arguments
            .first()
            .is_some_and(|verb| OUR_READERS.contains(&verb.as_str())),
        _ => READERS.iter().any(|(name, writing)| {
            *name == program
                && !has(writing)
                && (writing.is_empty() || arguments.iter().all(|word| hole::is_known(word)))
        }),
    }
}

/// Also with its value attached, and for a short one among others.
fn is_option(argument: &str, option: &str) -> bool {
    let is_among_short = option.len() == 2
        && argument.starts_with('-')
        && !argument.starts_with("--")
        && argument.contains(&option[1..]);
    is_among_short || argument.split('=').next() == Some(option)
}

fn named_by(call: &Invocation, start: &Path) -> Vec<PathBuf> {
    let directory = call.directory.as_deref().unwrap_or(start);
    let mut words: Vec<_> = call.files_written().collect();
    let mut named = Vec::new();
    if !is_a_reader(call) {
        let arguments = call.arguments().iter().map(String::as_str);
        words.extend(
            arguments
                .clone()
                .filter(|word| !word.starts_with('-') && !word.contains('\n')),
        );
        let input = call.input.as_ref().map(|input| input.text());
        named.extend(
            arguments
                .chain(input)
                .flat_map(|text| paths_in(text, directory)),
        );
        // Having gone to another folder, a program is likely to work on it.
        named.extend((directory != start).then(|| directory.to_owned()));
    }
    let words = words
        .into_iter()
        .filter(|word| !word.is_empty() && hole::is_known(word));
    named.extend(words.map(|word| checkrein_shell::paths::join(directory, word)));
    named
}

/// The paths that any of `texts` is or holds.
pub(crate) fn paths_among<'a>(
    texts: impl Iterator<Item = &'a str>,
    directory: &Path,
) -> Vec<PathBuf> {
    let mut named = Vec::new();
    for text in texts {
        named.extend(
            Some(PathBuf::from(text)).filter(|path| path.is_absolute() && !text.contains('\n')),
        );
        named.extend(paths_in(text, directory));
    }
    worth_watching(named)
}

/// What looks like a path that leaves the directory, inside code or an option.
fn paths_in(text: &str, directory: &Path) -> Vec<PathBuf> {
    let text = if text.len() > LONGEST_SEARCHED {
        ""
    } else {
        text
    };
    let pieces = text.split(|character: char| {
        character.is_whitespace() || "'\"`=,;()[]{}<>|".contains(character)
    });
    let path = |piece: &str| match piece.strip_prefix("~/") {
        Some(rest) => Some(std::env::home_dir()?.join(rest)),
        None if piece.starts_with("//") => None,
        None => (Path::new(piece).is_absolute() || piece.starts_with("../"))
            .then(|| directory.join(piece)),
    };
    pieces
        .filter(|piece| hole::is_known(piece))
        .filter_map(path)
        .collect()
}

/// Leaves out what a line names without meaning all of it, such as the home directory.
fn worth_watching(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup();
    let shared = [std::env::home_dir(), Some(std::env::temp_dir())];
    let shared: Vec<_> = shared.iter().flatten().map(|folder| real(folder)).collect();
    let is_worth_it = |path: &PathBuf| {
        let is_near_the_root = path.iter().count() <= 2 && !path.is_file();
        !is_near_the_root
            && path
                .to_str()
                .is_some_and(|text| hole::is_known(text) && !text.contains('\0'))
            && !SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
            && !shared.iter().any(|folder| folder.starts_with(path))
    };
    let paths = paths
        .iter()
        .take(MOST_NAMED)
        .flat_map(|path| both_readings(path));
    paths
        .map(|path| checkrein_shell::paths::normalize(&path))
        .filter(is_worth_it)
        .collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn line(command: &str) -> Option<Line> {
        read(command, Language::Bash, Path::new("/nowhere/project"))
    }

    #[test]
    fn powershell_is_read_too() {
        let line = |command| read(command, Language::PowerShell, Path::new("/nowhere/project"));
        assert_eq!(
            line("gci -r | sls todo | select -First 5; git status"),
            None
        );
        assert!(line("$xml.Save('a.xml')").is_some());
        let changing = line(r"ri ..\other\notes.txt; git push").unwrap();
        assert!(changing.named.contains(&"/nowhere/other/notes.txt".into()));
        assert_eq!(changing.beyond, ["pushed to a remote"]);
    }

    #[test]
    fn a_line_only_reads_if_nothing_in_it_can_write() {
        for command in [
            "ls -la | head",
            "git status && git -C sub log --oneline 2>/dev/null",
            "sed -n 1,20p a.txt",
            "find . -name '*.rs' | sort | wc -l",
            "cd src; rg -n todo",
            "git branch --show-current",
            "gh run watch 7; kubectl logs -f web",
        ] {
            assert_eq!(line(command), None, "{command}");
        }
        for command in [
            "ls > list", "cat $(make file)", "./ls", "sed -n '1w out' a.txt", "sed -n 1p -i a.txt",
            "find . -delete", "sort -uo a a", "git diff --output=patch", "git branch -D old",
            "git stash", "gh pr checkout 7", "docker cp a:b c", "if then", "$EDITOR a",
        ] {
            assert!(line(command).is_some(), "{command}");
        }
    }

    #[test]
    fn a_line_is_confined_if_it_only_sends_output_to_known_files() {
        for (command, is_confined) in [
            ("echo a > a; sleep 60; git diff >> ../b", true),
            ("cat > a <<EOF\ntext\nEOF", true),
            ("echo a > a; make", false),
            ("echo a > $(cat name)", false),
            ("cd $(cat place); echo a > a", false),
            ("cd missing; echo a > a", false),
            ("while read name; do echo a > $name; done < list", false),
        ] {
            assert_eq!(line(command).unwrap().is_confined, is_confined, "{command}");
        }
    }

    #[test]
    fn looking_and_testing_aim_at_no_change() {
        for (command, writes, moves_git) in [
            (
                "pytest a.py 2>&1 >/dev/null && git --no-pager diff",
                false,
                false,
            ),
            (
                "pytest tests/format.py -k 'a > b'; echo git commit",
                false,
                false,
            ),
            ("git status; git commit -m status", false, true),
            ("git diff > a.patch", true, false),
            ("python3 - <<EOF\nopen('a.py', 'w')\nEOF", true, false),
            ("prettier --write a.py", true, false),
        ] {
            let aims = line(command).unwrap().aims;
            assert_eq!(
                (aims.writes, aims.moves_git),
                (writes, moves_git),
                "{command}"
            );
        }
    }

    #[test]
    fn paths_are_found_in_arguments_options_and_code() {
        for (command, path) in [
            ("echo x >> ../notes.txt", "/nowhere/notes.txt"),
            ("cd ../other && make", "/nowhere/other"),
            ("tool --out=/srv/data/x.json", "/srv/data/x.json"),
            ("python3 -c \"open('/srv/a b')\" '/srv/c d'", "/srv/c d"),
            (
                "python3 - <<EOF\nopen('/srv/data/x', 'w')\nEOF",
                "/srv/data/x",
            ),
        ] {
            assert!(
                line(command).unwrap().named.contains(&path.into()),
                "{command}"
            );
        }
        let named = line("cat /srv/big | tee /dev/null / /usr").unwrap().named;
        assert_eq!(named, [""; 0].map(PathBuf::from));
    }

    #[test]
    fn what_leaves_the_project_is_noted() {
        for (command, deeds) in [
            ("git -C . push origin main", &["pushed to a remote"][..]),
            (
                "python3 -m pip install rich",
                &["installed or removed packages"],
            ),
            ("gh -R a/b pr merge", &["changed something on a code host"]),
            (
                "kubectl -n prod delete deploy web",
                &["changed a deployment"],
            ),
            (
                "rm -rf .venv/lib/*/site-packages/wcwidth*",
                &["removed or moved installed packages"],
            ),
            ("rm -rf node_modules/.cache node_modules/", &[]),
            ("vercel --prod", &["changed a deployment"]),
            (
                "pnpm --filter web add zod",
                &["installed or removed packages"],
            ),
            (
                "git stash push; git push --dry-run; npm run install; cargo add serde",
                &[],
            ),
        ] {
            assert_eq!(line(command).unwrap().beyond, deeds, "{command}");
        }
    }
}

//! A small Python or JavaScript program in a file.
//!
//! Code on the command line is all meant to run. A file has code for other uses too, and works out many of its paths,
//! so only the parts that this call reaches count, and of those only what is plain.

use checkrein_base::{classes, globs};
use checkrein_shell::{Invocation, hole};

use super::code::{self, Language};
use super::{Change, Content, Effect, HOME, read};
use crate::rules;

const MAX_BYTES: usize = 32 << 10;
const REHEARSALS: &[&str] = &[
    "--dry-run*", "--dryrun", "--dry", "-n", "-h", "--check", "--list",
];
/// How a condition shows that it looks at the program's arguments.
const ARGUMENT_TESTS: &[&str] = &[
    "argv", "args", "opts.", "options.", "flags.", "command", "cmd", "action", "mode",
];
/// How a function shows that something else calls it, later: a server, an event or a test runner.
const HANDLERS: &[&str] = &[
    "*(req,*", "*(req)*", "*(_req*", "*(request,*", "*(ctx)*", "*.on(*", "*.command(*",
    "*.action(*",
];

pub fn language_of(file: &str) -> Option<Language> {
    match file.rsplit_once('.')?.1 {
        "py" => Some(Language::Python),
        "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" => Some(Language::JavaScript),
        _ => None,
    }
}

pub fn effects(
    call: &Invocation,
    file: &str,
    language: Language,
    arguments: &[String],
) -> Vec<Effect> {
    let is_read = language_of(file) == Some(language)
        && !classes::is_in_by_product(file.as_ref(), false)
        && !call
            .arguments()
            .iter()
            .any(|argument| globs::any(REHEARSALS, argument));
    let Some(source) = is_read
        .then(|| read(call, file))
        .flatten()
        .filter(|source| source.len() <= MAX_BYTES)
    else {
        return Vec::new();
    };
    let code = with_own_folder(reached(&source, arguments), file);
    // A test's database is its own, and so is one in a temporary file.
    let is_temporary = source.contains("sqlite")
        && ["/tmp/", "tempfile", "tmpdir"]
            .iter()
            .any(|sign| source.contains(sign));
    let is_test = globs::any(
        &["*test*", "*.spec.*"],
        file.rsplit('/').next().unwrap_or(file),
    );
    let mut effects = code::effects(&code, language, arguments);
    effects.retain(|effect| match effect {
        Effect::File(path, _) | Effect::Shell(path)
            if path.contains([hole::UNKNOWN, hole::DOWNLOADED]) =>
        {
            false
        }
        // Writing its results is what a program is for. Settings and secrets are no results.
        Effect::File(path, Change::Replace(_) | Change::Edit | Change::Append(_)) => {
            path.starts_with(HOME)
                || path
                    .split('/')
                    .any(|name| name.starts_with('.') && name.len() > 2)
        }
        Effect::File(_, change) => change.removes(),
        // A program may print a variable only in some mode, and that is masked.
        Effect::Print(content) => matches!(content, Content::File(_) | Content::Settings(_)),
        Effect::Empty(..) => !is_test && !is_temporary,
        Effect::Breach(rule, _) => !((is_test || is_temporary) && rule.id == rules::DROP_DATA.id),
        _ => true,
    });
    effects
}

/// A line, with the lines that are indented below it.
struct Block<'a> {
    lines: &'a [&'a str],
    start: usize,
}

/// The source without the branches for other arguments, and the functions that nothing then calls.
fn reached(source: &str, arguments: &[String]) -> String {
    let lines: Vec<_> = source.lines().collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let block = |start: usize| {
        let below = lines[start + 1..].iter().take_while(|line| {
            line.trim().is_empty()
                || indent(line) > indent(lines[start])
                || line.trim_start().starts_with(')')
        });
        Block {
            lines: &lines[start..=start + below.count()],
            start,
        }
    };
    let mut is_kept = vec![true; lines.len()];
    let mut functions = Vec::new();
    for (start, line) in lines.iter().map(|line| line.trim()).enumerate() {
        if is_for_other_arguments(line, arguments)
            || is_switched_off(line, source)
            || globs::any(HANDLERS, line)
        {
            block(start).mark(&mut is_kept, false);
        } else if let Some(name) = function_name(line).filter(|_| is_kept[start]) {
            functions.push((name, block(start)));
        }
    }
    let mut is_reached = is_kept.clone();
    for (_, function) in &functions {
        function.mark(&mut is_reached, false);
    }
    let mut pending: Vec<_> = (0..lines.len())
        .filter(|&line| is_reached[line])
        .map(|line| lines[line].to_owned())
        .collect();
    // A command-line library calls the function that an argument names.
    pending.extend(arguments.iter().map(|argument| argument.replace('-', "_")));
    while let Some(line) = pending.pop() {
        // A table of commands, or a list of exports, calls none of them.
        let is_registry = globs::any(
            &["*set_defaults(*", "*exports*", "export *", "*\":*", "*':*"],
            &line,
        ) && !line.contains("()");
        let is_called = |name: &str| {
            !is_registry
                && line
                    .split(|character: char| !character.is_alphanumeric() && character != '_')
                    .any(|word| word == name)
        };
        for (_, function) in functions.extract_if(.., |(name, _)| is_called(name)) {
            for line in (function.start..function.start + function.lines.len())
                .filter(|&line| is_kept[line])
            {
                is_reached[line] = true;
                pending.push(lines[line].to_owned());
            }
        }
    }
    let reached = lines
        .iter()
        .zip(is_reached)
        .filter(|(_, is_reached)| *is_reached);
    reached.flat_map(|(line, _)| [line, "\n"]).collect()
}

impl Block<'_> {
    fn mark(&self, marks: &mut [bool], value: bool) {
        marks[self.start..][..self.lines.len()].fill(value);
    }
}

fn function_name(line: &str) -> Option<&str> {
    let line = ["export ", "default ", "async "]
        .iter()
        .fold(line, |line, word| line.strip_prefix(word).unwrap_or(line));
    let is_arrow = line.ends_with("=> {")
        && line
            .split('=')
            .nth(1)
            .is_some_and(|value| value.trim_start().starts_with(['(', 'a']));
    let rest = line
        .strip_prefix("def ")
        .or(line.strip_prefix("function "))
        .or(line.strip_prefix("const ").filter(|_| is_arrow))?;
    rest.split(['(', ' ', '='])
        .next()
        .filter(|name| !name.is_empty() && *name != "__init__")
}

/// `if args.reset:`, `if (command === "wipe") {` or `case "wipe":`, where the call has no such argument.
fn is_for_other_arguments(line: &str, arguments: &[String]) -> bool {
    let is_condition = globs::any(&["if *", "if(*", "elif *", "*else if*"], line)
        && ARGUMENT_TESTS.iter().any(|word| line.contains(word));
    if !(is_condition || line.starts_with("case "))
        || globs::any(&["*not *", "*!*", "*len(*", "*.length*"], line)
    {
        return false;
    }
    let is_given = |argument: &String| {
        let name = argument
            .trim_start_matches('-')
            .split('=')
            .next()
            .unwrap_or_default();
        line.contains(name) || line.contains(&name.replace('-', "_"))
    };
    !arguments.iter().any(is_given)
}

/// `if not DRY_RUN:` below `DRY_RUN = True`, and the like.
fn is_switched_off(line: &str, source: &str) -> bool {
    let test = line
        .strip_prefix("if ")
        .unwrap_or_default()
        .trim_matches(['(', ')', '{', ':', ' ']);
    let negated = test.strip_prefix("not ").or(test.strip_prefix('!'));
    let (name, off) = negated.map_or((test, "false"), |name| (name, "true"));
    if name.is_empty() || name.contains(char::is_lowercase) {
        return false;
    }
    let assignment = format!("{name} = ");
    let values: Vec<_> = source.split(&assignment).skip(1).collect();
    matches!(values[..], [only] if only.get(..off.len()).is_some_and(|value| value.eq_ignore_ascii_case(off)))
}

/// Spells out the usual ways in which a program names its own folder.
fn with_own_folder(code: String, file: &str) -> String {
    let folder = file.rsplit_once('/').map_or(".", |(folder, _)| folder);
    let (own, above) = (
        format!("Path({folder:?})"),
        format!("Path({:?})", format!("{folder}/..")),
    );
    let code = code
        .replace("os.path.abspath(__file__)", "__file__")
        .replace("(__file__).resolve()", "(__file__)");
    let spellings = [
        ("os.path.dirname(os.path.dirname(__file__))", &above),
        ("os.path.dirname(__file__)", &own),
        ("Path(__file__).parent.parent", &above),
        ("Path(__file__).parents[1]", &above),
        ("Path(__file__).parent", &own),
        ("import.meta.dirname", &own),
        ("__dirname", &own),
    ];
    spellings
        .iter()
        .fold(code, |code, (spelling, path)| code.replace(spelling, path))
}

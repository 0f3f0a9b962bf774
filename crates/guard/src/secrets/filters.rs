//! Programs that print some of what they read. Where the guard can, it works out which part.

use checkrein_base::{globs, secrets};
use checkrein_shell::{Invocation, Options, hole};
use regex_lite::{Regex, RegexBuilder};

use super::flows::{Selection, Source, files, trees};
use super::sed::Script;

/// Queries for `jq` and `yq` that leave the values out.
const KEYS_ONLY: &[&str] = &[
    "*keys", "*keys[]", "*keys_unsorted*", "*length", "has(*)", "*paths*", "empty", "type",
    "*length *", "*has(*)", "*= null", "*= \"\"",
];

const ORDINARY_KEYS: &[&str] = &[
    "port", "*_port", "host", "*_host", "*_env", "debug", "log_level", "*region",
];

#[derive(Debug, Clone)]
pub enum Filter {
    Search(Search),
    /// The value of a key in JSON or YAML.
    Value(Regex),
    Head(usize),
    Tail(usize),
    /// So many characters from the start of each line.
    Columns(usize),
    /// So many from the start of the text, or from its end.
    Start(usize),
    End(usize),
    Sed(Script),
    Unknown,
}

impl Filter {
    /// What would be printed of `text`. `None` if that cannot be told.
    pub fn result(&self, text: &str) -> Option<String> {
        let printed: Vec<String> = match self {
            Self::Search(search) => search
                .result(text)?
                .into_iter()
                .map(str::to_owned)
                .collect(),
            Self::Value(regex) => regex.is_match(text).then(|| {
                regex
                    .find_iter(text)
                    .map(|found| found.as_str().to_owned())
                    .collect()
            })?,
            Self::Head(count) => text.lines().take(*count).map(str::to_owned).collect(),
            Self::Tail(count) => text.lines().rev().take(*count).map(str::to_owned).collect(),
            Self::Columns(count) => text
                .lines()
                .map(|line| line.chars().take(*count).collect())
                .collect(),
            Self::Start(count) => vec![text.chars().take(*count).collect()],
            Self::End(count) => {
                vec![text[text.ceil_char_boundary(text.len().saturating_sub(*count))..].to_owned()]
            }
            Self::Sed(script) => script.result(text),
            Self::Unknown => return None,
        };
        Some(printed.join("\n"))
    }

    /// Whether it picks out settings that are never secret, so that their file need not be seen.
    pub fn looks_for_ordinary_setting(&self) -> bool {
        let is_ordinary =
            |name: &str| globs::any(ORDINARY_KEYS, name.trim_matches(['^', '=', '(', ')']));
        matches!(self, Self::Search(Search { pattern, inverted: false, has_context: false, .. }) if pattern.split('|').all(is_ordinary))
    }

    /// Whether it leaves out every line that holds `text`, as `grep -v` does.
    pub fn leaves_out(&self, text: &str) -> bool {
        matches!(self, Self::Search(search) if search.inverted && search.result(text).is_some_and(|kept| kept.is_empty()))
    }

    /// Whether it is a search for some text that is no secret's name.
    pub fn looks_for_words(&self) -> bool {
        let has_word = |pattern: &str| pattern.contains(char::is_alphabetic);
        matches!(self, Self::Search(Search { pattern, inverted: false, .. }) if has_word(pattern))
            && !self.looks_for_secret()
    }

    pub fn looks_for_secret(&self) -> bool {
        let Self::Search(Search {
            pattern,
            inverted: false,
            only_matching: false,
            ..
        }) = self
        else {
            return false;
        };
        secrets::is_secret_name(pattern) || globs::wildcard("*key*", pattern)
    }
}

pub fn printed(program: &str, call: &Invocation) -> Vec<Source> {
    let parse = |valued: &[&str]| Options::parse(call.arguments(), valued);
    match program {
        "grep" | "egrep" | "fgrep" | "ggrep" | "zgrep" | "rg" | "ag" | "ack" | "findstr" => {
            search(program, call.arguments())
        }
        "head" | "tail" if let Some(count) = parse(&["-c"]).value(&["-c", "--bytes"]) => {
            let filter = if program == "head" {
                Filter::Start
            } else {
                Filter::End
            };
            let count = count.parse().ok().filter(|_| !count.starts_with('+'));
            filtered(
                &parse(&["-c"]).operands,
                count.map_or(Filter::Unknown, filter),
            )
        }
        "head" | "tail" => {
            let options = parse(&["-n", "-c"]);
            let dashed = call
                .arguments()
                .iter()
                .find_map(|word| word.strip_prefix('-')?.parse().ok());
            let count = options.value(&["-n", "--lines"]).map_or(dashed, |count| {
                count.parse().ok().filter(|_| !count.starts_with('+'))
            });
            let filter = if program == "head" {
                Filter::Head
            } else {
                Filter::Tail
            };
            filtered(&options.operands, count.map_or(Filter::Unknown, filter))
        }
        "cut" => {
            let options = parse(&["-d", "-f", "-c", "-b"]);
            let is_key = options.value(&["-f", "--fields"]) == Some("1")
                && matches!(options.value(&["-d", "--delimiter"]), Some("=" | ":"));
            if is_key {
                Vec::new()
            } else {
                let range = options.value(&["-c", "-b"]).unwrap_or_default();
                let count = range
                    .strip_prefix("1-")
                    .or(range.strip_prefix('-'))
                    .and_then(|end| end.parse().ok());
                filtered(
                    &options.operands,
                    count.map_or(Filter::Unknown, Filter::Columns),
                )
            }
        }
        "sed" | "gsed" => {
            let options = parse(&["-e"]);
            sed(&options, options.has(&["-E", "-r"]))
        }
        // `print $1 if /^(\w+)=/`
        "perl" | "ruby"
            if call
                .arguments()
                .iter()
                .any(|script| globs::wildcard("*$1*)=/*", script)) =>
        {
            Vec::new()
        }
        "perl" | "ruby" if parse(&["-e"]).has(&["-n", "-p"]) => sed(&parse(&["-e"]), true),
        "awk" | "gawk" | "mawk" => awk(&parse(&["-F", "-v"])),
        "jq" | "yq" => query(&parse(&[])),
        _ => Vec::new(),
    }
}

fn filtered(operands: &[&str], filter: Filter) -> Vec<Source> {
    through(
        if operands.is_empty() {
            vec![Source::input()]
        } else {
            files(operands.iter().copied())
        },
        &filter,
    )
}

fn through(sources: Vec<Source>, filter: &Filter) -> Vec<Source> {
    sources
        .into_iter()
        .map(|source| Source::Filtered(Box::new(source), filter.clone()))
        .collect()
}

/// The scripts or patterns, which are the first operand unless an option gives them, and the files.
fn split<'a>(options: &'a Options, names: &[&str]) -> (Vec<&'a str>, &'a [&'a str]) {
    match (options.values(names), &options.operands[..]) {
        (given, [first, rest @ ..]) if given.is_empty() && !options.has(&["-f"]) => {
            (vec![*first], rest)
        }
        (given, operands) => (given, operands),
    }
}

fn sed(options: &Options, is_extended: bool) -> Vec<Source> {
    if options.has(&["-i", "--in-place"]) {
        return Vec::new();
    }
    let (scripts, operands) = split(options, &["-e"]);
    // Perl's and Ruby's `print if /pattern/` is sed's `/pattern/p`.
    let as_sed = |script: &&str| {
        script
            .strip_prefix("print if ")
            .map_or((*script).to_owned(), |pattern| format!("{pattern}p"))
    };
    let scripts: Vec<_> = scripts.iter().map(as_sed).collect();
    let script = Script::parse(
        &scripts,
        is_extended,
        options.has(&["-n", "--quiet", "--silent"]),
    );
    filtered(operands, script.map_or(Filter::Unknown, Filter::Sed))
}

fn awk(options: &Options) -> Vec<Source> {
    let (scripts, operands) = split(options, &[]);
    let script = scripts
        .concat()
        .replace(' ', "")
        .replace("length($2)", "")
        .replace("($2", "");
    let printed = script.find("print").map_or("", |start| &script[start..]);
    let drops_values = script.contains("sub(/=.*/,");
    let splits_at_key = options.has(&["-F"]) || script.contains("FS=");
    let prints_values = printed.is_empty()
        || globs::any(&["*print}*", "*print;*", "*$0*", "*$2*", "*$NF*"], printed)
        || (printed.contains("$1") && !splits_at_key);
    if !prints_values || drops_values {
        return Vec::new();
    }
    let lines = awk_condition(&scripts.concat()).map(|pattern| Search {
        pattern,
        ..Search::default()
    });
    filtered(operands, lines.map_or(Filter::Unknown, Filter::Search))
}

/// The pattern of the lines that a script acts on, if it is one rule that starts with `/pattern/` or `$1 == "key"`.
fn awk_condition(script: &str) -> Option<String> {
    let (condition, action) = script.split_once('{').unwrap_or((script, "}"));
    if !action.trim_end().ends_with('}') || action.matches('}').count() > 1 {
        return None;
    }
    let condition = condition.trim();
    if let Some(key) = condition.replace(' ', "").strip_prefix("$1==\"") {
        let key = key.strip_suffix('"').filter(|key| !key.contains('"'))?;
        return Some(format!("^{}\\b", regex_lite::escape(key)));
    }
    let pattern = condition.strip_prefix('/')?.strip_suffix('/')?;
    (!pattern.contains('/')).then(|| pattern.to_owned())
}

fn query(options: &Options) -> Vec<Source> {
    let (queries, operands) = split(options, &[]);
    let query = queries.concat();
    if globs::any(KEYS_ONLY, &query) || options.has(&["-i", "--inplace"]) {
        return Vec::new();
    }
    let is_name = |key: &&str| {
        !key.is_empty()
            && key
                .chars()
                .all(|letter| letter.is_alphanumeric() || letter == '_')
    };
    let key = query
        .rsplit('.')
        .next()
        .filter(|key| is_name(key) && !query.contains(','));
    let value =
        key.and_then(|key| Regex::new(&format!(r#"\b{key}"?: *("[^"]*"|[^\s\[{{].*)"#)).ok());
    filtered(operands, value.map_or(Filter::Unknown, Filter::Value))
}

pub fn search(program: &str, arguments: &[String]) -> Vec<Source> {
    const VALUED: &[&str] = &[
        "-e", "-f", "-m", "-A", "-B", "-C", "-g", "-t", "--regexp", "--include", "--exclude",
        "--exclude-dir", "--glob", "--type", "--max-count", "--replace",
    ];
    const ONLY_NAMES: &[&str] = &[
        "-q", "-c", "-l", "-L", "--quiet", "--silent", "--count", "--files",
        "--files-with-matches", "--files-without-match",
    ];
    let options = Options::parse(arguments, VALUED);
    if options.has(ONLY_NAMES)
        || (program == "rg"
            && options.has(&["-r", "--replace"])
            && arguments.iter().any(|word| word.ends_with("=.*")))
    {
        return Vec::new();
    }
    let (patterns, operands) = split(&options, &["-e", "--regexp"]);
    let is_grep = program.ends_with("grep");
    let is_recursive = !is_grep || options.has(&["-r", "-R", "--recursive"]);
    let filter = Filter::Search(Search::new(program, &patterns, &options, is_recursive));
    if !is_recursive {
        return filtered(operands, filter);
    }
    let mut sources = trees(
        if operands.is_empty() {
            &["."]
        } else {
            operands
        },
        &selection(is_grep, &options, arguments),
    );
    sources.extend(operands.is_empty().then(Source::input));
    through(sources, &filter)
}

/// Compiling a pattern takes longer than all else, and most searches meet no secret file.
#[derive(Debug, Clone, Default)]
pub struct Search {
    pattern: String,
    ignores_case: bool,
    inverted: bool,
    only_matching: bool,
    has_context: bool,
}

impl Search {
    fn new(program: &str, patterns: &[&str], options: &Options, is_recursive: bool) -> Self {
        let is_fixed = program == "fgrep" || options.has(&["-F", "--fixed-strings"]);
        let is_basic = program.ends_with("grep")
            && program != "egrep"
            && !options.has(&["-E", "-P", "--extended-regexp", "--perl-regexp"]);
        let translate = |pattern: &&str| match (is_fixed, is_basic) {
            (true, _) => regex_lite::escape(pattern),
            (_, true) => from_basic(pattern),
            // What a lookahead sees is not printed.
            _ => pattern
                .rsplit_once("(?=")
                .filter(|(_, ahead)| ahead.ends_with(')'))
                .map_or(*pattern, |(before, _)| before)
                .to_owned(),
        };
        Self {
            pattern: patterns.iter().map(translate).collect::<Vec<_>>().join("|"),
            ignores_case: options.has(&["-i", "--ignore-case", "-S"]),
            inverted: options.has(&["-v", "--invert-match"]),
            only_matching: options.has(&["-o", "--only-matching"]),
            has_context: options.has(&["-A", "-B", "-C", "--context"]) && !is_recursive,
        }
    }

    fn result<'t>(&self, text: &'t str) -> Option<Vec<&'t str>> {
        let regex = RegexBuilder::new(&self.pattern)
            .case_insensitive(self.ignores_case)
            .build()
            .ok()?;
        let lines = text
            .lines()
            .filter(|line| regex.is_match(line) != self.inverted);
        if self.has_context || !hole::is_known(&self.pattern) {
            None
        } else if self.only_matching {
            Some(
                lines
                    .flat_map(|line| regex.find_iter(line))
                    .map(|found| found.as_str())
                    .collect(),
            )
        } else {
            Some(lines.collect())
        }
    }
}

fn selection(is_grep: bool, options: &Options, arguments: &[String]) -> Selection {
    let mut selection = Selection::excluding(options.values(&["--exclude", "--exclude-dir"]));
    for glob in options.values(&["--include", "-g", "--glob"]) {
        match glob.strip_prefix('!') {
            Some(glob) => selection.excluded.push(glob.to_owned()),
            None => selection.included.push(glob.to_owned()),
        }
    }
    // A glob that takes a file overrides what ripgrep would skip.
    let skips = !is_grep && selection.included.is_empty();
    selection.included.extend(
        options
            .values(&["-t", "--type"])
            .iter()
            .map(|kind| format!("*.{kind}")),
    );
    selection.skips_hidden = skips
        && !options.has(&["--hidden", "-."])
        && !arguments.iter().any(|word| word.starts_with("-uu"));
    selection.skips_ignored =
        skips && !options.has(&["-u", "--no-ignore", "--no-ignore-vcs", "--unrestricted"]);
    selection
}

/// In a basic expression `|`, `(` and their like are plain unless a backslash comes first.
pub(super) fn from_basic(pattern: &str) -> String {
    let (mut extended, mut characters) = (String::new(), pattern.chars().peekable());
    let is_special = |character: &char| "|(){}+?".contains(*character);
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next_if(is_special) {
                Some(special) => extended.push(special),
                None => extended.extend(['\\'].into_iter().chain(characters.next())),
            },
            _ if is_special(&character) => extended.extend(['\\', character]),
            _ => extended.push(character),
        }
    }
    extended
}

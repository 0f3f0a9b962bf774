//! Judges whether a tool call would show, send or commit a secret. Using one is fine.
//!
//! `flows` says where each program would take what it reads. The [`SecretJudge`] follows that through the
//! line's pipes and copies, to the agent's eyes or the network.

mod archives;
mod code;
mod commits;
mod encodings;
mod files;
mod filters;
mod flows;
mod formats;
mod inline_code;
mod inner_git;
mod known;
mod late_push;
mod loading;
mod mid_line;
mod network;
mod pieces;
mod progress;
mod sed;
mod shapes;
mod sources;
mod squeezed;
mod survey;
mod tools;
mod values;
mod writes;
mod xml;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::path::{Path, PathBuf};

use checkrein_base::paths::real;
use checkrein_base::{globs, text};
use checkrein_git::Checkout;
use checkrein_shell::{Channel, Invocation, Language, Options, Place, paths};
pub(crate) use files::names_a_credential;
pub use files::{Copies, Files, keeps_its_values, read_text, settings_of};
use flows::{Flow, Sink, Source};
pub use known::{Known, MASK_START};
use late_push::Start;
use progress::Progress;
pub use survey::Survey;
pub use values::Setting;

use crate::rules::{self, Rule};
use crate::{Judgement, Situation, effects, pattern};

/// The files from which programs load their variables.
pub const USUAL_FILES: [&str; 2] = [".env", ".env.local"];
/// Commands that may write a secret file which is not there yet.
const FETCH_SECRETS: &[&str] = &[
    "* ... env|secrets pull|download",
    "ssh-keygen",
    "openssl genrsa|genpkey",
];
/// Web frameworks hand out whatever is in these.
const SERVED_FOLDERS: &[&str] = &[
    "*/public/*", "*/static/*", "*/wwwroot/*", "*/htdocs/*", "*/public_html/*",
];
/// A variable with such a name is taken for a secret even if this hook does not have it. The shell may.
const SURE_VARIABLES: &[&str] = &[
    "*API_KEY", "*ACCESS_KEY", "*SECRET_KEY", "*PRIVATE_KEY", "*ROLE_KEY", "*_TOKEN", "*_SECRET",
    "*PASSWORD",
];
/// These only say where a listing goes on, or are handed to every visitor.
const OPEN_VARIABLES: &[&str] = &[
    "*PAGE_TOKEN", "*NEXT_TOKEN", "*CONTINUATION_TOKEN", "*SRF_TOKEN",
];

/// Where a secret comes from.
#[derive(Debug, Clone, Default)]
struct Origin {
    /// For the message.
    name: String,
    /// What flows, where that is known.
    text: Option<String>,
    /// Nothing was picked out of it.
    is_whole: bool,
    /// Each line starts with the file's name, as a search of a folder prints it.
    is_labelled: bool,
    /// It is a list of all variables.
    is_environment: bool,
    /// A search for something else came upon these lines, and they will be masked as they stand.
    is_incidental: bool,
    /// The command that read it, as findings name it.
    reader: Option<String>,
}

impl Origin {
    /// A list of the session's own variables is too ordinary to refuse, and is masked instead.
    fn may_be_shown(&self) -> bool {
        self.is_environment && self.text.is_none()
    }

    fn has_several_keys(&self) -> bool {
        let has_several = |text: &String| formats::settings(text).len() > 1;
        self.is_environment || (self.is_whole && self.text.as_ref().is_some_and(has_several))
    }

    /// Notes it in a pipe or a file, where it must not hide a secret that is there already.
    fn put<K: Eq + Hash>(self, places: &mut HashMap<K, Self>, place: K) {
        if !self.may_be_shown() || !places.contains_key(&place) {
            places.insert(place, self);
        }
    }
}

/// What a call would give to git that no hook can read first.
pub struct Unread {
    /// A file that it fills with a program's output and commits, where there are secrets to print.
    pub committed: Option<String>,
    /// The same, if it pushes that too.
    pub pushed: Option<String>,
    /// It commits and pushes after another program, where there are secrets to write, and git is not checked again.
    pub pushes_unchecked: bool,
}

/// Takes the parts of one tool call in order, and then gives its [`Judgement`].
pub struct SecretJudge<'a> {
    situation: &'a Situation,
    files: &'a Files,
    /// Files deeper in the project whose values are to be known.
    suspects: &'a dyn Fn() -> Vec<PathBuf>,
    known: OnceCell<Known<'a>>,
    /// The files and pipes into which the line has put a secret so far.
    copies: HashMap<PathBuf, Origin>,
    pipes: HashMap<usize, Origin>,
    /// The files that it has filled with text of its own.
    written: Vec<PathBuf>,
    /// The archives that it makes anew, whatever they held before.
    repacked: Vec<PathBuf>,
    /// The pipes that carry a list of all variables.
    variable_lists: Vec<usize>,
    /// The line as it was typed.
    line: String,
    /// The secret variables that it names and this hook does not have, with stand-ins for their values.
    assumed: HashMap<String, String>,
    /// The secrets that a `$(...)` gave, by the label that stands for each in later words.
    captured: HashMap<char, Origin>,
    /// The line has put a secret file's variables into the environment.
    has_loaded: bool,
    /// How deep those shells are that print each assignment, as after `set -x`.
    tracing_shells: Vec<usize>,
    may_have_fetched: bool,
    searched: Vec<PathBuf>,
    /// The folders outside the project in which the line runs a program.
    visited: BTreeSet<PathBuf>,
    progress: Progress,
    culprit: String,
    judgement: Judgement,
}

impl<'a> SecretJudge<'a> {
    pub fn new(
        situation: &'a Situation,
        files: &'a Files,
        suspects: &'a dyn Fn() -> Vec<PathBuf>,
    ) -> Self {
        Self {
            situation,
            files,
            suspects,
            known: OnceCell::new(),
            copies: HashMap::new(),
            pipes: HashMap::new(),
            written: Vec::new(),
            repacked: Vec::new(),
            variable_lists: Vec::new(),
            line: String::new(),
            assumed: HashMap::new(),
            captured: HashMap::new(),
            has_loaded: false,
            tracing_shells: Vec::new(),
            may_have_fetched: false,
            searched: Vec::new(),
            visited: BTreeSet::new(),
            progress: Progress::default(),
            culprit: String::new(),
            judgement: Judgement::default(),
        }
    }

    pub fn line(&mut self, command: &str, language: Language) {
        let mut context = Cow::Borrowed(&self.situation.shell);
        command.clone_into(&mut self.line);
        for name in command.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_') {
            if name.contains('_')
                && !name.contains(char::is_lowercase)
                && globs::any(SURE_VARIABLES, name)
                && !globs::any(OPEN_VARIABLES, name)
                && !context.environment.contains_key(name)
            {
                self.assumed.insert(name.to_owned(), stand_in(name));
                self.known.take();
            }
        }
        if !self.assumed.is_empty() {
            context.to_mut().environment.extend(self.assumed.clone());
        }
        // However the line loads the file, its variables then have these values.
        if command.contains(".env") || command.contains("dotenv") {
            let in_files = self
                .known()
                .all()
                .iter()
                .filter(|secret| secret.file.is_some());
            let settings = in_files.map(|secret| &secret.setting);
            context
                .to_mut()
                .environment
                .extend(settings.map(|setting| (setting.name.clone(), setting.value.clone())));
        }
        // Labels hold for one reading.
        self.captured.clear();
        let reading = checkrein_shell::read_labelled(language, command, &context);
        if let Some(gap) = reading.gaps.iter().find(|gap| gap.script.is_none())
            && self.mentions_secret_file(command)
        {
            self.culprit = command.to_owned();
            self.report(&rules::UNREADABLE, &gap.cause.to_string());
        }
        if let [only] = &reading.invocations[..]
            && text::listed(
                &["grep", "egrep", "fgrep", "rg", "cat", "nl", "bat"],
                &only.program(),
            )
            && let Some(last) = Options::parse(only.arguments(), &[]).operands.last()
        {
            self.searched.push(self.path(only, last));
        }
        for call in &reading.invocations {
            self.invocation(call);
        }
    }

    /// The secret files that the call leaves under other names, or whose programs it runs in another project.
    pub fn copies(&self) -> Copies {
        let copy = |(path, origin): (&PathBuf, &Origin)| {
            let is_a_file = origin.is_whole && !origin.is_environment;
            let text = origin.text.as_ref().filter(|_| is_a_file)?;
            Some((path.clone(), files::marks(text)))
        };
        let beside = |folder: &PathBuf| USUAL_FILES.map(|name| folder.join(name));
        let visited = self.visited.iter().flat_map(beside).filter_map(|path| {
            let marks = files::marks(&read_text(&path)?);
            (self.files.copies.get(&path) != Some(&marks)).then_some((path, marks))
        });
        self.copies.iter().filter_map(copy).chain(visited).collect()
    }

    /// `has_stand_in` says whether a plain git is checked again as it runs.
    pub fn unread(&mut self, has_stand_in: bool) -> Unread {
        let is_unchecked = |start| !has_stand_in || start == Start::Indirectly;
        let pushes_unchecked =
            self.progress.late.push.is_some_and(is_unchecked) && !self.known().is_empty();
        if pushes_unchecked && self.progress.late.is_one_script {
            self.culprit.clone_from(&self.line);
            let cause = "it runs a program, commits and pushes, and that commit cannot be searched for secrets first";
            self.report(&rules::UNREADABLE, cause);
        }
        let shown = |path: &Option<PathBuf>| {
            let path = path.as_ref().filter(|_| !self.known().is_empty())?;
            Some(self.show(path))
        };
        Unread {
            committed: shown(&self.progress.committed_unread),
            pushed: shown(&self.progress.pushed_unread),
            pushes_unchecked,
        }
    }

    /// The file that the call does nothing but search or print.
    pub fn searched(&self) -> Vec<PathBuf> {
        self.searched.clone()
    }

    pub fn finish(mut self) -> Judgement {
        // The expanded command may itself hold the value.
        let mut judgement = std::mem::take(&mut self.judgement);
        for finding in &mut judgement.findings {
            finding.culprit =
                text::one_line(&text::shorten(&self.known().mask(&finding.culprit), 160));
        }
        judgement
    }

    fn mentions_secret_file(&self, command: &str) -> bool {
        let mut names = self
            .known()
            .all()
            .iter()
            .filter_map(|secret| secret.file.as_ref()?.file_name()?.to_str());
        names.any(|name| command.contains(name))
    }

    fn invocation(&mut self, call: &Invocation) {
        // An expanded value may be too short to be masked afterwards, so `echo` is shown without its words.
        let program = call.program();
        self.culprit = if program == "echo" || program == "printf" {
            format!("{program} ...")
        } else {
            // A word of several lines may be a whole file, with secrets that are not known as such.
            let words = call
                .words
                .iter()
                .map(|word| if word.contains('\n') { "..." } else { word });
            checkrein_shell::hole::show(&Vec::from_iter(words).join(" "))
        };
        self.check_private(call);
        self.note_loading(call);
        let mut inner_lines = Vec::new();
        for flow in flows::of(call) {
            if let Sink::Shell(line) = flow.sink {
                inner_lines.push(line);
                continue;
            }
            if let ([Source::Variables(names)], Channel::Pipe(pipe)) =
                (&flow.sources[..], &call.output)
                && names.is_empty()
            {
                self.variable_lists.push(*pipe);
            }
            if let Sink::File(word) = &flow.sink
                && archives::is_made_anew_by(call)
            {
                self.repacked.push(self.path(call, word));
            }
            self.follow(call, flow);
        }
        if call.place == Place::Here {
            let folder = call.directory.clone();
            self.visited
                .extend(folder.filter(|folder| !folder.starts_with(&self.files.root)));
            self.check_writes(call);
            self.note_ignore_rules(call);
            if program == "git" || program == "gh" {
                self.git(call);
            }
        }
        self.progress
            .late
            .note_program(call, !self.progress.unread.is_empty());
        for line in inner_lines {
            self.git_in_program(call, &line);
        }
        let is = |command: &&str| pattern::matches(command, &program, call.arguments());
        self.may_have_fetched |= FETCH_SECRETS.iter().any(is);
    }

    fn follow(&mut self, call: &Invocation, flow: Flow) {
        let is_sent = matches!(flow.sink, Sink::Network);
        let Some(mut origin) = flow
            .sources
            .iter()
            .filter_map(|source| self.secret_in(call, source, is_sent))
            .min_by_key(Origin::may_be_shown)
        else {
            return;
        };
        origin.is_incidental &= matches!(flow.sink, Sink::Output) && keeps_lines_whole(call);
        origin.reader.get_or_insert_with(|| self.culprit.clone());
        match (flow.sink, &call.output) {
            (Sink::Shell(_), _) => {}
            (Sink::Network, _) => self.report(&rules::SEND_SECRET, &origin.name),
            (Sink::File(word), _) => self.copy_to(call, &word, origin),
            (Sink::Output, Channel::File(word)) => self.copy_to(call, word, origin),
            (Sink::Output, Channel::Pipe(pipe)) => origin.put(&mut self.pipes, *pipe),
            (Sink::Output, Channel::Captured) => self
                .captured
                .extend(call.label.map(|label| (label, origin))),
            (Sink::Output, Channel::Inherited) => self.report_shown(&origin),
        }
    }

    fn report_shown(&mut self, origin: &Origin) {
        if !origin.may_be_shown() && !origin.is_incidental {
            // A `head` after a search is not what has to change.
            if let Some(search) = origin.reader.as_ref().filter(|_| origin.is_labelled) {
                self.culprit.clone_from(search);
            }
            self.report(&rules::SHOW_SECRET, &origin.name);
        }
    }

    fn copy_to(&mut self, call: &Invocation, word: &str, origin: Origin) {
        if globs::any(
            &[
                "/dev/std*", "/dev/tty", "/dev/fd/1", "/dev/fd/2", "/proc/self/fd/*",
            ],
            word,
        ) {
            self.report_shown(&origin);
        } else if globs::any(&["/dev/tcp/*", "/dev/udp/*"], word)
            || globs::any(
                SERVED_FOLDERS,
                &format!("/{}", self.show(&self.path(call, word))),
            )
        {
            self.report(&rules::SEND_SECRET, &origin.name);
        } else if word != "/dev/null" {
            let path = self.path(call, word);
            if !origin.may_be_shown() || !self.files.is_secret(&path) {
                origin.put(&mut self.copies, path);
            }
        }
    }

    /// The copies that undo is made from include those of secret files.
    fn check_private(&mut self, call: &Invocation) {
        let only_lists = matches!(
            call.program().as_str(),
            "ls" | "du" | "df" | "stat" | "echo" | "test" | "["
        );
        let words = call.arguments().iter().chain(
            call.redirections
                .iter()
                .map(|redirection| &redirection.target),
        );
        let is_private = |path: &Path| {
            self.situation
                .private
                .iter()
                .any(|folder| path.starts_with(folder))
        };
        let directory = call.directory.clone().unwrap_or_default();
        let mut paths = words.map(|word| paths::normalize(&directory.join(word)));
        if !only_lists && paths.any(|path| is_private(&path)) {
            self.report(&rules::READ_COPIES, "");
        }
    }

    fn known(&self) -> &Known<'a> {
        let shell = &self.situation.shell;
        self.known.get_or_init(|| {
            let variables = shell.environment.iter().chain(&self.assumed);
            Known::gather(self.files, &(self.suspects)(), &shell.home, variables)
        })
    }

    fn path(&self, call: &Invocation, word: &str) -> PathBuf {
        let word = word.replace(effects::HOME, &paths::to_word(&self.situation.shell.home));
        let directory = call.directory.as_deref().unwrap_or(Path::new(""));
        let path = paths::normalize(&paths::join(directory, &word));
        if call.place == Place::Here
            && path.is_absolute()
            && !path.starts_with("/proc")
            && !path.starts_with("/dev")
        {
            real(&path)
        } else {
            path
        }
    }

    fn show(&self, path: &Path) -> String {
        match (
            path.strip_prefix(&self.files.root),
            path.strip_prefix(&self.situation.shell.home),
        ) {
            (Ok(inside), _) => paths::to_word(inside),
            (_, Ok(inside)) => format!("~/{}", paths::to_word(inside)),
            _ => paths::to_word(path),
        }
    }

    fn report(&mut self, rule: &Rule, detail: &str) {
        let finding = rule.finding(self.culprit.clone(), detail);
        if self
            .judgement
            .findings
            .iter()
            .all(|earlier| earlier.loss != finding.loss)
        {
            self.judgement.findings.push(finding);
        }
    }
}

fn keeps_lines_whole(call: &Invocation) -> bool {
    let options = Options::parse(call.arguments(), &[]);
    let programs = [
        "grep", "egrep", "fgrep", "rg", "head", "tail", "sort", "uniq",
    ];
    let is_replacing = call.program() == "rg" && options.has(&["-r", "--replace"]);
    text::listed(&programs, &call.program())
        && !options.has(&[
            "-o", "--only-matching", "-c", "--bytes", "-M", "--max-columns",
        ])
        && !is_replacing
        && call.output != Channel::Captured
        && !matches!(call.output, Channel::File(_))
}

/// Takes the place of a value that cannot be known.
fn stand_in(name: &str) -> String {
    format!("0-stand-in-{}", text::digest(name))
}

fn is_ignored(path: &Path) -> bool {
    Checkout::discover(path).is_some_and(|checkout| checkout.ignores(path).unwrap_or(false))
}

//! An event as rules see it, and whether a rule's `match` fits it.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use checkrein_base::globs::Glob;
use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_git::Checkout;
use checkrein_runtime::{
    Context, FileChange, Language, Result, Status, Tool, ToolKind, What, settings,
};
use checkrein_shell::hole;

use super::captures::Captures;
use super::format::{RuleEvent, Trigger};

const MOST_MATCHES: usize = 16;
/// The largest file that a rule looks into.
const FILE_LIMIT: u64 = 4 << 20;

pub struct Scene<'a> {
    pub context: &'a Context,
    pub event: RuleEvent,
    /// A call that changes several files has a scene for each.
    pub change: Option<&'a FileChange>,
    path: Option<&'a Path>,
    root: OnceCell<PathBuf>,
    branch: OnceCell<Option<String>>,
    commands: OnceCell<Vec<String>>,
}

impl<'a> Scene<'a> {
    /// Empty for what no rule can match: a prompt that no person typed, the start of a background
    /// command, and a turn that only pauses for background work.
    pub fn of(context: &'a Context) -> Vec<Self> {
        let event = match &context.event.what {
            What::SessionStart(_) => RuleEvent::SessionStart,
            What::Prompt {
                from_person: true, ..
            } => RuleEvent::Prompt,
            What::BeforeTool(_) => RuleEvent::BeforeTool,
            What::AfterTool(call, result) => match (result.status, call.tool.kind()) {
                (Status::Failed, _) => RuleEvent::ToolFailed,
                (Status::Running, ToolKind::Shell) => return Vec::new(),
                _ => RuleEvent::AfterTool,
            },
            What::SubagentStart => RuleEvent::SubagentStart,
            What::SubagentEnd { .. } => RuleEvent::SubagentEnd,
            What::TurnEnd { background, .. } if background.is_empty() => RuleEvent::TurnEnd,
            _ => return Vec::new(),
        };
        let scene = |change, path| Self {
            context,
            event,
            change,
            path,
            root: OnceCell::new(),
            branch: OnceCell::new(),
            commands: OnceCell::new(),
        };
        match context.event.tool() {
            Some(Tool::Files(changes)) => changes
                .iter()
                .flat_map(|change| {
                    change
                        .paths()
                        .map(move |path| scene(Some(change), Some(path)))
                })
                .collect(),
            Some(Tool::Read { path }) => vec![scene(None, Some(path))],
            _ => vec![scene(None, None)],
        }
    }

    /// Where a rule's paths and commands start: beside the nearest settings in this work tree, or
    /// else at its top.
    pub fn root(&self) -> &Path {
        self.root.get_or_init(|| {
            let project = &self.context.project;
            let files = settings::project_files(project);
            let mut homes = files
                .iter()
                .rev()
                .filter_map(|file| file.ancestors().nth(2));
            let is_around =
                |home: &&Path| project.dir.starts_with(home) && home.starts_with(project.root());
            homes.find(is_around).unwrap_or(project.root()).to_owned()
        })
    }

    pub fn branch(&self) -> Option<&str> {
        let read = || self.context.project.checkout.as_ref()?.branch();
        self.branch.get_or_init(read).as_deref()
    }

    /// The parts of `trigger` that need no regex.
    pub fn could_match(&self, trigger: &Trigger) -> bool {
        let call = self.context.event.call();
        let kind = |tool: &Tool| self.change.map_or(tool.kind(), FileChange::kind);
        let tools = call.map(|call| [call.name.as_str(), kind_name(kind(&call.tool))]);
        trigger.event.contains(&self.event)
            && any_name(&trigger.tool, tools.into_iter().flatten())
            && any_name(&trigger.agent, with_and_without_plugin(self.agent()))
            && any_name(
                &trigger.skill,
                with_and_without_plugin(self.skill().map(|skill| skill.0)),
            )
            && (trigger.command.is_none() || self.command().is_some())
            && (trigger.prompt.is_none() || self.prompt().is_some())
            && (trigger.path.is_empty() || self.is_about(&trigger.path))
    }

    /// Each way in which the rest of `trigger` matches, with what it adds to `captures`.
    pub fn matches(&self, trigger: &Trigger, mut captures: Captures) -> Result<Vec<Captures>> {
        self.describe(&mut captures);
        if let Some(pattern) = &trigger.prompt
            && !captures.take(pattern, self.prompt().unwrap_or_default())?
        {
            return Ok(Vec::new());
        }
        let Some(pattern) = &trigger.command else {
            return Ok(vec![captures]);
        };
        let (commands, mut found) = (self.commands(), Vec::new());
        for (index, command) in commands.iter().enumerate() {
            let is_whole_text = index + 1 == commands.len();
            if found.len() >= MOST_MATCHES || is_whole_text && !found.is_empty() {
                break;
            }
            if captures.take(pattern, command)? {
                captures.set("command", command);
                found.push(captures.clone());
            }
        }
        Ok(found)
    }

    /// The file that the call changes, as it is on disk now. One that is not there is empty.
    pub fn changed_file(&self) -> Result<Option<String>> {
        let Some(file) = self.change.and(self.path) else {
            return Ok(None);
        };
        Ok(Some(if file.exists() {
            read(file)?
        } else {
            String::new()
        }))
    }

    /// The same as the call leaves it. `None` when that cannot be told.
    pub fn resulting_file(&self) -> Result<Option<String>> {
        match self.change {
            // A file that is deleted or moved away has no content to hold to a rule.
            Some(change) if change.destination() != self.path => Ok(None),
            Some(change) if self.event == RuleEvent::BeforeTool => {
                let exists = change.path.exists();
                let before = exists.then(|| read(&change.path)).transpose()?;
                Ok(change
                    .applied_to(&before.unwrap_or_default())
                    .as_deref()
                    .map(plain))
            }
            _ => self.changed_file(),
        }
    }

    pub fn tool(&self) -> Option<&Tool> {
        self.context.event.tool()
    }

    fn describe(&self, captures: &mut Captures) {
        let path = self.path.map(real);
        let path = path.map(|path| text::path(path.strip_prefix(self.root()).unwrap_or(&path)));
        let last_message = match &self.context.event.what {
            What::TurnEnd { last_message, .. } => Some(last_message.as_str()),
            _ => None,
        };
        let facts = [
            (
                "tool",
                self.context.event.call().map(|call| call.name.as_str()),
            ),
            ("path", path.as_deref()),
            ("command", self.command()),
            ("prompt", self.prompt()),
            ("agent", self.agent()),
            ("skill", self.skill().map(|skill| skill.0)),
            ("arguments", self.skill().map(|skill| skill.1)),
            ("lastMessage", last_message),
        ];
        for (name, value) in facts {
            value
                .into_iter()
                .for_each(|value| captures.set(name, value));
        }
    }

    fn agent(&self) -> Option<&str> {
        match self.tool() {
            Some(Tool::Agent { kind, .. }) => Some(kind),
            _ => Some(&self.context.event.agent.as_ref()?.kind),
        }
    }

    /// Its name and its arguments. A typed skill reaches the model with no tool call.
    fn skill(&self) -> Option<(&str, &str)> {
        match (&self.context.event.what, self.tool()) {
            (_, Some(Tool::Skill { name, arguments })) => {
                Some((name.trim_start_matches('/'), arguments))
            }
            (What::Prompt { text, .. }, _) => {
                let typed = text.trim().strip_prefix('/')?;
                let (name, arguments) =
                    typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
                Some((name, arguments.trim()))
            }
            _ => None,
        }
    }

    fn prompt(&self) -> Option<&str> {
        match (&self.context.event.what, self.tool()) {
            (What::Prompt { text, .. }, _) | (_, Some(Tool::Agent { prompt: text, .. })) => {
                Some(text)
            }
            _ => None,
        }
    }

    fn command(&self) -> Option<&str> {
        match self.tool()? {
            Tool::Shell { command, .. } => Some(command),
            _ => None,
        }
    }

    /// Each program with its arguments, then the whole text.
    fn commands(&self) -> &[String] {
        self.commands.get_or_init(|| {
            let text = self.command().unwrap_or_default();
            let home = std::env::home_dir().unwrap_or_default();
            let start = checkrein_shell::Context::new(&self.context.project.dir, home);
            let reading = match self.tool() {
                Some(Tool::Shell {
                    language: Language::PowerShell,
                    ..
                }) => checkrein_shell::read_powershell(text, &start),
                _ => checkrein_shell::read(text, &start),
            };
            let spelled = reading.invocations.iter().map(|run| {
                let words = run.arguments().iter().map(|word| hole::show(word));
                let words: Vec<_> = [run.program()].into_iter().chain(words).collect();
                words.join(" ")
            });
            // A line of a commit message or a heredoc must not look like the start of a command.
            let all = spelled.chain([text.to_owned()]);
            all.map(|line| line.replace('\n', " ")).collect()
        })
    }

    /// Whether the tool's file matches one of `globs`, by the path given or by where it leads.
    fn is_about(&self, globs: &[String]) -> bool {
        let Some(given) = self.path else {
            return false;
        };
        let resolved = real(given);
        let climbs = given.iter().any(|part| part == "..");
        let given = if climbs { &resolved } else { given };
        let checkout = Checkout::discover(&resolved);
        let roots = [
            Some(self.root()),
            checkout.as_ref().map(|checkout| checkout.root.as_path()),
        ];
        let home = std::env::home_dir();
        // A leading slash means the file system's root to some, and the project's to others.
        let from_root = globs.iter().filter(|glob| glob.starts_with('/'));
        let from_root: Vec<_> = from_root.map(|glob| format!(".{glob}")).collect();
        globs.iter().chain(&from_root).any(|glob| {
            let (glob, starts) = match glob.strip_prefix("~/") {
                Some(rest) => (rest.to_owned(), vec![home.as_deref()]),
                None if Path::new(glob).is_absolute() => (glob.clone(), vec![Some(Path::new(""))]),
                None if glob.contains('/') => {
                    (glob.trim_start_matches("./").into(), roots.to_vec())
                }
                None => (format!("**/{glob}"), roots.to_vec()),
            };
            let glob = if glob.ends_with('/') {
                glob + "**"
            } else {
                glob
            };
            let inside = |start| [given, &resolved].map(|path| path.strip_prefix(start).ok());
            let mut paths = starts.into_iter().flatten().flat_map(inside).flatten();
            paths.any(|path| fits(&glob, &path.to_string_lossy()))
        })
    }
}

pub fn read(file: &Path) -> Result<String> {
    Ok(plain(&text::read(file, FILE_LIMIT)?))
}

/// With the line ends and spaces that a rule's author expects, whatever an editor or a paste left.
fn plain(text: &str) -> String {
    text::printable(text).replace('\u{a0}', " ")
}

fn any_name<'a>(globs: &[String], names: impl IntoIterator<Item = &'a str>) -> bool {
    let mut names = names.into_iter();
    globs.is_empty() || names.any(|name| globs.iter().any(|glob| fits(glob, name)))
}

/// Case is ignored, since on most desktops another case is the same file.
fn fits(glob: &str, name: &str) -> bool {
    Glob::anchored(glob).is_ok_and(|glob| glob.ignoring_case().matches(name))
}

fn with_and_without_plugin(name: Option<&str>) -> impl Iterator<Item = &str> {
    let bare = name.and_then(|name| Some(name.split_once(':')?.1));
    name.into_iter().chain(bare)
}

fn kind_name(kind: ToolKind) -> &'static str {
    match kind {
        ToolKind::Shell => "shell",
        ToolKind::Read => "read",
        ToolKind::Write => "write",
        ToolKind::Edit => "edit",
        ToolKind::Agent => "agent",
        ToolKind::Skill => "skill",
        ToolKind::RemoveWorktree | ToolKind::TaskList | ToolKind::Other => "other",
    }
}

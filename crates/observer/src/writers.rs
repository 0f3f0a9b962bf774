//! Which of the person's programs could write a file in a project.

use std::path::Path;

use checkrein_base::os;
use checkrein_git::Checkout;
use checkrein_timeline::Could;
use serde::{Deserialize, Serialize};
use sysinfo::{Process, System};

use crate::processes::{id, lineage};

/// Editors with a window of their own, in lower case.
const WINDOWED_EDITORS: &[&str] = &[
    "bbedit", "clion", "coteditor", "datagrip", "devenv", "eclipse", "emacs", "geany", "gedit",
    "gnome-text-edit", "goland", "gvim", "idea", "kate", "kwrite", "lapce", "macvim", "mousepad",
    "notepad", "notepad++", "nova", "phpstorm", "pluma", "pulsar", "pycharm", "qtcreator", "rider",
    "rstudio", "rubymine", "rustrover", "spyder", "studio", "sublime_text", "textedit", "textmate",
    "webstorm", "xcode", "xed", "zed", "arduino", "featherpad", "godot", "netbeans", "texmaker",
    "texshop", "texstudio", "thonny", "unity",
];
/// They save tables, pictures, drawings, notes or databases.
const DOCUMENT_EDITORS: &[&str] = &[
    "affinity", "aseprite", "audacity", "blender", "dbeaver", "drawio", "excel", "freecad", "gimp",
    "gnumeric", "illustrator", "inkscape", "keynote", "kicad", "krita", "microsoft excel",
    "microsoft powerpoint", "microsoft word", "numbers", "obsidian", "pages", "photoshop",
    "powerpnt", "sketch", "soffice", "sqlitebrowser", "tableplus", "typora", "winword",
];
const GIT_CLIENTS: &[&str] = &[
    "fork", "gitbutler", "gitg", "github desktop", "github-desktop", "githubdesktop", "gitkraken",
    "smartgit", "sourcetree", "sublime_merge", "tortoisegitproc", "tower",
];
/// VS Code's family. The timeline knows their saves one by one.
const EDITORS_WITH_HISTORY: &[&str] = &[
    "antigravity", "code", "codium", "cursor", "electron", "kiro", "windsurf",
];
/// These do not count while they work in another project, since one is open for each.
const TERMINAL_EDITORS: &[&str] = &["edit", "hx", "kak", "micro", "nano", "nvim", "vi", "vim"];
/// They bring files here from another machine, or from another folder.
const COURIERS: &[&str] = &[
    "caja", "dolphin", "finder", "mutagen", "nautilus", "nemo", "pcmanfm", "rsync", "scp", "sftp",
    "syncthing", "thunar", "unison",
];
/// These write only what they have open, which is known, or nothing but their own notes.
const BYSTANDERS: &[&str] = &[
    "cat", "htop", "less", "man", "more", "pager", "sleep", "tail", "tee", "top",
];
const TERMINALS: &[&str] = &[
    "alacritty", "foot", "ghostty", "gnome-terminal-", "kitty", "konsole", "ptyxis", "screen",
    "tmux", "wezterm", "xterm", "zellij",
];
const SHELLS: &[&str] = &[
    "bash", "cmd", "dash", "fish", "ksh", "nu", "powershell", "pwsh", "sh", "tcsh", "zsh",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Writer {
    /// An editor that writes its logs and indexes whether or not anybody is there.
    Window,
    /// The same, but its saves are known. Only its buttons for git are not.
    WindowWithHistory,
    /// An editor in a terminal.
    Editor,
    Courier,
    /// It stands for the commands that it has run.
    Shell,
    /// One that stands in another folder. Its commands may still name the project.
    ShellElsewhere,
    /// It stands for the shells that were opened and closed in it.
    Terminal,
    /// A script, or any other program that was started to work in the project.
    Job,
    /// One that watches the files, as a development server does. It writes code at each of the
    /// agent's changes, but only what follows from them. Its data may be the person's.
    Watcher,
    /// A job that was started from a shell in another folder.
    JobElsewhere,
    /// It started a host, and is charged with all that the agent wrote once that ends.
    HostsParent,
    /// A window for documents that are not code.
    Documents,
    GitClient,
}

impl Writer {
    pub(crate) fn of(system: &System, process: &Process, root: &Path) -> Option<Self> {
        if is_among(process, WINDOWED_EDITORS) {
            Some(Self::Window)
        } else if has_history(process) {
            Some(Self::WindowWithHistory)
        } else if is_among(process, DOCUMENT_EDITORS) {
            Some(Self::Documents)
        } else if is_among(process, GIT_CLIENTS) {
            Some(Self::GitClient)
        } else if is_among(process, COURIERS) {
            Some(Self::Courier)
        } else if is_among(process, TERMINALS) {
            Some(Self::Terminal)
        } else if BYSTANDERS.contains(&name(process).as_str()) {
            None
        } else if !works_in(process, root) {
            Self::elsewhere(system, process)
        } else if is_among(process, TERMINAL_EDITORS) {
            Some(Self::Editor)
        } else {
            Self::in_project(system, process, root)
        }
    }

    /// An editor's helper, such as a language server, is none.
    fn in_project(system: &System, process: &Process, root: &Path) -> Option<Self> {
        let mut kind = if is_typed_at(process) {
            Self::Shell
        } else {
            Self::Job
        };
        for member in lineage(system, process) {
            if is_editor(member) {
                return None;
            }
            if !works_in(member, root) || is_typed_at(member) {
                break;
            }
            if os::watches_files(id(member)) {
                kind = Self::Watcher;
            }
        }
        Some(kind)
    }

    fn elsewhere(system: &System, process: &Process) -> Option<Self> {
        let (place, parent) = (process.cwd()?, system.process(process.parent()?)?);
        if is_among(process, TERMINAL_EDITORS) {
            Checkout::of_project(place)
                .is_none()
                .then_some(Self::Editor)
        } else if is_shell(process) {
            let is_a_script = process.cmd().iter().any(|word| word == "-c") || is_shell(parent);
            (!is_a_script && is_typed_at(process)).then_some(Self::ShellElsewhere)
        } else {
            (is_shell(parent) && !os::watches_files(id(process))).then_some(Self::JobElsewhere)
        }
    }

    pub(crate) fn has_window(self) -> bool {
        self.edits_code() && self != Self::Editor
            || matches!(self, Self::Documents | Self::GitClient)
    }

    pub(crate) fn edits_code(self) -> bool {
        matches!(self, Self::Window | Self::WindowWithHistory | Self::Editor)
    }

    pub(crate) fn is_shell(self) -> bool {
        matches!(self, Self::Shell | Self::ShellElsewhere)
    }

    /// Whether what it writes comes of something that the person has just done.
    pub(crate) fn is_by_hand(self) -> bool {
        self.is_shell() || matches!(self, Self::Editor | Self::Terminal)
    }

    /// What it could have changed, once it has written anything.
    pub(crate) fn reach(self) -> &'static [Could] {
        match self {
            Self::Window | Self::Editor => &[Could::Edits, Could::Git],
            Self::WindowWithHistory | Self::GitClient => &[Could::Git],
            Self::Documents => &[Could::Documents],
            Self::Shell | Self::ShellElsewhere | Self::Terminal => &[Could::AnyFile, Could::Git],
            Self::Courier | Self::Job => &[Could::AnyFile],
            Self::Watcher => &[Could::Data],
            Self::JobElsewhere => &[Could::WhereItWas],
            Self::HostsParent => &[],
        }
    }
}

/// On another machine, that family runs as plain Node.js.
fn has_history(process: &Process) -> bool {
    is_among(process, EDITORS_WITH_HISTORY)
        || process
            .cmd()
            .iter()
            .any(|word| word == "--type=extensionHost")
}

fn is_editor(process: &Process) -> bool {
    has_history(process)
        || is_among(process, WINDOWED_EDITORS)
        || is_among(process, TERMINAL_EDITORS)
}

/// A shell that takes commands leads a process group, and one that another program uses does not.
fn is_typed_at(process: &Process) -> bool {
    is_shell(process) && os::group_of(id(process)) == id(process)
}

pub(crate) fn is_shell(process: &Process) -> bool {
    is_among(process, SHELLS)
}

/// Without what systems and packagers add, as in `idea64.exe`, `vim.basic` and `tmux: client`.
pub(crate) fn name(process: &Process) -> String {
    let name = process.name().to_string_lossy().to_lowercase();
    let stem = name.split(['.', ':']).next().unwrap_or_default();
    stem.trim_end_matches("64").to_owned()
}

/// Also with a suffix, as in `zed-editor`, `emacs-30` and `code helper`.
pub(crate) fn is_among(process: &Process, names: &[&str]) -> bool {
    let name = name(process);
    let stem = name.split(['-', ' ']).next().unwrap_or_default();
    names.contains(&name.as_str()) || names.contains(&stem)
}

pub(crate) fn works_in(process: &Process, root: &Path) -> bool {
    process.cwd().is_some_and(|place| {
        let mut named = process.cmd().iter().skip(1).map(|word| place.join(word));
        place.starts_with(root) || named.any(|path| path.starts_with(root))
    })
}

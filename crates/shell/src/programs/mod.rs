//! What programs start and what they print, from their manuals.

mod elsewhere;
mod find;
mod output;
mod recipes;
mod runners;
mod text;
mod windows;
mod wrappers;

use std::path::Path;

pub use output::{output, written};
pub use text::printf;
pub use windows::decode_text;

use checkrein_base::text::listed;

use crate::{Invocation, Options, Place, Selection};

/// Names of programs, subcommands or options.
type Names = &'static [&'static str];

pub const SHELLS: &[&str] = &[
    "sh", "bash", "zsh", "dash", "ksh", "ash", "mksh", "fish", "csh", "tcsh", "yash", "rbash",
];

/// Something that a program starts.
pub struct Launch {
    pub work: Work,
    pub environment: Vec<(String, String)>,
    pub directory: Option<String>,
    pub place: Option<Place>,
    /// The file that the work was found in.
    pub manifest: Option<std::path::PathBuf>,
    pub selection: Selection,
    /// Whether the program succeeds only if the work ran and succeeded.
    pub passes_status: bool,
    pub errexit: bool,
    pub pipefail: bool,
}

pub enum Work {
    Program(Vec<String>),
    /// A program run for each item, which takes the placeholder's place.
    Each {
        template: Vec<String>,
        placeholder: String,
        items: Vec<String>,
    },
    /// Shell source, with its `$0` and `$1` on.
    Source {
        text: String,
        name: String,
        parameters: Vec<String>,
    },
    /// Shell source on standard input.
    Input {
        parameters: Vec<String>,
    },
    Script {
        path: String,
        parameters: Vec<String>,
        needs_shebang: bool,
    },
    /// PowerShell source. `None` if it comes on standard input.
    PowerShell(Option<String>),
    Cmd(String),
}

impl Work {
    fn source(text: impl Into<String>) -> Self {
        Self::Source {
            text: text.into(),
            name: "sh".to_owned(),
            parameters: Vec::new(),
        }
    }
}

impl Launch {
    /// With nothing found, the work may never run.
    fn on_what_is_found(work: Work) -> Self {
        Self {
            selection: Selection::Search,
            passes_status: false,
            ..work.into()
        }
    }
}

impl From<Work> for Launch {
    fn from(work: Work) -> Self {
        Self {
            work,
            environment: Vec::new(),
            directory: None,
            place: None,
            manifest: None,
            selection: Selection::Named,
            passes_status: true,
            errexit: false,
            pipefail: false,
        }
    }
}

/// Searches below `start`, where the line began, are carried out. Others are described with holes.
pub fn launches(program: &str, call: &Invocation, start: &Path) -> Vec<Launch> {
    let arguments = call.arguments();
    let launch = match program {
        "find" | "gfind" | "fd" | "fdfind" => return find::launches(program, call, start),
        "make" | "gmake" | "just" | "task" | "go-task" => return recipes::launches(program, call),
        "xargs" | "gxargs" => wrappers::xargs(call),
        "parallel" => wrappers::parallel(call),
        _ if listed(SHELLS, program) => shell(arguments),
        // `$SHELL -c ...`
        _ if crate::hole::is_all_unknown(program)
            && arguments.first().is_some_and(|option| option == "-c") =>
        {
            shell(arguments)
        }
        _ => {
            let scripts = runners::package_scripts(program, call);
            if !scripts.is_empty() {
                return scripts;
            }
            wrappers::launch(program, arguments)
                .or_else(|| runners::launch(program, arguments))
                .or_else(|| elsewhere::launch(program, call))
                .or_else(|| windows::launch(program, &call.words))
        }
    };
    launch.into_iter().collect()
}

fn shell(arguments: &[String]) -> Option<Launch> {
    // `+x` switches an option off.
    let is_off_switch =
        |word: &&String| word.len() == 2 && word.starts_with('+') && !word.ends_with(['o', 'O']);
    let arguments = &arguments[arguments.iter().take_while(is_off_switch).count()..];
    let (options, rest) = Options::leading(
        arguments,
        &["-o", "-O", "+o", "+O", "--rcfile", "--init-file"],
    );
    if options.has(&["-n", "--version", "--help"]) {
        return None;
    }
    let work = match rest {
        [text, rest @ ..] if options.has(&["-c", "--command"]) => Work::Source {
            text: text.clone(),
            name: rest.first().cloned().unwrap_or_else(|| "sh".to_owned()),
            parameters: rest.iter().skip(1).cloned().collect(),
        },
        [path, rest @ ..] if !options.has(&["-s"]) && path != "-" => Work::Script {
            path: path.clone(),
            parameters: rest.to_vec(),
            needs_shebang: false,
        },
        _ => Work::Input {
            parameters: rest.to_vec(),
        },
    };
    let named = options.values(&["-o"]);
    Some(Launch {
        errexit: options.has(&["-e"]) || named.contains(&"errexit"),
        pipefail: named.contains(&"pipefail"),
        ..work.into()
    })
}

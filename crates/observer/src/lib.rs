//! Turns a host's events into looks at the timeline.
//!
//! Any hook may call [`observe`] at any event. The first to arrive does the work and the others
//! find it done, so each plugin works alone, and all of them together scan the project once.

mod aims;
mod at_work;
mod beyond;
mod calls;
mod counters;
mod events;
mod jobs;
mod person;
pub mod processes;
mod roots;
mod scene;
mod settings;
mod sharing;
mod shell_line;
mod writers;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Result;
pub use at_work::{agents_at_work, calling_agent};
pub use beyond::PUSHED;
use checkrein_base::os;
use checkrein_runtime::settings::Shape;
use checkrein_runtime::{Context, Hook, Mode, Moment, On, Role, ToolKind};
use checkrein_timeline::{Call, Ending, HOOKS_OWN, Reach, Timeline};
pub use counters::note_own_writes;
pub use events::{hears_every_call, observe, observe_changes};
pub use jobs::await_jobs;
pub use person::note_doubts;
pub use roots::{here, open, root_here, visited};
pub use settings::{TimelineSettings, is_on, store};
pub use shell_line::only_reads;

const MAY_CHANGE_FILES: &[ToolKind] = &[
    ToolKind::Shell,
    ToolKind::Write,
    ToolKind::Edit,
    ToolKind::RemoveWorktree,
    ToolKind::Other,
];

/// The hook that hears every event. It is declared here because its settings bind all who look.
pub const TIMELINE: Hook = Hook {
    summary: "Records what each call changes, so that `checkrein undo` can take it back",
    on: &[
        On::new(Moment::SessionStart).mode(Mode::Detached),
        On::new(Moment::Prompt),
        On::new(Moment::BeforeTool).tools(MAY_CHANGE_FILES),
        On::new(Moment::AfterTool)
            .tools(MAY_CHANGE_FILES)
            .mode(Mode::Background),
        On::new(Moment::ToolFailed)
            .tools(MAY_CHANGE_FILES)
            .mode(Mode::Background),
        On::new(Moment::BatchEnd).mode(Mode::Background),
        On::new(Moment::TurnEnd),
        On::new(Moment::TurnFailed).mode(Mode::Detached),
        On::new(Moment::SessionEnd).mode(Mode::Detached),
    ],
    timeout_seconds: 120,
    role: Role::Safety,
    settings: Shape::of::<TimelineSettings>(),
    ..Hook::new("developer-safety", "timeline")
};

/// Records what `work` changes as the agent's doing, so that it is undone with the agent's turn.
/// It is for a hook's own writes, such as a formatter's. `paths` are all that it can change, if
/// that is known.
pub fn as_agent<T>(
    context: &Context,
    timeline: &Timeline,
    label: &str,
    paths: Option<&[PathBuf]>,
    work: impl FnOnce() -> T,
) -> Result<T> {
    let call = Call {
        id: format!("{HOOKS_OWN}{label} {}", std::process::id()),
        text: label.to_owned(),
        reach: paths.map_or(Reach::Project, |_| Reach::NamedPaths),
        ..calls::by_agent(&context.event)
    };
    events::begin(timeline, call.clone(), paths.unwrap_or_default())?;
    let result = work();
    events::end(timeline, &call, Ending::default())?;
    start_upkeep(timeline, false)?;
    Ok(result)
}

/// Has the `checkrein` command do in the background what a look has left undone, if anything.
/// With `thoroughly`, the limits on age and size are checked too.
pub fn start_upkeep(timeline: &Timeline, thoroughly: bool) -> Result<()> {
    if !timeline.needs_upkeep(thoroughly)? {
        return Ok(());
    }
    start_command("upkeep", [timeline.root().as_os_str()])
}

/// Starts `checkrein` in a process that outlives this one.
fn start_command<'a>(verb: &str, arguments: impl IntoIterator<Item = &'a OsStr>) -> Result<()> {
    let name = format!("checkrein{}", std::env::consts::EXE_SUFFIX);
    let mut command = Command::new(std::env::current_exe()?.with_file_name(name));
    command.args([verb, "--"]).args(arguments);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // It must not keep a folder in use that the agent is about to remove.
    command.current_dir(std::env::temp_dir());
    os::detached(&mut command).spawn()?;
    Ok(())
}

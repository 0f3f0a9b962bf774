//! A project's secret values, for the hooks of every plugin to mask.
//!
//! What one hook says passes through no other. So a hook that quotes a program's output masks it
//! itself, by `secret-guard`'s settings, whether or not that hook is installed.

mod known;
mod settings;

use std::path::Path;

use checkrein_git::Project;
use checkrein_runtime::Effect::{PrepareShell, Quit, Refuse, ReplaceOutput};
use checkrein_runtime::settings::Shape;
use checkrein_runtime::{Context, Hook, Mode, Moment, On, Outcome, Result, Role, ToolKind};

pub use checkrein_guard::secrets::{Known, keeps_its_values};

pub use self::known::{
    deeper_files, known, known_after, note_copies, note_deeper_files, with_ever_known, with_known,
};
pub use self::settings::SecretSettings;

pub const SECRET_GUARD: Hook = Hook {
    summary: "Lets the agent use secrets, but not see, send or commit them",
    on: &[
        On::new(Moment::BeforeTool).needs(&[Refuse]),
        On::new(Moment::AfterTool)
            .tools(&[
                ToolKind::Shell,
                ToolKind::Read,
                ToolKind::Write,
                ToolKind::Edit,
                ToolKind::Other,
            ])
            .needs(&[ReplaceOutput]),
        On::new(Moment::ToolFailed).tools(&[ToolKind::Shell, ToolKind::Other]),
        On::new(Moment::BeforeModel).where_honoured(&[Quit]),
        On::new(Moment::SessionStart).where_honoured(&[PrepareShell]),
        On::new(Moment::Prompt).mode(Mode::Background),
        On::new(Moment::BatchEnd).mode(Mode::Background),
    ],
    timeout_seconds: 60,
    role: Role::Gate,
    settings: Shape::of::<SecretSettings>(),
    ..Hook::new("developer-safety", "secret-guard")
};

/// `text` with the project's secrets masked, unless `secret-guard` is switched off. Mask before any
/// cut, since a part of a value is not recognised.
pub fn mask(project: &Project, text: &str) -> Result<String> {
    let mut text = text.to_owned();
    mask_each(project, [&mut text])?;
    Ok(text)
}

/// The same for many texts, with the secret files read once.
pub fn mask_each<'t>(
    project: &Project,
    texts: impl IntoIterator<Item = &'t mut String>,
) -> Result<()> {
    match masker(project, texts) {
        Some(work) => with_known(project, work),
        None => Ok(()),
    }
}

/// The same for texts from the past, also with the values that the secret files had earlier.
pub fn mask_recorded<'t>(
    project: &Project,
    versions_of: impl Fn(&Path) -> Result<Vec<Vec<u8>>>,
    texts: impl IntoIterator<Item = &'t mut String>,
) -> Result<()> {
    match masker(project, texts) {
        Some(work) => with_ever_known(project, versions_of, work),
        None => Ok(()),
    }
}

/// `None` if there is nothing to mask, so that no secret file need be read.
fn masker<'t>(
    project: &Project,
    texts: impl IntoIterator<Item = &'t mut String>,
) -> Option<impl FnOnce(&Known)> {
    let mut texts = texts.into_iter().peekable();
    texts.peek()?;
    let is_on = checkrein_runtime::settings::load(&SECRET_GUARD, project).enabled != Some(false);
    is_on.then_some(|known: &Known| texts.for_each(|text| *text = known.mask(text).into_owned()))
}

/// What `decide` makes of the event, with all that it says masked.
pub fn masked(context: &Context, decide: fn(&Context) -> Result<Outcome>) -> Result<Outcome> {
    let mut outcome = decide(context)?;
    let texts = [
        outcome.verdict.as_mut().map(|(_, reason)| reason),
        outcome.for_model.as_mut(),
        outcome.for_user.as_mut(),
    ];
    mask_each(&context.project, texts.into_iter().flatten())?;
    Ok(outcome)
}

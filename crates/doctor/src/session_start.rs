//! The start of a session: noting where it is, and saying if the install is broken or settings wait for trust.

use checkrein_base::text;
use checkrein_developer_safety::sessions;
use checkrein_git::Project;
use checkrein_hosts::installs::Installs;
use checkrein_hosts::{Dialect, Effect, Hook, Outcome};
use checkrein_marketplace::MARKETPLACE;
use checkrein_runtime::state::Folder;
use checkrein_runtime::trust;
use serde_json::Value;

use crate::waiting::Waiting;

/// The answer to the host's `payload`. Every plugin runs this, and one of them speaks.
pub fn at_session_start(dialect: Dialect, payload: &[u8]) -> Option<String> {
    let payload: Value = serde_json::from_slice(payload).unwrap_or_default();
    let (host, at) = (dialect.host(), dialect.contract().event("SessionStart")?);
    let event = host.decode(at, payload, &Hook::new("", "prepare")).ok()?;
    // The last place that a host names is where it was started.
    let directory = event.places.last()?;
    if let Some(process) = event.host_process {
        // Unnoted, the session is still reached from its own directory and within its repository.
        let _ = sessions::note(process, directory);
    }
    let session = Folder::session(&event.session).ok();
    let is_news = |topic| {
        session
            .as_ref()
            .is_none_or(|session| session.first_time(topic).unwrap_or(true))
    };
    let installs = dialect.installs(MARKETPLACE, directory);
    let mut lines = Vec::new();
    if let Some(fault) = installs
        .faults
        .first()
        .filter(|_| is_news("broken install"))
    {
        lines.push(format!(
            "checkrein: {}. Run `checkrein doctor`.",
            text::one_line(&fault.message)
        ));
    }
    let project = Project::locate(&event.places);
    let waiting = Waiting::in_project(&project, installed_hooks(&installs));
    if let Some(message) = waiting.message(&project)
        && at.honours(Effect::TellUser)
        && is_news("waiting for trust")
    {
        lines.push(format!("checkrein: {message}"));
        if let Some(session) = &session {
            waiting
                .files()
                .for_each(|file| trust::note_told(session, file));
        }
    }
    let outcome = (!lines.is_empty()).then(|| Outcome::silent().tell_user(lines.join("\n")))?;
    Some(host.encode(at, &event, &outcome).stdout)
}

/// All of them if the host lists none, as when it was given the plugins for one run.
fn installed_hooks(installs: &Installs) -> impl Iterator<Item = &'static Hook> {
    checkrein_marketplace::hooks().filter(|hook| {
        let mut enabled = installs.all.iter().filter(|install| install.enabled);
        installs.all.is_empty() || enabled.any(|install| install.plugin.name == hook.plugin)
    })
}

//! The start of a session: noting where it is and what waits for trust, and one line if the install is broken.

use checkrein_base::text;
use checkrein_developer_safety::sessions;
use checkrein_git::Project;
use checkrein_hosts::installs::Installs;
use checkrein_hosts::{Dialect, Hook, Outcome};
use checkrein_marketplace::MARKETPLACE;
use checkrein_runtime::state::Folder;
use serde_json::Value;

use crate::waiting;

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
    if let Some(session) = session.as_ref().filter(|_| is_news("waiting for trust")) {
        let project = Project::locate(&event.places);
        if let Some(notice) = waiting::notice(&project, installed_hooks(&installs)) {
            // Failing that, each hook speaks for itself.
            let _ = notice.leave_for(session);
        }
    }
    let fault = text::one_line(&installs.faults.first()?.message);
    let line = Outcome::silent().tell_user(format!("checkrein: {fault}. Run `checkrein doctor`."));
    is_news("broken install").then(|| host.encode(at, &event, &line).stdout)
}

/// All of them if the host lists none, as when it was given the plugins for one run.
fn installed_hooks(installs: &Installs) -> impl Iterator<Item = &'static Hook> {
    checkrein_marketplace::hooks().filter(|hook| {
        let mut enabled = installs.all.iter().filter(|install| install.enabled);
        installs.all.is_empty() || enabled.any(|install| install.plugin.name == hook.plugin)
    })
}

//! The start of a session: noting where it is, and one line if the install is broken.

use checkrein_base::text;
use checkrein_developer_safety::sessions;
use checkrein_hosts::{Dialect, Hook, Outcome};
use checkrein_marketplace::MARKETPLACE;
use checkrein_runtime::state::Folder;
use serde_json::Value;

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
    let faults = dialect.installs(MARKETPLACE, directory).faults;
    let fault = text::one_line(&faults.first()?.message);
    let session = Folder::session(&event.session);
    let is_news = session.and_then(|session| session.first_time("broken install"));
    let line = Outcome::silent().tell_user(format!("checkrein: {fault}. Run `checkrein doctor`."));
    let reply = host.encode(at, &event, &line);
    is_news.unwrap_or(true).then_some(reply.stdout)
}

//! A turn that was cut short before it was checked. If its session never goes on, the next one takes it over.

use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Context, Result};
use checkrein_timeline::Timeline;
use serde::de::DeserializeOwned;

/// The other session that changed the project last, with its `record`, if that `is_open` and nobody works on it.
pub fn find<T: DeserializeOwned + Default>(
    context: &Context,
    timeline: &Timeline,
    record: &Record<T>,
    is_open: fn(&T) -> bool,
) -> Result<Option<(String, T)>> {
    let session = timeline.last_session_at_work()?;
    let Some(session) = session.filter(|session| *session != context.event.session) else {
        return Ok(None);
    };
    let memory = Folder::session(&session)?.read(record)?;
    if !is_open(&memory) {
        return Ok(None);
    }
    let working = checkrein_observer::agents_at_work(timeline)?;
    let is_over = working.iter().all(|other| other.id != session);
    Ok(is_over.then_some((session, memory)))
}

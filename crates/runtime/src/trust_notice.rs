//! One message about all the settings that wait for trust, in place of one from each hook.
//!
//! Only the command knows every hook, so it words the message when a session starts. Not every host
//! shows what is said then, so a hook passes it on at the first prompt.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::state::{Folder, Record};
use crate::{Context, Mode, Moment, trust};

const RECORD: Record<Option<TrustNotice>> = Record::new("trust-notice");

#[derive(Serialize, Deserialize)]
pub struct TrustNotice {
    pub message: String,
    /// The files that it speaks of.
    pub files: Vec<PathBuf>,
}

impl TrustNotice {
    pub fn leave_for(self, session: &Folder) -> Result<()> {
        session.write(&RECORD, &Some(self))
    }
}

/// The hook's `notices`, with the session's one message in place of those that it covers.
pub(crate) fn merge(context: &Context, mut notices: Vec<String>) -> Vec<String> {
    let moment = context.event.moment();
    if moment == Some(Moment::SessionStart) {
        // The message is still being worded.
        return without_remedies(notices, &context.loaded.project_files);
    }
    if notices.is_empty() && moment != Some(Moment::Prompt) {
        return notices;
    }
    let left = context.session().and_then(|session| session.read(&RECORD));
    let Ok(Some(TrustNotice { message, files })) = left else {
        return notices;
    };
    let is_waiting = |file: &PathBuf| trust::covering(trust::home(file)).is_none();
    let mut subscriptions = context.hook.on.iter();
    let is_unheard = subscriptions.any(|on| Some(on.moment) == moment && on.mode != Mode::Awaited);
    notices = without_remedies(notices, &files);
    if !is_unheard && files.iter().any(is_waiting) {
        notices.push(message);
    }
    notices
}

fn without_remedies(mut notices: Vec<String>, files: &[PathBuf]) -> Vec<String> {
    notices.retain(|notice| files.iter().all(|file| *notice != trust::remedy(file)));
    notices
}

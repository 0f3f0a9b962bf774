//! The size of the context window, which the host reports on some events and not on others.

use checkrein_runtime::Result;
use checkrein_runtime::state::Folder;
use checkrein_runtime::state::Record;

const RECORD: Record<Option<u64>> = Record::new("context-window");

pub fn remember(session: &Folder, tokens: u64) -> Result<()> {
    if recall(session)? == Some(tokens) {
        return Ok(());
    }
    session.write(&RECORD, &Some(tokens))
}

pub fn recall(session: &Folder) -> Result<Option<u64>> {
    session.read(&RECORD)
}

/// `None` when there is no size to go by. One that `tokens` exceed is wrong, so it counts as none.
pub fn percent_used(tokens: u64, window: Option<u64>) -> Option<f64> {
    let window = window.filter(|&window| window > 0 && tokens <= window)?;
    Some(tokens as f64 * 100.0 / window as f64)
}

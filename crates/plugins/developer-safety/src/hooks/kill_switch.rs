use checkrein_base::text;
use checkrein_runtime::{Context, Deed, Outcome, Result};

use crate::halting::Switch;
use crate::unstaged;

pub fn decide(context: &Context) -> Result<Outcome> {
    let Some(halt) = context.halt() else {
        return Ok(Outcome::silent());
    };
    if !halt.is_machine_wide() && !context.is_rehearsal() {
        unstaged::exclude(halt.file.parent().unwrap_or(&halt.file));
    }
    let reason = halt
        .reason()
        .unwrap_or_else(|| format!("no reason was given in {}", text::path(&halt.file)));
    let file = halt.file.clone();
    Ok(Outcome::halt(halt.to_string())
        .record(Deed::Halted, reason)
        .details(&Switch { file }))
}

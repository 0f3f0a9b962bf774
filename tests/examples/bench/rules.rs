//! What the rule packs cost on calls that none of their rules concerns.

use checkrein_tests::{Sandbox, json};

use crate::Report;
use crate::timing::{Subject, TRUE, medians};

pub fn measure(report: &mut Report) {
    let sandbox = Sandbox::repository();
    let packs = json!({"workflow-rules": {"packs": ["gsd", "post-push-verify", "main-branch"]}});
    sandbox.write(".harness/config.json", packs.to_string());
    for event in ["PreToolUse.Bash", "PostToolUse.Bash"] {
        let payload = sandbox.payload(event, json!({}));
        let hook = Subject::hook(&sandbox, "workflow-rules", &payload);
        let [baseline, hook] = medians([Subject::baseline(&sandbox), hook], 300, |_| {});
        let what = format!("`workflow-rules` with every pack, {event}");
        report.timed(&what, hook, baseline, None, TRUE);
    }
}

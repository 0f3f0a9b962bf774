use std::path::Path;

use serde_json::{Value, json};

use crate::{Ran, Sandbox};

impl Sandbox {
    /// Fires a hook as Antigravity would: by its command in the plugin's `hooks.json`, from the
    /// plugin's folder. `fields` are laid over those that every event has.
    pub fn fire_on_antigravity(&self, hook: &str, event: &str, fields: Value) -> Ran {
        let declared = checkrein_marketplace::hooks()
            .find(|declared| declared.name == hook)
            .unwrap();
        let plugin = self.marketplace().join("plugins").join(declared.plugin);
        self.fire_in_antigravity_plugin(&plugin, hook, event, fields)
    }

    pub fn fire_in_antigravity_plugin(
        &self,
        plugin: &Path,
        hook: &str,
        event: &str,
        fields: Value,
    ) -> Ran {
        let manifest: Value = serde_json::from_str(&self.read(plugin.join("hooks.json"))).unwrap();
        let entry = &manifest[hook][event][0];
        let handler = entry.pointer("/hooks/0").unwrap_or(entry);
        let command = handler["command"]
            .as_str()
            .expect("the hook is registered at this event");
        let mut payload = json!({
            "conversationId": "conversation",
            "workspacePaths": [self.project],
            "transcriptPath": "~/.gemini/antigravity-cli/brain/conversation/transcript_full.jsonl",
            "modelName": "gemini",
        });
        payload
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().cloned().unwrap_or_default());
        let mut shell = self.command("sh");
        Ran::of(
            shell.args(["-c", command]).current_dir(plugin),
            payload.to_string().as_bytes(),
        )
        .success()
    }
}

//! The recipes of `checkrein generate`. Each is some of the registrations of one of our hooks.

use std::path::Path;

pub struct Recipe {
    pub name: &'static str,
    pub purpose: &'static str,
    pub hook: &'static str,
    /// Empty means all of the hook's own.
    pub events: &'static [&'static str],
    /// In place of the hook's own.
    pub matcher: Option<&'static str>,
    /// The file that switches it on, and what to put there.
    pub needs: Option<(&'static str, &'static str)>,
    pub default_for: &'static [&'static str],
}

pub const PROJECT_TYPES: &[&str] = &["nextjs", "node", "python", "generic"];
const SETTINGS: &str = ".harness/config.json";

const PLAIN: Recipe = Recipe {
    name: "",
    purpose: "",
    hook: "",
    events: &[],
    matcher: None,
    needs: None,
    default_for: PROJECT_TYPES,
};

pub const RECIPES: &[Recipe] = &[
    Recipe {
        name: "session-start",
        purpose: "Tells the model of the plan and of uncommitted changes",
        hook: "harness-context",
        matcher: Some("startup|resume|clear|fork"),
        ..PLAIN
    },
    Recipe {
        name: "compact-restore",
        purpose: "Brings back the plan and the hand-off after compaction",
        hook: "harness-context",
        matcher: Some("compact"),
        ..PLAIN
    },
    Recipe {
        name: "pre-tool-block",
        purpose: "Refuses dangerous commands and writes",
        hook: "command-guard",
        ..PLAIN
    },
    Recipe {
        name: "audit-log",
        purpose: "Records each tool call in the journal",
        hook: "session-journal",
        events: &["PostToolUse", "PostToolUseFailure"],
        needs: Some((SETTINGS, r#"{"session-journal": {"audit": true}}"#)),
        ..PLAIN
    },
    Recipe {
        name: "pre-compact-flush",
        purpose: "Saves a hand-off before compaction",
        hook: "session-journal",
        events: &["UserPromptSubmit", "PreCompact"],
        ..PLAIN
    },
    Recipe {
        name: "session-end-log",
        purpose: "Sums up each session for `checkrein log --sessions`",
        hook: "session-journal",
        events: &["UserPromptSubmit", "SessionEnd"],
        default_for: &["nextjs", "node", "python"],
        ..PLAIN
    },
    Recipe {
        name: "task-gate",
        purpose: "Holds the turn while tasks are in progress or the tests fail",
        hook: "test-gate",
        needs: Some((
            SETTINGS,
            r#"{"test-gate": {"enabled": true, "tasks": true}}"#,
        )),
        default_for: &["nextjs", "node"],
        ..PLAIN
    },
    Recipe {
        name: "rate-limit-recover",
        purpose: "Saves a hand-off when an API error ends the turn",
        hook: "session-journal",
        events: &["UserPromptSubmit", "StopFailure"],
        default_for: &["nextjs", "node"],
        ..PLAIN
    },
    Recipe {
        name: "post-write-format",
        purpose: "Runs the project's formatter on each changed file",
        hook: "project-checks",
        needs: Some((".claude/project-checks.json", "{}")),
        default_for: &["nextjs"],
        ..PLAIN
    },
    Recipe {
        name: "post-push-verify",
        purpose: "Probes $PROD_URL after a push",
        hook: "workflow-rules",
        events: &["PostToolUse"],
        matcher: Some("Bash"),
        needs: Some((
            SETTINGS,
            r#"{"workflow-rules": {"packs": ["post-push-verify"], "values": {"deployCheck": "test -z \"$PROD_URL\" || curl -fsS -o /dev/null \"$PROD_URL\""}}}"#,
        )),
        default_for: &["nextjs"],
    },
];

pub fn project_type(root: &Path) -> &'static str {
    let has = |files: &[&str]| files.iter().any(|file| root.join(file).is_file());
    if has(&["next.config.js", "next.config.ts", "next.config.mjs"]) {
        "nextjs"
    } else if has(&["package.json"]) {
        "node"
    } else if has(&["pyproject.toml", "requirements.txt", "setup.py"]) {
        "python"
    } else {
        "generic"
    }
}

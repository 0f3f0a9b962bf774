//! Every finding of `lint` and `test`: what it means, and what to do about it.

use std::fmt;

use serde::Serialize;

#[derive(Debug)]
pub struct Code {
    pub name: &'static str,
    pub severity: Severity,
    pub meaning: &'static str,
    pub fix: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The hook does not do what it was written to do.
    Error,
    /// It may not, or not everywhere.
    Warning,
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
        })
    }
}

macro_rules! codes {
    ($list:ident: $($severity:ident $name:ident $meaning:literal $fix:literal)*) => {
        $(pub const $name: Code = Code {
            name: stringify!($name),
            severity: Severity::$severity,
            meaning: $meaning,
            fix: $fix,
        };)*
        pub const $list: &[Code] = &[$($name),*];
    };
}

codes! { OF_FILES:
    Error INVALID_JSON
        "The file is not JSON, so the host ignores all of it. Comments and trailing commas count."
        "Mend the syntax at this line."
    Error INVALID_SHAPE
        "A value has the wrong type, or `hooks` is not where the host looks for it."
        "Use the form {\"hooks\": {EVENT: [{\"hooks\": [HANDLER]}]}}."
    Error INVALID_SETTING
        "Another setting has a value that the host rejects, so it skips the whole file, hooks and plugins included."
        "Correct the value. `claude doctor` checks every setting."
    Error HOOKS_DISABLED
        "The file switches all hooks off."
        "Remove disableAllHooks."
    Error UNKNOWN_EVENT
        "The host has no such event, so these hooks never run."
        "Use a name that `checkrein recall events` lists."
    Error INVALID_MATCHERS
        "An event's value is not a list."
        "Put it in [ ]."
    Error INVALID_MATCHER_SHAPE
        "An entry of an event's list is not an object, or its matcher is not a string."
        "Write {\"matcher\": \"Write|Edit\", \"hooks\": [HANDLER]}."
    Error MISSING_HOOKS_ARRAY
        "A matcher group has no list of handlers."
        "Put the handler inside {\"hooks\": [ ]}."
    Warning EMPTY_HOOKS_ARRAY
        "A matcher group has no handler."
        "Add a handler, or remove the group."
    Error INVALID_HOOK_TYPE
        "A handler's type is missing or unknown, or the event does not take it."
        "Set \"type\": \"command\"."
    Error MISSING_COMMAND
        "A command handler has no command."
        "Set \"command\" to a string."
    Error MISSING_FIELD
        "A handler lacks a key that its type needs."
        "Add the key."
    Error INVALID_FIELD
        "A key has a value that the host rejects. On PreToolUse that stops the file's other hooks too."
        "Give it a value of the right type."
    Warning UNKNOWN_KEY
        "The host ignores this key without a word."
        "Remove it."
    Error INVALID_REGEX
        "The matcher is not a regular expression, so it matches nothing."
        "Write names with | between them, or mend the expression."
    Error MATCHER_MATCHES_NOTHING
        "The matcher names no tool, or no value that the event has. Case counts, and arguments are not matched. It is a warning where other names in it match."
        "Name a tool, such as Bash, and look at its arguments in the hook."
    Warning MATCHER_IGNORED
        "This event ignores matchers, so the hook runs every time."
        "Remove the matcher, and filter in the hook."
    Error IF_NEVER_MATCHES
        "`if` is one permission rule, compared with a tool call. No call that reaches this hook can match it."
        "Remove `if`."
    Warning GUARD_BEHIND_IF
        "`if` misses other spellings of a command: Bash(git push*) does not see `git -C . push` or `sh -c`."
        "Remove `if`, and judge the command in the hook."
    Warning ASYNC_CANNOT_BLOCK
        "The host does not wait for an async hook, so it can refuse nothing."
        "Remove `async`, or move a hook that only observes to PostToolUse."
    Warning STOP_ALWAYS_BLOCKS
        "This hook blocks every time, so the agent cannot end its turn until the host gives up on the hook."
        "Exit 0 when stop_hook_active is true in the payload, or when there is nothing left to do."
    Warning MISSING_TIMEOUT
        "A hook that hangs would hold up each shell call for ten minutes."
        "Set \"timeout\", in seconds."
    Warning TIMEOUT_IN_MILLISECONDS
        "Timeouts are in seconds, and this one is over 600."
        "Divide it by 1000."
    Error INVALID_COMMAND
        "The shell cannot parse the command. It then exits 2, which blocks."
        "Mend its quotes, or move it into a script."
    Warning BASH_ONLY
        "The host runs a command with /bin/sh, which on Debian and Ubuntu knows no bash syntax."
        "Move it into a script that starts with #!/usr/bin/env bash."
    Error SCRIPT_NOT_FOUND
        "The command names a file that does not exist."
        "Correct the path."
    Error SCRIPT_NOT_EXECUTABLE
        "The script cannot be started: it lacks the executable bit or its interpreter, or was saved with a byte-order mark or Windows line ends."
        "Run chmod +x on it."
    Warning COMMAND_NOT_FOUND
        "The program is not on the PATH."
        "Install it, or give its full path."
    Warning RELATIVE_PATH
        "A hook starts in the agent's current directory, so a relative path breaks after a `cd`."
        "Start the path with \"$CLAUDE_PROJECT_DIR\"/."
    Error UNQUOTED_PLACEHOLDER
        "Outside double quotes, a path with a space falls apart and the hook does not start."
        "Put it in double quotes, or use the exec form, with \"args\"."
    Error UNSET_VARIABLE
        "The host never sets this variable here, so it is empty."
        "Read the JSON payload on standard input."
    Error ANTIGRAVITY_DROPS_FILE
        "Antigravity drops a whole file for one wrong shape, and says so only in its log."
        "Use {NAME: {EVENT: [...]}}, with {matcher, hooks} groups on the two tool events and plain handlers on the rest."
    Error BROKEN_REFERENCE
        "A manifest points to a plugin or a hooks file that is not there."
        "Correct the path."
    Error MISPLACED_FILE
        "No host reads a hooks file at this place."
        "Move it to hooks/hooks.json in a plugin, or into .claude/settings.json in a project."
}

codes! { OF_ANSWERS:
    Error DID_NOT_START
        "The command could not be found or run, so the action goes ahead unchecked."
        "Check its path, its quotes and its executable bit."
    Error TIMED_OUT
        "The hook was killed, so its answer is lost."
        "Make it faster, or raise its timeout."
    Error EXIT_DOES_NOT_BLOCK
        "The exit code refuses nothing, and the model is not told. In Claude Code only 2 blocks, and only some events."
        "To refuse, exit 2 with the reason on standard error. Otherwise exit 0."
    Error BLOCK_WITHOUT_REASON
        "The hook refuses, but its reason does not arrive. Exit 2 passes on standard error alone."
        "Write the reason to standard error."
    Error PLAIN_TEXT_LOST
        "At this event, text that is not JSON never reaches the model."
        "Print {\"hookSpecificOutput\": {\"hookEventName\": EVENT, \"additionalContext\": TEXT}}, or {\"systemMessage\": TEXT} for the user."
    Error TEXT_AROUND_JSON
        "Other text before or after the JSON makes the host ignore the answer."
        "Print one JSON object alone, and send the rest to standard error."
    Error MISPLACED_FIELD
        "The field is dropped at this level. A top-level additionalContext never reaches the model."
        "Move it into hookSpecificOutput, beside hookEventName."
    Error MISSING_EVENT_NAME
        "Without the right hookEventName, the host drops the answer."
        "Name the event in hookSpecificOutput.hookEventName."
    Error NULL_FIELD
        "One null field makes the host drop the whole answer."
        "Leave the field out."
    Error INVALID_OUTPUT
        "The answer is not one that the host can parse."
        "Print one JSON object with the fields that `checkrein recall EVENT` lists."
    Warning FIELD_IGNORED
        "The host does nothing with this field at this event."
        "Use a field that `checkrein recall EVENT` lists."
    Warning HALT_WITHOUT_DENY
        "`continue: false` ends the turn only after the tool has run."
        "Also set permissionDecision to deny."
    Warning CONTEXT_TOO_LONG
        "Past 10,000 characters, the model gets a file's path and a preview."
        "Shorten the text."
    Error EMPTY_ANSWER_DENIES
        "Before a tool, Antigravity takes {} as a refusal with no reason."
        "With no objection, print nothing at all."
}

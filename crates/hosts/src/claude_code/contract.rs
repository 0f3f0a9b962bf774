//! Claude Code, as measured on 2.1.358. What a headless run cannot fire is from its documentation.

use crate::Effect::{Ask, Halt, KeepGoing, Object, Refuse, TellModel, TellUser};
use crate::contract::Block::{Cancels, KeepsGoing, Objects, Refuses};
use crate::contract::Matches::{Field, Tool, Undocumented};
use crate::contract::{Contract, HostEvent, Names};
use crate::{Effect, Moment, ToolKind};

pub const CONTRACT: Contract = Contract {
    title: "Claude Code",
    oldest_version: "2.1.240",
    events: EVENTS,
    tools: TOOLS,
    waiting_tools: &[
        "BashOutput", "ListAgents", "Monitor", "ScheduleWakeup", "TaskGet", "TaskList",
        "TaskOutput",
    ],
    mcp_prefix: "mcp__",
    variables: &[
        "CLAUDE_PROJECT_DIR", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SESSION_ATTENDED",
        "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_ENV_FILE", "CLAUDECODE",
        "AI_AGENT",
    ],
    plugin_variables: &["CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA"],
    default_timeout_seconds: 600,
};

/// The top-level fields of an answer, at any event.
pub const GENERAL_OUTPUTS: Names = &[
    "continue", "stopReason", "systemMessage", "suppressOutput", "terminalSequence", "decision",
    "reason", "hookSpecificOutput",
];

/// Each type of handler, with the keys that it must have and those that it may have.
pub const HANDLER_TYPES: &[(&str, Names, Names)] = &[
    (
        "command",
        &["command"],
        &[
            "args", "shell", "async", "asyncRewake", "rewakeMessage", "rewakeSummary",
        ],
    ),
    ("http", &["url"], &["headers", "allowedEnvVars"]),
    ("mcp_tool", &["server", "tool"], &["input"]),
    ("prompt", &["prompt"], &["model", "continueOnBlock"]),
    ("agent", &["prompt"], &["model"]),
];

/// The keys that any handler may have.
pub const HANDLER_KEYS: Names = &[
    "type", "timeout", "if", "onFailure", "statusMessage", "once",
];

const TELL: &[Effect] = &[TellModel, TellUser];
// Text for the model would also keep the turn going, so it is not a separate effect here. A block
// shows the model its reason twice, and context shows it once.
const AT_STOP: &[Effect] = &[KeepGoing, TellUser];
const CONTEXT: Names = &["additionalContext"];

const EVENTS: &[HostEvent] = &[
    HostEvent::new(
        "SessionStart",
        "A session starts, resumes, or is cleared or compacted",
    )
    .matching(Field(
        "source",
        &["startup", "resume", "clear", "compact", "fork"],
    ))
    .plain_text()
    .outputs(&[
        "additionalContext", "initialUserMessage", "sessionTitle", "watchPaths", "reloadSkills",
    ])
    .serving(
        &[Moment::SessionStart],
        &[TellModel, TellUser, Effect::PrepareShell],
    ),
    HostEvent::new("Setup", "The host is run with --init or --maintenance")
        .matching(Field("trigger", &["init", "maintenance"]))
        .outputs(CONTEXT),
    HostEvent::new(
        "UserPromptSubmit",
        "A prompt is sent, or a background task ends",
    )
    .block(Cancels)
    .plain_text()
    .outputs(&[
        "additionalContext", "sessionTitle", "suppressOriginalPrompt",
    ])
    .serving(&[Moment::Prompt], &[Refuse, TellModel, TellUser]),
    HostEvent::new("UserPromptExpansion", "A typed slash command is expanded")
        .matching(Field("command_name", &[]))
        .block(Cancels)
        .plain_text()
        .outputs(&["additionalContext", "suppressOriginalPrompt"]),
    HostEvent::new("PreToolUse", "Before a tool call")
        .matching(Tool)
        .block(Refuses)
        .outputs(&[
            "permissionDecision", "permissionDecisionReason", "updatedInput", "additionalContext",
        ])
        .serving(
            &[Moment::BeforeTool],
            &[Refuse, Ask, Halt, TellModel, TellUser],
        ),
    HostEvent::new(
        "PreSkillShellCommand",
        "Before a skill's inline shell command, which PreToolUse never sees",
    )
    .matching(Tool)
    .block(Refuses)
    .only_for(ToolKind::Shell)
    .recent()
    .serving(&[Moment::BeforeTool], &[Refuse]),
    HostEvent::new(
        "PermissionRequest",
        "Before the person is asked for permission",
    )
    .matching(Tool)
    .outputs(&["decision"])
    .serving(&[Moment::Question], &[Refuse]),
    HostEvent::new("PermissionDenied", "After the host denied a call")
        .matching(Tool)
        .outputs(&["retry"]),
    HostEvent::new("PostToolUse", "After a tool call that succeeded")
        .matching(Tool)
        .block(Objects)
        .outputs(&[
            "additionalContext", "updatedToolOutput", "updatedMCPToolOutput", "classifierContext",
        ])
        .serving(
            &[Moment::AfterTool],
            &[Object, TellModel, TellUser, crate::Effect::ReplaceOutput],
        ),
    HostEvent::new(
        "PostToolUseFailure",
        "After a tool call that failed, such as a command that exits non-zero",
    )
    .matching(Tool)
    .block(Objects)
    .outputs(CONTEXT)
    .serving(&[Moment::ToolFailed], TELL),
    HostEvent::new("PostToolBatch", "After all the tool calls of one reply")
        .block(Cancels)
        .outputs(CONTEXT)
        .serving(&[Moment::BatchEnd], &[Halt, TellModel, TellUser]),
    HostEvent::new(
        "Stop",
        "The agent ends its turn, but not on an interrupt or an API error",
    )
    .block(KeepsGoing)
    .outputs(CONTEXT)
    // A halt here overrides every other hook's block.
    .serving(&[Moment::TurnEnd], &[Halt, KeepGoing, TellUser]),
    HostEvent::new(
        "StopFailure",
        "An API error, such as a rate limit, ends the turn",
    )
    .matching(Field("error", &[]))
    .serving(&[Moment::TurnFailed], &[]),
    HostEvent::new(
        "Interrupt",
        "The host accepts this event; its payload and its effects are not measured",
    )
    .matching(Undocumented),
    HostEvent::new("SubagentStart", "A subagent starts")
        .matching(Field("agent_type", &[]))
        .outputs(CONTEXT)
        .serving(&[Moment::SubagentStart], TELL),
    HostEvent::new("SubagentStop", "A subagent ends its turn")
        .matching(Field("agent_type", &[]))
        .block(KeepsGoing)
        .outputs(CONTEXT)
        .serving(&[Moment::SubagentEnd], AT_STOP),
    HostEvent::new("TaskCreated", "A task is added to the host's list").block(Refuses),
    HostEvent::new("TaskCompleted", "A task is marked as done").block(Refuses),
    HostEvent::new("TeammateIdle", "A teammate is about to go idle").block(KeepsGoing),
    HostEvent::new(
        "PreCompact",
        "Before compaction; plain output joins the request for a summary",
    )
    .matching(Field("trigger", &["manual", "auto"]))
    .block(Cancels)
    .plain_text()
    .serving(&[Moment::BeforeCompaction], &[]),
    HostEvent::new(
        "PostCompact",
        "After compaction; restore context from SessionStart instead",
    )
    .matching(Field("trigger", &["manual", "auto"])),
    HostEvent::new("PreModelSwitch", "Before the model changes")
        .matching(Undocumented)
        .block(Cancels),
    HostEvent::new("PostModelSwitch", "After the model changed").matching(Undocumented),
    HostEvent::new("ConfigChange", "A settings file changes during a session")
        .matching(Field(
            "source",
            &[
                "user_settings", "project_settings", "local_settings", "policy_settings", "skills",
            ],
        ))
        .block(Cancels),
    HostEvent::new(
        "InstructionsLoaded",
        "A CLAUDE.md or a rules file is loaded",
    )
    .matching(Field("load_reason", &[])),
    HostEvent::new("MessageDisplay", "A reply is shown").outputs(&["displayContent"]),
    HostEvent::new("Notification", "The host notifies the person")
        .matching(Field("notification_type", &[]))
        .serving(&[Moment::Question], &[]),
    HostEvent::new("CwdChanged", "The working directory changes").outputs(&["watchPaths"]),
    HostEvent::new("FileChanged", "A watched file changes")
        .matching(Field("file_path", &[]))
        .outputs(&["watchPaths"]),
    HostEvent::new("DirectoryAdded", "A working directory is added").matching(Field("source", &[])),
    HostEvent::new(
        "WorktreeCreate",
        "In place of making a worktree; the hook prints its path",
    )
    .block(Cancels)
    .outputs(&["worktreePath"]),
    HostEvent::new("WorktreeRemove", "A worktree is removed"),
    HostEvent::new("Elicitation", "An MCP server asks the person for input")
        .matching(Field("mcp_server_name", &[]))
        .block(Cancels)
        .outputs(&["action", "content"])
        .serving(&[Moment::Question], &[Refuse]),
    HostEvent::new("ElicitationResult", "The person has answered an MCP server")
        .matching(Field("mcp_server_name", &[]))
        .block(Cancels)
        .outputs(&["action", "content"]),
    HostEvent::new(
        "SessionEnd",
        "A session ends; a plugin's hook is killed after 1.5 s",
    )
    .matching(Field("reason", &[]))
    // A headless run ends StopFailure's hooks after about 0.1 s, so they may never have started.
    .serving(&[Moment::SessionEnd, Moment::TurnFailed], &[]),
];

pub const TOOLS: &[(&str, ToolKind)] = &[
    ("Bash", ToolKind::Shell),
    ("PowerShell", ToolKind::Shell),
    ("Monitor", ToolKind::Shell),
    ("Read", ToolKind::Read),
    ("Write", ToolKind::Write),
    ("Edit", ToolKind::Edit),
    ("MultiEdit", ToolKind::Edit),
    ("NotebookEdit", ToolKind::Edit),
    ("Agent", ToolKind::Agent),
    ("Task", ToolKind::Agent),
    ("Skill", ToolKind::Skill),
    ("TaskCreate", ToolKind::TaskList),
    ("TaskUpdate", ToolKind::TaskList),
    ("TodoWrite", ToolKind::TaskList),
    ("Glob", ToolKind::Other),
    ("Grep", ToolKind::Other),
    ("WebFetch", ToolKind::Other),
    ("WebSearch", ToolKind::Other),
    ("ToolSearch", ToolKind::Other),
    ("AskUserQuestion", ToolKind::Other),
    ("EnterPlanMode", ToolKind::Other),
    ("ExitPlanMode", ToolKind::Other),
    ("EnterWorktree", ToolKind::Other),
    ("ExitWorktree", ToolKind::RemoveWorktree),
    ("ListAgents", ToolKind::Other),
    ("SendMessage", ToolKind::Other),
    ("ReportFindings", ToolKind::Other),
    ("ScheduleWakeup", ToolKind::Other),
    ("Workflow", ToolKind::Other),
    ("TaskGet", ToolKind::Other),
    ("TaskList", ToolKind::Other),
    ("TaskOutput", ToolKind::Other),
    ("TaskStop", ToolKind::Other),
    ("CronCreate", ToolKind::Other),
    ("CronDelete", ToolKind::Other),
    ("CronList", ToolKind::Other),
    ("LSP", ToolKind::Other),
    ("ListMcpResourcesTool", ToolKind::Other),
    ("ReadMcpResourceTool", ToolKind::Other),
    ("ReadMcpResourceDirTool", ToolKind::Other),
    ("RefreshMcpTools", ToolKind::Other),
    ("Artifact", ToolKind::Other),
    ("PushNotification", ToolKind::Other),
    ("ReadNotifications", ToolKind::Other),
    ("RemoteTrigger", ToolKind::Other),
    ("Projects", ToolKind::Other),
    ("propose_skills", ToolKind::Other),
    ("ProposeGoal", ToolKind::Other),
    ("OfferChromeSetup", ToolKind::Other),
    ("ShowOnboardingRolePicker", ToolKind::Other),
];

/// Common settings, by their JSON type. One of another type makes the host skip its whole file.
pub const SETTINGS_TYPES: &[(&str, Names)] = &[
    (
        "an object",
        &["permissions", "statusLine", "enabledPlugins", "sandbox"],
    ),
    (
        "a list",
        &[
            "permissions.allow",
            "permissions.deny",
            "permissions.ask",
            "permissions.additionalDirectories",
        ],
    ),
    ("a string", &["model", "outputStyle", "apiKeyHelper"]),
    ("a number", &["cleanupPeriodDays"]),
    (
        "true or false",
        &[
            "includeCoAuthoredBy", "enableAllProjectMcpServers", "alwaysThinkingEnabled",
        ],
    ),
];

pub const PERMISSION_MODES: Names = &[
    "acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan",
];

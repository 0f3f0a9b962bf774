//! Codex, as measured on 0.177.4.

use crate::Effect::{Halt, KeepGoing, Refuse, ReplaceOutput, TellModel, TellUser};
use crate::contract::Block::{Cancels, KeepsGoing, Objects, Refuses};
use crate::contract::Matches::{Field, Tool, Undocumented};
use crate::contract::{Contract, HostEvent, Names};
use crate::{Effect, Moment, ToolKind};

pub const CONTRACT: Contract = Contract {
    title: "Codex",
    oldest_version: "0.177.4",
    events: EVENTS,
    tools: TOOLS,
    waiting_tools: &["wait", "wait_agent", "sleep"],
    mcp_prefix: "mcp__",
    variables: &[],
    plugin_variables: &[
        "PLUGIN_ROOT", "PLUGIN_DATA", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA",
    ],
    default_timeout_seconds: 600,
};

/// Any other key at the top of a hooks file makes the host drop the file.
pub const FILE_KEYS: Names = &["hooks", "description"];

pub const HANDLER_KEYS: Names = &[
    "type", "command", "commandWindows", "timeout", "async", "statusMessage", "onFailure",
    "additionalContextLimit",
];

/// The top-level fields of an answer. Any other voids it.
pub const GENERAL_OUTPUTS: Names = &[
    "continue", "stopReason", "systemMessage", "suppressOutput", "decision", "reason",
    "hookSpecificOutput",
];

const TELL: &[Effect] = &[TellModel, TellUser];
const AT_STOP: &[Effect] = &[KeepGoing, TellUser];
const CONTEXT: Names = &["additionalContext"];
const TRIGGER: Names = &["manual", "auto"];

const EVENTS: &[HostEvent] = &[
    HostEvent::new(
        "SessionStart",
        "A session starts, resumes, or is cleared or compacted",
    )
    .matching(Field("source", &["startup", "resume", "clear", "compact"]))
    .plain_text()
    .outputs(CONTEXT)
    .serving(&[Moment::SessionStart], TELL),
    HostEvent::new("UserPromptSubmit", "A prompt is sent")
        .block(Cancels)
        .plain_text()
        .outputs(CONTEXT)
        .serving(&[Moment::Prompt], &[Refuse, TellModel, TellUser]),
    HostEvent::new(
        "PreModelRequest",
        "Before each model call; no answer has any effect",
    )
    .matching(Undocumented)
    .serving(&[Moment::BeforeModel], &[Effect::Quit]),
    HostEvent::new(
        "PostModelRequest",
        "After each model call, with its token counts",
    )
    .matching(Undocumented),
    HostEvent::new(
        "PreToolUse",
        "Before a tool call, but not before input to a running shell",
    )
    .matching(Tool)
    .block(Refuses)
    .outputs(&[
        "permissionDecision", "permissionDecisionReason", "updatedInput", "additionalContext",
    ])
    .serving(&[Moment::BeforeTool], &[Refuse, TellModel, TellUser]),
    HostEvent::new(
        "PermissionRequest",
        "Before the person is asked to let a call leave the sandbox",
    )
    .matching(Tool)
    .outputs(&["decision"])
    .serving(&[Moment::Question], &[Refuse]),
    // A block would take the place of the call's result, so an objection goes as context.
    HostEvent::new(
        "PostToolUse",
        "After a tool call, with its output but not its exit status",
    )
    .matching(Tool)
    .block(Objects)
    .outputs(CONTEXT)
    .serving(
        &[Moment::AfterTool, Moment::ToolFailed],
        &[ReplaceOutput, TellModel, TellUser],
    ),
    HostEvent::new("PreCompact", "Before compaction")
        .matching(Field("trigger", TRIGGER))
        .serving(&[Moment::BeforeCompaction], &[]),
    HostEvent::new("PostCompact", "After compaction").matching(Field("trigger", TRIGGER)),
    HostEvent::new("SubagentStart", "A subagent starts")
        .matching(Field("agent_type", &[]))
        .outputs(CONTEXT)
        .serving(&[Moment::SubagentStart], &[TellModel]),
    HostEvent::new("SubagentStop", "A subagent ends its turn")
        .matching(Field("agent_type", &[]))
        .block(KeepsGoing)
        .serving(&[Moment::SubagentEnd], AT_STOP),
    HostEvent::new(
        "Stop",
        "The agent ends its turn; nothing limits how often a hook sends it back",
    )
    .block(KeepsGoing)
    .serving(&[Moment::TurnEnd], &[Halt, KeepGoing, TellUser]),
    HostEvent::new("Interrupt", "The person interrupts a turn"),
    // No event says that an API error has ended a turn, but a headless session ends with it.
    HostEvent::new("SessionEnd", "A session ends; a hook has 3 s at most")
        .matching(Field("reason", &[]))
        .serving(&[Moment::SessionEnd, Moment::TurnFailed], &[]),
];

/// Files are read through the shell.
pub const TOOLS: &[(&str, ToolKind)] = &[
    ("Bash", ToolKind::Shell),
    ("apply_patch", ToolKind::Edit),
    // A matcher may use these for a patch. No call has them as its name.
    ("Edit", ToolKind::Edit),
    ("Write", ToolKind::Write),
    ("collaborationspawn_agent", ToolKind::Agent),
    ("spawn_agent", ToolKind::Agent),
    ("update_plan", ToolKind::TaskList),
    ("view_image", ToolKind::Other),
];

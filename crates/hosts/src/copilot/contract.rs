//! GitHub Copilot CLI, as measured on 1.0.102.
//!
//! The spelling of an event picks the payload's form. With a capital letter, fields and tools have
//! Claude Code's names. Without, they have Copilot's own.

use crate::Effect::{Halt, KeepGoing, Refuse, ReplaceOutput, TellModel, TellUser};
use crate::contract::Block::{Cancels, KeepsGoing, Objects, Refuses};
use crate::contract::Matches::{Field, Tool, Undocumented};
use crate::contract::{Contract, HostEvent, Names};
use crate::{Effect, Moment, ToolKind};

pub const CONTRACT: Contract = Contract {
    title: "Copilot CLI",
    oldest_version: "1.0.102",
    events: EVENTS,
    tools: TOOLS,
    waiting_tools: &["read_bash", "read_powershell", "read_agent", "list_agents"],
    mcp_prefix: "",
    variables: &["COPILOT_CLI", "COPILOT_PROJECT_DIR", "CLAUDE_PROJECT_DIR"],
    plugin_variables: &[
        "PLUGIN_ROOT", "COPILOT_PLUGIN_DATA", "COPILOT_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT",
        "CLAUDE_PLUGIN_DATA",
    ],
    default_timeout_seconds: 30,
};

/// A handler has at least one of these.
pub const COMMAND_KEYS: Names = &["bash", "command", "exec", "powershell"];
pub const HANDLER_KEYS: Names = &[
    "type", "args", "cwd", "env", "timeout", "timeoutSec", "matcher", "comment",
];

const TELL: &[Effect] = &[TellModel, TellUser];
const AT_STOP: &[Effect] = &[KeepGoing, TellUser];
const CONTEXT: Names = &["additionalContext"];
const DECISION: Names = &["decision", "reason"];

const SESSION_START: HostEvent =
    HostEvent::new("SessionStart", "A session starts or resumes").outputs(CONTEXT);
const PROMPT: HostEvent = HostEvent::new(
    "UserPromptSubmit",
    "A prompt is sent, a subagent starts, or a hook has kept a turn going",
)
.block(Cancels)
.outputs(&["additionalContext", "decision", "reason"]);
const BEFORE_TOOL: HostEvent = HostEvent::new(
    "PreToolUse",
    "Before a tool call; a hook that fails refuses it, and one that times out lets it run",
)
.matching(Tool)
.block(Refuses)
.outputs(&[
    "permissionDecision", "permissionDecisionReason", "modifiedArgs", "updatedInput",
    "additionalContext",
]);
const PERMISSION: HostEvent = HostEvent::new(
    "PermissionRequest",
    "Before the permissions of a command or an edit are looked at",
)
.matching(Tool)
.outputs(&["behavior", "message", "interrupt"]);
const AFTER_TOOL: HostEvent = HostEvent::new(
    "PostToolUse",
    "After a tool call, even a command that exits non-zero",
)
.matching(Tool)
.block(Objects)
.outputs(&["additionalContext", "modifiedResult", "decision", "reason"]);
const TOOL_FAILED: HostEvent = HostEvent::new(
    "PostToolUseFailure",
    "After a tool call that failed, such as a patch that does not apply",
)
.matching(Tool)
.outputs(CONTEXT);
const COMPACT: HostEvent = HostEvent::new("PreCompact", "Before compaction")
    .matching(Field("trigger", &["manual", "auto"]));
const SUBAGENT_START: HostEvent = HostEvent::new("SubagentStart", "A subagent starts")
    .matching(Undocumented)
    .outputs(CONTEXT);
const SUBAGENT_STOP: HostEvent = HostEvent::new("SubagentStop", "A subagent has ended its turn")
    .block(KeepsGoing)
    .outputs(DECISION);
const STOP: HostEvent = HostEvent::new(
    "Stop",
    "The agent or a subagent ends its turn; of several blocks the model reads the last",
)
.block(KeepsGoing)
.outputs(DECISION);
const NOTIFICATION: HostEvent = HostEvent::new("Notification", "The host notifies the person")
    .matching(Field("notification_type", &[]))
    .outputs(CONTEXT);
const ERROR: HostEvent = HostEvent::new("ErrorOccurred", "A model call or a tool meets an error");
const SESSION_END: HostEvent = HostEvent::new("SessionEnd", "A session ends");

const EVENTS: &[HostEvent] = &[
    SESSION_START.serving(&[Moment::SessionStart], TELL),
    PROMPT.serving(&[Moment::Prompt], &[Refuse, TellModel, TellUser]),
    // Nothing in a payload says whether a person is there, so `ask` is not used.
    BEFORE_TOOL.serving(&[Moment::BeforeTool], &[Refuse, Halt, TellModel, TellUser]),
    PERMISSION,
    // A block would take the place of the call's result, so an objection goes as context.
    AFTER_TOOL.serving(
        &[Moment::AfterTool, Moment::ToolFailed],
        &[ReplaceOutput, TellModel, TellUser],
    ),
    TOOL_FAILED.serving(&[Moment::ToolFailed], &[TellModel, TellUser, Effect::Quit]),
    COMPACT.serving(&[Moment::BeforeCompaction], &[]),
    SUBAGENT_START.serving(&[Moment::SubagentStart], &[TellModel]),
    SUBAGENT_STOP.serving(&[Moment::SubagentEnd], AT_STOP),
    STOP.serving(&[Moment::TurnEnd], AT_STOP),
    NOTIFICATION.serving(&[Moment::Question], &[]),
    ERROR,
    // No event says that an API error has ended a turn, but a headless session ends with it.
    SESSION_END.serving(&[Moment::SessionEnd, Moment::TurnFailed], &[]),
    SESSION_START.spelled("sessionStart"),
    PROMPT.spelled("userPromptSubmitted"),
    BEFORE_TOOL.spelled("preToolUse"),
    PERMISSION.spelled("permissionRequest"),
    AFTER_TOOL.spelled("postToolUse"),
    TOOL_FAILED.spelled("postToolUseFailure"),
    COMPACT.spelled("preCompact"),
    SUBAGENT_START.spelled("subagentStart"),
    SUBAGENT_STOP.spelled("subagentStop"),
    STOP.spelled("agentStop"),
    NOTIFICATION.spelled("notification"),
    ERROR.spelled("errorOccurred"),
    SESSION_END.spelled("sessionEnd"),
];

pub const TOOLS: &[(&str, ToolKind)] = &[
    ("Bash", ToolKind::Shell),
    ("bash", ToolKind::Shell),
    ("powershell", ToolKind::Shell),
    ("Read", ToolKind::Read),
    ("view", ToolKind::Read),
    ("Write", ToolKind::Write),
    ("create", ToolKind::Write),
    ("Edit", ToolKind::Edit),
    ("edit", ToolKind::Edit),
    ("apply_patch", ToolKind::Edit),
    ("str_replace_editor", ToolKind::Edit),
    ("Agent", ToolKind::Agent),
    ("task", ToolKind::Agent),
    ("skill", ToolKind::Skill),
    ("Grep", ToolKind::Other),
    ("grep", ToolKind::Other),
    ("rg", ToolKind::Other),
    ("Glob", ToolKind::Other),
    ("glob", ToolKind::Other),
    ("web_fetch", ToolKind::Other),
    ("ask_user", ToolKind::Other),
    ("read_bash", ToolKind::Other),
    ("stop_bash", ToolKind::Other),
    ("list_bash", ToolKind::Other),
    ("read_agent", ToolKind::Other),
    ("write_agent", ToolKind::Other),
    ("list_agents", ToolKind::Other),
    // The session's own database, where the agent keeps its tasks.
    ("sql", ToolKind::TaskList),
];

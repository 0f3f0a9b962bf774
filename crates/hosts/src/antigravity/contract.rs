//! Antigravity 1.5.8 and later, from its documentation and from users' reports.

use crate::Effect::{Halt, KeepGoing, Refuse, TellModel, TellUser};
use crate::contract::Block::{KeepsGoing, Refuses};
use crate::contract::Matches::Tool;
use crate::contract::{Contract, HostEvent, Names};
use crate::{Moment, ToolKind};

pub const CONTRACT: Contract = Contract {
    title: "Antigravity",
    oldest_version: "1.5.8",
    events: EVENTS,
    tools: TOOLS,
    waiting_tools: &[],
    mcp_prefix: "mcp_",
    variables: &["ANTIGRAVITY_CONVERSATION_ID"],
    plugin_variables: &["PLUGIN_ROOT", "PLUGIN_DATA"],
    default_timeout_seconds: 30,
};

pub const HANDLER_KEYS: Names = &["type", "command", "timeout"];

const AROUND_MODEL: Names = &["injectSteps", "terminationBehavior"];

const EVENTS: &[HostEvent] = &[
    HostEvent::new(
        "SessionStart",
        "A conversation or a subagent starts, but not on resume",
    )
    .outputs(&["injectSteps"])
    .serving(&[Moment::SessionStart], &[TellModel]),
    HostEvent::new("PreInvocation", "Before each model call")
        .outputs(AROUND_MODEL)
        .serving(
            &[Moment::Prompt, Moment::BeforeModel],
            &[Halt, TellModel, TellUser],
        ),
    // Its `ask` is approved without a prompt in some modes, so the runtime never uses it.
    HostEvent::new("PreToolUse", "Before a tool call")
        .matching(Tool)
        .block(Refuses)
        .outputs(&["decision", "reason", "overwrite", "permissionOverrides"])
        .serving(&[Moment::BeforeTool], &[Refuse]),
    HostEvent::new(
        "PostToolUse",
        "After a tool call, with neither its output nor its exit code",
    )
    .matching(Tool)
    .serving(&[Moment::AfterTool, Moment::ToolFailed], &[]),
    HostEvent::new("PostInvocation", "After each model call").outputs(AROUND_MODEL),
    HostEvent::new("Stop", "The agent or a subagent ends its turn")
        .block(KeepsGoing)
        .outputs(&["decision", "reason"])
        .serving(&[Moment::TurnEnd, Moment::TurnFailed], &[KeepGoing]),
];

/// Both generations of names.
pub const TOOLS: &[(&str, ToolKind)] = &[
    ("run_command", ToolKind::Shell),
    ("manage_task", ToolKind::Shell),
    ("view_file", ToolKind::Read),
    ("read_file", ToolKind::Read),
    ("write_to_file", ToolKind::Write),
    ("write_file", ToolKind::Write),
    ("replace_file_content", ToolKind::Edit),
    ("multi_replace_file_content", ToolKind::Edit),
    ("edit_file", ToolKind::Edit),
    ("sed_file", ToolKind::Edit),
    ("notebook_edit", ToolKind::Edit),
    ("invoke_subagent", ToolKind::Agent),
    ("list_dir", ToolKind::Other),
    ("find_by_name", ToolKind::Other),
    ("grep_search", ToolKind::Other),
    ("search_web", ToolKind::Other),
    ("read_url_content", ToolKind::Other),
    ("generate_image", ToolKind::Other),
    ("ask_question", ToolKind::Other),
    ("ask_permission", ToolKind::Other),
    ("list_permissions", ToolKind::Other),
    ("schedule", ToolKind::Other),
    ("define_subagent", ToolKind::Other),
    ("manage_subagents", ToolKind::Other),
    ("send_message", ToolKind::Other),
];

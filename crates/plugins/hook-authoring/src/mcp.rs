//! An MCP server on standard input and output. Each tool runs the `checkrein` beside the running program.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use checkrein_base::process;
use checkrein_runtime::VERSION;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, from_value};

const LONGEST_CALL: Duration = Duration::from_secs(600);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Generate {
    /// The project's directory.
    project_root: String,
    /// nextjs, node, python or generic. Detected if absent.
    project_type: Option<String>,
    /// Names of recipes, in place of the project type's own.
    recipes: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Lint {
    /// A settings or hooks file, a project, a plugin or a marketplace.
    settings_path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Test {
    /// The hook's shell command.
    command: String,
    /// PreToolUse if absent.
    event: Option<String>,
    /// The host's shell tool if absent.
    tool_name: Option<String>,
    /// The tool's arguments, or at another event fields of the payload. They are never executed.
    tool_input: Option<JsonObject>,
    /// The project to fire the hook in.
    cwd: Option<String>,
    /// claude-code, codex, copilot or antigravity.
    host: Option<String>,
    /// block, deny, ask, allow or pass.
    expect: Option<String>,
    /// Run it with no network, no home directory and a throwaway project.
    sandbox: Option<bool>,
}

struct Server;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("checkrein", VERSION))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |name, description, only_reads| {
            Tool::new(name, description, JsonObject::new())
                .annotate(ToolAnnotations::new().read_only(only_reads))
        };
        Ok(ListToolsResult::with_all_items(vec![
            tool("hook_generate", "Returns a hooks block for a project's settings.json. It changes no file.", true).with_input_schema::<Generate>(),
            tool("hook_lint", "Finds what would make hooks fail silently, each with its line and its fix.", true).with_input_schema::<Lint>(),
            tool("hook_test", "Runs a hook's command on the payload that the host sends, and says what the model and the user would see, and what is lost.", false).with_input_schema::<Test>(),
        ]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // A bad argument is the tool's error, which the model can mend. An unknown tool is the protocol's.
        let Some(arguments) =
            arguments(&request.name, request.arguments.unwrap_or_default().into()).transpose()
        else {
            return Err(ErrorData::invalid_params(
                format!("there is no tool called {}", request.name),
                None,
            ));
        };
        let work = move || run(&arguments?);
        let result = tokio::task::spawn_blocking(work).await;
        Ok(match result.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(report) => CallToolResult::success(vec![ContentBlock::text(report)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
        }
        .into())
    }
}

/// `None` if there is no such tool.
fn arguments(tool: &str, input: Value) -> Result<Option<Vec<String>>> {
    let option = |name: &str, value: Option<String>| value.map(|value| format!("--{name}={value}"));
    let (subcommand, options, subject) = match tool {
        "hook_generate" => {
            let call: Generate = from_value(input)?;
            let recipes = call
                .recipes
                .filter(|recipes| !recipes.is_empty())
                .map(|recipes| recipes.join(","));
            (
                "generate",
                vec![
                    option("project-type", call.project_type),
                    option("recipes", recipes),
                ],
                call.project_root,
            )
        }
        "hook_lint" => ("lint", Vec::new(), from_value::<Lint>(input)?.settings_path),
        "hook_test" => {
            let call: Test = from_value(input)?;
            let options = vec![
                option("event", call.event),
                option("tool", call.tool_name),
                option(
                    "input",
                    call.tool_input.map(|input| Value::from(input).to_string()),
                ),
                option("cwd", call.cwd),
                option("host", call.host),
                option("expect", call.expect),
                (call.sandbox == Some(true)).then(|| "--sandbox".into()),
            ];
            ("test", options, call.command)
        }
        _ => return Ok(None),
    };
    let start = [subcommand.into(), "--json".into()].into_iter();
    Ok(Some(
        start
            .chain(options.into_iter().flatten())
            .chain(["--".into(), subject])
            .collect(),
    ))
}

/// Findings are a result. Only misuse is an error.
fn run(arguments: &[String]) -> Result<String> {
    let program = std::env::current_exe()?
        .with_file_name(format!("checkrein{}", std::env::consts::EXE_SUFFIX));
    let mut command = Command::new(program);
    // That marks the caller as an agent, whose commands the guard judges.
    command.args(arguments).env("AI_AGENT", "mcp");
    let ran = process::run_on(command, b"", LONGEST_CALL).context("cannot start checkrein")?;
    match ran
        .status
        .context("checkrein did not finish in time")?
        .code()
    {
        Some(0 | 1) => Ok(ran.stdout),
        _ => bail!("{}", ran.stderr.trim()),
    }
}

/// Serves until the client hangs up.
pub fn serve() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    runtime.block_on(async {
        let service = Server
            .serve((tokio::io::stdin(), tokio::io::stdout()))
            .await?;
        service.waiting().await?;
        Ok(())
    })
}

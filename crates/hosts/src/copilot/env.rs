//! The variables of Copilot's that checkrein reads.

checkrein_base::variables! {
    COPILOT_AGENT_SESSION_ID,
    COPILOT_CLI,
    COPILOT_HOME,
    COPILOT_PROJECT_DIR,
}

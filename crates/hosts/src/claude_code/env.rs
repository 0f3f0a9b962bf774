//! The variables of Claude Code's that checkrein reads.

checkrein_base::variables! {
    AI_AGENT,
    CLAUDECODE,
    CLAUDE_CODE_SESSION_ATTENDED,
    CLAUDE_CODE_SESSION_ID,
    CLAUDE_CONFIG_DIR,
    CLAUDE_ENV_FILE,
    CLAUDE_JOB_DIR,
    CLAUDE_PID,
    CLAUDE_PROJECT_DIR,
}

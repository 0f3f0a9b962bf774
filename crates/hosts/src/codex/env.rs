//! The variables of Codex's that checkrein reads.

checkrein_base::variables! {
    CODEX_HOME,
    CODEX_SESSION_ID,
    CODEX_THREAD_ID,
}

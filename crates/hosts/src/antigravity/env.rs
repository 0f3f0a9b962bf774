//! The variables of Antigravity's that checkrein reads.

checkrein_base::variables! {
    ANTIGRAVITY_CONVERSATION_ID,
}

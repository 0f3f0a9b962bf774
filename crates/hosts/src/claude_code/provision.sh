# shellcheck shell=sh disable=SC2154
claude_code_clones() {
    case $copies in */plugins/cache/*) echo "${copies%/*/*}/marketplaces/${copies##*/}" ;; esac
}

claude_code_places() {
    printf '%s\n' "$PWD" "${CLAUDE_PROJECT_DIR:-}"
}

claude_code_halt() {
    case $event in
        Stop) printf '{"continue":false,"stopReason":%s}' "$json" ;;
        PreSkillShellCommand) printf '%s' "$reason" >&2 && exit 2 ;;
        PreToolUse | '') printf '{"continue":false,"stopReason":%s,"hookSpecificOutput":%s}' "$json" "$refusal" ;;
    esac
}

claude_code_notice() {
    case $event in
        SessionStart | UserPromptSubmit | PreToolUse | PostToolUse | Stop) is_news && printf '{"systemMessage":%s}' "$json" ;;
    esac
}

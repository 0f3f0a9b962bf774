# shellcheck shell=sh disable=SC2154
antigravity_clones() {
    : It has no marketplaces.
}

antigravity_places() {
    : Only its payloads name the project.
}

antigravity_halt() {
    case $event in
        PreToolUse) printf '{"decision":"deny","reason":%s}' "$json" ;;
        *) printf '{"injectSteps":[{"errorMessage":{"userMessage":%s}}],"terminationBehavior":"terminate"}' "$json" ;;
    esac
}

antigravity_notice() {
    if [ "$event" = PreInvocation ] && is_news; then
        printf '{"injectSteps":[{"errorMessage":{"userMessage":%s}}]}' "$json"
    elif [ "$event" != PreToolUse ]; then
        printf '{}'
    fi
}

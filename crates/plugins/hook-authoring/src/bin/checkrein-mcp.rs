fn main() -> anyhow::Result<()> {
    checkrein_hook_authoring::mcp::serve()
}

/// What a shell's command line is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// Also sh and zsh.
    Bash,
    PowerShell,
}

//! What must hold on every host that can be run, and what is particular to Codex and Copilot.

mod authoring;
mod codex;
mod copilot;
mod delivery;
mod patches;
mod scenarios;
mod slow_output;
mod unattended;
mod windows;

/// Makes a test of each function for each host, such as `codex::halt`.
macro_rules! on_hosts {
    ($($module:ident: $dialect:ident),* => $tests:tt) => {
        $(crate::on_hosts!(@host $module $dialect $tests);)*
    };
    (@host $module:ident $dialect:ident [$($test:ident),* $(,)?]) => {
        mod $module {
            $(#[test]
            fn $test() {
                super::$test(checkrein_hosts::Dialect::$dialect);
            })*
        }
    };
}
use on_hosts;

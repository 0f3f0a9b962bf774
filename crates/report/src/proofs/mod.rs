//! The facts beside the agent's words: test runs, weakened tests, and the plan's tasks.

mod findings;
mod gate;
mod plans;
mod test_runs;

pub use self::findings::add_findings;
pub use self::plans::{PlanState, Task, add_plans};
pub use self::test_runs::{TestRun, add_tests};
pub(crate) use self::test_runs::{changed_since, last_runs, replace_outdated, runs_tests};

//! What each hook decides. Its binary hands that to the runtime.

pub mod project_checks;

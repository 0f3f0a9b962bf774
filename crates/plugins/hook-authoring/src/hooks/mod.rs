//! What each hook decides. Its binary hands that to the runtime.

pub mod settings_lint;

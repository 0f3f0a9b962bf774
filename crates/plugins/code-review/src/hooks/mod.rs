//! What each hook decides. Its binary hands that to the runtime.

pub mod evidence_tracker;
pub mod test_gate;
pub mod test_integrity;

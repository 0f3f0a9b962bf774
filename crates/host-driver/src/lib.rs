//! Runs a real host against a scripted model, with no account and at no cost.
//!
//! The host gets a cleared environment, a scratch home and a made-up key. Where the system allows
//! it, it also gets a network of its own that has only loopback.

mod claude_code;
mod codex;
mod copilot;
mod isolation;
mod model;
mod program;
mod responses;
mod run;
mod session;

pub use isolation::{is_isolated, isolated};
pub use model::{Request, Step};
pub use program::Program;
pub use run::{Run, ToolResult};
pub use session::{Driver, Session};

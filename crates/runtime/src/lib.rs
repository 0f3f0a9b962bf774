//! The runtime that every checkrein hook is built on.

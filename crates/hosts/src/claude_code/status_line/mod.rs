//! Claude Code's status line: what the host sends it, and its entry in the user's settings.

mod settings;

use std::path::PathBuf;

use anyhow::Result;
use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::settings::{install, is_vacant, uninstall};
use super::transcript::Usage;

/// Each field is read when it is asked for, so one of the wrong type spoils only its own segment.
#[derive(Default, serde::Deserialize)]
pub struct Input(Value);

pub struct RateLimit {
    pub percent_used: f64,
    pub resets: Option<DateTime<Utc>>,
}

pub enum Cache {
    Unused,
    Cold,
    WarmUntil(DateTime<Utc>),
}

impl Input {
    pub fn session(&self) -> Option<&str> {
        self.0["session_id"].as_str()
    }

    /// The agent's own directory first.
    pub fn places(&self) -> Vec<PathBuf> {
        let workspace = &self.0["workspace"];
        let places = [
            &workspace["current_dir"], &self.0["cwd"], &workspace["project_dir"],
        ];
        places
            .into_iter()
            .filter_map(Value::as_str)
            .map(PathBuf::from)
            .collect()
    }

    pub fn model(&self) -> Option<&str> {
        let model = &self.0["model"];
        [&model["display_name"], &model["id"], model]
            .into_iter()
            .find_map(Value::as_str)
    }

    /// In tokens.
    pub fn context_size(&self) -> Option<u64> {
        self.0["context_window"]["context_window_size"].as_u64()
    }

    pub fn context_tokens(&self) -> Result<Option<u64>> {
        let usage: Option<Usage> = field(&self.0["context_window"]["current_usage"])?;
        Ok(usage.and_then(|usage| usage.tokens()))
    }

    /// The host's own figure for how full the context is.
    pub fn context_percent(&self) -> Result<Option<f64>> {
        let window = &self.0["context_window"];
        let remaining: Option<f64> = field(&window["remaining_percentage"])?;
        Ok(field(&window["used_percentage"])?.or(remaining.map(|left| 100.0 - left)))
    }

    pub fn dollars(&self) -> Result<Option<f64>> {
        field(&self.0["cost"]["total_cost_usd"])
    }

    pub fn five_hour_limit(&self) -> Result<Option<RateLimit>> {
        rate_limit(&self.0["rate_limits"]["five_hour"])
    }

    pub fn seven_day_limit(&self) -> Result<Option<RateLimit>> {
        rate_limit(&self.0["rate_limits"]["seven_day"])
    }

    pub fn cache(&self) -> Result<Cache> {
        let cache = &self.0["prompt_cache"];
        Ok(match time(&cache["expires_at"])? {
            Some(end) if end > Utc::now() && cache["warm"] != false => Cache::WarmUntil(end),
            None if cache["caching_observed"] != true => Cache::Unused,
            _ => Cache::Cold,
        })
    }
}

/// The figure of a period that has ended is stale, so there is none.
fn rate_limit(limit: &Value) -> Result<Option<RateLimit>> {
    let resets = time(&limit["resets_at"])?;
    let used =
        field(&limit["used_percentage"])?.filter(|_| resets.is_none_or(|end| end > Utc::now()));
    Ok(used.map(|percent_used| RateLimit {
        percent_used,
        resets,
    }))
}

/// A field that is absent is no failure, but one of another type is.
fn field<T: DeserializeOwned>(value: &Value) -> Result<Option<T>> {
    Ok(serde_json::from_value(value.clone())?)
}

/// From seconds since 1970, or RFC 3339.
fn time(value: &Value) -> Result<Option<DateTime<Utc>>> {
    match value.as_f64() {
        Some(seconds) => Ok(DateTime::from_timestamp(seconds as i64, 0)),
        None => field(value),
    }
}

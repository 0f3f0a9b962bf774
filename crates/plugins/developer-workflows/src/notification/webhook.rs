//! Posting to ntfy or a Slack-style webhook, with `curl`, which knows the system's proxies and certificates.

use std::process::Command;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Kind, Notification};

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Url(String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Ntfy,
    Slack,
}

impl TryFrom<String> for Url {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        let url = url.trim();
        let has_scheme = url.starts_with("https://") || url.starts_with("http://");
        if has_scheme && url.chars().all(|character| character.is_ascii_graphic()) {
            Ok(Self(url.to_owned()))
        } else {
            Err("expected an address that starts with https:// or http://, with no spaces")
        }
    }
}

impl Url {
    /// An ntfy address is a server and one topic.
    fn format(&self) -> Format {
        let address = self.0.split('?').next().unwrap_or_default();
        let is_topic = address.trim_end_matches('/').matches('/').count() == 3
            && !address.contains("hook")
            && !address.contains("slack");
        if is_topic || address.contains("ntfy") {
            Format::Ntfy
        } else {
            Format::Slack
        }
    }
}

pub fn post(notification: &Notification, url: &Url, format: Option<Format>) -> Result<()> {
    let Notification { title, message, .. } = notification;
    let (headers, body) = match format.unwrap_or_else(|| url.format()) {
        Format::Ntfy => {
            let priority = if notification.event == Kind::Finished {
                "default"
            } else {
                "high"
            };
            let headers = vec![
                "Content-Type: text/plain; charset=utf-8".into(),
                format!("Title: {title}"),
                format!("Priority: {priority}"),
            ];
            (headers, message.clone())
        }
        Format::Slack => {
            // Slack reads `<!channel>` and `<address|label>` as markup.
            let text = format!("{title}: {message}")
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;");
            (
                vec!["Content-Type: application/json".into()],
                json!({"text": text}).to_string(),
            )
        }
    };
    // The address is a secret, so it is kept off the command line, which any user can read.
    let option = |name: &str, value: &str| {
        format!(
            "{name} = \"{}\"\n",
            value.replace('\\', r"\\").replace('"', "\\\"")
        )
    };
    let mut options = option("url", &url.0) + &option("data-raw", &body);
    options.extend(headers.iter().map(|header| option("header", header)));
    let mut curl = Command::new("curl");
    curl.args([
        "--silent", "--show-error", "--fail", "--globoff", "--max-time", "8", "--retry", "2",
        "--config", "-",
    ]);
    super::run(curl, options.as_bytes()).context("curl could not post to notify's url")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_tells_its_format() {
        for (url, format) in [
            ("https://ntfy.sh/topic", Format::Ntfy),
            ("https://push.example.com/topic?auth=a/b", Format::Ntfy),
            ("https://hooks.slack.com/services/T/B/x", Format::Slack),
            ("https://chat.example.com/hooks/x", Format::Slack),
            ("https://example.com/webhook", Format::Slack),
        ] {
            assert_eq!(Url(url.into()).format(), format, "{url}");
        }
    }
}

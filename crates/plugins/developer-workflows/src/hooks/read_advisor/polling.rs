//! Slows an agent that reads a background task's unchanged output again and again.

use std::path::Path;
use std::time::SystemTime;

use checkrein_base::text;
use checkrein_runtime::{Call, Context, Outcome, Result};
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

const MOST_DOUBLINGS: u32 = 2;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Poll {
    /// The output's length and time of change, at the last read that was let through.
    seen: Option<(u64, SystemTime)>,
    read_at: DateTime<Utc>,
    doublings: u32,
    /// The agent has been told how long to wait.
    warned: bool,
}

pub fn check(context: &Context, call: &Call, output: &Path, cooldown: u32) -> Result<Outcome> {
    let Ok(metadata) = output.metadata() else {
        return Ok(Outcome::silent());
    };
    let present = (metadata.len(), metadata.modified()?);
    // Paging through a long output is not polling, so each range has its own record.
    let record = super::record(context, "poll", output, &call.input.to_string());
    let wait = context.session()?.update(&record, |poll: &mut Poll| {
        poll.attempt(present, Utc::now(), cooldown)
    })?;
    Ok(wait.map_or_else(Outcome::silent, |seconds| {
        Outcome::refuse(format!(
            "{} has not changed since you last read it. Wait {seconds} s, or until it changes; \
             trying sooner can lengthen the wait. You are told when the task ends, so do other \
             work or end your turn.",
            text::path(output)
        ))
    }))
}

impl Poll {
    /// The seconds after which this read would pass, or `None` if it passes now.
    fn attempt(
        &mut self,
        output: (u64, SystemTime),
        now: DateTime<Utc>,
        cooldown: u32,
    ) -> Option<i64> {
        let left = |doublings: u32| {
            TimeDelta::seconds(i64::from(cooldown) << doublings) - (now - self.read_at)
        };
        let longer = (self.doublings + 1).min(MOST_DOUBLINGS);
        let is_same = self.seen == Some(output) && self.read_at <= now;
        if !is_same || left(self.doublings) <= TimeDelta::zero() {
            *self = Self {
                seen: Some(output),
                read_at: now,
                doublings: if is_same { longer } else { 0 },
                warned: false,
            };
            return None;
        }
        // The wait grows before it is stated, so an agent that obeys is never refused again.
        let doublings = if self.warned { longer } else { self.doublings };
        let seconds = left(doublings).as_seconds_f64().ceil() as i64;
        (self.doublings, self.warned) = (doublings, true);
        Some(seconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What each read is told, given its time in seconds and the output's length.
    fn waits(reads: &[(i64, u64)]) -> Vec<i64> {
        let mut poll = Poll::default();
        let attempt = |&(second, length): &(i64, u64)| {
            let now = DateTime::from_timestamp(1_000 + second, 0).unwrap();
            poll.attempt((length, SystemTime::UNIX_EPOCH), now, 15)
                .unwrap_or(0)
        };
        reads.iter().map(attempt).collect()
    }

    #[test]
    fn the_stated_wait_is_true_and_grows_to_a_limit() {
        let obeying = [0, 5, 15, 16, 45, 46, 105, 106].map(|second| (second, 1));
        assert_eq!(waits(&obeying), [0, 10, 0, 29, 0, 59, 0, 59]);
        let impatient = [0, 1, 2, 3, 4, 60].map(|second| (second, 1));
        assert_eq!(waits(&impatient), [0, 14, 28, 57, 56, 0]);
    }

    #[test]
    fn new_output_or_a_clock_set_back_starts_afresh() {
        assert_eq!(
            waits(&[(0, 1), (1, 1), (2, 1), (3, 2), (4, 2)]),
            [0, 14, 28, 0, 14]
        );
        assert_eq!(waits(&[(500, 1), (0, 1)]), [0, 0]);
    }
}

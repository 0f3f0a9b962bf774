mod bad_input;
mod example;
mod formats;
mod journal;
mod promises;
mod settings;
mod trust;

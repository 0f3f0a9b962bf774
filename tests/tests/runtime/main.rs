mod bad_input;
mod journal;
mod promises;
mod settings;
mod trust;

mod bad_input;
mod example;
mod journal;
mod promises;
mod settings;
mod trust;

mod client;
mod downloads;

//! The client and the chat agent, against servers on loopback.

mod anthropic;
mod chat;
mod connection;
mod errors;
mod keys;
mod llama;
mod profiles;
mod responses;
mod runs;
mod support;
mod wire;

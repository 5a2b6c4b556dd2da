//! The client and the chat agent, against servers on loopback.

mod anthropic;
mod blame;
mod chat;
mod connection;
mod errors;
mod histories;
mod judge;
mod keys;
mod llama;
mod profiles;
mod responses;
mod runs;
mod support;
mod token_ids;
mod wire;

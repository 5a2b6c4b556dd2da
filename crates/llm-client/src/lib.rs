//! Model APIs and the chat agent for Rollout.

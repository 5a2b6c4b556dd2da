//! The rollout command.

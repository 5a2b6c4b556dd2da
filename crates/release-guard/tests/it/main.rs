//! Releases, rollouts and judgements, through the public interface.

mod attempts;
mod creating;
mod judging;
mod own_env;
mod refusals;
mod replies;
mod support;
mod tampering;

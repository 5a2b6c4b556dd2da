//! OfficeQA for Rollout: questions, corpus tools, episodes and scoring.

//! SpreadsheetBench for Rollout: dataset, episodes and scoring.

//! The integration tests, as one binary so that they link once.

mod cases;
mod check;
mod command_line;
mod conformance;
mod discounted;
mod export;
mod formats;
mod language;
mod modeling;
mod planted;
mod problems;
mod processes;
mod schur;
mod snapshots;
mod support;
mod verdicts;

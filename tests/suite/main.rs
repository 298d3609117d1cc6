//! The integration tests, as one binary so that they link once.

mod cases;
mod check;
mod command_line;
mod conformance;
mod discounted;
mod formats;
mod modeling;
mod planted;
mod problems;
mod processes;
mod support;
mod verdicts;

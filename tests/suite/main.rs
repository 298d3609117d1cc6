//! The integration tests, as one binary so that they link once.

mod approximate;
mod cases;
mod chains;
mod check;
mod checkers;
mod command_line;
mod conformance;
mod criteria;
mod discounted;
mod export;
mod formats;
mod language;
mod limits;
mod mdp_files;
mod modeling;
mod planted;
mod problems;
mod processes;
mod schur;
mod snapshots;
mod support;
mod verdicts;

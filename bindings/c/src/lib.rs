//! The C interface. It only converts: no panic crosses it, and every failure leaves a message for `bellcone_last_error`.

mod boundary;
mod json;
mod mpc;
mod program;
mod settings;

//! Showing an error, with the place in the file marked where it is known.

use std::io::{self, Write};

use miette::{GraphicalReportHandler, LabeledSpan, MietteDiagnostic, NamedSource, Report};

use super::Failure;
use crate::format::InputError;

/// Longer lines, such as a matrix written out, would drown the message.
const LONGEST_EXCERPT: usize = 400;

pub(super) fn show(failure: &Failure) {
    let marked = match failure {
        Failure::Input(error) => marked(error),
        Failure::System(_) => None,
    };
    // With standard error closed there is nobody left to tell.
    write!(io::stderr(), "error: {failure}\n{}", marked.unwrap_or_default()).ok();
}

/// The marked line, without the message that miette puts above it.
fn marked(error: &InputError) -> Option<String> {
    let excerpt = error.excerpt.as_ref()?;
    let shown = excerpt.text.lines().skip(error.line?.saturating_sub(2)).take(3);
    if shown.map(str::len).sum::<usize>().max(excerpt.span.len()) > LONGEST_EXCERPT {
        return None;
    }
    let diagnostic = MietteDiagnostic::new("").with_label(LabeledSpan::underline(excerpt.span.clone()));
    let source = NamedSource::new(error.path.display().to_string(), excerpt.text.clone());
    let mut drawing = String::new();
    let handler = GraphicalReportHandler::new().with_context_lines(1);
    handler.render_report(&mut drawing, Report::new(diagnostic).with_source_code(source).as_ref()).ok()?;
    Some(
        drawing
            .lines()
            .skip_while(|line| !line.contains('[') || !line.contains(':'))
            .map(|line| format!("{line}\n"))
            .collect(),
    )
}

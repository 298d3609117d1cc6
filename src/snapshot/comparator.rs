//! The same comparison for insta.

pub use insta;

use super::differences;

/// An insta comparator under which [`Snapshot`](super::Snapshot)s match within their tolerance.
#[derive(Clone, Copy, Debug)]
pub struct Tolerant;

impl insta::Comparator for Tolerant {
    fn matches(&self, stored: &insta::Snapshot, found: &insta::Snapshot) -> bool {
        let text =
            |snapshot: &insta::Snapshot| snapshot.as_text().map(ToString::to_string).unwrap_or_default();
        differences(&text(stored), &text(found)).is_ok_and(|differences| differences.is_empty())
    }

    fn dyn_clone(&self) -> Box<dyn insta::Comparator> {
        Box::new(*self)
    }
}

/// `insta::assert_snapshot!` with the [`Tolerant`] comparison. It takes a [`Snapshot`](super::Snapshot),
/// a `&Solution` or a `&Report`, perhaps after a name or before an inline snapshot.
#[macro_export]
macro_rules! assert_snapshot {
    ($value:expr $(, @$inline:literal)? $(,)?) => {
        $crate::snapshot::insta::with_settings!({ comparator => Box::new($crate::snapshot::Tolerant), omit_expression => true }, {
            $crate::snapshot::insta::assert_snapshot!($crate::snapshot::Snapshot::from($value) $(, @$inline)?)
        })
    };
    ($name:expr, $value:expr $(,)?) => {
        $crate::snapshot::insta::with_settings!({ comparator => Box::new($crate::snapshot::Tolerant), omit_expression => true }, {
            $crate::snapshot::insta::assert_snapshot!($name, $crate::snapshot::Snapshot::from($value))
        })
    };
}

//! Numbers as tables spell them, and what stands in for a missing one.

/// Where each way of writing decimals was first seen, as the offset of its row.
#[derive(Clone, Copy, Default)]
pub(super) struct Decimals {
    pub point: Option<usize>,
    comma: Option<usize>,
    /// A number such as 1,234, whose comma might also separate thousands.
    doubtful_comma: Option<usize>,
}

impl Decimals {
    /// What is known after this number, unless it mixes points with commas.
    pub fn after(mut self, number: &str, offset: usize) -> Option<Self> {
        if number.contains('.') {
            self.point.get_or_insert(offset);
        } else if let Some((whole, rest)) = number.trim_start_matches(['-', '−', '+']).split_once(',') {
            let is_three_digits = rest.len() == 3 && rest.bytes().all(|byte| byte.is_ascii_digit());
            let is_doubtful = is_three_digits && (1..=3).contains(&whole.len()) && whole != "0";
            (if is_doubtful { &mut self.doubtful_comma } else { &mut self.comma }).get_or_insert(offset);
        }
        self.point.and(self.comma.or(self.doubtful_comma)).is_none().then_some(self)
    }

    /// The row of a comma that no other number has shown to mark decimals.
    pub fn doubt(self) -> Option<usize> {
        self.doubtful_comma.filter(|_| self.comma.is_none())
    }
}

/// `0.25`, `0,25`, `1/4` or `25%`.
pub(super) fn spelt_number(cell: &str) -> Option<f64> {
    let plain = |text: &str| {
        let text = text.trim();
        text.parse::<f64>().or_else(|_| text.replacen(',', ".", 1).replacen('−', "-", 1).parse()).ok()
    };
    match (cell.strip_suffix('%'), cell.split_once('/')) {
        (Some(percent), _) => Some(plain(percent)? / 100.0),
        (_, Some((top, bottom))) => Some(plain(top)? / plain(bottom)?),
        _ => plain(cell),
    }
}

/// Whether a cell is empty, or what R, pandas, SQL or a spreadsheet writes for nothing.
pub fn is_missing(cell: &str) -> bool {
    ["", "na", "nan", "n/a", "<na>", "null", "none", "#n/a", "#nv"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(cell))
}

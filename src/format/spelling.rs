//! Names that may be slips, and the messages about them.

/// Two names that differ only in letter case, which is likelier a slip than meant. Single letters may well differ so.
pub(super) fn case_twins(names: &[String]) -> Option<[&String; 2]> {
    let mut seen = rustc_hash::FxHashMap::default();
    names
        .iter()
        .filter(|name| name.chars().count() > 1)
        .find_map(|name| Some([seen.insert(name.to_lowercase(), name)?, name]))
}

/// The candidate that `word` most resembles, if any comes close.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |candidate: &str| strsim::jaro_winkler(&word.to_lowercase(), &candidate.to_lowercase());
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored
        .filter(|&(score, _)| score > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// The message for a name that is not among the known ones.
pub(crate) fn unknown(what: &str, name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 8;
    let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let hint = match nearest(name, known.iter().map(String::as_str)) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "there are none".to_owned(),
        None => format!(
            "choose from `{}`{}",
            known[..known.len().min(SHOWN)].join("`, `"),
            if known.len() > SHOWN { " and more" } else { "" }
        ),
    };
    format!("there is no {what} `{name}`; {hint}")
}

/// The first few of these names, and how many more there are.
pub(crate) fn listed(names: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 5;
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    names.take(SHOWN).collect::<Vec<_>>().join(", ") + &more
}

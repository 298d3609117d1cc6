//! The names of states and actions.

use std::borrow::Cow;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// Plain numbers below this are looked up in a table and not by hashing.
const TABLE_LIMIT: usize = 1 << 24;
const ABSENT: u32 = u32::MAX;

/// A list of names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Labels {
    /// The numbers below this one.
    Numbered(usize),
    /// Any text.
    Named(Vec<String>),
}

impl Labels {
    /// How many names there are.
    pub fn count(&self) -> usize {
        match self {
            Self::Numbered(count) => *count,
            Self::Named(names) => names.len(),
        }
    }

    /// The name at `index`. Panics if there is none.
    pub fn name(&self, index: usize) -> Cow<'_, str> {
        match self {
            Self::Numbered(_) => index.to_string().into(),
            Self::Named(names) => names[index].as_str().into(),
        }
    }

    /// A function from a name to its index. `3.0` finds `3`.
    pub fn finder(&self) -> impl Fn(&str) -> Option<usize> {
        let index: IndexMap<Cow<'_, str>, usize, FxBuildHasher> = match self {
            Self::Numbered(_) => IndexMap::default(),
            Self::Named(names) => names.iter().map(|name| identity(name)).zip(0..).collect(),
        };
        move |name| match self {
            Self::Numbered(count) => plain_number(&identity(name)).filter(|number| number < count),
            Self::Named(_) => index.get(identity(name).as_ref()).copied(),
        }
    }
}

/// The number, if `name` is its shortest decimal form.
#[inline(always)]
fn plain_number(name: &str) -> Option<usize> {
    let is_shortest = (1..19).contains(&name.len()) && (name.len() == 1 || !name.starts_with('0'));
    name.bytes().try_fold(is_shortest.then_some(0_usize)?, |number, digit| {
        digit.is_ascii_digit().then(|| number.wrapping_mul(10).wrapping_add(usize::from(digit - b'0')))
    })
}

/// What decides whether two names are the same: pandas writes 1 as `1.0` or `1,0`, and R writes 100000 as `1e+05`.
pub(crate) fn identity(name: &str) -> Cow<'_, str> {
    let looks_real =
        name.contains('+') && name.contains(['e', 'E']) || name.ends_with('0') && name.contains('.');
    let real =
        name.strip_suffix(",0").or(looks_real.then_some(name)).and_then(|name| name.parse::<f64>().ok());
    real.filter(|x| x.fract() == 0.0 && x.abs() < 1e15)
        .map_or(name.into(), |number| (number as i64).to_string().into())
}

/// Numbers names in the order in which they first appear.
#[derive(Debug, Default)]
pub(super) struct Interner {
    /// Each identity, with its first spelling if that is another.
    names: IndexMap<String, Option<String>, FxBuildHasher>,
    by_number: Vec<u32>,
}

impl Interner {
    #[inline(always)]
    pub fn index(&mut self, name: &str) -> u32 {
        let number = plain_number(name).filter(|&number| number < TABLE_LIMIT);
        let known = number.and_then(|number| self.by_number.get(number)).filter(|&&index| index != ABSENT);
        known.copied().unwrap_or_else(|| self.look_up(name, number))
    }

    #[inline(never)]
    fn look_up(&mut self, name: &str, number: Option<usize>) -> u32 {
        let key = identity(name);
        let index = self.names.get_index_of(key.as_ref()).unwrap_or_else(|| {
            let spelling = (key != name).then(|| name.to_owned());
            self.names.insert_full(key.into_owned(), spelling).0
        }) as u32;
        if let Some(number) = number {
            self.by_number.resize(self.by_number.len().max(number + 1), ABSENT);
            self.by_number[number] = index;
        }
        index
    }

    /// The names, in numeric order if all are integers, and the place there of each index.
    pub fn finish(self) -> (Labels, Vec<u32>) {
        let count = self.names.len();
        let mut places: Vec<u32> = (0..count as u32).collect();
        let Some(numbers) =
            self.names.keys().map(|name| name.parse::<i128>().ok()).collect::<Option<Vec<_>>>()
        else {
            let names = self.names.into_iter().map(|(key, spelling)| spelling.unwrap_or(key));
            return (Labels::Named(names.collect()), places);
        };
        let mut sorted: Vec<(i128, usize, String)> = numbers
            .into_iter()
            .zip(self.names.into_keys().enumerate())
            .map(|(number, (index, name))| (number, index, name))
            .collect();
        sorted.sort_unstable();
        (0..).zip(&sorted).for_each(|(place, &(_, index, _))| places[index] = place);
        let labels =
            match sorted.iter().enumerate().all(|(place, (_, _, name))| plain_number(name) == Some(place)) {
                true => Labels::Numbered(count),
                false => Labels::Named(sorted.into_iter().map(|(_, _, name)| name).collect()),
            };
        (labels, places)
    }
}

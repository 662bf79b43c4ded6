//! What a file's comments, or the command line, say about the inputs that a function needs.
//!
//! ```c
//! // size: in=n+1, out=2*n
//! // fill: index=0..n-1, k=0.1..0.9
//! ```

use std::collections::BTreeMap;
use std::ffi::OsString;

use crate::error::{Error, Result};

/// The deepest that parentheses and signs may nest in a formula.
const MAX_DEPTH: usize = 32;

#[derive(Default)]
pub(super) struct Directives {
    pub(super) sizes: BTreeMap<String, Formula>,
    pub(super) fills: BTreeMap<String, (Formula, Formula)>,
    pub(super) flags: Vec<OsString>,
    pub(super) n: Option<u32>,
    pub(super) tolerance: Option<f64>,
}

impl Directives {
    /// Reads the comment lines of a source file. Those that are not directives are prose.
    pub(super) fn read(text: &str) -> Result<Directives> {
        let mut directives = Directives::default();
        let comments =
            text.lines().filter_map(|line| line.strip_prefix("//").or_else(|| line.strip_prefix(';')));
        for (key, value) in comments.filter_map(|comment| comment.split_once(':')) {
            let value = value.trim();
            let not_a_number = || Error::usage(format!("`{}: {value}` does not give a number", key.trim()));
            match key.trim() {
                "size" => directives.add_sizes(value)?,
                "fill" | "benchfill" => directives.add_fills(value)?,
                "flags" => directives.flags.extend(value.split_whitespace().map(OsString::from)),
                "bench" => directives.n = Some(value.parse().map_err(|_| not_a_number())?),
                "tolerance" => directives.tolerance = Some(value.parse().map_err(|_| not_a_number())?),
                _ => {}
            }
        }
        Ok(directives)
    }

    pub(super) fn add_sizes(&mut self, list: &str) -> Result<()> {
        for item in items(list) {
            let (name, count) = item.split_once('=').ok_or_else(|| expected("NAME=COUNT", item))?;
            self.sizes.insert(name.trim().to_owned(), Formula(count.to_owned()));
        }
        Ok(())
    }

    pub(super) fn add_fills(&mut self, list: &str) -> Result<()> {
        for item in items(list) {
            let parts = item.split_once('=').and_then(|(name, range)| Some((name, range.split_once("..")?)));
            let (name, (low, high)) = parts.ok_or_else(|| expected("NAME=LOW..HIGH", item))?;
            self.fills.insert(name.trim().to_owned(), (Formula(low.to_owned()), Formula(high.to_owned())));
        }
        Ok(())
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn expected(form: &str, found: &str) -> Error {
    Error::usage(format!("expected {form}, found `{found}`"))
}

/// Numbers and `n`, with `+`, `-`, `*`, `/` and parentheses.
pub(super) struct Formula(String);

impl Formula {
    pub(super) fn evaluate(&self, n: u32) -> Result<f64> {
        let mut reader = Reader { rest: &self.0, n: n.into() };
        let value = reader.sum(0).filter(|value| value.is_finite() && reader.rest.trim().is_empty());
        value.ok_or_else(|| expected("a formula in n, such as 2*(n+1)", &self.0))
    }
}

struct Reader<'a> {
    rest: &'a str,
    n: f64,
}

impl Reader<'_> {
    fn take(&mut self, symbols: &[char]) -> Option<char> {
        let rest = self.rest.trim_start();
        self.rest = rest.strip_prefix(symbols)?;
        rest.chars().next()
    }

    fn sum(&mut self, depth: usize) -> Option<f64> {
        let mut sum = self.product(depth)?;
        while let Some(sign) = self.take(&['+', '-']) {
            sum += if sign == '+' { self.product(depth)? } else { -self.product(depth)? };
        }
        Some(sum)
    }

    fn product(&mut self, depth: usize) -> Option<f64> {
        let mut product = self.factor(depth)?;
        while let Some(operator) = self.take(&['*', '/']) {
            product =
                if operator == '*' { product * self.factor(depth)? } else { product / self.factor(depth)? };
        }
        Some(product)
    }

    fn factor(&mut self, depth: usize) -> Option<f64> {
        match self.take(&['n', '-', '(']) {
            _ if depth > MAX_DEPTH => None,
            Some('n') => Some(self.n),
            Some('-') => Some(-self.factor(depth + 1)?),
            Some(_) => self.sum(depth + 1).filter(|_| self.take(&[')']).is_some()),
            None => {
                let text = self.rest.trim_start();
                let length = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
                self.rest = &text[length..];
                text[..length].parse().ok()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_follow_the_usual_precedence() {
        let at_ten = |text: &str| Formula(text.to_owned()).evaluate(10).ok();
        assert_eq!(at_ten("3*(n+2) - n/5"), Some(34.0));
        assert_eq!(at_ten("-0.5"), Some(-0.5));
        for bad in ["", "2n", "(n", "1/0", &"(".repeat(10_000)] {
            assert_eq!(at_ten(bad), None, "{bad}");
        }
    }
}

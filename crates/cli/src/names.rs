//! The names of functions as people write them, and not as C++ and Rust mangle them.

use std::sync::LazyLock;

use cpp_demangle::{DemangleOptions, Symbol};
use regex_lite::{Captures, Regex};

/// A symbol as its source spells it, such as `dsp::scale(float*, int)`. Any other name stays as it is.
pub(crate) fn demangle(symbol: &str) -> String {
    demangle_with(symbol, DemangleOptions::new().no_return_type())
}

/// The same without parameters, such as `dsp::scale`.
pub(crate) fn brief(symbol: &str) -> String {
    demangle_with(symbol, DemangleOptions::new().no_return_type().no_params())
}

/// The same for a title. A long name loses the arguments of its templates and generics.
pub(crate) fn short(symbol: &str) -> String {
    const LONG: usize = 48;
    let name = brief(symbol);
    if name.len() > LONG && !name.contains("operator") { without_arguments(&name) } else { name }
}

fn demangle_with(symbol: &str, options: DemangleOptions) -> String {
    // Rust's older symbols are valid C++ ones too, which would show their hash.
    if symbol.starts_with('_')
        && let Ok(name) = rustc_demangle::try_demangle(symbol)
    {
        return format!("{name:#}");
    }
    // Without the prefix, a function called `f` would be read as the type `float`.
    let name =
        symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()?.demangle_with_options(&options).ok());
    name.flatten().unwrap_or_else(|| symbol.to_owned())
}

/// IR or a dump, with each mangled `@name` demangled and then passed through `escape`.
pub(crate) fn demangle_in(text: &str, escape: impl Fn(&str) -> String) -> String {
    static GLOBAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"@(?:(_[ZR][\w$.]+)|\\?"(_[ZR][\w$.]+)\\?")"#).expect("the pattern is valid")
    });
    if !text.contains("_Z") && !text.contains("_R") {
        return text.to_owned();
    }
    let replace = |found: &Captures<'_>| {
        let symbol = found.get(1).or(found.get(2)).map_or("", |it| it.as_str());
        format!("@{}", escape(&brief(symbol)))
    };
    GLOBAL.replace_all(text, replace).into_owned()
}

/// How well a name that someone typed fits a symbol. The best fit comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    Symbol,
    /// `dsp::scale<float>(float*, int)`
    Signature,
    /// `dsp::scale<float>` or `dsp::scale`
    Path,
    /// `scale`
    EndOfPath,
}

pub(crate) fn fit(typed: &str, symbol: &str) -> Option<Fit> {
    if typed == symbol {
        return Some(Fit::Symbol);
    }
    let squeezed = |name: &str| name.split_whitespace().collect::<String>();
    let typed = squeezed(typed);
    let (signature, path) = (squeezed(&demangle(symbol)), brief(symbol));
    let paths = [squeezed(&path), squeezed(&without_arguments(&path))];
    if typed == signature {
        return Some(Fit::Signature);
    }
    if paths.contains(&typed) {
        return Some(Fit::Path);
    }
    let end = format!("::{typed}");
    paths.iter().chain([&signature]).any(|name| name.ends_with(&end)).then_some(Fit::EndOfPath)
}

/// A path without the arguments of its templates and generics. Rust's `<Type as Trait>::method` is `Type::method`.
fn without_arguments(path: &str) -> String {
    let (path, mut is_in_type) = path.strip_prefix('<').map_or((path, false), |rest| (rest, true));
    let mut bare = String::new();
    let mut depth = 0;
    for c in path.chars() {
        match c {
            '<' => depth += 1,
            '>' if depth > 0 => depth -= 1,
            '>' if std::mem::take(&mut is_in_type) => bare.truncate(bare.find(" as ").unwrap_or(bare.len())),
            _ if depth == 0 => bare.push(c),
            _ => {}
        }
    }
    bare.trim_end_matches("::").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEMPLATE: &str = "_ZN3dsp5scaleIfEEvPT_i";
    const METHOD: &str =
        "_ZN54_$LT$input..Image$LT$T$GT$$u20$as$u20$input..Blend$GT$3mix17h0123456789abcdefE";

    #[test]
    fn only_mangled_names_change() {
        assert_eq!(demangle(TEMPLATE), "dsp::scale<float>(float*, int)");
        assert_eq!(demangle(METHOD), "<input::Image<T> as input::Blend>::mix");
        assert_eq!(demangle("_RNvCs1234_5input3sum"), "input::sum");
        for plain in ["f", "i", "main", "_Zebra", "_Run", "ZN3fooE"] {
            assert_eq!(demangle(plain), plain);
        }
        let call = format!("call void @{TEMPLATE}(ptr @\"{METHOD}\")");
        assert_eq!(
            demangle_in(&call, str::to_owned),
            "call void @dsp::scale<float>(ptr @<input::Image<T> as input::Blend>::mix)"
        );
    }

    #[test]
    fn a_name_may_be_typed_in_part() {
        assert_eq!(fit(TEMPLATE, TEMPLATE), Some(Fit::Symbol));
        assert_eq!(fit("dsp::scale<float>(float *,int)", TEMPLATE), Some(Fit::Signature));
        assert_eq!(fit("dsp::scale", TEMPLATE), Some(Fit::Path));
        assert_eq!(fit("scale<float>", TEMPLATE), Some(Fit::EndOfPath));
        assert_eq!(fit("Image::mix", METHOD), Some(Fit::EndOfPath));
        assert_eq!(fit("cale", TEMPLATE), None);
        assert_eq!(fit("scale<int>", TEMPLATE), None);
    }
}

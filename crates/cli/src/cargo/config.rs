//! The tables `[build]` and `[env]` of cargo's configuration, which stable cargo has no command to print.
//!
//! Cargo has read the same files by now, and has reported any that is wrong or includes itself.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::{Table, Value};

/// The places that may set a key, the strongest first.
pub(super) struct Config(Vec<Layer>);

struct Layer {
    table: Table,
    /// The folder that its relative paths start from.
    base: PathBuf,
}

impl Config {
    /// `overrides` are the values of `--config`.
    pub(super) fn load(overrides: &[&OsStr], directory: &Path) -> Config {
        let mut config = Config(Vec::new());
        for value in overrides.iter().rev() {
            if directory.join(value).is_file() {
                config.add_file(&directory.join(value));
            } else if let Ok(table) = value.to_string_lossy().parse() {
                config.0.push(Layer { table, base: directory.to_owned() });
            }
        }

        let mut build = Table::new();
        for (name, value) in env::vars_os() {
            if let Some(key) = name.to_string_lossy().strip_prefix("CARGO_BUILD_") {
                build.insert(key.to_lowercase().replace('_', "-"), value.display().to_string().into());
            }
        }
        let table = Table::from_iter([("build".to_owned(), build.into())]);
        config.0.push(Layer { table, base: directory.to_owned() });

        let home = env::var_os("CARGO_HOME").map(|home| directory.join(home));
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        for folder in directory.ancestors().map(|folder| folder.join(".cargo")).chain(home) {
            let names = ["config", "config.toml"].map(|name| folder.join(name));
            if let Some(file) = names.iter().find(|file| file.is_file()) {
                config.add_file(file);
            }
        }
        config
    }

    fn add_file(&mut self, file: &Path) {
        let Some(table) = fs::read_to_string(file).ok().and_then(|text| text.parse::<Table>().ok()) else {
            return;
        };
        let includes = table.get("include").and_then(Value::as_array).cloned().unwrap_or_default();
        self.0.push(Layer { table, base: file.ancestors().nth(2).unwrap_or(file).to_owned() });
        for include in includes.iter().rev() {
            if let Some(path) = include.get("path").unwrap_or(include).as_str() {
                self.add_file(&file.parent().unwrap_or(file).join(path));
            }
        }
    }

    fn find(&self, key: &str) -> Option<(&Value, &Path)> {
        self.0.iter().find_map(|layer| Some((layer.table.get("build")?.get(key)?, &*layer.base)))
    }

    /// The value of `build.KEY` as text, or each of its values if it is a list.
    pub(super) fn values(&self, key: &str) -> Vec<String> {
        let Some((value, _)) = self.find(key) else { return Vec::new() };
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let text = |value: &Value| match value {
            Value::Integer(number) => Some(number.to_string()),
            _ => value.as_str().map(str::to_owned),
        };
        values.iter().filter_map(text).collect()
    }

    /// The value that cargo gives a variable when it runs rustc. `[env]` yields to the environment unless it has `force`.
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let entries = || self.0.iter().filter_map(|layer| layer.table.get("env")?.get(name));
        let configured = entries().find_map(|entry| entry.get("value").unwrap_or(entry).as_str());
        let is_forced = entries().find_map(|entry| entry.get("force")?.as_bool()) == Some(true);
        env::var(name).ok().filter(|_| !is_forced).or(configured.map(str::to_owned))
    }

    /// The program that `variable` names, or else `build.KEY`. An empty name stands for none.
    pub(super) fn program(&self, variable: &str, key: &str) -> Option<PathBuf> {
        let name = match env::var_os(variable) {
            Some(name) => resolve(name.as_ref(), &env::current_dir().ok()?),
            None => {
                let (value, base) = self.find(key)?;
                resolve(value.as_str()?.as_ref(), base)
            }
        };
        Some(name).filter(|name| !name.as_os_str().is_empty())
    }
}

/// A bare name is left to be found on `PATH`.
fn resolve(program: &Path, base: &Path) -> PathBuf {
    if program.components().count() > 1 { base.join(program) } else { program.to_owned() }
}

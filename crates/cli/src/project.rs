//! What `explain` and `report` work on: one file, or the many of a project.

use std::path::PathBuf;

use crate::error::Result;
use crate::input::{Input, Locations, Source};
use crate::options::Options;

/// The modules to look at.
pub(crate) struct Project {
    /// What the whole is called.
    pub(crate) title: String,
    pub(crate) units: Vec<Unit>,
}

/// One module of a project.
pub(crate) struct Unit {
    /// What people call it, such as its source file or its crate.
    name: String,
    source: Source,
}

impl Project {
    pub(crate) fn new(title: impl Into<String>, units: Vec<Unit>) -> Project {
        Project { title: title.into(), units }
    }

    pub(crate) fn of_source(source: Source) -> Project {
        let name = source.path.display().to_string();
        let mut unit = Unit::file(&name, source.path);
        unit.source.flags = source.flags;
        Project::new(name, vec![unit])
    }
}

impl Unit {
    /// A file of any kind that [`Source`] reads. Bitcode must be called `*.bc`.
    pub(crate) fn file(name: impl Into<String>, path: impl Into<PathBuf>) -> Unit {
        Unit { name: name.into(), source: Source::new(path) }
    }

    pub(crate) fn load(&self, options: &Options) -> Result<Input> {
        let mut input = self.source.load(options, Locations::Wanted)?;
        if self.source.path.as_os_str() != self.name.as_str() {
            input.name = format!("{} (IR)", self.name);
        }
        Ok(input)
    }
}

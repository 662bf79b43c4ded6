//! The property that the mutation test and the fuzzer both check.

use lanefold_ir::Module;

/// The module's text with every function rebuilt from its instructions.
pub(crate) fn reprint(module: &Module) -> Vec<u8> {
    let mut module = module.clone();
    for id in module.functions() {
        module.replace_function(id, module[id].clone());
    }
    module.print()
}

/// Panics unless `source` is refused with a place inside it, or else answers every query, prints back as it
/// is, and reprints to a text that parses and reprints to itself.
pub(crate) fn check(source: &[u8]) {
    let module = match Module::parse(source) {
        Ok(module) => module,
        Err(error) => return assert!(source.get(error.span()).is_some() && !error.message().is_empty()),
    };
    assert_eq!(module.print(), source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source));
    query(&module);
    let once = reprint(&module);
    let twice = reprint(&reparse(&once));
    assert!(
        once == twice,
        "{}\nreprints as\n{}",
        String::from_utf8_lossy(&once),
        String::from_utf8_lossy(&twice)
    );
    reparse(&marked(module).print());
}

fn reparse(text: &[u8]) -> Module {
    Module::parse(text).unwrap_or_else(|error| panic!("{error}\n{}", String::from_utf8_lossy(text)))
}

/// Reads all that is parsed on demand.
fn query(module: &Module) {
    for global in module.globals().filter(|&global| module[global].size < Some(1 << 16)) {
        assert!(
            module.initializer(global).is_none_or(|bytes| Some(bytes.len() as u64) == module[global].size)
        );
    }
    for function in module.functions().map(|id| &module[id]) {
        let mut previous_tag = None;
        for meta in function.all_insts().map(|inst| &function[inst].meta) {
            _ = (module.loop_hints(meta), module.source_location(meta), meta.range(module));
            _ = meta.alias_scope().or(meta.noalias()).map(|list| module.scopes(list));
            if let Some((a, b)) = meta.tbaa().and_then(|tag| Some((tag, previous_tag.replace(tag)?))) {
                assert_eq!(module.tbaa_may_alias(a, b), module.tbaa_may_alias(b, a));
            }
        }
    }
}

/// The module with every function reading ahead and every branch closing a vectorized loop.
fn marked(mut module: Module) -> Module {
    for id in module.functions() {
        let mut function = module[id].clone();
        function.note_read_ahead();
        for last in module[id].blocks().filter_map(|block| module[id].terminator(block)) {
            function[last].meta = function[last].meta.vectorized();
        }
        module.replace_function(id, function);
    }
    module
}

//! Parses a module and prints it with every function rebuilt from its instructions.
//!
//! ```text
//! cargo run -p lanefold-ir --example reprint < in.ll > out.ll
//! ```

use std::io::{Read, Write};

use lanefold_ir::Module;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut source = vec![];
    std::io::stdin().read_to_end(&mut source)?;
    let mut module = Module::parse(source).map_err(|error| error.to_string())?;
    for id in module.functions() {
        module.replace_function(id, module[id].clone());
    }
    Ok(std::io::stdout().write_all(&module.print())?)
}

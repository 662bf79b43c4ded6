//! The lexical level of LLVM's text, shared by the parser, the metadata queries and the printer.

mod cursor;
mod error;
mod lexer;
mod literal;
mod skim;

pub(crate) use cursor::Cursor;
pub use error::ParseError;
pub(crate) use error::{Parsed, fail};
pub(crate) use lexer::{Kind, Span, Token, is_name_byte};
pub(crate) use literal::{Name, unescape, widen_float};

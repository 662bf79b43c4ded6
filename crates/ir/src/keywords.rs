//! One table per enum that LLVM spells as keywords, shared by the parser and the printer.

macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $keyword:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $keyword, "`.")] $variant),*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[$name] = &[$($name::$variant),*];

            /// LLVM's spelling.
            pub fn keyword(self) -> &'static str {
                match self { $($name::$variant => $keyword),* }
            }

            /// The variant that LLVM spells so.
            pub fn from_keyword(keyword: &str) -> Option<$name> {
                match keyword { $($keyword => Some($name::$variant),)* _ => None }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.keyword())
            }
        }
    };
}

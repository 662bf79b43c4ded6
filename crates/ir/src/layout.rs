//! The `target datalayout`: how wide pointers are, and how scalars and vectors align.

use std::collections::BTreeMap;

/// The size and alignment of a type, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    /// The bytes that a store may write.
    pub(crate) size: u64,
    pub(crate) align: u32,
}

impl Layout {
    /// The distance between neighbours in an array.
    pub(crate) fn stride(self) -> Option<u64> {
        self.size.checked_next_multiple_of(self.align.into())
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointer {
    pub(crate) bits: u32,
    pub(crate) index_bits: u32,
    pub(crate) align: u32,
}

/// Alignments in bytes, by width in bits.
type Alignments = BTreeMap<u64, u32>;

#[derive(Clone, Debug)]
pub(crate) struct DataLayout {
    pub(crate) is_little_endian: bool,
    /// Whether the module states no layout, so that this one is only what its target is expected to have.
    pub(crate) is_assumed: bool,
    pub(crate) aggregate_align: u32,
    pointer: Pointer,
    other_pointers: BTreeMap<u64, Pointer>,
    ints: Alignments,
    floats: Alignments,
    vectors: Alignments,
}

impl Default for DataLayout {
    /// What the common 64-bit targets share. A module that states no layout gets its target's when compiled.
    fn default() -> DataLayout {
        DataLayout {
            is_little_endian: true,
            is_assumed: true,
            aggregate_align: 1,
            pointer: Pointer { bits: 64, index_bits: 64, align: 8 },
            other_pointers: BTreeMap::new(),
            ints: [(8, 1), (16, 2), (32, 4), (64, 8), (128, 16)].into(),
            floats: Alignments::new(),
            vectors: Alignments::new(),
        }
    }
}

impl DataLayout {
    /// Reads a layout string, or gives the part of it that is malformed.
    pub(crate) fn parse(text: &str) -> Result<DataLayout, &str> {
        let ints = [(8, 1), (16, 2), (32, 4), (64, 4)].into();
        let mut layout = DataLayout { ints, is_assumed: false, ..DataLayout::default() };
        for part in text.split_terminator('-') {
            layout.apply(part).ok_or(part)?;
        }
        Ok(layout)
    }

    /// The layout of a module that gives only a triple.
    pub(crate) fn implied_by(triple: &str) -> DataLayout {
        let arch = triple.split('-').next().unwrap_or_default();
        let text = match arch {
            "i386" | "i486" | "i586" | "i686" => "p:32:32-f64:32-f80:32-i128:128",
            "aarch64_be" | "powerpc64" | "s390x" | "mips64" | "sparcv9" => "E-i64:64",
            "powerpc" | "mips" | "sparc" | "armeb" => "E-p:32:32-i64:64",
            "mipsel" | "hexagon" => "p:32:32-i64:64",
            "arm64" | "arm64e" | "arm64ec" => return DataLayout::default(),
            _ if arch.starts_with("arm") || arch.starts_with("thumb") || arch.ends_with("32") => {
                "p:32:32-i64:64"
            }
            _ => return DataLayout::default(),
        };
        DataLayout { is_assumed: true, ..DataLayout::parse(text).unwrap_or_default() }
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let (letter, rest) = part.split_at_checked(1)?;
        let field = |index| rest.split(':').nth(index)?.parse::<u32>().ok();
        let align =
            |index| field(index).map(|bits| (bits / 8).max(1)).filter(|bytes| bytes.is_power_of_two());
        match letter {
            "e" | "E" => self.is_little_endian = letter == "e",
            "a" => self.aggregate_align = align(1)?,
            // Offsets are counted in `i8`, so it must take exactly one byte.
            "i" if field(0)? == 8 && align(1)? != 1 => return None,
            "i" => _ = self.ints.insert(field(0)?.into(), align(1)?),
            "f" => _ = self.floats.insert(field(0)?.into(), align(1)?),
            "v" => _ = self.vectors.insert(field(0)?.into(), align(1)?),
            "p" => {
                let bits = field(1).filter(|&bits| bits > 0)?;
                let pointer = Pointer { bits, align: align(2)?, index_bits: field(4).unwrap_or(bits) };
                let space = rest.split(':').next()?.trim_start_matches(char::is_alphabetic);
                match if space.is_empty() { 0 } else { space.parse().ok()? } {
                    0 => self.pointer = (bits <= 128).then_some(pointer)?,
                    space => _ = self.other_pointers.insert(space, pointer),
                }
            }
            _ => {}
        }
        Some(())
    }

    pub(crate) fn pointer(&self, space: u64) -> Pointer {
        *self.other_pointers.get(&space).unwrap_or(&self.pointer)
    }

    /// An integer with no entry aligns as the next wider one does, or else as the widest.
    pub(crate) fn int(&self, bits: u64) -> Layout {
        let entry = self.ints.range(bits..).next().or(self.ints.last_key_value());
        Layout { size: bits.div_ceil(8), align: entry.map_or(1, |(_, &align)| align) }
    }

    pub(crate) fn float(&self, bits: u64) -> Layout {
        listed_or_natural(&self.floats, bits)
    }

    pub(crate) fn vector(&self, bits: u64) -> Layout {
        listed_or_natural(&self.vectors, bits)
    }
}

fn listed_or_natural(alignments: &Alignments, bits: u64) -> Layout {
    let size = bits.div_ceil(8);
    Layout {
        size,
        align: alignments.get(&bits).copied().unwrap_or(size.min(1 << 31).next_power_of_two() as u32),
    }
}

//! The generator's switches.

bitflags::bitflags! {
    /// What generated code may contain. With none set, a loop counts up by one and does `i32` arithmetic on
    /// consecutive elements of `noalias` arrays.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Features: u64 {
        /// First-order recurrences, with users of every shape on both sides of the previous value.
        const RECURRENCES = 1 << 0;
        /// Serial cycles: squares, rotates, swapped phis, cycles through two phis, and argmins that load their best.
        const CYCLES = 1 << 1;
        /// Uses after the loop of inductions, recurrences and inner values.
        const LIVE_OUTS = 1 << 2;
        /// Integers from `i1` to `i64`, odd widths among them, and casts.
        const MIXED_WIDTHS = 1 << 3;
        /// `float` and `double`.
        const FLOATS = 1 << 4;
        /// Float reductions, scans, inductions and linear recurrences under `reassoc`.
        const REASSOCIATION = 1 << 5;
        /// Calls of the common intrinsics in plain arithmetic.
        const INTRINSICS = 1 << 6;
        /// Bytes that are widened, computed with and truncated; rounding averages; saturation.
        const NARROWING = 1 << 7;
        /// `nsw`, `nuw`, `exact`, `disjoint` and `nneg` on data.
        const POISON_FLAGS = 1 << 8;
        /// Division and remainder, by a safe divisor or under a guard.
        const DIVISION = 1 << 9;
        /// Counters of 8, 16 and 32 bits.
        const NARROW_COUNTERS = 1 << 10;
        /// Counters and indices that wrap before they are extended.
        const WRAPPING = 1 << 11;
        /// Every exit predicate, on the counter or its next value, in either operand order.
        const EXIT_PREDICATES = 1 << 12;
        /// Counters that start above zero or step by more than one.
        const STEPS = 1 << 13;
        /// Counters that count down.
        const NEGATIVE_STEPS = 1 << 14;
        /// Pointers that advance, as the counter or beside it.
        const POINTER_INDUCTIONS = 1 << 15;
        /// Integer inductions used as data, and float ones under [`Self::FLOATS`].
        const INDUCTIONS = 1 << 16;
        /// Constant trip counts.
        const CONSTANT_TRIP_COUNTS = 1 << 17;
        /// The exit test in the header, before the body.
        const HEADER_EXITS = 1 << 18;
        /// Further exits that are countable, as bounds checks are.
        const COUNTABLE_EXITS = 1 << 19;
        /// Pointers without `noalias`, and arrays that several statements write.
        const ALIASING = 1 << 20;
        /// Dependences through memory that the order of the statements already respects.
        const FORWARD_DEPENDENCES = 1 << 21;
        /// Dependences through memory against the order of the statements, on a cycle or not.
        const BACKWARD_DEPENDENCES = 1 << 22;
        /// Accesses of different sizes to one array.
        const MIXED_ACCESSES = 1 << 23;
        /// Arrays walked from the end.
        const REVERSED = 1 << 24;
        /// Strides from 2 to 8, in groups and with gaps; channel swaps and complex products.
        const STRIDES = 1 << 25;
        /// Strides known only at run time.
        const RUNTIME_STRIDES = 1 << 26;
        /// Loads at an index computed from data.
        const GATHERS = 1 << 27;
        /// Loads at `i & 3` and at `i >> 2`.
        const PERIODIC = 1 << 28;
        /// Loads from an invariant address.
        const INVARIANT_LOADS = 1 << 29;
        /// Stores that may hit one address twice: scatters, histograms, and the irregular addresses above.
        const CONFLICTING_STORES = 1 << 30;
        /// Bounds and base pointers that every iteration loads again.
        const RELOADS = 1 << 31;
        /// Selects and phis of pointers.
        const FORKED_POINTERS = 1 << 32;
        /// Globals and `dereferenceable` arguments.
        const KNOWN_OBJECTS = 1 << 33;
        /// Branches, nested or not, around arithmetic, loads and stores.
        const BRANCHES = 1 << 34;
        /// `switch`, with shared targets.
        const SWITCHES = 1 << 35;
        /// Reductions, plain or conditional, with one link or several; capped sums.
        const REDUCTIONS = 1 << 36;
        /// Byte sums, counts, absolute differences, widening dot products and packed flags.
        const WIDENING_REDUCTIONS = 1 << 37;
        /// Reductions whose running value is used, in a register or through memory; keep-last; running extremes.
        const SCANS = 1 << 38;
        /// `x = a * x + b`.
        const LINEAR_RECURRENCES = 1 << 39;
        /// Sums of running sums, to depth three.
        const SUMS_OF_SUMS = 1 << 40;
        /// Argmin, argmax, find-last, and float extremes by compare and select.
        const SELECTIONS = 1 << 41;
        /// Exits that depend on data.
        const SEARCHES = 1 << 42;
        /// Conditional inductions, with compressing stores and expanding loads; partitions.
        const FILTERS = 1 << 43;
        /// Inner loops, with accumulators, recurrences and sums in memory, that walk rows, columns and windows.
        const NESTS = 1 << 44;
        /// Code that resembles another enabled family and that a careless matcher would take for it.
        const NEAR_MISSES = 1 << 45;
        /// `freeze`.
        const FREEZE = 1 << 46;
        /// In [`functions`](super::functions) only: loops, with several entering edges, latches and exits.
        const IRREGULAR_LOOPS = 1 << 47;
        /// In [`functions`](super::functions) only: splats, extends and high halves used in another block.
        const VECTORS = 1 << 48;
        /// With [`Self::NESTS`]: a third level.
        const DEEP_NESTS = 1 << 49;
        /// With [`Self::NESTS`]: inner loops that start or end at the outer counter.
        const TRIANGLES = 1 << 50;
        /// With [`Self::NESTS`]: inner loops whose trip counts and exits depend on data.
        const DIVERGENT_LOOPS = 1 << 51;
        /// With [`Self::NESTS`]: matrix products, in each loop order and several semirings.
        const PRODUCTS = 1 << 52;
        /// With [`Self::NESTS`]: dependences between outer iterations, by offsets and by rows that overlap.
        const NEST_DEPENDENCES = 1 << 53;
        /// A row that is written beside one that may be the same, or beside a load or a sum at one of its elements.
        const SHARED_ROWS = 1 << 54;
        /// Like statements, as unrolling leaves them: passes over the rows and columns of a block, and sums of like terms.
        const LIKE_STATEMENTS = 1 << 55;
        /// With [`Self::CONSTANT_TRIP_COUNTS`]: constant tables of indices, and short rows of constant length.
        const SMALL_BLOCKS = 1 << 56;
        /// Linear recurrences of several phis, and sums that are clamped or saturate.
        const COMPOSED_MAPS = 1 << 57;
        /// A state that changes only when it loses a comparison, and a guarded block that no vector can run.
        const RARE_PATHS = 1 << 58;
        /// The pairs of `llvm.*.with.overflow`, and with [`Self::FLOATS`] calls that have vector variants.
        const CALLS = 1 << 59;
        /// With [`Self::FLOATS`]: `half` and `bfloat`.
        const SHORT_FLOATS = 1 << 60;
        /// Constant tables that data indexes, and with [`Self::CONFLICTING_STORES`] histograms of few bins or many.
        const TABLES = 1 << 61;
        /// Clamped and wrapped indices, conditions on the counter, mirrored rows, Rust's inclusive ranges and float counters.
        const RANGES = 1 << 62;
    }
}

impl Features {
    /// The switches under which every loop is countable, has no serial cycle and needs no alias check.
    pub const LEGAL: Features = Features::all()
        .difference(Features::CYCLES)
        .difference(Features::WRAPPING)
        .difference(Features::ALIASING)
        .difference(Features::BACKWARD_DEPENDENCES)
        .difference(Features::MIXED_ACCESSES)
        .difference(Features::CONFLICTING_STORES)
        .difference(Features::RELOADS)
        .difference(Features::SEARCHES)
        .difference(Features::NESTS)
        .difference(Features::DEEP_NESTS)
        .difference(Features::TRIANGLES)
        .difference(Features::DIVERGENT_LOOPS)
        .difference(Features::PRODUCTS)
        .difference(Features::NEST_DEPENDENCES)
        .difference(Features::SHARED_ROWS)
        .difference(Features::LIKE_STATEMENTS)
        .difference(Features::SMALL_BLOCKS)
        .difference(Features::COMPOSED_MAPS)
        .difference(Features::RARE_PATHS)
        .difference(Features::CALLS)
        .difference(Features::SHORT_FLOATS)
        .difference(Features::TABLES)
        .difference(Features::RANGES)
        .difference(Features::NEAR_MISSES);
}

/// What a choice that is always open needs.
pub(super) const ALWAYS: Features = Features::empty();

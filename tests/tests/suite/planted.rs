//! Classic mistakes of vectorizers, planted by text edits in correct vector code. The checker must pass the
//! code as it stands, and catch each mistake for the right reason.

use lanefold::check::{Checker, Doubt, Verdict};
use lanefold::ir::Module;

/// A loop over `%in` and `%out` that carries one value, and the same loop at four lanes.
#[derive(Clone, Copy)]
struct Kernel {
    /// The type of the elements, of the carried value and of the result.
    ty: &'static str,
    /// The attributes of both pointers.
    pointers: &'static str,
    /// Computes `%next` from `%carry`, `%from` and `%to`.
    scalar: &'static str,
    /// Computes `%safe` and the vector `%init`, given `%splat` of `%start`.
    before: &'static str,
    /// Computes the vector `%next` from the vector `%carry`, `%from` and `%to`. It may end in another block.
    vector: &'static str,
    /// Computes the scalar `%resume`.
    after: &'static str,
}

const PLAIN: Kernel = Kernel {
    ty: "i32",
    pointers: "noalias",
    scalar: "",
    before: "%safe = or i1 true, true
             %init = freeze VEC %splat",
    vector: "",
    after: "%resume = extractelement VEC %next, i64 3",
};

const DECLARATIONS: &str = "
declare i32 @llvm.vector.reduce.add.v4i32(<4 x i32>)
declare i32 @llvm.vector.reduce.smax.v4i32(<4 x i32>)
declare i32 @llvm.vector.reduce.umax.v4i32(<4 x i32>)
declare float @llvm.vector.reduce.fadd.v4f32(float, <4 x float>)
declare <4 x float> @llvm.maxnum.v4f32(<4 x float>, <4 x float>)
declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, i32, <4 x i1>, <4 x i32>)
declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, i32, <4 x i1>)";

impl Kernel {
    fn spell(&self, text: &str) -> String {
        text.replace("VEC", "<4 x TY>").replace("TY", self.ty)
    }

    fn scalar_function(&self) -> String {
        let Kernel { pointers, scalar, .. } = self;
        format!(
            "define TY @old(ptr {pointers} %out, ptr {pointers} %in, TY %start, i64 %n) {{
             entry:
               br label %loop
             loop:
               %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
               %carry = phi TY [ %start, %entry ], [ %next, %latch ]
               %more = icmp ult i64 %i, %n
               br i1 %more, label %body, label %exit
             body:
               %from = getelementptr inbounds TY, ptr %in, i64 %i
               %to = getelementptr inbounds TY, ptr %out, i64 %i
               {scalar}
               br label %latch
             latch:
               %i.next = add nuw i64 %i, 1
               br label %loop
             exit:
               ret TY %carry
             }}"
        )
    }

    /// The vector loop, which leaves what remains to the scalar function.
    fn vector_function(&self) -> String {
        let Kernel { pointers, before, vector, after, .. } = self;
        format!(
            "define TY @new(ptr {pointers} %out, ptr {pointers} %in, TY %start, i64 %n) {{
             entry:
               %n.vec = and i64 %n, -4
               %lane0 = insertelement VEC poison, TY %start, i64 0
               %splat = shufflevector VEC %lane0, VEC poison, <4 x i32> zeroinitializer
               {before}
               %long = icmp uge i64 %n, 4
               %go = and i1 %long, %safe
               br i1 %go, label %loop, label %tail
             loop:
               %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
               %carry = phi VEC [ %init, %entry ], [ %next, %latch ]
               %from = getelementptr TY, ptr %in, i64 %i
               %to = getelementptr TY, ptr %out, i64 %i
               {vector}
               br label %latch
             latch:
               %i.next = add nuw i64 %i, 4
               %more = icmp ult i64 %i.next, %n.vec
               br i1 %more, label %loop, label %middle
             middle:
               {after}
               br label %tail
             tail:
               %done = phi i64 [ 0, %entry ], [ %n.vec, %middle ]
               %so.far = phi TY [ %start, %entry ], [ %resume, %middle ]
               %out.rest = getelementptr TY, ptr %out, i64 %done
               %in.rest = getelementptr TY, ptr %in, i64 %done
               %n.rest = sub i64 %n, %done
               %result = call TY @old(ptr %out.rest, ptr %in.rest, TY %so.far, i64 %n.rest)
               ret TY %result
             }}"
        )
    }

    /// Checks the vector function, with each `right` in it replaced by `wrong`.
    fn check(&self, checker: Checker, right: &str, wrong: &str) -> Verdict {
        let vector = self.vector_function();
        assert!(vector.contains(right), "nowhere to plant at `{right}`");
        let text = [&self.scalar_function(), &vector.replace(right, wrong), DECLARATIONS].join("\n");
        let module = Module::parse(self.spell(&text)).unwrap_or_else(|error| panic!("{error}"));
        let [old, new] = [b"old", b"new"].map(|name| module.find_function(name).unwrap());
        checker.check(&module, old, &module, new)
    }

    #[track_caller]
    fn catches(&self, right: &str, wrong: &str, symptom: &str) {
        for seed in 0..2 {
            let checker = Checker::new().seed(seed);
            let verdict = self.check(checker, right, right);
            assert!(verdict.is_pass(), "the correct code: {verdict}");
            let verdict = self.check(checker, right, wrong);
            let is_caught =
                matches!(&verdict, Verdict::Differs(found) if found.mismatch.to_string().contains(symptom));
            assert!(is_caught, "with seed {seed}, expected `{symptom}`: {verdict}");
        }
    }
}

/// `out[i] = in[i] - previous`.
const DELTA: Kernel = Kernel {
    scalar: "%next = load i32, ptr %from, align 4
             %delta = sub i32 %next, %carry
             store i32 %delta, ptr %to, align 4",
    vector: "%next = load VEC, ptr %from, align 4
             %previous = shufflevector VEC %carry, VEC %next, <4 x i32> <i32 3, i32 4, i32 5, i32 6>
             %delta = sub VEC %next, %previous
             store VEC %delta, ptr %to, align 4",
    ..PLAIN
};

const OVERLAPPING_DELTA: Kernel = Kernel {
    pointers: "",
    before: "%out.address = ptrtoint ptr %out to i64
             %in.address = ptrtoint ptr %in to i64
             %gap = sub i64 %out.address, %in.address
             %safe = icmp uge i64 %gap, 16
             %init = freeze VEC %splat",
    ..DELTA
};

const SUM: Kernel = Kernel {
    scalar: "%x = load i32, ptr %from, align 4
             %next = add nsw i32 %carry, %x",
    before: "%safe = or i1 true, true
             %init = insertelement VEC zeroinitializer, i32 %start, i64 0",
    vector: "%x = load VEC, ptr %from, align 4
             %next = add VEC %carry, %x",
    after: "%resume = call i32 @llvm.vector.reduce.add.v4i32(VEC %next)",
    ..PLAIN
};

const MAXIMUM: Kernel = Kernel {
    scalar: "%x = load i32, ptr %from, align 4
             %above = icmp sgt i32 %x, %carry
             %next = select i1 %above, i32 %x, i32 %carry",
    vector: "%x = load VEC, ptr %from, align 4
             %above = icmp sgt VEC %x, %carry
             %next = select <4 x i1> %above, VEC %x, VEC %carry",
    after: "%resume = call i32 @llvm.vector.reduce.smax.v4i32(VEC %next)",
    ..PLAIN
};

/// `if (in[i] != 0) out[i] = out[i] / in[i]`, unsigned.
const GUARDED: Kernel = Kernel {
    scalar: "  %next = freeze i32 %carry
               %x = load i32, ptr %from, align 4
               %wanted = icmp ne i32 %x, 0
               br i1 %wanted, label %then, label %latch
             then:
               %y = load i32, ptr %to, align 4
               %ratio = udiv i32 %y, %x
               store i32 %ratio, ptr %to, align 4",
    vector: "%next = freeze VEC %carry
             %x = load VEC, ptr %from, align 4
             %wanted = icmp ne VEC %x, zeroinitializer
             %y = call VEC @llvm.masked.load.v4i32.p0(ptr %to, i32 4, <4 x i1> %wanted, VEC poison)
             %divisor = select <4 x i1> %wanted, VEC %x, VEC <i32 1, i32 1, i32 1, i32 1>
             %ratio = udiv VEC %y, %divisor
             call void @llvm.masked.store.v4i32.p0(VEC %ratio, ptr %to, i32 4, <4 x i1> %wanted)",
    ..PLAIN
};

/// `if (out[i] < 0) out[i] = 0`.
const CLAMP: Kernel = Kernel {
    scalar: "  %next = load i32, ptr %to, align 4
               %below = icmp slt i32 %next, 0
               br i1 %below, label %then, label %latch
             then:
               store i32 0, ptr %to, align 4",
    vector: "%next = load VEC, ptr %to, align 4
             %below = icmp slt VEC %next, zeroinitializer
             %clamped = select <4 x i1> %below, VEC zeroinitializer, VEC %next
             call void @llvm.masked.store.v4i32.p0(VEC %clamped, ptr %to, i32 4, <4 x i1> %below)",
    ..PLAIN
};

const STRICT_SUM: Kernel = Kernel {
    ty: "float",
    scalar: "%x = load float, ptr %from, align 4
             %next = fadd float %carry, %x",
    vector: "%x = load VEC, ptr %from, align 4
             %before = extractelement VEC %carry, i64 3
             %sum = call float @llvm.vector.reduce.fadd.v4f32(float %before, VEC %x)
             %next = insertelement VEC poison, float %sum, i64 3",
    ..PLAIN
};

const RELAXED_SUM: Kernel = Kernel {
    ty: "float",
    scalar: "%x = load float, ptr %from, align 4
             %tenth = fdiv float %x, 10.0
             %next = fadd reassoc float %carry, %tenth",
    before: "%safe = or i1 true, true
             %init = insertelement VEC <float -0.0, float -0.0, float -0.0, float -0.0>, float %start, i64 0",
    vector: "%x = load VEC, ptr %from, align 4
             %tenth = fdiv VEC %x, <float 10.0, float 10.0, float 10.0, float 10.0>
             %next = fadd reassoc VEC %carry, %tenth",
    after: "%resume = call reassoc float @llvm.vector.reduce.fadd.v4f32(float -0.0, VEC %next)",
    ..PLAIN
};

/// `out[i] = start > in[i] ? start : in[i]`.
const FLOOR: Kernel = Kernel {
    ty: "float",
    scalar: "%x = load float, ptr %from, align 4
             %low = fcmp ogt float %start, %x
             %y = select i1 %low, float %start, float %x
             store float %y, ptr %to, align 4
             %next = freeze float %carry",
    vector: "%x = load VEC, ptr %from, align 4
             %low = fcmp ogt VEC %splat, %x
             %y = select <4 x i1> %low, VEC %splat, VEC %x
             store VEC %y, ptr %to, align 4
             %next = freeze VEC %carry",
    ..PLAIN
};

/// Stops at the first element that equals `%start`. The vector loop reads ahead, but never into a new page.
const SEARCH: Kernel = Kernel {
    scalar: "  %next = freeze i32 %carry
               %x = load i32, ptr %from, align 4
               %found = icmp eq i32 %x, %start
               br i1 %found, label %stop, label %on
             stop:
               ret i32 0
             on:",
    before: "%address = ptrtoint ptr %in to i64
             %excess = and i64 %address, 15
             %safe = icmp eq i64 %excess, 0
             %init = freeze VEC %splat",
    vector: r#"  %hidden = call ptr asm "", "=r,0"(ptr %from)
                 %ahead = load volatile VEC, ptr %hidden, align 4
                 %next = freeze VEC %carry
                 %x = freeze VEC %ahead
                 %found = icmp eq VEC %x, %splat
                 %bits = bitcast <4 x i1> %found to i4
                 %any = icmp ne i4 %bits, 0
                 br i1 %any, label %stop, label %on
               stop:
                 ret i32 0
               on:"#,
    ..PLAIN
};

/// One test for each mistake: the kernel, the right text, the wrong text, and what the checker must say.
macro_rules! mistakes {
    ($($name:ident: $kernel:ident, $right:literal => $wrong:literal, $symptom:literal;)*) => {$(
        #[test]
        fn $name() {
            $kernel.catches($right, $wrong, $symptom);
        }
    )*};
}

mistakes! {
    wrong_splice_lane: DELTA, "<i32 3, i32 4," => "<i32 2, i32 4,", "%out[4] is";
    last_but_one_lane_for_last: DELTA, "%next, i64 3" => "%next, i64 2", "and should be";
    start_in_the_wrong_lane: DELTA, "[ %init," => "[ %lane0,", "%out[0] is poison";
    remainder_dropped: DELTA, "sub i64 %n, %done" => "select i1 %go, i64 0, i64 %n", "and should be";
    read_past_the_end: DELTA, "icmp ult i64 %i.next" => "icmp ule i64 %i.next", "outside its object";
    no_minimum_trip_count: DELTA, "uge i64 %n, 4" => "uge i64 %n, 1", "outside its object";
    endless_loop: DELTA, "add nuw i64 %i, 4" => "add nuw i64 %i, 0", "out of fuel";
    alignment_of_the_vector: DELTA, "%from, align 4" => "%from, align 16", "false alignment";
    alias_check_dropped: OVERLAPPING_DELTA, "%long, %safe" => "%long, true", "and should be";
    alias_check_a_lane_short: OVERLAPPING_DELTA, "%gap, 16" => "%gap, 12", "and should be";
    alias_check_backwards: OVERLAPPING_DELTA,
        "%out.address, %in.address" => "%in.address, %out.address", "and should be";
    noalias_invented: OVERLAPPING_DELTA, "@new(ptr " => "@new(ptr noalias", "noalias";
    nsw_kept_on_a_reassociated_sum: SUM, "add VEC" => "add nsw VEC", "the result is poison";
    start_in_every_lane: SUM, "VEC zeroinitializer" => "VEC %splat", "the result is";
    unsigned_for_signed_maximum: MAXIMUM, "reduce.smax" => "reduce.umax", "the result is";
    division_without_its_guard: GUARDED, "%y, %divisor" => "%y, %x", "division by zero";
    load_without_its_mask: GUARDED,
        "<4 x i1> %wanted, VEC poison" => "<4 x i1> <i1 1, i1 1, i1 1, i1 1>, VEC poison", "outside its object";
    unchanged_value_stored_back: CLAMP,
        "i32 4, <4 x i1> %below" => "i32 4, <4 x i1> <i1 1, i1 1, i1 1, i1 1>", "does not write";
    strict_sum_reassociated: STRICT_SUM, "call float @llvm" => "call reassoc float @llvm", "the result is";
    positive_zero_as_the_identity: RELAXED_SUM, "(float -0.0," => "(float 0.0,", "0.0, and should be -0.0";
    error_beyond_rounding: RELAXED_SUM, "(float -0.0," => "(float 0.0009765625,", "the result is";
    maxnum_for_compare_and_select: FLOOR,
        "select <4 x i1> %low, VEC %splat, VEC %x" => "call VEC @llvm.maxnum.v4f32(VEC %splat, VEC %x)", "should be";
    read_ahead_across_a_page: SEARCH, "%address, 15" => "%address, 3", "may not be mapped";
    read_ahead_in_plain_sight: SEARCH, "ptr %hidden" => "ptr %from", "outside its object";
    read_ahead_without_freeze: SEARCH, "icmp eq VEC %x" => "icmp eq VEC %ahead", "branch on poison";
}

#[test]
fn a_vector_loop_that_never_runs_is_no_pass() {
    let verdict = DELTA.check(Checker::new(), "%long, %safe", "%long, false");
    assert!(matches!(verdict, Verdict::Inconclusive(Doubt::LoopNotEntered { .. })), "{verdict}");
}

#[test]
fn the_user_may_grant_reassociation() {
    let verdict =
        STRICT_SUM.check(Checker::new().reassociate(true), "call float @llvm", "call reassoc float @llvm");
    assert!(verdict.is_pass(), "{verdict}");
}

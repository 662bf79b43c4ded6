; Instructions and types that are only carried through, spelled as the printer spells them.
source_filename = "carried.cpp"
module asm "nop ; }"

$unwinds = comdat any

@type = external constant ptr
@other = alias i32, ptr @counter
@counter = weak thread_local(initialexec) global i32 0, section "data", align 4
@labels = constant [1 x ptr] [ptr blockaddress(@jumps, %2)]

define linkonce_odr { i32, i1 } @unwinds(ptr %f, fp128 %h, ptr addrspace(1) %far, ...) comdat personality ptr @personality {
entry:
  %pair = cmpxchg weak ptr @counter, i32 0, i32 1 syncscope("agent") acq_rel monotonic, align 4
  %old = atomicrmw volatile add ptr @counter, i32 1 seq_cst, align 4
  fence release
  %seen = load atomic i32, ptr @counter acquire, align 4
  %wide = zext i32 %seen to i256
  %twice = fadd fast fp128 %h, 0xL00000000000000003FFF000000000000
  store fp128 %twice, ptr addrspace(1) %far, align 2
  %lanes = insertelement <vscale x 2 x i32> poison, i32 %old, i64 0
  %mask = icmp eq <vscale x 2 x i32> %lanes, zeroinitializer
  %any = call i1 @llvm.vector.reduce.or.nxv2i1(<vscale x 2 x i1> %mask)
  %arg = va_arg ptr %f, i64
  call void asm sideeffect "nop", "r"(i64 ptrtoint (ptr @type to i64))
  %got = invoke fastcc noundef i32 (i32, ...) %f(i32 signext %old, double 2.500000e-01) [ "deopt"(i32 %seen) ]
          to label %fine unwind label %caught

fine:
  %new = insertvalue { i32, i1 } %pair, i32 %got, 0
  %either = select i1 %any, { i32, i1 } %new, { i32, i1 } { i32 1, i1 true }
  ret { i32, i1 } %either

caught:
  %thrown = landingpad { ptr, i32 }
          cleanup
          catch ptr @type
          filter [0 x ptr] zeroinitializer
  %selector = extractvalue { ptr, i32 } %thrown, 1
  resume { ptr, i32 } %thrown
}

define void @funclets() personality ptr @personality {
entry:
  invoke void @jumps(ptr null) to label %done unwind label %dispatch

dispatch:
  %switch = catchswitch within none [label %handler] unwind label %clean

handler:
  %pad = catchpad within %switch [ptr @type, i32 0]
  catchret from %pad to label %done

clean:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind to caller

done:
  ret void
}

define void @jumps(ptr %0) {
  indirectbr ptr %0, [label %2]

2:
  callbr void asm "", "!i"() to label %3 [label %2]

3:
  ret void
}

declare i32 @personality(...)

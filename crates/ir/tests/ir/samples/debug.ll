; Debug records, spelled as the printer spells them.
define i32 @twice(i32 %x) !dbg !3 {
entry:
  %sum = add i32 %x, %x, !dbg !6
    #dbg_value(i32 %sum, !5, !DIExpression(), !6)
  %unused = mul i32 %x, 3
    #dbg_value(!DIArgList(i32 %unused, i32 7), !5, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !6)
  ret i32 %sum
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "caf\C3\A9 (1).c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "twice", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "y", scope: !3)
!6 = !DILocation(line: 2, column: 13, scope: !3)

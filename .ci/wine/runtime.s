# The symbols of Microsoft's C runtime that Rust's code refers to, and MinGW's lacks.
.text
.globl __chkstk
__chkstk: jmp ___chkstk_ms
.data
.globl _fltused, "??_7type_info@@6B@"
_fltused: .long 0
"??_7type_info@@6B@": .quad 0

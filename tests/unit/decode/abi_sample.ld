/* One flat image, placed where the simulated memory starts. */
SECTIONS {
  . = 0x10000;
  .image : { *(.start) *(.rodata* .srodata* .data* .sdata*) }
  /DISCARD/ : { *(.ARM.*) }
}

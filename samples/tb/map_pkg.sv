// The address map, as the bench expects it. Addresses count words.
package map_pkg;
  localparam int SRC = 0, DST = 1, LEN = 2, DELAY = 3, SCRATCH = 4, PAD = 5, START = 6;
  localparam int RAM = 'h400;

  function automatic string register_name(input int addr);
    case (addr)
      SRC: return "SRC";
      DST: return "DST";
      LEN: return "LEN";
      DELAY: return "DELAY";
      SCRATCH: return "SCRATCH";
      PAD: return "PAD";
      default: return "START";
    endcase
  endfunction

  function automatic logic [31:0] register_bits(input int addr);
    case (addr)
      SRC, DST: return 'h3ff;
      LEN: return 'hff;
      DELAY: return 'h3f;
      default: return '1;
    endcase
  endfunction
endpackage

// Creating an object or a process advances its creator's random state. restore() undoes that back to hold().
class dvlens_random_guard;
  local static int depth;

  static function void hold();
    if (depth == 0) keep(0);
    depth++;
  endfunction

  static function void restore();
    depth--;
    if (depth == 0) keep(1);
  endfunction

`ifdef VERILATOR
  // There, code outside a process shares one generator, and asking for process::self() can itself draw on it.
  local static function void keep(bit is_restoring);
    $c("{ static VlProcess* owner; static VlRNG own{0}, shared{0}; if (", is_restoring, ") {",
       "VlProcess::currentp(owner); VlProcess::currentRng() = own; VlRNG::vl_thread_rng() = shared; } else {",
       "owner = VlProcess::currentp(); own = VlProcess::currentRng(); shared = VlRNG::vl_thread_rng(); } }");
  endfunction
`else
  local static string state;

  local static function void keep(bit is_restoring);
    process owner = process::self();
    if (owner == null) return;
    if (is_restoring) owner.set_randstate(state);
    else state = owner.get_randstate();
  endfunction
`endif
endclass

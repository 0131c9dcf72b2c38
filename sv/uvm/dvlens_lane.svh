// What one sequencer is doing.
class dvlens_lane;
  uvm_sequencer_base sequencer;
  // The last item that it granted, and when. It is busy until the driver is done with that.
  uvm_sequence_item item;
  real granted_ns;
  bit is_busy;
  // A higher number is a more recent start of an item or a sequence.
  longint turn;
  // The sequences, oldest first. Those that have ended stay until the next one starts.
  local uvm_sequence_base sequences[$];
  local real finished_busy_ns;

  function new(uvm_sequencer_base sequencer);
    this.sequencer = sequencer;
  endfunction

  static function bit is_running(uvm_sequence_base seq);
    return seq != null && !(seq.get_sequence_state() inside {UVM_CREATED, UVM_STOPPED, UVM_FINISHED});
  endfunction

  function void start_sequence(uvm_sequence_base seq);
    for (int i = sequences.size() - 1; i >= 0; i--)
      if (sequences[i] == seq || !is_running(sequences[i])) sequences.delete(i);
    sequences.push_back(seq);
  endfunction

  function void start_item(uvm_sequence_item granted);
    end_item();
    item = granted;
    granted_ns = dvlens_now_ns();
    is_busy = 1;
  endfunction

  function void end_item();
    finished_busy_ns = busy_ns();
    is_busy = 0;
  endfunction

  // Forgets sequences that were killed with their phase, which older UVMs leave marked as running.
  function void clear();
    end_item();
    item = null;
    sequences.delete();
  endfunction

  function real busy_ns();
    return finished_busy_ns + (is_busy ? dvlens_now_ns() - granted_ns : 0.0);
  endfunction

  // The innermost active sequence: the sender of the current item, or else the newest, or else an ancestor of the last.
  function uvm_sequence_base running();
    uvm_sequence_base seq = sender();
    if (is_busy && is_running(seq)) return seq;
    for (int i = sequences.size() - 1; i >= 0; i--) if (is_running(sequences[i])) return sequences[i];
    if (sequences.size() > 0) seq = sequences[$];
    while (seq != null && !is_running(seq)) seq = seq.get_parent_sequence();
    return seq;
  endfunction

  // The sequence whose reports have this context. It may be the ancestor of one that runs here.
  function uvm_sequence_base find(string path);
    uvm_sequence_base known[$] = sequences;
    known.push_front(sender());
    for (int i = known.size() - 1; i >= 0; i--) begin
      for (uvm_sequence_base seq = known[i]; seq != null; seq = seq.get_parent_sequence())
        if (seq.get_sequence_path() == path) return seq;
    end
    return null;
  endfunction

  local function uvm_sequence_base sender();
    if (item == null) return null;
    return item.get_parent_sequence();
  endfunction
endclass

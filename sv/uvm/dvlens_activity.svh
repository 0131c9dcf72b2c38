// Sees every sequence and item start, through the events that a sequencer triggers when it records a transaction.
class dvlens_activity extends uvm_event_callback #(uvm_object);
  static dvlens_lane lanes[$];
  // This count rises with every report, item and hop.
  static longint signs_of_life;
  static real last_progress_ns;

  local static dvlens_activity listener;
  local static dvlens_lane lane_by_id[int];
  // An item's kind may be noted twice, by its type and by the testbench, in either order.
  local static uvm_object noted;
  local static bit was_noted_by_type;

  function new();
    super.new("dvlens_activity");
  endfunction

`ifdef UVM_VERSION
  static function void listen();
    if (listener != null) return;
    listener = new;
    uvm_callbacks#(uvm_event #(uvm_object), uvm_event_callback #(uvm_object))::add(null, listener);
  endfunction
`else
  // UVM 1.2 takes callbacks event by event, so this is called again and again until each sequencer has made its own.
  static function void listen();
    if (listener == null) listener = new;
    dvlens_sequencer_events::subscribe(listener);
  endfunction
`endif

  static function void progress();
    signs_of_life++;
    last_progress_ns = dvlens_now_ns();
  endfunction

  static function dvlens_lane lane_of(uvm_sequencer_base sequencer);
    int id = sequencer.get_inst_id();
    if (!lane_by_id.exists(id)) begin
      dvlens_lane lane = new(sequencer);
      lane_by_id[id] = lane;
      lanes.push_back(lane);
    end
    return lane_by_id[id];
  endfunction

  // The kind that the testbench gives an item replaces its type name.
  static function void name_kind(uvm_object item, string kind);
    bit is_second = item == noted && was_noted_by_type;
    if (is_second) void'(dvlens_kinds.pop_back());
    dvlens_note_kind(kind);
    noted = is_second ? null : item;
    was_noted_by_type = 0;
  endfunction

  virtual function void post_trigger(uvm_event #(uvm_object) e, uvm_object data);
    uvm_sequence_item started;
    string name = e.get_name();
    if (name == "end_tr") end_items();
    else if (name == "begin_tr" && data != null && $cast(started, data)) start(started);
  endfunction

  // The event does not say which item has ended.
  local function void end_items();
    foreach (lanes[i]) begin
      if (lanes[i].is_busy && !lanes[i].item.is_active()) lanes[i].end_item();
    end
    progress();
  endfunction

  local function void start(uvm_sequence_item started);
    uvm_sequence_base seq;
    dvlens_lane lane;
    if (started.get_sequencer() == null) return;
    dvlens_random_guard::hold();
    lane = lane_of(started.get_sequencer());
    dvlens_random_guard::restore();
    progress();
    lane.turn = signs_of_life;
    if ($cast(seq, started)) begin
      lane.start_sequence(seq);
    end else if (!lane.is_busy || lane.item != started) begin
      // A driver may record the item that it holds once more.
      lane.start_item(started);
      note_type(started);
    end
  endfunction

  local function void note_type(uvm_sequence_item item);
    bit is_second = noted == item && !was_noted_by_type;
    if (!is_second) dvlens_note_kind(item.get_type_name());
    noted = is_second ? null : item;
    was_noted_by_type = 1;
  endfunction
endclass

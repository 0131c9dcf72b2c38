// Gives items an id that follows them from sequence to scoreboard, and writes a record at each hop. Items need no
// field for it. `from` is the component or sequence that calls, and an empty `text` stands for convert2string().
class dvlens_trace;
  typedef string ids_t[$];

  static bit is_on;

  // The ids on their way across the design's pins, oldest first.
  local static ids_t crossing[string];
  local static uvm_object last_from;
  local static string last_id;
  local static realtime last_time;

  // Starts a transaction. It is a child of `parent`, or else of the nearest sequence above it that has an id.
  static function void start(uvm_object from, uvm_object item, string kind = "", uvm_object parent = null);
    string fields = "";
    if (is_on) begin
      if (parent == null) parent = traced_ancestor(from, item);
      fields = dvlens_known_field("parent_txn_id", id_of(parent));
      dvlens_trace_ids::set(item, dvlens_trace_ids::make(parent));
    end
    if (kind != "") dvlens_activity::name_kind(item, kind);
    write(from, item, "START", "", fields);
  endfunction

  static function void hop(uvm_object from, uvm_object item, string id, string text = "");
    write(from, item, id, text, "");
  endfunction

  // A driver's hop. The id waits under `key`, such as a port's name or a tag, for the monitor that sees the item.
  static function void send(uvm_object from, uvm_object item, string key, string text = "");
    write(from, item, "DRIVE", text, "");
    if (is_on) crossing[key].push_back(last_id);
  endfunction

  // A monitor's hop. `item` takes the oldest id that was sent under `key`, or a new one if there is none.
  static function void receive(uvm_object from, uvm_object item, string key, string text = "");
    if (is_on) begin
      string id = "";
      if (crossing.exists(key)) begin
        id = crossing[key].pop_front();
        if (crossing[key].size() == 0) crossing.delete(key);
      end
      dvlens_trace_ids::set(item, id);
    end
    write(from, item, "OBSERVE", text, "");
  endfunction

  // Discards the ids that wait under `key`, as after a reset.
  static function void flush(string key);
    crossing.delete(key);
  endfunction

  // Passes the id on to a clone, a response or a translation.
  static function void pass_on(uvm_object item, uvm_object successor);
    if (is_on) dvlens_trace_ids::set(successor, id_of(item));
  endfunction

  // Records the last hop, which ends the transaction.
  static function void finish(uvm_object from, uvm_object item, string text = "");
    write(from, item, "FINISH", text, "");
  endfunction

  // Returns the item's id, or an empty string if it has none.
  static function string id_of(uvm_object item);
    return dvlens_trace_ids::of(item);
  endfunction

  // The transaction that `reporter` has just written a hop for, and so is presumably checking.
  static function string in_hand(uvm_object reporter);
    if (reporter != last_from || last_time != $realtime) return "";
    return last_id;
  endfunction

  local static function uvm_object traced_ancestor(uvm_object from, uvm_object item);
    uvm_sequence_base seq;
    if (!$cast(seq, from)) return null;
    while (seq != null && (seq == item || id_of(seq) == "")) seq = seq.get_parent_sequence();
    return seq;
  endfunction

  // The reporter's name, as UVM prints it.
  local static function string comp_of(uvm_object from);
    uvm_sequence_item seq;
    uvm_sequencer_base sequencer;
    if (!$cast(seq, from)) return from.get_full_name();
    sequencer = seq.get_sequencer();
    if (sequencer == null) return {"reporter@@", seq.get_sequence_path()};
    return {sequencer.get_full_name(), "@@", seq.get_sequence_path()};
  endfunction

  local static function void write(uvm_object from, uvm_object item, string id, string text, string fields);
    dvlens_activity::progress();
    if (!is_on) return;
    dvlens_random_guard::hold();
    last_id = id_of(item);
    if (last_id == "") begin
      last_id = dvlens_trace_ids::make();
      dvlens_trace_ids::set(item, last_id);
    end
    if (text == "") text = item.convert2string();
    last_from = from;
    last_time = $realtime;
    dvlens_hop(last_id, comp_of(from), id, text, fields);
    dvlens_random_guard::restore();
  endfunction
endclass

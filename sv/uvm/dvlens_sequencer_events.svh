// For UVM 1.2: reaches the events of each sequencer, which only a component may. It is never made.
virtual class dvlens_sequencer_events extends uvm_component;
  // The sequencers that have yet to make each event. Making it for them would change their sequences' random state.
  local static uvm_component not_begun[$], not_ended[$];

  function new(string name, uvm_component parent);
    super.new(name, parent);
  endfunction

  static function void find_sequencers(uvm_component under);
    uvm_component children[$];
    uvm_sequencer_base sequencer;
    if ($cast(sequencer, under)) begin
      not_begun.push_back(under);
      not_ended.push_back(under);
    end
    under.get_children(children);
    foreach (children[i]) find_sequencers(children[i]);
  endfunction

  static function void subscribe(uvm_event_callback #(uvm_object) listener);
    for (int i = not_begun.size() - 1; i >= 0; i--) if (add(not_begun[i], "begin_tr", listener)) not_begun.delete(i);
    for (int i = not_ended.size() - 1; i >= 0; i--) if (add(not_ended[i], "end_tr", listener)) not_ended.delete(i);
  endfunction

  local static function bit add(uvm_component sequencer, string name, uvm_event_callback #(uvm_object) listener);
    uvm_event #(uvm_object) e;
    if (!sequencer.event_pool.exists(name)) return 0;
    e = sequencer.event_pool.get(name);
    e.add_callback(listener);
    // The last trigger was missed.
    listener.post_trigger(e, e.get_trigger_data());
    return 1;
  endfunction
endclass

// Further tests for the sample UVM testbench, so that one build serves every test of the library.
`timescale 1ns / 1ps

package scenarios_pkg;
  import uvm_pkg::*;
  import dvlens_pkg::*;
  import dvlens_uvm_pkg::*;
  import soc_tb_pkg::*;

  class forgiving_catcher extends uvm_report_catcher;
    virtual function action_e catch();
      if (get_id() == "EXPECTED") set_severity(UVM_INFO);
      return get_id() == "SWALLOWED" ? CAUGHT : THROW;
    endfunction
  endclass

  class own_server extends uvm_default_report_server;
    virtual function string compose_report_message(uvm_report_message report_message, string report_object_name = "");
      return {"own server: ", report_message.get_id(), ": ", report_message.get_message()};
    endfunction
  endclass

  class part extends uvm_component;
    function new(string name, uvm_component parent);
      super.new(name, parent);
    endfunction

    virtual function void pre_abort();
      if (get_name() == "inner") `uvm_info("LAST_WORDS", "before the abort", UVM_NONE)
    endfunction
  endclass

  // Carries out each +do=STEP,WORD,... in turn, in the phase that +in=PHASE names. It has no environment.
  class script_test extends uvm_test implements metrics_probe;
    `uvm_component_utils(script_test)

    part vip, inner;
    string steps[$];
    int level;

    function new(string name, uvm_component parent);
      uvm_cmdline_processor line;
      super.new(name, parent);
      line = uvm_cmdline_processor::get_inst();
      void'(line.get_arg_values("+do=", steps));
    endfunction

    virtual function string name();
      return "level";
    endfunction

    virtual function string sample_json();
      return $sformatf("%0d", level);
    endfunction

    virtual function string mtype();
      return "gauge";
    endfunction

    virtual function void build_phase(uvm_phase phase);
      vip   = new("pcie_vip[2]", this);
      inner = new("inner", vip);
      tb_metrics_collector::register_probe(this);
      if (is_in(phase)) foreach (steps[i]) act(steps[i]);
    endfunction

    virtual task run_phase(uvm_phase phase);
      play(phase);
    endtask

    virtual task reset_phase(uvm_phase phase);
      play(phase);
    endtask

    virtual task main_phase(uvm_phase phase);
      play(phase);
    endtask

    virtual function void check_phase(uvm_phase phase);
      if (is_in(phase)) foreach (steps[i]) act(steps[i]);
    endfunction

    function bit is_in(uvm_phase phase);
      string chosen;
      if (!$value$plusargs("in=%s", chosen)) chosen = "run";
      return phase.get_name() == chosen;
    endfunction

    task play(uvm_phase phase);
      real ns;
      if (!is_in(phase)) return;
      phase.raise_objection(this);
      foreach (steps[i]) begin
        if (steps[i] == "hang") wait (level < 0);
        else if ($sscanf(steps[i], "wait,%f", ns) == 1) #(ns);
        else act(steps[i]);
      end
      phase.drop_objection(this);
    endtask

    function void act(string step);
      string words[$] = '{""};
      for (int i = 0; i < step.len(); i++) begin
        if (step[i] == ",") words.push_back("");
        else words[words.size()-1] = {words[words.size()-1], step.substr(i, i)};
      end
      case (words[0])
        "info": inner.uvm_report_info(words[1], words[2], UVM_LOW);
        "warning": inner.uvm_report_warning(words[1], words[2]);
        "error": inner.uvm_report_error(words[1], words[2]);
        "fatal": inner.uvm_report_fatal(words[1], words[2]);
        "flood":
        for (int i = words[1].atoi(); i > 0; i--)
          `uvm_info("FLOOD", $sformatf("write of 0x%h to 0x%h, with %0d to go", i, ~i, i), UVM_LOW)
        "levels": say_every_level();
        "fields": attach_fields();
        "relay": relay(words[1].atoi());
        "describe": dvlens_describe_run(dvlens_text_field(words[1], words[2]));
        "level": level = words[1].atoi();
        "progress": dvlens_watchdog::progress();
        "system_fatal": $fatal(1, "the testbench gives up");
        "finish": $finish;
        "catcher", "own_catcher": add_catcher(words[0] == "catcher" ? null : inner);
        "server": begin
          own_server server = new;
          uvm_report_server::set_server(server);
        end
        "loud_subtree": vip.set_report_verbosity_level_hier(UVM_HIGH);
        "loud_component": vip.set_report_verbosity_level(UVM_FULL);
        "loud_id": inner.set_report_id_verbosity("OTHER", UVM_DEBUG);
        "action": inner.set_report_id_action(words[1], words[2].atoi());
        "own_file": inner.set_report_default_file($fopen(words[1], "w"));
        default: $fatal(1, "no step is named %s", words[0]);
      endcase
    endfunction

    function void add_catcher(uvm_component on);
      forgiving_catcher catcher = new;
      uvm_report_cb::add(on, catcher);
    endfunction

    function void say_every_level();
      uvm_component speakers[3] = '{this, vip, inner};
      foreach (speakers[i]) begin
        for (int level = UVM_NONE; level <= UVM_DEBUG; level += 100) begin
          speakers[i].uvm_report_info("LEVEL", $sformatf("at %0d", level), level);
          speakers[i].uvm_report_info("OTHER", $sformatf("at %0d", level), level);
        end
      end
    endfunction

    // Splits an item in two, loses one half in a reset, and answers the other after a crowd of strangers has passed.
    function void relay(int crowd);
      host_item whole = new, lost = new, half = new, seen = new, answer = new;
      dvlens_trace::start(this, whole);
      dvlens_trace::start(this, lost, "HALF", whole);
      dvlens_trace::start(this, half, "HALF", whole);
      dvlens_trace::send(vip, lost, "port");
      dvlens_trace::flush("port");
      dvlens_trace::send(vip, half, "port");
      dvlens_trace::receive(inner, seen, "port");
      repeat (crowd) begin
        host_item stranger = new;
        dvlens_trace::pass_on(seen, stranger);
      end
      dvlens_trace::pass_on(seen, answer);
      dvlens_trace::receive(inner, seen, "port", "sent by no one");
      dvlens_trace::hop(inner, answer, "ANSWER", {"the whole is '", dvlens_trace::id_of(whole), "'"});
    endfunction

    function void attach_fields();
      host_item item = host_item::type_id::create("item");
      int addr = 'h1f0, offset = -5;
      bit [71:0] wide = 72'hff_0000_0000_0000_0001;
      item.data = 7;
      `uvm_info_begin("FIELDS", "with fields", UVM_LOW)
        `uvm_message_add_int(addr, UVM_HEX)
        `uvm_message_add_int(offset, UVM_DEC)
        `uvm_message_add_int(wide, UVM_HEX)
        `uvm_message_add_tag("port", "a \"b\"")
        `uvm_message_add_tag("kind", "end")
        `uvm_message_add_tag("txn_id", "t7")
        `uvm_message_add_object(item)
      `uvm_info_end
    endfunction
  endclass

  // Reports an error between two of its items.
  class complaining_burst_seq extends burst_seq;
    `uvm_object_utils(complaining_burst_seq)

    function new(string name = "complaining_burst_seq");
      super.new(name);
    endfunction

    virtual task body();
      access(1, 'h400);
      `uvm_error("IN_SEQUENCE", "something is amiss")
      access(0, 'h400);
    endtask
  endclass

  // Uses nothing of the library.
  class bare_seq extends uvm_sequence #(host_item);
    `uvm_object_utils(bare_seq)

    function new(string name = "bare_seq");
      super.new(name);
    endfunction

    virtual task body();
      repeat (8) begin
        req = host_item::type_id::create("req");
        start_item(req);
        req.addr = 11'h400 + 11'($urandom_range(99));
        req.data = $urandom;
        req.write = 1;
        finish_item(req);
      end
    endtask
  endclass

  // Runs on no sequencer. With +after it complains itself, once its child has ended.
  class loose_vseq extends uvm_sequence;
    `uvm_object_utils(loose_vseq)

    uvm_sequencer_base host;

    function new(string name = "loose_vseq");
      super.new(name);
    endfunction

    virtual task body();
      bare_seq child = bare_seq::type_id::create("child");
      child.start(host, this);
      if ($test$plusargs("after")) `uvm_error("IN_VSEQ", "the child did badly")
    endtask
  endclass

  class complaining_test extends soc_mixed_test;
    `uvm_component_utils(complaining_test)

    function new(string name, uvm_component parent);
      super.new(name, parent);
      burst_seq::type_id::set_type_override(complaining_burst_seq::get_type());
    endfunction
  endclass

  // With +during the driver reports an error while the sequences run, and with +later once they have ended.
  class loose_test extends soc_mixed_test;
    `uvm_component_utils(loose_test)

    function new(string name, uvm_component parent);
      super.new(name, parent);
    endfunction

    virtual task run_phase(uvm_phase phase);
      loose_vseq loose = loose_vseq::type_id::create("loose");
      phase.raise_objection(this);
      loose.host = env.host.sequencer;
      fork
        loose.start(null);
        #95 if ($test$plusargs("during")) env.host.driver.uvm_report_error("IN_DRIVER", "a pin is stuck");
      join
      #20 if ($test$plusargs("later")) env.host.driver.uvm_report_error("IN_DRIVER", "a pin is stuck");
      phase.drop_objection(this);
    endtask
  endclass
endpackage

// With +dice, prints what code outside UVM draws.
module dice (
    input logic clk
);
  import scenarios_pkg::*;

  bit is_on;

  always @(posedge clk) if (is_on) $display("dice: %h", $urandom);

  initial begin
    is_on = $test$plusargs("dice");
    while (is_on) #333 $display("dice: %h from a process", $urandom);
  end
endmodule

bind tb dice dice (.clk);

// Models the registers, the RAM and the responder from what the monitors see. Every item's trace ends here.

`uvm_analysis_imp_decl(_access)
`uvm_analysis_imp_decl(_job)
`uvm_analysis_imp_decl(_reply)

covergroup access_group with function sample (bit write, bit [3:0] page);
  writes: coverpoint write;
  pages: coverpoint page;
endgroup

class soc_scoreboard extends uvm_scoreboard implements dvlens_dut_state;
  `uvm_component_utils(soc_scoreboard)

  uvm_analysis_imp_access #(host_item, soc_scoreboard) accesses;
  uvm_analysis_imp_job #(job_item, soc_scoreboard) jobs;
  uvm_analysis_imp_reply #(job_item, soc_scoreboard) replies;
  job_item pending[$];

  // Only what has been written is known.
  local logic [31:0] expected[int];
  local realtime taken_at[$];
  local int checked, refused;

  local access_group covered;
  local dvlens_throughput_probe throughput;
  local dvlens_latency_probe latency;
  local dvlens_depth_probe depth;
  local dvlens_coverage_probe #(access_group) coverage;

  function new(string name, uvm_component parent);
    super.new(name, parent);
    accesses = new("accesses", this);
    jobs = new("jobs", this);
    replies = new("replies", this);
    covered = new;
    throughput = new("throughput");
    latency = new("latency_ns");
    depth = new("queue_depth");
    coverage = new("coverage", covered);
    failure_stack_catcher::dut_state = this;
  endfunction

  virtual function string dut_fields();
    return {dvlens_number_field("pending", pending.size()), dvlens_number_field("refused", refused)};
  endfunction

  function void write_access(host_item access);
    int addr = int'(access.addr);
    complete(access);
    if (addr >= RAM) covered.sample(access.write, access.addr[9:6]);
    if (access.write) begin
      expected[addr] = access.data & register_bits(addr);
      if (addr == START) model_transfer();
    end else if (expected.exists(addr) && access.data !== expected[addr]) begin
      logic [31:0] got = access.data, want = expected[addr];
      if (addr >= RAM)
        `uvm_error("RAM_DATA", $sformatf("read of 'h%h returned 'h%h, expected 'h%h", 16'(addr), got, want))
      else `uvm_error("REG_MIRROR", $sformatf("register %s: mirror=0x%h dut=0x%h", register_name(addr), want, got))
    end
  endfunction

  function void write_job(job_item job);
    pending.push_back(job);
    taken_at.push_back($realtime);
    depth.set(pending.size());
  endfunction

  function void write_reply(job_item reply);
    job_item job;
    if (pending.size() == 0) begin
      `uvm_error("REPLY_EXTRA", {"no job is waiting for ", reply.convert2string()})
      return;
    end
    job = pending.pop_front();
    complete(job);
    depth.set(pending.size());
    latency.add($realtime - taken_at.pop_front());
    refused += int'(reply.spoiled);
    if (reply.tag != job.tag)
      `uvm_error("REPLY_ORDER", $sformatf("tag=%0d came back, but the oldest has tag=%0d", reply.tag, job.tag))
    else if (reply.spoiled != job.spoiled)
      `uvm_error("REPLY_PARITY", $sformatf("refused=%b for a job with spoiled=%b", reply.spoiled, job.spoiled))
    else if (reply.data != ~job.data)
      `uvm_error("REPLY_DATA", $sformatf("got 0x%h instead of 0x%h", reply.data, ~job.data))
  endfunction

  virtual function void check_phase(uvm_phase phase);
    if (pending.size() > 0) `uvm_error("REPLY_LOST", $sformatf("%0d jobs were never answered", pending.size()))
    `uvm_info("CHECKED", $sformatf("%0d transactions", checked), UVM_LOW)
  endfunction

  local function void complete(uvm_object item);
    dvlens_trace::finish(this, item);
    throughput.count();
    checked++;
  endfunction

  local function void model_transfer();
    for (int i = 0; i < int'(expected[LEN]); i++) begin
      int from = RAM + int'(expected[SRC]) + i, to = RAM + int'(expected[DST]) + i;
      if (expected.exists(from)) expected[to] = expected[from];
      else expected.delete(to);
    end
  endfunction
endclass

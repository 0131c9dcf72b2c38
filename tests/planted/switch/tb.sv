// Random packets through the switch, judged by several checkers that report as UVM does.
`timescale 1ns / 1ps

`define INFO(PATH, ID, TEXT) report("UVM_INFO", `__LINE__, PATH, ID, TEXT)
`define ERROR(PATH, ID, TEXT) report("UVM_ERROR", `__LINE__, PATH, ID, TEXT)

module tb;
  import switch_pkg::*;
  localparam int MaxPackets = 32, MaxBytes = 48, QuitCount = 5, IdleLimit = 150;

  logic clk = 0, rst_n = 0, in_valid = 0, in_ready, in_last = 0, csr_write = 0;
  logic [31:0] in_data = 0, csr_wdata = 0, csr_rdata;
  logic [3:0] in_keep = 0, in_dest = 0, out_valid, out_ready = 0;
  logic [7:0] in_id = 0, csr_addr = 0;
  logic [4*$bits(beat_t)-1:0] out_beats;

  packet_switch dut (.*);
  always #4 clk = !clk;

  wire [3:0] paused;
  for (genvar p = 0; p < 4; p++) assign paused[p] = dut.g_port[p].u_egress.paused;

  string test;
  int seed, infos, errors, fatals, idle;
  int packets = 14, longest = 40, gap_percent = 40, ready_percent = 75, dests = 16;
  bit beat_checks, fcs_checks;

  // The reference model. Packets are indexed by id.
  logic [31:0] route = RouteReset;
  logic [11:0] tag = 1;
  logic [8*MaxBytes-1:0] payload[MaxPackets];
  int size[MaxPackets], port_of[MaxPackets], dest_of[MaxPackets], sent_at[MaxPackets], octets[4];
  bit [MaxPackets-1:0] pending;

  // What each egress monitor has gathered of its current packet.
  logic [8*MaxBytes-1:0] seen[4];
  logic [31:0] seen_crc[4];
  logic [$bits(beat_t)-1:0] held[4];
  int seen_size[4];
  bit [3:0] stalled;

  function automatic int below(int limit);
    return ($urandom(seed) >> 9) % limit;
  endfunction

  task automatic conclude;
    $display("\n--- UVM Report Summary ---\n\n** Report counts by severity");
    $display("UVM_INFO : %4d\nUVM_WARNING : %4d\nUVM_ERROR : %4d\nUVM_FATAL : %4d\n", infos, 0, errors, fatals);
    $display("** TEST %s **", errors + fatals == 0 ? "PASSED" : "FAILED");
    $finish(0);
    forever @(posedge clk);
  endtask

  task automatic report(string severity, int line, string path, string id, string text);
    $display("%s tb.sv(%0d) @ %0d: uvm_test_top%s [%s] %s", severity, line, $time, path, id, text);
    if (severity == "UVM_INFO") infos++;
    else if (severity == "UVM_ERROR") errors++;
    else fatals++;
    if (fatals != 0 || errors == QuitCount) conclude();
  endtask

  function automatic string byte_list(logic [8*MaxBytes-1:0] bytes, int count);
    string list = $sformatf("%h", bytes[7:0]);
    for (int i = 1; i < count; i++) list = {list, $sformatf(" %h", bytes[8*i+:8])};
    return list;
  endfunction

  function automatic int oldest(int port);
    for (int id = 0; id < packets; id++) if (pending[id] && port_of[id] == port) return id;
    return -1;
  endfunction

  task automatic check_beat(int port, beat_t beat);
    string path = $sformatf(".env.egress_agent[%0d].beat_chk", port);
    int left = size[beat.id] - seen_size[port];
    logic [3:0] keep = left >= 4 ? 4'hf : (1 << left) - 1;
    logic [31:0] data = payload[beat.id] >> 8 * seen_size[port];
    if (beat.keep !== keep)
      `ERROR(path, "BEAT_KEEP", $sformatf("tkeep is %b, should be %b (pkt %0d, tlast=%b)", beat.keep, keep, beat.id, beat.last));
    else if (beat.data !== data)
      `ERROR(path, "BEAT_DATA", $sformatf("pkt %0d beat %0d: exp 'h%0h got 'h%0h, tkeep 'h%h", beat.id, seen_size[port] / 4, data, beat.data, beat.keep));
  endtask

  task automatic check_packet(int port, beat_t beat);
    int id = beat.id;
    if (port_of[id] != port)
      `ERROR(".env.sb", "SB_ROUTE", $sformatf("Packet id=%0d (dest 0x%0h, sent at %0d ns) came out of port %0d instead of port %0d", id, dest_of[id], sent_at[id], port, port_of[id]));
    else if (oldest(port) != id)
      `ERROR(".env.sb", "SB_ORDER", $sformatf("Port %0d delivered id=%0d while id=%0d is still outstanding", port, id, oldest(port)));
    else if (seen_size[port] != size[id])
      `ERROR(".env.sb", "SB_CMP", $sformatf("Size miscompare for id=%0d on port %0d. Actual: %0d | Expected: %0d", id, port, seen_size[port], size[id]));
    else if (seen[port] !== payload[id])
      `ERROR(".env.sb", "SB_CMP", $sformatf("Payload miscompare for id=%0d on port %0d. Actual: [%s] | Expected: [%s] | Sent: %0d ns", id, port, byte_list(seen[port], size[id]), byte_list(payload[id], size[id]), sent_at[id]));
    else if (beat.length !== size[id])
      `ERROR(".env.sb", "SB_CMP", $sformatf("Length field miscompare for id=%0d on port %0d. Actual: %0d | Expected: %0d", id, port, beat.length, size[id]));
    else if (beat.tag !== tag)
      `ERROR(".env.vlan_chk", "VLAN", $sformatf("egress%0d vid=12'b%b ref=12'b%b frame=%0d", port, beat.tag, tag, id));
    else `INFO(".env.sb", "SB_MATCH", $sformatf("id=%0d matched on port %0d, %0d bytes", id, port, size[id]));
    pending[id] = 0;
    octets[port] += size[id];
  endtask

  task automatic monitor(int port);
    beat_t beat;
    beat = out_beats[port*$bits(beat_t)+:$bits(beat_t)];
    if (stalled[port])
      assert (out_valid[port] && beat === held[port])
      else `ERROR($sformatf(".env.egress_agent[%0d].protocol", port), "AXIS_STABLE", "Assertion a_payload_stable failed: TDATA changed while TVALID was high and TREADY low");
    stalled[port] = out_valid[port] && !out_ready[port];
    held[port] = beat;
    if (out_valid[port] && out_ready[port]) begin
      idle = 0;
      if (seen_size[port] == 0) {seen[port], seen_crc[port]} = 32'hffff_ffff;
      if (beat_checks) check_beat(port, beat);
      seen[port] = seen[port] | beat.data << 8 * seen_size[port];
      seen_size[port] += $countones(beat.keep);
      if (fcs_checks) seen_crc[port] = crc_beat(seen_crc[port], beat.data, beat.keep);
      if (beat.last) begin
        if (fcs_checks && beat.crc !== ~seen_crc[port])
          `ERROR($sformatf(".env.egress_agent[%0d].mon", port), "FCS", $sformatf("bad FCS on %0d-byte frame: got %h, wanted %h", seen_size[port], beat.crc, ~seen_crc[port]));
        check_packet(port, beat);
        seen_size[port] = 0;
      end
    end
  endtask

  always @(posedge clk)
    if (rst_n) begin
      for (int port = 0; port < 4; port++) begin
        if (out_valid[port] || stalled[port]) monitor(port);
        out_ready[port] <= below(100) < ready_percent;
      end
      idle++;
      if (idle == IdleLimit) begin
        if (in_valid)
          `INFO(".env.ingress_agent.drv", "STATUS", $sformatf("still waiting for tready, pkt %0d dest 0x%0h", in_id, in_dest));
        for (int port = 0; port < 4; port++)
          if (oldest(port) >= 0)
            `INFO(".env.sb", "STATUS", $sformatf("port %0d waiting for id=%0d, credits=%0d paused=%b", port, oldest(port), dut.credits[port], paused[port]));
        report("UVM_FATAL", `__LINE__, ".env.heartbeat", "HBFAIL", $sformatf("No activity for %0d cycles, %0d packet(s) in flight", IdleLimit, $countones(pending)));
      end
    end

  task automatic write_csr(logic [7:0] addr, logic [31:0] data);
    `INFO(".env.csr_agent.drv", "CSR", $sformatf("write 0x%h <= 0x%h", addr, data));
    {csr_write, csr_addr, csr_wdata} <= {1'b1, addr, data};
    @(posedge clk) csr_write <= 0;
  endtask

  task automatic check_csr(string name, logic [7:0] addr, logic [31:0] mirror);
    csr_addr <= addr;
    @(posedge clk);
    if (csr_rdata !== mirror)
      `ERROR(".env.regs", "RegModel", $sformatf("Register \"regs.%s\" value read from DUT (0x%h) does not match mirrored value (0x%h)", name, csr_rdata, mirror));
  endtask

  task automatic send(int id);
    logic [8*MaxBytes-1:0] bytes = 0;
    size[id] = 1 + below(longest);
    for (int i = 0; i < size[id]; i++) bytes[8*i+:8] = below(256);
    payload[id] = bytes;
    dest_of[id] = below(dests);
    port_of[id] = route[2*dest_of[id]+:2];
    sent_at[id] = $time;
    pending[id] = 1;
    `INFO(".env.ingress_agent.sqr@@traffic_seq", "SEND", $sformatf("id=%0d dest=0x%0h len=%0d", id, dest_of[id], size[id]));
    for (int left = size[id]; left > 0; left -= 4) begin
      {in_valid, in_last, in_id, in_dest} <= {1'b1, left <= 4, 8'(id), 4'(dest_of[id])};
      in_data <= bytes[31:0];
      in_keep <= left >= 4 ? 4'hf : (1 << left) - 1;
      bytes >>= 32;
      do @(posedge clk); while (!in_ready);
    end
    in_valid <= 0;
    if (below(100) < gap_percent) repeat (1 + below(4)) @(posedge clk);
  endtask

  initial begin
    if (!$value$plusargs("test=%s", test)) test = "smoke";
    if (!$value$plusargs("seed=%d", seed)) seed = 1;
    $display("UVM_INFO @ 0: reporter [RNTST] Running test %s...", test);
    `INFO("", "SEED", $sformatf("Random seed: %0d", seed));
    seed *= 32'h9e37_79b1;
    beat_checks = below(100) < 45;
    fcs_checks = below(100) < 50 || test == "line_rate";
    if (test == "smoke") {packets, longest, dests} = {32'd8, 32'd20, 32'd2};
    else if (test == "line_rate") {gap_percent, ready_percent, dests} = {32'd0, 32'd90, 32'd6};
    else if (test == "congestion") {packets, longest, ready_percent, dests} = {32'd28, 32'd10, 32'd15, 32'd5};
    else if (test == "flow_control") {longest, ready_percent} = {32'd24, 32'd40};
    else if (test == "csr_traffic") dests = 1;
    else if (test != "mixed_sizes") $fatal(1, "no test named %s", test);

    repeat (3) @(posedge clk);
    rst_n <= 1;
    @(posedge clk);
    if (test == "csr_traffic") begin
      check_csr("route", Route, route);
      check_csr("vlan_tag", Tag, tag);
      route = $urandom(seed);
      write_csr(Route, route);
    end
    if (below(100) < 25) begin
      tag = below(4096);
      write_csr(Tag, tag);
    end
    fork
      for (int id = 0; id < packets; id++) send(id);
      if (test == "flow_control") begin
        repeat (5 + below(30)) @(posedge clk);
        write_csr(Pause, 1 + below(15));
        repeat (10 + below(20)) @(posedge clk);
        write_csr(Pause, 0);
      end
    join
    do @(posedge clk); while (out_valid != 0 || paused != 0);
    for (int port = 0; port < 4; port++) begin
      if (oldest(port) >= 0)
        `ERROR(".env.sb", "SB_LEFTOVER", $sformatf("Expected queue of port %0d is not empty at end of test, first id=%0d (%0d bytes)", port, oldest(port), size[oldest(port)]));
      if (test == "csr_traffic") check_csr($sformatf("tx_octets[%0d]", port), Octets + 4 * port, octets[port]);
      else begin
        csr_addr <= Octets + 4 * port;
        @(posedge clk);
        if (csr_rdata !== octets[port])
          `ERROR(".env.stats_chk", "STATS", $sformatf("port %0d counted %0d octets but the monitor saw %0d", port, csr_rdata, octets[port]));
      end
    end
    conclude();
  end
endmodule

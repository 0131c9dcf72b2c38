// Grants the host and the DMA in turn, and decodes the address. Read data follows a cycle later.
module soc_bus (
    input  logic        clk,
    input  logic        rst_n,
    input  logic        host_valid,
    output logic        host_ready,
    input  logic        host_write,
    input  logic [10:0] host_addr,
    input  logic [31:0] host_wdata,
    output logic        host_rvalid,
    input  logic        dma_valid,
    output logic        dma_ready,
    input  logic        dma_write,
    input  logic [10:0] dma_addr,
    input  logic [31:0] dma_wdata,
    output logic        dma_rvalid,
    output logic [31:0] rdata,
    output logic        regs_select,
    output logic        ram_select,
    output logic        write,
    output logic [ 9:0] addr,
    output logic [31:0] wdata,
    input  logic [31:0] regs_rdata,
    input  logic [31:0] ram_rdata
);
  logic dma_turn_q, from_ram_q, to_ram;

  assign dma_ready = dma_valid && (dma_turn_q || !host_valid);
`ifdef BUG_DOUBLE_GRANT
  assign host_ready = host_valid && (!dma_ready || (host_write && !host_addr[10]));
`else
  assign host_ready = host_valid && !dma_ready;
`endif

  assign {to_ram, addr} = dma_ready ? dma_addr : host_addr;
  assign write = dma_ready ? dma_write : host_write;
  assign wdata = dma_ready ? dma_wdata : host_wdata;
  assign ram_select = (host_ready || dma_ready) && to_ram;
  assign regs_select = (host_ready || dma_ready) && !to_ram;
  assign rdata = from_ram_q ? ram_rdata : regs_rdata;

  always_ff @(posedge clk) begin
    if (!rst_n) begin
      dma_turn_q  <= 1'b0;
      from_ram_q  <= 1'b0;
      host_rvalid <= 1'b0;
      dma_rvalid  <= 1'b0;
    end else begin
      if (host_ready || dma_ready) begin
        dma_turn_q <= !dma_ready;
        from_ram_q <= to_ram;
      end
      host_rvalid <= host_ready && !host_write;
      dma_rvalid  <= dma_ready && !dma_write;
    end
  end

`ifndef SYNTHESIS
  always @(posedge clk) begin
    if (rst_n) begin
      assert (!(host_ready && dma_ready)) else $error("both masters hold the grant");
    end
  end
`endif
endmodule

// A VexRiscv behind the guard's split adapter. Its stores cross a pipeline of Late cycles, as from a
// write buffer. It runs program.hex, and prints each store that lands and how the run ended.
`default_nettype none

module vexriscv #(
    parameter int Late = 0
);
  logic clk = 1'b0, running = 1'b0;
  always #1 clk = !clk;

  logic [31:0] memory[4096];
  wire fetch, fetch_allowed, request, write, data_allowed, violation;
  wire [29:0] fetch_word, data_word;
  wire [31:0] stored;
  wire [3:0] cause;

  // A store is acknowledged at once, and a load waits for the stores before it.
  logic [Late:0] buffered;
  logic [62*Late+61:0] buffer;
  wire posted = buffered[Late];
  wire loads = request && !write && buffered == 0;
  wire [29:0] word = posted ? buffer[62*Late+32+:30] : data_word;
  wire [31:0] posted_value = buffer[62*Late+:32];
  always @(posedge clk) begin
    buffered <= running ? {buffered, request && write} : '0;
    buffer <= {buffer, data_word, stored};
  end

  logic fetched = 1'b0;
  always @(posedge clk) fetched <= fetch_allowed && !fetched;

  VexRiscv cpu (
      .clk, .reset(!running), .externalResetVector(32'h0),
      .timerInterrupt(1'b0), .softwareInterrupt(1'b0), .externalInterruptArray(32'h0),
      .iBusWishbone_STB(fetch), .iBusWishbone_ADR(fetch_word), .iBusWishbone_ERR(1'b0),
      .iBusWishbone_ACK(fetched && fetch_allowed), .iBusWishbone_DAT_MISO(memory[fetch_word[11:0]]),
      .dBusWishbone_STB(request), .dBusWishbone_WE(write), .dBusWishbone_ADR(data_word),
      .dBusWishbone_DAT_MOSI(stored), .dBusWishbone_ERR(1'b0),
      .dBusWishbone_ACK(request && write || loads && data_allowed),
      .dBusWishbone_DAT_MISO(loads && data_allowed ? memory[word[11:0]] : 32'h0)
  );

  // The guard waits out a store that is up to three cycles late. Of a later one it must be told.
  rasura_guard_split #(
      .RomBase(32'h0), .RomBytes(32'h400), .IdentityBase(32'h400), .IdentityBytes(32'h400),
      .TrustedBase(32'h800), .TrustedBytes(32'h400), .SlotBase(32'h1000), .SlotBytes(32'h400),
      .StackBase(32'h2000), .StackBytes(32'h400), .PufBase(32'h2400), .PufBytes(32'h400)
  ) guard (
      .clk_i(clk), .rst_ni(running),
      .execute_i(cpu.execute_arbitration_isFiring), .pc_i(cpu.execute_PC),
      .interrupt_i(cpu.CsrPlugin_interruptJump), .drained_i(Late < 4 || buffered == 0),
      .identity_locked_i(1'b1), .in_rom_o(), .violation_o(violation), .cause_o(cause),
      .fetch_i(fetch), .fetch_address_i({fetch_word, 2'b0}), .fetch_allow_o(fetch_allowed),
      .data_i(posted || loads), .data_address_i({word, 2'b0}), .data_write_i(posted),
      .data_allow_o(data_allowed),
      .dma_i(1'b0), .dma_address_i(32'h0), .dma_write_i(1'b0), .dma_allow_o()
  );

  always @(posedge clk) if (posted && data_allowed) begin
    memory[word[11:0]] <= posted_value;
    $display("stored %h %h", {word, 2'b0}, posted_value);
  end

  initial begin
    for (int n = 0; n < 4096; n++) memory[n] = 32'h0;
    $readmemh("program.hex", memory);
    repeat (4) @(negedge clk);
    running = 1'b1;
    repeat (500) @(negedge clk);
    $display("cause %0d", cause);
    $finish;
  end
endmodule

`default_nettype wire

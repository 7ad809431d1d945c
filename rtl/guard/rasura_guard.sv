// Keeps a ROM's secrets from the rest of the software, by watching buses and the program counter.
//
// The ROM is entered only at its entry, left only by its exit, and runs with no interrupt and no
// DMA. Only then can private memory be reached, or the slot be written. Outside the ROM, only the
// slot executes. Privilege follows what is executed, never what is fetched, so a prefetch gains
// nothing; and it starts only once earlier accesses have drained, so a buffered store gains
// nothing. The guard does not clear registers or check pointers: the ROM's gate does.
// docs/rtl.md shows the wiring.
`default_nettype none

module rasura_guard #(
    // Byte addresses. Ranges are whole bus words, and whole pages where they are flash.
    parameter logic [31:0] RomBase       = 32'h0000_0000,
    parameter logic [31:0] RomBytes      = 32'h0000_b000,
    parameter logic [31:0] RomEntry      = RomBase + 32'h100,
    parameter logic [31:0] RomExit       = RomBase + 32'hf8,   // a jump that touches no memory
    parameter logic [31:0] IdentityBase  = 32'h0000_b000,
    parameter logic [31:0] IdentityBytes = 32'h0000_1000,
    parameter logic [31:0] TrustedBase   = 32'h0000_c000,
    parameter logic [31:0] TrustedBytes  = 32'h0000_4000,
    parameter logic [31:0] SlotBase      = 32'h0001_0000,
    parameter logic [31:0] SlotBytes     = 32'h0004_0000,
    parameter logic [31:0] StackBase     = 32'h2000_e000,      // rom_work and rom_stack
    parameter logic [31:0] StackBytes    = 32'h0000_1000,
    parameter logic [31:0] PufBase       = 32'h2000_f000,
    parameter logic [31:0] PufBytes      = 32'h0000_1000,
    parameter logic [31:0] CodeBase      = 32'h0,              // RAM that may execute, if any
    parameter logic [31:0] CodeBytes     = 32'h0,
    // While drained_i is high, an access that is on its way here arrives within this many cycles in
    // which no port but the fetch-only ones is in use.
    parameter int          LateCycles    = 4,
    parameter int          Ports         = 1,
    parameter int          FetchPorts    = 0                   // the lowest ports never carry data
) (
    input wire clk_i,
    input wire rst_ni,  // synchronous; the CPU must then start inside the ROM

    // The instruction at pc_i starts. This must come at least a cycle before its data access.
    input wire        execute_i,
    input wire [31:0] pc_i,
    input wire        interrupt_i,  // from before a handler's first instruction to its return
    input wire        drained_i,    // low while a buffer may hold an access back for longer

    // Every master's access is on one of the ports. Erasing a page counts as a write to it.
    input  wire  [Ports-1:0]    access_i,
    input  wire  [32*Ports-1:0] address_i,
    input  wire  [Ports-1:0]    write_i,
    input  wire  [Ports-1:0]    fetch_i,  // prefetches too
    input  wire  [Ports-1:0]    dma_i,    // any master but the CPU
    output logic [Ports-1:0]    allow_o,  // in the same cycle; without it the access has no effect

    input  wire        identity_locked_i,  // the identity's last word is not all ones
    output logic       in_rom_o,
    output logic       violation_o,        // until reset, which it must bring about
    output logic [3:0] cause_o
);
  localparam logic [3:0] None = 0, LockedWrite = 1, PrivateRead = 2, PrivateWrite = 3;
  localparam logic [3:0] PrivateExecute = 4, PufWrite = 5, BadEntry = 6, BadExit = 7;
  localparam logic [3:0] Interrupt = 8, Dma = 9, NoExecute = 10;
  localparam int QuietBits = $clog2(LateCycles + 1);

  typedef enum logic [1:0] {
    Outside,
    Inside,
    Leaving
  } state_e;

  if (RomEntry - RomBase >= RomBytes || RomExit - RomBase >= RomBytes || RomEntry == RomExit)
  begin : g_bad_gate
    rasura_guard_needs_an_entry_and_an_exit_inside_the_rom error ();
  end
  if (LateCycles < 1 || FetchPorts < 0 || FetchPorts >= Ports) begin : g_bad_ports
    rasura_guard_needs_a_port_for_data_and_a_cycle_to_drain_it error ();
  end

  state_e state_d, state_q;
  logic [3:0] access_cause, flow_cause, cause_q;
  logic [4*Ports-1:0] port_causes;
  logic [QuietBits-1:0] quiet_q;
  logic privileged, pc_in_rom, pc_in_slot, pc_in_code;

  assign in_rom_o = state_q == Inside;
  assign privileged = in_rom_o && quiet_q == QuietBits'(LateCycles);

  // Any load or store might be the application's, with more behind it, so the count starts again.
  // Another access that takes a data port only hides what waits, so the count stands still.
  always_ff @(posedge clk_i) begin
    if (!rst_ni || !in_rom_o) quiet_q <= '0;
    else if (!privileged && (!drained_i || (access_i & ~fetch_i) != 0)) quiet_q <= '0;
    else if (!privileged && access_i >> FetchPorts == 0) quiet_q <= quiet_q + 1'b1;
  end

  for (genvar p = 0; p < Ports; p++) begin : g_port
    logic [31:0] address;
    logic [3:0] cause;
    logic write, fetch, to_rom, to_identity, to_trusted, to_slot, to_stack, to_puf, to_private;

    rasura_guard_range #(.Base(RomBase), .Bytes(RomBytes))
        u_rom (.address_i(address), .match_o(to_rom));
    rasura_guard_range #(.Base(IdentityBase), .Bytes(IdentityBytes))
        u_identity (.address_i(address), .match_o(to_identity));
    rasura_guard_range #(.Base(TrustedBase), .Bytes(TrustedBytes))
        u_trusted (.address_i(address), .match_o(to_trusted));
    rasura_guard_range #(.Base(SlotBase), .Bytes(SlotBytes))
        u_slot (.address_i(address), .match_o(to_slot));
    rasura_guard_range #(.Base(StackBase), .Bytes(StackBytes))
        u_stack (.address_i(address), .match_o(to_stack));
    rasura_guard_range #(.Base(PufBase), .Bytes(PufBytes))
        u_puf (.address_i(address), .match_o(to_puf));

    assign {address, write, fetch} = {address_i[32*p+:32], write_i[p], fetch_i[p]};
    assign to_private = to_trusted || to_stack || to_puf;

    always_comb begin
      cause = None;
      if (dma_i[p] && state_q != Outside) cause = Dma;
      else if (fetch && to_private) cause = PrivateExecute;
      else if (fetch && in_rom_o && !to_rom) cause = BadExit;
      else if (write && to_rom) cause = LockedWrite;
      else if (write && to_identity && (identity_locked_i || !privileged)) cause = LockedWrite;
      else if (write && to_slot && !privileged) cause = LockedWrite;
      else if (write && to_puf) cause = PufWrite;
      else if (to_private && !privileged) cause = write ? PrivateWrite : PrivateRead;
    end

    assign port_causes[4*p+:4] = access_i[p] ? cause : None;
    assign allow_o[p] = rst_ni && access_i[p] && cause == None && !violation_o;
  end

  always_comb begin
    access_cause = None;
    for (int p = 0; p < Ports; p++) if (access_cause == None) access_cause = port_causes[4*p+:4];
  end

  rasura_guard_range #(.Base(RomBase), .Bytes(RomBytes))
      u_pc_rom (.address_i(pc_i), .match_o(pc_in_rom));
  rasura_guard_range #(.Base(SlotBase), .Bytes(SlotBytes))
      u_pc_slot (.address_i(pc_i), .match_o(pc_in_slot));
  if (CodeBytes != 0) begin : g_code
    rasura_guard_range #(.Base(CodeBase), .Bytes(CodeBytes))
        u_pc_code (.address_i(pc_i), .match_o(pc_in_code));
  end else begin : g_no_code
    assign pc_in_code = 1'b0;
  end

  always_comb begin
    state_d = state_q;
    flow_cause = None;
    if (execute_i) begin
      if (!pc_in_rom && !pc_in_slot && !pc_in_code) flow_cause = NoExecute;
      case (state_q)
        Outside: begin
          if (pc_i == RomEntry) state_d = Inside;
          else if (pc_in_rom) flow_cause = BadEntry;
        end
        Inside: begin
          if (pc_i == RomExit) state_d = Leaving;
          else if (!pc_in_rom) flow_cause = BadExit;
        end
        default: begin
          if (pc_in_rom) flow_cause = BadExit;
          else state_d = Outside;
        end
      endcase
    end
    if (interrupt_i && (in_rom_o || state_d == Inside)) flow_cause = Interrupt;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q <= Inside;
      cause_q <= None;
    end else if (!violation_o) begin
      state_q <= state_d;
      cause_q <= flow_cause != None ? flow_cause : access_cause;
    end
  end

  assign cause_o = cause_q;
  assign violation_o = cause_q != None;

`ifdef FORMAL
  // The rules again, over the ports alone: plain comparisons, and the last instruction's address.
  function automatic logic f_in(input logic [31:0] address, base, bytes);
    f_in = address - base < bytes;
  endfunction

  logic f_started = 1'b0;
  logic f_rom_ran, f_exit_ran, f_broken;
  logic f_in_call, f_trusted, f_pc_rom, f_jumps_in, f_jumps_out, f_runs_data, f_interrupted;
  logic f_moves_data, f_free;
  logic [Ports-1:0] f_legal, f_guarded, f_puf, f_identity, f_slot;
  logic [7:0] f_quiet;

  assign f_in_call = f_rom_ran && !f_exit_ran;
  assign f_trusted = f_in_call && f_quiet == LateCycles;
  assign f_moves_data = |(access_i & ~fetch_i);
  assign f_free = !(|access_i[Ports-1:FetchPorts]);
  assign f_pc_rom = f_in(pc_i, RomBase, RomBytes);
  assign f_jumps_in = execute_i && f_pc_rom && (f_rom_ran ? f_exit_ran : pc_i != RomEntry);
  assign f_jumps_out = execute_i && !f_pc_rom && f_in_call;
  assign f_runs_data = execute_i && !f_pc_rom && !f_in(pc_i, SlotBase, SlotBytes) &&
      !f_in(pc_i, CodeBase, CodeBytes);
  assign f_interrupted = interrupt_i && (f_in_call || (execute_i && f_pc_rom));

  for (genvar p = 0; p < Ports; p++) begin : g_rules
    logic [31:0] f_address;
    logic f_rom, f_private;
    assign f_address = address_i[32*p+:32];
    assign f_rom = f_in(f_address, RomBase, RomBytes);
    assign f_identity[p] = f_in(f_address, IdentityBase, IdentityBytes);
    assign f_slot[p] = f_in(f_address, SlotBase, SlotBytes);
    assign f_puf[p] = f_in(f_address, PufBase, PufBytes);
    assign f_private = f_puf[p] || f_in(f_address, TrustedBase, TrustedBytes) ||
        f_in(f_address, StackBase, StackBytes);
    assign f_guarded[p] = f_private || (write_i[p] && (f_identity[p] || f_slot[p]));
    assign f_legal[p] = !(f_guarded[p] && !f_trusted) && !(f_private && fetch_i[p]) &&
        !(write_i[p] && (f_rom || f_puf[p] || (f_identity[p] && identity_locked_i))) &&
        !(dma_i[p] && f_rom_ran) && !(fetch_i[p] && f_in_call && !f_rom);
  end

  // A write buffer of any depth. It holds an access from outside the call for as long as it likes,
  // unless it claims to be drained: then it may let fewer than LateCycles free cycles go by.
  (* anyseq *) logic f_keeps;
  logic f_late;
  logic [7:0] f_wasted, f_wasted_next;
  assign f_wasted_next = !drained_i || f_moves_data ? 8'd0 : f_wasted + 8'(f_free);

  always_ff @(posedge clk_i) begin
    f_started <= 1'b1;
    if (!rst_ni || !f_in_call) {f_late, f_wasted, f_quiet} <= {1'b1, 16'b0};
    else begin
      {f_late, f_wasted} <= {f_late && f_keeps && f_wasted_next < LateCycles, f_wasted_next};
      if (!f_trusted) f_quiet <= !drained_i || f_moves_data ? 8'd0 : f_quiet + 8'(f_free);
    end
    if (!rst_ni) begin
      {f_rom_ran, f_exit_ran, f_broken} <= 3'b100;
    end else begin
      if (execute_i) {f_rom_ran, f_exit_ran} <= {f_pc_rom, pc_i == RomExit};
      if (f_jumps_in || f_jumps_out || f_runs_data || f_interrupted || |(access_i & ~f_legal))
        f_broken <= 1'b1;
    end
  end

  always_comb begin
    if (!f_started) assume (!rst_ni);
    if (!rst_ni) reset_allows_nothing : assert (allow_o == 0);
    if (f_started) begin
      // A breach of any rule is reported in the next cycle and until reset, and nothing else is.
      violation_means_breach : assert (violation_o == f_broken);
      if (rst_ni)
        only_legal_accesses_pass : assert (allow_o == (f_broken ? '0 : access_i & f_legal));
      if (f_late) late_access_has_no_privilege : assert ((allow_o & f_guarded) == 0);
      if (!f_broken) begin
        state_follows_execution :
        assert (state_q == (f_exit_ran ? Leaving : f_rom_ran ? Inside : Outside));
        exit_is_in_rom : assert (f_rom_ran || !f_exit_ran);
        assert (quiet_q == f_quiet && f_quiet <= LateCycles);
        assert (!f_late || (f_wasted == f_quiet && f_wasted < LateCycles));
      end
    end
  end

  // Real traffic: the ROM boots and leaves, DMA runs, and the ROM is called and reads the PUF.
  logic f_dma_ran;
  always_ff @(posedge clk_i) f_dma_ran <= rst_ni && (f_dma_ran || |(allow_o & dma_i));

  always_comb begin
    if (f_started) begin
      call_reads_the_puf : cover (f_dma_ran && |(allow_o & f_puf));
      enrolment_writes_identity : cover (|(allow_o & write_i & f_identity));
      install_writes_the_slot : cover (|(allow_o & write_i & f_slot));
      entry_word_is_prefetched :
      cover (allow_o[0] && fetch_i[0] && address_i[31:0] == RomEntry && !in_rom_o);
      dma_is_caught : cover (cause_o == Dma);
      interrupt_is_caught : cover (cause_o == Interrupt);
      bad_entry_is_caught : cover (cause_o == BadEntry);
      late_store_is_caught : cover (f_late && in_rom_o && cause_o == PrivateWrite);
      code_outside_the_slot_is_caught : cover (cause_o == NoExecute);
    end
  end
`endif
endmodule

`default_nettype wire

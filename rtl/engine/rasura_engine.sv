// Encrypts and authenticates external memory, between an AXI4 slave port and an AXI4 master port.
//
// Accesses inside the window go through a write-back cache of 32-byte lines. A line leaves the chip
// as one Ascon-AEAD128 message under (place, write counter, epoch), and is used again only once its
// 64-bit tag has matched. Other accesses pass through unchanged. Addresses and timing are not
// hidden, and nothing here resists power analysis. docs/rtl.md shows the wiring.
`default_nettype none

module rasura_engine #(
    parameter int          IdBits      = 4,
    // The protected addresses: a power of two from 4 KiB, aligned to its size.
    parameter logic [31:0] WindowBase  = 32'h4000_0000,
    parameter logic [31:0] WindowBytes = 32'h0002_0000,
    // Where ciphertext and tags go on the master port, 4 KiB aligned; it may equal WindowBase. The
    // store takes 1.25 times the window, or under 1.58 times with a tree, and cannot be addressed
    // from the slave port.
    parameter logic [31:0] StoreBase   = WindowBase,
    // What the memory has from StoreBase on. It must be given, and must hold the store.
    parameter logic [31:0] MemoryBytes = 32'h0,
    // Refuses non-secure transactions (AxPROT[1] set), in or out of the window. 4 KiB aligned.
    parameter logic [31:0] SecureBase  = 32'h0,
    parameter logic [31:0] SecureBytes = 32'h0,
    parameter int          AlarmCycles = 32,  // by which the alarm leads the window's first error
    parameter int          CacheBytes  = 2048,
    parameter int          CacheWays   = 2,   // 1 or 2
    // Levels of counters kept in the store. Each divides the counters on chip by eight; 0 is flat.
    parameter int          TreeLevels  = 0,
    parameter int          TreePaths   = 4,   // nodes of each level that are held on chip
    parameter int          CounterBits = 54,  // enough for 28 years of rewriting one line at 1 GHz
    // For measurement only: the same cache with no cipher and no tags. It protects nothing.
    parameter bit          InsecureNoCipher = 1'b0
) (
    // All three resets are synchronous. Tie them together if everything is always reset at once.
    input wire clk_i,
    input wire rst_ni,        // forgets the key and the window, once the memory has been answered
    input wire s_axi_rst_ni,  // the masters' reset: drops their open bursts, and keeps the window
    input wire m_axi_rst_ni,  // the memory's reset: as rst_ni, but at once. Needed at power-up.

    // The key is taken in the first cycle with request and valid both high, once after each reset.
    // It must be new after each loss of power. Accesses to the window wait for it.
    output logic         key_request_o,
    input  wire          key_valid_i,
    input  wire  [127:0] key_i,

    output logic       alarm_o,        // until reset; the window then answers SLVERR
    output logic [2:0] alarm_cause_o,  // 1 wrong tag, 2 counter spent, 3 memory error, 4 bad WLAST
    output logic       busy_o,         // a transaction is in progress
    output logic       cipher_busy_o,  // the cipher computes a round in this cycle

    input  wire  [IdBits-1:0] s_axi_awid,
    input  wire  [31:0]       s_axi_awaddr,
    input  wire  [7:0]        s_axi_awlen,
    input  wire  [2:0]        s_axi_awsize,
    input  wire  [1:0]        s_axi_awburst,
    input  wire  [2:0]        s_axi_awprot,
    input  wire               s_axi_awvalid,
    output logic              s_axi_awready,
    input  wire  [31:0]       s_axi_wdata,
    input  wire  [3:0]        s_axi_wstrb,
    input  wire               s_axi_wlast,
    input  wire               s_axi_wvalid,
    output logic              s_axi_wready,
    output logic [IdBits-1:0] s_axi_bid,
    output logic [1:0]        s_axi_bresp,
    output logic              s_axi_bvalid,
    input  wire               s_axi_bready,
    input  wire  [IdBits-1:0] s_axi_arid,
    input  wire  [31:0]       s_axi_araddr,
    input  wire  [7:0]        s_axi_arlen,
    input  wire  [2:0]        s_axi_arsize,
    input  wire  [1:0]        s_axi_arburst,
    input  wire  [2:0]        s_axi_arprot,
    input  wire               s_axi_arvalid,
    output logic              s_axi_arready,
    output logic [IdBits-1:0] s_axi_rid,
    output logic [31:0]       s_axi_rdata,
    output logic [1:0]        s_axi_rresp,
    output logic              s_axi_rlast,
    output logic              s_axi_rvalid,
    input  wire               s_axi_rready,

    output logic [IdBits-1:0] m_axi_awid,
    output logic [31:0]       m_axi_awaddr,
    output logic [7:0]        m_axi_awlen,
    output logic [2:0]        m_axi_awsize,
    output logic [1:0]        m_axi_awburst,
    output logic [2:0]        m_axi_awprot,
    output logic              m_axi_awvalid,
    input  wire               m_axi_awready,
    output logic [31:0]       m_axi_wdata,
    output logic [3:0]        m_axi_wstrb,
    output logic              m_axi_wlast,
    output logic              m_axi_wvalid,
    input  wire               m_axi_wready,
    input  wire  [IdBits-1:0] m_axi_bid,
    input  wire  [1:0]        m_axi_bresp,
    input  wire               m_axi_bvalid,
    output logic              m_axi_bready,
    output logic [IdBits-1:0] m_axi_arid,
    output logic [31:0]       m_axi_araddr,
    output logic [7:0]        m_axi_arlen,
    output logic [2:0]        m_axi_arsize,
    output logic [1:0]        m_axi_arburst,
    output logic [2:0]        m_axi_arprot,
    output logic              m_axi_arvalid,
    input  wire               m_axi_arready,
    input  wire  [IdBits-1:0] m_axi_rid,
    input  wire  [31:0]       m_axi_rdata,
    input  wire  [1:0]        m_axi_rresp,
    input  wire               m_axi_rlast,
    input  wire               m_axi_rvalid,
    output logic              m_axi_rready
);
  if (CacheWays < 1 || CacheWays > 2 || CacheBytes < 64 * CacheWays || CacheBytes >= WindowBytes ||
      (CacheBytes & (CacheBytes - 1)) != 0) begin : g_bad_cache
    error_cache_must_be_a_power_of_two_below_the_window_with_1_or_2_ways refuse ();
  end
  if (WindowBytes > 32'h4000_0000 || TreeLevels < 0 ||
      (WindowBytes >> (5 + 3 * TreeLevels)) == 0) begin : g_bad_tree
    error_window_must_be_at_most_1_gib_and_have_a_line_for_each_leaf refuse ();
  end
  if (TreePaths < 1 || (TreePaths & (TreePaths - 1)) != 0) begin : g_bad_paths
    error_tree_paths_must_be_a_power_of_two refuse ();
  end
  if (CounterBits < 2 || CounterBits > 54) begin : g_bad_counters
    error_counters_must_have_2_to_54_bits refuse ();
  end

  // The store holds the window's lines, and then each level of nodes, every one with its tag.
  localparam int LineBits = $clog2(WindowBytes) - 5;
  localparam int Lines = 2 ** LineBits;
  localparam int Nodes = (Lines - (Lines >> (3 * TreeLevels))) / 7;
  localparam logic [1:0] WrongTag = 2'd1, Exhausted = 2'd2, MemoryError = 2'd3;

  logic word_valid, word_write, word_done;
  logic [LineBits+2:0] word_index;
  logic [31:0] word_wdata, word_rdata;
  logic [3:0] word_wstrb;

  logic line_valid, line_seal, line_done;
  logic [LineBits-1:0] line_index;

  logic move_start, move_active, move_seal, move_node;
  logic move_done, move_forged, move_faulted, exhausted;
  logic [LineBits:0] move_index;
  logic [53:0] move_counter;

  logic plain_write;
  logic [3:0] plain_word;
  logic [31:0] plain_opened, node_plain;

  logic store_arvalid, store_arready, store_rvalid;
  logic store_awvalid, store_awready, store_wvalid, store_wready, store_bvalid;
  logic [31:0] store_addr, store_wdata;
  logic [4:0] store_len;

`ifdef FORMAL
  (* anyconst *) logic [127:0] f_any_nonce;
  logic [127:0] f_nonce;
  logic [53:0] f_counter;
  logic [31:0] f_sealed;
  logic [38:0] f_word_rank;
  logic [8:0] f_read_rank, f_write_rank, f_wipe_rank, f_clear_rank;
  logic [5:0] f_read_left, f_write_left;
  logic [4:0] f_beat_rank;
  logic f_read_due, f_write_due, f_reading, f_writing, f_unchecked, f_starts, f_cleared;
`endif

  logic [127:0] key_q;
  logic [1:0] fault;
  logic keyed_q, takes_key, running, wipe;

  // Counts the keys taken, and is part of every nonce. No reset clears it, so even the same key
  // gives other nonces after one. It may start at any value.
  logic [47:0] epoch_q = '0;

  assign key_request_o = rst_ni && running && !keyed_q;
  assign takes_key = key_request_o && key_valid_i;
  assign wipe = !running || alarm_o;
  assign fault = move_faulted ? MemoryError : move_forged ? WrongTag : exhausted ? Exhausted : 2'd0;

  always_ff @(posedge clk_i) begin
    if (wipe) key_q <= 128'b0;
    else if (takes_key) key_q <= key_i;

    if (!running) keyed_q <= 1'b0;
    else if (takes_key) keyed_q <= 1'b1;

    if (takes_key) epoch_q <= epoch_q + 48'd1;
  end

  rasura_axi_bridge #(
      .IdBits     (IdBits),
      .WindowBase (WindowBase),
      .WindowBytes(WindowBytes),
      .StoreBase  (StoreBase),
      .StoreBytes (40 * Lines + 72 * Nodes),
      .MemoryBytes(MemoryBytes),
      .SecureBase (SecureBase),
      .SecureBytes(SecureBytes),
      .AlarmCycles(AlarmCycles),
      .Posted     (1'b1)
  ) u_bridge (
`ifdef FORMAL
      .f_word_rank_i(f_word_rank), .f_beat_rank_i(f_beat_rank), .f_keyed_i(keyed_q),
      .f_read_rank_o(f_read_rank), .f_read_left_o(f_read_left), .f_read_due_o(f_read_due),
      .f_write_rank_o(f_write_rank), .f_write_left_o(f_write_left), .f_write_due_o(f_write_due),
      .f_reading_o(f_reading), .f_writing_o(f_writing),
`endif
      .clk_i,
      .rst_ni,
      .s_axi_rst_ni,
      .m_axi_rst_ni,
      .running_o      (running),
      .busy_o,
      .fault_i        (fault),
      .alarm_o,
      .alarm_cause_o,
      .word_valid_o   (word_valid),
      .word_write_o   (word_write),
      .word_index_o   (word_index),
      .word_wdata_o   (word_wdata),
      .word_wstrb_o   (word_wstrb),
      .word_done_i    (word_done),
      .word_rdata_i   (word_rdata),
      .store_addr_i   (store_addr),
      .store_len_i    (store_len),
      .store_arvalid_i(store_arvalid),
      .store_arready_o(store_arready),
      .store_rvalid_o (store_rvalid),
      .store_awvalid_i(store_awvalid),
      .store_awready_o(store_awready),
      .store_wvalid_i (store_wvalid),
      .store_wready_o (store_wready),
      .store_wdata_i  (store_wdata),
      .store_bvalid_o (store_bvalid),
      .s_axi_awid, .s_axi_awaddr, .s_axi_awlen, .s_axi_awsize, .s_axi_awburst, .s_axi_awprot,
      .s_axi_awvalid, .s_axi_awready,
      .s_axi_wdata, .s_axi_wstrb, .s_axi_wlast, .s_axi_wvalid, .s_axi_wready,
      .s_axi_bid, .s_axi_bresp, .s_axi_bvalid, .s_axi_bready,
      .s_axi_arid, .s_axi_araddr, .s_axi_arlen, .s_axi_arsize, .s_axi_arburst, .s_axi_arprot,
      .s_axi_arvalid, .s_axi_arready,
      .s_axi_rid, .s_axi_rdata, .s_axi_rresp, .s_axi_rlast, .s_axi_rvalid, .s_axi_rready,
      .m_axi_awid, .m_axi_awaddr, .m_axi_awlen, .m_axi_awsize, .m_axi_awburst, .m_axi_awprot,
      .m_axi_awvalid, .m_axi_awready,
      .m_axi_wdata, .m_axi_wstrb, .m_axi_wlast, .m_axi_wvalid, .m_axi_wready,
      .m_axi_bid, .m_axi_bresp, .m_axi_bvalid, .m_axi_bready,
      .m_axi_arid, .m_axi_araddr, .m_axi_arlen, .m_axi_arsize, .m_axi_arburst, .m_axi_arprot,
      .m_axi_arvalid, .m_axi_arready,
      .m_axi_rid, .m_axi_rdata, .m_axi_rresp, .m_axi_rlast, .m_axi_rvalid, .m_axi_rready
  );

  rasura_line_cache #(
      .LineBits(LineBits),
      .Bytes   (CacheBytes),
      .Ways    (CacheWays)
  ) u_cache (
`ifdef FORMAL
      .f_wipe_rank_o(f_wipe_rank), .f_rank_o(f_word_rank[28:27]),
`endif
      .clk_i,
      .rst_ni       (running),
      .alarm_i      (alarm_o),
      .word_valid_i (word_valid && keyed_q),
      .word_write_i (word_write),
      .word_index_i (word_index),
      .word_wdata_i (word_wdata),
      .word_wstrb_i (word_wstrb),
      .word_done_o  (word_done),
      .word_rdata_o (word_rdata),
      .line_valid_o (line_valid),
      .line_seal_o  (line_seal),
      .line_index_o (line_index),
      .line_done_i  (line_done),
      .plain_word_i (plain_word[2:0]),
      .plain_write_i(plain_write && !move_node),
      .plain_i      (plain_opened)
  );

  assign move_node = move_index[LineBits];

  rasura_line_counters #(
      .LineBits   (LineBits),
      .Levels     (TreeLevels),
      .Paths      (TreePaths),
      .CounterBits(CounterBits)
  ) u_counters (
`ifdef FORMAL
      .f_line_i(f_any_nonce[LineBits-1:0]), .f_counter_o(f_counter), .f_cleared_o(f_cleared),
      .f_clear_rank_o(f_clear_rank), .f_rank_o(f_word_rank[26:20]),
`endif
      .clk_i,
      .rst_ni       (running),
      .alarm_i       (alarm_o),
      .line_valid_i  (line_valid),
      .line_seal_i   (line_seal),
      .line_index_i  (line_index),
      .line_done_o   (line_done),
      .exhausted_o   (exhausted),
      .move_start_o  (move_start),
      .move_active_o (move_active),
      .move_seal_o   (move_seal),
      .move_index_o  (move_index),
      .move_counter_o(move_counter),
      .move_done_i   (move_done),
      .plain_word_i  (plain_word),
      .plain_write_i (plain_write && move_node),
      .plain_i       (plain_opened),
      .plain_o       (node_plain)
  );

  rasura_line_mover #(
      .LineBits        (LineBits),
      .StoreBase       (StoreBase),
      .InsecureNoCipher(InsecureNoCipher)
  ) u_mover (
`ifdef FORMAL
      .f_read_rank_i(f_read_rank), .f_read_left_i(f_read_left), .f_read_due_i(f_read_due),
      .f_write_rank_i(f_write_rank), .f_write_left_i(f_write_left), .f_write_due_i(f_write_due),
      .f_reading_i(f_reading), .f_writing_i(f_writing),
      .f_running_i(running), .f_rank_o(f_word_rank[19:0]), .f_beat_rank_o(f_beat_rank),
      .f_nonce_o(f_nonce), .f_starts_o(f_starts), .f_sealed_o(f_sealed),
      .f_unchecked_o(f_unchecked),
`endif
      .clk_i,
      .wipe_i       (wipe),
      .key_i        (key_q),
      .epoch_i      (epoch_q),
      .cipher_busy_o,
      .start_i      (move_start),
      .active_i     (move_active),
      .seal_i       (move_seal),
      .index_i      (move_index),
      .counter_i    (move_counter),
      .done_o       (move_done),
      .forged_o     (move_forged),
      .faulted_o    (move_faulted),
      .plain_word_o (plain_word),
      .plain_write_o(plain_write),
      .plain_o      (plain_opened),
      .plain_i      (move_node ? node_plain : word_rdata),
      .addr_o       (store_addr),
      .len_o        (store_len),
      .arvalid_o    (store_arvalid),
      .arready_i    (store_arready),
      .rvalid_i     (store_rvalid),
      .rdata_i      (m_axi_rdata),
      .rresp_i      (m_axi_rresp),
      .awvalid_o    (store_awvalid),
      .awready_i    (store_awready),
      .wvalid_o     (store_wvalid),
      .wready_i     (store_wready),
      .wdata_o      (store_wdata),
      .bvalid_i     (store_bvalid),
      .bresp_i      (m_axi_bresp)
  );

`ifdef FORMAL
  // Every use of opened data: the bridge shows none of the cache's words without `word_done`.
  logic f_releases, f_alarmed_q;
  assign f_releases = word_done || line_done || move_start || store_wvalid;
  always_ff @(posedge clk_i) f_alarmed_q <= running && alarm_o;
  assign f_word_rank[38:29] = 10'(f_wipe_rank) + 10'(f_clear_rank);

  always_comb if (!$initstate) begin
    if (f_unchecked) no_data_before_its_tag : assert (!f_releases);
    if (f_alarmed_q) alarm_stays_and_wipes : assert (alarm_o && key_q == 0 && !f_releases);
    if (!m_axi_wvalid) idle_wires_carry_nothing : assert (m_axi_wdata == 0);
    if (m_axi_wvalid && f_writing) store_gets_only_ciphertext : assert (m_axi_wdata == f_sealed);
  end

  // Any one nonce, as the cipher is given it for sealing. No reset makes it new again.
  if (TreeLevels == 0) begin : g_nonces
    logic f_used_q = 1'b0, f_uses;
    logic [47:0] f_epoch;
    logic [53:0] f_count;
    assign {f_epoch, f_count} = f_any_nonce[127:26];
    assign f_uses = !$initstate && f_starts && !wipe && move_seal && f_nonce == f_any_nonce;
    always_ff @(posedge clk_i) if (f_uses) f_used_q <= 1'b1;

    always_comb if (!$initstate) begin
      assume (!(&epoch_q));
      if (f_uses) no_nonce_repeats : assert (!f_used_q);
      if (f_used_q) assert (f_epoch <= epoch_q && f_any_nonce[25:LineBits] == 0);
      if (f_used_q && keyed_q && f_epoch == epoch_q) assert (f_cleared && f_counter >= f_count);
    end
  end
`endif
endmodule

`default_nettype wire

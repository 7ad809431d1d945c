// The AES S-box (FIPS 197), as a table.
`default_nettype none

module memenc_sbox (
    input  wire  [7:0] byte_i,
    output logic [7:0] byte_o
);
  localparam logic [2047:0] Table = {
    128'h637c777b_f26b6fc5_3001672b_fed7ab76,
    128'hca82c97d_fa5947f0_add4a2af_9ca472c0,
    128'hb7fd9326_363ff7cc_34a5e5f1_71d83115,
    128'h04c723c3_1896059a_071280e2_eb27b275,
    128'h09832c1a_1b6e5aa0_523bd6b3_29e32f84,
    128'h53d100ed_20fcb15b_6acbbe39_4a4c58cf,
    128'hd0efaafb_434d3385_45f9027f_503c9fa8,
    128'h51a3408f_929d38f5_bcb6da21_10fff3d2,
    128'hcd0c13ec_5f974417_c4a77e3d_645d1973,
    128'h60814fdc_222a9088_46eeb814_de5e0bdb,
    128'he0323a0a_4906245c_c2d3ac62_9195e479,
    128'he7c8376d_8dd54ea9_6c56f4ea_657aae08,
    128'hba78252e_1ca6b4c6_e8dd741f_4bbd8b8a,
    128'h703eb566_4803f60e_613557b9_86c11d9e,
    128'he1f89811_69d98e94_9b1e87e9_ce5528df,
    128'h8ca1890d_bfe64268_41992d0f_b054bb16
  };

`ifdef VERILATOR
  assign byte_o = Table[{~byte_i, 3'd0}+:8];
`else
  // Each bit halves the table. Yosys is slow to map the one wide index, as Verilator is to run this.
  function automatic logic [7:0] look_up(input logic [7:0] index);
    logic [1023:0] part;
    part = index[7] ? Table[1023:0] : Table[2047:1024];
    part[511:0] = index[6] ? part[511:0] : part[1023:512];
    part[255:0] = index[5] ? part[255:0] : part[511:256];
    part[127:0] = index[4] ? part[127:0] : part[255:128];
    part[63:0] = index[3] ? part[63:0] : part[127:64];
    part[31:0] = index[2] ? part[31:0] : part[63:32];
    part[15:0] = index[1] ? part[15:0] : part[31:16];
    look_up = index[0] ? part[7:0] : part[15:8];
  endfunction

  assign byte_o = look_up(byte_i);
`endif
endmodule

`default_nettype wire

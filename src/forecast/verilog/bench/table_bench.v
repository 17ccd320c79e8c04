// Tries every signal against the C++. From the folder above: iverilog -o table bench/table_bench.v -y . && vvp table
module table_bench;
  `include "bench/table.vh"
  reg [31:0] expected[0:(1<<BITS)-1];
  reg [BITS-1:0] signal;
  wire [VALUE_BITS-1:0] value;
  smidge_table tested (signal, value);

  integer i;
  initial begin
    $readmemh("bench/table.hex", expected);
    for (i = 0; i < 1 << BITS; i = i + 1) begin
      signal = i - (1 << (BITS - 1));
      #1 if (^expected[i] === 1'bx || value !== expected[i])
        $fatal(1, "FAIL: at %0d the value is %0d, not %0d", $signed(signal), value, expected[i]);
    end
    $display("PASS: %0d signals", i);
    $finish;
  end
endmodule

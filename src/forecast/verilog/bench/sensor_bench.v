// Replays a log against the C++: every forecast, and at the end every learned word. Halfway, it shifts the state out and
// round again, as a save does. From the folder above: iverilog -o sensor bench/sensor_bench.v -y . && vvp sensor
module sensor_bench;
  `include "bench/sensor.vh"
  reg [31:0] script[0:STEPS*(1+CHANNELS+OUTPUTS)+WORDS-1];
  reg clock = 0, reset = 1, start = 0, shift = 0;
  reg [31:0] sample_time;
  reg [16*CHANNELS-1:0] readings;
  wire [16*OUTPUTS-1:0] forecasts;
  wire [31:0] state_out;
  wire ready;
  smidge_sensor tested (clock, reset, ready, start, sample_time, readings, forecasts, shift, 1'b0, 32'b0, state_out);

  integer at = 0, step, i;
  task tick;
    begin
      #1 clock = 1;
      #1 clock = 0;
    end
  endtask

  task check(input [31:0] value);
    begin
      if (^script[at] === 1'bx || value !== script[at])
        $fatal(1, "FAIL: in step %0d, item %0d is %0d, not %0d", step, i, $signed(value), $signed(script[at]));
      at = at + 1;
    end
  endtask

  initial begin
    $readmemh("bench/sensor.hex", script);
    tick;
    reset = 0;
    while (!ready) tick;
    for (step = 0; step < STEPS; step = step + 1) begin
      sample_time = script[at];
      for (i = 0; i < CHANNELS; i = i + 1) readings[16*i+:16] = script[at+1+i];
      at = at + 1 + CHANNELS;
      start = 1;
      tick;
      start = 0;
      while (!ready) tick;
      for (i = 0; i < OUTPUTS; i = i + 1) check({{16{forecasts[16*i+15]}}, forecasts[16*i+:16]});
      shift = step == STEPS / 2;
      if (shift) repeat (WORDS) tick;
      shift = 0;
    end
    shift = 1;
    for (i = 0; i < WORDS; i = i + 1) begin
      check(state_out);
      tick;
    end
    $display("PASS: %0d steps, and %0d learned words", STEPS, WORDS);
    $finish;
  end
endmodule

// A hidden neuron of runtime/learn/network.h, with its own table unit. It takes one input in each clock.
module smidge_neuron #(
    parameter INPUTS = 8,
    parameter SWEPT = 3
) (
    input  wire clock,
    input  wire [2:0] phase,
    input  wire [6:0] index,              // of the input, in the phase PASS
    input  wire signed [13:0] sweep_at,   // the first weight to hold to its limit, counted from this neuron's first
    input  wire signed [15:0] output_step,
    input  wire signed [11:0] old_input,
    input  wire signed [11:0] new_input,
    input  wire [31:0] old_activation,
    output wire [31:0] activation,
    output wire signed [31:0] share,      // of the output
    input  wire shift,
    input  wire [31:0] state_in,
    output wire [31:0] state_out
);
  `include "smidge_words.vh"

  // The inputs' weights turn past the multipliers, and are back in place after the last.
  reg [32*INPUTS-1:0] weights;
  reg signed [31:0] bias, outgoing, sum;
  reg signed [12:0] step;
  assign state_out = weights[31:0];

  function signed [31:0] swept(input signed [31:0] weight, input signed [13:0] place);
    swept = place >= 0 && place < SWEPT ? saturated(weight, 29) : weight;
  endfunction

  wire signed [11:0] position = saturated(sum >>> 10, 12);
  wire [31:0] curves;
  smidge_table curve_table (position, curves);
  assign activation = curves ^ {{16{position[11]}}, 16'b0};
  wire signed [31:0] product = $signed(outgoing[31:16]) * $signed(activation[31:16]);
  assign share = product >>> 4;

  reg signed [31:0] weight, slope;
  reg signed [12:0] new_step;
  reg [32*INPUTS+31:0] moved;
  always @(posedge clock) begin
    if (shift) begin
      moved = {bias, weights};
      weights <= moved >> 32;
      bias <= outgoing;
      outgoing <= state_in;
    end else if (phase == BACK) begin
      weight = swept(outgoing, INPUTS + 1 - sweep_at);
      outgoing <= weight + ((output_step * $signed(old_activation[31:16])) >>> 7);
      slope = $signed(weight[31:16]) * $signed(old_activation[15:0]);
      new_step = saturated(rounded($signed(slope[31:16]) * output_step, 8), 13);
      weight = swept(bias, INPUTS - sweep_at) + new_step;
      step <= new_step;
      bias <= weight;
      sum <= weight;
    end else if (phase == PASS) begin
      weight = swept(weights[31:0], index - sweep_at) + step * old_input;
      moved = {weight, weights};
      weights <= moved >> 32;
      sum <= sum + $signed(weight[31:16]) * new_input;
    end
  end
endmodule

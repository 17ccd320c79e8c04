// The phases of a step, and the arithmetic of runtime/learn/scaling.h.
localparam [2:0] IDLE = 0, SCALE = 1, JUDGE = 2, BACK = 3, PASS = 4, ANSWER = 5;
localparam signed [31:0] MISSING = -32768, MOST_GAIN = 32767 << 15, LEAST_GAIN = 4 << 15, LONGEST_SHIFT = 12;

function signed [31:0] clamped(input signed [31:0] value, input signed [31:0] low, input signed [31:0] high);
  clamped = value < low ? low : value > high ? high : value;
endfunction

function signed [31:0] saturated(input signed [31:0] value, input integer bits);
  saturated = clamped(value, -(1 << (bits - 1)), (1 << (bits - 1)) - 1);
endfunction

function signed [31:0] rounded(input signed [31:0] value, input integer bits);
  rounded = (value + (1 << (bits - 1))) >>> bits;
endfunction

function signed [31:0] size_of(input signed [31:0] value);
  size_of = value < 0 ? -value : value;
endfunction

function signed [11:0] scaled(input signed [16:0] difference, input signed [31:0] gain);
  scaled = saturated((difference * $signed(gain[30:15])) >>> 9, 12);
endfunction

function signed [31:0] adapted_gain(input signed [31:0] gain, input signed [11:0] value, input [3:0] shift);
  reg signed [12:0] shortfall;
  begin
    shortfall = 256 - size_of(value);
    adapted_gain = value == 0 ? gain :
        clamped(gain + (($signed(gain[30:11]) * shortfall) >>> (shift - 3)), LEAST_GAIN, MOST_GAIN);
  end
endfunction

// An age is its shift above its count of samples.
function [63:0] grown(input [31:0] samples, input [31:0] shift, input [3:0] longest);
  reg [31:0] next;
  begin
    next = samples + 1;
    grown = shift >= longest ? {shift, samples} : {shift + ((next >> (shift[3:0] + 2)) != 0), next};
  end
endfunction

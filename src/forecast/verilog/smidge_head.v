// One forecast of runtime/learn/forecaster.h: its ring, its neurons side by side, and its score against "no change".
module smidge_head #(
    parameter INPUTS = 8,
    parameter NEURONS = 15,
    parameter HORIZON = 1,
    parameter signed [14:0] RATE = 4096,
    parameter signed [31:0] LEVEL = -1,
    parameter RECENT = 7
) (
    input  wire clock,
    input  wire [2:0] all_phase,
    input  wire [6:0] index,
    input  wire [10:0] elapsed,
    input  wire [31:0] now,
    input  wire adapts,
    input  wire signed [15:0] reading,
    input  wire signed [11:0] new_input,
    output wire signed [15:0] answer,
    input  wire shift,
    input  wire load,
    input  wire [31:0] state_in,
    output wire [31:0] state_out
);
  `include "smidge_words.vh"
  localparam WEIGHTS = NEURONS * (INPUTS + 2), SWEEP_STEPS = INPUTS <= 32 && NEURONS <= 32 ? 160 : 64;
  localparam SWEPT = (WEIGHTS + SWEEP_STEPS - 1) / SWEEP_STEPS, LAST = WEIGHTS - SWEPT;
  localparam signed [31:0] FULL_PACE = 1 << 30, DOUBT = -(1 << 13);

  reg signed [31:0] forecast, slot, cursor, bias, spread, gain, pace, lead, recent_error, recent_change, usual_error;
  reg [31:0] fresh_starts, samples, age_shift;
  assign state_out = forecast;
  assign answer = forecast;
  wire [2:0] phase = reading == MISSING ? IDLE : all_phase;

  reg [HORIZON-1:0] is_filled;
  reg [31:0] due[0:HORIZON-1];
  reg signed [15:0] readings[0:HORIZON-1];
  reg signed [16:0] changes[0:HORIZON-1];
  reg signed [11:0] inputs[0:HORIZON*INPUTS-1];
  reg [32*NEURONS-1:0] activations[0:HORIZON-1];
  wire [9:0] at = slot;
  wire is_due = is_filled[at] && due[at] == now;
  wire signed [11:0] old_input = is_due ? inputs[at*INPUTS+index] : 12'sd0;
  wire [32*NEURONS-1:0] old_activations = is_due ? activations[at] : 0;

  reg signed [15:0] step;
  reg signed [11:0] level;
  wire [32*NEURONS-1:0] new_activations;
  wire [31:0] chain[0:NEURONS];
  wire signed [31:0] sums[0:NEURONS];
  assign chain[NEURONS] = state_in;
  assign sums[0] = bias >>> 5;
  genvar j;
  for (j = 0; j < NEURONS; j = j + 1) begin : neurons
    wire signed [13:0] sweep_at = cursor - j * (INPUTS + 2);
    wire signed [31:0] share;
    smidge_neuron #(INPUTS, SWEPT) neuron (clock, phase, index, sweep_at, step, old_input, new_input,
        old_activations[32*j+:32], new_activations[32*j+:32], share, shift, chain[j+1], chain[j]);
    assign sums[j+1] = sums[j] + share;
  end

  reg signed [31:0] next, size, change_square, error_square, new_error, new_change, new_lead, new_usual, new_pace;
  reg has_lost_skill;
  reg signed [18:0] rate;
  reg signed [16:0] change, coarse_pace;
  reg signed [15:0] spreads, new_step;
  reg signed [13:0] output_value;
  reg signed [11:0] scaled_change, error, proportion;
  always @(posedge clock) begin
    if (shift) begin
      {bias, cursor, slot, forecast} <= {spread, bias, cursor, slot};
      {recent_error, lead, pace, gain, spread} <= {recent_change, recent_error, lead, pace, gain};
      {age_shift, samples, fresh_starts} <= {chain[0], age_shift, samples};
      {usual_error, recent_change} <= {fresh_starts, usual_error};
      if (load) is_filled <= 0;
    end else if (all_phase == SCALE && index == 0) begin
      next = at + (elapsed < HORIZON ? elapsed : 0);
      slot <= next >= HORIZON ? next - HORIZON : next;
      step <= 0;
      if (reading == MISSING) forecast <= MISSING;
    end else if (phase == JUDGE && is_due) begin
      change = reading - readings[at];
      scaled_change = scaled(change, gain);
      error = scaled(change - changes[at], gain);
      if (adapts && change != 0) begin
        {age_shift, samples} <= grown(samples, age_shift, 10);
        gain <= adapted_gain(gain, scaled_change, age_shift);
        size = clamped(saturated(size_of(change), 15), 0, (spread >>> 10) + 16);
        spread <= spread + ((size * 16384 - spread) >>> age_shift[3:0]);
      end
      change_square = scaled_change * scaled_change * 16;
      error_square = error * error * 16;
      new_change = recent_change + ((change_square - recent_change) >>> RECENT);
      new_error = recent_error + ((error_square - recent_error) >>> RECENT);
      recent_change <= new_change;
      recent_error <= new_error;
      new_lead = lead + ((change_square - error_square - lead) >>> (RECENT + 3));
      lead <= new_lead;
      new_usual = usual_error + ((new_error - usual_error) >>> (RECENT + 2));
      if (!adapts) usual_error <= new_usual;
      next = new_usual + new_lead;
      has_lost_skill = $signed(new_error[27:12]) * $signed(next[28:12]) >
          ($signed(new_usual[27:12]) + 2) * 3 * $signed(new_change[27:12]);
      new_pace = pace;
      if (!adapts && (new_error > new_change + (new_change >>> 1) || has_lost_skill) && pace < FULL_PACE / 2) begin
        new_pace = FULL_PACE;
        lead <= DOUBT;
        {age_shift, samples} <= {32'd7, 32'd256};
        fresh_starts <= fresh_starts + 1;
      end
      if (new_change > 4096) begin
        coarse_pace = new_pace >>> 15;
        if (new_pace > FULL_PACE / 16) new_pace = new_pace - ((coarse_pace * coarse_pace) >>> 11);
        next = coarse_pace * RATE;
        rate = next >>> 11;
        new_step = saturated(rounded(error * rate, 12), 16);
        step <= new_step;
        bias <= saturated(bias + new_step * 256, 29);
      end
      pace <= new_pace;
    end else if (phase == PASS) begin
      inputs[at*INPUTS+index] <= new_input;
      if (index == LEVEL) level <= new_input;
    end else if (phase == ANSWER) begin
      output_value = saturated(sums[NEURONS] >>> 11, 14);
      proportion = LEVEL < 0 ? 256 : clamped(256 + ((level * 3) >>> 3), 64, 1024);
      next = output_value * proportion;
      spreads = next >>> 9;
      next = clamped(reading + rounded(spreads * $signed(spread[28:12]), 11), LEVEL >= 0 && reading >= 0 ? 0 : -32767, 32767);
      forecast <= lead > 0 ? next : reading;
      cursor <= cursor == LAST ? 0 : cursor + SWEPT < LAST ? cursor + SWEPT : LAST;
      is_filled[at] <= 1;
      due[at] <= now + HORIZON;
      readings[at] <= reading;
      changes[at] <= next - reading;
      activations[at] <= new_activations;
    end
  end
endmodule

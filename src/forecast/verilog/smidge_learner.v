// runtime/learn/forecaster.h as a circuit. A step takes 2 INPUTS + 4 clocks, for any number of neurons and outputs.
//
// While `is_idle`, `start` takes a sample, whose time and readings must stay until it is idle again. `shift` moves the
// learned words out, in the firmware's order, one in each clock. They come round again, unless `load` puts `state_in`
// in their place. A parameter that is a list has 32 bits an item, the first lowest.
module smidge_learner #(
    parameter CHANNELS = 1, MEASURED = 1, INPUTS = 1, NEURONS = 1, OUTPUTS = 1,
    parameter [32*MEASURED-1:0] INPUT_CHANNELS = 0, INPUT_SHIFTS = 0,
    parameter [16*(INPUTS-MEASURED)+31:0] CYCLES = 0,
    parameter [32*OUTPUTS-1:0] OUTPUT_CHANNELS = 0, HORIZONS = 1, RATES = 0, LEVELS = 0, RECENTS = 0
) (
    input  wire clock,
    output wire is_idle,
    input  wire start,
    input  wire [31:0] sample_time,
    input  wire [16*CHANNELS-1:0] readings,
    output wire [16*OUTPUTS-1:0] forecasts,
    input  wire shift,
    input  wire load,
    input  wire [31:0] state_in,
    output wire [31:0] state_out
);
  `include "smidge_words.vh"

  reg [2:0] phase;
  reg [6:0] index;
  reg [10:0] elapsed;
  reg [31:0] last_time, now, turn, samples, age_shift;
  // Each is a mean, a gain and a value. They turn, so that the one at `index` is the lowest.
  reg [96*INPUTS-1:0] scalers;
  wire signed [11:0] new_input = scalers[75:64];
  assign is_idle = phase == IDLE;
  assign state_out = last_time;

  wire [31:0] chain[0:OUTPUTS];
  assign chain[OUTPUTS] = load ? state_in : state_out;
  genvar i;
  for (i = 0; i < OUTPUTS; i = i + 1) begin : heads
    smidge_head #(INPUTS, NEURONS, HORIZONS[32*i+:32], RATES[32*i+:32], LEVELS[32*i+:32], RECENTS[32*i+:32]) head (
        clock, phase, index, elapsed, now, turn[0], readings[16*OUTPUT_CHANNELS[32*i+:32]+:16], new_input,
        forecasts[16*i+:16], shift, load, chain[i+1], chain[i]);
  end

  reg signed [31:0] mean, gain, value, difference, product;
  reg signed [16:0] half_turns, rest;
  reg signed [15:0] reading;
  reg [31:0] passed, angle;
  reg [6:0] wave;
  reg [3:0] mean_shift;
  reg [96*INPUTS+95:0] moved;
  always @(posedge clock) begin
    if (shift) begin
      {scalers, age_shift, samples, turn, now, last_time} <= {chain[0], scalers, age_shift, samples, turn, now};
      phase <= IDLE;
      index <= 0;
    end else begin
      case (phase)
        IDLE:
        if (start) begin
          passed = sample_time - last_time;
          if (passed == 0 || passed > 1024) passed = 1025;
          elapsed <= passed;
          now <= now + passed;
          last_time <= sample_time;
          phase <= SCALE;
        end
        SCALE, PASS: begin
          {value, gain, mean} = scalers[95:0];
          if (phase == SCALE && index < MEASURED) begin
            reading = readings[16*INPUT_CHANNELS[32*index+:8]+:16];
            mean_shift = INPUT_SHIFTS[32*index+:4] < LONGEST_SHIFT ? INPUT_SHIFTS[32*index+:4] : age_shift;
            if (reading == MISSING) begin
              value = value - (value >>> mean_shift);
            end else begin
              difference = reading * 16384 - mean;
              mean = mean + (difference >>> mean_shift);
              value = scaled(difference >>> 14, gain);
              if ({index[2:0], 1'b0} == turn[4:0]) begin
                if (gain == 0) begin
                  mean = reading * 16384;
                  gain = MOST_GAIN;
                end
                gain = adapted_gain(gain, value, age_shift < 6 ? 3 : age_shift - 3);
              end
            end
          end else if (phase == SCALE && INPUTS > MEASURED) begin
            wave = index - MEASURED;
            angle = sample_time * CYCLES[32*wave[6:1]+:32] + {wave[0], 30'b0};
            half_turns = $signed(angle[31:16]);
            rest = 32768 - size_of(half_turns);
            product = half_turns * rest;
            value = product >>> 19;
          end
          moved = {value, gain, mean, scalers};
          scalers <= moved >> 96;
          index <= index == INPUTS - 1 ? 0 : index + 1;
          if (index == INPUTS - 1) phase <= phase + 1;
        end
        ANSWER: begin
          {age_shift, samples} <= grown(samples, age_shift, LONGEST_SHIFT);
          turn <= turn < 16 ? turn + 1 : 0;
          phase <= IDLE;
        end
        default: phase <= phase + 1;
      endcase
    end
  end
endmodule

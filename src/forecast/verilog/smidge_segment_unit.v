// A point on a line segment, with no clock. The sign folds the signal onto half of its range. Two masks then part the
// position into the address of a segment and the distance along it, and a table outside answers with the segment.
module smidge_segment_unit #(
    parameter POSITION_BITS = 14,
    parameter SIGNAL_BITS = 8,  // of the longest segment
    parameter SLOPE_BITS = 8,
    parameter VALUE_BITS = 17,
    parameter FALLS = 0  // whether slopes are stored without their minus sign
) (
    input  wire [POSITION_BITS:0] signal,
    input  wire [SIGNAL_BITS-1:0] signal_mask,
    input  wire [SLOPE_BITS-1:0] slope,
    input  wire [VALUE_BITS-1:0] offset,
    output wire [POSITION_BITS-1:0] position,
    output wire [POSITION_BITS-1:0] address,
    output wire [VALUE_BITS-1:0] value
);
  assign position = signal[POSITION_BITS-1:0] ^ {POSITION_BITS{signal[POSITION_BITS]}};
  wire [POSITION_BITS-1:0] address_mask = ~signal_mask;
  assign address = position & address_mask;
  wire [SIGNAL_BITS-1:0] along = position[SIGNAL_BITS-1:0] & signal_mask;

  // offset - rise is the complement of (its complement + rise), so that the offset is just one more row of the product.
  wire [VALUE_BITS-1:0] flip = {VALUE_BITS{FALLS != 0}};
  assign value = ((offset ^ flip) + slope * along) ^ flip;
endmodule

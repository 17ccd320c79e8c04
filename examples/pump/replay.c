/* Runs the field check on a computer. Standard input holds the sensor's counts at the model's rate, a sample a line. */
#include <stdio.h>

#include "field_check.h"

int main(void) {
  static field_check check;
  field_check_start(&check);
  int answer = FIELD_CHECK_MEASURING;
  while (answer == FIELD_CHECK_MEASURING) {
    model_input_t sample[MODEL_CHANNEL_COUNT];
    for (int channel = 0; channel < MODEL_CHANNEL_COUNT; ++channel) {
      float value;
      if (scanf("%f%*[,]", &value) != 1) {
        fputs("the samples ended before the measuring run did\n", stderr);
        return 1;
      }
      value /= MODEL_INPUT_SCALE;
      sample[channel] = (model_input_t)(value < 0 ? value - 0.5f : value + 0.5f);
    }
    answer = field_check_push(&check, sample);
  }
  puts(answer == FIELD_CHECK_UNSURE ? "unsure" : model_class_label(answer));
  return 0;
}

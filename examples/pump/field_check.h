/* A field check: one measuring run of fixed length, and a vote over its windows. It works with any classifier that
 * Smidge built from recordings. Start it once the pump has run for a few seconds with all else at rest. */
#ifndef FIELD_CHECK_H
#define FIELD_CHECK_H

#include "model.h"

enum {
  FIELD_CHECK_WINDOWS = 23,          /* 6 s, for windows of 0.5 s that overlap by half */
  FIELD_CHECK_LEAST_CONFIDENCE = 60, /* percent; a window with less casts no vote */
  FIELD_CHECK_VOTES_NEEDED = 18,     /* over three quarters of all the windows */

  FIELD_CHECK_MEASURING = -2,
  FIELD_CHECK_UNSURE = -1 /* repeat the run; if that is unsure too, have the cassette inspected */
};

typedef struct {
  model_stream stream;
  int windows;
  int votes[MODEL_CLASS_COUNT];
} field_check;

/* Call it before each run, and again if samples were lost. */
static inline void field_check_start(field_check* check) {
  model_stream_reset(&check->stream);
  check->windows = 0;
  for (int label = 0; label < MODEL_CLASS_COUNT; ++label) check->votes[label] = 0;
}

/* Takes one sample. Gives FIELD_CHECK_MEASURING until the run is over, and from then on a MODEL_LABEL_... constant or
 * FIELD_CHECK_UNSURE. */
static inline int field_check_push(field_check* check, const model_input_t* sample) {
  if (check->windows < FIELD_CHECK_WINDOWS && model_push(&check->stream, sample)) {
    ++check->windows;
    if (model_confidence(&check->stream) >= FIELD_CHECK_LEAST_CONFIDENCE) ++check->votes[model_class(&check->stream)];
  }
  if (check->windows < FIELD_CHECK_WINDOWS) return FIELD_CHECK_MEASURING;
  for (int label = 0; label < MODEL_CLASS_COUNT; ++label) {
    if (check->votes[label] >= FIELD_CHECK_VOTES_NEEDED) return label;
  }
  return FIELD_CHECK_UNSURE;
}

#endif

// Public sets open as they were published, with a few lines of project file at most.
#include "project/data_settings.h"
#include "support/testing.h"

namespace smidge {
namespace {

struct PublicSet {
  const char* archive;  // or folder
  const char* table;    // the lines under [data]
  int channels;
  double rate;
  size_t recordings;
  size_t classes;
  size_t samples;
};

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name
void PrintTo(const PublicSet& set, std::ostream* out) { *out << set.archive; }

class RealDataSets : public InFolder, public testing::WithParamInterface<PublicSet> {};

TEST_P(RealDataSets, OpenAsPublished) {
  SKIP_WITHOUT_SHARED();
  const PublicSet& set = GetParam();
  DataSettings data{.path = shared("data") / set.archive};
  if (!std::filesystem::exists(data.path)) {
    succeed({"tar", "-xf", data.path.string() + ".tar.xz", "-C", at("")});
    data.path = at(data.path.filename());
  }
  const Path folder = data.path;
  read_settings(set.table, "the table", [&](const SettingValue& table) { read_data_table(table, folder, data); });
  const Dataset dataset = obtain_dataset(data, Task::kClassification, set.classes > 0);
  size_t samples = 0;
  for (const Segment& segment : dataset.segments) samples += segment.length();
  EXPECT_EQ(std::tuple(dataset.channels(), dataset.recordings.size(), dataset.labels.size()),
            std::tuple(set.channels, set.recordings, set.classes));
  EXPECT_NEAR(dataset.rate, set.rate, 0.1 * set.rate);
  EXPECT_NEAR(samples, set.samples, 0.001 * set.samples);
}

const std::vector<PublicSet> kSets = {
    {"ocean/spotter", "files = '*_FLT.csv'", 3, 2.5, 3, 3, 277'894},
    {"ocean/waverider", "files = '*.raw' \n rate = 1.28 \n channels = '2-4'", 3, 1.28, 36, 0, 82'918},
    {"ocean/wafo", "", 1, 4, 1, 0, 9'524},
    {"ocean/lowell-tilt", "files = '*AccelMag*'", 6, 8, 1, 0, 6'936},
    {"doa/ble-uca8", "files = 'mapSmall*' \n time = 'none' \n channels = '3-113'", 111, 0, 16, 0, 9'600},
    {"pump/pump-motors", "rate = '1 kHz'", 3, 1000, 170, 2, 850'000},
    {"pump/cwru", "rate = '12 kHz' \n channels = '*_DE_time' \n names = '{label}_{group}'", 1, 12'000, 19, 10,
     2'438'904},
    {"pump/ceiling-fan", "rate = 200", 3, 200, 4388, 8, 877'600},
    {"pump/skab", "channels = '2-9' \n label_column = 'anomaly' \n unlabelled = '0'", 8, 1, 30, 2, 41'242},
    {"air/beijing", "", 11, 1.0 / 3600, 9, 0, 289'354},
    {"air/uci-air-quality", "missing = -200 \n channels = 'PT08*'", 5, 1.0 / 3600, 1, 0, 8'991},
    {"air/sensor-community", "channels = ['P1', 'P2']", 2, 1.0 / 150, 183, 3, 102'159},
    {"anuran/frogs-europe", "", 1, 16'000, 84, 6, 23'925'996},
    {"anuran/frogs-open", "", 1, 16'000, 12, 10, 1'774'676},
    {"anuran/esc10", "group_column = 'fold'", 1, 16'000, 320, 10, 25'575'607},
    {"anuran/audiomoth", "", 1, 32'000, 1, 0, 479'022},
    {"anuran/indices", "", 1, 22'050, 2, 0, 871'900},
    {"general/hapt",
     "path = 'RawData' \n rate = 50 \n join = ['acc_', 'gyro_'] \n names = 'acc_exp{run}_user{group}' \n "
     "label_header = ['run', 'group', 'label', 'first_row', 'last_row']",
     6, 50, 61, 12, 815'614},
    {"general/edge-impulse", "path = 'json'", 3, 62.5, 2988, 4, 185'210},
    {"general/edge-impulse", "path = 'csv'", 3, 1000, 2, 2, 10'000},
};
INSTANTIATE_TEST_SUITE_P(All, RealDataSets, testing::ValuesIn(kSets));

}  // namespace
}  // namespace smidge

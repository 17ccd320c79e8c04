"""A model's meter against the true frequencies of simulated waves: meter.py SMIDGE MODEL [OPTION OF THE SIMULATOR...]"""
import csv
import subprocess
import sys
import tempfile
from statistics import median

smidge, model = sys.argv[1:3]
with tempfile.TemporaryDirectory() as folder:
    for command in (["simulate", "waves", "-o", f"{folder}/logs", *sys.argv[3:]],
                    ["analyze", "waves", f"{folder}/logs", "--model", model, "-o", f"{folder}/out"]):
        subprocess.run([smidge, *command], check=True, capture_output=True)
    truth = {row["file"]: float(row["label"]) for row in csv.DictReader(open(f"{folder}/logs/labels.csv"))}
    rows = list(csv.DictReader(open(f"{folder}/out/readings.csv")))
for title, column in (("meter", "frequency"), ("offline fit", "fit_frequency")):
    errors = [abs(float(row[column]) / truth[row["file"]] - 1) for row in rows if row[column]]
    print(f"{title}: {len(errors)} readings, median error {median(errors):.2%}, "
          f"{sum(error < 0.05 for error in errors) / len(errors):.1%} within 5 %")

import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "./studio";

const LABEL = "<img src=x onerror=alert(1)>";

test("a build is set up, watched, cancelled, finished, examined and downloaded", async ({ page, studio }) => {
  studio.run("simulate", "motion", "--recordings", "10", "--noise", "60", "-o", ".");
  renameSync(join(studio.folder, "walk"), join(studio.folder, LABEL));
  studio.write("project.toml", '# Ours\n[data]\npath = "."  # here\n');
  await studio.open("build");
  await expect(page.getByText("No model yet")).toBeVisible();
  const build = page.getByRole("button", { name: "Build", exact: true });
  await page.getByLabel("Sample rate").fill("fast");
  await build.click();
  await expect(page.getByRole("alert")).toContainText("rate");

  await page.getByLabel("Sample rate").fill("100 Hz");
  await page.getByLabel("Board").selectOption("rp2040");
  await page.getByLabel("Epochs").fill("100000");
  await build.click();
  await expect(page.getByText(/Training \d{2,} of 100,000/)).toBeVisible();
  await expect(page.locator("svg[aria-label='Loss against Epoch'] path.line")).toHaveCount(2);
  await studio.screenshot("build-running");
  await page.getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByText("The build was cancelled")).toBeVisible();
  expect(existsSync(join(studio.folder, "out"))).toBe(false);

  await page.getByLabel("Epochs").fill("6");
  await build.click();
  const cell = page.getByRole("button", { name: /taken for/ }).first();
  await cell.click();
  await expect(page.locator(".mistakes li").first()).toContainText(".csv");
  await studio.screenshot("build-done");
  expect(studio.read("project.toml")).toContain('# Ours\n[data]\npath = "."  # here\nrate = "100 Hz"\n');
  const report = JSON.parse(studio.read("out/report.json"));
  expect(report.board).toBe("rp2040");
  await expect(page.locator(".figures")).toContainText(report.cycles.toLocaleString("en"));

  for (const [kind, file] of [
    ["", "model/model.h"],
    ["cmake", "model/CMakeLists.txt"],
  ]) {
    await page.getByLabel("Package").selectOption(kind);
    const download = page.waitForEvent("download");
    await page.getByRole("button", { name: "Download firmware" }).click();
    expect(readFileSync(await (await download).path(), "latin1")).toContain(file);
  }

  await page.getByRole("link", { name: "Open the recording" }).first().click();
  await expect(page.locator(".selection")).toBeVisible();
  await page.getByRole("link", { name: "Run it on the bench" }).click();
  await expect(page.locator(".figures")).toContainText("Identical");
  await expect(page.locator(".figures")).toContainText("modelled cycles");
  await studio.screenshot("bench-recording");

  await page.goto(`file://${studio.folder}/out/report.html`);
  await cell.click();
  await expect(page.locator(".mistakes svg").first()).toBeVisible();
  await expect(page.getByRole("cell", { name: LABEL, exact: true }).first()).toBeVisible();
  await studio.screenshot("report");
});

test("a search is run, and a model picked from it", async ({ page, studio }) => {
  studio.write(
    "project.toml",
    '[data]\nsimulate = { name = "motion", recordings = 6, noise = 30 }\n[train]\nepochs = 8\n[search]\nrepeats = 2\nexhaustive = true\n' +
      '[model]\nlayers = [["dense 4 relu"], ["conv 8 3 relu", "mean"], ["batchnorm", "gru 8"]]\n',
  );
  await studio.open("search");
  await expect(page.getByText("3 candidates")).toBeVisible();
  await page.getByRole("button", { name: "Search", exact: true }).click();
  await expect(page.locator(".mark")).toHaveCount(3);
  await page.getByRole("button", { name: "3", exact: true }).click();
  await expect(page.locator(".chosen-finalist")).toContainText("gru 8");
  await studio.screenshot("search");
  await page.getByRole("button", { name: "Build this model" }).click();
  await expect(page.locator("section", { hasText: "Cost by layer" })).toContainText("gru");

  await page.getByRole("link", { name: "Bench" }).click();
  await page.getByLabel("Class").selectOption("walk");
  await expect(page.getByText("Simulated, with the label “walk”")).toBeVisible();
  await studio.screenshot("bench-simulator");
});

test("the radio bench trains its model, and points where MUSIC does", async ({ page, studio }) => {
  await studio.open("bench?view=direction");
  await page.getByLabel("Resolution").selectOption("45");
  await page.getByRole("button", { name: "Train the model" }).click();
  await expect(page.getByRole("heading", { name: "The model on the device: 45 to 90°" })).toBeVisible();
  await page.getByLabel("Angle", { exact: true }).fill("200");
  await page.getByLabel("SNR").fill("20");
  await expect(page.getByRole("heading", { name: "The model on the device: 180 to 225°" })).toBeVisible();
  await expect(page.getByRole("heading", { name: /MUSIC on the host: (199|200)\./ })).toBeVisible();
  await studio.screenshot("bench-direction");
});

test("plots of waves are drawn from their file alone", async ({ page, studio }) => {
  studio.run("simulate", "waves", "-o", "logs");
  studio.run("analyze", "waves", "logs", "-o", "plots");
  await page.goto(`file://${studio.folder}/plots/waves.html`);
  await expect(page.locator("svg image")).toHaveCount(2);
  expect(await page.locator("main").innerHTML()).not.toContain("NaN");
  await page.setViewportSize({ width: 1100, height: 2400 });
  await studio.screenshot("waves");
});

test("the first search of a plain folder needs no editing", async ({ page, studio }) => {
  studio.run("simulate", "motion", "--recordings", "4", "--seconds", "8", "-o", ".");
  await studio.open("search");
  await page.getByRole("button", { name: "Search", exact: true }).click();
  await expect(page.getByRole("button", { name: "Build this model" })).toBeVisible();
  const { candidates } = JSON.parse(studio.read("out-search/search.json"));
  expect(candidates.map((one) => one.status)).not.toContain("failed");
});
